"""Sets of integers that repeat piece by piece, such as 1-4, 29-32, 61-64, ... Each is exact, however far it runs."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from math import gcd, inf, lcm
from typing import NamedTuple

from symshape.solver.intervals import End

LONGEST_PERIOD = 4096


class TooIntricate(Exception):
    """The set has no description of this kind, or only a very long one."""


class Pattern(NamedTuple):
    """The integers `x` for which bit `x % period` of `mask` is set. The period is the shortest there is."""

    period: int
    mask: int

    @staticmethod
    def of(period: int, mask: int) -> Pattern:
        bits = f"{mask:0{period}b}"
        shortest = (bits + bits).index(bits, 1)
        return Pattern(shortest, mask & ((1 << shortest) - 1))

    def repeated(self, length: int) -> int:
        """The mask over a multiple of the period."""
        return self.mask * ((1 << length) - 1) // ((1 << self.period) - 1)

    def congruence(self) -> tuple[int, int]:
        """The strongest `(modulus, residue)` that all members share."""
        first, *others = [residue for residue in range(self.period) if self.mask >> residue & 1]
        modulus = gcd(self.period, *[residue - first for residue in others])
        return modulus, first % modulus

    def next_from(self, start: int) -> int:
        turned = self.repeated(2 * self.period) >> (start % self.period)
        return start + (turned & -turned).bit_length() - 1

    def previous_from(self, start: int) -> int:
        reach = start % self.period + self.period + 1
        return start - reach + (self.repeated(2 * self.period) & ((1 << reach) - 1)).bit_length()


_NONE, _ALL = Pattern(1, 0), Pattern(1, 1)


class SizeSet:
    """Pieces `(start, pattern)`, each reaching to the start of the next; the first starts at minus infinity."""

    def __init__(self, pieces: list[tuple[End, Pattern]]) -> None:
        self.pieces = pieces

    @staticmethod
    def between(low: End, high: End) -> SizeSet:
        if low > high:
            return SizeSet([(-inf, _NONE)])
        before: list[tuple[End, Pattern]] = [(-inf, _NONE)] if isinstance(low, int) else []
        return SizeSet([*before, (low, _ALL), *([(high + 1, _NONE)] if isinstance(high, int) else [])])

    @staticmethod
    def repeating(pattern: Pattern) -> SizeSet:
        return SizeSet([(-inf, pattern)])

    def __and__(self, other: SizeSet) -> SizeSet:
        return self._combined(other, operator.and_)

    def __or__(self, other: SizeSet) -> SizeSet:
        return self._combined(other, operator.or_)

    def __xor__(self, other: SizeSet) -> SizeSet:
        return self._combined(other, operator.xor)

    def __invert__(self) -> SizeSet:
        return SizeSet([(start, Pattern(p, mask ^ ((1 << p) - 1))) for start, (p, mask) in self.pieces])

    def __bool__(self) -> bool:
        return _ALL in dict(self.pieces).values() or bool(self.spans())

    def spans(self) -> list[tuple[End, End, Pattern]]:
        """Each piece that has a member: its first member, its last and its pattern."""
        found: list[tuple[End, End, Pattern]] = []
        for (start, pattern), (stop, _) in zip(self.pieces, [*self.pieces[1:], (inf, _NONE)]):
            if pattern.mask:
                first = pattern.next_from(start) if isinstance(start, int) else start
                if first < stop:
                    found.append((first, pattern.previous_from(stop - 1) if isinstance(stop, int) else stop, pattern))
        return found

    def first(self) -> End | None:
        return spans[0][0] if (spans := self.spans()) else None

    def last(self) -> End | None:
        return spans[-1][1] if (spans := self.spans()) else None

    def runs(self) -> Iterator[tuple[End, End]]:
        """The stretches of consecutive members, in order; there may be no last one."""
        rest, gaps = self, ~self
        while (low := rest.first()) is not None:
            gap = (gaps & SizeSet.between(low, inf)).first()
            if gap == -inf:
                raise TooIntricate  # It repeats downwards for ever, so no run is the first.
            yield low, inf if gap is None else gap - 1
            if gap is None:
                return
            rest &= SizeSet.between(gap, inf)

    def _combined(self, other: SizeSet, combine: Callable[[int, int], int]) -> SizeSet:
        ours, theirs = dict(self.pieces), dict(other.pieces)
        pieces: list[tuple[End, Pattern]] = []
        a = b = _NONE
        for start in sorted(ours.keys() | theirs.keys()):
            a, b = ours.get(start, a), theirs.get(start, b)
            period = lcm(a.period, b.period)
            if period > LONGEST_PERIOD:
                raise TooIntricate
            pattern = Pattern.of(period, combine(a.repeated(period), b.repeated(period)))
            if not pieces or pieces[-1][1] != pattern:
                pieces.append((start, pattern))
        return SizeSet(pieces)
