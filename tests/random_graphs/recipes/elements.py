"""Vectors of sizes, passed through operators that usually work on data."""

import numpy as np

from ..grower import INT64
from .numbers import as_scalar, computed, dim, join, number, operand, size, test


def sizes(g, rank=1):
    """A small tensor of sizes."""
    x = join(g, [computed(g), *[size(g, -2, 5) for _ in range(g.one_of(1, 2) if rank == 1 else g.one_of(1, 3))]])
    return x if rank == 1 else g.op("Reshape", x, g.one_of([2, -1], [-1, 2]))


def one_hot(g):
    labels = g.one_of(number, sizes, lambda g: sizes(g, 2), lambda g: g.constant([g.rng.randint(-4, 4)]))(g)
    axis = g.rng.randint(-1, g[labels].ndim)
    return g.op("OneHot", labels, g.rng.randint(1, 4), join(g, [size(g), size(g)]), axis=axis)


def count_one_hot(g):
    hot = g.op("OneHot", g.tensor((INT64,), ranks=(1, 2)), size(g, 1, 4), [0, 1], axis=g.one_of(0, -1))
    if g.chance(0.4):
        hot = g.op("Gather", hot, 0, axis=g.axis(hot))
    return g.op(g.one_of("NonZero", "ReduceSum"), hot)


def rank_sizes(g):
    x = sizes(g, g.one_of(1, 2))
    if g.chance(0.5):
        return g.op("TopK", x, [g.one_of(1, 2)], axis=g.axis(x), outputs=2, **g.maybe(largest=0))[0]
    return g.op(g.one_of("ArgMax", "ArgMin"), x, axis=g.axis(x), **g.maybe(select_last_index=1, keepdims=0))


def fold_sizes(g):
    x = sizes(g, g.one_of(1, 2))
    if g.chance(0.4):
        return g.op("CumSum", x, g.axis(x), **g.maybe(exclusive=1, reverse=1))
    return g.with_axes(g.one_of("ReduceMean", "ReduceL1", "ReduceSumSquare"), x, g.one_of(None, [g.axis(x)]))


def sum_a_range(g):
    x = g.op("Range", *[as_scalar(g, each) for each in (operand(g), computed(g))], g.one_of(1, 1, 2, -1, -3))
    return g.op("ReduceSum", g.op("Add", x, operand(g)) if g.chance(0.3) else x)


def multiply_sizes(g):
    x = sizes(g, g.one_of(1, 2))
    other = np.array([[g.rng.randint(-1, 2) for _ in range(2)] for _ in range(g[x].shape[-1])])
    if g.chance(0.3):
        other = g.op("EyeLike", g.constant(other), **g.maybe(k=g.one_of(-1, 1)))
    if g.chance(0.3):
        equations = ("i,ij->j", "i,ij->ji", "i,ij") if g[x].ndim == 1 else ("ij,jk->ki", "ij,jk->", "ij,jk->j")
        return g.op("Einsum", x, other, equation=g.one_of(*equations))
    return g.op("MatMul", x, other if g.chance(0.7) else sizes(g))


def move_sizes(g):
    x = sizes(g, 2)
    if g.chance(0.3):
        return g.op("Pad", x, [g.rng.randint(0, 2) for _ in range(4)], mode="edge")
    if g.chance(0.5):
        return g.op("Pad", x, [g.rng.randint(-1, 2) for _ in range(4)], g.one_of(None, 7))
    time = g.one_of(0, 1)
    lengths = [g.rng.randint(1, g[x].shape[time]) for _ in range(g[x].shape[1 - time])]
    return g.op("ReverseSequence", x, lengths, time_axis=time, batch_axis=1 - time)


def mask_bits(g):
    g.since(18)
    mask = g.constant([g.one_of(0, 1, 3, 7, 5, -1, -2, -8, -3)])
    mask = g.op("BitwiseNot", g.one_of(mask, number(g))) if g.chance(0.3) else mask
    return g.op(g.one_of("BitwiseAnd", "BitwiseAnd", "BitwiseOr", "BitwiseXor"), *g.rng.sample([number(g), mask], 2))


def slice_to_a_choice(g):
    """An end that is a sentinel at some sizes, as converters write `x[:-pad]` and "all the rest"."""
    x = g.tensor()
    axis = g.axis(x)
    end = g.op("Sub", dim(g, x, axis), operand(g)) if g.chance(0.5) else number(g)
    end = g.op("Where", test(g, end), [g.one_of(2**63 - 1, 2**31 - 1, -1)], end)
    return g.op("Slice", x, size(g, -2, 2), end, [axis])


def slice_a_window(g):
    """A few elements from a place that data gives."""
    x, start = g.tensor(), g.input(INT64, [1])
    stop = g.op("Add", start, operand(g))
    return g.op("Slice", x, start, stop, [g.axis(x)], [g.one_of(1, 1, 2, -1, -2)])


RECIPES = [
    slice_a_window,
    one_hot,
    count_one_hot,
    rank_sizes,
    fold_sizes,
    sum_a_range,
    multiply_sizes,
    move_sizes,
    mask_bits,
    slice_to_a_choice,
]
