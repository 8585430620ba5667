"""What more the last trial pass shows of the variables that have no formula: their bounds, and when the loop must end.

Each step uses only what earlier ones proved of every iteration, so no further pass is needed to bear it out.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations, islice

from symshape.engine.op import Op
from symshape.engine.recurrences import sum_of_shares
from symshape.engine.variables import OPEN, Ends, LoopVariable, Supply, meet, tightest, within_ends
from symshape.expr import (
    Condition,
    Dim,
    Symbol,
    by_age,
    ge,
    le,
    maximum,
    minimum,
    negate,
    substitute,
    substitute_condition,
    symbols_of,
    total,
)
from symshape.expr.cases import cases_of, first_choice, replace_atom
from symshape.solver import Scope, upper_bound
from symshape.solver.bounds.projection import negated

# A bound on one variable may bound the step of another, and so on, this many times over.
_ROUNDS = 3
_MOST_PAIRED = 4
_MOST_SLACKS = 3
_MOST_ARMS = 16
_MOST_HALVINGS = 64


class Invariants:
    def __init__(
        self, inner: Op, iteration: Symbol, test: Condition | None, variables: Sequence[LoopVariable], ignored: bool
    ) -> None:
        """`test` is the exit test, if it is known. If it may be `ignored`, the loop may go on whatever it says."""
        self.test, again = test, None if ignored else test
        frame = inner.frame
        self.inner, self.frame, self.iteration = inner, frame, iteration
        self.free = [variable for variable in variables if variable.step is None]
        # The prover finds it hard to bound a product of a step and a count of trips, so those get bounds too.
        self.bounded = [v for v in variables if v.step is None or (again is not True and not isinstance(v.step, int))]
        self.scope = frame.scope.child() if self.bounded else frame.scope
        self.again = again if again is None else substitute_condition(again, self._definitions(again))
        self.left = {v: substitute(v.left, self._definitions(v.left)) for v in self.bounded}
        if self.bounded:
            self._narrow()

    def _narrow(self) -> None:
        """Bound each variable, and use its bounds to narrow the others."""
        outside = self.frame.scope_outside
        for _ in range(_ROUNDS):
            ranges = dict(self.scope.ranges)
            known, going_on = len(self.scope.known), self._case(self.again)
            for v in self.bounded:
                if v.step is None and known > len(self.frame.scope.known):
                    v.growth = meet(outside, v.growth, self._ends(self.scope, self.left[v] - v.entered))
                v.going_on = meet(outside, v.going_on, self._ends(going_on, self.left[v]))
            for v in self.free:
                if not self.scope.learn(within_ends(v.entered, self._on_entry(v))):
                    return
            if self.scope.ranges == ranges:
                break
        stopping = self._case(None if self.again is None else negate(self.again))
        for v in self.bounded:
            if v.step is None:
                v.limits = meet(outside, v.limits, self._ends(self.scope, self.left[v]))
            else:
                low, high = (None if end is None else self.frame.safe_outside(end) for end in self._on_entry(v))
                v.limits = (None if low is None else low + v.step, None if high is None else high + v.step)
            v.on_exit = meet(outside, v.limits, self._ends(stopping, self.left[v]))
        for v in self.free:
            v.shared = sum_of_shares(self.inner, self.scope, self.iteration, self.left[v] - v.entered)
            if not any(other.supply and symbols_of(v.entered) <= symbols_of(other.supply.stock) for other in self.free):
                v.supply = self._supply(v)

    def _on_entry(self, v: LoopVariable) -> Ends:
        """At every iteration: its first value on a side that it never moves to, or else what the test lets by."""
        ends: list[Dim | None] = []
        for step, passed, sign, pick in zip(v.growth, v.going_on, (1, -1), (minimum, maximum)):
            if step is not None and self.scope.proves(ge(step * sign, 0)):
                ends.append(v.first)
            else:
                ends.append(None if passed is None else self.scope.simplify(pick(v.first, passed)))
        return ends[0], ends[1]

    def most_trips(self) -> tuple[Dim | None, bool]:
        """The most that the exit test allows a loop that starts, and whether it allows just so many."""
        frame, scope, iteration = self.frame, self.scope, self.iteration.expr
        if self.test is not None and frame.scope.proves(self.test):
            return None, True
        if self.again is None:
            return None, False
        # The test in terms of the iteration's number, as far as the variables have closed forms.
        forms = {s: v.exact(scope, iteration) for v in self.free for s in symbols_of(v.entered)}
        again = substitute_condition(self.again, {symbol: form for symbol, form in forms.items() if form is not None})
        going_on = scope.supposing(again)
        # If iteration i goes on only when i <= last, the one after that is the final one.
        last = upper_bound(going_on, iteration, frame.is_local) if going_on.feasible else -1
        exact = last is not None and (scope.supposing(le(iteration, last)).proves(again) or not going_on.feasible)
        bounds = [] if last is None else [frame.safe_outside(last) + 2]
        bounds += [] if exact else self._from_falling()
        return minimum(*bounds) if bounds else None, exact

    def _from_falling(self) -> list[Dim]:
        """From a variable, or a sum or difference of two, that falls at each iteration and cannot fall for ever."""
        if not self.free or not self.scope.feasible:
            return []
        going_on = self._case(self.again)
        singles = [{v: sign} for v in self.free for sign in (1, -1)]
        pairs = combinations(self.free, 2) if len(self.free) <= _MOST_PAIRED else ()
        sums = [{a: x, b: y} for a, b in pairs for x in (1, -1) for y in (1, -1)]
        for candidates in (singles, sums):
            if found := [most for signs in candidates if (most := self._ranked(going_on, signs)) is not None]:
                return found
        return []

    def _ranked(self, going_on: Scope, signs: dict[LoopVariable, int]) -> Dim | None:
        first, entered, left = (
            total([part(v) * sign for v, sign in signs.items()])
            for part in (lambda v: v.first, lambda v: v.entered, self.left.__getitem__)
        )
        # The last iteration need not make progress.
        change = self._above(going_on, left - entered)
        fall = None if change is None else self.scope.least(-change)
        if fall is None or fall < 1 or (floor := self._ends(going_on, left)[0]) is None:
            return None
        for v in signs:
            v.bounds_trips = True
        # If t iterations go on, then floor <= first - fall*t. One more follows them.
        most = (first - floor) // fall + 1
        halvings = self._halvings(going_on, first, entered, left)
        return most if halvings is None else minimum(most, halvings)

    def _halvings(self, going_on: Scope, first: Dim, entered: Dim, left: Dim) -> int | None:
        """Where the fall depends on the height, the trips from the greatest start, found by following it down."""
        own = symbols_of(entered)
        change = upper_bound(going_on, left - entered, lambda symbol: symbol not in own)
        height = self.scope.most(first) if own & symbols_of(change) else None
        for trips in range(1, _MOST_HALVINGS + 1):
            if height is None:
                break
            if not (case := going_on.supposing(le(entered, height))).feasible:
                return trips
            height = case.most(left)
        return None

    def _supply(self, v: LoopVariable) -> Supply | None:
        scope = self.scope
        growth = scope.simplify(self.left[v] - v.entered)
        if isinstance(growth, int) or not scope.feasible or not scope.proves(ge(growth, 0)):
            return None
        others = [other for other in self.free if other is not v and not (other.supply or other.is_hidden)]
        start: dict[Symbol, Dim] = {s: other.first for other in others for s in symbols_of(other.entered)}
        step: dict[Symbol, Dim] = {s: self.left[other] for other in others for s in symbols_of(other.entered)}
        start[self.iteration], step[self.iteration] = 0, self.iteration.expr + 1
        # A part that is cut off is the lesser of what was asked for and what remains, which is thus one of its arms.
        for rest in dict.fromkeys(
            [*[o.entered for o in others if not o.is_element], *islice(_arms(growth), _MOST_ARMS)]
        ):
            local = set(filter(self.frame.is_local, symbols_of(rest)))
            if local and local <= start.keys():
                stock, then = maximum(rest, 0), substitute(rest, step)
                if scope.proves(le(growth, rest - then)) and scope.proves(le(growth, stock)):
                    whole = self.frame.safe_outside(v.first + substitute(stock, start))
                    return Supply(self.frame.safe_outside(stock), whole, scope.equal(growth, stock - maximum(then, 0)))
        return None

    def _case(self, condition: Condition | None) -> Scope:
        if condition is None or condition is True:
            return self.scope
        case = self.scope.child()
        case.learn(condition)
        return case

    def _ends(self, case: Scope, dim: Dim) -> Ends:
        if not case.feasible:
            return OPEN
        low = self._above(case, -dim)
        return None if low is None else negated(low), self._above(case, dim)

    def _above(self, case: Scope, dim: Dim) -> Dim | None:
        """A bound free of the body's symbols. Adding the slack of the test that opened the case often cancels them."""
        dim, slacks = self.scope.simplify(dim), list[Dim]()
        for form, ends in case.ranges.items() if case is not self.scope else ():
            if symbols_of(dim) & form.symbols and self.frame.has_locals(form):
                news = zip(ends, self.scope.interval(form), (1, -1))
                slacks += [(form - end) * sign for end, old, sign in news if end != old and isinstance(end, int)]

        def local_terms(dim: Dim) -> int:
            return 0 if isinstance(dim, int) else sum(self.frame.has_locals(atom.expr) for atom in dim.atoms())

        sums = sorted([dim + slack for slack in (*slacks, total(slacks))], key=local_terms)[:_MOST_SLACKS]
        tried = dict.fromkeys([dim, *[each for each in sums if local_terms(each) <= local_terms(dim)]])
        if (bound := tightest(self.scope, [upper_bound(case, each, self.frame.is_local) for each in tried], 1)) is None:
            return None
        bound = self.frame.safe_outside(bound)
        # That the loop runs at all may limit the sizes outside it.
        inner, outer = case.most(bound), self.frame.scope_outside.most(bound)
        return bound if inner is None or (outer is not None and outer <= inner) else minimum(bound, inner)

    def _definitions(self, item: Dim | Condition) -> dict[Symbol, Dim]:
        """The formulas that the body gave names to. They may be simpler once the variables are bounded."""
        named = [s for s in by_age(symbols_of(item)) if self.frame.is_local(s)] if self.bounded else []
        return {s: s.definition for s in named if s.definition is not None}


def _arms(dim: Dim) -> Iterator[Dim]:
    """The formula with each minimum, maximum and conditional replaced by one of its arguments, in every way."""
    if (choice := first_choice(dim)) is None:
        yield dim
    else:
        for _, arm in cases_of(choice):
            yield from _arms(replace_atom(dim, choice, arm))
