"""Holding every claim of an analysis against a trace. This evaluates formulas, and proves nothing."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

from symshape.check.results import Kind, Observation, Violation
from symshape.check.trace import Activation, Bindings, Seen
from symshape.expr import Dim, Expr, Symbol, by_age, holds, symbols_of, to_text
from symshape.ir import Map, Optional, Tensor, Value
from symshape.ir import Sequence as SequenceValue
from symshape.ir.values import dims_in
from symshape.result import Claim, Frame, Result
from symshape.result.reported import symbol_bounds

_MOST_VIOLATIONS = 100


class Statements:
    """The simplified formulas and numeric bounds that a report shows. They are checked too, and kept between runs."""

    def __init__(self, result: Result, symbols: Iterable[Symbol], requires: Sequence[Claim]) -> None:
        self.result = result
        self.listed = dict.fromkeys(symbol.name for symbol in symbols)
        self.requires = requires
        # The nodes whose shapes are the exporter's record, which is assumed and not derived.
        self.recorded = {note.place.label for note in result.notes if note.code == "recorded_shape" and note.place}
        self.simplified = cache(lambda frame, dim: frame.scope.simplify(dim))
        self.extent = cache(lambda frame, dim: frame.scope.extent(dim))


class Comparison:
    """Each `_faults` method yields (the claim, what was found) for the claims that fail, and counts them all."""

    def __init__(self, statements: Statements) -> None:
        self.statements = statements
        self.claims = self.unchecked = 0
        self.observations: list[Observation] = []
        self._found: dict[tuple[str, str], Violation] = {}

    @property
    def violations(self) -> list[Violation]:
        """Those of the first kind that has any: facts rest on requirements, and both on assumptions."""
        for kind in ("assumption", "requirement", "fact"):
            if found := [violation for violation in self._found.values() if violation.kind == kind]:
                return found[:_MOST_VIOLATIONS]
        return []

    def inputs(self, root: Activation) -> None:
        """The inputs against their declared types."""
        for frame, name, seen in root.values:
            for _, found in self._value_faults(root, None, frame.values[name], seen):
                self._add("assumption", "", f"input {name!r} is {frame.values[name]}", found, root, frame.values[name])
                break

    def conditions(self, activation: Activation, claims: Iterable[Claim]) -> None:
        for claim in claims:
            # One that has a symbol of a body is held against each run of that body.
            if activation.sizes.knows(claim.condition.symbols):
                self.claims += 1
                if not holds(claim.condition, activation.sizes):
                    kind: Kind = claim.kind if claim.kind in ("requirement", "fact") else "assumption"
                    node, symbols = claim.place.label if claim.place else "", by_age(claim.condition.symbols)
                    found = " and ".join(f"{symbol} is {activation.sizes[symbol.name]}" for symbol in symbols)
                    self._add(kind, node, to_text(claim.condition), found, activation)

    def everything(self, root: Activation) -> None:
        self.conditions(root, self.statements.requires)
        self._activation(root)

    def _activation(self, activation: Activation) -> None:
        result = self.statements.result
        # A body's faults come first, since they are the likelier cause of what follows it.
        for child in activation.children:
            self._activation(child)
        for frame, name, seen in activation.values:
            claimed = frame.values[name]
            # A symbol is judged where it first shows, which puts a cause before its effects.
            for symbol in by_age(symbols_of(*dims_in(claimed))):
                self._symbol(activation, symbol)
            for claim, found in self._value_faults(activation, frame, claimed, seen):
                node = frame.graph.producer(name)
                label = frame.path + node.name if node else frame.owner.label if frame.owner else ""
                # A fault after the first may only be its effect.
                is_assumed = label in self.statements.recorded and all(
                    each.kind != "fact" for each in self._found.values()
                )
                text = f"{frame.path + name!r} {claim}" + ", as recorded" * is_assumed
                self._add("assumption" if is_assumed else "fact", label, text, found, activation, claimed)
                break
        for name in list(activation.sizes):
            self._symbol(activation, result.pool.symbols[name])
        for frame in activation.frames:
            self.conditions(activation, frame.claims)

    def _symbol(self, activation: Activation, symbol: Symbol) -> None:
        if symbol.name not in activation.sizes or symbol.name in activation.judged:
            return
        activation.judged.add(symbol.name)
        size, place = activation.sizes[symbol.name], self.statements.result.origins[symbol].place
        is_listed = symbol.name in self.statements.listed
        least, most = self.statements.extent(activation.frames[0], symbol.expr) if is_listed else (None, None)
        for low, high in ((symbol.lower, symbol.upper), (symbol.definition, symbol.definition), (least, most)):
            for bound in self._range_faults(activation.sizes, low, high, size, size):
                label = place.label if place else ""
                self._add("fact", label, f"{symbol} is {bound}", f"it is {size}", activation)
        if is_listed and symbol.kind in ("data", "unknown"):
            # The bounds that the verdict prints beside what was seen.
            bounds = symbol_bounds(self.statements.result.frame_of(symbol).scope, symbol)
            self.observations.append(Observation(symbol.name, size, *map(activation.sizes.of, bounds)))

    def _value_faults(
        self, activation: Activation, frame: Frame | None, claimed: Value, seen: Any
    ) -> Iterator[tuple[str, str]]:
        """With no `frame`, only the value as the rule left it is compared."""
        if isinstance(claimed, Optional):
            self.claims += claimed.present is not None
            if claimed.present is not None and claimed.present != (seen is not None):
                yield ("has a value", "it is empty") if claimed.present else ("is empty", "it has a value")
            elif seen is not None:
                yield from self._value_faults(activation, frame, claimed.value, seen)
        elif isinstance(claimed, Tensor) and isinstance(seen, Seen):
            if (case := activation.case_of(claimed)) is None:
                yield "has one of the listed ranks", "no case applies"
            else:
                yield from self._tensor_faults(activation.sizes, frame, case, seen)
        elif isinstance(claimed, SequenceValue) and isinstance(seen, list):
            yield from self._sequence_faults(activation.sizes, frame, claimed, seen)
        elif not (isinstance(seen, dict) if isinstance(claimed, Map) else claimed[:2] == (None, None)):
            yield f"is {claimed}", f"it is {_text(seen)}"

    def _tensor_faults(
        self, sizes: Bindings, frame: Frame | None, claimed: Tensor, seen: Seen
    ) -> Iterator[tuple[str, str]]:
        self.claims += (claimed.dtype is not None) + (claimed.dims is not None)
        if claimed.dtype not in (None, seen.dtype) or (claimed.dims is not None and claimed.rank != len(seen.shape)):
            yield f"is {claimed}", f"it is {seen}"
        for axis, (dim, size) in enumerate(zip(claimed.dims or (), seen.shape)):
            for fault in self._dim_faults(sizes, frame, dim, size):
                yield f"is {claimed}, so axis {axis} is {fault}", f"it is {seen}"
        for at, (element, number) in enumerate(zip(claimed.data or (), seen.data or ())):
            if isinstance(element, int | Expr):
                forms = {element: None, self.statements.simplified(frame, element) if frame else element: None}
                for fault in (
                    fault for form in forms for fault in self._range_faults(sizes, form, form, number, number)
                ):
                    yield f"has element {at} {fault}", f"it is {number}"
        if frame and claimed.span and seen.extremes:
            for fault in self._range_faults(sizes, claimed.span.low, claimed.span.high, *seen.extremes):
                yield f"has every element {fault}", "they run from {} to {}".format(*seen.extremes)

    def _sequence_faults(
        self, sizes: Bindings, frame: Frame | None, claimed: SequenceValue, seen: list[Any]
    ) -> Iterator[tuple[str, str]]:
        for fault in self._dim_faults(sizes, frame, claimed.length, len(seen)):
            yield f"has a length {fault}", f"it is {len(seen)}"
        for at, item in enumerate(seen):
            self.claims += 1
            if not isinstance(item, Seen):
                if claimed.dtype not in (None, "map"):
                    yield f"is a {claimed}", f"item {at} is {_text(item)}"
                continue
            if claimed.dtype not in (None, item.dtype) or (
                claimed.axes is not None and len(claimed.axes) != len(item.shape)
            ):
                yield f"is a {claimed}", f"item {at} is {item}"
            for axis, size in zip(claimed.axes or (), item.shape):
                for _ in self._range_faults(sizes, axis.low, axis.high, size, size):
                    yield f"is a {claimed}", f"item {at} is {item}"
            for tensor in (claimed.items or ())[at : at + 1]:
                for claim, found in self._tensor_faults(sizes, frame, tensor, item):
                    yield f"has an item {at} that {claim}", found
        for number, axis in enumerate(claimed.axes or ()):
            total = sum(item.shape[number] for item in seen)
            for fault in self._range_faults(sizes, axis.total, axis.total, total, total):
                yield f"has a sum over axis {number} {fault}", f"it is {total}"

    def _dim_faults(self, sizes: Bindings, frame: Frame | None, dim: Dim, size: int) -> Iterator[str]:
        if isinstance(dim, Expr) and not sizes.knows(dim.symbols):
            self.unchecked += 1
        yield from self._range_faults(sizes, dim, dim, size, size)
        if frame is not None and isinstance(dim, Expr):
            if (simple := self.statements.simplified(frame, dim)) != dim:
                yield from self._range_faults(sizes, simple, simple, size, size)
            yield from self._range_faults(sizes, None, self.statements.extent(frame, dim)[1], size, size)

    def _range_faults(self, sizes: Bindings, low: Dim | None, high: Dim | None, least: int, most: int) -> Iterator[str]:
        """The ends of `low..high` that `least..most` passes."""
        ends = [("equal to", low)] if low == high else [("at least", low), ("at most", high)]
        for relation, end in ends:
            if end is None or (isinstance(end, Expr) and not sizes.knows(end.symbols)):
                continue
            self.claims += 1
            limit = sizes.of(end)
            if limit is None:
                yield f"{relation} {to_text(end)}, which divides by zero"
            elif (least < limit and relation != "at most") or (most > limit and relation != "at least"):
                yield f"{relation} {to_text(end)}" + ("" if isinstance(end, int) else f" = {limit}")

    def _add(
        self, kind: Kind, node: str, claim: str, found: str, activation: Activation, value: Value | None = None
    ) -> None:
        if (node, claim) not in self._found:
            used = {symbol.name for symbol in symbols_of(*dims_in(value))} if value else set()
            shown = {
                name: size
                for name, symbol in self.statements.result.pool.symbols.items()
                if (name in used or (symbol.kind == "input" and name in self.statements.listed))
                and (size := activation.sizes.of(symbol.expr)) is not None
            }
            self._found[node, claim] = Violation(kind, node, claim, found, shown)


def _text(seen: Any) -> str:
    return {list: "a sequence", dict: "a map", type(None): "missing"}.get(type(seen)) or str(seen)
