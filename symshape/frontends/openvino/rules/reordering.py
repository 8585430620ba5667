"""OpenVINO may move arithmetic with single numbers in front of the nodes that only move its data."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from symshape.engine import Op
from symshape.expr import Expr
from symshape.frontends.openvino.fusions import REMOVABLE
from symshape.frontends.openvino.rules.table import MOST_ANCESTORS, RULES, is_folded, may_be_number
from symshape.frontends.openvino.rules.unwritten import may_gather_out_of_range
from symshape.ir import Node, NotKnown, Tensor
from symshape.shapes.overflow import has_elements

_DATA_MOVEMENT = frozenset({
    "BatchToSpace", "Broadcast", "DepthToSpace", "Gather", "Reshape", "ReverseSequence", "Roll", "ShuffleChannels",
    "Squeeze", "Transpose", "Unsqueeze",
})  # fmt: skip


def unless_moved(op: Op, result: Tensor, *operands: Tensor) -> Tensor:
    """The result of arithmetic, with no claim on its elements if the node may come to run in front of a Gather.

    `Clamp(Gather(x, i))` runs as `Gather(Clamp(x), i)`, so nothing clamps the element of an index that is out of range.
    """
    plain = Tensor(result.dtype, result.dims)
    if result == plain or all(_holds_only_sizes(op, x) for x in operands):
        return result
    return plain if _may_pass(op, _operands_reached(op, op.node), partial(may_gather_out_of_range, op)) else result


def check_added_axes(op: Op, x: Tensor, number: Tensor) -> None:
    """A second operand with more axes than the first adds none if the node is moved, since it becomes a scalar."""
    if x.dims is None or len(number.dims or ()) <= x.rank or not may_be_number(op, number) or is_folded(op):
        return
    if _may_pass(op, op.node.inputs[:1], lambda node: node.operator.name in _DATA_MOVEMENT):
        raise NotKnown("OpenVINO may move the node in front of an earlier one, and lose the axes that it adds")


def _may_pass(op: Op, operands: Sequence[str], is_wanted: Callable[[Node], bool]) -> bool:
    """Whether the node may be moved along these operands, until it is in front of a node that `is_wanted`."""
    names = list(operands)
    for node in filter(None, map(op.frame.graph.producer, names)):
        if len(names) > MOST_ANCESTORS or is_wanted(node):
            return True
        names += _operands_reached(op, node)
    return False


def _holds_only_sizes(op: Op, x: Tensor) -> bool:
    return x.data is not None and all(
        isinstance(each, int | float) or (isinstance(each, Expr) and not has_elements(op, each)) for each in x.data
    )


def _operands_reached(op: Op, node: Node) -> list[str]:
    """The operands that arithmetic after the node may come to work on, as the node is passed, dropped or moved too."""
    values, kind, names = op.frame.values, node.operator.name, [*node.inputs]
    if kind in _DATA_MOVEMENT:
        return names[:1]
    if kind == "Concat" and op.node.operator.name == "Abs":
        return names
    if kind in REMOVABLE:
        return [name for name in names if values[name].dims == values[node.outputs[0]].dims]
    rule = RULES.find(node.operator)
    if rule is None or not rule.elementwise:
        return []
    tensors = [name for name in names if not may_be_number(op, values[name])]
    return [] if len(set(tensors)) > 1 else tensors[:1] or names
