"""A memory plan, for all admitted sizes or for given ones.

Its JSON format is a promise: add keys, and never change the meaning of one.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from copy import copy
from functools import cache, cached_property
from typing import Any

from symshape.errors import ShapeError, SymshapeError
from symshape.expr import Dim, evaluate, holds, to_text
from symshape.memory import notes
from symshape.memory.budget import Budget
from symshape.memory.footprint import Footprint, added
from symshape.memory.guards import Guard
from symshape.memory.layout import Layout, placements
from symshape.memory.liveness import Block, node_key
from symshape.memory.peak import Peak
from symshape.memory.planner import Planner, worst_case
from symshape.memory.sizes import Size
from symshape.solver import Scope

FORMAT = 1
_MOST_NAMED = 5
_LONGEST_FORMULA = 80


class ArenaPlan:
    def __init__(
        self,
        planner: Planner,
        sizes: dict[str, int] | None = None,
        maximized: Mapping[str, int] = {},
        budget: Budget | None = None,
    ) -> None:
        self.planner = planner
        self._sizes = sizes
        self._maximized = maximized
        self._budget = budget
        self._size_of: Callable[[Size], Any] = worst_case if sizes is None else cache(planner.dynamic.at(sizes))
        self._layout = planner.layout if sizes is None else planner.layout_at(self._size_of)

    def __reduce__(self) -> tuple[Any, ...]:
        return ArenaPlan, (self.planner, self._sizes, self._maximized, self._budget)

    @property
    def arena_bytes(self) -> int | None:
        return None if self._layout is None else self._layout.arena

    @cached_property
    def footprint(self) -> Footprint:
        return self.planner.outside.footprint(self._size_of)

    @property
    def total_bytes(self) -> int | None:
        return added([self.arena_bytes, self.footprint.inputs, self.footprint.weights])

    def at(self, sizes: Mapping[Any, int]) -> ArenaPlan:
        from symshape.check.admission import admit, sizes_text

        given = admit(self.planner.result, sizes)
        values = self.planner.dynamic.with_defined(given)
        for condition, reason, *_ in self.planner.guards:
            if all(symbol.name in values for symbol in condition.symbols) and not holds(condition, values):
                raise ShapeError(f"the sizes {sizes_text(given)} break {condition}, which the plan rests on: {reason}")
        return ArenaPlan(self.planner, given, self._maximized, self._budget)

    def require_fit(self, when: str = "") -> None:
        """Raise ShapeError, naming what is in the way, unless the plan fits its budget or has none."""
        if (budget := self._budget) is None:
            return
        if (counted := budget.counted(self.arena_bytes, self.footprint)) is None:
            reasons = [note.message for note in self._obstacles or self._outside_obstacles]
            headline = f"{budget.subject} {'have' if budget.include else 'has'} no bound{when}"
            raise ShapeError("\n  ".join([f"{headline}, so {budget.limit:,} bytes may not be enough", *reasons]))
        if counted > budget.limit:
            verb = "take" if budget.include else "takes"
            lines = [f"{budget.subject} {verb} {counted:,} bytes{when}, which is over the budget of {budget.limit:,}"]
            if budget.include:
                parts = {"arena": self.arena_bytes, **budget.parts(self.footprint)}
                lines.append("; ".join(f"{part} {size:,}" for part, size in parts.items()))
            raise ShapeError("\n  ".join([*lines, *self._largest_tensors()]))

    def to_dict(self) -> dict[str, Any]:
        planner, schedule, footprint = self.planner, self.planner.schedule, self.footprint
        return {
            "format": FORMAT,
            "alignment": planner.alignment,
            "arena_bytes": self.arena_bytes,
            "lower_bound_bytes": planner.lower_bound(self._size_of),
            "total_bytes": self.total_bytes,
            "peak": self._peak_entry(),
            **({"at": dict(self._sizes)} if self._sizes is not None else {}),
            **({"maximized": dict(self._maximized)} if self._maximized else {}),
            **({"budget": self._budget_entry(self._budget)} if self._budget else {}),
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
            "notes": [note._asdict() | {"tensors": list(note.tensors)} for note in self.remarks],
        }

    def to_csv(self) -> str:
        from symshape.memory.csv_table import csv_table

        return csv_table(self.planner.schedule, self._complete("a CSV file"), self.planner.alignment)

    def to_c(self, prefix: str) -> str:
        from symshape.memory.c_header import c_header

        if self._sizes is not None:
            raise SymshapeError("a C header is for all sizes, and computes the offsets at given ones itself")
        return c_header(self.planner, self._complete("a C header"), prefix)

    @cached_property
    def remarks(self) -> list[notes.Remark]:
        result, budget, total = self.planner.result, self._budget, self.total_bytes
        remarks = self._obstacles or [
            notes.Remark("warning", f"there is no total, as {each.message}", each.tensors)
            for each in self._outside_obstacles
        ]
        remarks += notes.warnings(self.planner.schedule)
        if budget and total and (budget.counted(self.arena_bytes, self.footprint) or 0) <= budget.limit < total:
            remarks.insert(0, notes.total_over_budget(result, total, budget))
        return remarks

    @cached_property
    def peak(self) -> Peak:
        def resized(size: Size) -> Size:
            return size._replace(most=self._size_of(size))

        def bound(scope: Scope, formula: Dim) -> Any:
            return self._size_of(Size(formula, None, scope))

        return self.planner.peak if self._sizes is None else Peak(self.planner.schedule, resized, bound)

    @property
    def _obstacles(self) -> list[notes.Remark]:
        return notes.obstacles(self.planner.schedule) if self._layout is None else []

    @property
    def _outside_obstacles(self) -> list[notes.Remark]:
        return notes.unbounded_total(self.planner.schedule, self.planner.outside.inputs, self.footprint)

    def _complete(self, wanted: str) -> Layout:
        if self._layout is None:
            reasons = [note.message for note in self._obstacles]
            raise SymshapeError("\n  ".join([f"{wanted} needs a size for every tensor", *reasons]))
        return self._layout

    def _largest_tensors(self) -> list[str]:
        peak = self.peak
        lines = [f"the largest tensors at its peak, node {peak.node.name!r}, are:"] if peak.node else []
        for block, (formula, most, _) in peak.tensors[:_MOST_NAMED]:
            shown = f" ({formula})" if not isinstance(formula, int) and len(str(formula)) < _LONGEST_FORMULA else ""
            lines.append(f"  {'' if block.size else 'the workspace of '}{block.name!r}: {most:,} bytes{shown}")
        return lines

    def _budget_entry(self, budget: Budget) -> dict[str, Any]:
        counted = budget.counted(self.arena_bytes, self.footprint)
        return {"bytes": budget.limit, "include": list(budget.include), "counted_bytes": counted}

    def _peak_entry(self) -> dict[str, Any]:
        peak, planner = self.peak, self.planner
        sizes = planner.worst_sizes if self._sizes is None else self._sizes
        values = None if sizes is None else planner.dynamic.with_defined(sizes)
        return {
            "formula": to_text(planner.peak.formula),
            "bytes": peak.bytes,
            "sizes": copy(sizes),
            "node": peak.node and peak.node.name,
            "formula_at_node": to_text(peak.formula_at_node),
            "tensors": [_part(block, size, values) for block, size in peak.tensors],
        }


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
