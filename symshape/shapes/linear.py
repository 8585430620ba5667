"""Matrices: their products, their diagonals and their triangles."""

from __future__ import annotations

from symshape.expr import maximum, minimum
from symshape.ir import Element, Shape, Tensor, dtypes
from symshape.shapes import casts, flat, patterns, spans, sparsity
from symshape.shapes.broadcast import broadcast
from symshape.shapes.context import Context
from symshape.shapes.einsum import einsum_elements


def transposed(shape: Shape, wanted: int = True) -> Shape:
    """With its last two dims swapped, if that is wanted."""
    return (*shape[:-2], *shape[-2:][::-1]) if wanted else shape


def matmul(op: Context, a: Shape, b: Shape) -> Shape:
    """As numpy: a vector counts as a row on the left and a column on the right, and leading dims broadcast."""
    if not a or not b:
        op.fail("a scalar is no matrix")
    op.require_equal(a[-1], b[-2] if len(b) > 1 else b[0], "the inner dims must match")
    return (*broadcast(op, a[:-2], b[:-2]), *a[-2:-1], *b[1:][-1:])


def product_elements(op: Context, a: Tensor, b: Tensor) -> flat.Data | None:
    """The elements of the product of two small matrices or vectors of sizes."""
    if a.data is None or max(a.rank, b.rank) > 2:
        return None
    return einsum_elements(op, f"{'ij'[-a.rank :]},{'jk'[: b.rank]}", (a, b))


def diagonal(op: Context, x: Tensor, offset: int, first: int, second: int, /) -> Tensor:
    first, second = op.axes((first, second), x.rank)
    if first == second:
        op.fail("a diagonal needs two different axes")
    length = maximum(minimum(x.shape[first] + min(offset, 0), x.shape[second] - max(offset, 0)), 0)
    others = [dim for axis, dim in enumerate(x.shape) if axis not in (first, second)]
    return Tensor(x.dtype, (*others, length), None, spans.loosened(x))


def triangle(op: Context, x: Tensor, offset: Element, *, upper: bool) -> Tensor:
    """`x` with zeros on one side of a diagonal."""
    shape, zero = op.require_rank(x, 2, -1), casts.zero(op, x.dtype)
    if x.data and zero.data and isinstance(offset, int):
        above = [at[-1] - at[-2] - offset for at in flat.positions(flat.sizes_of(x))]
        data = [e if (by >= 0 if upper else by <= 0) else zero.data[0] for e, by in zip(x.data, above)]
        return Tensor(x.dtype, shape, tuple(data), spans.hull_of(op, (x, zero)) if None in data else None)
    kept = patterns.diagonals(op, shape, ">=" if upper else "<=", offset) if dtypes.exact_range(x.dtype) else None
    content = kept and sparsity.chosen(op, Tensor("bool", shape, content=kept), x, Tensor(x.dtype, (), (0,)), shape)
    return Tensor(x.dtype, shape, None, spans.hull_of(op, (x, zero)), content)
