"""The table that OpenVINO rules register in, and the decoding that they share."""

from __future__ import annotations

from symshape.engine import Op, RuleTable
from symshape.frontends.openvino.tensors import dtype_named
from symshape.ir import Tensor

RULES = RuleTable()
rule = RULES.register


def index_dtype(op: Op, name: str) -> str:
    dtype = dtype_named(name)
    if dtype not in ("int32", "int64"):
        op.fail(f"the type of its indices must be 'i32' or 'i64', not {name!r}")
    return dtype


def is_folded(op: Op) -> bool:
    """Whether OpenVINO works the node out as it loads the model. That follows the spec, where a plugin may not."""
    return op.frame.graph.constants.keys() >= set(op.node.inputs)


def axis_of(op: Op, axis: Tensor, rank: int) -> int:
    """An axis that is given as an operand."""
    return op.axis(op.scalar(axis), rank)
