"""The rules for MindSpore's primitives."""

from symshape.frontends.mindir.rules import (  # noqa: F401
    control,
    creation,
    elementwise,
    indexing,
    layers,
    layout,
    numbers,
    reductions,
    selection,
    slices,
    subscripts,
    windows,
)
from symshape.frontends.mindir.rules.table import RULES, adapt

find = RULES.find

__all__ = ["RULES", "adapt", "find"]
