"""Sequences of tensors: item by item while that is possible, and as a range for each axis beyond."""

from __future__ import annotations

from collections.abc import Iterable

from symshape.expr import Dim, all_of, ceildiv, ge, le, lt, maximum, minimum, total
from symshape.ir import Axis, NotKnown, Sequence, Tensor, Value
from symshape.shapes import movement, slicing, views
from symshape.shapes.context import Context
from symshape.shapes.masks import Source
from symshape.shapes.shares import Share, shares

MOST_ITEMS = 256
_DIFFER = "the items of the sequence differ on this axis"


def as_sequence(value: Value) -> Sequence:
    if not isinstance(value, Sequence):
        raise NotKnown("" if isinstance(value, Tensor) and value.dims is None else "its operand is not a sequence")
    return value


def of_items(op: Context, items: Iterable[Tensor], dtype: str | None = None) -> Sequence:
    listed = tuple(items)
    axes = None
    if listed and all(item.dims is not None and item.rank == listed[0].rank for item in listed):
        columns = zip(*[item.shape for item in listed])
        axes = tuple(Axis(op.simplify(minimum(*c)), op.simplify(maximum(*c)), total(c)) for c in columns)
    dtype = dtype or next((item.dtype for item in listed if item.dtype), None)
    return Sequence(dtype, len(listed), axes, listed if len(listed) <= MOST_ITEMS else None)


def axes_covering(op: Context, a: Sequence, b: Sequence) -> tuple[Axis, ...] | None:
    """Axes that describe the items of both."""
    if a.length == 0 or b.length == 0:
        axes = b.axes if a.length == 0 else a.axes
        return axes and tuple(Axis(axis.low, axis.high) for axis in axes)
    if a.axes is None or b.axes is None or len(a.axes) != len(b.axes):
        return None
    return tuple(
        Axis(
            op.simplify(minimum(x.low, y.low)),
            None if x.high is None or y.high is None else op.simplify(maximum(x.high, y.high)),
        )
        for x, y in zip(a.axes, b.axes)
    )


def insert(op: Context, sequence: Sequence, item: Tensor, position: Dim | None) -> Sequence:
    length = sequence.length
    if position is not None:
        op.require(all_of(ge(position, -length), le(position, length)), "the position must lie within the sequence")
    if sequence.items is not None and isinstance(at := length if position is None else position, int):
        return of_items(op, (*sequence.items[:at], item, *sequence.items[at:]), sequence.dtype)
    axes = axes_covering(op, sequence, of_items(op, [item]))
    most: list[Dim | None] = []
    if axes and sequence.axes:
        most = [None if old is None else old + dim for old, dim in zip(sequence.most_totals, item.shape)]
        sums = [_summed(axis, length) for axis in sequence.axes]
        axes = tuple(
            axis._replace(total=None if s is None else s + dim) for axis, s, dim in zip(axes, sums, item.shape)
        )
    ends = (item if position == 0 else None, item if position is None else None)
    return Sequence(sequence.dtype or item.dtype, length + 1, axes, None, *ends, tuple(most))


def erase(op: Context, sequence: Sequence, position: Dim) -> Sequence:
    _require_position(op, sequence, position)
    if sequence.items is not None and isinstance(position, int):
        items = list(sequence.items)
        del items[position]
        return of_items(op, items, sequence.dtype)
    return Sequence(sequence.dtype, sequence.length - 1, sequence.axes and tuple(Axis(*a[:2]) for a in sequence.axes))


def item_at(op: Context, sequence: Sequence, position: Dim, source: Source) -> Tensor:
    _require_position(op, sequence, position)
    if sequence.items is not None and isinstance(position, int):
        return sequence.items[position]
    if sequence.first is not None and position == 0:
        return sequence.first
    if sequence.last is not None and position in (-1, sequence.length - 1):
        return sequence.last
    item = any_item(op, sequence)
    # A negative position names the same item as some other one does.
    return numbered(op, sequence, item, position, source) if op.proves(ge(position, 0)) else item


def numbered(op: Context, sequence: Sequence, item: Tensor, number: Dim, source: Source | None) -> Tensor:
    """Record that the item's lengths are its shares of the sequence's totals."""
    for axis, dim in zip(sequence.axes or (), item.dims or ()):
        if axis.total is not None and not axis.uniform:
            shares(op).append(Share(dim, number, axis.total, sequence.length, source))
    return item


def any_item(op: Context, sequence: Sequence, why: str = _DIFFER, label: str = "") -> Tensor:
    if (axes := sequence.axes) is None:
        return Tensor(sequence.dtype, None)
    dims = [a.low if a.uniform else op.data_size(a.low, a.high, why, label=f"{label}{i}") for i, a in enumerate(axes)]
    return Tensor(sequence.dtype, tuple(dims))


def concatenate(op: Context, sequence: Sequence, axis: int, *, stack: bool) -> Tensor:
    op.require(ge(sequence.length, 1), "an empty sequence cannot be joined")
    if sequence.items is not None:
        parts = [views.unsqueeze(op, item, (axis,)) if stack else item for item in sequence.items]
        return movement.concat(op, parts, axis)
    if sequence.axes is None:
        return Tensor(sequence.dtype, None)
    axes, length = sequence.axes, sequence.length
    axis = op.axis(axis, len(axes) + stack)
    dims: list[Dim] = []
    for at, (low, high, _) in enumerate(axes):
        if at == axis and not stack:
            summed = _summed(axes[at], length)
            most, why = None if high is None else high * length, "the lengths of the items, added up"
            if sequence.most_totals and (known := sequence.most_totals[at]) is not None:
                most = known if most is None else op.simplify(minimum(known, most))
            dims.append(op.data_size(low * length, most, why, label=at) if summed is None else summed)
        else:
            dims.append(low if axes[at].uniform else op.data_size(low, high, "the dim that all items share", label=at))
    if stack:
        dims.insert(axis, length)
    return Tensor(sequence.dtype, tuple(dims))


def chunks(op: Context, x: Tensor, axis: int, size: Dim, *, keepdims: bool = True) -> Sequence:
    """Pieces of `size` along an axis, the last of which may be shorter."""
    op.require(ge(size, 1), "a piece cannot be empty")
    dim = x.shape[axis]
    count = op.simplify(ceildiv(dim, size))
    last = op.simplify(dim - (count - 1) * size)
    if isinstance(count, int) and count <= MOST_ITEMS:
        parts = slicing.split(op, x, (*[size] * (count - 1), last)[:count], axis)
        return of_items(op, parts if keepdims else [views.squeeze(op, part, (axis,)) for part in parts], x.dtype)
    axes = [Axis(other, other) for other in x.shape]
    axes[axis : axis + 1] = [Axis(last, size, dim)] if keepdims else []
    ends = [Tensor(x.dtype, (*x.shape[:axis], end, *x.shape[axis + 1 :])) for end in (minimum(size, dim), last)]
    return Sequence(x.dtype, count, tuple(axes), None, *ends if keepdims else ())


def total_of(sequence: Sequence, axis: int) -> Dim | None:
    """The sum of the items' lengths on an axis, if that is known."""
    if sequence.length == 0:
        return 0
    return _summed(sequence.axes[axis], sequence.length) if sequence.axes and axis < len(sequence.axes) else None


def _summed(axis: Axis, length: Dim) -> Dim | None:
    return axis.low * length if axis.uniform else axis.total


def _require_position(op: Context, sequence: Sequence, position: Dim) -> None:
    within = all_of(ge(position, -sequence.length), lt(position, sequence.length))
    op.require(within, "the position must lie within the sequence")
