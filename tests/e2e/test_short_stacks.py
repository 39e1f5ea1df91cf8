"""Stacks that outgrow their copy, and what each command says of those that stop short."""

import os

import pytest

from harness import perfport
from harness.churn import FRAME_POINTERS
from harness.converting import convert, perf_record, symbolize
from harness.recording import each_backend, passes_through, program, record, share

FAST = ("-F", 2000)
NO_TABLES = ("-g0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
WIDE = ["burn", *["recurse_widely"] * 3, "wide", "main"]


def callers_of_hot_leaf(profile):
    tally = profile.tally(lambda sample: tuple(sample.names[1:])
                          if sample.names[0] == "hot_leaf" else None)
    del tally[None]
    return tally


@each_backend
def test_frame_pointers_lead_past_the_copy(backend):
    # gcc gives a leaf no frame even when asked, unless it does not optimize.
    record(*FAST, "--backend", backend, "--",
           program("scenes", "-O0", *FRAME_POINTERS), "wide", 0.2)
    profile = symbolize("perfport.data")
    assert share(profile, passes_through("hot_leaf", *WIDE)) > 0.8
    assert list(callers_of_hot_leaf(profile).most_common(1)[0][0][:len(WIDE)]) == WIDE


@each_backend
def test_a_leaf_with_no_frame_keeps_its_caller_when_frame_pointers_lead_on(backend):
    record(*FAST, "--backend", backend, "--",
           program("scenes", "-fno-omit-frame-pointer", "-momit-leaf-frame-pointer"), "wide", 0.2)
    assert share(symbolize("perfport.data"), passes_through("hot_leaf", *WIDE)) > 0.8


@each_backend
def test_without_frame_pointers_no_caller_is_made_up_past_the_copy(backend):
    record(*FAST, "--backend", backend, "--", program("scenes"), "wide", 0.2)
    assert set(callers_of_hot_leaf(symbolize("perfport.data"))) == \
        {("burn", "recurse_widely", "[truncated]")}


@each_backend
@pytest.mark.parametrize("flags, scene, words", [
    ((), ["deep", 0.1, 900], ["where the copy of the stack ends"]),
    (NO_TABLES, ["burn", 0.1], ["no unwind data, mainly", "/scenes", "-funwind-tables"])],
    ids=["small-copy", "no-tables"])
def test_convert_and_report_give_the_recorders_reason(backend, flags, scene, words):
    summary = record(*FAST, "--backend", backend, "--", program("scenes", *flags), *scene).stderr
    os.remove("scenes")
    for messages in (summary, convert("perfport.data").messages,
                     perfport("report", "perfport.data").stderr):
        assert all(phrase in messages for phrase in words), messages
        assert "its summary said why" not in messages


@pytest.mark.parametrize("recorder", ["perfport", "perf"])
def test_converting_stack_copies_without_their_binary_warns_of_the_loss(recorder):
    command = (program("scenes"), "burn", 0.1)
    if recorder == "perf":
        perf_record("-e", "cpu-clock", "--call-graph", "dwarf", *command, output="perfport.data")
    else:
        record(*FAST, "--unwind", "later", "--", *command)
    assert "for good" not in convert("perfport.data").messages
    os.remove("scenes")
    messages = convert("perfport.data").messages
    assert "for good" in messages and "keep perfport.data" in messages


def test_stacks_that_the_recorder_unwound_have_nothing_more_to_lose():
    record(*FAST, "--", program("scenes", *NO_TABLES), "burn", 0.1)
    messages = convert("perfport.data").messages
    assert "stop short" in messages and "for good" not in messages
