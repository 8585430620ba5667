"""The `quantized_decomposed` operators, as their Python kernels have them. Quantized values lie in plain tensors."""

from __future__ import annotations

from functools import partial

from symshape.engine import Op
from symshape.frontends.torch.rules.arguments import DType
from symshape.frontends.torch.rules.promotion import floating
from symshape.frontends.torch.rules.table import name_of, rule
from symshape.ir import Tensor
from symshape.shapes import casts
from symshape.shapes.broadcast import broadcast

quantized_rule = partial(rule, domain="quantized_decomposed")


def _overloads(*names: str) -> list[str]:
    return [name + overload for name in names for overload in ("", ".tensor", ".tensor2")]


def _result_type(op: Op, dtype: str | None, wanted: str | None) -> str | None:
    return dtype if name_of(op).startswith("quantize") else wanted or "float32"


@quantized_rule(*_overloads("quantize_per_tensor", "dequantize_per_tensor"), elementwise_in_first=True)
@quantized_rule("quantize_per_channel_group", "dequantize_per_channel_group", elementwise_in_first=True)
def keeping_shape(
    op: Op, x: Tensor, /, dtype: DType, out_dtype: DType | None = None, output_dtype: DType | None = None
) -> Tensor:
    return Tensor(_result_type(op, dtype, out_dtype or output_dtype), x.dims)


@quantized_rule("quantize_per_channel", "dequantize_per_channel", "fake_quant_per_channel")
def per_channel(
    op: Op, x: Tensor, scales: Tensor, /, axis: int, dtype: DType | None = None, out_dtype: DType | None = None
) -> Tensor:
    along = (scales.size, *[1] * (x.rank - 1 - op.axis(axis, x.rank)))
    return Tensor(_result_type(op, dtype, out_dtype), broadcast(op, x.shape, along))


@quantized_rule("quantize_per_token", "dequantize_per_token")
def per_token(
    op: Op, x: Tensor, scales: Tensor, zero_points: Tensor, /, dtype: DType, output_dtype: DType | None = None
) -> Tensor:
    return Tensor(_result_type(op, dtype, output_dtype), broadcast(op, x.shape, scales.shape, zero_points.shape))


@quantized_rule("choose_qparams.tensor", "choose_qparams_symmetric.tensor")
def parameters(op: Op, x: Tensor, /) -> list[Tensor]:
    return [Tensor("float64", (1,)), Tensor("int64", (1,))]


@quantized_rule(
    "choose_qparams_per_token", "choose_qparams_per_token_asymmetric", "_choose_qparams_per_token_asymmetric_impl"
)
def parameters_per_token(op: Op, x: Tensor, /) -> list[Tensor]:
    """The symmetric kernel gives other dtypes than torch records for it."""
    shape, own = (*x.shape[:-1], 1)[: x.rank], "float32" if x.dtype == "float16" else floating(x.dtype)
    return [Tensor(dtype, shape) for dtype in (("float64", "int64") if "asymmetric" in name_of(op) else (own, own))]


@quantized_rule("convert_element_type.no_fuse", aliases=True, identifies=True, carries="first", elementwise=True)
def convert(op: Op, x: Tensor, dtype: DType, /) -> Tensor:
    return casts.cast(op, x, dtype)
