"""Events under perf's several spellings, and the types that several events give."""

import json

import pytest

from harness import perfport, pprof
from harness.converting import convert, small_process
from harness.perfdata import USUAL, Event, Field
from harness.profiles import as_json


def recording_of(path, *names):
    events = [Event(name, *((1, 0) if "clock" in name else (0, index)), id=index + 1,
                    fields=USUAL | Field.IDENTIFIER) for index, name in enumerate(names)]
    recording = small_process(*events)
    for event in events:
        recording.sample(10, 0x401000 + event.id, event=event, period=100 * event.id)
    return recording.write(path)


@pytest.mark.parametrize("spelling, name", [
    ("cpu/cycles/P", "cycles:P"), ("armv8_pmuv3_0/cycles/P", "cycles:P"), ("cpu/cycles/", "cycles"),
    ("cpum_cf/cycles/P", "cycles:P"), ("cpu_core/cycles/PH", "cycles:PH"),
    ("cpu-cycles:ppp", "cpu-cycles:ppp"), ("cycles:RX", "cycles:RX")])
def test_spellings_of_one_event(spelling, name):
    old, new = recording_of("old", "cycles"), recording_of("new", spelling)
    for wanted in "cycles", spelling:
        assert convert(new, "--event", wanted).sample_types[1] == (name, "count")
    assert as_json("report", new, "--sample-type", spelling)["total"] == 100
    perfport("diff", old, new)
    perfport("merge", old, new, "-o", "sum.pb.gz")
    assert pprof.read("sum.pb.gz").total(1) == 200


@pytest.mark.parametrize("other", ["cpu/cycles/Pu", "cpu/instructions/P", "arm_cmn_0/cycles/",
                                   "cpu/event=0x3c/"])
def test_other_events_stay_apart(other):
    old, new = recording_of("old", "cycles:P"), recording_of("new", other)
    perfport("diff", old, new, status=1)
    perfport("merge", old, new, "-o", "sum.pb.gz", status=1)


def test_the_exact_spelling_chooses_between_two():
    path = recording_of("both", "cycles:p", "cycles:ppp")
    assert convert(path, "--event", "cycles:p").sample_types[1:] == [("cycles:p", "count")]
    path = recording_of("hybrid", "cpu_core/cycles/P", "cpu_atom/cycles/P")
    assert convert(path, "--event", "cpu_atom/cycles/").total(1) == 200


def test_a_profile_that_kept_the_pmu_in_its_types_still_merges():
    profile = convert(recording_of("new", "cpu/cycles/P"))
    profile.sample_types[1] = profile.period_type = ("cpu/cycles/P", "count")
    profile.default_sample_type = "cpu/cycles/P"
    perfport("merge", pprof.write(profile, "old.pb.gz"), "new", "-o", "sum.pb.gz")
    assert pprof.read("sum.pb.gz").total(1) == 200


@pytest.mark.parametrize("names, last, column", [
    (["cycles", "cpu-clock", "instructions"], ("cpu", "nanoseconds"), 3),
    (["cycles", "instructions"], ("samples", "count"), 0)])
def test_several_events_end_in_a_type_that_go_accepts(names, last, column):
    profile = convert(recording_of("several", *names))
    assert profile.sample_types[2 * len(names):] == [last]
    assert all(sample.values[-1] == sample.values[column] for sample in profile.samples)
    assert profile.default_sample_type == "cycles"
    info = json.loads(perfport("info", "out.pb.gz", "--json").stdout)
    assert [event["name"] for event in info["events"]] == names and info["samples"] == len(names)


def test_that_type_keeps_no_profiles_from_merging():
    new = recording_of("new", "cycles", "instructions")
    swapped = recording_of("swapped", "instructions", "cycles")
    old = convert(new)
    old.sample_types.pop()
    for sample in old.samples:
        sample.values.pop()
    pprof.write(old, "old.pb.gz")
    for inputs, expected in [((new, "old.pb.gz", swapped), [3, 400, 3, 500, 3]),
                             (("old.pb.gz", new), [2, 200, 2, 400])]:
        perfport("merge", *inputs, "-o", "sum.pb.gz")
        merged = pprof.read("sum.pb.gz")
        assert [merged.total(i) for i in range(len(merged.sample_types))] == expected
