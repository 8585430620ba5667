"""When the value of a symbol comes to be known in a run."""

from __future__ import annotations

from collections.abc import Iterable

from symshape.expr import Dim, Symbol, by_age, symbols_of
from symshape.expr.evaluation import reachable
from symshape.result import Frame
from symshape.solver import Scope, upper_bound


def with_definitions(symbols: Iterable[Symbol]) -> list[Symbol]:
    """The symbols and all that their definitions use, oldest first."""
    return by_age(reachable(symbols, lambda symbol: symbols_of(symbol.definition)))


def observed(symbols: Iterable[Symbol]) -> list[Symbol]:
    """What a run has to tell for these symbols to have values, oldest first."""
    return [symbol for symbol in with_definitions(symbols) if symbol.definition is None]


def depends_on_data(symbol: Symbol) -> bool:
    return any(each.kind != "input" for each in observed([symbol]))


def bound_on_entry(scope: Scope, size: Dim) -> Dim | None:
    """A formula that `size` never exceeds, and that the inputs alone decide."""
    return upper_bound(scope, size, depends_on_data)


def iteration_of(frame: Frame) -> Symbol | None:
    """The symbol that numbers the iterations, if the frame is the body of a loop."""
    origins = frame.result.origins.items() if frame.role else ()
    return next((s for s, o in origins if o.counts == "iteration" and o.place and o.place.frame is frame), None)
