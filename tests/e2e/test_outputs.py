"""Exit 0 means that the result exists and is right, and a failure harms no other file."""

import gzip
import os
import resource
from pathlib import Path

import pytest

from harness import PERFPORT, SANITIZED, need, perfport, pprof, run
from harness.binaries import build, functions, profile_of
from harness.converting import WORKLOAD
from harness.profiles import folded, sample, write_cpu

REAL = WORKLOAD / "armhf/fp.perf.data"


@pytest.fixture
def pair():
    write_cpu("base", {"main;parse": 1000, "main;sum": 1000})
    write_cpu("new", {"main;parse": 3000, "main;sum": 1000})


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.mark.parametrize("words", [
    "report base", "report base --format folded", "report base --format html -o /dev/stdout",
    "diff base new --format json", "info base", "info base --json", "--version", "--help",
    "report --help", "completions bash", "symbolize base -q -o out --coverage -"])
def test_a_closed_pipe_ends_a_text_quietly(pair, closed_pipe, words):
    assert perfport(*words.split(), stdout=closed_pipe).stderr == ""


def test_a_closed_pipe_keeps_the_gates_status(pair, closed_pipe):
    result = perfport("diff", "base", "new", "--fail-above", 2, stdout=closed_pipe, status=3)
    assert "parse grew" in result.stderr and "pipe" not in result.stderr


@pytest.mark.parametrize("words", ["report base -o", "diff base new --format json -o",
                                   "symbolize base -o out --coverage"])
def test_text_takes_neither_a_profiles_place_nor_its_name(pair, words):
    write_cpu("precious", {"main": 1})
    before = Path("precious").read_bytes()
    assert "the profile precious" in perfport(*words.split(), "precious", status=1).stderr
    assert "a profile's name" in perfport(*words.split(), "x.pb.gz", status=1).stderr
    assert Path("precious").read_bytes() == before
    assert sorted(os.listdir()) == ["base", "new", "precious"]
    for _ in "created", "replaced":
        perfport(*words.split(), "text")


