"""`make test-containers`: real Docker and Podman, from the host and from inside."""

import functools
import os

import pytest

from container_host import ContainerHost, boot
from harness.recording import is_in_kernel
from results import READING, SCENE, Scenario, assert_whole

each_engine = pytest.mark.parametrize("engine", ["docker", "podman"])


@pytest.fixture(params=os.environ.get("PERFPORT_RELEASES", "bookworm").split(), scope="module")
def scenario(request):
    host = ContainerHost(request.param)
    boot(host)
    return functools.partial(Scenario, host)


def assert_in_its_container(played, frames, seconds=1):
    profile = played.profile()
    assert "perf events" not in played.messages and "lost" not in played.messages
    assert_whole(profile, frames, seconds)
    containers = {sample.labels.get("container") for sample in profile.samples
                  if frames[0] in sample.names}
    assert containers == {played.text("id").strip()}


@each_engine
@pytest.mark.parametrize("target, seconds", [("pid", 1.5), ("cgroup", 1.5), ("system", 0.4)])
def test_from_the_host(scenario, engine, target, seconds):
    assert_in_its_container(scenario(f"{engine}-{target}"), SCENE, seconds)


def test_podmans_containers_are_its_children_and_dockers_are_not(scenario):
    assert_in_its_container(scenario("podman-client"), SCENE)
    assert "a daemon runs the containers" in scenario("docker-client").messages


@each_engine
def test_each_remedy_inside_a_container_works(scenario, engine):
    refused, admin = scenario(f"{engine}-default"), scenario(f"{engine}-admin")
    assert refused.text("status") == "1\n"
    assert "seccomp" in refused.messages and "--cap-add SYS_ADMIN" in refused.messages
    assert_in_its_container(admin, READING)
    assert "--cap-add SYSLOG" in admin.messages
    assert_whole(scenario(f"{engine}-syslog").profile(), ("vfs_read", *READING))


def test_newer_docker_needs_only_the_narrow_capabilities(scenario):
    narrow = scenario("docker-perfmon")
    if narrow.guest.release == "bookworm":
        assert "unknown capability" in narrow.messages
    else:
        assert_in_its_container(narrow, READING)


def test_without_capabilities_it_falls_back(scenario):
    unconfined = scenario("docker-unconfined")
    assert "using plain perf events" in unconfined.messages
    assert unconfined.text("status") == "0\n" and not unconfined.profile().count(is_in_kernel)
