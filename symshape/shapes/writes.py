"""What a number of writes leaves in a tensor: few elements changed, or a histogram with a known sum."""

from __future__ import annotations

from typing import NamedTuple

from symshape.expr import Dim, maximum, minimum
from symshape.ir import Span, Tensor
from symshape.shapes import masks, spans, sparsity
from symshape.shapes.context import Context
from symshape.shapes.masks import KnownSum, Sparse

_LARGEST_WEIGHT = 127


class Writes(NamedTuple):
    number: Dim
    most_per_element: Dim


def writes_of(op: Context, indices: Tensor, number: Dim, most_per_element: Dim) -> Writes:
    """Two indices that differ name two elements, unless one of them counts from the back."""
    span = indices.span
    if span is not None and span.repeats is not None and spans.is_nonnegative(op, span):
        most_per_element = minimum(most_per_element, span.repeats)
    return Writes(number, most_per_element)


def written(op: Context, x: Tensor, updates: Tensor, result: Tensor, writes: Writes, *, adds: bool) -> Tensor:
    """`result` is `x` after the writes, which may do anything unless they add. Give it what their number tells."""
    if x.dims is None:
        return result
    x = _with_stored_fill(op, x)
    before = sparsity.sparse(op, x, x.shape)
    content = before and Sparse(sparsity.most_of(op, before) + writes.number, before.fill, None, before.or_nan)
    if not adds or not (spans.is_informative(x) and spans.is_informative(updates)):
        return result._replace(content=content)
    (low, high, *_), (least, most, *_), span = spans.span_of(x), spans.span_of(updates), None
    if low is not None and high is not None and least is not None and most is not None:
        times = writes.most_per_element
        span = spans.fitted(op, Span(low + minimum(least, 0) * times, high + maximum(most, 0) * times), x.dtype)
    # A partial sum beyond a float's exact range would round, whichever end it passed.
    span = span if span is not None and None not in span[:2] else None
    return result._replace(span=span, content=_histogram(op, x, updates, writes.number) or content)


def _histogram(op: Context, x: Tensor, updates: Tensor, number: Dim) -> KnownSum | None:
    fill, is_whole = sparsity.fill_of(updates), updates.dims is not None and op.scope.equal(updates.size, number)
    if fill is not None and 1 <= fill <= _LARGEST_WEIGHT and fill == int(fill):
        added = KnownSum(number * int(fill), None)
    elif is_whole and isinstance(known := masks.known(updates), KnownSum):
        added = known
    elif is_whole and (mask := masks.zeros_and_ones(updates)) is not None:
        added = KnownSum(number, mask)
    else:
        return None
    whole = added if sparsity.fill_of(x) == 0 else sparsity.sum_of(masks.known(x), added)
    return whole if whole and sparsity.holds_up_to(op, x.dtype, whole.total) else None


def _with_stored_fill(op: Context, x: Tensor) -> Tensor:
    """A model stores its zeros if their shape is fixed. The rule must be registered with `identifies=True`."""
    if x.data is not None or masks.known(x) is not None or not isinstance(x.size, int):
        return x
    stored = Tensor(x.dtype, x.dims, op.constant(x))
    if (content := sparsity.filled(stored)) is None:
        return x
    return Tensor(x.dtype, x.dims, None, spans.known(spans.span_of(Tensor(x.dtype, (), (content.fill,)))), content)
