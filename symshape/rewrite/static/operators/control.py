"""If, Loop and Scan. A tensor enters or leaves a body with room for its largest size, and with its true one."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any, NamedTuple

import onnx_ir as ir

from symshape.rewrite.static.counts import HIGHEST, Count, Flag, Size, both, either, ends, less, negated, room, smaller
from symshape.rewrite.static.emitter import MOST_ELEMENTS, Refusal, Static
from symshape.rewrite.static.loops import MOST_UNROLLED, loop, repeat
from symshape.rewrite.static.operators.layout import unsqueezed
from symshape.rewrite.static.padded import Padded, concatenated, padded
from symshape.rewrite.static.step import Item, Step, handles


class _Form(NamedTuple):
    """The least and the greatest size of each axis of a tensor. Where they differ, the size travels beside it."""

    ranges: tuple[tuple[int, int], ...]

    def packed(self, x: Padded) -> list[Static]:
        if x.rank != len(self.ranges):
            raise Refusal("the rank of a value depends on the branch or the trip")
        sizes = [x.data.emit.tensor(size, "int64") for size, (low, high) in zip(x.sizes, self.ranges) if low != high]
        return [x.data.resize([max(high, 1) for _, high in self.ranges]), *sizes]

    def unpacked(self, parts: Iterator[Static]) -> Padded:
        data = next(parts)
        return Padded(data, tuple([low if low == high else Count(next(parts), low, high) for low, high in self.ranges]))


def _form_of(*tensors: Padded) -> _Form:
    axes = [[end for size in sizes for end in ends(size)] for sizes in zip(*[x.sizes for x in tensors])]
    return _Form(tuple([(min(each), max(each)) for each in axes]))


def _packed(step: Step, forms: Sequence[_Form], tensors: Sequence[Padded]) -> list[Static]:
    """The overflow flag travels first."""
    flag = [step.emit.tensor(step.padder.overflow, "bool")] if step.padder.bounds else []
    return flag + [part for form, x in zip(forms, tensors) for part in form.packed(x)]


def _unpacked(step: Step, forms: Sequence[_Form], parts: Sequence[Static]) -> list[Padded]:
    remaining = iter(parts)
    if step.padder.bounds:
        step.padder.overflow = next(remaining)
    return [form.unpacked(remaining) for form in forms]


def _tensors(items: Sequence[Item]) -> list[Padded]:
    if not all(isinstance(item, Padded) for item in items):
        raise Refusal(
            "it passes on a sequence or an optional whose length depends on the run", "use a padded tensor in its place"
        )
    return items  # type: ignore[return-value]


def _branch(step: Step, flag: Flag, *sides: Callable[[], Sequence[Item]]) -> Sequence[Item]:
    if isinstance(flag, bool):
        return sides[not flag]()
    emit, padder, before = step.emit, step.padder, step.padder.overflow
    bodies, results, flags = [emit.new_body(), emit.new_body()], [], []
    for body, side in zip(bodies, sides):
        padder.overflow = before
        with emit.inside(body):
            results.append(side())
        flags.append(padder.overflow)
    # Two sequences of one length are joined item by item.
    lengths = [[len(item) if isinstance(item, list) else None for item in items] for items in results]
    flat = [[x for item in items for x in (item if isinstance(item, list) else [item])] for items in results]
    tensors = flat if lengths[0] == lengths[1] else list(map(_tensors, results))
    forms = list(map(_form_of, *tensors))
    for body, own, padder.overflow in zip(bodies, tensors, flags):
        with emit.inside(body):
            emit.give(parts := _packed(step, forms, own) or [emit.tensor(0, "int64")])
    joined = emit.node("If", [flag], [(x.dtype, x.shape) for x in parts], then_branch=bodies[0], else_branch=bodies[1])
    found = iter(_unpacked(step, forms, joined))
    return [type(item)(next(found) for _ in item) if isinstance(item, list) else next(found) for item in results[0]]


def _flag(step: Step, value: ir.Value, x: Padded) -> Flag:
    known = step.padder.facts.integers(value)
    return bool(known[0]) if known and isinstance(known[0], int) else x.data.resize([1] * x.rank).reshape()


@handles("If", always=True)
def branch(step: Step, condition: Padded) -> tuple[Item, ...]:
    node, padder = step.node, step.padder
    sides = [step.attribute(role) for role in ("then_branch", "else_branch")]
    if any(padder.facts.frame(body) is None for body in sides):
        raise Refusal("runtimes differ on whether one of its branches can run")
    flag = _flag(step, node.inputs[0], condition)  # type: ignore[arg-type]
    return tuple(_branch(step, flag, *[lambda body=body: padder.run(body, []) for body in sides]))


class _Iteration:
    """A body that runs again and again, on the values that it carries."""

    def __init__(self, step: Step, initial: Sequence[Item], parameters: Sequence[ir.Value]) -> None:
        self.step, self.initial, self.parameters = step, list(initial), parameters

    def forms(self) -> list[_Form]:
        """A carried value enters a trip or leaves the loop, so the bounds at those two places cover it."""
        padder, forms = self.step.padder, []
        for x, *places in zip(_tensors(self.initial), self.parameters, self.step.node.outputs):
            shapes: list[Any] = [padder.facts.dims(value) for value in places]
            if any(dims is None or len(dims) != x.rank for dims in shapes):
                raise Refusal(f"no one rank is known for {places[0].name!r}, which it carries", "explain")
            ranges = []
            for axis, size in enumerate(x.sizes):
                most = max(ends(size)[1], *[padder.most(value, axis) for value in places])
                if most > MOST_ELEMENTS:
                    raise Refusal(f"axis {axis} of {places[0].name!r}, which it carries, has no bound", "bound")
                ranges.append((most if all(dims[axis] == size for dims in shapes) else 0, most))
            forms.append(_Form(tuple(ranges)))
        # Whatever is carried beyond the body's parameters keeps its shape.
        return forms + [_form_of(x) for x in _tensors(self.initial[len(forms) :])]

    def packed(self, forms: Sequence[_Form], items: Sequence[Item]) -> list[Static]:
        fitted = []
        for x, form in zip(_tensors(items), forms):
            sizes = [self.step.padder.limited(size, high) for size, (_, high) in zip(x.sizes, form.ranges)]
            fitted.append(Padded(x.data, (*sizes, *x.sizes[len(sizes) :])))
        return _packed(self.step, forms, fitted)

    def stacking(self, trips: int, trip: Callable[[Static, list[Item]], Sequence[Item]]) -> list[Item]:
        """The last carried values, and then the stack of each further value that a trip gives."""
        step, count = self.step, len(self.initial)
        if any(isinstance(item, list) for item in self.initial):
            return self._unrolled(trips, trip)
        forms, row_forms = self.forms(), list[_Form]()

        def packed_trip(number: Static, state: list[Static]) -> tuple[list[Static], list[Static]]:
            results = trip(number, [*_unpacked(step, forms, state)])
            rows = _tensors(results[count:])
            row_forms[:] = row_forms or map(_form_of, rows)
            return self.packed(forms, results[:count]), [p for f, x in zip(row_forms, rows) for p in f.packed(x)]

        state, stacks = repeat(step.emit, trips, self.packed(forms, self.initial), packed_trip)
        remaining, rows = iter(stacks), []
        for form in row_forms:
            # Every trip gives the same sizes.
            data = next(remaining)
            sizes = [low if low == high else Count(next(remaining).take(0), low, high) for low, high in form.ranges]
            rows.append(Padded(data, (trips, *sizes)))
        return [*_unpacked(step, forms, state), *rows]

    def _unrolled(self, trips: int, trip: Callable[[Static, list[Item]], Sequence[Item]]) -> list[Item]:
        """Each trip may then have a sequence of another length."""
        emit, state, rows = self.step.emit, self.initial, []
        if trips > MOST_UNROLLED:
            raise Refusal(f"it carries a sequence through {trips:,} trips, and at most {MOST_UNROLLED:,} are unrolled")
        for number in range(trips):
            results = trip(emit.tensor(number, "int64"), state)
            state = list(results[: len(state)])
            rows.append([unsqueezed(x, [0]) for x in _tensors(results[len(state) :])])
        return [*state, *[concatenated(column, 0, (trips, *column[0].sizes[1:])) for column in zip(*rows)]]


@handles("Loop", always=True)
def loop_(step: Step, limit: Padded | None, condition: Padded | None = None, *initial: Item) -> tuple[Item, ...]:
    emit, padder, node, body = step.emit, step.padder, step.node, step.attribute("body")
    has_rows = len(node.outputs) > len(initial)
    if padder.facts.frame(body) is None:
        if any(map(step.wants, range(len(initial), len(node.outputs)))) or padder.facts.bodies_that_run(node):
            raise Refusal("it never runs, and runtimes differ on what it gives then")
        return initial
    trips: Size = step.numbers(0)[0] if limit else HIGHEST
    starts = _flag(step, node.inputs[1], condition) if condition else True  # type: ignore[arg-type]
    most = min(ends(trips)[1], padder.most(body.inputs[0], 0, element=True) + 1)
    most = min(most, padder.most(node.outputs[-1], 0)) if has_rows else most
    iteration = _Iteration(step, initial, body.inputs[2:])

    def trip(number: Static, state: Sequence[Item]) -> list[Any]:
        """Whether to go on, and the body's other outputs."""
        given = [number, emit.tensor(True, "bool")]
        shaped = [padded(x.reshape(*(padder.facts.dims(value) or ()))) for x, value in zip(given, body.inputs)]  # type: ignore[arg-type]
        again, *results = padder.run(body, [*shaped, *state])
        return [_flag(step, body.outputs[0], again), *results]  # type: ignore[arg-type]

    never_breaks = body.outputs[0] is body.inputs[1] or padder.facts.integers(body.outputs[0]) == (1,)
    if isinstance(trips, int) and trips == most > 0 and starts is True and never_breaks:
        return tuple(iteration.stacking(trips, lambda number, state: trip(number, state)[1:]))
    if has_rows or emit.unroll:
        if most > MOST_ELEMENTS:
            raise Refusal("its trip count has no bound", "bound")
        return _with_all_trips(iteration, trips, max(most, 1), starts, trip)
    forms = iteration.forms()

    def packed_trip(number: Static, going: Static, state: list[Static]) -> tuple[Static, list[Static], list[Static]]:
        again, *results = trip(number, _unpacked(step, forms, state))
        following = iteration.packed(forms, results)
        # After an overflow the condition is computed from cut tensors, and might never become false.
        return emit.tensor(both(again, negated(padder.overflow)), "bool"), following, []

    state = loop(emit, trips, starts, iteration.packed(forms, initial), packed_trip)[0]
    return tuple(_unpacked(step, forms, state))


