"""Hypotheses about what a loop carries. Each starts as "never changes", and weakens until a pass bears it out."""

from __future__ import annotations

from collections.abc import Mapping

from symshape.engine.frame import OpenFrame
from symshape.engine.joins import outer_bounds
from symshape.engine.op import Op
from symshape.engine.variables import LoopVariable
from symshape.expr import Dim, Expr, Symbol, all_of, eq, ge, substitute
from symshape.ir import UNKNOWN, Axis, Sequence, Tensor, Value
from symshape.result import settled
from symshape.shapes import sequences

_MOST_WIDENINGS = 3


class Carried:
    """One carried value: a variable for each dim, length and element, and a `template` for the rest."""

    def __init__(self, first: Value, position: int) -> None:
        self.first = self.template = first
        self.position = position
        self.sizes: list[LoopVariable] = []
        self.elements: list[LoopVariable] = []
        self.totals: dict[int, LoopVariable] = {}  # For a sequence, the sum of its items' lengths on an axis.
        self.changes_rank = False  # The first iteration does, and the template is the shape from then on.
        self.widenings = 0
        if isinstance(first, Tensor):
            self.template = Tensor(first.dtype, first.dims)
            self.sizes = [LoopVariable(dim, f"{position}_{axis}") for axis, dim in enumerate(first.dims or ())]
            elements = _integers(first) or ()
            self.elements = [
                LoopVariable(e, f"{position}_value{at or ''}", first.dtype or "int64") for at, e in enumerate(elements)
            ]
        elif isinstance(first, Sequence):
            self.sizes = [LoopVariable(first.length, f"{position}_length")]

    @property
    def variables(self) -> list[LoopVariable]:
        return [*self.sizes, *self.elements, *self.totals.values()]

    def give_up(self) -> None:
        dtype = self.template.dtype if isinstance(self.template, Tensor) else None
        self.template, self.changes_rank = UNKNOWN._replace(dtype=dtype), False
        self.sizes, self.elements, self.totals = [], [], {}

    def value(self, op: Op, trips: Dim, state: Mapping[LoopVariable, Dim], most: Mapping[LoopVariable, Dim]) -> Value:
        """After so many iterations. A total that `state` lacks may have a bound in `most`."""
        template, sizes = self.template, tuple([state[variable] for variable in self.sizes])
        if isinstance(template, Sequence):
            if self.totals and template.axes:
                exact, bounds = ({at: table.get(v) for at, v in self.totals.items()} for table in (state, most))
                axes = tuple(axis._replace(total=exact.get(at)) for at, axis in enumerate(template.axes))
                template = template._replace(axes=axes, most_totals=tuple(map(bounds.get, range(len(axes)))))
            return template._replace(length=sizes[0])
        if not isinstance(template, Tensor) or template.dims is None:
            return template
        if self.changes_rank and isinstance(self.first, Tensor):
            cases = ((eq(trips, 0), Tensor(template.dtype, self.first.dims)), (ge(trips, 1), template))
            return settled(op.scope, Tensor(template.dtype, None, cases=cases))
        return Tensor(template.dtype, sizes, tuple([state[variable] for variable in self.elements]) or None)

    def survives(self, op: Op, inner: Op, iteration: Symbol, left: Value) -> bool:
        template = self.template
        if isinstance(template, Sequence) and isinstance(left, Sequence):
            totals_survive = self._totals_survive(inner, iteration, left)
            items_survive = self._items_survive(op, inner.frame, template, left)
            return self.sizes[0].survives(inner, iteration, left.length) and items_survive and totals_survive
        if isinstance(template, Tensor) and template.dims is None:
            return True
        if isinstance(template, Tensor) and isinstance(left, Tensor) and left.dims is not None:
            if self.changes_rank:
                if left.rank == template.rank and inner.proves(all_of(*map(eq, left.dims, template.shape))):
                    return True
            elif left.rank == template.rank:
                return self._tensor_survives(inner, iteration, left)
            elif not inner.frame.has_locals(*(dims := [substitute(dim, {iteration: 0}) for dim in left.dims])):
                self.template = Tensor(template.dtype, tuple(map(inner.frame.safe_outside, dims)))
                self.changes_rank, self.sizes, self.elements = True, [], []
                return False
        if left != template:
            self.give_up()
        return left == template

    def assume_no_overflow(self, inner: Op, state: Mapping[LoopVariable, Dim], left: Value) -> bool:
        elements = _integers(left) if isinstance(left, Tensor) else None
        supposed = [(at, variable) for at, variable in enumerate(self.elements) if variable.is_provisional]
        return all(elements is not None and v.assume_no_overflow(inner, state[v], elements[at]) for at, v in supposed)

    def _tensor_survives(self, inner: Op, iteration: Symbol, left: Tensor) -> bool:
        survived = _all_survive(self.sizes, inner, iteration, left.shape)
        elements = _integers(left)
        if self.elements and (not survived or elements is None):
            self.elements = []
            return False
        for variable, element in zip(self.elements, elements or ()):
            variable.suppose_no_overflow(inner, element)
        return _all_survive(self.elements, inner, iteration, elements or ()) and survived

    def _items_survive(self, op: Op, frame: OpenFrame, template: Sequence, left: Sequence) -> bool:
        if left == template:
            return True
        ends = [outer_bounds(frame, axis.low, axis.high) for axis in left.axes or ()]
        axes = left.axes and tuple(Axis(0 if low is None else low, high) for low, high in ends)
        axes = sequences.axes_covering(op, template, Sequence(left.dtype, 1, axes))
        if axes != template.axes:
            self.widenings += 1
        if self.widenings > _MOST_WIDENINGS:
            axes = axes and tuple(old if old == new else Axis(0, None) for old, new in zip(template.axes or axes, axes))
        # A length of 1 only marks the template as having items; the variable has the real one.
        self.template = Sequence(template.dtype or left.dtype, 1, axes)
        if self.template != template and isinstance(self.first, Sequence):
            firsts = {at: sequences.total_of(self.first, at) for at, axis in enumerate(axes or ()) if not axis.uniform}
            self.totals = {
                at: self.totals.get(at) or LoopVariable(first, f"{self.position}_total{at}", hidden=True)
                for at, first in firsts.items()
                if first is not None
            }
        return self.template == template

    def _totals_survive(self, inner: Op, iteration: Symbol, left: Sequence) -> bool:
        sums = {at: summed for at in self.totals if (summed := sequences.total_of(left, at)) is not None}
        is_whole, self.totals = len(sums) == len(self.totals), {at: self.totals[at] for at in sums}
        return _all_survive(list(self.totals.values()), inner, iteration, tuple(sums.values())) and is_whole


def _all_survive(variables: list[LoopVariable], inner: Op, iteration: Symbol, left: tuple[Dim, ...]) -> bool:
    # Every variable is tried, so that one pass weakens all that fail.
    return False not in [variable.survives(inner, iteration, dim) for variable, dim in zip(variables, left)]


def _integers(x: Tensor) -> tuple[Dim, ...] | None:
    found = tuple(element for element in x.data or () if isinstance(element, int | Expr))
    return found if x.data and len(found) == len(x.data) else None
