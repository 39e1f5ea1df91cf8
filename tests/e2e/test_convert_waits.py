"""Time off the CPU, from perf record --off-cpu and simpleperf's --trace-offcpu.

Debian builds perf without --off-cpu, so these recordings are made up.
"""

import json
from pathlib import Path

import pytest

from harness import PERFPORT, perfport, pprof, run
from harness.converting import convert, place, small_process
from harness.perfdata import USUAL, Event, Field
from harness.profiles import as_json
from harness.simpleperf import FIELDS, Simpleperf
from harness.waits import MS, OFF_CPU, SECOND, SUMMED, wait

CLOCK = Event(fields=USUAL | Field.IDENTIFIER, period=MS)
CYCLES = Event("cycles", 0, 0, fields=USUAL | Field.IDENTIFIER)
SWITCH = Event("sched:sched_switch", 2, 91, period=1, id=2, fields=FIELDS)
START = 2000 * SECOND


def totals(profile):
    return {name: profile.total(i) for i, (name, _) in enumerate(profile.sample_types)}


def waits(profile):
    column = profile.sample_types.index(("off_cpu", "nanoseconds"))
    return +profile.tally(lambda sample: " ".join(map(place, sample.stack)), column)


def waiting_process(event=CLOCK, **options):
    recording = small_process(event, OFF_CPU, **options)
    recording.sample(10, 0x401500, period=MS, time=START)
    wait(recording, 10, 700 * MS, 0x401100, 0x401200, 0x401300, time=START + SECOND)
    recording.exit(10)
    wait(recording, 10, 300 * MS, 0x401100, 0x401400, time=SUMMED)
    return recording


@pytest.mark.parametrize("order", "<>")
def test_current_perf_keeps_a_wait_in_the_raw_data(order):
    profile = convert(waiting_process(order=order), "--strict")
    assert waits(profile) == {"app+1100 app+11ff app+12ff": 700 * MS, "app+1100 app+13ff": 300 * MS}
    assert profile.sample_types == [
        ("cpu_samples", "count"), ("cpu", "nanoseconds"), ("off_cpu_samples", "count"),
        ("off_cpu", "nanoseconds"), ("samples", "count"), ("wall", "nanoseconds")]
    assert list(totals(profile).values()) == [1, MS, 2, SECOND, 3, SECOND + MS]
    assert (profile.default_sample_type, profile.duration_nanos) == ("wall", SECOND)
    assert {(s.labels["pid"], s.labels["comm"]) for s in profile.samples} == {(10, "app")}


def test_a_pipe_gives_the_same():
    Path("pipe.data").write_bytes(waiting_process().as_pipe())
    assert totals(convert("pipe.data")) == totals(convert(waiting_process()))


def test_older_perf_uses_the_usual_fields():
    event = Event("offcpu-time", 1, 10, period=1)
    recording = small_process(event)
    recording.sample(10, 0x401100, 0x401200, period=SECOND, time=SUMMED)
    assert waits(convert(recording)) == {"app+1100 app+11ff": SECOND}
    report = as_json("report", "perf.data")
    assert (report["total"], report["unit"]) == (SECOND, "nanoseconds")


def test_other_bpf_output_is_no_wait():
    recording = small_process(Event("bpf-output", 1, 10, fields=USUAL | Field.RAW))
    recording.sample(10, 0x401100, period=1)
    assert totals(convert(recording)) == {"samples": 1, "bpf-output": 1}


def test_a_sum_finds_a_process_that_ended_long_before():
    recording = small_process(OFF_CPU)
    recording.exit(10)
    for pid in range(100, 2100):
        recording.fork(pid, 1)
        recording.exit(pid)
    wait(recording, 10, MS, 0x401100, time=SUMMED)
    assert waits(convert(recording)) == {"app+1100": MS}


def test_cycles_are_not_made_into_time():
    profile = convert(waiting_process(CYCLES))
    assert totals(profile) == {"cycles_samples": 1, "cycles": MS, "off_cpu_samples": 2,
                               "off_cpu": SECOND, "samples": 1}
    assert profile.default_sample_type == "off_cpu" and "-e cpu-clock" in profile.messages


def test_a_program_that_never_ran_still_has_every_type():
    recording = small_process(CLOCK, OFF_CPU)
    wait(recording, 10, MS, 0x401100)
    assert totals(convert(recording)) == {"cpu_samples": 0, "cpu": 0, "off_cpu_samples": 1,
                                          "off_cpu": MS, "samples": 1, "wall": MS}


