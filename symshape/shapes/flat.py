"""Moving the elements of small tensors, which are kept flat in row-major order."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from math import prod
from typing import Any, TypeAlias, cast

from symshape.expr import Dim, Expr
from symshape.ir import Element, Shape, Tensor
from symshape.ir.values import MOST_ELEMENTS

Data: TypeAlias = "tuple[Element, ...]"


def small(shape: Shape) -> tuple[int, ...] | None:
    """The shape, if a tensor of it can keep its elements."""
    sizes: Any = shape
    for dim in shape:
        if not isinstance(dim, int) or not 0 <= dim <= MOST_ELEMENTS:
            return None
    return sizes if prod(sizes) <= MOST_ELEMENTS else None


def sizes_of(x: Tensor) -> tuple[int, ...]:
    """The shape of a tensor that has elements."""
    return cast("tuple[int, ...]", x.dims)


def strides(sizes: tuple[int, ...]) -> list[int]:
    return [prod(sizes[axis + 1 :]) for axis in range(len(sizes))]


def positions(sizes: tuple[int, ...]) -> Iterable[tuple[int, ...]]:
    """The coordinates of each element, in row-major order."""
    return itertools.product(*map(range, sizes))


def offsets(steps: Iterable[Iterable[int]]) -> list[int]:
    """Every sum of one step from each axis, in row-major order."""
    found = [0]
    for axis in steps:
        choices = list(axis)
        found = [base + step for base in found for step in choices]
    return found


def take(data: Data, sizes: tuple[int, ...], picks: dict[int, Iterable[int]]) -> Data:
    """The elements at the given positions along some axes, and at all positions along the others."""
    if len(sizes) == 1 and 0 in picks:
        return tuple([data[at] for at in picks[0]])
    steps = ([i * stride for i in picks.get(axis, range(sizes[axis]))] for axis, stride in enumerate(strides(sizes)))
    return tuple([data[offset] for offset in offsets(steps)])


def stretch(data: Data, sizes: tuple[int, ...], target: tuple[int, ...]) -> Data:
    count = prod(target)
    if len(data) == count:
        return data
    if len(data) == 1 or count == 0:
        return data[:1] * count
    sizes = (1,) * (len(target) - len(sizes)) + sizes
    return take(data, sizes, {axis: [0] * size for axis, size in enumerate(target) if sizes[axis] == 1})


def permute(data: Data, sizes: tuple[int, ...], order: tuple[int, ...]) -> Data:
    step = strides(sizes)
    return tuple([data[at] for at in offsets([i * step[axis] for i in range(sizes[axis])] for axis in order)])


def groups(data: Data, sizes: tuple[int, ...], axes: Iterable[int]) -> list[Data]:
    """For each element of a reduction over `axes`, the elements that go into it."""
    reduced = sorted(axes)
    kept = [axis for axis in range(len(sizes)) if axis not in reduced]
    moved, length = permute(data, sizes, (*kept, *reduced)), prod(sizes[axis] for axis in reduced)
    return [moved[i * length : (i + 1) * length] for i in range(prod(sizes[axis] for axis in kept))]


def integers(data: Data | None) -> list[Dim] | None:
    """The elements, if each is a known integer."""
    found = [element for element in data or () if isinstance(element, int | Expr)]
    return found if data is not None and len(found) == len(data) else None


def along(x: Tensor, axis: int, length: int, change: Callable[[list[Dim]], Sequence[Element] | None]) -> Data | None:
    """The elements after each line of integers along `axis` is changed into one of `length`."""
    if not x.data or not length:
        return None
    sizes, lines = sizes_of(x), list[Element]()
    for group in groups(x.data, sizes, (axis,)):
        if (line := integers(group)) is None or (changed := change(line)) is None:
            return None
        lines += changed
    last = len(sizes) - 1
    return permute(tuple(lines), (*sizes[:axis], *sizes[axis + 1 :], length), (*range(axis), last, *range(axis, last)))
