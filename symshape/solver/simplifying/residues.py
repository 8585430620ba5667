"""Formulas in one symbol that repeat, such as `2*(H//8) - H//4`, and formulas where a congruence holds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import gcd, lcm

from symshape.expr import Atom, Dim, Expr, FloorDiv, Symbol, exact_quotient, floordiv, product, total
from symshape.expr.evaluation import map_atoms
from symshape.expr.polynomial import from_terms


def values_at(dim: Dim, sizes: Sequence[int]) -> list[int]:
    """The values of a formula that `rise_and_period` accepts, at many sizes at once."""
    if isinstance(dim, int):
        return [dim] * len(sizes)
    values = [dim.const] * len(sizes)
    for (atom,), c in dim.terms:
        if isinstance(atom, FloorDiv) and isinstance(k := atom.denominator, int):
            values = [value + c * (a // k) for value, a in zip(values, values_at(atom.numerator, sizes))]
        else:
            values = [value + c * size for value, size in zip(values, sizes)]
    return values


def rise_and_period(dim: Dim) -> tuple[int, int] | None:
    """`(r, p)` with `f(x + p) == f(x) + r`, for sums and constant divisions of one symbol."""
    rise, period = 0, 1
    for (atom, *others), coefficient in () if isinstance(dim, int) else dim.terms:
        if isinstance(atom, FloorDiv) and isinstance(k := atom.denominator, int):
            if (inner := rise_and_period(atom.numerator)) is None:
                return None
            repeats = k // gcd(inner[0], k)
            step, length = inner[0] * repeats // k, inner[1] * repeats
        elif isinstance(atom, Symbol):
            step, length = 1, 1
        else:
            return None
        if others:
            return None
        common = lcm(period, length)
        rise, period = rise * (common // period) + coefficient * step * (common // length), common
    return rise, period


def under_congruences(expr: Expr, congruences: Mapping[Symbol, tuple[int, int]]) -> Dim:
    """The one spelling of `expr` given each `symbol % modulus == residue`: worked in the quotients, then put back."""
    quotients = {symbol: floordiv(symbol.expr, modulus) for symbol, (modulus, _) in congruences.items()}

    def expand(atom: Atom) -> Dim:
        if isinstance(atom, Symbol) and atom in congruences:
            return congruences[atom][0] * quotients[atom] + congruences[atom][1]
        if isinstance(atom, FloorDiv) and isinstance(atom.numerator, Expr):
            numerator = map_atoms(atom.numerator, expand)
            if isinstance(atom.denominator, int):
                return floordiv(numerator, atom.denominator)
            if (whole := exact_quotient(numerator, map_atoms(atom.denominator, expand))) is not None:
                return whole
        return atom.expr

    expanded = map_atoms(expr, expand)
    if isinstance(expanded, int):
        return expanded
    symbols = {quotient.top: symbol for symbol, quotient in quotients.items() if isinstance(quotient, Expr)}
    terms: list[Dim] = [expanded.const]
    for monomial, coefficient in expanded.terms:
        factors = sorted([symbols[atom] for atom in monomial if atom in symbols], key=lambda symbol: symbol.age)
        coefficient, divisors = _shared_out(coefficient, [congruences[symbol][0] for symbol in factors])
        # g*(x // m) == x // (m/g) - r // (m/g) for g dividing m
        parts = [floordiv(symbol.expr, k) - congruences[symbol][1] // k for symbol, k in zip(factors, divisors)]
        rest = tuple(atom for atom in monomial if atom not in symbols)
        terms.append(from_terms(expr.pool, {rest: coefficient}) * product(parts))
    return total(terms)


def _shared_out(coefficient: int, divisors: list[int]) -> tuple[int, list[int]]:
    """Cancel the coefficient against the divisors, evenly: `16*(H//32)*(W//32)` reads best as `(H//8)*(W//8)`."""
    while sharing := [at for at, divisor in enumerate(divisors) if gcd(coefficient, divisor) > 1]:
        at = max(sharing, key=divisors.__getitem__)
        share = gcd(coefficient, divisors[at])
        share = 2 if share % 2 == 0 and len(sharing) > 1 else share
        coefficient, divisors[at] = coefficient // share, divisors[at] // share
    return coefficient, divisors
