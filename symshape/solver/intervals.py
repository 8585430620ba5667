"""Interval arithmetic on integers. An open end is an infinity; no other float ever appears."""

from __future__ import annotations

from math import inf
from typing import TypeAlias

End: TypeAlias = "int | float"
Interval: TypeAlias = "tuple[End, End]"

EVERYTHING: Interval = (-inf, inf)


def finite(end: End) -> int | None:
    return end if isinstance(end, int) else None


def from_ends(low: int | None, high: int | None) -> Interval:
    return (-inf if low is None else low, inf if high is None else high)


def plus(a: End, b: End) -> End:
    # Python would turn a huge integer into a float on the way, and overflow.
    return a if isinstance(a, float) else b if isinstance(b, float) else a + b


def times(a: End, b: End) -> End:
    if isinstance(a, int) and isinstance(b, int):
        return a * b
    return 0 if not (a and b) else inf if (a > 0) == (b > 0) else -inf


def floor_over(a: End, k: int) -> End:
    """`a // k` for `k > 0`."""
    return a // k if isinstance(a, int) else a


def ceil_over(a: End, k: int) -> End:
    return -floor_over(-a, k)


def multiply(a: Interval, b: Interval) -> Interval:
    if a[0] >= 0 and b[0] >= 0:
        return times(a[0], b[0]), times(a[1], b[1])
    corners = [times(x, y) for x in a for y in b]
    return min(corners), max(corners)


def divide(a: Interval, b: Interval) -> Interval:
    """The floor quotient, wherever the divisor is not 0."""
    parts = []
    if b[1] >= 1:
        parts.append(_by_positive(a, (max(b[0], 1), b[1])))
    if b[0] <= -1:
        parts.append(_by_positive((-a[1], -a[0]), (max(-b[1], 1), -b[0])))
    return hull(parts) if parts else EVERYTHING


def hull(intervals: list[Interval]) -> Interval:
    return min([low for low, _ in intervals]), max([high for _, high in intervals])


def meet(a: Interval, b: Interval) -> Interval:
    return max(a[0], b[0]), min(a[1], b[1])


def _by_positive(a: Interval, b: Interval) -> Interval:
    def quotient(x: End, k: End) -> End:
        return floor_over(x, k) if isinstance(k, int) else -1 if x < 0 else 0

    return quotient(a[0], b[1] if a[0] >= 0 else b[0]), quotient(a[1], b[0] if a[1] >= 0 else b[1])
