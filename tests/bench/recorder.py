#!/usr/bin/env python3
"""Measures `perfport record` against its targets, on code built without frame pointers. Needs root.

Usage: recorder.py [PERFPORT]
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PERFPORT = Path(sys.argv[1] if len(sys.argv) > 1 else ROOT / "build/perfport").resolve()
BACKENDS = ("bpf", "perf")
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
    recorder_seconds: float  # Of CPU, without the target's.
    peak_bytes: int
    output: str


def run(*command: object) -> str:
    return subprocess.run([str(word) for word in command], check=True, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout


def recording_of(messages: str, seconds: float = 0, peak: int = 0, output: str = "") -> Recording:
    summary = re.search(r"(\d+) samples? in [\d.]+ s(?:, ([\d.]+)% whole)?", messages)
    if not summary:
        sys.exit(messages)
    lost = re.search(r"(\d+) samples? lost", messages)
    return Recording(int(summary[1]), int(lost[1]) if lost else 0, float(summary[2] or 0),
                     os.path.getsize("perfport.data"), seconds, peak, output)


def record(backend: str, *command: object) -> Recording:
    words = [str(word) for word in (PERFPORT, "record", "--backend", backend, "--", *command)]
    return recording_of(subprocess.run(words, text=True, capture_output=True, check=False).stderr)


def attach(backend: str, rate: int, command: Sequence[object]) -> Recording:
    """Records a command that waits for a line. It is not the recorder's child, nor in its cost."""
    Path("perfport.data").unlink(missing_ok=True)
    with subprocess.Popen([str(word) for word in command], text=True, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as target:
        recorder = subprocess.Popen(
            [PERFPORT, "record", "--backend", backend, "-F", str(rate), "-p", str(target.pid)],
            text=True, stderr=subprocess.PIPE)
        while not os.path.exists("perfport.data") and recorder.poll() is None:
            time.sleep(0.01)
        output = target.communicate("go\n")[0]
        assert recorder.stderr
        messages = recorder.stderr.read()
        usage = os.wait4(recorder.pid, 0)[2]
    return recording_of(messages, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, output)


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


def interrupt_micros(output: str) -> float:
    return float(output.split()[-1])


def costs(backend: str) -> Iterator[Row]:
    """The kernel's share is the time that each sample takes away from a program that watches."""
    idle = statistics.median(attach(backend, 499, ["./stolen_time", 0, 499]).recorder_seconds
                             for _ in range(3))
    yield Row("CPU to start and finish, once", backend, f"{idle * 1000:.0f} ms")
    for what, depth in (("a thread", 10), ("a thread 400 frames deep", 400)):
        seconds = 10 if depth == 10 else 4
        made = attach(backend, 499, ["./stolen_time", seconds, 499, depth])
        kernel = interrupt_micros(made.output)
        recorder = (made.recorder_seconds - idle) / made.samples * 1e6
        is_target = depth == 10
        yield Row(f"CPU per sample, {what}", backend,
                  f"{kernel + recorder:.1f} us ({kernel:.1f} kernel + {recorder:.1f} recorder)",
                  "30 us" if is_target else "", not is_target or kernel + recorder < 30)
        if is_target:
            yield Row("Recorder's resident memory", backend, f"{made.peak_bytes / 1e6:.1f} MB",
                      "40 MB", made.peak_bytes < 40e6)


def file_sizes() -> Iterator[Row]:
    run("perf", "record", "-N", "-e", "cpu-clock", "-F", 499, "--call-graph", "dwarf", "-o",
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
    yield from file_sizes()


def main() -> int:
    if os.geteuid() != 0:
        print("The recorder's benchmark needs root.", file=sys.stderr)
        return 1
    layout = "{:<42} {:<8} {:<40} {:<7} {}"
    print(layout.format("Recorder", "Backend", "Measured", "Target", "").rstrip())
    all_met = True
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        build()
        for row in measure():
            verdict = "" if not row.target else "met" if row.is_met else "MISSED"
            print(layout.format(row.what, row.backend, row.measured, row.target, verdict).rstrip(),
                  flush=True)
            all_met &= row.is_met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
