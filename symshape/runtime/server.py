"""The child process in which a native runtime runs: some inputs crash one, and a check has to outlive that.

It is run as a script, and exchanges pickles only with the process that started it. Its argument is a Python file with
a class `Session(model)`, whose `run(feeds, seconds)` gives the results or raises `TimeoutError`.
"""

from __future__ import annotations

import faulthandler
import os
import pickle
import runpy
import sys
import threading
from queue import SimpleQueue
from typing import Any

# A runtime may hang where it cannot be timed, as in loading. After so many times a run's limit, the process ends.
_PATIENCE = 10


def _listen(requests: SimpleQueue[Any]) -> None:
    """The pipe closes when the parent ends, even if it is killed. A run that hangs must not outlive it."""
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def serve(session_file: str) -> None:
    requests, replies = SimpleQueue[Any](), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever the runtime prints must stay out of the replies.
    new_session = runpy.run_path(session_file)["Session"]
    sessions: dict[int, Any] = {}
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    while True:
        key, model, feeds, seconds, forgotten = requests.get()
        for old in forgotten:
            sessions.pop(old, None)
        faulthandler.dump_traceback_later(_PATIENCE * seconds, exit=True)  # Unlike a timer, it needs no GIL.
        try:
            if model is not None:
                sessions[key] = new_session(model)
            reply = "ran", sessions[key].run(feeds, seconds)
        except TimeoutError as error:
            reply = "timeout", str(error)
        except Exception as error:
            reply = "failed" if key in sessions else "unloadable", str(error)
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(reply, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()


if __name__ == "__main__":
    serve(sys.argv[1])
