"""Closed forms for a size that each iteration of a loop computes from the last."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple, cast

from symshape.engine.frame import OpenFrame
from symshape.engine.op import Op
from symshape.engine.safe_division import with_safe_divisors
from symshape.expr import Dim, Expr, Extremum, Symbol, eq, ge, select, size_of, substitute, symbols_of
from symshape.expr.atoms import extremum
from symshape.shapes.shares import shares
from symshape.solver import Scope, upper_bound

_MOST_UNROLLED = 64
_LARGEST_UNROLLED = 48


class Recurrence(NamedTuple):
    """An iteration that is entered with `entered` leaves `left`, which names no other symbol of the body."""

    entered: Symbol
    iteration: Symbol
    left: Dim
    settles: bool  # A second iteration changes nothing.

    def after(self, scope: Scope, first: Dim, trips: Dim) -> Dim | None:
        trips = scope.simplify(trips)
        value = self._after_some(first, trips)
        if value is None and isinstance(trips, int) and trips <= _MOST_UNROLLED:
            value = self._unrolled(scope, first, trips)
        return None if value is None else scope.simplify(with_safe_divisors(scope, select(eq(trips, 0), first, value)))

    def _after_some(self, first: Dim, trips: Dim) -> Dim | None:
        entered, iteration, left, settles = self
        if entered not in symbols_of(left):
            return substitute(left, {iteration: trips - 1})
        growth = left - entered.expr
        if isinstance(growth, Expr) and entered not in growth.symbols:
            slope, rest = growth.split(iteration)
            if iteration not in symbols_of(slope, rest):
                return first + rest * trips + slope * (trips * (trips - 1) // 2)
        if iteration in symbols_of(left):
            return None
        return substitute(left, {entered: first}) if settles else self._clamped(first, trips)

    def _clamped(self, first: Dim, trips: Dim) -> Dim | None:
        # min(p + c, k), t times over, is min(p + c*t, k, k + c*(t - 1)); and so with max.
        left = self.left
        if not (isinstance(left, Expr) and isinstance(top := left.top, Extremum) and left.terms == top.expr.terms):
            return None
        args = [arg + left.const for arg in top.args]
        steps = [arg - self.entered.expr for arg in args if self.entered in symbols_of(arg)]
        if len(steps) != 1 or self.entered in symbols_of(steps[0]):
            return None
        limits = [arg for arg in args if self.entered not in symbols_of(arg)]
        return extremum(type(top), [first + steps[0] * trips, *limits, *[k + steps[0] * (trips - 1) for k in limits]])

    def _unrolled(self, scope: Scope, value: Dim, trips: int) -> Dim | None:
        for number in range(trips):
            value = scope.simplify(substitute(self.left, {self.entered: value, self.iteration: number}))
            if size_of(value) > _LARGEST_UNROLLED:
                return None
        return value


class ShareSum(NamedTuple):
    """Each iteration adds at most `fixed` and a part of `whole`; just so much if there is a count of `parts`."""

    whole: Dim
    fixed: Dim
    parts: Dim | None

    def over(self, trips: Dim) -> Dim:
        return self.whole + self.fixed * trips

    def exact(self, scope: Scope, trips: Dim) -> Dim | None:
        return self.over(trips) if self.parts is not None and scope.proves(ge(trips, self.parts)) else None


def sum_of_shares(inner: Op, scope: Scope, iteration: Symbol, dim: Dim) -> ShareSum | None:
    """The sum of `dim` over the iterations, if each takes it from another part of one whole."""
    frame = inner.frame
    for size, number, whole, parts, source in shares(inner) if frame.has_locals(dim) else ():
        is_fixed = source is None or frame not in cast(OpenFrame, source.place).home_of(source.name).lineage()
        moves = any(not frame.has_locals(number + sign * iteration.expr) for sign in (1, -1))
        if not (is_fixed and moves and isinstance(size, Expr) and isinstance(size.atom, Symbol)):
            continue
        most = upper_bound(scope, dim, partial(_is_other_local, frame, size.atom))
        if isinstance(most, Expr):
            slope, fixed = most.split(size.atom)
            if (
                slope != 0
                and not frame.has_locals(slope, fixed, whole, parts)
                and frame.scope_outside.proves(ge(slope, 0))
            ):
                is_exact = number == iteration.expr and most == scope.simplify(dim)
                return ShareSum(
                    frame.safe_outside(slope * whole), frame.safe_outside(fixed), parts if is_exact else None
                )
    return None


def _is_other_local(frame: OpenFrame, kept: Symbol, symbol: Symbol) -> bool:
    return symbol is not kept and frame.is_local(symbol)


def recurrence(frame: OpenFrame, entered: Symbol, iteration: Symbol, left: Dim) -> Recurrence | None:
    if any(map(frame.is_local, symbols_of(left) - {entered, iteration})):
        return None
    return Recurrence(entered, iteration, left, frame.scope.equal(substitute(left, {entered: left}), left))


def multiplier(frame: OpenFrame, entered: Symbol, left: Dim) -> int | None:
    """A `k` such that an iteration entered with the size `p` leaves at most `k*(p + 1) - 1`."""
    most = upper_bound(frame.scope, left, lambda symbol: symbol is not entered)
    slope, rest = most.split(entered) if isinstance(most, Expr) else (0, most)
    return max(slope, rest + 1, 1) if isinstance(slope, int) and isinstance(rest, int) else None
