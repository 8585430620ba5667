"""Matrix products, attention, normalisation and recurrent layers."""

from __future__ import annotations

from symshape.engine import Op
from symshape.expr import Dim, all_of, eq, ne
from symshape.frontends.openvino.rules.elementwise import same_type
from symshape.frontends.openvino.rules.shared_sizes import equate_broadcast
from symshape.frontends.openvino.rules.stretching import stretched_dim, with_parameters
from symshape.frontends.openvino.rules.table import rule
from symshape.ir import NotKnown, Shape, Tensor
from symshape.shapes import linear
from symshape.shapes.einsum import einsum

_NORMALISATIONS = ("GRN", "LRN", "LogSoftmax", "MVN", "NormalizeL2", "SoftMax", "Softmax")
rule(*_NORMALISATIONS, "Inverse")(same_type)


@rule("MatMul", lax_runtime="openvino")
def matmul(op: Op, a: Tensor, b: Tensor, *, transpose_a: int = False, transpose_b: int = False) -> Tensor:
    if 0 in b.shape[:-2]:
        raise NotKnown("OpenVINO may mix up the axes of an empty batch of weights")
    equate_broadcast(op, a.shape[:-2], b.shape[:-2])
    left, right = linear.transposed(a.shape, transpose_a), linear.transposed(b.shape, transpose_b)
    return Tensor(a.dtype, linear.matmul(op, left, right))


@rule("Einsum")
def einsum_(op: Op, first: Tensor, *others: Tensor, equation: str) -> Tensor:
    return Tensor(first.dtype, einsum(op, equation, [x.shape for x in (first, *others)]))


@rule("ScaledDotProductAttention", lax_runtime="openvino", skips_empty=True)
def attention(
    op: Op, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None = None, *others: Tensor, causal: int = False
) -> Tensor:
    """The fused kernel checks no size and gives the query's, while the unfused form broadcasts every way."""
    *leading, width = op.require_rank(query, 2, -1)
    *key_batch, keys, key_width = op.require_rank(key, 2, -1)
    *value_batch, values, value_width = op.require_rank(value, 2, -1)
    op.require_equal(width, key_width, "queries and keys must have one head size")
    op.assume(eq(keys, values), "it needs a value for each key")
    shapes = [(*key_batch, 1), (*value_batch, 1)]
    if mask is not None and not causal:
        equate_broadcast(op, (keys,), mask.shape[-1:])
        shapes.append(mask.shape[:-1])
    for shape in shapes:
        equate_broadcast(op, tuple(leading), shape)
        extra = len(shape) - len(leading)
        pairs = enumerate(zip([1] * extra + leading, (1,) * -extra + shape))
        leading = [_stretched_query(op, own, other, axis) for axis, (own, other) in pairs]
    return Tensor(query.dtype, (*leading, value_width))


@rule("GroupNormalization")
@rule("BatchNormInference", since=5)
def per_channel(op: Op, x: Tensor, *parameters: Tensor) -> Tensor:
    if x.dims is None:
        return Tensor(x.dtype, None)
    return with_parameters(op, x, *[each.dims and (*each.dims, *(1,) * (x.rank - 2)) for each in parameters])


@rule("BatchNormInference")
def batch_norm_with_data_third(op: Op, gamma: Tensor, beta: Tensor, x: Tensor, mean: Tensor, var: Tensor) -> Tensor:
    return per_channel(op, x, gamma, beta, mean, var)


@rule("LSTMSequence", "GRUSequence", "RNNSequence")
def recurrent(
    op: Op, x: Tensor, hidden: Tensor, *others: Tensor, hidden_size: int, direction: str = "forward"
) -> list[Tensor]:
    """Every step's output, then the last hidden state and cell state."""
    batch, steps, _ = op.require_rank(x, 3)
    ways = 2 if direction == "bidirectional" else 1
    state = _state(op, x, hidden, (batch, ways, hidden_size))
    return [Tensor(x.dtype, (batch, ways, steps, hidden_size)), state, state]


@rule("LSTMCell", "GRUCell", "RNNCell")
def cell(op: Op, x: Tensor, hidden: Tensor, *others: Tensor, hidden_size: int) -> list[Tensor]:
    return [_state(op, x, hidden, (op.require_rank(x, 2)[0], hidden_size))] * 2


def _stretched_query(op: Op, own: Dim, other: Dim, axis: int) -> Dim:
    if own == 1 or op.proves(all_of(eq(own, 1), ne(other, 1))):
        return other
    return stretched_dim(op, own, other, "the queries are not broadcast against the keys, the values or the mask", axis)


def _state(op: Op, x: Tensor, initial: Tensor, shape: Shape) -> Tensor:
    op.expect(initial, shape, "the initial state must match the batch and the hidden size")
    return Tensor(x.dtype, op.require_sizes(shape))
