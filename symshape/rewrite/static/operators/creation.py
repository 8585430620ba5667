"""Operators that read a shape, or make a tensor from sizes."""

from __future__ import annotations

from symshape.rewrite.static.counts import LOWEST, Count, Flag, Size, choose, larger, less, product, quotient, room
from symshape.rewrite.static.emitter import Emitter
from symshape.rewrite.static.padded import Padded, padded
from symshape.rewrite.static.step import Step, handles


@handles("Shape", domain="symshape", always=True)
@handles("Shape")
def shape(step: Step, x: Padded) -> Padded:
    return padded(step.emit.vector(x.sizes[step.attribute("start") : step.attribute("end")]))


@handles("Size")
def size(step: Step, x: Padded) -> Padded:
    return padded(step.emit.tensor(product(x.sizes), "int64"))


@handles("ConstantOfShape", settings=0)
def constant_of_shape(step: Step, _: Padded) -> tuple[Padded, ...]:
    sizes = step.sizes(step.numbers(0))
    return step.again([step.emit.vector([room(size) for size in sizes])], sizes)


@handles("EyeLike")
def eye_like(step: Step, x: Padded) -> tuple[Padded, ...]:
    return step.again([x.data], x.sizes)


def steps_between(start: Size, end: Size, stride: Size) -> Size:
    """`len(range(start, end, stride))`."""
    is_backward = less(stride, 0)
    distance = choose(is_backward, start - end, end - start)
    if not isinstance(distance, int) and distance.low == LOWEST:
        low, high = choose(is_backward, end, start), choose(is_backward, start, end)
        return choose(less(low, high), _steps_far_apart(distance.emit, low, high, is_backward, stride), 0)
    distance = larger(distance, 0)
    if stride in (1, -1):
        return distance
    steps = quotient(larger(distance - 1, 0), larger(choose(is_backward, -stride, stride), 1)) + 1
    return choose(less(0, distance), steps, 0)


def _steps_far_apart(emit: Emitter, low: Size, high: Size, is_backward: Flag, stride: Size) -> Size:
    """`high - low` may wrap, so each end is divided by itself, and the remainders add up to two steps."""
    if stride in (1, -1):
        return larger(high - low, 0)
    a, b, by = (emit.tensor(x, "int64") for x in (low, high, larger(choose(is_backward, -stride, stride), 1)))
    whole_a, whole_b = a / by, b / by
    rest_a, rest_b = a - whole_a * by, b - whole_b * by
    more = (rest_b > rest_a).cast("int64") + (rest_b.maximum(0) - by > rest_a).cast("int64")
    return Count(whole_b - whole_a + more, 0)


@handles("Range", settings=0)
def arange(step: Step, *operands: Padded) -> Padded:
    emit = step.emit
    start, end, stride = (x.data.reshape() for x in operands)
    if not start.is_float:
        first, last, by = (step.numbers(position)[0] for position in range(3))
        count = step.size(steps_between(first, last, by), 0)
        return Padded((emit.iota(room(count)) * by + first).cast(start.dtype), (count,))
    # As onnxruntime does, count in float64, and add the stride again and again.
    exact = emit.apply("Ceil", (end.cast("float64") - start.cast("float64")) / stride.cast("float64"))
    count = step.size(Count((exact > 0).where(exact.minimum(2.0**62), 0).cast("int64"), 0, 2**62), 0)
    return Padded(emit.iota(room(count)).equals(0).where(start, stride).cumsum(), (count,))


@handles("OneHot", settings=1)
def one_hot(step: Step, indices: Padded, _: Padded, values: Padded) -> Padded:
    axis = step.attribute("axis", -1) % (indices.rank + 1)
    depth = step.size(step.numbers(1)[0], axis)
    chosen = (indices.masked() if indices.data.is_float else indices.data).cast("int64")
    chosen = chosen.counted_from_front(depth).reshape(*chosen.shape[:axis], 1, *chosen.shape[axis:])
    is_hot = chosen.equals(step.emit.iota(room(depth)).along(axis, chosen.rank))
    sizes = (*indices.sizes[:axis], depth, *indices.sizes[axis:])
    return Padded(is_hot.where(values.data.take(1), values.data.take(0)), sizes)
