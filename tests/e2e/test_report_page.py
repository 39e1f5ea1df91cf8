"""The flame graph, in a real browser."""

import colorsys
import random
from pathlib import Path

import pytest

from harness import need, perfport, pprof
from harness.browser import Browser
from harness.converting import WORKLOAD
from harness.profiles import AWKWARD_NAMES, frame, sample, write_cpu

ROW_HEIGHT = 20


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    need("chromium")
    browser = Browser(tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()


class Page:
    """A place in the graph is a row, counted from "all", and a fraction of the width."""

    def __init__(self, browser):
        self.browser, self.text, self.press = browser, browser.text, browser.press

    def open(self, *arguments, **options):
        perfport(*arguments, "--format", "html", "-o", "page.html")
        self.browser.open("page.html", **options)

    def _position(self, row, fraction):
        box = self.browser.evaluate("document.querySelector('canvas').getBoundingClientRect()"
                                    ".toJSON()")
        return box["x"] + fraction * box["width"], box["y"] + (row + 0.5) * ROW_HEIGHT

    def hover(self, row, fraction):
        self.browser.point(*self._position(row, fraction))
        return self.text("#tooltip").split("\n")

    def click(self, row, fraction):
        self.browser.click(*self._position(row, fraction))

    def colour(self, row, fraction):
        """Hue in degrees, lightness and saturation."""
        pixel = self.browser.evaluate(
            "(c => [...c.getContext('2d').getImageData("
            f"{fraction} * c.width, {row * ROW_HEIGHT + 3}, 1, 1).data])"
            "(document.querySelector('canvas'))")
        hue, lightness, saturation = colorsys.rgb_to_hls(*(value / 255 for value in pixel[:3]))
        return 360 * hue, lightness, saturation

    def choose(self, menu, name):
        self.browser.evaluate(f"(m => {{ m.value = {name!r}; m.dispatchEvent(new Event('change')) "
                              f"}})(document.getElementById({menu!r}))")

    @property
    def current(self):
        return self.text("#status").split(" · ")[0]


@pytest.fixture
def page(chromium):
    yield Page(chromium)
    assert chromium.troubles() == []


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


def test_real_recording_zooms_and_searches(page):
    page.open("report", WORKLOAD / "armhf/fp-apcs.perf.data", "--binary-path", WORKLOAD / "armhf")
    assert "17.8% unnamed" in page.text("header") and "1.0% truncated" in page.text("header")
    assert page.hover(1, 0.5)[0].startswith("libc.so.6+0x")
    page.press("/", *"checksum")
    assert page.text("#matched") == "58.68% matched"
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


def test_search_counts_a_stack_once_and_takes_patterns(page):
    page.open("report", write_example())
    plain = page.colour(3, 0.4)
    for query, share in [("^(parse|write)$", "70.00%"), ("Hash", "0.00%"), ("(", "0.00%"),
                         ("hash", "80.00%")]:
        page.press("Escape", "/", *query)
        assert page.text("#matched") == f"{share} matched"
    assert page.colour(3, 0.4) == page.colour(4, 0.7) != plain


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


def test_choice_of_process_and_thread(page):
    page.open("report", write_example())
    page.choose("process", "web (1)")
    assert page.hover(2, 0.9)[1].startswith("total 37.50%")
    assert page.text("#thread").split("\n") == ["all", "io: 50.00%", "ui: 30.00%"]
    page.choose("thread", "ui")
    assert page.hover(2, 0.1)[0] == "render"


def test_kinds_of_frame_and_themes_have_their_colours(page):
    page.open("report", write_example(), scheme="dark")
    plain, inlined, kernel = (page.colour(3, at) for at in (0.7, 0.4, 0.98))
    assert plain[0] < 35 < inlined[0] < 60 and 180 < kernel[0] < 220
    page.press("t")
    assert plain[1] < 0.5 < page.colour(3, 0.7)[1]


def test_differential_graph(page):
    write_cpu("base", {"main;a_slower": 200, "main;b_same": 300, "main;c_faster": 400,
                       "main;d_gone": 100})
    write_cpu("new", {"main;a_slower": 990, "main;b_same": 610, "main;c_faster": 400})
    page.open("diff", "base", "new")
    slower, same, faster = (page.colour(2, at) for at in (0.4, 0.75, 0.98))
    assert slower[0] < 10 and same[2] < 0.15 and 200 < faster[0] < 225
    assert page.hover(2, 0.1)[1] == "total 20.00% → 49.50% (+29.50)"
    page.browser.evaluate("document.getElementById('base-widths').click()")
    assert page.hover(2, 0.95)[0] == "d_gone"


def test_awkward_names_stay_text_in_the_page(page):
    path = write_cpu("<img src=x>&.pb", [
        sample([frame(name, pprof.Mapping(file=name), file=name)], 1, comm=name, thread=name)
        for name in AWKWARD_NAMES], sample_types=[("samples", "count"), ("</p><b>", "<b>")])
    page.open("report", path)
    assert page.text("h1") == path.name
    shown = {page.hover(1, (i + 0.5) / len(AWKWARD_NAMES))[0] for i in range(len(AWKWARD_NAMES))}
    assert {name for name in AWKWARD_NAMES if name.isprintable() and name.strip()} <= shown
    assert page.browser.evaluate("document.querySelectorAll('script, img, b').length") == 2
    assert "\x1b" not in Path("page.html").read_text()


def test_empty_profile(page):
    page.open("report", write_cpu("p", []), "--allow-empty")
    page.press("ArrowDown", "ArrowDown", "Enter", "i", "/", "x")
    assert page.text("#matched") == "0.00% matched"


def test_work_follows_the_screen_with_100000_stacks(page):
    frames, choices = [frame(f"f{i}") for i in range(47)], random.Random(1)
    stacks = [[frames[n // 47 ** 2], frames[n // 47 % 47], frames[n % 47], choices.choice(frames)]
              for n in range(100_000)]
    deep = sample(["deep"] * 5000 + ["bottom"], 25_000)
    page.open("report", write_cpu("p", [deep, *(sample(stack, 1) for stack in stacks)]))
    assert page.browser.evaluate("graph.rows.flat().length") < 6000
    page.press("/", *"bottom", "Enter")
    assert (page.current, page.text("#matched")) == ("bottom", "20.00% matched")
    assert page.browser.evaluate("document.querySelector('canvas').height") < 600
