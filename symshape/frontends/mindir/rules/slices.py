"""Slices and splits."""

from __future__ import annotations

from symshape.engine import Op
from symshape.expr import Dim, all_of, ceildiv, eq, ge, le, select
from symshape.frontends.mindir.rules.table import Tensors, rule
from symshape.ir import NotKnown, Shape, Tensor
from symshape.shapes import creation, indexing, linear, slicing, spans, views
from symshape.shapes.slicing import Cut

_MOST_PARTS = 4096

rule("SplitWithSize", "SplitWithSizeView", carries="first")(slicing.split)
rule("GLU")(slicing.gated)
rule("Diagonal", "DiagonalView")(linear.diagonal)


def _cut_as_python(op: Op, x: Tensor, cut: Cut) -> Tensor:
    """Going backward from before the front gives nothing, where ONNX would give the first element."""
    part = slicing.slice_tensor(op, x, [cut])
    axis, start, _, step = cut
    inside = ge(start + x.shape[axis], 0)
    if op.proves(ge(step, 0)) or op.proves(inside) or not op.proves(le(step, 0)):
        return part  # If the direction is not known, its length is a symbol that may be 0.
    dims = (*part.shape[:axis], op.simplify(select(inside, part.shape[axis], 0)), *part.shape[axis + 1 :])
    return Tensor(x.dtype, dims, None, spans.loosened(x))


@rule("StridedSlice", carries="first")
def strided_slice(
    op: Op,
    x: Tensor,
    begin: Shape,
    end: Shape,
    strides: Shape,
    begin_mask: int,
    end_mask: int,
    ellipsis_mask: int,
    new_axis_mask: int,
    shrink_axis_mask: int,
) -> Tensor:
    """As numpy's `x[a:b:c, None, i, ...]`. Bit k of each mask is for entry k, and further bits mean nothing."""
    if not len(begin) == len(end) == len(strides):
        op.fail("begin, end and strides must be equally long")
    consumed = sum(not (ellipsis_mask | new_axis_mask) >> at & 1 for at in range(len(begin)))
    if (skipped := x.rank - consumed) < 0:
        op.fail(f"its entries do not fit rank {x.rank}")
    axis = 0
    for at, (start, stop, step) in enumerate(zip(begin, end, strides)):
        if ellipsis_mask >> at & 1:
            axis, skipped = axis + skipped, 0
        elif new_axis_mask >> at & 1:
            x, axis = views.unsqueeze(op, x, (axis,)), axis + 1
        elif shrink_axis_mask >> at & 1:
            index = Tensor("int64", ()) if begin_mask >> at & 1 else creation.scalar(start)
            x = indexing.gather(op, x, index, axis=axis)
        else:
            start = slicing.open_ends(op, step)[0] if begin_mask >> at & 1 else start
            stop = slicing.open_ends(op, step)[1] if end_mask >> at & 1 else stop
            x, axis = _cut_as_python(op, x, Cut(axis, start, stop, step)), axis + 1
    return x


@rule("SliceExt", "SliceExtView", carries="first")
def slice_axis(op: Op, x: Tensor, axis: int, start: Dim, stop: Dim, step: Dim) -> Tensor:
    return _cut_as_python(op, x, Cut(op.axis(axis, x.rank), start, stop, step))


@rule("Slice", carries="first")
def slice_(op: Op, x: Tensor, begin: Shape, sizes: Shape) -> Tensor:
    """A size of -1 takes the rest of the axis."""
    if not len(begin) == len(sizes) == x.rank:
        op.fail(f"it needs a start and a size for each of {x.rank} axes")
    for axis, (start, size) in enumerate(zip(begin, sizes)):
        x = narrow(op, x, axis, start, op.simplify(select(eq(size, -1), x.shape[axis] - start, size)))
    return x


@rule("Narrow", "NarrowView", carries="first")
def narrow(op: Op, x: Tensor, axis: int, start: Dim, length: Dim) -> Tensor:
    dim = x.shape[axis := op.axis(axis, x.rank)]
    start = op.simplify(select(ge(start, 0), start, start + dim))
    op.require(all_of(ge(start, 0), ge(length, 0), le(start + length, dim)), "the part must lie within the axis")
    part = slicing.slice_tensor(op, x, [Cut(axis, start, start + length)])
    shape = (*x.shape[:axis], length, *x.shape[axis + 1 :])
    return part if part.dims == shape else Tensor(x.dtype, shape, None, spans.loosened(x))


@rule("SelectExtView", carries="first")
def select_one(op: Op, x: Tensor, axis: int, index: Dim) -> Tensor:
    return indexing.gather(op, x, creation.scalar(index), axis=axis)


@rule("Split", carries="first")
def split_equally(op: Op, x: Tensor, axis: int, count: int) -> Tensors:
    return slicing.split(op, x, slicing.equal_parts(op, x.shape[op.axis(axis, x.rank)], _count(op, count)), axis)


@rule("SplitTensor", "SplitTensorView", carries="first")
def split_by_size(op: Op, x: Tensor, size: Dim, axis: int) -> Tensors:
    dim = x.shape[op.axis(axis, x.rank)]
    op.require(ge(size, 1), "a part cannot be empty")
    count = _count(op, op.simplify(ceildiv(dim, size)))
    return slicing.split(op, x, (*[size] * (count - 1), dim - size * (count - 1)), axis)


@rule("Chunk", "ChunkView", carries="first")
def chunk(op: Op, x: Tensor, count: int, axis: int) -> Tensors:
    return split_by_size(op, x, ceildiv(x.shape[op.axis(axis, x.rank)], _count(op, count)), axis)


@rule("UnstackExtView", carries="first")
def unstack(op: Op, x: Tensor, axis: int) -> Tensors:
    return unstack_by_attribute(op, x, axis=axis)


@rule("Unstack", carries="first")
def unstack_by_attribute(op: Op, x: Tensor, *, axis: int = 0, num: int | None = None) -> Tensors:
    dim = x.shape[op.axis(axis, x.rank)]
    count = _count(op, op.simplify(dim) if num is None else op.require_equal(num, dim, "it gives that many slices"))
    return [select_one(op, x, axis, at) for at in range(count)]


def _count(op: Op, count: Dim) -> int:
    if not isinstance(count, int):
        raise NotKnown("the number of its parts is known only at run time")
    if not 1 <= count <= _MOST_PARTS:
        raise NotKnown(f"it has {count} parts, where 1 to {_MOST_PARTS} are followed")
    return count
