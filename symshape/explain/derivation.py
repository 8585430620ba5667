"""Why a value has its shape, a symbol its bounds, or the model a requirement."""

from __future__ import annotations

from collections.abc import Iterable
from copy import deepcopy
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from symshape.errors import SymshapeError, listed, suggestion
from symshape.explain.accepted import accepted_text, merging_text
from symshape.explain.constants import limit_text
from symshape.explain.document import Row, Section, as_text
from symshape.explain.steps import Narrator, Step
from symshape.explain.wording import Audience, node_text, operands_text, range_text, source_remarks, value_row
from symshape.expr import Symbol, parse, to_text
from symshape.expr.readable import readable
from symshape.ir import Value
from symshape.result import Claim, Frame, Place, Result
from symshape.result.provenance import Cause, operand_sites, sites_of

_MOST_SUBJECTS = 10
_MOST_REQUIREMENTS = 4
_MOST_COMPUTED = 14
_MOST_STEPS = 30


class Derivation(NamedTuple):
    subject: str
    kind: str  # "value", "symbol" or "requirement"
    headline: str
    remarks: tuple[str, ...]
    steps: list[Step]

    def to_dict(self) -> dict[str, Any]:
        return self._asdict() | {"remarks": list(self.remarks), "steps": [_step_dict(step) for step in self.steps]}


class Why(str):
    """The answer of `Analysis.why`: text to read, with the same as data in `to_dict`."""

    _entries: list[dict[str, Any]]

    def to_dict(self) -> dict[str, Any]:
        """Every step, those folded in the text included, ready for `json.dump`."""
        return {"why": deepcopy(self._entries)}

    def __repr__(self) -> str:
        return str(self)


def why(result: Result, subjects: Iterable[str]) -> Why:
    derivations = derive(result, Audience(), subjects)
    text = Why(as_text(sections_of(derivations, Audience())))
    text._entries = [each.to_dict() for each in derivations]
    return text


def derive(result: Result, audience: Audience, subjects: Iterable[str]) -> list[Derivation]:
    """A subject is a value, a symbol, a node, a glob over values, or a requirement."""
    narrator = Narrator(result, audience)
    found = (each for subject in subjects for each in _derive(narrator, subject))
    return list({(each.kind, each.subject): each for each in found}.values())


def _derive(narrator: Narrator, subject: str) -> list[Derivation]:
    result, values = narrator.result, narrator.result.by_path
    symbols = {symbol.name: symbol for symbol in result.symbols}
    found = [of_value(narrator, subject, *values[subject])] if subject in values else []
    if subject in symbols:
        found += of_symbol(narrator, symbols[subject])
    if found:
        return found
    nodes = {frame.path + node.name: Place(frame, node) for frame in result.frames for node in frame.graph.nodes}
    if (place := nodes.get(subject)) is not None:
        names = [place.frame.path + name for name in place.node.outputs if name]
        claims = [claim for claim in result.requires if claim.place == place]
    else:
        names = [name for name in values if fnmatchcase(name, subject)]
        claims = [] if names else _requirements_like(narrator, subject)
    if not names and not claims:
        hint = suggestion(subject.strip("*"), [*symbols, *values])
        raise SymshapeError(
            f"no value or symbol {'matches' if set(subject) & set('*?') else 'is named'} {subject!r}{hint}"
        )
    return [of_value(narrator, name, *values[name]) for name in names] + [of_requirement(narrator, c) for c in claims]


def sections_of(derivations: list[Derivation], audience: Audience) -> list[Section]:
    """The remarks on a step are made once. Where a glob matches many values, the later ones are only listed."""
    shown = len(derivations) if audience.everything else _MOST_SUBJECTS
    found, told = [], set[tuple[str, str]]()
    for each in derivations[:shown]:
        steps = [step._replace(remarks=()) if step.action in told else step for step in each.steps]
        remarks = [Row("", audience.clipped(remark, 2)) for remark in each.remarks]
        found.append(Section(each.headline, remarks + step_rows(steps, audience)))
        told.update(step.action for step in each.steps)
    if others := [Row(each.headline) for each in derivations[shown:]]:
        found.append(Section("Also", audience.folded(others, 3 * _MOST_SUBJECTS), "list"))
    return found


def starts_of(narrator: Narrator, path: str, frame: Frame) -> list[Cause]:
    """The origins of a value's sizes that vary; or, if none does, of its numbers."""
    sites = sites_of(frame, path.removeprefix(frame.path))
    varying = [site for site in sites if not isinstance(site.size, int)]
    is_fixed = all(isinstance(site.size, int) for site in sites if not site.element)
    # An element counts as a size only if its symbols are reported.
    varying = [site for site in varying if not site.element or site.symbols.issubset(narrator.result.listed)]
    numbers = [site for site in sites if is_fixed and isinstance(site.size, int) and site.size != 1]
    elements = [site for site in numbers if site.element and not narrator.provenance.is_stored(site)]
    return list(
        dict.fromkeys(map(narrator.provenance.cause, varying or elements or [s for s in numbers if not s.element]))
    )


