"""The onnx-ir model that a rewrite edits, made from an analysed `ModelProto`, which it never changes.

Building onnx-ir's objects takes longer than inference, so it is given as little as will do: no weights, no declared
types of inner values, and none of the main graph's nodes that would be removed at once.
"""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import onnx
import onnx_ir as ir

from symshape.errors import SymshapeError
from symshape.frontends.onnx.tensors import declared, nested_graphs
from symshape.ir import Declared, Node, Tensor, dtypes
from symshape.result import Result
from symshape.rewrite.graphs import array_of, values_of

LIFTED, DEAD, FOLDED = "Constant nodes made initializers", "dead code", "known values folded"
_Tensors = Mapping[str, ir.TensorProtocol]


class WorkingCopy(NamedTuple):
    model: ir.Model
    left_out: Mapping[str, int] = {}  # How many nodes it never had, by the kind of rewrite that would remove them.
    maps: Mapping[str, onnx.TypeProto] = {}  # onnx-ir has no map type.
    value_info: Mapping[ir.Value, onnx.ValueInfoProto] = {}

    def restore_maps(self, proto: onnx.ModelProto) -> None:
        for value in _typed_values(nested_graphs(proto.graph)) if self.maps else ():
            if value.name in self.maps:
                value.type.CopyFrom(self.maps[value.name])

    def restore_value_info(self, proto: onnx.ModelProto) -> None:
        """What the original declares of the values that are left. An analysis takes nothing from it."""
        listed = {value.name for value in _typed_values([proto.graph])}
        for value, info in self.value_info.items():
            if value.name and value.name not in listed and value.graph is self.model.graph:
                (entry := proto.graph.value_info.add()).CopyFrom(info)
                entry.name = value.name


def working_copy(result: Result, keep: Sequence[str]) -> WorkingCopy:
    """The nodes that make the values in `keep` are sure to be in it."""
    source: onnx.ModelProto = result.program.source
    has_bodies = any(node.operator.bodies for node in result.root.graph.nodes)
    graphs = list(nested_graphs(source.graph)) if has_bodies else [source.graph]
    if source.training_info or any(graph.sparse_initializer for graph in graphs):
        lost = "training_info" if source.training_info else "sparse initializers"
        raise SymshapeError(f"the model has {lost}, which a rewritten copy would lose")
    try:
        light, tensors, left_out = _light_copy(result, keep)
        maps = {}
        for value in _typed_values(nested_graphs(light.graph) if has_bodies else [light.graph]):
            if _has_map(declared(value.type)):
                maps[value.name] = copy.copy(value.type)
                value.ClearField("type")
        model = _deserialized(light, tensors)
    except (ir.serde.SerdeError, ValueError) as error:
        cause: BaseException = error
        while cause.__cause__ is not None:
            cause = cause.__cause__
        raise SymshapeError(f"the model cannot be rewritten: {cause}") from None
    infos = {each.name: each for each in source.graph.value_info if each.name not in left_out}
    value_info = {value: infos[value.name] for value in values_of(model.graph) if value.name in infos}
    return WorkingCopy(model, Counter(left_out.values()), maps, value_info)


def _light_copy(result: Result, keep: Sequence[str]) -> tuple[onnx.ModelProto, _Tensors, dict[str, str]]:
    """The proto for onnx-ir, the initializers that it lacks, and why each node that it lacks is needless."""
    source: onnx.ModelProto = result.program.source
    # Shardings and quantization annotations name values, which must then be there.
    names_values = source.configuration or source.graph.quantization_annotation
    left_out, constants = ({}, {}) if names_values else _needless_nodes(result, keep)
    light = _without(source, "graph")
    light.graph.CopyFrom(_without(source.graph, "node", "initializer", "value_info"))
    if source.functions:
        light.graph.value_info.extend(source.graph.value_info)  # Inlining hands a call's types on to other values.
    # onnx-ir gives an input that is listed again, as an output, the type that comes last.
    input_types = {each.name: each.type for each in source.graph.input}
    for each in (*light.graph.output, *light.graph.value_info):
        if each.name in input_types:
            each.type.CopyFrom(input_types[each.name])
    tensors = {each.name: _tensor(each) for each in source.graph.initializer}
    for node in source.graph.node:
        if (name := node.output[0]) not in left_out:
            (own := light.graph.node.add()).CopyFrom(node)
            if not constants.keys().isdisjoint(inputs := node.input[:]):
                own.input[:] = [constants.get(each, each) for each in inputs]
        elif constants.get(name) == name and left_out[name] == LIFTED and node.attribute[0].name == "value":
            tensors[name] = _tensor(node.attribute[0].t)
        elif constants.get(name) == name:
            x = result.root.values[name]
            tensors[name] = ir.Tensor(array_of(x.data, x.dims, x.dtype))
    return light, tensors, left_out


