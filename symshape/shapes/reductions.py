"""Operators that fold, scan or rank a tensor along its axes."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable

from symshape.expr import Dim, Expr, any_of, eq, ge, le, maximum, minimum, product, total
from symshape.ir import Element, Real, Shape, Span, Tensor, dtypes
from symshape.shapes import elementwise, flat, masks, ordering, reals, spans, sparsity
from symshape.shapes.casts import cast_element
from symshape.shapes.context import Context
from symshape.shapes.counts import count_mask, count_nonzero, covers
from symshape.shapes.overflow import fit_integer, fit_through_float, has_elements, is_exact_in_float64
from symshape.solver import upper_bound

_ON_SIZES: dict[str, Callable[[list[Dim]], Dim]] = {
    "sum": total,
    "prod": product,
    "max": lambda dims: maximum(*dims),
    "min": lambda dims: minimum(*dims),
}
_ON_FLOATS = {"sum": elementwise.ADD, "prod": elementwise.MUL, "max": elementwise.MAX, "min": elementwise.MIN}


def reduced_shape(shape: Shape, axes: Iterable[int], keepdims: bool) -> Shape:
    folded = set(axes)
    return tuple([1 if axis in folded else dim for axis, dim in enumerate(shape) if keepdims or axis not in folded])


def listed_or_all(op: Context, x: Tensor, axes: Shape | None) -> tuple[int, ...]:
    """As torch and MindSpore read axes: none means all of them, and a scalar passes for a vector."""
    return op.axes(axes, x.rank) if axes and x.rank else tuple(range(x.rank))


def reduce_listed(op: Context, x: Tensor, axes: Shape | None, keepdims: bool, how: str = "") -> Tensor:
    if x.dims is None:
        return Tensor(x.dtype, None if axes or keepdims else ())
    return reduce(op, x, listed_or_all(op, x, axes), keepdims, how)


def reduce(op: Context, x: Tensor, axes: Iterable[Dim], keepdims: bool, how: str = "") -> Tensor:
    """`how` is "sum", "prod", "max" or "min" where elements should be followed; a sum needs `identifies=True`."""
    folded = set(op.axes(axes, x.rank))
    shape = reduced_shape(x.shape, folded, keepdims)
    if not how or (x.content is None and not spans.is_informative(x)):
        return Tensor(x.dtype, shape)
    known = masks.known(x)
    counts_mask = how == "sum" and masks.zeros_and_ones(x) is not None
    if isinstance(known, masks.KnownSum) and x.data and product(shape) == 1 and (whole := _of_bins(op, x, known, how)):
        return Tensor(x.dtype, shape, *whole)
    is_integer = x.dtype in dtypes.INTEGER_RANGES
    if x.data is not None and (x.data or is_integer) and flat.small(shape) is not None and not counts_mask:
        fold = _fold if is_integer else _fold_floats
        data = tuple([fold(op, how, group, x.dtype) for group in flat.groups(x.data, flat.sizes_of(x), folded)])
        if None not in data and not any(isinstance(e, Real) and e.may_be_nan for e in data):
            return Tensor(x.dtype, shape, data)
    count = op.simplify(product([x.shape[axis] for axis in folded]))
    if how == "sum":
        return _sum(op, x, shape, count)
    if how == "prod" or not spans.is_informative(x):
        return Tensor(x.dtype, shape)
    span, may_be_empty = spans.span_of(x), spans.may_be_nan(x) or not op.proves(ge(count, 1))
    if span.attained and product(shape) == 1 and not may_be_empty:
        return Tensor(x.dtype, shape, (span.high if how == "max" else span.low,))

    def extreme(span: Span) -> Span:
        if not may_be_empty:
            return span.loose()
        # Over nothing, or in some runtimes over nothing but NaN, the maximum is the dtype's least value and the
        # minimum its greatest.
        high = None if how == "min" or span.high is None else maximum(span.high, 0)
        return Span(None if how == "max" or span.low is None else minimum(span.low, 0), high)

    content: Hashable = None
    if isinstance(known, masks.Columns) and known.axis not in folded:
        dropped = 0 if keepdims else sum(axis < known.axis for axis in folded)
        content = masks.Columns(tuple(map(extreme, known.spans)), known.axis - dropped)
    elif x.content is not None and not may_be_empty:
        content = _still_sparse(op, x)
    return Tensor(x.dtype, shape, None, spans.known(extreme(span)), content)


def _of_bins(op: Context, x: Tensor, known: masks.KnownSum, how: str) -> tuple[flat.Data | None, Span | None] | None:
    """The elements and span of a reduction of a small histogram. A formula in all its bins would say less."""
    bins = [element for element in x.data or () if isinstance(element, Expr) and has_elements(op, element)]
    if len(bins) < max(len(x.data or ()), 2) or not sparsity.holds_up_to(op, x.dtype, known.total):
        return None
    if how == "sum" and known.is_exact and known.mask is None:
        return (known.total,), None
    most = upper_bound(op.scope, bins[0], op.is_element) if x.span is None else x.span.high
    if how == "max" and all(most is not None and op.proves(le(each, most)) for each in bins):
        return None, Span(0, most)
    return None


def _still_sparse(op: Context, x: Tensor) -> masks.Sparse | None:
    """Of the sum or extreme of each group of elements, which is 0 if they all are."""
    known = sparsity.sparse(op, x, x.shape)
    return masks.Sparse(sparsity.most_of(op, known), 0, None, known.or_nan) if known and known.fill == 0 else None


def mean(op: Context, x: Tensor, axes: Iterable[Dim], keepdims: bool) -> Tensor:
    """That of integers is truncated. That of floats is followed for two of them, where nothing depends on the order."""
    folded = set(op.axes(axes, x.rank))
    count = product([x.shape[axis] for axis in folded])
    is_integer = x.dtype in ("int32", "int64")
    if not (_are_sizes(op, x) if is_integer else x.data and count in (1, 2)):
        return reduce(op, x, folded, keepdims)
    sums = reduce(op, Tensor(x.dtype, x.dims, x.data), folded, keepdims, "sum")
    return divided(op, sums, count)


def divided(op: Context, x: Tensor, count: Dim) -> Tensor:
    divisor = Tensor(x.dtype, (), (cast_element(op, count, "int64", x.dtype),))
    return elementwise.arithmetic(op, elementwise.DIV, x, divisor)


def arg_extremum(op: Context, x: Tensor, axis: int, keepdims: bool, order: int = 0, last: bool = False) -> Tensor:
    """`order` is 1 for the largest element, -1 for the smallest, and 0 if elements are not to be followed."""
    axis = op.axis(axis, x.rank)
    shape = reduced_shape(x.shape, (axis,), keepdims)
    if not op.proves(nonempty := ge(x.shape[axis], 1)):
        op.require(any_of(nonempty, eq(product(shape), 0)), "an empty axis has no extreme element")
    data = None
    if order and _are_sizes(op, x):
        data = flat.along(x, axis, 1, lambda line: [ordering.position_of_largest([order * e for e in line], last=last)])
    return Tensor("int64", shape, data, Span(0, x.shape[axis] - 1))


def cumulative(
    op: Context, x: Tensor, axis: Dim, how: str = "sum", *, exclusive: bool = False, reverse: bool = False
) -> Tensor:
    """`how` is "sum" or "prod". A tensor's strides are computed with the latter."""

    def scan(line: list[Dim]) -> list[Element]:
        line = line[::-1] if reverse else line
        results = [fit_integer(op, _ON_SIZES[how](line[: at + (not exclusive)]), x.dtype) for at in range(len(line))]
        return list(results[::-1] if reverse else results)

    if x.dims is None or not isinstance(axis, int) or not spans.is_informative(x):
        return Tensor(x.dtype, x.dims)
    axis = op.axis(axis, x.rank)
    data = flat.along(x, axis, flat.sizes_of(x)[axis], scan) if x.dtype in dtypes.INTEGER_RANGES else None
    if data is not None or how == "prod":
        return Tensor(x.dtype, x.dims, data)
    terms = Span(0, x.shape[axis] - 1) if exclusive else Span(1, x.shape[axis])
    span, known = _sums_of(op, x, terms), masks.known(x)
    if span and None not in span[:2] and not reverse and (fill := sparsity.fill_of(x)) in (1, -1):
        steps = tuple([int(fill) * (at == axis) for at in range(x.rank)])
        return Tensor(x.dtype, x.dims, None, span, masks.Positions(0 if exclusive else int(fill), steps, x.shape))
    if isinstance(known, masks.KnownSum):
        span = _at_most(op, span, known.total, x.dtype)
    return Tensor(x.dtype, x.dims, None, span)


