"""Tensors that hold one number nearly everywhere, or just two, and how that survives elementwise operators.

A span cannot say so, since it leaves NaN out.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable
from typing import TypeAlias

from symshape.expr import Dim, minimum, product
from symshape.ir import Shape, Span, Tensor, dtypes
from symshape.shapes import masks, patterns, spans
from symshape.shapes.context import Context
from symshape.shapes.masks import KnownSum, Logic, Mask, Not, OneHot, Pair, Positions, Sparse, Spread, Test, TwoValued

Number: TypeAlias = "int | float"

# Every dtype but the narrowest holds each whole number up to this, and computes with them exactly.
_LARGEST_COMPUTED = 127
_ON_NUMBERS: dict[str, Callable[[Number, Number], Number]] = {"+": operator.add, "-": operator.sub, "*": operator.mul}


def fill_of(x: Tensor) -> Number | None:
    """The number that every element is, if there is one that each runtime stores alike."""
    if isinstance(known := masks.known(x), Sparse):
        return known.fill if known.most == 0 and not known.or_nan else None
    first = x.data[0] if x.data and x.data.count(x.data[0]) == len(x.data) else None
    if isinstance(first, int):
        return first if abs(first) < 2**31 else None
    return first if isinstance(first, float) and (first == 0 or abs(first) >= 2**-14) else None


def filled(value: Tensor, exceptions: Dim = 0) -> Sparse | None:
    """The content of a tensor that repeats `value`, in all but at most so many places."""
    fill = fill_of(value)
    return None if fill is None else Sparse(exceptions, fill)


def sparse(op: Context, x: Tensor, shape: Shape) -> Sparse | None:
    """Of `x` broadcast to `shape`."""
    known = masks.known(x)
    if isinstance(known, OneHot) and len(set(known.classes)) == len(known.classes):
        known = Sparse(known.size, 0)
    elif isinstance(known, KnownSum):
        known = Sparse(known.total, 0, known.mask)
    elif isinstance(known, Test | Pair | Not | Logic | Spread) and is_bounded(known):
        known = Sparse(x.size, 0, known)
    if not isinstance(known, Sparse):
        return filled(x)
    times = masks.times_stretched(op, x.shape, shape)
    if times == 1 or known.most == 0:
        return known
    if times is None:
        return None
    mask = known.mask and masks.spread(known.mask, known.most, times, (x.shape, shape))
    return known._replace(most=known.most * times, mask=mask)


def stretched(op: Context, x: Tensor, shape: Shape) -> Hashable:
    """The content of `x` broadcast to `shape`."""
    known = masks.known(x)
    if isinstance(known, TwoValued):
        mask = masks.stretched(op, Tensor("bool", x.dims, content=known.mask), shape)
        return mask and known._replace(mask=mask)
    if isinstance(known, KnownSum) and x.dims == shape:
        return known
    return filled(x) or masks.stretched(op, x, shape) or patterns.positions_of(op, x, shape) or sparse(op, x, shape)


def of_arithmetic(op: Context, symbol: str, a: Tensor, b: Tensor, result: Tensor) -> Hashable:
    """The content of `a + b`, `a - b` or `a * b`."""
    shape, limits = result.shape, dtypes.exact_range(result.dtype)
    if limits is None:
        return None
    for x, other, sign in ((a, b, 1), (b, a, -1)):
        if x.content is None or (number := fill_of(other)) is None:
            continue
        if (symbol, number) in (("+", 0), ("*", 1)) and x.dims == shape:
            return masks.known(x)
        known = _two_values(op, x, shape) or sparse(op, x, shape)
        values = () if known is None else (known.fill,) if isinstance(known, Sparse) else (known.on, known.off)
        new = [_ON_NUMBERS[symbol](*(value, number)[::sign]) for value in values]
        if new and all(_is_small(value, limits) for value in (number, *values, *new)):
            return known._replace(fill=new[0]) if isinstance(known, Sparse) else _two_valued(known and known.mask, *new)
    if symbol == "+" and a.dims == b.dims and (both := sum_of(masks.known(a), masks.known(b))):
        return both if holds_up_to(op, result.dtype, both.total) else None
    if symbol == "*":
        return either_zero(op, a, b, shape, may_be_nan=result.dtype not in dtypes.INTEGER_RANGES)
    left = a.content and b.content and sparse(op, a, shape)
    right = sparse(op, b, shape) if left else None
    if isinstance(left, Sparse) and right and left.fill == right.fill == 0:
        return Sparse(most_of(op, left) + most_of(op, right), 0, None, left.or_nan or right.or_nan)
    return None


def sum_of(a: Hashable, b: Hashable) -> KnownSum | None:
    """Of two histograms that are added, if nothing wraps."""
    if not (isinstance(a, KnownSum) and isinstance(b, KnownSum)):
        return None
    return KnownSum(a.total + b.total, None, all(each.is_exact and each.mask is None for each in (a, b)))


def either_zero(op: Context, a: Tensor, b: Tensor, shape: Shape, *, may_be_nan: bool = False) -> Sparse | None:
    """The content of a result that is 0 wherever one of the operands is. Exporters spell `zeros_like` as `x*0`."""
    for x in (a, b):
        if (x.content is not None or x.data == (0,)) and (known := sparse(op, x, shape)) and known.fill == 0:
            return known._replace(or_nan=known.or_nan or may_be_nan)
    return None


def chosen(op: Context, condition: Tensor, a: Tensor, b: Tensor, shape: Shape) -> Hashable:
    """The content of `where(condition, a, b)`."""
    on, off = fill_of(a), fill_of(b)
    if on is None and off is None:
        return None
    if (mask := masks.stretched(op, condition, shape)) is None:
        known = sparse(op, condition, shape)
        fill = known and (on if known.fill else off)
        return known._replace(fill=fill) if known and fill is not None else None
    if on is not None and off is not None:
        return _two_valued(mask, on, off)
    mask, x, fill = (mask, a, off) if on is None else (masks.negated(mask), b, on)
    assert fill is not None
    if fill in (0, 1) and (other := masks.stretched(op, x, shape)) is not None:
        return masks.combined("or", masks.negated(mask), other) if fill else masks.combined("and", mask, other)
    if x.content is not None and (known := sparse(op, x, shape)) and known.fill == fill:
        return known
    return Sparse(product(shape), fill, mask) if is_bounded(mask) else None


def of_cast(op: Context, x: Tensor, dtype: str | None, span: Span | None) -> Hashable:
    """What is known of `x` that a cast to `dtype` keeps. `span` is the result's."""
    known, limits = masks.known(x), dtypes.exact_range(dtype)
    if known is None or limits is None or dtype == "bool":
        return None
    if isinstance(known, Sparse | TwoValued):
        values = (known.fill,) if isinstance(known, Sparse) else (known.on, known.off)
        is_defined = not (isinstance(known, Sparse) and known.or_nan and dtype in dtypes.INTEGER_RANGES)
        return known if is_defined and all(_is_small(value, limits) for value in values) else None
    if isinstance(known, KnownSum):
        return known if holds_up_to(op, dtype, known.total) and holds_up_to(op, x.dtype, known.total) else None
    if span is None or None in span[:2]:
        return None
    return known if isinstance(known, masks.Columns) else patterns.positions_of(op, x, x.shape)


