"""Operators that reshape, join, repeat and pad."""

from __future__ import annotations

from collections.abc import Sequence

from symshape.engine import Op
from symshape.expr import Dim, all_of, any_of, eq, ge, le, maximum, ne, negate, product, select
from symshape.frontends.openvino.fusions import operands_from
from symshape.frontends.openvino.rules import numerics
from symshape.frontends.openvino.rules.reordering import check_added_axes
from symshape.frontends.openvino.rules.shared_sizes import equate_broadcast, equate_reshape
from symshape.frontends.openvino.rules.stretching import assume_unstretched
from symshape.frontends.openvino.rules.table import rule
from symshape.ir import NotKnown, Shape, Tensor
from symshape.shapes import blocks, casts, movement, spans, views
from symshape.shapes.broadcast import broadcast_to

_AT_RUN_TIME = "a dim of a shape that is known only at run time"
_CANCELS = "OpenVINO may cancel the sizes beside a -1 against the input's dims, even if they are 0"
_BESIDE_REST = "Reshape works out a -1 beside it"


@rule("Reshape", view=True)
def reshape(op: Op, x: Tensor, shape: Tensor, *, special_zero: int = False) -> Tensor:
    equate_reshape(op, x.dims or (), op.ints(shape))
    entries = tuple([op.simplify(entry) for entry in op.ints(shape)])
    if x.dims is None:
        return views.reshape(op, x, entries, zero_copies=bool(special_zero))
    if len(entries) == 1 and not isinstance(entries[0], int):
        return views.view(x, (x.size,))  # OpenVINO replaces the one computed entry with -1, so it checks nothing.
    if special_zero and -1 not in entries:
        entries = tuple([op.simplify(x.shape[at]) if e == 0 and at < x.rank else e for at, e in enumerate(entries)])
    if _may_become_minus_one(op, x.dims, entries):
        # A -1 is solved without the dims that stay, so a 0 among those excuses nothing.
        stay = {at for at, (entry, dim) in enumerate(zip(entries, x.dims)) if entry == op.simplify(dim)}
        new, old = (product([dim for at, dim in enumerate(dims) if at not in stay]) for dims in (entries, x.dims))
        # A 0 that copies a dim gives the same shape as the -1, or fails, unless a dim that stays is empty too.
        copies = [all_of(eq(e, 0), ge(dim, 1)) for e, dim in zip(entries, x.dims) if special_zero]
        agree = any_of(negate(any_of(*copies)), all_of(*[ge(entries[at], 1) for at in stay]))
        if not op.assume(all_of(eq(new, old), agree), "OpenVINO may replace the one computed entry with -1, unchecked"):
            return views.roughly_reshaped(op, x, entries, 1, _AT_RUN_TIME)
        special_zero = False
    if not op.proves(ge(x.size, 1)):
        if not all(isinstance(entry, int) or op.proves(ge(entry, 0)) for entry in entries):
            why = "an entry of the shape may be -1, which OpenVINO reads its own way if the tensor is empty"
            if not op.assume(ge(x.size, 1), why):
                return views.roughly_reshaped(op, x, entries, 1, _AT_RUN_TIME)
        elif entries.count(-1) == 1 and not any(isinstance(entry, int) and entry < -1 for entry in entries):
            return _with_minus_one_solved(op, x, entries, bool(special_zero))
        elif special_zero:
            nonzero = all_of(*[ne(entry, 0) for entry in entries[x.rank :]])
            if not op.assume(nonzero, "a 0 beyond the input's rank has no dim to copy, yet OpenVINO may accept it"):
                return views.roughly_reshaped(op, x, entries, 1, _AT_RUN_TIME)
    return views.reshape(op, x, entries, zero_copies=bool(special_zero))


