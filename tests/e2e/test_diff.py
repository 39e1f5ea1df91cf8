"""perfport diff's shares and --fail-above. test_diff_cost.py has --fail-slower."""

import html
import random
import re
from collections import Counter
from pathlib import Path

import pytest

from harness import need, perfport, pprof, run
from harness.converting import WORKLOAD
from harness.profiles import (AWKWARD_NAMES, PERIOD, as_json, frame, is_harmless_to_terminals,
                              sample, write_cpu)


def write_pair(base, new):
    return write_cpu("base", base), write_cpu("new", new)


def gate(*paths, points=1, status, **options):
    return perfport("diff", *paths, "--fail-above", points, status=status, **options)


def test_shares_are_compared_whatever_the_run_length():
    diff = as_json("diff", *write_pair({"main;a": 200, "main;b": 500, "main;c": 300},
                                       {"main;a": 1200, "main;b": 930, "main;c": 870}))
    assert diff["total_change_percent"] == 200 and not diff["too_few_samples"]
    assert [(name, row["self"]["change_points"], row["self"]["significant"])
            for name, row in diff["functions"].items()] == \
        [("a", 20, True), ("b", -19, True), ("c", -1, False), ("main", 0, False)]


def test_caller_changes_in_total_only_and_does_not_fail_the_gate():
    paths = write_pair({"x;leaf": 200, "y;leaf": 800}, {"x;leaf": 800, "y;leaf": 200})
    diff = as_json("diff", *paths, "--fail-above", 0)
    assert diff["functions"]["x"]["total"]["significant"] and diff["gate"]["passed"]


def test_gate_needs_more_than_the_points():
    paths = write_pair({"a": 10_000, "b": 90_000}, {"a": 13_000, "b": 87_000})
    gate(*paths, points=3, status=0)
    result = gate(*paths, "-o", "diff.md", points=2.9, status=3)
    assert "a grew from 10.00% to 13.00%" in result.stderr
    assert "| `a` | 10.00% → 13.00% | **+3.00** |" in Path("diff.md").read_text()


def test_failure_is_listed_past_the_limit():
    paths = write_pair({"a": 6000, "b": 2000, "c": 2000}, {"a": 2000, "b": 4500, "c": 3500})
    assert re.findall(r"FAIL +(\w)", gate(*paths, "-n", 1, status=3).stdout) == ["b", "c"]


@pytest.mark.parametrize("form", ["top", "markdown", "html"])
def test_too_few_samples_are_called_that(form):
    paths = write_pair({"a": 2, "b": 8}, {"a": 6, "b": 4})
    assert "too few samples to tell" in gate(*paths, "--format", form, status=0).stdout


def test_simulation_of_false_alarms_and_misses():
    """tests/converter/diff runs this many more times, and with uneven weights."""
    choices = random.Random(8)
    frames = [frame(f"f{i}") for i in range(200)]

    def write(path, share):
        counts = Counter(choices.choices(frames, [share] + [(1 - share) / 199] * 199, k=2000))
        return write_cpu(path, [sample([leaf], count) for leaf, count in counts.items()])

    def failures(share):
        return [gate(write("base", 0.04), write("new", share), status=None).returncode
                for _ in range(25)].count(3)

    assert failures(0.04) <= 1
    assert failures(0.09) >= 23


def test_functions_match_across_builds():
    def build(binary, file, *names):
        mapping = pprof.Mapping(file=binary, has_functions=True)
        return [sample([frame(name, mapping, file, len(file))], 1000) for name in names]

    diff = as_json("diff", *write_pair(
        build("/v1/app", "/a/x.c", "f", "g.isra.0", "h [clone .cold]", "r::s::h0123456789abcdef"),
        build("/v2/app-2", "/bb/x.c", "f.part.3", "g", "h", "r::s::hfedcba9876543210")))
    assert {name: row["self"]["change_points"] for name, row in diff["functions"].items()} == \
        {"f": 0, "g": 0, "h": 0, "r::s": 0}