def _needless_nodes(result: Result, keep: Sequence[str]) -> tuple[dict[str, str], dict[str, str]]:
    """Why each is needless, by its output; and for each constant that is read, the first one that equals it.

    These are only the plainest cases. The rewrites find the others.
    """
    graph = result.root.graph
    readings = [each.root.values for each in (result, result.second_reading) if each is not None]
    pinned = {"", *graph.outputs, *keep, *[name for node in graph.nodes for name in node.operator.captures]}
    # A function's requirements are tied to values only once it is inlined, so its calls must be there until then.
    folds = not result.program.source.functions
    needed, left_out, keys = set(pinned), {}, {}
    for node in reversed(graph.nodes):
        name = node.outputs[0]
        if name in pinned or len(node.outputs) > 1 or node.operator.bodies:
            needed.update(node.inputs)
        elif name not in needed:
            left_out[name] = _why_needless(result, node)
        elif key := (folds and _known_integers(name, readings)) or (node.operator.stored and node.operator):
            left_out[name], keys[name] = _why_needless(result, node), key
        else:
            needed.update(node.inputs)
    first: dict[Hashable, str] = {}
    return left_out, {name: first.setdefault(keys[name], name) for name in reversed(keys)}


def _why_needless(result: Result, node: Node) -> str:
    if (node.operator.domain, node.operator.name) == ("", "Constant"):
        return LIFTED
    return FOLDED if result.root.graph.feeds_output(node) else DEAD


def _known_integers(name: str, readings: Sequence[Mapping[str, Any]]) -> Hashable:
    """The dtype, dims and elements of a value, if those are the same integers in each reading."""
    x, other = readings[0].get(name), readings[-1].get(name)
    if not isinstance(x, Tensor) or x.data is None or x.dtype not in dtypes.INTEGER_RANGES:
        return None
    is_agreed = x is other or (isinstance(other, Tensor) and x[:3] == other[:3])
    return x[:3] if is_agreed and all(isinstance(element, int) for element in x.data) else None


def _deserialized(light: onnx.ModelProto, tensors: _Tensors) -> ir.Model:
    """The initializers pass for inputs while onnx-ir links the nodes to them."""
    count, inputs = len(light.graph.input), {value.name for value in light.graph.input}
    for name in tensors:
        if name not in inputs:
            light.graph.input.add(name=name)
    model = ir.serde.deserialize_model(light)
    values = {value.name: value for value in model.graph.inputs}
    while len(model.graph.inputs) > count:
        model.graph.inputs.pop()
    for name, tensor in tensors.items():
        values[name].const_value = tensor
        model.graph.register_initializer(values[name])
    return model


class _Borrowed(ir.serde.TensorProtoTensor):
    """A tensor of the original. onnx-ir renames a tensor in its proto, so this one copies itself if it is renamed."""

    @property
    def name(self) -> str:
        return self.raw.name

    @name.setter
    def name(self, name: str | None) -> None:
        if name != self.raw.name:
            super().__init__(copy.deepcopy(self.raw))
            self.raw.name = name or ""

    @cached_property
    def nbytes(self) -> int:
        return super().nbytes


def _tensor(proto: onnx.TensorProto) -> ir.TensorProtocol:
    ir.DataType(proto.data_type)  # Refuses a code that it does not know.
    tensor = ir.serde.deserialize_tensor(proto)
    return _Borrowed(proto) if isinstance(tensor, ir.serde.TensorProtoTensor) else tensor


def _without(message: Any, *names: str) -> Any:
    return type(message)(**{field.name: value for field, value in message.ListFields() if field.name not in names})


def _typed_values(graphs: Iterable[onnx.GraphProto]) -> list[onnx.ValueInfoProto]:
    return [each for graph in graphs for each in (*graph.input, *graph.output, *graph.value_info)]


def _has_map(kind: Declared | None) -> bool:
    return kind is not None and (kind.kind == "map" or _has_map(kind.inner))
