"""Operators that cut an axis, or extend it."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from symshape.rewrite.static.counts import Size, choose, clamped, either, equal, larger, less, quotient, room, smaller
from symshape.rewrite.static.emitter import Static, replaced, zero_of
from symshape.rewrite.static.operators.creation import steps_between
from symshape.rewrite.static.padded import Padded, padded
from symshape.rewrite.static.step import Step, handles


def window(x: Padded, axis: int, start: Size, size: Size, stride: Size = 1) -> Padded:
    if isinstance(start, int) and stride == 1:
        length = x.data.shape[axis]
        data = x.data.slice(axis, min(max(start, 0), length - 1), length)
        return padded(data, replaced(x.sizes, axis, size))
    return x.taken(axis, x.data.emit.iota(room(size)) * stride + start, size)


@handles("Slice", settings=1)
def slice_(step: Step, x: Padded, *_: Padded | None) -> Padded:
    starts = step.numbers(1)
    axes, strides = step.constants(3) or range(len(starts)), step.numbers(4) or [1] * len(starts)
    for start, end, axis, stride in zip(starts, step.numbers(2), axes, strides):
        axis %= x.rank
        length, far = x.sizes[axis], x.data.shape[axis] + 1
        is_backward = less(stride, 0)
        # With a negative stride, onnxruntime reads the largest integer as "to the front".
        end = choose(is_backward, choose(either(equal(end, 2**31 - 1), equal(end, 2**63 - 1)), -far, end), end)
        start, end, stride = (clamped(number, -far, far) for number in (start, end, stride))
        start, end = (choose(less(index, 0), index + length, index) for index in (start, end))
        # A start beyond the end gives nothing, so going forward it need not be cut to the length.
        start = choose(is_backward, clamped(start, 0, length - 1), larger(start, 0))
        end = choose(is_backward, clamped(end, -1, length - 1), smaller(end, length))
        x = window(x, axis, start, step.size(steps_between(start, end, stride), axis), stride)
    return x


@handles("Split", settings=1)
def split(step: Step, x: Padded, _: Padded | None = None) -> tuple[Padded, ...]:
    axis, count = step.axis(x), len(step.node.outputs)
    if not (sizes := step.numbers(1, "split")):
        length = x.sizes[axis]
        each = quotient(length + (count - 1), count)
        sizes = [*[each] * (count - 1), length - each * (count - 1)]
    return tuple(pieces(x, axis, sizes, lambda size, at: step.size(size, axis, at)))


def pieces(x: Padded, axis: int, sizes: Sequence[Size], settle: Callable[[Size, int], Size]) -> list[Padded]:
    found = []
    start: Size = 0
    for at, size in enumerate(sizes):
        size = settle(clamped(size, 0, x.data.shape[axis]), at)
        found.append(window(x, axis, start, size))
        start += size
    return found


@handles("Pad", settings=1)
def pad(step: Step, x: Padded, _: Padded, value: Padded | None = None, axes: Padded | None = None) -> Padded:
    pads, mode = step.numbers(1), step.attribute("mode", "constant")
    fill = value.data.reshape() if value and 0 not in value.sizes else zero_of(x.dtype)
    for axis, before, after in zip(step.constants(3) or range(x.rank), pads, pads[len(pads) // 2 :]):
        if before == 0 and after == 0:
            continue
        axis %= x.rank
        length = x.sizes[axis]
        size = step.size(length + before + after, axis)
        sources = step.emit.iota(room(size)) - before
        if mode == "constant":
            is_outside = (sources < 0) | ~(sources < length)
            x = x.taken(axis, sources, size)
            x = x._replace(data=is_outside.along(axis, x.rank).where(fill, x.data))
        else:
            # Negative pads crop the axis first, and the rest is copied from what is left.
            first = larger(-before, 0)
            left = larger(length - first + smaller(after, 0), 1)
            x = x.taken(axis, _copied(mode, sources - first, left) + first, size)
    return x


def _copied(mode: str, places: Static, length: Size) -> Static:
    if mode == "edge":
        return places.clamped(length)
    if mode == "wrap":
        return places % length
    period = larger(length * 2 - 2, 1)
    return (places % period).minimum((places * -1) % period)
