"""The files that `export.py` made, and their recorded runs played back to the checker."""

import json
import tarfile
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np

from symshape.check import checker, trace


@cache
def _archive():
    with tarfile.open(Path(__file__).with_name("exports.tar.xz")) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive}


@cache
def recorded():
    """Each call's text or network's name, with its file's name and its runs."""
    return json.loads(_archive()["runs.json"])


def content(case):
    return _archive()[recorded()[case]["file"]]


def saved(folder, case, change=None):
    path = folder / "model.mindir"
    path.write_bytes(change(content(case)) if change else content(case))
    return path


class _Playback:
    name, notes = "playback", ()

    def __init__(self, graph, run):
        self.graph, self.recording = graph, run

    def run(self, inputs, observer):
        for name, value in inputs.items():
            observer.value(name, value)
        for name, seen in zip(self.graph.outputs, self.recording["outputs"], strict=True):
            data = seen.get("data") and [int(each) for each in seen["data"]]
            extremes = (min(data), max(data)) if data else None
            observer.value(name, trace.Seen(seen["dtype"], tuple(seen["shape"]), data, extremes))


def replayed(analysis, run):
    """The outcome of `check` on a run that MindSpore completed."""
    graph, summary = analysis._result.program.graph, trace.summary
    feeds = {
        each.name: np.array(seen["data"], seen["dtype"]).reshape(seen["shape"])
        if "data" in seen
        else np.zeros(seen["shape"], seen["dtype"])
        for each, seen in zip(graph.inputs, run["inputs"], strict=True)
    }
    with (
        mock.patch.object(checker, "open_runtime", lambda *_: _Playback(graph, run)),
        mock.patch.object(trace, "summary", lambda value: value if isinstance(value, trace.Seen) else summary(value)),
    ):
        return checker.Checker(analysis._result).check(feeds)
