"""Stripped Go programs, named from their own tables."""

import os
from pathlib import Path

import pytest

from harness import TESTDATA, cached, need, run
from harness.binaries import (assert_agrees_with_llvm, check_against_llvm, frames, functions, hosts,
                              name, objcopy, place_copy, profile_of, sample_addresses)

DAEMON = TESTDATA / "workload/src/daemon.go"
BUILDS = {
    "amd64": ({}, []),
    "arm": ({"GOARCH": "arm"}, []),
    "s390x": ({"GOARCH": "s390x"}, []),
    "pie": ({}, ["-buildmode=pie"]),
    "external": ({}, ["-ldflags=-linkmode=external"]),
    "lld-pie": ({}, ["-buildmode=pie", "-ldflags=-linkmode=external -extldflags=-fuse-ld=lld"]),
}


def build_daemon(variant):
    need("go", "ld.lld")
    environment, flags = BUILDS[variant]
    version = run("go", "env", "GOVERSION").stdout.strip()
    return cached(f"daemon-{version}-{variant}", lambda path: run(
        "go", "build", "-trimpath", *flags, "-o", path, DAEMON, env=environment))


def go_addresses(binary):
    """Leaves out C code, which the tables do not cover."""
    spans = [span for function, span in functions(binary).items()
             if function.startswith(("main.", "runtime.", "os.", "time."))]
    return [address for address in sample_addresses(binary, 1000)
            if any(0 <= address - start < size for start, size in spans)]


@pytest.mark.parametrize("variant", BUILDS)
def test_the_tables_say_what_dwarf_says(variant):
    binary = build_daemon(variant)
    objcopy(binary, "copied/app", "--strip-all", tool="llvm-objcopy")
    addresses = go_addresses(binary)
    named = name(profile_of(binary, addresses), "copied")
    assert_agrees_with_llvm(named, binary, addresses, share=0.99)
    assert named.row["status"] == "lines" and named.mappings[0].has_inline_frames


def test_dwarf_from_go():
    check_against_llvm(place_copy(build_daemon("amd64"), "app"), share=0.99)


def test_without_section_headers():
    binary = build_daemon("arm")
    objcopy(binary, "copied/app", "--strip-sections", tool="llvm-objcopy")
    start, size = functions(binary)["main.parseFrame"]
    named = name(profile_of(binary, range(start, start + size, 4)), "copied")
    assert set(hosts(named)) == {"main.parseFrame"}
    assert "main.checksum" in {lines[0].name for lines in frames(named)}
    host = frames(named)[0][-1]
    assert os.path.basename(host.file) == "daemon.go"
    declaration = DAEMON.read_text().splitlines().index("func parseFrame(x uint32) uint32 {") + 1
    assert host.start_line in (declaration, declaration + 1)


def test_go_s_own_build_id_decides():
    binary = build_daemon("amd64")
    profile = profile_of(binary, [functions(binary)["main.mix"][0]], identity="")
    mapping = profile.samples[0].stack[0].mapping
    identity = run("go", "tool", "buildid", binary).stdout.strip()
    profile.comments = [f"binary-id:go:{identity} {mapping.start:#x} {mapping.file}"]
    Path("copied").mkdir()
    Path("copied/app").symlink_to(build_daemon("pie"))
    assert name(profile, "copied").row["status"] == "build-id-mismatch"
    objcopy(binary, "copied/deep/renamed", "--strip-all", "-R", ".note.gnu.build-id")
    named = name(profile, "copied")
    assert hosts(named) == ["main.mix"] and named.row["verified"]
