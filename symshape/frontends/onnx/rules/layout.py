"""Operators that reshape, slice, join and repeat."""

from __future__ import annotations

from symshape.engine import Ints, Op
from symshape.expr import any_of, eq, ge, implies, le, maximum, minimum
from symshape.frontends.onnx.rules.table import rule, sizes_from, vector
from symshape.ir import Tensor
from symshape.shapes import casts, movement, run_time_axes, slicing, views


@rule("Reshape", since=5, view=True)
def reshape(op: Op, x: Tensor, shape: Tensor, *, allowzero: int = 0) -> Tensor:
    # The spec forbids a -1 beside a literal 0, but onnxruntime runs it.
    return views.reshape(op, x, op.ints(vector(op, shape)), zero_copies=allowzero != 1, skips_zeros=allowzero == 1)


@rule("Flatten", view=True)
def flatten(op: Op, x: Tensor, *, axis: int = 1) -> Tensor:
    if x.dims is None:
        return Tensor(x.dtype, tuple(op.unknown_size("its operand has an unknown rank", label=at) for at in (0, 1)))
    at = x.rank if axis == x.rank else op.axis(axis, x.rank)
    return views.flatten(views.flatten(x, at, x.rank), 0, at)


@rule("Squeeze", view=True)
def squeeze_by_attribute(op: Op, x: Tensor, *, axes: Ints | None = None) -> Tensor:
    return views.squeeze(op, x, axes) if axes else views.squeeze_ones(op, x, range(x.rank))


@rule("Squeeze", since=13, view=True)
def squeeze(op: Op, x: Tensor, axes: Tensor | None = None) -> Tensor:
    listed = () if axes is None else op.ints(vector(op, axes, or_scalar=True))
    if not run_time_axes.are_constant(listed):
        for at, dim in enumerate(x.shape):
            op.require(implies(run_time_axes.is_listed(listed, at, x.rank), eq(dim, 1)), "a squeezed axis must be 1")
        return Tensor(x.dtype, run_time_axes.dropped(op, x.shape, listed), None, x.span)
    return views.squeeze(op, x, listed) if listed else views.squeeze_ones(op, x, range(x.rank))


@rule("Unsqueeze", view=True)
def unsqueeze_by_attribute(op: Op, x: Tensor, *, axes: Ints) -> Tensor:
    return views.unsqueeze(op, x, axes)


@rule("Unsqueeze", since=13, view=True)
def unsqueeze(op: Op, x: Tensor, axes: Tensor) -> Tensor:
    if not run_time_axes.are_constant(listed := op.ints(vector(op, axes, or_scalar=True))):
        return Tensor(x.dtype, run_time_axes.with_ones(op, x.shape, listed), None, x.span)
    return views.unsqueeze(op, x, listed)


@rule("Transpose", identifies=True, carries="first")
def transpose(op: Op, x: Tensor, *, perm: Ints | None = None) -> Tensor:
    return movement.transpose(op, x, perm) if perm else movement.reverse_axes(op, x)


# onnxruntime skips its check on an empty input. The requirement is kept all the same.
@rule("Concat", since=4, carries="all", lax_runtime="onnxruntime")
def concat(op: Op, first: Tensor, *others: Tensor, axis: int) -> Tensor:
    return movement.concat(op, (first, *others), axis)


@rule("Expand", identifies=True, carries="first")
def expand(op: Op, x: Tensor, shape: Tensor) -> Tensor:
    return movement.expand(op, x, sizes_from(op, shape))


@rule("Tile", since=6, identifies=True, carries="first")
def tile(op: Op, x: Tensor, repeats: Tensor) -> Tensor:
    return movement.tile(op, x, sizes_from(op, vector(op, repeats)))


@rule("Slice", carries="first")
def slice_by_attributes(op: Op, x: Tensor, *, starts: Ints, ends: Ints, axes: Ints | None = None) -> Tensor:
    return slice_(op, x, _operand(starts), _operand(ends), None if axes is None else _operand(axes))