@pytest.mark.parametrize("signal, earlier", [("TERM", ["out"]), ("KILL", [])])
def test_a_signal_during_the_commit_leaves_no_temporary_name(signal, earlier):
    need("strace")
    for name in earlier:
        Path(name).write_text("earlier")
    # SIGKILL takes effect before the call, and SIGTERM after it.
    calls, count = ("linkat", len(earlier) + 1) if earlier else ("/^rename", 1)
    run("strace", "-o", "/dev/null", "-e", f"inject={calls}:signal={signal}:when={count}",
        PERFPORT, "convert", REAL, "-o", "out", status=-15 if earlier else 0,
        env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert os.listdir() == ["out"]
    perfport("info", "out")


def strings_of(path):
    """Fails as a strict reader does, on a string that is not UTF-8."""
    return [text.decode() for text in pprof._Message(gzip.open(path).read()).fields[6]]


@pytest.mark.parametrize("command", ["merge", "symbolize"])
def test_every_string_is_written_as_utf8_and_none_is_confused(command):
    names = ["caf\udce9", "caf\udce8", "café", "caf\\xe9", "\udced\udca0\udc80", "cut\udce2\udc82",
             "\ufffd\\x41", "\ufffd\\xc3\ufffd\\xa9"]
    write_cpu("foreign", [sample([name], 1, **{name: name}) for name in names], comments=names)
    perfport(command, "foreign", "-o", "once")
    perfport(command, "once", "-o", "twice")
    assert {"caf\ufffd\\xe9", "caf\ufffd\\xe8", *names[2:4], *names[6:]} <= set(strings_of("once"))
    assert set(strings_of("twice")) == set(strings_of("once"))
    assert folded("twice") == folded("foreign")


@pytest.mark.parametrize("style", ["sha1", "none"])
def test_a_binary_whose_path_is_not_utf8_names_its_frames(style):
    binary = build("root/caf\udce9/app\udcff", f"-Wl,--build-id={style}")
    profile = profile_of(binary, [functions(binary)["main"][0]], path="/caf\udce9/app\udcff")
    perfport("merge", pprof.write(profile, "raw"), "-o", "unnamed")
    assert "/caf\ufffd\\xe9/app\ufffd\\xff" in strings_of("unnamed")
    perfport("symbolize", "unnamed", "--binary-path", "root", "-o", "named")
    assert "main" in strings_of("named")


def test_under_any_memory_limit_what_merge_writes_can_be_read():
    for name in "a", "b":
        write_cpu(name, [sample(f"main;{name}{n}", 1, key=f"{name}{n}") for n in range(200)])
    before, outcomes = Path("a").read_bytes(), set()
    for limit in range(100, 260, 10):
        Path("a").write_bytes(before)
        env = {"PERFPORT_MEMORY_LIMIT": f"{limit}K"}
        result = perfport("merge", "a", "b", "-o", "a", env=env, status=None)
        outcomes.add((result.returncode, "will not write" in result.stderr))
        if result.returncode:
            assert "PERFPORT_MEMORY_LIMIT" in result.stderr and Path("a").read_bytes() == before
        else:
            assert len(perfport("report", "a", "--format", "folded", env=env).stdout.split()) == 800
    assert {(0, False), (1, True)} <= outcomes


def test_a_string_that_would_outgrow_its_field_is_not_written():
    write_cpu("in", {"main": 1}, comments=["\udcff" * (3 << 20)])
    assert "a field could be over" in perfport("symbolize", "in", "-o", "in", status=1).stderr
    assert folded("in") == {"main": 1}


def test_a_field_that_is_too_large_to_unpack_is_not_called_damaged():
    Path("in").write_bytes(pprof._field(2, pprof._field(3, b"") * (3 << 20)))
    assert "a field unpacks to over" in perfport("info", "in", status=1).stderr


@pytest.mark.parametrize("limit", ["0", "lots", "5X", "G", "99999999999T"])
def test_the_memory_limit_is_a_size(limit):
    result = perfport("info", REAL, env={"PERFPORT_MEMORY_LIMIT": limit}, status=2)
    assert "PERFPORT_MEMORY_LIMIT is not a size" in result.stderr


def sweep(words, kind, limits, reason):
    """Each run gives the right result or the true reason, until three in a row have succeeded."""
    perfport(*words.split(), "-o", "right.tar.gz")
    statuses = []
    for limit in limits:
        result = perfport(*words.split(), "-o", "out.tar.gz", status=None,
                          preexec_fn=lambda: resource.setrlimit(kind, (limit, limit)))
        if result.returncode == 0:
            assert Path("out.tar.gz").read_bytes() == Path("right.tar.gz").read_bytes(), limit
            os.remove("out.tar.gz")
        elif 1 in statuses or result.returncode == 1:  # Below that, the loader fails.
            assert result.returncode == 1 and reason in result.stderr, (limit, result.stderr)
            assert not Path("out.tar.gz").exists()
        statuses.append(result.returncode)
        if statuses[-3:] == [0, 0, 0]:
            break
    assert 1 in statuses and statuses[-1] == 0


@pytest.fixture
def packed_inputs():
    need("zstd", "xz")
    binary = build("bin/app", "-gz")
    pprof.write(profile_of(binary), "profile")
    run("tar", "--create", "--xz", "--file", "bin.tar.xz", "bin")
    run("zstd", "--long=23", "-o", "recording", input=REAL.read_bytes())


SHORT_OF = pytest.mark.parametrize("words", [
    "convert recording", "symbolize profile --binary-path bin", "pack profile --binary-path bin",
    "report profile --binary-path bin.tar.xz", "merge profile profile --binary-path bin",
    "diff profile profile --binary-path bin"])


@SHORT_OF
def test_short_of_memory_is_said(packed_inputs, words):
    # A sanitizer needs terabytes of address space, so there only the result is checked.
    if SANITIZED:
        perfport(*words.split(), "-o", "out.tar.gz")
        assert Path("out.tar.gz").stat().st_size
    else:
        sweep(words, resource.RLIMIT_AS, range(32 << 20, 200 << 20, 192 << 10), "out of memory")


@SHORT_OF
def test_short_of_descriptors_is_said(packed_inputs, words):
    sweep(words, resource.RLIMIT_NOFILE, range(8 if SANITIZED else 4, 40), "many open files")


def test_with_standard_error_closed_no_message_lands_in_the_output():
    perfport("convert", REAL, "-o", "right")
    perfport("convert", REAL, "-o", "out", preexec_fn=lambda: os.close(2))
    assert Path("out").read_bytes() == Path("right").read_bytes()
