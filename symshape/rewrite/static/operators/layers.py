"""Softmax, normalisation, convolution, pooling and resizing, where an axis that they work along is padded."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from symshape.rewrite.graphs import operand
from symshape.rewrite.static.counts import Size, clamped, larger, product, quotient, room
from symshape.rewrite.static.emitter import Refusal, Static, extreme
from symshape.rewrite.static.operators.reductions import extremum, mean
from symshape.rewrite.static.padded import Padded, aligned, padded
from symshape.rewrite.static.step import Step, handles


@handles("Softmax", "LogSoftmax", "Hardmax")
def softmax(step: Step, x: Padded) -> tuple[Padded, ...]:
    # Before opset 13 it works on all the axes from the given one on.
    axes = [step.axis(x, -1)] if step.emit.opset >= 13 else range(step.axis(x, 1), x.rank)
    return step.again([x.masked(axes, -math.inf)], x.sizes)


@handles("LpNormalization")
def lp_normalization(step: Step, x: Padded) -> tuple[Padded, ...]:
    return step.again([x.masked([step.axis(x, -1)])], x.sizes)


def _normalized(step: Step, x: Padded, axes: Sequence[int], *, centred: bool = True) -> tuple[Static, Static, Static]:
    """The elements with mean 0 and variance 1; the mean; and the inverse of the deviation."""
    data, centre = x.data.widened(), mean(x, axes)
    data = data - centre if centred else data
    deviation = step.emit.apply("Sqrt", mean(Padded(data * data, x.sizes), axes) + step.attribute("epsilon", 1e-5))
    return (data / deviation).cast(x.dtype), centre, step.emit.apply("Reciprocal", deviation)


@handles("LayerNormalization", "RMSNormalization")
def layer_normalization(step: Step, x: Padded, scale: Padded, bias: Padded | None = None) -> tuple[Padded, ...]:
    axis = step.axis(x, -1)
    data, *moments = _normalized(step, x, range(axis, x.rank), centred=step.node.op_type == "LayerNormalization")
    data = data.cast(scale.dtype) * aligned(scale, x.sizes).data
    sizes = (*x.sizes[:axis], *[1] * (x.rank - axis))
    others = [
        Padded(each.cast(step.inferred(at)[0]) if step.wants(at) else each, sizes) for at, each in enumerate(moments, 1)
    ]
    return Padded(data + aligned(bias, x.sizes).data if bias else data, x.sizes), *others


@handles("InstanceNormalization")
def instance_normalization(step: Step, x: Padded, scale: Padded, bias: Padded) -> Padded:
    factor, offset = (each.resized(0, x.sizes[1]).data.along(1, x.rank) for each in (scale, bias))
    return Padded(_normalized(step, x, range(2, x.rank))[0] * factor + offset, x.sizes)


@handles("GlobalAveragePool", "GlobalMaxPool")
def global_pool(step: Step, x: Padded) -> Padded:
    axes = range(2, x.rank)
    data = extremum(x, axes, "ReduceMax") if "Max" in step.node.op_type else mean(x, axes).cast(x.dtype)
    return Padded(data, (*x.sizes[:2], *[1] * len(axes)))


@handles("Conv", "ConvTranspose", "MaxPool", "AveragePool")
def sliding_window(step: Step, x: Padded, *weights: Padded | None) -> Padded:
    """With the padding reset to what the operator itself pads with, each true window sees what it saw before."""
    op_type, count, policy = step.node.op_type, x.rank - 2, step.attribute("auto_pad", "NOTSET")
    strides, dilations = step.attribute("strides", [1] * count), step.attribute("dilations", [1] * count)
    filters: Any = weights and weights[0]
    # Each filter of a Conv makes a channel of its own, so data may decide how many there are.
    is_per_filter = op_type == "Conv" and step.attribute("group", 1) == 1
    if filters and (x.has_padding(1) or any(map(filters.has_padding, range(is_per_filter, x.rank)))):
        raise Refusal("data decides the size of its filters")
    if op_type == "AveragePool" and max(dilations) > 1:
        raise Refusal("its window is dilated, so it would read the padding")
    is_shifted = "SAME" in policy and (op_type != "Conv" or max(strides) > 1)
    if is_shifted or step.attribute("ceil_mode") or step.attribute("output_shape") or step.wants(1):
        raise Refusal(
            "where its windows lie, or how it counts them, depends on a size from data", "give it explicit pads"
        )
    kernel, pads = step.attribute("kernel_shape") or filters.sizes[2:], step.attribute("pads", [0] * 2 * count)
    extras = step.attribute("output_padding", [0] * count)

    def length(size: Size, at: int) -> Size:
        reach, added = (kernel[at] - 1) * dilations[at] + 1, (pads[at] + pads[count + at]) * (policy != "VALID")
        if op_type == "ConvTranspose":
            return (size - 1) * strides[at] + (reach + extras[at] - added)  # type: ignore[no-any-return]
        # onnxruntime's division truncates, where the window is longer than the axis.
        spare = size + (added - reach)
        moves = quotient(larger(spare, 0), strides[at]) - quotient(larger(-spare, 0), strides[at])
        return size if "SAME" in policy else larger(moves + 1, 0)

    # The padded tensor must hold one window, even where no true one does.
    least = [1 if op_type == "ConvTranspose" else (k - 1) * d + 1 for k, d in zip(kernel, dilations)]
    x_room = x.data.shape[2:]
    if any(own + pads[at] + pads[count + at] < least[at] for at, own in enumerate(x_room)) and "SAME" not in policy:
        raise Refusal("its window is longer than the bound of its input")
    data = x.masked(range(2, x.rank), extreme(x.dtype, highest=False) if op_type == "MaxPool" else None)
    channels: Any = filters.sizes[0] if op_type == "Conv" else step.inferred()[1][1] if weights else x.sizes[1]
    front: Any = (x.sizes[0], channels)
    operands = [data, filters.data] if filters else [data]
    operands += [bias.resized(0, channels).data for bias in weights[1:] if bias]
    result = step.again(operands, (*front, *[length(own, at) for at, own in enumerate(x_room)]))[0].data
    if op_type == "AveragePool" and not step.attribute("count_include_pad"):
        # The padding was counted, so divide by the share of each window that is true.
        ones = step.emit.tensor(1, x.dtype).expand((1, 1, *x_room))
        is_true = Padded(ones, (1, 1, *x.sizes[2:])).masked()
        shares = step.emit.op("AveragePool", [is_true], x.dtype, (1, 1, *result.shape[2:]), **step.node.attributes)
        result /= shares
    elif op_type == "AveragePool" and step.emit.opset >= 19:
        # From this opset on, onnxruntime cuts a window that is longer than the axis and its pads.
        spans = [clamped(size + pads[at] + pads[count + at], 1, kernel[at]) for at, size in enumerate(x.sizes[2:])]
        result *= step.emit.tensor(math.prod(kernel), x.dtype) / step.emit.tensor(product(spans), "int64").cast(x.dtype)
    return padded(result, step.sizes((*front, *[length(size, at) for at, size in enumerate(x.sizes[2:])])))


@handles("Resize", settings=2)
def resize(
    step: Step, x: Padded, roi: Padded | None = None, scales: Padded | None = None, sizes: Padded | None = None
) -> tuple[Padded, ...]:
    """A padded axis must stay as it is, or have each element repeated a whole number of times."""
    facts, node = step.padder.facts, step.node
    before, after = facts.dims(node.inputs[0]) or (), step.inferred()[1]
    axes = [axis % x.rank for axis in step.attribute("axes", range(x.rank))]
    kept = [axis for axis in range(x.rank) if x.has_padding(axis)]
    is_scaled = sizes is None or 0 in sizes.sizes
    factors: Any = dict(zip(axes, facts.tensor(operand(node, 2)).data or [None] * x.rank)) if is_scaled else {}
    is_plain = step.attribute("keep_aspect_ratio_policy", "stretch") == "stretch" and (
        step.attribute("coordinate_transformation_mode") != "tf_crop_and_resize" or not kept
    )
    new: list[Any] = [x.sizes[axis] if axis in kept else dim for axis, dim in enumerate(after)]
    repeated = [axis for axis in kept if _repeats(step, factors.get(axis))]
    for axis in repeated:
        x, new[axis] = x.extended(axis), x.sizes[axis] * int(factors[axis])
    if (
        not is_plain
        or any(before[axis] != after[axis] or factors.get(axis, 1) != 1 for axis in kept if axis not in repeated)
        or any(not isinstance(dim, int) for axis, dim in enumerate(after) if axis not in kept)
        or not all(isinstance(factor, float) for factor in factors.values())
    ):
        raise Refusal("it resizes an axis whose old or new size data decides")
    if len(kept) and step.attribute("mode", "nearest") != "nearest":
        x = x._replace(data=x.masked())  # An interpolation may give the next row a weight of 0.
    target = None if is_scaled else step.emit.vector([room(new[axis]) for axis in axes])
    operands = [x.data, roi and roi.exact(), scales and scales.exact(), target]
    return step.again(operands[:3] if is_scaled else operands, new)


def _repeats(step: Step, factor: object) -> bool:
    """Whether a Resize copies elements from places that do not depend on the length of the axis."""
    mapping = step.attribute("coordinate_transformation_mode", "half_pixel")
    is_nearest = step.attribute("mode", "nearest") == "nearest" and mapping in ("asymmetric", "half_pixel")
    return is_nearest and isinstance(factor, float) and factor > 1 and factor.is_integer()


@handles("GridSample")
def grid_sample(step: Step, x: Padded, grid: Padded) -> tuple[Padded, ...]:
    """Each point of the grid is sampled by itself."""
    if any(map(x.has_padding, range(2, x.rank))):
        raise Refusal("data decides the size of its image, and it would read the padding")
    points = grid.sizes[1:-1]
    return step.again([x.data, padded(grid.data, (x.sizes[0], *points, x.rank - 2)).masked()], (*x.sizes[:2], *points))


@handles("LSTM", "GRU", "RNN")
def recurrent(step: Step, x: Padded, *others: Padded | None) -> tuple[Padded, ...]:
    """The true length goes in as `sequence_lens`, so the padding is never read, in either direction."""
    weights, recurrences, bias, lengths, *states, peepholes = (*others, None, None, None, None, None)[:7]
    has_padded_weights = any(w and w.is_padded for w in (weights, recurrences, bias, peepholes))
    if step.attribute("layout") or x.has_padding(2) or has_padded_weights:
        raise Refusal("it has layout=1, or data decides the size of its weights")
    steps, batch, _ = x.sizes
    given = lengths.resized(0, batch).masked().cast("int64") if lengths else step.emit.tensor(steps, "int64")
    limits = given.minimum(room(steps)).maximum(0).expand([room(batch)]).cast("int32")
    initial = [each.resized(1, batch) if each else None for each in states]
    operands = [each.data if each else None for each in (x, weights, recurrences, bias, None, *initial, peepholes)]
    operands[4] = limits
    directions, hidden = 1 + (step.attribute("direction") == "bidirectional"), others[1].sizes[2]  # type: ignore[union-attr]
    last = (directions, batch, hidden)
    return step.again(operands[: 8 if step.node.op_type == "LSTM" else 6], (steps, *last), last, last)


@handles("DynamicQuantizeLinear")
def dynamic_quantize(step: Step, x: Padded) -> tuple[Padded, ...]:
    """Its range always includes 0."""
    return step.again([x.masked()], x.sizes, (), ())
