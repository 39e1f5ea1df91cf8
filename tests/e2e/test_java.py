"""Java frames, from the system's JDK."""

import pytest

from harness.java_scenes import SCENES, command, java_lines, play, system_jdk
from harness.recording import record


@pytest.mark.parametrize("scene", SCENES, ids=lambda scene: scene.__name__)
def test_java_scene(scene):
    scene(system_jdk())


def test_java_frames_can_be_turned_off():
    profile = play(system_jdk(), "outer", flags=["--runtimes", "none"])
    assert profile.samples and not any(map(java_lines, profile.samples))


def test_other_ways_to_unwind_say_why_java_frames_are_missing():
    java = command(system_jdk(), "outer", seconds=0.1)
    for mode in "fp", "later":
        assert "no java frames: they need --unwind auto" in \
            record("--unwind", mode, "--", *java).stderr
