"""Loops, by induction.

Each carried size has a hypothesis that is true on entering iteration 0. A trial pass assumes them all at iteration `i`,
and weakens those that it cannot prove at `i + 1`. Once none is weakened, they hold of every iteration. The trials are
thrown away, and one last pass is reported.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from symshape.engine.carried import Carried
from symshape.engine.frame import OpenFrame
from symshape.engine.joins import outer_bounds
from symshape.engine.nesting import open_frame, propagate_claim
from symshape.engine.op import Op
from symshape.expr import (
    Condition,
    Dim,
    Symbol,
    all_of,
    eq,
    ge,
    le,
    maximum,
    minimum,
    select,
    substitute_condition,
    symbols_of,
)
from symshape.ir import UNKNOWN, Axis, Tensor, Value
from symshape.ir import Sequence as SequenceValue
from symshape.result import Failure
from symshape.solver import upper_bound

# Each level of nesting multiplies the passes, so loops nested deeper than this get one pass and carry unknown shapes.
DEEPEST_INDUCTION = 4
_MOST_TRIALS = 12


class Step(NamedTuple):
    """What one iteration gives."""

    again: Condition | None  # Whether another may follow; None if that is not known.
    carried: Sequence[Value]
    emitted: Sequence[Value]


class LoopResult(NamedTuple):
    trips: Dim
    carried: list[Value]
    emitted: list[SequenceValue] | None  # One item an iteration; None if the body never runs.


# Given a frame for the body, the iteration's number and the carried values, it calls `forward.run_graph`.
Iterate = Callable[[OpenFrame, Dim, list[Value]], Step]


class _Pass(NamedTuple):
    frame: OpenFrame
    iteration: Symbol
    step: Step


def loop(
    op: Op,
    role: str,
    limit: Dim | None,
    starts: Condition | None,
    carried: Sequence[Value],
    iterate: Iterate,
    *,
    may_ignore_exit: bool = False,
) -> LoopResult:
    """Run the body `role` at most `limit` times, and not at all unless `starts`, which is None if not known."""
    limit = None if limit is None else op.simplify(maximum(limit, 0))
    runs = all_of(starts is None or starts, limit is None or ge(limit, 1))
    states = [Carried(value, position) for position, value in enumerate(carried)]
    try:
        if op.decide(runs) is not False:
            trial = _find_invariants(op, role, limit, runs, states, iterate)
            trips = _count_trips(op, limit, starts, trial, may_ignore_exit)
            if op.decide(ge(trips, 1)) is False:  # An assumption on the trip count may say so.
                return LoopResult(0, list(carried), None)
            final = _run_pass(op, role, trips, ge(trips, 1), states, iterate, bounded=True)
            lost = [not _settle_overflow(op, final, trips, *pair) for pair in zip(states, final.step.carried)]
            if trial is not None and any(lost):
                trial.frame.discard()
                plain = [
                    x._replace(data=None) if drop and isinstance(x, Tensor) else x for x, drop in zip(carried, lost)
                ]
                return loop(op, role, limit, starts, plain, iterate, may_ignore_exit=may_ignore_exit)
            _keep(op, final, trips)
            emitted = [_per_iteration(final.frame, value, trips) for value in final.step.emitted]
            return LoopResult(trips, [state.after(op, trips) for state in states], emitted)
    except Failure as failure:
        # Every hypothesis is true of the first iteration, so that one fails.
        if starts is None or op.decide(runs) is True:
            raise
        op.state("requirement", eq(select(runs, 1, 0), 0), f"otherwise {failure.headline}: {failure.why}")
    return LoopResult(0, list(carried), None)


def stacked(op: Op, looped: LoopResult, position: int, axis: int = 0) -> Tensor:
    """What the iterations emitted, stacked along a new axis."""
    if looped.emitted is None:
        op.note("not_inferred", "the loop never runs, and runtimes differ on the shape of what it would have emitted")
        return UNKNOWN
    items = looped.emitted[position]
    if items.axes is None:
        return Tensor(items.dtype, None)
    why = "the dim that every iteration emits"
    dims = [
        a.low if a.uniform else op.data_size(a.low, a.high, why, label=f"out{position}_{i}")
        for i, a in enumerate(items.axes)
    ]
    ran = ge(looped.trips, 1)
    if not all(isinstance(dim, int) for dim in dims) and not op.assume(
        ran, "runtimes differ on a loop with no trips", learn=False
    ):
        dims = [dim if isinstance(dim, int) else select(ran, dim, 0) for dim in dims]
    dims.insert(op.axis(axis, len(dims) + 1), looped.trips)
    return Tensor(items.dtype, tuple(dims))


def _find_invariants(
    op: Op, role: str, limit: Dim | None, runs: Condition, states: list[Carried], iterate: Iterate
) -> _Pass | None:
    depth = sum(frame.role == role for frame in op.frame.lineage())
    for _ in range(_MOST_TRIALS if depth < DEEPEST_INDUCTION else 0):
        trial = _run_pass(op, role, limit, runs, states, iterate, bounded=False)
        trial.frame.discard()
        survived = [s.survives(op, trial.frame, trial.iteration, left) for s, left in zip(states, trial.step.carried)]
        if all(survived):
            return trial
    op.note("not_inferred", "no invariant was found for what the loop carries")
    for state in states:
        state.give_up()
    return None


def _run_pass(
    op: Op, role: str, limit: Dim | None, guard: Condition, states: list[Carried], iterate: Iterate, *, bounded: bool
) -> _Pass:
    frame = open_frame(op, op.node.operator.bodies[role], role, guard)
    inner = Op(frame, op.node, op.operands)
    try:
        number = inner.symbol(
            "data", 0, None if limit is None else limit - 1, "the iteration's number", "i", element=True
        )
        (iteration,) = number.symbols
        frame.run.origins[iteration] = frame.run.origins[iteration]._replace(counts="iteration")
        return _Pass(
            frame, iteration, iterate(frame, number, [s.enter(inner, number, bounded=bounded) for s in states])
        )
    except Failure:
        frame.discard()
        raise


def _count_trips(
    op: Op, limit: Dim | None, starts: Condition | None, trial: _Pass | None, may_ignore_exit: bool
) -> Dim:
    most, exact = limit, False
    if trial is not None and (again := trial.step.again) is not None:
        frame, iteration, _ = trial
        exact = frame.scope.proves(again)
        going_on = frame.scope.supposing(again)
        # If iteration i goes on only when i <= last, the one after that is the final one.
        last = upper_bound(going_on, iteration.expr, frame.is_local) if going_on.feasible else -1
        if last is not None and not exact and not may_ignore_exit:
            most = maximum(frame.safe_outside(last) + 2, 1)
            most = most if limit is None else minimum(limit, most)
            exact = frame.scope.supposing(le(iteration.expr, last)).proves(again) or not going_on.feasible
    if exact and most is not None and starts is not None:
        return op.simplify(select(starts, most, 0))
    least = 0 if starts is None else op.simplify(select(starts, 1 if limit is None else minimum(limit, 1), 0))
    origins, age = op.frame.run.origins, op.frame.run.pool.next_age
    most = None if most is None else op.simplify(most)
    trips = op.data_size(least, most, "how many times the body runs", label="trips")
    origins.update({s: origins[s]._replace(counts="trips") for s in symbols_of(trips) if s.age == age})
    return trips


def _settle_overflow(op: Op, final: _Pass, trips: Dim, state: Carried, left: Value) -> bool:
    """Whether a value's elements may be kept: they cannot overflow, or the trip count or a size assumes as much."""
    claims = final.frame.claims
    stated, count = {claim.condition for claim in claims}, len(claims)
    if not state.assume_no_overflow(Op(final.frame, op.node, op.operands), left):
        return False
    counted = symbols_of(trips, *[symbol.upper for symbol in symbols_of(trips)])
    data = set(filter(op.is_element, counted))
    return all(claim.condition in stated or data & claim.condition.symbols for claim in claims[count:])


