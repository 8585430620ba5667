"""Bounding a formula without some of its symbols: `n + 1` becomes `B*S + 1`."""

from __future__ import annotations

from collections.abc import Callable

from symshape.expr import (
    Atom,
    Dim,
    Expr,
    Extremum,
    FloorDiv,
    Select,
    Symbol,
    ceildiv,
    floordiv,
    maximum,
    minimum,
    select,
    symbols_of,
)
from symshape.solver.intervals import finite
from symshape.solver.scope import Scope

_MOST_STEPS = 300
_DEEPEST = 150


def upper_bound(scope: Scope, dim: Dim, unwanted: Callable[[Symbol], bool]) -> Dim | None:
    """A formula free of unwanted symbols that `dim` never exceeds; None if there is none."""
    return _Projection(scope, unwanted).above(scope.simplify(dim))


def lower_bound(scope: Scope, dim: Dim, unwanted: Callable[[Symbol], bool]) -> Dim | None:
    bound = upper_bound(scope, -dim, unwanted)
    return None if bound is None else negated(bound)


class _Projection:
    def __init__(self, scope: Scope, unwanted: Callable[[Symbol], bool]) -> None:
        self.scope = scope
        self.unwanted = unwanted
        self.steps = _MOST_STEPS
        self.depth = 0

    def above(self, dim: Dim) -> Dim | None:
        if isinstance(dim, int) or not any(map(self.unwanted, dim.symbols)):
            return dim
        if self.steps <= 0 or self.depth >= _DEEPEST:
            return finite(self.scope.interval(dim)[1])
        self.steps -= 1
        self.depth += 1
        atom = next(atom for atom in dim.atoms() if any(map(self.unwanted, atom.symbols)))
        bound = self._without(atom, *dim.split(atom))
        self.depth -= 1
        if bound is None:
            return finite(self.scope.interval(dim)[1])
        # An equality could bring an unwanted symbol back.
        simplified = self.scope.simplify(bound)
        return bound if any(map(self.unwanted, symbols_of(simplified))) else simplified

    def _without(self, atom: Atom, slope: Dim, rest: Dim) -> Dim | None:
        def at(value: Dim) -> Dim | None:
            return self.above(slope * value + rest)

        sign = 1 if self.scope.at_least(slope, 0) else -1 if self.scope.at_least(-slope, 0) else 0
        if isinstance(atom, Select):
            then, otherwise = at(atom.then), at(atom.otherwise)
            if then is None or otherwise is None:
                return None
            if not any(map(self.unwanted, atom.condition.symbols)):
                return select(atom.condition, then, otherwise)
            # The condition may be all that keeps an arm from dividing by zero.
            return maximum(then, otherwise) if all(map(self.scope.is_defined, (then, otherwise))) else None
        if isinstance(atom, Extremum):
            bounds = [at(arg) for arg in atom.args]
            return _smallest(bounds) if sign == -atom.sign else _largest(bounds)
        sides = [_smallest([at(end) for end in self._ends(atom, side)]) for side in ((sign,) if sign else (1, -1))]
        return _largest(sides)

    def _ends(self, atom: Atom, side: int) -> list[Dim]:
        """Bounds on the atom, from above if `side` is 1, in atoms lower than it."""
        scope, ends = self.scope, list[Dim]()
        if isinstance(atom, Symbol):
            if (own := atom.upper if side > 0 else atom.lower) is not None:
                ends.append(scope.simplify(own))
        elif isinstance(atom, FloorDiv) and (end := self._quotient_end(atom, side)) is not None:
            ends.append(end)
        for relation in scope.relations.get(atom, ()):
            slope, rest = relation.split(atom)
            if relation.top is atom and isinstance(slope, int) and slope * side < 0:
                ends.append(floordiv(rest, -slope) if side > 0 else ceildiv(-rest, slope))
        # A number that merely follows from the formulas would clutter them: n <= B*S, not min(B*S, 4096).
        number = finite(scope.interval(atom.expr)[side > 0])
        if number is not None and not any(scope.at_least((number - end) * side, 0) for end in ends):
            ends.append(number)
        return ends

    def _quotient_end(self, atom: FloorDiv, side: int) -> Dim | None:
        numerator = self.above(atom.numerator * side)
        if numerator is None or not self.scope.at_least(atom.denominator, 1):
            return None
        if isinstance(atom.denominator, int) or not any(map(self.unwanted, atom.denominator.symbols)):
            return floordiv(numerator * side, atom.denominator)
        return maximum(numerator, 0) * side


def _smallest(bounds: list[Dim | None]) -> Dim | None:
    found = [bound for bound in bounds if bound is not None]
    return minimum(*found) if found else None


def _largest(bounds: list[Dim | None]) -> Dim | None:
    found = [bound for bound in bounds if bound is not None]
    return maximum(*found) if len(found) == len(bounds) else None


def negated(bound: Dim) -> Dim:
    # -max(-a, -b) reads better as min(a, b), which the constructor's flattening gives.
    dim = -bound
    if isinstance(dim, Expr) and isinstance(top := dim.top, Extremum) and dim.terms[0][1] < 0:
        return minimum(dim) if top.sign > 0 else maximum(dim)
    return dim
