"""What record --off-cpu costs a program that switches without pause."""

import os
import tempfile
from pathlib import Path
from statistics import median

from harness import PERFPORT, run
from harness.converting import convert
from harness.recording import program
from harness.waits import SECOND, own_clock, wall
from measure import heading, row

SWITCHES_PER_SECOND = 100_000
ROUNDS = 100_000
TURNS = 5
PERF = ("perf", "record", "-qN", "--no-bpf-event", "-o", "perf.data", "-e", "context-switches",
        "-g")
RECORDERS: dict[str, tuple[str | Path, ...]] = {
    "nothing": (),
    "perf record -e context-switches -g": PERF,
    "the same with -c 1": (*PERF, "-c", "1"),
    "the same with -e cpu-clock --switch-events": (*PERF, "-e", "cpu-clock", "--switch-events"),
    "record, without --off-cpu": (PERFPORT, "record", "--"),
    "record --off-cpu, bpf": (PERFPORT, "record", "--off-cpu", "--backend", "bpf", "--"),
    "record --off-cpu, perf": (PERFPORT, "record", "--off-cpu", "--backend", "perf", "--"),
}


def seconds_under(recorder: tuple[str | Path, ...], rounds: int, work: int) -> float:
    nanos: int = own_clock(run(*recorder, "./waits", "ping-pong", rounds, work).stdout)["ping_pong"]
    return nanos / SECOND


def work_for_the_rate() -> int:
    bare, loaded = (min(seconds_under((), ROUNDS // 10, work) for _ in range(5)) * 10
                    for work in (0, 10000))
    return max(0, round((2 * ROUNDS / SWITCHES_PER_SECOND - bare) / (loaded - bare) * 10000))


def slowdowns(work: int) -> None:
    turns = [[seconds_under(recorder, ROUNDS, work) for recorder in RECORDERS.values()]
             for _ in range(TURNS)]
    bare, peer, *others = map(median, zip(*turns))
    for name, seconds in zip(RECORDERS, (bare, peer, *others)):
        row(name, f"{seconds:.2f} s", f"{(seconds - bare) / (2 * ROUNDS) * 1e6:.1f} us a switch",
            f"{seconds / bare - 1:.0%} slower", seconds < peer if "record --off" in name else None)


def losses_and_size(backend: str, work: int) -> None:
    """The second run has ten times the work in each round, and so far fewer switches."""
    rates = []
    for rounds, amount in (ROUNDS, work), (ROUNDS // 10, 10 * work + 20000):
        seconds = seconds_under(RECORDERS[f"record --off-cpu, {backend}"], rounds, amount)
        profile = convert("perfport.data")
        lost = wall(profile, lambda sample: sample.names[0] in ("[lost]", "[wait without a stack]"))
        covered = wall(profile) / (2 * profile.duration_nanos)
        rates.append(os.path.getsize("perfport.data") / (profile.duration_nanos / SECOND))
        row(f"{2 * rounds / seconds:,.0f} switches a second, {backend}",
            f"{rates[-1] / 1e3:.0f} kB/s", f"{covered:.1%} of both threads' time",
            f"{lost / wall(profile):.2%} lost or without a stack", "lost" not in profile.messages)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        program("waits")
        work = work_for_the_rate()
        heading("A ping-pong on one CPU, recorded by")
        slowdowns(work)
        for backend in "bpf", "perf":
            losses_and_size(backend, work)


if __name__ == "__main__":
    main()
