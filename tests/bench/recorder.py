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
from statistics import median

from inputs import REGEX_PROGRAM

ROOT = Path(__file__).resolve().parents[2]
PERFPORT = Path(sys.argv[1] if len(sys.argv) > 1 else ROOT / "build/perfport").resolve()
BACKENDS = ("bpf", "perf")
RATE = 499
# Too seldom to change what an interrupt costs, and often enough for a median.
BARE_RATE = 97
TURNS = 7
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
    bare_micros: float  # The same for perf with no stack, meanwhile. No sampler can take less.
    recorder_micros: float
    fixed_seconds: float  # The recorder's CPU time before the first sample and after the last.
    peak_bytes: int

    @property
    def total_micros(self) -> float:
        return self.kernel_micros + self.recorder_micros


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


def peak_bytes(status: str) -> int:
    """The figure that wait4 gives would count the memory of the Python that forked it."""
    return int(status.split("VmHWM:")[1].split()[0]) * 1024


def start_recording(output: str, *command: object) -> subprocess.Popen[str]:
    """Returns once the command has made its output."""
    Path(output).unlink(missing_ok=True)
    recorder = subprocess.Popen([str(word) for word in (*command, "-o", output)], text=True,
                                stderr=subprocess.PIPE)
    while not os.path.exists(output):
        if recorder.poll() is not None:
            sys.exit(recorder.communicate()[1])
        time.sleep(0.01)
    return recorder


def cost_of(backend: str, seconds: int, depth: int) -> Cost:
    """The target is not the recorder's child, so that the recorder's usage is its own."""
    watch = [str(word) for word in ("./stolen_time", seconds, depth, RATE, BARE_RATE)]
    with subprocess.Popen(watch, text=True, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as target:
        peer = start_recording("perf.data", "perf", "record", "-N", "-B", "--no-bpf-event", "-e",
                               "cpu-clock", "-F", BARE_RATE, "-p", target.pid)
        recorder = start_recording("perfport.data", PERFPORT, "record", "--backend", backend,
                                   "-F", RATE, "-p", target.pid)
        assert recorder.stderr
        time.sleep(1)  # perf makes its file before it attaches, and would miss the thread.
        before = cpu_seconds(recorder.pid)
        assert target.stdin
        print("go", file=target.stdin, flush=True)
        time.sleep(seconds - 0.2)
        peak = peak_bytes(Path(f"/proc/{recorder.pid}/status").read_text())
        stolen, bare = map(float, target.communicate()[0].split())
        sampling = cpu_seconds(recorder.pid) - before
        samples = recording_of(recorder.stderr.read()).samples
        usage = os.wait4(recorder.pid, 0)[2]
        peer.communicate()
    return Cost(stolen, bare, sampling / samples * 1e6,
                usage.ru_utime + usage.ru_stime - sampling, peak)


def whole_stacks(backend: str) -> Iterator[Row]:
    cases = [("steady workload", 99, ["./workload", 3]),
             ("short compiler runs", 97, ["sh", "-c", COMPILER_LOOP])]
    if backend == "bpf":
        cases.insert(1, ("400-frame recursion", 97, ["./scenes", "deep", 3, 400]))
    cases.append(("Go making garbage", 0, ["./goroutines", "garbage", 3]))
    for what, target, command in cases:
        made = record(backend, *command)
        percent = made.whole_percent * made.samples / (made.samples + made.lost)
        yield Row(f"Whole stacks, {what}", backend, f"{percent:.1f}%",
                  f"{target}%" if target else "", percent >= target)


def spread(micros: list[float]) -> str:
    return f"{median(micros):.1f} us ({min(micros):.1f} to {max(micros):.1f})"


def cost_rows(what: str, backend: str, costs: list[Cost], target: int | None) -> Iterator[Row]:
    totals = [cost.total_micros for cost in costs]
    yield Row(f"CPU per sample, {what}", backend, spread(totals), f"{target} us" if target else "",
              not target or median(totals) < target)
    parts = {
        "the interrupt, as for perf with no stack": [cost.bare_micros for cost in costs],
        "copying the stack": [cost.kernel_micros - cost.bare_micros for cost in costs],
        "the recorder": [cost.recorder_micros for cost in costs],
    }
    for part, micros in parts.items():
        yield Row(f"  {part}", "", spread(micros))


def costs() -> Iterator[Row]:
    """The backends take turns, as in a virtual machine the cost of an interrupt drifts widely."""
    turns = [{backend: cost_of(backend, 4, 10) for backend in BACKENDS} for _ in range(TURNS)]
    for backend in BACKENDS:
        found = [turn[backend] for turn in turns]
        yield from cost_rows("a thread", backend, found, 30)
        fixed_seconds = median(cost.fixed_seconds for cost in found)
        yield Row("CPU to start and finish, once", backend, f"{fixed_seconds * 1000:.0f} ms")
        yield memory_row("recording that thread", backend, max(cost.peak_bytes for cost in found))
    yield from cost_rows("400 frames deep", "bpf", [cost_of("bpf", 3, 400) for _ in range(3)], None)


def memory_row(what: str, backend: str, peak: int) -> Row:
    return Row(f"Resident memory, {what}", backend, f"{peak / 1e6:.1f} MB", "40 MB", peak < 40e6)


def memory_beside_large_programs(backend: str) -> Iterator[Row]:
    for compiler in ("g++", "clang++"):
        script = f"{compiler} -O2 -c regex.cc && sleep 0.5 && cat /proc/$PPID/status"
        status = run(PERFPORT, "record", "--backend", backend, "--", "sh", "-c", script)
        yield memory_row(f"recording {compiler}", backend, peak_bytes(status))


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
    run("go", "build", "-ldflags=-s -w", ROOT / "tests/e2e/programs/goroutines.go")
    Path("regex.cc").write_text(REGEX_PROGRAM)
    Path("unit.c").write_text('#include <stdio.h>\nint main(void) { return puts(""); }\n')


def measure() -> Iterator[Row]:
    for backend in BACKENDS:
        yield from whole_stacks(backend)
        yield from memory_beside_large_programs(backend)
    yield from costs()
    yield from file_sizes()


def main() -> int:
    if os.geteuid() != 0:
        print("The recorder's benchmark needs root.", file=sys.stderr)
        return 1
    layout = "{:<43} {:<8} {:<25} {:<7} {}"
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
