"""What a user must be told beside a plan: what has no size or no bound, and the way out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from symshape.errors import listed
from symshape.expr import Dim, Symbol, by_age
from symshape.ir import Tensor
from symshape.memory.liveness import Schedule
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
    return [*_unbounded(schedule), *_unknown(schedule)]


def warnings(schedule: Schedule) -> Iterator[Remark]:
    graphs = list(schedule.family())
    if apart := [name for graph in graphs for name, gap in graph.unsized.items() if gap.apart]:
        yield Remark("warning", f"strings and maps have no fixed size: keep {quoted(apart)} outside the arena", apart)
    if huge := [name for graph in graphs for name in _huge(graph)]:
        yield Remark("warning", f"{quoted(huge)} can reach 2**31 elements, too many for a 32-bit index", huge)
    root = schedule.frame
    for claim in root.claims:
        if (
            claim.kind == "requirement"
            and claim.place
            and not claim.learned
            and root.scope.decide(claim.condition) is False
        ):
            advice = "the plan's checks refuse any run that reaches it; if it feeds no output, remove it"
            yield Remark("warning", f"{claim.place.label!r} needs {claim.condition}, which never holds, so {advice}")
    calls = (
        child.owner.node for graph in graphs for child in graph.frame.children if child.owner and child.in_function
    )
    if functions := list({repr(n.operator): 0 for n in calls if n.operator.domain and not n.operator.bodies}):
        advice = "inline the model's functions to plan what is inside them"
        yield Remark("warning", f"a call of {quoted(functions)} counts as one kernel; {advice}")


def quoted(names: Sequence[str]) -> str:
    return listed([repr(name) for name in names], _MOST_NAMED + 1)


def _unbounded(schedule: Schedule) -> Iterator[Remark]:
    victims: dict[Symbol, list[str]] = {}
    unexplained = []
    for graph in schedule.family():
        causes: dict[Dim, list[Symbol]] = {}
        for block in graph.blocks:
            if block.size is not None and block.size.most is None:
                if block.size.formula not in causes:
                    causes[block.size.formula] = needed_bounds(graph.scope, graph.scope.simplify(block.size.formula))
                for symbol in causes[block.size.formula]:
                    victims.setdefault(symbol, []).append(block.name)
                if not causes[block.size.formula]:
                    unexplained.append(block.name)
    for symbol in by_age(victims):
        yield Remark("unbounded", _remedy(schedule.frame.result, symbol, victims[symbol]), victims[symbol])
    if unexplained:
        remedy = f"fix more sizes with {way_to_give(schedule.frame.result.request, 'dims')}"
        yield Remark("unbounded", f"no bound was found for {quoted(unexplained)}; {remedy}", unexplained)


def _remedy(result: Result, symbol: Symbol, victims: list[str]) -> str:
    origin = result.origins[symbol]
    where = f" at {origin.place.label!r}" if origin.place else ""
    flag = way_to_bound(result.request, {symbol: int(symbol.kind == "input" and not origin.element)})
    has_no_rule = symbol.kind == "unknown" and origin.place is not None
    rule = f", or give the operator a rule with {way_to_give(result.request, 'rules')}" * has_no_rule
    return f"nothing bounds {symbol} ({origin.why}{where}), which sizes {quoted(victims)}; bound it with {flag}{rule}"


def _unknown(schedule: Schedule) -> Iterator[Remark]:
    names = [name for graph in schedule.family() for name, gap in graph.unsized.items() if not gap.apart]
    if names:
        reason = next(graph.unsized[names[0]].reason for graph in schedule.family() if names[0] in graph.unsized)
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
            names.append(name.removeprefix(frame.path))
    return (frame.path + name for name in names if _most_elements(frame, name) >= _INT32_LIMIT)


def _most_elements(frame: Frame, name: str) -> int:
    x = frame.values.get(name)
    if not isinstance(x, Tensor):
        return 0
    shapes = [x] if x.dims is not None else [case for _, case in x.cases or ()]
    return max([frame.scope.most(each.size) or 0 for each in shapes], default=0)
