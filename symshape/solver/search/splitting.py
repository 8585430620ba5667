"""Proving a region empty by rewriting it and splitting it into cases.

This settles the non-linear questions about divisibility that z3 does not, such as `S*(S + 1) % 2 == 0`.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeAlias

from symshape.expr import (
    Atom,
    Condition,
    Dim,
    Expr,
    Extremum,
    FloorDiv,
    Or,
    Pool,
    Select,
    Symbol,
    Within,
    by_age,
    eq,
    ge,
    lt,
    substitute_condition,
    symbols_of,
)
from symshape.expr.cases import cases_of, replace_atom
from symshape.expr.conditions import atoms_within
from symshape.expr.evaluation import map_forms
from symshape.solver.intervals import finite
from symshape.solver.proving.learning import unit_solutions
from symshape.solver.region import Region, conjuncts
from symshape.solver.scope import Scope

_Case: TypeAlias = "list[Condition]"

_MOST_CASES = 32
_DEEPEST = 16
_LARGEST_CASE = 400


def is_empty(region: Region, steps: int) -> bool:
    """Whether the region is proved to hold no sizes within so many steps."""
    splitter = _Splitter(steps)
    return splitter.refutes(splitter.copied(region), 0)


class _Splitter:
    """Works in a pool of its own, so that the symbols it invents stay out of the caller's."""

    def __init__(self, steps: int) -> None:
        self.pool = Pool()
        self.steps = steps

    def copied(self, region: Region) -> _Case:
        copies = {symbol: self._fresh() for symbol in region.symbols}
        return [substitute_condition(condition, copies) for condition in region.conditions]

    def refutes(self, case: _Case, depth: int) -> bool:
        case = conjuncts(case)
        if any(condition is False for condition in case):
            return True
        self.steps -= 1
        if self.steps < 0 or depth > _DEEPEST or sum(getattr(part, "size", 0) for part in case) > _LARGEST_CASE:
            return False
        # What a scope concludes depends on the order in which it learns, so the short conditions go first.
        scope, simplified = Scope(self.pool), []
        for condition in sorted(case, key=lambda part: (len(symbols_of(part)) > 1, getattr(part, "size", 0))):
            simplified.append(scope.simplify_condition(condition))
            if not scope.learn(condition, substituting=False):
                return True
        cases = next(self._splits(scope, conjuncts(simplified)), None)
        return cases is not None and all(self.refutes(each, depth + 1) for each in cases)

    def _splits(self, scope: Scope, case: _Case) -> Iterator[list[_Case]]:
        """Ways to cover the case with simpler ones, the most promising first."""
        zeros = [c.form - c.low for c in case if isinstance(c, Within) and c.low is not None and c.low == c.high]
        for zero in zeros:
            for symbol, value in reversed(unit_solutions(zero)):
                yield [_replaced(case, symbol, value)]
        atoms = sorted(atoms_within(*case), key=lambda atom: (atom.size, atom.order))
        quotients = [atom for atom in atoms if isinstance(atom, FloorDiv) and scope.at_least(atom.denominator, 1)]
        for atom in sorted(quotients, key=lambda atom: eq(atom.numerator, atom.denominator * atom.expr) not in case):
            if atom in atoms_within(*zeros) and unit_solutions(atom.numerator):
                yield [self._named(case, atom)]
        for choice in atoms:
            if isinstance(choice, Extremum | Select):
                yield [[guard, *_replaced(case, choice, value)] for guard, value in cases_of(choice)]
        for at, condition in enumerate(case):
            if isinstance(condition, Or):
                yield [[*case[:at], part, *case[at + 1 :]] for part in condition.parts]
        for symbol in by_age(symbols_of(*case)):
            low, high = map(finite, scope.interval(symbol.expr))
            if low is not None and high is not None and high - low < _MOST_CASES:
                yield [_replaced(case, symbol, size) for size in range(low, high + 1)]
        for atom in quotients:
            k, inner = atom.denominator, atom.numerator
            if isinstance(k, int) and k <= _MOST_CASES and isinstance(inner, Expr) and isinstance(inner.top, Symbol):
                quotient = self._fresh()
                yield [_replaced(case, inner.top, k * quotient + residue) for residue in range(k)]
        for atom in quotients:
            yield [self._named(case, atom)]

    def _named(self, case: _Case, atom: FloorDiv) -> _Case:
        quotient, remainder, k = self._fresh(), self._fresh(), atom.denominator
        definition = [ge(remainder, 0), lt(remainder, k), eq(atom.numerator, k * quotient + remainder)]
        return definition + _replaced(case, atom, quotient)

    def _fresh(self) -> Expr:
        return Symbol(self.pool, f"s{self.pool.next_age}", None).expr


def _replaced(case: _Case, atom: Atom, value: Dim) -> _Case:
    return [map_forms(condition, lambda form: replace_atom(form, atom, value)) for condition in case]
