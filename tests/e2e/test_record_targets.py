"""What can be recorded. Cgroups and the whole system are left to the guests of tests/vm."""

import os
import shutil
from pathlib import Path

import pytest

from harness import perfport, run
from harness.converting import convert, symbolize
from harness.recording import (each_backend, need_namespaces, passes_through, program, record,
                               recorder, share, started, wait_until)

FAST = ("-F", 2000)
WHOLE = passes_through("burn", "main", "_start")


def record_running(process, *flags, pid=None):
    """Attaches to a process that waits for a line, lets it go on, and records it to its end."""
    with recorder(*FAST, *flags, "-p", pid or process.pid) as attached:
        wait_until(lambda: os.path.exists("perfport.data") or attached.poll() is not None)
        process.communicate("go\n")
        assert attached.wait() == 0, attached.stderr.read()


@each_backend
def test_a_running_process_with_its_threads_old_and_new(backend):
    with started(program("scenes"), "family", 0.1, 1) as process:
        process.stdout.readline()
        record_running(process, "--backend", backend, pid=f"{process.pid},{process.pid}")
    profile = symbolize("perfport.data")
    threads = profile.tally(lambda sample: sample.labels.get("thread"))
    assert all(100 < threads[name] < 350 for name in ("early", "late", "child")), threads
    assert share(profile, passes_through("hot_leaf", "burn")) > 0.9
    assert profile.mappings[0].file.endswith("/scenes")


@pytest.mark.parametrize("build_id", ["sha1", "none", "0x" + "ab" * 32])
def test_a_running_program_whose_file_was_replaced(build_id):
    kept = program("scenes", f"-Wl,--build-id={build_id}", name="kept")
    shutil.copy(kept, "app")
    with started("./app", "waiting", 0.1) as process:
        process.stdout.readline()
        os.rename(program("scenes", "-O0", "-DHOT=impostor"), "app")
        record_running(process)
    os.mkdir("laptop")
    shutil.move(kept, "laptop/app")
    profile = symbolize("perfport.data", "--binary-path", "laptop")
    assert share(profile, passes_through("hot_leaf", "burn", "main", "_start")) > 0.9


@each_backend
@pytest.mark.parametrize("build_id", ["sha1", "none"])
@pytest.mark.parametrize("between", ["rm app", "true"], ids=["deleted", "overwritten"])
def test_brief_programs_that_follow_each_other_at_one_path(backend, build_id, between):
    for name, level in (("one", "-O2"), ("two", "-O1")):
        os.mkdir(name)
        program("scenes", level, f"-DHOT={name}", f"-Wl,--build-id={build_id}", name=f"{name}/app")
    record(*FAST, "--backend", backend, "--", "sh", "-c",
           f"for n in one two one two one two; do cp $n/app .; ./app burn 0.02; {between}; done")
    profile = symbolize("perfport.data", "--comm", "app", "--binary-path", "one:two")
    for name in ("one", "two"):
        assert share(profile, passes_through(name, "burn", "main", "_start")) > 0.25


@each_backend
def test_from_the_host_into_a_container(backend):
    need_namespaces()
    program("scenes")
    os.mkdir("inside")
    # The same path leads to another program on the host.
    program("scenes", "-O0", "-DHOT=impostor", name="inside/app")
    script = "mount -t tmpfs tmp inside && cp scenes inside/app && exec inside/app waiting 0.1"
    with started("unshare", "--mount", "--pid", "--kill-child", "sh", "-c", script) as outer:
        outer.stdout.readline()
        pid = int(Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text())
        record_running(outer, "--backend", backend, pid=pid)
    profile = symbolize("perfport.data", "--binary-path", ".")
    assert share(profile, passes_through("hot_leaf", "burn", "main", "_start")) > 0.9
    assert set(profile.tally(lambda sample: sample.labels["pid"])) == {pid}


@each_backend
@pytest.mark.parametrize("nesting", [(), ("unshare", "--pid", "--fork")], ids=["", "nested"])
def test_from_inside_a_container(backend, nesting):
    need_namespaces()
    record(*FAST, "--backend", backend, "--", *nesting, program("scenes"), "burn", 0.1,
           prefix=("unshare", "--pid", "--fork", "--mount-proc"))
    profile = symbolize("perfport.data", "--comm", "scenes")
    assert share(profile, WHOLE) > 0.9
    assert all(1 < sample.labels["pid"] < 10 for sample in profile.samples)


