"""Recordings that real perf makes here, compared with what real perf reads in them."""

import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import PERFPORT, PROGRAMS, need, perfport, run
from harness.binaries import build_id
from harness.converting import (WORKLOAD, assert_agrees_with_perf, convert,
                                perf_record, perf_script, symbolize)

CLOCK = ["-e", "cpu-clock", "-F", "2000"]
# Unless told not to, current perf puts a build ID in each mapping's record.
NO_IDS = "--no-buildid-mmap"


@pytest.fixture
def busy():
    need("gcc")
    run("gcc", "-O1", "-g", "-fno-omit-frame-pointer", "-pthread", "-o", "busy",
        PROGRAMS / "busy.c")
    return os.path.abspath("busy")


def ids_in(profile, path):
    return {mapping.build_id for mapping in profile.mappings if mapping.file == path}


@pytest.mark.parametrize("flags", [
    [*CLOCK, "-g"], [*CLOCK, "-g", "-z"], [*CLOCK, "-g", "--threads"],
    [*CLOCK, "-g", "--threads=package", "-z"], [*CLOCK, "--buildid-mmap"],
    [*CLOCK, "-d", "-W", "--sample-cpu", "--intr-regs", "--user-regs", "--all-cgroups",
     "--code-page-size", "--data-page-size", "--transaction", "--phys-data", "-R"],
    ["-e", "cpu-clock", "-c", "500000", "-k", "mono"],
    ["-e", "cpu-clock,task-clock,page-faults/period=1/,dummy", "-F", "1000", "-g"],
    ["-e", "{cpu-clock,task-clock,page-faults}:S", "-F", "1000"],
    [*CLOCK, "--overwrite"], [*CLOCK, "--call-graph", "dwarf,1024"]], ids=" ".join)
def test_a_mode_agrees_with_perf_script(busy, flags):
    perf_record(*flags, busy, 40)
    profile = convert("perf.data", "--strict")
    assert_agrees_with_perf(profile, "perf.data")
    assert ids_in(profile, busy) == {build_id(busy)}


def test_a_tracepoint_and_a_breakpoint_agree_with_perf_script(busy):
    need("unshare", "perf")
    # perf finds tracepoints through tracefs, which gets mounted where only this command sees it.
    script = "mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing && " \
             "exec perf record -q -N --no-bpf-event " \
             f"-o perf.data -g -e raw_syscalls:sys_enter -e mem:{spin_address(busy)}:x ./fixed 5"
    perf_record("-e", "dummy", "true")
    run("unshare", "--mount", "sh", "-c", script)
    profile = convert("perf.data", "--strict")
    assert profile.sample_types[1] == ("raw_syscalls:sys_enter", "count")
    assert_agrees_with_perf(profile, "perf.data")


def spin_address(busy):
    run("gcc", "-no-pie", "-pthread", "-o", "fixed", PROGRAMS / "busy.c")
    return "0x" + re.search(r"(\w+) t spin", run("nm", "fixed").stdout)[1]


def test_a_pipe_is_read_from_standard_input(busy):
    stream = perf_record(*CLOCK, NO_IDS, "-g", busy, 40, output="-", text=False).stdout
    Path("pipe.data").write_bytes(stream)
    profile = convert("-", "--strict", input=stream)
    assert_agrees_with_perf(profile, "pipe.data")
    assert ids_in(profile, busy) == {build_id(busy)}
    assert {sample.labels["thread"] for sample in profile.samples} >= {"busy", "worker"}
    os.rename(shutil.copy(busy, "namesake"), busy)
    assert ids_in(convert("pipe.data"), busy) == {""}


