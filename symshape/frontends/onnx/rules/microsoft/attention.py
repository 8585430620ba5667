"""The attention family, with its caches and packed forms."""

from __future__ import annotations

from symshape.engine import Ints, Op
from symshape.expr import Dim, ge, maximum
from symshape.frontends.onnx.rules.microsoft import rule
from symshape.frontends.onnx.rules.table import needed, operand, size_from
from symshape.ir import NotKnown, Span, Tensor
from symshape.shapes.attention import Heads, heads_of, split_heads, with_past
from symshape.shapes.blocks import whole_quotient


@rule("Attention", "DecoderMaskedSelfAttention", "QAttention")
def self_attention(
    op: Op, *operands: Tensor | None, num_heads: int, qkv_hidden_sizes: Ints = (), past_present_share_buffer: int = 0
) -> list[Tensor]:
    """It projects its input to queries, keys and values itself, and caches the last two in one tensor."""
    quantized = op.node.operator.name == "QAttention"
    x, weights = needed(op, operands, 0), needed(op, operands, 1)
    mask, past = (operand(operands, at) for at in ((5, 8) if quantized else (3, 4)))
    dtype = needed(op, operands, 2).dtype if quantized else x.dtype
    batch, length, _ = op.require_rank(x, 3)
    result = split_heads(op, (batch, length, _value_width(op, x, weights, qkv_hidden_sizes)), num_heads)
    if past is not None and past_present_share_buffer:
        return [Tensor(dtype, result.merged), Tensor(dtype, past.dims)]
    cache = with_past(op, past and Tensor(dtype, op.require_rank(past, 5)[1:]), result)
    if mask is not None and mask.dims is not None and mask.rank == 3:
        op.expect(mask, (batch, length, cache.length), "the mask must cover every query and key")
    return [Tensor(dtype, result.merged), Tensor(dtype, (2, *cache))]


@rule("MultiHeadAttention", lax_runtime="onnxruntime")
def multi_head_attention(op: Op, *operands: Tensor | None, num_heads: int) -> list[Tensor]:
    past_key, past_value, past_length = (operand(operands, at) for at in (6, 7, 8))
    return _multi_head(op, operands, num_heads, past_key, past_value, past_length)


@rule("DecoderMaskedMultiHeadAttention")
def decoder_attention(
    op: Op, *operands: Tensor | None, num_heads: int, past_present_share_buffer: int = 0
) -> list[Tensor]:
    past_length = operand(operands, 7) if past_present_share_buffer else None
    return _multi_head(op, operands, num_heads, operand(operands, 5), operand(operands, 6), past_length)


@rule("GroupQueryAttention")
def group_query_attention(
    op: Op,
    *operands: Tensor | None,
    num_heads: int,
    kv_num_heads: int,
    sliding_window_cache: int = 0,
    k_quant_type: str = "NONE",
    v_quant_type: str = "NONE",
) -> list[Tensor]:
    """A cache that is longer than the whole sequence is a buffer, which is filled in place and keeps its length."""
    q, total = needed(op, operands, 0), size_from(op, needed(op, operands, 6), "total")
    query = _grouped_queries(op, q, operand(operands, 1), num_heads, kv_num_heads)
    op.require(ge(total, 1), "the total length must be positive")

    def present(past: Tensor | None) -> Tensor:
        if past is None:
            if {k_quant_type.upper(), v_quant_type.upper()} != {"NONE"}:
                raise NotKnown("without a past, nothing gives the type and the packing of a quantized cache")
            return Tensor(q.dtype, (query.batch, kv_num_heads, total, query.size))
        batch, _, length, size = op.require_rank(past, 4)  # A quantized cache may pack two entries in a byte.
        batch = op.require_equal(batch, query.batch, "the cache must match the batch")
        return Tensor(
            past.dtype, (batch, kv_num_heads, length if sliding_window_cache == 1 else maximum(length, total), size)
        )

    caches = [present(operand(operands, at)) for at in (3, 4)]
    return [Tensor(q.dtype, query.merged), *caches, Tensor(q.dtype, (*query[:3], total))]


