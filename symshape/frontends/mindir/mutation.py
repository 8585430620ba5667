"""Tensors that are overwritten in place. Their shapes stay, but each read may find other elements."""

from __future__ import annotations

from collections import defaultdict

from symshape.frontends.mindir import rules
from symshape.frontends.mindir.draft import Draft, Primitive
from symshape.ir import Graph, Node, dtypes
from symshape.ir.graph import walk


def reload_overwritten(draft: Draft, graph: Graph, weights: set[str]) -> Graph:
    """Put a Load before each read of a tensor that some node overwrites, so that nothing rests on its elements.

    An integer weight gets one too, which gives its elements symbols: a checkpoint may replace them.
    """
    volatile = _overwritten(graph, weights) - {"", *draft.literals.values()}  # Nothing can overwrite a Python value.
    volatile |= {name for name in weights if draft.constants[name].tensor.dtype in dtypes.INTEGER_RANGES}
    if volatile:
        _insert_loads(draft, graph, volatile)
    return graph


def _overwritten(graph: Graph, weights: set[str]) -> set[str]:
    """The targets of writes, with all that may share their memory."""
    pending: list[str] = []
    groups: dict[str, list[list[str]]] = defaultdict(list)
    for node in walk(graph.nodes):
        operator, rule = node.operator, rules.find(node.operator)
        shared = [*node.inputs[:1], *node.outputs]
        if isinstance(operator, Primitive) and operator.writes:
            if rule is None or operator.name == "Call":
                shared = [*node.inputs, *node.outputs, *(weights if rule else ())]
            elif not rule.aliases:
                shared = [name for name in node.inputs if name in weights]  # Such as BatchNorm's running mean.
            pending += shared
        elif operator.bodies:
            ends = [[*[each.name for each in body.inputs], *body.outputs] for body in operator.bodies.values()]
            shared = [*node.inputs[1:], *node.outputs, *[name for names in ends for name in names]]
        elif not (rule is None or rule.view or rule.aliases or operator.name.endswith("View")):
            continue
        for name in shared:
            groups[name].append(shared)
    found = set[str]()
    while pending:
        found.add(name := pending.pop())
        pending += [other for group in groups.pop(name, ()) for other in group]
    return found


def _insert_loads(draft: Draft, graph: Graph, volatile: set[str]) -> None:
    def current(name: str) -> str:
        loaded: str = draft.add("Load", [name]) if name in volatile else name
        return loaded

    with draft.body() as nodes:
        for node in graph.nodes:
            for body in node.operator.bodies.values():
                _insert_loads(draft, body, volatile)
            # An operator that gives back its first operand says nothing of the elements that it finds there.
            kept = 1 if _overwrites_first(node) or node.operator.name == "Shape" else 0
            nodes.append(node._replace(inputs=[*node.inputs[:kept], *map(current, node.inputs[kept:])]))
        graph.outputs = [current(name) for name in graph.outputs]
    graph.nodes = nodes
    graph.reindex()


def _overwrites_first(node: Node) -> bool:
    rule = rules.find(node.operator)
    return isinstance(node.operator, Primitive) and node.operator.writes and rule is not None and rule.aliases
