"""Saying why a graph cannot run: the node, its operands, the condition, where that came from, and the way out."""

from __future__ import annotations

from symshape.check.admission import given_claims, sizes_text
from symshape.errors import SymshapeError, listed
from symshape.explain.constants import limit_text
from symshape.explain.derivation import step_rows
from symshape.explain.document import Section, as_text
from symshape.explain.escaping import printable
from symshape.explain.steps import Narrator
from symshape.explain.wording import Audience, credit, node_text, operands_text, source_remarks
from symshape.expr import Condition, Predicate, all_of, symbols_of
from symshape.expr.readable import readable
from symshape.result import Claim, Failure, Place, Result
from symshape.result.provenance import Site, operand_sites
from symshape.solver import Scope, restate
from symshape.solver.search import clash, nearest_sizes, witness

_MOST_STEPS = 6


def diagnosis(failure: Failure) -> str:
    """A fuller message for the failure.

    Fixed sizes have become numbers by the time a node fails, so the graph is inferred again without the user's
    assumptions, which shows the condition in their own symbols.
    """
    result = failure.place.frame.result
    if result.request.assumptions:
        try:
            free = result.rerun(assumptions=())
        except Failure as other:
            return _at_every_size(other)
        except SymshapeError:
            return _at_every_size(failure)
        if (message := _at_given_sizes(failure, free)) is not None:
            return message
    return _at_every_size(failure)


def _at_given_sizes(failure: Failure, free: Result) -> str | None:
    given = given_claims(failure.place.frame.result, free)
    known = [claim for claim in free.root.claims if claim.learned and claim.kind != "assumption"]
    claims = [*given, *known]
    involved = [claims[at] for at in clash(free.pool, [claim.condition for claim in claims])]
    blamed = [claim for claim in involved if claim.kind == "user"]
    required = [claim for claim in involved if claim.kind == "requirement"]
    if not (blamed and required and (place := required[-1].place)):
        return None
    *others, needed = required
    narrator = Narrator(free, Audience())
    if not all(narrator.tidy.child().learn(claim.condition) for claim in blamed):
        narrator.tidy = Scope(free.pool)
    texts = list(dict.fromkeys(claim.why for claim in blamed))
    verb = f"{'was' if len(texts) == 1 else 'were'} {'given' if free.request.command_line else 'assumed'}"
    lines = [
        needed.why,
        f"it needs {narrator.audience.clipped(readable(_broken_part(needed, involved)))}, but {listed(texts)} {verb}",
        *[f"and {readable(claim.condition)} is {credit(free, claim)}" for claim in others],
        limit_text(narrator.provenance, needed),
        _nearest(free, given, blamed),
    ]
    sites = [site for site in operand_sites(place) if site.symbols & needed.condition.symbols]
    return _message(narrator, place, lines, sites)


def _at_every_size(failure: Failure) -> str:
    place, condition = failure.place, failure.condition
    result = place.frame.result
    narrator = Narrator(result, Audience())
    lines, sites = [failure.why], operand_sites(place)
    if isinstance(condition, Predicate):
        earlier = [claim for frame in place.frame.lineage() for claim in frame.claims if claim.learned]
        found = clash(result.pool, [condition, *[claim.condition for claim in earlier]])
        against = [f"{readable(earlier[at - 1].condition)} ({credit(result, earlier[at - 1])})" for at in found if at]
        outcome = f"but that clashes with {listed(against)}" if against else "which never holds"
        lines.append(f"it needs {narrator.audience.clipped(readable(condition))}, {outcome}")
        sites = [site for site in sites if site.symbols & condition.symbols]
    else:
        sites = operand_sites(place, result.provenance.application(place).clashing)
    return _message(narrator, place, lines, sites)


def _broken_part(needed: Claim, involved: list[Claim]) -> Condition:
    """The requirement stated simply, without the parts of it that the other claims can live with."""
    pool = needed.condition.pool
    others = [claim.condition for claim in involved if claim is not needed]
    parts = [condition for condition, _ in restate(pool, [], [needed.condition])]
    broken = [parts[at - len(others)] for at in clash(pool, [*others, *parts]) if at >= len(others)]
    return all_of(*broken) if broken else needed.condition


def _nearest(free: Result, given: list[Claim], blamed: list[Claim]) -> str:
    """The sizes that run, nearest to the least that the assumptions to blame allow."""
    names = {symbol.name for symbol in symbols_of(*[claim.condition for claim in blamed])}
    wanted, running = Scope(free.pool), free.root.scope.child()
    for claim in given:
        wanted.learn(claim.condition)
        is_apart = names.isdisjoint(symbol.name for symbol in claim.condition.symbols)
        if is_apart and running.child().learn(claim.condition):
            running.learn(claim.condition)
    sizes = {name: size for name, size in (witness(wanted) or {}).items() if name in names}
    nearest = [f"({sizes_text(s)})" if len(s) > 1 else sizes_text(s) for s in nearest_sizes(running, sizes)]
    if len(nearest) == 1 and len(sizes) == 1:
        return f"the nearest size that runs is {nearest[0]}"
    return f"the nearest sizes that run are {listed(nearest)}" if nearest else ""


def _message(narrator: Narrator, place: Place, lines: list[str], sites: list[Site]) -> str:
    operands = operands_text(narrator.tidy, place)
    headline = f"{node_text(place)} cannot run" + (f" on {operands}" if operands else "")
    message = "\n  ".join(
        map(printable, [narrator.audience.clipped(headline, 3), *source_remarks(place), *filter(None, lines)])
    )
    steps = narrator.steps_behind(sites)[:_MOST_STEPS]
    if not steps:
        return message
    story = as_text([Section("where", step_rows(steps, narrator.audience))])
    return "\n  ".join([message, *story.split("\n")])