def test_go_function_named_cold_is_no_clone():
    samples = [sample([frame(name, file="/src/main.go")], 100)
               for name in ("main.cold", "main.(*T).cold")]
    assert as_json("diff", *write_pair(samples, samples))["functions"].keys() == \
        {"main.cold", "main.(*T).cold"}


def test_update_of_a_stripped_library_is_no_regression():
    def samples(path):
        library = pprof.Mapping(0x1000, 0x9000, 0, path, "ab" * 20)
        return [sample("main", 1000), sample([pprof.Location(library, 0x1100)], 300)]

    paths = write_pair(samples("/lib/libz.so.1.2.13"), samples("/lib/libz.so.1.3"))
    assert "libz.so.1 (unnamed)" in gate(*paths, status=0).stdout


def test_unnamed_code_is_compared_by_binary():
    library = pprof.Mapping(0x1000, 0x9000, 0, "/lib/libz.so", "ab" * 20)

    def samples(address, count):
        return [sample("main", 1000), sample([pprof.Location(library, address)], count)]

    gate(*write_pair(samples(0x1100, 300), samples(0x2200, 300)), status=0)
    result = gate(*write_pair(samples(0x1100, 100), samples(0x2200, 400)), status=3)
    assert "libz.so (unnamed) grew" in result.stderr
    assert "names that one of them lacks" in result.stdout


def test_lost_samples_change_no_share():
    paths = write_pair({"a": 500, "b": 500, "[lost]": 1000}, {"a": 500, "b": 500})
    assert as_json("diff", *paths, "--fail-above", 0)["functions"].keys() == {"a", "b"}


def test_gate_refuses_a_profile_that_it_cannot_see():
    recording = WORKLOAD / "armhf/fp-apcs.perf.data"
    result = gate(recording, recording, "-o", "out", status=1)
    assert "0.0% of the self weight" in result.stderr and not Path("out").exists()
    perfport("diff", recording, recording)
    gate(recording, recording, "--require", 0, status=0)
    gate(recording, recording, "--binary-path", WORKLOAD / "armhf", status=0)
    gate(recording, recording, "--binary-path", WORKLOAD / "armhf", "--require", 90, status=1)
    gate(write_cpu("base", {"a": 5}), write_cpu("new", {}), "--allow-empty", status=1)


@pytest.mark.parametrize("flags", [[], ["--sample-type", "samples"]])
def test_different_events_are_refused(flags):
    write_cpu("base", {"a": 5})
    write_cpu("new", {"a": 5}, sample_types=[("samples", "count"), ("cycles", "count")],
              period_type=("cycles", "count"))
    assert re.search("event types differ.*cpu.*cycles",
                     perfport("diff", "base", "new", *flags, status=1).stderr)


@pytest.mark.parametrize("types", [
    [("cpu-clock_sample", "count"), ("cpu-clock_event", "count")],
    [("cpu-clock_samples", "count"), ("cpu-clock", "nanoseconds")],
    [("other", "count"), ("cpu", "nanoseconds")]])
def test_one_event_under_another_writers_names(types):
    write_cpu("base", {"a": 200, "b": 800})
    write_cpu("new", {"a": 400, "b": 600}, sample_types=types)
    assert as_json("diff", "base", "new", "--fail-above", 1, status=3)["new"]["samples"] == 1000


@pytest.mark.parametrize("base, new, status", [
    ("cycles", "cycles:ppp", 0), ("cycles:Pu", "cycles:uppp", 0), ("cycles:u", "cycles:k", 1),
    ("cycles:u", "cycles", 1), ("cpu-clock:pppH_event", "cpu-clock_event", 0),
    ("probe:pop", "probe:o", 1)])
def test_precision_does_not_make_another_event(base, new, status):
    paths = [write_cpu(path, {"f": 1}, sample_types=[("samples", "count"), (event, "count")],
                       period_type=(event, "count")) for path, event in (("a", base), ("b", new))]
    perfport("diff", *paths, status=status)


