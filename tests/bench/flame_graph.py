"""The page of a million samples must open and zoom without a wait worth noticing."""

import statistics
import tempfile
from pathlib import Path

import inputs
from harness import perfport
from harness.browser import Chromium, Firefox
from harness.page import Page
from measure import heading, row

PAGE = inputs.FOLDER / "go-build.html"
MOST_SECONDS_TO_OPEN = 2
MOST_SECONDS_TO_ZOOM = 0.1
RUNS = 3
# Each is a row and a fraction of the width. Wide boxes near the root have the most under them.
ZOOMS = [(1, 0.5), (3, 0.5), (5, 0.3), (7, 0.5), (0, 0.5), (1, 0.01)]

# Timed in the page, from the event to the end of the frame that shows its result.
STOPWATCH = """["click", "keydown"].forEach(type => addEventListener(type, ({timeStamp}) => {
    window.lap = new Promise(done => requestAnimationFrame(() =>
        setTimeout(() => done((performance.now() - timeStamp) / 1000))));
}, {capture: true}))"""


def seconds_to_open(page: Page) -> float:
    page.load(PAGE, width=1600, height=900)
    milliseconds: float = page.evaluate("performance.now()")
    page.evaluate(STOPWATCH)
    return milliseconds / 1000


def seconds_to_zoom(page: Page, place: tuple[int, float]) -> float:
    before = page.evaluate("location.hash")
    page.click(*place)
    assert page.evaluate("location.hash") != before, f"nothing to zoom to at {place}"
    seconds: float = page.evaluate("lap")
    return seconds


def seconds_for_key(page: Page, key: str) -> float:
    page.press(key)
    seconds: float = page.evaluate("lap")
    return seconds


def one_visit(page: Page) -> list[float]:
    opening = seconds_to_open(page)
    zooms = [seconds_to_zoom(page, place) for place in ZOOMS]
    page.press("Escape")
    return [opening, *zooms, seconds_for_key(page, "i"), seconds_for_key(page, "f")]


def measure(kind: type[Chromium | Firefox]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        browser = kind(Path(folder))
        try:
            visits = [one_visit(Page(browser)) for _ in range(RUNS)]
            assert browser.troubles() == []
        finally:
            browser.close()
    opening, *zooms, inverting, listing = map(min, zip(*visits))
    name = kind.__name__
    row(f"{name}: open", f"{opening:.3f} s", "", f"(under {MOST_SECONDS_TO_OPEN} s)",
        opening < MOST_SECONDS_TO_OPEN)
    row(f"{name}: slowest of {len(zooms)} zooms", f"{max(zooms):.3f} s",
        f"the median: {statistics.median(zooms):.3f} s", f"(under {MOST_SECONDS_TO_ZOOM} s)",
        max(zooms) < MOST_SECONDS_TO_ZOOM)
    row(f"{name}: invert", f"{inverting:.3f} s", "", "", None)
    row(f"{name}: list the functions", f"{listing:.3f} s", "", "", None)


def main() -> None:
    perfport("report", inputs.go_build(), "-o", PAGE)
    heading(f"The page, of {PAGE.stat().st_size / 1e6:.1f} MB")
    measure(Chromium)
    measure(Firefox)


if __name__ == "__main__":
    main()
