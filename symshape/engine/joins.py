"""Running alternatives, each in its own scope, and describing their results as one."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from symshape.engine.frame import OpenFrame
from symshape.engine.nesting import close_frame, open_frame
from symshape.engine.op import Op
from symshape.expr import Condition, Dim, Expr, all_of, eq, implies, maximum, negate, select, size_of
from symshape.ir import UNKNOWN, Axis, Element, Graph, Optional, Span, Tensor, Value
from symshape.ir import Sequence as SequenceValue
from symshape.result import Failure
from symshape.shapes import flat, spans
from symshape.solver import lower_bound, upper_bound

MOST_CASES = 16


class Arm(NamedTuple):
    """One of several alternatives, whose conditions exclude each other and cover every run."""

    condition: Condition
    graph: Graph
    run: Callable[[OpenFrame], Sequence[Value]]
    role: str = ""


class _Outcome(NamedTuple):
    condition: Condition
    frame: OpenFrame
    results: Sequence[Value]


def alternatives(op: Op, arms: Sequence[Arm], *, condition_is_visible: bool = True) -> list[Value]:
    """An arm that cannot run is no error: it makes its condition's being false a requirement."""
    outcomes: list[_Outcome] = []
    failures: list[tuple[Condition, Failure]] = []
    for arm in arms:
        condition = op.scope.simplify_condition(arm.condition)
        if condition is False:
            continue
        try:
            outcomes += _outcome(op, arm, condition)
        except Failure as error:
            failures.append((condition, error))
    if not outcomes:
        raise failures[0][1] if failures else Failure(op.place, op.operands, "none of its cases can occur")
    for condition, failure in failures:
        op.state("requirement", negate(condition), f"otherwise {failure.headline}: {failure.why}")
    _require_what_all_need(op, outcomes)
    for condition, frame, _ in outcomes:
        close_frame(op, frame, condition)
    joiner = _Joiner(op, outcomes, condition_is_visible)
    return [joiner.value(list(values), str(at)) for at, values in enumerate(zip(*[each.results for each in outcomes]))]


def _outcome(op: Op, arm: Arm, condition: Condition) -> list[_Outcome]:
    """There is none if the condition cannot hold."""
    run = op.frame.run
    older, frame = len(run.frames), open_frame(op, arm.graph, arm.role, None if condition is True else condition)
    try:
        return [_Outcome(condition, frame, arm.run(frame))] if frame.scope.feasible else []
    except Failure:
        frame.discard()
        if frame.shares_scope or not run.assumed_since(older):
            raise
    with run.strictly():
        return _outcome(op, arm, condition)


def outer_bounds(frame: OpenFrame, low: Dim | None, high: Dim | None) -> tuple[Dim | None, Dim | None]:
    """Bounds from inside a body, said without the symbols born there."""
    low = None if low is None else lower_bound(frame.scope, low, frame.is_local)
    high = None if high is None else upper_bound(frame.scope, high, frame.is_local)
    return None if low is None else frame.safe_outside(low), None if high is None else frame.safe_outside(high)


def _require_what_all_need(op: Op, outcomes: list[_Outcome]) -> None:
    for _, frame, _ in outcomes if len(outcomes) > 1 else ():
        for claim in frame.claims:
            if claim.kind == "requirement" and claim.learned and not frame.has_locals(claim.condition):
                others = (other.frame.scope for other in outcomes if other.frame is not frame)
                if all(scope.proves(claim.condition) and scope.is_defined(claim.condition) for scope in others):
                    op.state("requirement", claim.condition, claim.why, place=claim.place)


