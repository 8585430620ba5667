"""A padded tensor, and the ways of moving its elements that many operators share."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import NamedTuple

from symshape.rewrite.static.counts import (
    Count,
    Flag,
    Size,
    choose,
    either,
    ends,
    equal,
    is_same,
    larger,
    product,
    room,
)
from symshape.rewrite.static.emitter import Operand, Static, replaced, zero_of


class Padded(NamedTuple):
    """The true elements lie at the near end of each axis, which is as long as its size's `room`."""

    data: Static
    sizes: tuple[Size, ...]

    @property
    def rank(self) -> int:
        return len(self.sizes)

    @property
    def dtype(self) -> str:
        return self.data.dtype

    @property
    def is_padded(self) -> bool:
        return any(isinstance(size, Count) for size in self.sizes)

    def has_padding(self, axis: int) -> bool:
        return self.sizes[axis] != self.data.shape[axis]

    def exact(self) -> Static:
        """With no room to spare on the axes whose sizes are constants."""
        return self.data.resize([ends(size)[1] for size in self.sizes])

    def padding(self, axes: Iterable[int] | None = None) -> Flag:
        """True in the padding of these axes; by default, of all."""
        padded = filter(self.has_padding, range(self.rank) if axes is None else axes)
        return either(*[beyond(self.data, self.sizes[axis]).along(axis, self.rank) for axis in padded])

    def masked(self, axes: Iterable[int] | None = None, fill: Operand | None = None) -> Static:
        """The data with `fill`, or else zeros, in the padding of these axes."""
        padding = self.padding(axes)
        if isinstance(padding, bool):
            return self.data
        return padding.where(zero_of(self.dtype) if fill is None else fill, self.data)

    def extended(self, axis: int) -> Padded:
        """With the last true element repeated in the padding of this axis."""
        if not self.has_padding(axis):
            return self
        places = self.data.emit.iota(self.data.shape[axis])
        return self.taken(axis, places.minimum(self.sizes[axis] - 1), self.sizes[axis])

    def resized(self, axis: int, size: Size) -> Padded:
        """The same elements at the same places, as far as the new size goes."""
        return padded(self.data, replaced(self.sizes, axis, size))

    def taken(self, axis: int, indices: Static, size: Size) -> Padded:
        return Padded(self.data.take(indices, axis), replaced(self.sizes, axis, size))

    def transposed(self, order: Sequence[int]) -> Padded:
        return Padded(self.data.transpose(order), tuple([self.sizes[axis] for axis in order]))


def padded(data: Static, sizes: Sequence[Size] | None = None) -> Padded:
    """By default all of the data is true."""
    sizes = data.shape if sizes is None else tuple(sizes)
    return Padded(data.resize([room(size) for size in sizes]), sizes)


def beyond(near: Static, size: Size) -> Static:
    """For each place on an axis of this size, whether it is padding. `near` is any tensor of the model."""
    return ~(near.emit.iota(room(size)) < size)


def broadcast_sizes(shapes: Sequence[Sequence[Size]]) -> list[Size]:
    def joined(a: Size, b: Size) -> Size:
        constant = next((size for size in (a, b) if isinstance(size, int) and size != 1), None)
        return constant if constant is not None else a if b == 1 else choose(equal(a, 1), b, a)

    rank = max(map(len, shapes))
    return [reduce(joined, [shape[axis] for shape in shapes if len(shape) >= -axis]) for axis in range(-rank, 0)]


def aligned(x: Padded, sizes: Sequence[Size]) -> Padded:
    """Ready to broadcast to these sizes. A padded axis whose true size is 1 is not of length 1, so it is repeated."""
    for axis, (own, size) in enumerate(zip(x.sizes, sizes[len(sizes) - x.rank :])):
        if own == 1:
            continue
        if is_same(own, size) or (is_one := equal(own, 1)) is False:
            x = x.resized(axis, size)
        else:
            x = x.taken(axis, x.data.emit.iota(room(size)) * choose(is_one, 0, 1), size)
    return x


def broadcast_to(x: Padded, sizes: Sequence[Size]) -> Padded:
    return Padded(aligned(x, sizes).data.expand([room(size) for size in sizes]), tuple(sizes))


def reshaped(x: Padded, sizes: Sequence[Size]) -> Padded:
    """The true elements, in row-major order, under other sizes."""
    old, new = ([size for size in each if size != 1] for each in (x.sizes, sizes))
    before, after = list[int](), list[int]()
    for end, kept in ((0, before), (-1, after)):
        while old and new and is_same(old[end], new[end]) and room(old[end]) == room(new[end]):
            kept.append(room(old.pop(end)))
            del new[end]
    # Only the axes between those that stay are laid out anew, as one axis.
    outer, length, inner = math.prod(before), math.prod(map(room, new)), math.prod(after)
    data = x.data
    if not (_is_compact(old) and _is_compact(new)):
        data = data.reshape(outer, math.prod(map(room, old)), inner).take(_sources(data, old, new), 1)
    elif data.size != outer * length * inner:
        data = data.reshape(outer, math.prod(map(room, old)), inner).resize([outer, length, inner])
    return Padded(data.reshape(*map(room, sizes)), tuple(sizes))


def flattened(x: Padded) -> Padded:
    return reshaped(x, [product(x.sizes)])


def concatenated(parts: Sequence[Padded], axis: int, sizes: Sequence[Size]) -> Padded:
    """`sizes` are those of the result."""
    emit, kept = parts[0].data.emit, [part for part in parts if part.sizes[axis] != 0] or parts[:1]
    data = emit.concat([padded(x.data, replaced(sizes, axis, x.sizes[axis])).data for x in kept], axis)
    if not any(part.has_padding(axis) for part in kept[:-1]):
        return padded(data, sizes)
    # Each place skips the padding of all the parts that end before it.
    sources = places = emit.iota(room(sizes[axis]))
    end: Size = 0
    for part in kept[:-1]:
        end += part.sizes[axis]
        if part.has_padding(axis):
            sources += (places < end).where(0, part.data.shape[axis] - part.sizes[axis])
    return Padded(data.take(sources, axis), tuple(sizes))


def _is_compact(sizes: Sequence[Size]) -> bool:
    """Whether the true elements all come before the padding, in row-major order."""
    return all(isinstance(size, int) for size in sizes[1:])


def _sources(near: Static, old: Sequence[Size], new: Sequence[Size]) -> Static:
    """For each place in a padded tensor of the new sizes, the place of the same element under the old ones."""
    position = near.emit.iota(room(new[0]) if new else 1)
    for size in new[1:]:
        position = position.reshape(position.size, 1) * size + near.emit.iota(room(size))
    position = position.reshape(position.size)
    if _is_compact(old):
        return position
    source, stride = near.emit.tensor(0, "int64"), 1
    for size in reversed(old[1:]):
        divisor = larger(size, 1)
        source, position, stride = position % divisor * stride + source, position / divisor, stride * room(size)
    return position * stride + source
