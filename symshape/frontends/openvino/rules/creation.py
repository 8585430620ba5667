"""Operators that make a tensor from sizes."""

from __future__ import annotations

from symshape.engine import Op
from symshape.expr import Dim, ge, maximum
from symshape.frontends.openvino.rules.table import index_dtype, rule
from symshape.frontends.openvino.tensors import dtype_named
from symshape.ir import Real, Span, Tensor, dtypes
from symshape.shapes import casts, creation, spans


@rule("ShapeOf")
def shape_of(op: Op, x: Tensor, *, output_type: str = "i64") -> Tensor:
    return casts.cast(op, creation.shape_of(op, x), index_dtype(op, output_type))


@rule("Range")
def arange(op: Op, start: Tensor, stop: Tensor, step: Tensor, *, output_type: str = "") -> Tensor:
    """The operands may each have a type of their own."""
    operands, dtype = (start, stop, step), dtype_named(output_type) or start.dtype
    if dtype in dtypes.INTEGER_RANGES:
        if all(map(_is_whole, operands)):
            return creation.arange(op, *[casts.cast(op, x, dtype) for x in operands])
        return Tensor(dtype, (_fractional_length(op, start, stop, step),))
    if all(x.dtype in dtypes.INTEGER_RANGES for x in operands):
        return Tensor(dtype, creation.arange(op, *operands).dims)
    return creation.arange(op, *[casts.cast(op, x, dtype) for x in operands])


@rule("Eye")
def eye(
    op: Op, rows: Tensor, columns: Tensor, shift: Tensor, batch: Tensor | None = None, *, output_type: str
) -> Tensor:
    dims = (*(() if batch is None else op.ints(batch)), op.scalar(rows), op.scalar(columns))
    return Tensor(dtype_named(output_type), op.require_sizes(dims), None, Span(0, 1))


@rule("RandomUniform", random=True)
def random_uniform(op: Op, shape: Tensor, low: Tensor, high: Tensor, *, output_type: str) -> Tensor:
    return Tensor(dtype_named(output_type), op.require_sizes(op.ints(shape)))


@rule("Multinomial", random=True)
def multinomial(op: Op, weights: Tensor, samples: Tensor, *, convert_type: str) -> Tensor:
    batch, _ = op.require_rank(weights, 2)
    return Tensor(index_dtype(op, convert_type), op.require_sizes((batch, op.scalar(samples))))


def _is_whole(x: Tensor) -> bool:
    element = x.data[0] if x.data else None
    if isinstance(element, Real):
        return element.exact and element.denominator == 1
    return x.dtype in dtypes.INTEGER_RANGES or (isinstance(element, float) and element.is_integer())


def _fractional_length(op: Op, start: Tensor, stop: Tensor, step: Tensor) -> Dim:
    """For integers from fractions, the spec truncates the operands and the CPU plugin does not."""
    low, high, least_step = spans.span_of(start).low, spans.span_of(stop).high, spans.span_of(step).low
    rises = least_step is not None and op.proves(ge(least_step, 1))
    most = maximum(high - low, 0) if rises and low is not None and high is not None else None
    return op.data_size(0, most, "the length of a range of integers whose ends may be fractions")
