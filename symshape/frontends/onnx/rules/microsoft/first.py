"""Fused and quantized layers."""

from __future__ import annotations

from symshape.engine import Ints, Op
from symshape.expr import le
from symshape.frontends.onnx.rules import layers
from symshape.frontends.onnx.rules.microsoft import rule
from symshape.frontends.onnx.rules.table import delegate, expect
from symshape.ir import Tensor
from symshape.shapes import elementwise


@rule("BiasGelu")
def same_type(op: Op, x: Tensor, *others: Tensor | None) -> Tensor:
    return Tensor(x.dtype, x.dims)


@rule("SkipLayerNormalization")
def skip_norm(op: Op, x: Tensor, *others: Tensor | None) -> list[Tensor]:
    moments = Tensor("float32", (*x.shape[:-1], 1))
    return [Tensor(x.dtype, x.dims), moments, moments, Tensor(x.dtype, x.dims)]


@rule("EmbedLayerNormalization")
def embed(op: Op, ids: Tensor, segments: Tensor | None = None, *others: Tensor | None) -> list[Tensor]:
    words, positions, _, _, _, mask, position_ids = (*others, None, None)[:7]
    batch, length = op.require_rank(ids, 2)
    expect(op, segments, ids.shape, "it needs a segment for each token")
    expect(op, mask, ids.shape, "the mask must cover the tokens")
    if position_ids is None:
        op.require(le(length, positions.shape[0]), "each position needs an embedding")
    embedded = Tensor(words.dtype, (batch, length, words.shape[1]))
    return [embedded, Tensor("int32", (batch,)), embedded]


@rule("Attention")
def attention(op: Op, x: Tensor, w: Tensor, *others: Tensor | None, qkv_hidden_sizes: Ints = ()) -> Tensor:
    return Tensor(x.dtype, (*x.shape[:2], qkv_hidden_sizes[2] if qkv_hidden_sizes else w.shape[1] // 3))


@rule("QLinearAdd", "QLinearMul")
def qlinear_binary(op: Op, a: Tensor, *others: Tensor) -> Tensor:
    return elementwise.pointwise(op, a, others[2])


@rule("QLinearGlobalAveragePool")
def global_pool(op: Op, x: Tensor, *others: Tensor, channels_last: int = 0) -> Tensor:
    ones = [1] * (x.rank - 2)
    return Tensor(x.dtype, (x.shape[0], *ones, x.shape[-1]) if channels_last else (*x.shape[:2], *ones))


@rule("QGemm")
def qgemm(op: Op, a: Tensor, *others: Tensor) -> Tensor:
    zero = others[7] if len(others) > 7 else None
    return Tensor(zero.dtype if zero else "float32", delegate(op, layers.gemm, a, others[2]).dims)
