"""What a user must be told beside a plan: what has no size or no bound, and the way out."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from symshape.errors import listed
from symshape.expr import Dim, Symbol, by_age
from symshape.ir.values import tensors_in
from symshape.memory.budget import PARTS, Budget
from symshape.memory.calls import MOST_CALLS
from symshape.memory.footprint import Footprint
from symshape.memory.liveness import Schedule
from symshape.memory.mask_length import likely_lengths
from symshape.memory.sizes import Size, Unsized
from symshape.result import Frame, Result
from symshape.result.advice import way_to_bound, way_to_give
from symshape.solver import needed_bounds

_MOST_NAMED = 3
_INT32_LIMIT = 2**31


class Remark(NamedTuple):
    kind: str  # "unbounded" and "unknown" leave the plan without byte counts; "warning" does not.
    message: str
    tensors: Sequence[str] = ()


def obstacles(schedule: Schedule) -> list[Remark]:
    """Why the arena has no size. Empty if it has one."""
    return [*_unbounded(schedule.frame.result, schedule.all_sizes()), *_unknown(schedule)]


def warnings(schedule: Schedule) -> Iterator[Remark]:
    graphs = list(schedule.family())
    if names := [name for name, gap in schedule.all_unsized() if gap.lives_outside]:
        yield Remark("warning", f"strings and maps have no fixed size: keep {quoted(names)} outside the arena", names)
    if huge := [name for graph in graphs for name in _huge(graph)]:
        yield Remark("warning", f"{quoted(huge)} can reach 2**31 elements, too many for a 32-bit index", huge)
    root = schedule.frame
    for claim in [claim for claim in root.claims if claim.kind == "requirement" and not claim.learned]:
        if claim.place and root.scope.decide(claim.condition) is False:
            advice = "the plan's checks refuse any run that reaches it; if it feeds no output, remove it"
            yield Remark("warning", f"{claim.place.label!r} needs {claim.condition}, which never holds, so {advice}")
    if functions := list({repr(node.operator): 0 for graph in graphs for node in graph.opaque_calls}):
        why = f"calls share a name, an operand has no one rank, or there are more than {MOST_CALLS:,} calls"
        advice = "inline the model's functions to plan what is inside them"
        yield Remark("warning", f"a call of {quoted(functions)} counts as one kernel, as {why}; {advice}")


def total_over_budget(result: Result, total: int, budget: Budget) -> Remark:
    way = f"--include {','.join(PARTS)}" if result.request.command_line else f"include={PARTS}"
    message = f"the total of {total:,} bytes is over the budget of {budget.limit:,}, which covers only {budget.subject}"
    return Remark("warning", f"{message}; to count everything, pass {way}")


def unbounded_total(result: Result, inputs: Mapping[str, Size | Unsized], footprint: Footprint) -> list[Remark]:
    """Why the total has no size, though the arena has one. Empty if it has one."""
    remarks: list[Remark] = []
    if footprint.inputs is None:
        remarks += _unbounded(result, [(name, size) for name, size in inputs.items() if isinstance(size, Size)])
        if names := [name for name, size in inputs.items() if isinstance(size, Unsized) and not size.lives_outside]:
            remedy = f"give it with {way_to_give(result.request, 'shapes')}"
            remarks.append(Remark("unknown", f"the shape of {quoted(names)} is not known; {remedy}", names))
    if footprint.weights is None:
        remarks.append(Remark("unknown", "the size of a weight, or of a value computed from weights, is not known"))
    return remarks


def quoted(names: Sequence[str]) -> str:
    return listed([repr(name) for name in names], _MOST_NAMED + 1)


def _unbounded(result: Result, sizes: list[tuple[str, Size]]) -> Iterator[Remark]:
    tensors: dict[Symbol, list[str]] = {}
    causes = cache(lambda size: needed_bounds(size.scope, size.scope.simplify(size.formula)))
    unbounded = {name: causes(size) for name, size in sizes if size.most is None}
    for name, symbols in unbounded.items():
        for symbol in symbols:
            tensors.setdefault(symbol, []).append(name)
    lengths = likely_lengths(result, tensors)
    for symbol in by_age(tensors):
        yield Remark("unbounded", _remedy(result, symbol, tensors[symbol], lengths.get(symbol)), tensors[symbol])
    if unexplained := [name for name, symbols in unbounded.items() if not symbols]:
        remedy = f"fix more sizes with {way_to_give(result.request, 'dims')}"
        yield Remark("unbounded", f"no bound was found for {quoted(unexplained)}; {remedy}", unexplained)


def _remedy(result: Result, symbol: Symbol, tensors: list[str], length: Dim | None) -> str:
    origin = result.origins[symbol]
    where = f" at {origin.place.label!r}" if origin.place else ""
    flag = way_to_bound(result.request, {symbol: int(symbol.kind == "input" and not origin.element)})
    has_no_rule = symbol.kind == "unknown" and origin.place is not None
    rule = f", or give the operator a rule with {way_to_give(result.request, 'rules')}" * has_no_rule
    problem = f"nothing bounds {symbol} ({origin.why}{where}), which sizes {quoted(tensors)}"
    if length is None:
        return f"{problem}; bound it with {flag}{rule}"
    tie = f"--assume '{symbol} == {length}'" if result.request.command_line else f'assume=["{symbol} == {length}"]'
    return f"{problem}; if it is {length}, as an attention mask's length is, pass {tie}; or bound it with {flag}"


def _unknown(schedule: Schedule) -> Iterator[Remark]:
    reasons = {name: gap.reason for name, gap in schedule.all_unsized() if not gap.lives_outside}
    if names := list(reasons):
        reason = reasons[names[0]]
        notes = (note for frame in schedule.frame.family() for note in frame.notes)
        if first := next((note for note in notes if note.kind in ("unknown", "internal")), None):
            reason = f"at {first.place.label!r}, {first.message}" if first.place else first.message
        shapes, rules = (way_to_give(schedule.frame.result.request, what) for what in ("shapes", "rules"))
        remedy = f"give an input's shape with {shapes}, or an operator's rule with {rules}"
        yield Remark("unknown", f"the size of {quoted(names)} is not known ({reason}); {remedy}", names)


def _huge(graph: Schedule) -> Iterator[str]:
    frame = graph.frame
    names = [each.name for each in frame.graph.inputs if frame.owner is None]
    for name, block in graph.homes.items():
        # No element is narrower than two bits.
        if block.size and (block.size.most or 0) * 4 >= _INT32_LIMIT:
            names.append(name.removeprefix(graph.path))
    return (graph.path + name for name in names if _most_elements(frame, name) >= _INT32_LIMIT)


def _most_elements(frame: Frame, name: str) -> int:
    tensors = tensors_in(frame.values.get(name))
    return max([frame.scope.most(x.size) or 0 for x in tensors if x.dims is not None], default=0)
