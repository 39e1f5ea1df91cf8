"""However a recording ends, the file holds what was sampled, and the command is treated well."""

import os
import re
import signal
import struct
import stat
from pathlib import Path

import pytest

from harness import need, perfport, run
from harness.converting import convert, perf_script, symbolize
from harness.recording import (each_backend, is_in_kernel, need_namespaces, passes_through, program,
                               record, recorder, sample_count, share, started, wait_for_samples,
                               wait_until)

FAST = ("-F", 2000)


def test_streams_and_status_pass_through():
    result = record("-q", "--", "sh", "-c", "cat; echo complaint >&2; exit 7", input=b"hello",
                    status=7)
    assert result.stdout == "hello"
    assert result.stderr.startswith("complaint\n")
    record("--", "sh", "-c", "kill -USR1 $$", status=128 + signal.SIGUSR1)


def test_an_earlier_recording_is_kept_and_only_the_owner_reads():
    Path("perfport.data").write_text("earlier")
    assert "no samples" in record("-F", 1, "--", "true").stderr
    assert Path("perfport.data.old").read_text() == "earlier"
    assert stat.S_IMODE(os.stat("perfport.data").st_mode) == 0o600
    assert sorted(os.listdir()) == ["perfport.data", "perfport.data.old"]


def test_a_command_that_cannot_run_leaves_the_earlier_recording_alone():
    Path("perfport.data").write_text("earlier")
    assert "cannot run no-such-program" in record("--", "no-such-program", status=1).stderr
    assert os.listdir() == ["perfport.data"] and Path("perfport.data").read_text() == "earlier"


def test_a_command_that_cannot_run_leaves_both_earlier_recordings_alone():
    earlier = {"perfport.data": "earlier", "perfport.data.old": "earliest"}
    for name, text in earlier.items():
        Path(name).write_text(text)
    record("--", "no-such-program", status=1)
    assert {name: Path(name).read_text() for name in os.listdir()} == earlier
    record("--", "true")
    assert sorted(os.listdir()) == sorted(earlier)
    assert Path("perfport.data.old").read_text() == "earlier"


def test_a_name_that_cannot_be_taken_fails_before_the_command_runs():
    Path("perfport.data").write_text("earlier")
    os.mkdir("perfport.data.old")
    # Had it been tried first, the missing command would be the complaint.
    assert "cannot keep the earlier" in record("--", "no-such-program", status=1).stderr
    assert sorted(os.listdir()) == ["perfport.data", "perfport.data.old"]


def test_closed_streams_stay_closed_and_no_message_lands_in_the_file():
    script = f"{program('scenes')} burn 0.05; test ! -e /proc/self/fd/2"
    record(*FAST, "--", "sh", "-c", script, prefix=(
        "setpriv", "--bounding-set", "-syslog", "sh", "-c", 'exec "$@" 2>&-', "sh"))
    assert b"warning" not in Path("perfport.data").read_bytes()
    assert convert("perfport.data", "--strict").total()
    record("--", "sh", "-c", "test ! -e /proc/self/fd/1",
           prefix=("sh", "-c", 'exec "$@" >&-', "sh"))


def test_a_reader_that_has_stopped_does_not_hold_up_a_signal():
    script = f"{program('scenes')} deep 0.3 100; echo done; read line"
    with recorder(*FAST, "-o", "-", "--", "sh", "-c", script) as running:
        while running.stderr.readline() not in ("done\n", ""):
            pass

        def has_obeyed():
            running.terminate()
            return running.poll() is not None

        wait_until(has_obeyed)
        assert running.returncode == 1
        assert "its reader has stopped" in running.stderr.read()


@pytest.mark.parametrize("path", ["missing/out.data", "."])
def test_a_bad_output_fails_before_the_command_runs(path):
    assert f"cannot write {path}" in record("-o", path, "--", "touch", "ran", status=1).stderr
    assert os.listdir() == []


def test_the_duration_ends_the_command():
    result = record("-d", 0.2, "--", "sh", "-c",
                    "trap 'echo terminated; exit 9' TERM; while :; do :; done")
    assert result.stdout == "terminated\n"
    assert convert("perfport.data", "--strict").total() == sample_count(result.stderr)


def test_the_duration_leaves_a_running_process_running():
    with started(program("scenes"), "burn", 60) as process:
        record(*FAST, "-d", 0.2, "-p", process.pid)
        assert process.poll() is None
    assert convert("perfport.data", "--strict").total()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_finishes_the_file_and_reaches_the_command(number):
    def hear_signals():
        signal.signal(number, signal.SIG_DFL)

    with recorder(*FAST, "--", program("scenes"), "burn", 60, preexec_fn=hear_signals) as running:
        wait_for_samples()
        running.send_signal(number)
        messages = running.communicate()[1]
    assert running.returncode == 128 + number
    assert convert("perfport.data", "--strict").total() == sample_count(messages)


