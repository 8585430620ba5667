"""Formulas as a table that the page evaluates. They reach it as data, never as code."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

from symshape.expr import (
    And,
    Atom,
    Condition,
    Differs,
    Dim,
    Extremum,
    FloorDiv,
    Or,
    Select,
    Symbol,
    Within,
    symbols_of,
)
from symshape.solver import Scope, upper_bound


class FormulaTable:
    """A row is an operator followed by the numbers of earlier rows; or "int" and digits; or "size" and a control."""

    def __init__(self, scope: Scope, controls: Sequence[Symbol]) -> None:
        self.rows: list[Any] = []
        self._numbers: dict[Hashable, int] = {}
        self._symbols = {symbol: self._row("size", at) for at, symbol in enumerate(controls)}
        for symbol in scope.pool.symbols.values():
            equal = scope.simplify(symbol.expr) if symbol.definition is None else symbol.definition
            if symbol not in self._symbols and self.decides(equal):
                self._symbols[symbol] = self.dim(equal)

    def decides(self, item: Dim | Condition) -> bool:
        """Whether the controls give it a value."""
        return symbols_of(item) <= self._symbols.keys()

    def bound(self, scope: Scope, dim: Dim) -> int | None:
        """The row of the size, or of the most that it can be where data has a say."""
        bound = dim if self.decides(dim) else upper_bound(scope, dim, lambda symbol: symbol not in self._symbols)
        return None if bound is None else self.dim(bound)

    def dim(self, dim: Dim) -> int:
        if isinstance(dim, int):
            return self._row("int", str(dim))
        if dim not in self._numbers:
            terms = [self._joined("*", [*map(self._atom, atoms), *[self.dim(c)] * (c != 1)]) for atoms, c in dim.terms]
            self._numbers[dim] = self._joined("+", terms + [self.dim(dim.const)] * (dim.const != 0))
        return self._numbers[dim]

    def condition(self, condition: Condition) -> int:
        if isinstance(condition, And | Or):
            return self._row("and" if isinstance(condition, And) else "or", *map(self.condition, condition.parts))
        if isinstance(condition, Differs):
            return self._row("!=", self.dim(condition.form), self.dim(condition.value))
        if isinstance(condition, Within):
            pairs = ((condition.low, condition.form), (condition.form, condition.high))
            ends = [self._row("<=", self.dim(a), self.dim(b)) for a, b in pairs if a is not None and b is not None]
            return self._joined("and", ends)
        return self.dim(int(condition is True))

    def _atom(self, atom: Atom) -> int:
        if isinstance(atom, FloorDiv):
            return self._row("//", self.dim(atom.numerator), self.dim(atom.denominator))
        if isinstance(atom, Extremum):
            return self._row("max" if atom.sign > 0 else "min", *map(self.dim, atom.args))
        if isinstance(atom, Select):
            return self._row("if", self.condition(atom.condition), self.dim(atom.then), self.dim(atom.otherwise))
        assert isinstance(atom, Symbol)
        return self._symbols[atom]

    def _joined(self, operator: str, operands: list[int]) -> int:
        return operands[0] if len(operands) == 1 else self._row(operator, *operands)

    def _row(self, *row: str | int) -> int:
        if row not in self._numbers:
            self._numbers[row] = len(self.rows)
            self.rows.append(row)
        return self._numbers[row]
