"""One size or element that a loop carries: the hypothesis about it, and the bounds that follow."""

from __future__ import annotations

from collections.abc import Container, Iterable
from typing import NamedTuple, TypeAlias

from symshape.engine.joins import outer_bounds
from symshape.engine.op import Op
from symshape.engine.recurrences import Recurrence, ShareSum, multiplier, recurrence
from symshape.expr import Condition, Dim, Expr, Symbol, all_of, eq, ge, le, maximum, minimum, size_of, symbols_of
from symshape.shapes.overflow import is_like_a_size
from symshape.solver import Scope, lower_bound, upper_bound

Ends: TypeAlias = "tuple[Dim | None, Dim | None]"
OPEN: Ends = (None, None)

_MOST_DOUBLINGS = 64
# Each minimum or maximum in a bound doubles the cases that a later proof must try.
_LONGEST_BOUND = 12


class Supply(NamedTuple):
    """A variable gains no more than `stock` loses, as when rows move from one tensor to another."""

    stock: Dim  # Never negative. It is said in the symbols that the last trial was entered with.
    total: Dim  # The variable and the stock together, before the loop.
    is_conserved: bool  # Nothing is lost on the way.


class LoopVariable:
    """It is `first + step*i` on entering iteration `i`, or with no `step`, anything within bounds."""

    def __init__(self, first: Dim, label: str, dtype: str | None = None, *, hidden: bool = False) -> None:
        self.first = first
        self.label = label
        self.dtype = dtype  # Only an element has one.
        self.is_element = dtype is not None
        self.is_hidden = hidden  # No value shows it, so outside the trials it has bounds but no symbol.
        # An element that starts from a size and moves by small steps is as far from overflowing as a size is.
        self.is_counter = self.is_element
        self.is_provisional = False  # The hypothesis holds only if adding to the element does not overflow.
        self.step: Dim | None = 0
        self.entered: Dim = first  # These two are as in the last trial.
        self.left: Dim = first
        self.recurrence: Recurrence | None = None
        self.multiplier: int | None = None
        self.growth = OPEN
        self.limits = OPEN  # On what any iteration leaves.
        self.going_on = OPEN  # On what an iteration leaves if the exit test lets another follow.
        self.on_exit = OPEN  # On what it leaves if the test does not.
        self.supply: Supply | None = None
        self.shared: ShareSum | None = None
        self.bounds_trips = False

    def suppose(self, inner: Op, iteration: Dim) -> Dim:
        """Its value on entering a trial pass."""
        self.is_counter = self.is_counter and is_like_a_size(inner, self.first)
        if self.step is None:
            self.entered = self.entering(inner, None if self.is_element else 0, None)
        else:
            self.entered = self.first + self.step * iteration
        return self.entered

    def survives(self, inner: Op, iteration: Symbol, left: Dim) -> bool:
        """Whether the hypothesis holds after one more iteration. If not, it is weakened."""
        frame, self.left = inner.frame, left
        growth = frame.scope.simplify(left - self.entered)
        if self.step is None:
            if self.is_counter and not _is_small_step(inner, growth):
                self.is_counter = False
                return False
            self.growth, self.limits = outer_bounds(frame, growth, growth), outer_bounds(frame, left, left)
            self.going_on = self.on_exit = self.limits
            (entered,) = symbols_of(self.entered)
            self.recurrence = recurrence(frame, entered, iteration, left)
            self.multiplier = None if self.is_element else multiplier(frame, entered, left)
        elif not frame.scope.equal(growth, self.step):
            self.step = frame.safe_outside(growth) if self.step == 0 and not frame.has_locals(growth) else None
            return False
        return True

    def suppose_no_overflow(self, inner: Op, left: Dim) -> None:
        """In a trial pass, suppose that an element that data is added to does not overflow. A hash is left to wrap."""
        frame, formula = inner.frame, inner.formula(left)
        self.is_provisional = False
        if formula != left and frame.has_locals(left):
            growth = formula - self.entered
            # One bound on the step will show a wrap only if nothing clamps the sum afterwards.
            is_bare = isinstance(left, Expr) and isinstance(left.atom, Symbol)
            self.is_provisional = outer_bounds(frame, growth, growth).count(None) <= is_bare
        if self.is_provisional:
            frame.scope.learn(eq(left, formula))

    def assume_no_overflow(self, inner: Op, entered: Dim, left: Dim) -> bool:
        """In the last pass, list what the trials supposed. False if the element is seen to overflow after all."""
        low, high = self.growth if self.step is None else (self.step, self.step)
        growth = inner.as_sizes((left,))[0] - entered
        return (low, high) != OPEN and inner.proves(within_ends(growth, (low, high)))

    def exact(self, scope: Scope, trips: Dim) -> Dim | None:
        if self.step is not None:
            return self.first + self.step * trips
        if self.shared is not None and (added := self.shared.exact(scope, trips)) is not None:
            return self.first + added
        return self.recurrence.after(scope, self.first, trips) if self.recurrence else None

    def bounds(self, scope: Scope, trips: Dim, last: Ends, unrun: Scope) -> Ends:
        """After so many iterations, if the last of them leaves it within `last`. `unrun` holds if there are none."""
        (least_growth, most_growth), (least, most) = self.growth, last
        lows: list[Dim] = [] if self.is_element else [0]
        highs: list[Dim] = []
        if least_growth is not None:
            lows.append(self.first + least_growth * trips)
        if most_growth is not None:
            highs.append(self.first + most_growth * trips)
        if self.shared is not None:
            highs.append(self.first + self.shared.over(trips))
        has_run = not unrun.feasible or scope.proves(ge(trips, 1))
        if least is not None:
            lows.append(least if has_run or unrun.proves(ge(self.first, least)) else minimum(self.first, least))
        if most is not None:
            highs.append(most if has_run or unrun.proves(le(self.first, most)) else maximum(self.first, most))
        # If p + 1 grows at most k-fold in each iteration, it grows at most k**t-fold in t of them.
        most_trips = None if highs else scope.most(trips)
        if self.multiplier and most_trips is not None and 0 <= most_trips <= _MOST_DOUBLINGS:
            highs.append((self.first + 1) * self.multiplier**most_trips - 1)
        return tightest(scope, map(scope.simplify, lows), -1), tightest(scope, map(scope.simplify, highs), 1)

    def supplied(self, scope: Scope, ends: Ends, stock: Dim, unwanted: Container[Symbol]) -> Ends:
        """`ends`, narrowed by what is left of the stock, without the unwanted symbols."""
        assert self.supply is not None
        rest = scope.simplify(self.supply.total - stock)
        low = lower_bound(scope, rest, unwanted.__contains__) if self.supply.is_conserved else None
        high = upper_bound(scope, rest, unwanted.__contains__)
        return (low, high) if low is not None and low == high else meet(scope, (low, high), ends)

    def leaving(self, op: Op, low: Dim | None, high: Dim | None) -> Dim:
        """Its value after the loop."""
        why = "what the last iteration leaves"
        if self.is_element:
            return op.symbol("data", low, high, why, self.label, element=True, dtype=self.dtype)
        return op.data_size(0 if low is None else low, high, why, label=self.label)

    def entering(self, inner: Op, low: Dim | None, high: Dim | None) -> Dim:
        """Its value on entering an iteration."""
        why, origins = "it changes from one iteration to the next", inner.frame.run.origins
        value = inner.symbol("data", low, high, why, f"in{self.label}", element=self.is_element, dtype=self.dtype)
        if self.is_counter:
            (symbol,) = value.symbols
            origins[symbol] = origins[symbol]._replace(counts="steps")
        return value


