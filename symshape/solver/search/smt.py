"""The z3 fallback. Only explicit queries come here, never inference."""

from __future__ import annotations

from functools import reduce
from operator import add, mul
from typing import Any

import z3

from symshape.expr import And, Atom, Condition, Differs, Dim, Extremum, FloorDiv, Select, Symbol, Within
from symshape.expr.conditions import Junction
from symshape.solver.region import Region, Sizes

# The limit counts z3's own steps, so that an answer is the same on every machine.
_STEPS = 400_000
# Some of z3's non-linear procedures count no steps; this only keeps them from hanging.
_BACKSTOP_MILLISECONDS = 10_000


class Smt:
    """One region in z3's terms. It has a context of its own, so threads share nothing."""

    def __init__(self, region: Region) -> None:
        self.region = region
        self.context = z3.Context()
        self.atoms: dict[Atom, Any] = {}
        self.premises = [self._condition(condition) for condition in region.conditions]

    def find(self, condition: Condition = True) -> Sizes | bool:
        """Sizes in the region that meet the condition. Otherwise whether there may be any: False is a proof."""
        solver = z3.SimpleSolver(ctx=self.context)
        solver.set(rlimit=_STEPS, timeout=_BACKSTOP_MILLISECONDS)
        solver.add(*self.premises, self._condition(condition))
        verdict = solver.check()
        if verdict != z3.sat:
            return bool(verdict != z3.unsat)
        model = solver.model()
        sizes = {s.name: model.eval(self._atom(s), model_completion=True).as_long() for s in self.region.symbols}
        # z3 lets a division by zero have any value.
        return sizes if self.region.where(condition).admits(sizes) else True

    def _condition(self, condition: Condition) -> Any:
        if isinstance(condition, Junction):
            return (z3.And if isinstance(condition, And) else z3.Or)(*map(self._condition, condition.parts))
        if isinstance(condition, Differs):
            return self._dim(condition.form) != condition.value
        if not isinstance(condition, Within):
            return z3.BoolVal(condition, self.context)
        form, low, high = self._dim(condition.form), condition.low, condition.high
        if low is None or high is None:
            return form <= high if low is None else form >= low
        return form == low if low == high else z3.And(form >= low, form <= high)

    def _dim(self, dim: Dim) -> Any:
        if isinstance(dim, int):
            return z3.IntVal(dim, self.context)
        products = [(reduce(mul, map(self._atom, monomial)), c) for monomial, c in dim.terms]
        terms = reduce(add, [term if c == 1 else c * term for term, c in products])
        return terms + dim.const if dim.const else terms

    def _atom(self, atom: Atom) -> Any:
        if atom not in self.atoms:
            self.atoms[atom] = self._translated(atom)
        return self.atoms[atom]

    def _translated(self, atom: Atom) -> Any:
        if isinstance(atom, Symbol):
            return z3.Int(f"s{atom.age}", self.context)
        if isinstance(atom, FloorDiv):
            a, k = self._dim(atom.numerator), self._dim(atom.denominator)
            # z3 rounds down only for a positive divisor.
            return a / k if self.region.scope.interval(atom.denominator)[0] >= 0 else z3.If(k > 0, a / k, -a / -k)
        if isinstance(atom, Extremum):
            return reduce(lambda a, b: z3.If(a > b if atom.sign > 0 else a < b, a, b), map(self._dim, atom.args))
        assert isinstance(atom, Select)
        return z3.If(self._condition(atom.condition), self._dim(atom.then), self._dim(atom.otherwise))
