"""Operators that draw random numbers."""

from __future__ import annotations

import math

from symshape.engine import Ints, Op
from symshape.frontends.onnx.rules.table import dtype_of, rule
from symshape.ir import Span, Tensor


@rule("RandomNormal", "RandomUniform", random=True)
def random(op: Op, *, shape: Ints, dtype: int = 1, low: float = 0.0, high: float = 1.0) -> Tensor:
    return random_like(op, Tensor(None, op.require_sizes(shape)), dtype=dtype, low=low, high=high)


@rule("RandomNormalLike", "RandomUniformLike", "Bernoulli", random=True)
def random_like(op: Op, x: Tensor, *, dtype: int | None = None, low: float = 0.0, high: float = 1.0) -> Tensor:
    # Within this range every float dtype holds the whole numbers, so rounding cannot pass them.
    bounded = "Normal" not in op.node.operator.name and -256 <= low <= high <= 256
    span = Span(math.floor(low), math.ceil(high)) if bounded else None
    return Tensor(x.dtype if dtype is None else dtype_of(op, dtype), x.dims, None, span)


@rule("Multinomial", random=True)
def multinomial(op: Op, x: Tensor, *, dtype: int = 6, sample_size: int = 1) -> Tensor:
    batch, classes = op.require_rank(x, 2)
    # A row without a finite logit gives the index just past the last class.
    return Tensor(dtype_of(op, dtype), op.require_sizes((batch, sample_size)), None, Span(0, classes))


@rule("Dropout", random=True)
def dropout(op: Op, x: Tensor, ratio: Tensor | None = None, training: Tensor | None = None) -> list[Tensor]:
    return [Tensor(x.dtype, x.dims), Tensor("bool" if op.version >= 10 else x.dtype, x.dims)]
