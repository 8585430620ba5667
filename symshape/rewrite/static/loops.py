"""Branches and loops of the new model."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from symshape.rewrite.static.counts import Flag
from symshape.rewrite.static.emitter import Emitter, Operand, Refusal, Static

MOST_UNROLLED = 1000

# From the trip's number and the state, it gives the next state and the rows to stack.
Trip = Callable[[Static, list[Static]], tuple[Sequence[Static], Sequence[Static]]]


def repeat(
    emit: Emitter, trips: int, state: Sequence[Static], trip: Trip, few: int = 1
) -> tuple[list[Static], list[Static]]:
    """A Loop with a constant trip count, or up to `few` copies of its body. Gives the last state and the stacks."""
    if trips > few and not emit.unroll:
        return loop(emit, trips, True, state, lambda number, going, now: (going, *trip(number, now)))
    if trips > MOST_UNROLLED:
        raise Refusal(f"it needs {trips:,} trips, and at most {MOST_UNROLLED:,} are unrolled", "bound")
    rows = []
    for number in range(trips):
        state, row = trip(emit.tensor(number, "int64"), list(state))
        rows.append([x.reshape(1, *x.shape) for x in row])
    return list(state), [emit.concat(column, 0) for column in zip(*rows)]


def loop(
    emit: Emitter,
    trips: Operand,
    starts: Flag,
    state: Sequence[Static],
    trip: Callable[[Static, Static, list[Static]], tuple[Static, Sequence[Static], Sequence[Static]]],
) -> tuple[list[Static], list[Static]]:
    """`trip` also takes and gives whether to go on. It may stack rows only if all of a constant `trips` are made."""
    number, going = emit.declared("trip", "int64", ()), emit.declared("going", "bool", ())
    carried = [emit.declared("carried", x.dtype, x.shape) for x in state]
    with emit.inside(body := emit.new_body([number, going, *carried])):
        again, following, rows = trip(number, going, carried)
        emit.give([again, *following, *rows])
    types = [(x.dtype, x.shape) for x in state] + [(x.dtype, (trips, *x.shape)) for x in rows]
    operands = [emit.tensor(trips, "int64"), emit.tensor(starts, "bool"), *state]
    results = emit.node("Loop", operands, types, body=body)  # type: ignore[arg-type]
    return results[: len(state)], results[len(state) :]
