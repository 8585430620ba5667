"""When the value of a symbol comes to be known in a run, and what it is in another reading."""

from __future__ import annotations

from symshape.expr import Dim, Pool, Symbol, substitute
from symshape.expr.evaluation import observed, with_definitions
from symshape.result import Frame
from symshape.solver import Scope, upper_bound


def depends_on_data(symbol: Symbol) -> bool:
    return any(each.kind != "input" for each in observed([symbol]))


def bound_on_entry(scope: Scope, size: Dim) -> Dim | None:
    """A formula that `size` never exceeds, and that the inputs alone decide."""
    return upper_bound(scope, size, depends_on_data)


def in_pool(pool: Pool, formula: Dim) -> Dim:
    """A formula of the runtime's reading has symbols of its own, but agrees on what an input's name means."""
    if isinstance(formula, int) or formula.pool is pool:
        return formula
    ours: dict[Symbol, Dim] = {}
    for symbol in with_definitions(formula.symbols):
        definition = symbol.definition
        ours[symbol] = pool.symbols[symbol.name].expr if definition is None else substitute(definition, ours)
    return substitute(formula, ours)


def iteration_of(frame: Frame) -> Symbol | None:
    """The symbol that numbers the iterations, if the frame is the body of a loop."""
    origins = frame.result.origins.items() if frame.role else ()
    return next((s for s, o in origins if o.counts == "iteration" and o.place and o.place.frame is frame), None)
