"""One-hot encoding, which makes masks from labels and, in exporters' hands, vectors of sizes."""

from __future__ import annotations

from collections.abc import Hashable
from math import prod

from symshape.expr import Dim, any_of, eq, ge, select
from symshape.ir import Tensor
from symshape.shapes import elementwise, flat, masks, spans, sparsity
from symshape.shapes.context import Context
from symshape.shapes.overflow import has_elements

_MOST_CLASSES = 1024


def one_hot(op: Context, labels: Tensor, depth: Dim, axis: int, off: Tensor, on: Tensor, negative: str = "") -> Tensor:
    """A label out of range gives a row of `off`. The rule must be registered with `identifies=True`.

    A negative label "wraps" to count from the back, or "fails". With neither, it still marks one place at most.
    """
    at = op.axis(axis, labels.rank + 1)
    shape = (*labels.shape[:at], depth, *labels.shape[at:])
    if (marks := _marks(op, labels, depth, at, negative == "wraps")) is not None:
        return elementwise.where(op, Tensor("bool", shape, marks), on, off)
    content: Hashable = sparsity.filled(off, labels.size)
    is_mask = (off.data, on.data) == ((0,), (1,)) and isinstance(labels.content, masks.Source)
    is_plain = "int" in (labels.dtype or "") and (
        negative == "fails" or spans.is_nonnegative(op, spans.span_of(labels))
    )
    if is_mask and is_plain and isinstance(depth, int) and depth <= _MOST_CLASSES:
        content = masks.one_hot(labels, tuple(range(depth)), at, shape)
    return Tensor(on.dtype, shape, None, spans.hull_of(op, (off, on)), content)


def _marks(op: Context, labels: Tensor, depth: Dim, axis: int, wraps: bool) -> flat.Data | None:
    """Where the result is `on`, if the labels are sizes and it is small."""
    given = flat.integers(labels.data)
    if not given or has_elements(op, *given) or not isinstance(depth, int):
        return None
    if flat.small((*labels.shape, depth)) is None or not (wraps or all(op.proves(ge(label, 0)) for label in given)):
        return None
    width = prod(flat.sizes_of(labels)[axis:])
    return tuple(
        select(op.scope.simplify_condition(any_of(eq(label, place), eq(label, place - depth))), 1, 0)
        for start in range(0, len(given), width)
        for place in range(depth)
        for label in given[start : start + width]
    )
