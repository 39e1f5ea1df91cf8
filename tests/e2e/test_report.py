"""perfport report: the table, JSON and folded stacks. test_report_page.py has the flame graph."""

import fcntl
import os
import pty
import re
import struct
import termios
from pathlib import Path

import pytest

from harness import PERFPORT, PROGRAMS, ROOT, need, perfport, pprof, run, standalone_pprof
from harness.converting import WORKLOAD
from harness.profiles import (AWKWARD_NAMES, PERIOD, as_json, folded, frame,
                              is_harmless_to_terminals, sample, write_cpu)

RECORDING = WORKLOAD / "armhf/fp-apcs.perf.data"
BINARIES = ("--binary-path", WORKLOAD / "armhf/bin")


def assert_agrees_with_pprof(path, sample_type, unit):
    table = run(standalone_pprof(), "-top", "-nodefraction=0", "-symbolize=none", f"-unit={unit}",
                f"-sample_index={sample_type}", path).stdout
    rows = re.findall(r"^ *(\d+)\S* +\S+% +\S+% +(\d+)\S* +\S+%  ([^[<].*?)(?: \(.*inline\))?$",
                      table, re.M)
    functions = as_json("report", path, "--sample-type", sample_type)["functions"]
    assert rows
    assert {name: (int(own), int(total)) for own, total, name in rows if int(total)} == \
        {name: (row["self"], row["total"]) for name, row in functions.items() if row["named"]}


def test_recording_is_converted_and_named_on_the_way_in():
    table = perfport("report", RECORDING, *BINARIES).stdout.splitlines()
    assert "4.13 s cpu in 409 samples" in table[0]
    assert table[4].split() == \
        "58.44% 2.41 s 58.68% 2.42 s workload-apcs checksum (inlined)".split()


def test_figures_agree_with_pprof():
    perfport("symbolize", RECORDING, *BINARIES)
    assert_agrees_with_pprof("profile.pb.gz", "cpu", "ns")


def test_profiles_from_the_go_runtime():
    need("go")
    run("go", "run", PROGRAMS / "own_profiles.go")
    assert_agrees_with_pprof("cpu.pb.gz", "cpu", "ns")
    assert_agrees_with_pprof("heap.pb.gz", "alloc_space", "B")
    assert as_json("report", "heap.pb.gz")["samples"] is None
    assert re.search(r"MiB .* main\.allocate\n", perfport("report", "heap.pb.gz").stdout)


def test_dropping_by_a_label_that_no_sample_has_is_warned_of():
    path = write_cpu("profile", [sample("f", 1, thread="idle"), sample("g", 1, thread="main")])
    assert "no label 'thred'" in perfport("report", path, "--label", "thred!=idle").stderr
    assert not perfport("report", path, "--label", "thread!=idle").stderr


def test_share_of_unnamed_frames_is_that_of_symbolize():
    mapping = pprof.Mapping(0x1000, 0x9000, 0, "/nowhere/app", "ab" * 20)
    inlining = pprof.Location(mapping, 0x1100, [pprof.Line(name) for name in ("c", "b", "a")])
    path = write_cpu("profile", [sample([pprof.Location(mapping, 0x1200), inlining], 1)])
    assert "50.0% of frames named" in perfport("symbolize", path).stderr
    assert as_json("report", path)["unnamed_frames_percent"] == 50


def test_name_that_promises_a_picture_is_warned_of():
    path = write_cpu("profile", {"f": 1})
    assert "gets a table" in perfport("report", path, "-o", "flame.svg").stderr
    assert "gets a table" not in perfport("report", path, "-o", "table").stderr


def test_recursion_counts_once_and_ties_go_by_name():
    path = write_cpu("p", {"main;walk;walk;walk": 6, "main;walk;b": 2, "main;a": 2})
    assert [(name, row["self_percent"], row["total_percent"], row["total_samples"])
            for name, row in as_json("report", path)["functions"].items()] == \
        [("walk", 60, 80, 8), ("a", 20, 20, 2), ("b", 20, 20, 2), ("main", 0, 100, 10)]
    by_total = as_json("report", path, "--sort", "total", "-n", 2)
    assert list(by_total["functions"]) == ["main", "walk"]


def test_folded_sums_lines_and_labels_away_and_spells_out_inlined_frames():
    inlined = pprof.Location(None, 0, [pprof.Line("inner"), pprof.Line("outer")])
    path = write_cpu("p", [sample(["main", inlined], 1), sample([], 4),
                           sample([frame("main", line=1), "f"], 2, pid=1),
                           sample([frame("main", line=2), "f"], 3, pid=2)])
    assert perfport("report", path, "--format", "folded").stdout == \
        f"[no stack] {4 * PERIOD}\nmain;f {5 * PERIOD}\nmain;outer;inner {PERIOD}\n"


def test_what_is_unnamed_truncated_or_lost_is_stated():
    library = pprof.Mapping(0x7000, 0x9000, 0x1000, "/lib/libx.so", "ab" * 20)
    kernel = pprof.Mapping(0xc000, 0xf000, 0xc000, "[kernel.kallsyms]_text")
    path = write_cpu("p", [
        sample(["main", pprof.Location(library, 0x7123)], 1), sample("[lost]", 3),
        sample(["[truncated]", pprof.Location(kernel, 0xc010)], 2), sample("main", 3),
        sample([pprof.Location(None, 0xbeef), "f"], 1)])
    assert folded(path) == {"main;libx.so+0x1123": 1, "[truncated];[kernel]+0x10": 2, "[lost]": 3,
                            "main": 3, "[unknown]+0xbeef;f": 1}
    report = as_json("report", path)
    doubts = ("unnamed", "unnamed_frames", "truncated", "lost")
    assert [report[f"{doubt}_percent"] for doubt in doubts] == [30, 44.44, 20, 30]
    assert report["functions"]["[kernel]+0x10"]["kernel"]