@rule("SparseAttention")
def sparse_attention(op: Op, *operands: Tensor | None, num_heads: int, kv_num_heads: int) -> list[Tensor]:
    q, *caches = (needed(op, operands, at) for at in (0, 3, 4))
    query = _grouped_queries(op, q, operand(operands, 1), num_heads, kv_num_heads)
    return [Tensor(q.dtype, query.merged), *[Tensor(cache.dtype, cache.dims) for cache in caches]]


@rule("PagedAttention")
def paged_attention(
    op: Op,
    *operands: Tensor | None,
    num_heads: int,
    kv_num_heads: int,
    v_head_size: int = 0,
    kv_cache_layout: str = "SEPARATE",
) -> list[Tensor]:
    q = needed(op, operands, 0)
    tokens, width = op.require_rank(q, 2)
    packed = operand(operands, 1) is None
    if packed and kv_cache_layout != "SEPARATE":
        raise NotKnown("packed queries with a latent cache have no rule")
    size = split_heads(op, (1, tokens, width), num_heads + 2 * kv_num_heads * packed).size
    caches = [Tensor(cache.dtype, cache.dims) for cache in operands[3:5] if cache is not None]
    return [Tensor(q.dtype, (tokens, num_heads * (v_head_size or size))), *caches]


@rule("PackedAttention")
def packed_attention(op: Op, x: Tensor, weights: Tensor, *others: Tensor | None, qkv_hidden_sizes: Ints = ()) -> Tensor:
    return Tensor(x.dtype, (op.require_rank(x, 2)[0], _value_width(op, x, weights, qkv_hidden_sizes)))


@rule("PackedMultiHeadAttention")
def packed_multi_head_attention(op: Op, *operands: Tensor | None) -> Tensor:
    q, v = needed(op, operands, 0), operand(operands, 2)
    if v is not None:
        return Tensor(q.dtype, (op.require_rank(q, 2)[0], op.require_rank(v, 2)[1]))
    tokens, heads, _, size = op.require_rank(q, 4)
    return Tensor(q.dtype, (tokens, heads * size))


@rule("RemovePadding")
def remove_padding(op: Op, x: Tensor, lengths: Tensor) -> list[Tensor]:
    batch, length, width = op.require_rank(x, 3)
    tokens = op.data_size(0, batch * length, "the tokens that are not padding")
    return [
        Tensor(x.dtype, (tokens, width)),
        Tensor("int32", (batch, length)),
        Tensor("int32", (batch + 1,), None, Span(0, tokens)),
        Tensor("int32", (1,), None, Span(0, length)),
    ]


@rule("RestorePadding")
def restore_padding(op: Op, x: Tensor, offsets: Tensor) -> Tensor:
    return Tensor(x.dtype, (*op.require_rank(offsets, 2), op.require_rank(x, 2)[1]))


@rule("RelativePositionBias")
def relative_position_bias(op: Op, table: Tensor, queries: Tensor, keys: Tensor) -> Tensor:
    lengths = size_from(op, queries, "queries"), size_from(op, keys, "keys")
    return Tensor(table.dtype, (1, op.require_rank(table, 2)[1], *lengths))


@rule("GatedRelativePositionBias")
def gated_position_bias(op: Op, *operands: Tensor | None, num_heads: int) -> Tensor:
    q, offsets = needed(op, operands, 0), operand(operands, 6)
    batch, length = op.require_rank(q, 3)[:2] if offsets is None else op.require_rank(offsets, 2)
    return Tensor(q.dtype, (batch, num_heads, length, length))


@rule("GemmaRotaryEmbedding")
def gemma_rotary_embedding(
    op: Op, angles: Tensor, q: Tensor, q_turned: Tensor, k: Tensor, k_turned: Tensor
) -> list[Tensor]:
    return [Tensor(q.dtype, q.dims), Tensor(k.dtype, k.dims)]


