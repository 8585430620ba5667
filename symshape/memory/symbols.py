"""When the value of a symbol comes to be known in a run."""

from __future__ import annotations

from symshape.expr import Dim, Symbol
from symshape.expr.evaluation import observed
from symshape.result import Frame
from symshape.solver import Scope, upper_bound


def depends_on_data(symbol: Symbol) -> bool:
    return any(each.kind != "input" for each in observed([symbol]))


def bound_on_entry(scope: Scope, size: Dim) -> Dim | None:
    """A formula that `size` never exceeds, and that the inputs alone decide."""
    return upper_bound(scope, size, depends_on_data)


def iteration_of(frame: Frame) -> Symbol | None:
    """The symbol that numbers the iterations, if the frame is the body of a loop."""
    origins = frame.result.origins.items() if frame.role else ()
    return next((s for s, o in origins if o.counts == "iteration" and o.place and o.place.frame is frame), None)
