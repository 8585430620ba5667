"""Solving a condition on one symbol exactly, as the set of sizes that meet it."""

from __future__ import annotations

from math import inf

from symshape.expr import And, Condition, Differs, Within, negate, within
from symshape.expr.cases import cases_of, first_choice, replace_atom
from symshape.expr.conditions import Junction
from symshape.solver.requirements.size_sets import LONGEST_PERIOD, Pattern, SizeSet, TooIntricate
from symshape.solver.simplifying.residues import rise_and_period, values_at

_MOST_CASES = 400


def solutions(condition: Condition, among: SizeSet) -> SizeSet | None:
    """The members of `among` that meet the condition; None unless it is linear between its divisions and choices."""
    try:
        return _Solver().solve(condition, among)
    except TooIntricate:
        return None


class _Solver:
    def __init__(self) -> None:
        self.cases = _MOST_CASES

    def solve(self, condition: Condition, among: SizeSet) -> SizeSet:
        if isinstance(condition, bool) or not among:
            return among if condition is True else SizeSet.between(1, 0)
        if isinstance(condition, Junction):
            left = among
            for part in condition.parts:
                met = self.solve(part, left)
                left = met if isinstance(condition, And) else left ^ met
            return left if isinstance(condition, And) else among ^ left
        if isinstance(condition, Differs):
            return among ^ self.solve(negate(condition), among)
        assert isinstance(condition, Within)
        if (choice := first_choice(condition.form)) is None:
            return among & condition.pool.intern(_linear_solutions, condition)
        found = SizeSet.between(1, 0)
        for guard, value in cases_of(choice):
            self.cases -= 1
            if self.cases < 0:
                raise TooIntricate
            if here := self.solve(guard, among):
                form = replace_atom(condition.form, choice, value)
                found |= self.solve(within(form, condition.low, condition.high), here)
        return found


def _linear_solutions(condition: Within) -> SizeSet:
    form, low, high = condition.form, condition.low, condition.high
    shape = rise_and_period(form)
    if shape is None or shape[1] > LONGEST_PERIOD:
        raise TooIntricate
    rise, period = shape
    values = values_at(form, range(period))
    found = SizeSet.between(-inf, inf) if low is None else _at_least(values, rise, low)
    return found if high is None else found & ~_at_least(values, rise, high + 1)


def _at_least(values: list[int], rise: int, bound: int) -> SizeSet:
    """Where `f >= bound`, for an `f` that starts with `values` and gains `rise` each time it has been through them."""
    period = len(values)
    if rise == 0:
        mask = sum([1 << residue for residue, value in enumerate(values) if value >= bound])
        return SizeSet.repeating(Pattern.of(period, mask))
    if rise < 0:
        return ~_at_least([-value for value in values], -rise, 1 - bound)
    # Each residue class joins at one size, and stays.
    joins = sorted([residue - (value - bound) // rise * period for residue, value in enumerate(values)])
    if joins[-1] - joins[0] == period - 1:
        return SizeSet.between(joins[0], inf)
    found, mask = SizeSet.between(1, 0), 0
    for size in joins:
        mask |= 1 << (size % period)
        found.pieces.append((size, Pattern.of(period, mask)))
    return found
