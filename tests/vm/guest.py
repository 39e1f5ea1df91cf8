"""Booting Debian's kernel for another architecture, with the static program and its targets."""

import lzma
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from harness import PERFPORT, PROGRAMS, ROOT, TESTDATA, run
from harness.go_scenes import GOROUTINES

HERE = Path(__file__).parent
BUILD = PERFPORT.parent
# In the order of their dependencies. Each kernel has some of them built in, or has no need of them.
MODULES = ("virtio", "virtio_ring", "virtio_mmio", "netfs", "fscache", "9pnet", "9pnet_virtio",
           "9p", "loop", "crc16", "crc32c_generic", "mbcache", "jbd2", "ext4")


@dataclass(frozen=True)
class Guest:
    architecture: str
    triplet: str
    kernel_package: str
    qemu: tuple[str, ...]
    go_architecture: str
    workload_with_tables: str
    release: str = ""  # The Debian release whose kernel it boots, if not this machine's.

    @property
    def name(self) -> str:
        return f"{self.architecture}-{self.release}" if self.release else self.architecture

    @property
    def folder(self) -> Path:
        return BUILD / f"guest-{self.name}"

    @property
    def results(self) -> Path:
        return self.folder / "results"

    @property
    def libraries(self) -> Path:
        return Path("/usr") / self.triplet / "lib"

    @property
    def workloads(self) -> Path:
        return TESTDATA / "workload" / self.architecture / "bin"

    @property
    def binary_path(self) -> str:
        """What a laptop would have: the files before they were stripped."""
        return f"{self.workloads}:{self.folder / 'built'}:{self.libraries}"


ARCHITECTURES = (
    Guest("armhf", "arm-linux-gnueabihf", "linux-image-armmp",
          ("qemu-system-arm", "-cpu", "cortex-a15"), "arm", "exidx"),
    Guest("arm64", "aarch64-linux-gnu", "linux-image-arm64",
          ("qemu-system-aarch64", "-cpu", "cortex-a53"), "arm64", "dwarf"),
)
# bullseye has Linux 5.10, and trixie 6.12.
GUESTS = {guest.name: guest for guest in (
    replace(architecture, release=release)
    for architecture in ARCHITECTURES for release in ("", "bullseye", "trixie"))}


def _compile(guest: Guest, source: str, output: Path, *flags: str) -> None:
    run(f"{guest.triplet}-gcc", "-O2", "-g", "-funwind-tables", "-pthread", *flags,
        PROGRAMS / source, "-o", output)


def _compile_go(guest: Guest, source: Path, output: Path) -> None:
    run("go", "build", "-trimpath", "-ldflags", "-s -w", "-o", output, source,
        env={"GOARCH": guest.go_architecture, "GOARM": "7", "GOCACHE": BUILD / "test-cache/go"})


def _add_programs(guest: Guest, root: Path, with_armhf: bool) -> None:
    built, programs = guest.folder / "built", root / "usr/local/bin"
    built.mkdir(exist_ok=True)
    _compile(guest, "scenes.c", built / "scenes")
    _compile(guest, "waits.c", built / "waits")
    _compile(guest, "confine.c", programs / "confine")
    for source in (TESTDATA / "workload/src/daemon.go", GOROUTINES):
        _compile_go(guest, source, built / source.stem)
        shutil.copy(built / source.stem, programs)
    stripped = {
        "bin/scenes": built / "scenes",
        "bin/waits": built / "waits",
        "bin/bystander": built / "scenes",
        "bin/workload-dwarf": guest.workloads / "workload-dwarf",
        "bin/workload-tables": guest.workloads / f"workload-{guest.workload_with_tables}",
        **{f"lib/{library.name}": library for library in guest.workloads.glob("*.so")},
    }
    for name, original in stripped.items():
        run(f"{guest.triplet}-strip", "-o", root / "usr/local" / name, original)
    shutil.copy(BUILD / f"static-{guest.architecture}/perfport", programs)
    shutil.copytree(guest.workloads, root / "unstripped")
    if with_armhf:
        _compile(GUESTS["armhf"], "scenes.c", built / "scenes-armhf", "-static")
        _compile_go(GUESTS["armhf"], GOROUTINES, built / "goroutines-armhf")
        shutil.copy(built / "scenes-armhf", programs)
        shutil.copy(built / "goroutines-armhf", programs)
        shutil.copy(BUILD / "static-armhf/perfport", programs / "perfport-armhf")


