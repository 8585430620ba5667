"""Loops, by induction.

Each carried size has a hypothesis that is true on entering iteration 0. A trial pass assumes them all at iteration `i`,
and weakens those that it cannot prove at `i + 1`. Once none is weakened, they hold of every iteration. The trials are
thrown away, and one last pass is reported.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from symshape.engine.carried import Carried
from symshape.engine.invariants import Invariants
from symshape.engine.joins import outer_bounds
from symshape.engine.nesting import open_frame, propagate_claim
from symshape.engine.op import Op
from symshape.engine.recurrences import sum_of_shares
from symshape.engine.variables import OPEN, Ends, LoopVariable, within_ends
from symshape.expr import (
    Condition,
    Dim,
    Symbol,
    all_of,
    eq,
    ge,
    le,
    lt,
    maximum,
    minimum,
    ne,
    negate,
    select,
    substitute,
    substitute_condition,
    symbols_of,
)
from symshape.ir import UNKNOWN, Axis, Tensor, Value
from symshape.ir import Sequence as SequenceValue
from symshape.result import Claim, Failure
from symshape.shapes.sequences import any_item
from symshape.solver import Scope

# Each level of nesting multiplies the passes, so loops nested deeper than this get one pass and carry unknown shapes.
DEEPEST_INDUCTION = 4
_MOST_TRIALS = 16


class Step(NamedTuple):
    """What one iteration gives."""

    again: Condition | None  # Whether another may follow; None if that is not known.
    carried: Sequence[Value]
    emitted: Sequence[Value]


class LoopResult(NamedTuple):
    trips: Dim
    carried: list[Value]
    emitted: list[SequenceValue] | None  # One item an iteration; None if the body never runs.


# Given an `op` in the body's frame, the iteration's number and the carried values, it calls `forward.run_graph`.
Iterate = Callable[[Op, Dim, list[Value]], Step]


class _Pass(NamedTuple):
    inner: Op  # The loop's node, in the body's frame.
    iteration: Symbol
    step: Step
    state: dict[LoopVariable, Dim]  # What it was entered with.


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
    run, older, kept = op.frame.run, len(op.frame.run.frames), len(op.frame.children)
    try:
        if op.decide(runs) is not False:
            trial = _find_hypotheses(op, role, limit, runs, states, iterate)
            variables = [v for state in states for v in state.variables]
            found = trial and Invariants(trial.inner, trial.iteration, trial.step.again, variables, may_ignore_exit)
            trips = _count_trips(op, limit, starts, found)
            if op.decide(ge(trips, 1)) is False:  # An assumption on the trip count may say so.
                return LoopResult(0, list(carried), None)
            final = _run_pass(op, role, trips, all_of(ge(trips, 1), runs), states, iterate, trial)
            lost = [not _settle_overflow(final, trips, *pair) for pair in zip(states, final.step.carried)]
            if trial is not None and any(lost):
                trial.inner.frame.discard()
                plain = [
                    x._replace(data=None) if drop and isinstance(x, Tensor) else x for x, drop in zip(carried, lost)
                ]
                return loop(op, role, limit, starts, plain, iterate, may_ignore_exit=may_ignore_exit)
            if trial is not None and not _settle_assumptions(op, trial, final):
                op.fail("its invariants rest on an assumption that does not hold")
            _bound_by_shares(final, states)
            _keep(op, final, trips)
            emitted = [_per_iteration(op, final, value, trips) for value in final.step.emitted]
            unrun = op.scope if starts is None else op.scope.supposing(negate(runs))
            # A runtime may delete a loop that feeds no output, so that one need not end.
            by_test = not op.is_dead and (limit is None or op.proves(lt(trips, limit)))
            after = _state_after(op, trips, states, trial, lambda v: v.on_exit if by_test else v.limits, unrun)
            return LoopResult(trips, [state.value(op, trips, *after) for state in states], emitted)
    except Failure as failure:
        # The assumptions of a pass are listed only once it is kept.
        if run.assumed_since(older) and len(op.frame.children) == kept:
            run.frames[older].discard()
            with run.strictly():
                return loop(op, role, limit, starts, carried, iterate, may_ignore_exit=may_ignore_exit)
        # Every hypothesis is true of the first iteration, so that one fails.
        if starts is None:
            runs = all_of(runs, ne(op.symbol("data", 0, 1, "whether its body runs", element=True), 0))
        if op.decide(runs) is True:
            raise
        op.state("requirement", eq(select(runs, 1, 0), 0), f"otherwise {failure.headline}: {failure.why}")
    return LoopResult(0, list(carried), None)


def stacked(op: Op, looped: LoopResult, position: int, axis: int = 0) -> Tensor:
    """What the iterations emitted, stacked along a new axis."""
    if looped.emitted is None:
        op.note("not_inferred", "the loop never runs, and runtimes differ on the shape of what it would have emitted")
        return UNKNOWN
    item = any_item(op, looped.emitted[position], "the dim that every iteration emits", f"out{position}_")
    if item.dims is None:
        return item
    dims = list(item.dims)
    ran = ge(looped.trips, 1)
    if not all(isinstance(dim, int) for dim in dims) and not op.assume(
        ran, "runtimes differ on a loop with no trips", learn=False
    ):
        dims = [dim if isinstance(dim, int) else select(ran, dim, 0) for dim in dims]
    dims.insert(op.axis(axis, len(dims) + 1), looped.trips)
    return Tensor(item.dtype, tuple(dims))


def _find_hypotheses(
    op: Op, role: str, limit: Dim | None, runs: Condition, states: list[Carried], iterate: Iterate
) -> _Pass | None:
    depth = sum(frame.role == role for frame in op.frame.lineage())
    for _ in range(_MOST_TRIALS if depth < DEEPEST_INDUCTION else 0):
        trial = _run_pass(op, role, limit, runs, states, iterate, None)
        trial.inner.frame.discard()
        survived = [s.survives(op, trial.inner, trial.iteration, left) for s, left in zip(states, trial.step.carried)]
        if all(survived):
            return trial
    op.note("not_inferred", "no invariant was found for what the loop carries")
    for state in states:
        state.give_up()
    return None


def _run_pass(
    op: Op, role: str, limit: Dim | None, guard: Condition, states: list[Carried], iterate: Iterate, trial: _Pass | None
) -> _Pass:
    """A trial pass, or given the trial that bore out the hypotheses, the last pass."""
    frame = open_frame(op, op.node.operator.bodies[role], role, guard)
    inner = Op(frame, op.node, op.operands)
    try:
        number = inner.symbol(
            "data", 0, None if limit is None else limit - 1, "the iteration's number", "i", element=True
        )
        (iteration,) = number.symbols
        frame.run.origins[iteration] = frame.run.origins[iteration]._replace(counts="iteration")
        most: dict[LoopVariable, Dim] = {}
        if trial is None:
            state = {v: v.suppose(inner, number) for each in states for v in each.variables}
        else:
            state, most = _state_after(inner, number, states, trial, lambda v: v.going_on, inner.scope, inside=True)
        step = iterate(inner, number, [each.value(inner, number, state, most) for each in states])
        return _Pass(inner, iteration, step, state)
    except Failure:
        frame.discard()
        raise


def _state_after(
    op: Op,
    trips: Dim,
    states: list[Carried],
    trial: _Pass | None,
    last: Callable[[LoopVariable], Ends],
    unrun: Scope,
    *,
    inside: bool = False,
) -> tuple[dict[LoopVariable, Dim], dict[LoopVariable, Dim]]:
    """The value of each variable after so many iterations, and an upper bound for each hidden one that has none."""
    state, most = dict[LoopVariable, Dim](), dict[LoopVariable, Dim]()
    renamed: dict[Symbol, Dim] = {} if trial is None else {trial.iteration: trips}
    born: set[Symbol] = set()
    for v in sorted([v for each in states for v in each.variables], key=lambda v: v.supply is not None):
        stock = v.supply and substitute(v.supply.stock, renamed)
        ends = OPEN if isinstance(v.step, int) else v.bounds(op.scope, trips, last(v), unrun)
        if stock is not None:
            # A reader can find each input of the body, but the node may leave an output unnamed.
            ends = v.supplied(op.scope, ends, stock, () if inside else born)
        if (value := v.exact(op.scope, trips)) is not None:
            if v.step is not None if inside else not op.is_dead:
                op.fact(within_ends(value, ends), "the loop's exit test bounds it")
        elif v.is_hidden:
            most |= {} if ends[1] is None else {v: ends[1]}
            continue
        else:
            age, is_fixed = op.frame.run.pool.next_age, inside and ends[0] is not None and ends[0] == ends[1]
            value = ends[0] if is_fixed else v.entering(op, *ends) if inside else v.leaving(op, *ends)
            assert value is not None
            born.update(symbol for symbol in symbols_of(value) if symbol.age >= age)
            if v.supply and stock is not None and not inside:
                relation = eq if v.supply.is_conserved else le
                op.fact(relation(value + stock, v.supply.total), "one size grows by what another loses")
        state[v] = value
        renamed |= dict.fromkeys(symbols_of(v.entered) if v.step is None else (), value)
    return state, most


def _count_trips(op: Op, limit: Dim | None, starts: Condition | None, found: Invariants | None) -> Dim:
    most, exact = found.most_trips() if found else (None, False)
    if most is None:
        most = limit
    else:
        needs_floor = exact or starts is None or not op.scope.supposing(starts).proves(ge(most, 1))
        most = maximum(most, int(needs_floor))
        most = most if limit is None else minimum(limit, most)
    if exact and most is not None and starts is not None:
        return op.simplify(select(starts, most, 0))
    least = 0 if starts is None else op.simplify(select(starts, 1 if limit is None else minimum(limit, 1), 0))
    origins, age = op.frame.run.origins, op.frame.run.pool.next_age
    most = None if most is None else op.simplify(most)
    trips = op.data_size(least, most, "how many times the body runs", label="trips")
    origins.update({s: origins[s]._replace(counts="trips") for s in symbols_of(trips) if s.age == age})
    return trips


def _settle_overflow(final: _Pass, trips: Dim, state: Carried, left: Value) -> bool:
    """Whether a value's elements may be kept: they cannot overflow, or the trip count or a size assumes as much."""
    claims = final.inner.frame.claims
    stated, count = {claim.condition for claim in claims}, len(claims)
    if not state.assume_no_overflow(final.inner, final.state, left):
        return False
    if any(variable.bounds_trips for variable in state.elements):
        return True
    counted = symbols_of(trips, *[symbol.upper for symbol in symbols_of(trips)])
    data = set(filter(final.inner.is_element, counted))
    return all(claim.condition in stated or data & claim.condition.symbols for claim in claims[count:])


