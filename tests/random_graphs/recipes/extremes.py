"""Data at the ends of its dtype: integers of every width that wrap, narrow floats, NaN and the infinities."""

import numpy as np

from ..grower import BOOL, INT64, Rejected
from ..inputs import InputSpec, extreme_values
from . import masks
from .functions import passed_through
from .numbers import COMPARISONS, as_scalar, as_vector, computed

INTEGERS = [np.dtype(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64, 64)]
FLOATS = [np.dtype(name) for name in ("float16", "float32", "float32", "float64")]


def literal(g, dtype):
    small = (0, 0, 1, 2, 3, 4) if dtype.kind == "u" else (0, 0, 1, 2, 3, 4, -1, -3)
    return g.constant(g.rng.choice(small if g.chance(0.55) else extreme_values(dtype)), dtype)


def data(g, dtype, dims):
    return g.add_input(InputSpec(g.fresh_name("x"), dtype, tuple(dims), is_extreme=True))


def operand(g, dtype):
    """A scalar: mostly a literal, but also a dim, or a number that is known only at run time."""
    if g.chance(0.75):
        return literal(g, dtype)
    if dtype.kind == "f" and g.chance(0.6):
        return g.op(g.one_of("Sigmoid", "Tanh", "Abs", "Relu", "Exp", "Sqrt"), data(g, dtype, []))
    return data(g, dtype, []) if g.chance(0.6) else g.cast(as_scalar(g, computed(g)), dtype)


def source(g, dtypes):
    dtype = g.rng.choice(dtypes)
    match g.rng.randrange(10):
        case 0:
            return g.constant([g.rng.choice(extreme_values(dtype)) for _ in range(g.one_of(1, 3))], dtype)
        case 1:
            return data(g, dtype, [g.one_of(1, 1, 3)])
        case 2:
            return g.cast(g.tensor(), dtype)
    return data(g, dtype, [g.rng.choice(g.root.symbols), *g.one_of([], [], [2], ["B"])])


def limit(g, x):
    """An operator that gives the elements a known range, at one end or both."""
    dtype = g[x].dtype
    match g.rng.randrange(6):
        case 0 | 1:
            return g.op(g.one_of("Max", "Max", "Min"), x, operand(g, dtype))
        case 2:
            return g.op("Abs" if dtype.kind == "u" else g.one_of("Abs", "Relu", "Sign"), x)
        case 3 if dtype.kind == "f":
            return g.op(g.one_of("Sigmoid", "Tanh", "Exp", "Sqrt"), x)
        case 3:
            return g.op("Mod", x, operand(g, dtype), **g.maybe(fmod=1))
    return g.op("Clip", x, *[operand(g, dtype) if g.chance(0.75) else None for _ in range(2)])


def step(g, x):
    """An operator that may carry elements past the end of their dtype."""
    dtype = g[x].dtype
    is_float = dtype.kind == "f"
    match g.rng.randrange(12):
        case 0 | 1 | 2:
            return g.cast(x, g.rng.choice(INTEGERS if g.chance(0.65) else FLOATS))
        case 3 if dtype.kind != "u":
            return g.op(g.one_of("Neg", "Abs", *("Floor", "Ceil", "Round") * is_float), x)
        case 4 if dtype.itemsize >= 4 and g[x].ndim:
            if g.chance(0.4):
                return g.op("CumSum", x, g.axis(x))
            return g.with_axes(g.one_of("ReduceSum", "ReduceProd", "ReduceMax", "ReduceMin"), x, [g.axis(x)])
        case 5 if dtype.kind == "u":
            amount = g.constant(g.rng.randrange(8 * dtype.itemsize), dtype)
            return g.op("BitShift", x, amount, direction=g.one_of("LEFT", "RIGHT"))
        case 5 if dtype.itemsize >= 4:
            return g.op("Pow", x, g.constant(g.one_of(2, 3), dtype))
        case 6 if not is_float and g.opset >= 18:
            return g.op(f"Bitwise{g.one_of('And', 'Or', 'Xor')}", x, operand(g, dtype))
        case 7:
            return g.op("Where", test(g, x), x, operand(g, dtype))
        case 8:
            return limit(g, x)
    operands = [x, x if g.chance(0.15) else operand(g, dtype)]
    g.rng.shuffle(operands)
    return g.op(g.one_of("Add", "Add", "Sub", "Mul", "Mul", "Mul", "Div"), *operands)


def test(g, x):
    if g[x].dtype in (np.float32, np.float64) and g.chance(0.2):
        return g.op(g.one_of("IsNaN", "IsInf"), x)
    return g.cast(x, BOOL) if g.chance(0.1) else g.op(g.one_of(*COMPARISONS), x, operand(g, g[x].dtype))


def measure(g, x):
    """Counts and sizes that are wrong if the range of `x` is."""
    match g.rng.randrange(6):
        case 0:
            return g.op("Unique", x if g[x].dtype.kind != "f" else g.cast(x, INT64))
        case 1:
            largest = g.op(g.one_of("ReduceMax", "ReduceMin"), g.cast(x, INT64), keepdims=0)
            if g.chance(0.5):
                return g.op("Slice", g.tensor(), [0], as_vector(g, largest))
            return g.op("Range", g.one_of(0, -4), g.op("Mod", largest, 5, **g.maybe(fmod=1)), 1)
        case 2:
            return [g.op("NonZero", each) for each in (x, step(g, x))][-1]
    if not g[x].ndim:
        raise Rejected
    return [masks.count(g, test(g, x)) for _ in range(g.one_of(1, 1, 2))][-1]


def chain(g, dtypes):
    g.since(14)
    x = source(g, dtypes)
    x = limit(g, x) if g.chance(0.8) else x
    for _ in range(g.one_of(1, 1, 2, 3)):
        x = step(g, x)
    if g.chance(0.1):
        x = passed_through(g, lambda inner: inner.op("Add", x, literal(inner, g[x].dtype)))
    return measure(g, limit(g, x) if g.chance(0.2) else x)


def integers(g):
    return chain(g, INTEGERS)


def floats(g):
    return chain(g, FLOATS)


# The last one is for the opsets that lack arithmetic on narrow integers.
RECIPES = [integers, integers, integers, floats, floats, masks.count_comparisons]
