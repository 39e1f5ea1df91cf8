"""Whole stacks of programs without frame pointers, from either backend."""

import os
import re
from pathlib import Path

import pytest

from harness import need, run
from harness.converting import build_workload, convert, perf_script, symbolize
from harness.recording import (each_backend, is_in_kernel, need_namespaces, passes_through, program,
                               record, sample_count, share)

FAST = ("-F", 2000)
ROOMY = ("--buffer-size", 32)


def play(*scene, flags=(), backend="auto", build=()):
    messages = record(*FAST, "--backend", backend, *flags, "--", program("scenes", *build),
                      *scene).stderr
    profile = symbolize("perfport.data")
    profile.messages = messages
    return profile


def test_the_workload_has_its_shape():
    record("--", build_workload("-fomit-frame-pointer"), 1)
    convert("perfport.data")
    os.rename("out.pb.gz", "plain.pb.gz")
    profile = symbolize("plain.pb.gz", env={"PPROF_BINARY_PATH": "."})
    assert profile.period == 10**9 // 499
    assert 0.55 < share(profile, passes_through("checksum", "parse_frame", "main")) < 0.9
    assert 0.1 < share(profile, passes_through("codec_mix", "encode_frame", "main")) < 0.4


@each_backend
@pytest.mark.parametrize("flags", [(), ("-z",), ("--unwind", "fp"), ("--unwind", "later")],
                         ids=" ".join)
def test_perf_reads_the_same_samples(backend, flags):
    need("perf")
    scenes = program("scenes", "-fno-omit-frame-pointer")
    count = sample_count(record(*FAST, "--backend", backend, *flags, "--", scenes, "family",
                                0.04).stderr)
    profile = convert("perfport.data", "--strict", "--labels", "pid,time")
    theirs = perf_script("perfport.data")
    assert len(theirs) == profile.total() == count > 100
    assert sum(sample.period for sample in theirs) == profile.total(1)
    assert {sample.pid for sample in theirs} == {sample.labels["pid"] for sample in profile.samples}
    # perf finds the binary in the leaf and in a caller.
    in_scenes = [[binary for _, binary in sample.frames].count(str(scenes)) for sample in theirs]
    assert sum(frames >= 2 for frames in in_scenes) > 0.8 * count
    report = run("perf", "report", "-i", "perfport.data", "--stdio", "-g", "none").stdout
    assert f"Event count (approx.): {profile.total(1)}" in report and "hot_leaf" in report


@each_backend
def test_threads_and_children_are_sampled_at_the_rate(backend):
    profile = play("family", 0.1, backend=backend)
    threads = profile.tally(lambda sample: sample.labels.get("thread"))
    assert all(100 < threads[name] < 400 for name in ("early", "late", "child")), threads
    assert share(profile, passes_through("burn", "thread_main")) > 0.55
    assert share(profile, passes_through("burn", "family", "main", "_start")) > 0.25
    assert share(profile, passes_through("[truncated]")) < 0.02


@pytest.mark.parametrize("scene", [("deep", 0.1, 400), ("sparse", 0.3)], ids=lambda scene: scene[0])
def test_bpf_copies_large_stacks(scene):
    profile = play(*scene, backend="bpf", flags=ROOMY)
    # A gap of many pages is noticed only when the first samples are read.
    assert share(profile, passes_through("burn", "main", "_start")) > 0.8
    if scene[0] == "deep":
        assert share(profile, lambda sample: sample.names.count("recurse") == 400) > 0.95


def test_a_copy_that_ends_at_an_untouched_page_is_not_called_too_small():
    messages = play("sparse", 0.1, backend="perf").messages
    assert "could not be copied" in messages and "--stack-size" not in messages


@each_backend
def test_a_stack_that_outgrows_the_copy_is_marked_and_explained(backend):
    profile = play("deep", 0.1, 400, backend=backend, flags=("--stack-size", 8))
    assert share(profile, passes_through("burn", "recurse", "[truncated]")) > 0.95
    assert "8.0 KiB" in profile.messages and "--stack-size" in profile.messages


@each_backend
@pytest.mark.parametrize("mode", ["auto", "later"])
def test_samples_in_the_kernel_keep_their_user_stack(backend, mode):
    profile = play("kernel", 0.1, backend=backend, flags=("--unwind", mode))
    whole = passes_through("vfs_read", "in_kernel", "main", "_start")
    assert share(profile, lambda sample: is_in_kernel(sample) and whole(sample)) > 0.8


@each_backend
def test_a_stack_goes_through_a_signal_handler(backend):
    profile = play("handler", 0.1, backend=backend)
    assert share(profile, passes_through("burn", "handler", "in_handler", "main", "_start")) > 0.95


