"""The z3 fallback. Only explicit queries come here, never inference."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from operator import add, mul
from typing import Any

import z3

from symshape.expr import Condition, Symbol
from symshape.expr.emitter import Emitter
from symshape.solver.region import Region, Sizes

# The limit counts z3's own steps, so that an answer is the same on every machine.
_STEPS = 400_000
# Some of z3's non-linear procedures count no steps; this only keeps them from hanging.
_BACKSTOP_MILLISECONDS = 10_000

_BINARY: dict[str, Callable[[Any, Any], Any]] = {
    "add": add,
    "mul": mul,
    "div": lambda a, k: z3.If(k > 0, a / k, -a / -k),  # z3 rounds down only for a positive divisor.
    "min": lambda a, b: z3.If(a < b, a, b),
    "max": lambda a, b: z3.If(a > b, a, b),
}
_VARIADIC = {"all": z3.And, "any": z3.Or, "select": z3.If}


class Smt(Emitter[Any]):
    """One region in z3's terms. It has a context of its own, so threads share nothing."""

    def __init__(self, region: Region) -> None:
        super().__init__()
        self.region = region
        self.context = z3.Context()
        self.premises = [self.condition(condition) for condition in region.conditions]

    def find(self, condition: Condition = True) -> Sizes | bool:
        """Sizes in the region that meet the condition. Otherwise whether there may be any: False is a proof."""
        solver = z3.SimpleSolver(ctx=self.context)
        solver.set(rlimit=_STEPS, timeout=_BACKSTOP_MILLISECONDS)
        solver.add(*self.premises, self.condition(condition))
        verdict = solver.check()
        if verdict != z3.sat:
            return bool(verdict != z3.unsat)
        model = solver.model()
        sizes = {s.name: model.eval(self.symbol(s), model_completion=True).as_long() for s in self.region.symbols}
        # z3 lets a division by zero have any value.
        return sizes if self.region.where(condition).admits(sizes) else True

    def number(self, value: int) -> Any:
        return z3.IntVal(value, self.context)

    def symbol(self, symbol: Symbol) -> Any:
        return z3.Int(f"s{symbol.age}", self.context)

    def apply(self, operator: str, *operands: Any) -> Any:
        return reduce(_BINARY[operator], operands) if operator in _BINARY else _VARIADIC[operator](*operands)

    def within(self, value: Any, low: int | None, high: int | None) -> Any:
        if low is None or high is None:
            return value <= high if low is None else value >= low
        return value == low if low == high else z3.And(value >= low, value <= high)
