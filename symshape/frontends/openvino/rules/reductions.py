"""Reductions, running sums and rankings."""

from __future__ import annotations

from functools import partial

from symshape.engine import Op
from symshape.expr import any_of, ge, le
from symshape.frontends.openvino.rules import numerics
from symshape.frontends.openvino.rules.table import index_dtype, rule
from symshape.ir import Tensor
from symshape.shapes import reductions, spans

_FOLDS = {
    "ReduceSum": "sum", "ReduceProd": "prod", "ReduceMax": "max", "ReduceMin": "min", "ReduceLogicalOr": "max",
    "ReduceLogicalAnd": "min",
}  # fmt: skip


@rule("ReduceSum", identifies=True)
@rule(*_FOLDS.keys() - {"ReduceSum"}, "ReduceL1", "ReduceL2", "ReduceMean")
def reduce(op: Op, x: Tensor, axes: Tensor, *, keep_dims: int = False) -> Tensor:
    """No axes means no reduction."""
    listed = op.ints(axes) if x.rank else ()
    how = "" if numerics.may_exceed_dtype(op, x) else _FOLDS.get(op.node.operator.name, "")
    if how in ("sum", "prod") and x.data and "float" in (x.dtype or ""):
        x = x._replace(data=None, span=spans.loosened(x))  # `numerics` follows floats only one operation at a time.
    result = reductions.reduce(op, numerics.without_sentinels(op, x), listed, bool(keep_dims), how)
    if result.span and result.span.low is None and "uint" in (x.dtype or ""):
        return Tensor(x.dtype, result.dims)  # A maximum over nothing is the least i32, which reads as a large number.
    return numerics.in_int32(op, result) if how == "prod" else numerics.in_float32(op, result)


@rule("CumSum")
def cumulative_sum(op: Op, x: Tensor, axis: Tensor | None = None, *, exclusive: int = 0, reverse: int = 0) -> Tensor:
    at = 0 if axis is None else op.scalar(axis)
    summed = partial(reductions.cumulative, op, axis=at, exclusive=bool(exclusive), reverse=bool(reverse))
    return numerics.on_integers(op, summed, x)


@rule("TopK")
def top_k(op: Op, x: Tensor, k: Tensor, *, axis: int = 0, index_element_type: str = "i32") -> list[Tensor]:
    at, count, dtype = op.axis(axis, x.rank), op.scalar(k), index_dtype(op, index_element_type)
    if count == 0:
        length = op.unknown_size("OpenVINO may read a constant k of 0 as the whole axis", 0, x.shape[at])
        return [Tensor(each, (*x.shape[:at], length, *x.shape[at + 1 :])) for each in (x.dtype, dtype)]
    # OpenVINO skips a node whose data is empty, so only otherwise does it fail on too large a k.
    if op.assume(any_of(le(count, x.shape[at]), ge(x.size, 1)), "the top k of an empty tensor are undefined"):
        values, indices = reductions.top_k(op, x, count, at)
        return [values, indices._replace(dtype=dtype)]
    shape = op.require_sizes((*x.shape[:at], count, *x.shape[at + 1 :]))
    return [Tensor(x.dtype, shape), Tensor(dtype, shape)]
