"""The table that ONNX rules register in, and the attribute decoding that they share."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from symshape.engine import Op, Rule, RuleTable
from symshape.engine.binding import bind
from symshape.expr import Dim
from symshape.frontends.onnx.tensors import DTYPES
from symshape.ir import Shape, Tensor

_Result = TypeVar("_Result")

RULES = RuleTable()
rule = RULES.register


def dtype_of(op: Op, code: int) -> str:
    if code not in DTYPES:
        op.fail(f"{code} is not an element type")
    return DTYPES[code]


def expect(op: Op, x: Tensor | None, shape: Shape, why: str) -> None:
    """Require the shape of an operand, if it is given and its rank is known."""
    if x is not None and x.dims is not None:
        op.require_shape(x.dims, shape, why)


def size_from(op: Op, x: Tensor, what: str) -> Dim:
    """The size that an operand of one element gives."""
    return (
        op.data_size(0, None, f"{what} is known only at run time", label=what.split()[-1])
        if not x.data
        else op.scalar(x)
    )


def delegate(op: Op, function: Callable[..., _Result], *operands: Tensor | None) -> _Result:
    """Apply another operator's rule, with those of this node's attributes that it names."""
    return function(op, *operands, **bind(Rule(function), op.node).attributes)
