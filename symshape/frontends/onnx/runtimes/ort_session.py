"""onnxruntime sessions, held in one child process that is started again if it crashes."""

from __future__ import annotations

import atexit
import contextlib
import importlib.util
import itertools
import os
import pickle
import re
import subprocess
import sys
import threading
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from symshape.runtime.interface import ExecutionError, NoKernelError, RefusedError, TooCostlyError, Value

_MOST_SECONDS = 60
_NO_KERNEL = re.compile(r"NOT_IMPLEMENTED|is not a registered function/op|No Op registered")
_BLAMED_NODE = re.compile(r"Name:'(.*?)' Status|node with name '(.*?)'|[Nn]ode \((.*?)\)")
_SOURCE_LOCATION = re.compile(r"\S+\.(?:cc|h|cpp):\d+ (?:.*?\) (?:const )?(?:\[with .*?\] )?(?=\S.* was false))?")


def onnxruntime_installed() -> bool:
    return importlib.util.find_spec("onnxruntime") is not None


def _is_weight(value: Value) -> bool:
    return isinstance(value, np.ndarray) and not value.flags.writeable


class Server:
    """A runtime in a child process, which runs `script` from this folder."""

    def __init__(self, runtime: str, script: str) -> None:
        self._runtime, self._script = runtime, script
        self.forgotten: list[int] = []
        self._loaded: dict[int, dict[str, Value]] = {}  # Each session, with the weights that it was last fed.
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        atexit.register(self._stop)

    def run(self, key: int, model: object, feeds: Mapping[str, Value]) -> tuple[str, Any]:
        with self._lock:
            process: Any = self._process or self._start()
            forgotten = [self.forgotten.pop() for _ in range(len(self.forgotten))]
            for old in forgotten:
                self._loaded.pop(old, None)
            unchanged = [name for name, weight in self._loaded.get(key, {}).items() if feeds.get(name) is weight]
            changed = {name: value for name, value in feeds.items() if name not in unchanged}
            request = key, None if key in self._loaded else model, changed, unchanged, _MOST_SECONDS, forgotten
            try:
                pickle.dump(request, process.stdin, pickle.HIGHEST_PROTOCOL)
                process.stdin.flush()
                status, result = pickle.load(process.stdout)
            except (EOFError, OSError, pickle.UnpicklingError):
                self._stop()
                return "crashed", f"{self._runtime} crashed"
            except BaseException:  # An interrupt leaves half a message in the pipe.
                self._stop()
                raise
            if status == "timeout":  # The run may still be going.
                self._stop()
            elif status != "unloadable":
                self._loaded[key] = {name: value for name, value in feeds.items() if _is_weight(value)}
            return status, result

    def _start(self) -> subprocess.Popen[bytes]:
        self._process = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).parent / self._script)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={"ORT_DISABLE_TELEMETRY": "1", **os.environ},
        )
        return self._process

    def _stop(self) -> None:
        process, self._process = self._process, None
        self._loaded.clear()
        if process is not None:
            process.kill()
            with contextlib.suppress(OSError, ValueError):
                process.communicate()


_SERVER = Server("onnxruntime", "ort_server.py")
_KEYS = itertools.count()


class Session:
    """One model in onnxruntime. Give its nodes names: a failure is blamed by name."""

    def __init__(self, model: onnx.ModelProto, operators: Mapping[str, str]) -> None:
        self._model, self._operators, self._key = model.SerializeToString(), operators, next(_KEYS)
        weakref.finalize(self, _SERVER.forgotten.append, self._key)

    def run(self, feeds: Mapping[str, Value]) -> list[Value]:
        status, result = _SERVER.run(self._key, self._model, feeds)
        if status == "ran":
            return list(result)
        node = self._blamed(result)
        blame = node, self._operators.get(node, "")
        if status == "timeout":
            raise TooCostlyError(*blame, f"onnxruntime ran for {_MOST_SECONDS} s")
        reason = " ".join(_SOURCE_LOCATION.sub("", result.rpartition("Status Message: ")[2]).split())
        if _NO_KERNEL.search(result):
            raise NoKernelError(*blame, reason)
        raise (RefusedError if status == "crashed" or (status == "failed" and node) else ExecutionError)(*blame, reason)

    def _blamed(self, message: str) -> str:
        names = ["".join(groups) for groups in _BLAMED_NODE.findall(message)]
        names += [name for name, operator in self._operators.items() if f"{operator}(" in message.replace(":", ".")]
        return next((name for name in reversed(names) if name in self._operators), "")
