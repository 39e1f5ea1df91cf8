"""diff --fail-slower, --absolute and folders of runs, and the CI recipe that is built on them."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import PERFPORT, ROOT, need, need_root, perfport, run
from harness.converting import WORKLOAD
from harness.profiles import AWKWARD_NAMES, as_json, is_harmless_to_terminals, sample, write_cpu

STEADY = {f"main;step{i}": 500 + 100 * i for i in range(8)}


def program(parse=1.0, speed=1.0, **more):
    """10,000 samples, of which parse_row's 30 callees have 30%."""
    stacks = {**STEADY, "main;idle": 200,
              **{f"main;load;parse_row;field{i}": 100 * parse for i in range(30)},
              **{f"main;{name}": count for name, count in more.items()}}
    return {stack: round(count * speed) for stack, count in stacks.items()}


def write_pair(base, new):
    return write_cpu("base", base), write_cpu("new", new)


def write_runs(folder, runs, as_folded=False):
    os.mkdir(folder)
    for number, stacks in enumerate(runs):
        if as_folded:
            Path(f"{folder}/{number}").write_text(
                "".join(f"{stack} {count * 1000}\n" for stack, count in stacks.items()))
        else:
            write_cpu(f"{folder}/{number}", stacks)
    return folder


def gate(*arguments, status):
    return perfport("diff", *arguments, "--fail-slower", 5, status=status)


def cost(*arguments, status):
    return json.loads(gate(*arguments, "--format", "json", status=status).stdout)["cost"]


def test_every_format_leads_with_the_same_sentence():
    paths = write_pair(program(), program(parse=1.4, speed=0.7))
    found = cost(*paths, status=3)
    summary = found["summary"]
    assert re.fullmatch(r"12% slower \(\d+ to 1\d%\), in parse_row and what it calls\.", summary)
    assert found["low_percent"] < found["change_percent"] == 12 < found["high_percent"]
    assert [(row["name"], row["includes_callees"]) for row in found["blame"]] == \
        [("parse_row", True)]
    table = gate(*paths, status=3)
    assert table.stdout.startswith(summary) and summary[:-1] in table.stderr
    assert gate(*paths, "--format", "markdown", status=3).stdout.startswith(
        f"**{summary.replace('parse_row', '`parse_row`')}**")
    assert summary in gate(*paths, "--format", "html", status=3).stdout


def test_speed_up_passes_though_it_fails_the_other_gate():
    paths = write_pair(program(hot=12_000), program(hot=1200))
    assert re.match(r"49% faster .*, in hot\.", cost(*paths, status=0)["summary"])
    assert as_json("diff", *paths, "--fail-slower", 5, "--fail-above", 2, status=3)["gate"] == \
        {"fail_above": 2, "fail_slower": 5, "passed": False}


def test_two_slowdowns_are_named_and_a_rename_is_not():
    found = cost(*write_pair(program(a=500, b=500, old=3000), program(a=1500, b=1300, new=3000)),
                 status=3)
    assert found["summary"].endswith(", in a, and in b.")


def test_caller_is_blamed_when_all_work_is_in_one_helper():
    def build(extra):
        return {f"main;step{i};spin": 2000 + (extra if i == 2 else 0) for i in range(5)}

    assert cost(*write_pair(build(0), build(1500)), status=3)["blame"][0]["name"] == "step2"


@pytest.mark.parametrize("own, culprit", [(300, "format"), (600, "write")])
def test_callee_is_blamed_unless_it_was_only_called_more(own, culprit):
    base = program(**{"wrap;write": 300, "wrap;write;format": 2000})
    new = program(**{"wrap;write": own, "wrap;write;format": 4000})
    assert [row["name"] for row in cost(*write_pair(base, new), status=3)["blame"]] == [culprit]


def test_a_speed_up_under_one_caller_is_not_called_a_slowdown_of_the_hot_function():
    def stacks(count):
        return {"main;compress": 5500, **{f"main;validate;check{i}": count for i in range(10)}}

    result = perfport("diff", *write_pair(stacks(450), stacks(225)), "--fail-slower", 5, status=1)
    assert "--absolute" in result.stderr and "slower" not in result.stdout


def test_one_caller_slowing_is_simpler_than_four_functions_speeding_up():
    def build(factor):
        return {**{f"main;step{i}": 1500 for i in range(4)},
                **{f"main;parse;field{i}": round(130 * factor) for i in range(30)}}

    assert cost(*write_pair(build(1), build(1.4)), status=3)["blame"][0]["name"] == "parse"


def test_only_absolute_sees_everything_slow_alike():
    paths = write_pair(program(), program(speed=1.3))
    assert "raw total changed by +30%" in gate(*paths, status=0).stdout
    assert "--absolute" in gate(*paths, "-o", "diff.md", status=0).stderr
    assert re.match(r"30% slower .*, spread over the program",
                    cost(*paths, "--absolute", status=3)["summary"])
    assert as_json("diff", *paths, "--absolute")["cost"]["verdict"] is None


def test_absolute_refuses_counts_at_different_rates():
    paths = write_cpu("base", program()), write_cpu("new", program(), period=1000)
    assert "different rates" in \
        gate(*paths, "--absolute", "--sample-type", "samples", status=1).stderr


@pytest.mark.parametrize("base, new", [
    ({"a": 5000, "b": 5000}, {"c": 5000, "d": 7000}),
    ({"a": 8000, "b": 2000}, {"a": 16_000, "b": 2000}),
    ({f"f{i}": 5000 for i in range(10)}, {f"f{i}": round(1000 * 1.5 ** i) for i in range(10)})],
    ids=["nothing-shared", "either-of-two", "all-changed"])
