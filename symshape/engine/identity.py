"""Value numbering on demand: two values have one identity if the same operators made them from the same values."""

from __future__ import annotations

from collections.abc import Hashable

from symshape.engine.frame import Frame
from symshape.ir import Tensor
from symshape.ir.values import Real


def identity(frame: Frame, name: str) -> Hashable:
    """Equal identities mean equal elements in row-major order; the shapes may differ."""
    known = frame.run.identities
    wanted = (frame.home_of(name), name)
    stack = [wanted]
    while stack:
        home, current = stack[-1]
        if stack[-1] not in known:
            recipe, operands = _recipe(home, current)
            if missing := [operand for operand in operands if operand not in known]:
                stack += missing
                continue
            if recipe is None:
                known[home, current] = known[operands[0]]
            else:
                known[home, current] = known.setdefault((recipe, *[known[each] for each in operands]), len(known))
        stack.pop()
    return known[wanted]


def _recipe(frame: Frame, name: str) -> tuple[Hashable, list[tuple[Frame, str]]]:
    """How the value was made, and from what. A recipe of None means that it is its one operand."""
    value, node = frame.values[name], frame.graph.producer(name)
    if isinstance(value, Tensor) and value.data and not any(e is None or isinstance(e, Real) for e in value.data):
        return (value.dtype, value.data, repr(value.data)), []  # repr tells 0.0 from -0.0
    binding = node and frame.run.binding(node)
    if node is None or binding is None or binding.rule.random or node.operator.bodies:
        return (frame, name), []
    operands = [(frame.home_of(each), each) for each in node.inputs if each]
    if binding.rule.view:
        return None, operands[:1]
    values = [frame.values[each] for each in node.inputs]
    if not all(value is None or (isinstance(value, Tensor) and value.dims is not None) for value in values):
        return (frame, name), []
    return (node.operator, node.outputs.index(name), *[value and value.dims for value in values]), operands