def _settle_assumptions(op: Op, trial: _Pass, final: _Pass) -> bool:
    """List in the last pass all that the trial assumed. False if that cannot be done, or the first iteration breaks it.

    The last pass knows more, so it may have found an assumption false, or folded constants where the trial needed one.
    """
    made, listed = ([c for c in each.inner.frame.claims if c.kind == "assumption"] for each in (trial, final))
    free = {symbol: v for v in final.state if v.step is None for symbol in symbols_of(v.entered)}
    first: dict[Symbol, Dim] = {s: v.first for s, v in free.items()} | {trial.iteration: 0}
    renamed: dict[Symbol, Dim] = {s: final.state[v] for s, v in free.items()} | {trial.iteration: final.iteration.expr}
    if any(op.decide(substitute_condition(claim.condition, first)) is False for claim in made):
        return False
    needed = [claim for claim in made if not final.inner.proves(substitute_condition(claim.condition, renamed))]
    lacking = Counter(map(_source, needed)) - Counter(map(_source, listed))
    return all(
        not any(map(trial.inner.frame.is_local, claim.condition.symbols.difference(renamed)))
        and final.inner.assume(substitute_condition(claim.condition, renamed), claim.why, learn=False)
        for claim in needed
        if _source(claim) in lacking
    )


def _source(claim: Claim) -> tuple[str | None, str]:
    return claim.place and claim.place.label, claim.why


