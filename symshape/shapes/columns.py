"""Stacks of coordinates, in which each position along one axis has a span of its own."""

from __future__ import annotations

from collections.abc import Iterable

from symshape.ir import Span, Tensor
from symshape.shapes import masks, spans
from symshape.shapes.masks import Columns


def taken(x: Tensor, result: Tensor, axis: int, positions: Iterable[int] | None = None) -> Tensor:
    """`result` holds slices of `x` along `axis`, at `positions` if those are known. Give it what their spans tell."""
    if not isinstance(known := masks.known(x), Columns):
        return result
    if known.axis != axis:
        at = known.axis + (result.rank - x.rank) * (known.axis > axis)
        return result._replace(content=Columns(tuple([span.loose() for span in known.spans]), at))
    picked = tuple([known.spans[position].loose() for position in positions or ()])
    if not picked:
        return result
    content = Columns(picked, axis) if len(picked) > 1 and result.rank == x.rank else None
    return result._replace(span=spans.known(spans.hull(picked)), content=content)


def spans_of_elements(x: Tensor, count: int) -> list[Span]:
    """The span of each of the `count` elements of a small tensor."""
    known = masks.known(x)
    return list(known.spans) if isinstance(known, Columns) and len(known.spans) == count else [spans.span_of(x)] * count
