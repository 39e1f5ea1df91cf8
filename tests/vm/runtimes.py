"""`make test-runtimes`: Debian's language runtimes on arm64."""

import functools
import os
import shutil

import pytest

from guest import GUESTS, HERE, boot
from harness import PROGRAMS, ROOT, run
from harness import java_scenes, python_scenes, script_scenes
from harness.recording import share
from results import Scenario

CHOSEN = os.environ["PERFPORT_GUESTS"].split()
APP = """function hot(n) { let sum = 0; while (n--) sum = (sum * 31 + n) % 1000003; return sum; }
for (const end = Date.now() + 4000; Date.now() < end;) hot(100000);
"""


def add_runtimes(guest, folder):
    """Debian 11's runtimes are too old, so its kernel runs this machine's release of them."""
    release, java = ("trixie", 21) if guest.release == "trixie" else ("", 17)
    run(ROOT / ".ci/fetch-packages", "arm64", guest.folder / "runtimes", "ruby++", "php-cli++",
        "perl++", "nodejs++", f"openjdk-{java}-jre-headless++", "python3-minimal++",
        env={"DEBIAN_RELEASE": release}, timeout=900)
    run("mke2fs", "-q", "-t", "ext2", "-d", guest.folder / "runtimes/root", folder / "debian.img",
        "1G", timeout=300)
    programs = folder / "programs"
    run("javac", "-J-XX:TieredStopAtLevel=1", "-d", programs, java_scenes.SOURCE)
    for script in script_scenes.SCRIPTS.values():
        shutil.copy(PROGRAMS / script, programs)
    (programs / "app.js").write_text(APP)


@pytest.fixture(params=CHOSEN, scope="module")
def scenario(request):
    guest = GUESTS[request.param]
    boot(guest, False, HERE / "runtime_scenarios", 1024, functools.partial(add_runtimes, guest))
    return functools.partial(Scenario, guest)


@pytest.mark.parametrize("runtime", script_scenes.SCRIPTS)
def test_an_interpreter_shows_names_and_lines(scenario, runtime):
    def is_hot(sample):
        lines = script_scenes.script_lines(sample)
        return script_scenes.script_names(sample)[:2] == ["hot", "outer"] and \
            [line.line for line in lines[:2]] == [script_scenes.line_of(runtime, mark)
                                                  for mark in ("HOT", "CALL")]

    # The rest is the interpreter starting, which is slow under emulation.
    assert share(scenario(runtime).profile(), is_hot) > 0.4


def test_a_ruby_thread_without_the_lock(scenario):
    profile = scenario("ruby-unlocked").profile()
    own = profile.tally(lambda s: s.labels["thread"] == "unlocked" and tuple(
        line.name for line in script_scenes.script_lines(s)[-1:]))
    assert set(own) <= {False, (), ("block in unlocked",)} and own["block in unlocked", ] > 20


@pytest.mark.parametrize("name", ["system", "cgroup"])
def test_python_that_was_already_running(scenario, name):
    named = scenario(name).profile().tally(
        lambda s: s.labels.get("comm") == "python3" and tuple(python_scenes.script_names(s)))
    named.pop(False, None)
    assert named["hot", "outer", "<module>"] > 0.9 * sum(named.values())


@pytest.mark.parametrize("name", ["java-compiled", "java-interpreted"])
def test_java_stacks_are_whole(scenario, name):
    profile = scenario(name).profile()
    # Under emulation, the scene spends a third of its time reading the clock.
    in_hot = profile.count(lambda s: java_scenes.java_names(s)[:1] == ["Scenes.hot"])
    assert in_hot > 30 and profile.count(java_scenes.is_hot_and_whole) > 0.9 * in_hot
    assert profile.count(lambda s: java_scenes.java_names(s)[-2:] == ["Scenes.outer", "Scenes.main"]
                         ) > 0.9 * profile.count(lambda s: s.names != ["[lost]"])


def test_node_shows_its_function(scenario):
    """Under emulation, starting takes most of the time."""
    assert scenario("node").profile().count(lambda s: any(
        (line.name, line.file) == ("hot", "/programs/app.js")
        for location in s.stack for line in location.lines)) > 10
