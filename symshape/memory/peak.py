"""The most bytes alive at one time. Nothing is placed here, and nothing heavy is imported."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from math import inf
from operator import itemgetter
from typing import NamedTuple

from symshape.expr import Dim, maximum, minimum
from symshape.expr.polynomial import Monomial, all_terms
from symshape.ir import Node
from symshape.memory.envelope import Envelope, Sum
from symshape.memory.liveness import Block, Schedule, schedule_of
from symshape.memory.sizes import Size, greatest, seen_from_outside, worst_case
from symshape.memory.symbols import depends_on_data
from symshape.result import Result
from symshape.solver import Scope

# A step beyond these limits keeps the sum of its blocks' own bounds.
_MOST_BOUNDED = 64
_LONGEST_BOUNDED = 200
# A formula with more sizes born from data is unreadable.
_MOST_COUNTS = 32


# The greatest value that a formula can take where a scope holds; None if there is none.
_Bound = Callable[[Scope, Dim], "int | None"]


class Load(NamedTuple):
    """What is alive at one step."""

    step: int
    terms: Sum  # The bytes alive then.
    most: int | None


class Peak:
    """Each part is worked out when it is first asked for."""

    def __init__(
        self, schedule: Schedule, size_of: Callable[[Size], int | None] = worst_case, bound: _Bound = Scope.most
    ) -> None:
        self.schedule = schedule
        self._size_of, self._bound = size_of, bound
        self._envelope = Envelope(schedule.scope)
        self.sizes = {block: self._size(block) for block in schedule.blocks}

    @cached_property
    def formula(self) -> Dim:
        """Never below the bytes alive at any step. It leaves out the values in `Schedule.unsized`."""
        envelope, most = self._envelope, self._worst.most
        loads = self._candidates or self._local_maxima
        symbols = {symbol for load in loads for term in load.terms for atom in term for symbol in atom.symbols}
        if self._candidates and sum(map(depends_on_data, symbols)) <= _MOST_COUNTS:
            return envelope.formula([load.terms for load in loads], most)
        # Steps that differ only in which count they hold come together once each count is at its bound.
        coarse = _distinct(load._replace(terms=envelope.on_entry(load.terms)) for load in loads)
        formula = envelope.formula([load.terms for load in self._undominated(coarse) or coarse], most)
        return formula if most is None or self.schedule.scope.at_most(formula, most) else minimum(formula, most)

    @property
    def bytes(self) -> int | None:
        """The formula's bound; None if there is none, or if some value's size is not known."""
        return self._worst.most if self.schedule.is_complete else None

    @property
    def step(self) -> int:
        """Where the worst case occurs."""
        return self._worst.step

    @property
    def node(self) -> Node | None:
        return self.schedule.frame.graph.nodes[self.step] if self.schedule.blocks else None

    @property
    def formula_at_node(self) -> Dim:
        return self._envelope.dim(self._worst.terms)

    @property
    def tensors(self) -> list[tuple[Block, Size]]:
        """What is alive at that step, largest first."""
        alive = [(block, size) for block, size in self.sizes.items() if block.first <= self.step <= block.last]
        return sorted(alive, key=lambda pair: -_or_inf(pair[1].most))

    def _size(self, block: Block) -> Size:
        if block.size is not None:
            return block.size._replace(most=self._size_of(block.size))
        sizes = []
        for body in block.bodies:
            inner = Peak(body, self._size_of, self._bound)
            size = Size(inner.formula, inner._worst.most, body.scope)
            sizes.append(seen_from_outside(size, self.schedule.scope, body.frame.is_local))
        formula = self.schedule.scope.simplify(maximum(*[size.formula for size in sizes] or [0]))
        return Size(formula, greatest([size.most for size in sizes]), self.schedule.scope)

    @cached_property
    def _local_maxima(self) -> list[Load]:
        """The steps that could be the peak, since no neighbour holds all their blocks. The largest comes first."""
        # Within a step, blocks open (+1) before any closes (-1).
        opens = [(block.first, 1, size) for block, size in self.sizes.items()]
        closes = [(block.last, -1, size) for block, size in self.sizes.items()]
        alive: dict[Monomial, int] = {}
        most = unbounded = 0
        maxima, rising = [], False
        for step, sign, size in sorted([*opens, *closes], key=itemgetter(0)):
            if rising and sign < 0:
                maxima.append(Load(step, dict(alive), None if unbounded else most))
            rising = sign > 0
            most, unbounded = most + sign * (size.most or 0), unbounded + sign * (size.most is None)
            for monomial, coefficient in all_terms(size.formula):
                alive[monomial] = alive.get(monomial, 0) + sign * coefficient
                if not alive[monomial]:
                    del alive[monomial]
        return sorted(_distinct(maxima), key=_weight, reverse=True) or [Load(0, {}, 0)]

    @cached_property
    def _candidates(self) -> list[Load] | None:
        """The local maxima that no other covers. None if there are too many to compare."""
        kept = self._undominated(self._local_maxima)
        # A known equality may shorten a sum: `n + m` is `B*S` if they count a mask's two sides.
        sums = [all_terms(self.schedule.scope.simplify(self._envelope.dim(load.terms))) for load in kept or ()]
        return kept and self._undominated([load._replace(terms=dict(terms)) for load, terms in zip(kept, sums)])

    def _undominated(self, loads: list[Load]) -> list[Load] | None:
        indices = self._envelope.undominated([load.terms for load in loads])
        return None if indices is None else [loads[index] for index in indices]

    @cached_property
    def _worst(self) -> Load:
        """Adding first and bounding afterwards lets `n + (B*S - n)` count as `B*S`."""
        bounded: list[Load] = []
        for load in self._candidates or self._local_maxima:
            if bounded and _or_inf(load.most) <= max(_or_inf(each.most) for each in bounded):
                break
            if len(bounded) < _MOST_BOUNDED and len(load.terms) < _LONGEST_BOUNDED:
                most = self._bound(self.schedule.scope, self._envelope.dim(load.terms))
                load = load._replace(most=min(load.most, most, key=_or_inf))
            bounded.append(load)
        return max(bounded, key=lambda load: _or_inf(load.most))


def peak_of(result: Result) -> Peak:
    return Peak(schedule_of(result))


def _distinct(loads: Iterable[Load]) -> list[Load]:
    found: dict[frozenset[tuple[Monomial, int]], Load] = {}
    for load in loads:
        found.setdefault(frozenset(load.terms.items()), load)
    return list(found.values())


def _or_inf(bound: int | None) -> float:
    return inf if bound is None else bound


def _weight(load: Load) -> tuple[float, int]:
    """Steps with no bound are ranked as if every size were large."""
    if load.most is not None:
        return load.most, 0
    return inf, sum(coefficient << 16 * len(monomial) for monomial, coefficient in load.terms.items())
