"""Hypotheses about what a loop carries. Each starts as "never changes", and weakens until a pass bears it out."""

from __future__ import annotations

from symshape.engine.frame import OpenFrame
from symshape.engine.joins import outer_bounds
from symshape.engine.op import Op
from symshape.engine.recurrences import Recurrence, multiplier, recurrence
from symshape.expr import Dim, Expr, Symbol, all_of, eq, ge, maximum, minimum, symbols_of
from symshape.ir import UNKNOWN, Axis, Sequence, Tensor, Value
from symshape.shapes import sequences

_MOST_WIDENINGS = 3
_MOST_DOUBLINGS = 64


class LoopVariable:
    """One size or element: `first + step*i` on entering iteration `i`, or with no `step`, anything within bounds."""

    def __init__(self, first: Dim, label: str, dtype: str | None = None) -> None:
        self.first = first
        self.label = label
        self.dtype = dtype  # Only an element has one.
        self.is_element = dtype is not None
        self.is_provisional = False  # The hypothesis holds only if adding to the element does not overflow.
        self.step: Dim | None = 0
        self.entered: Dim = first
        self.growth: tuple[Dim | None, Dim | None] = (None, None)
        self.limits: tuple[Dim | None, Dim | None] = (None, None)
        self.recurrence: Recurrence | None = None
        self.multiplier: int | None = None

    def enter(self, op: Op, iteration: Dim, *, bounded: bool) -> Dim:
        if (bounded or self.step is not None) and (exact := self._exact(op, iteration)) is not None:
            self.entered = exact
        else:
            low, high = self._bounds(op, iteration) if bounded else (None if self.is_element else 0, None)
            why = "it changes from one iteration to the next"
            self.entered = op.symbol(
                "data", low, high, why, f"in{self.label}", element=self.is_element, dtype=self.dtype
            )
        return self.entered

    def survives(self, frame: OpenFrame, iteration: Symbol, left: Dim) -> bool:
        """Whether the hypothesis holds after one more iteration. If not, it is weakened."""
        growth = frame.scope.simplify(left - self.entered)
        if self.step is None:
            self.growth, self.limits = outer_bounds(frame, growth, growth), outer_bounds(frame, left, left)
            (entered,) = symbols_of(self.entered)
            self.recurrence = recurrence(frame, entered, iteration, left)
            self.multiplier = None if self.is_element else multiplier(frame, entered, left)
        elif not frame.scope.equal(growth, self.step):
            self.step = frame.safe_outside(growth) if self.step == 0 and not frame.has_locals(growth) else None
            return False
        return True

    def suppose_no_overflow(self, inner: Op, left: Dim) -> None:
        """In a trial pass, take an element that grows by bounded steps for a counter. A hash is left to wrap."""
        frame, formula = inner.frame, inner.formula(left)
        growth = formula - self.entered
        self.is_provisional = (
            formula != left and frame.has_locals(left) and None not in outer_bounds(frame, growth, growth)
        )
        if self.is_provisional:
            frame.scope.learn(eq(left, formula))

    def assume_no_overflow(self, inner: Op, left: Dim) -> bool:
        """In the last pass, list what the trials supposed. False if the element is seen to overflow after all."""
        low, high = self.growth if self.step is None else (self.step, self.step)
        growth = inner.as_sizes((left,))[0] - self.entered
        return low is not None and high is not None and inner.proves(all_of(ge(growth, low), ge(high, growth)))

    def after(self, op: Op, trips: Dim) -> Dim | None:
        if (exact := self._exact(op, trips)) is not None:
            return exact
        low, high = self._bounds(op, trips)
        if self.is_element:
            return op.symbol(
                "data", low, high, "what the last iteration leaves", self.label, element=True, dtype=self.dtype
            )
        return op.data_size(0 if low is None else low, high, "what the last iteration leaves", label=self.label)

    def _exact(self, op: Op, trips: Dim) -> Dim | None:
        if self.step is not None:
            return self.first + self.step * trips
        return self.recurrence.after(op.scope, self.first, trips) if self.recurrence else None

    def _bounds(self, op: Op, trips: Dim) -> tuple[Dim | None, Dim | None]:
        (least_growth, most_growth), (least, most) = self.growth, self.limits
        lows: list[Dim] = [] if self.is_element else [0]
        highs: list[Dim] = []
        if least_growth is not None:
            lows.append(self.first + least_growth * trips)
        if most_growth is not None:
            highs.append(self.first + most_growth * trips)
        if least is not None:
            lows.append(least if op.proves(ge(trips, 1)) else minimum(self.first, least))
        if most is not None:
            highs.append(most if op.proves(ge(trips, 1)) else maximum(self.first, most))
        # If p + 1 grows at most k-fold in each iteration, it grows at most k**t-fold in t of them.
        most_trips = None if highs else op.scope.most(trips)
        if self.multiplier and most_trips is not None and 0 <= most_trips <= _MOST_DOUBLINGS:
            highs.append((self.first + 1) * self.multiplier**most_trips - 1)
        return op.simplify(maximum(*lows)) if lows else None, op.simplify(minimum(*highs)) if highs else None


