"""A memory plan, for all admitted sizes or for given ones.

Its JSON format is a promise: add keys, and never change the meaning of one.
"""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from copy import copy
from functools import cached_property
from typing import Any

from symshape.check.admission import admit, sizes_text
from symshape.errors import ShapeError, SymshapeError
from symshape.expr import evaluate, holds, to_text
from symshape.memory import notes
from symshape.memory.budget import Budget
from symshape.memory.csv_table import csv_table
from symshape.memory.footprint import Footprint, added
from symshape.memory.guards import Guard
from symshape.memory.layout import Layout, placements
from symshape.memory.liveness import Block, node_key
from symshape.memory.peak import Peak
from symshape.memory.planner import Planner
from symshape.memory.sizes import Size, worst_case

FORMAT = 1
_MOST_NAMED = 5
_LONGEST_FORMULA = 80


class Plan:
    """Where each tensor goes in one arena. Made by `Analysis.plan`, and by `at` for given sizes.

    Where some size is unbounded or unknown the byte counts are None, and `to_dict()["notes"]` says what would help.
    """

    def __init__(self, planner: Planner, sizes: dict[str, int] | None = None, budget: Budget | None = None) -> None:
        self._planner = planner
        self._sizes = sizes
        self._budget = budget
        self._size_of = worst_case if sizes is None else planner.room_at(sizes)
        self._layout = planner.layout if sizes is None else planner.layout_at(self._size_of, planner.stacking)

    def __reduce__(self) -> tuple[Any, ...]:
        return Plan, (self._planner, self._sizes, self._budget)

    def __repr__(self) -> str:
        return f"<Plan arena_bytes={self.arena_bytes} peak_bytes={self.peak_bytes}>"

    @property
    def arena_bytes(self) -> int | None:
        """The size of the buffer to allocate."""
        return None if self._layout is None else self._layout.arena

    @property
    def total_bytes(self) -> int | None:
        """The arena, the inputs and the weights together."""
        return added([self.arena_bytes, self._footprint.inputs, self._footprint.weights])

    @property
    def peak_bytes(self) -> int | None:
        """The most bytes that can be alive at one time, without padding."""
        return self._peak.bytes

    @property
    def peak_formula(self) -> Any:
        """The most bytes alive at one time, as a sympy expression."""
        from symshape.expr.sympy_bridge import to_sympy

        return to_sympy(self._planner.peak.formula)

    def at(self, sizes: Mapping[Any, int]) -> Plan:
        """The plan for these input sizes, which never takes more than this one. Raises `ShapeError` if not admitted."""
        given = admit(self._planner.result, sizes)
        values = self._planner.with_defined(given)
        for condition, reason, *_ in self._planner.guards:
            if all(symbol.name in values for symbol in condition.symbols) and not holds(condition, values):
                raise ShapeError(f"the sizes {sizes_text(given)} break {condition}, which the plan rests on: {reason}")
        return Plan(self._planner, given, self._budget)

    def to_dict(self) -> dict[str, Any]:
        """The plan, ready for `json.dump`."""
        planner, schedule, footprint, budget = self._planner, self._planner.schedule, self._footprint, self._budget
        return {
            "format": FORMAT,
            "alignment": planner.alignment,
            "arena_bytes": self.arena_bytes,
            "lower_bound_bytes": planner.lower_bound(self._size_of),
            "total_bytes": self.total_bytes,
            "peak": self._peak_entry(),
            **({"at": dict(self._sizes)} if self._sizes is not None else {}),
            **({"maximized": dict(budget.maximized)} if budget and budget.maximized else {}),
            **({"budget": self._budget_entry(budget)} if budget else {}),
            "order": list(map(node_key, schedule.frame.graph.nodes)),
            **placements([schedule], self._layout),
            "unplanned": {name: gap.reason for name, gap in schedule.all_unsized()},
            "input_bytes": footprint.inputs,
            "constant_bytes": footprint.weights,
            "default_input_bytes": footprint.defaults,
            "computed_constant_bytes": footprint.computed,
            "profile": planner.entry.profile(),
            "entry": list(map(_check, planner.entry.checks)),
            "guards": [_check(guard) for guard in planner.guards if guard.place],
            "notes": [note._asdict() | {"tensors": list(note.tensors)} for note in remarks_of(self)],
        }

    def to_csv(self) -> str:
        """The blocks in minimalloc's format, `id,lower,upper,size,offset`, with half-open lifetimes."""
        return csv_table(self._planner.schedule, self._complete("a CSV file"), self._planner.alignment)

    def to_c(self, prefix: str = "symshape") -> str:
        """A C99 header: the arena's size, the offsets, the checks that keep them safe, and offsets at given sizes."""
        from symshape.memory.c_header import c_header

        if self._sizes is not None:
            raise SymshapeError("a C header is for all sizes, and computes the offsets at given ones itself")
        return c_header(self._planner, self._complete("a C header"), prefix)

    @cached_property
    def _footprint(self) -> Footprint:
        return self._planner.outside.footprint(self._size_of)

    @cached_property
    def _peak(self) -> Peak:
        return self._planner.peak if self._sizes is None else self._planner.peak_at(self._size_of)

    @cached_property
    def _obstacles(self) -> list[notes.Remark]:
        """Why the arena has no size; or if it has one, why the total has none."""
        if self._layout is None:
            return notes.obstacles(self._planner.schedule)
        return notes.unbounded_total(self._planner.result, self._planner.outside.inputs, self._footprint)

    def _complete(self, wanted: str) -> Layout:
        if self._layout is None:
            reasons = [note.message for note in self._obstacles]
            raise SymshapeError("\n  ".join([f"{wanted} needs a size for every tensor", *reasons]))
        return self._layout

    def _budget_entry(self, budget: Budget) -> dict[str, Any]:
        counted = budget.counted(self.arena_bytes, self._footprint)
        return {"bytes": budget.limit, "include": list(budget.include), "counted_bytes": counted}

    def _peak_entry(self) -> dict[str, Any]:
        peak, planner = self._peak, self._planner
        sizes = planner.worst_sizes if self._sizes is None else self._sizes
        values = None if sizes is None else planner.with_defined(sizes)
        return {
            "formula": to_text(planner.peak.formula),
            "bytes": peak.bytes,
            "sizes": copy(sizes),
            "node": peak.node and peak.node.name,
            "formula_at_node": to_text(peak.formula_at_node),
            "tensors": [_part(block, size, values) for block, size in peak.tensors],
        }


