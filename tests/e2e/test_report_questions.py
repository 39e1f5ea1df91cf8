"""What follows the table: filters, callers, the tree, source lines, other rows and the timeline."""

import json
import os
import random
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from harness import need, perfport, pprof, run, standalone_pprof
from harness.binaries import functions
from harness.converting import WORKLOAD, build_workload, convert, small_process, symbolize
from harness.profiles import PERIOD, as_json, folded, frame, sample, write_cpu
from harness.recording import record

CALLS = {"main;parse;scan": 30, "main;parse": 10, "main;render;scan": 20, "main;render;paint": 39,
         "main;walk;walk;walk;scan": 1}
SECOND = 10**9


def report(*arguments, **options):
    return perfport("report", *arguments, **options).stdout


def tangled_profile():
    """Random stacks with inlined frames, recursion, two binaries and frames without names."""
    chance = random.Random(7)
    mappings = [pprof.Mapping(0x1000 * i, 0x1000 * (i + 1), file=name, has_functions=True)
                for i, name in enumerate(("/bin/app", "/lib/libzip.so"), 1)]
    names = ["main", "parse_row", "parse12", "Hash::add", "zip_write", "emit", "run.func1"]
    locations = [pprof.Location(mapping, mapping.start + i, [
        pprof.Line(name, name, f"src/{name[0]}.c", 0, 1) for name in chance.sample(names, i % 4)])
        for mapping in mappings for i in range(20)]
    return write_cpu("p", [sample(chance.choices(locations, k=chance.randint(1, 4)), count)
                           for count in range(1, 200)])


@pytest.mark.parametrize("flags", [
    ["focus=parse"], ["focus=^parse_row$|emit"], ["ignore=Hash::"], ["hide=parse"],
    ["focus=libzip"], ["hide=libzip"], ["ignore=src/p"], [r"focus=parse\d+"], ["focus=(?i)HASH"],
    ["hide=(?:run|emit)"], ["focus=parse", "ignore=zip_", "hide=parse|main"]], ids=" ".join)
def test_filters_give_the_stacks_that_pprof_gives(flags):
    path = tangled_profile()
    run(standalone_pprof(), "-proto", "-symbolize=none", "-output=theirs",
        *(f"-{flag}" for flag in flags), path)
    expected = folded("theirs")
    assert folded(path, *(f"--{flag}" for flag in flags)) == expected != folded(path)
    kept = 100 * sum(expected.values()) / sum(range(200))
    assert f"{kept:.1f}% of the whole" in report(path, *(f"--{flag}" for flag in flags))


def test_diff_filters_both_sides():
    base, new = write_cpu("base", CALLS), write_cpu("new", {**CALLS, "main;render;paint": 900})
    perfport("diff", base, new, "--fail-above", 5, status=3)
    result = as_json("diff", base, new, "--fail-above", 5, "--ignore", "paint")
    assert "paint" not in result["functions"] and result["base"]["kept_percent"] == 61


def test_a_filter_that_matches_nothing_says_so():
    path = write_cpu("p", CALLS)
    assert "--ignore 'zip' matches nothing" in perfport("report", path, "--ignore", "zip").stderr
    for flag in ("--focus", "--peek", "--list"):
        assert f"{flag} 'zip' matches no" in perfport("report", path, flag, "zip", status=1).stderr
        assert "valid regular" in perfport("report", path, flag, "(", status=2).stderr


@pytest.mark.parametrize("name", ["main.(*T).Run", "operator[]", "[truncated]", "libx.so+0x123",
                                  "[libre.so]", "operator||"])
def test_a_name_can_be_pasted_back(name):
    library = pprof.Mapping(0x1000, 0x2000, file="/lib/libx.so")
    special = pprof.Location(library, 0x1123) if "+" in name else name
    path = write_cpu("p", [sample([special, "leaf"], 1), sample("run;created", 2)])
    assert folded(path, "--focus", name) == {f"{name};leaf": 1}
    assert list(as_json("report", path, "--peek", name)["functions"]) == [name]