def _two_valued(mask: Mask | None, on: Number, off: Number) -> Hashable:
    if mask is None or on == off:
        return mask and Sparse(0, on)
    return mask if (on, off) == (1, 0) else masks.negated(mask) if (on, off) == (0, 1) else TwoValued(mask, on, off)


def holds_up_to(op: Context, dtype: str | None, most: Dim) -> bool:
    """Whether the dtype holds each whole number from 0 to `most`."""
    span = spans.fitted(op, Span(0, most), dtype)
    return span is not None and span.high is not None


def most_of(op: Context, known: Sparse) -> Dim:
    return known.most if known.mask is None else count_bounds(op, known.mask, op.simplify(known.most))[1]


def most_nonzero(op: Context, x: Tensor) -> Dim:
    known = sparse(op, x, x.shape)
    return most_of(op, known) if known and known.fill == 0 and not known.or_nan else x.size


def of_some(op: Context, x: Tensor) -> Sparse | None:
    """The content of a tensor made of some of the elements of `x`, none of them twice."""
    return sparse(op, x, x.shape) if isinstance(masks.known(x), Sparse | OneHot | KnownSum) else None


def is_bounded(mask: Mask) -> bool:
    """Whether `count_bounds` has anything to go on."""
    for leaf in masks.leaves(mask):
        if isinstance(leaf, Test):
            if isinstance(leaf.source, Positions) or isinstance(leaf.source.known, Sparse | KnownSum):
                return True
        elif leaf.most is not None if isinstance(leaf, Pair) else is_bounded(leaf.mask):
            return True
    return False


def count_bounds(op: Context, mask: Mask, size: Dim) -> tuple[Dim, Dim]:
    """The fewest and most true elements of a mask of `size` elements."""
    if not is_bounded(mask):
        return 0, size
    if (exact := patterns.exact_count(op, mask)) is not None:
        return exact, exact
    if isinstance(mask, Not):
        low, high = count_bounds(op, mask.mask, size)
        return size - high, size - low
    if isinstance(mask, Spread):
        low, high = count_bounds(op, mask.mask, op.simplify(mask.size))
        return low * mask.times, high * mask.times
    if isinstance(mask, Logic):
        (a_low, a_high), (b_low, b_high) = count_bounds(op, mask.left, size), count_bounds(op, mask.right, size)
        if mask.operator == "and":
            low = b_low if a_low == size else a_low if b_low == size else 0
            return low, b_high if a_high == size else a_high if b_high == size else op.simplify(minimum(a_high, b_high))
        low = 0 if mask.operator == "xor" else b_low if a_low == 0 else a_low
        return low, op.simplify(minimum(a_high + b_high, size))
    if isinstance(mask, Pair):
        return 0, size if mask.most is None else op.simplify(minimum(mask.most, size))
    assert isinstance(mask.source, masks.Source)
    known = sparse(op, Tensor(None, (size,), content=mask.source), (size,))
    assert known is not None
    others = op.simplify(minimum(most_of(op, known), size))
    if not masks.relation_holds(known.fill, mask.relation, mask.constant):
        return 0, others
    return 0 if known.or_nan else size - others, size


def _two_values(op: Context, x: Tensor, shape: Shape) -> TwoValued | None:
    if isinstance(masks.known(x), TwoValued):
        found = stretched(op, x, shape)
        return found if isinstance(found, TwoValued) else None
    mask = None if isinstance(masks.known(x), Sparse) else masks.stretched(op, x, shape)
    return mask and TwoValued(mask, 1, 0)


def _is_small(value: Number, limits: tuple[int, int]) -> bool:
    return max(limits[0], -_LARGEST_COMPUTED) <= value <= min(limits[1], _LARGEST_COMPUTED) and value == int(value)
