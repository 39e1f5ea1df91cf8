"""The command: real recordings, what passes through, what it says, and damaged files."""

import json
import random
import tarfile
from pathlib import Path

import pytest

from harness import TESTDATA, need, perfport, pprof, run
from harness.binaries import (SHAPES_SOURCES, build, build_id, frames, functions, hosts, name,
                              objcopy, place_copy, profile_of, sample_addresses, section)
from harness.converting import build_workload, perf_record, symbolize

WORKLOAD = TESTDATA / "workload"
APP = WORKLOAD / "arm64/bin/workload-fp"


@pytest.mark.parametrize("recording, total, parsing, mixing", [
    ("armhf/fp", 402, 240, 76), ("armhf/fp-apcs", 409, 239, 79), ("arm64/fp", 410, 276, 88),
    ("s390x/fp", 414, 264, 103)])
def test_recordings_from_other_architectures(recording, total, parsing, mixing):
    path = WORKLOAD / f"{recording}.perf.data"
    environment = {"PPROF_BINARY_PATH": path.parent / "bin"}
    perfport("convert", path, "-o", "raw.pb.gz")
    profile = symbolize("raw.pb.gz", env=environment)
    leaves = profile.leaves()
    assert (profile.total(), leaves["parse_frame"], leaves["codec_mix"]) == (total, parsing, mixing)
    assert profile.count(lambda sample: sample.names[0] == "checksum") > 0.95 * parsing
    assert symbolize(path, env=environment).leaves() == leaves


def test_pprof_then_needs_no_binaries():
    need("go")
    symbolize(WORKLOAD / "arm64/fp.perf.data", "--binary-path", APP.parent)
    top = run("go", "tool", "pprof", "-top", "-lines", "out.pb.gz").stdout
    assert "checksum /src/workload.c" in top and "(inline)" in top


def test_the_code_hash_finds_a_binary_with_no_build_id():
    binary = build_workload("-Wl,--build-id=none", "-fuse-ld=lld", name="unstripped")
    objcopy(binary, "installed/app", "--strip-all")
    need("perf")
    perf_record("-e", "cpu-clock", "installed/app", 1)
    perfport("convert", "perf.data", "-o", "raw.pb.gz")
    Path("installed/app").unlink()
    build("copied/app", "-Wl,--build-id=none", "-fuse-ld=lld", "-O1")
    assert not symbolize("raw.pb.gz", "--binary-path", "copied").leaves()["parse_frame"]
    place_copy(binary, "copied/deep/renamed")
    profile = symbolize("raw.pb.gz", "--binary-path", "copied")
    assert profile.leaves()["parse_frame"] and "unverified" not in profile.messages


def mixed_profile():
    """Weights: 6 to be named, 2 already named, 2 not found, and lost samples."""
    profile = profile_of(APP)
    wanted = profile.samples[0].stack[0]
    named = pprof.Location(wanted.mapping, functions(APP)["main"][0], [pprof.Line("old", "old")])
    absent = pprof.Location(pprof.Mapping(0x1000, 0x2000, 0, "/lib/absent.so", "ab" * 20), 0x1800)
    lost = pprof.Location(None, 0, [pprof.Line("[lost]", "[lost]")])
    profile.sample_types = [("samples", "count"), ("cpu", "nanoseconds")]
    profile.samples = [pprof.Sample([wanted], [1, 4], {"pid": 7, "tag": "x"}),
                       pprof.Sample([wanted, named, absent], [1, 2]),
                       pprof.Sample([lost], [1, 50])]
    profile.comments, profile.period, profile.time_nanos = ["kept"], 5, 123
    return profile


def test_the_rest_passes_through():
    before = mixed_profile()
    after = name(before, APP)
    assert [sample.names[-2:] for sample in after.samples[1:]] == [["old", None], ["[lost]"]]
    assert hosts(after)[0] == "parse_frame"
    assert [(s.values, s.labels, [at.address for at in s.stack]) for s in after.samples] == \
        [(s.values, s.labels, [at.address for at in s.stack]) for s in before.samples]
    assert (after.comments, after.period, after.time_nanos) == (["kept"], 5, 123)


def test_force_redoes_names():
    after = name(mixed_profile(), APP, "--force")
    assert after.samples[1].stack[1].lines[-1].name == "main"
    assert name(mixed_profile(), "", "--force").samples[1].stack[1].lines[0].name == "old"


def test_coverage_the_summary_and_require():
    named = name(mixed_profile(), APP, "--require", 80)
    assert named.coverage == {"named_percent": 80.0, "binaries": [
        {"path": "/opt/device/app", "build_id": build_id(APP), "weight_percent": 80.0,
         "named_percent": 100.0, "status": "lines", "source": str(APP), "verified": True},
        {"path": "/lib/absent.so", "build_id": "ab" * 20, "weight_percent": 20.0,
         "named_percent": 0.0, "status": "not-found", "source": None, "verified": False}]}
    for words in ("80.0% of frames named", "20.0% in /lib/absent.so: not found", "--binary-path"):
        assert words in named.messages
    assert hosts(name(mixed_profile(), APP, "--require", 80.1, status=3))[0] == "parse_frame"
    assert name(mixed_profile(), APP, "-q").messages == ""
    assert name(profile_of(APP), APP).messages.count("\n") == 1
    perfport("symbolize", "raw.pb.gz", "--require", 101, status=2)
    perfport("symbolize", "raw.pb.gz", "--coverage", "raw.pb.gz", status=2)
    perfport("symbolize", "raw.pb.gz", "-o", "new", "--coverage", "./new", status=2)


