"""Single numbers: dims, counts, run-time scalars, and arithmetic on them."""

import numpy as np

from ..grower import BOOL, FLOAT, INT32, INT64, is_tensor

COMPARISONS = ("Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual")


def dim(g, x, axis):
    """One dim of `x`, as int64[1]."""
    axis %= g[x].ndim
    if g.opset >= 15 and g.chance(0.7):
        return g.op("Shape", x, start=axis - g.one_of(0, g[x].ndim), end=axis + 1)
    if g.chance(0.8):
        return g.op("Gather", g.op("Shape", x), [axis - g.one_of(0, g[x].ndim)])
    return g.op("Slice", g.op("Shape", x), [axis], [axis + 1])


def as_vector(g, x):
    return x if g[x].ndim == 1 else g.op("Reshape", x, [g.one_of(1, -1)])


def as_scalar(g, x):
    if not isinstance(x, str):
        return np.asarray(x).reshape(())
    return g.op("Gather", x, 0) if g.chance(0.3) else g.with_axes("Squeeze", x, g.one_of(None, [0]))


def computed(g):
    """A number that the graph computes, as int64[1]."""
    known = g.find(lambda x: is_tensor(x) and x.dtype == INT64 and x.shape in ((), (1,)))
    if known and g.chance(0.55):
        return as_vector(g, known)
    if g.chance(0.15):
        return as_vector(g, g.input(INT64, g.one_of([1], [1], [])))
    x = g.tensor()
    if g.chance(0.08):
        return as_vector(g, g.op("Size", x))
    if g.chance(0.08) and g[x].dtype != FLOAT:
        reduce = g.one_of("ReduceSum", "ReduceSum", "ReduceMax", "ReduceMin")
        return as_vector(g, g.op(reduce, g.cast(x, INT64), keepdims=g.one_of(0, 1)))
    return dim(g, x, g.axis(x))


def operand(g, low=-3, high=5):
    return computed(g) if g.chance(0.4) else [g.rng.randint(low, high)]


def test(g, x=None):
    """A comparison of numbers, as bool[1]."""
    result = g.op(g.one_of(*COMPARISONS), x or computed(g), operand(g, 0, 4))
    if g.chance(0.15):
        return g.op(g.one_of("And", "Or", "Xor"), result, test(g))
    return g.op("Not", result) if g.chance(0.15) else result


def in_floats(g, x):
    """Size arithmetic as exporters do it: to float, scale, round, and back."""
    dtype = g.one_of(FLOAT, FLOAT, FLOAT, np.float64)
    y = g.cast(x, dtype)
    for _ in range(g.one_of(1, 1, 2)):
        factor = g.constant([g.one_of(0.5, 2, 3, 1.5, 0.25, 0.7, 0.1, 1 / 3, -2, 7, 10)], dtype)
        other = g.cast(computed(g), dtype) if g.chance(0.2) else factor
        y = g.op(g.one_of("Mul", "Div", "Mul", "Div", "Add", "Sub", "Max"), y, other)
    if g.chance(0.8):
        y = g.op(g.one_of("Floor", "Ceil", "Floor", "Ceil", "Round", "Sqrt", "Neg"), y)
    return g.cast(y, INT64)


def arithmetic(g, x):
    """One step of integer arithmetic on the int64 tensor `x`."""
    match g.rng.randrange(14):
        case 0:
            return g.op(g.one_of("Neg", "Abs", "Sign"), x)
        case 1:
            return g.op("Where", test(g, x), *g.rng.sample([x, operand(g)], 2))
        case 2:
            return in_floats(g, x)
        case 3:
            return g.cast(g.cast(x, g.one_of(INT32, INT32, BOOL, np.uint8, np.int8)), INT64)
        case 4:
            return g.op("Mod", x, operand(g), **g.maybe(fmod=1))
        case 5:
            return g.op("Clip", x, *(g.one_of(None, g.rng.randint(-2, 5)) for _ in range(2)))
        case 6:
            return g.op("Pow", x, [g.one_of(0, 1, 2)]) if g.chance(0.3) else g.cast(test(g, x), INT64)
        case 7:
            return g.op("Div", x, operand(g))
    operands = [x, operand(g)]
    g.rng.shuffle(operands)
    return g.op(g.one_of("Add", "Add", "Sub", "Sub", "Mul", "Mul", "Div", "Min", "Max"), *operands)


def number(g):
    """A computed number after a little arithmetic, as int64[1]."""
    x = computed(g)
    for _ in range(g.one_of(0, 0, 1, 1, 2)):
        x = arithmetic(g, x)
    return x


def size(g, low=0, high=4):
    """A computed number or a literal."""
    return number(g) if g.chance(0.6) else [g.rng.randint(low, high)]


def join(g, entries):
    """An int64 vector from entries that are values or literals."""
    if not any(isinstance(entry, str) for entry in entries):
        return np.array([number for entry in entries for number in entry], np.int64)
    return entries[0] if len(entries) == 1 else g.op("Concat", *entries, axis=0)
