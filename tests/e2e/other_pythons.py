"""`make test-large`: conda-forge's builds of CPython."""

import pytest

from harness import cached, need, run
from harness.python_scenes import SCENES, names_and_lines

VERSIONS = ["3.9", "3.10", "3.12", "3.13", "3.13t", "3.14", "3.14t", "3.15"]


def python(version):
    need("micromamba")
    number = version.rstrip("t")
    build = f"=*_cp{version.replace('.', '')}" if int(number[2:]) >= 13 else ""
    return cached(f"python-{version}", lambda path: run(
        "micromamba", "create", "-y", "-p", path, "-c", "conda-forge", f"python={number}.*{build}",
        timeout=900)) / "bin/python3"


@pytest.mark.parametrize("version", VERSIONS)
def test_names_and_lines(version):
    names_and_lines(python(version), is_qualified=version not in ("3.9", "3.10"))


@pytest.mark.parametrize("scene", SCENES, ids=lambda scene: scene.__name__)
@pytest.mark.parametrize("version", VERSIONS)
def test_scene(version, scene):
    scene(python(version))
