"""Code that changes under the recorder, or under perf, never gets another build's names."""

import os
import shutil

import pytest

from harness import perfport, pprof
from harness.churn import LABELS, churn, judge, plugins, record_churn
from harness.converting import convert, perf_record, small_process, symbolize
from harness.recording import each_backend, passes_through, program, share, started

PERF = ("-e", "cpu-clock", "-F", 2000, "-g")


def in_turn(millis):
    return "".join(f"label={n} load=./{n}.so run={millis} unload " for n in LABELS)


@each_backend
@pytest.mark.parametrize("unwind", ["auto", "fp", "later"])
def test_libraries_that_are_swapped_while_the_recorder_is_stopped(backend, unwind):
    plugins()
    profile = record_churn(
        f"label=0 load=./0.so until=0.so stop unload flood {in_turn(5)} flood continue "
        "label=1 load=./1.so run=100 generate=caught-up until=caught-up unload " + in_turn(20),
        "--backend", backend, "--unwind", unwind, "--buffer-size", 64)
    verdict = judge(profile)
    assert not verdict.wrong
    assert len(verdict.right) == len(LABELS)
    assert "missed some mappings" in profile.summary
    assert profile.count(lambda sample: sample.stack[0].mapping
                         and sample.stack[0].mapping.file == "[missed]")
    assert "[missed]" in profile.messages


@each_backend
def test_a_stall_that_loses_no_change_costs_no_name(backend):
    plugins()
    profile = record_churn(f"stop {in_turn(3)} continue", "--backend", backend, "--buffer-size", 64)
    verdict = judge(profile)
    assert not verdict.wrong and not verdict.unnamed and verdict.right
    assert "missed" not in profile.summary


def overwriting(millis):
    return "".join(f"label={n} install={n}.so load=./plugin.so run={millis} unload "
                   for n in LABELS)


@each_backend
@pytest.mark.parametrize("build_id", ["sha1", "none"])
@pytest.mark.parametrize("stalls", [False, True], ids=["running", "stopped"])
def test_a_plugin_that_is_overwritten_just_after_loading(backend, build_id, stalls):
    plugins(build_id)
    script = f"stop {overwriting(3)} continue" if stalls else overwriting(1) * 20
    # What is then left alone gets its name.
    verdict = judge(record_churn(f"{script} label=0 install=0.so load=./plugin.so run=400",
                                 "--backend", backend, "--unwind", "fp"))
    assert not verdict.wrong
    assert verdict.right["work_0"]


@pytest.mark.parametrize("build_id", ["sha1", "none"])
@pytest.mark.parametrize("script", [
    overwriting(20), "label=0 load=./plugin.so run=1 unload install=1.so",
    "label=0 load=./plugin.so run=100 unload install=1.so"], ids=["often", "at-once", "at-the-end"])
def test_a_plugin_that_is_overwritten_under_perf(build_id, script):
    plugins(build_id)
    shutil.copy("0.so", "plugin.so")
    perf_record("-e", "cpu-clock", "-F", 10000, "-g", *churn(script))
    for flags in [], ["--binary-path", "."]:
        verdict = judge(symbolize("perf.data", *flags))
        assert not verdict.wrong
        assert verdict.unnamed or verdict.right


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_plugin_that_was_loaded_before_perf_attached_and_is_then_overwritten(build_id):
    plugins(build_id, [0, 1])
    script = ("install=0.so load=./plugin.so wait run=100 unload "
              "label=1 install=1.so load=./plugin.so run=100 wait")
    with started(*churn(script)) as process:
        process.stdout.readline()
        # perf starts its command once it has attached.
        perf_record(*PERF, "-p", process.pid, "--", "sh", "-c", "echo; read line",
                    stdin=process.stdout, stdout=process.stdin)
    verdict = judge(symbolize("perf.data"))
    assert verdict.unnamed and not verdict.wrong


@pytest.mark.parametrize("build_id", ["sha1", "none"])
@pytest.mark.parametrize("first_step", ["install=0.so", ""], ids=["made-meanwhile", "rewritten"])
def test_a_plugin_that_is_written_just_before_loading_is_named_under_perf(build_id, first_step):
    plugins(build_id, [0, 1])
    command = churn(f"{first_step} load=./plugin.so run=100")
    for name in [] if first_step else ["1.so", "0.so"]:
        shutil.copy(name, "plugin.so")
    perf_record(*PERF, *command)
    assert judge(symbolize("perf.data")).named_share == 1


@pytest.fixture
def replaced_before_perf():
    """perf.data, of an app whose copy is in kept/. Another build has its path."""
    os.mkdir("kept")
    shutil.copy(program("scenes", name="kept/app"), "app")
    with started("./app", "waiting", 600) as process:
        process.stdout.readline()
        os.rename(program("scenes", "-DHOT=impostor"), "app")
        print(file=process.stdin, flush=True)
        perf_record(*PERF, "-p", process.pid, "--", "kept/app", "burn", 0.2)


@pytest.mark.parametrize("steps", [[], ["convert"], ["convert", "merge"]],
                         ids=["recording", "converted", "merged"])
def test_a_file_that_was_replaced_before_perf_attached(replaced_before_perf, steps):
    source = "perf.data"
    for step in steps:
        perfport(step, *[source] * (2 if step == "merge" else 1), "-o", f"{step}.pb.gz")
        source = f"{step}.pb.gz"
        assert any(text.startswith("binary-id:not:") for text in pprof.read(source).comments)
    for path in "kept", "kept/app", ".:kept":
        profile = symbolize(source, "--binary-path", path)
        assert share(profile, passes_through("hot_leaf")) > 0.8
        assert "unverified" in profile.messages
    shutil.rmtree("kept")
    for flags in [], ["--binary-path", "."], ["--binary-path", "app"]:
        assert not symbolize(source, *flags).count(passes_through("impostor"))


def test_a_build_id_flag_on_a_record_that_has_an_inode_is_ignored():
    """The kernel leaves it set when another event, such as another recorder's, asked for IDs."""
    recording = small_process()
    for index, device in enumerate([(8, 1), (20, 3), (259, 2), (0, 41)]):
        start = 0x500000 + 0x1000 * index
        recording.map(10, start, 0x1000, f"/lib/{index}.so", inode=1234, device=device,
                      mode=2 | 1 << 14)
        recording.sample(10, start)
    recording.sample(10, 0x401000)
    assert {mapping.file: mapping.build_id for mapping in convert(recording).mappings} == \
        {"/bin/app": "aa" * 20, **{f"/lib/{index}.so": "" for index in range(4)}}
