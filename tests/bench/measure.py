"""Timing whole processes, and printing what was found."""

import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path | int]


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s, {self.megabytes:,.0f} MB"


def once(command: Command, feed: Iterable[bytes] = (), output: Path | None = None) -> Cost:
    """Memory is the peak resident size. A child of Python would inherit ours, so time asks."""
    with tempfile.NamedTemporaryFile("r") as report, tempfile.TemporaryFile() as messages, \
            open(output or "/dev/null", "wb") as results:
        start = time.perf_counter()
        with subprocess.Popen(["/usr/bin/time", "-f", "%M", "-o", report.name, *map(str, command)],
                              stdin=subprocess.PIPE, stdout=results, stderr=messages) as process:
            assert process.stdin
            process.stdin.writelines(feed)
        seconds = time.perf_counter() - start
        messages.seek(0)
        assert process.returncode == 0, f"{command} failed:\n{messages.read().decode()}"
        return Cost(seconds, int(report.read()) * 1024 / 1e6)


def _least_time_and_most_memory(costs: Sequence[Cost]) -> Cost:
    return Cost(min(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))


def best(command: Command, runs: int, feed: Callable[[], Iterable[bytes]] = tuple,
         output: Path | None = None) -> Cost:
    return _least_time_and_most_memory([once(command, feed(), output) for _ in range(runs)])


def best_in_turn(commands: Sequence[Command], runs: int) -> list[Cost]:
    """They take turns, so that a machine whose speed drifts treats them alike."""
    rounds = [[once(command) for command in commands] for _ in range(runs)]
    return [_least_time_and_most_memory(costs) for costs in zip(*rounds)]


def row(job: str, ours: Cost | str, against: str, result: str, is_met: bool | None) -> None:
    verdict = {True: "met", False: "MISSED", None: ""}[is_met]
    print(f"{job:<38} {ours!s:>18}  {against:<38} {result:<44} {verdict}", flush=True)


def heading(title: str) -> None:
    print(f"\n{title:<38} {'perfport':>18}  {'Against':<38} Result (target)", flush=True)
