"""Ranking the elements of small tensors of sizes: which is the largest, and their sorted order."""

from __future__ import annotations

from collections.abc import Sequence

from symshape.expr import Dim, all_of, ge, maximum, minimum, select

# The formulas grow quickly with the number of sizes that are compared.
_MOST_FORMULAS = 4


def position_of_largest(sizes: Sequence[Dim], *, last: bool) -> Dim | None:
    """Among equals the first wins, or else the `last`."""
    if not sizes or not _are_few(sizes):
        return None
    *others, found = places = range(len(sizes))[:: -1 if last else 1]
    result: Dim = found
    for turn, at in reversed(list(enumerate(others))):
        result = select(all_of(*[ge(sizes[at], sizes[later]) for later in places[turn + 1 :]]), at, result)
    return result


def descending(sizes: Sequence[Dim]) -> list[Dim] | None:
    if not _are_few(sizes):
        return None
    ranked: list[Dim] = []
    for size in sizes:
        for at, other in enumerate(ranked):
            ranked[at], size = maximum(other, size), minimum(other, size)
        ranked.append(size)
    return ranked


def _are_few(sizes: Sequence[Dim]) -> bool:
    return len(sizes) <= _MOST_FORMULAS or all(isinstance(size, int) for size in sizes)
