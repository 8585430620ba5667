"""Size arithmetic that exporters do in floats, followed exactly up to the size at which the float starts to round."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, TypeAlias

from symshape.expr import Dim, Expr, all_of, any_of, ceildiv, eq, ge, maximum, minimum, product, select, within
from symshape.expr.division import cancel, common_factors, exact_quotient
from symshape.expr.polynomial import all_terms
from symshape.ir import Element, Real, dtypes
from symshape.shapes.context import Context
from symshape.solver import Scope

Pick: TypeAlias = "Callable[..., Dim]"

ROUNDINGS: dict[str, Callable[[float], int]] = {
    "floor": math.floor, "ceil": math.ceil, "trunc": math.trunc, "round": round,
}  # fmt: skip
ROUNDS = "beyond this, floating point rounds the size"
_FORMATS = {"float16": "e", "float32": "f", "float64": "d"}
# A constant such as 0.7f is read as 7/10 if a denominator up to this gives the same float.
_LARGEST_DENOMINATOR = 4096
# Such a constant may miss whole products; which ones is followed below 2**this.
_MOST_POWERS = 23


def rounded(value: float, dtype: str | None) -> float | None:
    """A number as the dtype stores it. None if float16 rounds it: onnxruntime may carry on in float32 instead."""
    if dtype not in _FORMATS:
        return None
    try:
        stored = float(struct.unpack(_FORMATS[dtype], struct.pack(_FORMATS[dtype], float(value)))[0])
    except OverflowError:
        stored = math.copysign(math.inf, value)
    return None if dtype == "float16" and stored != value and not math.isnan(value) else stored


def from_integer(dim: Dim, dtype: str | None) -> Element:
    if isinstance(dim, int):
        return rounded(dim, dtype) if abs(dim) <= 2**53 else None
    return _exact(dim, 1, dtype)


def convert(x: float | Real, source: str | None, dtype: str | None) -> Element:
    if isinstance(x, float):
        return rounded(x, dtype)
    if dtype not in _FORMATS or source not in _FORMATS:
        return None
    if dtypes.PRECISION[dtype] >= dtypes.PRECISION[source]:
        # The wider float keeps the narrow one's error, which a later sum must not take for its own.
        return x if x.exact or dtype == source else x._replace(summed=True)
    return _exact(x.numerator, x.denominator, dtype, x) if x.exact else None


def add(op: Context, dtype: str | None, a: float | Real, b: float | Real) -> Element:
    if isinstance(a, float) and isinstance(b, float):
        return rounded(a + b, dtype)
    x, y = as_exact(a), as_exact(b)
    if x is None or y is None:
        return _inexact_sum(a, y, dtype) if y is not None else _inexact_sum(b, x, dtype) if x is not None else None
    left, right, denominator = over_one_denominator(x, y)
    return _exact(left + right, denominator, dtype, x, y)


def subtract(op: Context, dtype: str | None, a: float | Real, b: float | Real) -> Element:
    return add(op, dtype, a, negate(b))


def negate(x: float | Real) -> float | Real:
    return -x if isinstance(x, float) else negated(x)


def negated(x: Real) -> Real:
    if x.factor is not None:
        return x._replace(factor=(-x.factor[1], -x.factor[0]))
    return x._replace(numerator=-x.numerator)


def multiply(op: Context, dtype: str | None, a: float | Real, b: float | Real) -> Element:
    if isinstance(a, float) and isinstance(b, float):
        return rounded(a * b, dtype)
    if isinstance(a, float):
        a, b = b, a
    x, y = as_exact(a), as_exact(b)
    if x is not None and y is not None:
        return _exact(x.numerator * y.numerator, x.denominator * y.denominator, dtype, x, y)
    if (doubled := _times_power_of_two(a, y, dtype) or _times_power_of_two(b, x, dtype)) is not None:
        return doubled
    if x is not None and isinstance(b, float) and b > 0 and x.denominator == 1 and op.proves(ge(x.numerator, 0)):
        return _times_fraction(x, b, dtype)
    return None


def divide(op: Context, dtype: str | None, a: float | Real, b: float | Real) -> Element:
    if isinstance(a, float) and isinstance(b, float):
        return rounded(a / b, dtype) if b else None
    x, y = as_exact(a), as_exact(b)
    if x is None and y is not None:
        return _times_power_of_two(a, y._replace(numerator=y.denominator, denominator=y.numerator), dtype)
    if x is None or y is None or not op.proves(ge(y.numerator, 0)) or y.numerator == 0:
        return None
    y = y._replace(valid=all_of(y.valid, op.scope.simplify_condition(ge(y.numerator, 1))))
    # A correctly rounded n/d lands on a whole number only if it is one, as long as n itself is exact.
    top, bottom = x.numerator * y.denominator, x.denominator * y.numerator
    result = _exact(*(reduced(top, bottom) if isinstance(bottom, Expr) else (top, bottom)), dtype, x, y)
    return result and result._replace(exact=isinstance(result.denominator, int) and result.denominator.bit_count() == 1)


def floor_divide(op: Context, dtype: str, a: float | Real, b: float | Real) -> Element:
    """Python's `//`, which floors the true quotient and not the rounded one."""
    x, y = as_exact(a), as_exact(b)
    quotient = x and y and divide(op, dtype, x, y)
    return to_whole(op, dtype, quotient, "floor") if isinstance(quotient, Real) else None


