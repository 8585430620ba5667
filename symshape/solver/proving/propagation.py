"""Bound propagation: the range that a relation leaves each of its symbols, given the ranges of the others."""

from __future__ import annotations

from collections.abc import Iterator
from math import inf
from typing import TYPE_CHECKING

from symshape.expr import Condition, Expr, Symbol, within
from symshape.solver.intervals import EVERYTHING, End, Interval, ceil_over, finite, floor_over

if TYPE_CHECKING:
    from symshape.solver.scope import Scope

_LARGEST_BISECTED = 12
_FARTHEST = 2**64
# `a > b*b` and `b > a*a` raise each other's bound for ever, and each step doubles its digits.
_LARGEST_END = 2**1024


def narrowed_ranges(scope: Scope, relation: Expr, symbols: list[Symbol]) -> Iterator[Condition]:
    """The bounds on the symbols that follow from `relation >= 0` and are new to the scope.

    From `512 - B*S >= 0` with `B >= 2` comes `S <= 256`.
    """
    for symbol in [symbol for symbol in symbols if symbol not in scope.replacements]:
        old = scope.interval(symbol.expr)
        slope, rest = relation.split(symbol)
        if not any(isinstance(part, Expr) and symbol in part.symbols for part in (slope, rest)):
            low, high = _solved(scope.interval(slope), scope.interval(rest)[1], old)
        elif relation.size <= _LARGEST_BISECTED and not scope.suppositions:
            low, high = old[0], _bisected(scope, relation, symbol)
        else:
            continue
        rises, falls = old[0] < low <= _LARGEST_END, old[1] > high >= -_LARGEST_END
        if rises or falls:
            yield within(symbol.expr, finite(low) if rises else None, finite(high) if falls else None)


def _solved(slope: Interval, rest: End, x: Interval) -> Interval:
    """The range of `x` where `slope*x + rest >= 0`. For `x >= 0` the greatest slope is the one that admits the most."""
    if slope[0] != slope[1] and x[0] < 0:
        return EVERYTHING
    steepest = slope[1]
    if not isinstance(steepest, int):
        return (1, inf) if rest < 0 else EVERYTHING
    if steepest == 0:
        return EVERYTHING
    return (ceil_over(-rest, steepest), inf) if steepest > 0 else (-inf, floor_over(rest, -steepest))


def _bisected(scope: Scope, relation: Expr, symbol: Symbol) -> End:
    """An upper bound on a symbol that the relation is not linear in, as `S` in `64 - S*S`."""
    low, high = scope.interval(symbol.expr)
    trial = scope.child()

    def fails_from(size: int) -> bool:
        trial.ranges[symbol.expr], trial.intervals = (size, high), {}
        return trial.interval(relation)[1] < 0

    possible, impossible = int(max(low, 0)), int(min(high, _FARTHEST))
    if possible >= impossible or not fails_from(impossible):
        return high
    while impossible - possible > 1:
        middle = min((possible + impossible) // 2, 16 * possible + 16)
        possible, impossible = (possible, middle) if fails_from(middle) else (middle, impossible)
    return possible
