"""Models held in a child process that runs `server.py`, and that is started again if it crashes."""

from __future__ import annotations

import atexit
import contextlib
import itertools
import os
import pickle
import subprocess
import sys
import threading
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from symshape.runtime.interface import ExecutionError, NoKernelError, RefusedError, TooCostlyError, Value

MOST_SECONDS = 60
_KEYS = itertools.count()


class Server:
    """A runtime in a child process, where `session_file` gives its `Session`."""

    def __init__(self, runtime: str, session_file: Path) -> None:
        self._runtime, self._session_file = runtime, session_file
        self.forgotten: list[int] = []
        self._reset()
        atexit.register(self._stop)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._reset)  # A fork must not talk to its parent's server.

    def _reset(self) -> None:
        self._loaded: set[int] = set()
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def run(self, key: int, model: object, feeds: Mapping[str, Value]) -> tuple[str, Any]:
        with self._lock:
            process: Any = self._process or self._start()
            forgotten = [self.forgotten.pop() for _ in range(len(self.forgotten))]
            self._loaded.difference_update(forgotten)
            request = key, None if key in self._loaded else model, feeds, MOST_SECONDS, forgotten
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
                self._loaded.add(key)
            return status, result

    def error(
        self, status: str, reason: str, node: str = "", operator: str = "", *, no_kernel: bool, refused: bool
    ) -> ExecutionError:
        """What to raise for a run that ended with this status."""
        if status == "timeout":
            return TooCostlyError(node, operator, f"{self._runtime} ran for {MOST_SECONDS} s")
        return (NoKernelError if no_kernel else RefusedError if refused else ExecutionError)(node, operator, reason)

    def _start(self) -> subprocess.Popen[bytes]:
        self._process = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("server.py"), self._session_file],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        return self._process

    def _stop(self) -> None:
        process, self._process = self._process, None
        self._loaded.clear()
        if process is not None:
            process.kill()
            with contextlib.suppress(OSError, ValueError):
                process.communicate()


class RemoteSession:
    """One model in a server, which loads it for the first run and drops it when this object is gone."""

    def __init__(self, server: Server, model: object) -> None:
        self._server, self._model, self._key = server, model, next(_KEYS)
        weakref.finalize(self, server.forgotten.append, self._key)

    def run(self, feeds: Mapping[str, Value]) -> tuple[str, Any]:
        """The status "ran" with the results; or "failed", "unloadable", "timeout" or "crashed" with a message."""
        return self._server.run(self._key, self._model, feeds)
