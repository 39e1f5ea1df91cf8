"""`make test-large`: conda-forge's builds of Ruby, PHP and Perl."""

from itertools import groupby
from pathlib import Path

import pytest

from harness import ROOT, cached, need, perfport, run
from harness.converting import convert
from harness.recording import record, share
from harness.script_scenes import SCENES, is_script, names_and_lines, play, script_names

BUILDS = [("ruby", "3.2"), ("ruby", "3.3"), ("ruby", "3.4"), ("ruby", "4.0"), ("php", "8.5"),
          ("perl", "5.44")]


def interpreter(runtime, version):
    need("micromamba")
    return cached(f"{runtime}-{version}", lambda path: run(
        "micromamba", "create", "-y", "-p", path, "-c", "conda-forge", f"{runtime}={version}",
        timeout=900)) / "bin" / runtime


@pytest.mark.parametrize("runtime, version, scene", [
    pytest.param(runtime, version, scene, id=f"{runtime}-{version}-{scene.__name__}")
    for runtime, version in BUILDS for scene in SCENES[runtime]])
def test_scene(runtime, version, scene):
    scene(interpreter(runtime, version))


@pytest.mark.parametrize("runtime, version, options", [
    ("ruby", "3.3", ["--yjit", "--yjit-call-threshold=1"]),
    ("ruby", "4.0", ["--yjit", "--yjit-call-threshold=1"]),
    ("php", "8.5", ["-dopcache.enable_cli=1", "-dopcache.jit=tracing",
                    "-dopcache.file_update_protection=0"])],
    ids=["ruby-3.3-jit", "ruby-4.0-jit", "php-jit"])
def test_compiled_code(runtime, version, options):
    profile = play(interpreter(runtime, version), "outer", options=options)
    assert share(profile, lambda s: script_names(s)[:2] == ["hot", "outer"]) > 0.6


def stripped_ruby(version):
    """A copy of the program looks for its library in a folder beside its own."""
    original = interpreter("ruby", version)
    libraries = original.parents[1] / "lib"
    run("mkdir", "bin", "lib")
    run("cp", original, "bin")
    library = Path("lib", f"libruby.so.{version}")
    run("strip", "-o", library, libraries / library.name)
    for other in libraries.iterdir():
        if not other.name.startswith("libruby"):
            Path("lib", other.name).symlink_to(other)
    return Path("bin/ruby").resolve()


@pytest.mark.parametrize("version", ["3.3", "3.4", "4.0"])
def test_a_stripped_ruby(version):
    ruby = stripped_ruby(version)
    names_and_lines(ruby)
    # A callback is run by a loop of its own, so native frames come between the script's.
    assert share(play(ruby, "callback"), lambda s: [
        key for key, _ in groupby(s.stack, is_script)].count(True) >= 2) > 0.7
    assert f"{Path.cwd()}/lib/libruby" in perfport("info", "perfport.data").stdout


def test_a_ruby_without_a_row_gives_native_frames_and_a_reason():
    messages = record("--", interpreter("ruby", "2.7"), "-e", "3_000_000.times {}").stderr
    assert "version of Ruby is not known" in messages
    assert not convert("perfport.data").count(script_names)


@pytest.mark.parametrize("version", ["3.3", "3.4", "4.0"])
def test_a_ruby_measures_the_row_that_the_table_has(version):
    folder = ROOT / "record/runtimes"
    row = run(interpreter("ruby", version), folder / "ruby_layouts.rb").stdout
    assert row.startswith("{{") and row in (folder / "ruby_layouts.inc").read_text()
