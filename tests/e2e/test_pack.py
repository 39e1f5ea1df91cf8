"""Packing into stores and archives, from a profile or while recording."""

import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from harness import PERFPORT, TESTDATA, need, need_root, perfport, pprof, run, standalone_pprof
from harness.binaries import (SHAPES_SOURCES, build, build_id, frames, hosts, name, objcopy,
                              place_copy, profile_of, sample_addresses)
from harness.converting import symbolize
from harness.recording import need_recorder

RECORDING = TESTDATA / "workload/arm64/fp.perf.data"
APP = RECORDING.parent / "bin/workload-fp"


def pack(profile, search_path, *flags, output="store", **options):
    source = profile if isinstance(profile, Path) else pprof.write(profile, "to-pack.pb.gz")
    return perfport("pack", source, "--binary-path", search_path, "-o", output, *flags,
                    **options).stderr


def files_in(folder):
    return {str(path.relative_to(folder)) for path in Path(folder).rglob("*") if path.is_file()}


def test_a_store_has_what_the_samples_touch():
    messages = pack(RECORDING, APP.parent, output="new/store")
    library = APP.with_name("libcodec-fp.so")
    assert files_in("new/store") == {f"{build_id(path)}/{path.name}" for path in (APP, library)}
    assert "packed 2 files" in messages and "not found: /lib/aarch64-linux-gnu/libc" in messages
    assert symbolize(RECORDING, "--binary-path", "new/store").leaves()["parse_frame"] == 276
    stamps = {path: path.stat().st_ino for path in Path("new/store").rglob("*")}
    assert "packed 0 files" in pack(RECORDING, APP.parent, output="new/store")
    assert stamps == {path: path.stat().st_ino for path in Path("new/store").rglob("*")}


def test_an_archive_is_read_without_unpacking():
    pack(RECORDING, APP.parent, "-j", 1, output="files.tar.gz")
    with tarfile.open("files.tar.gz", "r:gz") as archive:
        assert archive.extractfile(f"{build_id(APP)}/{APP.name}").read() == APP.read_bytes()
    assert symbolize(RECORDING, "--binary-path", "files.tar.gz").leaves()["parse_frame"] == 276
    pack(RECORDING, "files.tar.gz", "-j", 4, output="again.tar.gz")
    assert Path("again.tar.gz").read_bytes() == Path("files.tar.gz").read_bytes()


def test_another_kind_of_archive_does_not_become_a_directory():
    assert ".tar.gz" in pack(RECORDING, APP.parent, output="files.tar.zst", status=2)
    assert not Path("files.tar.zst").exists()


def test_the_recorder_takes_archives_names_as_its_first_release_did():
    need_recorder()
    refused = perfport("record", "--pack", "files.tar.gz", "true", status=2)
    assert "needs a directory" in refused.stderr and not Path("files.tar.gz").exists()
    assert "will be a directory" in perfport("record", "--pack", "files.zip", "true").stderr
    assert Path("files.zip").is_dir()


def test_a_stripped_file_is_upgraded_and_serves_pprof():
    binary = build("built/app")
    objcopy(binary, "device/app", "--strip-all")
    profile, renamed = profile_of(binary), profile_of(binary, path="/bin/alias")
    assert "stripped: /opt/device/app" in pack(profile, "device")
    pack(renamed, "device")
    assert "in place of a worse one" in pack(renamed, "built")
    pack(profile, "device")
    for stored in files_in("store"):
        assert Path("store", stored).read_bytes() == binary.read_bytes()
    shutil.rmtree("built")
    top = run(standalone_pprof(), "-top", pprof.write(profile, "raw.pb.gz"),
              env={"PPROF_BINARY_PATH": "store"}).stdout
    assert "parse_frame" in top


