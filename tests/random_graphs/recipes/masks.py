"""Masks that are related, or only look it, and the operators that count them."""

import numpy as np

from ..grower import BOOL, FLOAT, INT32, INT64, INTEGERS, NUMBERS, is_tensor
from .layout import partner, slice_of, transpose, unsqueeze
from .numbers import COMPARISONS, as_scalar, join, number, size
from .ranges import bounded


def compare(g, x):
    dtype = g[x].dtype
    if g.chance(0.15):
        other = g.cast(as_scalar(g, number(g)), dtype) if g.chance(0.5) else partner(g, x)
    else:
        other = g.constant(g.one_of(0, 0, 0, 1, 2, -1, *((-0.0, 0.5, np.nan) if dtype == FLOAT else ())), dtype)
    return g.op(g.one_of(*COMPARISONS), *((x, other) if g.chance(0.8) else (other, x)))


def mask(g):
    known = g.find(lambda x: is_tensor(x) and x.dtype == BOOL and x.ndim > 0)
    if known and g.chance(0.7):
        return known
    x = g.tensor()
    if g[x].dtype == FLOAT and g.chance(0.1):
        return g.op(g.one_of("IsNaN", "IsInf"), x)
    return g.cast(x, BOOL) if g[x].dtype == BOOL or g.chance(0.15) else compare(g, x)


def disguise(g, m):
    """A mask made from `m`, whose count may or may not follow from that of `m`."""
    match g.rng.randrange(13):
        case 9:
            return g.op("Reshape", m, g.one_of([g[m].size], [-1, g[m].shape[-1]], list(g[m].shape)))
        case 0 | 1:
            return g.op("Not", m)
        case 2:
            return g.op("Reshape", m, g.one_of([-1], [-1, 1], [1, -1], g.op("Shape", transpose(g, m))))
        case 3:
            return transpose(g, m)
        case 4:
            return g.op("Expand", unsqueeze(g, m), join(g, [size(g)] + [[1]] * g.one_of(0, g[m].ndim)))
        case 5:
            return g.op("Tile", m, join(g, [size(g, 1, 2) for _ in g[m].shape]))
        case 6:
            return slice_of(g, m)
        case 7:
            return g.op("Concat", m, g.one_of(m, mask(g)), axis=g.axis(m))
        case 8:
            return compare(g, weigh(g, m))
    return g.op(g.one_of("And", "And", "Or", "Or", "Xor", "Equal"), m, mask(g))


def weigh(g, m):
    """Numbers made from a mask."""
    dtype = g.one_of(INT64, INT64, INT32, FLOAT)
    if g.chance(0.2):
        return g.op("Where", m, *(g.constant(g.one_of(0, 0, 1, 2, -1), dtype) for _ in range(2)))
    x = g.cast(m, dtype)
    if g.chance(0.15):
        return g.op(g.one_of("Sub", "Mul", "Add"), g.one_of(g.constant(1, dtype), partner(g, x)), x)
    return x


def count(g, m):
    match g.rng.randrange(7):
        case 0:
            flat = m if g[m].ndim == 1 else g.op("Reshape", m, [-1])
            x = g.one_of(m, g.tensor())
            return g.op("Compress", x, flat, **g.maybe(axis=g.axis(x)))
        case 1 | 2:
            axes = g.one_of(None, None, [g.axis(m)], list(range(g[m].ndim)))
            return g.cast(g.with_axes("ReduceSum", weigh(g, m), axes, keepdims=g.one_of(0, 1)), INT64)
        case 3:
            return g.op("NonZero", weigh(g, m))
    return g.op("NonZero", m)


def count_relatives(g):
    relatives = [mask(g)]
    result = count(g, *relatives) if g.chance(0.7) else relatives[0]
    for _ in range(g.one_of(0, 1, 1, 2)):
        relatives.append(disguise(g, g.one_of(*relatives)))
        result = count(g, relatives[-1])
    return result


def count_comparisons(g):
    """Several tests of one tensor, which NaN may fail all at once."""
    x = g.tensor(NUMBERS)
    if g.chance(0.3):
        g.op("NonZero", x)
    return [count(g, compare(g, x)) for _ in range(g.one_of(2, 2, 3))][-1]


