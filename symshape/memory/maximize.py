"""The largest sizes that fit a budget.

A cap on the symbols admits fewer sizes, so a lower cap never needs more room. The formulas of one analysis estimate the
room at any cap, which is quick. Inferring and planning under the cap is slow, and gives the truth. So the estimates
propose an answer, and two real plans confirm it: this cap fits, and the next does not.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from math import isqrt, log

from symshape.check.admission import given_on_inputs
from symshape.errors import ShapeError, SymshapeError, listed
from symshape.expr import Formula, Symbol, ge, le, parse
from symshape.ir import Value
from symshape.memory.budget import Budget
from symshape.memory.plan import Plan, require_fit
from symshape.memory.planner import Planner
from symshape.memory.sizes import Size, most_bytes, worst_case
from symshape.result import Result
from symshape.solver import Scope
from symshape.solver.search import tight_extent, tight_most

_LARGEST_SIZE = 2**63 - 1
# If the estimates are still off after this many corrections, the search goes on with real plans alone.
_MOST_PROPOSALS = 8
_MOST_STALLS = 4
_Cost = Callable[[int], "int | None"]  # The bytes needed under a cap; None if there is no bound.


def plan_within(
    planner: Planner, budget: Budget | None, names: Sequence[str], show: Callable[[str], None] = lambda line: None
) -> Plan:
    """The plan for all sizes, with the named ones up to the highest common cap that fits. `show` is told each try."""
    if budget is None or not names:
        return Plan(planner, budget=budget)
    symbols = list(dict.fromkeys(map(planner.result.symbol, names)))
    search = _Search(planner, budget, symbols, show)
    lows, tops = zip(*[_admitted_range(planner.result, symbol) for symbol in symbols])
    least = max(lows)
    cap = search.highest_cap(least, max(tops))
    if cap < least:
        cap = least
        require_fit(Plan(search.capped(cap), budget=budget), f" even with {search.names} <= {cap}")
    if cap == _LARGEST_SIZE:
        raise SymshapeError(f"every size of {search.names} fits: what is counted does not grow with it")
    largest = {symbol.name: _largest(search.capped(cap).result, symbol.name, cap) for symbol in symbols}
    return Plan(search.capped(cap), budget=budget._replace(maximized=largest))


class _Search:
    def __init__(self, planner: Planner, budget: Budget, symbols: list[Symbol], show: Callable[[str], None]) -> None:
        self.uncapped, self.budget, self.symbols, self.show = planner, budget, symbols, show
        self.names = listed([symbol.name for symbol in symbols])
        self.estimate = _Estimator(planner, budget, symbols)
        self.capped = cache(self._capped)

    def highest_cap(self, least: int, top: int) -> int:
        """`low` is known to fit and `high` not to; they start just outside the range."""
        low, high, error = least - 1, top + 1, 0
        # The highest cap changes nothing, so its estimate is free.
        estimates = {top: self.estimate(None)}
        for _ in range(_MOST_PROPOSALS):
            if high - low == 1:
                break
            cap = max(_last_within(self.estimate, self.budget.limit - error, low, high, estimates), low + 1)
            needed, estimate = self._needed(cap), estimates[cap] if cap in estimates else self.estimate(cap)
            low, high = _narrowed(low, high, {cap: needed}, self.budget.limit)
            if estimate is None:
                break
            error = needed - estimate if needed else error
        return _last_within(self._needed, self.budget.limit, low, high, {})

    def _needed(self, cap: int) -> int | None:
        """Where even the arena's lower bound is too much, the blocks are not placed."""
        planner = self.capped(cap)
        footprint = planner.outside.footprint(worst_case)
        least = self.budget.counted(planner.lower_bound(worst_case), footprint)
        if least is None or least > self.budget.limit:
            return least
        return self.budget.counted(planner.layout and planner.layout.arena, footprint)

    def _capped(self, cap: int) -> Planner:
        self.show(f"plan {self.capped.cache_info().currsize + 1}: trying {self.names} up to {cap:,}")
        again = _rerun_under(self.uncapped.result, [parse(f"{symbol} <= {cap}") for symbol in self.symbols])
        return Planner(again, self.uncapped.alignment, in_place=self.uncapped.in_place)


