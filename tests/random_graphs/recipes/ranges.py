"""Integer tensors whose elements have a known range, and the sizes that depend on it."""

import numpy as np

from ..grower import BOOL, FLOAT, INT64, INTEGERS, NUMBERS
from .layout import broadcast, concat, gather, reduce
from .numbers import arithmetic, as_scalar, as_vector, number, size
from .sizes import arange, pad, top_k


def bounded(g):
    match g.rng.randrange(9):
        case 0:
            x = g.tensor(NUMBERS)
            limits = [g.rng.randint(-1, 1), g.rng.randint(0, 3)]
            return g.cast(g.op("Clip", x, *(g.constant(limit, g[x].dtype) for limit in limits)), INT64)
        case 1:
            x = g.tensor(NUMBERS)
            return g.op(g.one_of("ArgMax", "ArgMin"), x, axis=g.axis(x), keepdims=g.one_of(0, 1))
        case 2:
            return g.op("Mod", g.cast(g.tensor(INTEGERS), INT64), size(g, -3, 4), **g.maybe(fmod=1))
        case 3:
            return g.cast(g.cast(g.tensor(), BOOL), INT64)
        case 4:
            return g.op("Gather", [g.rng.randint(-1, 4) for _ in range(4)], g.tensor(INTEGERS))
        case 5:
            return g.cast(g.one_of(arange, top_k)(g), INT64)
        case 6:
            return g.op("NonZero", g.tensor())
        case 7:
            return g.op("Clip", g.cast(g.tensor(INTEGERS), INT64), 0, as_scalar(g, number(g)))
    return g.cast(g.tensor(INTEGERS), INT64)


def carry(g):
    """A bounded tensor after operators that move or widen its range."""
    x = bounded(g)
    for _ in range(g.one_of(0, 1, 1, 2)):
        match g.rng.randrange(6):
            case 0:
                x = g.op("CumSum", x, g.axis(x), **g.maybe(exclusive=1, reverse=1))
            case 1:
                x = reduce(g, x)
            case 2:
                x = g.cast(g.one_of(pad, concat, gather, broadcast)(g), INT64)
            case _:
                x = arithmetic(g, x)
    return x


def unique(g):
    x = carry(g) if g.chance(0.8) else g.tensor((FLOAT, INT64))
    axis = {"axis": g.axis(x)} if g.chance(0.25) else {}
    return g.one_of(*g.op("Unique", x, outputs=g.one_of(1, 4, 4), **axis, **g.maybe(sorted=0)))


def element_as_size(g):
    x = carry(g)
    if g.chance(0.4):
        element = g.op("Gather", g.op("Reshape", x, [-1]), [g.one_of(0, -1)])
    else:
        element = as_vector(g, g.op(g.one_of("ReduceMax", "ReduceMin", "ReduceSum"), x, keepdims=0))
    match g.rng.randrange(3):
        case 0:
            return g.op("ConstantOfShape", element)
        case 1:
            return g.op("Range", 0, as_scalar(g, element), 1)
    return g.op("Slice", g.tensor(), [0], element)


def count_in_range(g):
    """A comparison that the range may decide."""
    return g.op("NonZero", g.op(g.one_of("Less", "GreaterOrEqual", "Equal"), carry(g), size(g, -1, 4)))


def index_with_range(g):
    x, indices = g.tensor(), carry(g)
    if g[x].ndim != g[indices].ndim or g.chance(0.4):
        return g.op("Gather", x, indices, axis=g.axis(x))
    return g.op("GatherElements", x, indices, axis=g.axis(x))


def overwrite(g):
    """A scatter brings elements from outside the range of its data."""
    x = g.op("Reshape", carry(g), [-1])
    reduction = g.maybe(reduction=g.one_of("add", "mul")) if g.opset >= 16 else {}
    return g.op("Unique", g.op("ScatterElements", x, [g.one_of(0, -1)], size(g, -4, 9), **reduction))


def suppress(g):
    batch, boxes, classes = g.one_of(1, "A"), g.one_of("B", "B", 3), g.one_of(1, 2, "C")
    limits = [size(g, -1, 3), np.float32([g.one_of(0, 0.5, 1)]), np.float32([0.25])][: g.one_of(0, 1, 2, 2, 3)]
    scores = g.input(FLOAT, [batch, classes, boxes if g.chance(0.9) else "C"])
    return g.op("NonMaxSuppression", g.input(FLOAT, [batch, boxes, 4]), scores, *limits)


RECIPES = [
    *(unique, unique, unique, element_as_size, element_as_size, element_as_size, count_in_range, index_with_range),
    *(overwrite, suppress),
]
