"""Conditions on an axis or an element of a value, such as `idx[1] <= 1000`. Each is taken up once its values are made.

The user gives some. Others are stated in the file, and one of those that does not fit the graph is only noted.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from symshape.engine.frame import OpenFrame, Run
from symshape.errors import SymshapeError, suggestion
from symshape.ir import Graph
from symshape.result import Note
from symshape.result.anchors import resolved


def apply_anchored(frame: OpenFrame, names: Iterable[str]) -> None:
    run = frame.run
    found = [each for name in names if frame.reported for each in run.anchored.get(frame.path + name, ())]
    for stated in dict.fromkeys(found):
        try:
            formula = resolved(frame, stated.formula)
        except SymshapeError:
            if not stated.reason:
                raise
            continue
        if formula is not None:
            run.applied.add(stated.formula)
            if not stated.reason:
                run.given[stated.formula] = formula
            frame.take_as_given("model" if stated.reason else "user", formula, stated.reason, learn=stated.learn)


def report_unapplied(run: Run) -> None:
    """A user's bound on a value in a body that never runs is no error."""
    unused = [formula for formula in run.request.assumptions if formula.anchors and formula not in run.applied]
    paths = list(_paths(run.program.graph, "")) if unused else []
    for formula in unused:
        for name in sorted({anchor.value for anchor in formula.anchors}.difference(paths)):
            raise SymshapeError(f"there is no value {name!r} (in {formula.text!r}){suggestion(name, paths)}")
    for formula, reason, _ in run.program.stated:
        if formula not in run.applied:
            message = f"the model states {formula.text} ({reason}), but has no value to apply that to"
            run.root.notes.append(Note("condition_not_applied", message))


def _paths(graph: Graph, path: str) -> Iterator[str]:
    yield from (path + name for name in (*[each.name for each in graph.inputs], *graph.constants))
    for node in graph.nodes:
        yield from (path + name for name in node.outputs if name)
        for role, body in node.operator.bodies.items():
            yield from _paths(body, f"{path}{node.name}/{role}/")
