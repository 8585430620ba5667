"""Powers, reciprocals and shifts of the small tensors that sizes are computed in."""

from __future__ import annotations

from symshape.expr import Dim
from symshape.ir import Element, Tensor, dtypes
from symshape.shapes import elementwise, reals
from symshape.shapes.context import Context
from symshape.shapes.elementwise import Arithmetic


def power(op: Context, base: Tensor, exponent: Tensor) -> Tensor:
    """The exponent may have any dtype. Elements are followed only where nothing is rounded."""
    convert = _whole if base.dtype in dtypes.INTEGER_RANGES else _number
    data = exponent.data and tuple(map(convert, exponent.data))
    return elementwise.arithmetic(op, elementwise.POW, base, Tensor(base.dtype, exponent.dims, data))


def shift(op: Context, x: Tensor, places: Tensor, *, left: bool) -> Tensor:
    def shifted(op: Context, value: Dim, count: Dim) -> Dim | None:
        if not isinstance(count, int) or not 0 <= count < dtypes.BITS[x.dtype or places.dtype]:
            return None
        return value * (1 << count) if left else value // (1 << count)

    return elementwise.arithmetic(op, Arithmetic(shifted), x, places)


def _whole(element: Element) -> int | None:
    if isinstance(element, float) and element.is_integer():
        return int(element)
    return element if isinstance(element, int) else None


def _number(element: Element) -> float | None:
    return float(element) if isinstance(element, int | float) else None


RECIPROCAL = Arithmetic(lambda op, x: None, lambda op, dtype, x: reals.divide(op, 1.0, x, dtype))
