"""record --off-cpu, against the clocks of the programs that wait."""

import json
import re
import sys
from pathlib import Path

import pytest

from harness import need, perfport, run, standalone_pprof
from harness.converting import convert, perf_script, symbolize
from harness.python_scenes import SCRIPT, script_names
from harness.recording import (each_backend, passes_through, program, record, recorder, started,
                               wait_until)
from harness.waits import SECOND, off_cpu, own_clock, wall

STUCK = ("take_both", "move_left"), ("take_both", "move_right"), ("deadlock", "main", "_start")


def play(scene, *amounts, flags=()):
    result = record("--off-cpu", *flags, "--", program("waits"), scene, *amounts)
    profile = symbolize("perfport.data")
    profile.messages, profile.clock = result.stderr, own_clock(result.stdout)
    return profile


def is_asleep(pid):
    return all(path.read_text().rpartition(") ")[2][0] == "S"
               for path in Path(f"/proc/{pid}/task").glob("*/stat"))


def attach_when_stuck(*command, flags=()):
    with started(*command) as process:
        while process.stdout.readline() not in ("stuck\n", ""):
            pass
        wait_until(lambda: is_asleep(process.pid))
        record("--off-cpu", *flags, "-d", 0.3, "-p", process.pid)
    return symbolize("perfport.data")


@each_backend
def test_long_and_short_waits_agree_with_the_programs_clock(backend):
    profile = play("naps", 1500, flags=("--backend", backend))
    assert profile.default_sample_type == "wall"
    assert {("cpu", "nanoseconds"), ("off_cpu", "nanoseconds"), ("wall", "nanoseconds")} \
        <= set(profile.sample_types)
    # A pause of the whole machine can stretch a short wait that was given no stack.
    stretched = off_cpu(profile, passes_through("[wait without a stack]"))
    for name, tolerance, asked in (("long_nap", 0.1, 0.15), ("short_nap", 0.2, 0.3),
                                   ("other_nap", 0.2, 0.3)):
        least = max(profile.clock[name] - stretched, asked * SECOND)
        assert (1 - tolerance) * least \
            < off_cpu(profile, passes_through(name, "naps", "main", "_start")) \
            < (1 + tolerance) * profile.clock[name]


@each_backend
def test_a_storm_of_switches_is_counted_in_a_small_file(backend):
    profile = play("ping-pong", 30000, flags=("--backend", backend))
    assert "lost" not in profile.messages and "missing" not in profile.messages
    assert off_cpu(profile, passes_through("long_nap", "ping_pong")) \
        == pytest.approx(profile.clock["long_nap"], rel=0.1)
    assert off_cpu(profile, passes_through("echo")) > 0.25 * profile.clock["ping_pong"]
    seconds = profile.duration_nanos / SECOND
    assert Path("perfport.data").stat().st_size < 50_000 + 500_000 * seconds


@pytest.mark.parametrize("compiler_flags, flags", [
    ((), ("--backend", "bpf")), (("-O0",), ("--backend", "perf")),
    (("-fno-omit-frame-pointer",), ("--unwind", "fp")), ((), ("--unwind", "later"))], ids=str)
def test_a_deadlock_shows_where_each_thread_is_stuck(compiler_flags, flags):
    profile = attach_when_stuck(program("waits", *compiler_flags), "deadlock", flags=flags)
    for frames in STUCK:
        assert off_cpu(profile, passes_through(*frames)) \
            == pytest.approx(profile.duration_nanos, rel=0.1)
    assert profile.duration_nanos >= 0.3 * SECOND
    assert not profile.count(passes_through("[truncated]"), -1)
    assert re.search(r"Function\n.* take_both \[waits in pthread_mutex_lock\]\n",
                     perfport("report").stdout)


def test_python_shows_the_line_that_waits():
    record("--off-cpu", "--", "/usr/bin/python3", "-S", SCRIPT, "naps", 0.3)
    profile = convert("perfport.data")
    assert off_cpu(profile, lambda s: script_names(s)[:2] == ["nap", "naps"]) > 0.25 * SECOND
    assert re.search(r" nap \[waits in \w*sleep\]", perfport("report").stdout)


def test_a_new_python_threads_first_wait_has_its_function():
    record("--off-cpu", "--", "/usr/bin/python3", "-S", SCRIPT, "fetches", 0.25)
    assert off_cpu(convert("perfport.data"), lambda s: script_names(s)[:1] == ["fetch"]) \
        > 0.7 * SECOND


