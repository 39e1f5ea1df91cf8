"""The recordings of earlier releases still open whole."""

import pytest

from harness import TESTDATA
from harness.converting import WORKLOAD, symbolize
from harness.recording import passes_through


@pytest.mark.parametrize("name, total, in_parse_frame", [
    ("bpf", 129, 52), ("perf", 123, 49), ("later", 117, 49)])
def test_a_recording_of_release_0_1(name, total, in_parse_frame):
    profile = symbolize(TESTDATA / f"released/0.1/record-{name}.data", "--binary-path",
                        WORKLOAD / "armhf/bin")
    assert "unfinished" not in profile.messages
    assert profile.total() == total
    assert profile.count(passes_through("parse_frame", "run_jobs", "main")) == in_parse_frame
    assert profile.count(passes_through("read_zero", "vfs_read"))
    assert "architecture:armv7l" in profile.comments
