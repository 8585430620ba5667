"""An overlap checker. It reads the plan as it is published, and shares no code with liveness or placement."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from symshape.ir import Graph, Node, Operator
from symshape.result import Frame


def faults_of(roots: Sequence[Frame], plan: Mapping[str, Any]) -> list[str]:
    """Whatever lies outside its room, is misaligned, shares a byte with what is still needed, or has no node."""
    frames = [frame for root in roots for frame in root.family()]
    functions = {f.owner.node.operator: f.graph for f in frames if f.owner and _is_called(f, f.owner.frame)}
    auditor = _Auditor(functions, plan["alignment"])
    return list(auditor.room([("", roots[0].graph)], plan, range(plan["arena_bytes"] + 1)))


def _is_called(frame: Frame, caller: Frame) -> bool:
    return not frame.role and frame.graph is not caller.graph


class _Auditor(NamedTuple):
    functions: Mapping[Operator, Graph]  # The body of each operator that is a call.
    alignment: int

    def room(self, graphs: list[tuple[str, Graph]], room: Mapping[str, Any], limits: range) -> Iterator[str]:
        """The graphs, each under its path, use the room one at a time."""
        unclaimed = {name for name, entry in room["tensors"].items() if "offset" in entry}
        for path, graph in graphs:
            arena = _Arena(limits, self.alignment)
            yield from self._graph(path, graph, room, arena)
            unclaimed -= arena.claimed
        yield from (f"{name} belongs to no node" for name in sorted(unclaimed))

    def _graph(self, path: str, graph: Graph, room: Mapping[str, Any], arena: _Arena) -> Iterator[str]:
        tensors, workspaces = room["tensors"], room["workspaces"]
        storage, releases = _releases(path, graph, tensors)
        for each in graph.inputs:
            for name in (path + each.name, f"{path}{each.name} (next)"):
                if "offset" in tensors.get(name, ()):
                    yield from arena.claim(name, tensors[name])
        for step, node in enumerate(graph.nodes):
            outputs = [path + name for name in node.outputs if name]
            for name in outputs:
                entry = tensors.get(name, ())
                if "in_place_of" in entry:
                    old = storage.get(entry["in_place_of"], "")
                    if old in releases[step] and tensors[old]["offset"] == entry["offset"]:
                        arena.release(old)
                if "offset" in entry:
                    yield from arena.claim(name, entry)
            key = outputs[0] if outputs else path + node.name
            if workspace := workspaces.get(key):
                yield from arena.claim(f"the workspace of {key}", workspace)
                arena.release(f"the workspace of {key}")
                inner = range(workspace["offset"], workspace["offset"] + workspace["size"] + 1)
                yield from self.room(self._bodies(path, node), workspace, inner)
            elif node.operator.bodies and key in tensors and node.operator not in self.functions:
                yield f"{key} has no workspace"
            for name in releases[step]:
                arena.release(name)

    def _bodies(self, path: str, node: Node) -> list[tuple[str, Graph]]:
        bodies = [(f"{path}{node.name}/{role}/", body) for role, body in node.operator.bodies.items()]
        function = self.functions.get(node.operator)
        return [*bodies, (f"{path}{node.name}/", function)] if function else bodies


def _releases(path: str, graph: Graph, tensors: Mapping[str, Any]) -> tuple[dict[str, str], list[list[str]]]:
    """The tensor whose bytes each name refers to, and the tensors that are no longer needed after each step."""
    storage: dict[str, str] = {}
    last_use: dict[str, int] = {}
    for step, node in enumerate(graph.nodes):
        for name in node.reads:
            if (stored := storage.get(path + name)) is not None:
                last_use[stored] = step
        for name in node.outputs:
            entry = tensors.get(path + name, ())
            if "offset" in entry:
                storage[path + name], last_use[path + name] = path + name, step
            elif "view_of" in entry and entry["view_of"] in storage:
                storage[path + name] = storage[entry["view_of"]]
    kept = {storage.get(path + name) for name in graph.outputs}
    releases: list[list[str]] = [[] for _ in graph.nodes]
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
        self.claimed: set[str] = set()

    def claim(self, name: str, entry: Mapping[str, Any]) -> list[str]:
        self.claimed.add(name)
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