def planner_behind(plan: Plan) -> Planner:
    """This and the next two are for symshape's own modules. As methods of `Plan` they would be public."""
    return plan._planner


def remarks_of(plan: Plan) -> list[notes.Remark]:
    obstacles, budget, total = plan._obstacles, plan._budget, plan.total_bytes
    if plan.arena_bytes is not None:
        obstacles = [notes.Remark("warning", f"there is no total, as {why}", names) for _, why, names in obstacles]
    remarks = [*obstacles, *notes.warnings(plan._planner.schedule)]
    if budget and total and (budget.counted(plan.arena_bytes, plan._footprint) or 0) <= budget.limit < total:
        remarks.insert(0, notes.total_over_budget(plan._planner.result, total, budget))
    return remarks


def require_fit(plan: Plan, when: str = "") -> None:
    """Raise ShapeError, naming what is in the way, unless the plan fits its budget or has none."""
    if (budget := plan._budget) is None:
        return
    if (counted := budget.counted(plan.arena_bytes, plan._footprint)) is None:
        reasons = [note.message for note in plan._obstacles]
        headline = f"{budget.subject} {'have' if budget.include else 'has'} no bound{when}"
        raise ShapeError("\n  ".join([f"{headline}, so {budget.limit:,} bytes may not be enough", *reasons]))
    if counted > budget.limit:
        verb = "take" if budget.include else "takes"
        lines = [f"{budget.subject} {verb} {counted:,} bytes{when}, which is over the budget of {budget.limit:,}"]
        if budget.include:
            parts = {"arena": plan.arena_bytes, **budget.parts(plan._footprint)}
            lines.append("; ".join(f"{part} {size:,}" for part, size in parts.items()))
        raise ShapeError("\n  ".join([*lines, *_largest_tensors(plan._peak)]))


def _largest_tensors(peak: Peak) -> list[str]:
    lines = [f"the largest tensors at its peak, node {peak.node.name!r}, are:"] if peak.node else []
    for block, (formula, most, _) in peak.tensors[:_MOST_NAMED]:
        shown = f" ({formula})" if not isinstance(formula, int) and len(str(formula)) < _LONGEST_FORMULA else ""
        lines.append(f"  {'' if block.size else 'the workspace of '}{block.name!r}: {most:,} bytes{shown}")
    return lines


def _check(guard: Guard) -> dict[str, Any]:
    where = {"node": guard.node, "each_iteration": guard.each_iteration} if guard.place else {}
    return {"condition": str(guard.condition), "reason": guard.reason, **where}


def _part(block: Block, size: Size, values: Mapping[str, int] | None) -> dict[str, Any]:
    at_peak = None
    with suppress(KeyError, ZeroDivisionError):
        at_peak = None if values is None else evaluate(size.formula, values)
    return {
        "name": block.name,
        "workspace": block.size is None,
        "formula": to_text(size.formula),
        "bytes": size.most,
        "bytes_at_peak": at_peak,
    }
