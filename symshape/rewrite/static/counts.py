"""True sizes. Each is an `int`, or a scalar of the new model with the range that it lies in.

The ranges fold what they decide, and say how much room a size needs where the analysis has no better bound.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable
from functools import reduce
from typing import Any, TypeAlias

from symshape.rewrite.static.emitter import Static

Size: TypeAlias = "int | Count"
Flag: TypeAlias = "bool | Static"

LOWEST, HIGHEST = -(2**63), 2**63 - 1


class Count(Static):
    """An int64 scalar. Arithmetic with another size gives a size, and with any other tensor a tensor."""

    def __init__(self, scalar: Static, low: int = LOWEST, high: int = HIGHEST) -> None:
        super().__init__(scalar.emit, scalar.value, "int64", ())
        self.low, self.high = (low, high) if low >= LOWEST and high <= HIGHEST else (LOWEST, HIGHEST)

    def __add__(self, other: Any) -> Any:
        return _combined("Add", self, other, neutral=0)

    def __sub__(self, other: Any) -> Any:
        return 0 if is_same(self, other) else _combined("Sub", self, other, neutral=0)

    def __mul__(self, other: Any) -> Any:
        return _combined("Mul", self, other, neutral=1)

    def __rsub__(self, other: Any) -> Any:
        return _combined("Sub", other, self)

    def __neg__(self) -> Any:
        return 0 - self

    __radd__, __rmul__ = __add__, __mul__


def ends(size: Size) -> tuple[int, int]:
    return (size, size) if isinstance(size, int) else (size.low, size.high)


def room(size: Size) -> int:
    """The length of an axis of this size. It is never 0, so that there is always an element to read."""
    return max(ends(size)[1], 1)


def ranged(scalar: Static, low: int, high: int) -> Size:
    return low if low == high else Count(scalar, low, high)


def is_same(a: Size, b: Size) -> bool:
    return a.value is b.value if isinstance(a, Static) and isinstance(b, Static) else a == b


def product(sizes: Iterable[Size]) -> Size:
    return reduce(operator.mul, sizes, 1)


def smaller(a: Size, b: Size) -> Size:
    return _extremum(a, b, min)


def larger(a: Size, b: Size) -> Size:
    return _extremum(a, b, max)


def clamped(size: Size, low: Size, high: Size) -> Size:
    return smaller(larger(size, low), high)


def quotient(a: Size, b: Size) -> Size:
    """Rounded down. A divisor of 0 counts as 1, so that no run fails here."""
    b = choose(equal(b, 0), 1, b) if ends(b)[0] < 0 else larger(b, 1)
    if b == 1 or (isinstance(a, int) and isinstance(b, int)):
        return a if b == 1 else operator.floordiv(a, b)
    (a_low, a_high), (b_low, b_high), (x, y) = ends(a), ends(b), _scalars(a, b)
    if a_low >= 0 and b_low > 0:
        return ranged(x / y, a_low // b_high, a_high // b_low)
    if b_low > -1 or b_high < -1:
        return Count((x - x % y) / y)
    # A processor traps on the lowest integer over -1.
    is_minus_one = y.equals(-1)
    y = is_minus_one.where(1, y)
    return Count(is_minus_one.where(x * -1, (x - x % y) / y))


def less(a: Size, b: Size) -> Flag:
    if ends(a)[1] < ends(b)[0] or ends(a)[0] >= ends(b)[1] or is_same(a, b):
        return ends(a)[1] < ends(b)[0]
    x, y = _scalars(a, b)
    return x < y


def equal(a: Size, b: Size) -> Flag:
    if is_same(a, b) or ends(a)[1] < ends(b)[0] or ends(a)[0] > ends(b)[1]:
        return is_same(a, b)
    x, y = _scalars(a, b)
    return x.equals(y)


def choose(flag: Flag, a: Size, b: Size) -> Size:
    if isinstance(flag, bool) or is_same(a, b):
        return a if flag else b
    return Count(flag.where(a, b), min(ends(a)[0], ends(b)[0]), max(ends(a)[1], ends(b)[1]))


def negated(flag: Flag) -> Flag:
    return not flag if isinstance(flag, bool) else ~flag


def either(*flags: Flag) -> Flag:
    tensors = [flag for flag in flags if not isinstance(flag, bool)]
    return True in flags or (reduce(operator.or_, tensors) if tensors else False)


def both(*flags: Flag) -> Flag:
    tensors = [flag for flag in flags if not isinstance(flag, bool)]
    return False not in flags and (reduce(operator.and_, tensors) if tensors else True)


def _scalars(a: Any, b: Any) -> list[Static]:
    """As plain tensors, whose operators fold nothing."""
    emit = (a if isinstance(a, Static) else b).emit
    return [Static(emit, x.value, x.dtype, x.shape) for x in (emit.tensor(a, "int64"), emit.tensor(b, "int64"))]


def _combined(op_type: str, a: Any, b: Any, neutral: float = math.nan) -> Any:
    if b == neutral:
        return a
    x, y = _scalars(a, b)
    if not (isinstance(a, int | Count) and isinstance(b, int | Count)):
        return x.emit.apply(op_type, x, y)
    corners = [getattr(operator, op_type.lower())(p, q) for p in ends(a) for q in ends(b)]
    return ranged(x.emit.apply(op_type, x, y), min(corners), max(corners))


def _extremum(a: Size, b: Size, best: Any) -> Size:
    for one, other in ((a, b), (b, a)):
        if is_same(a, b) or all(best(p, q) == p for p in ends(one) for q in ends(other)):
            return one
    x, y = _scalars(a, b)
    return Count(x.minimum(y) if best is min else x.maximum(y), *map(best, ends(a), ends(b)))
