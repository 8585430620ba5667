"""The admitted sizes nearest to given ones."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import combinations, islice

from symshape.expr import Condition, Symbol, all_of, by_age, ge, holds, le, maximum, symbols_of, total, within
from symshape.solver.proving.learning import learning_order
from symshape.solver.region import Region, Sizes, fixed_at, independent_regions
from symshape.solver.scope import Scope
from symshape.solver.search.finder import Finder
from symshape.solver.search.optimum import optimum
from symshape.solver.search.sampling import Sampler

_MOST_SUBSETS_SEEN = 5000
_MOST_SUBSETS_TRIED = 12


def nearest_sizes(scope: Scope, sizes: Sizes) -> list[Sizes]:
    """`sizes` with as few changed as can be, to the nearest admitted below and then above.

    Empty if they are admitted as they are, or if none were found.
    """
    given = [symbol for name, symbol in scope.pool.symbols.items() if name in sizes]
    below, above = dict(sizes), dict(sizes)
    for region in independent_regions(scope, (), given):
        own = [symbol for symbol in given if symbol in region.symbols]
        if Finder(region).find(fixed_at(own, sizes)) is False:
            if not (repairs := _repairs(region, own, sizes)):
                return []
            below |= repairs[0]
            above |= repairs[-1]
    return [] if below == sizes else [below] if below == above else [below, above]


def sizes_near(symbols: list[Symbol], conditions: Sequence[Condition], targets: Mapping[str, int]) -> Sizes | None:
    """Sizes that meet conditions on these symbols alone: at the targets, or close by, or else any that are found."""
    if not symbols:
        return {} if all(conditions) else None
    scope = Scope(symbols[0].pool)
    if not all(scope.learn(condition) for condition in sorted(conditions, key=learning_order)):
        return None
    region = Region(scope, by_age(symbols), []).where(*conditions)
    sizes, finder = Sampler(region).near(targets), Finder(region)
    for cap in (2**12, 2**20, None) if sizes is None else ():
        if isinstance(found := finder.find(all_of(*[within(s.expr, cap and -cap, cap) for s in symbols])), dict):
            return Sampler(region).shrunk(found)
    return sizes


def _repairs(region: Region, given: list[Symbol], sizes: Sizes) -> list[Sizes]:
    def distance(repairs: list[Sizes]) -> tuple[bool, int]:
        # An empty batch meets most conditions, but is seldom what was meant.
        return min((0 in each.values(), sum(abs(each[name] - sizes[name]) for name in each)) for each in repairs)

    # Each condition that the given sizes break by themselves needs one of its symbols changed.
    broken = [symbols_of(c) for c in region.conditions if symbols_of(c).issubset(given) and not holds(c, sizes)]
    forced = [symbol for symbol in given if {symbol} in broken]
    others = [symbol for symbol in reversed(given) if symbol not in forced]
    for count in range(not forced, len(others) + 1):
        subsets = ([*forced, *more] for more in islice(combinations(others, count), _MOST_SUBSETS_SEEN))
        hopeful = (subset for subset in subsets if not any(symbols.isdisjoint(subset) for symbols in broken))
        found = [_changing(region, given, subset, sizes) for subset in islice(hopeful, _MOST_SUBSETS_TRIED)]
        if any(found):
            return min(filter(None, found), key=distance)
    return []


def _changing(region: Region, given: list[Symbol], free: Sequence[Symbol], sizes: Sizes) -> list[Sizes]:
    """The nearest admitted sizes of the free symbols: all lower, and all higher; failing both, some of each."""
    changes = [symbol.expr - sizes[symbol.name] for symbol in free]
    kept = fixed_at([symbol for symbol in given if symbol not in free], sizes)

    def nearest(direction: Condition) -> list[Sizes]:
        case = region.scope.child()
        if not case.learn(all_of(kept, direction)):
            return []
        distance = case.simplify(total([maximum(change, -change) for change in changes]))
        found = optimum(region.where(kept, direction)._replace(scope=case), -distance).sizes
        return [] if found is None else [{symbol.name: found[symbol.name] for symbol in free}]

    lower, higher = (all_of(*[relation(change, 0) for change in changes]) for relation in (le, ge))
    return nearest(lower) + nearest(higher) or (nearest(True) if len(free) > 1 else [])
