"""The two settings of the whole process that symshape changes, each only while one of its calls needs that."""

from __future__ import annotations

import gc
import threading
import warnings
from collections.abc import Callable
from contextlib import ContextDecorator
from functools import partial


class _Shared(ContextDecorator):
    """A change that the first caller makes and the last undoes, in whatever order their threads end.

    `change` makes it, and returns the function that undoes it.
    """

    def __init__(self, change: Callable[[], Callable[[], object]]) -> None:
        self._change, self._lock, self._callers = change, threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._callers:
                self._undo = self._change()
            self._callers += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._callers -= 1
            if not self._callers:
                self._undo()


@_Shared
def collector_paused() -> Callable[[], object]:
    """Inference allocates much and frees little, so the cycle collector would scan the same graph again and again."""
    undo = gc.enable if gc.isenabled() else gc.disable
    gc.disable()
    return undo


@_Shared
def kernel_warnings_ignored() -> Callable[[], object]:
    """A check runs on empty and extreme inputs on purpose. The warnings of other packages still show."""
    saved = warnings.catch_warnings()
    saved.__enter__()
    warnings.filterwarnings("ignore", module=r"(numpy|onnx|symshape)\b")
    return partial(saved.__exit__, None, None, None)
