"""The 32-bit static program, under qemu-user, on files that are dated after 2038."""

import os
import shutil
from pathlib import Path

import pytest

from guest import BUILD
from harness import need, perfport, pprof, run
from harness.converting import WORKLOAD

IN_2040 = 2_220_000_000


def armhf(*arguments):
    return run("qemu-arm", BUILD / "static-armhf/perfport", *arguments)


@pytest.mark.skipif("armhf" not in os.environ.get("PERFPORT_GUESTS", "armhf"),
                    reason="no armhf guest was chosen")
def test_files_dated_after_2038_are_read_and_replaced():
    need("qemu-arm")
    shutil.copytree(WORKLOAD / "armhf/bin", "bin")
    shutil.copy(WORKLOAD / "armhf/fp.perf.data", "perf.data")
    run("tar", "--create", f"--mtime=@{IN_2040}", "--file", "bin.tar", "bin")
    perfport("symbolize", "perf.data", "--binary-path", "bin", "-o", "out")
    expected = pprof.read("out").leaves()
    assert expected["codec_mix"]
    for place in "bin", "bin.tar":
        for path in Path().rglob("*"):
            os.utime(path, (IN_2040, IN_2040))
        armhf("symbolize", "perf.data", "--binary-path", place, "-o", "out")
        assert pprof.read("out").leaves() == expected
    pprof.write(pprof.Profile(time_nanos=IN_2040 * 10 ** 9), "late")
    assert "2040-05-07" in armhf("info", "late").stdout
