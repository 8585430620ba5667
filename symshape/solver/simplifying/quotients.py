"""Sums of quotients of one symbol that are a single quotient: `H - H//2` is `(H + 1)//2`."""

from __future__ import annotations

from math import gcd

from symshape.expr import Atom, Dim, Expr, FloorDiv, Symbol, by_age, floordiv, size_of, total
from symshape.expr.polynomial import Monomial, from_terms
from symshape.solver.simplifying.residues import rise_and_period, values_at

_LONGEST_PERIOD = 256


def with_quotients_merged(expr: Expr) -> Dim:
    """Equal for all integers, and never longer."""
    owners = [atom.symbols for atom in expr.atoms() if len(atom.symbols) == 1]
    result: Dim = expr
    if len(set(owners)) < len(owners):
        for symbol in by_age({symbol for owner in owners if owners.count(owner) > 1 for symbol in owner}):
            if isinstance(result, Expr):
                result = min(result, _merged_in(result, symbol), key=size_of)
    return result


def _merged_in(expr: Expr, symbol: Symbol) -> Dim:
    # The polynomial as a sum, over the other factors, of linear forms in the symbol and its quotients.
    forms: dict[Monomial, dict[Monomial, int]] = {}
    for monomial, coefficient in expr.terms:
        own = [at for at, atom in enumerate(monomial) if _is_linear_in(atom, symbol)]
        at, count = (own[0], 1) if len(own) == 1 else (0, 0)
        forms.setdefault(monomial[:at] + monomial[at + count :], {})[monomial[at : at + count]] = coefficient
    pool = expr.pool
    merged = [from_terms(pool, {other: 1}) * _single(from_terms(pool, form), symbol) for other, form in forms.items()]
    return total(merged) + expr.const


def _is_linear_in(atom: Atom, symbol: Symbol) -> bool:
    return atom is symbol or (isinstance(atom, FloorDiv) and atom.symbols == {symbol})


def _single(form: Dim, symbol: Symbol) -> Dim:
    """The form as `scale*((rise*symbol + offset) // period) + constant`, if it is that.

    Both sides gain the same amount over each period, so they are equal everywhere if they are equal over one.
    """
    shape = rise_and_period(form) if isinstance(form, Expr) and len(form.terms) > 1 else None
    if shape is None or shape[1] > _LONGEST_PERIOD:
        return form
    rise, period = shape
    first, *values = values_at(form, range(period + 1))
    scale = gcd(*[value - first for value in values])
    if scale == 0:
        return first
    steps = [0, *[(value - first) // scale for value in values]]
    offsets = [period * step - rise // scale * size for size, step in enumerate(steps)]
    if max(offsets) - min(offsets) >= period:
        return form
    return floordiv(symbol.expr * (rise // scale) + max(offsets), period) * scale + first
