"""Which symbols keep the shapes from having a bound."""

from __future__ import annotations

from collections.abc import Iterable

from symshape.explain.findings import Findings
from symshape.expr import Dim, Expr, Symbol, by_age, symbols_of
from symshape.ir.values import dims_in
from symshape.solver import Scope, upper_bound


def culprits(findings: Findings) -> list[Symbol]:
    """Unbounded symbols, oldest first, such that bounding them bounds every dim of every value."""
    sizes: list[tuple[Scope, Dim]] = []
    for frame in findings.frames:
        dims = {dim for value in set(frame.values.values()) if value for dim in dims_in(value) if isinstance(dim, Expr)}
        sizes += [(frame.scope, dim) for dim in sorted(dims, key=lambda dim: (dim.top.order, dim.fingerprint))]
    return culprits_of(sizes)


def culprits_of(sizes: Iterable[tuple[Scope, Dim]]) -> list[Symbol]:
    blamed: set[Symbol] = set()
    for scope, dim in sizes:
        if not symbols_of(dim) <= blamed and scope.most(dim) is None:
            blamed.update(_needed(scope, scope.simplify(dim), blamed))
    return by_age(blamed)


def least_size(scope: Scope, symbol: Symbol) -> int:
    """Where a suggested range should start. Few people mean to admit an empty input."""
    return max(scope.least(symbol.expr) or 0, int(symbol.kind == "input"))


def _needed(scope: Scope, dim: Dim, bounded: set[Symbol]) -> list[Symbol]:
    def suffice(more: list[Symbol]) -> bool:
        return upper_bound(scope, dim, lambda symbol: symbol not in bounded and symbol not in more) is not None

    if suffice([]):
        return []
    needed = [s for s in _ancestors(dim) if s not in bounded and None in scope.extent(s.expr)]
    # The youngest go first: `n <= B*S` is B's and S's fault, not n's.
    for symbol in needed[::-1]:
        others = [other for other in needed if other is not symbol]
        if suffice(others):
            needed = others
    return needed


def _ancestors(dim: Dim) -> list[Symbol]:
    found, waiting = set[Symbol](), list(symbols_of(dim))
    while waiting:
        if (symbol := waiting.pop()) not in found:
            found.add(symbol)
            waiting += symbols_of(symbol.lower, symbol.upper, symbol.definition)
    return by_age(found)