def top_k(op: Context, x: Tensor, k: Dim, axis: int, order: int = 0) -> tuple[Tensor, Tensor]:
    """`order` is 1 if the largest come first, -1 if the smallest do, and 0 if that is not known."""
    axis = op.axis(axis, x.rank)
    op.require(ge(k, 0), "k cannot be negative")
    op.require(le(k, x.shape[axis]), "k cannot exceed the axis")
    shape = (*x.shape[:axis], k, *x.shape[axis + 1 :])
    rows = product(x.shape[:axis] + x.shape[axis + 1 :])
    indices = Tensor("int64", shape, None, Span(0, x.shape[axis] - 1, repeats=rows))
    data = None
    if order and isinstance(k, int) and _are_sizes(op, x):
        data = flat.along(x, axis, k, lambda line: (ranked := ordering.descending(line)) and ranked[::order][:k])
    return Tensor(x.dtype, shape, data, spans.loosened(x)), indices


def _are_sizes(op: Context, x: Tensor) -> bool:
    """Formulas that rank data would be long, and tell no more than its span does."""
    sizes = flat.integers(x.data)
    return bool(sizes) and x.dtype != "bool" and not has_elements(op, *sizes or ())


def _fold(op: Context, how: str, group: flat.Data, dtype: str | None) -> Element:
    sizes = flat.integers(group)
    if sizes is None or (not sizes and how in ("max", "min")):
        return None
    result = _ON_SIZES[how](sizes)
    return result if how in ("max", "min") else fit_through_float(op, result, dtype, sizes)


