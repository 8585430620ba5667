"""Conditions and formulas listed by symbol, so that a new condition touches only those that it may bear on."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeVar

from symshape.expr import Expr, Predicate, Symbol, by_age

_Item = TypeVar("_Item", bound="Expr | Predicate")

# A symbol with more items than this is a hub, as the batch size is when every layer has a condition on it.
_MOST_ITEMS = 12


class Index(dict[Symbol, tuple[_Item, ...]]):
    """The lists are tuples, so a copy of the index shares them."""

    __slots__ = ()

    def add(self, item: _Item, symbols: Iterable[Symbol]) -> None:
        for symbol in symbols:
            self[symbol] = (*self.get(symbol, ()), item)

    def near(self, symbols: frozenset[Symbol], *, thorough: bool) -> list[_Item]:
        """The items that a condition on these symbols may bear on.

        Two layers' conditions share a hub, but say little about each other, and comparing all pairs is quadratic. So
        a hub gives only the items that have no other symbols than these. A condition on hubs alone does concern
        every layer, and if `thorough` it gets all their items.
        """
        lists = [self.get(symbol, ()) for symbol in by_age(symbols)]
        if not (thorough and all(len(items) > _MOST_ITEMS for items in lists)):
            lists = [items if len(items) <= _MOST_ITEMS else _only_on(items, symbols) for items in lists]
        return list(dict.fromkeys([item for items in lists for item in items]))


def youngest(item: Expr | Predicate) -> Symbol:
    return by_age(item.symbols)[-1]


def _only_on(items: tuple[_Item, ...], symbols: frozenset[Symbol]) -> tuple[_Item, ...]:
    return tuple([item for item in items if item.symbols <= symbols])