@rule("Squeeze", view=True)
def squeeze(op: Op, x: Tensor, axes: Tensor | None = None, *, allow_axis_skip: int = False) -> Tensor:
    """OpenVINO keeps a static axis that is not 1. It drops a dynamic one without always checking that it is 1."""
    listed = () if axes is None else op.ints(axes)
    if not listed or not x.rank:
        return views.squeeze_ones(op, x, range(x.rank))
    named = sorted(set(op.axes(listed, x.rank)))
    if allow_axis_skip:
        return views.squeeze_ones(op, x, named)
    for axis in named:
        is_one = eq(x.shape[axis], 1)
        if op.decide(is_one) is None and not op.assume(is_one, f"axis {axis} is squeezed"):
            raise NotKnown(f"axis {axis} may not be 1, and then the rank depends on how the model was compiled")
    kept = [dim for axis, dim in enumerate(x.shape) if axis not in named or op.decide(eq(dim, 1)) is False]
    return _beside_an_empty_axis(op, views.view(x, tuple(kept)))


@rule("Unsqueeze", view=True)
def unsqueeze(op: Op, x: Tensor, axes: Tensor) -> Tensor:
    return _beside_an_empty_axis(op, views.unsqueeze(op, x, tuple(dict.fromkeys(op.ints(axes)))))


@rule("Transpose", identifies=True, carries="first")
def transpose(op: Op, x: Tensor, order: Tensor) -> Tensor:
    axes = op.axes(op.ints(order), x.rank) or tuple(range(x.rank))[::-1]
    result = movement.transpose(op, x, axes)
    moved = misread_if_empty(x.shape, axes)
    why = "the CPU plugin gives a moved axis another length if it is empty"
    if not moved or op.assume(all_of(*[ge(result.shape[at], 1) for at in moved]), why, learn=False):
        return result
    if 0 in x.shape:
        raise NotKnown(why)  # Then the nodes that read it need not even see one shape.
    dims = list(result.shape)
    for at in moved:
        dims[at] = op.unknown_size(why, dims[at], maximum(dims[at], x.shape[at]), label=at)
    return Tensor(x.dtype, tuple(dims))


def misread_if_empty(shape: Shape, order: Sequence[int]) -> list[int]:
    """The axes of a Transpose's result that may have another length if they are empty.

    OpenVINO makes a Reshape of one that moves only axes of 1, and there an empty dim reads as "copy the old one".
    """
    long_axes = [axis for axis in order if shape[axis] != 1]
    moved = [at for at, axis in enumerate(order) if axis != at and shape[axis] != 1]
    # One dynamic axis that moves becomes a -1, which is safe.
    is_safe = long_axes != sorted(long_axes) or (len(moved) == 1 and shape[order[moved[0]]] != 0)
    return [] if is_safe else moved


@rule("Concat", carries="all", lax_runtime="openvino")
def concat(op: Op, first: Tensor, *others: Tensor, axis: int = 0) -> Tensor:
    parts = [first, *others]
    for at in operands_from(op.node, "abs"):
        if not spans.is_nonnegative(op, spans.span_of(x := parts[at])) and x.data:
            parts[at] = Tensor(x.dtype, x.dims)  # Every reader may see the absolute values.
    return movement.concat(op, parts, axis)


@rule("Broadcast", identifies=True, carries="first")
def broadcast_1(op: Op, x: Tensor, shape: Tensor, axes: Tensor | None = None, *, mode: str = "none") -> Tensor:
    return broadcast(op, x, shape, axes, mode=mode)


@rule("Broadcast", since=3, identifies=True, carries="first")
def broadcast(op: Op, x: Tensor, shape: Tensor, axes: Tensor | None = None, *, mode: str = "numpy") -> Tensor:
    if mode in ("numpy", "bidirectional"):
        equate_broadcast(op, x.dims, op.ints(shape))
    if mode == "bidirectional":
        target = op.ints(shape)
        if (1, 0) in zip(reversed(x.dims or ()), reversed(target)):
            raise NotKnown("OpenVINO may skip a Broadcast from a static 1 to a constant 0")
        result = movement.expand(op, x, target)
        assume_unstretched(op, x.dims, target)
        if not all(isinstance(dim, int) for dim in x.dims or ()) and set(target) == {1}:
            check_added_axes(op, x, Tensor(x.dtype, target))  # It runs as a product with ones.
        return result
    target = op.require_sizes(op.ints(shape))
    if mode != "numpy" or x.dims is None:
        return Tensor(x.dtype, target, None, spans.loosened(x))
    return movement.stretch(op, x, broadcast_to(op, x.dims, target))


