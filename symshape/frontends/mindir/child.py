"""MindSpore's side of `symshape.runtime.server`. Only the child process loads this file."""

from __future__ import annotations

import os
import pickle
import signal
import tempfile
from pathlib import Path
from typing import Any

import mindspore
import numpy as np


class Session:
    """Each run gets a process of its own.

    Within one, MindSpore keeps what a run wrote to the weights, fails for good once a run has failed, and cannot load
    a model with branches twice.
    """

    def __init__(self, model: tuple[bytes | str, list[tuple[int | None, ...] | None]]) -> None:
        """The file's content or its path, and the dims that it declares for each input."""
        self._model, self._declared = model

    def run(self, feeds: dict[str, Any], seconds: float) -> list[Any]:
        with tempfile.TemporaryDirectory(prefix="symshape-") as folder:
            reply = Path(folder, "reply")
            if not (worker := os.fork()):
                try:
                    signal.alarm(int(seconds))
                    os.chdir(folder)  # MindSpore leaves files in the working folder.
                    reply.write_bytes(pickle.dumps(self._outcome(list(feeds.values()))))
                finally:
                    os._exit(0)
            if os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1]) == -signal.SIGALRM:
                raise TimeoutError
            outcome: list[Any] | str = pickle.loads(reply.read_bytes()) if reply.exists() else "MindSpore crashed"
        if isinstance(outcome, str):
            raise RuntimeError(outcome)
        return outcome

    def _outcome(self, inputs: list[Any]) -> list[Any] | str:
        try:
            if isinstance(self._model, bytes):
                Path("model.mindir").write_bytes(self._model)
            mindspore.set_context(mode=mindspore.GRAPH_MODE)
            mindspore.set_device("CPU")
            cell = mindspore.nn.GraphCell(
                mindspore.load(self._model if isinstance(self._model, str) else "model.mindir")
            )
        except Exception as error:
            return f"MindSpore cannot load the file: {error}"
        try:
            tensors = [mindspore.Tensor(each) for each in inputs]
            # Otherwise MindSpore compiles for these very sizes, and a tensor that grows in a loop comes out wrong.
            dynamic = [
                mindspore.Tensor(shape=dims, dtype=x.dtype) if dims is None or None in dims else x
                for x, dims in zip(tensors, self._declared)
            ]
            cell.set_inputs(*dynamic)
            return _arrays(cell(*tensors))
        except Exception as error:
            return str(error)


def _arrays(value: Any) -> list[Any]:
    if isinstance(value, tuple | list):
        return [array for item in value for array in _arrays(item)]
    if isinstance(value, mindspore.Tensor):
        return [value.asnumpy()]
    return [] if value is None else [np.asarray(value, np.float32 if isinstance(value, float) else None)]
