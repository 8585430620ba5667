"""The two settings of the whole process that symshape changes, each only while one of its calls needs that."""

from __future__ import annotations

import gc
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ContextDecorator, ExitStack, contextmanager


class _Shared(ContextDecorator):
    """A change that the first caller makes and the last undoes, in whatever order their threads end."""

    def __init__(self, change: Callable[[], Iterator[None]]) -> None:
        self._change: Callable[[], AbstractContextManager[None]] = contextmanager(change)
        self._lock, self._callers, self._undo = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._callers:
                self._undo.enter_context(self._change())
            self._callers += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._callers -= 1
            if not self._callers:
                self._undo.close()


@_Shared
def collector_paused() -> Iterator[None]:
    """Inference allocates much and frees little, so the cycle collector would scan the same graph again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    yield
    if was_enabled:
        gc.enable()


@_Shared
def kernel_warnings_ignored() -> Iterator[None]:
    """A check runs on empty and extreme inputs on purpose. The warnings of other packages still show."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"(numpy|onnx|symshape)\b")
        yield
