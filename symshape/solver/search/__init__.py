"""Explicit queries, which may sample sizes and call z3. Inference asks `Scope` alone, and does not import this."""

from symshape.solver.search.nearest import nearest_sizes, sizes_near
from symshape.solver.search.optimum import optimum
from symshape.solver.search.queries import (
    clash,
    clash_with_bounds,
    decide_thoroughly,
    is_possible,
    maximizer,
    tight_extent,
    tight_most,
    witness,
)
from symshape.solver.search.sampling import Sampler

__all__ = [
    "Sampler", "clash", "clash_with_bounds", "decide_thoroughly", "is_possible", "maximizer", "nearest_sizes",
    "optimum", "sizes_near", "tight_extent", "tight_most", "witness",
]  # fmt: skip
