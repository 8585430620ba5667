"""Bounds on the elements of a tensor, and the arithmetic that carries them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence

from symshape.expr import Dim, Expr, ge, maximum, minimum, size_of, within
from symshape.ir import Real, Span, Tensor, dtypes
from symshape.shapes import overflow
from symshape.shapes.context import Context

_OPEN = Span(None, None)
_LARGEST_BOUND = 24


def span_of(x: Tensor) -> Span:
    """All that is known, from the elements, the recorded span or the dtype."""
    if x.data and None not in x.data and Real not in map(type, x.data):
        exact = [element for element in x.data if isinstance(element, (int, Expr))]
        if exact:
            return Span(minimum(*exact), maximum(*exact), attained=True)
        floats = [element for element in x.data if isinstance(element, float) and not math.isnan(element)]
        low, high = min(floats, default=-math.inf), max(floats, default=math.inf)
        return Span(math.floor(low) if math.isfinite(low) else None, math.ceil(high) if math.isfinite(high) else None)
    if x.span is not None:
        return x.span
    # The limits of a wide integer are true bounds, but to size memory from them would be no help.
    limits = dtypes.INTEGER_RANGES.get(x.dtype)
    if limits is None:
        return _OPEN
    least, most = (end if abs(end) < 2**16 else None for end in limits)
    return Span(least, most)


def is_informative(x: Tensor) -> bool:
    return x.span is not None or x.data is not None or x.dtype == "bool"


def closed(span: Span, dtype: str | None) -> Span:
    """The span with the limits of an integer dtype for its open ends."""
    least, most = dtypes.INTEGER_RANGES[dtype]
    return Span(least if span.low is None else span.low, most if span.high is None else span.high)


def fitted(op: Context, span: Span, dtype: str | None, extremes: Span | None = None) -> Span | None:
    """The span of a computed result, unless the dtype may have wrapped or rounded it.

    An integer that passes one limit comes back from the other, so a span with an open end is lost. It is kept if
    `extremes`, the same result worked out from `closed` operands, fits.
    """
    low, high = _short(op, span.low), _short(op, span.high)
    limits = dtypes.exact_range(dtype)
    if limits is None:
        return None
    if dtype not in dtypes.INTEGER_RANGES:
        # Rounding never passes a number that the float holds exactly.
        low, high = (end if end is not None and op.proves(within(end, *limits)) else None for end in (low, high))
    elif not overflow.fits(op, *(extremes or (low, high))[:2], dtype):
        return None
    return known(Span(low, high, span.attained and low is not None and high is not None, span.repeats))


def known(span: Span) -> Span | None:
    return None if span.low is None and span.high is None else span


def loosened(x: Tensor) -> Span | None:
    """The span of a tensor made of some of the elements of `x`."""
    return known(span_of(x).loose()) if x.span is not None or x.data is not None else None


def hull(spans: Iterable[Span]) -> Span:
    lows, highs, *_ = zip(*spans)
    return Span(None if None in lows else minimum(*lows), None if None in highs else maximum(*highs))


def hull_of(op: Context, tensors: Iterable[Tensor]) -> Span | None:
    """The span of a tensor made of elements of these."""
    tensors = list(tensors)
    if tensors[0].dtype == "bool" or not all(map(is_informative, tensors)):
        return None
    low, high, *_ = hull(map(span_of, tensors))
    return known(Span(_short(op, low), _short(op, high)))


def add(op: Context, a: Span, b: Span) -> Span:
    low, high = (None if x is None or y is None else x + y for x, y in zip(a[:2], b[:2]))
    return Span(low, high, a.attained and b.attained and (_is_point(a) or _is_point(b)))


def negate(op: Context, a: Span) -> Span:
    return Span(None if a.high is None else -a.high, None if a.low is None else -a.low, a.attained)


def subtract(op: Context, a: Span, b: Span) -> Span:
    return add(op, a, negate(op, b))


def multiply(op: Context, a: Span, b: Span) -> Span:
    if is_nonnegative(op, a) and is_nonnegative(op, b):
        low, high = (None if x is None or y is None else x * y for x, y in zip(a[:2], b[:2]))
        return Span(low, high, a.attained and b.attained and (_is_point(a) or _is_point(b)))
    corners = [x * y for x in a[:2] for y in b[:2] if x is not None and y is not None]
    return Span(minimum(*corners), maximum(*corners)) if len(corners) == 4 else _OPEN


def divide(op: Context, a: Span, b: Span) -> Span:
    """Any rounding of a quotient of integers that is not above the true one."""
    if not is_nonnegative(op, a) or b.low is None or not op.proves(ge(b.low, 1)):
        return _OPEN
    low = a.low // b.low if a.low is not None and _is_point(b) else 0
    return Span(low, None if a.high is None else a.high // b.low)


def remainder(op: Context, a: Span, b: Span) -> Span:
    """With the sign of the divisor."""
    return Span(0, None if b.high is None else b.high - 1) if is_nonnegative(op, b) else _OPEN


def truncated_remainder(op: Context, a: Span, b: Span) -> Span:
    span = remainder(op, a, b)
    return span if is_nonnegative(op, a) else Span(None if span.high is None else -span.high, span.high)


def clamped(pick: Callable[..., Dim], operands: Sequence[Tensor]) -> Span | None:
    """The span of a minimum or maximum. Some runtimes ignore a NaN, so an operand that may be one limits nothing."""
    given = [span_of(x) for x in operands]
    low, high, *_ = hull(given)
    ends = [span.low if pick is maximum else span.high for x, span in zip(operands, given) if not may_be_nan(x)]
    if limits := [end for end in ends if end is not None]:
        return Span(maximum(*limits), high) if pick is maximum else Span(low, minimum(*limits))
    return known(Span(low, high))


def may_be_nan(x: Tensor) -> bool:
    if x.dtype in dtypes.INTEGER_RANGES:
        return False
    return x.data is None or not all(isinstance(element, float) and element == element for element in x.data)


def absolute(op: Context, a: Span) -> Span:
    return a if is_nonnegative(op, a) else Span(0, hull([a, negate(op, a)]).high)


def square_root(op: Context, a: Span) -> Span:
    """A negative number gives NaN, which a span leaves out."""
    most = None if a.high is None else op.scope.most(a.high)
    if most is None:
        return Span(0, None if a.high is None else maximum(a.high, 0))
    return Span(0, math.isqrt(most - 1) + 1 if most > 0 else 0)


def power(op: Context, base: Span, exponent: Span) -> Span:
    """Of integers, up to where a runtime that takes it in float64 would round."""
    if base.high is None or exponent.high is None or not (is_nonnegative(op, base) and is_nonnegative(op, exponent)):
        return _OPEN
    most, times = op.scope.most(base.high), op.scope.most(exponent.high)
    if most is None or times is None or not 0 <= times <= 53 or (high := max(most, 1) ** times) > 2**53:
        return _OPEN
    return Span(int(base.low is not None and op.proves(ge(base.low, 1))), high)


def is_nonnegative(op: Context, span: Span) -> bool:
    return span.low is not None and op.proves(ge(span.low, 0))


def _short(op: Context, end: Dim | None) -> Dim | None:
    simple = None if end is None else op.simplify(end)
    return None if simple is None or size_of(simple) > _LARGEST_BOUND else simple


def _is_point(span: Span) -> bool:
    return span.low is not None and span.low == span.high
