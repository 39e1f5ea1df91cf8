"""Packages, images and archives on the binary path."""

import bz2
import gzip
import io
import lzma
import os
import random
import re
import shutil
import zipfile
from pathlib import Path

import pytest

from harness import PERFPORT, SANITIZED, TESTDATA, need, need_root, pprof, run
from harness.binaries import build, build_id, frames, hosts, name, objcopy, place_copy, profile_of
from harness.converting import symbolize
from harness.packages import KINDS, compressed_tar, shell, tar_of

APP = TESTDATA / "workload/arm64/bin/workload-fp"
OTHER = TESTDATA / "workload/s390x/bin/workload-fp"
BYTES = APP.read_bytes()
IN_APK = "/data/app/~~a1==/org.shop-b2==/base.apk!/lib/arm64-v8a/libapp.so"
KERNEL_ID = "00112233445566778899aabbccddeeff00112233"
TEXT = 0xffffffff81000000


def write(path, contents):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(contents)
    return path


def zip_of(members, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for member, contents in members:
            archive.writestr(member, contents)
    return packed.getvalue()


def packed_as(kind, make=None):
    place_copy(APP, "root/usr/bin/renamed")
    write("root/usr/share/notes.gz", gzip.compress(b"notes\n" * 9000))
    Path("sent").mkdir()
    (make or KINDS[kind])(f"sent/{kind}")
    shutil.rmtree("root")
    return f"sent/{kind}"


def found_in(search_path, profile=None, *flags):
    """Where the lines came from. Nothing is said about it, and nothing is left behind."""
    Path("scratch").mkdir(exist_ok=True)
    named = name(profile or profile_of(APP), search_path, "-q", *flags, env={"TMPDIR": "scratch"})
    assert hosts(named) == ["parse_frame"] and frames(named)[0][0].line, named.messages
    assert named.row["verified"] and not named.messages and not os.listdir("scratch")
    return named.row["source"]


def refusal(search_path, *flags):
    named = name(profile_of(APP), search_path, *flags)
    assert hosts(named) == [None]
    return named.messages


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_alone_in_a_folder_and_in_another_archive(kind):
    path = packed_as(kind)
    assert re.fullmatch(f"{path}/(.*/)?usr/bin/renamed", found_in(path))
    assert found_in("sent") == found_in(path)
    run("tar", "-czf", "outer", "sent")
    assert found_in("outer") == f"outer/{found_in(path)}"


def test_a_build_server_s_download_of_an_image_with_a_package_in_it():
    layer = tar_of([("opt/app.deb", Path(packed_as("xz.deb")).read_bytes())], "w:gz")
    write("artifact", zip_of([("image.tar.xz", tar_of([("blob", layer)], "w:xz"))]))
    assert found_in("artifact") == \
        "artifact/image.tar.xz/blob/opt/app.deb/data.tar.xz/usr/bin/renamed"


@pytest.mark.parametrize("order", [1, -1])
def test_only_the_build_id_decides(order):
    stripped = objcopy(APP, "stripped", "--strip-all", tool="llvm-objcopy").read_bytes()
    builds = [("opt/device/app", each) for each in (OTHER.read_bytes(), stripped, BYTES)][::order]
    found_in(write("appended.tar", tar_of(builds)))
    found_in(write("image.tar", tar_of((f"{number}/layer.tar", tar_of([member]))
                                       for number, member in enumerate(builds))))


@pytest.mark.parametrize("packed", ["app", "app.debug", "app app.debug"])
def test_a_debug_link_leads_into_and_out_of_packages(packed):
    binary = build("built", "-Wl,--build-id=none")
    objcopy(binary, "sent/app.debug", "--only-keep-debug")
    objcopy(binary, "sent/app", "--strip-all", "--add-gnu-debuglink=sent/app.debug")
    os.renames("sent", "folder/deep")
    for file in packed.split():
        run("tar", "--remove-files", "-czf", f"{file}.tgz", file, cwd="folder/deep")
    assert frames(name(profile_of(binary), "folder"))[0][0].line


def test_split_dwarf_in_a_package_in_a_folder():
    binary = build("out/app", "-gsplit-dwarf")
    Path("sent").mkdir()
    run("tar", "--remove-files", "-czf", "sent/out.tgz", *Path().glob("out/*.dwo"))
    assert not list(Path().glob("out/*.dwo"))
    found_in(f"{binary}:sent", profile_of(binary))


def test_a_compressed_binary_and_a_compressed_module():
    assert found_in(write("app.bz2", bz2.compress(BYTES))) == "app.bz2/app"
    write("kernel.tar", tar_of([("lib/modules/snd-pcm.ko.xz", lzma.compress(BYTES))]))
    assert found_in("kernel.tar", profile_of(APP, path="/lib/snd_pcm.ko")).endswith("pcm.ko.xz")


def test_a_member_s_name_may_be_in_any_script():
    assert found_in(write("a.zip", zip_of([("größe/漢字", BYTES)]))) == "a.zip/größe/漢字"


def test_a_folder_s_archives_stay_shut_while_loose_files_will_do():
    place_copy(APP, "folder/deep/renamed")
    write("folder/broken.tar.gz", tar_of([("app", BYTES)], "w:gz")[:9000])
    assert found_in("folder") == "folder/deep/renamed"


def test_an_archive_is_read_once_under_all_its_names():
    write("folder/rootfs.img", b"hsqs" + bytes(4096))
    os.symlink("rootfs.img", "folder/latest.img")
    assert refusal("folder:folder/rootfs.img").count("squashfs") == 1


def test_a_library_in_an_apk():
    ours, theirs = build("ours"), build("theirs", "-Wl,--build-id=0x1234", "-fno-inline")
    members = [("lib/x86/libapp.so", theirs.read_bytes()),
               ("lib/arm64-v8a/libapp.so", ours.read_bytes())]
    apk = write("outputs/app-release.apk", zip_of(members, zipfile.ZIP_STORED))
    for place in apk, "outputs":
        assert found_in(place, profile_of(ours, path=IN_APK)) == f"{apk}/{members[1][0]}"
        named = name(profile_of(ours, path=IN_APK, identity=""), place)
        assert (named.row["source"], named.row["verified"]) == (f"{apk}/{members[1][0]}", False)
        assert hosts(named) == ["parse_frame"]
    write(apk, zip_of(members[:1]))
    named = name(profile_of(ours, path=IN_APK, identity=""), apk)
    assert hosts(named) == [None] and "not the member that was mapped" in named.messages


def test_without_an_id_two_packages_of_different_builds_name_nothing():
    ours, theirs = build("ours"), build("theirs", "-Wl,--build-id=0x1234", "-fno-inline")
    for binary in ours, theirs:
        write(f"sent/{binary}.apk", zip_of([("lib/arm64-v8a/libapp.so", binary.read_bytes())]))
    assert hosts(name(profile_of(ours, path=IN_APK, identity=""), "sent")) == [None]


def kernel_profile(offset=TEXT, identity=KERNEL_ID):
    kernel = pprof.Mapping(TEXT, TEXT + 0x4000, offset, "[kernel.kallsyms]_text", identity)
    module = pprof.Mapping(TEXT + 0x8000, TEXT + 0x9000, 0, "[snd]")
    return pprof.Profile(samples=[pprof.Sample([pprof.Location(kernel, TEXT + 0x110)], [2]),
                                  pprof.Sample([pprof.Location(module, TEXT + 0x8010)], [1])])


def kallsyms(text):
    return (f"{text:x} T _text\n{text + 0x100:x} T schedule\n"
            f"{TEXT + 0x8000:x} t of_an_older_module\t[snd]\n").encode()


@pytest.mark.parametrize("place", [
    f"[kernel.kallsyms]/{KERNEL_ID}/kallsyms", f"root/.debug/[kernel.kallsyms]/{KERNEL_ID}",
    f".build-id/00/{KERNEL_ID[2:]}/kallsyms", f"a/.debug/[kernel.kallsyms]/{KERNEL_ID}/kallsyms"])
def test_perf_s_kallsyms_from_another_boot_names_its_own_kernel_alone(place):
    earlier_boot = kallsyms(TEXT + 0x200000)
    write(f"cache/{place}", earlier_boot)
    write("sent/perf.tar.bz2", tar_of([(place, earlier_boot)], "w:bz2"))
    for path in "cache", "sent/perf.tar.bz2", "sent":
        named = name(kernel_profile(), path)
        assert hosts(named) == ["schedule", None] and "gave nothing" not in named.messages
        assert named.row["source"].endswith(place) and named.row["status"] == "symbols"
        for unproven in kernel_profile(identity="ab" * 20), kernel_profile(offset=0):
            assert hosts(name(unproven, path)) == [None, None]


def test_a_kallsyms_of_zeros_does_not_hide_a_good_one():
    place = f"[kernel.kallsyms]/{KERNEL_ID}/kallsyms"
    write(f"hidden/{place}", b"0 T _text\n0 T schedule\n")
    assert "the kernel hid them" in name(kernel_profile(), "hidden", "--explain").messages
    write(f"home/.debug/{place}", kallsyms(TEXT))
    assert hosts(name(kernel_profile(), "hidden"))[0] == "schedule"


def test_real_perf_archive_from_another_machine():
    need("perf", "bzip2")
    need_root("reading kallsyms")
    Path("home").mkdir()
    run("perf", "record", "-q", "-e", "cpu-clock", "-g", "-o", "perf.data", "dd", "if=/dev/zero",
        "of=/dev/null", "bs=64k", "count=50000")
    ours = run("perf", "buildid-list", "-k").stdout.strip()
    cache = Path("home/.debug")
    (cache / "[kernel.kallsyms]" / ours).rename(cache / "[kernel.kallsyms]" / KERNEL_ID)
    (cache / ".build-id/00").mkdir(exist_ok=True)
    (cache / ".build-id/00" / KERNEL_ID[2:]).symlink_to(f"../../[kernel.kallsyms]/{KERNEL_ID}")
    write("perf.data", Path("perf.data").read_bytes().replace(bytes.fromhex(ours),
                                                              bytes.fromhex(KERNEL_ID)))
    run("perf", "archive", "perf.data")
    shutil.rmtree("home")
    assert not any("vfs_read" in sample.names for sample in symbolize("perf.data").samples)
    profile = symbolize("perf.data", "--binary-path", "perf.data.tar.bz2")
    assert any("vfs_read" in sample.names for sample in profile.samples)


@pytest.mark.parametrize("make, reason", [
    (shell("mksquashfs root $0", "mksquashfs"), "is a squashfs image"),
    (shell("/sbin/mke2fs -qt ext4 -d root disk 4M; gzip <disk >$0", "/sbin/mke2fs"), "ext4 image"),
    (compressed_tar("lzop"), "is lzop data"),
    (shell("cd root; zip -qr -P secret - usr/bin >$0", "zip"), "renamed is encrypted"),
    (shell("cd root; 7zr a -psecret -mhe ../a.7z .; mv ../a.7z $0", "7zr"), "is encrypted"),
    (shell("yes '<html>Not found</html>' | head -n 9 >$0 || true"), "nor an archive"),
])
def test_what_cannot_be_opened_is_named_with_the_reason(make, reason):
    path = packed_as("release.zip", make)
    run("tar", "-cf", "outer.tar", path)
    for place in path, "sent", "outer.tar":
        assert re.search(f"{path}.*{reason}", refusal(place, "-q"))


def test_an_archive_that_gave_nothing_is_named():
    empty = write("sent/docs.tar.gz", tar_of([("README", b"text")], "w:gz"))
    other = write("sent/other.zip", zip_of([("tool", OTHER.read_bytes())]))
    write("sent/manual.1.gz", gzip.compress(random.randbytes(500)))
    run("ar", "rc", "sent/libstatic.a", OTHER)
    assert f"{empty} holds no binaries" in refusal(empty, "-q")
    assert f"{other} gave nothing: it holds 1 binary, but none" in refusal(other, "-q")
    assert re.findall(r"(\S+) gave nothing", refusal("sent")) == [empty, other]
    assert "gave nothing" not in name(profile_of(APP), f"{other}:{APP}").messages


def test_many_such_archives_are_summed_up():
    for number in range(30):
        write(f"sent/{number}.img", b"hsqs" + bytes(99))
        write(f"sent/{number}.tar", tar_of([("README", b"text")]))
    brief, full = refusal("sent"), refusal("sent", "-v")
    assert brief.count("squashfs") == 10 and "27 more archives gave nothing" in brief
    assert full.count("squashfs") == full.count("gave nothing") == 30


@pytest.mark.parametrize("kind", ["xz.deb", "zstd.rpm", "app.zip", "app.7z", "newc.cpio",
                                  "tar-bzip2", "tar-lz4", "docker-save.tar"])
def test_a_cut_archive_is_called_so(kind):
    path = packed_as(kind)
    packed = Path(path).read_bytes()
    write(path, packed[:min(9000, len(packed) - 2000)])
    assert f"{path} is cut short" in refusal(path, "-q")


def test_a_bad_member_does_not_hide_the_next():
    cut = tar_of([("app", BYTES)], "w:xz")[:5000]
    named = name(profile_of(APP), write("a.tar", tar_of([("cut", cut), ("app", BYTES)])))
    assert hosts(named) == ["parse_frame"] and "a.tar/cut is cut short" in named.messages


@pytest.mark.parametrize("pack", [
    lambda tar: gzip.compress(tar, 0), lambda tar: zip_of([("a.tar", tar)], zipfile.ZIP_STORED)])
def test_a_wrong_checksum_gives_no_wrong_name(pack):
    packed = pack(tar_of([("app", BYTES), ("later", bytes(1 << 20))]))
    assert "damaged" in refusal(write("a", packed.replace(b"parse_frame", b"parse_flame")))


def test_the_limit_on_nesting():
    packed = BYTES
    for _ in range(16):
        packed = tar_of([("a", packed)])
    found_in(write("deep", packed))
    assert "nested over 16 levels" in refusal(write("deep", tar_of([("a", packed)])))


def test_the_limit_on_growth():
    inner = zip_of([("zeros", bytes(16 << 20))])
    middle = zip_of(((str(number), inner) for number in range(200)), zipfile.ZIP_STORED)
    assert "bomb unpacks to over" in refusal(write("bomb", zip_of([("a", middle)])))


def test_the_limit_on_binaries_leaves_room_for_the_next_archive():
    member = gzip.compress(b"\x7fELF") + gzip.compress(bytes(16 << 20)) * 20
    write("sent/a", tar_of([("huge.gz", member)]))
    write("sent/b", tar_of([("app", BYTES)]))
    named = name(profile_of(APP), "sent")
    assert hosts(named) == ["parse_frame"]
    assert "the binaries in sent/a unpack to over" in named.messages


def test_layers_of_compression_that_hold_nothing_end_soon():
    packed = bz2.compress(b"") * 60000
    for _ in range(3):
        packed = bz2.compress(packed) * 3000
    assert "bomb" in refusal(write("bomb", bz2.compress(packed)))


@pytest.mark.parametrize("command", ["bzip2", "lz4", "lzip", "lzop"])
def test_no_other_program_is_run(command):
    need("strace")
    path = packed_as("a", compressed_tar(command))
    run("strace", "-fqq", "-e", "trace=execve,execveat", "-o", "calls", PERFPORT, "symbolize",
        pprof.write(profile_of(APP), "raw"), "--binary-path", path,
        env={"ASAN_OPTIONS": "detect_leaks=0"} if SANITIZED else {})
    assert Path("calls").read_text().count("execve") == 1


def test_pack_takes_a_binary_out_of_a_package():
    run(PERFPORT, "pack", pprof.write(profile_of(APP), "raw"), "--binary-path",
        packed_as("xz.rpm"), "-o", "store")
    assert Path("store", build_id(APP), "app").read_bytes() == BYTES
