"""One short formula that is never below any of many.

A model has hundreds of steps that could be its peak, and the general prover is too slow to compare them pairwise. But
they are sums of the same few products, so here it compares those, once, and the sums are compared term by term.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from math import prod
from random import Random
from typing import TypeAlias

from symshape.expr import Atom, Dim, Expr, FloorDiv, Symbol, by_age, evaluate, maximum, product, symbols_of
from symshape.expr.polynomial import Monomial, all_terms, from_terms
from symshape.memory.symbols import bound_on_entry
from symshape.solver import Scope, Sizes, with_ancestors

Sum: TypeAlias = "Mapping[Monomial, int]"
_Point: TypeAlias = "dict[Atom, int]"

# A maximum of this many sums is left exact. A longer one is shortened at the price of this many percent.
_READABLE = 3
_TOLERANCE = 2
_SAMPLES = 128
_FAR = 2**16  # Samples stay below this.
_MOST_MERGED = 48
# Counted in terms compared. Only a model with hundreds of sizes from data comes near it.
_EFFORT = 400_000


class Envelope:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self._effort = _EFFORT
        self._rate = cache(self._find_rate)
        self._bound_on_entry = cache(lambda monomial: bound_on_entry(scope, self.dim({monomial: 1})))
        self._is_never_negative = cache(lambda monomial: all(scope.at_least(atom.expr, 0) for atom in monomial))

    def undominated(self, sums: Sequence[Sum]) -> list[int] | None:
        """The indices of those that no other is shown to cover; None if that is too much work."""
        kept: list[int] = []
        self._effort = _EFFORT
        for index, terms in enumerate(sums):
            if self._effort < 0:
                return None
            cover = next((other for other in kept if self._covers(sums[other], terms)), None)
            if cover is None:
                kept = [*[other for other in kept if not self._covers(terms, sums[other])], index]
            elif cover != kept[0]:
                kept.remove(cover)
                kept.insert(0, cover)
        return sorted(kept)

    def formula(self, sums: Sequence[Sum], ceiling: int | None) -> Dim:
        """Their maximum, or a little more where that is much shorter; but never above the ceiling that they share."""
        if _READABLE < len(sums) <= _MOST_MERGED and (points := self._points([self.dim(terms) for terms in sums])):
            sums = self._merged(list(sums), points, ceiling)
        return maximum(*map(self.dim, sums))

    def on_entry(self, terms: Sum) -> Sum:
        """An upper bound on the sum, with each size from data replaced by its bound in the inputs."""
        raised: dict[Monomial, int] = {}
        for monomial, coefficient in terms.items():
            bound = self._bound_on_entry(monomial) if coefficient > 0 else None
            for part, times in ((monomial, 1),) if bound is None else all_terms(bound):
                raised[part] = raised.get(part, 0) + coefficient * times
        return raised

    def dim(self, terms: Sum) -> Dim:
        return from_terms(self.scope.pool, terms)

    def _merged(self, sums: list[Sum], points: list[_Point], ceiling: int | None) -> list[Sum]:
        """Raise one sum to cover another, where that adds little at any of the points. They affect only tightness."""
        monomials = {monomial for terms in sums for monomial in terms}
        columns = {m: [prod(map(point.__getitem__, m)) for point in points] for m in monomials}

        def values(terms: Sum) -> list[int]:
            scaled = [[coefficient * value for value in columns[m]] for m, coefficient in terms.items()]
            return list(map(sum, zip([0] * len(points), *scaled)))

        rows = list(map(values, sums))
        limits = [max(column) * (100 + _TOLERANCE) // 100 for column in zip(*rows)]
        kept: list[tuple[Sum, list[int]]] = []
        self._effort = _EFFORT
        for terms, row in zip(sums, rows):
            options = []
            for at, (host, host_row) in enumerate(kept):
                for base, base_row, other in ((host, host_row, terms), (terms, row, host)):
                    if (extra := self._shortfall(base, other)) is not None:
                        raised = [a + b for a, b in zip(base_row, values(extra))]
                        if all(value <= limit for value, limit in zip(raised, limits)):
                            merged = {m: base.get(m, 0) + extra.get(m, 0) for m in (*base, *extra)}
                            cost = sum(value * 1000 // max(limit, 1) for value, limit in zip(raised, limits))
                            options.append((len(merged) - len(host), cost, at, merged, raised))
            for _, _, at, merged, raised in sorted(options, key=lambda option: option[:3]):
                if ceiling is None or self.scope.interval(self.dim(merged))[1] <= ceiling:
                    kept[at] = merged, raised
                    break
            else:
                kept.append((terms, row))
        sums = [terms for terms, _ in kept]
        return [sums[index] for index in self.undominated(sums) or range(len(sums))]

    def _points(self, formulas: list[Dim]) -> list[_Point]:
        """Sizes of every magnitude, but for those that leave nearly all tensors empty, where tightness is moot."""
        symbols, random = by_age(with_ancestors(symbols_of(*formulas))), Random(0)

        def point(choose: Callable[[Symbol, int, int], int]) -> Sizes:
            sizes: Sizes = {}
            for symbol in symbols:
                low, high = self.scope.interval(symbol.expr)
                high = min(high, high if symbol.upper is None else evaluate(symbol.upper, sizes), _FAR)
                own = choose(symbol, int(min(max(low, 0), high)), int(high))
                sizes[symbol.name] = own if symbol.definition is None else evaluate(symbol.definition, sizes)
            return sizes

        def without(empty: Symbol | None) -> int:
            sizes = point(lambda symbol, low, high: low if symbol is empty else high)
            return max(evaluate(formula, sizes) for formula in formulas)

        def scattered(symbol: Symbol, low: int, high: int) -> int:
            if symbol.kind != "input" and random.random() < 0.5:
                return random.randint(low, high)
            low = min(max(low, symbol in essential), high)
            return min(low + int((high - low + 1) ** max(1.3 * random.random() - 0.15, 0)) - 1, high)

        atoms = {atom for formula in formulas if isinstance(formula, Expr) for atom in formula.atoms()}
        essential, points = set(), []
        for symbol in symbols:
            with suppress(ZeroDivisionError):
                if symbol.kind == "input" and without(symbol) * 3 < without(None):
                    essential.add(symbol)
        for _ in range(_SAMPLES):
            with suppress(ZeroDivisionError):
                sizes = point(scattered)
                points.append({atom: evaluate(atom.expr, sizes) for atom in atoms})
        return points

    def _covers(self, upper: Sum, lower: Sum) -> bool:
        return self._shortfall(upper, lower, give_up=True) == {}

    def _shortfall(self, upper: Sum, lower: Sum, *, give_up: bool = False) -> dict[Monomial, int] | None:
        """The terms to add to `upper` so that it is never below `lower`; None if they are not found.

        A negative term of `upper - lower` is cancelled against positive terms that bound it. With `S <= 512`, the
        `-B*S` of `600*B - B*S` uses up `512*B`, and nothing needs adding.
        """
        excess = dict(upper)
        for monomial, coefficient in lower.items():
            excess[monomial] = excess.get(monomial, 0) - coefficient
        if any(coefficient and not self._is_never_negative(monomial) for monomial, coefficient in excess.items()):
            return None
        negative = [monomial for monomial, coefficient in excess.items() if coefficient < 0]
        self._effort -= len(excess) * (len(negative) + 1)
        if self._effort < 0:
            return None
        shortfall = {}
        for small in sorted(negative, key=len, reverse=True):
            missing = -excess[small]
            for large, available in excess.items():
                if available > 0 and (rate := self._rate(small, large)) is not None:
                    larges, smalls = rate
                    used = min(available, -(-missing * larges // smalls))
                    excess[large] -= used
                    missing -= used * smalls // larges if larges else missing
                    if missing <= 0:
                        break
            else:
                if give_up:
                    return None
                shortfall[small] = missing
        return shortfall

    def _find_rate(self, small: Monomial, large: Monomial) -> tuple[int, int] | None:
        """`(a, b)` such that `b*small <= a*large`, if any are found."""
        scope, spare, left = self.scope, list(large), list[Atom]()
        for atom in small:
            (spare.remove if atom in spare else left.append)(atom)
        cost = 1
        for atom in left:
            if (cover := self._cover(atom, spare)) is not None:
                cost *= cover[0]
                for used in cover[1]:
                    spare.remove(used)
            elif isinstance(most := scope.interval(atom.expr)[1], int):
                cost *= most
            else:
                return None
        # Where a factor of `small` is 0 there is nothing to show, so elsewhere it is at least 1.
        worth = prod(max(int(max(scope.interval(atom.expr)[0], 0)), atom in small) for atom in spare)
        return (cost, worth) if worth else None

    def _cover(self, atom: Atom, spare: list[Atom]) -> tuple[int, list[Atom]] | None:
        """A number and factors whose product is never below the atom."""
        symbols = atom.symbols | symbols_of(*[symbol.upper for symbol in atom.symbols])
        related = [other for other in spare if not other.symbols.isdisjoint(symbols)]
        guesses = [(-(-_stride(other) // _stride(atom)), [other]) for other in related]
        for times, factors in sorted([*guesses, *[(1, related)] * (len(related) > 1)], key=lambda guess: guess[0]):
            if self.scope.at_least(times * product(other.expr for other in factors) - atom.expr, 0):
                return times, factors
        return None


def _stride(atom: Atom) -> int:
    return max(atom.denominator, 1) if isinstance(atom, FloorDiv) and isinstance(atom.denominator, int) else 1
