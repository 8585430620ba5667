"""Bounding a quotient whose divisor is a formula, such as `32*H // max(H, W)`.

Intervals pair the largest dividend with the smallest divisor. Asking whether `a <= m*b` lets the sizes cancel instead.
"""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING

from symshape.expr import Dim, Extremum, FloorDiv, ge
from symshape.expr.cases import cases_of
from symshape.solver.intervals import End

if TYPE_CHECKING:
    from symshape.solver.scope import Scope

STEPS_PER_UNIT = 1024  # How finely a ratio is bounded.
_LARGEST_TRIED = 2**40
_MOST_SPLITS = 3


def largest_ratio(scope: Scope, dividend: Dim, divisor: Dim) -> int | None:
    """The most that the ratio is wherever the divisor is positive, in `STEPS_PER_UNIT`. It is found by bisection."""
    dividend *= STEPS_PER_UNIT
    scope = scope.supposing(scope.simplify_condition(ge(divisor, 1)))

    def holds(m: int) -> bool:
        return _is_never_negative(scope, m * divisor - dividend, _MOST_SPLITS)

    most = scope.interval(dividend)[1]
    low, high = -1, max(most, 0) if isinstance(most, int) else _LARGEST_TRIED
    if high > _LARGEST_TRIED or not holds(high):
        return high if isinstance(most, int) else None
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high


def largest_quotient(scope: Scope, quotient: FloorDiv) -> End:
    """The most that it can be, wherever it does not divide by 0."""
    if not scope.at_least(quotient.denominator, 0):
        return inf
    a, b = quotient.numerator, quotient.denominator
    if (steps := largest_ratio(scope, a, b)) is None:
        return inf
    most = steps // STEPS_PER_UNIT
    # a < m*b just when a // b < m
    return most - _is_never_negative(scope, most * b - a - 1, _MOST_SPLITS)


def _is_never_negative(scope: Scope, dim: Dim, splits: int) -> bool:
    """`max(H, W) - max(H, 1)` needs the second taken apart first, as each of its cases has its own proof."""
    dim = scope.simplify(dim)
    if scope.at_least(dim, 0):
        return True
    if isinstance(dim, int) or not splits:
        return False
    for atom in dim.atoms():
        slope, rest = dim.split(atom)
        if isinstance(atom, Extremum) and scope.at_least(-slope * atom.sign, 0):
            cases = ((scope.supposing(when), slope * arg + rest) for when, arg in cases_of(atom))
            return all(not case.feasible or _is_never_negative(case, each, splits - 1) for case, each in cases)
    return False
