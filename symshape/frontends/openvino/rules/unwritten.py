"""Where memory that the CPU plugin never wrote may show, as it does for a Gather's index that is out of range."""

from __future__ import annotations

from symshape.engine import Op
from symshape.expr import Expr
from symshape.frontends.openvino.fusions import REMOVABLE
from symshape.frontends.openvino.rules.table import MOST_ANCESTORS, RULES, ancestors, are_in_range, may_be_number
from symshape.ir import Node, Tensor
from symshape.shapes.indexing import is_empty_with
from symshape.shapes.overflow import has_elements

# OpenVINO may move arithmetic with single numbers in front of these.
_DATA_MOVEMENT = frozenset({
    "BatchToSpace", "Broadcast", "DepthToSpace", "Gather", "Reshape", "ReverseSequence", "Roll", "ShuffleChannels",
    "Squeeze", "Transpose", "Unsqueeze",
})  # fmt: skip


def may_be_any_byte(op: Op) -> bool:
    """Whether a boolean operand may be unwritten, and so be neither 0 nor 1."""
    values = op.frame.values

    def hands_on(node: Node) -> bool:
        return node.operator.name in (*REMOVABLE, "Select") and values[node.outputs[0]].dtype == "bool"

    for node in filter(None, ancestors(op, hands_on)):
        if node.operator.name in ("Gather", "GatherElements", "GatherND", "StridedSlice"):
            x, result = values[node.inputs[0]], values[node.outputs[0]]
            if x.dims is None or not all(is_empty_with(op.scope, result.dims or (), dim) for dim in x.dims):
                return True
            if _may_gather_out_of_range(op, node):
                return True
    return False


def unless_moved(op: Op, result: Tensor, *operands: Tensor) -> Tensor:
    """The result of arithmetic, with no claim on its elements if OpenVINO may move the node in front of a Gather.

    `Clamp(Gather(x, i))` runs as `Gather(Clamp(x), i)`, so nothing clamps the element of an index that is out of range.
    """
    plain = Tensor(result.dtype, result.dims)
    if result == plain or all(_holds_only_sizes(op, x) for x in operands):
        return result
    graph, nodes = op.frame.graph, [op.node]
    for node in nodes:
        if len(nodes) > MOST_ANCESTORS or _may_gather_out_of_range(op, node):
            return plain
        nodes += filter(None, map(graph.producer, _operands_reached(op, node)))
    return result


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


def _may_gather_out_of_range(op: Op, node: Node) -> bool:
    if node.operator.name != "Gather":
        return False
    x, indices, axis = (op.frame.values[name] for name in node.inputs)
    if x.dims is None or not axis.data or not isinstance(at := axis.data[0], int):
        return True
    return not are_in_range(op, indices, x.dims[at], node.operator.version >= 8)
