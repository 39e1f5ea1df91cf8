"""Running perfport and the real tools beside it."""

import fcntl
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
TESTDATA = ROOT / "testdata"
PROGRAMS = ROOT / "tests/e2e/programs"
CACHE = ROOT / "build/test-cache"
PERFPORT = Path(os.environ.get("PERFPORT", ROOT / "build/perfport"))
SANITIZED = bool(os.environ.get("PERFPORT_SANITIZED"))
LEFT_OUT = "this run leaves out the public recordings"


def run(*command, status=0, env=None, text=True, timeout=150, **options):
    """Runs a command and checks its exit status, unless that is None. `env` adds to ours."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    options.setdefault("stdout", subprocess.PIPE)
    result = subprocess.run(
        [os.fspath(word) if isinstance(word, (Path, bytes)) else str(word) for word in command],
        env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
        stderr=subprocess.PIPE, timeout=timeout, check=False, **options)
    result.stderr = result.stderr.decode(errors="replace")
    if text and result.stdout is not None:
        result.stdout = result.stdout.decode(errors="replace")
    assert status in (None, result.returncode), \
        f"{command} exited {result.returncode}, not {status}:\n{result.stderr}"
    return result


def perfport(*arguments, **options):
    return run(PERFPORT, *arguments, **options)


def need(*tools):
    for tool in tools:
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not installed")


def need_root(reason):
    if os.geteuid() != 0:
        pytest.skip(f"{reason} needs root")


def peak_kib(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def shared_folder(variable):
    """A folder of public test files, which are not part of the project."""
    if variable in os.environ.get("PERFPORT_LEFT_OUT", "").split():
        pytest.skip(f"{LEFT_OUT}: {variable}")
    folder = os.environ.get(variable)
    if not folder or not Path(folder).is_dir():
        pytest.skip(f"{variable} does not name a folder")
    return Path(folder)


def cached(name, make):
    """A file that is slow to make and does not depend on this tree, made once by make(path)."""
    CACHE.mkdir(parents=True, exist_ok=True)
    path = CACHE / name
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            partial = CACHE / f"{name}.partial"
            make(partial)
            partial.rename(path)
    return path


def standalone_pprof():
    """Unlike `go tool pprof`, this one reads build IDs."""
    need("go")
    if not Path("/usr/share/gocode/src/github.com/google/pprof").is_dir():
        pytest.skip("golang-github-google-pprof-dev is not installed")
    return cached("pprof", lambda path: run(
        "go", "build", "-o", path, "github.com/google/pprof",
        env={"GO111MODULE": "off", "GOPATH": "/usr/share/gocode"}))
