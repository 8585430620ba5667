"""Formulas as text in Python's integer syntax. Each distinct formula is printed once."""

from __future__ import annotations

from symshape.expr.atoms import Extremum, Select
from symshape.expr.conditions import And, Condition, Junction, Predicate, Within, operands
from symshape.expr.division import FloorDiv
from symshape.expr.factoring import factors_of
from symshape.expr.polynomial import Atom, Dim, Expr, Symbol
from symshape.expr.presentation import Division, Summand, as_remainder, relations, summands

# A sum of up to this many characters reads well enough without looking for its factors.
_SHORT = 16


def to_text(item: Dim | Condition) -> str:
    if isinstance(item, int):
        return str(item)
    text: str | None = item.pool.renderings.get(item)
    if text is None:
        text = item.pool.renderings[item] = _sum(item) if isinstance(item, Expr) else _condition(item)
    return text


def _sum(expr: Expr) -> str:
    atom = expr.atom
    if isinstance(atom, Symbol):
        return atom.name
    if isinstance(atom, Select):
        return f"{_operand(atom.then)} if {to_text(atom.condition)} else {to_text(atom.otherwise)}"
    first, *others = summands(expr)
    text = _product(first, signed=True)
    text += "".join((" - " if term.coefficient < 0 else " + ") + _product(term, signed=False) for term in others)
    return min(text, _factored(expr) or text, key=len) if len(text) > _SHORT and others else text


def _factored(expr: Expr) -> str | None:
    *factors, last = factors_of(expr)
    if isinstance(last, int):
        return "*".join([str(last)] * (last != 1) + [*map(_enclosed, factors)]) if len(factors) > 1 else None
    return "*".join(map(_enclosed, [*factors, last])) if factors else None


def _product(summand: Summand, signed: bool) -> str:
    coefficient, factors = summand
    sign = "-" if signed and coefficient < 0 else ""
    parts = [str(abs(coefficient))] if abs(coefficient) != 1 or not factors else []
    alone = len(factors) == 1 and not parts and not sign
    return sign + "*".join(parts + [_factor(factor, alone) for factor in factors])


def _factor(factor: Atom | Division, alone: bool) -> str:
    if isinstance(factor, Division):
        operator = "//" if factor.operator == "//" else " % "
        text = _enclosed(factor.numerator) + operator + _enclosed(factor.denominator)
        return text if alone else f"({text})"
    if isinstance(factor, Extremum):
        return f"{'max' if factor.sign > 0 else 'min'}({', '.join(map(to_text, factor.args))})"
    return _operand(factor.expr)


def _enclosed(dim: Dim) -> str:
    bare = dim >= 0 if isinstance(dim, int) else isinstance(dim.atom, Symbol | Extremum)
    return to_text(dim) if bare else f"({to_text(dim)})"


def _operand(dim: Dim) -> str:
    return f"({to_text(dim)})" if isinstance(dim, Expr) and isinstance(dim.atom, Select) else to_text(dim)


def _condition(condition: Predicate) -> str:
    if isinstance(condition, Junction):
        # Python stops at the first part that decides, so a guard must come before the division that it guards.
        parts = sorted(condition.parts, key=_division_depth)
        texts = [f"({to_text(part)})" if isinstance(part, Junction) else to_text(part) for part in parts]
        return (" and " if isinstance(condition, And) else " or ").join(texts)
    match condition:
        case Within(form=form, low=int(low), high=int(high)) if low < high:
            middle, sign, offset = as_remainder(form) or (form, 1, 0)
            low, high = sorted(((low - offset) * sign, (high - offset) * sign))
            return f"{low} <= {_operand(middle)} <= {high}"
    ((left, relation, right),) = relations(condition)
    return f"{_operand(left)} {relation} {_operand(right)}"


def _division_depth(item: Atom | Dim | Condition) -> int:
    """How deeply divisions by a formula nest in it."""
    inner = max(map(_division_depth, item.atoms() if isinstance(item, Expr) else operands(item)), default=0)
    return inner + (isinstance(item, FloorDiv) and isinstance(item.denominator, Expr))