@each_backend
def test_a_wait_below_an_untouched_buffer_has_its_callers(backend):
    profile = play("buffer", flags=("--backend", backend))
    assert off_cpu(profile, passes_through("nap_below_a_buffer", "main")) > 0.39 * SECOND


def test_a_python_that_is_already_stuck_shows_its_functions():
    profile = attach_when_stuck("/usr/bin/python3", "-S", SCRIPT, "stuck", 0)
    for frames in ["await_lock", "run"], ["await_lock", "stuck"]:
        assert off_cpu(profile, lambda s: script_names(s)[:2] == frames) > 0.25 * SECOND


def test_a_thread_that_is_kept_off_the_cpu_is_runnable():
    profile = play("crowd", 0.15)
    parent = min(sample.labels["pid"] for sample in profile.samples)
    assert off_cpu(profile, lambda s: "spin" in s.names and s.labels["pid"] == parent
                   and s.labels["state"] == "runnable") \
        == pytest.approx(profile.clock["spin"], rel=0.2)


def test_waiting_for_a_disk_is_told_from_sleeping():
    if run("stat", "--file-system", "--format=%T", ".").stdout.strip() == "tmpfs":
        pytest.skip("the tests' folder is on no disk")
    profile = play("save", 300)
    saving = passes_through("save_pages")
    assert off_cpu(profile, lambda s: saving(s) and s.labels["state"] == "io") \
        > 4 * off_cpu(profile, lambda s: saving(s) and s.labels["state"] == "sleeping")


def test_idle_threads_do_not_bury_the_answer_in_any_view():
    need("perf")
    profile = play("pool", 0.4)
    table = perfport("report").stdout
    assert re.search(r"Function\n.* long_nap \[waits in nanosleep\]\n", table)
    assert table.index("spin") < table.index("await_work [idle in pthread_cond_wait]")
    assert re.search(r"Running +Sleeping.*Thread\n.* waits \(\d+\)\n.* pool \(12 idle threads\)",
                     table)
    assert "schedule" in perfport("report", "--frames", "all").stdout

    threads = json.loads(perfport("report", "out.pb.gz", "--format", "json").stdout)["threads"]
    assert [thread["idle"] for thread in threads] == [False] + [True] * 12
    assert sum(thread["wall"] for thread in threads) == wall(profile)
    assert threads[0]["sleeping"] == pytest.approx(profile.clock["long_nap"], rel=0.1)

    timeline = perfport("report", "--format", "timeline").stdout
    assert len(re.findall(r" 1300% .* long_nap \[waits", timeline)) > 15
    assert "long_nap [waits in nanosleep]" in perfport("diff", "out.pb.gz", "perfport.data").stdout
    perfport("merge", "out.pb.gz", "out.pb.gz", "-o", "twice.pb.gz")
    assert wall(symbolize("twice.pb.gz")) == 2 * wall(profile)
    assert "Type: wall" in run(standalone_pprof(), "-top", "twice.pb.gz").stdout
    assert sum(s.period for s in perf_script("perfport.data") if s.event == "off-cpu") \
        == off_cpu(profile)


def test_a_killed_recorder_keeps_the_waits_that_were_going_on():
    def stuck_for():
        converted = perfport("convert", "perfport.data", "-o", "peek.pb.gz", status=None)
        return not converted.returncode and off_cpu(symbolize("peek.pb.gz"),
                                                    passes_through("take_both"))

    with started(program("waits"), "deadlock") as process:
        process.stdout.readline()
        with recorder("--off-cpu", "-z", "-p", process.pid) as running:
            wait_until(lambda: stuck_for() > 0.5 * SECOND)
            running.kill()
    assert stuck_for() > 0.5 * SECOND


def test_a_mostly_idle_target_gets_one_line_of_advice():
    messages = record("--", "sleep", 0.4).stderr
    assert len([line for line in messages.splitlines() if "--off-cpu" in line]) == 1
    assert "--off-cpu" not in record("--off-cpu", "--", "sleep", 0.4).stderr


def test_without_the_flag_nothing_changes():
    record("--", sys.executable, "-c", "sum(range(3000000))")
    profile = convert("perfport.data")
    assert profile.sample_types == [("samples", "count"), ("cpu", "nanoseconds")]
    assert {key for sample in profile.samples for key in sample.labels} \
        <= {"pid", "comm", "thread", "container"}
