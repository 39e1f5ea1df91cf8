"""Java frames, from the system's JDK."""

import shutil
from pathlib import Path

import pytest

from harness import need
from harness.java_scenes import SCENES, java_lines, play


def jdk():
    need("java", "javac")
    return Path(shutil.which("javac")).resolve().parent


@pytest.mark.parametrize("scene", SCENES, ids=lambda scene: scene.__name__)
def test_java_scene(scene):
    scene(jdk())


def test_java_frames_can_be_turned_off():
    profile = play(jdk(), "outer", flags=["--runtimes", "none"])
    assert profile.samples and not any(map(java_lines, profile.samples))
