"""Value numbering on demand: two values have one identity if the same operators made them from the same values."""

from __future__ import annotations

from collections.abc import Hashable

from symshape.engine.frame import OpenFrame
from symshape.ir import Real, Tensor, Value
from symshape.shapes.indexing import is_empty_with

# How many operators back a recomputation is recognised. Beyond that, values are the same only by name.
_DEEPEST = 10


def identity(frame: OpenFrame, name: str, depth: int = _DEEPEST) -> Hashable:
    """Equal identities mean equal elements in row-major order; the shapes may differ."""
    known = frame.run.identities
    frame, name = _viewed(frame, name)
    if (frame, name, depth) not in known:
        known[frame, name, depth] = known.setdefault(_recipe(frame, name, depth), len(known))
    return known[frame, name, depth]


def _viewed(frame: OpenFrame, name: str) -> tuple[OpenFrame, str]:
    while True:
        frame = frame if name in frame.values else frame.home_of(name)
        node = frame.graph.producer(name)
        binding = node and node.inputs and node.inputs[0] and frame.run.binding(node)
        if not (node and binding and binding.rule.view):
            return frame, name
        name = node.inputs[0]


def _recipe(frame: OpenFrame, name: str, depth: int) -> Hashable:
    value, node = frame.values[name], frame.graph.producer(name)
    if isinstance(value, Tensor) and value.data and not any(e is None or isinstance(e, Real) for e in value.data):
        return (value.dtype, value.data, repr(value.data))  # repr tells 0.0 from -0.0
    binding = node and depth and frame.run.binding(node)
    if not (node and binding) or binding.rule.random or node.operator.bodies:
        return (frame, name)
    operands: list[Hashable] = []
    for each in node.inputs:
        operand = frame.values[each]
        if operand is not None and not (isinstance(operand, Tensor) and operand.dims is not None):
            return (frame, name)
        if operand and binding.rule.skips_empty and _may_be_unwritten(frame, value, operand):
            return (frame, name)
        operands.append(operand and (identity(frame, each, depth - 1), operand.dims))
    return (node.operator, node.outputs.index(name), tuple(operands))


def _may_be_unwritten(frame: OpenFrame, result: Value | None, operand: Tensor) -> bool:
    """Whether the result can have elements while the operand has none."""
    shape = result.dims if isinstance(result, Tensor) else None
    return not all(is_empty_with(frame.scope, shape or (), dim) for dim in operand.shape)
