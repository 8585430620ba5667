"""Softmax, normalisation and recurrent layers. Where devices differ, these follow torch's CPU kernels."""

from __future__ import annotations

from symshape.engine import Op
from symshape.expr import Dim, all_of, any_of, eq, ge
from symshape.frontends.torch.rules.arguments import DType, Tensors
from symshape.frontends.torch.rules.promotion import shared_type
from symshape.frontends.torch.rules.table import name_of, rule
from symshape.ir import Shape, Tensor
from symshape.shapes.blocks import whole_quotient
from symshape.shapes.broadcast import broadcast


@rule("softmax", "log_softmax", "_softmax", "_log_softmax", "_safe_softmax", "special_softmax", "special_log_softmax")
def softmax(op: Op, x: Tensor, /, dtype: DType | None = None, half_to_float: bool = False) -> Tensor:
    return Tensor("float32" if half_to_float else dtype or x.dtype, x.dims)


@rule("prelu", elementwise_in_first=True)
@rule("fake_quantize_per_channel_affine", "fake_quantize_per_tensor_affine.tensor_qparams")
@rule("renorm", "embedding_renorm", "_softmax_backward_data", "_log_softmax_backward_data")
@rule("_transformer_encoder_layer_fwd", "_unsafe_masked_index_put_accumulate")
def like_input(op: Op, x: Tensor, /) -> Tensor:
    return Tensor(x.dtype, x.dims)


@rule("_prelu_kernel", elementwise=True)
def prelu_kernel(op: Op, x: Tensor, weight: Tensor, /) -> Tensor:
    return Tensor(x.dtype, broadcast(op, x.shape, weight.shape))


@rule("_weight_norm")
def weight_norm(op: Op, direction: Tensor, gain: Tensor, /) -> Tensor:
    pairs = zip(gain.shape[::-1], direction.shape[::-1])
    fits = gain.rank <= direction.rank and all_of(*[any_of(eq(dim, 1), eq(dim, other)) for dim, other in pairs])
    op.rely_on(fits, "only some of torch's kernels broadcast the direction to the gain")
    return Tensor(shared_type(op, direction, gain), direction.dims)


def _statistics_type(x: Tensor, *parameters: Tensor | None) -> str | None:
    """Half-precision inputs may have float32 parameters, and then float32 statistics."""
    return next((each.dtype for each in parameters if each is not None), x.dtype)


@rule("layer_norm", "native_layer_norm", "rms_norm")
def layer_norm(
    op: Op, x: Tensor, normalized: Shape, /, weight: Tensor | None = None, bias: Tensor | None = None
) -> list[Tensor]:
    dtype = _statistics_type(x, weight, bias)
    if x.dims is None:
        return [Tensor(x.dtype, None), Tensor(dtype, None), Tensor(dtype, None)]
    kept = len(op.require_rank(x, len(normalized), -1)) - len(normalized)
    op.require_shape(x.shape[kept:], normalized, "the last dims must be the normalized shape")
    statistics = Tensor(dtype, (*x.shape[:kept], *[1] * len(normalized)))
    return [Tensor(x.dtype, x.dims), statistics, statistics]


def _channels(op: Op, x: Tensor, *parameters: Tensor | None) -> Dim:
    channels = op.require_rank(x, 2, -1)[1]
    # The raw kernels check nothing, and the others let an empty batch through.
    state = op.require if name_of(op) in ("batch_norm", "instance_norm", "group_norm") else op.assume
    for each in parameters:
        if each is not None and each.dims is not None and each.size != channels:
            state(any_of(eq(each.size, channels), eq(x.size, 0)), "each channel needs a parameter of its own")
    return channels


@rule("batch_norm", "instance_norm")
def channel_norm(op: Op, x: Tensor, /, weight: Tensor | None = None, running_mean: Tensor | None = None) -> Tensor:
    if x.dims is not None:
        _channels(op, x, weight, running_mean)
    return Tensor(x.dtype, x.dims)


