"""What every HotSpot JVM must show, whichever tests bring it. `jdk` is its folder of programs."""

import re
import shutil
import zipfile
from pathlib import Path

from . import PROGRAMS, need, perfport, run
from .converting import convert
from .recording import need_namespaces, record, record_until_killed, share, started

SOURCE = PROGRAMS / "Scenes.java"
# Between safepoints, the JVM does not say which inlined method the code is from.
KEEP_APART = "-XX:CompileCommand=dontinline,Scenes::hot"
QUIET = "-XX:CompileCommand=quiet"


def system_jdk():
    need("java", "javac")
    return Path(shutil.which("javac")).resolve().parent


def line_of(mark):
    return next(number for number, text in enumerate(SOURCE.read_text().splitlines(), 1)
                if text.endswith(mark))


def java_lines(sample):
    return [(location.lines[0].name, location.lines[0].line) for location in sample.stack
            if location.mapping and location.mapping.file == "[java]"]


def java_names(sample):
    return [name for name, _ in java_lines(sample)]


def command(jdk, scene, *options, seconds=1.5):
    run(jdk / "javac", "-J-XX:TieredStopAtLevel=1", "-d", ".", SOURCE)
    return [jdk / "java", *options, "-cp", ".", "Scenes", scene, seconds]


def play(jdk, scene, *options, flags=()):
    record("-F", 499, *flags, "--", *command(jdk, scene, *options))
    return convert("perfport.data")


def is_hot_and_whole(sample):
    root = sample.stack[-1].mapping
    return root and "/libc." in root.file and java_lines(sample)[:-1] == [
        ("Scenes.hot", line_of("HOT")), ("Scenes.middle", line_of("INNER")),
        ("Scenes.outer", line_of("OUTER"))] and java_names(sample)[-1] == "Scenes.main"


def compiled(jdk):
    profile = play(jdk, "outer", KEEP_APART)
    assert share(profile, is_hot_and_whole) > 0.7
    report = perfport("report", "perfport.data").stdout
    assert re.search(r"Scenes\.\w+|anon\+", report).group() == "Scenes.hot"
    assert float(re.search(r"([\d.]+)% of all frames", report).group(1)) < 10


def inlined(jdk):
    def shares_a_frame(sample):
        files = [location.mapping and location.mapping.file for location in sample.stack]
        return is_hot_and_whole(sample) and files[:2] == ["[java]"] * 2

    profile = play(jdk, "outer", "-Xbatch", "-XX:-TieredCompilation", "-XX:CompileThreshold=500",
                   "-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints")
    assert share(profile, shares_a_frame) > 0.5


def interpreted_without_bpf(jdk):
    assert share(play(jdk, "outer", "-Xint", flags=["--backend", "perf"]), is_hot_and_whole) > 0.7


def threads(jdk):
    profile = play(jdk, "threads", KEEP_APART)
    for name in "Scenes.first", "Scenes.secönd\U00020bb7":
        assert share(profile, lambda s: java_names(s)[:1] + java_names(s)[3:4]
                     + java_names(s)[-1:] == ["Scenes.hot", name, "java.lang.Thread.run"]) > 0.25


def deoptimized(jdk):
    profile = play(jdk, "undo", "-Xbatch", KEEP_APART,
                   "-XX:CompileCommand=dontinline,Scenes::surprise")
    assert share(profile, lambda s: java_names(s)[:1] == ["Scenes.hot"] and java_lines(s)[-2:-1]
                 == [("Scenes.drawing", line_of("UNDONE"))]) > 0.5


def churn(jdk, scene="churn", *options):
    record("-F", 499, "--", *command(jdk, scene, *options))
    made = convert("perfport.data").tally(lambda s: tuple(
        name == f"Scenes${s.labels['thread']}.run" for name in java_names(s) if "$Made" in name
        and name.endswith(".run")))
    assert set(made) <= {(), (True,)} and made[True, ] > 20


def redefined(jdk):
    with zipfile.ZipFile("agent.jar", "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF", "Premain-Class: Scenes\nCan-Redefine-Classes: true\n")
    churn(jdk, "redefine", "-javaagent:agent.jar", "-Xint")


def contained(jdk):
    """The JVM is process 1, and its folder is at a path that exists only for it."""
    need_namespaces()
    _, *arguments = command(jdk, "outer", KEEP_APART)
    root = next(folder for folder in (jdk.parents[2], jdk.parent) if (folder / "bin/java").exists())
    inside = Path("inside").resolve()
    inside.mkdir()
    record("-F", 499, "--", "unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-c",
           'mount --bind "$0" inside && exec "$@"', root, inside / jdk.relative_to(root) / "java",
           "-XX:+PerfDisableSharedMem", *arguments)
    profile = convert("perfport.data")
    assert any(m.file.startswith(f"{inside}/") for m in profile.mappings)
    assert share(profile, is_hot_and_whole) > 0.7


def killed(jdk):
    with started(*command(jdk, "outer", QUIET, KEEP_APART, seconds=60)) as jvm:
        assert jvm.stdout.readline() == "ready\n"
        profile = record_until_killed(jvm.pid, is_hot_and_whole)
    assert profile.count(is_hot_and_whole) >= 20


def attached(jdk):
    with started(*command(jdk, "outer", QUIET, KEEP_APART, seconds=60)) as jvm:
        assert jvm.stdout.readline() == "ready\n"
        record("-F", 499, "-p", jvm.pid, "--duration", 1)
    assert share(convert("perfport.data"), is_hot_and_whole) > 0.8


SCENES = [compiled, inlined, interpreted_without_bpf, threads, deoptimized, churn, attached]
SLOW_SCENES = [redefined, contained, killed]
