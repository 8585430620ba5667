"""Matrix products, norms, recurrent layers and losses."""

from __future__ import annotations

from symshape.engine import Op
from symshape.frontends.mindir.rules.elementwise import same_type
from symshape.frontends.mindir.rules.table import Inert, Tensors, rule
from symshape.ir import NotKnown, Shape, Tensor
from symshape.shapes import blocks, einsum, linear

# As an argument, a loss's reduction is a number: 0 for the sum, 1 for the mean, and this for none.
_NO_REDUCTION = 2

rule("PReLU", elementwise_in_first=True)(same_type)


def _channel_axis(format: int) -> int:
    """0 is NCHW and 1 is NHWC."""
    if format not in (0, 1):
        raise NotKnown(f"the format with the number {format} is not followed")
    return -1 if format else 1


@rule("MatMul", "BatchMatMul", "MatMulExt", "BatchMatMulExt", "Mm", "Mv", "Dot")
def matmul(op: Op, a: Tensor, b: Tensor, transpose_a: bool = False, transpose_b: bool = False) -> Tensor:
    shape = linear.matmul(op, linear.transposed(a.shape, transpose_a), linear.transposed(b.shape, transpose_b))
    # Devices differ on the type of a product of int8.
    return Tensor(a.dtype if a.dtype == b.dtype != "int8" else None, shape)


@rule("Addmm", "Baddbmm")
def add_product(op: Op, addend: Inert, a: Tensor, b: Tensor, beta: Inert, alpha: Inert) -> Tensor:
    return matmul(op, a, b)


@rule("Dense", "Cdist")
def rows_by_rows(op: Op, a: Tensor, b: Tensor, bias_or_norm: Inert = None) -> Tensor:
    return matmul(op, a, b, transpose_b=True)


@rule("Outer", "Ger")
def outer(op: Op, a: Tensor, b: Tensor) -> Tensor:
    return Tensor(a.dtype if a.dtype == b.dtype else None, op.require_rank(a, 1) + op.require_rank(b, 1))


@rule("Einsum")
def einstein_sum(op: Op, operands: Tensors, *, equation: str) -> Tensor:
    return Tensor(operands[0].dtype, einsum.einsum(op, equation, [x.shape for x in operands]))


@rule("IOU")
def overlaps(op: Op, anchors: Tensor, boxes: Tensor) -> Tensor:
    return Tensor(anchors.dtype, (op.require_rank(boxes, 2)[0], op.require_rank(anchors, 2)[0]))


@rule("MatrixInverse", "MatrixInverseExt", "Cholesky")
def of_square(op: Op, x: Tensor, *rest: Inert) -> Tensor:
    rows, columns = op.require_rank(x, 2, -1)[-2:]
    op.require_equal(rows, columns, "the matrix must be square")
    return Tensor(x.dtype, x.dims)


@rule("BiasAdd", elementwise_in_first=True)
def bias_add(op: Op, x: Tensor, bias: Tensor, format: int) -> Tensor:
    if x.dims is not None and bias.dims is not None and format in (0, 1):
        channels = op.require_rank(x, 2, -1)[_channel_axis(format)]
        op.require_shape(bias.shape, (channels,), "it needs a bias for each channel")
    return Tensor(x.dtype, x.dims)


@rule("BatchNorm")
def batch_norm(
    op: Op,
    x: Tensor,
    scale: Tensor,
    bias: Inert,
    mean: Inert,
    variance: Inert,
    is_training: Inert,
    epsilon: Inert,
    momentum: Inert,
    format: int,
) -> Tensors:
    if x.dims is not None and scale.dims is not None:
        channels = op.require_rank(x, 2, -1)[_channel_axis(format)]
        op.require_shape(scale.shape, (channels,), "it needs a scale for each channel")
    return [Tensor(x.dtype, x.dims), *[Tensor(scale.dtype, scale.dims)] * 4]


