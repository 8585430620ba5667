"""The C header's description of the model: its values with their dtypes and dims, and its nodes in order."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TypeAlias

from symshape.expr import Dim
from symshape.ir import Tensor, Value, dtypes
from symshape.ir.values import unwrapped
from symshape.memory import c_code
from symshape.memory.liveness import Block, Schedule, node_key
from symshape.memory.sizes import greatest
from symshape.result import Frame, settled

# Each dim with the most that it can be. A dim is None where a runtime may depart from the spec.
_Shape: TypeAlias = "tuple[tuple[Dim | None, int | None], ...]"


class GraphTables:
    """Each table is a list of C initializers. A row refers to a row of another table by its index, or by -1 to none."""

    def __init__(
        self, schedule: Schedule, prefix: str, blocks: Mapping[Block, int], guards: Mapping[tuple[str, bool], str]
    ) -> None:
        """`guards` names the function to call for a node, or for each of its iterations."""
        self._prefix, self._blocks, self._guards = prefix, blocks, guards
        self._graphs = {graph: at for at, graph in enumerate(_breadth_first(schedule))}
        named = [(graph, name) for graph in self._graphs for name in _names(graph.frame)]
        self._index = {value: at for at, value in enumerate(named)}
        self.by_path = {graph.path + name: at for (graph, name), at in self._index.items()}
        self.tensors: dict[str, int] = {}  # The block of each value that lies in the arena, views included.
        for graph in schedule.family():
            self.tensors |= {path: blocks[block] for path, block in graph.homes.items()}
            for path, viewed in graph.views.items():
                if viewed in self.tensors:
                    self.tensors[path] = self.tensors[viewed]
        self.first_dims: dict[_Shape, int] = {}
        self.formulas: dict[Dim, int] = {}
        self.dims: list[str] = []
        self.nodes: list[str] = []
        self.operands: list[int] = []
        self.values = [self._value(graph, name) for graph, name in named]
        self.graphs = list(map(self._graph, self._graphs))

    def _value(self, graph: Schedule, name: str) -> str:
        path, shape = graph.path + name, _shape(graph.frames, name)
        dtype = getattr(unwrapped(graph.frame.values[name]), "dtype", None)
        viewed = self.by_path.get(graph.views.get(path, ""), -1)
        rank, first = (-1, 0) if shape is None else (len(shape), self._first_dim(shape))
        texts = f"{c_code.string(path)}, {c_code.string(dtype) if dtype else 'NULL'}"
        numbers = f"{dtypes.BITS.get(dtype, 0)}, {rank}, {first}, {self.tensors.get(path, -1)}, {viewed}"
        return f"{{{texts}, {self._prefix.upper()}_KIND_{_kind(graph, name)}, {numbers}}},"

    def _first_dim(self, shape: _Shape) -> int:
        if shape not in self.first_dims:
            self.first_dims[shape] = len(self.dims)
            for dim, most in shape:
                formula = -1 if dim is None else self.formulas.setdefault(dim, len(self.formulas))
                self.dims.append(f"{{{-1 if most is None or most > c_code.MOST else max(most, 0)}, {formula}}},")
        return self.first_dims[shape]

    def _graph(self, graph: Schedule) -> str:
        """Its row. This adds those of its nodes."""
        inner, first = graph.frame.graph, len(self.nodes)
        ends = self._operands(graph, [each.name for each in inner.inputs], inner.outputs)
        workspaces = {block.name: block for block in graph.blocks if block.size is None}
        for node in inner.nodes:
            label, workspace = graph.path + node.name, workspaces.get(graph.path + node_key(node))
            bodies = [self._graphs[body] for body in workspace.bodies] if workspace else []
            texts = ", ".join(map(c_code.string, (label, node.operator.domain, node.operator.name)))
            within = f"{self._blocks[workspace] if workspace else -1}, {bodies[0] if bodies else -1}, {len(bodies)}"
            checks = ", ".join(self._guards.get((label, each), "NULL") for each in (False, True))
            self.nodes.append(f"{{{texts}, {self._operands(graph, node.inputs, node.outputs)}, {within}, {checks}}},")
        return f"{{{c_code.string(graph.path)}, {first}, {len(inner.nodes)}, {ends}}},"

    def _operands(self, graph: Schedule, inputs: list[str], outputs: list[str]) -> str:
        first = len(self.operands)
        self.operands += [self._index.get((graph.home_of(name), name), -1) for name in (*inputs, *outputs)]
        return f"{first}, {len(inputs)}, {len(outputs)}"


def _kind(graph: Schedule, name: str) -> str:
    path, inner = graph.path + name, graph.frame.graph
    for kind, paths in (("VIEW", graph.views), ("ARENA", graph.homes), ("UNPLANNED", graph.unsized)):
        if path in paths:
            return kind
    return "CONSTANT" if name in inner.constants or inner.producer(name) else "INPUT"


def _breadth_first(schedule: Schedule) -> list[Schedule]:
    """The bodies of one node then come one after another."""
    graphs = [schedule]
    for graph in graphs:
        graphs += graph.bodies
    return graphs


def _names(frame: Frame) -> Iterable[str]:
    return (name for name, value in frame.values.items() if name and value is not None)


def _shape(frames: list[Frame], name: str) -> _Shape | None:
    """None unless the value is a tensor with one rank in every reading."""
    readings = [_dims(frame, frame.values[name]) for frame in frames]
    if None in readings or len({len(dims or ()) for dims in readings}) > 1:
        return None
    axes = list(zip(*[dims or () for dims in readings]))
    agreed = [axis[0] if len(axis) == 1 or len(set(map(str, axis))) == 1 else None for axis in axes]
    return tuple(zip(agreed, [greatest([frame.scope.most(dim) for frame, dim in zip(frames, axis)]) for axis in axes]))


def _dims(frame: Frame, value: Value) -> tuple[Dim, ...] | None:
    dims = settled(frame.scope, value).dims if isinstance(value, Tensor) else None
    return None if dims is None else tuple(map(frame.scope.simplify, dims))
