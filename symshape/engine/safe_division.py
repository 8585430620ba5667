"""Formulas that leave a body. Inside, a guard or requirement kept each divisor from being 0; outside, nothing does."""

from __future__ import annotations

from symshape.expr import Atom, Dim, FloorDiv, floordiv, ge, maximum, ne, select
from symshape.expr.evaluation import map_atoms, map_operands
from symshape.solver import Scope


def with_safe_divisors(scope: Scope, dim: Dim) -> Dim:
    """A formula that is defined throughout `scope`, and equals `dim` wherever that is defined."""

    def change(atom: Atom) -> Dim:
        if not isinstance(atom, FloorDiv):
            return map_operands(atom, lambda operand: with_safe_divisors(scope, operand))
        divisor = with_safe_divisors(scope, atom.denominator)
        if not scope.proves(nonzero := ne(divisor, 0)):
            divisor = maximum(divisor, 1) if scope.proves(ge(divisor, 0)) else select(nonzero, divisor, 1)
        return floordiv(with_safe_divisors(scope, atom.numerator), divisor)

    return dim if isinstance(dim, int) or scope.is_defined(dim) else map_atoms(dim, change)
