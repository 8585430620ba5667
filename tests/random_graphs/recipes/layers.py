"""Attention, sampling and losses on operands whose sizes data decides. onnxruntime runs them, so they are slow."""

from typing import NamedTuple

from ..grower import BOOL, FLOAT, INT32, INT64
from .numbers import dim


class Kept(NamedTuple):
    """An axis of which a mask keeps some places."""

    length: str | int
    mask: str


def axis(g, share, *lengths):
    """One of `lengths`, or of the symbols. With the probability `share`, data decides how much of it is kept."""
    length = g.one_of(*(lengths or g.root.symbols))
    return Kept(length, g.input(BOOL, [length])) if g.chance(share) else length


def tensor(g, dtype, *axes):
    x = g.input(dtype, [each.length if isinstance(each, Kept) else each for each in axes])
    for at, each in enumerate(axes):
        if isinstance(each, Kept):
            x = g.op("Compress", x, each.mask, axis=at)
    return x


def or_one(g, *axes):
    """Axes that broadcast to these."""
    return [each if g.chance(0.7) else axis(g, 0.3, 1, 1, 2) for each in axes]


def heads(g, batch, count, tokens, width, *, merged):
    return tensor(g, FLOAT, *((batch, tokens, count * width) if merged else (batch, count, tokens, width)))


def attend(g):
    g.since(23)
    batch, queries, merged = axis(g, 0.25, 1, 2), axis(g, 0.6), g.chance(0.4)
    keys, (many, few) = g.one_of(queries, axis(g, 0.8)), g.one_of((1, 1), (2, 2), (2, 1))
    operands = [heads(g, batch, *each, merged=merged) for each in ((many, queries, 2), (few, keys, 2), (few, keys, 3))]
    if g.chance(0.1) and not merged:
        return g.op("Attention", *operands, None, *operands[1:], outputs=3)[0]  # Nothing need read the new cache.
    if g.chance(0.6):
        front = or_one(g, batch, many)[g.one_of(0, 1, 2) :]
        operands.append(tensor(g, g.one_of(BOOL, FLOAT), *front, *g.one_of([queries, keys], or_one(g, queries, keys))))
    attributes = g.maybe(is_causal=1, scale=0.5) | ({"softcap": 2.0} if g.chance(0.05) else {})
    return g.op("Attention", *operands, **attributes, **{"q_num_heads": many, "kv_num_heads": few} if merged else {})


def rotate(g):
    g.since(23)
    batch, tokens, count, merged = axis(g, 0.3, 1, 2), axis(g, 0.8), g.one_of(1, 2), g.chance(0.4)
    x, attributes = heads(g, batch, count, tokens, 4, merged=merged), g.maybe(interleaved=1, rotary_embedding_dim=2)
    half = attributes.get("rotary_embedding_dim", 4) // 2
    if g.chance(0.4):
        table, positions = (*or_one(g, batch), tokens, half), None
    else:
        table, positions = (g.one_of(tokens, axis(g, 0.4, 4, 8)), half), tensor(g, INT64, *or_one(g, batch), tokens)
    cos, sin = (tensor(g, FLOAT, *table) for _ in range(2))
    return g.op("RotaryEmbedding", x, cos, sin, positions, **attributes, **{"num_heads": count} if merged else {})


def sample_points(g):
    g.since(16)
    batch, count = axis(g, 0.3, 1, 2), g.one_of(2, 2, 3) if g.opset >= 20 else 2
    x = tensor(g, FLOAT, batch, axis(g, 0.3, 1, 2), *[axis(g, 0.03, 1, 2, 3) for _ in range(count)])
    grid = tensor(g, FLOAT, batch, axis(g, 0.7), *[axis(g, 0.3, 1, 2) for _ in range(count - 1)], count)
    mode = g.one_of("nearest", *(("linear", "cubic") if g.opset >= 20 else ("bilinear", "bicubic")))
    attributes = g.maybe(mode=mode, align_corners=1, padding_mode=g.one_of("border", "reflection"))
    return g.op("GridSample", x, grid, **attributes)


def score(g):
    batch, classes, others = axis(g, 0.7), axis(g, 0.3, 4, 6), [axis(g, 0.5, 1, 3) for _ in range(g.one_of(0, 0, 1, 2))]
    x, labels = tensor(g, FLOAT, batch, classes, *others), tensor(g, INT64, batch, *others)
    if g.chance(0.5):
        labels = g.op("Mod", labels, dim(g, x, 1))
    weighed = classes.length if isinstance(classes, Kept) and g.chance(0.3) else classes
    weights = tensor(g, FLOAT, weighed) if g.chance(0.5) else None
    attributes = g.maybe(reduction=g.one_of("none", "sum"), ignore_index=g.one_of(0, 1, -1, 5))
    op_type, outputs = g.one_of(("NegativeLogLikelihoodLoss", 1), ("SoftmaxCrossEntropyLoss", g.one_of(1, 2)))
    return g.op(op_type, x, g.cast(labels, g.one_of(INT64, INT32)), weights, outputs=outputs, **attributes)[0]


RECIPES = [attend, attend, rotate, sample_points, score]
