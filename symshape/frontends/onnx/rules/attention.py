"""Attention, and the operators that feed it."""

from __future__ import annotations

from symshape.engine import Op
from symshape.expr import all_of, ge, le
from symshape.frontends.onnx.rules.table import needed, operand, rule
from symshape.ir import Tensor
from symshape.shapes.attention import Heads, attend, heads_of, split_heads, with_past
from symshape.shapes.broadcast import broadcast_to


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
    op.require(all_of(ge(query.batch, 1), ge(query.length, 1)), "it needs at least one query")
    if mask is not None and mask.dims:
        broadcast_to(op, mask.dims[:-1], result[:3])
        op.require(le(mask.dims[-1], key.length), "the mask cannot be longer than the keys")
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
    if x.dims is not None:
        shape = op.require_rank(x, 3, 4)
        op.expect(positions, (shape[0], shape[-2]), "each token needs a position")
    return Tensor(x.dtype, x.dims)


@rule("LinearAttention")
def linear_attention(
    op: Op, *operands: Tensor | None, q_num_heads: int, kv_num_heads: int, v_num_heads: int = 0
) -> list[Tensor]:
    q, v, past = needed(op, operands, 0), needed(op, operands, 2), operand(operands, 3)
    query = split_heads(op, op.require_rank(q, 3), q_num_heads)
    value = split_heads(op, op.require_rank(v, 3), v_num_heads or kv_num_heads)
    state, state_dtype = (value.heads, query.size, value.size), (past or q).dtype
    return [
        Tensor(q.dtype, (query.batch, query.length, (v_num_heads or q_num_heads) * value.size)),
        Tensor(state_dtype, (query.batch, *state)),
        Tensor(state_dtype, (query.batch, query.length, *state)),
    ]


@rule("CausalConvWithState")
def causal_conv(op: Op, x: Tensor, w: Tensor, *others: Tensor | None, dilation: int = 1) -> list[Tensor]:
    kept = op.require_sizes([(op.require_rank(w, 3)[2] - 1) * dilation], "the kernel cannot be empty")
    return [Tensor(x.dtype, x.dims), Tensor(x.dtype, (*op.require_rank(x, 3)[:2], *kept))]
