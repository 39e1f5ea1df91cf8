"""What every command shares: help, the manual, completions and usage errors."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import PERFPORT, PROGRAMS, ROOT, need, perfport, pprof, run
from harness.converting import perf_record

PAGES = sorted(ROOT.glob("man/*.md"))
COMMON_FLAGS = {"--quiet", "--verbose", "--help"}


def commands():
    return re.findall(r"^  (\w+)  ", perfport("--help").stdout, re.MULTILINE)


def flags_in_help(*command):
    return set(re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", run(*command, "--help").stdout, re.M))


def flags_in_page(name):
    """Those that have an entry, and those that are mentioned."""
    page = (ROOT / f"man/{name}.1.md").read_text()
    terms = "\n".join(re.findall(r"^(`-.*)\n: ", page, re.MULTILINE))
    return set(re.findall(r"`(--[\w-]+)`", terms)), set(re.findall(r"`(--[\w-]+)", page))


def test_version():
    assert re.fullmatch(r"perfport \d+\.\d+\.\d+\n", perfport("--version").stdout)


def test_usage_errors_point_the_way():
    assert "--help" in perfport(status=2).stderr
    assert "did you mean 'convert'" in perfport("covnert", status=2).stderr
    assert "did you mean --binary-path" in perfport("symbolize", "--binary", status=2).stderr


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


def test_source_tarball_has_the_linters_settings_and_every_build_file():
    run("make", "-C", ROOT, f"BUILD={os.getcwd()}", "dist", env={"MAKEFLAGS": ""})
    names = run("tar", "--list", "--file", *Path().glob("*.tar.gz")).stdout.splitlines()
    wanted = {path.name for path in [*ROOT.glob(".*rc*"), *ROOT.glob(".clang-*")]}
    wanted |= {path.parent.name for path in ROOT.glob("*/build.mk")}
    assert wanted <= {name.split("/")[1] for name in names}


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
    run("bash", "-e", "-o", "pipefail", "-c", script,
        env={"PATH": f"{PERFPORT.parent}:{os.environ['PATH']}"})


def test_bash_completes_commands_flags_and_choices():
    def complete(*words):
        return run("bash", "-c", f"""source <({PERFPORT} completions bash)
            COMP_WORDS=(perfport {' '.join(words)}); COMP_CWORD={len(words)}
            _perfport; echo "${{COMPREPLY[@]}}" """).stdout.split()

    assert complete("sym") == ["symbolize"]
    assert complete("convert", "--al") == ["--allow-empty"]
    assert complete("report", "--format", "f") == ["folded"]
    assert complete("report", "--format", "=", "f") == ["folded"]
    assert complete("report", "--sort", "=") == ["self", "total"]


def test_fish_and_zsh_take_their_completions():
    need("fish", "zsh")
    for shell in "fish", "zsh":
        Path(shell).write_text(perfport("completions", shell).stdout)
    run("zsh", "-n", "zsh")
    assert run("fish", "-c", "source ./fish; complete -C 'perfport record --unwind l'",
               env={"PATH": f"{PERFPORT.parent}:{os.environ['PATH']}"}).stdout.startswith("later")


def test_progress_and_colour_are_for_terminals():
    controller, terminal = os.openpty()
    for no_colour, is_coloured in ("", True), ("1", False):
        subprocess.run([PERFPORT, "info", "missing"], stderr=terminal, check=False,
                       env={**os.environ, "NO_COLOR": no_colour, "TERM": "xterm"})
        assert (b"\033[" in os.read(controller, 4096)) == is_coloured
    data = (ROOT / "testdata/workload/armhf/fp.perf.data").read_bytes()
    assert "\r" not in perfport("convert", "-", input=data).stderr
    os.close(controller)
    os.close(terminal)