def _fold_floats(op: Context, how: str, group: flat.Data, dtype: str | None) -> Element:
    """Runtimes add and multiply in any order, which matters for more than two elements."""
    if len(group) > 2 and how in ("sum", "prod"):
        return reals.folded(op, _ON_SIZES[how], group, dtype)
    first, *others = [Tensor(dtype, (), (element,)) for element in group]
    result = elementwise.arithmetic(op, _ON_FLOATS[how], first, *others) if others else first
    return result.data[0] if result.data else None


def _sum(op: Context, x: Tensor, shape: Shape, count: Dim) -> Tensor:
    span = _sums_of(op, x, Span(count, count)) if spans.is_informative(x) else None
    tally = _known_sum(op, x)
    if tally is not None and (tally.mask is None or sparsity.is_bounded(tally.mask)):
        span = _at_most(op, span, sparsity.most_of(op, masks.Sparse(tally.total, 0, tally.mask)), x.dtype)
    if product(shape) != 1:
        is_kept = tally and (x.dtype in ("int32", "int64") or sparsity.holds_up_to(op, x.dtype, tally.total))
        return Tensor(x.dtype, shape, None, span, tally if is_kept else x.content and _still_sparse(op, x))
    if isinstance(x.content, masks.OneHot):
        whole = count_nonzero(op, x)
    elif isinstance(ramp := masks.known(x), masks.Ramp) and span is not None and None not in span[:2]:
        whole = op.simplify(count * ramp.start + ramp.step * (count * (count - 1) // 2))
    elif tally is None or not tally.is_exact:
        return Tensor(x.dtype, shape, None, span)
    elif tally.mask is None:
        whole = tally.total
    else:
        whole = count_mask(op, tally.mask, op.simplify(tally.total), f"the true elements of the mask summed in {x}")
    return Tensor(x.dtype, shape, (cast_element(op, whole, "int64", x.dtype),), span)


def _known_sum(op: Context, x: Tensor) -> masks.KnownSum | None:
    known = masks.known(x)
    if isinstance(known, masks.KnownSum):
        return known
    if (mask := masks.zeros_and_ones(x)) is not None:
        return masks.KnownSum(x.size, mask)
    if isinstance(known, masks.OneHot) and len(set(known.classes)) == len(known.classes):
        return masks.KnownSum(known.size, None, covers(op, known))
    if isinstance(known, masks.Sparse) and x.dtype in dtypes.INTEGER_RANGES and spans.span_of(x)[:2] == (0, 1):
        return masks.KnownSum(sparsity.most_nonzero(op, x), None, False)
    return None


def _at_most(op: Context, span: Span | None, most: Dim, dtype: str | None) -> Span | None:
    """The span of some sums of whole numbers from 0 up, all of which come to at most `most`."""
    if not sparsity.holds_up_to(op, dtype, most):
        return span
    low, high, *_ = span or Span(0, None)
    return Span(low, most if high is None else op.simplify(minimum(high, most)))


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
