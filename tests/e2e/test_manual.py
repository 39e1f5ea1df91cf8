"""
The README and the manual agree with the program.

A block marked `sh` must run. A block marked `console` holds commands, each after "$ ", and what
they print. A page's `console` blocks run in order, in one copy of testdata/workload. A block
marked `bash` needs a container engine, so `make test-containers` runs it.
"""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

from harness import PERFPORT, PROGRAMS, ROOT, TESTDATA, need, perfport, pprof, run
from harness.converting import perf_record
from harness.recording import need_recorder, program

PAGES = sorted(ROOT.glob("man/*.md"))
COMMON_FLAGS = {"--quiet", "--verbose", "--help"}
ON_PATH = {"PATH": f"{PERFPORT.parent}:{os.environ['PATH']}"}
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n", re.MULTILINE)
# These print facts of the machine and the moment, so they have tests of their own.
LIVE_PAGES = {name: ROOT / f"man/perfport-{name}.1.md" for name in ("record", "doctor")}


def commands():
    return re.findall(r"^  (\w+)  ", perfport("--help").stdout, re.MULTILINE)


def flags_in_help(*command):
    return set(re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", run(*command, "--help").stdout, re.M))


def flags_in_page(name):
    """Those that have an entry, and those that are mentioned."""
    page = (ROOT / f"man/{name}.1.md").read_text()
    terms = "\n".join(re.findall(r"^(`-.*)\n: ", page, re.MULTILINE))
    return set(re.findall(r"`(--[\w-]+)`", terms)), set(re.findall(r"`(--[\w-]+)", page))


def test_the_manual_agrees_with_the_help():
    pages = {f"perfport-{name}": [PERFPORT, name] for name in commands()}
    assert len(pages) >= 9
    pages["perf_to_profile"] = [PERFPORT.with_name("perf_to_profile")]
    for page, command in pages.items():
        described, mentioned = flags_in_page(page)
        assert described <= flags_in_help(*command), page
        assert flags_in_help(*command) - COMMON_FLAGS <= mentioned, page
        assert max(map(len, run(*command, "--help").stdout.splitlines())) <= 80, page
    assert all(f"| `{name}` |" in (ROOT / "man/perfport.1.md").read_text() for name in commands())


def test_every_page_that_is_referred_to_exists():
    for page in [*PAGES, ROOT / "README.md"]:
        text = page.read_text()
        for name, section in re.findall(r"\b(perf(?:port|_to_profile)[\w-]*)\((\d)\)", text):
            assert (ROOT / f"man/{name}.{section}.md").exists(), f"{page.name}: {name}"
        for target in re.findall(r"\]\(([^):]+)\)", text):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_built_pages_keep_underscores_and_show_no_markup():
    need("lowdown")
    run("make", "-C", ROOT, f"BUILD={os.getcwd()}", "man", env={"MAKEFLAGS": ""})
    for source in PAGES:
        body = re.sub(r"^\.TH .*", "", Path("man", source.stem).read_text(), flags=re.MULTILINE)
        assert body.count("_") == source.read_text().count("_"), source.name
        assert not re.search(r"\*[A-Z]+\*|\*\*", body), source.name


def set_the_scene():
    """The files that the examples speak of."""
    need("gcc", "go", "jq")
    for folder in "build", "sysroot", "old-build", "new-build", "devices":
        os.mkdir(folder)
    run("gcc", "-O1", "-g", "-pthread", "-o", "build/app", PROGRAMS / "busy.c")
    for name in "app", "server":
        shutil.copy("build/app", name)
    perf_record("-e", "cpu-clock", "-g", "./app")
    perfport("symbolize", "perf.data")
    for name in "perfport", "old", "new", "run1", "run2", "run3":
        shutil.copy("perf.data", f"{name}.data")
    for name in "before after main branch baseline week today raw devices/a devices/b".split():
        shutil.copy("profile.pb.gz", f"{name}.pb.gz")
    heap = pprof.Sample([pprof.Location(lines=[pprof.Line("grow")])], [64])
    pprof.write(pprof.Profile([("alloc_space", "bytes")], [heap]), "heap.pb.gz")


@pytest.mark.parametrize("page", [page for page in [ROOT / "README.md", *PAGES]
                                  if "```sh" in page.read_text() and "-ci." not in page.name],
                         ids=lambda page: page.name)
def test_the_examples_run(page):
    """The CI recipe has a test of its own."""
    set_the_scene()
    script = "".join(re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL))
    # Nothing but our own processes may be recorded here, so the guests run --cgroup.
    script = script.replace("--cgroup", "--help --cgroup")
    script = script.replace("perfport record -p 1234", "./app 300 & perfport record -p $!")
    run("bash", "-e", "-o", "pipefail", "-c", script, env=ON_PATH)


