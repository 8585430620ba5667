"""Gathering and scattering."""

from __future__ import annotations

from symshape.engine import Op
from symshape.expr import all_of, any_of, eq, ge, product
from symshape.frontends.openvino.rules import numerics
from symshape.frontends.openvino.rules.table import are_in_range, axis_of, index_dtype, rule
from symshape.ir import Lookup, NotKnown, Span, Tensor
from symshape.shapes import elementwise, encoding, indexing, views

_REDUCTIONS: dict[str, indexing.Combiner] = {
    "none": None, "sum": elementwise.ADD, "sub": elementwise.SUB, "prod": elementwise.MUL, "min": elementwise.MIN,
    "max": elementwise.MAX, "mean": elementwise.Arithmetic(lambda op, a, b: None),
}  # fmt: skip


@rule("Gather", lookups=(Lookup(),), skips_empty=True)
def gather(op: Op, x: Tensor, indices: Tensor, axis: Tensor, *, batch_dims: int = 0) -> Tensor:
    at = axis_of(op, axis, x.rank)
    batch = batch_dims + indices.rank if batch_dims < 0 else batch_dims
    if not 0 <= batch <= min(at, indices.rank):
        op.fail(f"batch_dims cannot be {batch_dims} with axis {at} and {indices}")
    if x.rank > 2 and indices.rank and x.shape[at] == 1 and _adds_axis(op, at, x.rank):
        raise NotKnown("OpenVINO may drop an Unsqueeze together with a Gather along the new axis")
    # An empty axis leaves the output unwritten, and then not even two equal nodes give the same.
    _assume_not_skipped(op, Tensor(x.dtype, (x.shape[at],)), indices)
    if batch:
        return Tensor(x.dtype, (*x.shape[:at], *indices.shape[batch:], *x.shape[at + 1 :]))
    return take(op, x, indices, at, wraps=op.version >= 8)


@rule("GatherElements", lookups=(Lookup(axis="axis"),), skips_empty=True)
def gather_elements(op: Op, x: Tensor, indices: Tensor, *, axis: int = 0) -> Tensor:
    if not _assume_not_skipped(op, x, indices):
        return Tensor(x.dtype, indices.dims)
    return indexing.gather_elements(op, x, indices, axis=axis)


@rule("GatherND", lookups=(Lookup(),), skips_empty=True)
def gather_nd(op: Op, x: Tensor, indices: Tensor, *, batch_dims: int = 0) -> Tensor:
    depth = indexing.index_depth(op, x, indices, batch_dims)
    op.require_shape(x.shape[:batch_dims], indices.shape[:batch_dims], "data and indices must have the same batch")
    if _assume_not_skipped(op, x, indices):
        found = indexing.gather_nd(op, x, indices, batch_dims=batch_dims)
    else:
        found = Tensor(x.dtype, (*indices.shape[:-1], *x.shape[batch_dims + depth :]))
    if op.version < 8 and batch_dims > 1:
        return views.view(found, (product(found.shape[:batch_dims]), *found.shape[batch_dims:]))
    return found


@rule("ScatterUpdate", identifies=True, lookups=(Lookup(),))
def scatter_update(op: Op, x: Tensor, indices: Tensor, updates: Tensor, axis: Tensor) -> Tensor:
    if not _is_constant(axis) or not _assume_not_skipped(op, x, indices) or not _assume_not_skipped(op, x, updates):
        return Tensor(x.dtype, x.dims)
    return indexing.scatter(op, x, indices, updates, axis_of(op, axis, x.rank), None)


@rule("ScatterElementsUpdate", identifies=True, lookups=(Lookup(),))
def scatter_elements_update(
    op: Op, x: Tensor, indices: Tensor, updates: Tensor, axis: Tensor, *, reduction: str = "none", use_init_val: int = 1
) -> Tensor:
    combiner = _REDUCTIONS[op.choice("reduction", reduction, *_REDUCTIONS)]
    if not _is_constant(axis) or not _assume_not_skipped(op, x, indices):
        return Tensor(x.dtype, x.dims)

    def scattered(x: Tensor, updates: Tensor) -> Tensor:
        return indexing.scatter_elements(op, x, indices, updates, axis_of(op, axis, x.rank), combiner)

    if combiner is None:
        return scattered(x, updates)
    result = numerics.on_integers(op, scattered, x, updates)
    return result if use_init_val else Tensor(x.dtype, x.dims)


