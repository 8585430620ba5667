"""NonZero, Compress and the Unique operators. Each finds a mask, and moves what it keeps to the front."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

from symshape.rewrite.static.counts import LOWEST, Count, Size, room, smaller
from symshape.rewrite.static.emitter import Refusal, Static, extreme
from symshape.rewrite.static.loops import repeat
from symshape.rewrite.static.padded import Padded, beyond, flattened, padded, reshaped
from symshape.rewrite.static.step import Step, handles

_NO_AXIS = 1000
# Up to this many columns are sorted by without a Loop.
_FEW_COLUMNS = 8


def kept_places(mask: Static, settle: Callable[[Size], Size]) -> tuple[Static, Size]:
    """The flat places where the mask is true, in order and followed by zeros, and how many there are."""
    emit, mask = mask.emit, mask.reshape(mask.size)
    so_far = mask.cast("int32").cumsum()  # A mask is often the largest tensor, and int32 halves what it costs.
    count = settle(Count(so_far.take(mask.size - 1).cast("int64"), 0, mask.size))
    spare = room(count)
    targets = mask.where((so_far - 1).minimum(spare), spare)
    places = emit.zeros([spare + 1], "int32").put_along(targets, emit.iota(mask.size, "int32"), 0)
    return places.resize([spare]).cast("int64"), count


def unravelled(places: Static, shape: tuple[int, ...]) -> list[Static]:
    coordinates = []
    for length in reversed(shape[1:]):
        coordinates.append(places % length)
        places /= length
    return [places, *reversed(coordinates)]


@handles("NonZero", always=True)
@handles("NonZero", domain="symshape", always=True)
def nonzero(step: Step, x: Padded) -> Padded:
    if x.dtype == "string":
        raise Refusal("its input holds strings")
    mask = Padded(x.data.cast("bool"), x.sizes).masked()
    places, count = kept_places(mask, partial(step.size, axis=1))
    rows = step.emit.concat([each.reshape(1, each.size) for each in unravelled(places, mask.shape)], 0)
    # Of a scalar, onnxruntime gives one row where the spec gives none.
    return Padded(rows.cast(step.attribute("output_type", "int64")), (x.rank or int(not step.node.domain), count))


@handles("Compress", always=True)
def compress(step: Step, x: Padded, condition: Padded) -> Padded:
    x, axis = (x, step.axis(x)) if "axis" in step.node.attributes else (flattened(x), 0)
    condition = flattened(condition)
    mask = condition.resized(0, smaller(condition.sizes[0], x.sizes[axis])).masked()
    return x.taken(axis, *kept_places(mask, partial(step.size, axis=axis)))


@handles("UniqueConsecutive", domain="symshape", always=True)
def unique_consecutive(step: Step, x: Padded) -> tuple[Padded, ...]:
    has_axis = step.attribute("axis", _NO_AXIS) != _NO_AXIS
    source, axis = (x, step.axis(x)) if has_axis else (flattened(x), 0)
    length = source.sizes[axis]
    starts, groups, counts, count = _runs(_rows(source, axis), length, partial(step.size, axis=axis))
    idx = Padded(groups, (length,)) if has_axis else reshaped(Padded(groups, (length,)), x.sizes)
    off = padded(step.emit.vector([]))
    return (
        source.taken(axis, starts, count),
        idx if step.attribute("return_idx") else off,
        Padded(counts, (count,)) if step.attribute("return_counts") else off,
    )


@handles("Unique", always=True)
def unique(step: Step, x: Padded) -> tuple[Padded, ...]:
    x, axis = (x, step.axis(x)) if "axis" in step.node.attributes else (flattened(x), 0)
    emit, length, rows = step.emit, x.sizes[axis], _rows(x, axis)
    if rows.is_float and rows.shape[1] == 1:
        rows = _without_nan(rows)
    order = _sorting(rows, length)
    starts, groups, counts, count = _runs(rows.take(order), length, partial(step.size, axis=axis))
    first, inverse = order.take(starts), _inverse(order, groups)
    if not step.attribute("sorted", 1):
        first, by_place = Padded(first, (count,)).masked(fill=order.size).top(first.size, 0, largest=False)
        counts, inverse = counts.take(by_place), _inverse(by_place, emit.iota(first.size)).take(inverse)
    return x.taken(axis, first, count), Padded(first, (count,)), Padded(inverse, (length,)), Padded(counts, (count,))


def _rows(x: Padded, axis: int) -> Static:
    """A matrix with one row for each slice. Their padding is alike, so it tells no two apart."""
    if x.dtype != "bool" and "int" not in x.dtype and "float" not in x.dtype:
        raise Refusal(f"its input is of type {x.dtype}, which ONNX's other operators cannot compare and sort")
    others = [each for each in range(x.rank) if each != axis]
    data = Padded(x.data.widened(), x.sizes).masked(others).transpose([axis, *others])
    if x.dtype == "uint64":
        data = (data < 0).where(data - LOWEST, data + LOWEST)  # The large ones have wrapped, and must sort last.
    return data.reshape(data.shape[0], data.size // data.shape[0])


def _without_nan(column: Static) -> Static:
    """In onnxruntime a NaN joins the least element before it; and if it comes first, every element joins it."""
    is_nan, places = column.emit.apply("IsNaN", column), column.emit.iota(column.size)
    least = is_nan.where(math.inf, column)
    for power in range((column.size - 1).bit_length()):
        least = least.minimum(least.take(places - 2**power))
    return is_nan.slice(0, 0, 1).where(0, is_nan.where(least, column))


def _sorting(rows: Static, length: Size) -> Static:
    """The order of the rows, with the padding last. A stable sort by each column, from the last one, gives it."""
    emit, (count, columns), highest = rows.emit, rows.shape, extreme(rows.dtype, highest=True)
    keys = Padded(rows, (length, columns)).masked(fill=highest)
    if rows.is_float and columns > 1:
        keys = emit.apply("IsNaN", keys).where(highest, keys)

    def by_next_column(number: Static, state: list[Static]) -> tuple[list[Static], list[Static]]:
        (order,), column = state, keys.take(number * -1 + (columns - 2), 1)
        return [order.take(column.take(order).top(count, 0, largest=False)[1])], []

    by_last_column = keys.take(columns - 1, 1).top(count, 0, largest=False)[1]
    (order,), _ = repeat(emit, columns - 1, [by_last_column], by_next_column, few=_FEW_COLUMNS - 1)
    return order


def _runs(rows: Static, length: Size, settle: Callable[[Size], Size]) -> tuple[Static, Static, Static, Size]:
    """Of the runs of equal rows: where each starts, the run of each row, the length of each, and their number."""
    emit, places = rows.emit, rows.emit.iota(rows.shape[0])
    differs = (~rows.equals(rows.take(places - 1))).any([1]).reshape(places.size)
    is_start = (differs | places.equals(0)) & ~beyond(rows, length)
    starts, count = kept_places(is_start, settle)
    following = emit.iota(starts.size) + 1
    ends = (following < count).where(starts.take(following), emit.tensor(length, "int64"))
    return starts, is_start.cast("int64").cumsum() - 1, ends - starts, count


def _inverse(order: Static, items: Static) -> Static:
    """The items, each moved back to where `order` took it from."""
    return order.emit.zeros(items.shape, items.dtype).put_along(order, items, 0)
