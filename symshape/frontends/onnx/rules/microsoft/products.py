"""Matrix products and look-ups, fused or with quantized weights."""

from __future__ import annotations

from typing import Any

from symshape.engine import Op, forwards_to
from symshape.expr import product
from symshape.frontends.onnx.rules import layers
from symshape.frontends.onnx.rules.microsoft import rule
from symshape.frontends.onnx.rules.table import dtype_of, needed, operand, sizes_from
from symshape.ir import Batch, Lookup, Shape, Tensor
from symshape.shapes import linear

rule("FusedGemm")(layers.gemm)


@rule("FusedMatMul", "FusedMatMulActivation", "TransposeMatMul")
def fused_matmul(
    op: Op, a: Tensor, b: Tensor, *, transA: int = 0, transB: int = 0, transBatchA: int = 0, transBatchB: int = 0
) -> Tensor:
    left, right = _arranged(a.shape, transBatchA, transA), _arranged(b.shape, transBatchB, transB)
    return Tensor(a.dtype, linear.matmul(op, left, right))


@rule("DynamicQuantizeMatMul", "GemmFastGelu")
def matmul(op: Op, a: Tensor, b: Tensor, *others: Tensor | None) -> Tensor:
    return layers.matmul(op, a, b)


@rule("MatMulIntegerToFloat")
def matmul_to_float(op: Op, a: Tensor, b: Tensor, scale: Tensor, *others: Tensor | None) -> Tensor:
    return Tensor(scale.dtype, linear.matmul(op, a.shape, b.shape))


@rule("MatMulInteger16")
def matmul_integer(op: Op, a: Tensor, b: Tensor) -> Tensor:
    return Tensor("uint32" if a.dtype == b.dtype == "uint16" else "int32", linear.matmul(op, a.shape, b.shape))


@rule("QGemm")
@forwards_to(layers.gemm)
def quantized_gemm(op: Op, *operands: Tensor | None, **attributes: Any) -> Tensor:
    result = layers.gemm(op, needed(op, operands, 0), needed(op, operands, 3), operand(operands, 6), **attributes)
    zero = operand(operands, 8)
    return Tensor("float32" if zero is None else zero.dtype, result.dims)


@rule("GemmFloat8")
@forwards_to(layers.gemm)
def float8_gemm(op: Op, a: Tensor, b: Tensor, *others: Tensor | None, dtype: int = 1, **attributes: Any) -> Tensor:
    return Tensor(dtype_of(op, dtype), layers.gemm(op, a, b, **attributes).dims)


@rule("MatMulNBits", "MatMulBnb4", "MatMulPacked", "MatMulNBitsQLoRA", batch=Batch(-1))
def packed_matmul(op: Op, a: Tensor, *weights: Tensor | None, K: int, N: int, transB: int = 1) -> Tensor:
    return Tensor(a.dtype, linear.matmul(op, a.shape, (K, N) if transB else (N, K)))


@rule("MatMulFpQ4")
def matmul_by_blob(op: Op, a: Tensor, blob: Tensor, shape: Tensor) -> Tensor:
    return Tensor(a.dtype, linear.matmul(op, a.shape, sizes_from(op, shape)))


@rule("SparseToDenseMatMul")
def sparse_matmul(op: Op, a: Tensor, b: Tensor, *, transA: int = 0, transB: int = 0) -> Tensor:
    return Tensor(b.dtype, layers.gemm(op, a, b, transA=transA, transB=transB).dims)


@rule("MoEGroupRouter")
def route(op: Op, logits: Tensor, bias: Tensor, projection: Tensor | None = None) -> list[Tensor]:
    (*tokens, width), experts = op.require_rank(logits, 2, -1), bias.size
    if projection is None:
        op.require_equal(width, experts, "each expert needs a bias")
    op.expect(projection, (experts, width), "the projection must match the experts and the activations")
    return [Tensor(dtype, (product(tokens), experts)) for dtype in (logits.dtype, "float32", "float32")]


@rule("MatMulBlockQuantizedFp4Weight", "MatMulBlockQuantizedFp8Weight")
def block_quantized_matmul(op: Op, a: Tensor, b: Tensor, *others: Tensor | None) -> Tensor:
    return Tensor(a.dtype, (*op.require_rank(a, 1, -1)[:-1], op.require_rank(b, 2)[0]))


@rule("MatMulNBitsMlp")
def packed_mlp(op: Op, a: Tensor, *weights: Tensor | None, K: int, N: int) -> list[Tensor]:
    return [packed_matmul(op, a, K=K, N=N), Tensor(a.dtype, a.dims)]


@rule("MatMulNBitsQkv")
def packed_projections(op: Op, a: Tensor, *weights: Tensor | None, K: int, Nq: int, Nkv: int) -> list[Tensor]:
    return [*[packed_matmul(op, a, K=K, N=width) for width in (Nq, Nkv, Nkv)], Tensor(a.dtype, a.dims)]


@rule("GatherBlockQuantized", lookups=(Lookup(axis="gather_axis"),))
def gather_quantized(
    op: Op,
    x: Tensor,
    indices: Tensor,
    scales: Tensor,
    zero: Tensor | None = None,
    *,
    bits: int = 4,
    gather_axis: int = 0,
) -> Tensor:
    at = op.axis(gather_axis, x.rank)
    dims = [*x.shape[:at], *indices.shape, *x.shape[at + 1 :]]
    if x.dtype == "uint8" and dims:
        op.require(bits in (2, 4, 8), "bits must be 2, 4 or 8")
        dims[-1] *= 8 // bits
    return Tensor(scales.dtype, tuple(dims))


@rule("GatherPacked", lookups=(Lookup(),))
def gather_packed(op: Op, x: Tensor, indices: Tensor, *, K: int, output_dtype: int = 16) -> Tensor:
    return Tensor(dtype_of(op, output_dtype), (*indices.shape, *op.require_sizes([K])))


@rule("CDist")
def distances(op: Op, a: Tensor, b: Tensor) -> Tensor:
    return Tensor(a.dtype, linear.matmul(op, op.require_rank(a, 2), op.require_rank(b, 2)[::-1]))


def _arranged(shape: Shape, rows_first: int, transposed: int) -> Shape:
    if rows_first and len(shape) > 2:
        shape = (*shape[1:-1], shape[0], shape[-1])
    return linear.transposed(shape, transposed)
