"""Whether data can reach a node. A size that it cannot reach is not born from data: we only failed to follow it."""

from __future__ import annotations

from typing import cast

from symshape.engine.frame import OpenFrame
from symshape.expr import symbols_of
from symshape.expr.evaluation import observed
from symshape.ir import Node, Real, Tensor

_Value = tuple[OpenFrame, str]


def depends_on_data(frame: OpenFrame, node: Node) -> bool:
    """Whether its results may differ between two runs whose inputs have the same shapes."""
    if _is_random(frame, node):
        return True
    reached = frame.run.reached_by_data
    readers: dict[_Value, _Value | None] = dict.fromkeys(_operands(frame, node))
    pending = list(readers)[::-1]
    while pending:
        value = pending.pop()
        sources = _sources(*value) if value not in reached else None if reached[value] else []
        if sources is None:
            on_path: _Value | None = value
            while on_path is not None:
                reached[on_path], on_path = True, readers[on_path]
            return True
        for source in reversed(sources):
            if source not in readers:
                readers[source] = value
                pending.append(source)
    reached.update(dict.fromkeys(readers, False))
    return False


def _sources(frame: OpenFrame, name: str) -> list[_Value] | None:
    """The values to look at next; None if this one is data itself."""
    x, origins = frame.values[name], frame.run.origins
    if isinstance(x, Tensor) and x.data is not None and not any(e is None or isinstance(e, Real) for e in x.data):
        symbols = observed(symbols_of(*[e for e in x.data if not isinstance(e, float | Real)]))
        if any(symbol.kind == "data" or (symbol.kind == "input" and origins[symbol].element) for symbol in symbols):
            return None
        if all(symbol.kind == "input" for symbol in symbols):
            return []
    if name in frame.graph.constants:
        return []
    node = frame.graph.producer(name)
    if node is not None:
        return None if _is_random(frame, node) else _operands(frame, node)
    caller = frame.owner
    if caller is None or caller.node.operator.bodies:
        return None  # An input of the model, or of a loop's body.
    return _operands(cast(OpenFrame, caller.frame), caller.node)


def _operands(frame: OpenFrame, node: Node) -> list[_Value]:
    return [(frame if name in frame.values else frame.home_of(name), name) for name in node.reads]


def _is_random(frame: OpenFrame, node: Node) -> bool:
    binding = frame.run.bindings.get(node.operator)
    if not node.operator.bodies and not (binding and binding.rule.random):
        return False
    # A call counts as random whatever its function holds, so look inside.
    bodies = frame.children_of(node)
    return not bodies or any(_is_random(body, inner) for body in bodies for inner in body.graph.nodes)
