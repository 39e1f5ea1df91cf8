"""When names are missing, the messages lead with what matters most, and say it once."""

import os
import shutil

import pytest

from harness import perfport
from harness.churn import churn, plugins
from harness.converting import convert, small_process, symbolize
from harness.perfdata import USUAL, Event, Field
from harness.recording import program, record


def advice_lines(messages):
    return [line for line in messages.splitlines() if line.startswith("  ")]


def test_the_binary_with_most_unnamed_samples_leads_with_the_only_remedy():
    recording = small_process()
    for index, name in enumerate(["hot", "cold", "colder"]):
        recording.map(10, 0x500000 + 0x1000 * index, 0x1000, f"/lib/{name}.so",
                      build_id=f"b{index}" * 20)
    callers = [0x401100 + 16 * depth for depth in range(4)]
    for leaf, count in (0x500010, 90), (0x501010, 7), (0x502010, 3):
        for _ in range(count):
            recording.sample(10, leaf, *callers)
    reason, remedy, others = advice_lines(symbolize(recording).messages)
    assert "of the samples, 90.0% in /lib/hot.so: not found" in reason
    assert "--binary-path" in remedy
    assert others == "  also app (80.0%), cold.so (7.0%), colder.so (3.0%); -v says why"
    assert len(advice_lines(symbolize(recording, "-v").messages)) == 8


@pytest.mark.parametrize("spoil, words", [
    (lambda: os.system("strip scenes"), "is stripped"),
    (lambda: program("scenes", "-O1"), "is another build"),
    (lambda: os.remove("scenes"), "not found")], ids=["stripped", "rebuilt", "removed"])
def test_no_line_gives_a_path_twice(spoil, words):
    path = str(program("scenes"))
    record("--", path, "burn", 0.1)
    spoil()
    messages = symbolize("perfport.data").messages
    assert words in messages
    assert max(line.count(path) for line in messages.splitlines()) == 1


def test_a_hot_library_is_not_hidden_by_its_named_callers():
    plugins(labels=[0])
    record("--", *churn("load=./0.so run=200"))
    os.remove("0.so")
    for messages in symbolize("perfport.data").messages, perfport("report", "perfport.data").stderr:
        assert "of the samples" in advice_lines(messages)[0]
        assert "/0.so: not found" in advice_lines(messages)[0]


RUNTIME_FLAGS = {"node": "--perf-basic-prof", "java": "jcmd PID Compiler.perfmap",
                 "dotnet": "DOTNET_PerfMapEnabled=1", "unheard-of": "have the runtime write one"}


@pytest.mark.parametrize("runtime", RUNTIME_FLAGS)
def test_unlisted_generated_code_gets_the_flags_of_the_runtime_that_is_there(runtime):
    command, script = churn("generate run=100")
    record("--", f"./{shutil.move(command, runtime)}", script)
    convert("perfport.data")
    os.rename("out.pb.gz", "converted.pb.gz")
    for source in "perfport.data", "converted.pb.gz":
        messages = symbolize(source).messages
        assert [name for name, words in RUNTIME_FLAGS.items() if words in messages] == [runtime]


def test_a_second_event_is_mentioned():
    clock = Event(fields=USUAL | Field.IDENTIFIER)
    faults = Event("page-faults", config=2, id=2, fields=clock.fields)
    recording = small_process(clock, faults)
    for event in clock, clock, faults:
        recording.sample(10, 0x401010, event=event)
    assert "(2 of cpu-clock, 1 of page-faults)" in convert(recording).messages
    for source in "perf.data", "out.pb.gz":
        shown = perfport("report", source)
        assert "page-faults" in shown.stdout + shown.stderr
