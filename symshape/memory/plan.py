"""A memory plan, as users hold it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache, cached_property
from typing import Any

from symshape.engine.frame import Run
from symshape.errors import SymshapeError
from symshape.expr import to_text
from symshape.memory import document, notes
from symshape.memory.audit import faults_of
from symshape.memory.dynamic import DynamicSizes
from symshape.memory.guards import Guard, guards_of
from symshape.memory.layout import Layout, Stacking, least_arena, packed, stacked, stacking_of
from symshape.memory.liveness import Block, Schedule, node_key, schedule_of
from symshape.memory.peak import Peak
from symshape.memory.sizes import Size, Sizer, Unsized


class Plan:
    """Where each tensor goes in one arena. Made by `Analysis.plan`, and by `at` for given sizes.

    Where some size is unbounded or unknown the byte counts are None, and `to_dict()["notes"]` says what would help.
    """

    def __init__(self, planner: Planner, sizes: dict[str, int] | None = None) -> None:
        self._planner = planner
        self._sizes = sizes
        self._maximized: dict[str, int] = {}
        self._size_of = _most if sizes is None else cache(planner.dynamic.at(sizes))
        self._layout = planner.layout if sizes is None else planner.layout_at(self._size_of)

    @property
    def arena_bytes(self) -> int | None:
        """The size of the buffer to allocate."""
        return None if self._layout is None else self._layout.arena

    @property
    def peak_bytes(self) -> int | None:
        """The most bytes that can be alive at one time, without padding."""
        return self._planner.peak.bytes if self._sizes is None else self._peak_at_sizes.bytes

    @property
    def peak_formula(self) -> Any:
        """The most bytes alive at one time, as a sympy expression."""
        from symshape.expr.sympy_bridge import to_sympy

        return to_sympy(self._planner.peak.formula)

    def at(self, sizes: Mapping[Any, int]) -> Plan:
        """The plan for these input sizes, which never takes more than this one. Raises `ShapeError` if not admitted."""
        from symshape.concrete.admission import admit

        return Plan(self._planner, admit(self._planner.run, sizes))

    def to_dict(self) -> dict[str, Any]:
        """The plan, ready for `json.dump`."""
        planner, schedule = self._planner, self._planner.schedule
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
            "notes": [document.remark(note) for note in self._remarks],
        }

    def to_csv(self) -> str:
        """The blocks in minimalloc's format, `id,lower,upper,size,offset`, with half-open lifetimes."""
        from symshape.memory.csv_table import csv_table

        return csv_table(self._planner.schedule, self._complete("a CSV file"), self._planner.alignment)

    def to_c(self, prefix: str = "symshape") -> str:
        """A C99 header: the arena's size, the offsets, the checks that keep them safe, and offsets at given sizes."""
        from symshape.memory.c_header import c_header

        if self._sizes is not None:
            raise SymshapeError("a C header is for all sizes, and computes the offsets at given ones itself")
        return c_header(self._planner, self._complete("a C header"), prefix)

    def __repr__(self) -> str:
        return f"<Plan arena_bytes={self.arena_bytes} peak_bytes={self.peak_bytes}>"

    @cached_property
    def _remarks(self) -> list[notes.Remark]:
        schedule = self._planner.schedule
        return [*(notes.obstacles(schedule) if self._layout is None else ()), *notes.warnings(schedule)]

    @cached_property
    def _peak_at_sizes(self) -> Peak:
        def fixed(size: Size) -> Size:
            found = self._size_of(size)
            return Size(size.formula if found is None else found, found, size.scope)

        return Peak(self._planner.schedule, fixed)

    @property
    def _lower_bound(self) -> int | None:
        return self._layout and least_arena(self._planner.schedule, self._size_of, self._planner.alignment)

    def _complete(self, wanted: str) -> Layout:
        if self._layout is None:
            reasons = [note.message for note in self._remarks if note.kind != "warning"]
            raise SymshapeError("\n  ".join([f"{wanted} needs a size for every tensor", *reasons]))
        return self._layout

    def _peak_entry(self) -> dict[str, Any]:
        peak = self._planner.peak if self._sizes is None else self._peak_at_sizes
        return {
            "formula": to_text(self._planner.peak.formula),
            "bytes": peak.bytes,
            "sizes": self._planner.worst_sizes if self._sizes is None else dict(self._sizes),
            "node": peak.node and peak.node.name,
            "tensors": [_part(block, self._planner.peak.sizes[block], size.most) for block, size in peak.tensors],
        }

    def _outside(self, names: list[tuple[Schedule, list[str]]]) -> int | None:
        """The bytes of values that are not in the arena, strings and maps aside."""
        found: list[int | None] = []
        for graph, own in names:
            sizes = map(Sizer(self._planner.run, graph.scope, graph.frames), own)
            found += [None if isinstance(s, Unsized) else self._size_of(s) for s in sizes if not _is_apart(s)]
        return None if None in found else sum(filter(None, found))


class Planner:
    """What the plans for one run share. Each part is worked out when it is first asked for."""

    def __init__(self, run: Run, alignment: int = 64, *, in_place: bool = False) -> None:
        if type(alignment) is not int or alignment < 1 or alignment & (alignment - 1):
            raise SymshapeError(f"the alignment must be a power of two, such as 64, not {alignment!r}")
        self.run = run
        self.alignment = alignment
        self.schedule = schedule_of(run, in_place=in_place)
        self.dynamic = DynamicSizes(self.schedule)

    @cached_property
    def peak(self) -> Peak:
        return Peak(self.schedule)

    @cached_property
    def guards(self) -> list[Guard]:
        return guards_of(frame.run for frame in self.schedule.frames)

    @cached_property
    def lower_bound(self) -> int | None:
        return least_arena(self.schedule, _most, self.alignment) if self._is_sized(_most) else None

    @cached_property
    def layout(self) -> Layout | None:
        return self._audited(packed(self.schedule, _most, self.alignment)) if self._is_sized(_most) else None

    @cached_property
    def stacking(self) -> Stacking | None:
        return self.layout and stacking_of(self.schedule, self.layout)

    @cached_property
    def worst_sizes(self) -> dict[str, int] | None:
        """Admitted sizes at which the peak reaches its bound, if any were found."""
        return None

    def layout_at(self, size_of: Callable[[Size], Any]) -> Layout | None:
        if self.stacking is not None:
            return self._audited(stacked(self.schedule, self.stacking, size_of, self.alignment))
        return self._audited(packed(self.schedule, size_of, self.alignment)) if self._is_sized(size_of) else None

    def _is_sized(self, size_of: Callable[[Size], int | None]) -> bool:
        graphs = list(self.schedule.family())
        sizes = {block.size for graph in graphs for block in graph.blocks if block.size}
        return self.schedule.is_complete and None not in map(size_of, sizes)

    def _audited(self, layout: Layout) -> Layout:
        published = {"arena_bytes": layout.arena, "alignment": self.alignment}
        if faults := faults_of(self.schedule.frames, published | document.placements([self.schedule], layout)):
            raise SymshapeError(f"the plan is not safe, which is a bug in symshape: {faults[0]}")
        return layout


def _most(size: Size) -> Any:
    return size.most


def _is_apart(size: Size | Unsized) -> bool:
    return isinstance(size, Unsized) and size.apart


def _part(block: Block, size: Size, most: int | None) -> dict[str, Any]:
    return {"name": block.name, "workspace": block.size is None, "formula": to_text(size.formula), "bytes": most}