def remainder(op: Context, dtype: str, a: float | Real, b: float | Real) -> Element:
    """Of whole numbers that are not negative, where every way of taking it agrees."""
    wholes = _as_wholes(op, (a, b)) if isinstance(a, Real) or isinstance(b, Real) else None
    if wholes is None or not op.proves(ge(wholes[1].numerator, 1)):
        return None
    return _exact(wholes[0].numerator % wholes[1].numerator, 1, dtype, *wholes)


def folded(op: Context, how: Callable[[list[Dim]], Dim], elements: Sequence[Element], dtype: str | None) -> Element:
    """The `total` or `product` of whole numbers, while no partial result can round in any order."""
    wholes = _as_wholes(op, elements)
    if wholes is None or dtype not in _FORMATS or not any(isinstance(element, Real) for element in elements):
        return None
    sizes = [x.numerator for x in wholes]
    largest = op.simplify(how([maximum(size, 1) for size in sizes]))
    return Real(how(sizes), 1, all_of(within(largest, None, 2 ** dtypes.PRECISION[dtype]), *[x.valid for x in wholes]))


def _as_wholes(op: Context, elements: Sequence[Element]) -> list[Real] | None:
    """The elements, if each is exactly a whole number that is not negative."""
    found = [as_exact(element) if isinstance(element, float | Real) else None for element in elements]
    wholes = [x for x in found if x is not None and x.denominator == 1 and op.proves(ge(x.numerator, 0))]
    return wholes if len(wholes) == len(found) else None


def extremum(pick: Pick, op: Context, dtype: str, *elements: Any) -> Element:
    """`pick` is `minimum` or `maximum`. Rounding keeps numbers in order, so it may as well come last."""
    if all(isinstance(element, float) for element in elements):
        if not all(map(math.isfinite, elements)):
            return None
        result = rounded(min(elements) if pick is minimum else max(elements), dtype)
        # Runtimes differ on which of 0.0 and -0.0 wins.
        return result if len({repr(element) for element in elements if element == result}) == 1 else None
    return chosen(pick, *elements)


def chosen(pick: Pick, *elements: float | Real) -> Real | None:
    ratios = [x for element in elements if (x := rounded_once(element)) is not None]
    return reduce(partial(picked, pick), ratios) if len(ratios) == len(elements) else None


def gap_between(a: float | Real, b: float | Real, dtype: str | None) -> Real | None:
    """A whole number with the sign of `a - b`. Ratios that differ round to different floats, while they are short."""
    x, y = rounded_once(a), rounded_once(b)
    if x is None or y is None:
        return None
    left, right, _ = over_one_denominator(x, y)
    if x.exact and y.exact:
        return Real(left - right, 1, all_of(x.valid, y.valid))
    # Equal ratios round alike if both come from a division, but `n*0.1f` need not be `n/10`.
    are_quotients = all(isinstance(z.numerator, int) and isinstance(z.denominator, Expr) for z in (x, y))
    if dtype not in ("float32", "float64") or not (x.exact or y.exact or are_quotients):
        return None
    limit = 2 ** (dtypes.PRECISION[dtype] - 3)
    return Real(left - right, 1, all_of(x.valid, y.valid, within(left, -limit, limit), within(right, -limit, limit)))


def picked(pick: Pick, a: Real, b: Real) -> Real:
    """The one of two ratios that `pick` would choose, of their numerators over one denominator."""
    left, right, denominator = over_one_denominator(a, b)
    return Real(pick(left, right), denominator, all_of(a.valid, b.valid), a.exact and b.exact)


