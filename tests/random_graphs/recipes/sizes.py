"""Shape arithmetic, and the operators that take their sizes from it."""

import numpy as np
from onnx import numpy_helper

from ..grower import DTYPES, FLOAT, INT32, INT64, NUMBERS
from .numbers import arithmetic, as_scalar, as_vector, computed, dim, join, number, size


def shape_arithmetic(g):
    """Arithmetic on a whole shape, which is then used as one."""
    shape = g.op("Shape", g.tensor(), **(g.maybe(start=g.rng.randint(-5, 3), end=-1) if g.opset >= 15 else {}))
    match g.rng.randrange(4):
        case 0:
            return as_vector(g, g.op(g.one_of("ReduceProd", "ReduceSum", "ReduceMax", "ReduceMin"), shape))
        case 1:
            shape = g.op("Slice", shape, [-1], [g.one_of(-3, -(2**63))], [0], [-1])
        case 2:
            shape = arithmetic(g, shape)
    return g.op("ConstantOfShape", shape)


def divide(g):
    """A quotient that is undefined at some sizes, as a number or as a length."""
    quotient = g.op(g.one_of("Div", "Div", "Mod"), number(g), computed(g))
    return quotient if g.chance(0.5) else g.op("ConstantOfShape", quotient)


def reshape_by_unknown(g):
    """Every entry is a run-time number, which may be 0 or -1."""
    entries = [g.input(INT64, [1]) if g.chance(0.5) else number(g) for _ in range(2)]
    return g.op("Reshape", g.tensor(), join(g, entries), **(g.maybe(allowzero=1) if g.opset >= 14 else {}))


def reshape_regrouping(g):
    """A Reshape that merges, splits or swaps dims, and so runs at most sizes."""
    x = g.tensor()
    rank = g[x].ndim
    entries = [[0] if g.chance(0.25) else dim(g, x, axis) for axis in range(rank)]
    at = g.rng.randrange(rank)
    match g.rng.randrange(5):
        case 0 if at + 1 < rank:
            entries[at : at + 2] = [g.op("Mul", dim(g, x, at), dim(g, x, at + 1))]
        case 1:
            factor = size(g, 1, 3)
            entries[at : at + 1] = [g.op("Div", dim(g, x, at), factor), factor]
        case 2:
            g.rng.shuffle(entries)
        case 3:
            entries.insert(at, [1])
    if g.chance(0.5):
        entries[g.rng.randrange(len(entries))] = [-1]
    return g.op("Reshape", x, join(g, entries), **({"allowzero": 1} if g.opset >= 14 and g.chance(0.3) else {}))


def reshape_freely(g):
    entries = [size(g, 0, 3) for _ in range(g.one_of(0, 1, 1, 2))]
    if g.chance(0.85):
        entries.insert(g.rng.randint(0, len(entries)), [-1])
    return g.op("Reshape", g.tensor(), join(g, entries), **(g.maybe(allowzero=1) if g.opset >= 14 else {}))


def expand(g):
    x = g.tensor(ranks=(0, 1, 2, 3))
    if g.chance(0.3):
        return g.op("Expand", x, g.op("Shape", g.tensor()))
    entries = [size(g) if length == 1 or g.chance(0.2) else [1] for length in g[x].shape]
    return g.op("Expand", x, join(g, [size(g)] * g.one_of(0, 1) + entries))


def arange(g):
    start = size(g, -2, 3) if g.chance(0.5) else [0]
    step = number(g) if g.chance(0.15) else [g.one_of(1, 1, 1, 2, 3, -1, -2)]
    ends = [start, number(g)]
    if g.chance(0.25):
        ends.reverse()
    dtype = g.one_of(INT64, INT64, INT64, INT32, FLOAT)
    operands = [as_scalar(g, x) for x in (*ends, step)]
    if dtype == FLOAT and g.chance(0.5):
        operands[2] = g.one_of(0.5, 1.5, -0.25, 0.3)
    return g.op("Range", *(g.cast(x, dtype) if isinstance(x, str) else g.constant(x, dtype) for x in operands))


def tile(g):
    x = g.tensor(ranks=(1, 2, 3))
    return g.op("Tile", x, join(g, [size(g, 0, 3) if g.chance(0.6) else [1] for _ in g[x].shape]))


def pad(g):
    x = g.tensor(NUMBERS, ranks=(1, 2, 3))
    axes = [g.axis(x)] if g.opset >= 18 and g.chance(0.4) else None
    pads = [size(g, -2, 3) if g.chance(0.4) else [0] for _ in range(2 * len(axes or g[x].shape))]
    value = g.constant(g.rng.randint(-3, 9), g[x].dtype) if g.chance(0.4) else None
    return g.op("Pad", x, join(g, pads), value, axes, mode=g.one_of("constant", "constant", "edge", "reflect"))


def pad_to_multiple(g):
    x, multiple = g.tensor(NUMBERS, ranks=(1,)), g.rng.randint(2, 4)
    missing = g.op("Mod", g.op("Neg", dim(g, x, 0)), [multiple])
    return g.op("Reshape", g.op("Pad", x, join(g, [[0], missing])), [-1, multiple])


def split(g):
    x = g.tensor()
    axis, count = g.axis(x), g.one_of(2, 2, 3)
    if g.opset < 13 or g.chance(0.4):
        return g.op("Split", x, axis=axis, outputs=count, **({"num_outputs": count} if g.opset >= 18 else {}))[-1]
    first = size(g, 0, 2)
    second = g.op("Sub", dim(g, x, axis), first) if g.chance(0.8) else size(g)
    return g.op("Split", x, join(g, [first, second]), axis=axis, outputs=2)[-1]


def fill(g):
    value = numpy_helper.from_array(np.array([g.one_of(0, 1, 1, 3)], g.one_of(*DTYPES)))
    return g.op("ConstantOfShape", join(g, [size(g) for _ in range(g.one_of(1, 1, 2))]), **g.maybe(value=value))


def top_k(g):
    x = g.tensor(NUMBERS)
    axis, k = g.axis(x), size(g, 0, 3)
    if g.chance(0.5):
        k = g.op("Min", k, dim(g, x, axis))
    return g.op("TopK", x, k, axis=axis, outputs=2, **g.maybe(largest=0))[1]


RECIPES = [
    *(number, number, shape_arithmetic, reshape_regrouping, reshape_regrouping, reshape_freely, expand, arange),
    *(tile, pad, pad_to_multiple, split, fill, top_k, divide, reshape_by_unknown),
]
