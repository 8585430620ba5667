"""Masks as sets of rows of a truth table, in which "same", "disjoint" and "covers" are bit operations.

Each tensor that masks test is a variable. Its states are the constants that it is compared with, the gaps around
them, and NaN; so `x > 0` and `x <= 0` cover an integer tensor but not a float one.
"""

from __future__ import annotations

import math
from collections.abc import Hashable
from itertools import pairwise

from symshape.shapes.context import Context
from symshape.shapes.masks import Logic, Mask, Not, Pair, Source, Spread, Test, leaves

_MOST_ROWS = 1 << 16


def variables(op: Context, mask: Mask) -> set[Hashable]:
    return {_variable(op, leaf) for leaf in leaves(mask)}


def tabulate(op: Context, masks: list[Mask]) -> tuple[int, list[int]] | None:
    """The rows that can occur, and of those the rows where each mask is true. None if there are too many."""
    tests: dict[Hashable, list[Test | Pair | Spread]] = {}
    by_source: dict[Hashable, Hashable] = {}  # Sixty experts test one tensor.
    for mask in masks:
        for leaf in (mask,) if isinstance(mask, Test) else leaves(mask):
            if not isinstance(leaf, Test):
                variable = _variable(op, leaf)
            elif (variable := by_source.get(leaf.source)) is None:
                variable = by_source[leaf.source] = _variable(op, leaf)
            tests.setdefault(variable, []).append(leaf)
    columns: dict[Hashable, _Column] = {}
    rows = 1
    for variable, found in tests.items():
        columns[variable] = _Column(op, found, rows)
        rows *= columns[variable].states
        if rows > _MOST_ROWS:
            return None
    possible = (1 << rows) - 1
    for column in columns.values():
        possible &= column.rows(column.possible, rows)

    def true_rows(mask: Mask) -> int:
        if isinstance(mask, Test):
            column = columns[by_source[mask.source]]
            return possible & column.rows(column.true_states(mask.relation, mask.constant), rows)
        if isinstance(mask, Not):
            return possible & ~true_rows(mask.mask)
        if isinstance(mask, Logic):
            a, b = true_rows(mask.left), true_rows(mask.right)
            return a & b if mask.operator == "and" else a | b if mask.operator == "or" else a ^ b
        if isinstance(mask, Spread) and isinstance(mask.mask, Not):
            return possible & ~true_rows(mask._replace(mask=mask.mask.mask))
        column = columns[_variable(op, mask)]
        return possible & column.rows(column.true_states("==" if isinstance(mask, Spread) else mask.relation, 0), rows)

    return possible, [true_rows(mask) for mask in masks]


class _Column:
    """State `2*i + 1` is "equal to the i-th constant", the even states are the gaps, and the last is NaN.

    A set of states is an integer, with a bit for each.
    """

    def __init__(self, op: Context, tests: list[Test | Pair | Spread], stride: int) -> None:
        constants = sorted({leaf.constant if isinstance(leaf, Test) else 0 for leaf in tests})
        self.states = 2 * len(constants) + 2
        self.positions = dict(zip(constants, range(1, self.states, 2)))
        self.stride = stride
        first = tests[0]
        if isinstance(first, Test) and not first.is_float:
            self.possible = _integer_states(op, first, constants)
        else:
            self.possible = (1 << self.states - (isinstance(first, Spread) or not first.is_float)) - 1

    def true_states(self, relation: str, constant: int | float) -> int:
        equal = 1 << self.positions[constant]
        if relation == "==":
            return equal
        others = equal - 1 if "<" in relation else (1 << self.states - 1) - 2 * equal if ">" in relation else 0
        return others | equal if "=" in relation else others

    def rows(self, states: int, rows: int) -> int:
        if self.states == rows:
            return states  # It is the only column.
        stride, period = self.stride, self.stride * self.states
        block = sum([(1 << stride) - 1 << at * stride for at in range(states.bit_length()) if states >> at & 1])
        # The quotient has a 1 at every multiple of `period`, so the product repeats the block over all rows.
        return block * (((1 << rows) - 1) // ((1 << period) - 1))


def _integer_states(op: Context, test: Test, constants: list[int | float]) -> int:
    least = None if test.span.low is None else op.scope.least(test.span.low)
    most = None if test.span.high is None else op.scope.most(test.span.high)
    low, high = -math.inf if least is None else least, math.inf if most is None else most
    states = sum([2 << 2 * i for i, constant in enumerate(constants) if low <= constant <= high])
    for i, (before, after) in enumerate(pairwise((-math.inf, *constants, math.inf))):
        if before + 1 == after and type(before) is int:
            continue
        first = math.floor(before) + 1 if math.isfinite(before) else -math.inf
        last = math.ceil(after) - 1 if math.isfinite(after) else math.inf
        if max(first, low) <= min(last, high):
            states |= 1 << 2 * i
    return states


def _variable(op: Context, leaf: Test | Pair | Spread) -> Hashable:
    if isinstance(leaf, Test):
        return op.identity(leaf.source) if isinstance(leaf.source, Source) else leaf.source
    if isinstance(leaf, Pair):
        sides = (leaf.left, leaf.right)
        return tuple((op.identity(side) if isinstance(side, Source) else side, shape) for side, shape in sides)
    return (_spelling(op, leaf.mask.mask if isinstance(leaf.mask, Not) else leaf.mask), leaf.layout)


def _spelling(op: Context, mask: Mask) -> Hashable:
    if isinstance(mask, Not):
        return ("not", _spelling(op, mask.mask))
    if isinstance(mask, Logic):
        return (mask.operator, _spelling(op, mask.left), _spelling(op, mask.right))
    if isinstance(mask, Spread):
        return ("spread", _spelling(op, mask.mask), mask.layout)
    return (_variable(op, mask), mask.relation, mask.constant if isinstance(mask, Test) else None)
