"""Names from symbol tables and PLTs, and for the kernel and its modules."""

import lzma
import re
import resource
import shutil
from pathlib import Path

import pytest

from harness import TESTDATA, need, pprof, run
from harness.binaries import (WORKLOAD_SOURCES, build, build_id, frames, functions, hosts, name,
                              objcopy, profile_of)


def test_sizes_bound_symbols():
    Path("code.s").write_text("""
        .text
        .globl _start
        .type _start, @function
_start: .fill 16, 1, 0x90
        .type outer, @function
outer:  .fill 4, 1, 0x90
label:  .fill 4, 1, 0x90
        .type inner, @function
inner:  .fill 4, 1, 0x90
        .size inner, 4
        .fill 4, 1, 0x90
        .size outer, 16
        .fill 16, 1, 0x90
bare:   .fill 16, 1, 0x90
        .type table, @object
table:  .fill 16, 1, 0
        .size table, 16
        .type last, @function
last:   .fill 16, 1, 0x90
        .section .other, "ax"
        .fill 16, 1, 0x90
""")
    binary = build("app", "-g0", "-nostdlib", "-static", sources=["code.s"])
    expected = {15: "_start", 16: "outer", 21: "outer", 24: "inner", 28: "outer", 32: None,
                63: "bare", 64: None, 95: "last", 96: None}
    start = functions(binary)["_start"][0]
    named = name(profile_of(binary, [start + offset for offset in expected]), binary)
    assert hosts(named) == list(expected.values())


def test_thumb_functions_start_at_even_addresses():
    binary = TESTDATA / "workload/armhf/bin/workload-fp"
    objcopy(binary, "copied/app", "--strip-debug", tool="llvm-objcopy")
    start, size = functions(binary)["main"]
    assert set(hosts(name(profile_of(binary, range(start, start + size, 2)), "copied"))) == {"main"}


def plt_calls(binary, disassembler):
    text = run(disassembler, "-d", binary).stdout
    calls = {int(address, 16): callee
             for address, callee in re.findall(r"^(\w+) <(\w+@plt)>:", text, re.MULTILINE)}
    # mold labels its stubs, and objdump misreads those for i386.
    return calls | {address: f"{label.split('$')[0]}@plt"
                    for label, (address, _) in functions(binary).items() if "$plt" in label}


@pytest.mark.parametrize("flags", [
    "-fuse-ld=bfd", "-fuse-ld=gold", "-fuse-ld=lld", "-Wl,-z,now -no-pie",
    "-fcf-protection -Wl,-z,ibtplt"])
def test_plt_entries(flags):
    binary = build("app", *flags.split())
    calls = plt_calls(binary, "objdump")
    assert "qsort@plt" in calls.values()
    objcopy(binary, "copied/app", "--strip-all")
    for step in (0, 5):
        named = name(profile_of(binary, [address + step for address in calls]), "copied")
        assert hosts(named) == list(calls.values())


@pytest.mark.parametrize("target, linker, flags", [
    ("i686", None, ""), ("i686", None, "-no-pie -fno-pie"), ("i686", None, "-Wl,-z,now"),
    ("i686", "ld.lld", ""), ("i686", "mold", ""), ("riscv64", None, ""), ("riscv64", "mold", "")])
def test_plt_entries_from_cross_compilers(target, linker, flags):
    Path("tools").mkdir()
    if linker:
        need(linker)
        Path("tools/ld").symlink_to(shutil.which(linker))
    binary = build("app", "-Btools", *flags.split(), compiler=f"{target}-linux-gnu-gcc")
    calls = plt_calls(binary, f"{target}-linux-gnu-objdump")
    assert "qsort@plt" in calls.values()
    assert hosts(name(profile_of(binary, list(calls)), binary)) == list(calls.values())


@pytest.mark.parametrize("architecture, address", [
    ("armhf", 0x10504), ("arm64", 0x4006f0), ("s390x", None)])
def test_plt_entries_of_other_architectures(architecture, address):
    binary = TESTDATA / "workload" / architecture / "bin/workload-fp"
    start = functions(binary)["_init"][0]
    addresses = range(start, functions(binary)["main"][0], 2)
    found = dict(zip(addresses, hosts(name(profile_of(binary, addresses), binary))))
    assert {"qsort@plt", "read@plt", "codec_compress@plt"} <= set(found.values())
    assert address is None or (found[address], found[address - 2]) == \
        ("qsort@plt", "open@plt" if architecture == "armhf" else "clock_gettime@plt")


CALLEES = ["puts", "qsort", "getpid", "abort", "strtol"]


def stub_targets(binary, disassembler):
    """Where each uses_NAME function leads, which is the stub of NAME."""
    text = run(disassembler, "-d", binary).stdout
    pattern = r"<uses_(\w+)>:\n(?:.+\n)*?.*\t(?:call|jmp|blx?|b|b\.w)\s+(\w+) <(?!__x86)"
    return {callee: int(target, 16) for callee, target in re.findall(pattern, text)}


