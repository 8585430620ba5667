"""Putting each origin of a size into words: what the node did, and where each bound came from."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache, cached_property
from math import inf
from typing import NamedTuple

from symshape.explain.accepted import accepted_extent
from symshape.explain.blame import advice_for, culprits, unbounded_trail, unknown_symbols
from symshape.explain.constants import constant_text
from symshape.explain.operands import application_text, size_text
from symshape.explain.wording import Audience, credit, joined_text, node_text, origin_text, range_text, source_remarks
from symshape.expr import Expr, Symbol, by_age, ge
from symshape.expr.readable import readable
from symshape.result import Claim, Place, Result
from symshape.result.provenance import Cause, Site
from symshape.solver import Scope

_MOST_REMARKS = 4
_MOST_CLAIMS_TRIED = 6


class Step(NamedTuple):
    size: str
    kind: str  # "computed", "constant", or one of the kinds of symbol.
    reason: str
    remarks: tuple[str, ...] = ()  # Its bounds and what else is known of it, each with its source.
    place: Place | None = None
    operation: str = ""  # The reason with the operator in place of the node.

    @property
    def details(self) -> tuple[str, ...]:
        return *source_remarks(self.place), *self.remarks

    @property
    def action(self) -> tuple[str, str]:
        """Equal for nodes that do the same to the same size, as those on parallel branches do."""
        return self.size, self.operation or self.reason


class Narrator:
    def __init__(self, result: Result, audience: Audience) -> None:
        self.result = result
        self.audience = audience
        self.provenance = result.provenance
        self._bare = Scope(result.pool)  # Knows each symbol's own bounds, and nothing more.
        self.step = cache(self._step)

    @cached_property
    def tidy(self) -> Scope:
        """The scope in which steps are shown. It knows only the least size of each input dim.

        That simplifies `max(H//2, 1)`, but leaves `4*(H//4)` as it is, where a requirement would turn it into `H`.
        """
        scope = Scope(self.result.pool)
        for symbol, origin in self.result.origins.items():
            if origin.input and not origin.element and (least := accepted_extent(self.result, symbol)[0]):
                scope.learn(ge(symbol.expr, least))
        return scope

    def steps(self, starts: Iterable[Cause]) -> list[Step]:
        return _without_repeats(map(self.step, self.provenance.trace(starts)))

    def steps_behind(self, sites: list[Site]) -> list[Step]:
        """The steps that made these sizes, with no word on bounds. This works on a run that failed, too."""
        origins = self.provenance.trace(map(self.provenance.cause, sites))
        born = [
            Step(s.name, s.kind, self._symbol_text(s)) for s in origins if isinstance(s, Symbol) and s.kind != "input"
        ]
        return _without_repeats([*[self._site(origin) for origin in origins if isinstance(origin, Site)], *born])

    def claims_on(self, symbol: Symbol) -> list[Claim]:
        return self._claims.get(symbol, [])

    @cached_property
    def _claims(self) -> dict[Symbol, list[Claim]]:
        found: dict[Symbol, list[Claim]] = {}
        result = self.result
        given = [claim for claim in result.assumes if claim.place is None]
        ours = [claim for claim in result.assumes if claim.place]
        for claim in (*given, *result.requires, *result.facts, *ours):
            for symbol in claim.condition.symbols:
                found.setdefault(symbol, []).append(claim)
        return found

    def _step(self, cause: Cause) -> Step:
        if isinstance(cause, Symbol):
            return self._symbol(cause)
        return self._site(cause)._replace(remarks=self._simplification(cause))

    def _site(self, site: Site) -> Step:
        place, size = site.place, site.size
        text = "the rank" if size is None else size_text(self.tidy, size)
        if place is None:
            return self._declared(site, text)
        sources = self.provenance.sources(site)
        if size is None:
            notes = [note.message for note in place.frame.notes if note.place == place]
            return Step(text, "unknown", f"{node_text(place)}: {notes[0] if notes else 'it is not fixed'}", (), place)
        if len(sources) == 1 and sources[0].size == size and self.provenance.is_stored(sources[0]):
            kind, how = "constant", f" takes it from {constant_text(self.provenance, sources[0])}"
        else:
            kind, how = "computed", application_text(self.tidy, site, place, sources)
        return Step(text, kind, node_text(place) + how, (), place, place.node.operator.name + how)

    def _declared(self, site: Site, text: str) -> Step:
        name = site.frame.path + site.name
        if site.size is None:
            return Step(text, "unknown", f"input {name!r} declares no shape")
        part = f"{'element' if site.element else 'axis'} {site.at}"
        if self.provenance.is_stored(site):
            return Step(text, "constant", f"{part} of constant {name!r}")
        return Step(text, "input", f"{part} of input {name!r}, as declared")

    def _symbol_text(self, symbol: Symbol) -> str:
        origin = self.result.origins[symbol]
        if origin.place is None:
            return origin_text(symbol, origin)
        verb = "named" if symbol.kind == "defined" else "born"
        bounds = "" if symbol.lower is None and symbol.upper is None else f", so {range_text(self._bare, symbol)}"
        return f"{verb} at {node_text(origin.place)}: {origin_text(symbol, origin)}{bounds}"

    def _symbol(self, symbol: Symbol) -> Step:
        result, audience = self.result, self.audience
        by_source: dict[str, list[Claim]] = {}
        for claim in self.claims_on(symbol):
            # Of an input size, tell only what relates it to other input sizes.
            if symbol.kind != "input" or all(other.kind == "input" for other in claim.condition.symbols):
                by_source.setdefault(credit(result, claim), []).append(claim)
        remarks = [f"{joined_text(each)}, {source}" for source, each in by_source.items()]
        if len(remarks) > _MOST_REMARKS + 1 and not audience.everything:
            remarks[_MOST_REMARKS:] = [audience.omission(len(remarks) - _MOST_REMARKS).text]
        origin, reason = result.origins[symbol], self._symbol_text(symbol)
        is_open = result.frame_of(symbol).scope.interval(symbol.expr)[1] == inf
        remarks += unbounded_trail(result, symbol) if is_open else []
        if is_open and symbol in self._culprits:
            advice = f"no upper bound (pass {advice_for(result, [symbol])})"
            reason, remarks = (reason, [*remarks, advice]) if origin.place else (f"{reason}; {advice}", remarks)
        return Step(symbol.name, symbol.kind, reason, tuple(remarks), origin.place)

    @cached_property
    def _culprits(self) -> set[Symbol]:
        return set(culprits(self.result)) - unknown_symbols(self.result)

    def _simplification(self, site: Site) -> tuple[str, ...]:
        """What the size comes to in the end, and the condition that makes it so."""
        size = site.size
        if not isinstance(size, Expr) or (simple := site.frame.scope.simplify(size)) == self.tidy.simplify(size):
            return ()
        claims = [claim for symbol in by_age(size.symbols) for claim in self.claims_on(symbol) if claim.learned]
        for claim in claims[:_MOST_CLAIMS_TRIED]:
            if self.tidy.supposing(claim.condition).simplify(size) == simple:
                return (f"that is {readable(simple)}, since {readable(claim.condition)}",)
        return (f"that is {readable(simple)} at the sizes that run",)


def _without_repeats(steps: Iterable[Step]) -> list[Step]:
    """The last of equal steps is kept, so that each still follows all that it causes."""
    told: dict[tuple[str, str], Step] = {}
    for step in steps:
        told.pop(step.action, None)
        told[step.action] = step
    return list(told.values())