def test_stacks_and_times_are_perfs(busy):
    perf_record(*CLOCK, "-g", "-k", "mono", busy, 40)
    profile = convert("perf.data", "--labels", "time")
    ours = {sample.labels["time"]: [at.file_offset for at in sample.stack
                                    if at.mapping and at.mapping.file == busy]
            for sample in profile.samples if sample.names[0] is None}
    mappings = run("perf", "script", "-i", "perf.data", "--show-mmap-events", "-F", "pid").stdout
    start, at_start = (int(number, 0) for number in
                       re.search(rf"\[(\w+)\(\w+\) @ (\w+) .*r-xp {busy}", mappings).groups())
    compared = 0
    for sample in perf_script("perf.data"):
        # Older perf prints offsets in the file, and current perf prints addresses.
        offsets = [number - start + at_start if number >= start else number
                   for number, binary in sample.frames if binary == busy]
        if sample.frames[0][1] == busy:
            assert ours[sample.time] == offsets[:1] + [offset - 1 for offset in offsets[1:]]
            compared += 1
    assert compared > 50
    assert abs(profile.time_nanos / 1e9 - time.time()) < 60


def test_a_killed_perf_leaves_a_usable_recording(busy):
    perf_record("-e", "dummy", "true")
    with subprocess.Popen(["perf", "record", "-q", "-N", *CLOCK, "-g", "-m", "2", "-o", "killed",
                           busy, "60000"], start_new_session=True) as perf:
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline and \
                (not os.path.exists("killed") or os.path.getsize("killed") < 40000):
            time.sleep(0.02)
        os.killpg(perf.pid, signal.SIGKILL)
    profile = symbolize("killed", "--strict", status=3)
    assert "its writer was killed" in profile.messages
    assert profile.leaves()["spin"] > 100


def test_a_binary_replaced_while_recording_does_not_name_the_old_one(busy):
    run("gcc", "-O0", "-pthread", "-o", "second", PROGRAMS / "busy.c")
    perf_record(*CLOCK, NO_IDS, "sh", "-c", "./busy 30; mv second busy; ./busy 30")
    assert ids_in(convert("perf.data"), busy) == {"", build_id(busy)}
    run("gcc", "-O2", "-pthread", "-o", "third", PROGRAMS / "busy.c")
    perf_record(*CLOCK, NO_IDS, "sh", "-c",
                "./busy 30; mv third busy; ls -R /usr/include >/dev/null")
    assert ids_in(convert("perf.data"), busy) == {""}


def test_kernel_and_vdso_frames_are_named_on_the_machine_that_recorded():
    Path("clock.c").write_text("""
        #include <time.h>
        #include <unistd.h>
        int main(void) { for (int i = 0; i < 500000; i++) { for (int j = 0; j < 20; j++) time(0);
                                                            getppid(); } }""")
    run("gcc", "-o", "clock", "clock.c")
    perf_record(*CLOCK, "-g", "./clock")
    names = {name for sample in convert("perf.data").samples for name in sample.names}
    assert any("getppid" in name for name in names if name)
    assert names & {"time", "__vdso_time"}


def test_pprof_opens_perf_data_through_our_link():
    need("go")
    top = run("go", "tool", "pprof", "-top", "-sample_index=cpu-clock_sample",
              WORKLOAD / "arm64/fp.perf.data",
              env={"PATH": f"{PERFPORT.parent}:{os.environ['PATH']}"}).stdout
    assert "of 410 total" in top


@pytest.mark.parametrize("name, samples, in_parse_frame, in_codec_mix", [
    ("armhf/fp", 402, 240, 76), ("armhf/fp-apcs", 409, 239, 79), ("arm64/fp", 410, 276, 88),
    ("s390x/fp", 414, 264, 103)])
def test_the_main_job(name, samples, in_parse_frame, in_codec_mix):
    need("go")
    recording = WORKLOAD / f"{name}.perf.data"
    perfport("convert", recording, "-o", "bare.pb.gz")
    profile = symbolize("bare.pb.gz", env={"PPROF_BINARY_PATH": recording.parent / "bin"})
    assert profile.total() == samples
    assert (profile.leaves()["parse_frame"], profile.leaves()["codec_mix"]) == \
        (in_parse_frame, in_codec_mix)
    top = run("go", "tool", "pprof", "-top", "-sample_index=samples", "out.pb.gz").stdout
    assert re.search(rf"^ *{in_codec_mix} .* codec_mix$", top, re.MULTILINE)
    assert "checksum (inline)" in top