def _rerun_under(result: Result, caps: list[Formula]) -> Result:
    try:
        return result.rerun(assumptions=(*result.request.assumptions, *caps))
    except ShapeError:
        raise
    except SymshapeError:
        # A low cap can rule out a branch of a function, and with it a symbol that the user has bounded.
        born = result.rerun(assumptions=(*given_on_inputs(result), *caps)).pool.symbols.keys()
        return result.rerun(assumptions=(*[each for each in result.given if each.names <= born], *caps))


class _Estimator:
    """The room needed under a cap, from the formulas of the analysis without it, and with perfect packing."""

    def __init__(self, planner: Planner, budget: Budget, symbols: list[Symbol]) -> None:
        self._planner, self._budget, self._symbols = planner, budget, symbols
        self._values: dict[Size, Value | None] = {}
        for graph in planner.schedule.family():
            for name, block in graph.homes.items():
                if block.size and block.size not in self._values:
                    self._values[block.size] = graph.frame.values.get(name.removeprefix(graph.path))

    def __call__(self, cap: int | None) -> int | None:
        @cache
        def capped(scope: Scope, cap: int) -> Scope:
            child = scope.child()
            for symbol in self._symbols:
                child.learn(le(symbol.expr, cap))
            return child

        @cache
        def size_of(size: Size) -> int | None:
            if cap is None or isinstance(size.formula, int):
                return size.most
            scope = capped(size.scope, cap)
            most = most_bytes(scope, self._values.get(size), size.formula) if scope.feasible else 0
            return min([bound for bound in (most, size.most) if bound is not None], default=None)

        return self._budget.counted(self._planner.lower_bound(size_of), self._planner.outside.footprint(size_of))


def _last_within(cost: _Cost, limit: int, low: int, high: int, known: dict[int, int | None]) -> int:
    """The highest cap between `low` and `high` that costs at most `limit`, or else `low`. It adds to `known`."""
    low, high = _narrowed(low, high, known, limit)
    stalls = 0  # Guesses that did not halve the range. Memory rises in steps, on which interpolation can crawl.
    while high - low > 1:
        guess = _interpolated(known, limit) if stalls < _MOST_STALLS else None
        if guess is None:
            # Far apart, the ends are first brought to one order of magnitude.
            start, stalls = max(low, 1), max(stalls - 2, 0)
            guess = min(isqrt(start * high), start * start * 64) if high > 8 * start else (low + high) // 2
        guess, width = min(max(guess, low + 1), high - 1), high - low
        known[guess] = cost(guess)
        low, high = _narrowed(low, high, known, limit)
        stalls += 2 * (high - low) > width
    return low


def _narrowed(low: int, high: int, known: dict[int, int | None], limit: int) -> tuple[int, int]:
    for cap, cost in known.items():
        if low < cap < high:
            low, high = (cap, high) if cost is not None and cost <= limit else (low, cap)
    return low, high


def _interpolated(known: dict[int, int | None], limit: int) -> int | None:
    """Where the two costs nearest to the limit put it: on a line, or on a power law if they are far apart."""
    points = [(cap, cost) for cap, cost in known.items() if cost and 0 < cap < _LARGEST_SIZE]
    if not points or limit <= 0:
        return None
    nearest = sorted(points, key=lambda point: abs(log(point[1]) - log(limit)))[:2]
    (near, near_cost), (far, far_cost) = sorted([*nearest, (0, 0)][:2])
    if far_cost <= near_cost:
        return None
    if 0 < 2 * near < far and (power := (log(far_cost) - log(near_cost)) / log(far / near)) > 1.1:
        return int(far * 2 ** min((log(limit) - log(far_cost)) / power / log(2), 64))
    return near + (limit - near_cost) * (far - near) // (far_cost - near_cost)


def _admitted_range(result: Result, symbol: Symbol) -> tuple[int, int]:
    """From the least admitted size that is worth having, which 0 is not, to the greatest."""
    scope = result.frame_of(symbol).scope
    positive = scope.child()
    low, high = tight_extent(positive if positive.learn(ge(symbol.expr, 1)) else scope, symbol.expr)
    top = _LARGEST_SIZE if high is None else min(high, _LARGEST_SIZE)
    return min(1 if low is None else low, top), top


def _largest(result: Result, name: str, cap: int) -> int:
    """The cap itself may not be admitted: under `H % 32 == 0`, a cap of 127 allows 96."""
    symbol = result.pool.symbols.get(name)
    largest = tight_most(result.frame_of(symbol).scope, symbol.expr) if symbol else None
    return cap if largest is None else largest
