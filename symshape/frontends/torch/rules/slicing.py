"""Taking parts of a tensor along an axis, and writing them back."""

from __future__ import annotations

from symshape.engine import Op
from symshape.expr import Dim, all_of, any_of, ceildiv, eq, ge, gt, le, lt, maximum, minimum, select, total
from symshape.frontends.torch.rules.indexing import overwritten
from symshape.frontends.torch.rules.table import axis_of, name_of, rule
from symshape.ir import Shape, Tensor
from symshape.shapes import fourier, indexing, linear, slicing, spans
from symshape.shapes.blocks import whole_quotient
from symshape.shapes.creation import scalar
from symshape.shapes.slicing import END, Cut
from symshape.shapes.writes import Writes

rule("split_with_sizes", "split_with_sizes_copy", "split.sizes", carries="first")(slicing.split)
rule("unsafe_split_with_sizes", aliases=True)(slicing.split)
rule("glu")(slicing.gated)


@rule("slice", "slice_copy", carries="first")
def slice_(
    op: Op, x: Tensor, /, dim: int = 0, start: Dim | None = None, end: Dim | None = None, step: Dim = 1
) -> Tensor:
    op.require(ge(step, 1), "the step must be positive")
    cut = Cut(op.axis(dim, x.rank), 0 if start is None else start, END if end is None else end, step)
    return slicing.slice_tensor(op, x, [cut])


@rule("narrow", "narrow_copy")
def narrow(op: Op, x: Tensor, dim: int, start: Dim, length: Dim, /) -> Tensor:
    axis = op.axis(dim, x.rank)
    first = op.simplify(select(ge(start, 0), start, start + x.shape[axis]))
    op.require(all_of(ge(first, 0), ge(length, 0), le(first + length, x.shape[axis])), "it must lie within the axis")
    return slicing.part(op, x, axis, first, length)


@rule("select", "select_copy", carries="first")
def select_(op: Op, x: Tensor, dim: int, index: Dim, /) -> Tensor:
    length = x.shape[op.axis(dim, x.rank)]
    op.require(all_of(ge(index, -length), lt(index, length)), "an index must lie within the axis")
    return indexing.gather(op, x, scalar(index), axis=dim)


@rule("unbind", "unbind_copy")
def unbind(op: Op, x: Tensor, /, dim: int = 0) -> list[Tensor]:
    op.require(ge(x.shape[op.axis(dim, x.rank)], op.outputs), f"the program reads {op.outputs} slices")
    return [select_(op, x, dim, at) for at in range(op.outputs)]


@rule("split", "split_copy", carries="first")
@rule("unsafe_split", aliases=True)
def split(op: Op, x: Tensor, size: Dim, /, dim: int = 0) -> list[Tensor]:
    axis = op.axis(dim, x.rank)
    op.require(any_of(ge(size, 1), all_of(eq(size, 0), eq(x.shape[axis], 0))), "a part cannot be empty")
    return _pieces(op, x, axis, size, 1)


@rule("chunk")
@rule("unsafe_chunk", aliases=True)
def chunk(op: Op, x: Tensor, chunks: int, /, dim: int = 0) -> list[Tensor]:
    axis = op.axis(dim, x.rank)
    op.require(ge(chunks, 1), "there must be at least one chunk")
    return _pieces(op, x, axis, op.simplify(ceildiv(x.shape[axis], chunks)), chunks)


def _pieces(op: Op, x: Tensor, axis: int, size: Dim, of_empty: int) -> list[Tensor]:
    """How many pieces there are depends on the sizes: `chunk(4)` of 6 gives 3. The graph reads a fixed number."""
    length, before = x.shape[axis], op.outputs - 1
    enough = any_of(gt(length, before * size), op.outputs <= of_empty and eq(length, 0))
    op.require(enough, f"the program reads {op.outputs} pieces")
    sizes = (*[size] * before, op.simplify(minimum(size, length - before * size)))
    return [slicing.part(op, x, axis, at * size, each) for at, each in enumerate(sizes)]


