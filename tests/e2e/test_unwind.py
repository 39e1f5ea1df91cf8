"""Stacks from registers and stack copies, and the mending of frame-pointer stacks."""

import os
import random
import re
import shutil
import struct
from pathlib import Path

import pytest

from harness import PROGRAMS, need, run, shared_folder
from harness.binaries import build_id, functions
from harness.converting import (WORKLOAD, build_workload, convert, perf_record,
                                perf_script, small_process, stacks, symbolize)
from harness.perfdata import USUAL, Event, Field, Recording
from harness.recording import passes_through, record
from harness.sframe import assert_unwinds_by_sframe

TRUNCATED = "[truncated]"
DWARF = ["-e", "cpu-clock", "-F", "1000", "--call-graph"]
CALLERS = {"checksum": "parse_frame", "parse_frame": "run_jobs", "encode_frame": "run_jobs",
           "codec_mix": "codec_compress", "codec_compress": "encode_frame", "sort_keys": "run_jobs",
           "read_input": "run_jobs", "run_jobs": "main", "now": "main"}


def cross_arch(name):
    folder = shared_folder("PERFPORT_CROSS_ARCH")
    return folder / f"{name}.perf.data", folder / name.split("/")[0]


def is_on_true_tree(sample):
    names = sample.names
    return all(CALLERS.get(callee) in (None, caller) for callee, caller in zip(names, names[1:])) \
        and ("compare_keys" not in names or "sort_keys" in names)


@pytest.mark.parametrize("name, root, least", [
    ("armhf/dwarf", "main", 394), ("armhf/dwarf-exidx", "main", 392),
    ("armhf/go", "main.main", 378), ("arm64/dwarf", "main", 391), ("arm64/fp", "main", 404)])
def test_other_architectures_reach_main(name, root, least):
    recording, folder = cross_arch(name)
    profile = symbolize(recording, "--binary-path", folder)
    assert profile.count(lambda s: root in s.names and is_on_true_tree(s)) >= least
    assert profile.count(lambda s: root in s.names and not is_on_true_tree(s)) == 0


def test_stripped_arm_binaries_unwind_by_exidx():
    need("llvm-strip")
    recording, folder = cross_arch("armhf/dwarf-exidx")
    Path("stripped").mkdir()
    for name in "workload-exidx", "libcodec-exidx.so":
        run("llvm-strip", "-o", f"stripped/{name}", folder / "bin" / name)
    convert(recording, "--binary-path", f"stripped:{folder}/sysroot")
    shutil.copy("out.pb.gz", "bare.pb.gz")
    profile = symbolize("bare.pb.gz", "--binary-path", folder)
    assert profile.count(lambda s: "main" in s.names and is_on_true_tree(s)) >= 305
    assert profile.count(lambda s: "main" in s.names and not is_on_true_tree(s)) == 0


def test_each_cause_of_a_short_stack_comes_with_its_remedy():
    need("llvm-strip")
    recording, folder = cross_arch("armhf/dwarf")
    profile = convert(recording)
    assert re.search(r"workload-dwarf is missing.*--binary-path", profile.messages)
    assert profile.count(lambda s: s.names[-1] == TRUNCATED) == 402
    run("llvm-strip", "-o", "workload-dwarf", folder / "bin/workload-dwarf")
    profile = convert(recording, "--binary-path", "workload-dwarf")
    assert re.search(r"workload-dwarf has no unwind data.*-funwind-tables", profile.messages)


def test_a_small_copy_is_truncated_and_says_so():
    perf_record(*DWARF, "dwarf,64", build_workload(), 1)
    profile = convert("perf.data")
    assert "--call-graph dwarf,8192" in profile.messages
    assert profile.count(lambda s: s.names[-1] == TRUNCATED) > 0.95 * profile.total()


@pytest.mark.parametrize("name", ["fp", "fp-marm"])
def test_false_callers_on_arm_are_dropped(name):
    profile = symbolize(WORKLOAD / f"armhf/{name}.perf.data", "--binary-path", WORKLOAD / "armhf")
    ours = [s for s in profile.samples if s.names[0] in ("checksum", "codec_mix")]
    cut = [("checksum", "parse_frame", TRUNCATED), ("codec_mix", TRUNCATED)]
    assert profile.count(lambda s: tuple(s.names) in cut) >= 0.98 * sum(s.values[0] for s in ours)
    assert profile.count(lambda s: tuple(s.names) in cut) > 300
    assert not any(line.name == "frame_dummy" for at in profile.locations for line in at.lines)


