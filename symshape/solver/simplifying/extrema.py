"""Other spellings of formulas with min and max. Each is equal for all integers; a scope keeps it if it ends shorter."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

from symshape.expr import Dim, Expr, Extremum, floordiv, maximum, minimum
from symshape.expr.cases import replace_atom

_MOST_PAIRED = 8


def distributed(kind: type[Extremum], arg: Dim) -> list[Dim]:
    """The argument as several, where it can be: min(a + min(b, c), d) == min(a + b, a + c, d)."""
    if isinstance(arg, Expr):
        for (atom, *others), c in arg.terms:
            if isinstance(atom, Extremum) and not others and c * atom.sign * kind.sign > 0:
                return [arg + (inner - atom.expr) * c for inner in atom.args]
    return [arg]


def divided_inside(numerator: Dim, k: int) -> Dim | None:
    """(max(a, b) + c) // k == max((a + c) // k, (b + c) // k) for k > 0."""
    if not isinstance(numerator, Expr) or len(numerator.terms) > 1 or k < 0:
        return None
    (atom, *others), c = numerator.terms[0]
    if others or not isinstance(atom, Extremum):
        return None
    return (maximum if c * atom.sign > 0 else minimum)(*[floordiv(arg * c + numerator.const, k) for arg in atom.args])


def with_extrema_merged(expr: Expr) -> Iterator[Dim]:
    """Two that compare the same difference are written through one: max(S - 128, 0) == S - min(S, 128)."""
    pairs = [atom for atom in expr.atoms() if isinstance(atom, Extremum) and len(atom.args) == 2]
    for other, kept in combinations(pairs[:_MOST_PAIRED], 2):
        if other.symbols <= kept.symbols or kept.symbols <= other.symbols:
            a, b = kept.args
            for c, d in (other.args, other.args[::-1]):
                if c - d == a - b:
                    yield replace_atom(expr, other, kept.expr + c - a if other.sign == kept.sign else c + b - kept.expr)
