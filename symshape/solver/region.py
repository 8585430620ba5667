"""The part of a scope that bears on a question, as a plain list of conditions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from symshape.expr import And, Condition, Symbol, all_of, by_age, eq, ge, holds, implies, le, symbols_of
from symshape.expr.evaluation import reachable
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
    """The symbols, their ancestors, and whatever the known conditions tie to those."""
    return next(independent_regions(scope, symbols), Region(scope, [], []))


def independent_regions(scope: Scope, asked: Iterable[Symbol], apart: Sequence[Symbol] = ()) -> Iterator[Region]:
    """Regions that share no symbol: one that holds all the asked symbols, then others that cover those apart.

    A symbol that is created in a branch has bounds that hold only when the branch is taken. So only the asked symbols
    are assumed to have values. Any other is held to its bounds only at sizes where its lower is not above its upper.
    """
    existing, known = with_ancestors(asked), conjuncts(scope.known)
    ties = [symbols_of(condition) for condition in known]
    positions: dict[Symbol | None, list[int]] = {}  # Of the conditions, each under any one of its symbols.
    for at, tied in enumerate(ties):
        positions.setdefault(next(iter(tied), None), []).append(at)
    ties += [_parents(symbol) | {symbol} for symbol in with_ancestors([*apart, *symbols_of(*known)])]
    neighbours: dict[Symbol, list[frozenset[Symbol]]] = {}
    for tied in ties:
        for symbol in tied:
            neighbours.setdefault(symbol, []).append(tied)
    covered: set[Symbol] = set()
    for seeds in (existing, *({symbol} for symbol in apart)):
        if not seeds <= covered:
            found = reachable(seeds, lambda symbol: frozenset().union(*neighbours.get(symbol, ())))
            covered |= found
            ordered = by_age(found)
            own = [part for symbol in ordered for part in _bounds_where_defined(scope, symbol, symbol in existing)]
            inside = sorted([at for symbol in (None, *found) for at in positions.get(symbol, ())])
            yield Region(scope, ordered, conjuncts(own + [known[at] for at in inside]))


def with_ancestors(symbols: Iterable[Symbol]) -> set[Symbol]:
    return reachable(symbols, _parents)


def _bounds_where_defined(scope: Scope, symbol: Symbol, exists: bool) -> list[Condition]:
    low, high = symbol.lower, symbol.upper
    if exists or low is None or high is None or scope.proves(room := le(low, high)):
        return own_conditions(symbol)
    return [implies(room, condition) for condition in own_conditions(symbol)]


def fixed_at(symbols: Iterable[Symbol], sizes: Mapping[str, int]) -> Condition:
    return all_of(*[eq(symbol.expr, sizes[symbol.name]) for symbol in symbols])


def _parents(symbol: Symbol) -> frozenset[Symbol]:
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
