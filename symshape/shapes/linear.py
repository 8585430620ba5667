"""Matrix products."""

from __future__ import annotations

from symshape.ir import Shape, Tensor
from symshape.shapes import flat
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
