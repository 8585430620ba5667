"""The constant that a requirement's number comes from."""

from __future__ import annotations

from symshape.engine.records import Claim
from symshape.errors import listed
from symshape.explain.probes import deciding_slots
from symshape.explain.tracing import Origin, Site, Tracer, operand_sites, site_of
from symshape.explain.wording import elements_text
from symshape.expr import Within
from symshape.expr.presentation import as_remainder


def pin_text(tracer: Tracer, claim: Claim) -> str:
    """For a requirement that holds input sizes to a number, or under one; otherwise nothing."""
    condition, place = claim.condition, claim.place
    if place is None or not isinstance(condition, Within) or not condition.high or as_remainder(condition.form):
        return ""
    if any(symbol.kind != "input" for symbol in condition.symbols):
        return ""
    numbers = [site_of(place, slot) for slot in deciding_slots(place, {symbol.name for symbol in condition.symbols})]
    constants = [site for site in numbers if tracer.is_stored(site)] or _behind(tracer, numbers)
    if not constants:
        # The number is inside a formula, such as the min(seq, 512) of a sliced table.
        formulas = [site for site in operand_sites(place) if site.symbols & condition.symbols]
        steps = [step for step in tracer.trace(map(tracer.origin, formulas)) if isinstance(step, Site)]
        read = [site for step in steps if step.place for site in operand_sites(step.place)]
        constants = [site for site in read if site.size == condition.high and tracer.is_stored(site)][:1]
    names = list(dict.fromkeys(constant_text(tracer, site) for site in constants))
    return f"{'pinned' if condition.low == condition.high else 'limited'} by {listed(names, 3)}" if names else ""


def constant_text(tracer: Tracer, site: Site) -> str:
    """`constant 'shape' = [1, 2048]`, for the stored tensor that a size was copied from."""
    origin = tracer.origin(site)
    while isinstance(origin, Site) and (sources := tracer.sources(origin)):
        origin = tracer.origin(sources[0])
    frame, name, _, _ = site = origin if isinstance(origin, Site) else site
    elements = elements_text(frame.scope, site.value)
    kind = "constant" if tracer.is_stored(site) else "input"
    return f"{kind} {frame.path + name!r}" + (f" = {elements}" if elements and site.element else f" ({site.value})")


def _behind(tracer: Tracer, numbers: list[Site]) -> list[Site]:
    """The constants, or failing those the static inputs, that computed numbers come from."""
    origins: list[Origin] = tracer.trace(map(tracer.origin, numbers))
    steps = [origin for origin in origins if isinstance(origin, Site)]
    stored = [source for step in steps for source in tracer.sources(step) if tracer.is_stored(source)]
    return stored or [step for step in steps if step.place is None]