def _add_python(guest: Guest, root: Path) -> None:
    run(ROOT / ".ci/fetch-packages", guest.architecture, guest.folder / "python",
        "python3.11-minimal", "libpython3.11-minimal", "zlib1g", "libexpat1", timeout=600)
    packages = guest.folder / "python/root"
    shutil.copy(packages / "usr/bin/python3.11", root / "usr/local/bin/python")
    shutil.copytree(packages / "usr/lib/python3.11", root / "usr/local/lib/python3.11",
                    symlinks=True)
    for library in (*packages.rglob("libz.so.1"), *packages.rglob("libexpat.so.1"),
                    guest.libraries / "libm.so.6"):
        shutil.copy(library, root / "lib")
    shutil.copy(PROGRAMS / "python_scenes.py", root)


def _add_modules(packages: Path, folder: Path) -> None:
    for position, module in enumerate(MODULES):
        for found in packages.rglob(f"{module}.ko*"):
            stored = found.read_bytes()
            plain = lzma.decompress(stored) if found.suffix == ".xz" else stored
            (folder / f"{position:02}.ko").write_bytes(plain)


def _make_root(guest: Guest, packages: Path, with_armhf: bool) -> Path:
    root = guest.folder / "initrd"
    shutil.rmtree(root, ignore_errors=True)
    for name in "bin dev lib modules proc share sys tmp usr/local/bin usr/local/lib".split():
        (root / name).mkdir(parents=True)
    shutil.copy(next(packages.rglob("bin/busybox")), root / "bin")
    (root / "bin/sh").symlink_to("busybox")
    shutil.copy(HERE / "init", root)
    shutil.copy(HERE / "scenario", root)
    _add_modules(packages, root / "modules")
    for library in (*guest.libraries.glob("ld-linux*"), guest.libraries / "libc.so.6",
                    guest.libraries / "libgcc_s.so.1"):
        shutil.copy(library, root / "lib")
    _add_programs(guest, root, with_armhf)
    _add_python(guest, root)
    run("chmod", "-R", "a+rX", root)
    return root


def boot(guest: Guest, with_armhf: bool, scenarios: Path = HERE / "scenarios", megabytes: int = 512,
         fill_share: Callable[[Path], object] = lambda share: None) -> None:
    """Plays the scenarios. `with_armhf` adds those of 32-bit programs under a 64-bit kernel."""
    run(ROOT / ".ci/fetch-packages", guest.architecture, guest.folder / "packages",
        f"{guest.kernel_package}+", "busybox-static", env={"DEBIAN_RELEASE": guest.release},
        timeout=600)
    packages = guest.folder / "packages/root"
    root = _make_root(guest, packages, with_armhf)
    shutil.copy(scenarios, root / "scenarios")
    names = "\n".join(str(path.relative_to(root)) for path in sorted(root.rglob("*")))
    initrd = guest.folder / "initrd.cpio"
    initrd.write_bytes(run("cpio", "--create", "--format=newc", "--owner=0:0", cwd=root,
                           input=names.encode(), text=False).stdout)
    shutil.rmtree(guest.results, ignore_errors=True)
    guest.results.mkdir()
    fill_share(guest.results)
    console = run(*guest.qemu, "-M", "virt", "-accel", "tcg", "-smp", 2, "-m", megabytes,
                  "-nic", "none", "-nographic", "-no-reboot",
                  "-kernel", next(packages.glob("boot/vmlinuz-*")),
                  "-initrd", initrd, "-append", "console=ttyAMA0 quiet panic=-1",
                  "-fsdev", f"local,id=share,path={guest.results},security_model=none",
                  "-device", "virtio-9p-device,fsdev=share,mount_tag=share", timeout=900).stdout
    (guest.folder / "console.txt").write_text(console)
    assert (guest.results / "finished").exists(), console