def over_one_denominator(a: Real, b: Real) -> tuple[Dim, Dim, Dim]:
    """Both numerators, and their denominator."""
    for_b, for_a = reduced(a.denominator, b.denominator)
    return a.numerator * for_a, b.numerator * for_b, a.denominator * for_a


def reduced(numerator: Dim, denominator: Dim) -> tuple[Dim, Dim]:
    """The same ratio without the factors that both parts share. The denominator must be positive, and stays so."""
    scale = math.gcd(*[c for part in (numerator, denominator) for _, c in all_terms(part)]) or 1
    if isinstance(numerator, int) or isinstance(denominator, int):
        return numerator // scale, denominator // scale
    if isinstance(times := exact_quotient(numerator // scale, denominator // scale), int):
        return times, 1
    pool = numerator.pool
    sizes = tuple(
        [atom for atom in common_factors(numerator, denominator) if pool.intern(Scope, pool).at_least(atom.expr, 0)]
    )
    return cancel(pool, numerator, sizes, scale), cancel(pool, denominator, sizes, scale)


def rounded_once(x: float | Real) -> Real | None:
    return as_exact(x) if isinstance(x, float) else None if x.drift or x.summed else x


def absolute(op: Context, dtype: str, x: float | Real) -> Element:
    if isinstance(x, float):
        return abs(x) if math.isfinite(x) else None
    return rounded_once(x) and x._replace(numerator=op.simplify(maximum(x.numerator, -x.numerator)))


def square_root(op: Context, dtype: str, x: float | Real) -> Element:
    if isinstance(x, float):
        return rounded(math.sqrt(x), dtype) if x >= 0 else None
    # The side of a square grid, from its number of cells.
    if not (x.exact and x.denominator == 1 and isinstance(cells := op.simplify(x.numerator), Expr)):
        return None
    factors, coefficient = cells.terms[0]
    side = math.isqrt(abs(coefficient)) * product(atom.expr for atom in factors[::2])
    return Real(side, 1, x.valid) if side * side == cells and op.proves(ge(side, 0)) else None


def power(op: Context, dtype: str, base: float | Real, exponent: float | Real) -> Element:
    """Only where the result is exact, because libraries round `pow` differently."""
    if isinstance(base, Real):
        return base if exponent == 1 else multiply(op, dtype, base, base) if exponent == 2 else None
    if not (isinstance(exponent, float) and 0 < base < 2**32 and abs(exponent) <= 31):
        return None
    result = rounded(base**exponent, dtype) if base > 2**-32 and (2 * exponent).is_integer() else None
    if result is None or not math.isfinite(result):
        return None
    from fractions import Fraction

    return result if Fraction(result) ** 2 == Fraction(base) ** int(2 * exponent) else None


def to_whole(op: Context, dtype: str | None, x: float | Real, rounding: str) -> Element:
    """Floor or ceil, still as a float."""
    if isinstance(x, float):
        return math.copysign(ROUNDINGS[rounding](x), x) if math.isfinite(x) else x
    if rounding == "round" and not x.exact and rounded_once(x) is not None and dtype in _FORMATS:
        # Twice the ratio is rounded as the ratio is, so up to this limit the float is a half just when the ratio is.
        limit = 2 ** (dtypes.PRECISION[dtype] - 3)
        return Real(_nearest(x), 1, all_of(x.valid, within(x.numerator, -limit, limit)))
    whole = whole_if_valid(op, x, rounding)
    return None if whole is None else Real(whole, 1, x.valid)


def to_integer(op: Context, x: float | Real, rounding: str = "trunc") -> Dim | None:
    """The integer that the float rounds to. This is where the limit on the size becomes an assumption."""
    if isinstance(x, float):
        return ROUNDINGS[rounding](x) if math.isfinite(x) else None
    whole = whole_if_valid(op, x, rounding)
    return whole if whole is not None and op.assume(x.valid, ROUNDS, learn=False) else None


def whole_if_valid(op: Context, x: Real, rounding: str) -> Dim | None:
    if x.denominator == 1 and x.exact:
        return x.numerator
    if x.factor is not None or (x.drift and not op.proves(ge(x.numerator, 0))):
        return None
    floor, ceil = x.numerator // x.denominator, ceildiv(x.numerator, x.denominator)
    if x.drift < 0 and rounding != "ceil":
        floor = _corrected(op, x, floor)
    elif x.drift > 0 and rounding == "ceil":
        ceil = _corrected(op, x, ceil)
    if rounding == "trunc":
        return select(op.scope.simplify_condition(ge(x.numerator, 0)), floor, ceil)
    if rounding == "round" and x.exact:
        return _nearest(x)
    return floor if rounding == "floor" else ceil if rounding == "ceil" else None


def _nearest(x: Real) -> Dim:
    """A half goes to the even neighbour."""
    twice, k = 2 * x.numerator, x.denominator
    return (twice + k) // (2 * k) - select(within((twice - k) % (4 * k), 0, 0), 1, 0)


def _corrected(op: Context, x: Real, whole: Dim) -> Dim:
    """Where the ratio is a whole `k`, the float misses it if the error passes half the gap to its neighbour.

    The gap doubles at each power of two, so that happens for the upper part of the numbers between two of them.
    """
    most = op.scope.most(whole)
    powers = [2.0**exponent for exponent in range(-1, _MOST_POWERS) if most is None or 2**exponent <= most]
    ends = [(math.floor(power / abs(x.drift)) + 1, int(2 * power) - (x.drift > 0)) for power in powers]
    missed = all_of(eq(x.numerator % x.denominator, 0), any_of(*[within(whole, low, high) for low, high in ends]))
    return whole + select(op.scope.simplify_condition(missed), 1 if x.drift > 0 else -1, 0)


def _inexact_sum(x: float | Real, y: Real, dtype: str | None) -> Real | None:
    """A rounded quotient plus an exact number. A whole sum had an exact quotient; any other is far from whole."""
    if not isinstance(x, Real) or x.drift or x.summed or dtype not in _FORMATS:
        return None
    left, right, limit = x.numerator * y.denominator, y.numerator * x.denominator, 2 ** (dtypes.PRECISION[dtype] - 3)
    valid = all_of(x.valid, y.valid, within(left, -limit, limit), within(right, -limit, limit))
    return Real(left + right, x.denominator * y.denominator, valid, exact=False, summed=True, cancels=True)


def as_exact(x: float | Real) -> Real | None:
    if isinstance(x, Real):
        return x if x.exact else None
    if not math.isfinite(x):
        return None
    numerator, denominator = x.as_integer_ratio()
    return Real(numerator, denominator, True) if denominator <= _LARGEST_DENOMINATOR else None


def _exact(numerator: Dim, denominator: Dim, dtype: str | None, *operands: Real) -> Real | None:
    if dtype not in _FORMATS or (isinstance(denominator, int) and denominator > _LARGEST_DENOMINATOR**2):
        return None
    limit = 2 ** dtypes.PRECISION[dtype]
    # A factor of two only moves the exponent, which float16 alone has too little room for.
    odd = numerator
    if isinstance(numerator, Expr) and dtype != "float16":
        shared = math.gcd(numerator.const, *[c for _, c in numerator.terms])
        odd = numerator // min(shared & -shared, 2**32)
    return Real(numerator, denominator, all_of(within(odd, -limit, limit), *[x.valid for x in operands]))


def _times_power_of_two(x: float | Real, factor: Real | None, dtype: str | None) -> Real | None:
    """That only moves the exponent, so a ratio that was rounded once still is."""
    if isinstance(x, float) or rounded_once(x) is None or factor is None or dtype not in ("float32", "float64"):
        return None
    if not all(
        isinstance(part, int) and 0 < part <= _LARGEST_DENOMINATOR and part.bit_count() == 1 for part in factor[:2]
    ):
        return None
    numerator, limit = x.numerator * factor.numerator, 2 ** (dtypes.PRECISION[dtype] - 2)
    valid = all_of(x.valid, factor.valid, within(numerator, -limit, limit))
    return Real(numerator, x.denominator * factor.denominator, valid, exact=False)


def _times_fraction(x: Real, factor: float, dtype: str | None) -> Real | None:
    """`x*factor`, where the factor is the float nearest to a simple fraction."""
    from fractions import Fraction

    if dtype not in _FORMATS or not math.isfinite(factor):
        return None
    meant = Fraction(factor).limit_denominator(_LARGEST_DENOMINATOR)
    if rounded(float(meant), dtype) != factor:
        return None
    # An error within a quarter of the last place rounds away again whenever the product is whole.
    precision, error = dtypes.PRECISION[dtype], Fraction(factor) / meant - 1
    drift = 0 if abs(error) * 2 ** (precision + 1) <= 1 else float(error * 2**precision)
    shared = math.gcd(meant.denominator, *[c for _, c in all_terms(x.numerator)])
    numerator = x.numerator // shared * meant.numerator
    valid = all_of(x.valid, within(numerator, None, 2 ** min(precision - 2, _MOST_POWERS - 1 if drift else precision)))
    return Real(numerator, meant.denominator // shared, valid, exact=False, drift=drift)
