"""Debian's CPython: script frames among the native ones. `make test-large` has other versions."""

import re
import shutil
from pathlib import Path

import pytest

from harness import need, perfport, run, standalone_pprof
from harness.converting import convert
from harness.profiles import folded
from harness.python_scenes import SCENES, SCRIPT, names_and_lines, play, script_names
from harness.recording import need_namespaces, record, record_until_killed, share, started

PYTHON = "/usr/bin/python3"


def test_names_and_lines():
    names_and_lines(PYTHON, is_qualified=True)


@pytest.mark.parametrize("scene", SCENES, ids=lambda scene: scene.__name__)
def test_scene(scene):
    scene(PYTHON)


def test_a_report_leads_with_the_scripts_function():
    need("perf")
    profile = play(PYTHON, "outer")
    assert re.search(r"Function\n.*\[python\] +Café.hot \(python_scenes.py\)\n",
                     perfport("report").stdout)

    def heaviest(*flags):
        stacks = folded("perfport.data", *flags)
        return max(stacks, key=stacks.get)

    assert heaviest("--frames", "script").endswith("main;<module>;outer;Café.hot")
    assert "_PyEval_EvalFrameDefault;<module>;outer;Café.hot" in heaviest()
    assert "outer" not in heaviest("--frames", "native")
    assert "total += i * i" in perfport("report", "--list", "hot", "--source-path",
                                        SCRIPT.parent).stdout
    assert "<module>" in run(standalone_pprof(), "-top", "-cum", "out.pb.gz").stdout
    assert len(run("perf", "script", "-i", "perfport.data", "-F", "tid", "-G").stdout.split()) \
        == profile.total()


def test_names_survive_a_killed_recorder():
    def is_named(sample):
        return script_names(sample) == ["hot", "outer", "<module>"]

    with started(PYTHON, "-S", SCRIPT, "outer", 60) as python:
        assert python.stdout.readline() == "ready\n"
        profile = record_until_killed(python.pid, is_named)
    assert share(profile, is_named) > 0.9


def test_threads_in_another_pid_namespace():
    need_namespaces()
    record("--", "unshare", "--pid", "--fork", PYTHON, "-S", SCRIPT, "threads", 0.3)
    assert share(convert("perfport.data"), lambda s: script_names(s)[:1] == ["hot"]) > 0.7


@pytest.mark.parametrize("flags, message", [
    (["--backend", "perf"], "interpreter frames need BPF"), (["--runtimes", "none"], "wrote"),
    (["--unwind", "later"], "--unwind auto"), (["--unwind", "fp"], "--unwind auto")])
def test_without_script_frames(flags, message):
    profile = play(PYTHON, "outer", 0.1, *flags)
    assert message in profile.messages and not profile.count(script_names)


def test_an_unknown_version_gives_native_frames_and_a_reason():
    shutil.copy(PYTHON, "python")
    table = run("readelf", "-W", "--dyn-syms", "python").stdout
    address = int(re.search(r"(\w+) +8 OBJECT .* Py_Version\n", table)[1], 16)
    image = bytearray(Path("python").read_bytes())
    assert image[address - 0x400000 + 2:][:2] == bytes([11, 3])
    image[address - 0x400000 + 2] = 99
    Path("python").write_bytes(image)
    profile = play("./python", "outer", 0.1)
    assert "not one of the versions" in profile.messages and not profile.count(script_names)


def test_an_unknown_runtime_is_a_usage_error():
    assert "python" in record("--runtimes", "cobol", "--", "true", status=2).stderr
