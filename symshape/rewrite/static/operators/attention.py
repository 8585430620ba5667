"""Attention over tokens whose number data decides."""

from __future__ import annotations

import math

from symshape.rewrite.static.counts import is_same, room
from symshape.rewrite.static.emitter import Refusal
from symshape.rewrite.static.padded import Padded, broadcast_to, padded
from symshape.rewrite.static.step import Step, handles


@handles("Attention")
def attention(
    step: Step, query: Padded, key: Padded, value: Padded, mask: Padded | None = None, *others: Padded | None
) -> tuple[Padded, ...]:
    """The keys in the padding are masked out."""
    tokens = query.rank - 2
    if any(others) or step.attribute("softcap") or any(map(step.wants, (1, 2, 3))):
        raise Refusal("it has a cache, a softcap or further outputs", "export it with opset 22 or earlier")
    if any(x.has_padding(axis) for x in (query, key, value) for axis in range(1, x.rank) if axis != tokens):
        raise Refusal("data decides the number or the size of its heads")
    batch, queries, keys = query.sizes[0], query.sizes[tokens], key.sizes[tokens]
    if mask and step.emit.opset >= 24 and not is_same(mask.sizes[-1], keys):
        raise Refusal("its mask may be shorter than its keys", "export it with opset 23 or earlier")
    operands = [query.data, *[x.resized(0, batch).resized(tokens, keys).masked([tokens]) for x in (key, value)]]
    if mask and mask.dtype == "bool":
        mask = mask._replace(data=mask.data.where(0, step.emit.tensor(-math.inf, query.dtype)))
    if mask or key.has_padding(tokens):
        mask = mask or padded(step.emit.tensor(0, query.dtype))
        whole = (batch, step.attribute("q_num_heads") if query.rank == 3 else query.sizes[1])[4 - mask.rank :]
        front = [1 if own == 1 else size for own, size in zip(mask.sizes, whole)]
        mask = broadcast_to(mask, (*front, queries, keys))
        operands.append(mask.masked([mask.rank - 1], -math.inf))
    return step.again(operands, (*query.sizes[:-1], step.inferred()[1][-1]))  # type: ignore[arg-type]


@handles("RotaryEmbedding", may_fail=True)
def rotary_embedding(
    step: Step, x: Padded, cos: Padded, sin: Padded, positions: Padded | None = None
) -> tuple[Padded, ...]:
    tokens = x.rank - 2
    has_padded_angles = cos.has_padding(-1) or sin.has_padding(-1)
    if has_padded_angles or any(x.has_padding(axis) for axis in range(1, x.rank) if axis != tokens):
        raise Refusal("data decides the number or the size of its heads")
    front = (x.sizes[0], x.sizes[tokens])
    if positions is None:
        return step.again([x.data, *[broadcast_to(y, (*front, y.sizes[2])).data for y in (cos, sin)]], x.sizes)
    # onnxruntime wants tables that are no shorter than the padded tokens.
    shape = (max(cos.data.shape[0], room(front[1])), cos.data.shape[1])
    at = broadcast_to(positions, front).data.clamped(shape[0])
    return step.again([x.data, cos.data.resize(shape), sin.data.resize(shape), at], x.sizes)