@pytest.mark.parametrize("path, remedy", [
    ("[kernel.kallsyms]_text", "--kallsyms"), ("[vdso]", "convert on the device"),
    ("//anon", "perf map"), ("[bpf]", "BPF"), (None, "frame pointers")])
def test_code_that_no_file_holds_has_a_reason(path, remedy):
    mapping = None if path is None else pprof.Mapping(0x1000, 0x2000, 0, path)
    profile = pprof.Profile(samples=[pprof.Sample([pprof.Location(mapping, 0x1800)], [1])])
    assert remedy in name(profile, "").messages


def test_the_same_bytes_for_any_thread_count_and_a_second_time():
    binary = build("app", compiler="g++", sources=SHAPES_SOURCES)
    profile = profile_of(binary, sample_addresses(binary))
    profile.samples += profile_of(APP, sample_addresses(APP), path="/other").samples
    data = pprof.write(profile, "raw.pb.gz").read_bytes()

    def piped(source, *flags):
        return perfport("symbolize", "-", "-o", "-", "--binary-path", f"app:{APP}", *flags,
                        input=source, text=False).stdout

    once = piped(data, "-j", 1)
    assert all(hosts(pprof.read(once)))
    assert once == piped(data, "-j", 7) == piped(once) == piped(once, "--force")


def overwrite(source, output, where, filler=b"\xff"):
    contents = bytearray(Path(source).read_bytes())
    contents[where] = filler * len(contents[where])
    place_copy(source, output).write_bytes(contents)


@pytest.mark.parametrize("part", [".debug_info", ".debug_abbrev", ".debug_line"])
def test_damaged_dwarf_is_reported_and_hides_no_sound_copy(part):
    overwrite(APP, "damaged/app", section(APP, part))
    named = name(profile_of(APP), "damaged")
    assert hosts(named) == ["parse_frame"] and named.row["status"] == "symbols"
    assert "damaged/app: its DWARF is damaged" in named.messages
    place_copy(APP, "sound/app")
    assert name(profile_of(APP), "damaged:sound").row["source"] == "sound/app"


def test_a_cut_binary_is_its_own_problem():
    library = APP.with_name("libcodec-fp.so")
    place_copy(library, "copied/library")
    Path("copied/app").write_bytes(APP.read_bytes()[:3000])
    profile = profile_of(APP)
    profile.samples += profile_of(library, [functions(library)["codec_mix"][0]], "/l.so").samples
    named = name(profile, "copied")
    assert hosts(named) == [None, "codec_mix"]
    assert named.row["status"] == "unreadable" and "copied/app: it is cut short" in named.messages


def test_a_section_that_claims_to_be_huge_is_refused():
    binary = build("app", "-gz=zlib")
    start = section(binary, ".debug_info").start
    overwrite(binary, "copied/app", slice(start + 8, start + 13), b"\x7f")
    named = name(profile_of(binary), "copied")
    assert "implausible size" in named.messages and not frames(named)[0][0].line


def test_a_cut_archive_gives_what_it_holds():
    with tarfile.open("files.tar.gz", "w:gz") as archive:
        archive.add(APP, "first")
        Path("noise").write_bytes(b"\x7fELF" + random.Random(1).randbytes(900000))
        archive.add("noise")
    Path("files.tar.gz").write_bytes(Path("files.tar.gz").read_bytes()[:600000])
    named = name(profile_of(APP), "files.tar.gz")
    assert hosts(named) == ["parse_frame"] and "files.tar.gz is cut short" in named.messages


@pytest.mark.parametrize("architecture", ["armhf", "s390x"])
def test_mutated_binaries_never_crash_or_hang(architecture):
    binary = WORKLOAD / architecture / "bin/workload-fp"
    pprof.write(profile_of(binary, sample_addresses(binary, 200)), "raw.pb.gz")
    generator = random.Random(architecture)
    statuses = set()
    for _ in range(60):
        contents = bytearray(binary.read_bytes())
        for _ in range(generator.choice([2, 20, 200])):
            contents[generator.randrange(len(contents))] = generator.choice([0, 1, 0x80, 0xff])
        Path("app").write_bytes(contents)
        result = perfport("symbolize", "raw.pb.gz", "--binary-path", "app", "--coverage", "-",
                          timeout=20)
        statuses.add(json.loads(result.stdout)["binaries"][0]["status"])
    assert "lines" in statuses and len(statuses) > 1
