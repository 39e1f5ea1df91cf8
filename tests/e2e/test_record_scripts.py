"""Debian's Ruby, PHP and Perl. `make test-large` has other versions."""

import re
import shutil
import socket
import struct
import time
from pathlib import Path

import pytest

from harness import need, perfport
from harness.converting import convert
from harness.recording import record, share, started
from harness.script_scenes import SCENES, play, script_names, script_of


@pytest.mark.parametrize("runtime, scene", [
    pytest.param(runtime, scene, id=f"{runtime}-{scene.__name__}")
    for runtime, scenes in SCENES.items() for scene in scenes])
def test_scene(runtime, scene):
    need(runtime)
    scene(runtime)


@pytest.mark.parametrize("runtime", SCENES)
def test_a_report_leads_with_the_scripts_function(runtime):
    need(runtime)
    play(runtime, "outer")
    assert re.search(rf"Function\n.*\[{runtime}\] +\S*hot \(scenes", perfport("report").stdout)


def fastcgi_request(script):
    def packet(kind, body):
        return struct.pack(">BBHHH", 1, kind, 1, len(body), 0) + body

    pairs = [(b"SCRIPT_FILENAME", bytes(script)), (b"REQUEST_METHOD", b"GET")]
    values = b"".join(struct.pack(">BI", len(name), len(value) | 1 << 31) + name + value
                      for name, value in pairs)
    return packet(1, struct.pack(">H6x", 1)) + packet(4, values) + packet(4, b"") + packet(5, b"")


def test_an_attached_worker_of_php_fpm():
    server = next(Path("/usr/sbin").glob("php-fpm*"), "php-fpm")
    need(str(server))
    Path("fpm.conf").write_text("error_log = /dev/null\n[pool]\nlisten = fpm.socket\n"
                                "pm = static\npm.max_children = 1\n")
    with started(server, "-n", "-F", "-R", "-p", Path.cwd(), "-y", "fpm.conf") as master, \
            socket.socket(socket.AF_UNIX) as client:
        children = Path(f"/proc/{master.pid}/task/{master.pid}/children")
        deadline = time.monotonic() + 20
        while not children.read_text() and time.monotonic() < deadline:
            time.sleep(0.02)
        client.connect("fpm.socket")
        client.sendall(fastcgi_request(script_of("php")))
        try:
            record("-p", children.read_text().strip(), "-d", 0.5)
        finally:
            master.terminate()  # It then ends its worker.
            master.wait()
    assert share(convert("perfport.data"), lambda s: script_names(s)[:2] == ["hot", "outer"]) > 0.9


def test_an_unknown_build_gives_native_frames_and_a_reason():
    need("php")
    image = Path(shutil.which("php")).read_bytes()
    Path("php").write_bytes(re.sub(rb"API\d{8},NTS", b"API19990101,NTS", image))
    Path("php").chmod(0o755)
    profile = play("./php", "outer", 0.1)
    assert "build of PHP is not known" in profile.messages and not profile.count(script_names)