@rule(
    "native_batch_norm", "_native_batch_norm_legit", "_native_batch_norm_legit_no_training",
    "_native_batch_norm_legit_functional", "_batch_norm_with_update", "_batch_norm_with_update_functional",
    "_batch_norm_no_update",
)  # fmt: skip
def native_batch_norm(
    op: Op,
    x: Tensor,
    /,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    training: bool = False,
) -> list[Tensor]:
    channels = _channels(op, x, weight, running_mean)
    training = training or "with_update" in name_of(op)
    reserve = [] if "native" in name_of(op) else [Tensor("uint8", (0,))]
    saved = Tensor(_statistics_type(x, weight, bias, running_mean), (channels if training else 0,))
    updated = [Tensor(each.dtype, each.dims) for each in (running_mean, running_var) if each]
    return [Tensor(x.dtype, x.dims), saved, saved, *reserve, *updated]


@rule("group_norm")
def group_norm(op: Op, x: Tensor, groups: int, /, weight: Tensor | None = None) -> Tensor:
    whole_quotient(op, _channels(op, x, weight), groups, "the groups must divide the channels")
    return Tensor(x.dtype, x.dims)


@rule("native_group_norm")
def native_group_norm(
    op: Op, x: Tensor, weight: Tensor | None, bias: Tensor | None, /, N: Dim, group: int
) -> list[Tensor]:
    statistics = Tensor(_statistics_type(x, weight, bias), op.require_sizes([N, group]))
    return [Tensor(x.dtype, x.dims), statistics, statistics]


@rule("native_layer_norm_backward")
def layer_norm_gradients(
    op: Op, gradient: Tensor, x: Tensor, normalized: Shape, /, weight: Tensor | None
) -> list[Tensor]:
    return [Tensor(x.dtype, x.dims), *[Tensor(_statistics_type(x, weight), op.require_sizes(normalized))] * 2]


@rule("native_group_norm_backward")
def group_norm_gradients(op: Op, gradient: Tensor, x: Tensor, /, weight: Tensor | None) -> list[Tensor]:
    return [Tensor(x.dtype, x.dims), *[Tensor(_statistics_type(x, weight), (_channels(op, x),))] * 2]


@rule("lstm.input", "gru.input", "rnn_tanh.input", "rnn_relu.input", random=True)
def recurrent(
    op: Op, x: Tensor, states: Tensors, parameters: Tensors, /, num_layers: int, bidirectional: bool, batch_first: bool
) -> list[Tensor]:
    *leading, features = op.require_rank(x, 3)
    op.require_equal(features, op.require_rank(parameters[0], 2)[1], "the features must match the weights")
    op.require(ge(leading[batch_first], 1), "the sequence cannot be empty")
    dtype = shared_type(op, x, *states)
    stack = (num_layers * (1 + bidirectional), leading[not batch_first])
    fits = all_of(*[eq(dim, wanted) for state in states for dim, wanted in zip(state.shape, stack)])
    op.rely_on(fits, "torch does not check that the states match the layers and the batch")
    finals = [Tensor(dtype, (*stack, op.require_rank(state, 3)[2])) for state in states]
    return [Tensor(dtype, (*leading, states[0].shape[2] * (1 + bidirectional))), *finals]


@rule("lstm_cell", "gru_cell", "rnn_tanh_cell", "rnn_relu_cell")
def recurrent_cell(op: Op, x: Tensor, states: Tensors, weight: Tensor, /) -> list[Tensor]:
    batch, features = op.require_rank(x, 2)
    op.require_equal(features, op.require_rank(weight, 2)[1], "the features must match the weights")
    for state in states:
        op.require_equal(batch, op.require_rank(state, 2)[0], "the batches must match")
    dtype = shared_type(op, x, *states)
    return [Tensor(dtype, state.dims) for state in states]
