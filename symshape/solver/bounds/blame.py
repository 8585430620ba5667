"""Which symbols keep a formula from having a bound."""

from __future__ import annotations

from collections.abc import Container

from symshape.expr import Dim, Symbol, by_age, symbols_of
from symshape.solver.bounds.projection import upper_bound
from symshape.solver.region import with_ancestors
from symshape.solver.scope import Scope


def needed_bounds(scope: Scope, dim: Dim, bounded: Container[Symbol] = ()) -> list[Symbol]:
    """Symbols whose bounds, with those of the `bounded`, would bound the formula."""

    def suffice(more: list[Symbol]) -> bool:
        return upper_bound(scope, dim, lambda symbol: symbol not in bounded and symbol not in more) is not None

    if suffice([]):
        return []
    needed = [s for s in by_age(with_ancestors(symbols_of(dim))) if s not in bounded and None in scope.extent(s.expr)]
    # The youngest go first: with `n <= B*S`, it is B and S that need bounds, not n.
    for symbol in needed[::-1]:
        others = [other for other in needed if other is not symbol]
        if suffice(others):
            needed = others
    return needed
