"""Where binaries are found, and each way in which a wrong name could get in."""

import os
import shutil
import tarfile
from pathlib import Path

import pytest

from harness import TESTDATA, need, run
from harness.binaries import (WORKLOAD_SOURCES, build, build_id, frames, functions, hosts, name,
                              objcopy, place_copy, profile_of)

APP = TESTDATA / "workload/arm64/bin/workload-fp"
OTHER_ARCHITECTURE = TESTDATA / "workload/s390x/bin/workload-fp"


def strip(source, output, *flags):
    return objcopy(source, output, "--strip-all", *flags, tool="llvm-objcopy")


def debug_file(source, output):
    return objcopy(source, output, "--only-keep-debug", tool="llvm-objcopy")


def assert_has_lines(named, source=None, verified=True):
    assert hosts(named) == ["parse_frame"] and frames(named)[0][0].line, named.messages
    assert (named.row["status"], named.row["verified"]) == ("lines", verified)
    assert source is None or named.row["source"] == str(source)


def assert_unnamed(named, status):
    assert hosts(named) == [None] and not named.mappings[0].has_functions
    assert named.row["status"] == status, named.messages


@pytest.mark.parametrize("place", [
    "{id}/app", "{id}/anything", "opt/device/app/{id}", "{head}/{tail}.debug", "app",
    "opt/device/app", "opt/device/app.debug", "opt/device/.debug/app.debug",
    "usr/lib/debug/opt/device/app.debug", ".build-id/{head}/{tail}.debug",
    ".build-id/{head}/{tail}/elf", "opt/device/app/{id}/elf",
    "usr/lib/debug/.build-id/{head}/{tail}.debug", "a folder/with spaces/release-1.2",
])
def test_places(place):
    identity = build_id(APP)
    path = place_copy(APP, "d/" + place.format(id=identity, head=identity[:2], tail=identity[2:]))
    assert_has_lines(name(profile_of(APP), "d"), path)


def test_the_path_its_order_and_its_defaults():
    profile = profile_of(APP)
    for folder in ("flag", "variable", "home/pprof/binaries"):
        place_copy(APP, f"{folder}/app")
    variable = {"PPROF_BINARY_PATH": "::variable:"}
    assert_has_lines(name(profile, ":flag/::", env=variable), "flag/app")
    assert_has_lines(name(profile, "", env=variable), "variable/app")
    assert_has_lines(name(profile, ""), Path("home/pprof/binaries/app").resolve())
    assert_has_lines(name(profile, place_copy(APP, "one file")), "one file")
    assert "cannot open absent" in name(profile, "absent").messages


def test_the_recorded_path_and_perf_s_cache_need_an_id():
    path = place_copy(APP, "installed/app").resolve()
    assert_has_lines(name(profile_of(APP, path=str(path)), ""), path)
    assert_unnamed(name(profile_of(APP, path=str(path), identity=""), ""), "not-found")
    identity = build_id(APP)
    place_copy(APP, f"home/.debug/.build-id/{identity[:2]}/{identity[2:]}/elf")
    assert_has_lines(name(profile_of(APP), ""))


@pytest.mark.parametrize("mode", ["w", "w:gz", "w:xz"])
def test_archives(mode):
    with tarfile.open("files.tar", mode) as archive:
        archive.add(WORKLOAD_SOURCES[0], "notes.c")
        archive.add(APP, "../escape/renamed")
    Path("work").mkdir()
    assert_has_lines(name(profile_of(APP), "files.tar", env={"TMPDIR": "work"}))
    assert not Path("../escape").exists() and not os.listdir("work")


def test_the_best_source_wins():
    place_copy(OTHER_ARCHITECTURE, "wrong/app")
    strip(APP, "stripped/app")
    objcopy(APP, "symbols/app", "--strip-debug", tool="llvm-objcopy")
    debug_file(APP, "deep/down/here")
    profile = profile_of(APP)
    assert_has_lines(name(profile, "wrong:stripped:symbols:deep"), "deep/down/here")
    named = name(profile, "wrong:stripped:symbols")
    assert hosts(named) == ["parse_frame"] and named.row["status"] == "symbols"
    assert named.mappings[0].has_functions and not named.mappings[0].has_line_numbers
    assert_unnamed(name(profile, "wrong:stripped"), "stripped")


