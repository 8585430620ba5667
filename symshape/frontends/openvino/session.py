"""The child process in which OpenVINO runs: some inputs crash it, and a check has to outlive that.

It is run as a script, and exchanges pickles only with the process that started it.
"""

from __future__ import annotations

import os
import pickle
import sys
from typing import Any

_SETTINGS = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False}


class _Session:
    def __init__(self, openvino: Any, core: Any, xml: bytes, weights_path: str | None) -> None:
        import numpy as np

        self._weights = np.memmap(weights_path, np.uint8, "c") if weights_path else np.zeros(1, np.uint8)
        model = core.read_model(xml, openvino.Tensor(self._weights, shared_memory=True))
        # Layers are known by name, which compiling may change; it keeps the order of inputs and outputs.
        self._inputs = [each.friendly_name for each in model.get_parameters()]
        self._outputs = [each.friendly_name for each in model.get_results()]
        self._compiled = core.compile_model(model, "CPU", _SETTINGS)

    def run(self, feeds: dict[str, Any], seconds: float) -> dict[str, Any] | None:
        """None if it ran out of time. A node that hangs cannot be cancelled, so the parent then ends this process."""
        # On one thread `infer` swallows errors and hands back stale outputs, which waiting does not.
        self._request = request = self._compiled.create_infer_request()
        request.start_async([feeds[name] for name in self._inputs])
        if not request.wait_for(int(seconds * 1000)):
            return None
        request.wait()
        return {name: request.get_output_tensor(at).data.copy() for at, name in enumerate(self._outputs)}


def serve() -> None:
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever OpenVINO prints must stay out of the replies.
    import openvino

    core, sessions = openvino.Core(), dict[int, _Session]()
    while requests.peek(1):  # type: ignore[union-attr]
        key, model, feeds, _, seconds, forgotten = pickle.load(requests)
        for old in forgotten:
            sessions.pop(old, None)
        reply: tuple[str, Any]
        try:
            if model is not None:
                sessions[key] = _Session(openvino, core, *model)
            values = sessions[key].run(feeds, seconds)
            reply = ("timeout", "") if values is None else ("ran", values)
        except Exception as error:
            reply = "failed" if key in sessions else "unloadable", str(error)
        pickle.dump(reply, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()


if __name__ == "__main__":
    serve()
