"""Operators whose output is as long as the data says: nonzero, masking, unique and suppression."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from symshape.expr import Dim, all_of, eq, ge, implies, le, maximum, minimum, product
from symshape.ir import Shape, Span, Tensor, dtypes
from symshape.shapes import columns, flat, masks, movement, spans
from symshape.shapes.broadcast import broadcast
from symshape.shapes.context import Context
from symshape.shapes.counts import count_nonzero, plain_elements
from symshape.shapes.creation import ramp_of, vector
from symshape.shapes.views import view


class Groups(NamedTuple):
    """What Unique and UniqueConsecutive find."""

    values: Tensor
    first: Tensor  # Where each group first occurs.
    inverse: Tensor  # Each element's, or each slice's, group; flat.
    counts: Tensor


def nonzero(op: Context, x: Tensor, dtype: str = "int64") -> Tensor:
    """`[rank, n]`. Like all of this module, it needs a rule that is registered with `identifies=True`."""
    count = count_nonzero(op, x)
    if x.dims is None:
        return Tensor(dtype, (op.unknown_size("the rank of its operand is not known", label="rank"), count))
    shape = (x.rank, count)
    if dtype == "int32":
        # Only a coordinate that is written has to fit, which shapes cannot tell; so the whole axis must.
        op.require(all_of(*[le(dim, 2**31) for dim in x.shape]), "each coordinate must fit in int32")
    if (elements := plain_elements(op, x)) is not None and flat.small(shape) is not None:
        sizes, found = flat.sizes_of(x), [at for at, element in enumerate(elements) if element]
        return Tensor(
            dtype, shape, tuple([at // step % size for step, size in zip(flat.strides(sizes), sizes) for at in found])
        )
    if x.rank == 1 and count == op.simplify(x.size):
        # Exporters spell arange as the positions of a vector of ones.
        return view(ramp_of(op, 0, 1, count, dtype), shape)
    span = Span(0, op.simplify(maximum(0, *x.shape) - 1), repeats=1 if x.rank == 1 else None)
    return Tensor(dtype, shape, None, span, coordinates(x.shape, 0))


def nonzero_by_element(op: Context, x: Tensor, /) -> Tensor:
    """`[n, rank]`, the transpose of ONNX's."""
    return movement.transpose(op, nonzero(op, x), (1, 0))


def nonzero_by_axis(op: Context, x: Tensor, /) -> list[Tensor]:
    count, shape = count_nonzero(op, x), x.shape or (1,)
    return [Tensor("int64", (count,), None, Span(0, dim - 1, repeats=1 if len(shape) == 1 else None)) for dim in shape]


def coordinates(shape: Shape, axis: int) -> masks.Columns | None:
    """The content of a tensor that has, along `axis`, a coordinate for each dim of `shape`."""
    return masks.Columns(tuple([Span(0, dim - 1) for dim in shape]), axis) if len(shape) > 1 else None


def compress(op: Context, x: Tensor, condition: Tensor, *, axis: int | None = None) -> Tensor:
    """The slices that a condition picks. It may be shorter than the axis, or longer: what lies beyond is ignored."""
    shape, axis = ((x.size,), 0) if axis is None else (x.shape, op.axis(axis, x.rank))
    picks = plain_elements(op, condition)
    if condition.dims is not None and op.proves(le(condition.size, shape[axis])):
        count = count_nonzero(op, condition)
    elif isinstance(length := shape[axis], int) and (known := picks or condition.data) is not None:
        kept = known[:length]
        count = count_nonzero(op, Tensor(condition.dtype, (len(kept),), kept))
    else:
        most = shape[axis] if condition.dims is None else minimum(shape[axis], condition.size)
        why = f"the true elements of {condition} that lie within the axis"
        count = once(op, condition, ("compress", shape[axis]), lambda: op.data_size(0, op.simplify(most), why))
    data = None
    if x.data is not None and picks is not None:
        sizes = flat.sizes_of(Tensor(None, shape))
        data = flat.take(x.data, sizes, {axis: [at for at, pick in enumerate(picks[: sizes[axis]]) if pick]})
    result = Tensor(x.dtype, (*shape[:axis], count, *shape[axis + 1 :]), data, spans.loosened(x))
    return columns.taken(x, result, axis) if shape == x.dims else result


def masked(op: Context, x: Tensor, mask: Tensor, /) -> Tensor:
    """The elements that a mask picks. Both operands broadcast, so there may be more than `x` has."""
    shape = broadcast(op, x.shape, mask.shape)
    count = count_nonzero(op, mask if mask.shape == shape else movement.stretch(op, mask, shape))
    return Tensor(x.dtype, (count,), None, spans.loosened(x))


