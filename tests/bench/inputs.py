"""The benchmarks' inputs and peers, each made once and kept."""

import random
import re
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from harness import ROOT, pprof, run
from harness.binaries import build_id

FOLDER = ROOT / "build/bench"
RECORD = ["perf", "record", "-q", "-N", "-e", "cpu-clock"]
REGEX_PROGRAM = """
#include <regex>
template <class Text> bool search(const Text &pattern, const Text &text) {
    std::basic_regex<typename Text::value_type> compiled(pattern);
    return std::regex_match(text, compiled) || std::regex_replace(text, compiled, text).empty();
}
template bool search(const std::string &, const std::string &);
template bool search(const std::wstring &, const std::wstring &);
"""


def kept(name: str, make: Callable[[Path], object]) -> Path:
    path = FOLDER / name
    if not path.exists():
        print(f"(making {path.relative_to(ROOT)})", flush=True)
        FOLDER.mkdir(parents=True, exist_ok=True)
        partial = FOLDER / f"{name}.partial"
        make(partial)
        partial.rename(path)
    return path


def go_build() -> Path:
    def make(path: Path) -> None:
        with tempfile.TemporaryDirectory() as cache:
            run(*RECORD, "-F", 14000, "-g", "-o", path, "go", "build", "-a", "std",
                env={"GOCACHE": cache}, timeout=1800, cwd=cache)
    return kept("go-build.data", make)


def regex_compile() -> Path:
    return kept("regex-compile.data", lambda path: run(
        *RECORD, "-F", 2000, "--call-graph", "dwarf,16384", "-o", path, "g++", "-O2",
        "-xc++", "-c", "-o", "/dev/null", "-", input=REGEX_PROGRAM.encode(), timeout=600))


def short_processes(count: int) -> Path:
    return kept(f"processes-{count}.data", lambda path: run(
        *RECORD, "-F", 4000, "-g", "-o", path, "sh", "-c",
        f"for i in $(seq {count}); do /bin/true; done", timeout=600))


def libjvm() -> tuple[Path, Path]:
    """The library and its debug file."""
    library = next(Path("/usr/lib/jvm").glob("java-17-openjdk-*/lib/server/libjvm.so"))
    digits = build_id(library)
    return library, Path(f"/usr/lib/debug/.build-id/{digits[:2]}/{digits[2:]}.debug")


def code_addresses(library: Path, count: int) -> list[int]:
    """Spread evenly over .text, whose addresses are its file offsets."""
    text = re.search(r"\.text +PROGBITS +(\w+) (\w+) (\w+)", run("readelf", "-SW", library).stdout)
    assert text and int(text[1], 16) == int(text[2], 16)
    start = int(text[1], 16)
    return random.Random(1).sample(range(start, start + int(text[3], 16)), count)


def samply() -> Path | None:
    if found := shutil.which("samply"):
        return Path(found)
    prefix = FOLDER / "samply"
    if not prefix.exists() and shutil.which("micromamba"):
        run("micromamba", "create", "-q", "-y", "-p", prefix, "-c", "conda-forge", "samply",
            timeout=600)
    return prefix / "bin/samply" if prefix.exists() else None


def gimli() -> Path:
    """A driver for gimli's addr2line crate, built from Debian's packages alone."""
    def make(path: Path) -> None:
        with tempfile.TemporaryDirectory() as folder:
            shutil.copytree(ROOT / "tests/bench/programs/gimli", folder, dirs_exist_ok=True)
            run("cargo", "build", "--release", "--offline",
                "--config", 'source.crates-io.replace-with="debian"',
                "--config", 'source.debian.directory="/usr/share/cargo/registry"',
                cwd=folder, timeout=900)
            shutil.copy(Path(folder, "target/release/gimli-lines"), path)
    return kept("gimli-lines", make)


def bare_profile(library: Path, count: int) -> Path:
    """One sample at each of code_addresses."""
    addresses = code_addresses(library, count)
    mapping = pprof.Mapping(0, max(addresses) + 1, 0, str(library), build_id(library))
    return kept(f"{build_id(library)}-{count}.pb.gz", lambda path: pprof.write(pprof.Profile(
        samples=[pprof.Sample([pprof.Location(mapping, address)], [1]) for address in addresses]),
        path))
