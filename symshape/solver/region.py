"""The part of a scope that bears on a question, as a plain list of conditions."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeAlias

from symshape.expr import And, Condition, Symbol, all_of, by_age, eq, ge, holds, le, symbols_of
from symshape.solver.scope import Scope

Sizes: TypeAlias = "dict[str, int]"


class Region(NamedTuple):
    """Some symbols, oldest first, and all that is known of them. The scope only speeds up a search."""

    scope: Scope
    symbols: list[Symbol]
    conditions: list[Condition]

    def where(self, *conditions: Condition) -> Region:
        return Region(self.scope, self.symbols, self.conditions + conjuncts(conditions))

    def admits(self, sizes: Mapping[str, int]) -> bool:
        return all(holds(condition, sizes) for condition in self.conditions)


def region_of(scope: Scope, symbols: Iterable[Symbol]) -> Region:
    """The symbols, their ancestors, and whatever a known condition ties to those.

    No other symbol's bounds are used: one born in a branch has bounds that hold only where the branch is taken.
    """
    known = conjuncts(scope.known)
    ties: dict[Symbol, list[frozenset[Symbol]]] = {}
    for condition in known:
        tied = symbols_of(condition)
        for symbol in tied:
            ties.setdefault(symbol, []).append(tied)
    found = set(symbols)
    pending = list(found)
    while pending:
        symbol = pending.pop()
        fresh = parents_of(symbol).union(*ties.get(symbol, ())) - found
        found |= fresh
        pending += fresh
    ordered = by_age(found)
    own = conjuncts(condition for symbol in ordered for condition in own_conditions(symbol))
    return Region(scope, ordered, own + [condition for condition in known if symbols_of(condition) <= found])


def independent_regions(scope: Scope, groups: Iterable[frozenset[Symbol]]) -> list[Region]:
    """Regions that share no symbol, each group lying within one of them."""
    regions: list[Region] = []
    for group in groups:
        if not any(group.issubset(region.symbols) for region in regions):
            reached = set(region_of(scope, group).symbols)
            overlapping = [region for region in regions if not reached.isdisjoint(region.symbols)]
            regions = [region for region in regions if reached.isdisjoint(region.symbols)]
            regions.append(region_of(scope, reached.union(*[region.symbols for region in overlapping])))
    return regions


def fixed_at(symbols: Iterable[Symbol], sizes: Mapping[str, int]) -> Condition:
    return all_of(*[eq(symbol.expr, sizes[symbol.name]) for symbol in symbols])


def parents_of(symbol: Symbol) -> frozenset[Symbol]:
    return symbols_of(symbol.lower, symbol.upper, symbol.definition)


def own_conditions(symbol: Symbol) -> list[Condition]:
    ends = ((ge, symbol.lower), (le, symbol.upper), (eq, symbol.definition))
    return [relation(symbol.expr, end) for relation, end in ends if end is not None]


def conjuncts(conditions: Iterable[Condition]) -> list[Condition]:
    """The conditions with each `and` taken apart, and without those that are plainly true."""
    found: dict[Condition, None] = {}
    for condition in conditions:
        if condition is not True:
            found.update(dict.fromkeys(condition.parts if isinstance(condition, And) else (condition,)))
    return list(found)
