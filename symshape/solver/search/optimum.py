"""The greatest value of a formula over a region, and the sizes that reach it."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

from symshape.expr import Dim, evaluate, ge
from symshape.solver.region import Region, Sizes
from symshape.solver.search.finder import Finder
from symshape.solver.search.sampling import HUGE, Sampler

# A formula that gets this large is reported as unbounded, unless elimination bounds it.
_UNBOUNDED = 2**64
_TRIES = 16
_MOST_QUESTIONS = 200


class Optimum(NamedTuple):
    bound: int | None  # Never exceeded; None if no such number was found.
    sizes: Sizes | None  # They reach the bound; None if none were found that do.


def optimum(region: Region, dim: Dim) -> Optimum:
    return _Maximization(region, dim).run()


class _Maximization:
    """Closes the gap between the best value seen and the best bound proved."""

    def __init__(self, region: Region, dim: Dim) -> None:
        self.dim = dim
        self.sampler = Sampler(region)
        self.finder = Finder(region)
        self.bound = region.scope.most(dim)
        self.best: int | None = None
        self.sizes: Sizes | None = None

    def run(self) -> Optimum:
        for sizes in self.sampler.samples(_TRIES):
            self._improves(sizes)
            if self._finished():
                break
        else:
            self._bisect()
        return Optimum(self.bound, self.sizes if self.best == self.bound else None)

    def _bisect(self) -> None:
        for question in range(_MOST_QUESTIONS):
            self._climb()
            if self._finished():
                return
            ceiling = _UNBOUNDED if self.bound is None else self.bound
            if self.best is None:
                found = self.finder.find()
                if isinstance(found, bool) or not self._improves(found):
                    return
                continue
            # The bound or the best value is usually right already, so ask about those before halving.
            goal = ceiling if question == 0 else self.best + 1 if question % 4 == 1 else (self.best + ceiling + 1) // 2
            found = self.finder.find(ge(self.dim, goal))
            if found is False:
                self.bound = goal - 1
            elif (found is True or not self._improves(found)) and question > 1:
                return

    def _climb(self) -> None:
        for at, variable in enumerate(self.sampler.variables):
            for side, far in ((1, HUGE), (0, -HUGE)):
                if self.sizes is not None and not self._finished() and self.sampler.effort > 0:
                    end = variable.room(self.sizes)[side]
                    self.sampler.moved(self.sizes, at, end if isinstance(end, int) else far, self._improves)

    def _improves(self, sizes: Sizes) -> bool:
        with suppress(ZeroDivisionError):
            value = evaluate(self.dim, sizes)
            if self.best is None or value > self.best:
                self.best, self.sizes = value, sizes
                return True
        return False

    def _finished(self) -> bool:
        return self.best is not None and self.best >= (_UNBOUNDED if self.bound is None else self.bound)
