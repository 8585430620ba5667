"""Operators that fold, scan or rank a tensor along its axes."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import accumulate

from symshape.expr import Dim, Expr, any_of, eq, ge, le, maximum, minimum, product, total
from symshape.ir import Element, Shape, Span, Tensor, dtypes
from symshape.shapes import flat, masks, spans
from symshape.shapes.casts import cast_element
from symshape.shapes.context import Context
from symshape.shapes.counts import count_mask, count_nonzero
from symshape.shapes.overflow import fit_integer, fit_through_float, is_exact_in_float64

_ON_SIZES: dict[str, Callable[[list[Dim]], Dim]] = {
    "sum": total,
    "prod": product,
    "max": lambda dims: maximum(*dims),
    "min": lambda dims: minimum(*dims),
}


def reduced_shape(shape: Shape, axes: Iterable[int], keepdims: bool) -> Shape:
    folded = set(axes)
    return tuple([1 if axis in folded else dim for axis, dim in enumerate(shape) if keepdims or axis not in folded])


def reduce(op: Context, x: Tensor, axes: Iterable[Dim], keepdims: bool, how: str = "") -> Tensor:
    """`how` is "sum", "prod", "max" or "min" where elements should be followed; a sum needs `identifies=True`."""
    folded = set(op.axes(axes, x.rank))
    shape = reduced_shape(x.shape, folded, keepdims)
    if not how or (x.content is None and not spans.is_informative(x)):
        return Tensor(x.dtype, shape)
    counts_mask = how == "sum" and masks.zeros_and_ones(x) is not None
    if x.data is not None and x.dtype in dtypes.INTEGER_RANGES and flat.small(shape) is not None and not counts_mask:
        data = tuple([_fold(op, how, group, x.dtype) for group in flat.groups(x.data, flat.sizes_of(x), folded)])
        if None not in data:
            return Tensor(x.dtype, shape, data)
    count = op.simplify(product([x.shape[axis] for axis in folded]))
    if how == "sum":
        return _sum(op, x, shape, count)
    if how == "prod" or not spans.is_informative(x):
        return Tensor(x.dtype, shape)
    span = spans.span_of(x)
    if spans.may_be_nan(x) or not op.proves(ge(count, 1)):
        # Over nothing, or in some runtimes over nothing but NaN, the maximum is the dtype's least value and the
        # minimum its greatest.
        high = None if how == "min" or span.high is None else maximum(span.high, 0)
        span = Span(None if how == "max" or span.low is None else minimum(span.low, 0), high)
    elif span.attained and product(shape) == 1:
        return Tensor(x.dtype, shape, (span.high if how == "max" else span.low,))
    return Tensor(x.dtype, shape, None, spans.known(span.loose()))


def arg_extremum(op: Context, x: Tensor, axis: int, keepdims: bool) -> Tensor:
    axis = op.axis(axis, x.rank)
    shape = reduced_shape(x.shape, (axis,), keepdims)
    if not op.proves(nonempty := ge(x.shape[axis], 1)):
        op.require(any_of(nonempty, eq(product(shape), 0)), "an empty axis has no extreme element")
    return Tensor("int64", shape, None, Span(0, x.shape[axis] - 1))


def cumulative_sum(op: Context, x: Tensor, axis: Dim, *, exclusive: bool = False, reverse: bool = False) -> Tensor:
    if x.dims is None or not isinstance(axis, int) or not spans.is_informative(x):
        return Tensor(x.dtype, x.dims)
    length = x.shape[op.axis(axis, x.rank)]
    sizes = [element for element in x.data or () if isinstance(element, int | Expr)]
    if x.rank == 1 and len(sizes) == length:
        sums = list(accumulate(sizes[::-1] if reverse else sizes, initial=0))
        sums = sums[:-1] if exclusive else sums[1:]
        return Tensor(x.dtype, x.dims, tuple([fit_integer(op, s, x.dtype) for s in (sums[::-1] if reverse else sums)]))
    terms = Span(0, length - 1) if exclusive else Span(1, length)
    return Tensor(x.dtype, x.dims, None, _sums_of(op, x, terms))


def top_k(op: Context, x: Tensor, k: Dim, axis: int) -> tuple[Tensor, Tensor]:
    axis = op.axis(axis, x.rank)
    op.require(ge(k, 0), "k cannot be negative")
    op.require(le(k, x.shape[axis]), "k cannot exceed the axis")
    shape = (*x.shape[:axis], k, *x.shape[axis + 1 :])
    rows = product(x.shape[:axis] + x.shape[axis + 1 :])
    indices = Tensor("int64", shape, None, Span(0, x.shape[axis] - 1, repeats=rows))
    return Tensor(x.dtype, shape, None, spans.loosened(x)), indices


def _fold(op: Context, how: str, group: flat.Data, dtype: str | None) -> Element:
    sizes = [element for element in group if isinstance(element, int | Expr)]
    if len(sizes) < len(group) or (not sizes and how in ("max", "min")):
        return None
    result = _ON_SIZES[how](sizes)
    return result if how in ("max", "min") else fit_through_float(op, result, dtype, sizes)


def _sum(op: Context, x: Tensor, shape: Shape, count: Dim) -> Tensor:
    span = _sums_of(op, x, Span(count, count)) if spans.is_informative(x) else None
    mask = masks.zeros_and_ones(x)
    tally = masks.KnownSum(x.size, mask) if mask else x.content if isinstance(x.content, masks.KnownSum) else None
    if product(shape) != 1:
        return Tensor(x.dtype, shape, None, span, tally if x.dtype in ("int32", "int64") else None)
    if isinstance(x.content, masks.OneHot):
        whole = count_nonzero(op, x)
    elif tally is None:
        return Tensor(x.dtype, shape, None, span)
    elif tally.mask is None:
        whole = tally.total
    else:
        whole = count_mask(op, tally.mask, op.simplify(tally.total), f"the true elements of the mask summed in {x}")
    return Tensor(x.dtype, shape, (cast_element(op, whole, "int64", x.dtype),), span)


def _sums_of(op: Context, x: Tensor, terms: Span) -> Span | None:
    """The span of a sum of so many elements of `x`."""
    each = spans.span_of(x)
    most = terms.high
    assert most is not None and terms.low is not None
    low, high = [
        None if end is None else pick(end * terms.low, end * most) for pick, end in zip((minimum, maximum), each[:2])
    ]
    span = spans.fitted(op, Span(low, high), x.dtype)
    # A partial sum beyond a float's exact range would round, whichever end it passed.
    if span is None or (None in span[:2] and span.low != 0):
        return None
    # onnxruntime sums integers in float64 too.
    return span if all(end is None or is_exact_in_float64(op, end) for end in span[:2]) else None
