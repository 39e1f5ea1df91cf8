"""Recording programs of our own with perfport, and looking at the result."""

import contextlib
import functools
import hashlib
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from . import PERFPORT, PROGRAMS, cached, need, perfport, pprof, run

BACKENDS = ("bpf", "perf")
each_backend = pytest.mark.parametrize("backend", BACKENDS)


@functools.cache
def _obstacle():
    """Why the tests cannot record. perfport is not asked, so no fault in it can skip a test."""
    if os.environ.get("PERFPORT_RECORD") == "0":
        return "this build has no recorder"
    need("gcc")
    return run(_built("may_record")).stdout.strip()


def need_recorder():
    if _obstacle():
        pytest.skip(_obstacle())


def need_namespaces():
    need("unshare")
    if run("unshare", "--mount", "--pid", "--fork", "true", status=None).returncode:
        pytest.skip("making namespaces needs CAP_SYS_ADMIN")


def _built(source, *flags):
    command = ["gcc", "-O2", "-g", "-fomit-frame-pointer", "-pthread", *flags,
               PROGRAMS / f"{source}.c"]
    digest = hashlib.sha256(repr(command).encode() + command[-1].read_bytes()).hexdigest()[:16]
    return cached(f"{source}-{digest}", lambda path: run(*command, "-o", path))


def program(source, *flags, name=None):
    """Builds one of tests/e2e/programs, without frame pointers, into the current directory."""
    need("gcc")
    return Path(shutil.copy(_built(source, *flags), name or source)).resolve()


def record(*arguments, prefix=(), **options):
    need_recorder()
    return run(*prefix, PERFPORT, "record", *arguments, **options)


@contextlib.contextmanager
def started(*command, **options):
    """A process with pipes for its streams, which is killed if it outlives the block."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(list(map(str, command)), text=True, **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def recorder(*arguments, **options):
    need_recorder()
    return started(PERFPORT, "record", *arguments, **options)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(pid):
    """An orphan that nobody has reaped has ended too."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def wait_for_samples(path="perfport.data"):
    wait_until(lambda: perfport("convert", path, "-o", "peek.pb.gz", status=None).returncode == 0)


def record_until_killed(pid, condition):
    """What is left when SIGKILL ends the recorder, once it has written 20 such samples."""
    def has_enough():
        result = perfport("convert", "perfport.data", "-o", "peek.pb.gz", status=None)
        return result.returncode == 0 and pprof.read("peek.pb.gz").count(condition) >= 20

    with recorder("-F", 499, "-p", pid) as process:
        wait_until(has_enough)
    assert process.returncode == -signal.SIGKILL
    perfport("convert", "perfport.data", "-o", "peek.pb.gz")
    return pprof.read("peek.pb.gz")


def sample_count(messages):
    return int(re.search(r"wrote .*: (\d+) sample", messages)[1])


def passes_through(*names):
    """A condition on a sample: it has these frames, leaf first, with any others between."""
    def condition(sample):
        frames = iter(sample.names)
        return all(name in frames for name in names)
    return condition


def share(profile, condition):
    return profile.count(condition) / profile.total()


def is_in_kernel(sample):
    mapping = sample.stack[0].mapping
    return bool(mapping) and mapping.file.startswith("[kernel")
