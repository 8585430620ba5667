"""OpenVINO's side of `symshape.runtime.server`. Only the child process loads this file."""

from __future__ import annotations

from typing import Any

import numpy as np
import openvino

_SETTINGS = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False}
_CORE = openvino.Core()


class Session:
    def __init__(self, files: tuple[bytes, bytes | str]) -> None:
        """The XML, and the weights or their path."""
        xml, weights = files
        self._weights = (
            np.memmap(weights, np.uint8, "c")
            if isinstance(weights, str)
            else np.frombuffer(bytearray(weights or b"\0"), np.uint8)
        )
        model = _CORE.read_model(xml, openvino.Tensor(self._weights, shared_memory=True))
        # Layers are known by name, which compiling may change; it keeps the order of inputs and outputs.
        self._inputs = [each.friendly_name for each in model.get_parameters()]
        self._outputs = {each.friendly_name: each.get_output_partial_shape(0) for each in model.get_results()}
        self._compiled = _CORE.compile_model(model, "CPU", _SETTINGS)

    def run(self, feeds: dict[str, Any], seconds: float) -> tuple[dict[str, Any], list[str]]:
        """The outputs, and the names of those that were displaced."""
        # On one thread `infer` swallows errors and hands back stale outputs, which waiting does not.
        self._request = request = self._compiled.create_infer_request()
        request.start_async([feeds[name] for name in self._inputs])
        if not request.wait_for(int(seconds * 1000)):
            raise TimeoutError  # A node that hangs cannot be cancelled, so the parent ends this process.
        request.wait()
        values = {name: request.get_output_tensor(at).data.copy() for at, name in enumerate(self._outputs)}
        return values, self._displaced(values)

    def _displaced(self, values: dict[str, Any]) -> list[str]:
        """A rotary embedding of part of an axis is fused with the Concat after it, and shows that node's result."""
        shapes = {name: openvino.PartialShape(list(value.shape)) for name, value in values.items()}
        misshapen = [name for name, shape in shapes.items() if not self._outputs[name].compatible(shape)]
        kernels = self._compiled.get_runtime_model().get_ops() if misshapen else ()
        return misshapen if any(kernel.rt_info["layerType"].value == "RoPE" for kernel in kernels) else []
