"""The conditions that a rewritten model rests on: all that was assumed, and what its removed nodes required."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import NamedTuple

import onnx_ir as ir

from symshape.errors import SymshapeError
from symshape.expr import Condition, Formula, Symbol, parse, substitute_condition, symbols_of, to_text
from symshape.expr.parser import Anchor
from symshape.ir import Stated
from symshape.result import Claim, Frame, Result
from symshape.result.anchors import anchors_of, resolved
from symshape.rewrite.facts import Facts
from symshape.rewrite.graphs import Editor

BY_USER = "assumed when it was rewritten"


class _Tracked(NamedTuple):
    """A condition with the value of each anchor, which it follows through renaming and replacement."""

    stated: Stated
    values: tuple[ir.Value | None, ...]


class Conditions:
    def __init__(self, editor: Editor, facts: Facts) -> None:
        """`facts` are those of the model as the user gave it."""
        self._editor = editor
        self._assumed: dict[Hashable, _Tracked] = {}
        self._required: dict[Hashable, _Tracked] = {}
        result = facts.result
        for stated in result.program.stated:
            _track(self._assumed, facts, stated)
        # An assumption such as `n == 4` erases its symbol, so only an analysis without it shows where `n` is.
        inputs = {symbol.name for symbol in result.symbols if symbol.kind == "input"}
        is_plain = all(formula.names <= inputs for formula in result.request.assumptions)
        free = result if is_plain else result.rerun(assumptions=())
        anchors = anchors_of(free.frames) if result.request.assumptions else {}
        for formula in result.request.assumptions:
            if (found := in_symbols(free, formula)) is not None and found[1] is not True:
                _track(self._assumed, facts, stated_at(anchors, found[1], BY_USER, True))
        self.add(facts)

    def add(self, facts: Facts) -> None:
        """What one more analysis assumes and requires."""
        result = facts.result
        ours = [claim for claim in result.assumes if claim.kind == "assumption"]
        anchors = anchors_of(result.frames) if ours or result.requires else {}
        for table, claims, verb in ((self._assumed, ours, "assumed"), (self._required, result.requires, "required")):
            for claim in claims:
                _track(table, facts, stated_at(anchors, claim.condition, _reason(claim, verb), claim.learned))

    def keep_lost_requirements(self, result: Result) -> bool:
        """Those that the model, whose analysis this is, no longer enforces. Says whether there were any."""
        enforced, paths = {to_text(claim.condition) for claim in result.requires}, self._paths()
        count = len(self._assumed)
        for key, tracked in self._required.items():
            formula = self._placed(tracked, paths).formula
            found = in_symbols(result, formula) if len(formula.anchors) == len(formula.names) else None
            if found is None:
                is_lost = formula.text not in enforced
            else:
                is_lost = not found[0].scope.proves(found[1]) and to_text(found[1]) not in enforced
            if is_lost:
                self._assumed.setdefault(key, tracked)
        return len(self._assumed) > count

    def forget(self, is_enforced: Callable[[Stated], bool]) -> None:
        """For when the values change their meaning. A condition that nothing enforces is then only shown."""
        paths, tracked = self._paths(), self._assumed.values()
        self._assumed, self._required = {}, {}
        for stated in (self._placed(each, paths) for each in tracked):
            if not is_enforced(stated):
                shown = stated._replace(formula=stated.formula._replace(anchors=()))
                self._assumed.setdefault(stated.formula.text, _Tracked(shown, ()))

    def listed(self) -> list[Stated]:
        paths = self._paths()
        return [self._placed(tracked, paths) for tracked in self._assumed.values()]

    def _placed(self, tracked: _Tracked, paths: dict[ir.Graph | None, str]) -> Stated:
        """An anchor whose value is gone is left out, and the condition is then only shown."""
        formula, anchors = tracked.stated.formula, []
        for anchor, value in zip(formula.anchors, tracked.values):
            while value is not None and not (value.graph in paths and _can_hold_an_anchor(value)):
                value = self._editor.successors.get(value)
            if value is not None:
                anchors.append(anchor._replace(value=f"{paths[value.graph]}{value.name}"))
        return tracked.stated._replace(formula=formula._replace(anchors=tuple(anchors)))

    def _paths(self) -> dict[ir.Graph | None, str]:
        """What goes before the names of each graph's values."""
        paths: dict[ir.Graph | None, str] = {self._editor.model.graph: ""}
        for node, bodies in self._editor.owners.items():
            paths |= {body: f"{paths[node.graph]}{node.name}/{role}/" for role, body in bodies.items()}
        return paths


def _can_hold_an_anchor(value: ir.Value) -> bool:
    return bool(value.name) and (value.is_graph_input() or value.producer() is not None)


def _track(table: dict[Hashable, _Tracked], facts: Facts, stated: Stated) -> None:
    values = tuple([facts.values.get(anchor.value) for anchor in stated.formula.anchors])
    table.setdefault((stated.formula.text, values), _Tracked(stated, values))


def stated_at(anchors: dict[Symbol, Anchor], condition: Condition, reason: str, learn: bool) -> Stated:
    while named := {s: s.definition for s in symbols_of(condition) if s.definition is not None and s not in anchors}:
        condition = substitute_condition(condition, named)
    found = sorted(anchors[symbol] for symbol in symbols_of(condition) if symbol in anchors)
    return Stated(parse(to_text(condition))._replace(anchors=tuple(found)), reason, learn)


def _reason(claim: Claim, verb: str) -> str:
    assert claim.place is not None
    where = f"{verb} at the original's {claim.place.node.operator.name} {claim.place.label!r}"
    return f"{where}: {claim.why}" if claim.why else where


def in_symbols(result: Result, formula: Formula) -> tuple[Frame, Condition] | None:
    """The formula in the result's symbols, with the outermost frame that sees all its anchors."""
    try:
        for frame in result.frames:
            if (found := resolved(frame, formula)) is not None:
                return frame, found.condition(result.pool.symbols)
    except SymshapeError:
        pass
    return None
