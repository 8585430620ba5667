"""One short formula that is never below any of many."""

from __future__ import annotations

from collections.abc import Sequence

from symshape.expr import Dim, maximum
from symshape.solver import Scope


def envelope(scope: Scope, formulas: Sequence[Dim], most: int | None) -> Dim:
    kept: list[Dim] = []
    for formula in formulas:
        if not any(scope.at_least(other - formula, 0) for other in kept):
            kept = [*[other for other in kept if not scope.at_least(formula - other, 0)], formula]
    return maximum(*kept)
