#!/usr/bin/env python3
"""Measures `perfport record` against its targets, on code built without frame pointers. Needs root.

Usage: recorder.py [PERFPORT]
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PERFPORT = Path(sys.argv[1] if len(sys.argv) > 1 else ROOT / "build/perfport").resolve()
BACKENDS = ("bpf", "perf")
RATE = 499
COMPILER_LOOP = "for i in $(seq 100); do gcc -O2 -c unit.c; done"


@dataclass
class Row:
    what: str
    backend: str
    measured: str
    target: str = ""
    is_met: bool = True


@dataclass
class Recording:
    samples: int
    lost: int
    whole_percent: float
    file_bytes: int


@dataclass
class Cost:
    kernel_micros: float  # What each sample takes away from a program that watches the clock.
    recorder_micros: float
    fixed_seconds: float  # The recorder's CPU time before the first sample and after the last.
    peak_bytes: int


def run(*command: object) -> str:
    return subprocess.run([str(word) for word in command], check=True, text=True, input="",
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout


def recording_of(messages: str) -> Recording:
    summary = re.search(r"(\d+) samples? in [\d.]+ s(?:, ([\d.]+)% whole)?", messages)
    if not summary:
        sys.exit(messages)
    lost = re.search(r"(\d+) samples? lost", messages)
    return Recording(int(summary[1]), int(lost[1]) if lost else 0, float(summary[2] or 0),
                     os.path.getsize("perfport.data"))


def record(backend: str, *command: object) -> Recording:
    words = [str(word) for word in (PERFPORT, "record", "--backend", backend, "--", *command)]
    return recording_of(subprocess.run(words, text=True, capture_output=True, check=False).stderr)


def cpu_seconds(pid: int) -> float:
    """Of all the process's threads, from the clock that clock_getcpuclockid(3) would name."""
    return time.clock_gettime(~pid << 3 | 2)


def cost_of(backend: str, seconds: int, depth: int) -> Cost:
    """The target is not the recorder's child, so that the recorder's usage is its own."""
    Path("perfport.data").unlink(missing_ok=True)
    with subprocess.Popen(["./stolen_time", str(seconds), str(RATE), str(depth)], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as target:
        recorder = subprocess.Popen(
            [PERFPORT, "record", "--backend", backend, "-F", str(RATE), "-p", str(target.pid)],
            text=True, stderr=subprocess.PIPE)
        assert recorder.stderr
        while not os.path.exists("perfport.data"):
            if recorder.poll() is not None:
                target.kill()
                sys.exit(recorder.stderr.read())
            time.sleep(0.01)
        before = cpu_seconds(recorder.pid)
        stolen = float(target.communicate("go\n")[0])
        sampling = cpu_seconds(recorder.pid) - before
        samples = recording_of(recorder.stderr.read()).samples
        usage = os.wait4(recorder.pid, 0)[2]
    return Cost(stolen, sampling / samples * 1e6, usage.ru_utime + usage.ru_stime - sampling,
                usage.ru_maxrss * 1024)


def whole_stacks(backend: str) -> Iterator[Row]:
    cases = [("steady workload", 99, ["./workload", 3]),
             ("short compiler runs", 97, ["sh", "-c", COMPILER_LOOP])]
    if backend == "bpf":
        cases.insert(1, ("400-frame recursion", 97, ["./scenes", "deep", 3, 400]))
    for what, target, command in cases:
        made = record(backend, *command)
        percent = made.whole_percent * made.samples / (made.samples + made.lost)
        yield Row(f"Whole stacks, {what}", backend, f"{percent:.1f}%", f"{target}%",
                  percent >= target)


def cost_row(what: str, backend: str, cost: Cost, target: float | None) -> Row:
    total = cost.kernel_micros + cost.recorder_micros
    return Row(f"CPU per sample, {what}", backend,
               f"{total:.1f} us ({cost.kernel_micros:.1f} kernel + "
               f"{cost.recorder_micros:.1f} recorder)",
               f"{target} us" if target else "", not target or total < target)


def costs(backend: str) -> Iterator[Row]:
    cost = cost_of(backend, 6, 10)
    yield cost_row("a thread", backend, cost, 30)
    if backend == "bpf":
        yield cost_row("400 frames deep", backend, cost_of(backend, 3, 400), None)
    yield Row("CPU to start and finish, once", backend, f"{cost.fixed_seconds * 1000:.0f} ms")
    yield Row("Recorder's resident memory", backend, f"{cost.peak_bytes / 1e6:.1f} MB", "40 MB",
              cost.peak_bytes < 40e6)


def bare_interrupt() -> Row:
    """No sampler can cost less. In a virtual machine, it is most of the kernel's share."""
    stolen = float(run("perf", "record", "-N", "-e", "cpu-clock", "-F", RATE, "-o", "perf.data",
                       "./stolen_time", 3, RATE))
    return Row("CPU per sample, perf record with no stack", "", f"{stolen:.1f} us (kernel)")


def file_sizes() -> Iterator[Row]:
    run("perf", "record", "-N", "-e", "cpu-clock", "-F", RATE, "--call-graph", "dwarf", "-o",
        "perf.data", "./workload", 3)
    for backend in BACKENDS:
        ratio = os.path.getsize("perf.data") / record(backend, "./workload", 3).file_bytes
        yield Row("File size against perf's DWARF mode", backend, f"1/{ratio:.0f}", "1/25",
                  ratio >= 25)


def build() -> None:
    compile_flags = ("gcc", "-O2", "-g", "-fomit-frame-pointer", "-pthread")
    sources = ROOT / "testdata/workload/src"
    run(*compile_flags, "-o", "workload", sources / "workload.c", sources / "codec.c")
    for name in ("scenes", "stolen_time"):
        run(*compile_flags, "-o", name, ROOT / f"tests/e2e/programs/{name}.c")
    Path("unit.c").write_text('#include <stdio.h>\nint main(void) { return puts(""); }\n')


def measure() -> Iterator[Row]:
    for backend in BACKENDS:
        yield from whole_stacks(backend)
        yield from costs(backend)
    yield bare_interrupt()
    yield from file_sizes()


def main() -> int:
    if os.geteuid() != 0:
        print("The recorder's benchmark needs root.", file=sys.stderr)
        return 1
    layout = "{:<42} {:<8} {:<40} {:<7} {}"
    print(layout.format("Recorder", "Backend", "Measured", "Target", "").rstrip())
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        build()
        for row in measure():
            verdict = "" if not row.target else "met" if row.is_met else "MISSED"
            print(layout.format(row.what, row.backend, row.measured, row.target, verdict).rstrip(),
                  flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
