"""Reductions, running sums and rankings. The padding is reset to something that cannot change the result."""

from __future__ import annotations

import math
from collections.abc import Sequence

from symshape.rewrite.static.counts import larger, product, room, smaller
from symshape.rewrite.static.emitter import Static, extreme, replaced
from symshape.rewrite.static.padded import Padded, padded, reshaped
from symshape.rewrite.static.step import Step, handles

_IDENTITIES = {
    **dict.fromkeys(("ReduceSum", "ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceSumSquare"), 0),
    "ReduceProd": 1,
}


def mean(x: Padded, axes: Sequence[int]) -> Static:
    """Over the true elements, in a dtype wide enough for their sum. With none it is 0, as in onnxruntime."""
    data = x.masked(axes)
    total = (data.widened() if data.is_float else data.cast("int64")).reduce("ReduceSum", axes)
    return total / x.data.emit.tensor(larger(product(x.sizes[axis] for axis in axes), 1), "int64").cast(total.dtype)


def extremum(x: Padded, axes: Sequence[int], op_type: str) -> Static:
    identity = extreme(x.dtype, highest=op_type == "ReduceMin")
    data = x.masked(axes, identity)
    if not data.is_float:
        return data.reduce(op_type, axes)
    # onnxruntime starts from the first element, so a NaN counts there and nowhere else.
    is_nan = data.emit.apply("IsNaN", data)
    starts_with_nan = is_nan.resize([1 if axis in axes else length for axis, length in enumerate(data.shape)])
    return starts_with_nan.where(math.nan, is_nan.where(identity, data).reduce(op_type, axes))


@handles(*_IDENTITIES, "ReduceMax", "ReduceMin", "ReduceMean", "ReduceLogSumExp", settings=1)
def reduce(step: Step, x: Padded, _: Padded | None = None) -> Padded | tuple[Padded, ...]:
    op_type, axes = step.node.op_type, [axis % x.rank for axis in step.constants(1, "axes")]
    if not x.rank or (not axes and step.attribute("noop_with_empty_axes")):
        return step.again([x.data], x.sizes)
    axes = sorted(set(axes) or range(x.rank))
    if not any(map(x.has_padding, axes)):
        data = x.data.reduce(op_type, axes)
    elif op_type == "ReduceMean":
        data = mean(x, axes).cast(x.dtype)
    elif op_type in ("ReduceMax", "ReduceMin"):
        data = extremum(x, axes, op_type)
    else:
        data = x.masked(axes, _IDENTITIES.get(op_type, extreme(x.dtype, highest=False))).reduce(op_type, axes)
    return _reduced(step, x, data, axes)


def _reduced(step: Step, x: Padded, data: Static, axes: Sequence[int]) -> Padded:
    kept = Padded(data, tuple([1 if axis in axes else size for axis, size in enumerate(x.sizes)]))
    others = [size for axis, size in enumerate(x.sizes) if axis not in axes]
    return kept if step.attribute("keepdims", 1) else reshaped(kept, others)


@handles("ArgMax", "ArgMin")
def arg_extremum(step: Step, x: Padded) -> Padded:
    """The padding repeats the last true element, so it wins only where that one does, whatever the ties and NaN."""
    axis = step.axis(x)
    last = larger(x.sizes[axis] - 1, 0)
    found = step.again([x.extended(axis).data], replaced(x.sizes, axis, 1), keepdims=1)[0].data
    return _reduced(step, x, found.minimum(last) if x.has_padding(axis) else found, [axis])


@handles("CumSum", "CumProd")
def cumulative(step: Step, x: Padded, axis: Padded) -> tuple[Padded, ...]:
    data = x.masked(fill=int(step.node.op_type == "CumProd")) if step.attribute("reverse") else x.data
    return step.again([data, axis.data], x.sizes)


@handles("TopK", settings=1)
def top_k(step: Step, x: Padded, _: Padded) -> tuple[Padded, ...]:
    """The padding ranks last, or ties with what does. A tie goes to the lower index, which is the true element."""
    axis, largest = step.axis(x, -1), bool(step.attribute("largest", 1))
    (wanted,) = step.numbers(1)
    size = step.size(smaller(wanted, x.data.shape[axis]), axis)
    data, sizes = x.masked([axis], extreme(x.dtype, highest=not largest)), replaced(x.sizes, axis, size)
    if data.is_float and not largest and x.has_padding(axis):
        # onnxruntime ranks NaN above infinity. Other runtimes may not, so the padding is NaN only where it must be.
        has_nan = step.emit.apply("IsNaN", data).any([axis])
        data = x.masked([axis], has_nan.where(math.nan, step.emit.tensor(math.inf, x.dtype)))
    if isinstance(size, int) and not x.has_padding(axis):
        return step.again([data, step.emit.vector([room(size)])], sizes, sizes)
    return tuple([padded(each, sizes) for each in data.top(min(room(size), data.shape[axis]), axis, largest=largest)])
