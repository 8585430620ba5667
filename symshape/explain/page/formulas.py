"""Formulas as a table that the page evaluates. They reach it as data, never as code."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache

from symshape.expr import Condition, Dim, Symbol, Within, symbols_of
from symshape.expr.emitter import Emitter
from symshape.solver import Scope, upper_bound


class FormulaTable(Emitter[int]):
    """A row is an operator followed by the numbers of earlier rows; or "int" and digits; or "size" and a control."""

    def __init__(self, scope: Scope, controls: Sequence[Symbol]) -> None:
        super().__init__()
        self.rows: dict[tuple[str | int, ...], int] = {}
        self.bound = cache(self._bound)
        self._symbols = {symbol: self._row("size", at) for at, symbol in enumerate(controls)}
        self._controls = {symbol: {at} for at, symbol in enumerate(controls)}
        equations = [c for c in scope.known if isinstance(c, Within) and c.low is not None and c.low == c.high]
        for symbol in scope.pool.symbols.values():
            equal = scope.simplify(symbol.expr) if symbol.definition is None else symbol.definition
            if symbol.kind == "data" and not self.decides(equal):
                equal = next(self._solutions(symbol, equations), equal)
            if symbol not in self._symbols and self.decides(equal):
                self._symbols[symbol] = self.dim(equal)
                self._controls[symbol] = set(self.controls_of(equal))

    def decides(self, item: Dim | Condition) -> bool:
        """Whether the controls give it a value."""
        return symbols_of(item) <= self._symbols.keys()

    def controls_of(self, item: Dim | Condition) -> list[int]:
        """The numbers of the controls that its value depends on."""
        return sorted({at for symbol in symbols_of(item) for at in self._controls[symbol]})

    def _bound(self, scope: Scope, dim: Dim) -> int | None:
        """The row of the size, or of the most that it can be where data has a say."""
        bound = dim if self.decides(dim) else upper_bound(scope, dim, lambda symbol: symbol not in self._symbols)
        return None if bound is None else self.dim(bound)

    def number(self, value: int) -> int:
        return self._row("int", str(value))

    def symbol(self, symbol: Symbol) -> int:
        return self._symbols[symbol]

    def apply(self, operator: str, *operands: int) -> int:
        return self._row(operator, *operands)

    def within(self, value: int, low: int | None, high: int | None) -> int:
        return self._row("within", value, *[value if end is None else self.number(end) for end in (low, high)])

    def _solutions(self, symbol: Symbol, equations: list[Within]) -> Iterator[Dim]:
        """With `n + m == N`, controls for N and for either count decide the other."""
        for equation in equations:
            if symbol in equation.symbols:
                sign, rest = equation.form.split(symbol)
                if sign in (1, -1) and self.decides(rest):
                    yield sign * ((equation.low or 0) - rest)

    def _row(self, *row: str | int) -> int:
        return self.rows.setdefault(row, len(self.rows))
