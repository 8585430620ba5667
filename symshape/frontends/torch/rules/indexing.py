"""Reading and writing elements by index, advanced indexing included."""

from __future__ import annotations

from collections.abc import Callable

from symshape.engine import Op
from symshape.expr import Dim, any_of, eq, ge, le, product
from symshape.frontends.torch.rules.arguments import Indices
from symshape.frontends.torch.rules.promotion import converted
from symshape.frontends.torch.rules.table import assume_filled, axis_of, name_of, rule
from symshape.ir import Lookup, NotKnown, Shape, Span, Tensor
from symshape.shapes import creation, elementwise, indexing, masks, patterns, spans, sparsity, views
from symshape.shapes.broadcast import broadcast, broadcast_to
from symshape.shapes.counts import count_nonzero
from symshape.shapes.writes import Writes, writes_of, written


def overwritten(op: Op, x: Tensor, source: Tensor, writes: Writes | None = None) -> Tensor:
    """`x`, with some of its elements replaced by some of the source's."""
    result = Tensor(x.dtype, x.dims, None, spans.hull_of(op, (x, converted(op, source, x.dtype))))
    return result if writes is None else written(op, x, source, result, writes, adds=False)


def _combined(op: Op, x: Tensor, source: Tensor, writes: Writes | None, *, adds: bool) -> Tensor:
    """`x`, with elements of the source added to some of its own, or combined with them in another way."""
    result = Tensor(x.dtype, x.dims)
    return result if writes is None else written(op, x, converted(op, source, x.dtype), result, writes, adds=adds)


def _require_in_range(op: Op, index: Tensor, dim: Dim, result: Shape) -> None:
    """An index is checked only where an element is moved."""
    indexing.require_in_range(op, Tensor(index.dtype, result, None, spans.span_of(index)), dim)


def _taken(op: Op, x: Tensor, index: Tensor, axis: int) -> Tensor:
    if op.proves(ge(product(x.shape[:axis] + x.shape[axis + 1 :]), 1)):
        return indexing.gather(op, x, index, axis=axis)
    shape = (*x.shape[:axis], *index.shape, *x.shape[axis + 1 :])
    _require_in_range(op, index, x.shape[axis], shape)
    return Tensor(x.dtype, shape, None, spans.loosened(x))


@rule("embedding", lookups=(Lookup(axis=0),))
def embedding(op: Op, weight: Tensor, indices: Tensor, /) -> Tensor:
    op.require_rank(weight, 2)
    return _taken(op, weight, indices, 0)


@rule("index_select", lookups=(Lookup(axis="dim"),))
def index_select(op: Op, x: Tensor, dim: int, index: Tensor, /) -> Tensor:
    op.require_rank(index, 0, 1)
    if not x.rank:
        return Tensor(x.dtype, (), x.data, x.span)
    return _taken(op, x, views.view(index, (index.size,)), op.axis(dim, x.rank))


@rule("take")
def take(op: Op, x: Tensor, index: Tensor, /) -> Tensor:
    return _taken(op, views.view(x, (x.size,)), index, 0)


@rule("gather", lookups=(Lookup(axis="dim"),))
def gather(op: Op, x: Tensor, dim: int, index: Tensor, /) -> Tensor:
    if x.dims is None or x.rank != index.rank or not x.rank:
        return Tensor(x.dtype, index.dims, None, spans.loosened(x))
    return indexing.gather_elements(op, x, index, axis=dim)


@rule("take_along_dim")
def take_along_dim(op: Op, x: Tensor, indices: Tensor, /, dim: int | None = None) -> Tensor:
    if dim is None:
        return take(op, x, views.view(indices, (indices.size,)))
    axis = op.axis(dim, len(op.require_rank(indices, x.rank)))
    shape = broadcast(op, (*x.shape[:axis], 1, *x.shape[axis + 1 :]), indices.shape)
    return Tensor(x.dtype, shape, None, spans.loosened(x))


def _by_axis(op: Op, x: Tensor, indices: Indices, count: Callable[[Tensor], Dim]) -> dict[int, Tensor]:
    """The index on each indexed axis. A mask stands for the coordinates of its true elements."""
    found, axis = dict[int, Tensor](), 0
    for index in indices:
        is_mask = index is not None and _is_mask(index)
        covered = index.rank if index is not None and is_mask else 1
        if axis + covered > x.rank:
            op.fail(f"there are too many indices for rank {x.rank}")
        if index is not None and is_mask:
            dims = op.require_shape(index.shape, x.shape[axis : axis + covered], "a mask must match the axes it covers")
            length = count(index)
            found |= {axis + at: Tensor("int64", (length,), None, Span(0, dim - 1)) for at, dim in enumerate(dims)}
        elif index is not None:
            found[axis] = index
        axis += covered
    return found


