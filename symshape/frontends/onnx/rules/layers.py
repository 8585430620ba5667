"""Matrix products, softmax and normalisation."""

from __future__ import annotations

from symshape.engine import Op
from symshape.frontends.onnx.rules.elementwise import same_type
from symshape.frontends.onnx.rules.table import dtype_of, rule
from symshape.ir import Batch, Tensor
from symshape.shapes import linear, reductions
from symshape.shapes.broadcast import broadcast_to

rule("LRN", batch=Batch())(same_type)
rule("Softmax", "LogSoftmax", "Hardmax", "LpNormalization", "MeanVarianceNormalization", "LogCumSumExp")(same_type)


@rule("MatMul")
def matmul(op: Op, a: Tensor, b: Tensor) -> Tensor:
    return Tensor(a.dtype, linear.matmul(op, a.shape, b.shape), (a.data and linear.product_elements(op, a, b)) or None)


@rule("Gemm", since=7)
def gemm(op: Op, a: Tensor, b: Tensor, c: Tensor | None = None, *, transA: int = 0, transB: int = 0) -> Tensor:
    left, right = op.require_rank(a, *((1, -1) if op.version >= 29 else (2, 2))), op.require_rank(b, 2)
    shape = linear.matmul(op, linear.transposed(left, transA), linear.transposed(right, transB))
    return Tensor(a.dtype, shape if c is None or c.dims is None else broadcast_to(op, c.dims, shape))


@rule("InstanceNormalization", batch=Batch())
def instance_normalization(op: Op, x: Tensor, scale: Tensor, bias: Tensor) -> Tensor:
    _require_one_per_channel(op, x, scale, bias)
    return Tensor(x.dtype, x.dims)


@rule("BatchNormalization", batch=Batch(1, 1))
def batch_normalization(
    op: Op, x: Tensor, scale: Tensor, bias: Tensor, mean: Tensor, variance: Tensor, *, spatial: int = 1
) -> list[Tensor]:
    if spatial:
        _require_one_per_channel(op, x, scale, bias, mean, variance)
    return [Tensor(x.dtype, x.dims), *[Tensor(mean.dtype, mean.dims)] * 4]


@rule("LayerNormalization", batch=Batch(-1, attribute="axis"))
def layer_normalization(
    op: Op, x: Tensor, scale: Tensor, bias: Tensor | None = None, *, axis: int = -1, stash_type: int = 1
) -> list[Tensor]:
    for weight in (scale, bias):
        if weight is not None and weight.dims is not None:
            broadcast_to(op, weight.dims, x.shape)
    # Before opset 17 the operator is onnxruntime's own, and its result has the type of the scale.
    dtype = x.dtype if op.version >= 17 else scale.dtype
    return [Tensor(dtype, x.shape), *[moments(op, x, axis, stash_type)] * 2]


@rule("RMSNormalization", batch=Batch(-1, attribute="axis"))
def rms_normalization(op: Op, x: Tensor, scale: Tensor) -> Tensor:
    if x.dims is not None and scale.dims is not None:
        broadcast_to(op, scale.dims, x.dims)
    return Tensor(scale.dtype, x.dims)


@rule("GroupNormalization", batch=Batch())
def group_normalization(op: Op, x: Tensor, scale: Tensor, bias: Tensor) -> Tensor:
    return Tensor(x.dtype, x.dims)


def moments(op: Op, x: Tensor, axis: int, stash_type: int) -> Tensor:
    """A normalisation's mean or deviation. If the node gives neither, any number will do for their type."""
    shape = reductions.reduced_shape(x.shape, range(op.axis(axis, x.rank), x.rank), keepdims=True)
    return Tensor(dtype_of(op, stash_type) if any(op.node.outputs[1:]) else None, shape)


def _require_one_per_channel(op: Op, x: Tensor, *vectors: Tensor) -> None:
    for vector in vectors if x.dims is not None and x.rank > 1 else ():
        op.expect(vector, x.shape[1:2], "it needs one parameter for each channel")
