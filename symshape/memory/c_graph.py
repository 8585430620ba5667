"""The C header's description of the model: its values with their dtypes and dims, and its nodes in order."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from symshape.expr import Dim
from symshape.ir import Tensor, Value, dtypes
from symshape.ir.values import unwrapped
from symshape.memory import c_code
from symshape.memory.liveness import Block, Schedule, node_key
from symshape.memory.sizes import greatest
from symshape.result import Frame, settled


class _Shape(NamedTuple):
    dims: tuple[Dim | None, ...]  # None where a runtime may depart from the spec.
    most: tuple[int | None, ...]


class GraphTables:
    """Each table is a list of C initializers. A row refers to a row of another table by its index, or by -1 to none."""

    def __init__(self, schedule: Schedule, prefix: str) -> None:
        self._prefix = prefix
        self._graphs = {graph: at for at, graph in enumerate(_breadth_first(schedule))}
        named = [(graph, name) for graph in self._graphs for name in _names(graph.frame)]
        self._index = {value: at for at, value in enumerate(named)}
        self.by_path = {graph.path + name: at for (graph, name), at in self._index.items()}
        self._shapes = [_shape(graph.frames, name) for graph, name in named]
        distinct = list(dict.fromkeys(filter(None, self._shapes)))
        self.formulas = list(dict.fromkeys(dim for shape in distinct for dim in shape.dims if dim is not None))
        numbers = {formula: at for at, formula in enumerate(self.formulas)}
        self._first_dim: dict[_Shape, int] = {}
        self.dims: list[str] = []
        for shape in distinct:
            self._first_dim[shape] = len(self.dims)
            for dim, most in zip(*shape):
                self.dims.append(f"{{{_bound(most)}, {-1 if dim is None else numbers[dim]}}},")
        self.most_rank = max([len(shape.dims) for shape in distinct], default=0)
        self.operands: list[int] = []

    def values(self, blocks: Mapping[str, int]) -> Iterator[str]:
        """`blocks` has the block of each value that lies in the arena, by its path."""
        for (graph, name), shape in zip(self._index, self._shapes):
            path, value = graph.path + name, graph.frame.values[name]
            dtype = getattr(unwrapped(value), "dtype", None)
            kind = self._kind(graph, name)
            viewed = self.by_path.get(graph.views.get(path, ""), -1)
            rank, first = (-1, 0) if shape is None else (len(shape.dims), self._first_dim[shape])
            texts = f"{c_code.string(path)}, {c_code.string(dtype) if dtype else 'NULL'}"
            numbers = f"{dtypes.BITS.get(dtype, 0)}, {rank}, {first}, {blocks.get(path, -1)}, {viewed}"
            yield f"{{{texts}, {self._prefix.upper()}_KIND_{kind}, {numbers}}},"

    def graphs_and_nodes(
        self, blocks: Mapping[Block, int], guards: Mapping[tuple[str, bool], str]
    ) -> tuple[list[str], list[str]]:
        """`guards` names the function to call for a node, or for each of its iterations. This fills in `operands`."""
        graphs, nodes = [], list[str]()
        for graph in self._graphs:
            inner = graph.frame.graph
            ends = self._operands(graph, [each.name for each in inner.inputs], inner.outputs)
            graphs.append(f"{{{c_code.string(graph.path)}, {len(nodes)}, {len(inner.nodes)}, {ends}}},")
            workspaces = {block.name: block for block in graph.blocks if block.size is None}
            for node in inner.nodes:
                label, workspace = graph.path + node.name, workspaces.get(graph.path + node_key(node))
                bodies = [self._graphs[body] for body in workspace.bodies] if workspace else []
                texts = ", ".join(map(c_code.string, (label, node.operator.domain, node.operator.name)))
                within = f"{blocks[workspace] if workspace else -1}, {bodies[0] if bodies else -1}, {len(bodies)}"
                checks = ", ".join(guards.get((label, each), "NULL") for each in (False, True))
                nodes.append(f"{{{texts}, {self._operands(graph, node.inputs, node.outputs)}, {within}, {checks}}},")
        return graphs, nodes

    def _kind(self, graph: Schedule, name: str) -> str:
        path, inner = graph.path + name, graph.frame.graph
        for kind, paths in (("VIEW", graph.views), ("ARENA", graph.homes), ("UNPLANNED", graph.unsized)):
            if path in paths:
                return kind
        return "CONSTANT" if name in inner.constants or inner.producer(name) else "INPUT"

    def _operands(self, graph: Schedule, inputs: list[str], outputs: list[str]) -> str:
        first = len(self.operands)
        self.operands += [self._index.get((graph.home_of(name), name), -1) for name in (*inputs, *outputs)]
        return f"{first}, {len(inputs)}, {len(outputs)}"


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
    return _Shape(
        tuple([axis[0] if len(axis) == 1 or len(set(map(str, axis))) == 1 else None for axis in axes]),
        tuple([greatest([frame.scope.most(dim) for frame, dim in zip(frames, axis)]) for axis in axes]),
    )


def _dims(frame: Frame, value: Value) -> tuple[Dim, ...] | None:
    dims = settled(frame.scope, value).dims if isinstance(value, Tensor) else None
    return None if dims is None else tuple(map(frame.scope.simplify, dims))


def _bound(most: int | None) -> int:
    return -1 if most is None or most > c_code.MOST else max(most, 0)