@rule("Slice", since=10, carries="first")
def slice_(
    op: Op, x: Tensor, starts: Tensor, ends: Tensor, axes: Tensor | None = None, steps: Tensor | None = None
) -> Tensor:
    listed = None if axes is None else op.ints(axes)
    if listed is not None and not run_time_axes.are_constant(listed):
        why = "the axes to slice are known only at run time"
        return Tensor(x.dtype, tuple(op.data_size(0, dim, why, label=at) for at, dim in enumerate(x.shape)))
    firsts, lasts = op.ints(vector(op, starts)), op.ints(vector(op, ends))
    cuts = slicing.listed_cuts(op, x, firsts, lasts, listed, (1,) * len(firsts) if steps is None else op.ints(steps))
    return slicing.slice_tensor(op, x, [_as_run(op, cut) for cut in cuts])


@rule("Split", since=2, carries="first")
def split_by_attribute(op: Op, x: Tensor, *, axis: int = 0, split: Ints = ()) -> list[Tensor]:
    return split_(op, x, _operand(split), axis=axis)


@rule("Split", since=13, carries="first")
def split_(
    op: Op, x: Tensor, sizes: Tensor | None = None, *, axis: int = 0, num_outputs: int | None = None
) -> list[Tensor]:
    if sizes is None and num_outputs not in (None, op.outputs):
        op.fail(f"it has {op.outputs} outputs, but num_outputs is {num_outputs}")
    listed = None if sizes is None else op.ints(vector(op, sizes, or_scalar=True))
    dim = x.shape[op.axis(axis, x.rank)]
    if not listed and num_outputs is not None:
        listed = slicing.parts_with_short_last(dim, op.outputs)
    listed = listed or slicing.equal_parts(op, dim, op.outputs)
    return slicing.split(op, x, op.require_count(listed, op.outputs, "sizes, one for each output"), axis)


@rule("Pad", since=2, carries="first")
def pad_by_attributes(op: Op, x: Tensor, *, pads: Ints, mode: str = "constant") -> Tensor:
    return pad(op, x, _operand(pads), Tensor(x.dtype, ()), mode=mode)


@rule("Pad", since=11, carries="first")
def pad(
    op: Op, x: Tensor, pads: Tensor, value: Tensor | None = None, axes: Tensor | None = None, *, mode: str = "constant"
) -> Tensor:
    amounts, listed = op.ints(pads), tuple(range(x.rank)) if axes is None else op.ints(axes)
    if not run_time_axes.are_constant(listed) and len(amounts) == 2 * len(listed):
        halves = amounts[: len(listed)], amounts[len(listed) :]
        amounts = tuple(amount for half in halves for amount in run_time_axes.spread(half, listed, x.rank))
        listed = tuple(range(x.rank))
    op.require_count(amounts, 2 * len(listed), "pads, two for each axis")
    widths = dict(zip(op.axes(listed, x.rank), zip(amounts, amounts[len(listed) :])))
    for axis, (before, after) in widths.items() if mode == "reflect" else ():
        widest, kept = maximum(before, after), x.shape[axis] + minimum(before, 0) + minimum(after, 0)
        fits = any_of(le(widest, 0), ge(kept - 1, widest), eq(x.size, 0))
        op.require(fits, "a reflection must be shorter than the axis")
    filler = (value or casts.zero(op, x.dtype)) if mode == "constant" else None
    return movement.pad(op, x, widths, filler, mode == "edge")


def _operand(attribute: Ints) -> Tensor:
    """What a later version takes in place of the attribute, with all its elements however many they are."""
    return Tensor("int64", (len(attribute),), attribute)


def _as_run(op: Op, cut: slicing.Cut) -> slicing.Cut:
    if cut.stop in (slicing.END, 2**31 - 1) and op.proves(le(cut.step, -1)):
        why = "going backward to the largest integer is empty by the spec, but onnxruntime runs to the front"
        return cut._replace(stop=-slicing.END) if op.follows_runtime(why) else cut
    return cut
