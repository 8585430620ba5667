"""Gathers, scatters and segment reductions."""

from __future__ import annotations

from functools import partial

from symshape.engine import Op
from symshape.expr import Dim
from symshape.frontends.mindir.rules.elementwise import same_type
from symshape.frontends.mindir.rules.table import Inert, name_of, rule
from symshape.ir import Lookup, Shape, Tensor
from symshape.shapes import indexing, spans

_COMBINERS = ("Update", "Add", "Sub", "Mul", "Div", "Min", "Max")
by_index = partial(rule, lookups=(Lookup(),))
by_index_after_axis = partial(rule, lookups=(Lookup(indices=2),))


def _plain(x: Tensor) -> Tensor:
    """Without what is known of its elements. Kernels differ on the order in which they apply updates."""
    return Tensor(x.dtype, x.dims)


@by_index("Gather")
def gather(op: Op, x: Tensor, indices: Tensor, axis: int, batch: int = 0) -> Tensor:
    batch += indices.rank if batch < 0 else 0
    if not batch:
        return indexing.gather(op, x, indices, axis=axis)
    if not 0 < batch <= min(axis := op.axis(axis, x.rank), indices.rank):
        op.fail(f"{batch} batch dims do not fit the axis and the indices")
    lead = op.require_shape(x.shape[:batch], indices.shape[:batch], "data and indices must have the same batch")
    shape = (*lead, *x.shape[batch:axis], *indices.shape[batch:], *x.shape[axis + 1 :])
    return Tensor(x.dtype, shape, None, spans.loosened(x))


@by_index_after_axis("IndexSelect")
def index_select(op: Op, x: Tensor, axis: int, indices: Tensor) -> Tensor:
    op.require_rank(indices, 1)
    return indexing.gather(op, x, indices, axis=axis)


@by_index_after_axis("GatherD")
def gather_elements(op: Op, x: Tensor, axis: int, indices: Tensor) -> Tensor:
    return indexing.gather_elements(op, x, indices, axis=axis)


@by_index("GatherNd")
def gather_nd(op: Op, x: Tensor, indices: Tensor) -> Tensor:
    return indexing.gather_nd(op, x, indices)


@rule("EmbeddingLookup")
def embedding_lookup(op: Op, table: Tensor, indices: Tensor, offset: Inert) -> Tensor:
    """An index out of range gives zeros."""
    return Tensor(table.dtype, (*indices.shape, *table.shape[1:]))


@rule("Embedding", lookups=(Lookup(indices=0, table=1, axis=0),))
def embedding(op: Op, indices: Tensor, table: Tensor, *rest: Inert) -> Tensor:
    return _plain(indexing.gather(op, table, indices))


@rule("OneHot", "OneHotExt")
def one_hot(op: Op, indices: Tensor, depth: Dim, on: Tensor, off: Tensor, axis: int) -> Tensor:
    axis = op.axis(axis, indices.rank + 1)
    if name_of(op) == "OneHotExt" and depth == -1:
        depth = op.data_size(0, None, "one more than the greatest index")
    shape = op.require_sizes((*indices.shape[:axis], depth, *indices.shape[axis:]))
    return Tensor(on.dtype, shape, None, spans.hull_of(op, (on, off)))


@rule(*[f"Scatter{how}" for how in _COMBINERS], lookups=(Lookup(axis=0),), aliases=True, random=True)
def scatter_rows(op: Op, x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    if updates.dims == ():
        return _plain(x)
    return _plain(indexing.scatter(op, _plain(x), indices, updates._replace(dtype=x.dtype), 0, None))


@by_index(*[f"ScatterNd{how}" for how in _COMBINERS], aliases=True, random=True)
@by_index(*[f"TensorScatter{how}" for how in _COMBINERS])
def scatter_into(op: Op, x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    return _plain(indexing.scatter_nd(op, _plain(x), indices, updates._replace(dtype=x.dtype), None))


@rule("ScatterNd")
def scatter_nd(op: Op, indices: Tensor, updates: Tensor, shape: Shape) -> Tensor:
    return scatter_into(op, Tensor(updates.dtype, op.require_sizes(shape)), indices, updates)


@by_index("TensorScatterElements")
def scatter_elements(op: Op, x: Tensor, indices: Tensor, updates: Tensor, axis: int, reduction: Inert) -> Tensor:
    """The updates may be larger than the indices, as in torch."""
    if indices.dims is not None and x.dims is not None:
        op.axis(axis, len(op.require_rank(indices, x.rank)))
    return _plain(x)


@by_index_after_axis("Scatter", "ScatterAddExt", "ScatterValue")
def scatter_after_axis(
    op: Op, x: Tensor, axis: int, indices: Tensor, source: Tensor, reduction: Inert = None
) -> Tensor:
    return scatter_elements(op, x, indices, source, axis, reduction)


by_index_after_axis("IndexFill", "IndexFillScalar", "IndexFillTensor", "IndexAddExt")(same_type)
rule("MaskedScatter", "TensorCopySlices")(same_type)


@rule(*[f"UnsortedSegment{how}" for how in ("Sum", "Max", "Min", "Prod")])
def segments(op: Op, x: Tensor, ids: Tensor, count: Dim) -> Tensor:
    op.require_shape(x.shape[: ids.rank], ids.shape, "the ids must have the leading dims of the data")
    return Tensor(x.dtype, op.require_sizes((count, *x.shape[ids.rank :])))
