"""What earlier releases wrote still opens whole."""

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


@pytest.mark.parametrize("store", ["store", "store.tar.gz"])
def test_a_profile_and_a_store_of_release_0_1(store):
    release = TESTDATA / "released/0.1"
    profile = symbolize(release / "profile.pb.gz", "--binary-path", release / store)
    assert profile.total() == 129
    assert profile.count(passes_through("parse_frame", "run_jobs", "main")) == 52
    assert profile.count(passes_through("codec_mix", "codec_compress"))
    assert profile.count(passes_through("read_zero", "vfs_read"))