def test_a_pid_of_the_host_is_explained_inside_a_container():
    need_namespaces()
    result = record("-p", os.getpid(), prefix=("unshare", "--pid", "--fork", "--mount-proc"),
                    status=1)
    assert f"no process {os.getpid()} in this PID namespace" in result.stderr
    assert "--pid host" in result.stderr
    assert os.listdir() == []


@each_backend
def test_time_in_processes_too_brief_to_sample_is_reported(backend):
    warning = "of the CPU time gave no samples"
    storm = "for i in $(seq 800); do /bin/true; done"
    assert warning in record("--backend", backend, "-F", 250, "--", "sh", "-c", storm).stderr
    assert warning not in record("--backend", backend, "-F", 250, "--", program("scenes"), "burn",
                                 0.3).stderr


def test_a_program_that_changes_its_user_is_explained():
    if os.geteuid() != 0 or os.statvfs(".").f_flag & os.ST_NOSUID:
        pytest.skip("making a set-user-ID program needs root, and a file system that allows it")
    scenes = program("scenes")
    assert "set-user-ID" not in record("--", scenes, "burn", 0.2).stderr
    os.chown(scenes, 65534, 65534)
    os.chmod(scenes, 0o4755)
    messages = record("--", scenes, "burn", 0.2).stderr
    assert "set-user-ID" in messages and "too briefly" not in messages


def test_a_directory_that_is_no_cgroup():
    assert f"no cgroup {os.getcwd()}" in record("--cgroup", os.getcwd(), status=1).stderr


def test_the_container_is_told_from_inside_by_its_mounts():
    need_namespaces()
    identity = "c0ffee00" * 8
    hostname = Path("containers", identity, "hostname")
    hostname.parent.mkdir(parents=True)
    hostname.write_text("box\n")
    record(*FAST, "--", program("scenes"), "burn", 0.05, prefix=(
        "unshare", "--mount", "--cgroup", "sh", "-c",
        f'mount --bind {hostname} /etc/hostname && exec "$@"', "sh"))
    assert convert("perfport.data").count(lambda sample: sample.labels.get("container") == identity)


@pytest.mark.parametrize("arguments", [
    (), ("-a", "-p", 1), ("-a", "--", "true"), ("-F", 0, "true"), ("-d", "soon", "true"),
    ("-p", "x"), ("--unwind", "dwarf", "true")], ids=str)
def test_wrong_usage(arguments):
    perfport("record", *arguments, status=2)
    assert os.listdir() == []


def test_flags_after_the_command_are_its_own():
    assert record("echo", "-a", "-p").stdout == "-a -p\n"


def test_the_command_inherits_nothing_of_ours():
    probe = ("sh", "-c", "ls /proc/self/fd; ulimit -n; grep -E 'SigBlk|SigIgn' /proc/self/status")
    limit = ("sh", "-c", 'ulimit -Sn 100; exec "$@"', "sh")
    assert record("--", *probe, prefix=limit).stdout == run(*limit, *probe).stdout


def test_a_program_whose_file_has_gone_borrows_its_build_from_another_path():
    """The recorder is stopped for all of the second one's life."""
    shutil.copy(program("scenes"), "twin")
    messages = record("--backend", "bpf", "--", "sh", "-c",
                      "./scenes burn 0.1; kill -STOP $PPID; ./twin burn 0.1; rm twin;"
                      "kill -CONT $PPID").stderr
    assert "could not be opened" not in messages
    profile = symbolize("perfport.data", "--comm", "twin", "--binary-path", ".")
    assert share(profile, passes_through("hot_leaf", "burn", "main", "_start")) > 0.9


def test_a_container_engines_client_is_said_to_leave_its_containers_out():
    assert "daemon" not in record("--", program("scenes"), "burn", 0.02).stderr
    messages = record("--", program("scenes", name="docker"), "burn", 0.02).stderr
    assert "a daemon runs the containers for docker" in messages and "--cgroup" in messages
