"""Elements that equal a formula only if nothing overflowed or rounded, such as `k + 1` for an int64 input `k`.

Such an element is a symbol of its own, of which nothing is known. Only when a rule takes it for a size does the formula
replace it, and only then is the condition listed as an assumption. So a hash that gives no size assumes nothing.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from symshape.expr import Condition, Dim, Expr, Symbol, by_age, substitute, symbols_of
from symshape.expr.conditions import operands


class Provisional(NamedTuple):
    """Neither field mentions another provisional symbol."""

    formula: Dim
    conditions: dict[Condition, str]  # Each with its reason.


def expanded(table: Mapping[Symbol, Provisional], dim: Dim) -> Provisional:
    """`dim` with the formula of each provisional symbol put in, and the conditions under which the two are equal."""
    found = {symbol: table[symbol] for symbol in by_age(symbols_of(dim)) if symbol in table}
    conditions = {condition: why for each in found.values() for condition, why in each.conditions.items()}
    return Provisional(substitute(dim, {s: each.formula for s, each in found.items()}) if found else dim, conditions)


def value_symbols(dim: Dim) -> Iterator[Symbol]:
    """The symbols that a formula takes its value from, as opposed to those that it only tests."""
    for atom in () if isinstance(dim, int) else dim.atoms():
        if isinstance(atom, Symbol):
            yield atom
        for operand in operands(atom):
            if isinstance(operand, Expr):
                yield from value_symbols(operand)
