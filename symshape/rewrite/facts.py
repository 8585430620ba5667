"""What an analysis proved, attached to the values and nodes of the onnx-ir model that it was made from."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import onnx_ir as ir

from symshape.errors import SymshapeError
from symshape.expr import Condition, Dim, Expr, parse, to_text
from symshape.ir import UNKNOWN, Rule, Shape, Tensor, dtypes
from symshape.ir.values import MOST_ELEMENTS, map_tensor, size_at
from symshape.result import Frame, Result, settled
from symshape.rewrite.graphs import bodies, values_of
from symshape.runtime.interface import Array


class Facts:
    """Where a runtime reads the model otherwise than the spec, only what holds in both readings counts as known."""

    def __init__(self, model: ir.Model, result: Result) -> None:
        self.result = result
        self._has_defaults = model.ir_version >= 4
        self.values: dict[str, ir.Value] = {}  # By their paths in the result.
        self._frames: dict[ir.Graph, Sequence[Frame]] = {}
        self._stated: dict[ir.Value, tuple[Any, Any]] = {}  # In the first reading and in the last.
        self._tensors: dict[tuple[ir.Value | None, ir.Graph | None], Tensor] = {}
        self._shared: dict[Hashable, Tensor] = {}  # Many values have one and the same description.
        self._rules: dict[ir.Node, Rule | None] = {}
        self._taken: dict[ir.Node, set[str]] = {}
        self._pure: set[ir.Node] = set()
        self._departing: set[ir.Node] = set()
        self._attach(model.graph, [each.root for each in (result, result.second_reading) if each is not None])

    def frame(self, graph: ir.Graph | None) -> Frame | None:
        """None for a body that was not inferred, in some reading."""
        return self._frames[graph][0] if graph in self._frames else None

    def is_input(self, value: ir.Value) -> bool:
        """From IR version 4, an initializer that is also an input is only a default."""
        return value.is_graph_input() and (self._has_defaults or not value.is_initializer())

    def is_constant(self, value: ir.Value) -> bool:
        return value.is_initializer() and not self.is_input(value)

    def rule(self, node: ir.Node) -> Rule | None:
        return self._rules.get(node)

    def is_pure(self, node: ir.Node) -> bool:
        """Whether its outputs are known to follow from its inputs and attributes alone."""
        return node in self._pure

    def runtime_differs(self, node: ir.Node) -> bool:
        return node in self._departing

    def bodies_that_run(self, node: ir.Node) -> set[str]:
        """The roles of those that were inferred in some reading. The others cannot run."""
        return self._taken.get(node, set())

    def tensor(self, value: ir.Value | None, graph: ir.Graph | None = None) -> Tensor:
        """As simple as it is in `graph`, which is by default its own. Anything but a tensor is `UNKNOWN`."""
        key = (value, value.graph if graph is None and value is not None else graph)
        return self._tensors.get(key) or self._worked_out(*key)

    def dims(self, value: ir.Value | None, graph: ir.Graph | None = None) -> Shape | None:
        return self.tensor(value, graph).dims

    def integers(self, value: ir.Value | None, graph: ir.Graph | None = None) -> Shape | None:
        """The elements of an integer or boolean tensor, if each is a number or a formula."""
        x = self.tensor(value, graph)
        data: Any = x.data
        if data is None or x.dtype not in dtypes.INTEGER_RANGES:
            return None
        return data if all(isinstance(element, int | Expr) for element in data) else None

    def most(self, value: ir.Value, at: int, *, element: bool = False) -> int | None:
        """The upper bound on one axis of a value, or on one element."""
        bounds = []
        for frame, x in zip(self._frames.get(value.graph, ()), self._stated.get(value, ())):  # type: ignore[arg-type]
            x = settled(frame.scope, x) if isinstance(x, Tensor) else UNKNOWN
            size = size_at(x, at, is_element=element)
            if size is None or (most := frame.scope.most(size)) is None:
                return None
            bounds.append(most)
        return max(bounds, default=None)

    def proves(self, graph: ir.Graph | None, condition: Condition) -> bool:
        if isinstance(condition, bool) or graph not in self._frames:
            return condition is True
        first, *others = self._frames[graph]
        try:
            return first.scope.proves(condition) and all(
                other.scope.proves(parse(to_text(condition)).condition(other.scope.pool.symbols)) for other in others
            )
        except SymshapeError:
            return False  # The other reading lacks one of its symbols.

    def simplify(self, graph: ir.Graph, dim: Dim) -> Dim:
        frames = self._frames[graph]
        return frames[0].scope.simplify(dim) if len(frames) == 1 else dim

    def _worked_out(self, value: ir.Value | None, graph: ir.Graph | None) -> Tensor:
        if value is None or graph not in self._frames:
            return UNKNOWN
        if value not in self._stated:
            # A constant that a rewrite has made since the analysis is known too.
            return _described(value.const_value.numpy()) if isinstance(value.const_value, ir.Tensor) else UNKNOWN
        stated = self._stated[value]
        # By identity, since 0.0 == -0.0.
        if (key := (graph, *map(id, stated))) not in self._shared:
            self._shared[key] = _agreed([_simplified(frame, x) for frame, x in zip(self._frames[graph], stated)])
        known = self._tensors[value, graph] = self._shared[key]
        return known

    def _attach(self, graph: ir.Graph, frames: Sequence[Frame]) -> None:
        self._frames[graph] = frames
        frame, last = frames[0], frames[-1]
        for value in values_of(graph):
            if (name := value.name) and name in frame.values:
                self._stated[value] = (frame.values[name], last.values[name])
                self.values[frame.path + name] = value
        departing = {id(note.place.node) for note in frame.notes if note.place and note.code == "runtime_differs"}
        children: dict[tuple[int, str], list[Frame]] = {}
        for child in (child for each in frames for child in each.children if child.owner and child.role):
            children.setdefault((id(child.owner and child.owner.node), child.role), []).append(child)
        for node in graph:
            name = node.outputs[0].name or next((each.name for each in node.outputs if each.name), "")
            ours = frame.graph.producer(name)
            if ours is None:
                continue
            self._rules[node] = rule = frame.rule(ours)
            if rule is not None and not rule.random and not ours.operator.bodies:
                self._pure.add(node)
            if id(ours) in departing:
                self._departing.add(node)
            for role, body in bodies(node).items() if ours.operator.bodies else ():
                if inner := children.get((id(ours), role)):
                    self._taken.setdefault(node, set()).add(role)
                    if len(inner) == len(frames):
                        self._attach(body, inner)


def _described(array: Array) -> Tensor:
    kind = {"b": int, "i": int, "u": int, "f": float}.get(array.dtype.kind)
    data = tuple(map(kind, array.ravel().tolist())) if kind and array.size <= MOST_ELEMENTS else None
    return Tensor(array.dtype.name, array.shape, data)


def _simplified(frame: Frame, x: Any) -> Tensor:
    return map_tensor(settled(frame.scope, x), frame.scope.simplify) if isinstance(x, Tensor) else UNKNOWN


def _agreed(readings: Sequence[Tensor]) -> Tensor:
    """The readings have pools of their own, so their formulas are compared as text."""
    first, last = readings[0], readings[-1]
    if first is last:
        return first
    if str(first) != str(last):
        return Tensor(first.dtype, None)
    return Tensor(first.dtype, first.dims, first.data if repr(first.data) == repr(last.data) else None)
