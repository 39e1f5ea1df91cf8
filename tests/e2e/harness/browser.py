"""Headless browsers, driven with real pointer and key events.

Chromium speaks its own protocol over a pipe, and Firefox WebDriver BiDi over a WebSocket.
"""

import base64
import json
import os
import select
import socket
import struct
import subprocess
import time
from pathlib import Path

PATIENCE_SECONDS = 90
# For each named key: its Windows key code, and its character in WebDriver.
KEYS = {"Backspace": (8, "\ue003"), "Tab": (9, "\ue004"), "Enter": (13, "\ue006"),
        "Shift": (16, "\ue008"), "Escape": (27, "\ue00c"), "ArrowLeft": (37, "\ue012"),
        "ArrowUp": (38, "\ue013"), "ArrowRight": (39, "\ue014"), "ArrowDown": (40, "\ue015")}


class Browser:
    """What the two have in common: numbered calls, and events that arrive between the answers."""

    def __init__(self):
        self._last_id, self._envelope, self.events = 0, {}, []

    def _next(self):
        message = json.loads(self._receive())
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self._last_id += 1
        request = {"id": self._last_id, "method": method, "params": params, **self._envelope}
        self._send(json.dumps(request).encode())
        while (message := self._next()).get("id") != self._last_id:
            pass
        assert "error" not in message, message
        return message["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, path, fragment="", width=1000, height=600):
        """Always a new document, even at the address that is open."""
        self._navigate("about:blank")
        self.resize(width, height)
        self.events.clear()
        self._address = Path(path).resolve().as_uri()
        self._navigate(self._address + fragment)

    def text(self, selector):
        return self.evaluate(f"document.querySelector({selector!r}).innerText")

    def click(self, x, y):
        self.drag((x, y))

    def _is_foreign(self, address):
        return address != self._address and not address.startswith(("blob:", f"{self._address}#"))


class Chromium(Browser):
    PROGRAM = "chromium"
    FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
             "--disable-background-networking", "--disable-component-update",
             "--disable-dev-shm-usage", "--remote-debugging-pipe"]

    def __init__(self, folder):
        super().__init__()
        sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []
        # Chromium reads commands from descriptor 3, and answers on 4.
        self._process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", self.PROGRAM,
             *self.FLAGS, *sandbox, f"--user-data-dir={folder}", "about:blank"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0,
            env={**os.environ, "HOME": str(folder)})
        self._unread = b""
        target = self.call("Target.createTarget", url="about:blank")
        self._envelope = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def close(self):
        self._process.stdin.close()
        self._process.wait(PATIENCE_SECONDS)
        self._process.stdout.close()

    def _send(self, message):
        self._process.stdin.write(message + b"\0")

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._process.stdout], [], [], PATIENCE_SECONDS)[0], "no answer"
            chunk = self._process.stdout.read(1 << 16)
            assert chunk, "Chromium has exited"
            self._unread += chunk
        message, _, self._unread = self._unread.partition(b"\0")
        return message

    def _navigate(self, address):
        loads = len(self.seen("Page.loadEventFired"))
        self.call("Page.navigate", url=address)
        while len(self.seen("Page.loadEventFired")) == loads:
            self._next()

    def resize(self, width, height):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)

    def prefer(self, scheme):
        self.call("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": scheme}])

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                           awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def point(self, x, y):
        self.call("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)

    def drag(self, *places):
        for kind, (x, y) in [("mousePressed", places[0]),
                             *(("mouseMoved", place) for place in places[1:]),
                             ("mouseReleased", places[-1])]:
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def tap(self, x, y):
        self.call("Input.dispatchTouchEvent", type="touchStart", touchPoints=[{"x": x, "y": y}])
        self.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])

    def press(self, *keys, shift=False):
        for key in keys:
            common = {"key": key, "windowsVirtualKeyCode": KEYS.get(key, [0])[0],
                      "modifiers": 8 * shift}
            text = "\r" if key == "Enter" else "" if key in KEYS else key
            self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **common)
            self.call("Input.dispatchKeyEvent", type="keyUp", **common)

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

    def troubles(self):
        """Exceptions, errors, dialogs, and requests for anything but the page itself."""
        return [*self.seen("Runtime.exceptionThrown"),
                *(log for log in self.seen("Log.entryAdded") if log["entry"]["level"] == "error"),
                *self.seen("Page.javascriptDialogOpening"),
                *(sent for sent in self.seen("Network.requestWillBeSent")
                  if self._is_foreign(sent["request"]["url"]))]


