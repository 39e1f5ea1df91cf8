"""Building binaries, making profiles of chosen addresses in them, and checking the names."""

import json
import os
import random
import re
import struct
from collections import namedtuple
from pathlib import Path

from . import PROGRAMS, TESTDATA, need, perfport, pprof, run

WORKLOAD_SOURCES = [TESTDATA / "workload/src/workload.c", TESTDATA / "workload/src/codec.c"]
SHAPES_SOURCES = [PROGRAMS / "shapes.cc", PROGRAMS / "shapes_main.cc"]
LOAD_ADDRESS = 0x55550000

Segment = namedtuple("Segment", "offset address size")


def build(output, *flags, compiler="gcc", sources=WORKLOAD_SOURCES):
    need(compiler)
    Path(output).parent.mkdir(parents=True, exist_ok=True)
    run(compiler, "-O2", "-g", "-Wl,--build-id", *flags, "-o", output, *sources)
    return Path(output)


def objcopy(source, output, *flags, tool="objcopy"):
    need(tool)
    Path(output).parent.mkdir(parents=True, exist_ok=True)
    run(tool, *flags, source, output)
    return Path(output)


def place_copy(source, destination):
    Path(destination).parent.mkdir(parents=True, exist_ok=True)
    Path(destination).write_bytes(Path(source).read_bytes())
    return Path(destination)


def build_id(path):
    found = re.search(r"Build ID: (\w+)", run("readelf", "-n", path, status=None).stdout)
    return found[1] if found else ""


def section(path, name):
    """Where a section is in the file, as a slice."""
    found = re.search(rf" {re.escape(name)} +\w+ +\w+ (\w+) (\w+)",
                      run("readelf", "-SW", path).stdout)
    return slice(int(found[1], 16), int(found[1], 16) + int(found[2], 16))


def functions(path):
    """Each function's address and size, by name."""
    rows = (line.split(None, 7) for line in run("readelf", "-sW", path).stdout.splitlines())
    mask = ~1 if "Machine: ARM" in " ".join(run("readelf", "-h", path).stdout.split()) else ~0
    return {row[7]: (int(row[1], 16) & mask, int(row[2], 0)) for row in rows
            if len(row) == 8 and row[3] == "FUNC" and row[6] != "UND"}


def sample_addresses(path, count=1500):
    """Addresses inside functions, the same ones on every run."""
    spans = sorted({span for span in functions(path).values() if span[0] and span[1]})
    generator = random.Random(1)
    chosen = generator.choices(spans, [size for _, size in spans], k=count)
    return sorted({start + generator.randrange(size) for start, size in chosen})


def code_segments(path):
    text = run("readelf", "-lW", path).stdout
    return [Segment(*(int(number, 16) for number in row))
            for row in re.findall(r"LOAD +(\w+) (\w+) \w+ \w+ (\w+) R.E", text)]


def is_position_independent(path):
    with open(path, "rb") as file:
        header = file.read(18)
    return struct.unpack("<H" if header[5] == 1 else ">H", header[16:])[0] == 3


def profile_of(binary, addresses=None, path="/opt/device/app", identity=None, page=4096):
    """One sample at each link-time address, mapped as the kernel would map the binary."""
    bias = LOAD_ADDRESS if is_position_independent(binary) else 0
    identity = build_id(binary) if identity is None else identity
    mappings = {segment: pprof.Mapping(bias + (segment.address & -page),
                                       bias + ((segment.address + segment.size + page - 1) & -page),
                                       segment.offset & -page, path, identity)
                for segment in code_segments(binary)}
    if addresses is None:
        addresses = [functions(binary)["parse_frame"][0]]
    return pprof.Profile(samples=[
        pprof.Sample([pprof.Location(mapping, bias + address)], [1])
        for address in addresses for segment, mapping in mappings.items()
        if 0 <= address - segment.address < segment.size])


def name(profile, search_path, *flags, **options):
    """The symbolized profile, with its `messages`, its `coverage` and that one's first `row`."""
    result = perfport("symbolize", pprof.write(profile, "raw.pb.gz"), "-o", "named.pb.gz",
                      "--binary-path", search_path, "--coverage", "coverage.json", *flags,
                      **options)
    named = pprof.read("named.pb.gz")
    named.messages = result.stderr
    named.coverage = json.loads(Path("coverage.json").read_text())
    named.row = (named.coverage["binaries"] or [None])[0]
    return named


def hosts(profile):
    """The function that was not inlined, for each sample's leaf."""
    return [sample.stack[0].lines[-1].name if sample.stack[0].lines else None
            for sample in profile.samples]


def frames(profile):
    return [sample.stack[0].lines for sample in profile.samples]


def _comparable(frame_list):
    """llvm-symbolizer takes the outermost name from any alias or clone in the symbol table."""
    return [(function if depth < len(frame_list) - 1 else None, os.path.basename(file), line)
            for depth, (function, file, line) in enumerate(frame_list)]


def llvm_frames(binary, addresses):
    need("llvm-symbolizer")
    text = run("llvm-symbolizer", "--obj", binary, "--output-style=JSON", "--no-demangle",
               input="".join(f"{address:#x}\n" for address in addresses).encode()).stdout
    return [[(frame["FunctionName"], frame["FileName"] if frame["Line"] else "", frame["Line"])
             for frame in json.loads(line)["Symbol"]] for line in text.splitlines()]


def assert_agrees_with_llvm(named, reference, addresses, share=1.0):
    """Lines and inlined frames equal llvm-symbolizer's on this share of the addresses."""
    ours = [[(line.system_name, line.file if line.line else "", line.line) for line in lines]
            for lines in frames(named)]
    theirs = llvm_frames(reference, addresses)
    assert len(ours) == len(theirs) == len(addresses)
    assert any(len(frame_list) > 1 for frame_list in theirs), "the reference has no inlined frames"
    different = [(hex(address), one, other) for address, one, other in zip(addresses, ours, theirs)
                 if _comparable(one) != _comparable(other)]
    assert len(different) <= (1 - share) * len(addresses), \
        f"{len(different)} of {len(addresses)} differ, such as {different[0]}"
    return different


def check_against_llvm(binary, search_path=None, share=1.0, count=1500, **placement):
    addresses = sample_addresses(binary, count)
    named = name(profile_of(binary, addresses, **placement), search_path or binary)
    named.differences = assert_agrees_with_llvm(named, binary, addresses, share)
    return named