def test_the_link_register_restores_a_frameless_leafs_caller_once():
    profile = symbolize(WORKLOAD / "arm64/fp.perf.data", "--binary-path", WORKLOAD / "arm64")
    assert profile.count(lambda s: s.names[:4] == ["codec_mix", "codec_compress", "encode_frame",
                                                   "run_jobs"]) == 88
    assert all(a != b or a is None for s in profile.samples for a, b in zip(s.names, s.names[1:]))


def test_a_return_address_outside_code_ends_the_stack():
    recording = small_process()
    recording.sample(10, 0x401234, 0x402001, 0x999999, 0x402101)
    recording.sample(10, 0x401234, 0x402001, 0)
    recording.sample(10, 0x401234, *[0x402001] * 126)
    assert list(stacks(convert(recording))) == [
        "app+1234 app+2000 [truncated]", "app+1234 app+2000",
        "app+1234" + " app+2000" * 126 + " [truncated]"]


def assert_awkward_stacks_are_whole(profile, share):
    working = [s for s in profile.samples if "work" in s.names or "compare" in s.names]
    handled = [s for s in working
               if passes_through("work", "in_handler", "never_returns", "main", "_start")(s)]
    threaded = [s for s in working if passes_through("work", "in_thread")(s)
                and s.names[-1] != TRUNCATED]
    assert handled and threaded and any("compare" in s.names for s in handled)
    assert sum(s.values[0] for s in handled + threaded) >= share * sum(s.values[0] for s in working)


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", []), ("gcc", ["-fno-asynchronous-unwind-tables"]), ("gcc", ["-static"]),
    ("gcc", ["-fuse-ld=gold"]), ("i686-linux-gnu-gcc", ["-static"])],
    ids=["x86-64", "debug_frame", "static", "gold", "i386"])
def test_awkward_stacks_recorded_here(compiler, flags):
    need(compiler)
    run(compiler, "-O2", "-g", "-pthread", *flags, "-o", "awkward", PROGRAMS / "awkward_stacks.c")
    perf_record(*DWARF, "dwarf,32768", "./awkward")
    assert_awkward_stacks_are_whole(symbolize("perf.data"), 0.99)


def test_frame_pointers_pass_through_a_signal_handler_and_stand_in_for_tables():
    run("gcc", "-O2", "-fno-omit-frame-pointer", "-fno-asynchronous-unwind-tables",
        "-pthread", "-o", "awkward", PROGRAMS / "awkward_stacks.c")
    perf_record(*DWARF, "dwarf,32768", "./awkward")
    profile = symbolize("perf.data")
    handled = [sample for sample in profile.samples if "in_handler" in sample.names]
    assert handled and all(passes_through("never_returns", "main", "_start")(s) for s in handled)
    # Nearly all the time goes to the C library, where the chain is lost at once.
    perf_record("-e", "cpu-clock", "-F", "15000", "-g", "./awkward")
    after_handler = [s.names[s.names.index("in_handler") + 1:]
                     for s in symbolize("perf.data").samples if "in_handler" in s.names]
    assert after_handler and all(names[0] != TRUNCATED for names in after_handler)


@pytest.mark.parametrize("triplet, machine, flags, register_count", [
    ("s390x-linux-gnu", "s390x", [], 34), ("riscv64-linux-gnu", "riscv64", [], 32),
    ("aarch64-linux-gnu", "aarch64", ["-mbranch-protection=standard"], 33),
    ("arm-linux-gnueabihf", "aarch64", [], 16)], ids=["s390x", "riscv64", "signed", "compat"])
def test_awkward_stacks_under_qemu(triplet, machine, flags, register_count):
    emulator = "qemu-" + triplet.split("-")[0]
    need(f"{triplet}-gcc", emulator)
    run(f"{triplet}-gcc", "-O2", "-g", "-static", "-pthread", "-DSNAPSHOTS", "-funwind-tables",
        *flags, "-o", "awkward", PROGRAMS / "awkward_stacks.c")
    dump = run(emulator, "awkward", text=False).stdout
    order = ">" if machine == "s390x" else "<"
    recording = Recording(
        Event(fields=Field.TID | Field.REGS_USER | Field.STACK_USER | Field.TIME,
              user_registers=2**register_count - 1), order=order, architecture=machine)
    start, end, handler_return = struct.unpack_from(order + "3Q", dump)
    recording.map(1, handler_return - 8, 64, "[vdso]")
    recording.map(1, start, end - start, "/awkward", build_id=build_id("awkward"))
    for at in range(24, len(dump), 34 * 8 + 16384):
        recording.sample(1, registers=struct.unpack_from(f"{order}{register_count}Q", dump, at),
                         is_32_bit=register_count == 16, memory=dump[at + 34 * 8:][:16384])
    assert_awkward_stacks_are_whole(symbolize(recording, "--binary-path", "."), 0.97)


