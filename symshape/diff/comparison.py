"""The whole comparison of two analysed models."""

from __future__ import annotations

from contextlib import suppress

from symshape.diff.conditions import compare_conditions, report_gaps
from symshape.diff.constants import with_constant_counts
from symshape.diff.findings import Finding, Findings
from symshape.diff.inputs import compare_inputs
from symshape.diff.joint import Joint
from symshape.diff.outputs import compare_outputs
from symshape.diff.ports import match_ports
from symshape.diff.sides import Side
from symshape.errors import ShapeError, SymshapeError, listed
from symshape.expr import parse, to_text
from symshape.result import Result
from symshape.solver.search import clash

# What is a refusal when NEW does it, and a gain when only OLD does.
_NARROWING = ("input_size", "input_needed", "input_default_missing", "requirement", "stated")


def compare(old: Result, new: Result) -> Findings:
    """Raises ShapeError if OLD accepts no input, since anything would then pass."""
    conditions = [claim.condition for claim in old.root.claims if claim.learned]
    if not old.root.scope.feasible or (culprits := clash(old.pool, conditions)):
        reasons = listed([str(conditions[at]) for at in culprits]) if old.root.scope.feasible else "its conditions"
        raise ShapeError(f"OLD cannot run at any size: {reasons} cannot all hold")
    old_side, new_side = Side("OLD", old), Side("NEW", new)
    found = _compared(old_side, new_side)
    if found.verdict == "unsettled" and (folded := with_constant_counts(new)) is not new:
        found = _compared(old_side, Side("NEW", folded))
    if not found.differences and any(claim.kind == "assumption" for each in (old, new) for claim in each.assumes):
        with suppress(SymshapeError):  # A flag may name a symbol that a strict analysis lacks.
            _look_beyond_assumptions(old, new, found)
    gains = Findings()
    with suppress(ZeroDivisionError):
        _compare_acceptance(Joint(new_side, old_side), gains)
    found.wider = [finding for finding in gains.differences if finding.code in _NARROWING]
    found.assumes = list(dict.fromkeys(found.assumes))
    found.notes = [*_notes_on_matching(old, new), *dict.fromkeys(found.notes)]
    return found


def _compared(old: Side, new: Side, *, trust_rewriting: bool = False) -> Findings:
    found = Findings()
    try:
        joint = Joint(old, new)
        _compare_acceptance(joint, found, trust_rewriting=trust_rewriting)
        report_gaps(joint, found)
        if not (joint.is_tied and joint.overlaps):
            cause = "no input was found that both accept" if joint.is_tied else "the inputs do not correspond"
            found.add(Finding("not_compared", "", f"sizes were compared no further: {cause}"), is_certain=False)
        compare_outputs(joint, found)
    except ZeroDivisionError:
        message = "sizes were compared no further: at OLD's sizes, a formula of NEW divides by 0"
        found.add(Finding("not_compared", "", message), is_certain=False)
    return found


def _compare_acceptance(joint: Joint, found: Findings, *, trust_rewriting: bool = False) -> None:
    compare_inputs(joint, found)
    if joint.is_tied:
        compare_conditions(joint, found, trust_rewriting=trust_rewriting)


def _look_beyond_assumptions(old: Result, new: Result, found: Findings) -> None:
    """A model may well run where an assumption of ours is false, so compare again without any.

    A difference found so is real, unless it is in a bound, which either analysis may only have lost. If this comparison
    is settled, the verdict rests on no assumption. A rewritten model states the original's assumptions, and the first
    comparison has shown that it states no more, so those stay.
    """
    strict_old = Side("OLD", old.rerun(strict=True))
    if not strict_old.is_fully_known:
        return  # No input beyond the assumptions is known to be accepted.
    strict_new = Side("NEW", new.rerun(strict=True))
    strict = _compared(strict_old, strict_new, trust_rewriting=True)
    if strict.differences:
        # A strict analysis can lose sight of a requirement, as of an index that went through int32. Put those back.
        required = (claim.condition for claim in old.root.claims if claim.kind == "requirement" and claim.learned)
        needs = [condition for condition in required if all(symbol.kind == "input" for symbol in condition.symbols)]
        assumptions = (*old.request.assumptions, *[parse(to_text(condition)) for condition in needs])
        narrowed = Side("OLD", old.rerun(strict=True, assumptions=assumptions))
        differences = _compared(narrowed, strict_new, trust_rewriting=True).differences
        found.differences += [finding for finding in differences if finding.code != "output_bound"]
    elif not strict.unsettled and not found.unsettled:
        found.assumes = strict.assumes


def _notes_on_matching(old: Result, new: Result) -> list[Finding]:
    notes, ports = [], match_ports(old.program, new.program)
    orders = ([each.name for each in new.program.graph.inputs], new.program.graph.outputs)
    for kind, matching, order in zip(("inputs", "outputs"), ports, orders):
        in_new = [name for _, name in matching.pairs]
        if pairs := ", ".join(f"{a!r} is {b!r}" for a, b in matching.pairs if a != b):
            notes.append(Finding("by_position", "", f"{kind} with different names were matched by position: {pairs}"))
        elif in_new != [name for name in order if name in set(in_new)]:
            notes.append(Finding("reordered", "", f"NEW has its {kind} in another order; they were matched by name"))
    return notes
