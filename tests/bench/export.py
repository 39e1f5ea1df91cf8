"""Exporting the million-sample recording, beside perf script and our own convert."""

import tempfile
from pathlib import Path

import inputs
from harness import PERFPORT
from measure import best_in_turn, heading, once, row

LEAST_SPEED_UP = 4


def count_samples(path: Path) -> int:
    with open(path, "rb") as text:
        return sum(line[:1] not in b"\t\n" and not line.startswith(b"[unknown] ") for line in text)


def main() -> None:
    recording = inputs.go_build()
    export = [PERFPORT, "export", recording, "--format"]
    script = ["perf", "script", "-i", recording]
    with tempfile.TemporaryDirectory() as folder:
        text = Path(folder, "samples.perf")
        ours, perfs, convert = best_in_turn(
            [[*export, "perf-script"], script,
             [PERFPORT, "convert", recording, "-o", Path(folder, "out.pb.gz")]], runs=3)
        counts = []
        for command in [*export, "perf-script"], script:
            once(command, output=text)
            counts.append(count_samples(text))
    assert counts[0] == counts[1], f"we print {counts[0]} samples, and perf {counts[1]}"
    heading("Export (samples)")
    speed_up = perfs.seconds / ours.seconds
    row(f"perf-script ({counts[0]:,})", ours, f"perf script: {perfs}",
        f"{speed_up:.1f}x ({LEAST_SPEED_UP}x)", speed_up >= LEAST_SPEED_UP)
    row("  its memory", ours, f"convert: {convert}", "(no more)",
        ours.megabytes <= convert.megabytes)
    for form in "otlp", "perfview", "firefox", "speedscope":
        row(form, once([*export, form]), "", "", None)


if __name__ == "__main__":
    main()