def compiler_proper():
    need("g++")
    run("g++", "-E", "-xc++", "-include", "string", "-o", "string.ii", "/dev/null")
    return [run("g++", "-print-prog-name=cc1plus").stdout.strip(), "-quiet", "-O1",
            "-fpreprocessed", "-o", "/dev/null", "string.ii"]


def interpreter():
    return ["/usr/bin/python3", "-c",
            "import json; [json.dumps(list(range(999))) for _ in range(3000)]"]


def has_cfi(offset, path):
    segments = re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+)", run("readelf", "-lW", path).stdout)
    address = next(offset - int(start, 16) + int(base, 16) for start, base, size in segments
                   if 0 <= offset - int(start, 16) < int(size, 16))
    entries = re.findall(r"FDE .* pc=(\w+)\.\.(\w+)", run("readelf", "-wfN", path).stdout)
    return any(int(start, 16) <= address < int(end, 16) for start, end in entries)


@pytest.mark.parametrize("command", [compiler_proper, interpreter])
def test_real_programs_unwind_as_perf_does(command):
    """
    Neither program starts another. perf 6.1 keeps a parent's mappings across exec, and takes a
    library's lowest mapping as its base. So whenever a child's C library lands above its parent's,
    perf finds no CFI for it and follows whatever is in the frame pointer.
    """
    perf_record(*DWARF, "dwarf,32768", *command())
    profile = convert("perf.data", "--labels", "time")
    ours = {sample.labels.get("time"): sample for sample in profile.samples}
    theirs = perf_script("perf.data")
    identical = 0
    for sample in theirs:
        expected = [frame for frame in sample.frames if frame[1].startswith("/")]
        found = [(at.file_offset, at.mapping.file) for at in ours[sample.time].stack
                 if at.mapping and at.mapping.file.startswith("/")]
        identical += found == expected
        # perf may stop early, as in the vDSO. Both must guess in code without CFI, such as _fini.
        if found[:len(expected)] != expected:
            agreed = os.path.commonprefix([found, expected])
            assert not all(has_cfi(*frame) for frame in agreed), (found, expected)
    assert len(theirs) > 50 and len(theirs) - identical <= max(3, 0.01 * len(theirs))
    assert profile.count(lambda s: s.names[-1] == TRUNCATED) <= 0.03 * profile.total()


def test_a_programs_children_unwind_to_their_roots():
    need("g++")
    perf_record(*DWARF, "dwarf,32768", "g++", "-O1", "-c", "-o", "/dev/null", "-xc++", "-include",
                "string", "/dev/null")
    profile = convert("perf.data")
    assert profile.count(lambda s: s.labels["comm"] == "cc1plus") > 50
    assert profile.count(lambda s: s.names[-1] == TRUNCATED) <= 0.03 * profile.total()


def test_a_coroutines_stack_is_whole():
    Path("coroutine.c").write_text("""
        #include <ucontext.h>
        static char stack[65536];
        static ucontext_t outer, inner;
        static void spin(void) { for (volatile int i = 0; i < 100000000; i++); }
        int main(void) {
            getcontext(&inner);
            inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
            inner.uc_link = &outer;
            makecontext(&inner, spin, 0);
            return swapcontext(&outer, &inner);
        }""")
    run("gcc", "-O1", "-o", "coroutine", "coroutine.c")
    perf_record(*DWARF, "dwarf,1024", "./coroutine")
    spinning = [s for s in symbolize("perf.data").samples if "spin" in s.names]
    assert spinning and not any(TRUNCATED in sample.names for sample in spinning)


def test_go_code_unwinds_by_its_own_tables():
    need("go")
    run("go", "build", "-ldflags=-s -w", "-o", "daemon", WORKLOAD / "src/daemon.go")
    perf_record(*DWARF, "dwarf,4096", "timeout", "0.4", "./daemon", status=124)
    profile = symbolize("perf.data", "--comm", "daemon")
    whole = profile.count(lambda s: s.names[-3:] == ["main.main", "runtime.main", "runtime.goexit"])
    assert whole > 0.8 * profile.total()


