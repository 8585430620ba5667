"""Budgets: whether a plan fits one, and the largest size of a symbol that does."""

from __future__ import annotations

import re
from fractions import Fraction
from functools import cache

from symshape.errors import ShapeError, SymshapeError
from symshape.expr import Symbol, ge, parse
from symshape.memory import notes
from symshape.memory.plan import ArenaPlan
from symshape.memory.planner import Planner
from symshape.result import Result

_PREFIXES = "kmgt"
_AMOUNT = re.compile(r"([0-9]+(?:_[0-9]+)*(?:\.[0-9]+)?) *(?:([kmgt])(i?)b|b|bytes?)?", re.IGNORECASE)
_LARGEST_SIZE = 2**63 - 1
_MOST_NAMED = 5


def parse_bytes(budget: int | str) -> int:
    """`64MiB`, `64 MB`, `1.5GiB`, or plain bytes. A part of a byte is dropped."""
    text = str(budget).strip()
    if len(text) > 40 or not (match := _AMOUNT.fullmatch(text)):
        raise SymshapeError(f"cannot read the budget {budget!r}; write it as 64MiB, 64MB, 1.5GiB or a number of bytes")
    number, prefix, binary = match.groups()
    if isinstance(budget, str) and not prefix and number.partition(".")[2] not in ("", "0"):
        raise SymshapeError(f"the budget {budget!r} is not a whole number of bytes; give a unit, as in 1.5GiB")
    scale: int = (1024 if binary else 1000) ** (_PREFIXES.index(prefix.lower()) + 1) if prefix else 1
    return int(Fraction(number) * scale)


def plan_within(
    result: Result, alignment: int, in_place: bool, budget: int | str | None, maximize: object
) -> ArenaPlan:
    if maximize is not None:
        if budget is None:
            raise SymshapeError("there is nothing to maximize against; give a budget")
        return _largest_fitting(result, alignment, in_place, parse_bytes(budget), result.symbol(str(maximize)))
    limit = None if budget is None else parse_bytes(budget)
    plan = ArenaPlan(Planner(result, alignment, in_place=in_place))
    if limit is not None:
        hold_to(plan, limit)
    return plan


def hold_to(plan: ArenaPlan, budget: int, when: str = "") -> None:
    """Raise ShapeError, naming what is in the way, unless the arena fits."""
    if plan.arena_bytes is None:
        reasons = [note.message for note in notes.obstacles(plan.planner.schedule)]
        raise ShapeError("\n  ".join([f"the arena has no bound{when}, so it may not fit {budget:,} bytes", *reasons]))
    if plan.arena_bytes > budget:
        peak = plan.peak
        lines = [
            f"the arena takes {plan.arena_bytes:,} bytes{when}, which is over the budget of {budget:,}",
            f"the largest tensors at its peak, node {peak.node and peak.node.name!r}, are:",
        ]
        for block, (formula, most, _) in peak.tensors[:_MOST_NAMED]:
            shown = f" ({formula})" if not isinstance(formula, int) and len(str(formula)) < 80 else ""
            lines.append(f"  {'' if block.size else 'the workspace of '}{block.name!r}: {most:,} bytes{shown}")
        raise ShapeError("\n  ".join(lines))


def _largest_fitting(result: Result, alignment: int, in_place: bool, budget: int, symbol: Symbol) -> ArenaPlan:
    """The plan for all sizes up to the largest that fits. A cap admits fewer sizes, so it never needs more room."""
    from symshape.solver.search import tight_most

    @cache
    def capped(cap: int) -> Planner:
        again = result.rerun(assumptions=(*result.request.assumptions, parse(f"{symbol} <= {cap}")))
        return Planner(again, alignment, in_place=in_place)

    def fits(cap: int) -> bool:
        planner = capped(cap)
        if planner.lower_bound is None or planner.lower_bound > budget:
            return False
        return planner.layout is not None and planner.layout.arena <= budget

    low, top = _admitted_range(result, symbol)
    untried = ""
    try:
        capped(low)
    except ShapeError:
        raise
    except SymshapeError as error:
        # A size of 1 can fold a reduction away, and with it a symbol that the user has bounded.
        low, untried = min(low + 1, top), f" ({low} could not be tried, since then {error})"
    if not fits(low):
        hold_to(ArenaPlan(capped(low)), budget, f" even with {symbol} <= {low}{untried}")
    high = min(2 * low + 1, top)
    while low < top and fits(high):
        low, high = high, min(high * high + 1, top)
    if low == _LARGEST_SIZE:
        raise SymshapeError(f"every size of {symbol} fits: the arena does not grow with it")
    interpolate = True
    while high - low > 1:
        below, above = capped(low).lower_bound, capped(high).lower_bound
        # Memory is often linear in a size; halving every other step covers the times when it is not.
        if interpolate and below is not None and above is not None and below <= budget < above:
            guess = low + (budget - below) * (high - low) // (above - below)
        else:
            guess = (low + high) // 2
        guess, interpolate = min(max(guess, low + 1), high - 1), not interpolate
        low, high = (guess, high) if fits(guess) else (low, guess)
    again = capped(low).result
    found = again.pool.symbols.get(symbol.name)
    largest = tight_most(again.frame_of(found).scope, found.expr) if found else None
    return ArenaPlan(capped(low), maximized={symbol.name: low if largest is None else largest})


def _admitted_range(result: Result, symbol: Symbol) -> tuple[int, int]:
    """From the least admitted size that is worth having, which 0 is not, to the greatest."""
    from symshape.solver.search import tight_extent

    scope = result.frame_of(symbol).scope
    positive = scope.child()
    low, high = tight_extent(positive if positive.learn(ge(symbol.expr, 1)) else scope, symbol.expr)
    top = _LARGEST_SIZE if high is None else min(high, _LARGEST_SIZE)
    return min(1 if low is None else low, top), top
