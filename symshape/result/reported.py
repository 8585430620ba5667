"""Choosing the symbols and conditions that are worth reporting, out of all that an inference recorded."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING

from symshape.expr import Dim, Expr, Predicate, Symbol, Within, all_of, by_age, symbols_of
from symshape.ir import Tensor, Value
from symshape.ir.values import dims_in, tensors_in
from symshape.result.frames import Frame
from symshape.result.records import Claim
from symshape.solver import Scope, restate

if TYPE_CHECKING:
    from symshape.result.outcome import Result


def assumptions(root: Frame) -> list[Claim]:
    """Only a stricter limit makes one of ours needless: a later requirement may itself rest on it."""
    claims = [claim for claim in root.claims if claim.kind in ("user", "model", "assumption")]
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


def requirements(root: Frame) -> list[Claim]:
    """Stated simply, without those that others imply. One from a node that may not run stands as it is."""
    required = [claim for claim in root.claims if claim.kind == "requirement" and claim.learned]
    given = [claim.condition for claim in root.claims if claim.kind in ("user", "model", "fact") and claim.learned]
    stated = restate(root.scope.pool, given, [claim.condition for claim in required])
    found = {c: required[at]._replace(condition=c) for c, at in stated if isinstance(c, Predicate)}
    for claim in root.claims:
        if claim.kind == "requirement" and not claim.learned and not root.scope.proves(claim.condition):
            found.setdefault(claim.condition, claim)
    return list(found.values())


def facts(root: Frame, listed: frozenset[Symbol]) -> list[Claim]:
    """Those on reported symbols. A sum that covers its whole makes the partial sums before it needless."""
    kept, knowing, last = list[Claim](), cache(_knowing), None
    for claim in reversed(root.claims):
        if claim.kind == "fact" and (fact := claim.condition).symbols <= listed:
            wider = (later.condition for later in kept[-4:] if fact.symbols < later.condition.symbols)
            follows = last is not None and fact.symbols < last.symbols and _by_difference(last, fact)
            if not (follows or any(_by_difference(c, fact) or knowing(c).proves(fact) for c in wider)):
                kept.append(claim)
            last = fact
    return kept[::-1]


def symbols(result: Result) -> list[Symbol]:
    """Oldest first: each dim of an input, each count, and whatever a shape, a condition or a symbol uses."""
    origins = result.origins
    used = {symbol for symbol, origin in origins.items() if origin.input and not origin.element}
    if len(used) < len(origins):
        for frame in result.frames:
            values = {id(value): value for value in frame.values.values() if value}.values()
            dims = {dim for value in values for dim in _dims_in_every_case(value)}
            elements = {e for x in values if isinstance(x, Tensor) for e in x.data or () if isinstance(e, Expr)}
            used.update(s for s in symbols_of(*elements) if not origins[s].element and s.definition is None)
            used.update(symbols_of(*dims, *map(frame.scope.simplify, dims)))
        used.update(symbols_of(*[claim.condition for claim in (*result.assumes, *result.requires)]))
        for symbol in reversed(list(origins)):
            if symbol in used:
                used.update(symbols_of(symbol.lower, symbol.upper, symbol.definition))
    return by_age(used)


def symbol_bounds(scope: Scope, symbol: Symbol) -> tuple[Dim | None, Dim | None]:
    """Its own bounds where they are formulas, and otherwise the best numbers known."""
    formulas = symbol.lower is not symbol.definition
    low, high = (
        scope.simplify(end) if formulas and isinstance(end, Expr) else None for end in (symbol.lower, symbol.upper)
    )
    return (
        low if isinstance(low, Expr) and symbol not in low.symbols else scope.least(symbol.expr),
        high if isinstance(high, Expr) and symbol not in high.symbols else scope.most(symbol.expr),
    )


def reported_element(frame: Frame, element: Expr, listed: frozenset[Symbol], *, simplified: bool = True) -> Dim | None:
    """None if it needs a symbol that is not reported."""
    older = frame.confirmed.get(element.atom) if isinstance(element.atom, Symbol) else None
    if isinstance(older, Expr) and element.top not in listed:
        element = older
    # A symbol stays where it was born, even if a requirement has fixed it since: a reader binds it there.
    is_listed = isinstance(element.atom, Symbol) and element.top in listed and element.top.kind != "input"
    shown = element if is_listed or not simplified else frame.scope.simplify(element)
    return shown if isinstance(shown, int) or shown.symbols <= listed else None


def _dims_in_every_case(value: Value) -> Iterable[Dim]:
    if not isinstance(value, Tensor):
        return dims_in(value)
    return [dim for x in tensors_in(value) for dim in x.dims or ()] if value.cases else value.dims or ()


def _by_difference(premise: Predicate, claim: Predicate) -> bool:
    """Whether the claim only leaves out terms that cannot be negative: `a + b <= n` gives `a <= n`."""
    if not (isinstance(premise, Within) and isinstance(claim, Within)) or claim.low is not None:
        return False
    least = Scope(claim.pool).bare().interval(premise.form - claim.form)[0]
    return premise.high is not None and claim.high is not None and least >= premise.high - claim.high


def _knowing(premise: Predicate) -> Scope:
    scope = Scope(premise.pool)
    scope.learn(premise, substituting=False)
    return scope
