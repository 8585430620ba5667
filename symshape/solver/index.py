"""Conditions and formulas listed by symbol, so that a new condition touches only those that it may bear on."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import TypeVar

from symshape.expr import Expr, Predicate, Symbol, by_age

_Item = TypeVar("_Item", bound="Expr | Predicate")

# A symbol with more items than this is a hub, as the batch size is when every layer has a condition on it.
_MOST_ITEMS = 12
EVERY_ITEM = sys.maxsize


class Index(dict[Symbol, tuple[_Item, ...]]):
    """The lists are tuples, so a copy of the index shares them."""

    __slots__ = ()

    def add(self, item: _Item, symbols: Iterable[Symbol]) -> None:
        added = (item,)
        for symbol in symbols:
            self[symbol] = self.get(symbol, ()) + added

    def near(self, symbols: frozenset[Symbol], reach: int = 0) -> list[_Item]:
        """The items that a condition on these symbols may bear on.

        Two layers' conditions share a hub, but say little about each other, and comparing all pairs is quadratic. So
        a hub gives only the items that have no other symbols than these. A condition on hubs alone does concern
        every layer, and also gets the latest `reach` items of each.
        """
        lists = [self.get(symbol, ()) for symbol in by_age(symbols)]
        reach = reach if all(len(items) > _MOST_ITEMS for items in lists) else 0
        lists = [items if len(items) <= _MOST_ITEMS else _within_reach(items, symbols, reach) for items in lists]
        return list(dict.fromkeys([item for items in lists for item in items]))


def youngest(item: Expr | Predicate) -> Symbol:
    return by_age(item.symbols)[-1]


def _within_reach(items: tuple[_Item, ...], symbols: frozenset[Symbol], reach: int) -> tuple[_Item, ...]:
    start = max(len(items) - reach, 0)
    return *[item for item in items[:start] if item.symbols <= symbols], *items[start:]
