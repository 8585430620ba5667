"""Convolution, pooling and resizing."""

import numpy as np

from ..grower import FLOAT, Rejected
from ..inputs import SYMBOLS
from .numbers import dim, join, size

NEAREST = {"mode": "nearest", "coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}


def image(g, ranks=(3, 4)):
    x = g.tensor((FLOAT,), ranks)
    if g[x].shape[1] and g.chance(0.8):
        return x
    return g.input(FLOAT, [g.one_of(1, "A"), g.one_of(1, 2), *g.rng.sample(SYMBOLS, g.rng.choice(ranks) - 2)])


def per_axis(g, x, low, high):
    return [g.rng.randint(low, high) for _ in g[x].shape[2:]]


def geometry(g, x, kernel, *, dilated, automatic=True):
    attributes = g.maybe(strides=per_axis(g, x, 1, 3))
    if automatic and g.chance(0.25):
        return {**attributes, "auto_pad": g.one_of("SAME_UPPER", "SAME_LOWER", "VALID")}
    if dilated and g.chance(0.3):
        attributes["dilations"] = per_axis(g, x, 1, 2)
    return attributes | g.maybe(pads=[g.rng.randrange(length) for length in kernel * 2])


def convolve(g):
    x = image(g)
    kernel = per_axis(g, x, 1, 3)
    weights = np.ones([g.one_of(1, 2), g[x].shape[1], *kernel], FLOAT)
    return g.op("Conv", x, weights, **geometry(g, x, kernel, dilated=True), **g.maybe(kernel_shape=kernel))


def convolve_transposed(g):
    x = image(g)
    kernel = per_axis(g, x, 1, 3)
    attributes = geometry(g, x, kernel, dilated=True, automatic=False)
    if "strides" in attributes and g.chance(0.5):
        attributes["output_padding"] = [g.rng.randrange(stride) for stride in attributes["strides"]]
    return g.op("ConvTranspose", x, np.ones([g[x].shape[1], g.one_of(1, 2), *kernel], FLOAT), **attributes)


def pool(g):
    x, op_type = image(g), g.one_of("MaxPool", "AveragePool")
    kernel = per_axis(g, x, 1, 3)
    attributes = geometry(g, x, kernel, dilated=op_type == "MaxPool" or g.opset >= 19)
    if "auto_pad" not in attributes:
        attributes |= g.maybe(ceil_mode=1)
    elif any(stride > length for stride, length in zip(attributes.get("strides", ()), kernel)):
        raise Rejected  # onnxruntime pads by a negative amount here.
    return g.op(op_type, x, kernel_shape=kernel, **attributes)


def resize(g):
    g.since(13)
    x = image(g)
    axes = {"axes": list(range(2, g[x].ndim))} if g.opset >= 18 and g.chance(0.3) else {}
    if g.chance(0.5):
        scales = [1, 1] * (not axes) + [g.one_of(2, 2, 0.5, 1.5, 0.7, 1 / 3, 3, 1.1) for _ in g[x].shape[2:]]
        return g.op("Resize", x, None, np.float32(scales), **NEAREST, **axes)
    sizes = ([] if axes else [dim(g, x, 0), dim(g, x, 1)]) + [size(g, 1, 6) for _ in g[x].shape[2:]]
    return g.op("Resize", x, None, None, join(g, sizes), **NEAREST, **axes)


def skip_connection(g):
    """Down, up, and joined to the original, which only some sizes allow."""
    g.since(13)
    x = image(g)
    twos = per_axis(g, x, 2, 2)
    down = g.op("MaxPool", x, kernel_shape=twos, strides=twos, **g.maybe(ceil_mode=1))
    up = g.op("Resize", down, None, np.float32([1, 1, *twos]), **NEAREST)
    return g.op("Add", x, up) if g.chance(0.5) else g.op("Concat", x, up, axis=1)


def shuffle_pixels(g):
    return g.op(g.one_of("DepthToSpace", "SpaceToDepth"), image(g, (4,)), blocksize=2)


RECIPES = [convolve, convolve, convolve_transposed, pool, pool, resize, skip_connection, shuffle_pixels]
