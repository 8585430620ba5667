"""Quantization, and the layers that compute on quantized numbers."""

from __future__ import annotations

from typing import Any

from symshape.engine import Ints, Op, forwards_to
from symshape.frontends.onnx.rules import windows
from symshape.frontends.onnx.rules.table import dtype_of, rule
from symshape.ir import Batch, Tensor
from symshape.shapes import linear


@rule("QuantizeLinear", elementwise_in_first=True)
def quantize(op: Op, x: Tensor, scale: Tensor, zero: Tensor | None = None, *, output_dtype: int = 0) -> Tensor:
    return Tensor(dtype_of(op, output_dtype) if output_dtype else "uint8" if zero is None else zero.dtype, x.dims)


@rule("DequantizeLinear", elementwise_in_first=True)
def dequantize(op: Op, x: Tensor, scale: Tensor, zero: Tensor | None = None, *, output_dtype: int = 0) -> Tensor:
    return Tensor(dtype_of(op, output_dtype) if output_dtype else scale.dtype, x.dims)


@rule("DynamicQuantizeLinear")
def dynamic_quantize(op: Op, x: Tensor) -> list[Tensor]:
    return [Tensor("uint8", x.dims), Tensor("float32", ()), Tensor("uint8", ())]


@rule("DequantizePacked")
def dequantize_packed(op: Op, x: Tensor, *, shape: Ints, output_dtype: int = 1) -> Tensor:
    return Tensor(dtype_of(op, output_dtype), op.require_sizes(shape))


@rule("MatMulInteger", batch=Batch(-1))
def matmul_integer(op: Op, a: Tensor, b: Tensor, a_zero: Tensor | None = None, b_zero: Tensor | None = None) -> Tensor:
    return Tensor("int32", linear.matmul(op, a.shape, b.shape))


@rule("QLinearMatMul", batch=Batch(-1))
def qlinear_matmul(
    op: Op,
    a: Tensor,
    a_scale: Tensor,
    a_zero: Tensor,
    b: Tensor,
    b_scale: Tensor,
    b_zero: Tensor,
    scale: Tensor,
    zero: Tensor,
) -> Tensor:
    return Tensor(zero.dtype, linear.matmul(op, a.shape, b.shape))


@rule("ConvInteger", batch=Batch())
@forwards_to(windows.conv)
def conv_integer(
    op: Op, x: Tensor, w: Tensor, x_zero: Tensor | None = None, w_zero: Tensor | None = None, **window: Any
) -> Tensor:
    return Tensor("int32", windows.conv(op, x, w, **window).dims)


@rule("QLinearConv", batch=Batch())
@forwards_to(windows.conv)
def qlinear_conv(
    op: Op,
    x: Tensor,
    x_scale: Tensor,
    x_zero: Tensor,
    w: Tensor,
    w_scale: Tensor,
    w_zero: Tensor,
    scale: Tensor,
    zero: Tensor,
    bias: Tensor | None = None,
    **window: Any,
) -> Tensor:
    return Tensor(zero.dtype, windows.conv(op, x, w, **window).dims)
