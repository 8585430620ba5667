"""Sequences: made, edited, grown in a loop, and read."""

from onnx import helper

from ..grower import is_tensor
from .control import fill, similar, start
from .layout import slice_of
from .numbers import as_scalar, as_vector, dim, join, size


def position(g):
    return as_scalar(g, size(g, -2, 2) if g.chance(0.4) else [g.one_of(0, -1, 1)])


def sequence(g):
    known = g.find(lambda x: not is_tensor(x) and len(x) > 0)
    if known and g.chance(0.4):
        return known
    x = g.tensor()
    axis = g.axis(x)
    match g.rng.randrange(5):
        case 0:
            return g.op("SplitToSequence", x, axis=axis, **g.maybe(keepdims=0))
        case 1:
            return g.op("SplitToSequence", x, as_scalar(g, size(g, 1, 3)), axis=axis)
        case 2:
            first = size(g, 0, 2)
            return g.op("SplitToSequence", x, join(g, [first, g.op("Sub", dim(g, x, axis), first)]), axis=axis)
    others = [slice_of(g, x) if g.chance(0.4) else similar(g, g[x]) for _ in range(g.one_of(0, 1, 2))]
    return g.op("SequenceConstruct", x, *others)


def read(g, items):
    if not g[items] or g.chance(0.2):
        return as_vector(g, g.op("SequenceLength", items))
    if g.chance(0.5):
        return g.op("SequenceAt", items, position(g))
    rank = g[items][0].ndim
    if not rank or g.chance(0.4):
        return g.op("ConcatFromSequence", items, axis=g.rng.randint(-rank - 1, rank), new_axis=1)
    return g.op("ConcatFromSequence", items, axis=g.rng.randrange(-rank, rank))


def edit_and_read(g):
    items = sequence(g)
    for _ in range(g.one_of(0, 0, 1, 2)):
        at = position(g) if g.chance(0.5) else None
        if g[items] and g.chance(0.6):
            items = g.op("SequenceInsert", items, similar(g, g[items][0]), at)
        else:
            items = g.op("SequenceErase", items, at)
    return read(g, items)


def collect_in_loop(g):
    g.since(13)
    like = g[g.tensor()]
    items = g.op("SequenceEmpty", dtype=helper.np_dtype_to_tensor_dtype(like.dtype))
    if g.chance(0.3):
        items = g.op("SequenceInsert", items, similar(g, like))
    limit = as_scalar(g, size(g))
    body, inputs, (trip,) = start(g, [])
    carried = body.fresh_name("p")
    for scope in body.scopes:
        scope[carried] = scope[items]
    fill(body)
    item = similar(body, like)
    if g.chance(0.3):
        item = body.op("Slice", item, [0], as_vector(body, trip))
    outputs = [body.op("Identity", inputs[1].name), body.op("SequenceInsert", carried, item)]
    graph = body.graph([*inputs, body.declare(carried, like.dtype)], [body.declare(name) for name in outputs])
    return read(g, g.op("Loop", limit, True, items, body=graph))


RECIPES = [edit_and_read, edit_and_read, edit_and_read, collect_in_loop]
