"""Changing a tensor's dtype, which may wrap, round or truncate its elements."""

from __future__ import annotations

from collections.abc import Hashable

from symshape.expr import Expr, all_of, ne, select, within
from symshape.ir import Element, Real, Span, Tensor, dtypes
from symshape.shapes import estimates, masks, reals, rounding, spans, sparsity
from symshape.shapes.context import Context
from symshape.shapes.overflow import fit_integer, fits, has_elements


def cast(op: Context, x: Tensor, dtype: str | None) -> Tensor:
    """The rule must be registered with `identifies=True`. A float that the integer cannot hold is undefined."""
    content = _cast_content(op, x, dtype)
    if dtype == x.dtype and dtype is not None:
        return Tensor(dtype, x.dims, x.data, x.span, content or masks.known(x))
    x = with_estimates_truncated(op, x) if dtype in dtypes.INTEGER_RANGES else x
    data = x.data and tuple([cast_element(op, element, x.dtype, dtype) for element in x.data])
    span = None
    if estimates.is_vague(data) and dtype != "bool" and spans.is_informative(x):
        span = _cast_span(op, spans.span_of(x), x.dtype, dtype)
    return Tensor(dtype, x.dims, data, span, content or (x.content and sparsity.of_cast(op, x, dtype, span)))


def cast_like(op: Context, x: Tensor, like: Tensor, /) -> Tensor:
    return cast(op, x, like.dtype)


def widened(op: Context, x: Tensor, dtype: str | None = None) -> Tensor:
    """`x` in the dtype that it is summed in: int64 for any integer, unless another is asked for."""
    return cast(op, x, dtype or ("int64" if x.dtype in dtypes.INTEGER_RANGES else x.dtype))


def with_estimates_truncated(op: Context, x: Tensor) -> Tensor:
    """`x`, on its way to an integer dtype: each float that is only estimated gives way to a symbol."""
    if x.data is None or not any(map(estimates.is_estimate, x.data)):
        return x
    labels = range(len(x.data)) if len(x.data) > 1 else [""]
    data = [
        rounding.to_whole(op, e, "trunc", x.span, at) if estimates.is_estimate(e) else e
        for at, e in zip(labels, x.data)
    ]
    return x._replace(data=tuple(data))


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
        converted = reals.convert(element, source, dtype)
        return estimates.narrowed(op, element, dtype) if converted is None and isinstance(element, Real) else converted
    if isinstance(element, Real) and has_elements(op, element.numerator, element.denominator, element.valid):
        return _truncated_data(op, element, dtype)
    whole = reals.to_integer(op, element)
    low, high = dtypes.INTEGER_RANGES[dtype]
    if dtypes.BITS[dtype] < 8 or (isinstance(whole, int) and not low <= whole <= high):
        return None
    return fit_integer(op, whole, dtype)


def zero(op: Context, dtype: str | None) -> Tensor:
    return Tensor(dtype, (), (cast_element(op, 0, "int64", dtype),))


def _truncated_data(op: Context, x: Real, dtype: str | None) -> Element:
    """Data may lie anywhere, so that the float held it exactly is assumed only if a size needs it."""
    whole = reals.whole_if_valid(op, x, "trunc")
    if whole is not None and not op.proves(x.valid):
        if dtype not in ("int32", "int64"):
            return None
        limits = all_of(x.valid, dtype == "int64" or within(whole, *dtypes.INTEGER_RANGES[dtype]))
        return op.provisional(whole, limits, reals.ROUNDS, dtype)
    return fit_integer(op, whole, dtype)


def _cast_span(op: Context, span: Span, source: str | None, dtype: str | None) -> Span | None:
    if dtype not in dtypes.INTEGER_RANGES:
        return spans.fitted(op, span.loose(), dtype)
    if source in dtypes.INTEGER_RANGES:
        return spans.fitted(op, span, dtype, spans.closed(span, source))
    # A float beyond int64 makes the cast undefined, so an open end cannot wrap.
    return spans.fitted(op, span.loose(), dtype, spans.closed(span, dtype) if dtype == "int64" and source else None)


def _cast_content(op: Context, x: Tensor, dtype: str | None) -> Hashable:
    is_source = isinstance(x.content, masks.Source) and x.dtype != "bool"
    limits = dtypes.INTEGER_RANGES.get(x.dtype) if dtype in dtypes.INTEGER_RANGES else None
    if limits and (is_source or masks.lacks_identity(x)) and fits(op, *limits, dtype):
        return x.content
    if dtypes.exact_range(dtype) is None or (is_source and dtype == "bool" and x.dtype in ("string", None)):
        return None
    if isinstance(x.content, masks.OneHot):
        return x.content
    return masks.mask_of(x) if dtype == "bool" else masks.zeros_and_ones(x)
