"""Between the normal form and sympy. Symbols are matched by name, and carry no assumptions on the sympy side."""

from __future__ import annotations

from typing import Any

import sympy

from symshape.errors import SymshapeError
from symshape.expr.atoms import Extremum, Select
from symshape.expr.conditions import And, Condition, Junction, Predicate
from symshape.expr.parser import Tree
from symshape.expr.polynomial import Atom, Dim, Expr, Symbol
from symshape.expr.presentation import Division, relations, summands
from symshape.expr.sympy_functions import FloorDiv, IfElse, Remainder

_OPERATORS: dict[Any, str] = {
    sympy.Add: "+", sympy.Mul: "*", sympy.Min: "min", sympy.Max: "max", sympy.Abs: "abs", sympy.Mod: "%",
    sympy.floor: "floor", sympy.ceiling: "ceil", sympy.And: "and", sympy.Or: "or", sympy.Not: "not",
    FloorDiv: "//", Remainder: "%", IfElse: "if",
}  # fmt: skip


def to_sympy(item: Dim | Condition | float) -> Any:
    if isinstance(item, float):
        return sympy.Float(item)
    if isinstance(item, int):
        return sympy.S(item)
    key = ("sympy", item)
    found = item.pool.renderings.get(key)
    if found is None:
        found = item.pool.renderings[key] = _sum(item) if isinstance(item, Expr) else _condition(item)
    return found


def range_to_sympy(low: Dim | None, high: Dim | None) -> tuple[Any, Any]:
    """An open end becomes `-oo` or `oo`."""
    return -sympy.oo if low is None else to_sympy(low), sympy.oo if high is None else to_sympy(high)


def tree_of(expr: Any) -> Tree:
    """The parser's tree for a sympy object."""
    if expr.is_Symbol:
        return str(expr.name)
    if expr.is_Rational:
        return int(expr) if expr.is_Integer else ("/", int(expr.p), int(expr.q))
    if expr is sympy.true or expr is sympy.false:
        return ("bool", int(bool(expr)))
    if isinstance(expr, sympy.Piecewise) and expr.args[-1].cond is sympy.true:
        tree = tree_of(expr.args[-1].expr)
        for piece in reversed(expr.args[:-1]):
            tree = ("if", tree_of(piece.cond), tree_of(piece.expr), tree)
        return tree
    if expr.is_Pow and expr.exp.is_Integer:
        power = ("**", tree_of(expr.base), abs(int(expr.exp)))
        return power if expr.exp >= 0 else ("/", 1, power)
    if isinstance(expr, sympy.Implies):
        return ("or", ("not", tree_of(expr.args[0])), tree_of(expr.args[1]))
    operator = expr.rel_op if isinstance(expr, sympy.Rel) else _OPERATORS.get(type(expr))
    if operator is None:
        raise SymshapeError(f"{expr} is not integer arithmetic: symshape has no {type(expr).__name__}")
    return (operator, *map(tree_of, expr.args))


def _sum(expr: Expr) -> Any:
    if isinstance(expr.atom, Symbol):
        return _factor(expr.atom)
    return sympy.Add(*[sympy.Mul(coefficient, *map(_factor, factors)) for coefficient, factors in summands(expr)])


def _factor(factor: Atom | Division) -> Any:
    if isinstance(factor, Division):
        function = FloorDiv if factor.operator == "//" else Remainder
        return function(to_sympy(factor.numerator), to_sympy(factor.denominator))
    if isinstance(factor, Extremum):
        return (sympy.Max if factor.sign > 0 else sympy.Min)(*map(to_sympy, factor.args), evaluate=False)
    if isinstance(factor, Select):
        return IfElse(*map(to_sympy, (factor.condition, factor.then, factor.otherwise)))
    assert isinstance(factor, Symbol)
    return sympy.Symbol(factor.name)


def _condition(condition: Predicate) -> Any:
    if isinstance(condition, Junction):
        return (sympy.And if isinstance(condition, And) else sympy.Or)(*map(to_sympy, condition.parts))
    parts = [sympy.Rel(to_sympy(a), to_sympy(b), relation, evaluate=False) for a, relation, b in relations(condition)]
    return sympy.And(*parts) if len(parts) > 1 else parts[0]
