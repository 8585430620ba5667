"""Sizes that meet a condition, or a proof that there are none, by every means in order of cost."""

from __future__ import annotations

from typing import TYPE_CHECKING

from symshape.expr import Condition
from symshape.solver.region import Region, Sizes
from symshape.solver.search.sampling import sample
from symshape.solver.search.splitting import is_empty

if TYPE_CHECKING:
    from symshape.solver.search.smt import Smt

_FIRST_TRIES = 6
_MORE_TRIES = 60
_FIRST_SPLITS = 12
_MORE_SPLITS = 600


class Finder:
    def __init__(self, region: Region) -> None:
        self.region = region
        self._smt: Smt | None = None

    def find(self, condition: Condition = True) -> Sizes | bool:
        """Sizes in the region that meet the condition. Otherwise whether there may be any: False is a proof."""
        if condition is False:
            return False
        region = self.region.where(condition)
        if (sizes := sample(region, _FIRST_TRIES)) is not None:
            return sizes
        case = region.scope.supposing(condition)
        if not case.feasible:
            return False
        if (sizes := sample(region._replace(scope=case), _MORE_TRIES)) is not None:
            return sizes
        if self._smt is None:
            if is_empty(region, _FIRST_SPLITS):
                return False
            from symshape.solver.search.smt import Smt

            self._smt = Smt(self.region)
        found = self._smt.find(condition)
        return not is_empty(region, _MORE_SPLITS) if found is True else found
