"""Tensors made from sizes alone."""

from __future__ import annotations

import math

from symshape.expr import Dim, Expr, ceildiv, ge, le, maximum, ne, select
from symshape.ir import Element, NotKnown, Real, Shape, Span, Tensor, dtypes
from symshape.ir.values import MOST_ELEMENTS, MOST_FLOAT_ELEMENTS, MOST_KEPT
from symshape.shapes import flat, masks, patterns, reals, spans, sparsity
from symshape.shapes.context import Context


def scalar(element: Element, dtype: str | None = "int64") -> Tensor:
    return Tensor(dtype, (), (element,))


def vector(elements: tuple[Element, ...], dtype: str | None = "int64") -> Tensor:
    return Tensor(dtype, (len(elements),), elements if len(elements) <= MOST_KEPT.get(dtype, MOST_ELEMENTS) else None)


def shape_of(op: Context, x: Tensor, *, start: int = 0, end: int | None = None) -> Tensor:
    if x.dims is None:
        most = end - start if end is not None and 0 <= start <= end else -start if start < 0 else None
        return Tensor("int64", (op.unknown_size("the rank of its operand is not known", 0, most),), None, Span(0, None))
    return vector(x.dims[start:end])


def element_count(op: Context, x: Tensor, /) -> Tensor:
    return scalar(op.unknown_size("its operand has an unknown rank") if x.dims is None else x.size)


def full(op: Context, shape: Shape, value: Tensor) -> Tensor:
    """A tensor filled with the one element of `value`."""
    shape = op.require_sizes(shape)
    if value.data and (sizes := flat.small(shape)) is not None:
        count = math.prod(sizes)
        if value.dtype in dtypes.INTEGER_RANGES or count <= MOST_FLOAT_ELEMENTS:
            return Tensor(value.dtype, shape, value.data[:1] * count)
    span = spans.known(spans.span_of(value)) if spans.is_informative(value) else None
    return Tensor(value.dtype, shape, None, span, sparsity.filled(value))


def eye(op: Context, shape: Shape, offset: Element, dtype: str | None) -> Tensor:
    """Ones on a diagonal of the last two axes."""
    ones = patterns.diagonals(op, shape, "==", offset) if dtypes.exact_range(dtype) else None
    data = None
    if isinstance(offset, int) and dtype in dtypes.INTEGER_RANGES and (sizes := flat.small(shape)):
        data = tuple([int(at[-1] - at[-2] == offset) for at in flat.positions(sizes)])
    return Tensor(dtype, op.require_sizes(shape), data, Span(0, 1), ones)


def arange(op: Context, start: Tensor, limit: Tensor, delta: Tensor) -> Tensor:
    """`max(ceil((limit - start) / delta), 0)` elements, from three tensors of one element each."""
    dtype = start.dtype or limit.dtype or delta.dtype
    first, last, step = (x.data[0] if x.data else None for x in (start, limit, delta))
    if isinstance(first, int | Expr) and isinstance(last, int | Expr) and isinstance(step, int | Expr):
        first, last, step = op.as_sizes((first, last, step))
        return integer_range(op, first, last, step, dtype)
    if isinstance(first, float | Real) and isinstance(last, float | Real) and isinstance(step, float | Real):
        length = _float_range_length(op, first, last, step, dtype)
        if length is not None:
            return Tensor(dtype, (length,), _whole_floats(first, step, length))
    if dtype is None:
        raise NotKnown
    low, high = spans.span_of(start).low, spans.span_of(limit).high
    rises = isinstance(step, int | float) and step >= 1
    most = maximum(high - low, 0) if rises and low is not None and high is not None else None
    return Tensor(dtype, (op.data_size(0, most, "the length of a range whose ends are known only at run time"),))


def integer_range(op: Context, start: Dim, limit: Dim, delta: Dim, dtype: str | None = "int64") -> Tensor:
    op.require(ne(delta, 0), "a step cannot be 0")
    return ramp_of(op, start, delta, ceildiv(limit - start, delta), dtype)


def ramp_of(op: Context, start: Dim, step: Dim, count: Dim, dtype: str | None) -> Tensor:
    """`count` integers from `start`, or none if that is negative."""
    length = op.simplify(maximum(count, 0))
    if isinstance(length, int) and length <= MOST_ELEMENTS:
        return vector(tuple([start + i * step for i in range(length)]), dtype)
    # Stated for a range that is not empty, which is all that a span speaks of.
    last = op.simplify(start + (count - 1) * step)
    rising = True if op.proves(ge(step, 0)) else False if op.proves(le(step, 0)) else ge(step, 0)
    span = Span(select(rising, start, last), select(rising, last, start), True, 1)
    return Tensor(dtype, (length,), None, span, masks.Ramp(start, step))


def _whole_floats(first: float | Real, step: float | Real, length: Dim) -> flat.Data | None:
    """The elements of a short range of small whole numbers, which every float holds."""
    if not (isinstance(first, float) and isinstance(step, float) and isinstance(length, int)):
        return None
    is_exact = first.is_integer() and step.is_integer() and abs(first) + abs(step) * length <= 256
    return tuple([first + at * step for at in range(length)]) if is_exact and length <= MOST_FLOAT_ELEMENTS else None


def _float_range_length(
    op: Context, start: float | Real, limit: float | Real, delta: float | Real, dtype: str | None
) -> Dim | None:
    if delta == 0:
        op.fail("a step cannot be 0")
    if isinstance(delta, float) and delta < 0:
        start, limit, delta = reals.negate(start), reals.negate(limit), -delta
    lengths = []
    # Runtimes differ in whether they compute the length in the dtype or in float64.
    for precision in (dtype, "float64"):
        gap = reals.subtract(op, precision, limit, start)
        steps = reals.divide(op, precision, gap, delta) if isinstance(gap, float | Real) else None
        lengths.append(reals.to_integer(op, steps, "ceil") if isinstance(steps, float | Real) else None)
    narrow, wide = lengths
    if isinstance(narrow, int) and isinstance(wide, int) and narrow != wide:
        why = "runtimes round the length of this range differently"
        return op.unknown_size(why, max(min(narrow, wide), 0), max(narrow, wide, 0))
    return None if narrow is None or narrow != wide else maximum(narrow, 0)