def test_a_sample_in_the_signal_returns_system_call_has_the_interrupted_frames():
    Path("signals.c").write_text("""
        #include <signal.h>
        static void handler(int number) {}
        int main(void) {
            signal(SIGUSR1, handler);
            for (int i = 0; i < 100000; i++) raise(SIGUSR1);
        }""")
    run("gcc", "-O2", "-o", "signals", "signals.c")
    record("-F", 5000, "--", "./signals")
    profile = symbolize("perfport.data")
    returning = [sample for sample in profile.samples
                 if any("sys_rt_sigreturn" in (name or "") for name in sample.names)]
    whole = [sample for sample in returning if sample.names[-1] == "_start"]
    assert sum(s.values[0] for s in whole) > 0.95 * sum(s.values[0] for s in returning)


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the restorer is x86-64 code")
def test_a_signal_return_inside_an_ordinary_function_is_known_by_its_code():
    Path("restorer.c").write_text(r"""
        #include <signal.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        void restorer(void);
        void holder(void) { asm("nop; restorer: mov $15, %eax; syscall"); }
        static void handler(int number) { for (volatile int i = 0; i < 100000000; i++); }
        int main(void) {
            long action[] = {(long)handler, 0x04000000 /* SA_RESTORER */, (long)restorer, 0};
            syscall(SYS_rt_sigaction, SIGUSR1, action, 0, 8);
            return raise(SIGUSR1);
        }""")
    run("gcc", "-o", "restorer", "restorer.c")
    os.utime("restorer", (0, 0))  # A new file would be copied, not read in place.
    record(*FAST, "--", "./restorer")
    assert share(symbolize("perfport.data"), passes_through("handler", "main", "_start")) > 0.9


@pytest.mark.parametrize("mode", ["auto", "later"])
def test_the_vdso_is_named_and_unwound(mode):
    profile = play("vdso", 0.15, flags=("--unwind", mode))
    inside = [sample for sample in profile.samples if sample.stack[0].mapping.file == "[vdso]"]
    assert any("clock_getres" in (sample.names[0] or "") for sample in inside)
    assert all(passes_through("in_vdso", "main")(sample) for sample in inside)
    assert b"clock_getres" in open("perfport.data", "rb").read()


@each_backend
def test_frame_pointer_mode(backend):
    profile = play("deep", 0.1, 20, backend=backend, flags=("--unwind", "fp"),
                   build=("-O0", "-fno-omit-frame-pointer"))
    assert share(profile, passes_through("burn", *["recurse"] * 20, "deep", "main")) > 0.9


@each_backend
def test_short_compiler_runs_unwind(backend):
    need("gcc")
    with open("unit.c", "w") as source:
        source.write("#include <stdio.h>\nint main(void) { return puts(\"\"); }\n")
    result = record(*FAST, "--backend", backend, "--", "sh", "-c",
                    "for i in 1 2 3 4 5 6 7 8; do gcc -O2 -c unit.c; done")
    assert float(re.search(r"([\d.]+)% whole", result.stderr)[1]) >= 95
    assert {"cc1", "as"} <= {sample.labels["comm"] for sample in convert("perfport.data").samples}


def test_code_without_tables_names_the_remedies_and_they_work():
    built = program("scenes", "-fno-asynchronous-unwind-tables")
    os.mkdir("device")
    run("strip", "-o", "device/scenes", built)
    command = ("--", "device/scenes", "deep", 0.1, 5)
    whole = passes_through("hot_leaf", "burn", "recurse", "main", "_start")

    messages = record(*FAST, *command).stderr
    for words in ("device/scenes", "--unwind later", "--binary-path", "-funwind-tables"):
        assert words in messages
    assert share(symbolize("perfport.data", "--binary-path", "."), whole) < 0.1
    for remedy in (("--unwind", "later"), ("--binary-path", built)):
        assert "warning" not in record(*FAST, *remedy, *command).stderr
        assert share(symbolize("perfport.data", "--binary-path", "."), whole) > 0.9


@each_backend
def test_only_later_stores_the_stack_and_only_what_is_in_use(backend):
    scenes = program("scenes")
    sizes = {}
    for mode in ("auto", "later"):
        count = sample_count(record(*FAST, "--backend", backend, "--unwind", mode, "--", scenes,
                                    "burn", 0.15, env={"SECRET": "hunter2"}).stderr)
        sizes[mode] = os.path.getsize("perfport.data") / count
        if mode == "auto":
            assert b"hunter2" not in open("perfport.data", "rb").read()
    assert sizes["auto"] < 200 < sizes["later"] < 2000


@pytest.mark.parametrize("scene, names", [
    (("jit-map", 0.1), ["JS:*hot loop"]), (("jit-map", 0.1, 1), ["JS:*hot loop"]),
    (("jit-dump", 0.1), ["first", "second"])], ids=["map", "map at exit", "jitdump"])
def test_generated_code_is_named_from_the_recording_alone(scene, names):
    need_namespaces()
    # The process has a /tmp and a PID of its own, and its map goes when it does.
    record(*FAST, "--", "unshare", "--mount", "--pid", "--fork", "sh", "-c",
           'mount -t tmpfs tmp /tmp && exec ./scenes "$@"', program("scenes"), *scene)
    profile = symbolize("perfport.data", "--comm", "scenes", "--binary-path", ".")
    for name in names:
        assert share(profile, passes_through(name, "run_generated", "main")) > 0.8 / len(names)


@pytest.mark.parametrize("backend, largest", [("bpf", 128), ("perf", 64)])
def test_a_larger_copy_is_advised_only_while_there_is_one(backend, largest):
    for size in (largest - 1, largest):
        messages = record("--backend", backend, "--stack-size", size, "--buffer-size", 64, "--",
                          program("scenes"), "deep", 0.05, 2000).stderr
        assert "where the copy of the stack ends" in messages
        assert ("raise --stack-size" in messages) == (size < largest)
