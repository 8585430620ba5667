"""Slicing, broadcasting, joining and products."""

import numpy as np

from ..grower import BOOL, FLOAT, INT64, INTEGERS, NUMBERS, is_tensor
from .numbers import COMPARISONS, as_scalar, dim, join, number, size

SENTINELS = (2**63 - 1, -(2**63), -(2**63) + 1, 2**31 - 1, -(2**31), 10**9)


def slice_index(g):
    if g.chance(0.35):
        return g.op("Neg", number(g)) if g.chance(0.3) else number(g)
    return [g.one_of(*SENTINELS) if g.chance(0.3) else g.rng.randint(-5, 5)]


def slice_of(g, x):
    rank = g[x].ndim
    axes = [axis - g.one_of(0, rank) for axis in g.rng.sample(range(rank), min(rank, g.one_of(1, 1, 2)))]
    starts = join(g, [[0] if g.chance(0.3) else slice_index(g) for _ in axes])
    ends = join(g, [[2**63 - 1] if g.chance(0.2) else slice_index(g) for _ in axes])
    steps = [number(g) if g.chance(0.1) else [g.one_of(1, 1, 2, 3, -1, -1, -2, -3)] for _ in axes]
    return g.op("Slice", x, starts, ends, axes if g.chance(0.9) else None, join(g, steps) if g.chance(0.6) else None)


def slice_any(g):
    return slice_of(g, g.tensor())


def slice_table(g):
    """A constant cut to a run-time length, as position embeddings are."""
    table = np.array([g.rng.randint(-2, 6) for _ in range(g.rng.randint(1, 8))])
    return g.op("Slice", table, [0], number(g))


def partner(g, x):
    """A tensor of the same dtype that is likely to broadcast with `x`."""
    own = g[x]

    def fits(other):
        pairs = zip(other.shape[::-1], own.shape[::-1]) if is_tensor(other) and other.dtype == own.dtype else [(2, 3)]
        return other is not own and all(a == b or 1 in (a, b) for a, b in pairs)

    return (g.chance(0.8) and g.find(fits)) or g.tensor((own.dtype,), ranks=(0, 1, 2, 3))


def broadcast(g):
    x = g.tensor()
    y = partner(g, x)
    if g[x].dtype == BOOL:
        return g.op(g.one_of("And", "Or", "Xor", "Equal"), x, y)
    if g.chance(0.15):
        return g.op("Where", g.tensor((BOOL,)), x, y)
    if g.chance(0.1):
        return g.op(g.one_of("Min", "Max"), x, y, partner(g, x))
    return g.op(g.one_of("Add", "Sub", "Mul", "Min", "Max", g.one_of(*COMPARISONS)), x, y)


def broadcast_with_slice(g):
    x = g.tensor(NUMBERS)
    return g.op("Add", x, slice_of(g, x))


def concat(g):
    x = g.tensor()
    others = [g.one_of(x, g.tensor((g[x].dtype,), ranks=(g[x].ndim,))) for _ in range(g.one_of(1, 1, 2))]
    return g.op("Concat", x, *others, axis=g.axis(x))


def squeeze(g):
    x = g.tensor()
    return g.with_axes("Squeeze", x, None if g.chance(0.5) else [g.axis(x)])


def unsqueeze(g, x=None):
    x = x or g.tensor(ranks=(0, 1, 2, 3))
    return g.with_axes("Unsqueeze", x, [g.rng.randint(-g[x].ndim - 1, g[x].ndim)])


def transpose(g, x=None):
    x = x or g.tensor(ranks=(2, 3, 4))
    rank = g[x].ndim
    return g.op("Transpose", x, **(g.maybe(perm=g.rng.sample(range(rank), rank)) if rank else {}))


def flatten(g):
    x = g.tensor()
    return g.op("Flatten", x, axis=g.rng.randint(-g[x].ndim, g[x].ndim))


def reduce(g, x=None):
    x = x or g.tensor(NUMBERS)
    op_type = g.one_of("ReduceSum", "ReduceSum", "ReduceMax", "ReduceMin", "ReduceProd")
    return g.with_axes(op_type, x, g.one_of(None, [g.axis(x)], [g.axis(x)]), keepdims=g.one_of(0, 1))


def gather(g):
    x = g.tensor()
    axis = g.axis(x)
    match g.rng.randrange(4):
        case 0:
            indices = g.tensor(INTEGERS, ranks=(0, 1, 2))
        case 1:
            indices = g.op("Range", 0, as_scalar(g, g.one_of(number(g), dim(g, x, axis))), 1)
        case 2:
            indices = g.one_of(0, -1, 2, [0, 1], [[-2]], np.zeros(0, INT64))
        case _:
            indices = size(g, -2, 2)
    return g.op("Gather", x, indices, axis=axis)


def product(g):
    a = g.tensor((FLOAT,))
    b = transpose(g, a) if g.chance(0.4) else g.tensor((FLOAT,))
    if g[a].ndim == g[b].ndim == 2 and g.chance(0.6):
        if g.chance(0.3):
            return g.op("Einsum", a, b, equation=g.one_of("ij,jk->ik", "ij,kj->ik", "ij,ij->i", "...j,jk"))
        bias = g.tensor((FLOAT,), ranks=(0, 1, 2)) if g.chance(0.5) else None
        return g.op("Gemm", a, b, bias, **g.maybe(transA=1, transB=1))
    return g.op("MatMul", a, b)


RECIPES = [
    *(slice_any, slice_any, slice_any, slice_table, broadcast, broadcast, broadcast_with_slice, concat, squeeze),
    *(unsqueeze, transpose, flatten, reduce, gather, product),
]
