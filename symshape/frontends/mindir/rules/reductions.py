"""Operators that fold, scan, rank or search a tensor along its axes."""

from __future__ import annotations

from symshape.engine import Ints, Op
from symshape.expr import Dim, ge, product
from symshape.frontends.mindir.rules.elementwise import same_type
from symshape.frontends.mindir.rules.table import DType, Inert, Tensors, name_of, rule
from symshape.ir import Span, Tensor, dtypes
from symshape.shapes import casts, counts, creation, reductions, spans

_FOLDS = {"ReduceMax": "max", "ReduceMin": "min", "Max": "max", "Min": "min", "ReduceProd": "prod", "ReduceMean": ""}


def _reduced(op: Op, x: Tensor, axes: Ints | None, keep: bool, how: str = "") -> Tensor:
    found = reductions.reduce_listed(op, x, axes, keep, how)
    if found == (plain := Tensor(found.dtype, found.dims)):
        return plain
    count = product([x.shape[axis] for axis in reductions.listed_or_all(op, x, axes)])
    why = "MindSpore leaves the result of reducing nothing uninitialised"
    return found if op.assume(ge(count, 1), why, learn=False) else plain


@rule(*_FOLDS)
def fold(op: Op, x: Tensor, axes: Ints | None = None, keep: bool = False) -> Tensor:
    return _reduced(op, x, axes, keep, _FOLDS[name_of(op)] if x.dtype != "bool" else "")


@rule("ReduceSum", identifies=True)
def reduce_sum(op: Op, x: Tensor, axes: Ints | None, keep: bool, skip: bool = False) -> Tensor:
    """With `skip`, no axes mean that nothing is summed."""
    return x if skip and not axes else _reduced(op, x, axes, keep, "sum" if x.dtype != "bool" else "")


@rule("SumExt", "ProdExt", identifies=True)
def widening_fold(op: Op, x: Tensor, axes: Ints | None, keep: bool, dtype: DType | None) -> Tensor:
    how = "" if dtype == "bool" else name_of(op).removesuffix("Ext").lower()
    return _reduced(op, casts.widened(op, x, dtype), axes, keep, how)


@rule("MeanExt", "LogSumExp")
def mean(op: Op, x: Tensor, axes: Ints | None, keep: bool, dtype: DType | None = None) -> Tensor:
    is_float = x.dtype not in dtypes.INTEGER_RANGES and "complex" not in str(x.dtype)
    return _reduced(op, Tensor(dtype or (x.dtype if is_float else None), x.dims), axes, keep)


@rule("ReduceAll", "ReduceAny")
def all_or_any(op: Op, x: Tensor, axes: Ints | None, keep: bool) -> Tensor:
    return _reduced(op, Tensor("bool", x.dims), axes, keep)


@rule("CountNonZero", identifies=True)
def count_nonzero(op: Op, x: Tensor, axes: Ints | None) -> Tensor:
    return _reduced(op, Tensor("int64", x.dims), axes, False) if axes else creation.scalar(counts.count_nonzero(op, x))


@rule("ReduceStd")
def deviation_and_mean(op: Op, x: Tensor, axes: Ints, unbiased: Inert, keep: bool) -> Tensors:
    return [_reduced(op, x, axes, keep)] * 2


@rule("Std", "Var")
def deviation(op: Op, x: Tensor, axes: Ints | None, correction: Inert, keep: bool) -> Tensor:
    return mean(op, x, axes, keep)


@rule("LpNorm")
def lp_norm(op: Op, x: Tensor, *, axis: Ints = (), keep_dims: int = False) -> Tensor:
    return _reduced(op, x, axis, bool(keep_dims))


@rule("LinalgVectorNorm")
def norm(op: Op, x: Tensor, order: Inert, axes: Ints | None, keep: bool, dtype: DType | None) -> Tensor:
    return mean(op, x, axes, keep, dtype)


