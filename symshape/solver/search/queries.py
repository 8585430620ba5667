"""The questions that a search answers: is it always true, at which sizes, how large, and what contradicts."""

from __future__ import annotations

from collections.abc import Sequence

from symshape.expr import (
    Condition,
    Dim,
    Pool,
    Symbol,
    all_of,
    by_age,
    ge,
    negate,
    substitute_condition,
    symbols_of,
)
from symshape.solver.region import Sizes, fixed_at, independent_regions, own_conditions, region_of
from symshape.solver.scope import Scope
from symshape.solver.search.finder import Finder
from symshape.solver.search.optimum import optimum
from symshape.solver.search.sampling import Sampler, extend, spot_checks


def decide_thoroughly(scope: Scope, condition: Condition) -> bool | None:
    """True if it always holds, False if it never does, None if it depends or could not be settled."""
    seen: set[bool] = set()
    for truth in () if isinstance(condition, bool) else spot_checks(scope, condition):
        seen.add(truth)
        if len(seen) == 2:
            return None
    simplified = scope.simplify_condition(condition)
    if isinstance(simplified, bool):
        return simplified
    finder = Finder(region_of(scope, symbols_of(condition, simplified)))
    if False not in seen and finder.find(negate(simplified)) is False:
        return True
    return False if True not in seen and finder.find(simplified) is False else None


def witness(scope: Scope, condition: Condition = True) -> Sizes | None:
    """Small sizes that meet the condition and all that is known, for every symbol that can have one."""
    if not scope.feasible or scope.decide(condition) is False:
        return None
    sizes: Sizes = {}
    for region in independent_regions(scope, symbols_of(condition), by_age(symbols_of(*scope.known))):
        part = condition if symbols_of(condition).issubset(region.symbols) else True
        found = Finder(region).find(part)
        if isinstance(found, bool):
            return None
        sizes |= Sampler(region.where(part)).shrunk(found)
    for symbol in scope.pool.symbols.values():
        extend(scope, sizes, symbol)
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
    return witness(scope, fixed_at(region.symbols, Sampler(region.where(ge(dim, bound))).shrunk(sizes)))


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
    if any(spot_checks(scope, condition)):
        return True
    return Finder(region_of(scope, symbols_of(condition))).find(condition) is not False


def _may_hold(pool: Pool, conditions: Sequence[Condition]) -> bool:
    """False if the conditions are proved never to hold together."""
    scope = Scope(pool)
    if not all(scope.learn(condition) for condition in conditions):
        return False
    regions = independent_regions(scope, (), by_age(symbols_of(*conditions)))
    return all(Finder(region).find() is not False for region in regions)