def test_garbage_stacks_end_quickly_and_lose_no_sample():
    generator = random.Random(3)
    recording = Recording(Event(fields=USUAL | Field.REGS_USER | Field.STACK_USER,
                                user_registers=2**33 - 1), architecture="aarch64")
    recording.map(1, 0x400000, 0x1000, "/workload-fp")
    for _ in range(300):
        def value():
            return generator.choice([0x400600 + 4 * generator.randrange(300),
                                     0x7000 + 16 * generator.randrange(64)])
        recording.sample(1, 0x400700, chain=[],
                         memory=recording.words([value() for _ in range(512)]),
                         registers=[*(value() for _ in range(31)), 0x7000, value()])
    profile = convert(recording, "--binary-path", WORKLOAD / "arm64/bin")
    assert profile.total() == 300
    assert 2 < max(len(sample.stack) for sample in profile.samples) <= 1025


def test_a_stack_is_whole_in_clone_and_at_a_programs_first_instruction():
    need("gcc")
    Path("start.s").write_text("""
        .globl _start
        _start: call clone          # At 0x1000.
                hlt
        .org 0x100
        clone:  syscall
                test %rax, %rax     # At 0x1102.
                jl clone
                jz 1f
                ret
        1:      hlt""")
    run("gcc", "-nostdlib", "-static", "-Wl,--build-id", "-s", "-o", "app", "start.s")
    recording = Recording(Event(fields=USUAL | Field.REGS_USER | Field.STACK_USER,
                                user_registers=0b110000001))
    recording.map(1, 0x401000, 0x1000, "/app", 0x1000, build_id=build_id("app"))
    for result, address in (77, 0x401102), (0, 0x401102), (0, 0x401000):
        recording.sample(1, address, chain=[], registers=[result, 0x7000, address],
                         memory=recording.words([0x401005]))
    assert list(stacks(convert(recording, "--binary-path", "."))) == [
        "app+1102 app+1004", "app+1102", "app+1000"]


def test_a_stack_that_the_kernel_could_not_copy_is_not_called_too_small():
    recording = Recording(Event(fields=USUAL | Field.REGS_USER | Field.STACK_USER,
                                user_registers=0b111000000))
    recording.map(1, 0x900000, 0x1000, "//anon")
    recording.sample(1, 0x900010, chain=[], registers=[0x7010, 0x7000, 0x900010])
    messages = convert(recording).messages
    assert "could not copy the stack" in messages and "too small" not in messages


def test_a_namesake_of_a_missing_binary_is_explained():
    recording = Recording(Event(fields=USUAL | Field.REGS_USER | Field.STACK_USER,
                                user_registers=0b110000000))
    recording.map(1, 0x400000, 0x1000, "/bin/sh", build_id="aa" * 20)
    recording.sample(1, 0x400010, chain=[], registers=[0x7000, 0x400010], memory=bytes(8))
    assert "/bin/sh is missing: the file at that path here is not" in convert(recording).messages


@pytest.mark.parametrize("granules", [2, 4, 32])
def test_a_frame_with_scalable_vectors_is_sized_by_vg(granules):
    need("aarch64-linux-gnu-gcc")
    Path("sve.c").write_text("""
        #include <arm_sve.h>
        __attribute__((noinline)) void leaf(void) { svint8_t v; __asm__ volatile("nop" : "=m"(v)); }
        void _start(void) { leaf(); for (;;); }""")
    run("aarch64-linux-gnu-gcc", "-O2", "-march=armv8.2-a+sve", "-nostdlib", "-static", "-no-pie",
        "-Wl,--build-id", "-o", "sve", "sve.c")
    listing = run("aarch64-linux-gnu-objdump", "-d", "sve").stdout
    call, inside = (int(re.search(rf"(\w+):\t\w+ \t{word}\b", listing)[1], 16)
                    for word in ("bl", "nop"))
    recording = Recording(Event(fields=USUAL | Field.REGS_USER | Field.STACK_USER,
                                user_registers=0b111 << 30 | 1 << 46), architecture="aarch64")
    recording.map(1, 0x400000, 0x1000, "/sve", build_id=build_id("sve"))
    recording.sample(1, inside, chain=[], registers=[call + 4, 0x7000, inside, granules],
                     memory=bytes(8 * granules + 16))
    assert symbolize(recording, "--binary-path", ".").samples[0].names == ["leaf", "_start"]


