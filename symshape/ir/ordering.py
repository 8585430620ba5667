"""Checking that a graph is well formed, and putting its nodes in an order that can run."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Iterable, Sequence

from symshape.errors import LoadError, listed, suggestion
from symshape.ir.graph import Graph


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
        order = running_order([(node.name, node.reads, node.outputs) for node in graph.nodes])
        graph.nodes = [graph.nodes[index] for index in order]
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


def running_order(nodes: Sequence[tuple[str, Iterable[str], Iterable[str]]]) -> list[int]:
    """Each node is its name, what it reads and what it makes. The order stays as near to the given one as it can."""
    from graphlib import CycleError, TopologicalSorter

    writer = {name: index for index, (_, _, outputs) in enumerate(nodes) for name in outputs if name}
    needs = {index: {writer[name] for name in reads if name in writer} for index, (_, reads, _) in enumerate(nodes)}
    sorter, ready, order = TopologicalSorter(needs), list[int](), []
    try:
        sorter.prepare()
    except CycleError as error:
        names = [repr(nodes[index][0]) for index in error.args[1][:0:-1]]
        raise LoadError(f"the graph has a cycle through the nodes {listed(names, 8)}") from None
    while sorter.is_active():
        for index in sorter.get_ready():
            heapq.heappush(ready, index)
        order.append(heapq.heappop(ready))
        sorter.done(order[-1])
    return order
