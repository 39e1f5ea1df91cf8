"""Writes each fuzzer's first inputs, from the project's own test data. Usage: seeds.py FOLDER"""

import contextlib
import gzip
import itertools
import re
import struct
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import TESTDATA, perfport, run
from harness.converting import WORKLOAD, small_process
from harness.packages import KINDS
from harness.perfdata import KERNEL, KERNEL_PID, USUAL, Event, Field, Recording, padded
from harness.simpleperf import FIELDS, JIT_METHOD, Simpleperf
from harness.waits import OFF_CPU, SUMMED, wait

CODE = 0x7f0000000000
TEXT = 0xffffffff81000000


def busy_recording(order: str, architecture: str) -> Recording:
    fields = USUAL | Field.IDENTIFIER
    events = [Event(fields=fields | Field.READ, read_format=0b1100),
              Event("cpu_core/cycles/", 0, id=2, branch_type=1 << 11, user_registers=2**33 - 1,
                    fields=Field(2**25 - 1) & ~Field.READ & ~Field.WEIGHT)]
    recording = small_process(*events, order=order, architecture=architecture)
    recording.map_kernel(TEXT, 0x4000)
    recording.map(10, CODE, 2 << 20, "//anon")
    recording.map(10, 0x9000, 0x1000, "[vdso]")
    recording.list_build_id("/bin/app", "ab" * 8)
    recording.fork(11, 10)
    recording.side(17, recording.pack("QIHH", TEXT + 0x8000, 0x100, 1, 0) + padded("bpf_prog"))
    recording.side(19, recording.words([7]) + padded("/docker/" + "a" * 64))
    for kind in range(1, 5):
        recording.note(kind, KERNEL_PID if kind == 1 else 10, CODE, 0x100, "unwind", "/bin/app")
    recording.sample(10, TEXT + 8, TEXT + 0x8010, mode=KERNEL, counters=[2, 5, 1, 6, 2])
    recording.end_round()
    for leaf in CODE + 8, 0x9010:
        recording.sample(11, leaf, 0x401234, event=events[1], branches=[(0x401000, CODE)],
                         registers=[leaf] * 33, memory=bytes(64), cgroup=7)
    recording.side(2, recording.words([1, 3]))
    recording.exit(11)
    return recording


def android_recording(has_messages: bool) -> Recording:
    switch = Event("sched:sched_switch", 2, 91, id=2, fields=FIELDS)
    recording = Simpleperf(Event(fields=FIELDS), switch, has_messages=has_messages,
                           trace_offcpu="true")
    recording.store_kallsyms(f"{TEXT:x} T schedule\n", 16)
    recording.map_kernel(TEXT, 0x4000, "[kernel.kallsyms]_stext", 0)
    for kind, path in enumerate(["[kernel.kallsyms]", "/a.ko", "/jit", "/a.dex", "perf-10.map"]):
        recording.carry(path, [(CODE, 0x100, "name")], kind)
    recording.map(10, CODE, 0x100, "/jit", protection=JIT_METHOD)
    recording.map(10, 0x9000, 0x1000, "/a.dex", CODE, protection=1)
    recording.features[134] = b"".join(recording.records[-2:])
    recording.raw(32774, recording.words([1, 1, 3]))
    recording.sample(10, TEXT + 8, CODE, mode=KERNEL, event=switch)
    recording.switch(10, None)
    recording.sample(10, CODE, 0x9010)
    return recording


def waiting_recording() -> Recording:
    recording = small_process(OFF_CPU)
    for time in None, SUMMED:
        wait(recording, 10, 1000, 0x401100, 0x401200, time=time)
    return recording


def recordings() -> Iterator[bytes]:
    yield from (android_recording(has_messages).as_file() for has_messages in (False, True))
    yield waiting_recording().as_file()
    yield from (path.read_bytes() for path in WORKLOAD.glob("*/fp.perf.data"))
    yield from (path.read_bytes()[:50000] for path in TESTDATA.glob("released/*/*.data"))
    for order, architecture in ("<", "x86_64"), (">", "s390x"), ("<", "aarch64"):
        recording = busy_recording(order, architecture)
        yield from (recording.as_file(), recording.as_pipe(), gzip.compress(recording.as_pipe()))
        recording.compress(100, 83)
        yield recording.as_pipe()


def profiles() -> Iterator[bytes]:
    for path in WORKLOAD.glob("*/fp.perf.data"):
        packed = perfport("symbolize", path, "--binary-path", path.parent, "-o-", text=False).stdout
        yield from (packed, gzip.decompress(packed))


