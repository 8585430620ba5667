"""Layers that carry a state from one call to the next, hash n-grams, or mix several residual streams."""

from __future__ import annotations

from symshape.engine import Op
from symshape.expr import Dim, ge
from symshape.frontends.onnx.rules.microsoft import rule
from symshape.frontends.onnx.rules.table import needed, operand
from symshape.ir import Shape, Tensor
from symshape.shapes.blocks import whole_quotient


def _requests(op: Op, offsets: Tensor, tokens: Dim | None = None) -> Dim:
    """How many sequences are packed between these offsets. Given the `tokens`, each must have one."""
    (ends,) = op.require_rank(offsets, 1)
    op.require(ge(ends, 2), "there must be at least one sequence")
    op.require(tokens is None or ge(tokens, ends - 1), "each sequence needs a token")
    return ends - 1


@rule("VarlenCausalConvWithState")
def packed_causal_conv(
    op: Op, *operands: Tensor | None, dilation: int = 1, state_update_capacity: int = 0
) -> list[Tensor]:
    x, weight, offsets = (needed(op, operands, at) for at in range(3))
    (tokens, channels), kernel = op.require_rank(x, 2), op.require_rank(weight, 3)[2]
    batch = _requests(op, offsets, tokens)
    state = op.require_sizes([batch, channels, (kernel - 1) * dilation])
    op.expect(weight, (channels, 1, kernel), "each channel needs a filter")
    op.expect(operand(operands, 4), state, "the state must match the sequences, the channels and the kernel")
    return [Tensor(x.dtype, shape) for shape in (x.shape, state, (batch, state_update_capacity, channels))]


@rule("GatedDeltaNet")
def gated_delta_net(op: Op, *operands: Tensor | None, state_update_capacity: int = 0) -> list[Tensor]:
    query, (value, offsets, decay, _, past) = needed(op, operands, 0), (operand(operands, at) for at in range(2, 7))
    if value is None:  # The query, key and value lie side by side, and the state says how wide each is.
        *tokens, width = op.require_rank(query, 2, 3)
        _, heads, value_size, key_size = op.require_rank(needed(op, operands, 6), 4)
        key_width = whole_quotient(op, width - heads * value_size, 2, "the query and the key must be equally wide")
    else:
        *tokens, key_heads, key_size = op.require_rank(query, 3, 4)
        heads, value_size = op.require_rank(value, query.rank)[-2:]
        op.expect(value, (*tokens, heads, value_size), "each token needs a value")
        op.expect(operand(operands, 1), query.shape, "the key must have the query's shape")
        key_width = key_heads * key_size
    if offsets is not None:
        batch = _requests(op, offsets)
    else:
        batch = tokens[0] if len(tokens) == 2 else op.require_rank(needed(op, operands, 6), 4)[0]
    state = (batch, heads, value_size, key_size)
    op.expect(past, state, "the state must match the sequences and the heads")
    decays = heads * key_size if decay is not None and decay.rank > len(tokens) + 1 else heads
    updates = (batch, state_update_capacity * (decays + key_width + heads * value_size))
    return [Tensor(query.dtype, (*tokens, heads, value_size)), Tensor("float32", state), Tensor("float32", updates)]


@rule("NGramHashMapping")
def hash_ngrams(
    op: Op, ids: Tensor, *others: Tensor | None, max_ngram_size: int, n_head_per_ngram: int
) -> list[Tensor]:
    batch, length = op.require_rank(ids, 2)
    return _hashed(op, ids, (batch, length), operand(others, 2), batch, max_ngram_size, n_head_per_ngram)


@rule("VarlenNGramHashMapping")
def hash_packed_ngrams(
    op: Op, *operands: Tensor | None, max_ngram_size: int, n_head_per_ngram: int, state_update_capacity: int = 0
) -> list[Tensor]:
    ids = needed(op, operands, 0)
    batch = _requests(op, needed(op, operands, 3), op.require_rank(ids, 1)[0])
    hashes, kept = _hashed(op, ids, ids.shape, operand(operands, 4), batch, max_ngram_size, n_head_per_ngram)
    return [hashes, kept, Tensor("int32", kept.dims), Tensor(ids.dtype, (batch, state_update_capacity, kept.shape[1]))]


def _hashed(
    op: Op, ids: Tensor, tokens: Shape, past: Tensor | None, batch: Dim, order: int, heads: int
) -> list[Tensor]:
    """A hash for each head and each order of n-gram from 2 up, and the ids that the next call needs."""
    op.require(order >= 2 and heads >= 1, "it needs n-grams of 2 or more, and a head")
    op.expect(past, (batch, order - 1), "the past must hold the last ids of each sequence")
    return [Tensor(ids.dtype, (*tokens, (order - 1) * heads)), Tensor(ids.dtype, (batch, order - 1))]


@rule("EngramGate")
def engram_gate(op: Op, key: Tensor, query: Tensor, value: Tensor, *scales: Tensor | None) -> list[Tensor]:
    batch, length, _, width = op.require_rank(key, 4)
    op.expect(query, key.shape, "the query must have the key's shape")
    op.expect(value, (batch, length, width), "each token needs a value")
    return [Tensor(key.dtype, key.dims)] * 2


@rule("HyperConnectionPreMix")
def merge_streams(op: Op, streams: Tensor, gates: Tensor, *, num_branches: int = 0) -> Tensor:
    if not num_branches:
        *leading, _, width = op.require_rank(streams, 2, -1)
        return Tensor(streams.dtype, (*leading, width))
    *leading, width = op.require_rank(streams, 1, -1)
    return Tensor(
        streams.dtype, (*leading, whole_quotient(op, width, num_branches, "the branches must be equally wide"))
    )
