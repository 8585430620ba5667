"""The interval of a formula in a scope, from the ranges of its parts."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING

from symshape.expr import Atom, Expr, Extremum, FloorDiv, Select, Symbol, by_age, symbols_of
from symshape.expr.conditions import form_of
from symshape.expr.evaluation import reachable
from symshape.solver.intervals import End, Interval, divide, hull, meet, multiply, plus

if TYPE_CHECKING:
    from symshape.solver.scope import Scope


def interval_of(scope: Scope, expr: Expr) -> Interval:
    if (atom := expr.atom) is not None:
        found = _symbol_interval(scope, atom) if isinstance(atom, Symbol) else _atom_interval(scope, atom)
        if expr in scope.ranges:
            found = meet(found, scope.ranges[expr])
        return _aligned(found, *scope.congruences[atom]) if atom in scope.congruences else found
    least: End = expr.const
    most: End = expr.const
    known = scope.intervals
    for monomial, coefficient in expr.terms:
        low, high = known.get(monomial[0].expr) or scope.interval(monomial[0].expr)
        if len(monomial) > 1:
            for factor in monomial[1:]:
                low, high = multiply((low, high), scope.interval(factor.expr))
        if coefficient < 0:
            low, high = high, low
        least = least + low * coefficient if type(low) is not float and type(least) is not float else -inf
        most = most + high * coefficient if type(high) is not float and type(most) is not float else inf
    if expr.top in scope.relations:
        form, scale = form_of(expr)
        if form in scope.ranges:
            low, high = multiply(scope.ranges[form], (scale, scale))
            return meet((least, most), (plus(low, expr.const), plus(high, expr.const)))
    return least, most


def interval_is_exact(scope: Scope, expr: Expr) -> bool:
    """Whether elimination cannot tighten the interval: the symbols are independent, and each has a best end.

    A symbol has one if it appears only once, or if the formula only rises, or only falls, with it.
    """
    appearances = []
    for monomial, coefficient in expr.terms:
        for atom in monomial:
            # A quotient by a number rises with its numerator, whose leading coefficient is positive.
            while isinstance(atom, FloorDiv) and atom not in scope.relations:
                inner = atom.numerator
                if not (isinstance(atom.denominator, int) and isinstance(inner, Expr) and inner.size == inner.top.size):
                    return False
                atom = inner.top
            if not isinstance(atom, Symbol) or atom in scope.relations:
                return False
            if isinstance(atom.lower, Expr) or isinstance(atom.upper, Expr):
                return False
            appearances.append((atom, coefficient > 0))
    if len(appearances) == len(expr.symbols):
        return True
    if len(set(appearances)) > len(expr.symbols) or not expr.symbols.isdisjoint(scope.replacements):
        return False
    return all(scope.interval(atom.expr)[0] >= 0 for atom in expr.atoms())


def _atom_interval(scope: Scope, atom: Atom) -> Interval:
    if isinstance(atom, FloorDiv):
        return divide(scope.interval(atom.numerator), scope.interval(atom.denominator))
    if isinstance(atom, Extremum):
        lows, highs = zip(*map(scope.interval, atom.args))
        return (max(lows), max(highs)) if atom.sign > 0 else (min(lows), min(highs))
    assert isinstance(atom, Select)
    return hull([scope.interval(atom.then), scope.interval(atom.otherwise)])


def _symbol_interval(scope: Scope, symbol: Symbol) -> Interval:
    if symbol in scope.replacements:
        return scope.interval(scope.replacements[symbol])
    lower, upper, known = symbol.lower, symbol.upper, scope.intervals
    if (isinstance(lower, Expr) and lower not in known) or (isinstance(upper, Expr) and upper not in known):
        # Oldest first, so that a long chain of bounds does not become a deep recursion.
        pending = reachable([symbol], lambda s: [p for p in symbols_of(s.lower, s.upper) if p.expr not in known])
        for ancestor in by_age(pending - {symbol}):
            scope.interval(ancestor.expr)
    return -inf if lower is None else scope.interval(lower)[0], inf if upper is None else scope.interval(upper)[1]


def _aligned(interval: Interval, modulus: int, residue: int) -> Interval:
    low, high = interval
    return (
        low + (residue - low) % modulus if isinstance(low, int) else low,
        high - (high - residue) % modulus if isinstance(high, int) else high,
    )