class Carried:
    """One carried value: a variable for each dim, length and element, and a `template` for the rest."""

    def __init__(self, first: Value, position: int) -> None:
        self.template = first
        self.sizes: list[LoopVariable] = []
        self.elements: list[LoopVariable] = []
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

    def give_up(self) -> None:
        dtype = self.template.dtype if isinstance(self.template, Tensor) else None
        self.template, self.sizes, self.elements = UNKNOWN._replace(dtype=dtype), [], []

    def enter(self, op: Op, iteration: Dim, *, bounded: bool) -> Value:
        sizes, elements = (
            [variable.enter(op, iteration, bounded=bounded) for variable in s] for s in (self.sizes, self.elements)
        )
        return self._filled(sizes, list(elements))

    def after(self, op: Op, trips: Dim) -> Value:
        sizes = [size for variable in self.sizes if (size := variable.after(op, trips)) is not None]
        return self._filled(sizes, [variable.after(op, trips) for variable in self.elements])

    def survives(self, op: Op, frame: OpenFrame, iteration: Symbol, left: Value) -> bool:
        template = self.template
        if isinstance(template, Sequence) and isinstance(left, Sequence):
            return self._sequence_survives(op, frame, template, left) & self.sizes[0].survives(
                frame, iteration, left.length
            )
        if isinstance(template, Tensor) and template.dims is None:
            return True
        if (
            isinstance(template, Tensor)
            and isinstance(left, Tensor)
            and left.dims is not None
            and left.rank == template.rank
        ):
            survived = _all_survive(self.sizes, frame, iteration, left.dims)
            elements = _integers(left)
            if self.elements and (not survived or elements is None):
                self.elements = []
                return False
            for variable, element in zip(self.elements, elements or ()):
                variable.suppose_no_overflow(Op(frame, op.node, op.operands), element)
            return _all_survive(self.elements, frame, iteration, elements or ()) and survived
        if left != template:
            self.give_up()
        return left == template

    def assume_no_overflow(self, inner: Op, left: Value) -> bool:
        elements = _integers(left) if isinstance(left, Tensor) else None
        supposed = [(at, variable) for at, variable in enumerate(self.elements) if variable.is_provisional]
        return all(
            elements is not None and variable.assume_no_overflow(inner, elements[at]) for at, variable in supposed
        )

    def _sequence_survives(self, op: Op, frame: OpenFrame, template: Sequence, left: Sequence) -> bool:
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
        return self.template == template

    def _filled(self, sizes: list[Dim], elements: list[Dim | None]) -> Value:
        template = self.template
        if isinstance(template, Sequence):
            return template._replace(length=sizes[0])
        if isinstance(template, Tensor) and template.dims is not None:
            return Tensor(template.dtype, tuple(sizes), tuple(elements) if elements else None)
        return template


def _all_survive(variables: list[LoopVariable], frame: OpenFrame, iteration: Symbol, left: tuple[Dim, ...]) -> bool:
    # Every variable is tried, so that one pass weakens all that fail.
    return False not in [variable.survives(frame, iteration, dim) for variable, dim in zip(variables, left)]


def _integers(x: Tensor) -> tuple[Dim, ...] | None:
    found = tuple(element for element in x.data or () if isinstance(element, int | Expr))
    return found if x.data and len(found) == len(x.data) else None
