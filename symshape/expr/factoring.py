"""Products that multiplying out has hidden: `B + B*(H//7) + B*(W//7) + B*(H//7)*(W//7)` has three factors."""

from __future__ import annotations

from math import gcd

from symshape.expr.polynomial import Dim, Expr, Monomial, Symbol, all_terms, by_age, from_terms

_MOST_TERMS = 64


def factors_of(expr: Expr) -> list[Dim]:
    """Polynomials whose product it is. Each but perhaps the last is in one symbol."""
    found: list[Dim] = []
    rest: Dim = expr
    if len(expr.terms) <= _MOST_TERMS and (len(expr.symbols) == 1 or any(len(term[0]) > 1 for term in expr.terms)):
        for symbol in by_age(expr.symbols):
            if isinstance(rest, Expr) and (parts := _without_factor_in(rest, symbol)) is not None:
                found.append(parts[0])
                rest = parts[1]
    return [*found, rest]


def _without_factor_in(expr: Expr, symbol: Symbol) -> tuple[Dim, Dim] | None:
    rows: dict[Monomial, dict[Monomial, int]] = {}
    for monomial, coefficient in all_terms(expr):
        own = tuple([atom for atom in monomial if atom.symbols == {symbol}])
        rows.setdefault(tuple([atom for atom in monomial if atom not in own]), {})[own] = coefficient
    # There is such a factor just when the rows are multiples of one another.
    first = next(iter(rows.values()))
    lead = next(iter(first))
    scale = gcd(*first.values()) * (1 if first[lead] > 0 else -1)
    factor = {own: coefficient // scale for own, coefficient in first.items()}
    rest = {other: row.get(lead, 0) // factor[lead] for other, row in rows.items()}
    multiples = {other: {own: c * times for own, c in factor.items()} for other, times in rest.items()}
    if not any(factor) or rows != multiples:
        return None
    return from_terms(expr.pool, factor), from_terms(expr.pool, rest)
