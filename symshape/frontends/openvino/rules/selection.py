"""Operators whose output size depends on the data, and the detection layers that pad theirs."""

from __future__ import annotations

from symshape.engine import Ints, Op
from symshape.expr import Dim, ge, minimum, select
from symshape.frontends.openvino.rules.table import axis_of, index_dtype, is_drawn, rule
from symshape.ir import NotKnown, Tensor, dtypes
from symshape.shapes import selection, views


@rule("NonZero", identifies=True)
def nonzero(op: Op, x: Tensor, *, output_type: str = "i64") -> Tensor:
    """A scalar counts as a vector of one."""
    x, dtype = views.view(x, (1,)) if x.dims == () else x, index_dtype(op, output_type)
    if x.dims is not None and isinstance(x.size, int) and is_drawn(op):
        raise NotKnown("of random numbers with a static shape, the CPU plugin may count one draw and list another")
    found = selection.nonzero(op, x, dtype)
    # Folding a tensor of one element, OpenVINO writes only the first coordinate.
    return Tensor(dtype, found.dims) if x.dims and x.rank > 1 and x.size == 1 else found


@rule("Unique", identifies=True)
def unique(
    op: Op,
    x: Tensor,
    axis: Tensor | None = None,
    *,
    sorted: int = True,
    index_element_type: str = "i64",
    count_element_type: str = "i64",
) -> list[Tensor]:
    if x.dims is not None:
        op.rely_on(ge(x.size, 1), "Unique of an empty tensor fails, or leaves the outputs of an earlier run")
    values, first, inverse, counts = selection.unique(
        op, x, None if axis is None else axis_of(op, axis, x.rank), consecutive=False
    )
    if x.dtype not in dtypes.INTEGER_RANGES:
        # The CPU plugin finds no group for a NaN, so its counts may be 0 and its indices anything.
        first, inverse, counts = (Tensor(None, each.dims) for each in (first, inverse, counts))
    if not sorted:
        values = Tensor(values.dtype, values.dims)  # Unless its indices are read, the plugin may fill it with zeros.
    indices = [each._replace(dtype=index_dtype(op, index_element_type)) for each in (first, inverse)]
    return [values, *indices, counts._replace(dtype=index_dtype(op, count_element_type))]


@rule("NonMaxSuppression", "NMSRotated")
def non_max_suppression(
    op: Op, boxes: Tensor, scores: Tensor, most: Tensor | None = None, *thresholds: Tensor, output_type: str = "i64"
) -> list[Tensor]:
    """A plugin may pad the rows with -1 up to their bound, so the count of valid rows may be less than their number."""
    dtype = index_dtype(op, output_type)
    if boxes.dims is None or scores.dims is None:
        rows = op.data_size(0, None, "the boxes kept")
    else:
        batch, count, coordinates = op.require_rank(boxes, 3)
        upright = (batch, count, coordinates - (op.node.operator.name == "NMSRotated"))
        limit = 0 if most is None else op.scalar(most) if most.data and "int" in (most.dtype or "") else None
        if limit is not None and not op.proves(ge(limit, 0)):
            limit = select(ge(limit, 0), limit, count)  # The CPU plugin reads a negative limit as a huge one.
        rows = selection.suppression_count(op, upright, op.require_rank(scores, 3), limit)
    # Nothing is claimed of the count, which the CPU plugin leaves unwritten if there is no row.
    return [Tensor(dtype, (rows, 3)), Tensor("float32", (rows, 3)), Tensor(dtype, (1,))]


@rule("MulticlassNms", "MatrixNms")
def per_class_suppression(
    op: Op,
    boxes: Tensor,
    scores: Tensor,
    boxes_per_image: Tensor | None = None,
    *,
    nms_top_k: int = -1,
    keep_top_k: Ints = (-1,),
    output_type: str = "i64",
) -> list[Tensor]:
    """With `boxes_per_image`, the boxes of all images lie along one axis, and each class has its own."""
    if boxes_per_image is None:
        batch, classes, count = op.require_rank(scores, 3)
    else:
        (batch,), (classes, count) = op.require_rank(boxes_per_image, 1), op.require_rank(scores, 2)
    most = batch * _capped(classes * _capped(count, nms_top_k), keep_top_k[0])
    rows, dtype = op.data_size(0, op.simplify(most), "the boxes kept"), index_dtype(op, output_type)
    return [Tensor(boxes.dtype, (rows, 6)), Tensor(dtype, (rows, 1)), Tensor(dtype, (batch,))]


@rule("DetectionOutput")
def detection_output(op: Op, boxes: Tensor, *others: Tensor, keep_top_k: Ints) -> Tensor:
    if keep_top_k[0] <= 0:
        raise NotKnown("without keep_top_k, the number of detections is not worked out")
    return Tensor(boxes.dtype, (1, 1, op.require_rank(boxes, 2)[0] * keep_top_k[0], 7))


@rule("CTCGreedyDecoder")
def ctc_by_mask(op: Op, logits: Tensor, mask: Tensor) -> Tensor:
    steps, batch, _ = op.require_rank(logits, 3)
    return Tensor(logits.dtype, (batch, steps, 1, 1))


@rule("CTCGreedyDecoderSeqLen")
def ctc_by_lengths(
    op: Op,
    logits: Tensor,
    lengths: Tensor,
    blank: Tensor | None = None,
    *,
    classes_index_type: str = "i32",
    sequence_length_type: str = "i32",
) -> list[Tensor]:
    batch, steps, _ = op.require_rank(logits, 3)
    decoded = Tensor(index_dtype(op, classes_index_type), (batch, steps))
    return [decoded, Tensor(index_dtype(op, sequence_length_type), (batch,))]


def _capped(count: Dim, limit: int) -> Dim:
    return count if limit < 0 else minimum(count, limit)
