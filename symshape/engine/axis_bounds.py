"""The user's bounds on an axis of a value, such as `idx[1] <= 1000`. Each is taken up as soon as its value is made."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from symshape.engine.frame import OpenFrame, Run
from symshape.errors import SymshapeError, suggestion
from symshape.expr import Dim, Formula
from symshape.ir import Graph, Tensor
from symshape.result import settled


def apply_axis_bounds(frame: OpenFrame, names: Iterable[str]) -> None:
    for name in names if frame.reported else ():
        for formula in frame.run.axis_bounds.get(frame.path + name, ()):
            frame.run.given[formula] = on_size = formula.with_axis_size(_size(frame, name, formula))
            frame.take_as_given("user", on_size)


def refuse_unused_axis_bounds(run: Run) -> None:
    """A bound on a value in a body that never runs is no error."""
    unused = {name: each[0] for name, each in run.axis_bounds.items() if each[0] not in run.given}
    paths = list(_paths(run.program.graph, "")) if unused else []
    for name in sorted(unused.keys() - paths):
        raise SymshapeError(f"there is no value {name!r} (in {unused[name].text!r}){suggestion(name, paths)}")


def _size(frame: OpenFrame, name: str, formula: Formula) -> Dim:
    assert formula.axis is not None
    value, axis = frame.values[name], formula.axis[1]
    dims = settled(frame.scope, value).dims if isinstance(value, Tensor) else None
    if dims is None or not -len(dims) <= axis < len(dims):
        lack = "no rank that is known" if dims is None else f"no axis {axis}"
        raise SymshapeError(f"cannot apply {formula.text!r}: {name!r} is {value}, which has {lack}")
    return dims[axis]


def _paths(graph: Graph, path: str) -> Iterator[str]:
    yield from (path + name for name in (*[each.name for each in graph.inputs], *graph.constants))
    for node in graph.nodes:
        yield from (path + name for name in node.outputs if name)
        for role, body in node.operator.bodies.items():
            yield from _paths(body, f"{path}{node.name}/{role}/")
