"""Refusals name their cause, and doctor agrees. Those that need kernel settings are in tests/vm."""

import json
import os
from pathlib import Path

import pytest

from harness import PERFPORT, need_root, run
from harness.converting import convert
from harness.recording import need_recorder, program, record


def confined(*restrictions):
    need_recorder()
    need_root("dropping privileges")
    return (program("confine"), *restrictions, "--")


def diagnose(*restrictions):
    diagnosis = json.loads(run(*confined(*restrictions), PERFPORT, "doctor", "--json").stdout)
    return diagnosis, {check["name"]: check for check in diagnosis["checks"]}


def test_root_can_record_with_bpf():
    diagnosis, checks = diagnose()
    assert (diagnosis["can_record"], diagnosis["backend"]) == (True, "bpf")
    assert diagnosis["kernel"] == os.uname().release
    text = run(PERFPORT, "doctor").stdout
    assert all(name in text for name in checks) and "works here, with the bpf backend" in text
    assert os.listdir() == ["confine"]


def test_missing_capabilities_are_named():
    result = record("--backend", "bpf", "--", "touch", "ran", prefix=confined("no-capabilities"),
                    status=1)
    assert "CAP_BPF and CAP_PERFMON" in result.stderr
    assert os.listdir() == ["confine"]
    bpf = diagnose("no-capabilities")[1]["bpf"]
    assert bpf["status"] == "limited" and "CAP_BPF" in bpf["detail"] and bpf["remedy"]


@pytest.mark.parametrize("restriction", ["deny-bpf", "kill-bpf"])
def test_without_bpf_the_fallback_says_so_in_one_line(restriction):
    result = record("--", program("scenes"), "burn", 0.1, prefix=confined(restriction))
    notice, summary = result.stderr.splitlines()
    assert "perf events" in notice and "seccomp" in notice and "wrote" in summary
    assert convert("perfport.data").total() > 20
    diagnosis, checks = diagnose(restriction)
    assert diagnosis["backend"] == "perf" and checks["seccomp"]["status"] == "limited"


def test_seccomp_is_told_from_a_lack_of_privilege():
    result = record("--", "true", prefix=confined("deny-perf"), status=1)
    assert "seccomp" in result.stderr and "paranoid" not in result.stderr
    diagnosis, checks = diagnose("deny-perf")
    assert not diagnosis["can_record"] and checks["seccomp"]["status"] == "blocked"


def test_a_rate_above_the_limit():
    limit = int(Path("/proc/sys/kernel/perf_event_max_sample_rate").read_text())
    result = record("-F", limit + 1, "--", "true", status=1)
    assert "perf_event_max_sample_rate" in result.stderr and "-F" in result.stderr


def test_verbose_loads_the_same_program():
    assert "backend bpf" in record("-v", "--backend", "bpf", "--", "true").stderr
