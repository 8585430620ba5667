"""Bounds on long sums, which are stated only once something may need them.

Each of sixty experts adds its count to the sum of those before it. Learning all sixty sums would take quadratic time,
and the last implies the others. So a sum waits, and gives way to the next if that has all its parts.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from symshape.expr import Dim, Expr, Symbol, symbols_of
from symshape.ir import Tensor, Value


class _Sum(NamedTuple):
    parts: list[Dim]
    state: Callable[[], None]


class PostponedSums(dict[Dim, _Sum]):
    """Those of one frame, by their limit."""

    def add(self, parts: list[Dim], limit: Dim, state: Callable[[], None]) -> None:
        self[limit] = _Sum(parts, state)

    def give_way(self, parts: list[Dim], limit: Dim) -> None:
        """Before a new sum with this limit: drop the one that waits if the new one has its parts, or else state it."""
        if (waiting := self.pop(limit, None)) is not None and not set(parts).issuperset(waiting.parts):
            waiting.state()

    def state_if_needed(self, operands: Iterable[Value | None]) -> None:
        """Before a node: state each sum of which its operands have two counts or more."""
        used: set[Symbol] = set()
        for x in filter(None, operands):
            if not isinstance(x, Tensor) or x.dims is None:
                self.state_all()
                return
            for size in x.dims + x.data if x.data else x.dims:
                if isinstance(size, Expr):
                    used |= size.symbols
        if len(used) > 1 and sum([symbol.kind != "input" for symbol in used]) > 1:
            for limit in [limit for limit, waiting in self.items() if len(used & symbols_of(*waiting.parts)) > 1]:
                self.pop(limit).state()

    def state_all(self) -> None:
        while self:
            self.pop(next(iter(self))).state()
