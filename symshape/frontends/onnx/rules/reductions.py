"""Reductions, running sums and rankings."""

from __future__ import annotations

from symshape.engine import Ints, Op
from symshape.expr import maximum, minimum
from symshape.frontends.onnx.rules.table import rule, vector
from symshape.ir import Shape, Tensor
from symshape.shapes import elementwise, reductions, run_time_axes
from symshape.shapes.overflow import fit_through_float

_FOLLOWED = {"ReduceSum": "sum", "ReduceProd": "prod", "ReduceMax": "max", "ReduceMin": "min"}
# Sums of something of each element: the operation, and how many times it takes the element.
_OF_TERMS = {"ReduceL1": (elementwise.ABS, 1), "ReduceSumSquare": (elementwise.MUL, 2)}
_OTHERS = ("ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMean", "ReduceSumSquare")


@rule("ReduceSum", identifies=True)
@rule("ReduceProd", "ReduceMax", "ReduceMin", *_OTHERS)
def reduce_by_attribute(op: Op, x: Tensor, *, axes: Ints = (), keepdims: int = 1) -> Tensor:
    return _reduce(op, x, axes, keepdims == 1)


@rule("ReduceSum", since=13, identifies=True)
@rule("ReduceProd", "ReduceMax", "ReduceMin", *_OTHERS, since=18)
def reduce(
    op: Op, x: Tensor, axes: Tensor | None = None, *, keepdims: int = 1, noop_with_empty_axes: int = 0
) -> Tensor:
    if axes is not None and (axes.data is None or None in axes.data) and keepdims == 1:
        why = "the axes to reduce are known only at run time"
        dims = [op.data_size(minimum(dim, 1), maximum(dim, 1), why, label=at) for at, dim in enumerate(x.shape)]
        return Tensor(x.dtype, tuple(dims))
    listed = () if axes is None else op.ints(vector(op, axes, or_scalar=True))
    return (
        Tensor(x.dtype, x.dims) if noop_with_empty_axes == 1 and not listed else _reduce(op, x, listed, keepdims == 1)
    )


@rule("ArgMax", "ArgMin")
def arg_extremum(op: Op, x: Tensor, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0) -> Tensor:
    order = 1 if op.node.operator.name == "ArgMax" else -1
    return reductions.arg_extremum(op, x, axis, keepdims == 1, order, bool(select_last_index))


@rule("CumSum", "CumProd")
def cumulative(op: Op, x: Tensor, axis: Tensor, *, exclusive: int = 0, reverse: int = 0) -> Tensor:
    if axis.data is None:
        return Tensor(x.dtype, x.dims)
    how = "sum" if op.node.operator.name == "CumSum" else "prod"
    return reductions.cumulative(op, x, op.scalar(axis), how, exclusive=bool(exclusive), reverse=bool(reverse))


@rule("TopK")
def top_k_by_attribute(op: Op, x: Tensor, *, k: int, axis: int = -1) -> tuple[Tensor, Tensor]:
    return reductions.top_k(op, x, k, axis, 1)


@rule("TopK", since=10)
def top_k(op: Op, x: Tensor, k: Tensor, *, axis: int = -1, largest: int = 1, sorted: int = 1) -> tuple[Tensor, Tensor]:
    count = (
        op.data_size(0, x.shape[op.axis(axis, x.rank)], "k is known only at run time")
        if k.data is None
        else op.scalar(vector(op, k, or_scalar=True))
    )
    return reductions.top_k(op, x, count, axis, 0 if sorted != 1 else {0: -1, 1: 1}.get(largest, 0))


def _reduce(op: Op, x: Tensor, axes: Shape, keepdims: bool) -> Tensor:
    if x.dims is None and not axes and not keepdims:
        return Tensor(x.dtype, ())
    if run_time_axes.are_constant(axes):
        name, listed = op.node.operator.name, axes or range(x.rank)
        if name == "ReduceMean":
            return reductions.mean(op, x, listed, keepdims)
        if name in _OF_TERMS and x.data:
            how, uses = _OF_TERMS[name]
            # A term may wrap on its own, but does not inside onnxruntime's sum.
            x, name = elementwise.arithmetic(op, how._replace(fit=fit_through_float), *[x] * uses), "ReduceSum"
        return reductions.reduce(op, x, listed, keepdims, _FOLLOWED.get(name, ""))
    return Tensor(x.dtype, (run_time_axes.set_to_one if keepdims else run_time_axes.dropped)(op, x.shape, axes))
