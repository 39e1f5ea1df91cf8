"""`make test-large`: conda-forge's builds of Ruby, PHP and Perl."""

import pytest

from harness import cached, need, run
from harness.recording import share
from harness.script_scenes import SCENES, play, script_names

BUILDS = [("ruby", "3.2"), ("ruby", "3.3"), ("php", "8.5"), ("perl", "5.44")]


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
    ("php", "8.5", ["-dopcache.enable_cli=1", "-dopcache.jit=tracing",
                    "-dopcache.file_update_protection=0"])], ids=["ruby-jit", "php-jit"])
def test_compiled_code(runtime, version, options):
    profile = play(interpreter(runtime, version), "outer", options=options)
    assert share(profile, lambda s: script_names(s)[:2] == ["hot", "outer"]) > 0.6


def test_a_ruby_without_a_row_gives_native_frames_and_a_reason():
    profile = play(interpreter("ruby", "4.0"), "outer", 0.1)
    assert "version of Ruby is not known" in profile.messages and not profile.count(script_names)
