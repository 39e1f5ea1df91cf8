"""Packing a folder as each kind of package, image and archive, with the real tools."""

import io
import os
import tarfile
from pathlib import Path

from . import need, run

RPM_SPEC = """Name: app
Version: 1
Release: 1
Summary: app
License: MIT
AutoReqProv: no
%global __os_install_post %nil
%global _build_id_links none
%global _binary_payload {payload}
%description
app
%install
cp -r {root}/. %buildroot
%files
/*
"""


def shell(script, *tools):
    """The script packs the folder `root` as `$0`."""
    def make(path):
        need(*tools)
        run("bash", "-eo", "pipefail", "-c", script, os.path.abspath(path))
    return make


def compressed_tar(command):
    return shell(f"tar -C root -c . | {command} >$0", command.split()[0])


def deb(compression):
    def make(path):
        need("dpkg-deb")
        Path("root/DEBIAN").mkdir()
        Path("root/DEBIAN/control").write_text(
            "Package: app\nVersion: 1\nArchitecture: all\nMaintainer: us\nDescription: app\n")
        run("dpkg-deb", f"-Z{compression}", "--build", "root", path)
    return make


def rpm(payload):
    def make(path):
        need("rpmbuild")
        Path("app.spec").write_text(RPM_SPEC.format(payload=payload, root=os.path.abspath("root")))
        run("rpmbuild", "--define", f"_topdir {os.path.abspath('rpm')}", "-bb", "app.spec")
        next(Path("rpm/RPMS").glob("*/app-1*.rpm")).rename(path)
    return make


def tar_of(members, mode="w"):
    """`members` are pairs of a name and bytes."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=mode) as archive:
        for name, contents in members:
            member = tarfile.TarInfo(name)
            member.size = len(contents)
            archive.addfile(member, io.BytesIO(contents))
    return packed.getvalue()


def signed_android_apk(path):
    """As apksigner leaves it: a block that is no member stands before the zip's index."""
    shell("cd root; zip -qr0 ../unaligned.zip .; zipalign -p 4 ../unaligned.zip $0",
          "zip", "zipalign")(path)
    packed = Path(path).read_bytes()
    index = int.from_bytes(packed[-6:-2], "little")
    block = b"PK\3\4" * 1020 + b"APK Sig Block 42"
    Path(path).write_bytes(packed[:index] + block + packed[index:-6] +
                           (index + len(block)).to_bytes(4, "little") + packed[-2:])


CPIO = "(cd root; find . | cpio --quiet -o -H {})"
NEWC = CPIO.format("newc")
EARLY = "echo x >microcode; echo microcode | cpio --quiet -o -H newc"
# The second layer deletes all that the first has.
OCI = ("umoci init --layout oci; umoci new --image oci:app; tar -C root -cf layer.tar .;"
       "umoci raw add-layer --image oci:app layer.tar; touch .wh..wh..opq;"
       "tar -cf layer.tar .wh..wh..opq; umoci raw add-layer --image oci:app layer.tar;")
SKOPEO = "skopeo --insecure-policy copy -q"
# Its segments are compressed one by one, and only the last has tar's end.
ALPINE = ("echo 'pkgname = app' | tee .PKGINFO >.SIGN.RSA.key; for part in .SIGN.RSA.key .PKGINFO;"
          "do tar -b1 -c $part | head -c -1024 | gzip; done >$0; tar -C root -H pax -cz . >>$0")
IPK = ("echo 2.0 >debian-binary; tar -czf control.tar.gz debian-binary;"
       "tar -C root -czf data.tar.gz .; {} debian-binary control.tar.gz data.tar.gz")

KINDS = {
    "xz.deb": deb("xz"), "gzip.deb": deb("gzip"), "plain.deb": deb("none"),
    "zstd.ddeb": deb("zstd"),
    "yocto.ipk": shell(IPK.format("ar rc $0"), "ar"),
    "openwrt.ipk": shell(IPK.format("tar -czf $0")),
    "gzip.rpm": rpm("w9.gzdio"), "xz.rpm": rpm("w2.xzdio"), "zstd.rpm": rpm("w3.zstdio"),
    "bzip2.rpm": rpm("w9.bzdio"), "lzma.rpm": rpm("w2.lzdio"), "plain.rpm": rpm("w0.ufdio"),
    "alpine.apk": shell(ALPINE), "android.apk": signed_android_apk,
    "app.zip": shell("cd root; zip -qr $0 .", "zip"),
    "piped.zip": shell("cd root; zip -qr - . | cat >$0", "zip"),
    "zip64.zip": shell("cd root; zip -qr -fz $0 .", "zip"),
    "app.jar": shell("jar -cf $0 -C root .", "jar"),
    "launcher.jar": shell("(cd root; zip -qr ../a.zip .); echo '#!/bin/sh' | cat - a.zip >$0",
                          "zip"),
    "app.whl": shell("cd root; python3 -m zipfile -c $0 *", "python3"),
    "app.7z": shell("cd root; 7zr a $0 .", "7zr"),
    "app.cab": shell("cd root; gcab -cz $0 $(find * -type f)", "gcab"),
    "app.iso": shell("xorriso -as mkisofs -R -o $0 root", "xorriso"),
    **{f"{form}.cpio": shell(CPIO.format(form) + " >$0", "cpio")
       for form in ("newc", "crc", "odc", "bin")},
    "initrd-zstd": shell(f"({EARLY}; {NEWC} | zstd) >$0", "cpio", "zstd"),
    "initrd-lz4": shell(f"({EARLY}; {NEWC} | lz4 -l) >$0", "cpio", "lz4"),
    "initrd-joined": shell(f"({EARLY} | gzip; {EARLY} | bzip2; {EARLY}; {NEWC} | xz) >$0",
                           "cpio", "bzip2", "xz"),
    "uInitrd": shell(f"{NEWC} | gzip >initrd; mkimage -A arm64 -T ramdisk -d initrd $0",
                     "cpio", "mkimage"),
    "v7.tar": shell("tar -C root -H v7 -cf $0 ."),
    "sparse.tar": shell("find root -type f | xargs truncate -s +1M; tar -C root -cSf $0 ."),
    **{f"tar-{command.split()[0]}": compressed_tar(command) for command in (
        "gzip", "bzip2", "xz", "zstd", "pzstd", "lz4", "lzma", "lzip", "compress -f")},
    "docker-save.tar": shell(f"{OCI} {SKOPEO} oci:oci:app docker-archive:$0", "umoci", "skopeo"),
    "oci.tar": shell(f"{OCI} {SKOPEO} oci:oci:app oci-archive:$0", "umoci", "skopeo"),
    "oci-zstd": shell(f"{OCI} {SKOPEO} --dest-compress --dest-compress-format zstd oci:oci:app "
                      f"dir:plain; {SKOPEO} dir:plain oci:$0", "umoci", "skopeo"),
    "oci-layout": shell(f"{OCI} mv oci $0", "umoci"),
}
