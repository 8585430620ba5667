"""The work behind a plan."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, cached_property, partial
from typing import Any

from symshape.errors import SymshapeError
from symshape.expr import Dim, evaluate, ge, holds, symbols_of
from symshape.expr.evaluation import with_definitions
from symshape.memory.audit import faults_of
from symshape.memory.entry import Entry
from symshape.memory.footprint import OutsideSizes
from symshape.memory.guards import Guard, guards_of
from symshape.memory.layout import Layout, Stacking, lay_out, least_arena, placements, stacking_of
from symshape.memory.liveness import schedule_of
from symshape.memory.peak import Peak
from symshape.memory.sizes import Size, worst_case
from symshape.memory.symbols import bound_on_entry, iteration_of
from symshape.result import Result
from symshape.solver import Scope, Sizes, region_of, upper_bound
from symshape.solver.search import Sampler, optimum

_MOST_SEARCHED = 32


class Planner:
    """What the plans for one run share. Each part is worked out when it is first asked for."""

    def __init__(self, result: Result, alignment: int = 64, *, in_place: bool = False) -> None:
        if type(alignment) is not int or alignment < 1 or alignment & (alignment - 1):
            raise SymshapeError(f"the alignment must be a power of two, such as 64, not {alignment!r}")
        self.result = result
        self.alignment, self.in_place = alignment, in_place
        self.schedule = schedule_of(result, in_place=in_place)
        self.on_entry = cache(lambda size: bound_on_entry(size.scope, size.formula))
        self._reaching = cache(_sizes_of_the_greatest)

    def __reduce__(self) -> tuple[Callable[..., Planner], tuple[Result, int]]:
        return partial(Planner, in_place=self.in_place), (self.result, self.alignment)

    @cached_property
    def peak(self) -> Peak:
        return Peak(self.schedule, bound=self._reached_bound)

    @cached_property
    def outside(self) -> OutsideSizes:
        return OutsideSizes(self.schedule)

    @cached_property
    def guards(self) -> list[Guard]:
        return guards_of(self.schedule)

    @cached_property
    def entry(self) -> Entry:
        return Entry(self.result, self.guards)

    @cached_property
    def layout(self) -> Layout | None:
        return self.layout_at(worst_case, None)

    @cached_property
    def stacking(self) -> Stacking | None:
        return self.layout and stacking_of(self.schedule, self.layout)

    @cached_property
    def worst_sizes(self) -> dict[str, int] | None:
        """Admitted sizes at which the peak is reached, if any were found, for each symbol of its formulas."""
        peak, scope = self.peak, self.schedule.scope
        formula = peak.formula_at_node
        sizes = None if peak.bytes is None else self._reaching(scope, formula)
        if sizes is None or (most := evaluate(formula, sizes)) != peak.bytes:
            return None
        used = symbols_of(formula, peak.formula, *[size.formula for _, size in peak.tensors])
        region = region_of(scope, used)
        if any(symbol.name not in sizes for symbol in used):
            sizes = Sampler(region.where(ge(formula, most))).near(sizes) or sizes
        return {s.name: sizes[s.name] for s in region.symbols if s.name in sizes and (s in used or s.kind == "input")}

    def _reached_bound(self, scope: Scope, formula: Dim) -> int | None:
        """The prover's bound, lowered until some admitted sizes reach it, where a search can tell."""
        sizes = self._reaching(scope, formula)
        return scope.most(formula) if sizes is None else evaluate(formula, sizes)

    def room_at(self, sizes: Mapping[str, int]) -> Callable[[Size], int | None]:
        """The room that a block needs once the input sizes are known.

        Never above `Size.most`. A size that data decides takes the most that it can be at these inputs.
        """
        values = self.with_defined(sizes)

        @cache
        def size_of(size: Size) -> int | None:
            formula: Dim | None = size.formula
            if any(symbol.name not in values for symbol in symbols_of(formula)):
                formula = self.on_entry(size)
            if formula is not None and any(symbol.name not in values for symbol in symbols_of(formula)):
                formula = upper_bound(size.scope, formula, lambda symbol: symbol.name not in values)
            # The formula of a body that does not run may divide by 0, or lie beyond its bounds.
            with suppress(ZeroDivisionError):
                if formula is not None:
                    found = max(evaluate(formula, values), 0)
                    return found if size.most is None else min(found, size.most)
            return size.most

        return size_of

    def with_defined(self, sizes: Mapping[str, int]) -> dict[str, int]:
        """The sizes, and the value of each name for a formula in them."""
        values = dict(sizes)
        for symbol in with_definitions(self.result.pool.symbols.values()):
            place = self.result.origins[symbol].place
            if symbol.definition is not None:
                with suppress(KeyError, ZeroDivisionError):
                    values[symbol.name] = evaluate(symbol.definition, values)
            elif symbol.name in sizes and place and any(map(iteration_of, place.frame.lineage())):
                raise SymshapeError(f"{symbol} changes with each iteration, so no plan is for one size of it")
        return values

    def peak_at(self, size_of: Callable[[Size], int | None]) -> Peak:
        return Peak(self.schedule, size_of, lambda scope, formula: size_of(Size(formula, None, scope)))

    def lower_bound(self, size_of: Callable[[Size], Any]) -> int | None:
        return least_arena(self.schedule, size_of, self.alignment) if self._is_sized(size_of) else None

    def layout_at(self, size_of: Callable[[Size], Any], stacking: Stacking | None) -> Layout | None:
        if not self._is_sized(size_of):
            return None
        layout = lay_out(self.schedule, size_of, self.alignment, stacking)
        published = {"arena_bytes": layout.arena, "alignment": self.alignment}
        if faults := faults_of(self.schedule.frames, published | placements([self.schedule], layout)):
            raise SymshapeError(f"the plan is not safe, which is a bug in symshape: {faults[0]}")
        return layout

    def _is_sized(self, size_of: Callable[[Size], int | None]) -> bool:
        return self.schedule.is_complete and None not in map(size_of, {size for _, size in self.schedule.all_sizes()})


def _sizes_of_the_greatest(scope: Scope, formula: Dim) -> Sizes | None:
    """Admitted sizes at which the formula is greatest; None if it has no bound, or none are found."""
    if isinstance(formula, int):
        return {}
    if (most := scope.most(formula)) is None:
        return None
    region = region_of(scope, formula.symbols)
    # A corner of the region usually reaches the bound, which spares loading a solver.
    corner = next((sizes for sizes in Sampler(region).samples(8) if holds(ge(formula, most), sizes)), None)
    return optimum(region, formula).sizes if corner is None and len(region.symbols) <= _MOST_SEARCHED else corner
