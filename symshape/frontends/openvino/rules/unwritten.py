"""Where memory that the CPU plugin never wrote may show, as it does for a Gather's index that is out of range."""

from __future__ import annotations

from symshape.engine import Op
from symshape.frontends.openvino.fusions import REMOVABLE
from symshape.frontends.openvino.rules.table import ancestors, are_in_range
from symshape.ir import Node
from symshape.shapes.indexing import is_empty_with


def may_be_any_byte(op: Op) -> bool:
    """Whether a boolean operand may be unwritten, and so be neither 0 nor 1."""
    values = op.frame.values

    def hands_on(node: Node) -> bool:
        return node.operator.name in (*REMOVABLE, "Select") and values[node.outputs[0]].dtype == "bool"

    for node in filter(None, ancestors(op, hands_on)):
        if node.operator.name == "If" and not all(values[name].data for name in node.outputs):
            return True
        if node.operator.name in ("Gather", "GatherElements", "GatherND", "StridedSlice"):
            x, result = values[node.inputs[0]], values[node.outputs[0]]
            if x.dims is None or not all(is_empty_with(op.scope, result.dims or (), dim) for dim in x.dims):
                return True
            if may_gather_out_of_range(op, node):
                return True
    return False


def may_gather_out_of_range(op: Op, node: Node) -> bool:
    if node.operator.name != "Gather":
        return False
    x, indices, axis = (op.frame.values[name] for name in node.inputs)
    if x.dims is None or not axis.data or not isinstance(at := axis.data[0], int):
        return True
    return not are_in_range(op, indices, x.dims[at], node.operator.version >= 8)
