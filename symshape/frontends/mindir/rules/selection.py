"""Operators whose output is as long as the data says."""

from __future__ import annotations

from symshape.engine import Op
from symshape.expr import Dim, ge, maximum, minimum
from symshape.frontends.mindir.rules.table import Inert, name_of, rule
from symshape.ir import Span, Tensor
from symshape.shapes import selection, views

_IF_EMPTY = "MindSpore's result for an empty input is not to be relied on"


rule("NonZero", identifies=True)(selection.nonzero_by_element)
rule("NonZeroExt", identifies=True)(selection.nonzero_by_axis)
rule("MaskedSelect", identifies=True)(selection.masked)


@rule("Unique", identifies=True)
def unique(op: Op, x: Tensor) -> list[Tensor]:
    """The indices are int64 for int64 data, and otherwise int32."""
    op.rely_on(ge(x.size, 1), _IF_EMPTY)
    groups = selection.unique(op, x, None, consecutive=False)
    index_type = x.dtype and ("int64" if x.dtype == "int64" else "int32")
    return [groups.values, views.view(groups.inverse, x.shape)._replace(dtype=index_type)]


@rule("UniqueConsecutive", identifies=True)
def unique_consecutive(op: Op, x: Tensor, with_inverse: bool, with_counts: bool, axis: int | None) -> list[Tensor]:
    if axis is not None:
        op.rely_on(ge(x.shape[op.axis(axis, x.rank)], 1), _IF_EMPTY)
    return _groups(op, x, axis, with_inverse, with_counts)


@rule("Unique2", identifies=True)
def unique_elements(op: Op, x: Tensor, is_sorted: Inert, with_inverse: bool, with_counts: bool) -> list[Tensor]:
    return _groups(op, x, None, with_inverse, with_counts)


@rule("UniqueDim", identifies=True)
def unique_slices(op: Op, x: Tensor, is_sorted: Inert, with_inverse: bool, axis: int) -> list[Tensor]:
    return _groups(op, x, axis, with_inverse, True)


@rule("NMSWithMask")
def suppression_mask(op: Op, boxes: Tensor) -> list[Tensor]:
    """The boxes sorted by score, where each came from, and whether it is kept."""
    count = op.require_rank(boxes, 2)[0]
    order = Tensor("int32", (count,), None, Span(0, count - 1))
    return [Tensor(boxes.dtype, boxes.dims), order, Tensor("bool", (count,))]


@rule("NonMaxSuppressionV3")
def suppression(op: Op, boxes: Tensor, scores: Tensor, most: Dim, *rest: Inert) -> Tensor:
    count = op.require_equal(op.require_rank(boxes, 2)[0], op.require_rank(scores, 1)[0], "each box needs a score")
    kept = op.data_size(0, op.simplify(minimum(count, maximum(most, 0))), "the boxes kept")
    return Tensor("int32", (kept,), None, Span(0, count - 1))


def _groups(op: Op, x: Tensor, axis: int | None, with_inverse: bool, with_counts: bool) -> list[Tensor]:
    groups = selection.unique(op, x, axis, consecutive=name_of(op) == "UniqueConsecutive")
    inverse = views.view(groups.inverse, x.shape) if axis is None else groups.inverse
    unasked = Tensor("int64", ())
    return [groups.values, inverse if with_inverse else unasked, groups.counts if with_counts else unasked]
