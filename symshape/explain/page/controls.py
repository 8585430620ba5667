"""The sizes that a reader of the page can set, and the conditions that they must meet."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from symshape.check.admission import admit, scope_at
from symshape.explain.accepted import accepted_extent, accepted_text
from symshape.explain.blame import advice_for, culprits
from symshape.explain.escaping import printable
from symshape.explain.page.formulas import FormulaTable
from symshape.explain.wording import credit, node_text, origin_text, range_text
from symshape.expr import Condition, Symbol, Within, all_of, by_age, le, symbols_of
from symshape.expr.readable import readable
from symshape.memory.planner import Planner
from symshape.memory.symbols import iteration_of
from symshape.result import Frame
from symshape.solver import lower_bound, upper_bound
from symshape.solver.search import nearest_sizes, tight_extent

# Where a size has no bound, its control starts near this.
_EXAMPLE = 32


class Controls:
    """One for each input size, each size from data that the inputs do not bound, and each other size in `given`."""

    def __init__(self, planner: Planner, given: Mapping[str, int] | None) -> None:
        self._result = result = planner.result
        asked = admit(result, given) if given else {}
        self.symbols = [symbol for symbol in result.symbols if self._is_free(symbol)]
        self.formulas = FormulaTable(result.root.scope, self.symbols)
        for symbol in by_age(result.pool.symbols[name] for name in asked):
            if not self.formulas.decides(symbol.expr):
                pinned = self._pinned_by(symbol, asked)
                asked = asked | {each.name: size for each, size in pinned.items()}
                self.symbols += pinned
                self.formulas = FormulaTable(result.root.scope, self.symbols)
        starts = asked or _sizes_of_the_peak(planner)
        sizes = {s.name: starts[s.name] if s.name in starts else self._default(s) for s in self.symbols}
        self.sizes = self._admitted(sizes, asked)

    def entries(self) -> list[dict[str, Any]]:
        unbounded = culprits(self._result)
        return [self._entry(symbol, symbol in unbounded) for symbol in self.symbols]

    def conditions(self) -> list[dict[str, Any]]:
        """Each with the controls that it depends on. One that is `implied` is told only if no other is broken."""
        result, formulas = self._result, self.formulas
        claims = [c for c in (*result.assumes, *result.requires, *result.facts) if formulas.decides(c.condition)]
        stated = {claim.condition: f"{readable(claim.condition)}, {credit(result, claim)}" for claim in claims}
        return [
            {
                "formula": formulas.condition(condition),
                "text": printable(text),
                "controls": formulas.controls_of(condition),
                "isImplied": condition not in stated,
            }
            for condition, text in (dict(self._implied()) | stated).items()
            if condition is not True
        ]

    def runs(self, frame: Frame) -> int:
        """The row of a condition without which the frame's graph does not run."""
        everywhere = set(self._result.root.scope.known)
        known: list[Condition] = [c for c in frame.scope.known if c not in everywhere and self.formulas.decides(c)]
        iterations = filter(None, map(iteration_of, frame.lineage()))
        return self.formulas.condition(all_of(*known, *map(self._has_room, iterations)))

    def _is_free(self, symbol: Symbol) -> bool:
        root = self._result.root
        if self._result.frame_of(symbol) is not root or root.scope.simplify(symbol.expr) is not symbol.expr:
            return False
        if symbol.kind == "data" and symbol.upper is None:
            return not symbols_of(upper_bound(root.scope, symbol.expr, lambda other: other.age >= symbol.age))
        return symbol.kind == "input"

    def _pinned_by(self, symbol: Symbol, sizes: Mapping[str, int]) -> dict[Symbol, int]:
        """The symbols in which the shapes spell this one, if the sizes fix them; or else the symbol itself."""
        root = self._result.root
        scope = scope_at(root, sizes)
        used = by_age(s for s in symbols_of(root.scope.simplify(symbol.expr)) if not self.formulas.decides(s.expr))
        extents = {each: tight_extent(scope, each.expr) for each in used}
        fixed = {each: low for each, (low, high) in extents.items() if low is not None and low == high}
        return fixed if len(fixed) == len(used) else {symbol: sizes[symbol.name]}

    def _default(self, symbol: Symbol) -> int:
        """The greatest admitted size. Failing that, a size that the model looks for, as in `sr == 16000`, or any."""
        least, most = accepted_extent(self._result, symbol)
        if most is not None:
            return most
        frames = self._result.frames if self._result.origins[symbol].element else ()
        tests = (c for frame in frames for c in frame.scope.known if isinstance(c, Within) and c.form is symbol.expr)
        return next((c.low for c in tests if c.low and c.low == c.high), max(least or 0, _EXAMPLE))

    def _admitted(self, sizes: dict[str, int], asked: Mapping[str, int]) -> dict[str, int]:
        """The sizes, with those that nobody asked for moved to where the model runs."""
        result = self._result
        values = {s.name: sizes[s.name] for s in self.symbols if s.kind == "input" and result.origins[s].element}
        # The value of an input, such as a sample rate, is the last thing to move.
        for kept in (values | dict(asked), asked):
            scope = scope_at(result.root, kept)
            if all(scope.learn(claim.condition) for claim in result.requires if not claim.learned) and scope.feasible:
                others = {name: size for name, size in sizes.items() if name not in kept}
                return sizes | next(iter(nearest_sizes(scope, others) if others else ()), {})
        return sizes

    def _entry(self, symbol: Symbol, needs_bound: bool) -> dict[str, Any]:
        result = self._result
        origin, (least, most) = result.origins[symbol], accepted_extent(result, symbol)
        where = f"{node_text(origin.place)}: " if origin.place else ""
        return {
            "name": symbol.name,
            "least": None if least is None else str(least),
            "most": None if most is None else str(most),
            "size": str(self.sizes[symbol.name]),
            "accepts": accepted_text(result, symbol),
            "origin": printable(where + origin_text(symbol, origin)),
            "isInput": symbol.kind == "input",
            "isExample": most is None and (needs_bound or symbol.kind != "input"),
            "advice": advice_for(result, [symbol]),
        }

    def _implied(self) -> Iterator[tuple[Condition, str]]:
        """Each size from data has to lie between its bounds, whether or not a control sets it."""
        for symbol in self._result.symbols:
            frame = self._result.frame_of(symbol)
            if symbol.kind != "input" and (frame is self._result.root or symbol in self.symbols):
                yield self._has_room(symbol), range_text(frame.scope, symbol)

    def _has_room(self, symbol: Symbol) -> Condition:
        def is_open(other: Symbol) -> bool:
            return other is symbol or not self.formulas.decides(other.expr)

        scope = self._result.frame_of(symbol).scope
        own = symbol.expr if self.formulas.decides(symbol.expr) else None
        lows = (lower_bound(scope, symbol.expr, is_open), scope.least(symbol.expr))
        highs = (upper_bound(scope, symbol.expr, is_open), scope.most(symbol.expr))
        pairs = [(low, high) for low in (*lows, own) for high in (*highs, own)]
        return all_of(*[le(low, high) for low, high in pairs if low is not None and high is not None])


def _sizes_of_the_peak(planner: Planner) -> dict[str, int]:
    """Those that bring the most memory alive, if there are such. They need not each be the greatest."""
    worst = planner.worst_sizes or {}
    return {s.name: worst[s.name] for s in symbols_of(planner.peak.formula_at_node) if s.name in worst}