def go_programs(folder: Path) -> Iterator[bytes]:
    (folder / "tiny.go").write_text("package main\nfunc main() { println(1) }\n")
    for architecture in "arm", "amd64":
        run("go", "build", "-ldflags=-s -w", "-o", folder / "tiny", folder / "tiny.go",
            env={"GOARCH": architecture})
        yield (folder / "tiny").read_bytes()


def with_split_dwarf(binary: Path, split: Path) -> bytes:
    """The fuzzer takes one file as both."""
    for name in re.findall(r"\.debug_(?:\w+\.dwo|cu_index)", run("readelf", "-SW", split).stdout):
        run("llvm-objcopy", f"--dump-section={name}={binary}.part", split, f"{binary}.unused")
        run("llvm-objcopy", f"--add-section={name}={binary}.part", binary)
    return binary.read_bytes()


def dwarf_programs(folder: Path) -> Iterator[bytes]:
    yield from (path.read_bytes() for path in WORKLOAD.glob("*/bin/libcodec-fp.so"))
    (folder / "tiny.cc").write_text("""
        namespace space { struct Box { volatile int n; int get() { return n * n; } int sum(); }; }
        int space::Box::sum() { int s = 0; while (n) { int t = get(); s += t + get(); } return s; }
        __attribute__((cold)) int rare(space::Box *box) { return box->get() + 1; }""")
    for compiler, flags in itertools.product(("gcc", "clang"), (
            "-gdwarf-2 -gstrict-dwarf", "-gdwarf-4", "-gdwarf-5", "-gdwarf-5 -gdwarf64",
            "-gdwarf-4 -gsplit-dwarf", "-gdwarf-5 -gsplit-dwarf")):
        run(compiler, "-O2", "-g", "-fPIC", *flags.split(), "-c", "tiny.cc", cwd=folder)
        link = (compiler, "-shared", "-nostdlib", "-Wl,-N", "-o", "tiny", "tiny.o")
        run(*link, cwd=folder)
        if "split" not in flags:
            yield (folder / "tiny").read_bytes()
            continue
        yield with_split_dwarf(folder / "tiny", folder / "tiny.dwo")
        if compiler == "clang":
            run(*link, cwd=folder)
            run("llvm-dwp", "-o", "tiny.dwp", "tiny.dwo", cwd=folder)
            yield with_split_dwarf(folder / "tiny", folder / "tiny.dwp")


def jitdumps() -> Iterator[bytes]:
    for order in "<>":
        yield (struct.pack(order + "6I2Q", 0x4a695444, 1, 40, 62, 0, 1, 5, 0) +
               struct.pack(order + "IIQII4Q8s", 0, 64, 6, 1, 1, CODE, CODE, 4, 0, b"hot") +
               struct.pack(order + "IIQII5Q", 1, 64, 7, 1, 1, CODE, CODE, CODE + 64, 4, 0))


def archives() -> Iterator[bytes]:
    start = (WORKLOAD / "arm64/bin/libcodec-fp.so").read_bytes()[:700]
    for kind in ("xz.deb", "zstd.rpm", "alpine.apk", "app.zip", "app.7z", "app.cab", "bin.cpio",
                 "initrd-lz4", "initrd-joined", "uInitrd", "tar-lzip", "tar-lzma", "tar-compress"):
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            Path("root/lib").mkdir(parents=True)
            Path("root/lib/library").write_bytes(start)
            KINDS[kind](kind)
            contents = Path(kind).read_bytes()
        yield contents


def texts(text: str) -> Iterator[bytes]:
    yield from (text.encode(), text.replace("\n", "\r\n").encode("utf-16"))


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    seeds = {
        "recording": recordings(), "profile": profiles(), "go_tables": go_programs(folder),
        "unwind": (path.read_bytes() for path in WORKLOAD.glob("*/bin/*")),
        "dwarf": dwarf_programs(folder), "archive": archives(),
        "jitdump": jitdumps(), "perf_map": texts(f"{CODE:x} 40 JS:*hot a.js:1\n0x10 0x20 b\n"),
        "kallsyms": texts(f"{TEXT:x} T _text\n{TEXT + 64:x} W idle\n{TEXT + 512:x} D data\n"
                          f"{TEXT + 4096:x} t open\t[snd]\n")}
    for target, inputs in seeds.items():
        (folder / target).mkdir(exist_ok=True)
        for number, contents in enumerate(inputs):
            (folder / target / f"seed-{number}").write_bytes(contents)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
