"""Histograms, sparse writes, masks of position and stacks of coordinates, and what is computed from them."""

import numpy as np
from onnx import numpy_helper

from ..grower import BOOL, FLOAT, INT32, INT64, NUMBERS
from .layout import partner, slice_of, transpose
from .masks import compare, count, disguise, mask, weigh
from .numbers import COMPARISONS, as_scalar, dim, join, operand, size
from .ranges import bounded


def full(g, shape, dtype, *values):
    value = np.array([g.one_of(*values)], dtype)
    if g.chance(0.3):
        return g.op("Expand", value.reshape(()), shape)
    return g.op("ConstantOfShape", shape, value=numpy_helper.from_array(value))


def changed(g, x):
    """Something made from `x`, which may or may not keep what is known of it."""
    dtype = g[x].dtype
    if dtype == BOOL:
        return disguise(g, x) if g[x].ndim and g.chance(0.6) else weigh(g, x)
    number = g.constant(g.one_of(0, 1, 1, 2, -1, 127, *((np.inf, np.nan, 0.5) if dtype == FLOAT else ())), dtype)
    match g.rng.randrange(11):
        case 0:
            return transpose(g, x)
        case 1:
            return g.cast(x, g.one_of(*NUMBERS, BOOL))
        case 2 | 3:
            operands = [x, g.one_of(number, number, x, partner(g, x))]
            return g.op(g.one_of("Add", "Sub", "Mul", "Mul"), *g.rng.sample(operands, 2))
        case 4:
            return g.op("Where", compare(g, partner(g, x)), *g.rng.sample([x, number], 2))
        case 5:
            op_type = g.one_of("ReduceSum", "ReduceSum", "ReduceMax", "ReduceMin")
            return g.with_axes(op_type, x, [g.axis(x)], keepdims=g.one_of(0, 1))
        case 6:
            return g.op("Expand", x, join(g, [size(g)] + [[1]] * g[x].ndim))
        case 7:
            return g.op("Reshape", x, g.one_of([-1], [1, -1], [-1, 2], [2, -1]))
        case 8:
            return g.op("CumSum", x, g.axis(x))
        case 9:
            return slice_of(g, x)
    return compare(g, x)


def measured(g, x):
    """A size that shows what is claimed of `x`."""
    for _ in range(g.one_of(0, 1, 1, 2, 3)):
        x = changed(g, x)
    if g[x].dtype == BOOL:
        return count(g, x)
    if g.chance(0.5):
        return g.op("NonZero", x if g.chance(0.5) else compare(g, x))
    one = g.op(g.one_of("ReduceSum", "ReduceMax", "ReduceMax", "ReduceMin"), x, keepdims=0)
    return g.op("Range", 0, g.cast(one, INT64), 1)


def histogram(g):
    """Additions at indices that repeat, and that may count from the back."""
    g.since(16)
    bins, dtype = g.one_of(3, 3, 20, 70), g.one_of(INT64, INT64, INT32, FLOAT)
    scores = g.input(FLOAT, [g.one_of("A", "B"), 3])
    labels = g.one_of(g.op("TopK", scores, [2], outputs=2)[1], g.op("ArgMax", scores, axis=1), bounded(g))
    labels = g.op("Reshape", g.cast(labels, INT64), [-1])
    labels = g.op("Sub", labels, g.one_of(1, 2, 3)) if g.chance(0.2) else labels
    counts = g.constant([g.one_of(0, 0, 0, 1)] * bins, dtype) if g.chance(0.5) else full(g, [bins], dtype, 0, 0, 0, -1)
    for _ in range(g.one_of(1, 1, 2)):
        weights = full(g, g.op("Shape", labels), dtype, 1, 1, 1, 2, -1)
        weights = g.cast(compare(g, labels), dtype) if g.chance(0.25) else weights
        reduction = g.one_of("add", "add", "add", "add", "mul", "none")
        if g.chance(0.6):
            counts = g.op("ScatterElements", counts, labels, weights, reduction=reduction)
        else:
            counts = g.op("ScatterND", counts, g.with_axes("Unsqueeze", labels, [1]), weights, reduction=reduction)
    return measured(g, g.op("Add", counts, counts) if g.chance(0.15) else counts)


