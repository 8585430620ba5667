"""Activations and normalisations, fused with what comes before them."""

from __future__ import annotations

from symshape.engine import Op
from symshape.expr import any_of, eq, le
from symshape.frontends.onnx.rules.microsoft import rule
from symshape.frontends.onnx.rules.table import needed, operand
from symshape.ir import Lookup, Span, Tensor
from symshape.shapes import elementwise


@rule("BiasAdd", "Gelu", "QLinearLeakyRelu", "QLinearSigmoid", "QuickGelu", "ScaledSiLU", elementwise=True)
@rule("BiasSoftmax", "BranchwiseRMSNorm", "GatedAdd", "GatedRMSNorm", "GroupNorm", "Inverse", "MoE", "MoEPacked")
@rule("MRotaryEmbedding", "QLinearSoftmax", "QMoE", "RotaryEmbedding", "HyperConnectionPostMix", "SampleOp")
@rule("LongformerAttention")
def like_first(op: Op, x: Tensor, *others: Tensor | None) -> Tensor:
    return Tensor(x.dtype, x.dims)


@rule("BiasGelu", "FastGelu", elementwise=True)
def biased_activation(op: Op, x: Tensor, bias: Tensor | None = None) -> Tensor:
    if x.dims:
        op.expect(bias, x.dims[-1:], "the bias must match the last axis")
    return Tensor(x.dtype, x.dims)


@rule("BiasSplitGelu")
def bias_split_gelu(op: Op, x: Tensor, bias: Tensor) -> Tensor:
    return swiglu(op, x)


@rule("SwiGLU")
def swiglu(op: Op, gate: Tensor, up: Tensor | None = None) -> Tensor:
    if up is not None:
        return Tensor(gate.dtype, gate.dims)
    *rows, width = op.require_rank(gate, 1, -1)
    return Tensor(gate.dtype, (*rows, width // 2))


@rule("BiasDropout", random=True)
def bias_dropout(op: Op, x: Tensor, *others: Tensor | None) -> list[Tensor]:
    return [Tensor(x.dtype, x.dims), Tensor("bool", x.dims)]


@rule("LinearAttentionGate", "SkipGroupNorm")
def twice_like_first(op: Op, x: Tensor, *others: Tensor | None) -> list[Tensor]:
    return [Tensor(x.dtype, x.dims)] * 2


@rule("ComplexMul", "ComplexMulConj")
def complex_product(op: Op, a: Tensor, b: Tensor) -> Tensor:
    return elementwise.pointwise(op, a, b)


@rule("SkipLayerNormalization", "SkipSimplifiedLayerNormalization")
def skip_normalization(op: Op, x: Tensor, skip: Tensor, scale: Tensor, *biases: Tensor | None) -> list[Tensor]:
    shape = op.require_rank(x, 2, 3)
    if skip.dims is not None:
        op.require_shape(skip.dims[-2:], shape[-2:], "the skip must match the input, but for the batch")
    op.expect(scale, shape[-1:], "the scale must match the last axis")
    moments = Tensor("float32", (*shape[:-1], 1))
    return [Tensor(x.dtype, shape), moments, moments, Tensor(x.dtype, shape)]


@rule("QEmbedLayerNormalization", lookups=(Lookup(0, 2, 0), Lookup(1, 4, 0)))
@rule("EmbedLayerNormalization", lookups=(Lookup(0, 2, 0), Lookup(1, 4, 0), Lookup(8, 3, 0)))
def embedding(op: Op, *operands: Tensor | None) -> list[Tensor]:
    quantized = op.node.operator.name.startswith("Q")
    ids, words, positions = (needed(op, operands, at) for at in (0, 2, 3))
    batch, length = op.require_rank(ids, 2)
    op.expect(operand(operands, 1), (batch, length), "each token needs a segment")
    op.expect(operand(operands, 7), (batch, length), "the mask must cover the tokens")
    if quantized or operand(operands, 8) is None:
        fits = le(length, op.require_rank(positions, 2)[0])
        op.require(any_of(fits, eq(batch, 0)), "each position needs an embedding")
    embedded = Tensor("float32" if quantized else words.dtype, (batch, length, op.require_rank(words, 2)[1]))
    return [embedded, Tensor("int32", (batch,), None, Span(0, length)), embedded]