@pytest.mark.parametrize("method", ["dwarf", "fp"])
def test_a_zero_where_a_return_address_should_be_is_no_root(method):
    Path("wrong.c").write_text(r"""
        void helper(void);
        __asm__(".type helper, @function; helper: .cfi_startproc\n"
                "push %rbp; push $0; push $0; mov %rsp, %rbp; mov $300000000, %ecx\n"
                "1: dec %ecx; jnz 1b; add $16, %rsp; pop %rbp; ret\n"
                ".cfi_endproc; .size helper, . - helper");
        int main(void) { helper(); }""")
    run("gcc", "-O1", "-o", "wrong", "wrong.c")
    perf_record(*DWARF, method, "./wrong")
    roots = {sample.names[-1] for sample in symbolize("perf.data").samples
             if "helper" in sample.names}
    assert roots == {TRUNCATED}


def test_a_chain_of_frame_pointers_is_whole_only_if_it_reaches_start_up_code():
    program = build_workload("-static", "-fno-omit-frame-pointer")
    listing = run("objdump", "-d", program).stdout
    first_return = r">:\n(?:.+\n)*?.*\tcall.*\n +(\w+):"
    in_main, in_libc = (int(re.search(f"<{caller}{first_return}", listing)[1], 16)
                        for caller in ("main", "__libc_start_call_main"))
    leaf = functions(program)["parse_frame"][0]
    recording = Recording()
    recording.map(1, 0x401000, 0x10000, "/workload", 0x1000, build_id=build_id(program))
    for callers in [], [in_main], [in_main, in_libc]:
        recording.sample(1, leaf, *callers)
    profile = symbolize(recording, "--binary-path", program)
    assert [sample.names[-1] for sample in profile.samples] == \
        [TRUNCATED, TRUNCATED, "__libc_start_call_main"]


@pytest.mark.parametrize("compiler, flags, method", [
    ("gcc", [], "auto"), ("gcc", ["-static"], "auto"), ("gcc", ["-static", "-s"], "auto"),
    ("gcc", [], "fp"), ("musl-gcc", ["-static"], "fp"), ("musl-gcc", ["-static", "-s"], "fp"),
    ("musl-gcc", [], "fp")])
def test_stacks_from_main_and_from_a_thread_stay_whole(compiler, flags, method):
    need(compiler)
    Path("both.c").write_text("""
        #include <pthread.h>
        static void *spin(void *unused) { for (volatile int i = 0; i < 100000000; i++); return 0; }
        int main(void) {
            pthread_t thread;
            pthread_create(&thread, 0, spin, 0);
            spin(0);
            return pthread_join(thread, 0);
        }""")
    run(compiler, "-O0", "-pthread", *flags, "-o", "both", "both.c")
    record("-F", 1000, "--unwind", method, "--", "./both")
    profile = symbolize("perfport.data")
    assert profile.count(lambda s: s.names[-1] == TRUNCATED) < 0.1 * profile.total()


def test_sframe_serves_where_there_is_no_other_table():
    assert_unwinds_by_sframe(1)


def test_sframe_on_arm64_follows_the_link_register_and_the_frame_record():
    need("aarch64-linux-gnu-gcc")
    Path("app.s").write_text("""
        .cfi_sections .sframe
        .globl _start
        _start: bl outer            // At 0x1000.
        outer:  .cfi_startproc
                stp x29, x30, [sp, -48]!
                .cfi_def_cfa_offset 48
                .cfi_offset 29, -48
                .cfi_offset 30, -40
                bl leaf             // At 0x1008.
                nop
                .cfi_endproc
        leaf:   .cfi_startproc
                sub sp, sp, 16
                .cfi_def_cfa_offset 16
                nop                 // At 0x1014.
                .cfi_endproc""")
    run("aarch64-linux-gnu-gcc", "-nostdlib", "-static", "-no-pie", "-s", "-o", "app", "app.s",
        "-Wl,--build-id,-Ttext=0x401000,-z,max-page-size=4096")
    assert ".eh_frame" not in run("readelf", "-S", "app").stdout
    recording = Recording(Event(fields=USUAL | Field.REGS_USER | Field.STACK_USER,
                                user_registers=0b111 << 30), architecture="aarch64")
    recording.map(1, 0x400000, 0x2000, "/app", build_id=build_id("app"))
    recording.sample(1, 0x401014, chain=[], registers=[0x40100c, 0x7000, 0x401014],
                     memory=recording.words([1, 2, 0, 0x401004, 3, 4, 5, 6]))
    assert list(stacks(convert(recording, "--binary-path", "."))) == ["app+1014 app+100b app+1003"]
