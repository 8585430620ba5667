"""The walk over a formula that every translation shares: to C, to the page's table, and to z3."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

from symshape.expr.atoms import Extremum, Select
from symshape.expr.conditions import And, Condition, Differs, Junction, Within
from symshape.expr.division import FloorDiv
from symshape.expr.polynomial import Atom, Dim, Symbol

_T = TypeVar("_T")


class Emitter(ABC, Generic[_T]):
    """Translates operands first, and each distinct atom once. A target language supplies the four abstract methods."""

    def __init__(self) -> None:
        self._atoms: dict[Atom, _T] = {}

    @abstractmethod
    def number(self, value: int) -> _T: ...

    @abstractmethod
    def symbol(self, symbol: Symbol) -> _T: ...

    @abstractmethod
    def apply(self, operator: str, *operands: _T) -> _T:
        """`div` rounds down and `select` has three operands; `add`, `mul`, `min`, `max`, `all` and `any` have many."""

    @abstractmethod
    def within(self, value: _T, low: int | None, high: int | None) -> _T:
        """`low <= value <= high`, where one end may be open."""

    def dim(self, dim: Dim) -> _T:
        if isinstance(dim, int):
            return self.number(dim)
        terms = [self._joined("mul", [*map(self._shared, monomial)], c, 1) for monomial, c in dim.terms]
        return self._joined("add", terms, dim.const, 0)

    def condition(self, condition: Condition) -> _T:
        if isinstance(condition, Junction):
            return self.apply("all" if isinstance(condition, And) else "any", *map(self.condition, condition.parts))
        if isinstance(condition, Within):
            return self.within(self.dim(condition.form), condition.low, condition.high)
        if isinstance(condition, Differs):
            form, value = self.dim(condition.form), condition.value
            return self.apply("any", self.within(form, None, value - 1), self.within(form, value + 1, None))
        return self.within(self.number(int(condition is True)), 1, None)

    def atom(self, atom: Atom) -> _T:
        if isinstance(atom, FloorDiv):
            return self.apply("div", self.dim(atom.numerator), self.dim(atom.denominator))
        if isinstance(atom, Extremum):
            return self.apply("max" if atom.sign > 0 else "min", *map(self.dim, atom.args))
        if isinstance(atom, Select):
            return self.apply("select", self.condition(atom.condition), self.dim(atom.then), self.dim(atom.otherwise))
        assert isinstance(atom, Symbol)
        return self.symbol(atom)

    def _shared(self, atom: Atom) -> _T:
        if atom not in self._atoms:
            self._atoms[atom] = self.atom(atom)
        return self._atoms[atom]

    def _joined(self, operator: str, operands: list[_T], constant: int, neutral: int) -> _T:
        if constant != neutral:
            operands.append(self.number(constant))
        return operands[0] if len(operands) == 1 else self.apply(operator, *operands)
