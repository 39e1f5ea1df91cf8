"""Binaries that a tool has rewritten after linking, and which keep their build IDs."""

import shutil
from pathlib import Path

import pytest

from harness import need, pprof, run
from harness.binaries import (build, build_id, code_segments, functions, hosts, name, objcopy,
                              place_copy, profile_of)
from harness.converting import build_workload, perf_record, symbolize
from harness.recording import passes_through

LONG_PATH = "/opt/vendor" + "/lib" * 2000
PATCHES = [["--set-rpath", "/opt/vendor/lib"], ["--set-rpath", LONG_PATH],
           ["--add-needed", "libm.so.6"]]


def write_many_functions():
    """Pages of them, so that an address that is a page off still lands in one."""
    Path("many.c").write_text("volatile long s;\nint main(void) { return 0; }\n" + "".join(
        f"void f{i}(void) {{ s += {i}; s *= 3; s ^= {i + 7}; }}\n" for i in range(400)))
    return "many.c"


def chosen_functions(binary):
    return {key: start for key, (start, _) in functions(binary).items()
            if key in ("f1", "f200", "f399")}


def ways_to_give(original, ran):
    need("eu-strip")
    run("eu-strip", "-o", "unused", "-f", "by-elfutils", original)
    return [original, objcopy(original, "by-objcopy", "--only-keep-debug"), "by-elfutils",
            f"{ran}:by-objcopy", f"{original}:{ran}"]


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
@pytest.mark.parametrize("kind", ["-no-pie", "-pie", "-shared"])
def test_names_hold_after_patchelf(linker, kind):
    need("patchelf", f"ld.{linker}")
    original = build("original", "-fPIC", kind, f"-fuse-ld={linker}",
                     sources=[write_many_functions()])
    chosen = chosen_functions(original)
    paths = ways_to_give(original, "ran")
    for patch in PATCHES:
        ran = objcopy(original, "ran", "--strip-all")
        run("patchelf", *patch, ran)
        assert kind != "-no-pie" or code_segments(ran) != code_segments(original)
        for path in paths:
            assert hosts(name(profile_of(ran, chosen.values()), path)) == list(chosen), path


def test_position_independent_code_that_moved_in_its_file_is_placed_by_its_size():
    original = build("original", sources=[write_many_functions()])
    chosen = chosen_functions(original)
    profile = profile_of(original, chosen.values())
    profile.samples[0].stack[0].mapping.offset += 0x1000
    for path in original, objcopy(original, "debug", "--only-keep-debug"):
        assert hosts(name(profile, path)) == list(chosen)


@pytest.mark.parametrize("kind", ["-no-pie", "-pie"])
def test_code_that_was_laid_out_afresh_is_named_only_from_the_file_that_ran(kind):
    """As an optimizer that keeps the ID would leave it: the same functions, elsewhere."""
    flags = [kind, "-Wl,--build-id=0x0123456789abcdef"]
    original = build("original", *flags, sources=[write_many_functions()])
    rewritten = build("rewritten", *flags, "-g0", "-falign-functions=128",
                      "-Wl,--section-start=.init=0x800000", sources=["many.c"])
    chosen = chosen_functions(rewritten)
    profile = profile_of(rewritten, chosen.values())
    named = name(profile, original)
    assert hosts(named) == [None] * 3 and "is not laid out as the file that ran" in named.messages
    assert hosts(name(profile, f"{original}:{rewritten}")) == list(chosen)


@pytest.mark.parametrize("method, flags", [("dwarf", []), ("fp", ["-fno-omit-frame-pointer"])])
def test_stacks_hold_after_patchelf(method, flags):
    need("patchelf")
    ran = build_workload("-no-pie", *flags)
    place_copy(ran, "build/workload")
    run("strip", ran)
    run("patchelf", *PATCHES[0], ran)
    perf_record("-e", "cpu-clock", "-F", 1000, "--call-graph", method, ran, 1)
    shutil.move(ran, "gone")
    profile = symbolize("perf.data", "--binary-path", "build")
    assert profile.count(passes_through("checksum", "main")) == \
        profile.count(passes_through("checksum")) > 0


@pytest.mark.parametrize("start", [0, 0x7f0000000000])
def test_a_made_up_mapping_from_the_files_start_to_its_last_address(start):
    library = build("library", "-fPIC", "-shared", sources=[write_many_functions()])
    address = chosen_functions(library)["f1"]
    mapping = pprof.Mapping(start, start + address + 1, 0, "/lib/library", build_id(library))
    profile = pprof.Profile(samples=[pprof.Sample([pprof.Location(mapping, start + address)], [1])])
    assert hosts(name(profile, library)) == ["f1"]