def few_writes(g):
    scores = g.tensor((FLOAT,), (1, 2))
    values, places = g.op("TopK", scores, [g.one_of(1, 1, 2)], outputs=2)
    if g.chance(0.3):
        labels = g.one_of(places, g.tensor((INT64,), (1, 2)))
        if g.chance(0.3):
            classes = g.op("Range", 0, as_scalar(g, size(g, 1, 4)), 1)
            return measured(g, g.op("Equal", g.with_axes("Unsqueeze", labels, [g.one_of(-1, -1, 0)]), classes))
        return measured(
            g, g.op("OneHot", labels, as_scalar(g, size(g, 1, 4)), g.one_of([0, 1], [0, 1], [1, 0], [0, 3]))
        )
    base = full(g, g.op("Shape", scores), FLOAT, 0, 0, 0, 1, -np.inf, np.nan)
    base = g.op("Mul", scores, g.constant(0, FLOAT)) if g.chance(0.2) else base
    base = changed(g, base) if g.chance(0.2) else base
    return measured(g, g.op("ScatterElements", base, places, g.cast(values, g[base].dtype), axis=-1))


def triangle(g):
    g.since(14)
    x = g.tensor(ranks=(2, 2, 3))
    if g.chance(0.25):
        return measured(g, g.op("EyeLike", g.cast(g.tensor(ranks=(2,)), FLOAT), **g.maybe(k=g.rng.randint(-2, 2))))
    x = g.one_of(x, full(g, g.op("Shape", x), g.one_of(FLOAT, INT64, BOOL), 1, 1, 1, 2), mask(g))
    for _ in range(g.one_of(1, 1, 2)):
        x = g.op("Trilu", x, as_scalar(g, operand(g, -2, 2)), **g.maybe(upper=0))
    return measured(g, x)


def positions(g):
    """Comparisons of a column of positions with a row of them."""
    start, step = as_scalar(g, operand(g, 0, 1)), g.one_of(1, 1, 1, 1, 2)
    ranges = [g.op("Range", g.one_of(0, start), as_scalar(g, size(g, 0, 12)), step) for _ in range(2)]
    if g.chance(0.2):
        ones = full(g, g.op("Shape", ranges[1]), INT64, 1, 1, -1, 2)
        ranges[1] = g.op("CumSum", ones, 0, **g.maybe(exclusive=1, reverse=1))
    dtype = g.one_of(INT64, INT64, INT32, FLOAT)
    ranges = [g.cast(x, dtype) for x in ranges]
    column, row = g.with_axes("Unsqueeze", ranges[0], [1]), g.one_of(*ranges)
    if g.chance(0.2):
        column, row = (g.op("Expand", x, join(g, [dim(g, column, 0), dim(g, row, 0)])) for x in (column, row))
    gap = g.one_of(row, *[g.op(op_type, column, row) for op_type in (g.one_of("Sub", "Sub", "Add"),) * 2])
    gap = g.one_of(gap, gap, g.op("Abs", gap), transpose(g, gap))
    limits = [g.cast(g.op("Identity", as_scalar(g, operand(g, -1, 3))), dtype) for _ in range(2)]
    tests = [g.op(g.one_of(*COMPARISONS), *g.one_of((column, row), (gap, limit))) for limit in limits]
    return measured(g, g.op(g.one_of("And", "Or", "Xor"), *tests) if g.chance(0.4) else tests[0])


def coordinates(g):
    found = g.op("NonZero", g.tensor(ranks=(2, 2, 3)))
    for _ in range(g.one_of(1, 2, 3)):
        axis = g.axis(found)
        match g.rng.randrange(5):
            case 0 | 1:
                found = g.op("Gather", found, g.one_of(0, 1, -1, [1], [1, 0], [[0, 1]]), axis=axis)
            case 2:
                found = g.with_axes(g.one_of("ReduceMax", "ReduceMin"), found, [axis], keepdims=g.one_of(0, 1))
            case _:
                found = g.one_of(transpose, transpose, slice_of, changed)(g, found)
    return measured(g, found)


RECIPES = [histogram, histogram, few_writes, few_writes, triangle, triangle, positions, positions, coordinates]
