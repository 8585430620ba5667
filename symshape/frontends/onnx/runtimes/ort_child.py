"""onnxruntime's side of `symshape.runtime.server`. Only the child process loads this file."""

from __future__ import annotations

import os
import threading
from typing import Any

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

onnxruntime.set_default_logger_severity(4)


class Session:
    def __init__(self, parts: tuple[bytes, dict[str, Any]]) -> None:
        """The model, and the inputs that it is fed unless a run gives others."""
        model, self._defaults = parts
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        options.enable_cpu_mem_arena = options.enable_mem_reuse = options.enable_mem_pattern = False
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])

    def run(self, feeds: dict[str, Any], seconds: float) -> Any:
        options = onnxruntime.RunOptions()
        timer = threading.Timer(seconds, setattr, (options, "terminate", True))
        timer.start()
        onnxruntime.set_seed(0)
        try:
            return self._session.run(None, self._defaults | feeds, options)
        except Exception as error:
            if options.terminate:
                raise TimeoutError(str(error)) from None
            raise
        finally:
            timer.cancel()
