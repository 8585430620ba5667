"""Gathers and scatters. An index in the padding is moved into range, and an update there goes to a spare row."""

from __future__ import annotations

import math

from symshape.rewrite.static.counts import Flag, Size, room
from symshape.rewrite.static.emitter import Refusal, Static, replaced
from symshape.rewrite.static.loops import repeat
from symshape.rewrite.static.padded import Padded, padded
from symshape.rewrite.static.step import Step, handles

_COMBINERS = ("Update", "Add", "Sub", "Mul", "Div", "Min", "Max")


def _in_range(indices: Static, size: Size | Static, length: int | Static) -> Static:
    return indices.cast("int64").counted_from_front(size).clamped(length)


def _coordinates(x: Padded, first: int, indices: Padded) -> tuple[Static, int]:
    """Those of GatherND and ScatterND, in range, and the axis after the last one that they index."""
    count, emit = indices.sizes[-1], x.data.emit
    if not isinstance(count, int) or not count:
        raise Refusal("its indices do not have a constant number of coordinates, of at least 1")
    end = first + count
    return _in_range(indices.data, emit.vector(x.sizes[first:end]), emit.vector(x.data.shape[first:end])), end


@handles("Gather", may_fail=True)
def gather(step: Step, x: Padded, indices: Padded) -> tuple[Padded, ...]:
    axis = step.axis(x)
    at = _in_range(indices.data, x.sizes[axis], x.data.shape[axis])
    return step.again([x.data, at], replaced(x.sizes, axis, *indices.sizes))


@handles("GatherElements", may_fail=True)
def gather_elements(step: Step, x: Padded, indices: Padded) -> Padded:
    axis = step.axis(x)
    data = x.data.resize(replaced(indices.data.shape, axis, x.data.shape[axis]))
    return Padded(data.take_along(_in_range(indices.data, x.sizes[axis], data.shape[axis]), axis), indices.sizes)


@handles("GatherND", may_fail=True)
def gather_nd(step: Step, x: Padded, indices: Padded) -> tuple[Padded, ...]:
    batch = step.attribute("batch_dims", 0)
    x = padded(x.data, (*indices.sizes[:batch], *x.sizes[batch:]))
    at, end = _coordinates(x, batch, indices)
    return step.again([x.data, at], (*indices.sizes[:-1], *x.sizes[end:]))


@handles("ScatterND", may_fail=True)
def scatter_nd(step: Step, x: Padded, indices: Padded, updates: Padded) -> Padded:
    at, end = _coordinates(x, 0, indices)
    data, padding = x.data, indices.padding()
    if not isinstance(padding, bool):
        data = data.resize(replaced(data.shape, 0, data.shape[0] + 1))
        at = padding.where(step.emit.vector([x.data.shape[0], *[0] * (end - 1)]), at)
    new = updates.data.resize((*at.shape[:-1], *data.shape[end:]))
    return padded(step.again([data, at, new], data.shape)[0].data, x.sizes)


@handles("ScatterElements", "Scatter", may_fail=True)
def scatter_elements(step: Step, x: Padded, indices: Padded, updates: Padded) -> Padded:
    axis = step.axis(x)
    data, at = _with_spare_row(x, indices.data, indices.padding(), axis)
    return padded(data.put_along(at, updates.data.resize(at.shape), axis, step.attribute("reduction", "none")), x.sizes)


def _with_spare_row(x: Padded, indices: Static, padding: Flag, axis: int) -> tuple[Static, Static]:
    """The data, at least as long as the indices on the other axes, and the indices."""
    length = x.data.shape[axis]
    at = _in_range(indices, x.sizes[axis], length)
    if not isinstance(padding, bool):
        at, length = padding.where(length, at), length + 1
    return x.data.resize(replaced(list(map(max, x.data.shape, at.shape)), axis, length)), at


@handles(*[f"Scatter{form}{name}" for form in ("", "Elements") for name in _COMBINERS], domain="symshape", always=True)
def own_scatter(step: Step, x: Padded, indices: Padded, updates: Padded, given: Padded | None = None) -> Padded:
    axis, name = step.constants(3)[0] % x.rank if given else step.axis(x), step.node.op_type.removeprefix("Scatter")
    at, padding = indices.data, indices.padding()
    if name.startswith("Elements"):
        new = updates.data.resize(at.shape)
    else:
        # Each index stands for a whole slice, so it is repeated over the other axes.
        shape = replaced(x.data.shape, axis, at.size)
        new = updates.data.resize(replaced(x.data.shape, axis, *at.shape)).reshape(*shape)
        padding = padding if isinstance(padding, bool) else padding.expand(at.shape).along(axis, x.rank)
        at = at.along(axis, x.rank).expand(shape)
    data, at = _with_spare_row(x, at, padding, axis)
    return padded(_combined(data, at, new, axis, name.removeprefix("Elements")), x.sizes)


def _combined(data: Static, at: Static, updates: Static, axis: int, combiner: str) -> Static:
    if combiner == "Update":
        return data.put_along(at, updates, axis)
    if combiner == "Div":
        return _divided(data, at, updates, axis)
    dtype, data, updates = data.dtype, data.widened() if data.is_float else data, updates.widened()
    updates = (updates * -1 if combiner == "Sub" else updates).cast(data.dtype)
    result = data.put_along(at, updates, axis, "add" if combiner == "Sub" else combiner.lower())
    if data.is_float and combiner in ("Min", "Max"):
        # NaN wins, but onnxruntime's scatter lets a later number replace it.
        old, new = (data.emit.apply("IsNaN", each).cast("int32") for each in (data, updates))
        result = (old.put_along(at, new, axis, "max") > 0).where(math.nan, result)
    return result.cast(dtype)


def _divided(data: Static, at: Static, updates: Static, axis: int) -> Static:
    """ONNX has no such reduction, and a product of the divisors may overflow. So each trip applies one slice."""
    dtype = data.dtype
    data, updates = (each if dtype == "uint64" else each.widened() for each in (data, updates))

    def trip(number: Static, state: list[Static]) -> tuple[list[Static], list[Static]]:
        places, divisors = (each.take(number.reshape(1), axis) for each in (at, updates))
        old = state[0].take_along(places, axis)
        if data.is_float:
            new = old / divisors
        else:
            is_minus_one = divisors.equals(-1) if dtype != "uint64" else divisors.equals(0)
            new = old / (divisors.equals(0) | is_minus_one).where(1, divisors)
            new = new if dtype == "uint64" else is_minus_one.where(old * -1, new)
        return [state[0].put_along(places, new, axis)], []

    return repeat(data.emit, room(at.shape[axis]), [data], trip)[0][0].cast(dtype)
