"""Ten times the work may take about ten times as long, and memory follows distinct stacks alone."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

import inputs
from harness import PERFPORT, perfport
from harness.converting import small_process
from harness.perfdata import Event, Field, Recording
from measure import Command, Cost, best, heading, once, row

OUTPUT = inputs.FOLDER / "out.pb.gz"
# Tables that outgrow the caches make the larger run a little slower for each item.
MOST_SLOWDOWN = 15
DISTINCT_STACKS = 2000


def samples_in(path: Path) -> int:
    count: int = json.loads(perfport("info", "--json", path).stdout)["samples"]
    return count


def round_of_samples() -> tuple[bytes, bytes]:
    """A pipe's start, and a round that can be repeated because it has no times."""
    recording = small_process(Event(fields=Field.IP | Field.TID | Field.CALLCHAIN))
    start = recording.as_pipe()
    for number in range(DISTINCT_STACKS):
        recording.sample(10, *range(0x401001 + number, 0x401011 + number))
    recording.end_round()
    return start, recording.as_pipe()[len(start):]


def with_samples(count: int) -> bytes:
    start, repeated = round_of_samples()
    return start + repeated * (count // DISTINCT_STACKS)


def with_each(add: Callable[[Recording, int], None]) -> Callable[[int], bytes]:
    def make(count: int) -> bytes:
        recording = small_process()
        for number in range(count):
            add(recording, number)
            if number % 1000 == 999:
                recording.end_round()
        return recording.as_file()
    return make


def add_process(recording: Recording, number: int) -> None:
    recording.fork(100 + number, 10)
    recording.sample(100 + number, 0x401234)
    recording.exit(100 + number)


def add_mapping(recording: Recording, number: int) -> None:
    """Downwards, as Linux hands out addresses."""
    start = 0x7f0000000000 - number * 0x2000
    recording.map(10, start, 0x1000, "//anon")
    recording.sample(10, start + 8)


def add_binary(recording: Recording, number: int) -> None:
    recording.map(10, 0x500000, 0x1000, f"/lib/plugin-{number}.so", build_id=f"{number + 1:040x}")
    recording.sample(10, 0x500010)


def compare(what: str, small: Cost, large: Cost, is_memory_flat: bool = False) -> None:
    slowdown, growth = large.seconds / small.seconds, large.megabytes / small.megabytes
    row(what, large, f"a tenth: {small}", f"{slowdown:.1f}x the time, {growth:.1f}x the memory",
        slowdown <= MOST_SLOWDOWN and growth <= (1.25 if is_memory_flat else 10))


def tenfold(what: str, count: int, make: Callable[[int], bytes]) -> None:
    costs = []
    for size in count // 10, count:
        path = inputs.kept(f"{what}-{size}.made", lambda path: path.write_bytes(make(size)))
        costs.append(best([PERFPORT, "convert", path, "-o", OUTPUT], 3))
        assert samples_in(OUTPUT) == size
    compare(f"{count:,} {what}", costs[0], costs[1], what == "samples")


def real_processes() -> None:
    small, large = (best([PERFPORT, "convert", inputs.short_processes(count), "-o", OUTPUT], 3)
                    for count in (1000, 10000))
    assert samples_in(OUTPUT) == samples_in(inputs.short_processes(10000))
    compare("10,000 short processes, from perf", small, large)


def large_pipe() -> None:
    start, repeated = round_of_samples()
    rounds = 4_400_000_000 // len(repeated) // 10

    def stream(count: int) -> Iterator[bytes]:
        yield start
        yield from [repeated] * count

    small, large = (once([PERFPORT, "convert", "-", "-o", OUTPUT], stream(count))
                    for count in (rounds, 10 * rounds))
    assert samples_in(OUTPUT) == 10 * rounds * DISTINCT_STACKS
    compare("4.4 GB from a pipe", small, large, True)


def first_part(recording: Path, share: float) -> Path:
    """Its header still claims the rest, so it reads as a recording that was cut short."""
    def make(path: Path) -> None:
        with open(recording, "rb") as whole:
            path.write_bytes(whole.read(int(recording.stat().st_size * share)))
    return inputs.kept(f"{recording.stem}-{share}.data", make)


def each_job() -> None:
    stacks, copies = inputs.go_build(), inputs.regex_compile()
    library = inputs.libjvm()[0]
    costs = []
    for share in 0.1, 1:
        recording, profile = first_part(stacks, share), inputs.FOLDER / "named.pb.gz"
        perfport("symbolize", recording, "-o", profile)
        jobs: dict[str, Command] = {
            "Convert a million stacks": ["convert", recording, "-o", OUTPUT],
            "That recording to a named table": ["report", recording],
            "Its profile to a table": ["report", profile],
            "Merge two such profiles": ["merge", profile, profile, "-o", OUTPUT],
            "Compare two such profiles": ["diff", profile, profile],
            "Unwind DWARF stacks": ["convert", first_part(copies, share), "-o", OUTPUT],
            **{f"Name {count:,} in libjvm": [
                "symbolize", inputs.bare_profile(library, int(count * share)), "-o", OUTPUT]
               for count in (50000, 500)}}
        costs.append([best([PERFPORT, *words], 3) for words in jobs.values()])
    for job, small, large in zip(jobs, *costs):
        compare(job, small, large)


def main() -> None:
    heading("Growth")
    tenfold("samples", 2_000_000, with_samples)
    tenfold("processes", 100_000, with_each(add_process))
    tenfold("mappings", 60_000, with_each(add_mapping))
    tenfold("binaries", 20_000, with_each(add_binary))
    each_job()
    real_processes()
    large_pipe()


if __name__ == "__main__":
    main()
