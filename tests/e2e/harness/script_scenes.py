"""What every Ruby, PHP and Perl must show, whichever tests bring it."""

import re
from pathlib import Path

from . import PROGRAMS
from .converting import convert
from .profiles import folded
from .recording import record, share, started, wait_until

SCRIPTS = {"ruby": "scenes.rb", "php": "scenes.php", "perl": "scenes.pl"}
OPTIONS = {"ruby": ["--disable-gems"], "php": ["-n"], "perl": []}


def script_of(program):
    return PROGRAMS / SCRIPTS[Path(program).name]


def line_of(program, mark):
    return next(number for number, text in enumerate(script_of(program).read_text().splitlines(), 1)
                if text.endswith(mark))


def is_script(location):
    return location.mapping and location.mapping.file in ("[ruby]", "[php]", "[perl]")


def script_lines(sample):
    return [location.lines[0] for location in sample.stack if is_script(location)]


def script_names(sample):
    """Leaf first, without what qualifies them, and without Ruby's blocks and their helper."""
    return [line.name.rpartition("::")[2] for line in script_lines(sample)
            if not re.match("block |repeat", line.name)]


def play(program, scene, seconds=0.4, options=()):
    messages = record("-F", 999, "--", program, *OPTIONS[Path(program).name], *options,
                      script_of(program), scene, seconds).stderr
    profile = convert("perfport.data")
    profile.messages = messages
    return profile


def names_and_lines(program):
    runtime, script = Path(program).name, str(script_of(program))
    name, root = {"ruby": ("hot", "<main>"), "php": ("Work::hot", "{main}"),
                  "perl": ("main::hot", "(top level)")}[runtime]
    profile = play(program, "outer")
    hot = [script_lines(s) for s in profile.samples if script_names(s)[:1] == ["hot"]]
    assert {(lines[0].name, lines[1].file, lines[1].line, lines[-1].name) for lines in hot} \
        == {(name, script, line_of(program, "CALL"), root)}
    assert share(profile, lambda s: [(line.file, line.line) for line in script_lines(s)[:1]]
                 == [(script, line_of(program, "HOT"))]) > 0.7


def forks(program):
    assert share(play(program, "forks"), lambda s: script_names(s)[:2] == ["hot", "outer"]
                 and "forks" in script_names(s)) > 0.6


def deep(program):
    assert share(play(program, "deep"), lambda s: script_names(s)[:3] + script_names(s)[-1:]
                 == ["hot", "outer", "deep", "[deeper frames]"]) > 0.7


def callback(program):
    """Each of the two is run by a loop of its own, and the sort is between them."""
    play(program, "callback")
    loop = "(rb_vm_exec|execute_ex|Perl_runops_standard)"
    order = rf"{loop};.*callback;.*sort.*;{loop};(.*;)?(main::)?compare;(\w+::)?hot"
    stacks = folded("perfport.data")
    assert sum(count for stack, count in stacks.items() if re.search(order, stack)) \
        > 0.7 * sum(stacks.values())


def churn(program):
    """The thread takes the name of the code that it is about to run."""
    def agreement(sample):
        texts = [text for line in script_lines(sample)
                 for text in (line.name.rpartition("::")[2], Path(line.file).name)]
        return frozenset(text == sample.labels["thread"] for text in texts
                         if re.fullmatch(r"f\d+", text) and script_names(sample)[:1] == ["hot"])

    made = play(program, "churn", 1).tally(agreement)
    assert not any(False in found for found in made) and made[frozenset([True])] > 20


def unlocked(program):
    """A thread that runs beside the interpreter's must not be given the latter's frames."""
    profile = play(program, "unlocked", 0.6)
    counts = profile.tally(lambda s: (s.labels["thread"] == "unlocked", "hot" in script_names(s)))
    assert counts[True, False] > 20 and counts[False, True] > 20 and (True, True) not in counts
    if Path(program).name == "ruby":
        assert profile.count(lambda s: s.labels["thread"] == "unlocked" and "block in unlocked" in
                             [line.name for line in script_lines(s)]) > counts[True, False] / 4
    else:
        assert "their thread was not the one" in profile.messages


def stuck(program):
    """Each thread was blocked before the recorder came, so none of them holds the lock."""
    with started(program, *OPTIONS["ruby"], script_of(program), "stuck") as ruby:
        assert ruby.stdout.readline() == "ready\n"
        wait_until(lambda: all(task.read_text().rpartition(")")[2].split()[0] == "S"
                               for task in Path(f"/proc/{ruby.pid}/task").glob("*/stat")))
        record("--off-cpu", "-p", ruby.pid, "-d", 0.1)
    assert {(s.labels["thread"], script_names(s)[0]) for s in convert("perfport.data").samples
            if script_names(s)} == {("left", "left"), ("right", "right"), ("ruby", "stuck")}


def threads(program):
    counts = play(program, "threads", 0.3).tally(
        lambda s: script_names(s)[:1] == ["hot"] and (s.labels["thread"], script_names(s)[1]))
    assert {key for key in counts if key} == {("first", "first"), ("second", "second")}


def long_method(program):
    assert share(play(program, "long"), lambda s: ("long", "long.rb", 302) in
                 [(line.name, line.file, line.line) for line in script_lines(s)]) > 0.7


COMMON = (names_and_lines, forks, deep, callback, churn)
SCENES = {"ruby": (*COMMON, unlocked, stuck, threads, long_method), "php": COMMON,
          "perl": (*COMMON, unlocked)}
