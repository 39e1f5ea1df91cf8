"""Servers that a test starts on loopback, and stops again."""

import http.server
import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from . import ROOT, need, need_root, run

UNPACKED = ROOT / "build/packages/root"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _wait_until(condition, process):
    deadline = time.monotonic() + 30
    while True:
        try:
            if condition():
                return
        except OSError:
            pass
        assert process.poll() is None and time.monotonic() < deadline, "the server did not start"
        time.sleep(0.02)


@contextmanager
def _running(program, *arguments):
    path = shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin:{UNPACKED}/usr/sbin")
    if not path:
        pytest.skip(f"{program} is not installed")
    process = subprocess.Popen([path, *map(str, arguments)], stdout=subprocess.DEVNULL)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def listening(port, program, *arguments):
    """Runs a server, from when it takes connections on that port."""
    with _running(program, *arguments) as process:
        _wait_until(lambda: socket.create_connection(("127.0.0.1", port)).close() or True, process)
        yield


@contextmanager
def nginx(makes_directories=True):
    """WebDAV over ./served. Each request's method is a line of ./requests."""
    here, port = Path.cwd(), free_port()
    Path("served").mkdir()
    temporary = "".join(f"{kind}_temp_path {here}/temporary; "
                        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    Path("nginx.conf").write_text(f"""
        daemon off; master_process off; pid {here}/nginx.pid; events {{}}
        {"user root;" if os.geteuid() == 0 else ""}
        http {{
            log_format method $request_method; access_log {here}/requests method; {temporary}
            server {{
                listen 127.0.0.1:{port}; root {here}/served; client_max_body_size 0;
                dav_methods PUT MKCOL; create_full_put_path {"on" if makes_directories else "off"};
            }}
        }}""")
    with listening(port, "nginx", "-e", here / "nginx.log", "-c", here / "nginx.conf"):
        yield f"http://127.0.0.1:{port}"


@contextmanager
def debuginfod(folder, identity):
    """
    elfutils' server, once it has indexed this build. It cannot be told to listen on loopback alone,
    so it gets a network namespace. Yields its URL, and the words that run a command in there.
    """
    need_root("a network namespace")
    need("debuginfod", "debuginfod-find", "ip", "nsenter")
    url = "http://127.0.0.1:8002"
    script = 'ip link set lo up && touch isolated && exec debuginfod -d index.sqlite -F "$0"'
    with _running("unshare", "--net", "sh", "-c", script, folder) as process:
        enter = ["nsenter", "--net", "--target", process.pid]

        def is_indexed():
            # A cache of its own each time, since a miss is cached too.
            cache = tempfile.mkdtemp(dir=".")
            return Path("isolated").exists() and run(
                *enter, "debuginfod-find", "debuginfo", identity, status=None,
                env={"DEBUGINFOD_URLS": url, "DEBUGINFOD_CACHE_PATH": cache}).returncode == 0

        _wait_until(is_indexed, process)
        yield url, enter


@contextmanager
def scripted(answer):
    """
    answer(request) gives (status, body, headers) or a part of that, or None to stall.
    The server's `requests` lists what came.
    """
    stopping = threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def chunks(self):
            while size := int(self.rfile.readline(), 16):
                yield self.rfile.read(size + 2)[:size]
            self.rfile.readline()

        def handle_any(self):
            self.body = b"".join(self.chunks()) if self.headers["Transfer-Encoding"] else \
                self.rfile.read(int(self.headers.get("Content-Length", 0)))
            server.requests.append(self)
            self.close_connection = True
            reply = answer(self)
            if reply is None:
                stopping.wait()
                return
            status, body, headers = (*reply, *(b"", {})[len(reply) - 1:])
            self.send_response(status)
            for header in {"Content-Length": len(body), "Connection": "close", **headers}.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else body)

        do_GET = do_HEAD = do_PUT = do_POST = do_MKCOL = handle_any

        def log_message(self, *_):
            pass

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield server
    finally:
        stopping.set()
        server.shutdown()
        server.server_close()