@rule("ScatterNDUpdate", identifies=True, lookups=(Lookup(),))
def scatter_nd_update(op: Op, x: Tensor, indices: Tensor, updates: Tensor, *, reduction: str = "none") -> Tensor:
    combiner = _REDUCTIONS[op.choice("reduction", reduction, *_REDUCTIONS)]
    if not _assume_not_skipped(op, x, indices):
        return Tensor(x.dtype, x.dims)
    if updates.dims == (1,) and indices.dims == (x.rank,):
        updates = views.view(updates, ())

    def scattered(x: Tensor, updates: Tensor) -> Tensor:
        return indexing.scatter_nd(op, x, indices, updates, combiner)

    return scattered(x, updates) if combiner is None else numerics.on_integers(op, scattered, x, updates)


@rule("OneHot", identifies=True)
def one_hot(op: Op, indices: Tensor, depth: Tensor, on: Tensor, off: Tensor, *, axis: int = 0) -> Tensor:
    (classes,) = op.require_sizes([op.scalar(depth)])
    return encoding.one_hot(op, indices, classes, axis, views.view(off, ()), views.view(on, ()))


@rule("EmbeddingBagOffsets", "EmbeddingBagOffsetsSum", skips_empty=True)
def bags_by_offsets(op: Op, table: Tensor, indices: Tensor, offsets: Tensor, *options: Tensor) -> Tensor:
    return Tensor(table.dtype, (*op.require_rank(offsets, 1), *table.shape[1:]))


@rule("EmbeddingBagPacked", "EmbeddingBagPackedSum", skips_empty=True)
def packed_bags(op: Op, table: Tensor, indices: Tensor, weights: Tensor | None = None) -> Tensor:
    return Tensor(table.dtype, (op.require_rank(indices, 2)[0], *table.shape[1:]))


@rule("EmbeddingSegmentsSum", skips_empty=True)
def segment_sums(op: Op, table: Tensor, indices: Tensor, segments: Tensor, count: Tensor, *options: Tensor) -> Tensor:
    return Tensor(table.dtype, (*op.require_sizes([op.scalar(count)]), *table.shape[1:]))


@rule("Bucketize")
def bucketize(op: Op, x: Tensor, boundaries: Tensor, *, output_type: str = "i64") -> Tensor:
    return Tensor(index_dtype(op, output_type), x.dims, None, Span(0, boundaries.size))


@rule("SearchSorted")
def search_sorted(op: Op, sequence: Tensor, values: Tensor, *, output_type: str = "i64") -> Tensor:
    return Tensor(index_dtype(op, output_type), values.dims, None, Span(0, op.require_rank(sequence, 1, -1)[-1]))


def take(op: Op, x: Tensor, indices: Tensor, axis: int, *, wraps: bool = True) -> Tensor:
    """A gather that never fails. Outside the axis the spec gives zeros, but the CPU plugin may leave anything."""
    if are_in_range(op, indices, x.shape[axis], wraps):
        return indexing.gather(op, x, indices, axis=axis)
    return Tensor(x.dtype, (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :]))


def _adds_axis(op: Op, axis: int, rank: int) -> bool:
    """Whether the data comes from an Unsqueeze of this one axis."""
    node = op.frame.graph.producer(op.node.inputs[0])
    if node is None or node.operator.name != "Unsqueeze":
        return False
    return op.frame.values[node.inputs[1]].data in ((axis,), (axis - rank,))


def _assume_not_skipped(op: Op, x: Tensor, indices: Tensor) -> bool:
    """OpenVINO skips a node whose data is empty, so it is only otherwise that an index out of range fails."""
    if x.dims is None or indices.dims is None:
        return False
    doubtful = [ge(dim, 1) for dim in x.dims if not indexing.is_empty_with(op.scope, indices.shape, dim)]
    has_data = any_of(all_of(*doubtful), *[eq(dim, 0) for dim in indices.dims])
    return op.assume(has_data, "indexing an empty tensor gives undefined elements")


def _is_constant(axis: Tensor) -> bool:
    return axis.data is not None and all(isinstance(element, int) for element in axis.data)