@pytest.mark.parametrize("flags", [[], ["--force"]])
def test_a_wrong_build_names_nothing(flags):
    binary = build("app")
    other = build("copied/app", "-O1")
    named = name(profile_of(binary), "copied", "-q", *flags)
    assert_unnamed(named, "build-id-mismatch")
    for fact in (other, build_id(binary), build_id(other)):
        assert str(fact) in named.messages


def test_a_wrong_build_that_was_given_under_another_name_is_pointed_out():
    named = name(profile_of(APP), place_copy(OTHER_ARCHITECTURE, "release"), "-q")
    assert_unnamed(named, "not-found")
    for fact in ("release", build_id(APP), build_id(OTHER_ARCHITECTURE)):
        assert fact in named.messages


def test_a_file_with_no_build_id_cannot_stand_in():
    objcopy(APP, "copied/app", "-R", ".note.gnu.build-id", tool="llvm-objcopy")
    assert_unnamed(name(profile_of(APP), "copied"), "build-id-mismatch")


@pytest.mark.parametrize("size", [4, 8, 16, 20, 32])
def test_build_ids_of_any_length(size):
    identity = bytes(range(0xa1, 0xa1 + size)).hex()
    binary = build("copied/deep/renamed", f"-Wl,--build-id=0x{identity}")
    for recorded in {identity.upper(), identity.ljust(40, "0")[:40]}:
        assert_has_lines(name(profile_of(binary, identity=recorded), "copied"))
    for recorded in (identity[:-2], identity[:6] + "ff"):
        assert_unnamed(name(profile_of(binary, identity=recorded), "copied"), "not-found")


def test_a_file_with_no_section_headers():
    binary = build("app", "-rdynamic")
    objcopy(binary, "copied/renamed", "--strip-sections", tool="llvm-objcopy")
    named = name(profile_of(binary, [functions(binary)["codec_compress"][0]]), "copied")
    assert hosts(named) == ["codec_compress"]


def test_a_debug_link_is_checked_by_its_crc():
    binary = build("app", "-Wl,--build-id=none")
    debug = objcopy(binary, "copied/.debug/symbols", "--only-keep-debug")
    objcopy(binary, "copied/app", "--strip-all", f"--add-gnu-debuglink={debug}")
    profile = profile_of(binary)
    assert_has_lines(name(profile, "copied"), debug, verified=False)
    Path("copied/far/away").mkdir(parents=True)
    shutil.move(debug, "copied/far/away/renamed")
    assert_has_lines(name(profile, "copied"), "copied/far/away/renamed", verified=False)
    objcopy(build("other", "-Wl,--build-id=none", "-O1"), debug, "--only-keep-debug")
    os.remove("copied/far/away/renamed")
    named = name(profile, "copied", "--explain")
    assert_unnamed(named, "stripped")
    assert "its CRC is not the debug link's" in named.messages


def test_a_match_by_name_is_checked_and_called_unverified():
    profile = profile_of(APP, identity="")
    profile.comments = ["architecture:aarch64"]
    place_copy(APP, "build/tree/app")
    named = name(profile, "build")
    assert_has_lines(named, "build/tree/app", verified=False)
    assert "unverified" in named.messages
    place_copy(OTHER_ARCHITECTURE, "foreign/app")
    place_copy(APP, "renamed/application")
    for folder, reason in [("foreign", "another architecture"), ("renamed", "no recorded build")]:
        named = name(profile, folder)
        assert_unnamed(named, "not-found")
        assert reason in named.messages
    profile.samples[0].stack[0].mapping.limit += 0x2000
    named = name(profile, "build")
    assert_unnamed(named, "not-found")
    assert "segments do not fit" in named.messages


@pytest.mark.parametrize("place", ["app", "opt/device/app"])
def test_two_builds_of_one_name_are_not_guessed_between(place):
    binary = build(f"builds/one/{place}")
    build(f"builds/two/{place}", "-O3", "-fno-inline")
    named = name(profile_of(binary, identity=""), "builds")
    assert_unnamed(named, "not-found")
    assert "another build with that name" in named.messages


