"""`make test-containers`: real Docker and Podman run our image, and we read theirs."""

import os
import re
import shutil

import pytest

from container_host import ContainerHost, clear_share, play
from guest import BUILD
from harness import ROOT, TESTDATA, pprof, run
from harness.converting import symbolize
from results import Scenario

WORKLOAD = TESTDATA / "workload/arm64"


def share_files(share):
    """Our image, the README's line for it, and a recording with its binaries in an archive."""
    shutil.copy(BUILD / "perfport-image.tar", share)
    [line] = re.findall(r"^docker (run .*)", (ROOT / "README.md").read_text(), re.MULTILINE)
    assert line in (ROOT / "man/perfport-support.7.md").read_text()
    (share / "readme-line").write_text(f'"$1" {line}\n')
    (share / "folder").mkdir()
    shutil.copy(WORKLOAD / "fp.perf.data", share / "folder/perf.data")
    run("tar", "-C", WORKLOAD, "-cJf", share / "folder/release.tar.xz", "bin")
    run("tar", "-C", WORKLOAD, "-cf", share / "app.tar", "bin")


@pytest.fixture(params=os.environ.get("PERFPORT_RELEASES", "bookworm").split(), scope="module")
def host(request):
    host = ContainerHost(request.param, "image-results")
    clear_share(host)
    share_files(host.results)
    play(host, "image_scenarios")
    return host


def assert_is_named(profile):
    assert profile.leaves()["parse_frame"] == 276


def assert_symbolized_a_folder(host, name):
    for step in Scenario(host, f"{name}-load"), Scenario(host, f"{name}-run"):
        assert step.text("status") == "0\n", step.messages
    assert_is_named(pprof.read(host.results / f"{name}.pb.gz"))


def assert_is_a_binary_path(image):
    assert_is_named(symbolize(WORKLOAD / "fp.perf.data", "--binary-path", image))


@pytest.mark.parametrize("engine", ["docker", "podman"])
def test_the_readme_s_line_runs(host, engine):
    assert_symbolized_a_folder(host, engine)


def test_docker_s_classic_store_gets_the_arm64_program_too(host):
    assert Scenario(host, "docker-arm64").text("out") == "arm64\n"


@pytest.mark.parametrize("saved", ["docker-saved.tar", "podman-saved.tar", "podman-saved-oci"])
def test_a_saved_image_gives_its_binaries(host, saved):
    assert_is_a_binary_path(host.results / saved)


def test_newer_docker_does_both_with_containerd_s_store(host):
    if host.release != "bookworm":
        assert "containerd" in Scenario(host, "containerd-store").text("out")
        assert_symbolized_a_folder(host, "containerd")
        assert_is_a_binary_path(host.results / "containerd-saved.tar")
