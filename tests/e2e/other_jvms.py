"""`make test-large`: conda-forge's builds of the JDK."""

import pytest

from harness import cached, need, run
from harness.java_scenes import SCENES, SLOW_SCENES, system_jdk


def jdk(version):
    need("micromamba")
    return cached(f"jdk-{version}", lambda path: run(
        "micromamba", "create", "-y", "-p", path, "-c", "conda-forge", f"openjdk={version}",
        timeout=900)) / "lib/jvm/bin"


@pytest.mark.parametrize("scene", SCENES + SLOW_SCENES, ids=lambda scene: scene.__name__)
@pytest.mark.parametrize("version", [11, 21, 25])
def test_jvm_scene(version, scene):
    scene(jdk(version))


@pytest.mark.parametrize("scene", SLOW_SCENES, ids=lambda scene: scene.__name__)
def test_jvm_of_the_system(scene):
    scene(system_jdk())
