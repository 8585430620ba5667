"""Linear algebra beyond the matrix product."""

from __future__ import annotations

from symshape.engine import Op
from symshape.frontends.onnx.rules.table import dtype_of, rule
from symshape.ir import Batch, Tensor
from symshape.shapes import creation, linear
from symshape.shapes.einsum import einsum, einsum_elements


@rule("Einsum")
def einstein_sum(op: Op, first: Tensor, *others: Tensor, equation: str) -> Tensor:
    shape = einsum(op, equation, [x.shape for x in (first, *others)])
    return Tensor(first.dtype, shape, einsum_elements(op, equation, (first, *others)))


@rule("Det", batch=Batch(-2))
def determinant(op: Op, x: Tensor) -> Tensor:
    *batch, rows, columns = op.require_rank(x, 2, -1)
    op.require_equal(rows, columns, "the matrix must be square")
    return Tensor(x.dtype, tuple(batch))


@rule("EyeLike")
def eye_like(op: Op, x: Tensor, *, dtype: int | None = None, k: int = 0) -> Tensor:
    return creation.eye(op, op.require_rank(x, 2), k, x.dtype if dtype is None else dtype_of(op, dtype))


@rule("Trilu", carries="first", batch=Batch(axes=0))
def triangle(op: Op, x: Tensor, diagonal: Tensor | None = None, *, upper: int = 1) -> Tensor:
    offset = 0 if diagonal is None else diagonal.data[0] if diagonal.data else None
    return linear.triangle(op, x, offset, upper=bool(upper))