def unique(op: Context, x: Tensor, axis: int | None, *, consecutive: bool) -> Groups:
    """Groups of equal elements, or with an axis of equal slices. Each NaN is a group of its own."""
    why = f"the {'runs of equal' if consecutive else 'distinct'} {'elements' if axis is None else 'slices'} of {x}"
    if x.dims is None and axis is None:
        count = op.data_size(0, None, why)
        per_group = Tensor("int64", (count,))
        return Groups(Tensor(x.dtype, (count,)), per_group, Tensor("int64", None), per_group)
    shape, at = ((x.size,), 0) if axis is None else (x.shape, op.axis(axis, x.rank))
    length = op.simplify(shape[at])
    if consecutive and (elements := plain_elements(op, x)) is not None:
        return _fold_runs(x.dtype, elements, flat.sizes_of(Tensor(None, shape)), at)
    width = op.simplify(product(shape[:at] + shape[at + 1 :]))
    most = minimum(length, 1) if width == 0 else length
    if not consecutive and width == 1 and x.dtype in dtypes.INTEGER_RANGES:
        low, high, *_ = spans.span_of(x)
        if low is not None and high is not None:
            most = minimum(most, maximum(high - low + 1, 0))

    def make() -> Dim:
        if width == 1 and x.dtype in dtypes.INTEGER_RANGES and (known := plain_elements(op, x)) is not None:
            return len(set(known))
        count = op.data_size(op.simplify(minimum(length, 1)), op.simplify(most), why)
        op.fact(implies(eq(width, 0), le(count, 1)), "empty slices are all equal")
        return count

    count = once(op, x, ("unique", shape, at, consecutive), make)
    return Groups(
        Tensor(x.dtype, (*shape[:at], count, *shape[at + 1 :]), None, spans.loosened(x)),
        Tensor("int64", (count,), None, Span(0, length - 1, repeats=1)),
        Tensor("int64", (length,), None, Span(0, count - 1, attained=True)),
        Tensor("int64", (count,), None, Span(1, length - count + 1), masks.KnownSum(length, None)),
    )


def suppression_count(op: Context, boxes: Shape, scores: Shape, most_per_class: Dim | None) -> Dim:
    """How many boxes non-maximum suppression keeps of `[batch, boxes, 4]`, scored `[batch, classes, boxes]`."""
    batch = op.require_equal(boxes[0], scores[0], "boxes and scores must have the same batch")
    count = op.require_equal(boxes[1], scores[2], "each box must have a score")
    op.require_equal(boxes[2], 4, "a box has four coordinates")
    why = "the boxes kept"
    if most_per_class is not None and not (isinstance(most_per_class, int) and most_per_class >= 2**63 - 1):
        count = minimum(count, maximum(most_per_class, 0))
        why += f", at most max_output_boxes_per_class = {most_per_class} for each class"
    return op.data_size(0, op.simplify(batch * scores[1] * count), why)


def require_nonempty(op: Context, x: Tensor, why: str) -> None:
    op.require(all_of(*[ge(dim, 1) for dim in x.dims or ()]), why)


def once(op: Context, x: Tensor, question: Hashable, make: Callable[[], Dim]) -> Dim:
    """One size for one question about the same elements."""
    if masks.mask_of(x) is None:
        return make()
    size: Dim = op.remembered(
        (question, op.identity(x.content) if isinstance(x.content, masks.Source) else x.content), make
    )
    return size


def _fold_runs(dtype: str | None, elements: tuple[Any, ...], sizes: tuple[int, ...], axis: int) -> Groups:
    slices = flat.groups(elements, sizes, [other for other in range(len(sizes)) if other != axis])
    # Not `!=` on the tuples, which would take a NaN for equal to itself.
    starts = [i for i in range(len(slices)) if i == 0 or any(a != b for a, b in zip(slices[i - 1], slices[i]))]
    counts = [end - start for start, end in zip(starts, [*starts[1:], len(slices)])]
    inverse = [group for group, count in enumerate(counts) for _ in range(count)]
    shape = (*sizes[:axis], len(starts), *sizes[axis + 1 :])
    keeps_data = flat.small(shape) is not None and dtypes.exact_range(dtype) is not None
    values = Tensor(dtype, shape, flat.take(elements, sizes, {axis: starts}) if keeps_data else None)
    return Groups(values, *[vector(tuple(column)) for column in (starts, inverse, counts)])
