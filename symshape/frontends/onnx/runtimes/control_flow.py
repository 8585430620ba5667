"""Calls, If, Loop, Scan and SequenceMap: kernels whose graph attributes arrive as callable bodies."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import onnx

from symshape.frontends.onnx.runtimes.kernels.table import axis_of, need, scalar
from symshape.runtime.interface import Array, Kernel, Value

_MOST_TRIPS = 10_000


@dataclass(frozen=True)
class Body:
    graph: onnx.GraphProto
    run: Callable[[Sequence[Value]], list[Value]]


class EmptyStack:
    """Stands for what no trips stacked, until the observer has had its say on the dims."""

    def __init__(self, declared: onnx.ValueInfoProto, axis: int) -> None:
        tensor = declared.type.tensor_type
        shape = [max(dim.dim_value, 0) for dim in tensor.shape.dim]
        shape.insert(axis if axis >= 0 else len(shape) + 1 + axis, 0)
        self.guess: Array = np.zeros(shape, onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type or 1))


def call(*operands: Value, body: Body) -> tuple[Value, ...]:
    omitted = [None] * (len(body.graph.input) - len(operands))
    return tuple(body.run([*operands, *omitted]))


def if_(condition: Array, *, then_branch: Body, else_branch: Body) -> tuple[Value, ...]:
    return tuple((then_branch if scalar(condition) else else_branch).run(()))


def loop(limit: Array | None = None, condition: Array | None = None, *state: Value, body: Body) -> tuple[Value, ...]:
    # onnxruntime gives the counter and the first condition the rank that the body declares.
    counter_shape, condition_shape = ([1] * len(x.type.tensor_type.shape.dim) for x in body.graph.input[:2])
    going = np.full(condition_shape, True if condition is None else scalar(condition))
    carried, trips = len(state), list[list[Value]]()
    while scalar(going) and (limit is None or len(trips) < scalar(limit)):
        if len(trips) == _MOST_TRIPS:
            raise TimeoutError(f"it was still going after {_MOST_TRIPS} trips")
        going, *results = body.run([np.full(counter_shape, len(trips), np.int64), going, *state])
        state = tuple(results[:carried])
        trips.append(results[carried:])
    scanned = body.graph.output[1 + carried :]
    return *state, *(_stacked([trip[k] for trip in trips], declared, 0) for k, declared in enumerate(scanned))


def scan(
    *values: Array,
    body: Body,
    num_scan_inputs: int,
    scan_input_axes: Sequence[int] = (),
    scan_input_directions: Sequence[int] = (),
    scan_output_axes: Sequence[int] = (),
    scan_output_directions: Sequence[int] = (),
) -> tuple[Value, ...]:
    def entry(entries: Sequence[int], index: int) -> int:
        return entries[index] if entries else 0

    carried = len(values) - num_scan_inputs
    state, trips = list(values[:carried]), []
    sources = [
        np.moveaxis(x, axis_of(entry(scan_input_axes, k), x.ndim), 0)[:: -1 if entry(scan_input_directions, k) else 1]
        for k, x in enumerate(values[carried:])
    ]
    need(len({len(source) for source in sources}) == 1, "the scanned inputs differ in length")
    for step in range(len(sources[0])):
        results = body.run([*state, *(source[step, ...] for source in sources)])
        need(all(old.shape == new.shape for old, new in zip(state, results)), "a state variable changed its shape")
        state = results[:carried]
        trips.append(results[carried:])
    stacks = []
    for k, declared in enumerate(body.graph.output[carried:]):
        slices = [trip[k] for trip in trips][:: -1 if entry(scan_output_directions, k) else 1]
        stacks.append(_stacked(slices, declared, entry(scan_output_axes, k)))
    return *state, *stacks


def sequence_map(first: list[Array], *others: Value, body: Body) -> tuple[Value, ...]:
    need(all(len(x) == len(first) for x in others if isinstance(x, list)), "the sequences differ in length")
    trips = [body.run([x[k] if isinstance(x, list) else x for x in (first, *others)]) for k in range(len(first))]
    return tuple([trip[k] for trip in trips] for k in range(len(body.graph.output)))


def _stacked(slices: Sequence[Array], declared: onnx.ValueInfoProto, axis: int) -> Array | EmptyStack:
    return np.stack(slices, axis) if slices else EmptyStack(declared, axis)


CONTROL_FLOW: dict[str, Kernel] = {"If": if_, "Loop": loop, "Scan": scan, "SequenceMap": sequence_map}