def build_callers(target, linker, flags, callees=CALLEES):
    Path("calls.c").write_text("int main(void) { return 0; }\n" + "".join(
        f"int {callee}(); int uses_{callee}(void) {{ return {callee}() + 1; }}\n"
        for callee in callees))
    Path("tools").mkdir()
    if linker:
        need(linker)
        Path("tools/ld").symlink_to(shutil.which(linker))
    return build("app", "-Btools", "-fno-builtin", *flags.split(), compiler=f"{target}-gcc",
                 sources=["calls.c"])


def names_in_plt(binary, search_path):
    spans = re.findall(r" \.i?plt\S* +PROGBITS +(\w+) \w+ (\w+)",
                       run("readelf", "-SW", binary).stdout)
    addresses = [at for start, size in spans
                 for at in range(int(start, 16), int(start, 16) + int(size, 16))]
    return dict(zip(addresses, hosts(name(profile_of(binary, addresses), search_path))))


X86_64, I386, ARM64, ARM = ("x86_64-linux-gnu", "i686-linux-gnu", "aarch64-linux-gnu",
                            "arm-linux-gnueabihf")


@pytest.mark.parametrize("target, linker, flags, size", [
    (X86_64, "ld.lld", "-Wl,-z,retpolineplt", 32),
    (X86_64, "ld.lld", "-Wl,-z,retpolineplt,-z,now", 16),
    (X86_64, "ld.lld", "-Wl,-z,force-ibt", 16), (X86_64, None, "-Wl,-z,ibtplt,-z,now", 16),
    (X86_64, "mold", "", 16), (X86_64, "mold", "-Wl,-z,now", 16),
    (I386, "ld.lld", "-Wl,-z,retpolineplt", 32), (I386, None, "-Wl,-z,ibtplt", 16),
    (I386, "ld.lld", "-no-pie -fno-pie -Wl,-z,retpolineplt", 32),
    (ARM64, None, "-no-pie -Wl,-z,force-bti,-z,pac-plt", 24), (ARM64, "mold", "", 16),
    (ARM64, "ld.lld", "-Wl,-z,force-bti,-z,pac-plt", 20),
    (ARM, None, "-Wl,--long-plt", 16), (ARM, "ld.lld", "", 12), (ARM, "mold", "", 16)])
def test_every_byte_of_a_stub_has_its_callees_name(target, linker, flags, size):
    binary = build_callers(target, linker, flags)
    targets = stub_targets(binary, f"{target}-objdump")
    assert set(targets) == set(CALLEES)
    found = names_in_plt(binary, objcopy(binary, "stripped", "--strip-all", tool="llvm-objcopy"))
    for callee, start in targets.items():
        assert {found[at] for at in range(start, start + size)} == {f"{callee}@plt"}
        assert found.get(start - 1) != f"{callee}@plt"
    assert found[min(found)] is None, "the PLT's header belongs to no callee"


def test_short_stubs_with_a_bnd_prefix():
    """Linkers have stopped making them, so ordinary short ones are rewritten."""
    binary = build_callers(X86_64, None, "")
    Path("calls.c").write_text(Path("calls.c").read_text() + "".join(
        f"void *take_{callee}(void) {{ return {callee}; }}\n" for callee in CALLEES))
    build(binary, "-fno-builtin", "-fPIC", sources=["calls.c"])
    targets = stub_targets(binary, "objdump")
    image = bytearray(binary.read_bytes())
    for start in targets.values():
        assert image[start:start + 2] == b"\xff\x25" and image[start + 6:start + 8] == b"\x66\x90"
        distance = int.from_bytes(image[start + 2:start + 6], "little") - 1
        image[start:start + 8] = b"\xf2\xff\x25" + distance.to_bytes(4, "little") + b"\x90"
    binary.write_bytes(image)
    found = names_in_plt(binary, binary)
    assert [{found[start], found[start + 7]} for start in targets.values()] == \
        [{f"{callee}@plt"} for callee in CALLEES]


def test_the_lazy_half_of_an_ibt_stub_has_its_name():
    binary = build_callers(X86_64, None, "-Wl,-z,ibtplt,-z,lazy")
    found = list(names_in_plt(binary, binary).values())
    lazy, direct = found[16:16 * (1 + len(CALLEES))], found[-16 * len(CALLEES):]
    assert lazy == direct and set(lazy) == {f"{callee}@plt" for callee in CALLEES}


@pytest.mark.parametrize("linker", [None, "ld.gold", "ld.lld", "mold"])
def test_a_static_programs_stubs(linker):
    binary = build_callers(X86_64, linker, "-static", ["strlen", "strcmp", "strspn"])
    targets = stub_targets(binary, "objdump")
    found = names_in_plt(binary, binary)
    assert {callee: found[start] for callee, start in targets.items()} == \
        {callee: f"{callee}@plt" for callee in ("strlen", "strcmp", "strspn")}
    from_labels = names_in_plt(binary, objcopy(binary, "debug", "--only-keep-debug"))
    for names in list(found.values()), list(from_labels.values()):
        assert all(names.count(f"{callee}@plt") <= 16 for callee in targets)
        assert all(label.endswith("@plt") for label in names if label)