def _keep(op: Op, final: _Pass, trips: Dim) -> None:
    """Report the pass. A claim about iteration `i` is also stated for the first and last, which may imply it."""
    frame, iteration, _ = final
    op.frame.children.append(frame)
    for claim in frame.claims:
        if claim.kind != "user" and [s for s in symbols_of(claim.condition) if frame.is_local(s)] == [iteration]:
            for number in (0, trips - 1):
                instance = substitute_condition(claim.condition, {iteration: number})
                if not isinstance(instance, bool):
                    propagate_claim(op, frame, claim._replace(condition=instance), ge(trips, 1))
            if op.scope.supposing(ge(trips, 1)).proves(claim.condition):
                continue
        propagate_claim(op, frame, claim, ge(trips, 1))


def _per_iteration(frame: OpenFrame, value: Value, trips: Dim) -> SequenceValue:
    if not isinstance(value, Tensor) or value.dims is None:
        return SequenceValue(value.dtype if isinstance(value, Tensor) else None, trips)
    ends = [
        outer_bounds(frame, dim, dim) if frame.has_locals(dim) else (frame.safe_outside(dim),) * 2 for dim in value.dims
    ]
    return SequenceValue(value.dtype, trips, tuple(Axis(0 if low is None else low, high) for low, high in ends))