@rule("ArgMaxExt", "ArgMinExt")
def position(op: Op, x: Tensor, axis: int | None, keep: bool) -> Tensor:
    if axis is None or not x.rank:
        return Tensor("int64", (1,) * x.rank if keep and axis is not None else ())
    return reductions.arg_extremum(op, x, axis, keep)


@rule("Argmax", "Argmin")
def position_as(op: Op, x: Tensor, axis: int, dtype: DType) -> Tensor:
    found = position(op, x, axis, False)
    return Tensor(dtype, found.dims, None, found.span if dtype == "int64" else None)


@rule("MaxDim", "MinDim", "ArgMaxWithValue", "ArgMinWithValue")
def value_and_position(op: Op, x: Tensor, axis: int, keep: bool) -> Tensors:
    found = position(op, x, axis, keep)
    pair = [Tensor(x.dtype, found.dims), found]
    return pair[::-1] if name_of(op).startswith("Arg") else pair


@rule("Median")
def median(op: Op, x: Tensor, *, global_median: int = False, axis: int = 0, keep_dims: int = False) -> Tensors:
    dims = _reduced(op, x, None, False).dims if global_median else _reduced(op, x, (axis,), bool(keep_dims)).dims
    return [Tensor(x.dtype, dims), Tensor("int64", dims)]


@rule("CumSum")
def cumulative_sum(op: Op, x: Tensor, axis: Dim, exclusive: bool, reverse: bool) -> Tensor:
    return reductions.cumulative(op, x, axis, exclusive=exclusive, reverse=reverse)


@rule("CumsumExt")
def cumulative_sum_as(op: Op, x: Tensor, axis: Inert, dtype: DType | None) -> Tensor:
    return Tensor(dtype or (None if x.dtype == "bool" else x.dtype), x.dims)


@rule("Cummax", "Cummin")
def running_extremum(op: Op, x: Tensor, axis: Inert) -> Tensors:
    return [Tensor(x.dtype, x.dims), Tensor("int64" if name_of(op) == "Cummax" else "int32", x.dims)]


rule("CumProd", "Softmax", "LogSoftmax", "L2Normalize", "LRN")(same_type)


@rule("LogSoftmaxExt")
def log_softmax(op: Op, x: Tensor, axis: Inert, dtype: DType | None) -> Tensor:
    return Tensor(dtype or x.dtype, x.dims)


@rule("TopK")
def top_k(op: Op, x: Tensor, k: Dim) -> Tensors:
    values, indices = reductions.top_k(op, x, k, -1)
    return [values, indices._replace(dtype="int32")]


@rule("TopkExt")
def top_k_along(op: Op, x: Tensor, k: Dim, axis: int, largest: Inert, is_sorted: Inert) -> Tensors:
    return list(reductions.top_k(op, x, k, axis))


@rule("SortExt")
def sort(op: Op, x: Tensor, axis: int, *rest: Inert) -> Tensors:
    span = Span(0, x.shape[op.axis(axis, x.rank)] - 1) if x.dims else None
    return [Tensor(x.dtype, x.dims, None, spans.loosened(x)), Tensor("int64", x.dims, None, span)]


@rule("Sort")
def sort_by_attribute(op: Op, x: Tensor, *, axis: int = -1) -> Tensors:
    values, indices = sort(op, x, axis)
    return [values, indices._replace(dtype="int32")]


@rule("ArgSort")
def argsort(op: Op, x: Tensor, axis: int, *rest: Inert) -> Tensor:
    return sort(op, x, axis)[1]


@rule("SearchSorted")
def search_sorted(op: Op, boundaries: Inert, x: Tensor, sorter: Inert, dtype: DType, right: Inert) -> Tensor:
    return Tensor(dtype, x.dims)


@rule("Bucketize")
def bucketize(op: Op, x: Tensor) -> Tensor:
    return Tensor("int32", x.dims)
