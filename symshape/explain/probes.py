"""Running one node's rule again, apart from the analysis, to see which of its operands' numbers matter.

Equal numbers prove nothing: a convolution may take 64 channels and give 64 rows.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from symshape.engine.forward import run_nodes
from symshape.engine.frame import Run
from symshape.engine.records import Place, SymbolOrigin
from symshape.errors import SymshapeError
from symshape.expr import Dim, Expr, Symbol, by_age, substitute, symbols_of, to_text
from symshape.ir import Graph, Real, Tensor

_MOST_NUMBERS = 32


class Slot(NamedTuple):
    """One dim or one element of one of a node's operands."""

    operand: int
    element: bool
    at: int


class Dependence(NamedTuple):
    slots: list[Slot]
    copied: bool  # The size is its one slot, unchanged.


def dependences(place: Place, varying: tuple[bool, ...]) -> dict[Slot, Dependence]:
    """What each dim and element of the node's outputs is made from; in a key, `operand` counts the outputs.

    The sizes of the `varying` operands become symbols. 0 and 1 stay, since rules treat them apart.
    """
    trial, slots = _Trial(place), dict[Symbol, Slot]()

    def generalised(slot: Slot, size: Dim) -> Dim:
        if isinstance(size, int) and (size <= 1 or not varying[slot.operand]):
            return size
        symbol = trial.symbol(f"size{len(slots)}", 2)
        slots[symbol] = slot
        return symbol.expr

    found = {}
    for position, name in enumerate(place.node.outputs if trial.succeeds(generalised) else ()):
        for slot, size in _sizes(position, trial.run.root.values[name]):
            used = [slots[symbol] for symbol in by_age(symbols_of(size)) if symbol in slots]
            found[slot] = Dependence(used, isinstance(size, Expr) and size.atom in slots)
    return found


def deciding_slots(place: Place, names: set[str]) -> list[Slot]:
    """The numbers among the node's operands that change what it requires of the symbols with these names."""

    def required(changed: Slot | None) -> set[str] | None:
        trial = _Trial(place)
        if not trial.succeeds(lambda slot, size: trial.twin(size) + (slot == changed)):
            return None
        conditions = [claim.condition for claim in trial.run.root.claims if claim.kind == "requirement"]
        return {to_text(each) for each in conditions if any(symbol.name in names for symbol in each.symbols)}

    usual = required(None)
    return [slot for slot in _numbers(place) if required(slot) not in (None, usual)] if usual else []


def faulty_slots(place: Place) -> list[Slot]:
    """For a node that cannot run: the numbers among its operands any one of which could be changed so that it does."""

    def runs_without(freed: Slot) -> bool:
        trial = _Trial(place)
        return trial.succeeds(lambda slot, size: trial.symbol("?", 1).expr if slot == freed else trial.twin(size))

    return [slot for slot in _numbers(place) if runs_without(slot)]


def _numbers(place: Place) -> list[Slot]:
    operands = [place.frame.values[name] for name in place.node.inputs]
    slots = [slot for at, x in enumerate(operands) for slot, size in _sizes(at, x) if isinstance(size, int)]
    return slots[:_MOST_NUMBERS]


class _Trial:
    def __init__(self, place: Place) -> None:
        self.place = place
        outer = place.frame.run
        graph = Graph([], list(place.node.outputs), [place.node], {})
        self.run = Run(outer.program._replace(graph=graph), strict=outer.strict)

    def symbol(self, name: str, least: int) -> Symbol:
        if name not in self.run.pool.symbols:
            self.run.origins[Symbol(self.run.pool, name, least)] = SymbolOrigin(name)
        return self.run.pool.symbols[name]

    def twin(self, size: Dim) -> Dim:
        """The size in symbols of this trial's own, of which nothing is known."""
        return substitute(size, {symbol: self.symbol(symbol.name, 0).expr for symbol in by_age(symbols_of(size))})

    def succeeds(self, change: Callable[[Slot, Dim], Dim]) -> bool:
        """Run the node with each size of its operands changed into one of this trial's own."""
        frame, node = self.place
        if node.operator.bodies:
            return False
        for position, name in enumerate(node.inputs):
            if name and name not in self.run.root.values:
                if not isinstance(x := frame.values[name], Tensor):
                    return False
                self.run.root.values[name] = _changed(position, x, change)
        try:
            run_nodes(self.run.root, [node])
        except SymshapeError:
            return False
        return not self.run.root.notes


def _changed(position: int, x: Tensor, change: Callable[[Slot, Dim], Dim]) -> Tensor:
    if x.data is None:
        return Tensor(x.dtype, x.dims and tuple([change(Slot(position, False, at), d) for at, d in enumerate(x.dims)]))
    data = [
        change(Slot(position, True, at), e) if isinstance(e, int | Expr) else None if isinstance(e, Real) else e
        for at, e in enumerate(x.data)
    ]
    return Tensor(x.dtype, x.dims, tuple(data))


def _sizes(position: int, x: object) -> Iterator[tuple[Slot, Dim]]:
    """A tensor's integer elements if it has any elements, and otherwise its dims."""
    if isinstance(x, Tensor):
        sizes = enumerate(x.data or x.dims or ())
        yield from ((Slot(position, bool(x.data), at), size) for at, size in sizes if isinstance(size, int | Expr))
