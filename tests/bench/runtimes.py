"""Script frames: how many samples have them, whether other profilers agree, and what they cost."""

import math
import os
import re
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import median

from harness import PERFPORT, ROOT, cached, java_scenes, python_scenes, run
from harness.converting import convert
from harness.profiles import folded
from harness.recording import record, share, started
from measure import heading, once, row

PYTHON = "/usr/bin/python3"
RATE = 499
PEER_RATE = 100
SECONDS = 10
TURNS = 5
PARTS = ("small", "medium", "large")
SHARES = {
    "py": "".join(f"def {name}():\n for i in range({count}000): i * i\n"
                  for name, count in zip(PARTS, (11, 33, 66)))
    + "print(flush=True)\nwhile True: small(); medium(); large()\n",
    "rb": "".join(f"def {name}; i = 0; i += 1 while i < {count}000; end\n"
                  for name, count in zip(PARTS, (11, 33, 66)))
    + "puts; $stdout.flush\nloop { small; medium; large }\n"}
# With the module's own, that is 35 frames, each of other code, from a dozen files.
DEEP = f"""import ctypes
measure = ctypes.CDLL("./stolen.so").stolen_here
measure.restype = ctypes.c_double
def level0(): return measure(3, {RATE})
for i in range(1, 34):
    exec(compile(f"def level{{i}}(): return level{{i - 1}}()", f"/srv/part{{i // 3}}.py", "exec"))
print(flush=True)
input()
print(level33(), flush=True)
input()
"""


def peer(name: str) -> Path:
    folder: Path = cached("spies", lambda path: run(
        "micromamba", "create", "-y", "-p", path, "-c", "conda-forge", "py-spy", "rbspy",
        timeout=900))
    return folder / "bin" / name


def steady_python() -> None:
    with started(PYTHON, python_scenes.SCRIPT, "outer", 600) as target:
        target.stdout.readline()
        record("-F", RATE, "-p", target.pid, "-d", SECONDS)
    whole = share(convert("perfport.data"), lambda s: "[truncated]" not in s.names
                  and python_scenes.script_names(s) == ["hot", "outer", "<module>"])
    row("Whole and named, Python", f"{whole:.2%}", "", "(at least 99%)", whole >= 0.99)


def steady_java() -> None:
    def is_whole(sample) -> bool:
        root = sample.stack[-1].mapping
        return bool(root) and "/libc." in root.file and \
            java_scenes.java_names(sample)[-2:] == ["Scenes.outer", "Scenes.main"]

    with started(*java_scenes.command(java_scenes.system_jdk(), "outer", seconds=600)) as target:
        target.stdout.readline()
        time.sleep(2)
        cost = once([PERFPORT, "record", "-F", RATE, "-p", target.pid, "-d", SECONDS])
    whole = share(convert("perfport.data"), is_whole)
    row("Whole and named, Java", f"{whole:.2%}", "", "(at least 99%)", whole >= 0.99)
    memory_row("that JVM", cost.megabytes)


def memory_row(target: str, megabytes: float) -> None:
    row(f"Recorder's memory, {target}", f"{megabytes:.0f} MB", "", "(under 80 MB)", megabytes < 80)


def busy_jvm() -> None:
    """javac runs thousands of methods, and has them compiled as it goes."""
    Path("Many.java").write_text("".join(
        f"class C{i} {{ long f(java.util.List<String> a) {{ return a.stream()"
        f".map(s -> s + {i}).filter(s -> s.isEmpty()).count(); }} }}\n" for i in range(8000)))
    with started(java_scenes.system_jdk() / "javac", "-d", "many", "Many.java") as target:
        cost = once([PERFPORT, "record", "-F", RATE, "-p", target.pid, "-d", SECONDS])
    memory_row("javac", cost.megabytes)


def parts_of(stacks: dict[str, int]) -> Counter[str]:
    return Counter({part: sum(count for stack, count in stacks.items()
                              if re.search(rf";{part}\b", stack)) for part in PARTS})


def agreement(interpreter: str, suffix: str, name: str, *flags: str) -> None:
    """The two take turns, since a profiler that stops the target would disturb the other."""
    Path(f"shares.{suffix}").write_text(SHARES[suffix])
    with started(interpreter, f"shares.{suffix}") as target:
        target.stdout.readline()
        record("-F", RATE, "-p", target.pid, "-d", SECONDS)
        run(peer(name), "record", "--pid", target.pid, "--duration", SECONDS, "--rate", PEER_RATE,
            *flags, env={"HOME": Path.cwd()})
    lines = (line.rpartition(" ") for line in Path("peer.txt").read_text().splitlines())
    ours = parts_of(folded("perfport.data"))
    theirs = parts_of({stack: int(count) for stack, _, count in lines})
    for part in PARTS:
        mine, other = ours[part] / ours.total(), theirs[part] / theirs.total()
        noise = math.sqrt(mine * (1 - mine) * (1 / ours.total() + 1 / theirs.total()))
        row(f"Share of {part}, {Path(interpreter).name}", f"{mine:.1%}", f"{name}: {other:.1%}",
            f"{abs(mine - other) / noise:.1f} standard errors apart (under 3)",
            abs(mine - other) < 3 * noise)


def micros_a_sample(runtimes: str) -> float:
    """What it takes from the target, and the recorder's CPU time."""
    Path("perfport.data").unlink(missing_ok=True)
    with started(PYTHON, "-c", DEEP) as target:
        target.stdout.readline()
        with started(PERFPORT, "record", "-F", RATE, "--runtimes", runtimes, "-p",
                     target.pid) as recorder:
            time.sleep(2)
            clock = ~recorder.pid << 3 | 2  # As clock_getcpuclockid(3) would give.
            before = time.clock_gettime(clock)
            print(file=target.stdin, flush=True)
            stolen = float(target.stdout.readline() or sys.exit(target.stderr.read()))
            time.sleep(0.5)
            spent = time.clock_gettime(clock) - before
            target.communicate("\n")
            recorder.wait()
    profile = convert("perfport.data")
    deep = share(profile, lambda s: len(python_scenes.script_names(s)) == 35)
    assert deep > 0.95 if runtimes == "python" else not deep
    return stolen + spent / profile.total() * 1e6


def deep_sample() -> None:
    run("gcc", "-O2", "-shared", "-fPIC", "-o", "stolen.so",
        ROOT / "tests/bench/programs/stolen_here.c")
    turns = [(micros_a_sample("python"), micros_a_sample("none")) for _ in range(TURNS)]
    ours, native = map(median, zip(*turns))
    row("A sample with 35 Python frames", f"{ours:.1f} us", f"--runtimes none: {native:.1f} us",
        f"{ours - native:.1f} us more (at most 25)", ours - native <= 25)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        heading("Runtimes")
        steady_python()
        steady_java()
        busy_jvm()
        agreement(PYTHON, "py", "py-spy", "--format", "raw", "--output", "peer.txt")
        agreement("ruby", "rb", "rbspy", "--format", "collapsed", "--file", "peer.txt", "--silent")
        deep_sample()


if __name__ == "__main__":
    main()
