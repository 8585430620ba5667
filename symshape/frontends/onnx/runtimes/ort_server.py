"""The child process in which onnxruntime runs: some inputs crash it, and a check has to outlive that.

It is run as a script, and exchanges pickles only with the process that started it.
"""

from __future__ import annotations

import os
import pickle
import sys
import threading
from typing import Any


def serve() -> None:
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever onnxruntime prints must stay out of the replies.
    import onnxruntime

    onnxruntime.set_default_logger_severity(4)
    sessions: dict[int, Any] = {}
    last_feeds: dict[int, dict[str, Any]] = {}
    while requests.peek(1):  # type: ignore[union-attr]
        key, model, feeds, unchanged, seconds, forgotten = pickle.load(requests)
        for old in forgotten:
            sessions.pop(old, None)
            last_feeds.pop(old, None)
        feeds = last_feeds[key] = feeds | {name: last_feeds[key][name] for name in unchanged}
        options = onnxruntime.RunOptions()
        timer = threading.Timer(seconds, setattr, (options, "terminate", True))
        try:
            if model is not None:
                sessions[key] = _session(onnxruntime, model)
            timer.start()
            onnxruntime.set_seed(0)
            reply = "ran", sessions[key].run(None, feeds, options)
        except Exception as error:
            reply = "timeout" if options.terminate else "failed" if key in sessions else "unloadable", str(error)
        timer.cancel()
        pickle.dump(reply, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()


def _session(onnxruntime: Any, model: bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = False
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


if __name__ == "__main__":
    serve()