def _is_mask(index: Tensor) -> bool:
    if index.dtype is None or (index.dims == () and index.dtype in ("bool", "uint8")):
        raise NotKnown
    return index.dtype in ("bool", "uint8")


def _indexed(op: Op, x: Tensor, by_axis: dict[int, Tensor]) -> tuple[Shape, Shape, Shape]:
    """The dims before, of and after the broadcast indices, which come first unless their axes are adjacent."""
    axes = list(by_axis)
    rest = tuple([dim for axis, dim in enumerate(x.shape) if axis not in by_axis])
    at = axes[0] if axes and axes[-1] - axes[0] == len(axes) - 1 else 0
    return rest[:at], broadcast(op, (), *[index.shape for index in by_axis.values()]), rest[at:]


@rule("index.Tensor", "_unsafe_index", identifies=True, lookups=(Lookup(),))
def index(op: Op, x: Tensor, indices: Indices, /) -> Tensor:
    by_axis = _by_axis(op, x, indices, lambda mask: count_nonzero(op, mask))
    if len(by_axis) == 1:
        ((axis, only),) = by_axis.items()
        return _taken(op, x, only, axis)
    before, block, after = _indexed(op, x, by_axis)
    shape = (*before, *block, *after)
    for axis, each in by_axis.items():
        _require_in_range(op, each, x.shape[axis], shape)
    return Tensor(x.dtype, shape, None, spans.loosened(x))


def _as_mask(op: Op, x: Tensor, indices: Indices) -> Tensor | None:
    """The elements that the indices name, if they are one mask of them all, or two ranges down the diagonal."""
    if len(indices) == x.rank == 2:
        ranges = [patterns.positions_of(op, each, x.shape[:1]) for each in indices if each and each.rank == 1]
        if ranges == [masks.Positions(0, (1,), x.shape[:1])] * 2:
            return creation.eye(op, x.shape, 0, "bool")
    mask = indices[0] if len(indices) == 1 else None
    return mask if mask is not None and _is_mask(mask) and mask.rank == x.rank else None


@rule("index_put", "_unsafe_index_put", identifies=True, lookups=(Lookup(),))
def index_put(op: Op, x: Tensor, indices: Indices, values: Tensor, /, accumulate: bool = False) -> Tensor:
    writes = None
    if x.dims is not None and all(each is None or None not in (each.dtype, each.dims) for each in (*indices, values)):
        # No tensor is as long as a mask's count, so that is given no symbol, and only the dims after it are checked.
        has_mask = any(each is not None and each.dtype in ("bool", "uint8") for each in indices)
        by_axis = _by_axis(op, x, indices, lambda mask: 1)
        before, block, after = _indexed(op, x, by_axis)
        shape = after if has_mask else (*before, *block, *after)
        broadcast_to(op, values.shape[max(values.rank - len(shape), 0) :], shape)
        for axis, each in by_axis.items() if not has_mask else ():
            _require_in_range(op, each, x.shape[axis], shape)
        if not has_mask:
            writes = Writes(product(shape), product(block))
        mask = _as_mask(op, x, indices) if not accumulate and values.size == 1 else None
        if mask is not None and (content := sparsity.chosen(op, mask, converted(op, values, x.dtype), x, x.shape)):
            return overwritten(op, x, values)._replace(content=content)
    return _combined(op, x, values, writes, adds=True) if accumulate else overwritten(op, x, values, writes)


@rule("scatter", "scatter_add", "scatter_reduce", identifies=True, lookups=(Lookup(axis="dim"),))
def scatter(
    op: Op, x: Tensor, dim: int, index: Tensor, source: Tensor, /, reduce: str | None = None, include_self: bool = True
) -> Tensor:
    writes = None
    if x.dims and index.dims is not None and x.rank == index.rank:
        axis, nothing = op.axis(dim, x.rank), eq(index.size, 0)
        limits = [(at, length) for at, length in enumerate(x.shape) if at != axis]
        for at, length in (*limits, *enumerate(source.dims or ())) if len(source.dims or ()) <= x.rank else ():
            if index.shape[at] != length:
                why = f"the index cannot be longer than the data or the source on axis {at}"
                op.require(any_of(nothing, le(index.shape[at], length)), why)
        _require_in_range(op, index, x.shape[axis], index.shape)
        writes = writes_of(op, index, index.size, index.shape[axis])
    reduce = "add" if name_of(op) == "scatter_add" else reduce
    if reduce in (None, "amax", "amin"):
        return overwritten(op, x, source, writes)
    return _combined(
        op, x, source, writes, adds=reduce in ("add", "sum") and (include_self or sparsity.fill_of(x) == 0)
    )


