"""Walking and editing an onnx-ir model.

Of onnx-ir's own passes only the inliner is used. Its dead code pass keeps what only a dead body reads, and drops the
empty condition that a Loop must have and the unread outputs that onnxruntime's Attention needs. Its pass for common
subexpressions does not enter bodies, and merges two draws of Bernoulli or of an unknown operator. Its passes for
constants read external data, and fail on text that is not ASCII.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import onnx
import onnx_ir as ir

from symshape.frontends.onnx.tensors import DTYPE_CODES, nested_graphs
from symshape.ir.graph import Names
from symshape.runtime.interface import Array

_GRAPH, _TENSOR = ir.AttributeType.GRAPH, ir.AttributeType.TENSOR
# A larger constant is never compared with another.
_MOST_BYTES_COMPARED = 1024


def bodies(node: ir.Node) -> dict[str, ir.Graph]:
    found = {}
    for each in node.attributes.data.values():  # This is asked of every node, and the plain dict is far quicker.
        if each.type is _GRAPH and not each.is_ref():
            found[each.name] = each.value
    return found


def nodes_within(graphs: Iterable[ir.Graph | ir.Function]) -> Iterator[ir.Node]:
    """Their nodes at any depth. `Editor.nodes` is the quicker way for the main graph."""
    for graph in graphs:
        for node in graph:
            yield node
            if inner := bodies(node):
                yield from nodes_within(inner.values())


def proto_nodes(*owners: onnx.GraphProto | onnx.FunctionProto) -> list[onnx.NodeProto]:
    """As `nodes_within`, for protobuf's graphs."""
    return [node for graph in nested_graphs(*owners) for node in graph.node]


def is_read(value: ir.Value) -> bool:
    return bool(value.uses()) or value.is_graph_output()


def values_of(graph: ir.Graph) -> list[ir.Value]:
    """Its inputs, its initializers and its nodes' outputs. An input with a default comes twice."""
    return [*graph.inputs, *graph.initializers.data.values(), *[value for node in graph for value in node.outputs]]


def standard_type(node: ir.Node) -> str:
    """The node's operator if it is one of ONNX's own, and otherwise nothing."""
    return "" if node.domain else node.op_type