def tightest(scope: Scope, bounds: Iterable[Dim | None], sign: int) -> Dim | None:
    """One upper bound from several, or with a `sign` of -1 one lower bound. Long formulas give way to numbers."""
    kept: list[Dim] = []
    for bound in sorted(dict.fromkeys([b for b in bounds if b is not None]), key=size_of):
        if any(scope.proves(le(old * sign, bound * sign)) for old in kept):
            continue
        kept = [old for old in kept if not scope.proves(le(bound * sign, old * sign))]
        if not kept or sum(map(size_of, (*kept, bound))) <= _LONGEST_BOUND:
            kept.append(bound)
        elif (number := scope.most(bound * sign)) is not None:
            kept.append(number * sign)
    return (minimum if sign > 0 else maximum)(*kept) if kept else None


def meet(scope: Scope, a: Ends, b: Ends) -> Ends:
    return tightest(scope, (a[0], b[0]), -1), tightest(scope, (a[1], b[1]), 1)


def within_ends(dim: Dim, ends: Ends) -> Condition:
    low, high = ends
    return all_of(low is None or ge(dim, low), high is None or le(dim, high))


def _is_small_step(inner: Op, growth: Dim) -> bool:
    def unwanted(symbol: Symbol) -> bool:
        return inner.frame.is_local(symbol) or inner.is_element(symbol)

    ends = (bound(inner.scope, growth, unwanted) for bound in (lower_bound, upper_bound))
    return all(end is not None and is_like_a_size(inner, end) for end in ends)
