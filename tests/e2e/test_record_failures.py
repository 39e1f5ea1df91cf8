"""A recording that fails says so, and leaves no command behind."""

import os
import resource
import signal
from pathlib import Path

import pytest

from harness import SANITIZED
from harness.churn import churn, tidy_maps  # noqa: F401
from harness.converting import convert
from harness.recording import is_running, program, record, recorder, wait_until


def record_after(cleaning, **options):
    os.mkdir("out")
    return record("-o", "out/r.data", "--", "sh", "-c",
                  f"{cleaning}; {program('scenes')} burn 0.1", **options).stderr


@pytest.mark.parametrize("cleaning", ["rm out/r.data", "rm -r out; mkdir out", "mv out/r.data ."])
def test_an_output_that_the_command_removes_is_written_again(cleaning):
    assert "written again" in record_after(cleaning)
    assert convert("out/r.data", "--strict").total()


@pytest.mark.parametrize("cleaning", [
    "rm -r out", "echo other >x; mv x out/r.data", ": >out/r.data", "cp scenes out/r.data",
    "truncate -s 300 out/r.data"], ids=["folder", "replaced", "emptied", "overwritten", "cut"])
def test_an_output_that_is_lost_is_not_called_written(cleaning):
    messages = record_after(cleaning, status=1)
    assert "out/r.data" in messages and "wrote" not in messages and "converts" not in messages


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGABRT], ids=["killed", "crashed"])
def test_the_command_ends_with_the_recorder(number):
    with recorder("--", "sh", "-c", "echo $$; exec sleep 200") as process:
        command = int(process.stdout.readline())
        resource.prlimit(process.pid, resource.RLIMIT_CORE, (0, 0))
        process.send_signal(number)
        wait_until(lambda: not is_running(command))


def address_space(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[0]) * resource.getpagesize()


def test_a_recorder_that_runs_out_of_memory_says_so_and_ends_the_command():
    script = "generate map wait idle=1000000 run=200000"
    with recorder("--", "sh", "-c", 'echo $$; exec "$@"', "sh", *churn(script)) as process:
        command = int(process.stdout.readline())
        process.stdout.readline()
        resource.prlimit(process.pid, resource.RLIMIT_AS, (address_space(process.pid),) * 2)
        print(file=process.stdin, flush=True)
        wait_until(lambda: process.poll() is not None and not is_running(command))
        messages = process.stderr.read()
    # A sanitizer's allocator has words and a status of its own.
    assert SANITIZED or (process.returncode == 1 and "out of memory" in messages)
