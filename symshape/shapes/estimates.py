"""Floats that are only known to lie between two bounds, such as `H * (32 / max(H, W))` or `sqrt(N)`.

`reals` follows a float while rounding cannot matter. Past that point it becomes an estimate: a `Real` whose value is
its ratio, or the root of that, times some number within `factor`. The ratio is never negative. It stays a formula so
that sizes cancel, which is what shows that the first example is about 32 at most. Each operation widens the factor by
its rounding error. Where the result is no ratio, the ratio is 1 and the factor is a plain interval.

These functions take and give estimates. `from_element` makes one, and `shapes.rounding` turns one into a size.
"""

from __future__ import annotations

import math
from functools import partial, reduce

from symshape.expr import all_of, ge, le, maximum, minimum, size_of
from symshape.ir import Element, Real, Span, Tensor
from symshape.shapes import flat, reals
from symshape.shapes.context import Context
from symshape.solver import STEPS_PER_UNIT, largest_ratio

# Eight times the error of one float32 operation. It covers a runtime that divides by way of the reciprocal, that
# regroups a product, or that runs float64 as float32.
_ERROR = 2**-21
_LIBRARY_ERROR = 2**-16  # Of `pow` and `log`, which vector libraries approximate.
# Within these limits on the ratio's parts and on the factor, no float overflows or loses digits to underflow.
_LARGEST_PARTS = {"float32": 2**90, "float64": 2**900}
_LARGEST_PART = _LARGEST_PARTS["float64"]
_LONGEST_RATIO = 48
_MOST_SCALES = 4
_LARGEST_FACTOR = 2.0**30


def from_element(op: Context, x: Element) -> Real | None:
    if isinstance(x, float):
        return _from_constant(x) if math.isfinite(x) else None
    if not isinstance(x, Real) or x.factor is not None:
        return x if isinstance(x, Real) else None
    if x.cancels or not op.proves(ge(x.numerator, 0)):
        low, high = op.scope.extent(x.numerator)
        if low is None or high is None or max(-low, high) > _LARGEST_PART or not isinstance(x.denominator, int):
            return None
        # While it is valid, a sum errs by less than its smallest step.
        return _widened(_between((low - x.cancels) / x.denominator, (high + x.cancels) / x.denominator, x), 4 * _ERROR)
    ratio = Real(x.numerator, x.denominator, x.valid, exact=False, summed=True, factor=(1.0, 1.0))
    return ratio if x.exact else _widened(ratio, 4 * _ERROR if x.summed else _ERROR)


def for_data(op: Context, x: Tensor) -> Tensor:
    """A float tensor so small that it may hold scales, with an estimate for each element that data decides."""
    if x.dims is None or (x.data is not None and None not in x.data) or (sizes := flat.small(x.dims)) is None:
        return x
    if (count := math.prod(sizes)) > _MOST_SCALES:
        return x
    estimate = _from_span(op, x.span or Span(None, None))
    return x._replace(data=tuple([estimate if e is None else e for e in x.data or (None,) * count]))


def _from_span(op: Context, span: Span) -> Real:
    least = None if span.low is None else op.scope.least(span.low)
    most = None if span.high is None else op.scope.most(span.high)
    low = float(least) if least is not None and abs(least) < 2**53 else -math.inf
    high = float(most) if most is not None and abs(most) < 2**53 else math.inf
    return _between(low, high)._replace(may_be_nan=True)


def stored(op: Context, x: Real | None, dtype: str | None) -> Real | None:
    """The estimate as the dtype holds it. None if that may overflow or underflow, or if it tells nothing."""
    if x is None or dtype not in _LARGEST_PARTS or x.factor == (-math.inf, math.inf):
        return None
    if size_of(x.numerator) + size_of(x.denominator) > _LONGEST_RATIO:
        return None
    fits = all_of(le(x.numerator, _LARGEST_PARTS[dtype]), le(x.denominator, _LARGEST_PARTS[dtype]))
    return x if op.proves(fits) or op.scope.supposing(x.valid).proves(fits) else None


def narrowed(op: Context, x: Real, dtype: str | None) -> Real | None:
    """`x`, cast to a float that may round it."""
    estimate = from_element(op, x)
    return estimate and stored(op, _widened(estimate), dtype)


def is_estimate(x: Element) -> bool:
    return isinstance(x, Real) and x.factor is not None


def is_vague(data: flat.Data | None) -> bool:
    """Whether some element is unknown, or only estimated."""
    return data is None or any(element is None or is_estimate(element) for element in data)


def factor_of(x: Real) -> tuple[float, float]:
    assert x.factor is not None
    return x.factor


