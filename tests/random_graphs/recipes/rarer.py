"""Rarer operators and attributes. Those without a kernel here run in onnxruntime, which makes this family slow."""

import numpy as np
from onnx import TensorProto

from ..grower import FLOAT, INT64, NUMBERS
from ..inputs import SYMBOLS
from .layout import partner
from .numbers import as_scalar, dim, join, number, size
from .ranges import carry
from .windows import geometry, image, per_axis


def floats(g, *dims):
    """A new input; None stands for any symbol."""
    return g.input(FLOAT, [g.one_of(*SYMBOLS) if length is None else length for length in dims])


def run_time_axes(g):
    g.since(18)
    x, axes = g.tensor(NUMBERS), join(g, [g.input(INT64, [1]) if g.chance(0.6) else number(g)])
    match g.rng.randrange(5):
        case 0:
            return g.op(g.one_of("Squeeze", "Unsqueeze"), x, axes)
        case 1:
            return g.op("Slice", x, size(g, -2, 2), size(g, -2, 4), axes)
        case 2:
            return g.op("Pad", x, [g.rng.randint(-1, 2), 1], None, axes)
        case 3:
            return g.op("CumSum", x, as_scalar(g, axes))
    return g.op(g.one_of("ReduceSum", "ReduceMax"), x, axes, keepdims=g.one_of(0, 1))


def activate(g):
    x = g.tensor((FLOAT,)) if g.chance(0.5) else g.cast(carry(g), FLOAT)
    if g.chance(0.3):
        return g.op(g.one_of("PRelu", "Mean", "Sum", "Pow"), x, partner(g, x))
    y = g.op(g.one_of("Sigmoid", "Tanh", "Relu", "Softmax", "Hardmax", "HardSigmoid", "Exp", "Dropout", "Cos"), x)
    return g.op(g.one_of("NonZero", "Unique"), g.cast(y, INT64))


def twiddle_bits(g):
    g.since(18)
    x = carry(g)
    y = g.op("BitwiseNot", x) if g.chance(0.2) else g.op(f"Bitwise{g.one_of('And', 'Or', 'Xor')}", x, size(g, -2, 5))
    return g.op("Unique", y)


def reduce(g):
    g.since(18)
    x = g.tensor((FLOAT,))
    op_type = g.one_of("ReduceMean", "ReduceL1", "ReduceL2", "ReduceLogSumExp", "ReduceSumSquare", "ReduceSum")
    axes = g.one_of(None, [g.axis(x)], np.zeros(0, INT64))
    return g.op(op_type, x, axes, keepdims=g.one_of(0, 1), **g.maybe(noop_with_empty_axes=1))


def normalize(g):
    g.since(17)
    x = image(g)
    per_channel, per_column = floats(g, g.one_of(None, g[x].shape[1])), floats(g, g.one_of(None, 1, g[x].shape[-1]))
    match g.rng.randrange(4):
        case 0:
            return g.op("BatchNormalization", x, *[per_channel] * 4)
        case 1:
            return g.op("InstanceNormalization", x, per_channel, per_channel)
        case 2:
            return g.op("LayerNormalization", x, per_column, outputs=g.one_of(1, 3), **g.maybe(axis=g.axis(x)))[0]
    return g.op(g.one_of("GlobalAveragePool", "GlobalMaxPool", "LpNormalization"), x)


def slide(g):
    x = image(g)
    kernel = per_axis(g, x, 1, 3)
    if g.chance(0.5):
        return g.op("LpPool", x, kernel_shape=kernel, **geometry(g, x, kernel, dilated=False))
    pooled, indices = g.op("MaxPool", x, kernel_shape=kernel, strides=kernel, outputs=2)
    shape = g.op("Shape", x) if g.chance(0.5) else None
    return g.op("MaxUnpool", pooled, indices, shape, kernel_shape=kernel, strides=kernel)


def crop(g):
    g.since(18)
    x = g.tensor((FLOAT,))
    return g.op("CenterCropPad", x, size(g, 0, 5), axes=[g.axis(x)])


def fold(g):
    g.since(18)
    x = floats(g, None, g.one_of(2, 4, None), None)
    return g.op("Col2Im", x, join(g, [g.op("Add", dim(g, x, 2), [1]) if g.chance(0.7) else size(g)]), [2])


def sample(g):
    g.since(16)
    x = image(g, (4,))
    if g.chance(0.5):
        return g.op("GridSample", x, g.op("Sigmoid", floats(g, g.one_of(None, g[x].shape[0]), None, None, 2)))
    g.since(20)
    return g.op("AffineGrid", floats(g, None, 2, 3), g.op("Shape", x))


def transform(g):
    g.since(17)
    match g.rng.randrange(3):
        case 0:
            return g.op(g.one_of("HannWindow", "HammingWindow"), as_scalar(g, size(g)))
        case 1:
            length = as_scalar(g, size(g, 1, 5)) if g.chance(0.5) else None
            return g.op("DFT", floats(g, None, None, 1), length, **g.maybe(onesided=1))
    step, length = (as_scalar(g, size(g, 1, 3)) for _ in range(2))
    return g.op("STFT", floats(g, None, None, 1), step, None, length, onesided=g.one_of(0, 1))


def recur(g):
    op_type, gates = g.one_of(("RNN", 1), ("GRU", 3), ("LSTM", 4))
    ways = g.one_of(1, 2)
    weights = [np.ones([ways, gates * 2, width], FLOAT) for width in (3, 2)]
    state = floats(g, ways, None, 2) if g.chance(0.4) else None
    attributes = {"hidden_size": 2, "direction": "forward" if ways == 1 else "bidirectional"}
    x = floats(g, None, None, g.one_of(3, 3, None))
    return g.op(op_type, x, *weights, None, None, state, outputs=2, **attributes)[0]


def matrices(g):
    x = g.tensor((FLOAT,), (2, 3))
    if g.chance(0.3):
        return g.op("Det", x)
    return g.op("NonZero", g.op("EyeLike", x, k=g.rng.randint(-1, 1), **g.maybe(dtype=TensorProto.INT64)))


def quantize(g):
    g.since(13)
    x = g.tensor((FLOAT,))
    if g.chance(0.3):
        return g.op("Unique", g.cast(g.op("DynamicQuantizeLinear", x, outputs=3)[0], INT64))
    axis, scale = g.axis(x), g.one_of(np.float32(0.5), floats(g, None))
    return g.op("DequantizeLinear", g.op("QuantizeLinear", x, scale, axis=axis), scale, axis=axis)


def score(g):
    labels = g.input(INT64, [g.one_of(*SYMBOLS)])
    op_type = g.one_of("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")
    return g.op(op_type, floats(g, None, 4), labels, reduction=g.one_of("none", "sum"))


def reverse(g):
    return g.op("ReverseSequence", g.tensor((FLOAT,), (2, 3)), g.input(INT64, [g.one_of(*SYMBOLS)]))


def scale_by_sizes(g):
    """Resize to a target length by a scale that the graph works out."""
    g.since(13)
    x = g.tensor((FLOAT,), (1,))
    scale = g.op("Div", g.cast(number(g), FLOAT), g.one_of(np.float32([2]), g.cast(dim(g, x, 0), FLOAT)))
    return g.op("Resize", x, None, scale, mode="nearest")


RECIPES = [
    *(run_time_axes, run_time_axes, run_time_axes, activate, twiddle_bits, reduce, normalize, slide, crop, fold),
    *(sample, transform, recur, matrices, quantize, score, reverse, scale_by_sizes),
]
