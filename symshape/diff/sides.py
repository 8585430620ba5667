"""One model of a comparison: which of its sizes data decides, their bounds, and what its analysis leaves open."""

from __future__ import annotations

from functools import cached_property
from typing import TypeAlias

from symshape.expr import Condition, Dim, Symbol, all_of, by_age, implies, symbols_of
from symshape.ir import Input
from symshape.result import Claim, Frame, Note, Result
from symshape.solver import Scope, lower_bound, upper_bound

Bounds: TypeAlias = "tuple[Dim | None, Dim | None]"


class Side:
    def __init__(self, label: str, result: Result) -> None:
        self.label = label
        self.result = result
        self.scope = result.root.scope
        self.values = result.root.values
        self.inputs: dict[str, Input] = {each.name: each for each in result.program.graph.inputs}
        self._roots: dict[Symbol, frozenset[Symbol]] = {}
        for symbol in result.pool.symbols.values():
            if symbol.definition is not None:
                self._roots[symbol] = self.data_symbols(symbol.definition)
            else:
                self._roots[symbol] = frozenset(() if symbol.kind == "input" else (symbol,))

    def data_symbols(self, *items: Dim | Condition | None) -> frozenset[Symbol]:
        """The symbols in the items, or in their definitions, that the inputs' sizes do not determine."""
        return frozenset().union(*[self._roots.get(symbol, (symbol,)) for symbol in symbols_of(*items)])

    def unknown_symbols(self, item: Dim | Condition) -> set[Symbol]:
        return {symbol for symbol in self.data_symbols(item) if symbol.kind == "unknown"}

    def bounds(self, dim: Dim, scope: Scope | None = None) -> Bounds:
        """In the inputs' sizes."""

        def is_from_data(symbol: Symbol) -> bool:
            return bool(self.data_symbols(symbol.expr))

        scope = scope or self.scope
        return lower_bound(scope, dim, is_from_data), upper_bound(scope, dim, is_from_data)

    def is_per_run(self, claim: Claim) -> bool:
        """Whether it speaks of each run of a body, and so says nothing where the body is skipped."""
        places = (self.result.origins[symbol].place for symbol in self.data_symbols(claim.condition))
        return not claim.learned and any(place and _bodies_around(place.frame) for place in places)

    def guarded(self, claim: Claim) -> Condition:
        """A claim on each run of a body, with the conditions for entering that body.

        One that the file states has no node, and belongs to the body in which its newest symbol is born.
        """
        place = claim.place or self.result.origins[by_age(claim.condition.symbols)[-1]].place
        bodies = _bodies_around(place.frame) if place else []
        guards = [guard for body in bodies for guard in body.scope.known[body.inherited :][:1]]
        return implies(all_of(*[guard for guard in guards if guard is not claim.condition]), claim.condition)

    @property
    def has_unknown_sizes(self) -> bool:
        return any(symbol.kind == "unknown" for symbol in self._roots)

    @cached_property
    def demands(self) -> list[Claim]:
        return [claim for claim in self.result.root.claims if claim.kind != "fact"]

    @cached_property
    def constrained(self) -> frozenset[Symbol]:
        return self.data_symbols(*[self.guarded(c) if self.is_per_run(c) else c.condition for c in self.demands])

    @cached_property
    def counts(self) -> list[Symbol]:
        """The symbols born from data that a shape or a condition uses."""
        used = self.constrained | self.data_symbols(*[symbol.expr for symbol in self.result.symbols])
        return by_age(symbol for symbol in used if symbol.kind == "data")

    @cached_property
    def gaps(self) -> list[Note]:
        """Where the model may need more of its inputs than its requirements say."""
        notes = (n for n in self.result.notes if n.kind in ("unknown", "internal") or n.code == "body_not_inferred")
        return [note for note in notes if not note.place or note.place.frame.graph.feeds_output(note.place.node)]

    @cached_property
    def is_fully_known(self) -> bool:
        """Whether sizes that meet its conditions can be said to be accepted."""
        return not self.gaps and all(symbol.kind != "unknown" for symbol in self.constrained)


def _bodies_around(frame: Frame) -> list[Frame]:
    return [each for each in frame.lineage() if each.owner and not each.shares_scope]