@rule("index_add", "index_copy", "index_reduce", identifies=True, lookups=(Lookup(axis="dim"),))
def index_update(op: Op, x: Tensor, dim: int, index: Tensor, source: Tensor, /, alpha: Tensor | None = None) -> Tensor:
    writes = None
    if x.dims and source.dims and index.dims is not None:
        axis = axis_of(op, dim, x)
        shape = (*x.shape[:axis], index.size, *x.shape[axis + 1 :])
        op.require_shape(source.shape, shape, "the source needs one slice of the data's shape for each index")
        _require_in_range(op, index, x.shape[axis], (*shape, x.shape[axis]))
        writes = writes_of(op, index, source.size, index.size)
    if name_of(op) == "index_copy":
        return overwritten(op, x, source, writes)
    if alpha is not None and alpha.data != (1,):
        source = elementwise.arithmetic(op, elementwise.MUL, source, converted(op, alpha, source.dtype))
    return _combined(op, x, source, writes, adds=name_of(op) == "index_add")


@rule("index_fill", lookups=(Lookup(axis="dim"),))
def index_fill(op: Op, x: Tensor, dim: int, index: Tensor, value: Tensor, /) -> Tensor:
    if not x.dims or index.dims is None:
        return overwritten(op, x, value)
    axis = op.axis(dim, x.rank)
    return overwritten(op, x, value, Writes(index.size * product(x.shape[:axis] + x.shape[axis + 1 :]), index.size))


@rule("put")
def put(op: Op, x: Tensor, index: Tensor, source: Tensor, /, accumulate: bool) -> Tensor:
    op.require_equal(index.size, source.size, "each index needs an element")
    _require_in_range(op, index, x.size, index.shape)
    return Tensor(x.dtype, x.dims) if accumulate else overwritten(op, x, source)


@rule("_unsafe_masked_index")
def masked_index(op: Op, x: Tensor, mask: Tensor, indices: Indices, /) -> Tensor:
    """Indices are clamped, so none is out of range."""
    if op.decide(eq(x.size, 0)) is not True:
        assume_filled(op, "torch ignores the mask of an empty tensor", x)
    before, block, after = _indexed(op, x, _by_axis(op, x, indices, lambda _: op.fail("an index cannot be a mask")))
    shape = (*before, *block, *after)
    return Tensor(x.dtype, shape if x.size == 0 else broadcast(op, shape, mask.shape))


@rule("masked_scatter")
def masked_scatter(op: Op, x: Tensor, mask: Tensor, source: Tensor, /) -> Tensor:
    return overwritten(op, x, source)._replace(dims=elementwise.pointwise(op, x, mask).dims)


@rule("searchsorted")
def search_sorted(op: Op, edges: Tensor, x: Tensor, /, out_int32: bool = False) -> Tensor:
    most = op.require_rank(edges, 1, -1)[-1]
    return Tensor("int32" if out_int32 else "int64", x.dims, None, Span(0, most))


@rule("bucketize")
def bucketize(op: Op, x: Tensor, edges: Tensor, /, out_int32: bool = False) -> Tensor:
    return search_sorted(op, edges, x, out_int32)


@rule("embedding_bag", "_embedding_bag", "_embedding_bag_forward_only")
def embedding_bag(
    op: Op, weight: Tensor, indices: Tensor, offsets: Tensor, /, mode: int = 0, include_last_offset: bool = False
) -> list[Tensor]:
    (_, width), (starts,) = op.require_rank(weight, 2), op.require_rank(offsets, 1)
    (bags,) = op.require_sizes([starts - include_last_offset])
    # What is kept for the backward pass depends on which kernel runs.
    why = "it depends on the kernel that torch picks"
    dtype = "int32" if indices.dtype == offsets.dtype == "int32" else "int64"
    owners = Tensor(dtype, (op.unknown_size(why, 0, indices.size, label=1),))
    counts = Tensor(dtype, (op.unknown_size(why, 0, starts, label=2),))
    winners = (bags, width) if mode == 2 else (op.unknown_size(why, 0, starts, label=3),)
    return [Tensor(weight.dtype, (bags, width)), owners, counts, Tensor(dtype, winners)]


@rule("embedding_dense_backward")
def embedding_gradient(op: Op, gradient: Tensor, indices: Tensor, rows: Dim, /) -> Tensor:
    return Tensor(gradient.dtype, op.require_sizes([rows, op.require_rank(gradient, 1, -1)[-1]]))
