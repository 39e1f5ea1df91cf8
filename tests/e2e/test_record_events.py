"""record -e, beside what perf records of the same events."""

import subprocess
from pathlib import Path

import pytest

from harness import PERFPORT, need, perfport, run
from harness.converting import (assert_agrees_with_perf, convert, perf_record, perf_script,
                                symbolize)
from harness.python_scenes import script_names
from harness.recording import (each_backend, need_namespaces, need_recorder, passes_through,
                               program, record)

PAGES = 3000
TOUCHING = passes_through("touch_pages", "main", "_start")
# The faults come within milliseconds, which may be before the recorder next gets a CPU.
ROOM_FOR_ALL = ("--buffer-size", 64, "--stack-size", 8)


@each_backend
def test_page_faults_are_counted_with_whole_stacks(backend):
    record("--backend", backend, *ROOM_FOR_ALL, "-e", "faults/period=10/", "--", program("waits"),
           "touch", PAGES)
    assert symbolize("perfport.data").count(TOUCHING, 1) == pytest.approx(PAGES, rel=0.05)


@each_backend
@pytest.mark.parametrize("events", [["page-faults"], ["page-faults", "cpu-clock"]], ids=str)
def test_the_types_are_those_of_perfs_recording_and_perf_reads_ours(backend, events):
    flags = [word for event in events for word in ("-e", event)]
    command = ("-F", 2000, *flags, "--", program("waits"), "touch", 8 * PAGES)
    perf_record(*command)
    record("--backend", backend, *ROOM_FOR_ALL, *command)
    profile = symbolize("perfport.data")
    assert profile.sample_types == convert("perf.data").sample_types
    assert profile.count(TOUCHING, 1) > 4 * PAGES
    assert_agrees_with_perf(profile, "perfport.data")


def test_a_stream_of_several_events_names_them():
    need("perf")
    need_recorder()
    with open("piped.data", "wb") as piped:
        piped.write(run(PERFPORT, "record", "-o", "-", "-e", "minor-faults/period=50/,task-clock",
                        "--off-cpu", "--", program("waits"), "pool", 0.05, text=False,
                        stdout=subprocess.PIPE).stdout)
    assert {"minor-faults/period=50/", "cpu", "off_cpu"} \
        <= dict(convert("piped.data").sample_types).keys()
    assert {"minor-faults/period=50/", "task-clock", "off-cpu"} \
        == {sample.event for sample in perf_script("piped.data")}


@each_backend
def test_a_tracepoint(backend):
    need("perf")
    need_namespaces()
    with_tracefs = ("unshare", "--mount", "sh", "-c",
                    'mount -t tracefs tracefs /sys/kernel/tracing; exec "$@"', "sh")
    record("--backend", backend, "-e", "raw_syscalls:sys_enter", "--", program("waits"), "save", 10,
           prefix=with_tracefs)
    profile = symbolize("perfport.data")
    assert profile.sample_types[1] == ("raw_syscalls:sys_enter", "count")
    assert profile.count(passes_through("save_pages", "main", "_start")) == 1 + 2 * 10
    assert len(perf_script("perfport.data")) == profile.total()


def test_script_frames_come_with_other_events():
    script = ("import time\ndef fill():\n for _ in range(20):\n"
              "  time.sleep(0.01); yield bytearray(1 << 20)\nlist(fill())")
    record("-e", "page-faults/period=20/", "--", "/usr/bin/python3", "-c", script)
    assert convert("perfport.data").count(lambda s: script_names(s)[:1] == ["fill"]) > 5


@pytest.mark.parametrize("event, status, words", [
    ("no-such-event", 1, "it has cpu-clock, task-clock, page-faults,"),
    ("sched:no_such_thing", 1, "tracepoint"), ("page-faults/period=0/", 2, "NAME/period=N/"),
    ("", 2, "name of an event"), (",".join(f"r{n}" for n in range(9)), 2, "at most 8")])
def test_an_event_that_cannot_be_had_is_refused(event, status, words):
    assert words in record("-e", event, "--", "true", status=status).stderr
    assert not Path("perfport.data").exists()


def test_cycles_work_where_perf_can_sample_them():
    need("perf")
    has_counter = "not supported" not in run("perf", "stat", "-e", "cycles", "true").stderr
    result = record("-e", "cycles", "--", program("scenes"), "burn", 0.1, status=1 - has_counter)
    assert "cycles" in (perfport("report").stdout if has_counter else result.stderr)