@rule("LinearAttention")
def linear_attention(
    op: Op, *operands: Tensor | None, q_num_heads: int, kv_num_heads: int, state_window: int = 0
) -> list[Tensor]:
    q, v, past = needed(op, operands, 0), needed(op, operands, 2), operand(operands, 3)
    query, value = (
        split_heads(op, op.require_rank(q, 3), q_num_heads),
        split_heads(op, op.require_rank(v, 3), kv_num_heads),
    )
    state = (*[state_window][:state_window], query.batch, kv_num_heads, query.size, value.size)
    output = (query.batch, query.length, max(q_num_heads, kv_num_heads) * value.size)
    return [Tensor(q.dtype, output), Tensor((past or q).dtype, state)]


@rule("CausalConvWithState")
def causal_conv(
    op: Op,
    x: Tensor,
    w: Tensor,
    bias: Tensor | None = None,
    past: Tensor | None = None,
    *,
    channels_last: int = 0,
    dilation: int = 1,
    input_channels: int = 0,
    input_channel_offset: int = 0,
    state_channels_last: int = -1,
    state_length: int = 0,
    state_update_capacity: int = 0,
    state_window: int = 0,
) -> list[Tensor]:
    extended = max(input_channels, input_channel_offset, state_length, state_update_capacity, state_window) > 0
    if extended or state_channels_last not in (-1, channels_last) or op.outputs > 2:
        raise NotKnown("its extended forms have no rule")
    batch, *others = op.require_rank(x, 3, -1)
    kept = (op.require_rank(w, 3, -1)[-1] - 1) * dilation
    state = (batch, kept, *others[1:]) if channels_last else (batch, *others[:-1], kept)
    return [Tensor(x.dtype, x.dims), Tensor(x.dtype, state if past is None else past.dims)]


def _value_width(op: Op, x: Tensor, weights: Tensor, widths: Ints) -> Dim:
    rows, columns = op.require_rank(weights, 2)
    op.require_equal(x.shape[-1], rows, "the weights must match the input")
    if len(widths) not in (0, 3):
        op.fail("qkv_hidden_sizes needs 3 entries")
    return widths[2] if widths else columns // 3


def _grouped_queries(op: Op, q: Tensor, k: Tensor | None, heads: int, kv_heads: int) -> Heads:
    """Without `k`, the keys and values are packed in after the queries."""
    whole_quotient(op, heads, kv_heads, "the query heads must be a multiple of the key heads")
    return split_heads(op, op.require_rank(q, 3), heads + 2 * kv_heads * (k is None))._replace(heads=heads)


def _multi_head(
    op: Op,
    operands: tuple[Tensor | None, ...],
    count: int,
    past_key: Tensor | None,
    past_value: Tensor | None,
    past_length: Tensor | None,
) -> list[Tensor]:
    """With `past_length`, the caches are buffers of which only so much is filled."""
    q, k, v = needed(op, operands, 0), operand(operands, 1), operand(operands, 2)
    query = _unpacked(op, q, count, 3) if k is None else heads_of(op, q, count)
    key = query if k is None else _unpacked(op, k, count, 2) if v is None else heads_of(op, k, count)
    value = key if v is None else heads_of(op, v, count)
    op.require_equal(query.batch, key.batch, "queries and keys must have one batch size")
    op.require_shape(key[:3], value[:3], "it needs a value for each key")
    if past_key is not None and past_length is not None:
        total, capacity = size_from(op, past_length, "past") + key.length, op.require_rank(past_key, 4)[2]
        key, value = key._replace(length=capacity), value._replace(length=capacity)
    else:
        key, value = with_past(op, past_key, key), with_past(op, past_value, value)
        total = key.length
    shapes = [query._replace(size=value.size).merged, tuple(key), tuple(value), (*query[:3], total)]
    return [Tensor(q.dtype, shape) for shape in shapes]


def _unpacked(op: Op, x: Tensor, count: int, parts: int) -> Heads:
    """One of the parts of a tensor that packs keys and values, and perhaps queries."""
    if x.rank == 3:
        return split_heads(op, x.shape, parts * count)._replace(heads=count)
    batch, length, _, _, size = op.require_rank(x, 5)
    return Heads(batch, count, length, size)
