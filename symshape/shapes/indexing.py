"""Reading and writing elements by index: the gather and scatter families."""

from __future__ import annotations

from math import prod

from symshape.expr import Dim, Expr, all_of, any_of, eq, ge, le, lt, product, select
from symshape.ir import Element, NotKnown, Shape, Span, Tensor
from symshape.shapes import columns, elementwise, flat, masks, spans
from symshape.shapes.context import Context
from symshape.shapes.overflow import has_elements
from symshape.shapes.writes import Writes, writes_of, written
from symshape.solver import Scope

# How a scatter combines an update with what is there; None overwrites.
Combiner = elementwise.Arithmetic | None


def gather(op: Context, x: Tensor, indices: Tensor, *, axis: int = 0) -> Tensor:
    axis = op.axis(axis, x.rank)
    dim = x.shape[axis]
    require_in_range(op, indices, dim)
    shape = (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :])
    if isinstance(ramp := x.content, masks.Ramp) and x.size == dim and indices.data and flat.small(shape) is not None:
        picks = [select(ge(i, 0), i, i + dim) if isinstance(i, int | Expr) else None for i in indices.data]
        data = tuple([None if pick is None else ramp.start + ramp.step * pick for pick in picks])
        return Tensor(x.dtype, shape, data, spans.loosened(x))
    if (positions := _positions(indices, dim)) is not None:
        if x.data is not None and flat.small(shape) is not None:
            return Tensor(
                x.dtype, shape, flat.take(x.data, flat.sizes_of(x), {axis: positions}), x.span and x.span.loose()
            )
        if len(positions) == 1 and isinstance(x.content, masks.OneHot):
            return Tensor(x.dtype, shape, None, spans.loosened(x), masks.picked(x, axis, positions[0]))
    elif x.data is not None and x.rank == 1 and indices.data is not None:
        # Permuting formulas by run-time indices, as a sort does, gives cases that take minutes to simplify.
        is_permuted = len(indices.data) > 2 and any(isinstance(element, Expr) for element in x.data)
        found = tuple([None if is_permuted else _looked_up(x.data, i) for i in indices.data])
        return Tensor(x.dtype, shape, found, spans.loosened(x))
    return columns.taken(x, Tensor(x.dtype, shape, None, spans.loosened(x)), axis, positions)


def gather_elements(op: Context, x: Tensor, indices: Tensor, *, axis: int = 0) -> Tensor:
    if x.dims is None:
        return Tensor(x.dtype, indices.dims)
    axis = op.axis(axis, x.rank)
    op.require_rank(indices, x.rank)
    _require_within_other_axes(op, x, indices, axis, unless_empty=True)
    require_in_range(op, indices, x.shape[axis])
    places = _element_offsets(x, indices, axis)
    data = None if x.data is None or places is None else tuple([x.data[place] for place in places])
    return Tensor(x.dtype, indices.shape, data, spans.loosened(x))


def gather_nd(op: Context, x: Tensor, indices: Tensor, *, batch_dims: int = 0) -> Tensor:
    depth = index_depth(op, x, indices, batch_dims)
    shape = (*indices.shape[:-1], *x.shape[batch_dims + depth :])
    stack = masks.known(indices)
    ranges = stack.spans if isinstance(stack, masks.Columns) and stack.axis == indices.rank - 1 else None
    for span, dim in zip(ranges or [indices.span] * (depth == 1), x.shape[batch_dims:]):
        if span is not None and span.attained:
            require_in_range(op, indices, dim, span)
    places = _nd_offsets(x, indices) if batch_dims == 0 and flat.small(shape) is not None else None
    data = None if x.data is None or places is None else tuple([x.data[place] for place in places])
    result = Tensor(x.dtype, shape, data, spans.loosened(x))
    return columns.taken(x, result, 0) if (batch_dims, depth) == (0, 1) else result


def scatter(op: Context, x: Tensor, indices: Tensor, updates: Tensor, axis: int, combiner: Combiner) -> Tensor:
    """Whole slices along `axis` are updated."""
    if x.dims is None or indices.dims is None or updates.dims is None:
        return _scattered(op, x, updates, None, combiner)
    axis = op.axis(axis, x.rank)
    expected = (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :])
    op.require_shape(updates.shape, expected, "updates must have the shape data[:axis] + indices + data[axis+1:]")
    require_in_range(op, indices, x.shape[axis])
    places = None
    if x.data is not None and (positions := _positions(indices, x.shape[axis])) is not None:
        numbered = flat.take(tuple(range(len(x.data))), flat.sizes_of(x), {axis: positions})
        places = [place for place in numbered if isinstance(place, int)]
    return _scattered(op, x, updates, places, combiner, writes_of(op, indices, updates.size, indices.size))


def scatter_elements(op: Context, x: Tensor, indices: Tensor, updates: Tensor, axis: int, combiner: Combiner) -> Tensor:
    """Each update goes to its own position, but for the coordinate on `axis`, which its index gives."""
    if x.dims is None or indices.dims is None or updates.dims is None:
        return _scattered(op, x, updates, None, combiner)
    axis = op.axis(axis, x.rank)
    op.require_rank(indices, x.rank)
    op.require_shape(indices.shape, updates.shape, "indices and updates must have the same shape")
    _require_within_other_axes(op, x, indices, axis, unless_empty=False)
    require_in_range(op, indices, x.shape[axis])
    writes = writes_of(op, indices, updates.size, indices.shape[axis])
    return _scattered(op, x, updates, _element_offsets(x, indices, axis), combiner, writes)


