"""Reasoning about bounded symbols."""

from symshape.solver.projection import lower_bound, upper_bound
from symshape.solver.scope import Scope

__all__ = ["Scope", "lower_bound", "upper_bound"]
