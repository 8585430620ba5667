"""The operators of the `symshape` domain."""

from ..grower import INT64, NUMBERS
from .layout import slice_of
from .masks import mask
from .numbers import dim
from .ranges import carry

COMBINERS = ("Update", "Add", "Sub", "Mul", "Div", "Min", "Max")


def nonzero(g):
    x = mask(g) if g.chance(0.5) else g.tensor()
    return g.op("symshape.NonZero", x, **g.maybe(output_type=g.one_of("int32", "int64")))


def unique_consecutive(g):
    x = carry(g) if g.chance(0.3) else g.tensor(ranks=(0, 1, 2, 3))
    attributes = {"return_idx": g.one_of(0, 1, 1), "return_counts": g.one_of(0, 1, 1)}
    if g.chance(0.5):
        attributes["axis"] = g.one_of(1000, g.axis(x), g.axis(x))
    if g.chance(0.15):
        attributes["allow_empty"] = 0
    values, groups, counts = g.op("symshape.UniqueConsecutive", x, outputs=3, **attributes)
    if g.chance(0.4):
        return g.op(g.one_of("ReduceSum", "ReduceMax", "Unique", "NonZero"), g.one_of(groups, counts, counts))
    return values


def scatter(g):
    x, elements = g.tensor(NUMBERS), g.chance(0.5)
    axis = g.axis(x)
    indices = g.cast(slice_of(g, x) if elements and g.chance(0.7) else g.tensor((INT64,), (0, 1, 2)), INT64)
    if g.chance(0.7):
        indices = g.op("Mod", indices, dim(g, x, axis))
    if g.chance(0.7):
        updates = g.op("Neg", g.op("GatherElements" if elements else "Gather", x, indices, axis=axis))
    else:
        updates = g.tensor((g[x].dtype,))
    op_type = f"symshape.Scatter{'Elements' * elements}{g.one_of(*COMBINERS)}"
    if g.chance(0.3):
        return g.op(op_type, x, indices, updates, axis)
    return g.op(op_type, x, indices, updates, axis=axis)


RECIPES = [nonzero, unique_consecutive, unique_consecutive, scatter, scatter]
