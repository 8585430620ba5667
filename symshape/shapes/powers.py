"""Powers, logarithms and bit operations of the small tensors that sizes are computed in."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import partial

from symshape.expr import Dim, Expr, product
from symshape.ir import Element, Tensor, dtypes
from symshape.shapes import elementwise, estimates, reals, spans
from symshape.shapes.context import Context
from symshape.shapes.elementwise import Arithmetic
from symshape.shapes.overflow import fit_through_float


def power(op: Context, base: Tensor, exponent: Tensor) -> Tensor:
    """The exponent may have any dtype. An integer base is followed only if the exponent is whole."""
    is_integer = base.dtype in dtypes.INTEGER_RANGES
    data = exponent.data and tuple([_whole(e) if is_integer else _number(e, base.dtype) for e in exponent.data])
    return elementwise.arithmetic(op, POW, base, Tensor(base.dtype, exponent.dims, data))


def shift(dtype: str | None, *, left: bool) -> Arithmetic:
    def shifted(op: Context, value: Dim, count: Dim) -> Dim | None:
        if not isinstance(count, int) or not 0 <= count < dtypes.BITS[dtype]:
            return None
        return value * (1 << count) if left else value // (1 << count)

    return Arithmetic(shifted)


def _power(op: Context, base: Dim, exponent: Dim) -> Dim | None:
    if not isinstance(exponent, int) or not 0 <= exponent <= (62 if isinstance(base, int) else 3):
        return None
    return product([base] * exponent)


def _on_bits(combine: Callable[[int, int], int]) -> Arithmetic:
    return Arithmetic(lambda op, a, b: combine(a, b) if isinstance(a, int) and isinstance(b, int) else None)


def _masked(op: Context, a: Dim, b: Dim) -> Dim | None:
    """`a & b`. A mask such as 7 takes a remainder, and one such as -8 rounds down to a multiple."""
    value, mask = (b, a) if isinstance(a, int) else (a, b)
    if not isinstance(mask, int):
        return None
    if isinstance(value, int):
        return value & mask
    if op.formula(value) != value and mask >= 0:
        return None  # As with a remainder, a hash's bucket must not lead to assuming that the hash never wraps.
    step = -mask if mask < 0 else mask + 1
    return None if step.bit_count() != 1 else value // step * step if mask < 0 else value % step


def _whole(element: Element) -> Dim | None:
    if isinstance(element, float) and element.is_integer():
        return int(element)
    return element if isinstance(element, int | Expr) else None


def _number(element: Element, dtype: str | None) -> Element:
    if isinstance(element, Expr):
        return reals.from_integer(element, dtype)
    return float(element) if isinstance(element, int) else element


BITWISE = {
    "and": Arithmetic(_masked, may_wrap=elementwise.never),
    "or": _on_bits(operator.or_),
    "xor": _on_bits(operator.xor),
    "not": Arithmetic(lambda op, a: -a - 1),
}
POW = Arithmetic(_power, reals.power, spans.power, False, estimate=estimates.power, fit=fit_through_float)
RECIPROCAL = Arithmetic(floats=lambda op, dtype, x: reals.divide(op, dtype, 1.0, x), estimate=estimates.reciprocal)
RECIPROCAL_ROOT = Arithmetic(estimate=estimates.reciprocal_root)
# Sizes meet these on the way to the next power of two.
LOG, LOG2, LOG10 = (Arithmetic(estimate=partial(estimates.logarithm, base=base)) for base in (math.e, 2, 10))
