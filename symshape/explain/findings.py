"""The symbols, conditions and notes of a run that are worth reporting."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, cached_property

from symshape.engine.frame import Frame, Run
from symshape.engine.records import Claim, Note
from symshape.explain.declared import contradictions
from symshape.expr import Expr, Predicate, Symbol, Within, all_of, by_age, symbols_of
from symshape.ir import Tensor, Value
from symshape.ir.values import dims_in
from symshape.solver import Scope, restate


class Findings:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.frames = [frame for frame in run.root.family() if frame.reported]

    def values(self) -> Iterator[tuple[str, Frame, Value]]:
        """Every input and node output under its path, as the rules left it; `frame.scope` simplifies it."""
        for frame in self.frames:
            constants = frame.graph.constants
            yield from (
                (frame.path + name, frame, v) for name, v in frame.values.items() if name and name not in constants
            )

    @cached_property
    def assumes(self) -> list[Claim]:
        """Only a stricter limit makes one of ours needless: a later requirement may itself rest on it."""
        claims = [claim for claim in self.run.root.claims if claim.kind in ("user", "model", "assumption")]
        found = {claim.condition: claim for claim in reversed(claims)}
        strictest: dict[Expr, Predicate] = {}
        for limit in [c for c, claim in found.items() if claim.kind == "assumption" and not claim.learned]:
            if isinstance(limit, Within) and (other := strictest.setdefault(limit.form, limit)) is not limit:
                if (both := all_of(limit, other)) is limit:
                    del found[other]
                    strictest[limit.form] = limit
                elif both is other:
                    del found[limit]
        return [claim for claim in claims if found.get(claim.condition) is claim]

    @cached_property
    def requires(self) -> list[Claim]:
        """Stated simply, without those that others imply. One from a node that may not run stands as it is."""
        claims = self.run.root.claims
        required = [claim for claim in claims if claim.kind == "requirement" and claim.learned]
        given = [claim.condition for claim in claims if claim.kind in ("user", "model", "fact") and claim.learned]
        stated = restate(self.run.pool, given, [claim.condition for claim in required])
        found = {c: required[at]._replace(condition=c) for c, at in stated if isinstance(c, Predicate)}
        for claim in claims:
            if claim.kind == "requirement" and not claim.learned and not self.run.root.scope.proves(claim.condition):
                found.setdefault(claim.condition, claim)
        return list(found.values())

    @cached_property
    def facts(self) -> list[Claim]:
        """Those on reported symbols. A sum that covers its whole makes the partial sums before it needless."""
        listed, kept = set(self.symbols), list[Claim]()
        knowing = cache(_knowing)
        for claim in reversed(self.run.root.claims):
            if claim.kind == "fact" and claim.condition.symbols <= listed:
                wider = (later for later in kept[-4:] if claim.condition.symbols < later.condition.symbols)
                if not any(knowing(later.condition).proves(claim.condition) for later in wider):
                    kept.append(claim)
        return kept[::-1]

    @cached_property
    def notes(self) -> list[Note]:
        return [*[note for frame in self.run.root.family() for note in frame.notes], *contradictions(self.frames)]

    @cached_property
    def symbols(self) -> list[Symbol]:
        """Oldest first: each dim of an input, each count, and whatever a shape, a condition or a symbol uses."""
        origins = self.run.origins
        used = {symbol for symbol, origin in origins.items() if origin.input and not origin.element}
        if len(used) < len(origins):
            for frame in self.frames:
                values = set(frame.values.values())
                dims = {dim for value in values if value for dim in _sizes_in(value)}
                elements = {e for x in values if isinstance(x, Tensor) for e in x.data or () if isinstance(e, Expr)}
                used.update(s for s in symbols_of(*elements) if not origins[s].element and s.definition is None)
                used.update(symbols_of(*dims, *map(frame.scope.simplify, dims)))
            used.update(symbols_of(*[claim.condition for claim in (*self.assumes, *self.requires)]))
            for symbol in reversed(origins):
                if symbol in used:
                    used.update(symbols_of(symbol.lower, symbol.upper, symbol.definition))
        return by_age(used)

    def frame_of(self, symbol: Symbol) -> Frame:
        """The frame whose scope knows most about the symbol, of what is true whenever a reader can tell its size."""
        place = self.run.origins[symbol].place
        frame = place.frame if place else self.run.root
        while symbol.definition is not None and frame.owner and frame.shows_outside(symbol.expr):
            frame = frame.owner.frame
        return frame


def _sizes_in(value: Value) -> Iterator[Expr]:
    cases = value.cases or () if isinstance(value, Tensor) else ()
    return (dim for each in (value, *[case for _, case in cases]) for dim in dims_in(each) if isinstance(dim, Expr))


def _knowing(premise: Predicate) -> Scope:
    scope = Scope(premise.pool)
    scope.learn(premise, substituting=False)
    return scope
