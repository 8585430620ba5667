"""Putting numbers, or other formulas, in the place of symbols."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import partial

from symshape.expr.atoms import Extremum, Select, extremum
from symshape.expr.conditions import And, Condition, Differs, Junction, Within, junction, ne, select, within
from symshape.expr.division import FloorDiv, floordiv
from symshape.expr.polynomial import Atom, Dim, Expr, Symbol, by_age, product, total


def evaluate(dim: Dim, sizes: Mapping[str, int]) -> int:
    """The value at `sizes`. Raises KeyError for a symbol that it needs, and ZeroDivisionError."""
    if isinstance(dim, int):
        return dim
    result = dim.const
    for monomial, value in dim.terms:
        for atom in monomial:
            value *= sizes[atom.name] if isinstance(atom, Symbol) else _evaluate_atom(atom, sizes)
        result += value
    return result


def holds(condition: Condition, sizes: Mapping[str, int]) -> bool:
    """The truth at `sizes`. A comparison that divides by zero is false."""
    try:
        if isinstance(condition, Within):
            value, low, high = evaluate(condition.form, sizes), condition.low, condition.high
            return (low is None or low <= value) and (high is None or value <= high)
        if isinstance(condition, Differs):
            return evaluate(condition.form, sizes) != condition.value
    except ZeroDivisionError:
        return False
    if isinstance(condition, Junction):
        return (all if isinstance(condition, And) else any)(holds(part, sizes) for part in condition.parts)
    return bool(condition)


def substitute(dim: Dim, values: Mapping[Symbol, Dim]) -> Dim:
    if isinstance(dim, int) or dim.symbols.isdisjoint(values):
        return dim
    inside = partial(substitute, values=values)
    return map_atoms(dim, lambda a: values.get(a, a.expr) if isinstance(a, Symbol) else map_operands(a, inside))


def substitute_condition(condition: Condition, values: Mapping[Symbol, Dim]) -> Condition:
    if isinstance(condition, bool) or condition.symbols.isdisjoint(values):
        return condition
    return map_forms(condition, lambda form: substitute(form, values))


def map_forms(condition: Condition, change: Callable[[Dim], Dim]) -> Condition:
    """The condition with each formula that it compares changed."""
    if isinstance(condition, Within):
        return within(change(condition.form), condition.low, condition.high)
    if isinstance(condition, Differs):
        return ne(change(condition.form), condition.value)
    if isinstance(condition, Junction):
        return junction(type(condition), [map_forms(part, change) for part in condition.parts])
    return condition


def map_operands(atom: Atom, change: Callable[[Dim], Dim]) -> Dim:
    """The atom with each formula directly inside it changed."""
    if isinstance(atom, FloorDiv):
        return floordiv(change(atom.numerator), change(atom.denominator))
    if isinstance(atom, Extremum):
        return extremum(type(atom), map(change, atom.args))
    if isinstance(atom, Select):
        return select(map_forms(atom.condition, change), change(atom.then), change(atom.otherwise))
    return atom.expr


def map_atoms(expr: Expr, change: Callable[[Atom], Dim]) -> Dim:
    """The polynomial with each of its own atoms changed; `change` sees to what lies inside them."""
    changed: dict[Atom, Dim] = {}
    for atom in expr.atoms():
        if (new := change(atom)) is not atom.expr:
            changed[atom] = new
    if not changed:
        return expr
    terms = [product([changed.get(atom, atom.expr) for atom in monomial]) * c for monomial, c in expr.terms]
    return total([*terms, expr.const])


def symbols_of(*items: Dim | Condition | None) -> frozenset[Symbol]:
    return frozenset().union(*[item.symbols for item in items if item is not None and not isinstance(item, int)])


def reachable(seeds: Iterable[Symbol], neighbours: Callable[[Symbol], Iterable[Symbol]]) -> set[Symbol]:
    """The seeds, their neighbours, the neighbours of those, and so on."""
    found = set(seeds)
    pending = list(found)
    while pending:
        fresh = set(neighbours(pending.pop())) - found
        found |= fresh
        pending += fresh
    return found


def with_definitions(symbols: Iterable[Symbol]) -> list[Symbol]:
    """The symbols and all that their definitions use, oldest first."""
    return by_age(reachable(symbols, lambda symbol: symbols_of(symbol.definition)))


def observed(symbols: Iterable[Symbol]) -> list[Symbol]:
    """What a run has to tell for these symbols to have values, oldest first."""
    return [symbol for symbol in with_definitions(symbols) if symbol.definition is None]


def _evaluate_atom(atom: Atom, sizes: Mapping[str, int]) -> int:
    if isinstance(atom, FloorDiv):
        return evaluate(atom.numerator, sizes) // evaluate(atom.denominator, sizes)
    if isinstance(atom, Extremum):
        return (max if atom.sign > 0 else min)([evaluate(arg, sizes) for arg in atom.args])
    assert isinstance(atom, Select)
    return evaluate(atom.then if holds(atom.condition, sizes) else atom.otherwise, sizes)