def is_close(x: Real) -> bool:
    """Whether only rounding errors separate the value from its ratio, or its root."""
    low, high = factor_of(x)
    return low >= 1 - 2**-12 and high <= 1 + 2**-12


def interval(op: Context, x: Real) -> tuple[float, float]:
    """Numbers that the value lies between. They never rest on `valid`, whose limits must not bound memory."""
    top, bottom = x.numerator, op.simplify(x.denominator)
    if isinstance(bottom, int):
        (least, most), bottom = op.scope.extent(top), max(bottom, 1)
    else:
        most = largest_ratio(op.scope, top, bottom)
        least, bottom = op.scope.least(top * STEPS_PER_UNIT // maximum(bottom, 1)), STEPS_PER_UNIT
    small = min(max(least or 0, 0), _LARGEST_PART) / bottom
    large = math.inf if most is None or most > _LARGEST_PART else most / bottom
    low, high = _product(_roots(small, large) if x.root else (small, large), factor_of(x))
    # Python's own floats round too, but not where a power of two scales a short number.
    is_sharp = (
        all(map(_scales_exactly, factor_of(x)))
        and bottom.bit_count() == 1
        and max(bottom, most or 0, least or 0) <= 2**40
    )
    return (low, high) if is_sharp or (top == bottom == 1 and not x.root) else _outward(low, high, 2**-48)


def add(op: Context, a: Real, b: Real) -> Real | None:
    if is_close(a) and is_close(b) and not (a.root or b.root):
        left, right, denominator = reals.over_one_denominator(a, b)
        return _widened(_joined(Real(left + right, denominator, True), _hull(a, b), a, b))
    (a_low, a_high), (b_low, b_high) = interval(op, a), interval(op, b)
    return _widened(_between(a_low + b_low, a_high + b_high, a, b))


def subtract(op: Context, a: Real, b: Real) -> Real | None:
    return add(op, a, reals.negated(b))


def multiply(op: Context, a: Real, b: Real) -> Real | None:
    for x, share in ((a, b), (b, a)):
        # Rounding cannot take a share of at most 1, or 1/2, past that much of an exact number.
        if x.factor == (1, 1) and share[:2] == (1, 1) and not (x.root or share.root):
            ends = zip(factor_of(share), factor_of(_widened(share)))
            low, high = (end if _scales_exactly(end) else wider for end, wider in ends)
            return _joined(x, (low, high), a, b)
    if a.root != b.root:
        a, b = (x if x.root else _squared(x) for x in (a, b))
    ratio = Real(*reals.reduced(a.numerator * b.numerator, a.denominator * b.denominator), True, root=a.root or b.root)
    return _widened(_joined(ratio, _product(factor_of(a), factor_of(b)), a, b))


def reciprocal(op: Context, x: Real) -> Real | None:
    low, high = factor_of(x)
    if low <= 0 or x.numerator == 0:
        return None
    valid = all_of(x.valid, op.scope.simplify_condition(ge(x.numerator, 1)))
    return _widened(
        x._replace(numerator=x.denominator, denominator=x.numerator, valid=valid, factor=(1 / high, 1 / low))
    )


def divide(op: Context, a: Real, b: Real) -> Real | None:
    inverse = reciprocal(op, b)
    return inverse and multiply(op, a, inverse)


def square_root(op: Context, x: Real) -> Real | None:
    """The root of an exact number keeps a factor of 1: `interval` allows for that one rounding."""
    x = _between(*interval(op, x), x) if x.root else x
    low, high = factor_of(x)
    if high < 0:
        return None
    factor = math.sqrt(max(low, 0)), math.sqrt(high)
    root = x._replace(factor=factor, root=True, may_be_nan=x.may_be_nan or low < 0)
    return root if factor == (1, 1) else _widened(root)


def power(op: Context, base: Real, exponent: Real) -> Real | None:
    (low, high), exponents = interval(op, base), interval(op, exponent)
    if exponents == (2, 2):
        return multiply(op, base, base)
    if exponents == (0.5, 0.5) and low >= 0:
        return square_root(op, base)
    if not (low > 0 or (low == 0 and exponents[0] > 0)) or max(map(abs, exponents)) > 32:
        return None
    if high >= _LARGEST_FACTOR or 0 < low < 1 / _LARGEST_FACTOR:
        return None
    corners = [x**y for x in (low, high) for y in exponents]
    return _widened(_between(min(corners), max(corners), base, exponent), _LIBRARY_ERROR)


def reciprocal_root(op: Context, x: Real) -> Real | None:
    root = square_root(op, x)
    return root and reciprocal(op, root)


def logarithm(op: Context, x: Real, base: float) -> Real | None:
    low, high = interval(op, x)
    if high <= 0:
        return None
    least = math.log(low, base) if low > 0 else -math.inf
    result = _widened(_between(least - _LIBRARY_ERROR, math.log(high, base) + _LIBRARY_ERROR, x), _LIBRARY_ERROR)
    return result._replace(may_be_nan=x.may_be_nan or low < 0)


def absolute(op: Context, x: Real) -> Real:
    low, high = factor_of(x)
    return x._replace(factor=(max(low, -high, 0.0), max(-low, high)))


def chosen(pick: reals.Pick | None, op: Context, *elements: Element) -> Real | None:
    """The one that `pick` chooses, which is `minimum`, `maximum` or a `select`. With None it may be any of them."""
    operands = [x for element in elements if (x := from_element(op, element)) is not None]
    if len(operands) < len(elements):
        return None
    if pick is not None and all(is_close(x) and not x.may_be_nan and not x.root for x in operands):
        return _joined(reduce(partial(reals.picked, pick), operands), _hull(*operands), *operands)
    if pick is maximum:
        result = chosen(minimum, op, *[reals.negated(x) for x in operands])
        return result and reals.negated(result)
    lows, highs = zip(*[interval(op, x) for x in operands])
    # Some runtimes ignore a NaN, so an operand that may be one limits nothing.
    limits = [high for x, high in zip(operands, highs) if pick is minimum and not x.may_be_nan]
    return _between(min(lows), min(limits, default=max(highs)), *operands)


def whole(op: Context, x: Real, rounding: str) -> Real:
    """`x` rounded to a whole number, where it may be NaN and so cannot be given a symbol."""
    low, high = (end if math.isinf(end) else float(reals.ROUNDINGS[rounding](end)) for end in interval(op, x))
    return _between(low, high, x)


def _squared(x: Real) -> Real:
    """The same estimate, as a root."""
    return x._replace(numerator=x.numerator * x.numerator, denominator=x.denominator * x.denominator, root=True)


def _roots(small: float, large: float) -> tuple[float, float]:
    """Bounds on a rounded square root. Rounding never takes it past a small whole number."""
    small, large = math.sqrt(small), math.sqrt(large)
    low, high = _outward(small, large, _ERROR)
    return (max(low, math.floor(small)), min(high, math.ceil(large))) if large < 2**20 else (low, high)


def _from_constant(x: float) -> Real:
    from fractions import Fraction

    size = abs(x)
    if not 2**-60 < size < 2**60:
        return _between(x, x)
    ratio = Fraction(size).limit_denominator(4096) if size > 2**-8 else Fraction(1, round(1 / size))
    factor = (1.0, 1.0) if ratio == size else _outward(size / float(ratio), size / float(ratio), _ERROR)
    estimate = Real(ratio.numerator, ratio.denominator, True, exact=False, summed=True, factor=factor)
    return reals.negated(estimate) if x < 0 else estimate


def _between(low: float, high: float, *operands: Real) -> Real:
    return _joined(Real(1, 1, True), (low, high), *operands)


def _joined(ratio: Real, factor: tuple[float, float], *operands: Real) -> Real:
    """The result of an operation on these operands. An infinite one may give NaN."""
    low, high = factor
    valid = all_of(*[x.valid for x in operands])
    may_be_nan = any(x.may_be_nan or not all(map(math.isfinite, x.factor or ())) for x in operands)
    factor = -_at_least(-low), _at_least(high)
    return Real(*ratio[:2], valid, exact=False, summed=True, factor=factor, root=ratio.root, may_be_nan=may_be_nan)


def _at_least(end: float) -> float:
    """The least number from `end` up that can be a factor."""
    if not end <= _LARGEST_FACTOR:
        return math.inf
    if 0 < abs(end) < 1 / _LARGEST_FACTOR:
        return (end > 0) / _LARGEST_FACTOR
    return max(end, -_LARGEST_FACTOR)


def _scales_exactly(factor: float) -> bool:
    return abs(math.frexp(factor)[0]) in (0, 0.5)


def _widened(x: Real, error: float = _ERROR) -> Real:
    return x._replace(factor=_outward(*factor_of(x), error))


def _outward(low: float, high: float, error: float) -> tuple[float, float]:
    return low * (1 - math.copysign(error, low)), high * (1 + math.copysign(error, high))


def _hull(*operands: Real) -> tuple[float, float]:
    lows, highs = zip(*map(factor_of, operands))
    return min(lows), max(highs)


def _product(a: tuple[float, float], b: tuple[float, float]) -> tuple[float, float]:
    corners = [x * y if x and y else 0.0 for x in a for y in b]
    return min(corners), max(corners)
