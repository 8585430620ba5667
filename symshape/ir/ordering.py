"""Checking that a graph is well formed, and putting its nodes in an order that can run."""

from __future__ import annotations

import heapq
from collections import Counter

from symshape.errors import LoadError, listed, suggestion
from symshape.ir.graph import Graph, Node


def arrange(graph: Graph, *, nested: bool = False) -> Graph:
    """Sort the nodes if the file did not. What a nested graph does not define it captures; the main graph may not."""
    given, made = {*graph.constants, *[value.name for value in graph.inputs]}, graph.producers.keys()
    if len(made) != sum([len(node.outputs) for node in graph.nodes]) or not made.isdisjoint(given):
        _refuse_misnamed_outputs(graph, given)
    early = graph.liveness.free - given
    if not nested and not made >= early:
        name = graph.captures[0]
        reader = next((f"node {node.name!r} reads" for node in graph.nodes if name in node.reads), "an output is")
        raise LoadError(f"{reader} {name!r}, which nothing defines{suggestion(str(name), [*given, *made][:2000])}")
    if "" in graph.outputs:
        raise LoadError("a graph output has no name")
    if not made.isdisjoint(early):
        graph.nodes = _sorted(graph.nodes)
        graph.reindex()
    return graph


def _refuse_misnamed_outputs(graph: Graph, given: set[str]) -> None:
    for node in graph.nodes:
        if not any(node.outputs):
            raise LoadError(f"{node.operator} {node.name!r} has no output")
    writers = Counter([*given, *[name for node in graph.nodes for name in node.outputs]])
    for name, count in writers.items():
        if name and count > 1:
            raise LoadError(f"the value {name!r} is defined {count} times")


def _sorted(nodes: list[Node]) -> list[Node]:
    from graphlib import CycleError, TopologicalSorter

    writer = {name: index for index, node in enumerate(nodes) for name in node.outputs if name}
    needs = [{writer[name] for name in node.reads if name in writer} for node in nodes]
    try:
        TopologicalSorter(dict(enumerate(needs))).prepare()
    except CycleError as error:
        names = [repr(nodes[index].name) for index in error.args[1][:0:-1]]
        raise LoadError(f"the graph has a cycle through the nodes {listed(names, 8)}") from None
    return [nodes[index] for index in running_order(needs)]


def running_order(needs: list[set[int]]) -> list[int]:
    """Kahn's algorithm, staying as near to the given order as it can. What waits on a cycle is left in `needs`."""
    readers: list[list[int]] = [[] for _ in needs]
    for index, needed in enumerate(needs):
        for other in needed:
            readers[other].append(index)
    ready, order = [index for index, needed in enumerate(needs) if not needed], []
    while ready:
        order.append(index := heapq.heappop(ready))
        for reader in readers[index]:
            needs[reader].discard(index)
            if not needs[reader]:
                heapq.heappush(ready, reader)
    return order
