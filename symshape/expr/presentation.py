"""The normal form as a person would write it: `%` restored, constants inside divisions, terms on their own side."""

from __future__ import annotations

from typing import NamedTuple

from symshape.expr.atoms import Extremum, extremum
from symshape.expr.conditions import Differs, Predicate, Within
from symshape.expr.division import FloorDiv, exact_quotient
from symshape.expr.polynomial import Atom, Dim, Expr, all_terms, from_terms


class Division(NamedTuple):
    operator: str  # "//" or "%"
    numerator: Dim
    denominator: Dim


class Summand(NamedTuple):
    coefficient: int
    factors: tuple[Atom | Division, ...]


def summands(dim: Dim) -> list[Summand]:
    """The terms to write, positive ones first and the constant last."""
    found: list[Summand] = []
    while isinstance(dim, Expr) and (remainder := _remainder_in(dim)) is not None:
        summand, dim = remainder
        found.append(summand)
    if isinstance(dim, int):
        const = dim
    elif not found and len(dim.terms) == 1 and (merged := _with_constant_inside(dim)) is not None:
        return [Summand(1, (merged,))]
    else:
        found = [Summand(c, tuple(map(_factor, reversed(monomial)))) for monomial, c in reversed(dim.terms)] + found
        const = dim.const
    found.sort(key=lambda summand: summand.coefficient < 0)
    if const > 0 and found and found[0].coefficient < 0:
        return [Summand(const, ()), *found]
    return [*found, Summand(const, ())] if const or not found else found


def as_remainder(form: Expr) -> tuple[Dim, int, int] | None:
    """`(r, sign, offset)` with `form == sign*r + offset`, if there is such an `r` that is a plain `a % k`."""
    for atom in form.atoms():
        if isinstance(atom, FloorDiv):
            remainder = atom.numerator - atom.denominator * atom.expr
            for sign in (1, -1):
                if isinstance(offset := form - remainder * sign, int):
                    return remainder, sign, offset
    return None


def relations(comparison: Predicate) -> list[tuple[Dim, str, Dim]]:
    """Each as `(left, relation, right)`. Only a range with two different ends has two."""
    if isinstance(comparison, Differs):
        return [_sides(comparison.form, "!=", comparison.value)]
    assert isinstance(comparison, Within)
    low, high = comparison.low, comparison.high
    ends = {"==": low} if low == high else {">=": low, "<=": high}
    return [_sides(comparison.form, relation, end) for relation, end in ends.items() if end is not None]


def _sides(form: Expr, relation: str, value: int) -> tuple[Dim, str, Dim]:
    """The comparison of `form` with `value`, with no negative term on either side where that can be helped."""
    if (found := as_remainder(form)) is not None:
        remainder, sign, offset = found
        mirrored = {"<=": ">=", ">=": "<="}.get(relation, relation)
        return remainder, relation if sign > 0 else mirrored, (value - offset) * sign
    moved = from_terms(form.pool, {monomial: -c for monomial, c in form.terms if c < 0})
    right = moved + value
    if isinstance(right, Expr) and (relation, value) in (("<=", -1), (">=", 1)):
        return form + moved, relation[0], moved
    return form + moved, relation, right


def _factor(atom: Atom) -> Atom | Division:
    return Division("//", atom.numerator, atom.denominator) if isinstance(atom, FloorDiv) else atom


def _with_constant_inside(expr: Expr) -> Atom | Division | None:
    atom = expr.top
    if not (expr.terms[0] == ((atom,), 1) and expr.const):
        return None
    # max(f - 1, 0) + 1 reads better as max(f, 1)
    if isinstance(atom, Extremum) and all(isinstance(arg, int) or arg.const for arg in atom.args):
        inside = extremum(type(atom), [expr])
        return inside.atom if isinstance(inside, Expr) else None
    # (H + 1)//2 - 1 reads better as (H - 1)//2
    if not isinstance(atom, FloorDiv):
        return None
    if isinstance(atom.numerator, Expr) and atom.numerator.const and isinstance(atom.denominator, int):
        return Division("//", atom.numerator + expr.const * atom.denominator, atom.denominator)
    return None


def _remainder_in(expr: Expr) -> tuple[Summand, Dim] | None:
    """A multiple of `a - k*(a//k)` among the terms, and what is left without it."""
    for atom in expr.atoms():
        if not isinstance(atom, FloorDiv):
            continue
        a, k = atom.numerator, atom.denominator
        times = exact_quotient(-expr.split(atom)[0], k)
        if not isinstance(times, int):
            continue
        rest = expr - times * (a - k * atom.expr)
        if isinstance(a, int):
            if len(all_terms(rest)) > len(all_terms(expr)) - 2:
                continue
        elif sum(1 for monomial, _ in all_terms(rest) if monomial) > len(expr.terms) - len(a.terms) - 1:
            continue
        # -(a % k) == (k - 1 - a) % k - (k - 1)
        if times < 0 and isinstance(k, int) and isinstance(a, Expr) and a.const:
            return Summand(-times, (Division("%", k - 1 - a, k),)), rest + times * (k - 1)
        return Summand(times, (Division("%", a, k),)), rest
    return None