def shown_in(page):
    return "".join(re.findall(r"^```console\n(.*?)^```", page.read_text(), re.M | re.DOTALL))


def replay(transcript):
    """Runs a transcript's commands in one shell, and returns what a terminal would then show."""
    script = ["exec 2>&1", "unset COLUMNS", "status=0"]
    for command in COMMAND.findall(transcript):
        # Printing the prompt must not change the $? that the next command sees.
        script += [f"printf '$ %s\\n' {shlex.quote(command)}", "(exit $status)", command,
                   "status=$?"]
    return run("bash", "-c", "\n".join(script), env={**ON_PATH, "LC_ALL": "C"}).stdout


def assert_output_is_real(transcript):
    shutil.copytree(TESTDATA / "workload", ".", dirs_exist_ok=True)
    assert replay(transcript) == transcript


@pytest.mark.parametrize("page", [page for page in [ROOT / "README.md", *PAGES]
                                  if shown_in(page) and page not in LIVE_PAGES.values()],
                         ids=lambda page: page.name)
def test_the_sample_output_is_real(page):
    assert_output_is_real(shown_in(page))


@pytest.mark.parametrize("old, new", [
    ("410 samples", "411 samples"), ("arm64/fp.perf.data -o", "missing.data -o"),
    ("\n", "\nan extra line\n"), ("perfport: converted", "$ # converted")],
    ids=["number", "command", "extra-line", "missing-line"])
def test_stale_sample_output_is_caught(old, new):
    shown = shown_in(ROOT / "man/perfport-convert.1.md")
    with pytest.raises(AssertionError):
        assert_output_is_real(shown.replace(old, new, 1))


@pytest.mark.parametrize("name", "convert info symbolize report diff merge pack".split())
def test_each_main_command_shows_its_output(name):
    assert f"$ perfport {name} " in shown_in(ROOT / f"man/perfport-{name}.1.md")


def without_numbers(text):
    return re.sub(r"(?<![\w.])-?\d+(\.\d+)?", "N", text)


def test_the_sample_output_of_record_is_real_but_for_its_numbers():
    need_recorder()
    program("busy", name="app")
    shown = shown_in(LIVE_PAGES["record"])
    # A busy machine can add warnings, each with its advice below it.
    printed = re.sub(r"(?m)^perfport: warning: .*\n(  .*\n)*", "", replay(shown))
    assert without_numbers(printed) == without_numbers(shown)


def test_the_sample_output_of_doctor_is_real_but_for_this_machines_details():
    def general(text):
        text = re.sub(r"(?m)^Linux \S+ on \S+$", "Linux RELEASE on MACHINE", text)
        text = re.sub(r"\S+ (stacks are unwound)", r"MACHINE \1", text)
        text = re.sub(r"(the program loads);.*", r"\1", text)
        # A container or a security setting changes these, and may add a remedy below them.
        text = re.sub(r"(?m)^\w+ +(whole-system|seccomp|lockdown|pid-namespace|cgroups) .*\n"
                      r"(  .*\n)*", r"\1\n", text)
        return without_numbers(text)

    need_recorder()
    shown = shown_in(LIVE_PAGES["doctor"])
    assert general(replay(shown)) == general(shown)
