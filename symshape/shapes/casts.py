"""Changing a tensor's dtype, which may wrap, round or truncate its elements."""

from __future__ import annotations

from collections.abc import Hashable

from symshape.expr import Dim, Expr, ne, select, within
from symshape.ir import Element, Tensor, dtypes
from symshape.shapes import masks, reals, spans
from symshape.shapes.context import Context


def cast(op: Context, x: Tensor, dtype: str | None) -> Tensor:
    """The rule must be registered with `identifies=True`. A float that the integer cannot hold is undefined."""
    content = _cast_content(x, dtype)
    if dtype == x.dtype and dtype is not None:
        return Tensor(dtype, x.dims, x.data, x.span, content)
    data = x.data and tuple([cast_element(op, element, x.dtype, dtype) for element in x.data])
    span = None
    if (data is None or None in data) and dtype != "bool" and spans.is_informative(x):
        given = spans.span_of(x)
        span = spans.fitted(op, given if x.dtype in dtypes.INTEGER_RANGES else given.loose(), dtype)
        if span is not None and dtype not in dtypes.INTEGER_RANGES:
            span = span.loose()
    return Tensor(dtype, x.dims, data, span, content)


def cast_element(op: Context, element: Element, source: str | None, dtype: str | None) -> Element:
    if element is None:
        return None
    if isinstance(element, int | Expr):
        if dtype == "bool":
            return select(op.scope.simplify_condition(ne(element, 0)), 1, 0)
        return fit_integer(op, element, dtype) if dtype in dtypes.INTEGER_RANGES else reals.from_integer(element, dtype)
    if dtype == "bool":
        return int(element != 0) if isinstance(element, float) else None
    if dtype not in dtypes.INTEGER_RANGES:
        return reals.convert(element, source, dtype)
    whole = reals.to_integer(op, element)
    low, high = dtypes.INTEGER_RANGES[dtype]
    if dtypes.BITS[dtype] < 8 or (isinstance(whole, int) and not low <= whole <= high):
        return None
    return fit_integer(op, whole, dtype)


def fit_integer(op: Context, value: Dim | None, dtype: str | None) -> Dim | None:
    """The value as an integer dtype stores it. Sizes are taken not to overflow int64."""
    if value is None or dtype is None:
        return None
    low, high = dtypes.INTEGER_RANGES[dtype]
    if isinstance(value, int):
        if low <= value <= high:
            return value
        return None if dtype == "bool" or dtypes.BITS[dtype] < 8 else (value - low) % (high - low + 1) + low
    if dtype == "int64":
        # Arithmetic on a sentinel such as INT64_MAX does overflow.
        return None if abs(value.const) > 2**62 or any(abs(c) > 2**48 for _, c in value.terms) else value
    fits = within(value, low, None if dtype == "uint64" else high)
    if op.proves(fits):
        return value
    if dtype != "int32" or any(map(op.is_element, value.symbols)):
        return None
    return value if op.assume(fits, "the size is computed in int32", learn=False) else None


def _cast_content(x: Tensor, dtype: str | None) -> Hashable:
    if isinstance(x.content, masks.Source) and x.dtype != "bool":
        if dtype == "bool":
            return masks.mask_of(x) if x.dtype != "string" and x.dtype is not None else None
        return x.content if _widens(x.dtype, dtype) else masks.zeros_and_ones(x) if _holds_bits(dtype) else None
    if isinstance(x.content, masks.Tally):
        return x.content if _widens(x.dtype, dtype) else None
    if not _holds_bits(dtype):
        return None
    return x.content if isinstance(x.content, masks.OneHot) else masks.mask_of(x)


def _holds_bits(dtype: str | None) -> bool:
    return dtypes.exact_range(dtype) is not None


def _widens(source: str | None, dtype: str | None) -> bool:
    if source not in dtypes.INTEGER_RANGES or dtype not in dtypes.INTEGER_RANGES:
        return False
    (low, high), (new_low, new_high) = dtypes.INTEGER_RANGES[source], dtypes.INTEGER_RANGES[dtype]
    return new_low <= low and high <= new_high
