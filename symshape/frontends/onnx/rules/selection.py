"""Operators whose output size depends on the data."""

from __future__ import annotations

from symshape.engine import Op
from symshape.frontends.onnx.rules.table import rule
from symshape.ir import Span, Tensor
from symshape.shapes import selection

rule("Compress", identifies=True)(selection.compress)


@rule("NonZero", identifies=True)
def nonzero(op: Op, x: Tensor) -> Tensor:
    found = selection.nonzero(op, x)
    if x.dims == () and op.follows_runtime("NonZero of a scalar has no rows by the spec, but one in onnxruntime"):
        return Tensor("int64", (1, found.shape[1]))
    return found


@rule("Unique", identifies=True)
def unique(op: Op, x: Tensor, *, axis: int | None = None) -> selection.Groups:
    return selection.unique(op, x, axis, consecutive=False)


@rule("NonMaxSuppression")
def non_max_suppression(
    op: Op,
    boxes: Tensor,
    scores: Tensor,
    most_per_class: Tensor | None = None,
    iou_threshold: Tensor | None = None,
    score_threshold: Tensor | None = None,
) -> Tensor:
    if boxes.dims is None or scores.dims is None:
        return Tensor("int64", (op.data_size(0, None, "the boxes kept"), 3), None, Span(0, None))
    most = 0 if most_per_class is None else op.scalar(most_per_class) if most_per_class.data else None
    count = selection.suppression_count(op, op.require_rank(boxes, 3), op.require_rank(scores, 3), most)
    return Tensor("int64", (count, 3), None, Span(0, None), selection.coordinates(scores.shape, 1))