def scatter_nd(op: Context, x: Tensor, indices: Tensor, updates: Tensor, combiner: Combiner) -> Tensor:
    places, writes = None, None
    if x.dims is not None and indices.dims and updates.dims is not None and isinstance(indices.shape[-1], int):
        depth = index_depth(op, x, indices, 0)
        why = "updates must have the shape indices[:-1] + data[k:], where k is the last dim of indices"
        op.require_shape(updates.shape, (*indices.shape[:-1], *x.shape[depth:]), why)
        writes = writes_of(op, indices, updates.size, product(indices.shape[:-1])) if depth else None
        places = _nd_offsets(x, indices)
    return _scattered(op, x, updates, places, combiner, writes)


def index_depth(op: Context, x: Tensor, indices: Tensor, batch: int) -> int:
    """How many axes of `x` each row of `indices` addresses."""
    depth = op.simplify(op.require_rank(indices, 1, -1)[-1])
    if not isinstance(depth, int):
        raise NotKnown(f"its rank depends on the last dim of {indices}")
    if batch < 0 or batch + depth > x.rank or batch >= indices.rank:
        op.fail(f"indices with {depth} coordinates do not fit rank {x.rank}")
    return depth


def require_in_range(op: Context, indices: Tensor, dim: Dim, span: Span | None = None) -> None:
    """What shapes can tell of the indices lying in `[-dim, dim)`; the rest is up to the data."""
    if indices.dims is None:
        return
    low, high, attained, _ = span or spans.span_of(indices)
    fits = low is not None and high is not None and all_of(ge(low, -dim), lt(high, dim))
    if op.proves(fits):
        return
    if not attained or low is None or high is None or has_elements(op, low, high):
        fits = ge(dim, 1)
    if not op.proves(fits):
        op.require(any_of(eq(indices.size, 0), fits), "an index must lie within the axis")


def is_empty_with(scope: Scope, shape: Shape, dim: Dim) -> bool:
    """Whether the shape is empty whenever the dim is 0, as that of a NonZero over the dim's axis is."""
    if scope.proves(ge(dim, 1)):
        return True
    case = scope.supposing(eq(dim, 0))
    return not case.feasible or any(case.at_least(-each, 0) for each in shape)


def _require_within_other_axes(op: Context, x: Tensor, indices: Tensor, axis: int, unless_empty: bool) -> None:
    for other, (used, dim) in enumerate(zip(indices.shape, x.shape)):
        if other != axis and used != dim:
            excused = unless_empty and eq(indices.size, 0)
            op.require(any_of(excused, le(used, dim)), f"indices cannot be longer than data on axis {other}")


def _positions(indices: Tensor, dim: Dim) -> list[int] | None:
    """Constant indices into a constant axis, counted from the front."""
    if indices.data is None or not isinstance(dim, int):
        return None
    found = [index % dim for index in indices.data if isinstance(index, int) and -dim <= index < dim]
    return found if len(found) == len(indices.data) else None


def _looked_up(data: flat.Data, index: Element) -> Dim | None:
    entries = flat.integers(data)
    if not isinstance(index, int | Expr) or not entries or len(entries) > 8:
        return None
    result = entries[-1]
    for position, entry in enumerate(entries[:-1]):
        result = select(any_of(eq(index, position), eq(index, position - len(entries))), entry, result)
    return result


def _element_offsets(x: Tensor, indices: Tensor, axis: int) -> list[int] | None:
    if x.data is None or (positions := _positions(indices, x.shape[axis])) is None:
        return None
    strides = flat.strides(flat.sizes_of(x))
    steps = ([i * strides[at] * (at != axis) for i in range(size)] for at, size in enumerate(flat.sizes_of(indices)))
    return [base + position * strides[axis] for base, position in zip(flat.offsets(steps), positions)]


def _nd_offsets(x: Tensor, indices: Tensor) -> list[int] | None:
    """Where in the data of `x` each element lies that the rows of indices address."""
    sizes, depth = flat.sizes_of(x), indices.shape[-1]
    if x.data is None or indices.data is None or not isinstance(depth, int) or depth == 0:
        return None
    starts = [0] * (len(indices.data) // depth)
    for at, index in enumerate(indices.data):
        size = sizes[at % depth]
        if not isinstance(index, int) or not -size <= index < size:
            return None
        starts[at // depth] += index % size * flat.strides(sizes)[at % depth]
    return flat.offsets([starts, range(prod(sizes[depth:]))])


def _scattered(
    op: Context, x: Tensor, updates: Tensor, places: list[int] | None, combiner: Combiner, writes: Writes | None = None
) -> Tensor:
    """Updates apply in order, so with duplicates the last one wins or they accumulate."""
    if x.dtype and updates.dtype and x.dtype != updates.dtype:
        op.fail("data and updates must have the same dtype")
    picks_one = combiner in (None, elementwise.MIN, elementwise.MAX)
    span = spans.hull_of(op, (x, updates)) if picks_one else None
    if x.data is None or updates.data is None or places is None:
        result = Tensor(x.dtype or updates.dtype, x.dims, None, span)
        return result if writes is None else written(op, x, updates, result, writes, adds=combiner is elementwise.ADD)
    data = list(x.data)
    for place, update in zip(places, updates.data):
        data[place] = elementwise.one_element(op, combiner, x.dtype, data[place], update) if combiner else update
    return Tensor(x.dtype, x.dims, tuple(data), span if None in data else None)