def test_profiles_with_no_sample_counts_are_shown_but_not_judged():
    heap = {"sample_types": [("inuse_objects", "count"), ("inuse_space", "bytes")],
            "period_type": ("space", "bytes")}
    paths = write_cpu("base", {"a": 1, "b": 3}, **heap), write_cpu("new", {"a": 3, "b": 1}, **heap)
    change = as_json("diff", *paths)["functions"]["a"]["self"]
    assert (change["change_points"], change["significant"]) == (50, None)
    assert "cannot tell a change from noise" in gate(*paths, status=1).stderr


def test_one_heavy_sample_is_not_a_regression():
    heavy = pprof.Sample([frame("b")], [1, 500 * PERIOD])
    gate(*write_pair({"a": 2000}, [sample("a", 2000), heavy]), status=0)


def test_negative_values_are_refused():
    assert "negative" in perfport("diff", *write_pair({"a": 1}, {"a": -1}), status=1).stderr


def test_awkward_names_stay_text_in_a_diff():
    need("cmark-gfm")
    path = write_cpu("a|b`*c*<i>", [sample([name], 1) for name in AWKWARD_NAMES],
                     sample_types=[("samples", "count"), ("<i>*x*\n", "count")])
    for form in ("top", "json", "markdown"):
        shown = perfport("diff", path, path, "--format", form, "-n", 0, text=False).stdout
        assert is_harmless_to_terminals(shown)
    page = run("cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink", input=shown).stdout
    assert set(re.findall(r"<(\w+)", page)) == \
        {"h3", "code", "ul", "li", "table", "thead", "tbody", "tr", "th", "td", "p"}
    names = {html.unescape(cell) for cell in re.findall(r"<code>(.*)</code></td>", page)}
    assert len(names) == page.count(">noise</td>") == len(AWKWARD_NAMES)
    assert {name for name in AWKWARD_NAMES if name.isprintable()} - names == {"back\\|slash"}


def node_profile(folder, shift, tier, first=3000, second=1000, more=()):
    def js(name, line, column):
        return f"JS:{tier}{name} /{folder}/app.js:{line + shift}:{column}"

    return {f"{js('main', 1, 14)};{js('parse', 5, 15)}": 2000,
            f"{js('main', 1, 14)};{js('', 10, 20)}": first,
            f"{js('main', 1, 14)};{js('', 12, 20)}": second,
            **{f"{js('main', 1, 14)};{js('', line, 20)}": 3 for line in more}}


def test_comment_in_a_script_changes_no_name():
    """The first closure lands on the second's line, and one that is rarely seen comes before."""
    paths = write_pair(node_profile("old", 0, "*"), node_profile("new", 2, "^", more=[8]))
    diff = as_json("diff", *paths, "--fail-above", 0)
    assert {name: round(row["self"]["base_percent"])
            for name, row in diff["functions"].items()} == {
        "main app.js": 0, "parse app.js": 33, "(anonymous) app.js:10:20": 0,
        "(anonymous) app.js:12:20": 50, "(anonymous) app.js:14:20": 17}


def test_anonymous_functions_stay_apart():
    paths = write_pair(node_profile("old", 0, "*"), node_profile("new", 5, "*", 2300, 1700))
    assert "(anonymous) app.js:17:20 grew" in gate(*paths, status=3).stderr


@pytest.mark.parametrize("form", ["main.run.func{}", "App.lambda$run${}",
                                  "run()::{{lambda()#{}}}::operator()",
                                  "App$$Lambda/0x00007f00000{}00.get"])
def test_closures_are_followed_when_their_counters_shift(form):
    def build(first):
        return {f"sort;{form.format(first)}": 3000, f"walk;{form.format(first + 1)}": 1000}

    diff = as_json("diff", *write_pair(build(1), build(2)), "--fail-above", 0)
    assert sorted(row["self"]["base_percent"] for row in diff["functions"].values()) == \
        [0, 0, 25, 75]