class Firefox(Browser):
    PROGRAM = "firefox-esr"
    # Without names it calls none of its maker's services. The rest saves starting processes.
    PREFERENCES = {"network.dns.disabled": True, "network.proxy.type": 0,
                   "dom.ipc.processPrelaunch.enabled": False, "fission.autostart": False}

    def __init__(self, folder):
        super().__init__()
        Path(folder, "user.js").write_text("".join(
            f'user_pref("{name}", {json.dumps(value)});\n'
            for name, value in self.PREFERENCES.items()))
        self._process = subprocess.Popen(
            [self.PROGRAM, "--headless", "--no-remote", "--profile", folder,
             "--remote-debugging-port", "0", "about:blank"],
            stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
            env={**os.environ, "HOME": str(folder)})
        try:
            self._connect(self._await_port(Path(folder, "WebDriverBiDiServer.json")))
            self.call("session.new", capabilities={})
            self.call("session.subscribe", events=[
                "log.entryAdded", "network.beforeRequestSent", "browsingContext.userPromptOpened"])
            self._tab = self.call("browsingContext.create", type="tab")
        except BaseException:
            self._process.kill()
            raise

    def _await_port(self, announcement):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (announcement.exists() and announcement.read_text().strip().endswith("}")):
            assert self._process.poll() is None and time.monotonic() < deadline, "no Firefox"
            time.sleep(0.1)
        return json.loads(announcement.read_text())["ws_port"]

    def _connect(self, port):
        self._socket = socket.create_connection(("127.0.0.1", port), PATIENCE_SECONDS)
        self._answers = self._socket.makefile("rb")
        self._socket.sendall(
            f"GET /session HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nUpgrade: websocket\r\n"
            f"Connection: Upgrade\r\nSec-WebSocket-Key: {'A' * 22}==\r\n"
            "Sec-WebSocket-Version: 13\r\n\r\n".encode())
        assert b" 101 " in self._answers.readline()
        while self._answers.readline().strip():
            pass

    def close(self):
        self._process.terminate()
        self._process.wait(PATIENCE_SECONDS)
        self._answers.close()
        self._socket.close()

    def _send(self, message):
        """One text frame, masked as a client's must be."""
        size = len(message)
        length = (struct.pack(">B", 0x80 | size) if size < 126 else
                  struct.pack(">BH", 0xfe, size) if size < 1 << 16 else
                  struct.pack(">BQ", 0xff, size))
        mask = b"mask"
        masked = bytes(byte ^ mask[i % 4] for i, byte in enumerate(message))
        self._socket.sendall(b"\x81" + length + mask + masked)

    def _receive(self):
        kind, size = self._answers.read(2)
        assert kind == 0x81, "Firefox has closed the connection"
        if size >= 126:
            size = int.from_bytes(self._answers.read(2 if size == 126 else 8), "big")
        return self._answers.read(size)

    def _navigate(self, address):
        self.call("browsingContext.navigate", **self._tab, url=address, wait="complete")

    def resize(self, width, height):
        self.call("browsingContext.setViewport", **self._tab,
                  viewport={"width": width, "height": height})

    def evaluate(self, expression):
        answer = self.call("script.evaluate", target=self._tab, awaitPromise=True,
                           expression=f"Promise.resolve({expression}).then(JSON.stringify)")
        assert answer["type"] == "success", answer
        return json.loads(answer["result"].get("value", "null"))

    def _stroke(self, kind, places, is_pressed=True):
        moves = [{"type": "pointerMove", "x": round(x), "y": round(y)} for x, y in places]
        down, up = ({"type": name, "button": 0} for name in ("pointerDown", "pointerUp"))
        self.call("input.performActions", **self._tab, actions=[
            {"type": "pointer", "id": kind, "parameters": {"pointerType": kind},
             "actions": [moves[0], down, *moves[1:], up] if is_pressed else moves}])

    def point(self, x, y):
        self._stroke("mouse", [(x, y)], is_pressed=False)

    def drag(self, *places):
        self._stroke("mouse", places)

    def tap(self, x, y):
        self._stroke("touch", [(x, y)])

    def press(self, *keys, shift=False):
        strokes = [(kind, key) for key in keys for kind in ("keyDown", "keyUp")]
        if shift:
            strokes = [("keyDown", "Shift"), *strokes, ("keyUp", "Shift")]
        self.call("input.performActions", **self._tab, actions=[{
            "type": "key", "id": "keys",
            "actions": [{"type": kind, "value": KEYS.get(key, [key])[-1]}
                        for kind, key in strokes]}])

    def screenshot(self, path):
        picture = self.call("browsingContext.captureScreenshot", **self._tab)
        Path(path).write_bytes(base64.b64decode(picture["data"]))

    def troubles(self):
        """As Chromium's."""
        return [*(log for log in self.seen("log.entryAdded") if log["level"] == "error"),
                *self.seen("browsingContext.userPromptOpened"),
                *(sent for sent in self.seen("network.beforeRequestSent")
                  if sent["context"] == self._tab["context"]
                  and self._is_foreign(sent["request"]["url"]))]
