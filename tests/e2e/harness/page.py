"""perfport's page in a browser, used as a reader uses it."""

import colorsys
import time

from . import perfport
from .browser import PATIENCE_SECONDS

ROW_HEIGHT = 20


class Page:
    """A place in a graph is a row, counted from the root's side, and a fraction of the width."""

    def __init__(self, browser):
        self.browser, self.text, self.press = browser, browser.text, browser.press
        self.evaluate = browser.evaluate

    def open(self, *arguments, **options):
        perfport(*arguments, "--format", "html", "-o", "page.html")
        self.load("page.html", **options)

    def load(self, path, **options):
        self.browser.open(path, **options)
        self.evaluate("page.then(() => null)")
        self.settle()

    def reload(self):
        self.load("page.html", fragment=self.evaluate("location.hash"))

    def back(self):
        self.evaluate("new Promise(done => { addEventListener('popstate', () => done(null)); "
                      "history.back(); })")
        self.settle()

    def settle(self):
        """Waits until what has changed is on the screen."""
        self.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

    def wait_for(self, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self.evaluate(condition):
            assert time.monotonic() < deadline, condition
            time.sleep(0.05)

    def get(self, selector, name):
        return self.evaluate(f"document.querySelector({selector!r}).{name}")

    def rectangle(self, selector):
        return self.get(selector, "getBoundingClientRect().toJSON()")

    def is_shown(self, selector):
        return self.evaluate(f"!!document.querySelector({selector!r})?.checkVisibility()")

    def place_in(self, selector, fraction=0.5):
        box = self.rectangle(selector)
        return box["x"] + fraction * box["width"], box["y"] + box["height"] / 2

    def push(self, selector):
        self.browser.click(*self.place_in(selector))
        self.settle()

    def position(self, row, fraction, graph="scroller"):
        box, offset = self.rectangle(f"#{graph} canvas"), (row + 0.5) * ROW_HEIGHT
        return (box["x"] + fraction * box["width"],
                box["bottom"] - offset if graph == "callers" else box["y"] + offset)

    def hover(self, *place):
        self.browser.point(*self.position(*place))
        return self.tooltip

    def click(self, *place):
        self.browser.click(*self.position(*place))
        self.settle()

    def colours(self, row):
        """For each pixel along the row: hue in degrees, lightness and saturation."""
        values = self.evaluate(
            f"(c => [...c.getContext('2d').getImageData(0, {row * ROW_HEIGHT + 3}, c.width, 1)"
            ".data])(document.getElementById('graph'))")
        pixels = (colorsys.rgb_to_hls(*(value / 255 for value in values[i:i + 3]))
                  for i in range(0, len(values), 4))
        return [(360 * hue, lightness, saturation) for hue, lightness, saturation in pixels]

    def colour(self, row, fraction):
        colours = self.colours(row)
        return colours[int(fraction * len(colours))]

    def labels(self):
        """The texts that the main graph draws."""
        return self.evaluate("""page.then(({graph: {view}}) => {
            const texts = [];
            view.context.fillText = text => texts.push(text);
            view.draw();
            delete view.context.fillText;
            return texts;
        })""")

    def search(self, query):
        if self.get("#search", "matches(':focus')"):
            self.press("Escape")
        self.press("/", *query)
        self.wait_for("document.getElementById('matched').ariaBusy === 'false'")
        return self.text("#matched")

    def choose(self, menu, query):
        self.push(f"#{menu} label button")
        self.press(*query, "Enter")
        self.settle()

    def _texts(self, selector):
        return self.evaluate(f"[...document.querySelectorAll({selector!r})].map(row => "
                             "[...row.children].map(cell => cell.textContent))")

    def choices(self, menu):
        return [" ".join(filter(None, row)) for row in self._texts(f"#{menu} .choice")]

    def rows(self):
        return self._texts("tbody tr")

    @property
    def tooltip(self):
        return self.text("#tooltip").split("\n") if self.is_shown("#tooltip") else None

    @property
    def current(self):
        return self.text("#status").split(" · ")[0]
