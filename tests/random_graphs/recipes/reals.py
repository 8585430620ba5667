"""Sizes computed in floats, where rounding decides the result: letterboxing, roots, and scales that data gives."""

import numpy as np

from ..grower import FLOAT, INT64
from .numbers import COMPARISONS, computed, dim, join, number

CONSTANTS = (0.5, 1, 2, 4, 3, 7, 32, 49, 0.1, 0.7, 1.5, 1 / 3, 1e-6, 1333, -1, -0.1)


def side(g, dtype):
    """A size as a float. Some are stretched, since a float misses the ratio of only a few pairs of small numbers."""
    size = computed(g)
    if g.chance(0.5):
        size = g.op("Add", g.op("Mul", size, [g.one_of(1, 7, 41, 49, 4099)]), [g.one_of(0, 0, 1, 40, 48)])
    return g.cast(size, dtype)


def constant(g, dtype):
    return g.constant([g.one_of(*CONSTANTS)], dtype)


def share(g, dtype):
    """A float that data decides, mostly within limits."""
    x = g.cast(g.input(FLOAT, [1]), dtype)
    match g.rng.randrange(4):
        case 0:
            return g.op("Sigmoid", x)
        case 1:
            return g.op(g.one_of("Min", "Max"), *g.rng.sample([x, constant(g, dtype)], 2))
    low = g.one_of(0, 0.25, 0.5, 0.7, 1, -1)
    return g.op("Clip", x, g.constant(low, dtype), g.constant(low + g.one_of(0.25, 0.5, 1, 2), dtype))


def step(g, x, others):
    dtype = g[x].dtype
    other = g.one_of(*others) if g.chance(0.5) else share(g, dtype) if g.chance(0.2) else constant(g, dtype)
    match g.rng.randrange(12):
        case 0 | 1:
            return g.op(g.one_of("Sqrt", "Sqrt", "Sqrt", "Reciprocal", "Abs", "Neg", "Log"), x)
        case 2:
            return g.op("Pow", x, g.constant([g.one_of(0.5, 0.5, 2, -0.5, 1 / 3, 1.5)], dtype))
        case 3:
            return g.op(g.one_of("Floor", "Ceil", "Round"), x)
        case 4:
            return g.op("Where", g.op(g.one_of(*COMPARISONS), g.one_of(x, *others), constant(g, dtype)), x, other)
        case 5:
            fold = g.one_of("ReduceMax", "ReduceMin", "ReduceSum", "ReduceProd", "ReduceMean")
            return g.op(fold, g.op("Concat", x, other, *others[: g.one_of(0, 0, 2)], axis=0))
        case 6 if g.chance(0.4):
            return g.op("Mod", x, other, fmod=1)
    operator = g.one_of("Mul", "Mul", "Mul", "Div", "Div", "Div", "Add", "Sub", "Min", "Max")
    return g.op(operator, *g.rng.sample([x, other], 2))


def as_size(g, x):
    if g.chance(0.6):
        x = g.op(g.one_of("Floor", "Ceil", "Round"), x)
    size = g.cast(x, INT64)
    return g.op("ConstantOfShape", g.op("Abs", size)) if abs(g[size]).max() < 50 and g.chance(0.3) else size


def float_chain(g):
    dtype = g.one_of(FLOAT, FLOAT, FLOAT, np.float64)
    values = [side(g, dtype) for _ in range(g.one_of(1, 2))]
    for _ in range(g.one_of(1, 2, 3, 4)):
        values.append(step(g, values[-1], values))
    return as_size(g, g.cast(values[-1], FLOAT) if g.chance(0.3) else values[-1])


def letterbox(g):
    sides = g.op("Concat", side(g, FLOAT), side(g, FLOAT), axis=0)
    scale = g.op("Div", constant(g, FLOAT), g.op(g.one_of("ReduceMax", "ReduceMax", "ReduceMin"), sides))
    if g.chance(0.3):
        scale = g.op("Min", scale, g.op("Div", constant(g, FLOAT), g.op("ReduceMin", sides)))
    scaled = g.op("Mul", sides, scale)
    return as_size(g, g.op("Add", scaled, g.constant(0.5, FLOAT)) if g.chance(0.4) else scaled)


def choice_of_scales(g):
    """Ratios that are often equal, or so close that they round to one float."""
    dtype = g.one_of(FLOAT, FLOAT, np.float64)
    height, width = side(g, dtype), g.cast(number(g), dtype) if g.chance(0.3) else side(g, dtype)
    aspect = g.op("Div", height, width)
    a, b = (g.op(g.one_of("Div", "Div", "Mul"), constant(g, dtype), x) for x in (height, g.one_of(width, height)))
    pair = g.one_of((a, b), (a, b), (height, width), (aspect, constant(g, dtype)), (a, constant(g, dtype)))
    test = g.op(g.one_of(*COMPARISONS), *pair)
    if g.chance(0.2):
        return as_size(g, g.cast(test, dtype))
    scale = g.op("Where", test, a, g.one_of(b, b, g.op("Mul", aspect, constant(g, dtype))))
    return as_size(g, g.op("Mul", scale, g.one_of(height, width)) if g.chance(0.7) else scale)


def letterbox_in_integers(g):
    height, width = number(g), computed(g)
    return g.op("Div", g.op("Mul", height, [g.one_of(3, 32)]), g.op(g.one_of("Max", "Max", "Add"), height, width))


def power_of_two(g):
    bits = g.op("Ceil", g.op("Div", g.op("Log", side(g, FLOAT)), g.constant([np.log(2)], FLOAT)))
    if g.chance(0.5):
        return g.op("Pow", [2], g.cast(bits, INT64))
    return g.cast(g.op("Pow", g.constant([2], FLOAT), bits), INT64)


def resize_by_ratio(g):
    x = g.tensor((FLOAT,), ranks=(1, 2))
    length = g.cast(dim(g, x, -1), FLOAT)
    scale = share(g, FLOAT) if g.chance(0.3) else g.op("Div", g.cast(computed(g), FLOAT), length)
    if g.chance(0.3):
        scale = step(g, scale, [length])
    return g.op("Resize", x, None, join(g, [g.constant([1], FLOAT)] * (g[x].ndim - 1) + [scale]))


RECIPES = [
    *[float_chain] * 4,
    letterbox,
    letterbox,
    choice_of_scales,
    choice_of_scales,
    letterbox_in_integers,
    power_of_two,
    resize_by_ratio,
]