@rule("Tile", identifies=True, carries="first")
def tile(op: Op, x: Tensor, repeats: Tensor) -> Tensor:
    return movement.tile_from_back(op, x, tuple([op.simplify(maximum(each, 0)) for each in op.ints(repeats)]))


@rule("Pad")
def pad(
    op: Op, x: Tensor, before: Tensor, after: Tensor, value: Tensor | None = None, *, pad_mode: str = "constant"
) -> Tensor:
    ends = [op.require_count(op.ints(each), x.rank, "pads at each end, one for each axis") for each in (before, after)]
    amounts = {axis: (first, last) for axis, (first, last) in enumerate(zip(*ends)) if (first, last) != (0, 0)}
    if pad_mode == "constant":
        return movement.pad(op, x, amounts, numerics.in_float32(op, value or casts.zero(op, x.dtype)))
    widths = [maximum(*amounts.get(axis, (0, 0))) for axis in range(x.rank)]
    for dim, width in zip(x.shape, widths):
        # A reflection fails on any empty axis, even one that it leaves alone.
        unused = all_of(*[le(each, 0) for each in (widths if pad_mode == "reflect" else [width])])
        enough = {"edge": ge(dim, 1), "symmetric": ge(dim, width), "reflect": ge(dim - 1, width)}.get(pad_mode, True)
        op.require(any_of(unused, enough), f"the axis must be long enough for {pad_mode} padding")
    return movement.pad(op, x, amounts, None, pad_mode == "edge")


@rule("Roll")
def roll(op: Op, x: Tensor, shifts: Tensor, axes: Tensor) -> Tensor:
    if not (x.data and shifts.data and axes.data and len(shifts.data) == len(axes.data) == 1):
        return reorder(op, x)
    axis = op.scalar(axes)
    return movement.roll(x, {op.axis(axis, x.rank): op.scalar(shifts)}) if isinstance(axis, int) else reorder(op, x)


@rule("Reverse", "ShuffleChannels")
def reorder(op: Op, x: Tensor, *how: Tensor) -> Tensor:
    return Tensor(x.dtype, x.dims, None, spans.loosened(x))


@rule("ReverseSequence")
def reverse_sequence(op: Op, x: Tensor, lengths: Tensor, *, batch_axis: int = 0) -> Tensor:
    op.require_shape(lengths.shape, (x.shape[op.axis(batch_axis, x.rank)],), "it needs one length for each sequence")
    return reorder(op, x)


@rule("DepthToSpace", "SpaceToDepth")
def between_depth_and_space(op: Op, x: Tensor, *, block_size: int) -> Tensor:
    move = blocks.depth_to_space if op.node.operator.name == "DepthToSpace" else blocks.space_to_depth
    return Tensor(x.dtype, move(op, op.require_rank(x, 3, -1), block_size, x.rank - 2))


@rule("SpaceToBatch", skips_empty=True)
def space_to_batch(op: Op, x: Tensor, block: Tensor, before: Tensor, after: Tensor) -> Tensor:
    why = "the padded axis must be made of whole blocks"
    axes = _blocked_axes(op, x, block, before, after)
    dims = [blocks.whole_quotient(op, dim + extra, size, why) for dim, size, extra in axes]
    return Tensor(x.dtype, (x.shape[0] * product(op.ints(block)), *dims))


