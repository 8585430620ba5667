"""Explicit queries, which may sample and call z3. Inference asks `Scope` alone, and does not import this."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

from symshape.expr import (
    Condition,
    Dim,
    Pool,
    Symbol,
    all_of,
    eq,
    ge,
    gt,
    lt,
    maximum,
    negate,
    substitute_condition,
    symbols_of,
    total,
)
from symshape.solver.finder import Finder
from symshape.solver.optimum import optimum
from symshape.solver.region import Region, Sizes, conjuncts, independent_regions, own_conditions, region_of
from symshape.solver.sampling import Sampler, extend
from symshape.solver.scope import Scope

_MOST_SUBSETS = 40


def decide_thoroughly(scope: Scope, condition: Condition) -> bool | None:
    """True if it always holds, False if it never does, None if it depends or could not be settled."""
    simplified = scope.simplify_condition(condition)
    if isinstance(simplified, bool):
        return simplified
    finder = Finder(region_of(scope, symbols_of(condition, simplified)))
    if finder.find(negate(simplified)) is False:
        return True
    return False if finder.find(simplified) is False else None


def witness(scope: Scope, condition: Condition = True) -> Sizes | None:
    """Small sizes that meet the condition and all that is known, for every symbol that can have one."""
    if not scope.feasible or scope.decide(condition) is False:
        return None
    sizes: Sizes = {}
    for region in independent_regions(scope, map(symbols_of, [condition, *conjuncts(scope.known)])):
        part = condition if symbols_of(condition).issubset(region.symbols) else True
        found = Finder(region).find(part)
        if isinstance(found, bool):
            return None
        sizes |= Sampler(region.where(part)).shrunk(found)
    for symbol in scope.pool.symbols.values():
        if symbol.name not in sizes:
            extend(Region(scope, [], []), sizes, symbol, own_conditions(symbol))
    return {name: sizes[name] for name in scope.pool.symbols if name in sizes}


def tight_extent(scope: Scope, dim: Dim) -> tuple[int | None, int | None]:
    """The least and greatest value; None where unbounded. Should the search give up, an end is safe but not reached."""
    low = tight_most(scope, -dim)
    return None if low is None else -low, tight_most(scope, dim)


def tight_most(scope: Scope, dim: Dim) -> int | None:
    simplified = scope.simplify(dim)
    if isinstance(simplified, int):
        return simplified
    return optimum(region_of(scope, symbols_of(dim, simplified)), simplified).bound


def maximizer(scope: Scope, dim: Dim) -> Sizes | None:
    """Sizes for every symbol at which `dim` is greatest; None if it is unbounded, or none were found."""
    region = region_of(scope, symbols_of(dim))
    bound, sizes = optimum(region, dim)
    if bound is None or sizes is None:
        return None
    return witness(scope, _fixed(region.symbols, Sampler(region.where(ge(dim, bound))).shrunk(sizes)))


def nearest_sizes(scope: Scope, sizes: Sizes) -> list[Sizes]:
    """`sizes` with as few changed as can be, to the nearest admitted below and then above.

    Empty if they are admitted as they are, or if none were found.
    """
    given = [symbol for name, symbol in scope.pool.symbols.items() if name in sizes]
    below, above = dict(sizes), dict(sizes)
    for region in independent_regions(scope, [frozenset((symbol,)) for symbol in given]):
        own = [symbol for symbol in given if symbol in region.symbols]
        if Finder(region).find(_fixed(own, sizes)) is False:
            if not (repairs := _repairs(region, own, sizes)):
                return []
            below |= repairs[0]
            above |= repairs[-1]
    return [] if below == sizes else [below] if below == above else [below, above]


def clash(pool: Pool, conditions: Sequence[Condition]) -> list[int]:
    """The indices of some conditions that cannot hold together, none of them spare. Empty if no clash is found."""

    def clashing(indices: list[int]) -> bool:
        return not _may_hold(pool, [conditions[index] for index in indices])

    def needed(kept: list[int], candidates: list[int]) -> list[int]:
        # Halving finds k culprits among n in about k*log(n) questions.
        if clashing(kept):
            return []
        if len(candidates) == 1:
            return candidates
        first, second = candidates[: len(candidates) // 2], candidates[len(candidates) // 2 :]
        from_second = needed(kept + first, second)
        return needed(kept + from_second, first) + from_second

    everything = list(range(len(conditions)))
    return needed([], everything) if clashing(everything) else []


def clash_with_bounds(pool: Pool, conditions: Sequence[Condition]) -> tuple[list[int], list[Symbol]]:
    """A clash as `clash` finds it, and the symbols whose own bounds are part of it."""
    bare = Pool()
    unbounded = {symbol: Symbol(bare, name, None).expr for name, symbol in pool.symbols.items()}
    bounds = [all_of(*own_conditions(symbol)) for symbol in unbounded]
    found = clash(bare, [substitute_condition(condition, unbounded) for condition in (*bounds, *conditions)])
    symbols = [symbol for index, symbol in enumerate(unbounded) if index in found]
    return [index - len(bounds) for index in found[len(symbols) :]], symbols


def is_possible(scope: Scope, condition: Condition) -> bool:
    """False if the condition is proved never to hold."""
    return Finder(region_of(scope, symbols_of(condition))).find(condition) is not False


def _may_hold(pool: Pool, conditions: Sequence[Condition]) -> bool:
    """False if the conditions are proved never to hold together."""
    scope = Scope(pool)
    if not all(scope.learn(condition) for condition in conditions):
        return False
    regions = independent_regions(scope, map(symbols_of, conjuncts(conditions)))
    return all(Finder(region).find() is not False for region in regions)


def _fixed(symbols: Sequence[Symbol], sizes: Sizes) -> Condition:
    return all_of(*[eq(symbol.expr, sizes[symbol.name]) for symbol in symbols])


def _repairs(region: Region, given: list[Symbol], sizes: Sizes) -> list[Sizes]:
    def distance(repairs: list[Sizes]) -> int:
        return min(sum(abs(size - sizes[name]) for name, size in repair.items()) for repair in repairs)

    for count in range(1, len(given) + 1):
        subsets = [subset for subset, _ in zip(combinations(reversed(given), count), range(_MOST_SUBSETS))]
        if found := [repairs for subset in subsets if (repairs := _changing(region, given, subset, sizes))]:
            return min(found, key=distance)
    return []


def _changing(region: Region, given: list[Symbol], free: Sequence[Symbol], sizes: Sizes) -> list[Sizes]:
    """The nearest admitted sizes of the free symbols, with a smaller and with a larger sum."""
    changes = [symbol.expr - sizes[symbol.name] for symbol in free]
    distance = total([maximum(change, -change) for change in changes])
    kept = _fixed([symbol for symbol in given if symbol not in free], sizes)
    found = []
    for side in (lt(total(changes), 0), gt(total(changes), -1)):
        case = region.scope.child()
        if case.learn(all_of(kept, side)):
            nearest = optimum(Region(case, region.symbols, region.where(kept, side).conditions), -distance).sizes
            if nearest is not None:
                found.append({symbol.name: nearest[symbol.name] for symbol in free})
    return found
