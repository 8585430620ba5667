"""Headless Chromium, driven through its debugging pipe. It opens files only, and is kept off the network."""

import fcntl
import json
import os
import select
import shutil
import subprocess

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)

_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --remote-debugging-pipe --window-size=1300,900 "
    "--disable-back-forward-cache"
)
_PATIENCE = 120
_KEY_CODES = {"Tab": 9, "Enter": 13, "End": 35, "Home": 36, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39}


class Browser:
    def __init__(self, profile):
        commands, self._commands = os.pipe()
        self._replies, replies = os.pipe()

        def as_3_and_4():
            spare = [fcntl.fcntl(end, fcntl.F_DUPFD, 10) for end in (commands, replies)]
            os.dup2(spare[0], 3)
            os.dup2(spare[1], 4)

        # Chromium refuses to start as root with its sandbox on.
        sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []
        self._process = subprocess.Popen(
            [CHROMIUM, *_FLAGS.split(), *sandbox, f"--user-data-dir={profile}", "about:blank"],
            preexec_fn=as_3_and_4,
            close_fds=False,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        os.close(commands)
        os.close(replies)
        self._unread, self._count, self._session, self.events = b"", 0, {}, []
        self._is_pressed = False
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self._session = self.call("Target.attachToTarget", targetId=target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def open(self, path):
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        self._wait_for("Page.loadEventFired")

    def leave_and_return(self):
        """Go to a blank page, and press Back."""
        back = {"entryId": self.call("Page.getNavigationHistory")["entries"][-1]["id"]}
        for method, params in (("Page.navigate", {"url": "about:blank"}), ("Page.navigateToHistoryEntry", back)):
            self.events[:] = [event for event in self.events if event.get("method") != "Page.loadEventFired"]
            self.call(method, **params)
            self._wait_for("Page.loadEventFired")

    def resize(self, width, height):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)

    def press(self, key, *, shift=False):
        for kind in ("keyDown", "keyUp"):
            text = {"text": "\r"} if (key, kind) == ("Enter", "keyDown") else {}
            code = _KEY_CODES[key]
            self.call(
                "Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=code, modifiers=8 * shift, **text
            )

    def mouse(self, action, selector, x, y=0.5):
        """`action` is Moved, Pressed or Released; `x` and `y` are shares of the element's width and height."""
        box = self.evaluate(f"document.querySelector({selector!r}).getBoundingClientRect().toJSON()")
        self._is_pressed = {"Pressed": True, "Released": False}.get(action, self._is_pressed)
        button = "none" if action == "Moved" and not self._is_pressed else "left"
        place = {"x": box["x"] + x * box["width"], "y": box["y"] + y * box["height"]}
        self.call("Input.dispatchMouseEvent", type=f"mouse{action}", button=button, clickCount=1, **place)

    def evaluate(self, script):
        reply = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def seen(self, *methods):
        return [event["params"] for event in self.events if event.get("method") in methods]

    def call(self, method, **params):
        self._count += 1
        message = {"id": self._count, "method": method, "params": params, **self._session}
        os.write(self._commands, json.dumps(message).encode() + b"\0")
        while (reply := self._receive()).get("id") != self._count:
            self.events.append(reply)
        return reply["result"]

    def close(self):
        self._process.terminate()
        self._process.wait()
        os.close(self._commands)
        os.close(self._replies)

    def _wait_for(self, method):
        while not self.seen(method):
            self.events.append(self._receive())

    def _receive(self):
        while b"\0" not in self._unread:
            chunk = select.select([self._replies], [], [], _PATIENCE)[0] and os.read(self._replies, 1 << 20)
            assert chunk, "Chromium stopped answering"
            self._unread += chunk
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)
