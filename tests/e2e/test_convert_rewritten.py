"""What other tools leave in a recording: unwound chains, injected files and a kallsyms."""

import os
from pathlib import Path

import pytest

from harness import need, run
from harness.binaries import build_id, code_segments, functions
from harness.converting import convert, small_process, stacks, symbolize
from harness.perfdata import KERNEL, Recording
from harness.simpleperf import Simpleperf

TEXT = 0xffffffff81000000
# The target, the instruction that calls, and the size of that and of a nop.
CALLS = {"x86_64": ("x86_64-linux-gnu", "call", 5, 1), "aarch64": ("aarch64-linux-gnu", "bl", 4, 4),
         "armv7l": ("thumbv7-linux-gnueabihf", "bl", 4, 2)}


def three_functions(recording, architecture):
    """Maps them, and returns the leaf's address and the two return addresses."""
    need("clang", "ld.lld")
    target, call, call_size, nop_size = CALLS[architecture]
    Path("app.s").write_text(".globl _start\n" + "".join(
        f".type {name},%function\n{name}: nop; nop; {call} {callee}; nop; nop\n"
        f".size {name},.-{name}\n"
        for name, callee in [("_start", "outer"), ("outer", "inner"), ("inner", "inner")]))
    run("clang", f"--target={target}", "-nostdlib", "-static", "-fuse-ld=lld",
        "-Wl,--build-id,-z,separate-code", "app.s", "-o", "app")
    segment = code_segments("app")[0]
    recording.map(10, segment.address, 0x1000, "/bin/app", segment.offset, build_id("app"))
    starts = {name: start & ~(architecture == "armv7l")
              for name, (start, _) in functions("app").items()}
    after_call = 2 * nop_size + call_size
    return starts["inner"], [starts["outer"] + after_call, starts["_start"] + after_call]


def names_with_binary(recording):
    return [sample.names for sample in symbolize(recording, "--binary-path", "app").samples]


@pytest.mark.parametrize("writer", [Recording, Simpleperf])
@pytest.mark.parametrize("architecture, step", [
    ("x86_64", 1), ("aarch64", 1), ("aarch64", 2), ("aarch64", 4), ("armv7l", 1)])
def test_callers_that_are_already_in_their_calls(writer, architecture, step):
    recording = writer(architecture=architecture)
    leaf, returns = three_functions(recording, architecture)
    recording.sample(10, leaf, *(address - step for address in returns))
    assert names_with_binary(recording) == [["inner", "outer", "_start"]]


def test_one_such_address_among_return_addresses_is_still_false():
    recording = Recording()
    leaf, (outer, start) = three_functions(recording, "x86_64")
    recording.sample(10, leaf, outer, start - 1)
    assert names_with_binary(recording) == [["inner", "outer", "[truncated]"]]


@pytest.mark.parametrize("mode", [0o100644, 0o100600])
def test_an_injected_file_is_code_whatever_its_mode(mode):
    recording = small_process()
    recording.map(10, 0x9c040, 0x100, "/tmp/jitted-10-1.so", 0x80, protection=mode)
    recording.sample(10, 0x9c050)
    assert stacks(convert(recording)) == {"jitted-10-1.so+90": 1}


def kcore_directory(kallsyms):
    recording = small_process()
    recording.map_kernel(TEXT, 0x10000)
    recording.map_kernel(TEXT + 0x100000, 0x1000, "[wifi]", 0)
    recording.sample(10, TEXT + 0x100010, TEXT + 0x110, mode=KERNEL)
    os.makedirs("kcore.data/kcore_dir")
    Path("kcore.data/kcore_dir/kallsyms").write_text(kallsyms)
    return recording.write("kcore.data/data")


def test_the_kallsyms_of_kcore_names_the_kernel():
    header = kcore_directory(f"{TEXT:x} T _text\n{TEXT + 0x100:x} T schedule\n"
                             f"{TEXT + 0x200:x} T other\n{TEXT + 0x100000:x} t send\t[wifi]\n")
    for path in header.parent, header:
        assert convert(path).samples[0].names == ["send", "schedule"]


def test_a_useless_one_is_only_a_warning():
    profile = convert(kcore_directory("0000000000000000 T _text\n").parent)
    assert profile.samples[0].names == [None, None] and "kcore_dir/kallsyms" in profile.messages


def test_a_kernel_id_in_a_mapping_tells_another_machine_from_this_one():
    recording = small_process()
    recording.features[3] = recording.string(os.uname().nodename)
    recording.features[4] = recording.string(os.uname().release)
    recording.map(2**32 - 1, TEXT, 0x10000, "[kernel.kallsyms]_text", TEXT, "cc" * 20, mode=KERNEL)
    pid = os.getpid()
    recording.map(pid, 0x9c000, 0x1000, "//anon")
    recording.sample(pid, 0x9c010)
    recording.sample(10, TEXT + 0x110, mode=KERNEL)
    stale = Path(f"/tmp/perf-{pid}.map")
    stale.write_text("9c000 100 of_another_machine\n")
    try:
        profile = convert(recording)
    finally:
        stale.unlink()
    assert profile.leaves() == {None: 2}
    assert "cc" * 20 in {mapping.build_id for mapping in profile.mappings}