@rule("LayerNorm")
def layer_norm(op: Op, x: Tensor, gamma: Tensor, beta: Inert, first: int, first_of_gamma: int, eps: Inert) -> Tensors:
    first, own = op.axis(first, x.rank), x.shape[op.axis(first_of_gamma, x.rank) :]
    op.require_shape(own, gamma.shape, "gamma must have the input's last dims")
    statistic = Tensor("float32", x.shape[:first] + (1,) * (x.rank - first))
    return [Tensor(x.dtype, x.dims), statistic, statistic]


@rule("LayerNormExt")
def layer_norm_over(op: Op, x: Tensor, normalized: Shape, *rest: Inert) -> Tensors:
    first = len(op.require_rank(x, len(normalized), -1)) - len(normalized)
    op.require_shape(x.shape[first:], normalized, "the input must end in the normalized shape")
    statistic = Tensor("float32", x.shape[:first] + (1,) * len(normalized))
    return [Tensor(x.dtype, x.dims), statistic, statistic]


@rule("RmsNorm")
def rms_norm(op: Op, x: Tensor, gamma: Tensor, epsilon: Inert) -> Tensors:
    return layer_norm_over(op, x, gamma.shape)[:2]


@rule("GroupNorm")
def group_norm(op: Op, x: Tensor, groups: int, *rest: Inert) -> Tensors:
    batch, channels, *_ = op.require_rank(x, 2, -1)
    blocks.whole_quotient(op, channels, groups, "the channels must make whole groups")
    return [Tensor(x.dtype, x.dims), *[Tensor(x.dtype, (batch, groups))] * 2]


@rule("LSTM")
def lstm(
    op: Op,
    x: Tensor,
    h: Tensor,
    c: Tensor,
    weights: Inert,
    *,
    input_size: int,
    hidden_size: int,
    num_layers: int,
    bidirectional: int,
    proj_size: int = 0,
) -> Tensors:
    """The last two results are room for the backward pass."""
    steps, batch, width = op.require_rank(x, 3)
    directions, emitted = 2 if bidirectional else 1, proj_size or hidden_size
    op.require_equal(width, input_size, "the input must be as wide as the layer")
    states = []
    for state, size in ((h, emitted), (c, hidden_size)):
        why = "a state is [layers*directions, batch, hidden]"
        states.append(Tensor(x.dtype, op.require_shape(state.shape, (num_layers * directions, batch, size), why)))
    return [Tensor(x.dtype, (steps, batch, directions * emitted)), *states, *[Tensor(x.dtype, (1, 1))] * 2]


@rule("SoftmaxCrossEntropyWithLogits")
def softmax_loss(op: Op, logits: Tensor, labels: Inert) -> Tensors:
    return [Tensor(logits.dtype, op.require_rank(logits, 2)[:1]), Tensor(logits.dtype, logits.dims)]


@rule("SparseSoftmaxCrossEntropyWithLogits")
def mean_softmax_loss(op: Op, logits: Tensor, labels: Inert, *, is_grad: int = False) -> Tensor:
    return Tensor(logits.dtype, logits.dims if is_grad else ())


@rule("NLLLoss")
def likelihood_loss(op: Op, logits: Tensor, labels: Inert, weight: Tensor, reduction: int, ignored: Inert) -> Tensors:
    dims = logits.shape[:-1] if reduction == _NO_REDUCTION else ()
    return [Tensor(logits.dtype, dims), Tensor(weight.dtype, ())]


@rule("SmoothL1Loss", "BinaryCrossEntropy")
def loss(op: Op, x: Tensor, target: Inert, parameter: Inert, reduction: int) -> Tensor:
    return Tensor(x.dtype, x.dims if reduction == _NO_REDUCTION else ())


@rule("BCEWithLogitsLoss")
def weighted_loss(op: Op, x: Tensor, target: Inert, weight: Inert, positive_weight: Inert, reduction: int) -> Tensor:
    return loss(op, x, target, weight, reduction)
