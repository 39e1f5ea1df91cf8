"""Lines and inlined frames from real compilers, linkers and packings, beside llvm-symbolizer's."""

import re
import shutil
from pathlib import Path

import pytest

from harness import PROGRAMS, TESTDATA, need, perfport, run
from harness.binaries import (SHAPES_SOURCES, assert_agrees_with_llvm, build, check_against_llvm,
                              frames, functions, hosts, name, objcopy, place_copy, profile_of,
                              sample_addresses)


def build_shapes(output, *flags, compiler="g++"):
    return build(output, *flags, compiler=compiler, sources=SHAPES_SOURCES)


@pytest.mark.parametrize("compiler, flags", [
    ("g++", "-gdwarf-2 -gstrict-dwarf -fno-reorder-blocks-and-partition"),
    ("g++", "-gdwarf-2"), ("g++", "-gdwarf-3 -no-pie"),
    ("g++", "-gdwarf-4 -fuse-ld=gold"), ("g++", "-gdwarf-5 -fuse-ld=mold"),
    ("g++", "-gdwarf64"), ("g++", "-flto"), ("g++", "-gz=zlib"), ("g++", "-gz=zlib-gnu"),
    ("g++", "-fdebug-types-section"), ("g++", "-shared -fPIC -Wl,-Ttext-segment=0x10000000"),
    ("clang++", "-gdwarf-2"), ("clang++", "-gdwarf-4 -fuse-ld=lld"), ("clang++", "-gdwarf-5"),
    ("clang++", "-gdwarf64 -ffunction-sections"),
    ("clang++", "-gline-tables-only"), ("clang++", "-flto=thin -fuse-ld=lld"),
    ("clang++", "-ffunction-sections -fuse-ld=lld -Wl,--gc-sections"),
])
def test_compilers_and_linkers(compiler, flags):
    need(*(f"ld.{linker}" for linker in re.findall(r"-fuse-ld=(\w+)", flags)))
    named = check_against_llvm(build_shapes("app", *flags.split(), compiler=compiler))
    assert "main" in hosts(named)
    mapping = named.mappings[0]
    assert mapping.has_functions and mapping.has_filenames
    assert mapping.has_line_numbers and mapping.has_inline_frames


@pytest.mark.parametrize("architecture", ["armhf", "arm64", "s390x"])
def test_other_architectures(architecture):
    check_against_llvm(TESTDATA / "workload" / architecture / "bin/workload-fp")


@pytest.mark.parametrize("page", [4096, 16384, 65536])
@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_a_debug_file_alone_is_enough(linker, page):
    need(f"ld.{linker}")
    binary = build("app", f"-fuse-ld={linker}", f"-Wl,-z,max-page-size={page}")
    objcopy(binary, "copied/renamed", "--only-keep-debug")
    check_against_llvm(binary, "copied", page=page)


def test_several_executable_segments():
    Path("far.c").write_text('__attribute__((section("far"))) int distant(int x) { return x * 3; }')
    binary = build("app", "far.c", "-Wl,--section-start=far=0x800000")
    objcopy(binary, "copied/app.debug", "--only-keep-debug")
    addresses = [functions(binary)[function][0] for function in ("parse_frame", "distant")]
    for source in (binary, "copied"):
        named = name(profile_of(binary, addresses), source)
        assert len(named.mappings) == 2 and hosts(named) == ["parse_frame", "distant"]


def test_a_library_that_was_moved_after_its_debug_file_was_made():
    """As prelink does. Linking at another base gives the same code at other addresses."""
    flags = ["-shared", "-fPIC", "-Wl,--build-id=0x0123456789abcdef"]
    original = build("original", *flags)
    moved = build("moved", *flags, "-Wl,-Ttext-segment=0x41000000")
    objcopy(original, "copied/app.debug", "--only-keep-debug")
    objcopy(moved, "copied/app", "--strip-all")
    check_against_llvm(moved, "copied")


def test_a_range_list_far_outside_its_section_is_damage():
    binary = build_shapes("app", "-gdwarf-5", "-gdwarf64", "-ffunction-sections",
                          compiler="clang++")
    run("objcopy", "--dump-section", ".debug_rnglists=lists", binary, "unused")
    lists = Path("lists").read_bytes()
    table, count = 20, int.from_bytes(lists[16:20], "little")
    wild = (2**63 + 2**62).to_bytes(8, "little")
    Path("lists").write_bytes(lists[:table] + wild * count + lists[table + 8 * count:])
    objcopy(binary, "copied/app", "--update-section", ".debug_rnglists=lists")
    named = name(profile_of(binary, sample_addresses(binary)), "copied")
    assert "its DWARF is damaged" in named.messages and "main" in hosts(named)


def test_zstd_sections():
    binary = build_shapes("app")
    objcopy(binary, "copied/app", "--compress-debug-sections=zstd")
    assert "ZSTD" in run("readelf", "-tW", "copied/app").stdout
    check_against_llvm(binary, "copied")


def test_functions_have_their_file_and_first_line():
    binary = build("app")
    lines = {line.name: line for lines in frames(check_against_llvm(binary)) for line in lines}
    for function in ("checksum", "parse_frame", "codec_mix"):
        source = Path(lines[function].file).read_text().splitlines()
        assert f"{function}(" in source[lines[function].start_line - 1]


