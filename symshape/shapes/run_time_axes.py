"""Operators whose axes are known only at run time. The rank is still known, and each dim is one of a few."""

from __future__ import annotations

from itertools import combinations

from symshape.expr import Condition, Dim, all_of, any_of, eq, le, maximum, minimum, ne, select, total, within
from symshape.ir import NotKnown, Shape
from symshape.shapes.context import Context

_WHY = "the axes are known only at run time"


def are_constant(axes: Shape) -> bool:
    return all(isinstance(axis, int) for axis in axes)


def is_listed(axes: Shape, position: int, rank: int) -> Condition:
    return any_of(*[eq(axis, spelling) for axis in axes for spelling in (position, position - rank)])


def spread(amounts: Shape, axes: Shape, rank: int) -> Shape:
    """For every axis the last amount that is listed for it, or 0."""
    found: list[Dim] = [0] * rank
    for amount, axis in zip(amounts, axes):
        found = [select(is_listed((axis,), at, rank), amount, earlier) for at, earlier in enumerate(found)]
    return tuple(found)


def set_to_one(op: Context, shape: Shape, axes: Shape) -> Shape:
    rank = len(shape)
    _require_within(op, axes, rank)
    return tuple(_named(op, select(is_listed(axes, at, rank), 1, dim), (1, dim), at) for at, dim in enumerate(shape))


def dropped(op: Context, shape: Shape, axes: Shape) -> Shape:
    positions = _positions(op, axes, len(shape))
    dims = []
    for at in range(len(shape) - len(axes)):
        *earlier, dim = choices = shape[at : at + len(axes) + 1]
        for skipped in reversed(range(len(earlier))):
            dim = select(le(_count_up_to(positions, at + skipped), skipped), earlier[skipped], dim)
        dims.append(_named(op, dim, choices, at))
    return tuple(dims)


def with_ones(op: Context, shape: Shape, axes: Shape) -> Shape:
    """`axes` are positions in the result."""
    rank = len(shape) + len(axes)
    positions = _positions(op, axes, rank)
    dims = []
    for at in range(rank):
        sources = range(max(at - len(axes), 0), min(at + 1, len(shape)))
        dim: Dim = 1
        for source in sources:
            dim = select(eq(_count_up_to(positions, at), at - source), shape[source], dim)
        dim = select(is_listed(axes, at, rank), 1, dim)
        dims.append(_named(op, dim, (1, *[shape[source] for source in sources]), at))
    return tuple(dims)


def _require_within(op: Context, axes: Shape, rank: int) -> None:
    op.require(all_of(*[within(axis, -rank, rank - 1) for axis in axes]), f"an axis must lie within rank {rank}")


def _positions(op: Context, axes: Shape, rank: int) -> Shape:
    _require_within(op, axes, rank)
    positions = tuple(select(le(axis, -1), axis + rank, axis) for axis in axes)
    distinct = all_of(*[ne(a, b) for a, b in combinations(positions, 2)])
    if not op.assume(distinct, "an axis that is listed twice would change the rank", learn=False):
        raise NotKnown(_WHY)
    return positions


def _count_up_to(positions: Shape, last: int) -> Dim:
    return total([select(le(position, last), 1, 0) for position in positions])


def _named(op: Context, dim: Dim, choices: Shape, label: int) -> Dim:
    return op.define(op.simplify(dim), minimum(*choices), maximum(*choices), _WHY, label=label)
