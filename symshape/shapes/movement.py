"""Operators that rearrange, repeat or join elements."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from math import prod
from operator import sub
from typing import cast

from symshape.expr import Dim, eq, ge, product, select, total
from symshape.ir import Ints, NotKnown, Shape, Span, Tensor
from symshape.shapes import flat, masks, spans, sparsity, views
from symshape.shapes.broadcast import broadcast, broadcast_to
from symshape.shapes.context import Context


def transpose(op: Context, x: Tensor, order: Ints, /) -> Tensor:
    """Register the rule with `identifies=True` to keep the count of a mask."""
    order = op.axes(order, len(shape := x.shape))
    if sorted(order) != list(range(len(shape))):
        op.fail(f"{list(order)} is not a permutation of {x.rank} axes")
    data = x.data and flat.permute(x.data, flat.sizes_of(x), order)
    return Tensor(x.dtype, tuple([shape[axis] for axis in order]), data, x.span, masks.permuted(x, order))


def reverse_axes(op: Context, x: Tensor, /) -> Tensor:
    return transpose(op, x, tuple(range(x.rank))[::-1])


def swap_axes(op: Context, x: Tensor, first: int, second: int, /) -> Tensor:
    """A scalar passes for a vector."""
    first, second = op.axes((first, second), max(x.rank, 1))
    return transpose(op, x, tuple([{first: second, second: first}.get(axis, axis) for axis in range(x.rank)]))


def concat(op: Context, parts: Sequence[Tensor], axis: int) -> Tensor:
    dtype = next((part.dtype for part in parts if part.dtype), None)
    ranked = [part for part in parts if part.dims is not None]
    if not ranked:
        raise NotKnown
    first = ranked[0].shape
    axis = op.axis(axis, len(first))
    others, lengths = first[:axis] + first[axis + 1 :], [first[axis]]
    for part in ranked[1:]:
        dims = op.require_rank(part, len(first))
        others = op.require_shape(others, dims[:axis] + dims[axis + 1 :], "the other dims must match")
        lengths.append(dims[axis])
    length = total(lengths)
    if len(ranked) < len(parts):
        length = op.unknown_size("one of the parts has an unknown rank", length)
    shape = (*others[:axis], length, *others[axis:])
    sizes = flat.small(shape)
    if sizes is None or all(part.data is None for part in parts) or not all(flat.small(p.shape) for p in parts):
        return Tensor(dtype, shape, None, spans.hull_of(op, parts), _columns(parts) if axis == len(others) else None)
    data = _interleaved(parts, prod(sizes[:axis]))
    return Tensor(dtype, shape, data, spans.hull_of(op, parts) if None in data else None)


def expand(op: Context, x: Tensor, target: Shape) -> Tensor:
    """Two-way broadcasting against `target`. Register the rule with `identifies=True` to keep the count of a mask."""
    return stretch(op, x, broadcast(op, x.shape, op.require_sizes(target)))


def stretch(op: Context, x: Tensor, shape: Shape) -> Tensor:
    """`x` at a shape that it is known to broadcast to."""
    if x.data is not None and (sizes := flat.small(shape)) is not None:
        return Tensor(x.dtype, shape, flat.stretch(x.data, flat.sizes_of(x), sizes), _repeated_span(x, None in x.data))
    return Tensor(x.dtype, shape, None, _repeated_span(x, True), sparsity.stretched(op, x, shape))


def expand_keeping(op: Context, x: Tensor, shape: Shape, /) -> Tensor:
    """One-way broadcasting, in which an entry of -1 keeps a dim. A new leading axis has none to keep."""
    kept = (-1,) * (len(shape) - x.rank) + x.shape
    target = op.require_sizes([op.simplify(select(eq(entry, -1), dim, entry)) for entry, dim in zip(shape, kept)])
    return stretch(op, x, broadcast_to(op, x.shape, target))


def expand_as(op: Context, x: Tensor, other: Tensor, /) -> Tensor:
    return expand_keeping(op, x, other.shape)


def tile(op: Context, x: Tensor, repeats: Shape) -> Tensor:
    op.require_count(repeats, x.rank, "repeats, one for each axis")
    op.require_sizes(repeats, "a repeat count cannot be negative")
    shape = tuple([dim * times for dim, times in zip(x.shape, repeats)])
    if x.data is not None and (sizes := flat.small(shape)) is not None:
        old = flat.sizes_of(x)
        picks = {axis: [i % old[axis] for i in range(size)] for axis, size in enumerate(sizes)}
        return Tensor(x.dtype, shape, flat.take(x.data, old, dict(picks)))
    return Tensor(x.dtype, shape, None, _repeated_span(x, True), masks.repeated(x, product(repeats), ("tile", repeats)))


def tile_from_back(op: Context, x: Tensor, repeats: Shape, /) -> Tensor:
    """As numpy: whichever is shorter of the shape and the repeats gains ones in front."""
    return tile(op, views.with_rank(x, len(repeats)), (1,) * (x.rank - len(repeats)) + repeats)


def pad(
    op: Context, x: Tensor, amounts: dict[int, tuple[Dim, Dim]], filler: Tensor | None, edge: bool = False
) -> Tensor:
    """`amounts` gives each padded axis its widths, which crop if negative.

    Without a filler, elements are copied: with `edge`, the nearest one.
    """
    dims = list(x.shape)
    for axis, (before, after) in amounts.items():
        dims[axis] = total([dims[axis], before, after])
    shape = op.require_sizes(dims, "cropping cannot take more than the axis has")
    data = None
    starts = [start for at in range(x.rank) if isinstance(start := amounts.get(at, (0, 0))[0], int)]
    sizes = flat.small(shape) if x.data is not None and len(starts) == x.rank else None
    if sizes and x.data is not None and filler and filler.data:
        old = dict(zip(flat.positions(flat.sizes_of(x)), x.data))
        data = tuple([old.get(tuple(map(sub, at, starts)), filler.data[0]) for at in flat.positions(sizes)])
    elif sizes and x.data and edge and all(op.proves(ge(n, 0)) for pair in amounts.values() for n in pair):
        lengths = flat.sizes_of(x)
        picks = {at: [min(max(i - n, 0), lengths[at] - 1) for i in range(sizes[at])] for at, n in enumerate(starts)}
        data = flat.take(x.data, lengths, dict(picks))
    return Tensor(x.dtype, shape, data, spans.loosened(x) if filler is None else spans.hull_of(op, (x, filler)))


def roll(x: Tensor, shifts: dict[int, Dim]) -> Tensor:
    """Each shift moves elements toward the back of its axis, and those that fall off come in at the front."""
    if not x.data or not all(isinstance(shift, int) for shift in shifts.values()):
        return Tensor(x.dtype, x.dims, None, spans.loosened(x))
    sizes = flat.sizes_of(x)
    picks = {axis: [cast(int, i - shift) % sizes[axis] for i in range(sizes[axis])] for axis, shift in shifts.items()}
    return Tensor(x.dtype, sizes, flat.take(x.data, sizes, dict(picks)), x.span)


def reversed_prefixes(x: Tensor, lengths: Tensor, axis: int, batch_axis: int) -> Tensor:
    """For each position on the batch axis, so many elements at the front of `axis` are reversed."""
    counts = [n for n in lengths.data or () if isinstance(n, int)]
    sizes = flat.sizes_of(x)
    if not x.data or len(counts) != sizes[batch_axis] or not all(0 < n <= sizes[axis] for n in counts):
        return Tensor(x.dtype, x.dims, None, spans.loosened(x))
    step, data = flat.strides(sizes)[axis], []
    for offset, at in enumerate(flat.positions(sizes)):
        count = counts[at[batch_axis]]
        data.append(x.data[offset + (count - 1 - 2 * at[axis]) * step * (at[axis] < count)])
    return Tensor(x.dtype, sizes, tuple(data), x.span)


def _columns(parts: Sequence[Tensor]) -> masks.Columns | None:
    if not all(part.dims and part.dims[-1] == 1 for part in parts) or not any(
        p.span and p.span.attained for p in parts
    ):
        return None
    return masks.Columns(tuple(map(spans.span_of, parts)), parts[0].rank - 1)


def _interleaved(parts: Sequence[Tensor], rows: int) -> flat.Data:
    datas = [part.data if part.data is not None else (None,) * prod(flat.sizes_of(part)) for part in parts]
    blocks = [data[row * len(data) // rows : (row + 1) * len(data) // rows] for row in range(rows) for data in datas]
    return tuple(chain.from_iterable(blocks))


def _repeated_span(x: Tensor, wanted: bool) -> Span | None:
    if not wanted or (x.span is None and x.data is None):
        return None
    return spans.known(spans.span_of(x)._replace(repeats=None))
