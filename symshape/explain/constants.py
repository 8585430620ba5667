"""The constant that a requirement's number comes from."""

from __future__ import annotations

from symshape.errors import listed
from symshape.explain.wording import elements_text
from symshape.expr import Within
from symshape.expr.presentation import as_remainder
from symshape.result import Claim
from symshape.result.provenance import Provenance, Site, operand_sites


def limit_text(provenance: Provenance, claim: Claim) -> str:
    """For a requirement that holds input sizes to a number, or under one; otherwise nothing."""
    condition, place = claim.condition, claim.place
    if place is None or not isinstance(condition, Within) or not condition.high or as_remainder(condition.form):
        return ""
    if any(symbol.kind != "input" for symbol in condition.symbols):
        return ""
    required = provenance.application(place).required
    numbers = operand_sites(place, [each for symbol in condition.symbols for each in required.get(symbol.name, ())])
    constants = [site for site in numbers if provenance.is_stored(site)] or _constants_behind(provenance, numbers)
    if not constants:
        # The number is inside a formula, such as the min(seq, 512) of a sliced table.
        steps = _steps(provenance, [site for site in operand_sites(place) if site.symbols & condition.symbols])
        read = [site for step in steps if step.place for site in operand_sites(step.place)]
        constants = [site for site in read if site.size == condition.high and provenance.is_stored(site)][:1]
    names = list(dict.fromkeys(constant_text(provenance, site) for site in constants))
    return f"{'pinned' if condition.low == condition.high else 'limited'} by {listed(names, 3)}" if names else ""


def constant_text(provenance: Provenance, site: Site) -> str:
    """`constant 'shape' = [1, 2048]`, for the stored tensor that a size was copied from."""
    cause = provenance.cause(site)
    while isinstance(cause, Site) and (sources := provenance.sources(cause)):
        cause = provenance.cause(sources[0])
    frame, name, _, _ = site = cause if isinstance(cause, Site) else site
    elements = elements_text(frame.scope, site.value)
    kind = "constant" if provenance.is_stored(site) else "input"
    return f"{kind} {frame.path + name!r}" + (f" = {elements}" if elements and site.element else f" ({site.value})")


def _constants_behind(provenance: Provenance, numbers: list[Site]) -> list[Site]:
    """The constants, or failing those the static inputs, that computed numbers come from."""
    steps = _steps(provenance, numbers)
    stored = [source for step in steps for source in provenance.sources(step) if provenance.is_stored(source)]
    return stored or [step for step in steps if step.place is None]


def _steps(provenance: Provenance, sites: list[Site]) -> list[Site]:
    return [step for step in provenance.trace(map(provenance.cause, sites)) if isinstance(step, Site)]