@pytest.mark.parametrize("flags", [("--backend", "bpf"), ("--backend", "perf", "-z")], ids=" ".join)
def test_a_killed_recorder_leaves_a_file_with_its_names(flags):
    need("perf")
    scenes = program("scenes")
    script = f"{scenes} jit-dump 0.05; {scenes} kernel 0.1; echo done; read line"
    with recorder(*FAST, *flags, "--", "sh", "-c", script) as running:
        running.stdout.readline()
        wait_for_samples()
        wait_until(lambda: convert("perfport.data").count(is_in_kernel) > 100)
        running.kill()
        running.wait()
    profile = convert("perfport.data")
    assert "unfinished" in profile.messages
    # A kill can fall between the records and the header that counts them, where perf stops.
    contents = Path("perfport.data").read_bytes()
    Path("counted.data").write_bytes(contents[:sum(struct.unpack_from("=QQ", contents, 40))])
    assert profile.total() >= convert("counted.data").total() == len(perf_script("perfport.data"))
    assert {"first", "second", "vfs_read"} <= {name for s in profile.samples for name in s.names}
    assert all(m.build_id for m in profile.mappings if m.file.endswith(("/scenes", "_text")))
    if "-z" not in flags:
        assert b"vfs_read\0" in Path("perfport.data").read_bytes()


def test_a_full_disk_keeps_what_fitted_and_lets_the_command_finish():
    need_namespaces()
    os.mkdir("disk")
    result = record("-F", 4000, "-o", "disk/full.data", "--", "sh", "-c",
                    f"{program('scenes')} deep 0.3 100; echo finished", status=1, prefix=(
                        "unshare", "--mount", "sh", "-c",
                        'mount -t tmpfs -o size=128k tmp disk; "$@"; s=$?; cp disk/* .; exit $s',
                        "sh"))
    assert result.stdout == "finished\n"
    assert "disk/full.data: No space left on device" in result.stderr
    assert convert("full.data").total() > 50


@each_backend
def test_samples_that_find_no_room_are_counted(backend):
    with started(program("scenes"), "waiting", 0.5) as process:
        process.stdout.readline()
        with recorder(*FAST, "--backend", backend, "--buffer-size", 1, "-p",
                      process.pid) as running:
            wait_until(lambda: os.path.exists("perfport.data"))
            running.send_signal(signal.SIGSTOP)
            process.communicate("go\n")
            running.send_signal(signal.SIGCONT)
            messages = running.communicate()[1]
    lost = int(re.search(r"(\d+) samples lost", messages)[1])
    assert "-F" in messages and "--buffer-size" in messages
    profile = convert("perfport.data")
    assert profile.count(lambda sample: sample.names == ["[lost]"]) == lost > 300
    assert 700 < profile.total() < 1500


def test_an_exec_that_found_no_room_is_made_up_for():
    script = ("echo ready; read line; for i in $(seq 600); do /bin/true; done; "
              f"exec {program('scenes')} waiting 0.3")
    one_cpu = ("taskset", "--cpu-list", min(os.sched_getaffinity(0)))
    with recorder("--", *one_cpu, "sh", "-c", script) as running:
        running.stdout.readline()
        running.send_signal(signal.SIGSTOP)
        print("go", file=running.stdin, flush=True)
        running.stdout.readline()
        running.send_signal(signal.SIGCONT)
        messages = running.communicate("go\n")[1]
    assert "missed some mappings" in messages
    assert symbolize("perfport.data").count(passes_through("burn", "main", "_start")) > 100


@pytest.mark.parametrize("flags", [(), ("-z",)], ids=" ".join)
def test_a_recording_on_standard_output(flags):
    need("perf")
    result = record(*FAST, *flags, "-o", "-", "--", "sh", "-c",
                    f"echo chatter; {program('scenes')} burn 0.05", text=False)
    assert "chatter" in result.stderr
    perfport("convert", "-", "--strict", input=result.stdout)
    lines = run("perf", "script", "-i", "-", "-G", "-F", "tid", input=result.stdout).stdout
    assert len(lines.split()) == sample_count(result.stderr)


def test_compression_shrinks_the_file():
    scenes = program("scenes")
    sizes = []
    for flags in ((), ("-z",)):
        record(*FAST, *flags, "--", scenes, "deep", 0.1, 100)
        sizes.append(os.path.getsize("perfport.data"))
        assert share(convert("perfport.data"), lambda sample: len(sample.stack) > 100) > 0.9
    assert sizes[1] < sizes[0] / 5