def of_value(narrator: Narrator, path: str, frame: Frame, value: Value) -> Derivation:
    lead, text, _ = value_row(narrator.audience, path, frame, value)
    steps = narrator.steps(starts_of(narrator, path, frame))
    node = frame.graph.producer(path.removeprefix(frame.path))
    remarks: tuple[str, ...] = ()
    if node is not None and not any(step.place and step.place.node is node for step in steps):
        place = Place(frame, node)
        remarks = (" ".join((f"made by {node_text(place)}", *source_remarks(place))),)
    return Derivation(path, "value", f"{lead}  {text}".rstrip(), remarks, steps)


def of_symbol(narrator: Narrator, symbol: Symbol) -> list[Derivation]:
    """The symbol's own derivation, and then one for each requirement on it."""
    result = narrator.result
    if symbol.kind == "input":
        headline = f"{symbol.name}: the model accepts {accepted_text(result, symbol)}"
    else:
        headline = f"{symbol.name}: {range_text(result.frame_of(symbol).scope, symbol)}"
    claims = [claim for claim in narrator.claims_on(symbol) if claim.kind == "requirement"]
    claims = claims if narrator.audience.everything else claims[:_MOST_REQUIREMENTS]
    own = Derivation(symbol.name, "symbol", headline, (), narrator.steps([symbol]))
    # The symbol's own steps are not repeated under each requirement.
    others = [of_requirement(narrator, claim) for claim in claims]
    return [own, *[each._replace(steps=[step for step in each.steps if step not in own.steps]) for each in others]]


def of_requirement(narrator: Narrator, claim: Claim) -> Derivation:
    place, text, provenance = claim.place, to_text(claim.condition), narrator.provenance
    assert place is not None
    remarks = [f"needed by {node_text(place)} of {operands_text(narrator.tidy, place)}", *filter(None, [claim.why])]
    remarks += filter(
        None, [*source_remarks(place), merging_text(narrator.result, claim), limit_text(provenance, claim)]
    )
    sites = [site for site in operand_sites(place) if site.symbols & claim.condition.symbols]
    # What a size comes to once the requirement holds would only confuse the reason for it.
    told = narrator.steps(map(provenance.cause, sites))
    steps = [step._replace(remarks=()) if step.kind == "computed" else step for step in told]
    return Derivation(
        text, "requirement", f"requires {narrator.audience.clipped(readable(text))}", tuple(remarks), steps
    )


def step_rows(steps: list[Step], audience: Audience) -> list[Row]:
    """Of a long chain only the ends are shown. The symbols in between are the last to go."""
    hidden: list[int] = []
    if not audience.everything:
        hidden = _middle([at for at, step in enumerate(steps) if step.kind == "computed"], _MOST_COMPUTED)
        hidden += _middle(sorted(set(range(len(steps))).difference(hidden)), _MOST_STEPS)
    clipped, skipped, rows = audience.clipped, set(hidden), []
    for at, step in enumerate(steps):
        if at not in skipped:
            details = tuple([clipped(each, 2) for each in step.details])
            rows.append(Row(clipped(readable(step.size)), clipped(step.reason, 2), details))
    if hidden:
        rows.insert(min(hidden), audience.omission(len(hidden)))
    return rows


def _middle(positions: list[int], kept: int) -> list[int]:
    return positions[kept // 2 : -kept // 2] if len(positions) > kept + 1 else []


def _requirements_like(narrator: Narrator, text: str) -> list[Claim]:
    try:
        condition = parse(text).condition(narrator.result.pool.symbols)
    except SymshapeError:
        return []
    claims = (*narrator.result.requires, *narrator.result.root.claims)
    found = [claim for claim in claims if claim.kind == "requirement" and claim.condition is condition]
    if not found:
        required = listed([repr(to_text(claim.condition)) for claim in narrator.result.requires], 4)
        raise SymshapeError(f"{text!r} is not a requirement of the model, which requires {required or 'nothing'}")
    return found[:1]


def _step_dict(step: Step) -> dict[str, Any]:
    entry = {"size": step.size, "kind": step.kind, "reason": step.reason, "remarks": list(step.remarks)}
    if step.place is not None:
        entry |= {"node": step.place.label, "operator": step.place.node.operator.name}
        entry |= {"source": step.place.node.source} if step.place.node.source else {}
    return entry
