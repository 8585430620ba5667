"""Powers, reciprocals and shifts of the small tensors that sizes are computed in."""

from __future__ import annotations

from symshape.expr import Dim
from symshape.ir import Element, Real, Tensor, dtypes
from symshape.shapes import elementwise, reals
from symshape.shapes.context import Context
from symshape.shapes.elementwise import Arithmetic

_LARGEST_EXPONENT = 64


def power(op: Context, base: Tensor, exponent: Tensor) -> Tensor:
    """The exponent may have any dtype. Only whole exponents are followed, and only where nothing is rounded."""
    wholes = exponent.data and tuple([_whole(element) for element in exponent.data])
    return elementwise.arithmetic(op, _POWER, base, Tensor(base.dtype, exponent.dims, wholes))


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


def _float_power(op: Context, dtype: str, base: float | Real, exponent: int) -> Element:
    if isinstance(base, Real):
        # Runtimes multiply for a square; pow() is not promised to round correctly.
        return base if exponent == 1 else reals.multiply(op, base, base, dtype) if exponent == 2 else None
    if not base.is_integer() or not 0 <= exponent <= _LARGEST_EXPONENT:
        return None
    result = int(base) ** exponent
    return reals.from_integer(result, dtype) if abs(result) <= 2 ** dtypes.PRECISION.get(dtype, 0) else None


_POWER = elementwise.POW._replace(floats=_float_power)
RECIPROCAL = Arithmetic(lambda op, x: None, lambda op, dtype, x: reals.divide(op, 1.0, x, dtype))
