"""Whether the other model's requirements, and what its file states, hold on all that the base accepts."""

from __future__ import annotations

from symshape.diff.findings import Assumption, Finding, Findings
from symshape.diff.joint import Joint
from symshape.diff.sides import Side
from symshape.expr import Condition, all_of, eq, holds, negate, to_text
from symshape.result import Claim
from symshape.solver import Sizes
from symshape.solver.search import is_possible


def compare_conditions(joint: Joint, found: Findings, *, trust_rewriting: bool = False) -> None:
    """Claims are taken in the order in which they were made, since each was simplified by those before it.

    With `trust_rewriting`, the conditions that a rewrite left in the model count as assumptions.
    """
    base, other = joint.base, joint.other
    found.assumes += [_assumption(base, claim) for claim in base.result.assumes if claim.kind == "assumption"]
    found.assumes += [_assumption(base, claim) for claim in base.result.requires if _is_unused(base, claim)]
    found.assumes += [_assumption(other, claim) for claim in other.result.assumes if claim.kind == "assumption"]
    in_bodies = {joint.condition(base.guarded(claim)) for claim in base.demands if base.is_per_run(claim)}
    for claim in other.result.root.claims:
        if not joint.overlaps:
            return
        is_demand = claim.kind in ("requirement", "model")
        if not other.unknown_symbols(claim.condition) <= joint.twins:
            if is_demand:
                message = f"{other.label} needs {claim.condition}{_source(claim)}, of a size that is not known"
                found.add(Finding("requirement", "", message), is_certain=False)
            continue
        if other.is_per_run(claim):
            if is_demand and (guarded := joint.condition(other.guarded(claim))) not in in_bodies:
                _check(joint, claim, guarded, found)
            continue
        condition = joint.condition(claim.condition)
        if trust_rewriting and claim.kind == "model" and claim.why:
            if joint.search(negate(condition)).may_hold:
                found.assumes.append(_assumption(other, claim))
        elif is_demand and not _check(joint, claim, condition, found):
            continue
        if claim.kind != "fact":
            joint.narrow(condition)
        elif claim.learned and not other.data_symbols(claim.condition) <= joint.partners.keys():
            joint.narrow(condition, substituting=False)


def report_gaps(joint: Joint, found: Findings) -> None:
    """What the other model may need that no condition shows."""
    base, other = joint.base.result, joint.other.result
    for note in joint.other.gaps:
        where = f"at {note.place.label!r}, " if note.place else ""
        message = f"what {joint.other.label} accepts is not fully known: {where}{note.message}"
        found.add(Finding("not_inferred", "", message), is_certain=False)
    if not other.program.stated:
        return
    known = {to_text(claim.condition) for claim in (*base.root.claims, *base.requires)}
    known.update(stated.formula.text for stated in base.program.stated)
    # A rewrite never loses an input's dim, so one that has a lost size's name is another size.
    dims = {str(dim) for name in joint.base.inputs for dim in getattr(joint.base.values[name], "dims", None) or ()}
    for formula, reason, _ in other.program.stated:
        lost = formula.names - {anchor.name for anchor in formula.anchors}
        if lost and (formula.text not in known or lost & dims):
            message = f"{joint.other.label} states {formula.text} ({reason}), but no longer computes those sizes"
            found.add(Finding("stated", "", message), is_certain=False)


def _check(joint: Joint, claim: Claim, condition: Condition, found: Findings) -> bool:
    """Report the claim unless it is proved, and say whether it was reported."""
    base, other = joint.base, joint.other
    counts = other.data_symbols(claim.condition)
    may_fail, sizes = joint.search(negate(condition))
    if not may_fail:
        # How the base's counts happen to be related says nothing of the other's, unless the base demands it too.
        ours = {joint.partners[symbol] for symbol in counts if symbol in joint.partners}
        if len(ours) < 2 or any(ours <= base.data_symbols(demand.condition) for demand in base.demands):
            return False
    verb, code = ("states", "stated") if claim.kind == "model" else ("requires", "requirement")
    shown = _as_reported(joint, claim, sizes)
    message = f"{other.label} {verb} {shown.condition}{_source(shown)}"
    doubt = ""
    if sizes is None:
        doubt = f"whether {base.label} does too could not be decided"
    elif _is_unused(other, claim):
        doubt = "the node feeds no output, so a runtime may skip it"
    elif other.is_per_run(claim) or not _fails_on_any_data(joint, condition, sizes):
        doubt = f"that depends on data, and {base.label} is not known to need the same"
    if not doubt and not base.is_fully_known:
        doubt = f"{base.label} may too, in the part of it that is not known"
    example = joint.example(sizes)
    found.add(Finding(code, "", f"{message}; {doubt}" if doubt else message, example), is_certain=not doubt)
    return True


def _as_reported(joint: Joint, claim: Claim, sizes: Sizes | None) -> Claim:
    """A requirement that fails at the same sizes, in the plainer form that `explain` gives it."""
    if sizes is not None and claim.kind == "requirement" and claim.learned:
        for reported in joint.other.result.requires:
            if reported.learned and reported.condition.symbols <= claim.condition.symbols:
                condition = joint.condition(reported.condition)
                if joint.follows_from_inputs(condition) and not holds(condition, sizes):
                    return reported
    return claim


def _fails_on_any_data(joint: Joint, condition: Condition, sizes: Sizes) -> bool:
    if joint.follows_from_inputs(condition):
        return True
    inputs = [s for s in joint.pool.symbols.values() if s.kind == "input" and joint.follows_from_inputs(s.expr)]
    fixed = all_of(*[eq(symbol.expr, sizes[symbol.name]) for symbol in inputs])
    # What the base requires of its own counts must not be held against the other's.
    return not is_possible(joint.scope.bare(), all_of(fixed, condition))


def _is_unused(side: Side, claim: Claim) -> bool:
    return claim.kind == "requirement" and not claim.learned and not side.is_per_run(claim)


def _source(claim: Claim) -> str:
    where = f" at {claim.place.node.operator.name} {claim.place.label!r}" if claim.place else ""
    return f"{where} ({claim.why})" if claim.why else where


def _assumption(side: Side, claim: Claim) -> Assumption:
    reason = _source(claim).strip()
    if claim.kind == "requirement":
        reason = f"required {reason}, which feeds no output"
    return Assumption(side.label, to_text(claim.condition), reason)