@rule("BatchToSpace")
def batch_to_space(op: Op, x: Tensor, block: Tensor, before: Tensor, after: Tensor) -> Tensor:
    axes = _blocked_axes(op, x, block, before, after)
    batch = blocks.whole_quotient(op, x.shape[0], product(op.ints(block)), "the batch must make blocks")
    return Tensor(x.dtype, (batch, *op.require_sizes(dim * size - crop for dim, size, crop in axes)))


def _blocked_axes(op: Op, x: Tensor, block: Tensor, before: Tensor, after: Tensor) -> list[tuple[Dim, Dim, Dim]]:
    """For each axis but the batch: its length, its block size, and what is added or cropped at its two ends."""
    shape, what = op.require_rank(x, 2, -1), "entries in the block and in the amounts at each end"
    columns = [op.require_count(op.ints(each), x.rank, what) for each in (block, before, after)]
    return [(dim, size, first + last) for dim, size, first, last in zip(shape, *columns)][1:]


def _may_become_minus_one(op: Op, old: Shape, entries: Shape) -> bool:
    """Whether all entries but one are positive numbers or the dims that are already there."""
    kept = [op.simplify(dim) for dim in old]
    others = [e for at, e in enumerate(entries) if not (isinstance(e, int) and e > 0) and e not in kept[at : at + 1]]
    return len(others) == 1 and not isinstance(others[0], int) and op.proves(ge(others[0], 0))


def _beside_an_empty_axis(op: Op, x: Tensor) -> Tensor:
    """OpenVINO may turn the node into a Reshape with -1 for the dynamic dim, and -1 beside a static 0 gives 0."""
    if 0 not in (x.dims or ()):
        return x
    why = "OpenVINO may give 0 for a dynamic dim beside an empty one"
    dims = [dim if isinstance(dim, int) else op.unknown_size(why, 0, dim, label=at) for at, dim in enumerate(x.shape)]
    return Tensor(x.dtype, tuple(dims))


def _with_minus_one_solved(op: Op, x: Tensor, entries: Shape, special_zero: bool) -> Tensor:
    """For a tensor that may be empty. The -1 is solved without the copied dims, and is 0 if another entry is 0."""
    old, rest_at = x.shape, entries.index(-1)
    dims, dividend, divisor = list(entries), list(old), [1 if entry == -1 else entry for entry in entries]
    for axis, entry in enumerate(entries):
        may_copy = special_zero and axis < len(old) and axis != rest_at
        if may_copy and entry in (0, op.simplify(old[axis])):
            dims[axis], dividend[axis], divisor[axis] = old[axis], 1, 1
        elif axis != rest_at and not views.counts_as_positive(op, entry, _BESIDE_REST) and axis < len(old):
            # Another of the input's dims may copy this one if it is 0, even without `special_zero`.
            if entry in map(op.simplify, old) and entry not in (0, op.simplify(old[axis])):
                if not op.assume(ge(entry, 1), _CANCELS):
                    return views.roughly_reshaped(op, x, entries, 1, _CANCELS)
            elif may_copy:
                copies = eq(entry, 0)
                dims[axis] = select(copies, old[axis], entry)
                dividend[axis], divisor[axis] = select(copies, 1, old[axis]), maximum(entry, 1)
    whole, given = op.simplify(product(dividend)), op.simplify(product(divisor))
    nonzero = op.scope.simplify_condition(all_of(*[ge(factor, 1) for factor in divisor]))
    if nonzero is False:
        dims[rest_at] = op.unknown_size("beside a 0, OpenVINO makes a -1 into 0, or 1 if the input is static", 0, 1)
    else:
        dims[rest_at] = op.simplify(select(nonzero, whole // given, 0))
    sizes = [factor for factor in divisor if not isinstance(factor, int)]
    if sizes and set(sizes) <= set(map(op.simplify, dividend)) and not op.assume(nonzero, _CANCELS):
        dims[rest_at] = op.unknown_size(_CANCELS, label=rest_at)
    op.require(eq(product(dims), product(old)), "the new shape must hold as many elements as the old")
    return views.view(x, tuple(dims))