def test_a_stripped_file_does_not_hide_a_debug_file_that_matches_by_name():
    binary = build("app", "-Wl,--build-id=none")
    strip(binary, "copied/app")
    debug_file(build("other", "-Wl,--build-id=none", "-O1"), "copied/app.debug")
    assert_unnamed(name(profile_of(binary), "copied"), "stripped")
    right = debug_file(binary, "copied/app.debug")
    assert_has_lines(name(profile_of(binary), "copied"), right, verified=False)


def test_a_match_by_name_must_fit_each_mapping():
    """As when two containers have different builds at one path."""
    profile, other = profile_of(APP, identity=""), profile_of(APP, identity="")
    other.samples[0].stack[0].mapping.limit += 0x8000
    profile.samples += other.samples
    named = name(profile, place_copy(APP, "copied/app"))
    assert hosts(named) == ["parse_frame", None] and "several builds" in named.messages


def test_a_profile_with_no_mappings_is_of_the_one_file_given():
    profile = profile_of(APP)
    profile.samples[0].stack[0].mapping = None
    assert_has_lines(name(profile, APP), APP, verified=False)
    unnamed = name(profile, f"{APP}:{OTHER_ARCHITECTURE}")
    assert hosts(unnamed) == [None] and not unnamed.mappings


def test_a_fixed_address_program_needs_no_offset():
    binary = build("app", "-no-pie", "-Wl,-z,separate-code")
    profile = profile_of(binary)
    mapping = profile.samples[0].stack[0].mapping
    assert mapping.offset
    mapping.offset = 0
    assert_has_lines(name(profile, binary))


def test_a_name_never_leads_out_of_the_given_directory():
    """As a sysroot's absolute link, or a recorded path, would lead to this machine's own libc."""
    own = place_copy(APP, "own/lib/app").resolve()
    Path("sysroot/opt/device").mkdir(parents=True)
    Path("sysroot/opt/device/app").symlink_to(own)
    Path("sysroot/lib").symlink_to(own.parent)
    for path in ("/opt/device/app", "/lib/app", "/../own/lib/app"):
        assert_unnamed(name(profile_of(APP, path=path, identity=""), "sysroot"), "not-found")
    place_copy(APP, f"sysroot{own}")
    assert_has_lines(name(profile_of(APP, identity=""), "sysroot"), verified=False)


@pytest.mark.parametrize("path", ["/", "", "fifo", "loop", "folder", "x" * 5000])
def test_odd_files_and_paths_do_no_harm(path):
    Path("d/folder").mkdir(parents=True)
    os.mkfifo("d/fifo")
    os.mkfifo("d/app")
    for link, target in [("loop", "loop"), ("folder/up", ".."), ("root", "/"), ("gone", "absent")]:
        Path("d", link).symlink_to(target)
    Path("d/empty").touch()
    Path("d/short").write_bytes(APP.read_bytes()[:60])
    place_copy(APP, "d/folder/inner/renamed")
    recorded = os.path.abspath(f"d/{path}") if path.isalpha() else path
    assert_has_lines(name(profile_of(APP, path=recorded), "d", timeout=20))


def test_explain_lists_every_candidate():
    place_copy(OTHER_ARCHITECTURE, "d/app")
    Path("d/app.debug").write_text("some text")
    strip(APP, "d/opt/device/app")
    messages = name(profile_of(APP), "d", "--explain").messages
    for line in (f"d/{build_id(APP)}/app: no such file",
                 f"d/app: its build ID is {build_id(OTHER_ARCHITECTURE)}",
                 "d/app.debug: it is not an ELF file",
                 "d/opt/device/app: the build ID matches, with no symbols"):
        assert line in messages


def test_a_debug_file_from_eu_strip():
    need("eu-strip")
    binary = build("app")
    Path("copied").mkdir()
    run("eu-strip", "-f", "copied/symbols", "-o", "stripped", binary)
    assert_has_lines(name(profile_of(binary), "copied"))
