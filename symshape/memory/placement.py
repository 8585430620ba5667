"""Offsets for buffers with known lifetimes, in as little room as a few cheap searches can find."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from math import gcd
from typing import NamedTuple

# A search may look at this many pairs of buffers. Counting steps, not seconds, gives the same plan on every machine.
_EFFORT = 400_000
_MOST_ROUNDS = 120
# A gap to the floor below one part in this many is not worth a solver.
_NEGLIGIBLE = 500
_SOLVER_SECONDS = 3


class Buffer(NamedTuple):
    first: int
    last: int  # Inclusive.
    size: int


def floor_of(buffers: Sequence[Buffer]) -> int:
    """The most that the buffers hold at one step. No placement takes less."""
    return max(_load(buffers))


def height_of(buffers: Sequence[Buffer], offsets: Sequence[int]) -> int:
    return max([offset + buffer.size for buffer, offset in zip(buffers, offsets)], default=0)


def place(buffers: Sequence[Buffer]) -> list[int]:
    """Each offset is a sum of sizes, so sizes that are multiples of an alignment give offsets that are."""
    floor, packer = floor_of(buffers), _Packer(buffers)
    # The large buffers decide the height, and there are few of them; the small ones mostly fit in their gaps.
    by_size = sorted(range(len(buffers)), key=lambda index: (-buffers[index].size, buffers[index].first))
    large = [index for index in by_size if buffers[index].size * 1000 > floor]
    small = [index for index in by_size[len(large) :] if buffers[index].size]
    chosen = [buffers[index] for index in large]
    offsets = packer.pack(small, dict(zip(large, _search(chosen))))
    return [offsets.get(index, 0) for index in range(len(buffers))]


def _search(buffers: list[Buffer]) -> list[int]:
    floor, packer = floor_of(buffers), _Packer(buffers)
    best: list[int] = []
    for offsets in packer.attempts(floor):
        if not best or height_of(buffers, offsets) < height_of(buffers, best):
            best = offsets
        if height_of(buffers, best) == floor:
            break
    if (height_of(buffers, best) - floor) * _NEGLIGIBLE > floor and (solved := _solved(buffers)):
        # Packing again in the solver's order can only lower the buffers, and needs no trust in its offsets.
        best = min(best, packer.in_order(solved), key=lambda offsets: height_of(buffers, offsets))
    return best


class _Packer:
    def __init__(self, buffers: Sequence[Buffer]) -> None:
        self.buffers = buffers
        self.neighbours: list[list[int]] = [[] for _ in buffers]
        alive: list[int] = []
        for index in sorted(range(len(buffers)), key=lambda index: buffers[index].first):
            first = buffers[index].first
            alive = [other for other in alive if buffers[other].last >= first]
            for other in alive:
                self.neighbours[other].append(index)
            self.neighbours[index] += alive
            alive.append(index)

    def pack(self, order: Sequence[int], offsets: dict[int, int]) -> dict[int, int]:
        """Add each buffer at the lowest offset where it fits."""
        buffers = self.buffers
        spans = {index: (offset, offset + buffers[index].size) for index, offset in offsets.items()}
        for index in order:
            size, offset = buffers[index].size, 0
            for start, end in sorted(filter(None, map(spans.get, self.neighbours[index]))):
                if start - offset >= size:
                    break
                if end > offset:
                    offset = end
            spans[index] = offset, offset + size
        return {index: start for index, (start, _) in spans.items()}

    def in_order(self, order: Sequence[int]) -> list[int]:
        offsets = self.pack(order, {})
        return [offsets[index] for index in range(len(order))]

    def attempts(self, floor: int) -> Iterator[list[int]]:
        """Several orders; then each again and again, with the buffers that stuck out above the floor moved forward."""
        buffers, load = self.buffers, _load(self.buffers)
        keys: list[Callable[[Buffer], tuple[int, int]]] = [
            lambda b: (-b.size, b.first),
            lambda b: (-max(load[b.first : b.last + 1]), b.first - b.last),
            lambda b: (b.first - b.last, -b.size),
            lambda b: (-max(load[b.first : b.last + 1]), -b.size),
            lambda b: (b.size * (b.first - b.last - 1), b.first),
        ]
        orders = []
        cost = len(buffers) + sum(map(len, self.neighbours)) + 1
        for attempt in range(max(min(_EFFORT // cost, _MOST_ROUNDS), 2)):
            if attempt < len(keys):
                orders.append(sorted(range(len(buffers)), key=[keys[attempt](b) for b in buffers].__getitem__))
            order = orders[attempt % len(keys)]
            offsets = self.in_order(order)
            yield offsets
            ranks = {
                index: at if offsets[index] + buffers[index].size <= floor else -1 for at, index in enumerate(order)
            }
            order.sort(key=ranks.__getitem__)


def _load(buffers: Sequence[Buffer]) -> list[int]:
    changes = [0] * (max([buffer.last for buffer in buffers], default=0) + 2)
    for first, last, size in buffers:
        changes[first] += size
        changes[last + 1] -= size
    return list(accumulate(changes))


def _solved(buffers: Sequence[Buffer]) -> list[int] | None:
    """The buffers from lowest to highest as omnimalloc places them, if it is installed."""
    unit = gcd(*[buffer.size for buffer in buffers])
    if sum(buffer.size for buffer in buffers) // unit >= 2**48:
        return None  # It multiplies sizes by lifetimes in 64 bits.
    try:
        from omnimalloc import Allocation
        from omnimalloc.allocators import SupermallocAllocator
    except ImportError:
        return None
    wanted = tuple(
        Allocation(index, size // unit, first, last + 1) for index, (first, last, size) in enumerate(buffers)
    )
    # With fewer than six threads it tries one bound at a time, and creeps towards the floor.
    placed = SupermallocAllocator(timeout=_SOLVER_SECONDS, num_threads=6).allocate(wanted)
    return [each.id for each in sorted(placed, key=lambda each: each.offset)]