def test_refuses_without_a_yardstick(base, new):
    message = gate(*write_pair(base, new), "-o", "out", status=1).stderr
    assert "yardstick" in message and "--absolute" in message and not Path("out").exists()
    gate("base", "new", "--absolute", status=3)


def test_small_differences_between_machines_leave_a_yardstick():
    base = {f"main;f{i}": 1_000_000 for i in range(41)}
    new = {f"main;f{i}": 960_000 + 2000 * i for i in range(41)}
    assert cost(*write_pair(base, new), status=0)["verdict"] == "within"
    assert cost(*write_pair(base, {**new, "main;extra": 4_100_000}), status=3)["blame"][0][
        "name"] == "extra"


def test_caller_that_a_jit_hides_for_part_of_a_run_is_no_change():
    def build(shown):
        return {**{f"main;loop;batch;f{i}": shown for i in range(20)},
                **{f"main;batch;f{i}": 500 - shown for i in range(20)}}

    assert cost(*write_pair(build(100), build(200)), status=0)["change_percent"] == 0


def test_advice_settles_a_doubt():
    def paths(speed):
        return write_pair(program(speed=speed), program(parse=1.25, speed=speed))

    found = cost(*paths(0.4), status=0)
    assert found["verdict"] == "unsure" and found["more_runs"] >= 1
    assert f"or {found['more_samples']} more samples" in gate("base", "new", status=0).stdout
    gate(*paths(0.4 + 1.2 * found["more_samples"] / 10_000), status=3)


@pytest.mark.parametrize("as_folded", [False, True])
def test_runs_show_their_own_noise(as_folded):
    def runs(folder, *counts):
        return write_runs(folder, [program(hot=count) for count in counts], as_folded)

    wild = runs("a", 1000, 5000, 3000), runs("b", 6500, 2500, 4500)
    steady = runs("c", 2950, 3050, 3000), runs("d", 4450, 4550, 4500, 4500)
    assert cost(*wild, status=0)["verdict"] == "unsure"
    perfport("diff", *wild, "--fail-above", 2)
    perfport("diff", *steady, "--fail-above", 2, status=3)
    diff = as_json("diff", *steady, "--fail-slower", 5, "--absolute", status=3)
    assert (diff["base"]["runs"], diff["new"]["runs"]) == (3, 4)
    assert diff["total_change_percent"] == diff["cost"]["change_percent"] == 11.54
    assert cost(*steady, status=3)["blame"][0]["name"] == "hot"
    gate("c", "d/0", status=3)
    if as_folded:
        assert "folder of several runs" in gate("c/0", "d/0", status=1).stderr


def test_folder_may_mix_recordings_and_profiles():
    os.makedirs("runs/notes")
    flags = "--binary-path", WORKLOAD / "arm64/bin"
    shutil.copy(WORKLOAD / "arm64/fp.perf.data", "runs")
    perfport("symbolize", "runs/fp.perf.data", *flags, "-o", "runs/named.pb.gz")
    for skipped in ".hidden", "fp.perf.data.old":
        Path("runs", skipped).write_text("?")
    assert as_json("diff", "runs", "runs/", *flags, "--fail-slower", 5)["new"]["samples"] == 820
    assert "will not replace" in gate("runs", "runs", "-o", "runs/named.pb.gz", status=1).stderr
    assert "no runs in the folder" in gate("runs", "runs/notes", status=1).stderr
    Path("runs/junk").write_text("?")
    assert "runs/junk" in gate("runs", "runs", *flags, status=1).stderr


def test_blamed_name_stays_text():
    need("cmark-gfm")
    steady = [sample(stack, count) for stack, count in STEADY.items()]
    for name in AWKWARD_NAMES:
        paths = write_pair(steady, [*steady, sample([name], 2000)])
        result = perfport("diff", *paths, "--fail-slower", 5, "--format", "markdown", text=False,
                          status=3)
        assert is_harmless_to_terminals(result.stdout + result.stderr.encode())
        lead = run("cmark-gfm", "--unsafe", input=result.stdout.split(b"\n")[0]).stdout
        assert re.findall(r"<(\w+)", lead) == ["p", "strong", "code"], name


def test_ci_recipe_from_the_manual():
    need("gcc", "shellcheck")
    need_root("perfport record")
    manual = (ROOT / "man/perfport-ci.7.md").read_text()
    script, usage = re.findall(r"```sh\n(.*?)```", manual, re.S)
    Path("profile-gate").write_text(script)
    run("shellcheck", "profile-gate")
    os.mkdir("build")

    def run_recipe(*flags, status):
        run("gcc", "-O2", *flags, "-o", "build/benchmark", ROOT / "tests/e2e/programs/pipeline.c")
        return run("sh", "-ec", usage, status=status,
                   env={"PATH": f"{PERFPORT.parent}:{os.environ['PATH']}", "RUNS": 3})

    assert "no baseline" in run_recipe("-g", status=0).stderr
    Path("profile/runs").rename("baseline")
    run_recipe("-g", "-falign-functions=64", status=0)
    assert "Gate passed" in Path("profile/diff.md").read_text()
    run_recipe("-g", "-DPARSE_WORK=9", status=3)
    assert re.match(r".*slower.*`parse`", Path("profile/diff.md").read_text())
    for page in ("flame.html", "diff.html"):
        assert '"render"' in Path("profile", page).read_text()
    assert "--require" in run_recipe("-s", status=3).stderr
    assert not Path("profile/diff.md").exists()
