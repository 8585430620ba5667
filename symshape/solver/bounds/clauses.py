"""Bounds that a disjunction holds.

`min(a, b) <= 24` is stored as `a <= 24 or b <= 24`, which bounds neither. The bound shows again in each of its cases.
"""

from __future__ import annotations

from collections.abc import Iterator
from math import inf
from typing import TYPE_CHECKING

from symshape.expr import Dim, Expr, Extremum, Or, Predicate, Within
from symshape.expr.conditions import atoms_within, form_of
from symshape.solver.intervals import End

if TYPE_CHECKING:
    from symshape.solver.scope import Scope


def least_by_clauses(scope: Scope, dim: Dim) -> Iterator[End]:
    """A lower bound from each clause that bounds one argument or another of a min or a max in `dim`."""
    for atom in atoms_within(dim):
        args = atom.args if isinstance(atom, Extremum) else ()
        forms = {form_of(arg)[0] for arg in args if isinstance(arg, Expr)}
        for clause in scope.clauses_on.near(atom.symbols) if len(forms) > 1 else ():
            if (
                isinstance(clause, Or)
                and clause in scope.clauses
                and all(_bounds(part, forms) for part in clause.parts)
            ):
                bounds = [case.least(dim) for case in map(scope.supposing, clause.parts) if case.feasible]
                yield min([-inf if bound is None else bound for bound in bounds], default=-inf)


def _bounds(condition: Predicate, forms: set[Expr]) -> bool:
    return isinstance(condition, Within) and condition.form in forms and None in (condition.low, condition.high)
