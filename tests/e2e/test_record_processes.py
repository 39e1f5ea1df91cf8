"""record -p takes whole processes, however many and however large, or else it fails."""

import contextlib
import os
import signal
from pathlib import Path

import pytest

from harness import PERFPORT, perfport
from harness.converting import convert, symbolize
from harness.recording import (each_backend, is_running, need_recorder, passes_through, program,
                               recorder, share, started, wait_for_samples, wait_until)


@contextlib.contextmanager
def crowd(threads=0):
    path = "./crowd" if os.path.exists("crowd") else program("crowd")
    with started(path, threads) as process:
        assert process.stdout.readline() == "ready\n"
        yield process


@contextlib.contextmanager
def busy_grandchild():
    """The IDs of an idle shell, and of the busy process two generations below it."""
    script = f"({program('crowd')} 0 & echo $!; wait); true"
    with started("sh", "-c", script, start_new_session=True) as shell:
        try:
            lines = {shell.stdout.readline(), shell.stdout.readline()} - {"ready\n"}
            yield shell.pid, int(lines.pop())
        finally:
            os.killpg(shell.pid, signal.SIGKILL)


def limited_recorder(limit, *arguments):
    need_recorder()
    return started("prlimit", f"--nofile={limit}", PERFPORT, "record", *arguments)


def finish(attached):
    attached.terminate()
    messages = attached.stderr.read()
    assert attached.wait() == 0, messages
    return messages


def sampled_pids():
    if perfport("convert", "perfport.data", "-o", "peek.pb.gz", status=None).returncode:
        return set()
    return {sample.labels["pid"] for sample in convert("perfport.data").samples}


def text_if_there(path):
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


def children_of(pid):
    return [status.parent.name for status in Path("/proc").glob("[0-9]*/status")
            if f"PPid:\t{pid}\n" in text_if_there(status)]


@each_backend
def test_more_threads_than_descriptors(backend):
    with crowd(1500) as process, \
            limited_recorder(1024, "--backend", backend, "-p", process.pid) as attached:
        wait_for_samples()
        helpers = children_of(attached.pid)
        finish(attached)
    assert share(symbolize("perfport.data"), passes_through("spin")) > 0.9
    assert helpers and not any(map(is_running, helpers))


def test_the_helpers_end_with_a_recorder_that_is_killed():
    with crowd(300) as process, limited_recorder(256, "-p", process.pid) as attached:
        wait_for_samples()
        helpers = children_of(attached.pid)
        assert helpers
        attached.kill()
        wait_until(lambda: not any(map(is_running, helpers)))


@each_backend
def test_under_any_limit_on_descriptors_there_are_named_samples_or_a_failure(backend):
    statuses = set()
    with crowd() as process:
        for limit in [*range(6, 40), 1024]:
            Path("perfport.data").unlink(missing_ok=True)
            with limited_recorder(limit, "--backend", backend, "-p", process.pid) as attached:
                wait_until(lambda: attached.poll() is not None or sampled_pids())
                attached.terminate()
                messages = attached.stderr.read()
                statuses.add(attached.wait())
            if attached.returncode:
                assert "open files" in messages, limit
            else:
                assert symbolize("perfport.data").count(passes_through("spin")), limit
    assert statuses == {0, 1}


@each_backend
def test_children_adds_the_descendants_that_were_there(backend):
    with busy_grandchild() as (shell, busy), \
            recorder("--backend", backend, "--children", "-p", shell) as attached:
        wait_for_samples()
        assert "--children" not in finish(attached)
    assert sampled_pids() == {busy}
    assert share(symbolize("perfport.data"), passes_through("spin")) > 0.9


def cpu_ticks(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11])


def test_busy_children_that_are_left_out_are_mentioned():
    with busy_grandchild() as (shell, busy), recorder("-p", shell) as attached:
        wait_until(lambda: os.path.exists("perfport.data"))
        before = cpu_ticks(busy)
        wait_until(lambda: cpu_ticks(busy) > before + 20)
        messages = finish(attached)
    assert "add --children" in messages and "used no CPU time" not in messages
    assert not sampled_pids()


@pytest.mark.parametrize("spell", [
    lambda a, b: [f"{a}\n{b}\n"], lambda a, b: [f"{a} {b}"], lambda a, b: [a, b],
    lambda a, b: [f"{a},{b}"], lambda a, b: [a, "-p", b], lambda a, b: [a, b, "-F", 500]],
    ids=["pgrep", "pidof", "unquoted", "commas", "repeated", "flags-after"])
def test_a_list_of_processes(spell):
    with crowd() as one, crowd() as other, recorder("-p", *spell(one.pid, other.pid)) as attached:
        wait_until(lambda: attached.poll() is not None or sampled_pids() == {one.pid, other.pid})
        assert "no process" not in finish(attached)


def test_a_listed_process_that_has_ended_is_passed_over():
    with started("true") as gone, crowd() as process:
        gone.wait()
        with recorder("-p", f"{gone.pid}\n{process.pid}") as attached:
            wait_for_samples()
            assert f"no process {gone.pid}" in finish(attached)


@pytest.mark.parametrize("arguments, words", [
    (["-p", ""], "at least one"), (["--children", "--", "true"], "--children goes with -p"),
    (["--children", "--cgroup", "none"], "--children goes with -p")],
    ids=["empty", "command", "cgroup"])
def test_wrong_usage_of_process_lists(arguments, words):
    assert words in perfport("record", *arguments, status=2).stderr
    assert os.listdir() == []
