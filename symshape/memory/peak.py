"""The most bytes alive at one time. Nothing is placed here, and nothing heavy is imported."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from math import inf
from typing import NamedTuple

from symshape.engine.frame import Run
from symshape.expr import Dim, maximum
from symshape.expr.polynomial import Monomial, all_terms
from symshape.ir import Node
from symshape.memory.envelope import Envelope, Sum
from symshape.memory.liveness import Block, Schedule, schedule_of
from symshape.memory.sizes import Size, greatest, seen_from_outside


class Moment(NamedTuple):
    step: int
    terms: Sum  # The bytes alive then.
    most: int | None


class Peak:
    """Each part is worked out when it is first asked for."""

    def __init__(self, schedule: Schedule, resize: Callable[[Size], Size] = lambda size: size) -> None:
        self.schedule = schedule
        self._resize = resize
        self._envelope = Envelope(schedule.scope)
        self.sizes = {b: resize(b.size) if b.size else self._workspace(b) for b in schedule.blocks}

    @cached_property
    def formula(self) -> Dim:
        """Never below the bytes alive at any step. It leaves out the values in `Schedule.unsized`."""
        return self._envelope.formula([moment.terms for moment in self._contenders], self._worst.most)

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

    def live_bytes(self) -> list[Dim]:
        """The bytes alive at each step."""
        return [self._envelope.dim(moment.terms) for moment, _ in self._sweep()]

    def _workspace(self, block: Block) -> Size:
        sizes = []
        for body in block.bodies:
            inner = Peak(body, self._resize)
            size = Size(inner.formula, inner._worst.most, body.scope)
            sizes.append(seen_from_outside(size, self.schedule.scope, body.frame.is_local))
        formula = self.schedule.scope.simplify(maximum(*[size.formula for size in sizes] or [0]))
        return Size(formula, greatest([size.most for size in sizes]), self.schedule.scope)

    def _sweep(self) -> Iterator[tuple[Moment, bool]]:
        """Each step, and whether it is a crest: no neighbouring step holds all its blocks. The sum is reused."""
        opened: dict[int, list[Size]] = {}
        closed: dict[int, list[Size]] = {}
        for block, size in self.sizes.items():
            opened.setdefault(block.first, []).append(size)
            closed.setdefault(block.last, []).append(size)
        alive: dict[Monomial, int] = {}
        most = unbounded = 0

        def change(sizes: Iterable[Size], sign: int) -> None:
            nonlocal most, unbounded
            for size in sizes:
                most, unbounded = most + sign * (size.most or 0), unbounded + sign * (size.most is None)
                for monomial, coefficient in all_terms(size.formula):
                    alive[monomial] = alive.get(monomial, 0) + sign * coefficient
                    if not alive[monomial]:
                        del alive[monomial]

        rising = False
        for step in range(self.schedule.steps):
            if step in opened:
                change(opened[step], 1)
                rising = True
            yield Moment(step, alive, None if unbounded else most), rising and step in closed
            if step in closed:
                change(closed[step], -1)
                rising = False

    @cached_property
    def _contenders(self) -> list[Moment]:
        """The steps that could be the peak, largest first."""
        found: dict[frozenset[tuple[Monomial, int]], Moment] = {}
        for moment, is_crest in self._sweep():
            if is_crest and (key := frozenset(moment.terms.items())) not in found:
                found[key] = Moment(moment.step, dict(moment.terms), moment.most)
        crests = sorted(found.values(), key=_weight, reverse=True) or [Moment(0, {}, 0)]
        crests = [crest._replace(terms=self._envelope.shortened(crest.terms)) for crest in self._undominated(crests)]
        return self._undominated(crests)

    def _undominated(self, moments: list[Moment]) -> list[Moment]:
        return [moments[index] for index in self._envelope.undominated([moment.terms for moment in moments])]

    @cached_property
    def _worst(self) -> Moment:
        """Adding first and bounding afterwards lets `n + (B*S - n)` count as `B*S`."""
        worst = None
        for moment in self._contenders:
            if worst is not None and _or_inf(moment.most) <= _or_inf(worst.most):
                break
            most = min(moment.most, self.schedule.scope.most(self._envelope.dim(moment.terms)), key=_or_inf)
            if worst is None or _or_inf(most) > _or_inf(worst.most):
                worst = moment._replace(most=most)
        assert worst is not None
        return worst


def peak_of(run: Run) -> Peak:
    return Peak(schedule_of(run))


def _or_inf(bound: int | None) -> float:
    return inf if bound is None else bound


def _weight(moment: Moment) -> tuple[float, int]:
    """Steps with no bound are ranked as if every size were large."""
    if moment.most is not None:
        return moment.most, 0
    return inf, sum(coefficient << 16 * len(monomial) for monomial, coefficient in moment.terms.items())
