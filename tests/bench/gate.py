"""
How often diff --fail-slower fails real programs after real edits, for perfport-diff(1).

Each build is recorded three times alone, and three times beside a neighbour that floods the caches.
The profiles are kept in build/bench/gate; remove that folder to record again.
"""

import contextlib
import itertools
import json
import shutil
import statistics
import subprocess
import sys
from collections import Counter
from pathlib import Path

from harness import ROOT, perfport, run

SOURCES = Path(__file__).parent / "programs"
KEPT = ROOT / "build/bench/gate"
RUNS = 3
MOODS = ["quiet", "busy"]
BATCHES = {"c": 300, "go": 80, "js": 90}
NEIGHBOUR = "block = bytearray(1 << 26)\nwhile True: bytes(block)"

# For each edit and language, pairs of a text and its replacement.
EDITS = {
    "none": {"c": [], "go": [], "js": []},
    "comment and renames": {
        "c": [("#define ROWS", "/* Per batch. */\n#define ROWS"), ("process_batch", "run_batch"),
              ("rank(", "place(")],
        "go": [("const rows", "// Per batch.\nconst rows"), ("processBatch", "runBatch"),
               ("rank(", "place("), ("\ttext := writeRows()",
                                     "\tdefer func() { sink++ }()\n\ttext := writeRows()")],
        "js": [("const ROWS", "// Per batch.\nconst ROWS"), ("processBatch", "runBatch"),
               ("rank(", "place(")]},
    "inlining or moving": {
        "c": [("APART static", "static inline")],
        "go": [("\tarchive(text)\n", ""), ("\treturn text.B",
                                           "\tarchive(text.Bytes())\n\treturn text.B")],
        "js": [("    archive(rows);\n", ""),
               ("= writeRows();", "= (rows => (archive(rows), rows))(writeRows());")]},
    "hottest made faster": {
        "c": [("ROWS * 6 / 10", "ROWS * 2 / 10")],
        "go": [("rows*8/10", "rows*8/30")],
        "js": [("ROWS * 6 / 10", "ROWS * 2 / 10")]},
    "new function": {
        "c": [("/* AUDIT */", "APART static void audit(size_t length) {\n"
               "for (size_t i = 0; i < length * 4; i++) sink = sink * 33 ^ text[i / 4]; }"),
              ("    archive(length);", "    archive(length);\n    audit(length);")],
        "go": [("// AUDIT", "func audit(text []byte) {\n"
                "for i := 0; i < len(text)*6; i++ { sink = sink*33 ^ int(text[i/6]) } }"),
               ("\tarchive(text)", "\tarchive(text)\n\taudit(text)")],
        "js": [("// AUDIT", "function audit(rows) { let sum = 0;\n"
                "for (let pass = 0; pass < 6; pass++) for (const row of rows)\n"
                "for (let i = 0; i < row.length; i++) sum = sum * 33 ^ row.charCodeAt(i);\n"
                "sink += sum & 1; }"),
               ("    archive(rows);", "    archive(rows);\n    audit(rows);")]},
    "one caller's work doubled": {
        "c": [("    const size_t length = write", "write_rows();\nconst size_t length = write")],
        "go": [("\ttext := writeRows()", "\twriteRows()\n\ttext := writeRows()")],
        "js": [("    const rows = writeRows", "    writeRows();\n    const rows = writeRows")]},
    "hottest made slower": {
        "c": [("ROWS * 6 / 10", "ROWS * 15 / 20")],
        "go": [("rows*8/10", "rows")],
        "js": [("ROWS * 6 / 10", "ROWS * 15 / 20")]},
}
CULPRITS = {"new function": "audit", "one caller's work doubled": "write",
            "hottest made slower": "rank"}


def build(language, folder, replacements):
    """Returns the command that runs the edited program."""
    text = (SOURCES / f"ledger.{language}").read_text()
    for old, new in replacements:
        assert old in text, f"ledger.{language} no longer has {old!r}"
        text = text.replace(old, new)
    folder.mkdir(parents=True, exist_ok=True)
    source, program = folder / f"ledger.{language}", folder / "ledger"
    source.write_text(text)
    if language == "js":
        return ["node", "--perf-basic-prof", source]
    if language == "c":
        run("gcc", "-O2", "-g", "-o", program, source, "-lz")
    else:
        run("go", "build", "-o", program, source)
    return [program]


@contextlib.contextmanager
def neighbour():
    with subprocess.Popen([sys.executable, "-c", NEIGHBOUR]) as process:
        try:
            yield
        finally:
            process.kill()


def record(language):
    """The builds take turns, as the recipe's do, so that drift falls on all alike."""
    edits = {"base": [], **{edit: texts[language] for edit, texts in EDITS.items()}}
    commands = {edit: build(language, KEPT / language / edit, texts)
                for edit, texts in edits.items()}
    for mood, number, edit in itertools.product(MOODS, range(RUNS), commands):
        folder = KEPT / language / edit
        (folder / mood).mkdir(exist_ok=True)
        with neighbour() if mood == "busy" else contextlib.nullcontext():
            perfport("record", "-F", 4999, "--", *commands[edit], BATCHES[language], cwd=folder)
        perfport("symbolize", "--offline", "perfport.data", "-o", f"{mood}/{number}.pb.gz",
                 cwd=folder)
        (folder / "perfport.data").unlink()


def judge(base, new, *flags):
    """The JSON's `cost`, or None if diff refuses."""
    result = perfport("diff", base, new, "--fail-slower", 5, "--format", "json", "-n", 1, *flags,
                      status=None)
    return None if result.returncode == 1 else json.loads(result.stdout)["cost"]


def outcomes(costs):
    verdicts = Counter(cost["verdict"] if cost else "refused" for cost in costs)
    return (f"{verdicts['slower']}/{len(costs)} fail, {verdicts['unsure']} unsure, "
            f"{verdicts['refused']} refused")


def report(language, edit):
    base, new = KEPT / language / "base", KEPT / language / edit
    pairs = itertools.product(sorted(base.glob("*/*.pb.gz")), sorted(new.glob("*/*.pb.gz")))
    folders = [(base / first, new / second) for first in MOODS for second in MOODS]
    single = [judge(*pair) for pair in pairs]
    several = [judge(*pair) for pair in folders]
    absolute = [judge(*pair, "--absolute") for pair in folders]
    change = statistics.median(cost["change_percent"] for cost in single if cost)
    failed = [cost for cost in single + several if cost and cost["verdict"] == "slower"]
    blamed = Counter(cost["blame"][0]["name"] if cost["blame"] else "nothing" for cost in failed)
    right = sum(count for name, count in blamed.items() if CULPRITS.get(edit, "?") in name)
    print(f"{language:<3}{edit:<26}{change:+6.1f}%  one run: {outcomes(single)};  "
          f"{RUNS} runs: {outcomes(several)};  --absolute: {outcomes(absolute)};  "
          f"blamed {right}/{len(failed)} {dict(blamed)}", flush=True)


def main():
    for language in BATCHES:
        finished = KEPT / language / "finished"
        if not finished.exists():
            shutil.rmtree(finished.parent, ignore_errors=True)
            record(language)
            finished.touch()
    for language, edit in itertools.product(BATCHES, EDITS):
        report(language, edit)


if __name__ == "__main__":
    main()