def _with_all_trips(
    iteration: _Iteration, trips: Size, most: int, starts: Flag, trip: Callable[[Static, Sequence[Item]], list[Any]]
) -> tuple[Item, ...]:
    """A constant number of trips, of which those that the original would not make do nothing."""
    step, count = iteration.step, len(iteration.initial)
    emit = step.emit
    # Whether the loop is still going, and how many trips it has made, are carried too.
    counters = [padded(emit.tensor(starts, "bool")), padded(emit.tensor(0, "int64"))]
    extended = _Iteration(step, [*_tensors(iteration.initial), *counters], iteration.parameters)

    def maybe_trip(number: Static, state: list[Any]) -> Sequence[Item]:
        rows: list[Padded] = []

        def made() -> list[Item]:
            again, *results = trip(number, state[:count])
            rows.extend(_tensors(results[count:]))
            return [*results[:count], padded(emit.tensor(again, "bool")), padded(number + 1), *rows]

        def skipped() -> list[Item]:
            empty = [[size if isinstance(size, int) else 0 for size in x.sizes] for x in rows]
            zeros = [emit.zeros([room(size) for size in sizes], x.dtype) for x, sizes in zip(rows, empty)]
            return [*state, *[Padded(data, tuple(sizes)) for data, sizes in zip(zeros, empty)]]

        return _branch(step, state[count].data & (number < trips), made, skipped)

    results = _tensors(extended.stacking(most, maybe_trip))
    going, made = results[count].data, Count(results[count + 1].data, 0, most)
    if step.padder.bounds:
        step.padder.overflow = either(step.padder.overflow, both(going, less(most, trips)))
    return *results[:count], *[x.resized(0, made) for x in results[count + 2 :]]


