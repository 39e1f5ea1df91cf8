"""Converting recordings, made up or real, and looking at the result."""

import os
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from . import TESTDATA, need, need_root, perfport, pprof, run
from .perfdata import Recording

WORKLOAD = TESTDATA / "workload"


def convert(recording, *flags, command="convert", **options):
    """The profile, with perfport's `messages` attached."""
    path = recording.write() if isinstance(recording, Recording) else recording
    result = perfport(command, path, "-o", "out.pb.gz", *flags, **options)
    profile = pprof.read("out.pb.gz")
    profile.messages = result.stderr
    return profile


def symbolize(recording, *flags, **options):
    return convert(recording, *flags, command="symbolize", **options)


def convert_and_tidy(recording):
    """Afterwards, removes what the recorded runtimes left in /tmp."""
    profile = convert(recording)
    for pid in {sample.labels.get("pid") for sample in profile.samples}:
        for name in f"perf-{pid}.map", f"perfinfo-{pid}.map", f"jit-{pid}.dump":
            Path("/tmp", name).unlink(missing_ok=True)
    return profile


def place(location):
    """A frame as "NAME+OFFSET", or else its name or its bare address."""
    if location.mapping:
        return f"{os.path.basename(location.mapping.file)}+{location.file_offset:x}"
    return location.lines[0].name if location.lines else f"{location.address:x}"


def stacks(profile):
    return profile.tally(lambda sample: " ".join(map(place, sample.stack)))


def small_process(*events, **options):
    """Process 10, "app", has /bin/app's bytes from 0x1000 at 0x401000."""
    recording = Recording(*events, **options)
    recording.name(10, "app", execs=True)
    recording.map(10, 0x401000, 0x2000, "/bin/app", 0x1000, build_id="aa" * 20)
    return recording


def perf_record(*arguments, output="perf.data", **options):
    need("perf")
    need_root("perf record")
    return run("perf", "record", "-q", "-N", "--no-bpf-event", "-o", output, *arguments, **options)


def build_workload(*flags, compiler="gcc", name="workload"):
    """The program of testdata/workload, for this machine. It runs for argv[1] seconds."""
    need(compiler)
    run(compiler, "-O2", "-g", *flags, "-o", name, WORKLOAD / "src/workload.c",
        WORKLOAD / "src/codec.c")
    return Path(name).resolve()


@dataclass
class PerfSample:
    event: str
    period: int
    pid: int
    time: int
    frames: list  # Of (address as perf prints it, binary).


def perf_script(path, *flags):
    """The samples as real perf reads them."""
    text = run("perf", "script", "-i", path, "--ns", "--no-inline", "--no-demangle",
               "--max-stack", 1024, "-F", "pid,time,period,event,ip,dso", *flags).stdout
    samples = []
    for line in text.splitlines():
        if head := re.match(r"\s*(-?\d+)\s+(\d+)\.(\d{9}):\s+(\d+)\s+(\S+): (.*)", line):
            pid, seconds, nanos, period, event, line = head.groups()
            samples.append(PerfSample(event, int(period), int(pid), int(seconds + nanos), []))
        if frame := re.match(r"\s*([0-9a-f]+) \((.*)\)$", line):
            samples[-1].frames.append((int(frame[1], 16), frame[2]))
    return samples


def assert_agrees_with_perf(profile, path):
    """The same samples and weights, by event, process and the leaf's binary."""
    def binary(name):
        return "kernel" if "kernel" in name or "vmlinu" in name else name

    expected, found = Counter(), Counter()
    for sample in perf_script(path, "-G"):
        key = (sample.event, sample.pid, binary(sample.frames[0][1]))
        expected[key, "count"] += 1
        expected[key, "weight"] += sample.period
    events = [name for name, _ in profile.sample_types[1::2]]
    if len(events) == 1:
        events = [next(iter(expected))[0][0]]
    for sample in profile.samples:
        mapping = sample.stack[0].mapping
        for index, event in enumerate(events if sample.names != ["[lost]"] else []):
            key = (event, sample.labels["pid"], binary(mapping.file if mapping else "[unknown]"))
            found[key, "count"] += sample.values[2 * index]
            found[key, "weight"] += sample.values[2 * index + 1]
    assert expected
    assert +found == +expected