@rule("tensor_split.sections")
def split_evenly(op: Op, x: Tensor, sections: Dim, /, dim: int = 0) -> list[Tensor]:
    axis = op.axis(dim, x.rank)
    op.require(ge(sections, op.outputs), f"the program reads {op.outputs} pieces")
    sizes = [ceildiv(x.shape[axis] - at, sections) for at in range(op.outputs)]
    return [slicing.part(op, x, axis, total(sizes[:at]), size) for at, size in enumerate(sizes)]


@rule("tensor_split.indices")
def split_at(op: Op, x: Tensor, places: Shape, /, dim: int = 0) -> list[Tensor]:
    if all(isinstance(place, int) for place in places):
        return [slice_(op, x, dim, start, end) for start, end in zip((0, *places), (*places, END))]
    # Neighbours share the place where they meet, so their lengths add up.
    axis = op.axis(dim, x.rank)
    ends = [0, *[slicing.slice_length(op, x.shape[axis], 0, place, 1, at) for at, place in enumerate(places)]]
    pairs = zip(ends, (*ends[1:], x.shape[axis]))
    return [slicing.part(op, x, axis, start, op.simplify(maximum(end - start, 0))) for start, end in pairs]


@rule("tensor_split.tensor_indices_or_sections")
def split_by_tensor(op: Op, x: Tensor, places: Tensor, /, dim: int) -> list[Tensor]:
    if not op.require_rank(places, 0, 1):
        return split_evenly(op, x, op.scalar(places), dim)
    if places.data is not None and None not in places.data:
        return split_at(op, x, op.ints(places), dim)
    axis, why = op.axis(dim, x.rank), "the length of a piece whose ends are known only at run time"
    sizes = [op.data_size(0, x.shape[axis], why, label=at) for at in range(op.outputs)]
    return [Tensor(x.dtype, (*x.shape[:axis], size, *x.shape[axis + 1 :]), None, spans.loosened(x)) for size in sizes]


@rule("hsplit", "vsplit", "dsplit")
def split_along(op: Op, x: Tensor, /, sections: Dim | None = None, indices: Shape = ()) -> list[Tensor]:
    axis = op.axis({"hsplit": int(x.rank > 1), "vsplit": 0, "dsplit": 2}[name_of(op)], x.rank)
    if sections is None:
        return split_at(op, x, indices, axis)
    op.require(ge(sections, op.outputs), f"the program reads {op.outputs} pieces")
    size = whole_quotient(op, x.shape[axis], sections, "the pieces must be equal")
    return [slicing.part(op, x, axis, at * size, size) for at in range(op.outputs)]


@rule("unfold", "unfold_copy")
def unfold(op: Op, x: Tensor, dim: int, size: Dim, step: Dim, /) -> Tensor:
    axis = axis_of(op, dim, x)
    count = fourier.frames(op, (x.shape or (1,))[axis], size, step)
    shape = (*x.shape[:axis], count, *x.shape[axis + 1 :]) if x.rank else ()
    return Tensor(x.dtype, (*shape, *op.require_sizes([size])), None, spans.loosened(x))


@rule("slice_scatter")
def slice_scatter(
    op: Op, x: Tensor, source: Tensor, /, dim: int = 0, start: Dim | None = None, end: Dim | None = None, step: Dim = 1
) -> Tensor:
    return _written_back(op, x, source, slice_(op, x, dim, start, end, step))


@rule("select_scatter")
def select_scatter(op: Op, x: Tensor, source: Tensor, dim: int, index: Dim, /) -> Tensor:
    return _written_back(op, x, source, select_(op, x, dim, index))


@rule("diagonal_scatter")
def diagonal_scatter(op: Op, x: Tensor, source: Tensor, /, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    return _written_back(op, x, source, linear.diagonal(op, x, offset, dim1, dim2))


@rule("as_strided_scatter", random=True)
def strided_scatter(op: Op, x: Tensor, source: Tensor, size: Shape, /) -> Tensor:
    return _written_back(op, x, source, Tensor(x.dtype, size))


def _written_back(op: Op, x: Tensor, source: Tensor, part: Tensor) -> Tensor:
    op.expect(source, part.shape, "the source must have the shape of the part that it replaces")
    return overwritten(op, x, source, Writes(part.size, 1))