def count_combinations(g):
    """Two masks of one tensor, laid out alike or not, then combined."""
    x = g.tensor(NUMBERS)
    a, b = compare(g, x), compare(g, x)
    if g.chance(0.4):
        a, b = (g.one_of(transpose, unsqueeze, disguise)(g, m) for m in (a, b))
    both = [g.op(op_type, a, b) for op_type in g.rng.sample(["And", "Or", "Xor"], g.one_of(1, 2))]
    return [count(g, m) for m in g.rng.sample([a, b, *both], 3)][-1]


def dispatch(g):
    """Counts of `x == c`, for constants that may or may not cover the range of `x`."""
    x = bounded(g)
    labels = g.one_of(range(2), range(3), range(4), range(-1, 2), (0, 0, 1), (1, 2))
    return [count(g, g.op("Equal", x, g.constant(label, g[x].dtype))) for label in labels][-1]


def many_experts(g):
    """So many counts of `x == c` that their sum is learned late, and now and then a join of some before that."""
    experts = g.rng.randint(9, 12)
    labels = g.op("ArgMax", g.input(FLOAT, [g.one_of("A", "B"), experts + g.one_of(0, 0, 1)]), axis=1)
    found = []
    for label in g.rng.sample(range(experts), experts):
        found.append(g.op("NonZero", g.op("Equal", labels, g.constant(label, INT64))))
        if len(found) > 8 and g.chance(0.3):
            g.op("Concat", *g.rng.sample(found, g.rng.randint(2, len(found))), axis=1)
    return found[-1]


def route(g):
    """Top-k routing: a one-hot of the chosen experts, then a count for each expert."""
    experts = g.rng.randint(2, 3)
    if g.chance(0.6):
        scores = g.input(FLOAT, [g.one_of("A", "B"), experts + g.one_of(0, 0, 0, 1)])
        chosen = g.op("TopK", scores, [g.rng.randint(1, 2)], outputs=2)[1]
    else:
        chosen = g.cast(bounded(g) if g.chance(0.6) else g.tensor(INTEGERS), INT64)
    if g.chance(0.5):
        hot = g.op("OneHot", chosen, experts, g.one_of([0, 1], [0, 1], [0, 1], [1, 0], [0, 2]))
    else:
        labels = g.one_of(list(range(experts)), list(range(experts)), [0] * experts)
        hot = g.cast(g.op("Equal", g.with_axes("Unsqueeze", chosen, [-1]), labels), INT64)
    axis = -1
    if g.chance(0.6):
        hot, axis = g.op("Transpose", hot), 0
    picks = [expert - g.one_of(0, 0, 0, experts) for expert in range(experts)] + [0] * g.one_of(0, 0, 1)
    axis = axis if g.chance(0.85) else g.axis(hot)
    return [g.op("NonZero", g.op("Gather", hot, pick, axis=axis)) for pick in picks][-1]


def select(g):
    """`x[mask]` and `x[mask] = y`, as exporters write them."""
    x = g.tensor(NUMBERS)
    where = g.op("Transpose", g.op("NonZero", compare(g, x)))
    picked = g.op("GatherND", x, where)
    return g.op("ScatterND", x, where, g.op("Neg", picked)) if g.chance(0.4) else picked


def partial_sums(g):
    """Sums of one mask along different axes, which share their total and nothing else."""
    x = weigh(g, g.cast(g.tensor(ranks=(2, 3)), BOOL))
    sums = [g.with_axes("ReduceSum", x, [g.axis(x)], keepdims=g.one_of(0, 1)) for _ in range(2)]
    return [g.op(g.one_of("Unique", "Unique", "NonZero", "ReduceSum", "ReduceMax"), each) for each in sums][-1]


def triangle(g):
    g.since(14)
    return count(g, g.op("Trilu", g.cast(g.tensor(ranks=(2, 3)), BOOL), g.rng.randint(-1, 1), **g.maybe(upper=0)))


RECIPES = [
    *(count_relatives, count_relatives, count_relatives, count_comparisons, count_comparisons, count_combinations),
    *(count_combinations, dispatch, dispatch, many_experts, route, select, partial_sums, triangle),
]
