"""Booting a whole x86-64 Debian, with systemd, Docker and Podman. Making it needs root."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from guest import BUILD, HERE
from harness import PROGRAMS, ROOT, run

PACKAGES = ("linux-image-amd64", "systemd-sysv", "udev", "dbus", "apparmor", "docker.io", "podman",
            "crun")
SERVICE = """[Unit]
After=docker.service
Wants=docker.service
SuccessAction=poweroff-force
FailureAction=poweroff-force
[Service]
Type=oneshot
Environment=HOME=/root
ExecStart=mount --mkdir -t 9p -o trans=virtio share /share
ExecStart=sh /share/container_scenarios
"""


@dataclass(frozen=True)
class ContainerHost:
    release: str
    share: str = "results"

    @property
    def folder(self) -> Path:
        return BUILD / f"containers-{self.release}"

    @property
    def results(self) -> Path:
        return self.folder / self.share

    @property
    def binary_path(self) -> str:
        return str(self.folder / "built")


def _make_disk(host: ContainerHost) -> None:
    """It is kept, as it has nothing of ours but the service that plays the scenarios."""
    root = host.folder / "root"
    shutil.rmtree(root, ignore_errors=True)
    # Later releases have the docker command in a package of its own.
    packages = PACKAGES if host.release == "bookworm" else (*PACKAGES, "docker-cli")
    run("mmdebstrap", "--architectures=amd64", "--variant=apt", f"--include={','.join(packages)}",
        host.release, root, run(ROOT / ".ci/debian-mirror").stdout.strip(), timeout=1800)
    (root / "etc/systemd/system/scenarios.service").write_text(SERVICE)
    shutil.copy(next(root.glob("boot/vmlinuz-*")), host.folder / "kernel")
    shutil.copy(next(root.glob("boot/initrd.img-*")), host.folder / "initrd")
    run("mke2fs", "-q", "-F", "-t", "ext4", "-d", root, host.folder / "disk.partial", "3G",
        timeout=600)
    (host.folder / "disk.partial").rename(host.folder / "disk")
    shutil.rmtree(root)


def _make_image(host: ContainerHost) -> None:
    """A stripped program, and this machine's C library where the guest has another."""
    image, built = host.folder / "image", host.folder / "built"
    shutil.rmtree(image, ignore_errors=True)
    (image / "bin").mkdir(parents=True)
    built.mkdir(exist_ok=True)
    run("gcc", "-O2", "-g", "-pthread", PROGRAMS / "scenes.c", "-o", built / "scenes")
    run("strip", "-o", image / "bin/scenes", built / "scenes")
    shutil.copy("/bin/busybox", image / "bin/sh")
    shutil.copy(BUILD / "static-x86_64/perfport", image / "bin")
    for library in re.findall(r"/\S+", run("ldd", built / "scenes").stdout):
        (image / library[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, image / library[1:])
    run("tar", "-C", image, "-cf", host.results / "image.tar", ".")


def clear_share(host: ContainerHost) -> None:
    shutil.rmtree(host.results, ignore_errors=True)
    host.results.mkdir(parents=True)


def boot(host: ContainerHost) -> None:
    clear_share(host)
    _make_image(host)
    shutil.copy(BUILD / "static-x86_64/perfport", host.results)
    play(host, "container_scenarios")


def play(host: ContainerHost, script: str) -> None:
    if not (host.folder / "disk").exists():
        _make_disk(host)
    shutil.copy(HERE / "scenario", host.results)
    shutil.copy(HERE / script, host.results / "container_scenarios")
    console = run("qemu-system-x86_64", "-accel", "tcg", "-cpu", "max", "-smp", 2, "-m", 2048,
                  "-nic", "none", "-nographic", "-no-reboot",
                  "-kernel", host.folder / "kernel", "-initrd", host.folder / "initrd",
                  "-append", "root=/dev/vda rw console=ttyS0 quiet panic=-1 "
                             "systemd.wants=scenarios.service",
                  "-drive", f"file={host.folder / 'disk'},if=virtio,format=raw,snapshot=on",
                  "-virtfs", f"local,path={host.results},mount_tag=share,security_model=none",
                  text=False, timeout=1200).stdout.decode(errors="replace")
    assert (host.results / "finished").exists(), console