@pytest.mark.parametrize("output", ["store", "store.tar.gz"])
@pytest.mark.parametrize("kind", ["debug link", "dwz", "dwo", "dwp"])
def test_debug_files_come_along(kind, output):
    need("dwz", "dwp")
    flags = ["-gsplit-dwarf", "-gdwarf-4"] if kind in ("dwo", "dwp") else []
    binary = build("built/app", *flags, compiler="g++", sources=SHAPES_SOURCES)
    profile = profile_of(binary, sample_addresses(binary))
    expected = frames(name(profile, "built"))
    if kind == "dwz":
        run("dwz", "-m", "built/shared", "-M", "shared", binary, place_copy(binary, "twin"))
    if kind == "dwp":
        run("dwp", "-e", binary)
        for unit in Path("built").glob("*.dwo"):
            unit.unlink()
    debug = objcopy(binary, "built/.debug/app.debug", "--only-keep-debug")
    objcopy(binary, binary, "--strip-all", f"--add-gnu-debuglink={debug}")
    pack(profile, "built", output=output)
    shutil.rmtree("built")
    assert max(map(len, expected)) > 1 and frames(name(profile, output)) == expected


def test_jobs_may_share_a_store():
    objcopy(APP, "stripped/app", "--strip-all", tool="llvm-objcopy")
    pprof.write(profile_of(APP), "raw.pb.gz")
    jobs = [subprocess.Popen([PERFPORT, "pack", "-q", "raw.pb.gz", "-o", "store", "--binary-path",
                              source]) for source in ["stripped", APP] * 6]
    assert [job.wait() for job in jobs] == [0] * 12
    assert files_in("store") == {f"{build_id(APP)}/app"}
    assert Path("store", build_id(APP), "app").read_bytes() == APP.read_bytes()


def test_only_files_that_match_an_id_are_packed():
    secret = Path("secret").resolve()
    secret.write_text("not for packing")
    other = place_copy(APP, "copied/app").resolve()
    for path, identity in [(secret, build_id(APP)), (other, "ab" * 20), (other, ""),
                           (other, build_id(APP)[:8]), (other, "../../copied")]:
        pack(profile_of(APP, path=str(path), identity=identity), "")
    assert "has no recorded ID" in pack(profile_of(APP, identity=""), "copied")
    assert not files_in("store")


@pytest.mark.parametrize("path", ["../../escape", "/a/..", "/", "", "/a/b\nc", "/" + "n" * 999])
def test_a_recorded_path_cannot_steer_the_copy(path):
    pack(profile_of(APP, path=path), APP, output="deep/er/store")
    [stored] = files_in("deep")
    assert os.path.dirname(stored) == f"er/store/{build_id(APP)}" and "\n" not in stored


def test_no_link_is_followed_out_of_the_store():
    Path("outside").mkdir()
    Path("outside/app").write_text("kept")
    shelf = Path("store", build_id(APP))
    shelf.parent.mkdir()
    shelf.symlink_to("../outside")
    assert "link" in pack(profile_of(APP), APP, status=1)
    shelf.unlink()
    shelf.mkdir()
    (shelf / "app").symlink_to("../../outside/app")
    pack(profile_of(APP), APP)
    assert files_in("outside") == {"app"} and Path("outside/app").read_text() == "kept"
    assert hosts(name(profile_of(APP), "store")) == ["parse_frame"]


@pytest.mark.parametrize("identity", ["sha1", "none"])
def test_recording_saves_the_binaries_of_a_namespace_that_vanishes(identity):
    need_root("recording in a mount namespace")
    need("unshare")
    binary = build("built/app", f"-Wl,--build-id={identity}")
    debug = objcopy(binary, "built/.debug/app.debug", "--only-keep-debug")
    objcopy(binary, binary, "--strip-all", f"--add-gnu-debuglink={debug}")
    Path("inside").mkdir()
    script = "mount -t tmpfs none inside && cp -a built/. inside && rm -r built && inside/app 1"
    result = perfport("record", "--pack", "store", "--", "unshare", "--mount", "sh", "-c", script)
    assert "packed" in result.stderr and not os.listdir("inside")
    profile = symbolize("perfport.data", "--binary-path", "store")
    assert profile.count(lambda sample: sample.names[0] == "checksum") > 50