class _Joiner:
    def __init__(self, op: Op, outcomes: list[_Outcome], condition_is_visible: bool) -> None:
        self.op = op
        self.conditions = [outcome.condition for outcome in outcomes]
        self.frames = [outcome.frame for outcome in outcomes]
        self.condition_is_visible = condition_is_visible
        self.sizes: dict[Hashable, Dim] = {}

    def value(self, values: list[Value], label: str) -> Value:
        if len(values) == 1 and self.frames[0].shares_scope:
            return values[0]
        if len(tensors := [value for value in values if isinstance(value, Tensor)]) == len(values):
            return self._tensor(tensors, label)
        if len(sequences := [value for value in values if isinstance(value, SequenceValue)]) == len(values):
            return self._sequence(sequences, label)
        if len(optionals := [value for value in values if isinstance(value, Optional)]) == len(values):
            held = [each.value for each in optionals if each.present is not False] or [optionals[0].value]
            inner = self.value([held[0] if each.present is False else each.value for each in optionals], label)
            return Optional(inner, optionals[0].present if len({each.present for each in optionals}) == 1 else None)
        return values[0] if len(set(values)) == 1 else UNKNOWN

    def _tensor(self, tensors: list[Tensor], label: str) -> Tensor:
        dtype = next((x.dtype for x in tensors if x.dtype), None)
        ranks = {None if x.dims is None else x.rank for x in tensors}
        if None in ranks or len(ranks) > 1:
            cases = self._cases(tensors)
            if cases is None and all(x.dims is not None or x.cases for x in tensors):
                self.op.note("not_inferred", f"the rank of output {label} differs from case to case")
            return Tensor(dtype, None, cases=cases)
        columns = zip(*[x.shape for x in tensors])
        shape = tuple([self._dim(list(dims), f"{label}_{axis}") for axis, dims in enumerate(columns)])
        datas = [x.data for x in tensors if x.data is not None]
        if len(datas) == len(tensors) and len({x.dims for x in tensors}) > 1:
            return Tensor(dtype, shape, cases=self._cases(tensors))  # The shape of a tensor whose rank varies, say.
        data = tuple([self._element(list(each)) for each in zip(*datas)]) if len(datas) == len(tensors) else None
        if dtype == "bool" and data == (None,) and self.op.frame.reported:
            data = (self._flag([each[0] for each in datas], label),)
        span = None
        if (data is None or None in data) and dtype != "bool" and all(map(spans.is_informative, tensors)):
            ends = (Span(*outer_bounds(frame, *spans.span_of(x)[:2])) for frame, x in zip(self.frames, tensors))
            span = spans.known(spans.hull(ends))
        return Tensor(dtype, shape, data, span)

    def _cases(self, tensors: list[Tensor]) -> tuple[tuple[Condition, Tensor], ...] | None:
        cases = []
        for condition, frame, x in zip(self.conditions, self.frames, tensors):
            for inner, case in x.cases or ((True, x),):
                if case.dims is None or frame.has_locals(inner, *case.dims):
                    return None
                is_outer = case.data is not None and all(self._is_outer(frame, element) for element in case.data)
                cases.append((all_of(condition, inner), Tensor(case.dtype, case.dims, case.data if is_outer else None)))
        return tuple(cases) if self.condition_is_visible and len(cases) <= MOST_CASES else None

    def _sequence(self, sequences: list[SequenceValue], label: str) -> SequenceValue:
        dtype = next((each.dtype for each in sequences if each.dtype), None)
        length = self._dim([each.length for each in sequences], f"{label}_length")
        filled = [(frame, each.axes) for frame, each in zip(self.frames, sequences) if each.length != 0]
        known = [[Span(*outer_bounds(frame, *axis[:2])) for axis in axes] for frame, axes in filled if axes is not None]
        if not known or len(known) < len(filled) or len(set(map(len, known))) > 1:
            return SequenceValue(dtype, length)
        hulls = map(spans.hull, zip(*known))
        return SequenceValue(dtype, length, tuple(Axis(0 if h.low is None else h.low, h.high) for h in hulls))

    def _dim(self, dims: list[Dim], label: str) -> Dim:
        if (exact := self._exact(dims)) is not None:
            return exact
        key = tuple(dims)
        if key not in self.sizes:
            hull = spans.hull(Span(*outer_bounds(frame, dim, dim)) for frame, dim in zip(self.frames, dims))
            low = self.op.simplify(maximum(0 if hull.low is None else hull.low, 0))
            high = None if hull.high is None else self.op.simplify(hull.high)
            self.sizes[key] = self.op.data_size(low, high, f"{' or '.join(map(str, dims))}, by the branch", label=label)
        return self.sizes[key]

    def _exact(self, dims: list[Dim]) -> Dim | None:
        """One formula that is right in every arm."""
        dims = [min(dim, frame.scope.simplify(dim), key=frame.has_locals) for frame, dim in zip(self.frames, dims)]
        outer = [dim for frame, dim in zip(self.frames, dims) if not frame.has_locals(dim)]
        for candidate in sorted(dict.fromkeys(outer), key=size_of):
            if all(
                dim == candidate or (frame.scope.equal(candidate, dim) and frame.scope.is_defined(candidate))
                for frame, dim in zip(self.frames, dims)
            ):
                return candidate
        if len(outer) < len(dims) or not self.condition_is_visible:
            return None
        result = dims[-1]
        for condition, dim in zip(reversed(self.conditions[:-1]), reversed(dims[:-1])):
            result = select(condition, dim, result)
        return result

    def _element(self, elements: list[Element]) -> Element:
        if (dims := flat.integers(tuple(elements))) is not None:
            return self._exact(dims)
        return elements[0] if isinstance(elements[0], float) and len(set(map(repr, elements))) == 1 else None

    def _flag(self, elements: list[Element], label: str) -> Dim:
        """A boolean that some arms fix, as when `a and b` is an If; a loop's exit test depends on knowing which."""
        flag = self.op.symbol("data", 0, 1, "the value of a branch's output", label, element=True)
        for condition, element in zip(self.conditions, elements):
            if isinstance(element, int):
                self.op.fact(implies(condition, eq(flag, element)), "this branch gives a constant")
        return flag

    @staticmethod
    def _is_outer(frame: OpenFrame, element: Element) -> bool:
        return isinstance(element, int | float) or (isinstance(element, Expr) and not frame.has_locals(element))
