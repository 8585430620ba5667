"""Offsets for buffers with known lifetimes, in as little room as a few cheap searches can find."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from heapq import heappop, heappush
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
    floor = floor_of(buffers)
    # The large buffers decide the height, and few are alive at once; the small ones mostly fit in their gaps.
    by_start = sorted(range(len(buffers)), key=lambda index: (buffers[index].first, -buffers[index].size))
    large = [index for index in by_start if buffers[index].size * 1000 > floor]
    small = [index for index in by_start if 0 < buffers[index].size * 1000 <= floor]
    fixed = [buffers[index] for index in large]
    found = _search(fixed)
    offsets = dict(zip([*large, *small], [*found, *_filled_in([buffers[index] for index in small], fixed, found)]))
    return [offsets.get(index, 0) for index in range(len(buffers))]


def _filled_in(small: list[Buffer], fixed: list[Buffer], offsets: list[int]) -> Iterator[int]:
    """First fit in order of time, around buffers that are placed. Both lists are sorted by their first step.

    Thousands may be alive at once, so touching ones are kept as one span: `edges` holds where spans start and end.
    """
    spans = [(offset, offset + buffer.size) for buffer, offset in zip(fixed, offsets)]
    starts = [buffer.first for buffer in fixed]
    edges: list[int] = []
    expiring: list[tuple[int, int, int]] = []
    started, alive = 0, list[int]()
    for first, last, size in small:
        while expiring and expiring[0][0] < first:
            _toggle(edges, *heappop(expiring)[1:])
        alive += range(started, started := bisect_right(starts, first))
        alive = [index for index in alive if fixed[index].last >= first]
        later = spans[started : bisect_right(starts, last)]
        offset = _lowest_gap({*map(spans.__getitem__, alive), *later, *zip(edges[::2], edges[1::2])}, size)
        _toggle(edges, offset, offset + size)
        heappush(expiring, (last, offset, offset + size))
        yield offset


def _toggle(edges: list[int], start: int, end: int) -> None:
    """Take a free span, or free a taken one."""
    for edge in (start, end):
        at = bisect_left(edges, edge)
        edges[at : at + 1] = [] if edges[at : at + 1] == [edge] else [edge, *edges[at : at + 1]]


def _lowest_gap(taken: Iterable[tuple[int, int]], size: int) -> int:
    offset = 0
    for start, end in sorted(taken):
        if start - offset >= size:
            break
        if end > offset:
            offset = end
    return offset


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

    def in_order(self, order: Sequence[int]) -> list[int]:
        """Each buffer at the lowest offset where it fits."""
        spans: dict[int, tuple[int, int]] = {}
        for index in order:
            size = self.buffers[index].size
            offset = _lowest_gap(filter(None, map(spans.get, self.neighbours[index])), size)
            spans[index] = offset, offset + size
        return [spans[index][0] for index in range(len(order))]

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
