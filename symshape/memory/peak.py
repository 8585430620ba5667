"""The most bytes alive at one time. Nothing is placed here, and nothing heavy is imported."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from math import inf
from typing import NamedTuple

from symshape.engine.frame import Run
from symshape.expr import Dim, maximum, total
from symshape.ir import Node
from symshape.memory.envelope import envelope
from symshape.memory.liveness import Block, Schedule, schedule_of
from symshape.memory.sizes import Size, greatest, seen_from_outside


class Moment(NamedTuple):
    step: int
    formula: Dim  # The bytes alive then.
    most: int | None


class Peak:
    """Each part is worked out when it is first asked for."""

    def __init__(self, schedule: Schedule, resize: Callable[[Size], Size] = lambda size: size) -> None:
        self.schedule = schedule
        self._resize = resize
        self.sizes = {b: resize(b.size) if b.size else self._workspace(b) for b in schedule.blocks}

    @cached_property
    def formula(self) -> Dim:
        """Never below the bytes alive at any step. It leaves out the values in `Schedule.unsized`."""
        return envelope(self.schedule.scope, [moment.formula for moment in self._crests], self._worst.most)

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
        return self._worst.formula

    @property
    def tensors(self) -> list[tuple[Block, Size]]:
        """What is alive at that step, largest first."""
        alive = [(block, size) for block, size in self.sizes.items() if block.first <= self.step <= block.last]
        return sorted(alive, key=lambda pair: -_or_inf(pair[1].most))

    def live_bytes(self) -> list[Dim]:
        """The bytes alive at each step."""
        return [total([size.formula * count for size, count in alive.items()]) for _, alive, _ in self._sweep()]

    def _workspace(self, block: Block) -> Size:
        sizes = []
        for body in block.bodies:
            inner = Peak(body, self._resize)
            size = Size(inner.formula, inner._worst.most, body.scope)
            sizes.append(seen_from_outside(size, self.schedule.scope, body.frame.is_local))
        formula = self.schedule.scope.simplify(maximum(*[size.formula for size in sizes] or [0]))
        return Size(formula, greatest([size.most for size in sizes]), self.schedule.scope)

    def _sweep(self) -> Iterator[tuple[int, dict[Size, int], bool]]:
        """Each step, how many blocks of each size are alive, and whether no neighbouring step holds them all."""
        opened: dict[int, list[Size]] = {}
        closed: dict[int, list[Size]] = {}
        for block, size in self.sizes.items():
            opened.setdefault(block.first, []).append(size)
            closed.setdefault(block.last, []).append(size)
        alive: dict[Size, int] = {}
        rising = False
        for step in range(self.schedule.steps):
            for size in opened.get(step, ()):
                alive[size], rising = alive.get(size, 0) + 1, True
            yield step, alive, rising and step in closed
            for size in closed.get(step, ()):
                alive[size], rising = alive[size] - 1, False
                if not alive[size]:
                    del alive[size]

    @cached_property
    def _crests(self) -> list[Moment]:
        """The steps that could be the peak, with the sum of their blocks' bounds; the largest comes first."""
        seen, found = set(), dict[Dim, Moment]()
        for step, alive, is_crest in self._sweep():
            if is_crest and (key := frozenset(alive.items())) not in seen:
                seen.add(key)
                formula = total([size.formula * count for size, count in key])
                bounds = [size.most * count for size, count in key if size.most is not None]
                found.setdefault(formula, Moment(step, formula, sum(bounds) if len(bounds) == len(key) else None))
        return sorted(found.values(), key=lambda moment: -_or_inf(moment.most)) or [Moment(0, 0, 0)]

    @cached_property
    def _worst(self) -> Moment:
        """Adding first and bounding afterwards lets `n + (B*S - n)` count as `B*S`."""
        worst = None
        for moment in self._crests:
            if worst is not None and _or_inf(moment.most) <= _or_inf(worst.most):
                break
            most = min(moment.most, self.schedule.scope.most(moment.formula), key=_or_inf)
            if worst is None or _or_inf(most) > _or_inf(worst.most):
                worst = moment._replace(most=most)
        assert worst is not None
        return worst


def peak_of(run: Run) -> Peak:
    return Peak(schedule_of(run))


def _or_inf(bound: int | None) -> float:
    return inf if bound is None else bound