@handles("Scan", always=True)
def scan(step: Step, *operands: Padded) -> tuple[Item, ...]:
    emit, padder, body = step.emit, step.padder, step.attribute("body")
    if padder.facts.frame(body) is None:
        raise Refusal("it never runs, and runtimes differ on what it gives then")
    count = len(operands) - step.attribute("num_scan_inputs")

    def setting(name: str, at: int) -> int:
        return step.attribute(name)[at] if name in step.node.attributes else 0

    def flipped(x: Padded, is_backward: int) -> Padded:
        return x.taken(0, emit.iota(room(x.sizes[0])) * -1 + (x.sizes[0] - 1), x.sizes[0]) if is_backward else x

    sources = []
    for at, x in enumerate(operands[count:]):
        axis = setting("scan_input_axes", at) % x.rank
        x = x.transposed([axis, *[other for other in range(x.rank) if other != axis]])
        sources.append(flipped(x, setting("scan_input_directions", at)))
    trips = reduce(smaller, [x.sizes[0] for x in sources])

    def trip(number: Static, state: Sequence[Item]) -> list[Any]:
        return [True, *padder.run(body, [*state, *[Padded(x.data.take(number), x.sizes[1:]) for x in sources]])]

    iteration = _Iteration(step, operands[:count], body.inputs[:count])
    if isinstance(trips, int) and trips:
        results: Any = iteration.stacking(trips, lambda number, state: trip(number, state)[1:])
    else:
        results = list(_with_all_trips(iteration, trips, room(trips), True, trip))
    for at, x in enumerate(results[count:]):
        axis, x = setting("scan_output_axes", at) % x.rank, flipped(x, setting("scan_output_directions", at))
        results[count + at] = x.transposed([*range(1, axis + 1), 0, *range(axis + 1, x.rank)])
    return tuple(results)
