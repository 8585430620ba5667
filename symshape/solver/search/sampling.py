"""Finding sizes in a region by trying some, the same on every run. A find is checked; a miss proves nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import chain, islice
from math import inf
from random import Random
from typing import NamedTuple, TypeAlias

from symshape.expr import Condition, Dim, Predicate, Symbol, Within, evaluate, ge, holds, le, symbols_of
from symshape.solver.intervals import End, Interval
from symshape.solver.region import Region, Sizes, own_conditions
from symshape.solver.scope import Scope

# Stands in for "as large as you like"; every real dim is far below it.
HUGE = 2**80
_NEIGHBOURS, _NEARBY, _FARTHEST = 8, 64, 2048
_MOST_ASSIGNMENTS = 20_000
_SHRINKING_ROUNDS = 3
_MOST_DEMANDS = 8
# Moving one symbol refits all younger ones, so a large region gets a few moves and a small one all that it needs.
_MOST_EFFORT = 8000
_SPOT_CHECK_OFFSETS = (0, 3, 1_000_003)
_MOST_SPOT_CHECKED = 8

_Choice: TypeAlias = "Callable[[End, End], int]"


class _Limit(NamedTuple):
    """`low <= slope*symbol + rest <= high`, where the slope and the rest have only older symbols."""

    slope: Dim
    rest: Dim
    low: int | None
    high: int | None


class _Variable:
    """A symbol, and the conditions that can be judged once it and the older ones have sizes."""

    def __init__(self, scope: Scope, symbol: Symbol) -> None:
        self.symbol = symbol
        self.interval = scope.interval(symbol.expr)
        self.modulus, self.residue = scope.congruences.get(symbol, (1, 0))
        self.limits: list[_Limit] = []
        self.checks: list[Predicate] = []

    def add(self, condition: Predicate) -> None:
        if isinstance(condition, Within) and condition.form.top is self.symbol:
            slope, rest = (1, 0) if condition.form.atom else condition.form.split(self.symbol)
            if isinstance(slope, int) or self.symbol not in slope.symbols:
                self.limits.append(_Limit(slope, rest, condition.low, condition.high))
                return
        self.checks.append(condition)

    def demands_on_older(self) -> list[Condition]:
        """What older symbols must meet to leave this one room. Without it, counts with a given sum are seldom hit."""
        demands: list[Condition] = []
        for slope, rest, low, high in self.limits:
            if isinstance(slope, int) and len(symbols_of(rest)) > 1:
                least, most = (self.symbol.lower, self.symbol.upper)[:: 1 if slope > 0 else -1]
                demands.append(low is None or most is None or ge(slope * most + rest, low))
                demands.append(high is None or least is None or le(slope * least + rest, high))
        return demands[:_MOST_DEMANDS]

    def room(self, sizes: Sizes) -> Interval:
        """The sizes that the limits leave it; the low end is above the high one if there is none."""
        least, most = self.interval
        for limit in self.limits:
            try:
                slope, rest = evaluate(limit.slope, sizes), evaluate(limit.rest, sizes)
            except ZeroDivisionError:
                return 1, 0
            low, high = limit.low, limit.high
            if slope == 0:
                if (low is not None and rest < low) or (high is not None and rest > high):
                    return 1, 0
                continue
            if slope < 0:
                low, high = high, low
            if low is not None:
                least = max(least, -((rest - low) // slope))
            if high is not None:
                most = min(most, (high - rest) // slope)
        return least, most

    def assignments(self, sizes: Sizes, choose: _Choice, tries: int) -> Iterator[bool]:
        """Give the symbol one size after another, and yield whether each meets the conditions.

        The chosen size comes first, then a few above it, then those below, then more above.
        """
        low, high = self.room(sizes)
        if low <= high:
            start, step = choose(low, high), self.modulus
            start += (self.residue - start) % step
            above = range(start, int(min(high + 1, start + tries * step)), step)
            below = range(start - step, int(max(low - 1, start - tries * step)), -step)
            for sizes[self.symbol.name] in islice(chain(above[:_NEARBY], below, above[_NEARBY:]), tries):
                yield all(holds(check, sizes) for check in self.checks)

    def fill(self, sizes: Sizes, choose: _Choice) -> bool:
        """Give the symbol a size at or next to the chosen one, if one of those will do."""
        return any(self.assignments(sizes, choose, _NEIGHBOURS))


class Sampler:
    def __init__(self, region: Region) -> None:
        self.region = region
        self.empty = any(condition is False for condition in region.conditions)
        self.variables = [_Variable(region.scope, symbol) for symbol in region.symbols]
        self.effort = _MOST_EFFORT
        by_age = {variable.symbol.age: variable for variable in self.variables}

        def file(conditions: list[Condition]) -> None:
            for condition in conditions:
                if isinstance(condition, Predicate):
                    by_age[max([symbol.age for symbol in condition.symbols])].add(condition)

        file(region.conditions)
        for variable in reversed(self.variables):
            file(variable.demands_on_older())

    def samples(self, tries: int) -> Iterator[Sizes]:
        """Sizes that the region admits: the smallest, the largest, then a scattering."""
        for choose in () if self.empty else _choices(tries):
            sizes: Sizes = {}
            if all(variable.fill(sizes, choose) for variable in self.variables):
                yield sizes

    def near(self, targets: Mapping[str, int]) -> Sizes | None:
        """Admitted sizes at or near the targets, by backtracking. A model may have more symbols than Python frames."""
        sizes: Sizes = {}
        stack: list[Iterator[bool]] = []
        for _ in range(0 if self.empty else _MOST_ASSIGNMENTS + len(self.variables)):
            fits = next(stack[-1], None) if stack else True
            if fits is None:
                stack.pop()
                if not stack:
                    break
            elif fits:
                if len(stack) == len(self.variables):
                    return sizes
                variable = self.variables[len(stack)]
                stack.append(variable.assignments(sizes, _nearest_to(targets.get(variable.symbol.name, 0)), _FARTHEST))
        return None

    def shrunk(self, sizes: Sizes) -> Sizes:
        """Admitted sizes at least as near to 0 as these."""
        for _ in range(_SHRINKING_ROUNDS):
            before = sizes
            for at, variable in enumerate(self.variables):
                sizes = self.moved(sizes, at, _smallest(*variable.room(sizes)), partial(_is_smaller, sizes))
            if sizes == before:
                break
        return sizes

    def moved(self, sizes: Sizes, at: int, target: int, better: Callable[[Sizes], bool]) -> Sizes:
        """Move one symbol as near to the target as bisection can, dragging the younger ones along."""
        variable = self.variables[at]
        good = sizes[variable.symbol.name]
        if good == target or self.effort < 0:
            return sizes
        step = 1 if good > target else -1
        for size in range(target, good, step)[:_NEIGHBOURS]:
            if (found := self._with(sizes, at, size)) is not None and better(found):
                return found
        while abs(good - target) > 1:
            middle = (good + target) // 2
            if (found := self._with(sizes, at, middle)) is not None and better(found):
                sizes, good = found, middle
            else:
                target = middle
        return sizes

    def _with(self, sizes: Sizes, at: int, size: int) -> Sizes | None:
        self.effort -= len(self.variables) - at
        if self.effort < 0:
            return None
        found = sizes | {self.variables[at].symbol.name: size}
        fits = all(variable.fill(found, _nearest_to(found[variable.symbol.name])) for variable in self.variables[at:])
        return found if fits else None


def spot_checks(scope: Scope, condition: Condition) -> Iterator[bool]:
    """The condition's truth at a few admitted sizes. It costs less than a proof that is bound to fail."""
    symbols = scope.pool.symbols
    for offset in _SPOT_CHECK_OFFSETS if len(symbols) <= _MOST_SPOT_CHECKED else ():
        sizes: Sizes = {}
        for name, symbol in symbols.items():
            low, high = 0 if symbol.lower is None else symbol.lower, symbol.upper
            if not isinstance(low, int) or not (high is None or isinstance(high, int)) or symbol.definition is not None:
                return
            sizes[name] = low + offset if high is None else min(low + offset, high)
            if high is not None and low > high:
                return
            offset = offset * 2 // 3
        if all(holds(known, sizes) for known in scope.known):
            yield holds(condition, sizes)


