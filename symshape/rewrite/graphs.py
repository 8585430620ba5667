"""Walking and editing an onnx-ir model."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
import onnx_ir as ir

from symshape.frontends.onnx.tensors import DTYPE_CODES
from symshape.runtime.interface import Array

_GRAPH, _TENSOR = ir.AttributeType.GRAPH, ir.AttributeType.TENSOR
# A larger constant is never compared with another.
_MOST_BYTES_COMPARED = 1024


def bodies(node: ir.Node) -> dict[str, ir.Graph]:
    found = {}
    for each in node.attributes.data.values():  # Every walk asks this of every node, and the plain dict is far quicker.
        if each.type is _GRAPH:
            found[each.name] = each.value
    return found


def all_nodes(graph: ir.Graph) -> Iterator[ir.Node]:
    """Each node, followed by those in its bodies. The caller may remove the node that it was just given."""
    for node in graph:
        yield node
        if node.attributes.data and node.graph is not None:
            for body in bodies(node).values():
                yield from all_nodes(body)


def all_bodies(graph: ir.Graph) -> Iterator[tuple[ir.Node, str, ir.Graph]]:
    """Each body at any depth, with its node and its role there. One comes before those within it."""
    for node in graph:
        if node.attributes.data:
            for role, body in bodies(node).items():
                yield node, role, body
                yield from all_bodies(body)


def all_graphs(graph: ir.Graph) -> list[ir.Graph]:
    return [graph, *[body for _, _, body in all_bodies(graph)]]


def values_of(graph: ir.Graph) -> list[ir.Value]:
    """Its inputs, its initializers and its nodes' outputs. An input with a default comes twice."""
    return [*graph.inputs, *graph.initializers.data.values(), *[value for node in graph for value in node.outputs]]


def standard_type(node: ir.Node) -> str:
    """The node's operator if it is one of ONNX's own, and otherwise nothing."""
    return "" if node.domain else node.op_type


def operand(node: ir.Node, position: int) -> ir.Value | None:
    return node.inputs[position] if position < len(node.inputs) else None


def set_operand(node: ir.Node, position: int, value: ir.Value | None) -> None:
    if node.inputs[position] is not value:
        node.replace_input_with(position, value)


def array_of(elements: Sequence[Any], shape: Sequence[int], dtype: str) -> Array:
    return np.array(elements, ir.DataType(DTYPE_CODES[dtype]).numpy()).reshape(shape)


def tensor_key(tensor: ir.TensorProtocol) -> Hashable:
    """Equal for small tensors with the same bits. External data is never read."""
    if isinstance(tensor, ir.ExternalTensor) or tensor.dtype.is_string() or tensor.nbytes > _MOST_BYTES_COMPARED:
        return id(tensor)
    return tensor.dtype, tensor.shape.numpy(), tensor.tobytes()


def attributes_key(node: ir.Node) -> tuple[tuple[str, Any], ...]:
    """Equal for nodes whose attributes are the same; `repr` tells 0.0 from -0.0."""

    def key(attribute: ir.Attr) -> Hashable:
        if attribute.type in (ir.AttributeType.INT, ir.AttributeType.STRING):
            return attribute.value  # type: ignore[no-any-return]
        if attribute.type in (ir.AttributeType.FLOAT, ir.AttributeType.FLOATS, ir.AttributeType.INTS):
            return repr(attribute.value)
        return tensor_key(attribute.value) if attribute.type is _TENSOR else id(attribute)

    return tuple(sorted((name, key(each)) for name, each in node.attributes.data.items()))


def _held_by(constant: ir.Node) -> ir.TensorProtocol | None:
    if texts := constant.attributes.get("value_string") or constant.attributes.get("value_strings"):
        # onnx-ir's own reading takes only ASCII.
        proto = ir.serde.serialize_attribute(texts)
        shape = [] if texts.name == "value_string" else [len(proto.strings)]
        return ir.StringTensor(list(proto.strings) if shape else [proto.s], shape=ir.Shape(shape))
    stored = constant.attributes.get("value")
    return stored.value if stored else ir.convenience.get_const_tensor(constant.outputs[0])


