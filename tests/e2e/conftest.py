"""Every test starts in an empty directory, with no binaries or symbol server at hand."""

import os
import signal

import pytest

from harness import CACHE, LEFT_OUT

# A background job starts with this ignored, and so would the programs that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

# These would otherwise follow HOME, which each test gets afresh.
os.environ.setdefault("GOCACHE", str(CACHE / "go"))
os.environ.setdefault("RUSTUP_HOME", os.path.expanduser("~/.rustup"))


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("PPROF_BINARY_PATH", "DEBUGINFOD_URLS", "NO_COLOR", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """In CI a skip fails unless .ci/run announced it, so a missing tool cannot hide a test."""
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI") and LEFT_OUT not in report.longrepr[-1]:
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr[-1]}"
