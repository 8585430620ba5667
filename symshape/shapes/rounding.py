"""From an estimate of a float to the size that it rounds to: a symbol, with the best bounds that can be shown."""

from __future__ import annotations

import math

from symshape.expr import Dim, all_of, ceildiv, ge, le, lt, maximum, minimum, size_of
from symshape.ir import Element, Real, Span, Tensor
from symshape.shapes import estimates, reals, spans
from symshape.shapes.context import Context
from symshape.shapes.overflow import has_elements

# Up to this number, float32 rounds no square root up to a whole number.
_LARGEST_SQUARE = 2**22
_LONGEST_BOUND = 8


def to_whole(op: Context, element: Element, rounding: str, span: Span | None, label: object) -> Real | None:
    """The float after `rounding`, which must not be NaN. `span` is what else is known of it."""
    x = estimates.from_element(op, element)
    if x is not None and rounding == "round":
        half = estimates.from_element(op, 0.5)
        x, rounding = half and estimates.add(op, x, half), "floor"  # Its error covers a half that goes down.
    if x is None:
        return None
    if rounding == "trunc" and estimates.factor_of(x)[0] >= 0:
        rounding = "floor"
    low, high = bounds(op, x, rounding, span)
    is_data = x.may_be_nan or has_elements(op, x.numerator, x.denominator, x.valid)
    size = op.data_size(low, high, _description(x), label=label, element=is_data)
    is_root_of_whole = x.root and x.factor == (1, 1) and x.denominator == 1
    if is_root_of_whole and op.proves(all_of(x.valid, le(x.numerator, _LARGEST_SQUARE))):
        _relate_to_square(op, size, x.numerator, rounding)
    return Real(size, 1, x.valid)


def with_span(op: Context, x: Tensor) -> Tensor:
    """`x`, with a span if its elements are floats computed from sizes, so that it can meet data."""
    if x.span is not None or not any(isinstance(element, Real) for element in x.data or ()):
        return x
    found = []
    for element in x.data or ():
        estimate = estimates.from_element(op, element)
        if estimate is None or not op.proves(estimate.valid):
            return x
        if isinstance(element, Real) and reals.rounded_once(element) and estimates.is_close(estimate):
            estimate = estimate._replace(factor=(1.0, 1.0))  # One rounding passes no whole number.
        found.append(Span(bounds(op, estimate, "floor")[0], bounds(op, estimate, "ceil")[1]))
    return x._replace(span=spans.known(spans.hull(found)))


def bounds(op: Context, x: Real, rounding: str, span: Span | None = None) -> tuple[Dim | None, Dim | None]:
    """The least and the most that an estimate rounds to, wherever it is valid. `span` is what else is known of that."""
    low, high, *_ = span or (None, None)
    lows, highs = _all_bounds(op, x, rounding)
    return _tightest(op, [low, *lows], maximum), _tightest(op, [high, *highs], minimum)


def _all_bounds(op: Context, x: Real, rounding: str) -> tuple[list[Dim | None], list[Dim | None]]:
    least, most = estimates.interval(op, x)
    low, high = estimates.factor_of(x)
    top, bottom = x.numerator, x.denominator if op.proves(ge(x.denominator, 1)) else maximum(x.denominator, 1)
    lows: list[Dim | None] = [reals.ROUNDINGS[rounding](least) if math.isfinite(least) else None]
    highs: list[Dim | None] = [reals.ROUNDINGS[rounding](most) if math.isfinite(most) else None]
    if isinstance(top, int) and isinstance(bottom, int):
        return lows, highs
    floor, ceil, up = top // bottom, ceildiv(top, bottom), int(rounding == "ceil")
    error = max(1 - low, high - 1)
    if x.root:
        # sqrt(r) <= ceil(r), which is loose, but ties the size to the inputs when no number bounds it.
        if highs == [None] and 0 <= high < math.inf:
            highs.append(ceil if high <= 1 else math.ceil(high) * (ceil + 1))
    elif not estimates.is_close(x):
        if 0 <= high < math.inf and highs == [None]:
            highs.append(ceildiv(top * math.ceil(high * 16), bottom * 16))
    elif error == 0:
        lows.append(ceil if up else floor)
        highs.append(ceil if up else floor)
    elif op.proves(lt(top, parts := 2 ** int(-math.log2(error) - 0.01))):
        # The error is below 1/denominator, so it matters only where the ratio is whole.
        lows.append(ceil - 1 + up)
        highs.append(floor + up)
    else:
        slack = 1 if most + 2 < parts else floor // (parts // 2) + 1
        lows.append(floor - slack)
        highs.append(floor + slack + up)
    return lows, highs


def _tightest(op: Context, ends: list[Dim | None], pick: reals.Pick) -> Dim | None:
    """Beside a number, a long formula would only be hard to read. The number stays, as intervals need it."""
    known = [op.simplify(end) for end in ends if end is not None]
    if any(isinstance(end, int) for end in known):
        known = [end for end in known if size_of(end) <= _LONGEST_BOUND]
    return pick(*known) if known else None


def _relate_to_square(op: Context, side: Dim, area: Dim, rounding: str) -> None:
    if rounding == "floor":
        op.fact(all_of(le(side * side, area), lt(area, (side + 1) * (side + 1))), "it is the square root, rounded down")
    else:
        op.fact(ge(side * side, area), "it is the square root, rounded up")


def _description(x: Real) -> str:
    if not estimates.is_close(x):
        return "a rounded float, of which only bounds are known"
    return f"floating point decides how {x} rounds"
