"""Slices and splits."""

from __future__ import annotations

from symshape.engine import Ints, Op
from symshape.expr import Dim, ge, le, select, total
from symshape.frontends.openvino.rules.indexing import take
from symshape.frontends.openvino.rules.table import axis_of, rule
from symshape.ir import NotKnown, Tensor
from symshape.shapes import creation, slicing, spans, views
from symshape.shapes.slicing import END, Cut

_INT32_MAX = 2**31 - 1


@rule("Slice", carries="first")
def slice_(op: Op, x: Tensor, start: Tensor, stop: Tensor, step: Tensor, axes: Tensor | None = None) -> Tensor:
    starts, stops, steps = op.ints(start), op.ints(stop), op.ints(step)
    cuts = slicing.listed_cuts(op, x, starts, stops, None if axes is None else op.ints(axes), steps)
    return slicing.slice_tensor(op, x, [_cut(op, x, *cut) for cut in cuts])


@rule("StridedSlice", carries="first", skips_empty=True)
def strided_slice(
    op: Op,
    x: Tensor,
    begin: Tensor,
    end: Tensor,
    stride: Tensor | None = None,
    *,
    begin_mask: Ints = (),
    end_mask: Ints = (),
    new_axis_mask: Ints = (),
    shrink_axis_mask: Ints = (),
    ellipsis_mask: Ints = (),
) -> Tensor:
    """As numpy's `x[a:b:c, None, i, ...]`; the masks say which of those each entry is."""
    starts, stops = op.ints(begin), op.ints(end)
    steps = (1,) * len(starts) if stride is None else op.ints(stride)
    if not len(starts) == len(stops) == len(steps):
        op.fail("begin, end and stride must be equally long")
    open_start, open_end, new, shrunk, ellipses = (
        {at for at, bit in enumerate(mask[: len(starts)]) if bit}
        for mask in (begin_mask, end_mask, new_axis_mask, shrink_axis_mask, ellipsis_mask)
    )
    skipped = x.rank - (len(starts) - len(new | ellipses))
    if len(ellipses) > 1 or skipped < 0:
        op.fail(f"its entries do not fit rank {x.rank}")
    cuts, picks, added, axis = list[Cut](), list[tuple[int, Dim]](), list[int](), 0
    for at, (start, stop, step) in enumerate(zip(starts, stops, steps)):
        if at in ellipses:
            axis += skipped
        elif at in new:
            added.append(axis - len(picks) + len(added))
        elif at in shrunk:
            picks.append((axis, 0 if at in open_start else start))
            axis += 1
        else:
            first = slicing.open_ends(op, step)[0] if at in open_start else start
            last = slicing.open_ends(op, step)[1] if at in open_end else stop
            cuts.append(_cut(op, x, axis, first, last, step))
            axis += 1
    x = slicing.slice_tensor(op, x, cuts)
    for axis, index in reversed(picks):
        x = take(op, x, creation.scalar(index), axis)
    return views.unsqueeze(op, x, tuple(added))


@rule("SliceScatter")
def slice_scatter(op: Op, x: Tensor, updates: Tensor, *where: Tensor) -> Tensor:
    return Tensor(x.dtype, x.dims, None, spans.hull_of(op, (x, updates)))


@rule("Split", carries="first")
def split(op: Op, x: Tensor, axis: Tensor, *, num_splits: int) -> list[Tensor]:
    if num_splits != op.outputs:
        op.fail(f"it has {op.outputs} outputs, but num_splits is {num_splits}")
    at = axis_of(op, axis, x.rank)
    return slicing.split(op, x, slicing.equal_parts(op, x.shape[at], num_splits), at)


@rule("VariadicSplit", carries="first")
def variadic_split(op: Op, x: Tensor, axis: Tensor, lengths: Tensor) -> list[Tensor]:
    at = axis_of(op, axis, x.rank)
    given = op.require_count(op.ints(lengths), op.outputs, "lengths, one for each output")
    # A length of -1 takes what is left, and OpenVINO does not notice if that is less than nothing.
    rest = x.shape[at] - total(given) - 1
    sizes = tuple([op.simplify(select(ge(length, 0), length, rest)) for length in given])
    may_be_rest = [size for size, length in zip(sizes, given) if not op.proves(ge(length, 0))]
    if not all(op.assume(ge(size, 0), "the other parts must leave room for the rest") for size in may_be_rest):
        raise NotKnown("the parts may be longer than the axis")
    return slicing.split(op, x, sizes, at)


def _cut(op: Op, x: Tensor, axis: int, start: Dim, stop: Dim, step: Dim) -> Cut:
    """Converters that index in int32 write INT32_MAX or INT32_MIN to mean the axis's end."""

    def widened(end: Dim) -> Dim:
        if not isinstance(end, int) or abs(end) not in (_INT32_MAX, _INT32_MAX + 1):
            return end
        is_end = op.assume(le(x.shape[axis], _INT32_MAX - 1), "the slice's end is given in int32", learn=False)
        return end if not is_end else END if end > 0 else -END

    return Cut(axis, widened(start), widened(stop), step)
