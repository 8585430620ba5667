"""Operators that reshape, rearrange, repeat, join or pad."""

from __future__ import annotations

from collections.abc import Sequence

from symshape.engine import Ints, Op
from symshape.expr import Dim, ge, product, select
from symshape.frontends.mindir.rules.elementwise import promoted, same_type
from symshape.frontends.mindir.rules.table import Inert, Tensors, name_of, rule
from symshape.ir import NotKnown, Shape, Tensor
from symshape.shapes import blocks, movement, spans, views

rule("FlattenExt", view=True)(views.flatten_between)
rule("Transpose", "TransposeView", identifies=True, carries="first")(movement.transpose)
rule("TransposeExtView", identifies=True, carries="first")(movement.swap_axes)
rule("BroadcastTo", "BroadcastToView", "DynamicBroadcastTo", identifies=True, carries="first")(movement.expand_keeping)
rule("ExpandAs", identifies=True, carries="first")(movement.expand_as)
rule("Tile", "Repeat", identifies=True, carries="first")(movement.tile_from_back)
rule("Tril", "Triu", "TrilExt")(same_type)


@rule("Identity", "StopGradient", "Contiguous", "TensorMove", "Clone", "Copy", "mutable", aliases=True, carries="first")
def identity(op: Op, x: Tensor, *rest: Inert) -> Tensor:
    return x


@rule("Reshape", "View", view=True)
def reshape(op: Op, x: Tensor, shape: Shape) -> Tensor:
    """A -1 beside a dim of 0 becomes 0."""
    given = op.simplify(product([entry for entry in shape if entry != -1]))
    why = "beside a dim of 0, a -1 in a shape becomes 0"
    if x.dims is None or shape.count(-1) != 1 or views.counts_as_positive(op, given, why):
        return views.reshape(op, x, shape, zero_copies=False)
    if not all(entry == -1 or op.proves(ge(entry, 0)) for entry in shape):
        raise NotKnown("an entry of its shape may be negative")
    rest = 0 if given == 0 else op.simplify(select(ge(given, 1), op.simplify(x.size) // given, 0))
    shape = tuple([rest if entry == -1 else entry for entry in shape])
    op.require_equal(product(shape), x.size, "the new shape must hold as many elements as the old")
    return views.view(x, shape)


@rule("ViewAs", view=True)
def view_as(op: Op, x: Tensor, other: Tensor) -> Tensor:
    return reshape(op, x, other.shape)


@rule("Flatten", view=True)
def flatten(op: Op, x: Tensor) -> Tensor:
    return views.flatten(x, 1, len(op.require_rank(x, 1, -1)))


@rule("ExpandDims", "ExpandDimsView", view=True)
def expand_dims(op: Op, x: Tensor, axis: int) -> Tensor:
    return views.unsqueeze(op, x, (axis,))


@rule("Squeeze", view=True)
def squeeze(op: Op, x: Tensor, axes: Ints) -> Tensor:
    """An axis whose length is not 1 stays."""
    return views.squeeze_ones(op, x, op.axes(axes, x.rank) if axes and x.rank else range(x.rank))


@rule("RepeatInterleaveInt", carries="first")
def repeat_each(op: Op, x: Tensor, repeats: Dim, axis: int | None, output_size: Inert) -> Tensor:
    dims = [x.size] if axis is None else list(x.shape)
    dims[op.axis(axis or 0, len(dims))] *= op.require_sizes([repeats])[0]
    return Tensor(x.dtype, tuple(dims), None, spans.loosened(x))


@rule("RepeatInterleaveTensor", carries="first")
def repeat_by_counts(op: Op, x: Tensor, repeats: Inert, axis: int | None, output_size: Dim | None) -> Tensor:
    dims = [x.size] if axis is None else list(x.shape)
    length = op.data_size(0, None, "the sum of the repeats") if output_size is None else output_size
    dims[op.axis(axis or 0, len(dims))] = length
    return Tensor(x.dtype, op.require_sizes(dims), None, spans.loosened(x))


@rule("Concat", carries="all")
def concat(op: Op, parts: Tensors, axis: int) -> Tensor:
    return movement.concat(op, promoted(op, *parts), axis)


@rule("StackExt", carries="all")
def stack(op: Op, parts: Tensors, axis: int) -> Tensor:
    return concat(op, [views.unsqueeze(op, part, (axis,)) for part in parts], axis)


@rule("Stack", carries="all")
def stack_by_attribute(op: Op, parts: Tensors, *, axis: int = 0) -> Tensor:
    return stack(op, parts, axis)


@rule("Meshgrid")
def meshgrid(op: Op, vectors: Tensors, indexing: int) -> Tensors:
    """`indexing` is 0 for "ij" and 1 for "xy", which swaps the first two axes."""
    dims = [vector.size for vector in vectors]
    shape = (*dims[:2][:: -1 if indexing else 1], *dims[2:])
    return [Tensor(vector.dtype, shape, None, spans.loosened(vector)) for vector in vectors]


@rule("ReverseV2", "ReverseSequence", "Roll", carries="first")
def shuffled(op: Op, x: Tensor, *rest: Inert) -> Tensor:
    return Tensor(x.dtype, x.dims, None, spans.loosened(x))


@rule("Diag")
def diagonal_matrix(op: Op, x: Tensor) -> Tensor:
    return Tensor(x.dtype, x.shape * 2)


@rule("DepthToSpace", "SpaceToDepth", carries="first")
def move_blocks(op: Op, x: Tensor, *, block_size: int, format: str = "NCHW") -> Tensor:
    if format != "NCHW":
        raise NotKnown(f"the format {format!r} is not followed")
    move = blocks.depth_to_space if name_of(op) == "DepthToSpace" else blocks.space_to_depth
    return Tensor(x.dtype, move(op, op.require_rank(x, 4), block_size))


@rule("Pad")
def pad(op: Op, x: Tensor, *, paddings: tuple[tuple[int, int], ...]) -> Tensor:
    return _padded(op, x, [width for pair in paddings for width in pair], from_last=False)


@rule("MirrorPad")
def mirror_pad(op: Op, x: Tensor, paddings: Shape) -> Tensor:
    return _padded(op, x, paddings, from_last=False)


@rule("PadV3", "ConstantPadND", *[f"{how}Pad{n}D" for how in ("Reflection", "Replication") for n in (1, 2, 3)])
def pad_from_last(op: Op, x: Tensor, paddings: Shape, value: Inert = None, *, paddings_contiguous: int = 1) -> Tensor:
    if not paddings_contiguous:
        half = len(paddings) // 2
        paddings = tuple([width for pair in zip(paddings[:half], paddings[half:]) for width in pair])
    return _padded(op, x, paddings, from_last=True)


def _padded(op: Op, x: Tensor, widths: Sequence[Dim], *, from_last: bool) -> Tensor:
    if len(widths) % 2 or len(widths) > 2 * x.rank:
        op.fail(f"{len(widths)} widths do not fit rank {x.rank}")
    axes = range(x.rank)[:: -1 if from_last else 1]
    return Tensor(x.dtype, movement.pad(op, x, dict(zip(axes, zip(widths[::2], widths[1::2]))), None).dims)
