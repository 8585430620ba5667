"""The room that a block needs once the input sizes are known."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache

from symshape.errors import SymshapeError
from symshape.expr import Dim, evaluate, symbols_of
from symshape.expr.evaluation import with_definitions
from symshape.memory.sizes import Size
from symshape.memory.symbols import bound_on_entry, iteration_of
from symshape.result import Result
from symshape.solver import upper_bound


class DynamicSizes:
    def __init__(self, result: Result) -> None:
        self._result = result
        self.on_entry = cache(lambda size: bound_on_entry(size.scope, size.formula))

    def at(self, sizes: Mapping[str, int]) -> Callable[[Size], int | None]:
        """Never above `Size.most`. A size that data decides takes the most that it can be at these inputs."""
        values = self.with_defined(sizes)

        def size_of(size: Size) -> int | None:
            formula: Dim | None = size.formula
            if any(symbol.name not in values for symbol in symbols_of(formula)):
                formula = self.on_entry(size)
            if formula is not None and any(symbol.name not in values for symbol in symbols_of(formula)):
                formula = upper_bound(size.scope, formula, lambda symbol: symbol.name not in values)
            # The formula of a body that does not run may divide by 0, or lie beyond its bounds.
            with suppress(ZeroDivisionError):
                if formula is not None:
                    found = max(evaluate(formula, values), 0)
                    return found if size.most is None else min(found, size.most)
            return size.most

        return size_of

    def with_defined(self, sizes: Mapping[str, int]) -> dict[str, int]:
        """The sizes, and the value of each name for a formula in them."""
        values = dict(sizes)
        for symbol in with_definitions(self._result.pool.symbols.values()):
            place = self._result.origins[symbol].place
            if symbol.definition is not None:
                with suppress(KeyError, ZeroDivisionError):
                    values[symbol.name] = evaluate(symbol.definition, values)
            elif symbol.name in sizes and place and any(map(iteration_of, place.frame.lineage())):
                raise SymshapeError(f"{symbol} changes with each iteration, so no plan is for one size of it")
        return values
