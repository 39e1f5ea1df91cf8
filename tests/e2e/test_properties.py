"""What holds for any input, tried on seeded random ones; and faults from outside."""

import os
import random
import resource
import signal
import subprocess
import time
import zlib
from pathlib import Path

import pytest

from harness import PERFPORT, SANITIZED, peak_kib, perfport, pprof
from harness.binaries import build_id
from harness.converting import WORKLOAD, small_process
from harness.perfdata import Recording

BINARIES = WORKLOAD / "armhf/bin"


def random_recording(seed):
    """And the number and weight of its samples."""
    generator = random.Random(seed)
    recording = Recording(architecture="armv7l")
    binaries = [(f"/{path.name}", build_id(path)) for path in sorted(BINARIES.iterdir())[:4]]
    weights = []
    for _ in range(1500):
        pid, base = generator.randrange(1, 6), generator.randrange(4) << 16
        step = generator.randrange(40)
        if step == 0:
            recording.fork(pid, generator.randrange(1, 6))
        elif step == 1:
            recording.name(pid, f"task-{generator.randrange(3)}", execs=generator.randrange(2))
        elif step == 2:
            recording.exit(pid)
        elif step < 7:
            path, identity = generator.choice(binaries)
            recording.map(pid, base, 0x1000, path, build_id=identity)
        else:
            weights.append(generator.randrange(10**7))
            recording.sample(pid, *(base + generator.randrange(0x1100)
                                    for _ in range(generator.randrange(1, 6))), period=weights[-1])
    return recording, [len(weights), sum(weights)]


def totals(path):
    profile = pprof.read(path)
    return [profile.total(0), profile.total(1)]


@pytest.mark.parametrize("seed", range(4))
def test_weight_is_conserved_and_symbolizing_twice_changes_nothing(seed):
    recording, expected = random_recording(seed)
    perfport("convert", recording.write(), "-o", "bare")
    perfport("symbolize", "bare", "--binary-path", BINARIES, "-o", "once")
    perfport("symbolize", "once", "--binary-path", BINARIES, "-o", "twice")
    perfport("merge", "perf.data", "bare", "once", "--binary-path", BINARIES, "-o", "merged")
    assert totals("bare") == totals("once") == expected
    assert totals("merged") == [3 * total for total in expected]
    assert any(location.mapping and location.lines for location in pprof.read("once").locations)
    assert Path("once").read_bytes() == Path("twice").read_bytes()


@pytest.mark.parametrize("command", ["convert", "symbolize"])
def test_damage_anywhere_ends_in_a_result_or_an_error(command):
    generator = random.Random(5)
    original = (WORKLOAD / "arm64/fp.perf.data").read_bytes()
    if command == "symbolize":
        packed = perfport("convert", "-", "-o-", input=original, text=False).stdout
        original = zlib.decompress(packed, 31)
    for _ in range(40):
        damaged = bytearray(original)
        for _ in range(generator.randrange(1, 8)):
            damaged[int(len(damaged) * generator.random() ** 3)] = generator.randrange(256)
        Path("damaged").write_bytes(damaged)
        result = perfport(command, "damaged", "-o", "out", status=None)
        assert result.returncode in (0, 1) and Path("out").exists() == (result.returncode == 0)
        Path("out").unlink(missing_ok=True)


def test_a_decompression_bomb_is_refused():
    packer = zlib.compressobj(9, wbits=31)
    inner = packer.compress(b"\x0a\x00" + b"\x12\x00" * (60 << 20)) + packer.flush()
    Path("bomb").write_bytes(inner)
    assert "of memory" in perfport("info", "bomb", status=1).stderr


def test_samples_far_apart_do_not_keep_what_lies_between_them():
    recording = small_process()
    process = subprocess.Popen([PERFPORT, "convert", "-q", "-", "-o", "out"], stdin=subprocess.PIPE)
    process.stdin.write(recording.as_pipe())
    skippable_frame = recording.framed(81, recording.pack("II", 0x184d2a50, 65000) + bytes(65000))
    for _ in range(1000):
        recording.records = []
        recording.sample(10, 0x401234)
        recording.end_round()
        process.stdin.write(b"".join(recording.records) + 4 * skippable_frame)
    peak = peak_kib(process.pid)
    process.stdin.close()
    assert process.wait() == 0 and pprof.read("out").total() == 1000
    assert peak < 128 * 1024


def endless_conversion(**options):
    """A convert that has opened its output, and waits for more of a pipe."""
    process = subprocess.Popen([PERFPORT, "convert", "-", "-o", "out"], stdin=subprocess.PIPE,
                               stderr=subprocess.PIPE, **options)
    recording = small_process()
    recording.sample(10, 0x401234)
    recording.records += recording.records[-1:] * 60000
    process.stdin.write(recording.as_pipe())
    process.stdin.flush()
    return process


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_nothing_behind(number):
    with endless_conversion() as process:
        process.send_signal(number)
        assert process.wait(60) == -number
    assert not os.listdir()


def test_running_out_of_memory_is_an_error():
    mapping = pprof.Mapping(0, 1 << 30, 0, "/app")
    sample = pprof.Sample([pprof.Location(mapping, 1)] * 100000, [1])
    pprof.write(pprof.Profile(samples=[sample]), "large")
    plain = zlib.decompress(Path("large").read_bytes(), 31)
    start = plain.index(b"\x12")
    Path("large").write_bytes(plain[start:start + 200006] * 400 + plain)
    if SANITIZED:
        options = {"env": {"ASAN_OPTIONS": "allocator_may_return_null=1:max_allocation_size_mb=1"}}
    else:
        options = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_DATA, (48 << 20,) * 2)}
    assert "out of memory" in perfport("symbolize", "large", status=1, **options).stderr
    assert os.listdir() == ["large"]


def test_an_input_that_shrinks_while_mapped_is_an_error():
    recording = small_process()
    recording.sample(10, 0x401234)
    recording.records += recording.records[-1:] * 1000000
    recording.write()
    with subprocess.Popen([PERFPORT, "convert", "-o", "out"], stderr=subprocess.PIPE) as process:
        while "perf.data" not in Path(f"/proc/{process.pid}/maps").read_text():
            assert process.poll() is None
            time.sleep(0.0005)
        os.truncate("perf.data", 4096)
        assert b"shrank" in process.stderr.read()
    assert process.returncode == 1 and os.listdir() == ["perf.data"]