def test_filters():
    recording = waiting_process()
    assert totals(convert(recording, "--event", "cpu-clock")) == {"samples": 1, "cpu": MS}
    for name in "off_cpu", "offcpu-time":
        assert totals(convert(recording, "--event", name)) == {"samples": 2, "off_cpu": SECOND}
    assert totals(convert(recording, "--pid", 10))["off_cpu"] == SECOND
    part = convert(recording, "--time", "+0.2,+0.5")
    assert waits(part) == {"app+1100 app+11ff app+12ff": 200 * MS}
    assert "leaves out 1 sum of short waits" in part.messages


def test_a_wait_is_dated_by_its_start_and_a_sum_not_at_all():
    profile = convert(waiting_process(), "--labels", "time")
    assert {s.values[-1]: s.labels.get("time") for s in profile.samples} == {
        MS: START, 700 * MS: START + 300 * MS, 300 * MS: None}


def test_other_commands_take_the_types():
    profile = convert(waiting_process())
    for path in "perf.data", "out.pb.gz":
        info = json.loads(perfport("info", path, "--json").stdout)
        assert info["samples"] == 3
        assert [(event["weight"], event["unit"]) for event in info["events"]] == \
            [(MS, "nanoseconds"), (SECOND, "nanoseconds")]
    for name, total in ("cpu", MS), ("off_cpu", SECOND), ("wall", SECOND + MS):
        assert as_json("report", "out.pb.gz", "--sample-type", name)["total"] == total
        perfport("diff", "out.pb.gz", "perf.data", "--sample-type", name)
    perfport("report", "perf.data", "--format", "timeline")
    perfport("merge", "out.pb.gz", "perf.data", "-o", "sum.pb.gz")
    assert totals(pprof.read("sum.pb.gz")) == {key: 2 * n for key, n in totals(profile).items()}
    run(PERFPORT.with_name("perf_to_profile"), "-i", "perf.data", "-o", "theirs.pb.gz")
    assert totals(pprof.read("theirs.pb.gz"))["offcpu-time_event"] == SECOND


def test_perf_scripts_text_gives_the_same_type():
    Path("script.txt").write_text("app 10 2.000000: 700000000 offcpu-time: \n"
                                  "\t401100 poll+0x4 (/bin/app)\n\n")
    assert as_json("report", "script.txt", "--sample-type", "off_cpu")["unit"] == "nanoseconds"


def traced():
    recording = Simpleperf(Event(fields=FIELDS), SWITCH, trace_offcpu="true")
    recording.map(10, 0x10000, 0x1000, "/bin/app")
    return recording


def leave_cpu(recording, address, time, pid=10, tid=None):
    recording.sample(pid, address, tid=tid, event=SWITCH, period=1, time=START + time)


@pytest.mark.parametrize("kind", [14, 15], ids=["by task", "by CPU"])
def test_simpleperfs_wait_lasts_until_the_thread_is_back(kind):
    recording = traced()
    leave_cpu(recording, 0x10100, 0)
    recording.switch(10, START + 5, is_out=True, kind=kind)
    leave_cpu(recording, 0x10200, 10, tid=11)
    recording.switch(11, START + 40, kind=kind)
    recording.switch(10, START + 100, kind=kind)
    recording.sample(10, 0x10300, period=7, time=START + 500)
    profile = convert(recording)
    assert waits(profile) == {"app+100": 100, "app+200": 30} and totals(profile)["wall"] == 137


def test_without_switch_records_it_lasts_until_the_next_sample():
    recording = traced()
    leave_cpu(recording, 0x10100, 0)
    leave_cpu(recording, 0x10200, 100)
    recording.sample(10, 0x10300, time=START + 130)
    assert waits(convert(recording)) == {"app+100": 100, "app+200": 30}


def test_a_wait_that_never_ends_counts_for_the_part_that_was_watched():
    recording = traced()
    recording.fork(10, 10, tid=11)
    recording.exit(10, tid=11)
    leave_cpu(recording, 0x10100, 0)
    recording.name(10, "renamed", time=START + 5)
    leave_cpu(recording, 0x10200, 10, tid=11)
    leave_cpu(recording, 0x10300, 20, pid=0)
    recording.sample(12, 0x10300, time=START + 900)
    profile = convert(recording)
    assert waits(profile) == {"app+100": 900}
    assert [s.labels["thread"] for s in profile.samples if s.values[3]] == ["app"]


def test_a_switch_event_by_itself_is_only_counted():
    recording = Simpleperf(SWITCH, trace_offcpu="false")
    leave_cpu(recording, 0x10100, 0)
    assert totals(convert(recording)) == {"samples": 1, "sched:sched_switch": 1}
