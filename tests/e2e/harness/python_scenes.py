"""What every CPython must show, whichever tests bring it."""

import re

from . import PROGRAMS
from .converting import convert
from .recording import record, share, started

SCRIPT = PROGRAMS / "python_scenes.py"


def line_of(mark):
    return next(number for number, text in enumerate(SCRIPT.read_text().splitlines(), 1)
                if text.endswith(mark))


def script_lines(sample):
    return [location.lines[0] for location in sample.stack
            if location.mapping and location.mapping.file == "[python]"]


def script_names(sample):
    """Leaf first, without what qualifies them."""
    return [line.name.rpartition(".")[2] for line in script_lines(sample)]


def play(python, scene, seconds=0.4, *flags):
    messages = record("-F", 999, *flags, "--", python, "-S", SCRIPT, scene, seconds).stderr
    profile = convert("perfport.data")
    profile.messages = messages
    return profile


def names_and_lines(python, is_qualified):
    profile = play(python, "outer")
    hot = [script_lines(s) for s in profile.samples if script_names(s)[:1] == ["hot"]]
    assert {lines[0].name for lines in hot} == {"Café.hot" if is_qualified else "hot"}
    assert {(lines[1].name, lines[1].file, lines[1].line, lines[2].name, len(lines))
            for lines in hot} == {("outer", str(SCRIPT), line_of("CALL"), "<module>", 3)}
    assert share(profile, lambda s: [line.line for line in script_lines(s)[:1]]
                 == [line_of("HOT")]) > 0.7


def threads(python):
    """A stall of a virtual machine counts as CPU time but gives no samples, so shares are used."""
    play(python, "threads", 0.2)
    profile = convert("perfport.data", "--labels", "tid")
    totals = profile.tally(lambda s: s.labels["tid"])
    for name in ("first", "second"):
        named = profile.tally(
            lambda s: script_names(s)[:3] == ["hot", name, "run"] and s.labels["tid"])
        (tid, count), = ((tid, count) for tid, count in named.items() if tid)
        assert count > max(0.7 * totals[tid], 50)


def forks(python):
    assert share(play(python, "forks"), lambda s: script_names(s)[:2] == ["hot", "forks"]) > 0.6


def callback(python):
    def order(sample):
        places = [location.lines[0].name if location.mapping.file == "[python]"
                  else location.mapping.file for location in sample.stack if location.mapping]
        return re.search(r"hot .*compare .*_ctypes.*/libc\..*_ctypes.* callback ", " ".join(places))

    assert share(play(python, "callback"), order) > 0.7


def deep(python):
    profile = play(python, "deep")
    assert share(profile, lambda s: script_names(s)[:3] + script_names(s)[-1:]
                 == ["hot", "outer", "deep", "[deeper frames]"]) > 0.7


def churn(python):
    profile = play(python, "churn", 1)
    made = profile.tally(lambda s: tuple(name == s.labels["thread"] for name in script_names(s)
                                         if re.fullmatch(r"f\d+", name)))
    assert set(made) <= {(), (True,)} and made[True, ] > 20


def rewrites(python):
    def is_right(sample):
        lines, number = script_lines(sample), sample.labels["thread"]
        if lines and lines[0].name == "moved":
            return lines[0].line in (0, 1, int(number) + 1)
        if lines and lines[0].name.endswith("long_"):
            return lines[0].name.partition(".")[0] in (f"é{number}", "long_" * 10)
        return None

    verdicts = play(python, "rewrites", 1).tally(is_right)
    assert False not in verdicts and verdicts[True] > 20


def attached(python):
    with started(python, "-S", SCRIPT, "threads", 60) as process:
        process.stdout.readline()
        record("-p", process.pid, "-d", 1)
    assert share(convert("perfport.data"), lambda s: script_names(s)[:1] == ["hot"]) > 0.9


SCENES = (threads, forks, callback, deep, churn, rewrites, attached)