@pytest.mark.parametrize("flags", [[], ["--dwarf-5"]])
def test_dwz(flags):
    need("dwz")
    binary = build_shapes("app")
    place_copy(binary, "copied/app")
    run("dwz", *flags, "-m", "shared", "-M", "/nowhere/shared.debug", "copied/app",
        place_copy(binary, "other"))
    without = name(profile_of(binary, sample_addresses(binary)), "copied")
    assert "/nowhere/shared.debug, which was not found" in without.messages
    assert "main" in hosts(without) and not without.mappings[0].has_inline_frames
    place_copy("shared", "copied/deep/renamed")
    check_against_llvm(binary, "copied")


def build_split(compiler, *flags):
    """Returns the binary, and what is named from it while its .dwo files are where they were."""
    Path("objects").mkdir()
    objects = [f"objects/{source.stem}.o" for source in SHAPES_SOURCES]
    for source, output in zip(SHAPES_SOURCES, objects):
        run(compiler, "-O2", "-g", "-gsplit-dwarf", *flags, "-c", source, "-o", output)
    binary = build("copied/app", compiler=compiler, sources=objects)
    whole = build_shapes("whole", *flags, compiler=compiler)
    addresses = sample_addresses(binary)
    profile = profile_of(binary, addresses)
    named = name(profile, "copied")
    assert functions(whole) == functions(binary)
    assert_agrees_with_llvm(named, whole, addresses)
    return profile, frames(named)


@pytest.mark.parametrize("compiler, version, packager", [
    ("g++", 4, "dwp"), ("g++", 5, None), ("clang++", 4, "llvm-dwp"), ("clang++", 5, "llvm-dwp")])
def test_split_dwarf(compiler, version, packager):
    need(compiler, *[packager] if packager else [])
    profile, expected = build_split(compiler, f"-gdwarf-{version}")
    if packager:
        run(packager, "-e", "copied/app", "-o", "package")
    shutil.move("objects", "moved")
    assert frames(name(profile, "copied:moved")) == expected
    without = name(profile, "copied")
    assert ".dwo, which was not found" in without.messages and "main" in hosts(without)
    if packager:
        assert frames(name(profile, "copied:package")) == expected


@pytest.mark.parametrize("compiler, version, packager", [
    ("g++", 4, "dwp"), ("g++", 5, None), ("clang++", 4, "llvm-dwp"), ("clang++", 5, "llvm-dwp")])
def test_split_dwarf_with_type_units(compiler, version, packager):
    need(compiler, *[packager] if packager else [])
    profile, expected = build_split(compiler, f"-gdwarf-{version}", "-fdebug-types-section")
    perfport("pack", "raw.pb.gz", "--binary-path", "copied", "-o", "store")
    if packager:
        run(packager, "-e", "copied/app", "-o", "package")
    shutil.rmtree("objects")
    assert frames(name(profile, "store")) == expected
    if packager:
        assert frames(name(profile, "copied:package")) == expected


def test_split_dwarf_of_another_build_is_refused():
    profile, _ = build_split("g++")
    for source in SHAPES_SOURCES:
        run("g++", "-O1", "-g", "-gsplit-dwarf", "-c", source, "-o", f"objects/{source.stem}.o")
    named = name(profile, "copied", "--explain")
    assert "split DWARF of other code" in named.messages
    assert all(len(lines) == 1 for lines in frames(named))


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_a_dropped_function_names_nothing(linker):
    """It is larger than the address of the real code, so from 0 it would cover all of that."""
    need(f"ld.{linker}")
    Path("dead.c").write_text(
        "volatile int sink;\n#define T(x) x x x x x x x x\n"
        "void dropped(void) {\n" + "T(T(sink++;))\n" * 40 + "}\n"
        "int main(void) {\n T(sink--;)\n return sink; }\n")
    binary = build("app", "-ffunction-sections", "-Wl,--gc-sections", f"-fuse-ld={linker}",
                   sources=["dead.c"])
    start, size = functions(binary)["main"]
    named = name(profile_of(binary, range(start, start + size)), binary)
    assert "dropped" not in functions(binary) and set(hosts(named)) == {"main"}
    assert {lines[0].line for lines in frames(named)} <= {45, 46, 47}


@pytest.mark.parametrize("mode, total, shift", [
    ("default", "geometry::total", "geometry::operator<<"),
    ("templates", "geometry::total<long>", "geometry::operator<< <long>"),
    ("full", "long geometry::total<long>(geometry::Box<long> const*, int)",
     "bool geometry::operator<< <long>(geometry::Box<long>&, long)"),
    ("none", "_ZN8geometry5totalIlEET_PKNS_3BoxIS1_EEi", "_ZN8geometrylsIlEEbRNS_3BoxIT_EES2_"),
])
def test_demangling_modes(mode, total, shift):
    binary = build_shapes("app", "-fno-ipa-sra")
    named = name(profile_of(binary, sample_addresses(binary)), binary, "--demangle", mode)
    assert {total, shift} <= set(hosts(named))
    assert mode != "default" or "geometry::(anonymous namespace)::order" in hosts(named)


@pytest.mark.parametrize("scheme", [[], ["-Csymbol-mangling-version=v0"]])
def test_rust(scheme):
    need("rustc")
    run("rustc", "-O", "-g", "-Cprefer-dynamic", *scheme, "-o", "app", PROGRAMS / "tally.rs")
    names = set(hosts(check_against_llvm(Path("app"), share=0.99, count=4000)))
    assert {"tally::heaviest", "<alloc::string::String as tally::Weigh>::weigh"} <= names
    assert not any(re.search(r"[0-9a-f]{16}|^_[ZR]", function) for function in names)