@pytest.mark.parametrize("conditions, kept", [
    (["comm=web"], "ab"), (["pid=2"], "b"), (["comm=web", "pid=1"], "a"),
    (["pid=1", "pid=3"], "ac"), (["comm!=web"], "cd"), (["comm=web", "pid!=1"], "b"),
    (["query=x=y"], "d")])
def test_label_filters(conditions, kept):
    path = write_cpu("p", [sample("a", 1, comm="web", pid=1), sample("b", 1, comm="web", pid=2),
                           sample("c", 1, comm="db", pid=3), sample("d", 1, query="x=y")])
    assert "".join(folded(path, *(f"--label={text}" for text in conditions))) == kept


@pytest.mark.parametrize("flags, status, words", [
    (["--label", "comm=nope"], 1, "values for comm include: web"),
    (["--label", "tid=1"], 1, "its labels are: comm"),
    (["--label", "comm"], 2, "KEY=VALUE"),
    (["--sample-type", "cycles"], 1, "samples, cpu"),
    (["--sample-type", "2"], 1, "no sample type '2'"),
    (["-o", "p"], 1, "will not replace the input")])
def test_mistakes_are_explained(flags, status, words):
    write_cpu("p", [sample("a", 1, comm="web")])
    assert words in perfport("report", "p", "-o", "out", *flags, status=status).stderr
    assert not Path("out").exists()


@pytest.mark.parametrize("form", ["top", "folded", "json", "html"])
def test_empty_profile_needs_allow_empty(form):
    path = write_cpu("p", [])
    assert "no samples" in perfport("report", path, "--format", form, status=1).stderr
    shown = perfport("report", path, "--format", form, "--allow-empty").stdout
    assert not re.search(r"\bnan\b", shown) and bool(shown) == (form != "folded")


def test_negative_values_are_listed_but_not_drawn():
    path = write_cpu("p", {"a": -3, "b": 1})
    functions = as_json("report", path)["functions"]
    assert [row["self_percent"] for row in functions.values()] == [-75, 25]
    for form in ("folded", "html"):
        assert "negative values" in perfport("report", path, "--format", form, status=1).stderr


def test_inlined_frames_cannot_multiply_without_bound():
    deep = pprof.Location(None, 1, [pprof.Line("f")] * 20_000)
    path = write_cpu("p", [sample([deep] * 20_000, 1)])
    assert "frames in all" in perfport("report", path, status=1).stderr


def test_extension_chooses_the_format_unless_one_is_given():
    path = write_cpu("p", {"a": 1})
    perfport("report", path, "-o", "a.html")
    perfport("report", path, "-o", "b.html", "--format", "folded")
    assert Path("a.html").read_text().startswith("<!DOCTYPE html>")
    assert Path("b.html").read_text() == f"a {PERIOD}\n"


def on_terminal(columns, lines, *arguments, **environment):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", lines, columns, 0, 0))
    run(PERFPORT, *arguments, stdout=theirs, env={"TERM": "xterm", "COLUMNS": "", **environment})
    os.write(theirs, b"\0")
    shown = b""
    while not shown.endswith(b"\0"):
        shown += os.read(ours, 4096)
    os.close(theirs)
    os.close(ours)
    return shown[:-1].decode()


@pytest.mark.parametrize("columns", [45, 80, 120])
@pytest.mark.parametrize("command", [["report", "p"], ["diff", "p", "p"]], ids=lambda c: c[0])
def test_tables_fit_the_terminal(command, columns):
    write_cpu("p", {f"start{'x' * 300}end{i}": 100 - i for i in range(60)})
    lines = on_terminal(columns, 25, *command, NO_COLOR="1").splitlines()
    assert max(map(len, lines)) == columns
    assert 20 < len(lines) < 25
    assert any(re.search(r"startx*\.\.\.x*end0$", line) for line in lines)


def test_colour_and_cutting_are_for_terminals_only():
    path = write_cpu("p", {"x" * 300: 1})
    assert "\x1b[1m" in on_terminal(80, 25, "report", path)
    piped = perfport("report", path, env={"COLUMNS": ""}).stdout
    assert "x" * 300 in piped and "\x1b" not in piped


def test_awkward_names_stay_text():
    path = write_cpu("p", [sample([name, frame(name, pprof.Mapping(file=name), file=name)], 1)
                           for name in AWKWARD_NAMES])
    for form in ("top", "folded", "json"):
        shown = perfport("report", path, "--format", form, text=False).stdout
        assert is_harmless_to_terminals(shown)
    stacks = folded(path)
    assert len(stacks) == len(AWKWARD_NAMES)
    for stack in stacks:
        assert stack.count(";") == 1 and not re.search(r"^[# ]|\s[\d.]*$", stack)
    assert set(AWKWARD_NAMES) ^ set(as_json("report", path)["functions"]) == \
        {"bad\udcff\udcfebytes", "bad\ufffd\ufffdbytes", "nul\0inside", "nul\\x00inside"}


def test_make_demo():
    need("make")
    shown = run("make", "--no-print-directory", "--old-file=all", "demo", f"PROGRAM={PERFPORT}",
                f"DEMO={Path.cwd()}", cwd=ROOT, env={"MAKEFLAGS": ""}).stdout
    assert "checksum (inlined)" in shown and "+0x" not in shown and "0.0% unnamed" in shown
    assert re.search(r"\d% +26 +x \^= x << 13;", shown)
    assert "codec_mix" in Path(shown.split()[-1]).read_text()