def sample(region: Region, tries: int) -> Sizes | None:
    return next(Sampler(region).samples(tries), None)


def extend(scope: Scope, sizes: Sizes, symbol: Symbol) -> None:
    """Give the symbol its smallest size unless it has one, or none if its bounds leave no room."""
    conditions = own_conditions(symbol)
    variable = _Variable(scope, symbol)
    for condition in conditions:
        if isinstance(condition, Predicate):
            variable.add(condition)
    missing = any(other.name not in sizes for other in symbols_of(*conditions) - {symbol})
    if missing or not variable.fill(sizes, _nearest_to(sizes.get(symbol.name, 0))):
        sizes.pop(symbol.name, None)


def _choices(tries: int) -> Iterator[_Choice]:
    yield _smallest
    yield _nearest_to(HUGE)
    random = Random(0).random

    def scattered(low: End, high: End) -> int:
        kind, offset = random(), int(2 ** (random() ** 2 * 14)) - 1
        if kind < 0.15:
            return _smallest(low, high)
        if kind < 0.35:
            return _nearest_to(high - offset * (kind < 0.25) if isinstance(high, int) else offset << 20)(low, high)
        base = _smallest(low, high)
        size = base - offset if base == high or (low < base and kind < 0.65) else base + offset
        return size if low <= size <= high or inf in (-low, high) else int(low) + offset % (int(high) - int(low) + 1)

    for _ in range(tries - 2):
        yield lambda low, high: _nearest_to(scattered(low, high))(low, high)


def _smallest(low: End, high: End) -> int:
    return int(min(max(0, low), high))


def _nearest_to(size: int) -> _Choice:
    return lambda low, high: int(min(max(size, low), high))


def _is_smaller(before: Sizes, after: Sizes) -> bool:
    return sum(map(abs, after.values())) < sum(map(abs, before.values()))
