"""What every command shares: help, completions and usage errors."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import PERFPORT, ROOT, need, perfport, run


def test_version():
    assert re.fullmatch(r"perfport \d+\.\d+\.\d+\n", perfport("--version").stdout)


def test_usage_errors_point_the_way():
    assert "--help" in perfport(status=2).stderr
    assert "did you mean 'convert'" in perfport("covnert", status=2).stderr
    assert "did you mean --binary-path" in perfport("symbolize", "--binary", status=2).stderr


@pytest.mark.parametrize("words, advice", [
    ("report -g", "--format html"), ("convert --call-graph=dwarf", "always kept"),
    ("symbolize --symfs /x", "--binary-path"), ("report --wall", "record --off-cpu"),
    ("convert -e cycles", "--event"), ("convert -i perf.data", "operand"),
    ("report --stdio", "is the default"), ("convert -top", "perfport report"),
    ("report -http=:8080", "FILE.html"), ("report -nodecount=5", "-n N"),
    ("info --vmlinux x", "--kallsyms"), ("report -output x", "did you mean --output"),
    ("record -ag", "--unwind"), ("record -c 1000", "-F HZ"), ("record -t 1", "-p PID")])
def test_perfs_and_pprofs_flags_get_our_way_of_doing_it(words, advice):
    assert advice in perfport(*words.split(), status=2).stderr.splitlines()[0]


def test_source_tarball_has_the_linters_settings_and_every_build_file():
    run("make", "-C", ROOT, f"BUILD={os.getcwd()}", "dist", env={"MAKEFLAGS": ""})
    names = run("tar", "--list", "--file", *Path().glob("*.tar.gz")).stdout.splitlines()
    wanted = {path.name for path in [*ROOT.glob(".*rc*"), *ROOT.glob(".clang-*")]}
    wanted |= {path.parent.name for path in ROOT.glob("*/build.mk")}
    assert wanted <= {name.split("/")[1] for name in names}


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