def test_a_dollar_sign_alone_does_not_make_a_mapping_symbol():
    Path("code.s").write_text("""
        .globl _start
        .type "$s4Shop5totalyyF", @function
        _start: nop
        "$s4Shop5totalyyF": nop
        "$x.1": nop
        "$sSi5labelyyF": nop
        "$d": nop""")
    binary = build("app", "-g0", "-nostdlib", "-static", sources=["code.s"])
    start = functions(binary)["$s4Shop5totalyyF"][0]
    assert hosts(name(profile_of(binary, range(start, start + 4)), binary)) == \
        ["$s4Shop5totalyyF"] * 2 + ["$sSi5labelyyF"] * 2


def test_long_names_are_demangled_on_a_small_stack():
    long_names = ["_Z1f" + "P" * 4000 + "i", "_Z1f" + "1aI" * 240 + "i" + "E" * 240,
                  "_Z1f" + "i" * 4000]
    Path("code.s").write_text(".globl _start\n_start: nop\n" + "".join(
        f".type {symbol}, @function\n{symbol}: nop\n" for symbol in long_names))
    binary = build("app", "-g0", "-nostdlib", "-static", sources=["code.s"])
    profile = profile_of(binary, [functions(binary)[symbol][0] for symbol in long_names])
    named = name(profile, binary,
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_STACK, (131072, 131072)))
    assert hosts(named) == ["f"] * 3
    full = name(profile, binary, "--demangle", "full",
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_STACK, (131072, 131072)))
    assert hosts(full) == hosts(name(profile, binary, "--demangle", "full"))
    assert hosts(full)[1].startswith("f(a<a<")


def test_mini_debug_info():
    binary = build("app")
    inner = objcopy(objcopy(binary, "debug", "--only-keep-debug"), "inner", "--strip-debug")
    Path("inner.xz").write_bytes(lzma.compress(inner.read_bytes()))
    objcopy(binary, "copied/app", "--strip-all", "--add-section", ".gnu_debugdata=inner.xz")
    named = name(profile_of(binary), "copied")
    assert hosts(named) == ["parse_frame"] and named.row["status"] == "symbols"


def test_dynamic_symbols_do_not_cover_hidden_functions():
    binary = build("app", "-shared", "-fPIC")
    objcopy(binary, "copied/app", "--strip-all")
    addresses = [functions(binary)[function][0] for function in ("codec_compress", "codec_mix")]
    named = name(profile_of(binary, addresses), "copied")
    assert hosts(named) == ["codec_compress", None] and named.row["status"] == "stripped"


def one_frame(mapping, address):
    return pprof.Profile(samples=[pprof.Sample([pprof.Location(mapping, address)], [1])])


def test_a_vmlinux_with_kaslr_undone():
    text = 0xffffffff81000000
    binary = build("copied/boot/renamed", "-nostdlib", "-static", "-fno-pie", "-mcmodel=kernel",
                   f"-Wl,-Ttext={text:#x},--defsym=_text={text:#x},-e,codec_mix",
                   sources=WORKLOAD_SOURCES[1:])
    address = functions(binary)["codec_compress"][0]

    def named_at(slide, offset):
        mapping = pprof.Mapping(text + slide, text + slide + 0x100000, offset,
                                "[kernel.kallsyms]_text", build_id(binary))
        return name(one_frame(mapping, address + slide), "copied")

    named = named_at(0x1e00000, text + 0x1e00000)
    assert hosts(named) == ["codec_compress"] and frames(named)[0][0].line
    hidden = named_at(0x1e00000, 0)
    assert hosts(hidden) == [None] and "kptr_restrict" in hidden.messages


@pytest.mark.parametrize("target", ["x86_64", "arm", "s390x"])
@pytest.mark.parametrize("is_compressed", [False, True])
def test_a_module_is_laid_out_as_the_kernel_does(target, is_compressed):
    need("clang", "ld.lld", "llvm-readelf")
    Path("module.c").write_text(
        '__attribute__((section(".init.text"))) int start_up(int x) { return x * 7; }\n'
        'int first(int x) { return x * 3; }\n'
        '__attribute__((section(".text.unlikely"), aligned(64))) int rare(int x) { return -x; }\n'
        '__asm__(".section .note.gnu.build-id, \\"a\\", %note\\n.long 4, 4, 3\\n"\n'
        '        ".asciz \\"GNU\\"\\n.byte 1, 2, 3, 4\\n");\n')
    run("clang", f"--target={target}-linux-gnu", "-O2", "-g", "-c", "module.c", "-o", "my-fs.ko")
    Path("copied/fs").mkdir(parents=True)
    contents = Path("my-fs.ko").read_bytes()
    Path("copied/fs/my-fs.ko.xz" if is_compressed else "copied/renamed").write_bytes(
        lzma.compress(contents) if is_compressed else contents)
    mapping = pprof.Mapping(0xbf000400, 0xbf004000, 0, "[my_fs]", "01020304")
    for offset, function, line in [(0, "first", 2), (64, "rare", 3)]:
        [[found]] = frames(name(one_frame(mapping, mapping.start + offset), "copied"))
        assert (found.name, found.line) == (function, line)
