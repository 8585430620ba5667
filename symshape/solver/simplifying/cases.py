"""Shortening a formula by trying each outcome of the conditionals inside it. It is too slow to do to every formula."""

from __future__ import annotations

from typing import TYPE_CHECKING

from symshape.expr import Dim, Select, negate, select, size_of
from symshape.expr.conditions import atoms_within

if TYPE_CHECKING:
    from symshape.solver.scope import Scope


def by_cases(scope: Scope, dim: Dim) -> Dim:
    """The same value, and never longer: `min(L, L - k if k > 0 else 2**62)` is `min(L, L - k)`."""
    tests = [atom.condition for atom in atoms_within(dim) if isinstance(atom, Select)]
    if not tests:
        return dim
    test = min(tests, key=lambda test: test.size)
    cases = scope.supposing(test), scope.supposing(negate(test))
    if cases[0] is scope:
        return dim
    then, otherwise = (by_cases(case, case.simplify(dim)) if case.feasible else 0 for case in cases)
    return min(dim, scope.simplify(select(test, then, otherwise)), key=size_of)
