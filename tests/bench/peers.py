"""The main jobs beside other tools. Each result is checked as well as timed."""

import json
import re
from pathlib import Path

import inputs
from harness import PERFPORT, perfport, pprof, run
from harness.converting import WORKLOAD, perf_script
from measure import Command, Cost, best, best_in_turn, heading, once, row

OUTPUT = inputs.FOLDER / "out.pb.gz"


def check_sample_count(recording: Path) -> int:
    statistics = run("perf", "report", "--stats", "-i", recording, timeout=600).stdout
    expected = re.search(r"SAMPLE events: +(\d+)", statistics)
    found: int = json.loads(perfport("info", "--json", OUTPUT).stdout)["samples"]
    assert expected and found == int(expected[1]), f"{found} samples, unlike perf"
    return found


def beside_samply(job: str, recording: Path, speed_up: int, megabytes: int, runs: int) -> Cost:
    commands: list[Command] = [[PERFPORT, "convert", recording, "-o", OUTPUT]]
    if samply := inputs.samply():
        commands.append([samply, "import", "-s", "-o", inputs.FOLDER / "out.json.gz", recording])
    ours, *peers = best_in_turn(commands, runs)
    job = f"{job} ({check_sample_count(recording):,})"
    if peers:
        peer = peers[0]
        ratio = peer.seconds / ours.seconds
        row(job, ours, f"samply {peer}", f"{ratio:.1f}x ({speed_up}x, under {megabytes} MB)",
            ratio >= speed_up and ours.megabytes < megabytes)
    else:
        row(job, ours, "samply is not installed", "", None)
    script = best(["perf", "script", "--no-inline", "-i", recording], 1)
    row("", ours, f"perf script {script}", f"{script.seconds / ours.seconds:.1f}x", None)
    return ours


def check_unwinding(recording: Path) -> None:
    perfport("convert", recording, "--labels", "time", "-o", OUTPUT)
    ours = {sample.labels.get("time"): sample for sample in pprof.read(OUTPUT).samples}
    theirs = perf_script(recording)
    same = 0
    for sample in theirs:
        expected = [frame for frame in sample.frames if frame[1].startswith("/")]
        found = [at.mapping.file for at in ours[sample.time].stack
                 if at.mapping and at.mapping.file.startswith("/")]
        same += found[:len(expected)] == [binary for _, binary in expected]
    assert same >= 0.99 * len(theirs), f"only {same} of {len(theirs)} stacks start as perf's do"


def check_lines(addresses: list[int], answers: Path) -> float:
    named = {at.address: [line.line for line in at.lines] for at in pprof.read(OUTPUT).locations}
    blocks = answers.read_text(errors="replace").rstrip("\n").split("\n\n")
    pairs = [([int(place.split(":")[-2]) for place in block.split("\n")[1::2]], named[address])
             for address, block in zip(addresses, blocks, strict=True)
             if not block.startswith("??")]  # The padding between functions.
    agreeing = [theirs == ours for theirs, ours in pairs if any(theirs)]
    share = sum(agreeing) / len(agreeing)
    assert share >= 0.99, f"only {share:.2%} of lines are llvm-symbolizer's"
    return share


def symbolize_libjvm(count: int, speed_up: int) -> None:
    library, debug_file = inputs.libjvm()
    addresses = inputs.code_addresses(library, count)
    listed, answers = inputs.FOLDER / "addresses.txt", inputs.FOLDER / "llvm-symbolizer.txt"
    listed.write_text("".join(f"{address:#x}\n" for address in addresses))
    ours, peer = best_in_turn([
        [PERFPORT, "symbolize", inputs.bare_profile(library, count), "--demangle", "full", "-o",
         OUTPUT],
        ["sh", "-c", 'exec "$0" "$1" <"$2"', inputs.gimli(), debug_file, listed]], 4)
    once(["llvm-symbolizer", f"--obj={debug_file}"], [listed.read_bytes()], answers)
    speed, memory = peer.seconds / ours.seconds, ours.megabytes / peer.megabytes
    row(f"Name {count:,} in libjvm ({check_lines(addresses, answers):.1%} agree)", ours,
        f"gimli {peer}", f"{speed:.1f}x in {memory:.2f} of its memory ({speed_up}x, 0.5)",
        speed >= speed_up and memory <= 0.5)


def named_table(recording: Path) -> None:
    ours, peer = best_in_turn([
        [PERFPORT, "report", recording],
        ["perf", "report", "-i", recording, "--stdio", "--no-children", "-g", "none"]], 5)
    ratio = peer.seconds / ours.seconds
    row("That recording to a named table", ours, f"perf report {peer}", f"{ratio:.1f}x (3x)",
        ratio >= 3)


def beside_converting(recording: Path) -> None:
    profile = inputs.FOLDER / "named.pb.gz"
    perfport("symbolize", recording, "-o", profile)
    jobs: dict[str, tuple[Command, float]] = {
        "Its profile to a table": (["report", profile], 0.5),
        "Merge two such profiles": (["merge", profile, profile, "-o", OUTPUT], 1),
        "Compare two such profiles": (["diff", profile, profile], 1)}
    convert, *costs = best_in_turn([[PERFPORT, "convert", recording, "-o", OUTPUT],
                                    *([PERFPORT, *words] for words, _ in jobs.values())], 5)
    for (job, (_, most)), ours in zip(jobs.items(), costs):
        ratio = ours.seconds / convert.seconds
        row(job, ours, f"our convert {convert}", f"{ratio:.2f}x the time ({most}x)", ratio <= most)


def whole_job(recording: Path, convert: Cost) -> None:
    ours = best([PERFPORT, "symbolize", recording, "--require", 90, "-o", OUTPUT], 3)
    check_sample_count(recording)
    ratio = ours.seconds / convert.seconds
    row("The whole job", ours, f"our convert {convert}", f"{ratio:.1f}x the time (under 3x)",
        ratio < 3)


def small_job() -> None:
    ours = best([PERFPORT, "symbolize", WORKLOAD / "arm64/fp.perf.data", "--binary-path",
                 WORKLOAD / "arm64", "-o", OUTPUT], 10)
    assert pprof.read(OUTPUT).leaves()["parse_frame"] == 276
    row("A 410-sample recording, named", ours, "", "(under 50 ms)", ours.seconds < 0.05)


def main() -> None:
    go_build, regex_compile = inputs.go_build(), inputs.regex_compile()
    heading("Job (samples)")
    convert = beside_samply("Frame-pointer stacks", go_build, 15, 150, runs=5)
    beside_samply("DWARF stacks", regex_compile, 3, 64, runs=20)
    check_unwinding(regex_compile)
    named_table(go_build)
    beside_converting(go_build)
    symbolize_libjvm(50000, 3)
    symbolize_libjvm(500, 4)
    whole_job(go_build, convert)
    small_job()


if __name__ == "__main__":
    main()
