"""Reasoning about bounded symbols.

Everything here is quick enough for inference. The queries that sample sizes or call z3 are in `solver.search`.
"""

from symshape.solver.bounds.blame import needed_bounds
from symshape.solver.bounds.projection import lower_bound, negated, upper_bound
from symshape.solver.bounds.ratios import STEPS_PER_UNIT, largest_ratio
from symshape.solver.intervals import finite
from symshape.solver.proving.learning import learning_order
from symshape.solver.proving.prover import LONG_SUM
from symshape.solver.region import Sizes, conjuncts, own_conditions, region_of, with_ancestors
from symshape.solver.requirements.one_symbol import solutions
from symshape.solver.requirements.restate import admitted_runs, restate
from symshape.solver.requirements.size_sets import SizeSet, TooIntricate
from symshape.solver.scope import Scope
from symshape.solver.simplifying.cases import by_cases

__all__ = [
    "LONG_SUM", "STEPS_PER_UNIT", "Scope", "SizeSet", "Sizes", "TooIntricate", "admitted_runs", "by_cases", "conjuncts",
    "finite", "largest_ratio", "learning_order", "lower_bound", "needed_bounds", "negated", "own_conditions",
    "region_of", "restate", "solutions", "upper_bound", "with_ancestors",
]  # fmt: skip