def operand(node: ir.Node, position: int) -> ir.Value | None:
    return node.inputs[position] if position < len(node.inputs) else None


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
    """Edits one model. It keeps the name of every value and node unique in all its graphs, and removes dead code."""

    def __init__(self, model: ir.Model) -> None:
        self.model = model
        self.successors: dict[ir.Value, ir.Value] = {}  # What has taken the place of a value.
        self.owners: dict[ir.Node, dict[str, ir.Graph]] = {}  # The nodes with bodies, each before those within it.
        self._constants: dict[Hashable, ir.Value] = {}
        self._names = Names()
        self._suspects: list[ir.Value] = []  # What may be dead: the values that are new, or have lost a reader.
        self.survey()

    @property
    def opset(self) -> int:
        return self.model.opset_imports.get("", 0)

    def nodes(self, *op_types: str) -> Iterator[ir.Node]:
        """All, or those of some standard operators. The caller may remove the node that it was just given."""
        nodes = self._walk(self.model.graph) if self.owners else iter(self.model.graph)
        return (node for node in nodes if node.op_type in op_types and not node.domain) if op_types else nodes

    def _walk(self, graph: ir.Graph) -> Iterator[ir.Node]:
        for node in graph:
            yield node
            for body in self.owners[node].values() if node in self.owners else ():
                yield from self._walk(body)

    def function_nodes(self) -> list[ir.Node]:
        return list(nodes_within(self.model.functions.values()))

    def graphs(self) -> list[ir.Graph]:
        return [self.model.graph, *[body for own in self.owners.values() for body in own.values()]]

    def survey(self) -> None:
        """Look at the whole model, as is needed once it was changed by other means than this editor."""
        self.owners = {node: inner for node in nodes_within([self.model.graph]) if (inner := bodies(node))}
        self._suspects = [value for graph in self.graphs() for value in values_of(graph)]
        self._suspects += [value for node in self.function_nodes() for value in node.outputs]

    def make_names_unique(self) -> None:
        """Bodies may reuse names, which must not meet when nodes move. The main graph's names stay."""
        self._names, labels = Names(), set[str | None]()
        for graph in self.graphs():
            for value in dict.fromkeys(values_of(graph)):
                if value.name and (name := self.fresh_name(value.name)) != value.name:
                    value.name = name
            for index, node in enumerate(graph):
                # A value in a body is found by a path through its node's name.
                if node.name in labels or (not node.name and node in self.owners):
                    node.name = node.name or f"{node.op_type}_{index}"
                    while node.name in labels:
                        node.name += "_"
                if node.name:
                    labels.add(node.name)
        self._names.reserve(filter(None, labels))

    def fresh_name(self, wish: str) -> str:
        return self._names.take(wish)

    def constant(self, graph: ir.Graph | ir.Function | None, array: Array, name: str = "") -> ir.Value:
        """An initializer of the graph. Small equal ones are shared."""
        assert isinstance(graph, ir.Graph)
        is_small = array.nbytes <= _MOST_BYTES_COMPARED and array.dtype.kind not in "OSU"
        key = (graph, array.dtype, array.shape, array.tobytes()) if is_small else object()
        found = self._constants.get(key)
        if found is None or not found.is_initializer():
            tensor = ir.Tensor(array, name=self.fresh_name(name or "constant"))
            found = self._constants[key] = ir.Value(name=tensor.name, const_value=tensor)
            graph.register_initializer(found)
            self._suspects.append(found)
        return found

    def vector(self, graph: ir.Graph | None, numbers: Sequence[Any]) -> ir.Value:
        return self.constant(graph, np.array(numbers, np.int64))

    def insert(
        self, place: ir.Node, op_type: str, inputs: Sequence[ir.Value | None], *, after: bool = False, **attributes: Any
    ) -> ir.Value:
        """Put a new node before or after `place`, and give its output."""
        name = self.fresh_name(op_type.lower())
        self._suspects.append(output := ir.Value(name=name))
        node = ir.node(op_type, inputs, attributes, outputs=[output], name=self.fresh_name(f"{op_type}/{name}"))
        place.append(node) if after else place.prepend(node)
        return output

    def set_operand(self, node: ir.Node, position: int, value: ir.Value | None) -> None:
        if (old := node.inputs[position]) is not value:
            node.replace_input_with(position, value)
            self._suspects += [old] if old else []

    def set_operands(self, node: ir.Node, values: Sequence[ir.Value | None]) -> None:
        self._suspects += filter(None, node.inputs[len(values) :])
        node.resize_inputs(len(values))
        for position, value in enumerate(values):
            self.set_operand(node, position, value)

    def replace(self, old: ir.Value, new: ir.Value) -> None:
        """Have all that reads `old` read `new`. If `old` is an output of its graph, an Identity takes its name."""
        self.successors[old] = new
        self._suspects += (old, new)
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
        self._suspects += filter(None, node.inputs)
        node.graph.remove(node, safe=True)
        # The nodes in its bodies would still count as readers of the values around it.
        for inner in nodes_within(bodies(node).values()):
            self.owners.pop(inner, None)
            self.set_operands(inner, [])
        self.owners.pop(node, None)

    def sort(self) -> None:
        """Put the nodes in an order that can run. They mostly are in one, which is far quicker to see."""
        seen: set[ir.Node | None] = {None}
        for node in self.nodes():
            for value in node.inputs:
                if value is not None and value.producer() not in seen:
                    self.model.graph.sort()
                    return
            seen.add(node)

    def remove_dead_code(self) -> None:
        while self._suspects:
            if is_read(value := self._suspects.pop()) or (graph := value.graph) is None:
                continue
            if (node := value.producer()) is not None and not any(map(is_read, node.outputs)):
                self.remove(node)
            elif value.name and value.is_initializer() and not value.is_graph_input():
                del graph.initializers[value.name]

    def lift_constants(self) -> None:
        """Make initializers of the Constant nodes, but for those that name an output."""
        for node in self.nodes("Constant"):
            if not (old := node.outputs[0]).is_graph_output():
                graph, new = node.graph, ir.Value(name=old.name, const_value=_held_by(node))
                assert graph is not None
                self.replace(old, new)
                graph.remove(node)
                graph.register_initializer(new)

    def count_nodes(self) -> int:
        return sum(map(len, self.graphs())) + len(self.function_nodes())
