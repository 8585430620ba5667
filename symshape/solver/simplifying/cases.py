"""Shortening a formula by trying each outcome of the conditionals inside it. It is too slow to do to every formula."""

from __future__ import annotations

from typing import TYPE_CHECKING

from symshape.expr import Dim, Select, negate, select, size_of
from symshape.expr.conditions import atoms_within

if TYPE_CHECKING:
    from symshape.solver.scope import Scope

_MOST_GROWTH = 2


def by_cases(scope: Scope, dim: Dim) -> Dim:
    """The same value, seldom longer: for `k >= 0`, `min(L, L - k if k > 0 else 2*L)` is `L - k`."""
    tests = [atom.condition for atom in atoms_within(dim) if isinstance(atom, Select)]
    if not tests:
        return dim
    test = min(tests, key=lambda test: test.size)
    cases = scope.supposing(test), scope.supposing(negate(test))
    if cases[0] is scope:
        return dim
    then, otherwise = (by_cases(case, case.simplify(dim)) if case.feasible else 0 for case in cases)
    # With the conditional outermost, a bound is found for each case apart. That is worth a little length.
    lifted = scope.simplify(select(test, then, otherwise))
    return lifted if size_of(lifted) <= size_of(dim) + _MOST_GROWTH else dim
