"""Two models' formulas in one set of symbols, so that one solver can compare them.

The symbols are copies of the `base` model's. An input symbol of the `other` stands for whatever the base has at the
same input and axis. A symbol born from data has no such place: it is paired with one of the base's that has the same
bounds, and is otherwise left a symbol of its own. An unknown symbol stands for its twin, if it has one.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from symshape.diff.findings import Example
from symshape.diff.ports import match_ports
from symshape.diff.sides import Side
from symshape.diff.twins import twins
from symshape.expr import (
    Condition,
    Dim,
    Pool,
    Symbol,
    all_of,
    by_age,
    evaluate,
    ge,
    substitute,
    substitute_condition,
    symbols_of,
)
from symshape.expr.names import respell
from symshape.ir import Sequence, Tensor
from symshape.ir.values import dims_in, size_at, tensors_in, unwrapped
from symshape.solver import Scope, Sizes, with_ancestors
from symshape.solver.search import is_possible, witness


class Search(NamedTuple):
    """`may_hold` is False only by proof. If it is True with no `sizes`, the search gave up."""

    may_hold: bool
    sizes: Sizes | None = None


class Joint:
    """`scope` starts as all that the base accepts, and learns the other's conditions as they are compared."""

    def __init__(self, base: Side, other: Side) -> None:
        self.base, self.other = base, other
        self.ports = match_ports(base.result.program, other.result.program)
        self.pool = Pool()
        self.scope = Scope(self.pool)
        self.partners: dict[Symbol, Symbol] = {}  # From the other's data symbols to the base's.
        self.twins: set[Symbol] = set()  # The unknown symbols, of both models, that have a twin.
        self.is_tied = True  # Each dim of the other's inputs has its counterpart.
        self.overlaps = True  # No condition of the other's has been seen to rule out all that the base accepts.
        self._images: dict[Symbol, Dim] = {}
        self._defined: dict[Dim, Dim] = {}
        self._from_inputs: set[Symbol] = set()
        for symbol in base.result.pool.symbols.values():
            self._copy(symbol, is_input=symbol.kind == "input")
        self._tie_inputs()
        for ours, theirs in twins(base, other, self.dim):
            self._images[theirs] = self._images[ours]
            self.twins |= {ours, theirs}
        for claim in base.result.root.claims:
            if base.is_per_run(claim) or not base.unknown_symbols(claim.condition) <= self.twins:
                continue
            if claim.learned or claim.kind != "fact":
                self.scope.learn(self.condition(claim.condition), substituting=claim.kind != "fact")
        self._pair_counts()

    def dim(self, dim: Dim) -> Dim:
        """A formula of either model, in the joint symbols. Raises ZeroDivisionError if it then divides by 0."""
        return substitute(dim, self._images_for(dim))

    def condition(self, condition: Condition) -> Condition:
        return substitute_condition(condition, self._images_for(condition))

    def follows_from_inputs(self, *items: Dim | Condition) -> bool:
        """Whether an example of the base's inputs determines these joint formulas."""
        return symbols_of(*items) <= self._from_inputs

    def input_size(self, name: str) -> Dim:
        """A new symbol for a size of the base's input that its analysis does not name."""
        symbol = Symbol(self.pool, respell(name, self.pool.symbols))
        self._from_inputs.add(symbol)
        return symbol.expr

    def narrow(self, condition: Condition, *, substituting: bool = True) -> None:
        """Go on with only the inputs that meet the condition, if there are any."""
        if not self.scope.proves(condition):
            narrowed = self.scope.child()
            if narrowed.learn(condition, substituting=substituting) and is_possible(self.scope, condition):
                self.scope = narrowed
            else:
                self.overlaps = False

    def search(self, condition: Condition = True) -> Search:
        """Small sizes that meet the condition. An empty tensor makes a poor example, so it is the last resort."""
        if self.scope.decide(condition) is False or not is_possible(self.scope, condition):
            return Search(False)
        origins = self.base.result.origins
        dims = [s for s in self.base.result.pool.symbols.values() if origins[s].input and not origins[s].element]
        filled = all_of(condition, *[ge(self.dim(symbol.expr), 1) for symbol in dims])
        sizes = witness(self.scope, filled)
        return Search(True, witness(self.scope, condition) if sizes is None else sizes)

    def example(self, sizes: Sizes | None) -> Example | None:
        """The base's inputs at these sizes. Those with a default are left out, unless a size comes from them."""
        if sizes is None:
            return None
        used = [s.expr for side in (self.base, self.other) for s in side.result.symbols if s.kind == "input"]
        wanted = symbols_of(*map(self.dim, used))
        found: Example = {}
        for name, declared in self.base.inputs.items():
            value, entry = unwrapped(self.base.values[name]), dict[str, Any]()
            if isinstance(value, Sequence):
                entry["length"] = evaluate(self.dim(value.length), sizes)
                entry["shape"] = value.axes and [evaluate(self.dim(axis.low), sizes) for axis in value.axes]
            elif isinstance(value, Tensor):
                entry["shape"] = None if value.dims is None else [evaluate(self.dim(d), sizes) for d in value.dims]
                elements = [size_at(value, at, is_element=True) for at in range(len(value.data or ()))]
                joint = [self.dim(element) for element in elements if element is not None]
                if not wanted.isdisjoint(symbols_of(*joint)):
                    entry["values"] = [evaluate(element, sizes) for element in joint]
            if declared.default is None or "values" in entry or symbols_of(*dims_in(value)):
                found[name] = entry
        return found

    def _images_for(self, item: Dim | Condition) -> dict[Symbol, Dim]:
        if missing := [symbol for symbol in symbols_of(item) if symbol not in self._images]:
            for symbol in by_age(with_ancestors(missing) - self._images.keys()):
                self._copy(symbol, is_input=False)
        return self._images

    def _copy(self, symbol: Symbol, *, is_input: bool) -> None:
        low, high, definition = (
            None if end is None else self.dim(end) for end in (symbol.lower, symbol.upper, symbol.definition)
        )
        if definition is not None and (isinstance(definition, int) or definition in self._defined):
            self._images[symbol] = self._defined.get(definition, definition)
            return
        copy = Symbol(self.pool, respell(symbol.name, self.pool.symbols), low, high, symbol.kind, definition)
        self._images[symbol] = copy.expr
        if definition is not None:
            self._defined[definition] = copy.expr
        if is_input or (definition is not None and self.follows_from_inputs(definition)):
            self._from_inputs.add(copy)

    def _tie_inputs(self) -> None:
        in_base = {theirs: ours for ours, theirs in self.ports.inputs.pairs}
        for symbol in self.other.result.pool.symbols.values():
            origin = self.other.result.origins[symbol]
            if origin.input is None:
                continue
            name, at = origin.input
            default = self.other.inputs[name].default
            value = self.base.values[in_base[name]] if name in in_base else default and default.tensor
            size = None if value is None else size_at(value, at, is_element=origin.element)
            if size is not None:
                self._images[symbol] = self.dim(size)

    def _pair_counts(self) -> None:
        """Those in the same place of an output first, then those of namesake nodes, then the rest in order."""
        taken: set[Symbol] = set()
        born = {
            symbol: [end if end is None else self.dim(end) for end in side.bounds(symbol.expr, side.scope.bare())]
            for side in (self.base, self.other)
            for symbol in side.counts
        }
        for ours, theirs in self._candidates():
            if ours in taken or theirs in self._images or ours not in born or theirs not in born:
                continue
            ends = zip(born[ours], born[theirs])
            if all(a is b if a is None or b is None else self.scope.equal(a, b) for a, b in ends):
                taken.add(ours)
                self.partners[theirs] = ours
                self._images[theirs] = self._images[ours]

    def _candidates(self) -> Iterator[tuple[Symbol, Symbol]]:
        base, other = self.base, self.other
        for names in self.ports.outputs.pairs:
            for dims in zip(*[_output_dims(side, name) for side, name in zip((base, other), names)]):
                yield from zip(*[by_age(side.data_symbols(dim)) for side, dim in zip((base, other), dims)])
        every = [(ours, theirs) for theirs in other.counts for ours in base.counts]
        yield from (pair for pair in every if _birthplace(base, pair[0]) == _birthplace(other, pair[1]))
        yield from (
            (ours, theirs) for ours, theirs in every if ours in base.constrained and theirs in other.constrained
        )
        yield from every


def _output_dims(side: Side, name: str) -> list[Dim]:
    value = side.values[name]
    dims = [dim for each in (value, *tensors_in(value)) for dim in dims_in(each)]
    return [side.scope.simplify(dim) for dim in dims]


def _birthplace(side: Side, symbol: Symbol) -> object:
    origin = side.result.origins[symbol]
    return origin.place and origin.place.label, origin.counts, origin.element
