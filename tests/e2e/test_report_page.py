"""The page of a report and of a comparison, in real browsers."""

import random
import re
from pathlib import Path

import pytest

from harness import need, perfport, pprof
from harness.browser import Chromium, Firefox
from harness.converting import WORKLOAD
from harness.page import Page
from harness.profiles import AWKWARD_NAMES, PERIOD, as_json, frame, sample, write_cpu


@pytest.fixture(scope="module", params=[Chromium, Firefox], ids=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    need(request.param.PROGRAM)
    started = request.param(tmp_path_factory.mktemp("browser"))
    yield started
    started.close()


@pytest.fixture
def page(browser):
    yield Page(browser)
    assert browser.troubles() == []


def write_example():
    """Under main, from the left: parse 50%, render 30%, write 20%."""
    kernel = pprof.Mapping(file="[kernel.kallsyms]_text")
    inlined = pprof.Location(None, 0, [pprof.Line("hash", file="hash.h", line=7),
                                       pprof.Line("parse", file="parse.c", line=40)])
    web, database = {"comm": "web", "pid": 1}, {"comm": "db", "pid": 2}
    return write_cpu("p", [
        sample(["main", inlined], 50, thread="io", **web),
        sample("main;render;hash;hash", 30, thread="ui", **web),
        sample(["main", "write", frame("sys_write", kernel)], 20, thread="db", **database)])


def shade(colour):
    hue, _, saturation = colour
    return ("grey" if saturation < 0.15 else "red" if hue < 10 else "blue" if 200 < hue < 225 else
            "purple" if 285 < hue < 305 else "other")


# The graph.

def test_real_recording_zooms_and_searches(page):
    page.open("report", WORKLOAD / "armhf/fp-apcs.perf.data", "--binary-path", WORKLOAD / "armhf")
    assert "17.8% unnamed" in page.text("header") and "1.0% truncated" in page.text("header")
    assert page.hover(1, 0.5)[0].startswith("libc.so.6+0x")
    assert page.search("checksum") == "58.68% matched"
    page.press("Enter", "Enter")
    assert page.current == "checksum" and "workload.c:" in page.text("#status")
    assert page.text("#matched") == "58.68% matched, 100.00% of this zoom"


def test_hover_and_click(page):
    page.open("report", write_example())
    assert page.hover(3, 0.2) == \
        ["hash", "total 50.00% (500 ms), self 50.00% (500 ms)", "inlined", "hash.h:7"]
    assert [page.hover(2, at)[0] for at in (0.45, 0.55, 0.85)] == ["parse", "render", "write"]
    page.click(2, 0.6)
    assert [page.hover(2, at)[0] for at in (0.02, 0.98)] == ["render", "render"]
    page.click(0, 0.5)
    assert page.hover(2, 0.98)[0] == "write"


def test_keyboard_moves_zooms_and_inverts(page):
    page.open("report", write_example())
    page.press("ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight")
    assert page.current == "render"
    page.press("Enter")
    assert page.hover(2, 0.02)[0] == "render"
    page.press("Backspace")
    assert page.current == "main"
    page.press("i")
    assert page.hover(1, 0.1)[:2] == ["hash", "total 80.00% (800 ms), self 80.00% (800 ms)"]
    assert page.hover(2, 0.9)[0] == "write"


def test_tab_into_the_graph_shows_the_focus(page):
    page.open("report", write_example())
    plain = page.colours(0)[1]
    page.press("/", "Tab")
    assert page.get("#scroller", "matches(':focus-visible')")
    assert page.evaluate("getComputedStyle(document.activeElement).outlineWidth") == "2px"
    assert page.colours(0)[1][1] < 0.2 < plain[1]


def test_tooltip_never_outlives_its_box(page):
    page.open("report", write_example())
    assert page.hover(1, 0.1)[0] == "main"
    page.press("i")
    assert page.tooltip is None
    assert page.hover(1, 0.11)[0] == "hash"


def test_first_tap_reads_and_second_zooms(page):
    page.open("report", write_example())
    page.browser.tap(*page.position(2, 0.6))
    page.wait_for("!document.getElementById('tooltip').hidden")
    assert page.tooltip == ["render", "total 30.00% (300 ms), self 0.00% (0)", "tap again to zoom"]
    assert "parse" in page.labels()
    page.browser.tap(*page.position(2, 0.7))
    page.wait_for("location.hash.includes('zoom')")
    assert page.labels() == ["all", "main", "render", "hash", "hash"]


def test_inverting_keeps_the_zoom_both_ways(page):
    page.open("report", write_example())
    page.click(2, 0.6)
    page.press("i")
    assert page.labels() == ["all", "hash", "hash", "render", "main"]
    assert page.hover(1, 0.9)[1].startswith("total 30.00%") and "render" in page.text("#scope")
    page.press("i")
    assert page.current == "render"
    page.press("Escape", "i")
    page.click(1, 0.9)
    page.press("i")
    assert page.labels() == ["all", "main", "write", "sys_write [k]"]
    page.push("#scope")
    assert "render" in page.labels()


def test_filtering_keeps_the_zoom(page):
    page.open("report", write_example())
    page.click(2, 0.6)
    page.choose("process", "web")
    assert page.current == "render" and not page.is_shown("#inexact")
    page.choose("process", "db")
    assert page.current == "main" and page.is_shown("#inexact")
    page.choose("process", "")
    assert page.current == "render"


def test_labels_keep_the_end_of_the_name_proper(page):
    scope = "a_namespace_that_takes_up_all_of_the_room"
    page.open("report", write_cpu("p", {
        f"{scope}::Table<std::pair<int, long>>::lookup(char const*, unsigned long) const": 1,
        f"b.example/{scope}/server.(*Conn).readRequest": 1,
        f"c{scope}::Less::operator()(int, int) [clone .isra.0]": 1,
        f"d{scope}::parser::next_token::h0123456789abcdef": 1}), width=900)
    assert page.labels()[1:] == ["…Table::lookup", "…server.(*Conn).readRequest",
                                 "…Less::operator()", "…parser::next_token"]


def test_strip_of_narrow_frames_can_be_read_and_widened(page):
    page.open("report", write_cpu("p", {"a": 2000, **{f"f{i:04}": 1 for i in range(2000)}}))
    name, *_, hint = page.hover(1, 0.75)
    assert abs(int(name[1:]) - 1000) < 10 and "narrow frames here" in hint
    page.click(1, 0.75)
    page.reload()
    first, last = (int(page.hover(1, at)[0][1:]) for at in (0.005, 0.995))
    assert first < int(name[1:]) < last < first + 150
    page.press("Backspace")
    assert page.hover(1, 0.25)[0] == "a"


def test_kinds_of_frame_and_themes_have_their_colours(page):
    page.open("report", write_example())
    page.press("t")
    plain, inlined, kernel = (page.colour(3, at) for at in (0.7, 0.4, 0.98))
    assert plain[0] < 35 < inlined[0] < 60 and 180 < kernel[0] < 220
    page.press("t")
    assert plain[1] < 0.5 < page.colour(3, 0.7)[1]


@pytest.mark.parametrize("browser", [Chromium], ids=["chromium"], indirect=True)
def test_theme_follows_the_system(page):
    page.browser.prefer("dark")
    try:
        page.open("report", write_example())
        assert page.colour(3, 0.7)[1] < 0.5
    finally:
        page.browser.prefer("light")
    page.wait_for("!document.documentElement.classList.contains('dark')")
    assert page.colour(3, 0.7)[1] > 0.5


@pytest.mark.parametrize("width, height", [(375, 600), (700, 360)])
def test_small_window_is_mostly_graph(page, width, height):
    path = write_example()
    page.open("diff", path, path, width=width, height=height)
    assert page.rectangle("#graph")["height"] > height / 2
    assert page.get("html", "scrollWidth") <= width and page.get("html", "scrollHeight") <= height
    assert "truncated" not in page.text("header")
    page.push("#more-notes")
    assert "truncated" in page.text("header")


# Searching.

def test_search_counts_a_stack_once_and_takes_patterns(page):
    page.open("report", write_example())
    plain = page.colour(3, 0.4)
    for query, share in [("^(parse|write)$", "70.00%"), ("Hash", "0.00%"), ("(", "0.00%"),
                         ("s.*_w", "20.00%"), ("hash", "80.00%")]:
        assert page.search(query) == f"{share} matched"
    assert page.colour(3, 0.4) == page.colour(4, 0.7) != plain


def test_punctuation_of_names_is_no_pattern(page):
    page.open("report", write_cpu("p", {"[truncated];a": 1, "operator()": 2, "operator||": 4,
                                        "operator<;run;lots": 93}))
    for query, share in [("[truncated]", 1), ("operator()", 2), ("operator|", 4), ("[lost]", 0),
                         ("operator[]", 0), ("nothing|", 0)]:
        assert page.search(query) == f"{share}.00% matched"


def test_slow_pattern_is_stopped(page):
    page.open("report", write_cpu("p", {"a" * 80 + "!": 1, "b": 3}))
    assert page.search("^(a+)+$") == "0.00% matched"
    assert page.text("#remark") == "pattern is too slow"
    assert (page.search("^b"), page.text("#remark")) == ("75.00% matched", "as a pattern")


def test_narrow_matches_are_seen_counted_and_reached(page):
    page.open("report", write_cpu("p", {"a;needle": 2, "b": 50_000, "c;d;e;needle": 3, "f": 50_000,
                                        "g;needle;needle": 1}))
    page.search("needle")
    assert page.text("#position") == "3 boxes"
    for row, fraction in (2, 0), (4, 0.5), (2, 1):
        colours = page.colours(row)
        marked = [x for x, colour in enumerate(colours) if shade(colour) == "purple"]
        assert sum(abs(x - fraction * len(colours)) < 4 for x in marked) >= 2
    page.press("Enter")
    assert page.text("#position") == "1 of 3" and page.labels() == ["all", "c", "d", "e", "needle"]
    page.press("n")
    assert page.text("#position") == "2 of 3" and page.labels() == ["all", "a", "needle"]
    page.push("#previous")
    page.press("N")
    assert page.text("#position") == "3 of 3" and page.labels()[1] == "g"


# Filters.

def test_choice_of_process_and_thread(page):
    page.open("report", write_example())
    page.choose("process", "web (1)")
    assert page.hover(2, 0.9)[1].startswith("total 37.50%")
    assert page.text("#summary") == "800 ms cpu selected, 80.00% of the profile"
    page.push("#thread label button")
    assert page.choices("thread") == ["all", "io 50.00%", "ui 30.00%"]
    page.press("ArrowDown", "ArrowDown", "ArrowDown", "Enter")
    assert page.hover(2, 0.1)[0] == "render"
    assert not page.is_shown("#state") and not page.is_shown("#time")


def test_many_processes_are_grouped_and_found(page):
    page.open("report", write_cpu("p", [
        sample("link", 400, comm="ld", pid=7),
        *(sample(f"f{pid}", 1, comm="cc", pid=pid) for pid in range(1000, 1600))]))
    page.push("#process label button")
    assert page.choices("process") == ["all", "cc 600 processes 60.00%", "ld (7) 40.00%"]
    page.press("ArrowDown", "ArrowDown", "ArrowRight")
    assert page.choices("process")[2] == "cc (1000) 0.10%"
    page.press("Enter")
    assert page.text("#summary").startswith("6.00 s")
    page.choose("process", "1587")
    assert page.labels() == ["all", "f1587"] and page.text("#process label button") == "cc (1587)"


def test_choice_of_sample_type_and_state(page):
    types = [(name, "nanoseconds") for name in ("cpu", "off_cpu", "drift", "wall")]
    page.open("report", write_cpu("p", [
        pprof.Sample([frame("spin")], [300, 0, -1, 300], {"state": "running"}),
        pprof.Sample([frame("sleep")], [0, 100, 1, 100], {"state": "sleeping"})],
        sample_types=types), "--sample-type", "cpu")
    assert page.evaluate("[...document.querySelectorAll('option')].map(o => o.text)") == \
        ["cpu", "off_cpu", "wall"]
    assert page.labels() == ["all", "spin"]
    page.get("#type", "focus()")
    page.press("w")
    page.wait_for("location.hash === '#type=wall'")
    assert page.hover(1, 0.1)[:2] == ["sleep", "total 25.00% (100 ns), self 25.00% (100 ns)"]
    assert page.text("#summary") == "400 ns wall" and not page.is_shown("#notes")
    page.choose("state", "sleeping")
    assert page.labels() == ["all", "sleep"]


def test_dragged_time_range_has_the_samples_that_the_flag_gives(page):
    recording = [WORKLOAD / "armhf/fp-apcs.perf.data", "--binary-path", WORKLOAD / "armhf"]
    page.open("report", *recording, "--sample-type", "samples")
    page.browser.drag(*(page.place_in("#time", at) for at in (0.6, 0.5, 0.3)))
    flag = page.get("#range", "title").split()
    start, end = map(float, flag[1].split(","))
    assert 1.1 < start < 1.4 and 2.4 < end < 2.7
    expected = as_json("report", *recording, *flag, "--sample-type", "samples")
    page.reload()
    assert page.text("#summary").startswith(f"{expected['samples']} samples selected")
    page.press("f")
    assert {name: int(self.split()[0]) for self, _, name, _ in page.rows()} == \
        {name: function["self"] for name, function in expected["functions"].items()}
    page.push("#range")
    assert page.is_shown("#notes")


def test_time_range_by_keyboard(page):
    page.open("report", write_cpu("p", [sample(f"f{second}", 1, time=(50 + second) * 10 ** 9)
                                        for second in range(20)]))
    page.get("#time", "focus()")
    page.press("ArrowRight", "ArrowRight")
    page.press("ArrowRight", shift=True)
    assert page.labels() == ["all", "f1", "f2"] and page.text("#range") == "1 s to 3 s ×"
    page.press("Escape")
    assert not page.is_shown("#range")


# The address.

def test_reload_and_back_keep_controls_and_graph_together(page):
    def look():
        return (page.labels(), page.text("#matched"), page.get("#search", "value"),
                page.get("#inverted", "checked"), page.text("#process label button"))

    page.open("report", write_example())
    looks = [look()]
    for step in (lambda: page.click(2, 0.6), lambda: page.choose("process", "web"),
                 lambda: page.search("hash"), lambda: page.push("#inverted")):
        step()
        assert look() not in looks
        looks.append(look())
    address = page.evaluate("location.hash")
    for earlier in reversed(looks[:-1]):
        page.back()
        assert look() == earlier
    page.load("page.html", fragment=address)
    assert look() == looks[-1]


def test_link_survives_making_the_page_again(page):
    page.open("report", write_example())
    page.click(2, 0.6)
    page.open("report", write_cpu("p", {"other": 5, "main;added": 1, "main;render": 1}),
              fragment=page.evaluate("location.hash"))
    assert page.current == "render"


def test_nonsense_in_the_address_is_harmless(page):
    nonsense = "#zoom=x.-.%&leaf=--&time=a,9&type=__proto__&sort=-&function=%3Cb%3E&widths=base"
    page.open("report", write_example(), fragment=nonsense)
    assert page.hover(2, 0.1)[0] == "parse"
    page.load("page.html", fragment=nonsense + "&view=functions&process=%3Cb%3E")
    assert page.rows() == [] and page.text("#process label button") == "<b>"


# The table of functions.

def test_table_sorts_and_follows_the_search(page):
    page.open("report", write_example())
    page.push("#show-table")
    assert page.rows()[:2] == [["800 ms 80.00%", "800 ms 80.00%", "hash", ""],
                               ["200 ms 20.00%", "200 ms 20.00%", "sys_write", "[kernel]"]]
    for heading, order in [("total", "main hash parse render sys_write write"),
                           ("total", "sys_write write render parse hash main"),
                           ("name", "hash main parse render sys_write write")]:
        page.push(f"th.{heading}")
        assert [row[2] for row in page.rows()] == order.split()
    assert page.search("write") == "20.00% matched"
    page.press("Enter", "ArrowDown")
    page.reload()
    assert [row[2] for row in page.rows()] == ["sys_write", "write"]
    assert page.text("#chosen-name") == "write"


def test_callers_above_and_callees_below_by_total_time(page):
    page.open("report", write_cpu("p", {"main;a;work;x": 10, "main;b;work;y": 50, "main;b;work": 20,
                                        "main;b;work;y;work;x": 10, "main;idle": 10}))
    page.click(3, 0.05)
    page.press("f")
    assert page.text("#chosen-name") == "work"
    assert page.text("#chosen-shares") == "total 90.00% (900 ms), self 20.00% (200 ms)"
    assert page.position(0, 0, "callers")[1] < page.position(0, 0, "callees")[1]
    for place, name, share in [((0, 0.1, "callers"), "b", 80), ((0, 0.95, "callers"), "a", 10),
                               ((1, 0.1, "callers"), "main", 80), ((0, 0.1, "callees"), "y", 60),
                               ((0, 0.7, "callees"), "x", 10), ((1, 0.05, "callees"), "work", 10)]:
        shown = page.hover(*place)
        assert shown[0] == name and shown[1].startswith(f"total {share}.00%")
    page.click(0, 0.1, "callers")
    assert page.text("#chosen-name") == "b"
    page.press("ArrowUp", "Enter")
    assert page.text("#chosen-name") == "main"


# Comparisons.

def test_differential_graph(page):
    write_cpu("base", {"main;a_slower": 200, "main;b_same": 300, "main;c_faster": 400,
                       "main;d_gone": 100})
    write_cpu("new", {"main;a_slower": 990, "main;b_same": 610, "main;c_faster": 400})
    page.open("diff", "base", "new")
    assert [shade(page.colour(2, at)) for at in (0.4, 0.75, 0.98)] == ["red", "grey", "blue"]
    assert page.hover(2, 0.1)[1] == "total 20.00% → 49.50% (+29.50)"
    assert "gone from here: d_gone, 10.00% of the base" in page.hover(1, 0.5)
    assert page.text("#gone").startswith("10.00% of the base is in stacks that have gone")
    page.push("#gone")
    assert page.hover(2, 0.95)[0] == "d_gone" and page.get("#base-widths", "checked")
    page.load("page.html", fragment="#view=functions&function=d_gone")
    assert page.hover(0, 0.5, "callers")[0] == "main"


def test_stack_that_only_moved_a_line_has_not_gone(page):
    for path, line in ("base", 1), ("new", 2):
        write_cpu(path, [sample([frame("main", None, "m.c", line), "work"], 100)])
    page.open("diff", "base", "new")
    assert page.hover(2, 0.5)[0] == "work" and not page.is_shown("#gone")


def test_box_follows_its_function_when_a_caller_differs(page):
    write_cpu("base", {"main;a_old;work": 600, "main;rest": 400})
    write_cpu("new", {"main;a_new;work": 300, "main;rest": 700})
    page.open("diff", "base", "new")
    assert shade(page.colour(3, 0.25)) == "blue" and "work ▼" in page.labels()
    lines = page.hover(3, 0.1)
    assert lines[1] == "total 60.00% → 30.00% (-30.00)" and "+" not in "".join(lines)


def write_two_processes(scale):
    """web's functions change by steps from nothing to a lot, and db's do the opposite."""
    choices = random.Random(3)
    for path, change in ("base", 0), ("new", 1):
        samples = []
        for sign, comm in (1, "web"), (-1, "db"):
            for i in range(60):
                count = 100 * scale + round(sign * change * (-1) ** i * i * 1.5 * scale ** 0.5)
                samples.append(sample(f"main;g{i % 7};f{i}", count, comm=comm))
                samples[-1].values[1] = count * PERIOD * (3 if i % 5 == 0 else 1)
        write_cpu(path, choices.sample(samples, len(samples)))


@pytest.mark.parametrize("scale", [1, 1000], ids=["exact", "normal"])
def test_verdicts_after_a_filter_are_those_of_the_command(page, scale):
    write_two_processes(scale)
    page.open("diff", "base", "new", fragment="#view=functions")
    assert "No function changed" in page.text("header")
    assert {row[0] for row in page.rows()} == {"noise"}
    page.choose("process", "web")
    table = perfport("diff", "base", "new", "--comm", "web", "--format", "markdown", "-n", 99)
    expected = dict(re.findall(r"\| `(\w+)` .* (\w+) \|", table.stdout))
    assert {row[3]: row[0] for row in page.rows()} == expected
    changed = sum(verdict != "noise" for verdict in expected.values())
    assert 10 < changed < 50 and f"{changed} of 68 functions changed" in page.text("header")
    assert "No function changed" not in page.text("header")


def test_gate_is_shown_only_for_the_whole(page):
    for path, count in ("base", 100), ("new", 900):
        write_cpu(path, [sample("slow", count, comm="web"), sample("rest", 900, comm="web"),
                         sample("slow", 5, comm="db")])
    perfport("diff", "base", "new", "--fail-above", 1, "-o", "page.html", status=3)
    page.load("page.html", fragment="#view=functions")
    assert "Gate failed" in page.text("header") and "FAIL" in page.text("#table")
    page.choose("process", "db")
    assert "Gate" not in page.text("header") and "too few samples" in page.text("header")
    assert [row[0] for row in page.rows()] == ["noise"]


# Awkward profiles.

def test_awkward_names_stay_text_in_the_page(page):
    path = write_cpu("<img src=x>&.pb", [
        sample([frame(name, pprof.Mapping(file=name), file=name)], 1, comm=name, thread=name)
        for name in AWKWARD_NAMES], sample_types=[("samples", "count"), ("</p><b>", "<b>")])
    page.open("report", path)
    assert page.text("h1") == path.name
    printable = {name for name in AWKWARD_NAMES if name.isprintable() and name.strip()}
    count = len(AWKWARD_NAMES)
    assert printable <= {page.hover(1, (i + 0.5) / count)[0] for i in range(count)}
    page.press("f")
    assert printable <= {row[2] for row in page.rows()}
    page.push("#process label button")
    assert printable <= {choice.rpartition(" ")[0] for choice in page.choices("process")}
    assert page.evaluate("document.querySelectorAll('script, img, b').length") == 2
    assert "\x1b" not in Path("page.html").read_text()


def test_empty_profile(page):
    page.open("report", write_cpu("p", []), "--allow-empty")
    page.press("ArrowDown", "ArrowDown", "Enter", "i", "f", "ArrowDown", "f", "/", "x")
    assert page.text("#matched") == "0.00% matched"


def test_work_follows_the_screen_with_100000_stacks(page):
    frames, choices = [frame(f"f{i}") for i in range(47)], random.Random(1)
    stacks = [[frames[n // 47 ** 2], frames[n // 47 % 47], frames[n % 47], choices.choice(frames)]
              for n in range(100_000)]
    deep = sample(["deep"] * 5000 + ["bottom"], 25_000)
    page.open("report", write_cpu("p", [deep, *(sample(stack, 1) for stack in stacks)]))
    assert page.evaluate("page.then(({graph}) => graph.view.layout.rows.flat().length)") < 6000
    page.press("/", *"bottom", "Enter")
    assert (page.current, page.text("#matched")) == ("bottom", "20.00% matched")
    assert page.get("#graph", "height") < 600
    assert Path("page.html").stat().st_size < 600_000
