"""Taking parts of a tensor along its axes: slices and splits."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple

from symshape.expr import Dim, Expr, Select, ceildiv, ge, le, lt, maximum, minimum, ne, select, total
from symshape.ir import NotKnown, Shape, Tensor
from symshape.shapes import columns, flat, masks, spans, sparsity
from symshape.shapes.blocks import whole_quotient
from symshape.shapes.context import Context
from symshape.shapes.creation import ramp_of
from symshape.shapes.overflow import has_elements
from symshape.solver import by_cases, upper_bound

# Every dim is below 2**63, so only these mean "to the very end". 2**31 - 1 is an ordinary number.
END = 2**63 - 1
# The solver sees through a length up to this size, such as `min(L, k)`.
_LONGEST_PLAIN = 4


class Cut(NamedTuple):
    """`start:stop:step` along an axis. Negative positions count from the back, and all are clamped."""

    axis: int
    start: Dim
    stop: Dim
    step: Dim = 1


def listed_cuts(op: Context, x: Tensor, starts: Shape, stops: Shape, axes: Shape | None, steps: Shape) -> list[Cut]:
    """Without `axes`, the first ones are cut."""
    listed = op.axes(range(len(starts)) if axes is None else axes, x.rank)
    if not len(starts) == len(stops) == len(steps) == len(listed) == len(set(listed)):
        op.fail("starts, ends, axes and steps must have one entry for each axis that is sliced")
    return list(map(Cut, listed, starts, stops, steps))


def open_ends(op: Context, step: Dim) -> tuple[int, int]:
    """What stands for a start and a stop that are left out."""
    if op.proves(ge(step, 0)):
        return 0, END
    if op.proves(le(step, 0)):
        return END, -END
    raise NotKnown("the direction of an open-ended slice is known only at run time")


def slice_tensor(op: Context, x: Tensor, cuts: Iterable[Cut]) -> Tensor:
    dims, picks, cuts = list(x.shape), dict[int, Iterable[int]](), list(cuts)
    for axis, start, stop, step in cuts:
        dim = x.shape[axis]
        dims[axis] = length = slice_length(op, dim, start, stop, step, axis)
        if isinstance(dim, int) and isinstance(start, int) and isinstance(step, int) and isinstance(length, int):
            first = max(min(start + dim * (start < 0), dim - (step < 0)), 0)
            picks[axis] = range(first, first + length * step, step)
    shape = tuple(dims)
    if shape == x.shape and all(op.proves(ge(cut.step, 1)) for cut in cuts):
        return x
    if isinstance(ramp := x.content, masks.Ramp) and x.rank == 1 and cuts[0].step == 1:
        head = op.simplify(ramp.start + ramp.step * maximum(_position(op, cuts[0].start, x.shape[0]), 0))
        return ramp_of(op, head, ramp.step, shape[0], x.dtype)
    if isinstance(stack := masks.known(x), masks.Columns) and x.data is None:
        axis = stack.axis if any(cut.axis == stack.axis for cut in cuts) else cuts[0].axis
        return columns.taken(x, Tensor(x.dtype, shape, None, spans.loosened(x)), axis, picks.get(axis))
    if len(picks) == len(cuts):
        if x.data is not None:
            return Tensor(x.dtype, shape, flat.take(x.data, flat.sizes_of(x), picks), x.span and x.span.loose())
        if len(cuts) == 1 and shape[axis := cuts[0].axis] == 1 and (mask := masks.picked(x, axis, *picks[axis])):
            return Tensor(x.dtype, shape, None, spans.loosened(x), mask)
    return Tensor(x.dtype, shape, None, spans.loosened(x), sparsity.of_some(op, x))


def slice_length(op: Context, dim: Dim, start: Dim, stop: Dim, step: Dim, axis: int = 0) -> Dim:
    op.require(ne(step, 0), "a step cannot be 0")
    if op.proves(ge(step, 0)):
        gap, direction = _forward_gap(op, dim, start, stop), 1
    elif op.proves(le(step, 0)):
        gap, direction, step = _backward_gap(op, dim, start, stop), -1, -step
    else:
        return op.data_size(0, dim, "the length of a slice whose step is known only at run time", label=axis)
    length = op.simplify(maximum(ceildiv(op.simplify(gap), step), 0))
    if isinstance(length, Expr) and any(has_elements(op, e) and op.decide(ge(e, 0)) is None for e in (start, stop)):
        most = upper_bound(op.scope, length, op.is_element)
        why = "the length of a slice whose ends are known only at run time"
        limits = [dim] if most is None else [dim, most]
        # Wherever a window lies, clamping only cuts it; but a backward one may start before the front and take one.
        if op.proves(ge(span := (stop - start) * direction, 0)) and not has_elements(op, span):
            limits.append(ceildiv(span + (direction < 0), step))
        return op.define(length, 0, op.simplify(minimum(*limits)), why, label=axis)
    if isinstance(length, Expr) and length.size > _LONGEST_PLAIN:
        length = by_cases(op.scope, length)
        if not op.proves(le(length, dim)):
            return op.define(length, 0, dim, "the length of a slice", label=axis)
    return length


def part(op: Context, x: Tensor, axis: int, start: Dim, length: Dim) -> Tensor:
    """A slice that is known to lie within the axis. Its length is the one given, which `explain` can trace."""
    shape = (*x.shape[:axis], length, *x.shape[axis + 1 :])
    if isinstance(start, int) and isinstance(length, int) and isinstance(x.shape[axis], int):
        return slice_tensor(op, x, [Cut(axis, start, start + length)])._replace(dims=shape)
    return columns.taken(x, Tensor(x.dtype, shape, None, spans.loosened(x)), axis)


def split(op: Context, x: Tensor, sizes: Shape, axis: int, /) -> list[Tensor]:
    axis = op.axis(axis, x.rank)
    op.require_sizes(sizes)
    op.require_equal(total(sizes), x.shape[axis], "the parts must add up to the axis")
    return [part(op, x, axis, start, size) for start, size in zip(accumulate(sizes, initial=0), sizes)]


def equal_parts(op: Context, dim: Dim, count: int) -> Shape:
    return (whole_quotient(op, dim, count, f"the axis is split into {count} equal parts"),) * count


def gated(op: Context, x: Tensor, axis: int, /) -> Tensor:
    """One half of an axis gates the other."""
    axis = op.axis(axis, x.rank)
    half = whole_quotient(op, x.shape[axis], 2, "the axis is split in half")
    return Tensor(x.dtype, (*x.shape[:axis], half, *x.shape[axis + 1 :]))


def parts_with_short_last(dim: Dim, count: int) -> Shape:
    size = ceildiv(dim, count)
    return (*[size] * (count - 1), dim - size * (count - 1))


def _forward_gap(op: Context, dim: Dim, start: Dim, stop: Dim) -> Dim:
    # Both ends clamp to [0, dim]; a clamp that only an empty slice meets is left out.
    starts = [0] if _is_before_all(start) else [start] if op.proves(ge(start, 0)) else [_position(op, start, dim), 0]
    if isinstance(stop, Expr) and isinstance(choice := stop.atom, Select):
        stop = select(choice.condition, *[dim if arm == END else arm for arm in (choice.then, choice.otherwise)])
    if isinstance(stop, int) and abs(stop) >= END:
        stops = [dim if stop > 0 else 0]
    else:
        stops = [stop + dim] if op.proves(lt(stop, 0)) else [_position(op, stop, dim), dim]
    return 0 if start == END else minimum(*[last - first for last in stops for first in starts])


def _backward_gap(op: Context, dim: Dim, start: Dim, stop: Dim) -> Dim:
    # The start clamps to [0, dim - 1] and the stop to [-1, dim - 1].
    first = 0 if _is_before_all(start) else maximum(_position(op, start, dim), 0)
    starts = [dim - 1] if start == END else [op.simplify(first), dim - 1]
    stops = [-1] if _is_before_all(stop) else [_position(op, stop, dim), -1]
    return 0 if stop == END else minimum(*[first - last for first in starts for last in stops])


def _position(op: Context, index: Dim, dim: Dim) -> Dim:
    return select(op.scope.simplify_condition(ge(index, 0)), index, index + dim)


def _is_before_all(index: Dim) -> bool:
    return isinstance(index, int) and index <= -END