def _bound_by_shares(final: _Pass, states: list[Carried]) -> None:
    """What an iteration adds and what those before it added are parts of the same whole."""
    for state, left in zip(states, final.step.carried):
        for v, dim in zip(state.sizes, left.dims or ()) if isinstance(left, Tensor) else ():
            if v.shared is not None:
                most = v.first + v.shared.over(final.iteration.expr + 1)
                final.inner.fact(le(dim, most), "each iteration adds another part")


def _keep(op: Op, final: _Pass, trips: Dim) -> None:
    """Report the pass. A claim about iteration `i` is also stated for the first and last, which may imply it."""
    frame, iteration = final.inner.frame, final.iteration
    op.frame.adopt(op.node, frame)
    for claim in frame.claims:
        if claim.kind != "user" and [s for s in symbols_of(claim.condition) if frame.is_local(s)] == [iteration]:
            for number in (0, trips - 1):
                instance = substitute_condition(claim.condition, {iteration: number})
                if not isinstance(instance, bool):
                    propagate_claim(op, frame, claim._replace(condition=instance), ge(trips, 1))
            if op.scope.supposing(ge(trips, 1)).proves(claim.condition):
                continue
        propagate_claim(op, frame, claim, ge(trips, 1))


def _per_iteration(op: Op, final: _Pass, value: Value, trips: Dim) -> SequenceValue:
    if not isinstance(value, Tensor) or value.dims is None:
        return SequenceValue(value.dtype if isinstance(value, Tensor) else None, trips)
    frame, axes, most = final.inner.frame, [], []
    for dim in value.dims:
        low, high = outer_bounds(frame, dim, dim) if frame.has_locals(dim) else (frame.safe_outside(dim),) * 2
        summed = sum_of_shares(final.inner, frame.scope, final.iteration, dim)
        axes.append(Axis(0 if low is None else low, high, summed and summed.exact(op.scope, trips)))
        most.append(summed and summed.over(trips))
    return SequenceValue(value.dtype, trips, tuple(axes), most_totals=tuple(most))