class Editor:
    """Edits one model, and keeps the name of every value and node unique in all its graphs."""

    def __init__(self, model: ir.Model) -> None:
        self.model = model
        self.successors: dict[ir.Value, ir.Value] = {}  # What has taken the place of a value.
        self._constants: dict[Hashable, ir.Value] = {}
        self._taken: dict[str, int] = {}

    @property
    def opset(self) -> int:
        return self.model.opset_imports.get("", 0)

    def make_names_unique(self) -> None:
        """Bodies may reuse names, which must not meet when nodes move. The main graph's names stay."""
        self._taken, labels = {}, set[str | None]()
        for graph in all_graphs(self.model.graph):
            for value in dict.fromkeys(values_of(graph)):
                if value.name and (name := self.fresh_name(value.name)) != value.name:
                    value.name = name
            for index, node in enumerate(graph):
                # A value in a body is found by a path through its node's name.
                if node.name in labels or (not node.name and bodies(node)):
                    node.name = node.name or f"{node.op_type}_{index}"
                    while node.name in labels:
                        node.name += "_"
                if node.name:
                    labels.add(node.name)
        self._taken = dict.fromkeys(filter(None, labels), 0) | self._taken

    def fresh_name(self, wish: str) -> str:
        name = wish
        while name in self._taken:
            self._taken[wish] += 1
            name = f"{wish}_{self._taken[wish]}"
        self._taken[name] = 0
        return name

    def constant(self, graph: ir.Graph, array: Array, name: str = "") -> ir.Value:
        """An initializer of the graph. Small equal ones are shared."""
        is_small = array.nbytes <= _MOST_BYTES_COMPARED and array.dtype.kind not in "OSU"
        key = (graph, array.dtype, array.shape, array.tobytes()) if is_small else object()
        found = self._constants.get(key)
        if found is None or not found.is_initializer():
            tensor = ir.Tensor(array, name=self.fresh_name(name or "constant"))
            found = self._constants[key] = ir.Value(name=tensor.name, const_value=tensor)
            graph.register_initializer(found)
        return found

    def node(self, op_type: str, inputs: Sequence[ir.Value | None], **attributes: Any) -> ir.Node:
        """A node with one output, which the caller puts into a graph."""
        name = self.fresh_name(op_type.lower())
        label = self.fresh_name(f"{op_type}/{name}")
        return ir.node(op_type, inputs, attributes, outputs=[ir.Value(name=name)], name=label)

    def replace(self, old: ir.Value, new: ir.Value) -> None:
        """Have all that reads `old` read `new`. If `old` is an output of its graph, an Identity takes its name."""
        self.successors[old] = new
        graph, producer = old.graph, old.producer()
        for user, position in tuple(old.uses()):
            user.replace_input_with(position, new)
        if old.is_graph_output():
            assert isinstance(graph, ir.Graph)
            name, old.name = old.name, self.fresh_name(f"{old.name}_replaced")
            copy = ir.Value(name=name, type=old.type, shape=old.shape, doc_string=old.doc_string)
            copy.metadata_props.update(old.metadata_props)
            copy.meta.update(old.meta)
            for position, output in enumerate(graph.outputs):
                if output is old:
                    graph.outputs[position] = copy
            identity = ir.node("Identity", [new], outputs=[copy], name=self.fresh_name(f"Identity/{name}"))
            graph.insert_after(producer, identity) if producer else graph.append(identity)

    def remove(self, node: ir.Node) -> None:
        assert node.graph is not None
        node.graph.remove(node, safe=True)
        # The nodes in its bodies would still count as readers of the values around it.
        for inner in [inner for body in bodies(node).values() for inner in all_nodes(body)]:
            for position in range(len(inner.inputs)):
                inner.replace_input_with(position, None)

    def sort(self) -> None:
        """Put the nodes in an order that can run. They mostly are in one, which is far quicker to see."""
        seen: set[ir.Node | None] = {None}
        for node in all_nodes(self.model.graph):
            for value in node.inputs:
                if value is not None and value.producer() not in seen:
                    self.model.graph.sort()
                    return
            seen.add(node)

    def remove_dead_code(self) -> int:
        """Gives the number of nodes that are left.

        This runs after every rewrite. onnx-ir's pass takes ten times as long, and misses what only a dead body reads.
        """
        return self._sweep(self.model.graph) + sum(self._sweep(each.graph) for each in self.model.functions.values())

    def _sweep(self, graph: ir.Graph) -> int:
        count, kept = 0, {*graph.inputs, *graph.outputs}
        for node in reversed(graph):
            for value in node.outputs:
                if value.uses() or value in kept:
                    count += 1 + sum(map(self._sweep, inner.values())) if (inner := bodies(node)) else 1
                    break
            else:
                self.remove(node)
        for name in [name for name, value in graph.initializers.data.items() if not (value.uses() or value in kept)]:
            del graph.initializers[name]
        return count

    def lift_constants(self) -> None:
        """Make initializers of the Constant nodes, but for those that name an output."""
        for node in all_nodes(self.model.graph):
            if standard_type(node) == "Constant" and not (old := node.outputs[0]).is_graph_output():
                graph, new = node.graph, ir.Value(name=old.name, const_value=_held_by(node))
                assert graph is not None
                self.replace(old, new)
                graph.remove(node)
                graph.register_initializer(new)

    def count_nodes(self) -> int:
        functions = [function.graph for function in self.model.functions.values()]
        return sum(len(graph) for outer in (self.model.graph, *functions) for graph in all_graphs(outer))
