"""Attention, and the operators that feed it."""

from __future__ import annotations

from symshape.engine import Op
from symshape.expr import Dim
from symshape.frontends.onnx.rules.table import rule
from symshape.ir import Tensor
from symshape.shapes.attention import Heads, appended, attend, split_heads


@rule("Attention", since=23)
def attention(
    op: Op,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None = None,
    past_key: Tensor | None = None,
    past_value: Tensor | None = None,
    unpadded_lengths: Tensor | None = None,
    *,
    q_num_heads: int = 0,
    kv_num_heads: int = 0,
) -> list[Tensor]:
    query = heads_of(op, q, q_num_heads)
    key, value = (with_past(op, past, heads_of(op, x, kv_num_heads)) for past, x in ((past_key, k), (past_value, v)))
    result = attend(op, query, key, value)
    return [
        Tensor(q.dtype, result.merged if q.rank == 3 else tuple(result)),
        Tensor(k.dtype, tuple(key)),
        Tensor(v.dtype, tuple(value)),
        Tensor(q.dtype, (*result[:3], key.length)),
    ]


@rule("FlexAttention", domain="ai.onnx.preview")
def flex_attention(op: Op, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return Tensor(q.dtype, tuple(attend(op, *[Heads(*op.require_rank(x, 4)) for x in (q, k, v)])))


@rule("RotaryEmbedding", since=23)
def rotary_embedding(op: Op, x: Tensor, cos: Tensor, sin: Tensor, positions: Tensor | None = None) -> Tensor:
    return Tensor(x.dtype, x.dims)


def heads_of(op: Op, x: Tensor, count: Dim) -> Heads:
    """An operand whose heads have an axis of their own, or else share its last."""
    shape = op.require_rank(x, 3, 4)
    return Heads(*shape) if x.rank == 4 else split_heads(op, shape, count)


def with_past(op: Op, past: Tensor | None, new: Heads) -> Heads:
    return new if past is None else appended(op, op.require_rank(past, 4), new)
