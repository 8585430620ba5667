"""An overlap checker. It reads the plan as it is published, and shares no code with liveness or placement."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from symshape.result import Frame


def faults_of(roots: Sequence[Frame], plan: Mapping[str, Any]) -> list[str]:
    """Whatever lies outside its room, is misaligned, or shares a byte with something that is still needed."""
    return [fault for root in roots for fault in _faults(root, plan, range(plan["arena_bytes"] + 1), plan["alignment"])]


def _faults(frame: Frame, room: Mapping[str, Any], limits: range, alignment: int) -> Iterator[str]:
    tensors, workspaces, nodes = room["tensors"], room["workspaces"], frame.graph.nodes
    storage, releases = _releases(frame, tensors)
    arena = _Arena(limits, alignment)
    for each in frame.graph.inputs:
        for name in (frame.path + each.name, f"{frame.path}{each.name} (next)"):
            if name in tensors:
                yield from arena.claim(name, tensors[name])
    for step, node in enumerate(nodes):
        outputs = [frame.path + name for name in node.outputs if name]
        for name in outputs:
            entry = tensors.get(name, ())
            if "in_place_of" in entry:
                old = storage.get(entry["in_place_of"], "")
                if old in releases[step] and tensors[old]["offset"] == entry["offset"]:
                    arena.release(old)
            if "offset" in entry:
                yield from arena.claim(name, entry)
        if node.operator.bodies:
            key = outputs[0] if outputs else frame.path + node.name
            workspace = workspaces[key]
            yield from arena.claim(f"the workspace of {key}", workspace)
            arena.release(f"the workspace of {key}")
            inner = range(workspace["offset"], workspace["offset"] + workspace["size"] + 1)
            for body in frame.children:
                if body.owner and body.owner.node is node:
                    yield from _faults(body, workspace, inner, alignment)
        for name in releases[step]:
            arena.release(name)


def _releases(frame: Frame, tensors: Mapping[str, Any]) -> tuple[dict[str, str], list[list[str]]]:
    """The tensor whose bytes each name refers to, and the tensors that are no longer needed after each step."""
    storage: dict[str, str] = {}
    last_use: dict[str, int] = {}
    path = frame.path
    for step, node in enumerate(frame.graph.nodes):
        for name in node.reads:
            if (stored := storage.get(path + name)) is not None:
                last_use[stored] = step
        for name in node.outputs:
            entry = tensors.get(path + name, ())
            if "offset" in entry:
                storage[path + name], last_use[path + name] = path + name, step
            elif "view_of" in entry and entry["view_of"] in storage:
                storage[path + name] = storage[entry["view_of"]]
    kept = {storage.get(path + name) for name in frame.graph.outputs}
    releases: list[list[str]] = [[] for _ in frame.graph.nodes]
    for name, step in last_use.items():
        if name not in kept:
            releases[step].append(name)
    return storage, releases


class _Arena:
    def __init__(self, limits: range, alignment: int) -> None:
        self.limits = limits
        self.alignment = alignment
        self.taken: list[tuple[int, int, str]] = []  # Sorted, and disjoint while there is no fault.
        self.spans: dict[str, tuple[int, int, str]] = {}

    def claim(self, name: str, entry: Mapping[str, Any]) -> list[str]:
        span = start, end, _ = entry["offset"], entry["offset"] + entry["size"], name
        if start not in self.limits or end not in self.limits or end < start:
            return [f"{name} lies outside its room"]
        if start % self.alignment:
            return [f"{name} is not aligned"]
        if start == end:
            return []
        at = bisect_left(self.taken, span)
        for other_start, other_end, other in self.taken[max(at - 1, 0) : at + 1]:
            if other_start < end and start < other_end:
                return [f"{name} overlaps {other}"]
        self.taken.insert(at, span)
        self.spans[name] = span
        return []

    def release(self, name: str) -> None:
        if name in self.spans:
            del self.taken[bisect_left(self.taken, self.spans.pop(name))]
