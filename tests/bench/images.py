"""Finding one binary in a container image of 1 GB, against just unpacking that image."""

import functools
import os
import tarfile
import tempfile
from pathlib import Path

from harness import PERFPORT, TESTDATA, pprof, run
from inputs import kept
from measure import best_in_turn, heading, row

IMAGE_BYTES = 10**9
WORKLOAD = TESTDATA / "workload/arm64"
# Programs, libraries, scripts, compressed manuals and jars, in the shares that a system has them.
SOURCES = ("/usr/bin", "/usr/share/man", "/usr/share/java", "/usr/lib/python3", "/usr/include",
           "/usr/lib")


def system_files() -> list[Path]:
    chosen, total = {}, 0
    for source in SOURCES:
        for path in sorted(Path(source).rglob("*")):
            if total < IMAGE_BYTES and path not in chosen and path.is_file() and \
                    not path.is_symlink():
                chosen[path] = None
                total += path.stat().st_size
    assert total >= IMAGE_BYTES, "this system has too little to make the image from"
    return list(chosen)


def make_layout(path: Path) -> None:
    """The wanted binaries come last."""
    with tempfile.NamedTemporaryFile(dir=path.parent) as layer:
        with tarfile.open(layer.name, "w") as archive:
            for file in system_files():
                archive.add(file)
            archive.add(WORKLOAD / "bin", "opt/app")
        run("umoci", "init", "--layout", path)
        run("umoci", "new", "--image", f"{path}:app")
        run("umoci", "raw", "add-layer", "--image", f"{path}:app", layer.name, timeout=1800)


def make_saved(layout: Path, path: Path) -> None:
    run("skopeo", "--insecure-policy", "copy", f"oci:{layout}:app", f"docker-archive:{path}",
        timeout=1800)


def compare(job: str, image: Path, against: str, script: str) -> None:
    with tempfile.TemporaryDirectory(dir=image.parent) as folder:
        scratch, output = Path(folder, "scratch"), Path(folder, "out.pb.gz")
        scratch.mkdir()
        ours, theirs = best_in_turn([
            ["env", f"TMPDIR={scratch}", PERFPORT, "symbolize", WORKLOAD / "fp.perf.data",
             "--binary-path", image, "-o", output],
            ["sh", "-c", f"cd {folder} && {script} && rm -f unpacked", image]], 3)
        assert pprof.read(output).leaves()["parse_frame"] == 276
        assert not os.listdir(scratch)
    ratio = ours.seconds / theirs.seconds
    row(job, ours, f"{against}: {theirs.seconds:.2f} s", f"{ratio:.2f}x the time (2x, 200 MB)",
        ratio <= 2 and ours.megabytes < 200)


def main() -> None:
    layout = kept("image-oci", make_layout)
    saved = kept("image.tar", functools.partial(make_saved, layout))
    zstd = kept("image.tar.zst", lambda path: run("zstd", "-q", saved, "-o", path, timeout=1800))
    layer = max(layout.glob("blobs/*/*"), key=lambda blob: blob.stat().st_size)
    heading("A 1 GB image")
    compare("OCI layout, gzip", layout, "gzip -d", f"gzip -d <{layer} >unpacked")
    compare("docker save, zstd", zstd, "zstd -d", 'zstd -d <"$0" >unpacked')
    compare("docker save, not compressed", saved, "tar -xO", 'tar -xOf "$0" >unpacked')


if __name__ == "__main__":
    main()