def test_markers_and_classes_keep_their_meaning_inside_a_pattern():
    path = write_cpu("p", [*(sample(stack, 1) for stack in ("[truncated];a", "cmp", "run7", "-")),
                           sample([], 1)])
    assert set(folded(path, "--ignore", "[truncated]|cmp")) == {"run7", "-", "[no stack]"}
    assert set(folded(path, "--focus", r"^[[:alpha:]\d]{4}$|^[\w]{3}$")) == {"run7", "cmp"}
    assert set(folded(path, "--focus", "cmp (inlined)")) == {"cmp"}


def test_peek_lists_callers_and_callees_heaviest_first():
    path = write_cpu("p", CALLS)
    found = as_json("report", path, "--peek", "scan|walk")["functions"]

    def weights(rows):
        return [(row["name"], row["total"] // PERIOD) for row in rows]

    assert weights(found["scan"]["callers"]) == [("parse", 30), ("render", 20), ("walk", 1)]
    assert sorted(weights(found["walk"]["callees"])) == [("scan", 1), ("walk", 1)]
    assert re.search(r"Callers\n +59.00% .* main\n.*Callees\n +39.00% .* 66.1%  paint\n +20.00%",
                     report(path, "--peek", "render"))


def tree(*arguments):
    rows = re.findall(r"(?m)^ *([\d.]+)% .{20}( *)(\w+)$", report("--format", "tree", *arguments))
    return [f"{indent}{name} {float(share):g}" for share, indent, name in rows]


def test_the_tree_starts_at_either_end_and_is_pruned():
    path = write_cpu("p", CALLS)
    assert tree(path, "-n", 6) == ["main 100", "  render 59", "    paint 39", "    scan 20",
                                   "  parse 40", "    scan 30"]
    assert tree(path, "--sort", "self", "-n", 5) == [
        "scan 51", "  parse 30", "paint 39", "  render 39", "    main 39"]
    path = write_cpu("p", {"main;hot": 999, "main;rare": 1})
    assert tree(path) == ["main 100", "  hot 99.9"] and len(tree(path, "-n", 0)) == 3


def test_a_very_deep_tree_fits_the_screen():
    path = write_cpu("p", [sample(["deep"] * 30000, 1)])
    lines = report(path, "--format", "tree", env={"COLUMNS": "80"}).splitlines()
    assert max(map(len, lines)) <= 80 and "(30000) deep" in "\n".join(lines[-3:])


def listed(file):
    return write_cpu("p", [sample([frame("work", file=file, line=2)], 3),
                           sample([frame("work", file=file, line=40), "helper"], 1)])


def write_source(path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("".join(f"\tstep({line});\x1b[2J\r\n" for line in range(1, 60)))


def test_a_listing_shows_the_source_from_under_another_prefix():
    write_source("../checkout/src/a.c")
    Path("../checkout/a.c").write_text("a namesake\n" * 60)
    path = listed("/build/42/src/a.c")
    text = report(path, "--list", "work", "--source-path", "../checkout")
    assert re.search(r"75.00% +75.00% +2 +step\(2\)", text) and "\x1b" not in text
    assert re.search(r"\n {9} *25.00% +40 +step\(40\)", text) and "step(20)" not in text
    without = report(path, "--list", "work")
    assert re.search(r"not found.*\n +75.00% +75.00% +2\n +25.00% +40\n", without)
    lines = as_json("report", path, "--list", "work")["functions"]["work"]["lines"]
    assert [(line["line"], line["self_percent"], line["total_percent"]) for line in lines] == [
        (2, 75, 75), (40, 0, 25)]


def test_sources_are_read_only_under_the_current_folder_and_the_source_path():
    write_source("secret/key.c")
    secret = Path("secret/key.c").resolve()
    os.mkdir("project")
    os.chdir("project")
    os.symlink(secret, "link.c")
    os.mkfifo("pipe.c")
    for file in (str(secret), "../secret/key.c", "link.c", "x/../../secret/key.c", "pipe.c"):
        assert "step" not in report(listed(file), "--list", "work")
    assert "step(2)" in report(listed(str(secret)), "--list", "work", "--source-path", "../secret")


def test_a_source_that_is_too_short_is_not_shown():
    Path("a.c").write_text("one\ntwo\n")
    assert "too short" in report(listed("a.c"), "--list", "work")


@pytest.mark.parametrize("key, rows", [
    ("line", {"f a.c:1": (3, 3), "f a.c:2": (0, 4), "g b.c:7": (4, 4), "main": (0, 7)}),
    ("file", {"a.c": (3, 7), "b.c": (4, 4), "[no source file]": (0, 7)}),
    ("binary", {"app": (3, 7), "libb.so": (4, 4)}),
    ("process", {"one (1)": (3, 3), "one (2)": (4, 4)}),
    ("thread", {"t (5)": (3, 3), "u (in 2)": (4, 4)}),
    ("address", {"app+0x10 f": (3, 3), "app+0x20 f": (0, 4), "libb.so+0x30 g": (4, 4),
                 "app+0x0 main": (0, 7)})])
def test_rows_by_another_key(key, rows):
    app, library = pprof.Mapping(0, 99, file="/app"), pprof.Mapping(0, 99, file="/libb.so")
    main, first, second, other = (frame("main", app), frame("f", app, "a.c", 1),
                                  frame("f", app, "a.c", 2), frame("g", library, "b.c", 7))
    first.address, second.address, other.address = 0x10, 0x20, 0x30
    path = write_cpu("p", [sample([main, first], 3, comm="one", pid=1, thread="t", tid=5),
                           sample([main, second, second, other], 4, comm="one", pid=2, thread="u")])
    found = as_json("report", path, "--by", key)["functions"]
    assert {name: (row["self_samples"], row["total_samples"])
            for name, row in found.items()} == rows
    assert all(name in report(path, "--by", key) for name in rows)


def test_an_interpreter_is_folded_away_though_its_stacks_stop_short():
    script, python, library = (pprof.Mapping(file=name) for name in (
        "[python]", "/usr/bin/python3.11", "/lib/libpythonic.so"))
    path = write_cpu("p", [sample(["[truncated]", frame("hot", script), frame("call", library),
                                   frame("add", python)], 1)])
    assert folded(path, "--frames", "script") == {"[truncated];hot;call": 1}


def minute_with_a_spike():
    """A tenth of a CPU at offset 0x1100, and from 31 s to 33 s a whole one at 0x1200."""
    recording = small_process()
    for tick in range(6000):
        in_spike = 3100 <= tick < 3300
        if in_spike or tick % 10 == 0:
            recording.sample(10, 0x401200 if in_spike else 0x401100, period=PERIOD,
                             time=5000 * SECOND + tick * PERIOD)
    return recording.write()


def test_the_timeline_shows_a_spike_and_a_range_to_paste():
    path = minute_with_a_spike()
    text = report(path, "--format", "timeline")
    assert re.search(r"\+30,\+31 +10% +## .* app\+0x1100\n\+31,\+32 +100% +#{20} .*0x1200", text)
    assert text.endswith("Spike: --time +31,+33\n")
    assert folded(path, "--time", "+31,+33")["app+0x1200"] == 200
    assert "+31.5,+31.6" in report(path, "--format", "timeline", "--time", "+31,+33")
    convert(path, "--labels", "time")
    assert report("out.pb.gz", "--format", "timeline").endswith("--time +31,+33\n")
    convert(path)
    assert "--labels default,time" in perfport("report", "out.pb.gz", "--format", "timeline",
                                               status=1).stderr


def test_time_takes_clock_times_where_the_date_is_known():
    assert "does not know the date" in perfport(
        "report", minute_with_a_spike(), "--time", "10:00,11:00", status=1).stderr
    record("--", build_workload(), 1)
    profile = convert("perfport.data", "--labels", "time")
    times = sorted(sample.labels["time"] for sample in profile.samples)
    middle = len(times) // 2
    date = profile.time_nanos + times[middle] - times[0]
    for zone, form in (("XST-5:30", "%T.%N"), ("XST+8", "%FT%T.%N"), ("XST-1", "%F %T.%N%:z")):
        bound = run("date", "-d", f"@{date // SECOND}.{date % SECOND:09}", f"+{form}",
                    env={"TZ": zone}).stdout.strip()
        for text, count in ((f"{bound},", len(times) - middle), (f",{bound}", middle + 1)):
            assert convert("perfport.data", "--time", text, env={"TZ": zone}).total() == count


@pytest.mark.parametrize("text", ["25:00,", "2030-02-30T10:00,", "10:00,5", "10:05,10:00"])
def test_a_clock_time_that_cannot_be_is_refused(text):
    assert "--time" in perfport("report", "x", "--time", text, status=2).stderr


def test_without_an_input_the_recording_here_is_read():
    assert "no perfport.data or perf.data" in perfport("report", status=2).stderr
    shutil.copy(WORKLOAD / "arm64/fp.perf.data", "perf.data")
    assert report().startswith("perf.data: ")
    shutil.copy2(WORKLOAD / "armhf/fp.perf.data", "perfport.data")
    assert report().startswith("perfport.data: ")
    assert json.loads(perfport("info", "--json").stdout)["architecture"].startswith("armv7")


@pytest.mark.parametrize("flags", [[], ["-static"], ["-no-pie"]], ids=" ".join)
def test_a_stripped_function_is_one_row_even_without_the_binary(flags):
    need("strip")
    binary = build_workload(*flags)
    run("strip", "-o", "app", binary)
    record("--", "./app", 1)
    perfport("convert", "-o", "raw.pb.gz")
    os.remove("app")
    start = functions(binary)["parse_frame"][0] % 0x400000
    perfport("merge", "raw.pb.gz", "raw.pb.gz", "-o", "twice.pb.gz")
    for path in ("raw.pb.gz", "twice.pb.gz"):
        result = as_json("report", path)
        name, row = next(iter(result["functions"].items()))
        assert name == f"app+{start:#x}" and row["self_percent"] > 55 and not row["named"]
        assert result["unnamed_percent"] > 80
    assert max(row["self_percent"] for row in as_json(
        "report", "raw.pb.gz", "--by", "address")["functions"].values()) < 50
    named = symbolize("raw.pb.gz", "--binary-path", binary)
    assert named.leaves().most_common(1)[0][0] == "parse_frame"
    top = run(standalone_pprof(), "-top", "raw.pb.gz", env={"PPROF_BINARY_PATH": "."}).stdout
    assert "bounds" not in top
    shutil.copy(binary, "app")
    assert "checksum" in run(standalone_pprof(), "-top", "raw.pb.gz",
                             env={"PPROF_BINARY_PATH": "."}).stdout


def test_exidx_bounds_a_stripped_arm_function():
    need("arm-linux-gnueabihf-strip")
    library = WORKLOAD / "armhf/bin/libcodec-exidx.so"
    run("arm-linux-gnueabihf-strip", "-o", "libcodec.so", library)
    start, size = functions(library)["codec_mix"]
    start &= ~1
    mapping = pprof.Mapping(0x10000, 0x11000, file="/lib/libcodec.so")
    path = write_cpu("p", [sample([pprof.Location(mapping, 0x10000 + start + offset)], 1)
                           for offset in range(0, size, 2)])
    assert Counter(folded(path, "--binary-path", ".")) == {f"libcodec.so+{start:#x}": size // 2}
