"""Floor division. Remainders and other roundings are written through it, so their identities cancel unaided.

Each rewrite holds wherever the division is defined. A caller that divides by a formula must see that it is not 0.
"""

from __future__ import annotations

from math import gcd

from symshape.expr.polynomial import (
    Atom,
    Dim,
    Expr,
    Monomial,
    Pool,
    all_terms,
    fingerprint_of,
    from_terms,
    size_of,
)

_MOST_DIVISION_STEPS = 64
_MOST_NEW_TERMS = 256


class FloorDiv(Atom):
    __slots__ = ("denominator", "numerator")

    def __init__(self, pool: Pool, numerator: Dim, denominator: Dim) -> None:
        self.numerator = numerator
        self.denominator = denominator
        symbols = [part.symbols for part in (numerator, denominator) if isinstance(part, Expr)]
        size = 1 + size_of(numerator) + size_of(denominator)
        fingerprint = hash((1, fingerprint_of(numerator), fingerprint_of(denominator)))
        super().__init__(pool, symbols[0] | symbols[-1], size, fingerprint)


def floordiv(numerator: Dim, denominator: Dim) -> Dim:
    if isinstance(denominator, Expr):
        return _by_expression(numerator, denominator)
    if denominator == 0:
        return 0  # Undefined, so any value serves. Substitution meets this in the branch that a guard rules out.
    if isinstance(numerator, int):
        return numerator // denominator
    if denominator == 1:
        return numerator
    return numerator.pool.intern(_by_constant, numerator, denominator)


def ceildiv(numerator: Dim, denominator: Dim) -> Dim:
    return -floordiv(-numerator, denominator)


def exact_quotient(numerator: Dim, denominator: Dim) -> Dim | None:
    """The polynomial `q` with `numerator == q*denominator`, if there is one."""
    if isinstance(denominator, Expr):
        quotient, remainder = divide(numerator, denominator)
        return quotient if remainder == 0 else None
    if denominator == 0 or any(c % denominator for _, c in all_terms(numerator)):
        return None
    return floordiv(numerator, denominator)


def divide(numerator: Dim, denominator: Expr) -> tuple[Dim, Dim]:
    """Polynomial division: `(q, r)` with `numerator == q*denominator + r`."""
    lead, lead_coefficient = denominator.terms[0]
    quotient: Dim = 0
    for _ in range(_MOST_DIVISION_STEPS):
        step = {
            rest: coefficient // lead_coefficient
            for monomial, coefficient in all_terms(numerator)
            if coefficient % lead_coefficient == 0 and (rest := without(monomial, lead)) is not None
        }
        if not step or (quotient != 0 and len(step) * len(denominator.terms) > _MOST_NEW_TERMS):
            break
        part = from_terms(denominator.pool, step)
        quotient, numerator = quotient + part, numerator - part * denominator
    return quotient, numerator


def without(monomial: Monomial, factors: Monomial) -> Monomial | None:
    """The monomial divided by `factors`, if it has them all."""
    rest = list(monomial)
    for atom in factors:
        if atom not in rest:
            return None
        rest.remove(atom)
    return tuple(rest)


def common_factors(*dims: Dim) -> Monomial:
    """The atoms that every term has."""
    monomials = [monomial for dim in dims for monomial, _ in all_terms(dim)]
    shared: Monomial = ()
    for atom in monomials[0]:
        if all(monomial.count(atom) > shared.count(atom) for monomial in monomials):
            shared += (atom,)
    return shared


def cancel(pool: Pool, dim: Dim, factors: Monomial, scale: int = 1) -> Dim:
    """`dim` divided by factors that all its terms have."""
    return from_terms(pool, {without(monomial, factors) or (): c // scale for monomial, c in all_terms(dim)})


def _by_constant(numerator: Expr, k: int) -> Dim:
    pool = numerator.pool
    if k < 0:
        return floordiv(-numerator, -k)
    # (k*a + b) // k == a + b // k
    whole = {monomial: c // k for monomial, c in numerator.terms if c % k == 0}
    whole[()], const = divmod(numerator.const, k)
    if len(whole) > 1 or whole[()]:
        rest = {monomial: c for monomial, c in numerator.terms if c % k}
        return from_terms(pool, whole) + floordiv(from_terms(pool, rest | {(): const}), k)
    # (g*a + c) // (g*k) == (a + c // g) // k
    if (g := gcd(k, *[c for _, c in numerator.terms])) > 1:
        return floordiv(cancel(pool, numerator, (), g), k // g)
    # -a // k == -((a + k - 1) // k)
    if numerator.terms[0][1] < 0:
        return -floordiv(k - 1 - numerator, k)
    # (a // j + b) // k == (a + j*b) // (j*k) for j, k > 0
    for (inner, *others), c in numerator.terms:
        if c == 1 and not others and isinstance(inner, FloorDiv) and isinstance(j := inner.denominator, int):
            return floordiv(inner.numerator + j * (numerator - inner.expr), j * k)
    return FloorDiv(pool, numerator, k).expr


def _by_expression(numerator: Dim, denominator: Expr) -> Dim:
    pool = denominator.pool
    if numerator == 0:
        return 0
    if denominator.terms[0][1] < 0:
        return floordiv(-numerator, -denominator)
    # (q*d + r) // d == q + r // d
    quotient, remainder = divide(numerator, denominator)
    if len(all_terms(remainder)) < len(all_terms(numerator)):
        return quotient + floordiv(remainder, denominator)
    # (g*a) // (g*b) == a // b
    factors = common_factors(numerator, denominator)
    scale = gcd(*[c for dim in (numerator, denominator) for _, c in all_terms(dim)])
    if factors or scale > 1:
        return floordiv(cancel(pool, numerator, factors, scale), cancel(pool, denominator, factors, scale))
    return pool.intern(FloorDiv, pool, numerator, denominator).expr
