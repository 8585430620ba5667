"""Tensors made from sizes alone, random ones among them."""

from __future__ import annotations

from symshape.engine import Op
from symshape.expr import Dim
from symshape.frontends.mindir.rules.elementwise import promoted, short
from symshape.frontends.mindir.rules.table import DType, Inert, name_of, rule
from symshape.ir import Shape, Tensor
from symshape.shapes import casts, creation


def _filled(op: Op, shape: Shape | None, dtype: str | None) -> Tensor:
    """With the zeros or ones that the primitive is named for."""
    value = casts.cast(op, creation.scalar(int("Ones" in name_of(op))), dtype)
    return Tensor(dtype, None) if shape is None else creation.full(op, shape, value)


@rule("Zeros", "Ones")
def zeros(op: Op, shape: Shape, dtype: DType | None = None) -> Tensor:
    return _filled(op, shape, dtype or "float32")


@rule("ZerosLike", "OnesLike", "ZerosLikeExt", "OnesLikeExt")
def zeros_like(op: Op, x: Tensor, dtype: DType | None = None) -> Tensor:
    return _filled(op, x.dims, dtype or x.dtype)


@rule("NewZeros", "NewOnes")
def new_zeros(op: Op, x: Tensor, shape: Shape, dtype: DType | None) -> Tensor:
    return _filled(op, shape, dtype or x.dtype)


@rule("FillV2", "FillScalar", "FillTensor")
def fill(op: Op, shape: Shape, value: Tensor, dtype: DType | None = None) -> Tensor:
    return creation.full(op, shape, casts.cast(op, short(value), dtype or value.dtype))


@rule("FullLike")
def full_like(op: Op, x: Tensor, value: Tensor, dtype: DType | None) -> Tensor:
    """Without a dtype it has the value's, not the tensor's."""
    return fill(op, x.shape, value, dtype)


@rule("Range")
def range_(op: Op, start: Tensor, limit: Tensor, step: Tensor, most: Inert = None) -> Tensor:
    return creation.arange(op, *promoted(op, short(start), short(limit), short(step)))


@rule("Arange")
def arange(op: Op, start: Tensor, limit: Tensor, step: Tensor, dtype: DType | None) -> Tensor:
    found = range_(op, start, limit, step)
    return casts.cast(op, found, dtype or found.dtype)


@rule("LinSpace")
def linspace(op: Op, start: Tensor, stop: Inert, count: Dim) -> Tensor:
    return Tensor(start.dtype, op.require_sizes((*start.shape, count)))


@rule("Eye")
def eye(op: Op, rows: Dim, columns: Dim, dtype: DType) -> Tensor:
    return creation.eye(op, (rows, columns), 0, dtype)


@rule("StandardNormal", "UniformReal", "StandardLaplace", random=True)
def random_floats(op: Op, shape: Shape) -> Tensor:
    return Tensor("float32", op.require_sizes(shape))


@rule("UniformInt", random=True)
def random_integers(op: Op, shape: Shape, low: Tensor, high: Inert) -> Tensor:
    return Tensor(low.dtype, op.require_sizes(shape))


@rule("Multinomial", random=True)
def multinomial(op: Op, weights: Tensor, count: Dim, *, dtype: str = "int32") -> Tensor:
    return Tensor(dtype, op.require_sizes((*op.require_rank(weights, 1, 2)[:-1], count)))


@rule("Dropout", "Dropout2D", "Dropout3D", random=True)
def dropout(op: Op, x: Tensor, *rest: Inert) -> list[Tensor]:
    """The mask is as the CPU gives it."""
    return [Tensor(x.dtype, x.dims), Tensor(x.dtype if name_of(op) == "Dropout" else "bool", x.dims)]
