"""A memory plan, for all admitted sizes or for given ones, and its JSON."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache, cached_property
from typing import Any

from symshape.errors import ShapeError, SymshapeError
from symshape.expr import holds, to_text, total
from symshape.memory import document, notes
from symshape.memory.layout import Layout, least_arena
from symshape.memory.liveness import Block, Schedule, node_key
from symshape.memory.peak import Peak
from symshape.memory.planner import Planner, worst_case
from symshape.memory.sizes import Size, Sizer, Unsized


class ArenaPlan:
    def __init__(
        self, planner: Planner, sizes: dict[str, int] | None = None, maximized: Mapping[str, int] = {}
    ) -> None:
        self.planner = planner
        self._sizes = sizes
        self._maximized = maximized
        self._size_of: Callable[[Size], Any] = worst_case if sizes is None else cache(planner.dynamic.at(sizes))
        self._layout = planner.layout if sizes is None else planner.layout_at(self._size_of)

    def __reduce__(self) -> tuple[Any, ...]:
        return ArenaPlan, (self.planner, self._sizes, self._maximized)

    @property
    def arena_bytes(self) -> int | None:
        return None if self._layout is None else self._layout.arena

    def at(self, sizes: Mapping[Any, int]) -> ArenaPlan:
        from symshape.check.admission import admit, sizes_text

        given = admit(self.planner.result, sizes)
        values = self.planner.dynamic.with_defined(given)
        for condition, reason, *_ in self.planner.guards:
            if all(symbol.name in values for symbol in condition.symbols) and not holds(condition, values):
                raise ShapeError(f"the sizes {sizes_text(given)} break {condition}, which the plan rests on: {reason}")
        return ArenaPlan(self.planner, given, self._maximized)

    def to_dict(self) -> dict[str, Any]:
        planner, schedule = self.planner, self.planner.schedule
        inputs = [each.name for each in schedule.frame.graph.inputs]
        return {
            "format": document.FORMAT,
            "alignment": planner.alignment,
            "arena_bytes": self.arena_bytes,
            "lower_bound_bytes": self._lower_bound,
            "peak": self._peak_entry(),
            **({"at": dict(self._sizes)} if self._sizes is not None else {}),
            **({"maximized": dict(self._maximized)} if self._maximized else {}),
            "order": list(map(node_key, schedule.frame.graph.nodes)),
            **document.placements([schedule], self._layout),
            "unplanned": {name: gap.reason for graph in schedule.family() for name, gap in graph.unsized.items()},
            "input_bytes": self._outside([(schedule, inputs)]),
            "constant_bytes": self._outside([(graph, graph.constants) for graph in schedule.family()]),
            **document.checks(planner.guards),
            "notes": [document.remark(note) for note in self.remarks],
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
        schedule = self.planner.schedule
        return [*(notes.obstacles(schedule) if self._layout is None else ()), *notes.warnings(schedule)]

    @cached_property
    def peak(self) -> Peak:
        def fixed(size: Size) -> Size:
            found = self._size_of(size)
            return Size(size.formula if found is None else found, found, size.scope)

        return self.planner.peak if self._sizes is None else Peak(self.planner.schedule, fixed)

    @property
    def _lower_bound(self) -> int | None:
        return self._layout and least_arena(self.planner.schedule, self._size_of, self.planner.alignment)

    def _complete(self, wanted: str) -> Layout:
        if self._layout is None:
            reasons = [note.message for note in self.remarks if note.kind != "warning"]
            raise SymshapeError("\n  ".join([f"{wanted} needs a size for every tensor", *reasons]))
        return self._layout

    def _peak_entry(self) -> dict[str, Any]:
        peak, general = self.peak, self.planner.peak
        at_node = (
            general.formula_at_node if peak is general else total(general.sizes[b].formula for b, _ in peak.tensors)
        )
        return {
            "formula": to_text(general.formula),
            "bytes": peak.bytes,
            "sizes": self.planner.worst_sizes if self._sizes is None else dict(self._sizes),
            "node": peak.node and peak.node.name,
            "formula_at_node": to_text(at_node),
            "tensors": [_part(block, general.sizes[block], size.most) for block, size in peak.tensors],
        }

    def _outside(self, names: list[tuple[Schedule, list[str]]]) -> int | None:
        """The bytes of values that are not in the arena, strings and maps aside."""
        found: list[int | None] = []
        for graph, own in names:
            sizes = map(Sizer(self.planner.result, graph.scope, graph.frames), own)
            found += [None if isinstance(s, Unsized) else self._size_of(s) for s in sizes if not _is_apart(s)]
        return None if None in found else sum(filter(None, found))


def _is_apart(size: Size | Unsized) -> bool:
    return isinstance(size, Unsized) and size.apart


def _part(block: Block, size: Size, most: int | None) -> dict[str, Any]:
    return {"name": block.name, "workspace": block.size is None, "formula": to_text(size.formula), "bytes": most}
