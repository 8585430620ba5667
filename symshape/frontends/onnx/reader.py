"""Walking the protobuf. This runs for every node, so it touches as few fields as it can."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Mapping
from copy import copy
from math import prod
from typing import TYPE_CHECKING, Any

from symshape.errors import LoadError
from symshape.files import DataFolder
from symshape.frontends.onnx.tensors import DTYPES, constant, declared
from symshape.ir import Constant, Declared, Graph, Input, Node, Operator, Tensor
from symshape.ir.ordering import arrange
from symshape.ir.values import MOST_ELEMENTS

if TYPE_CHECKING:
    from onnx import AttributeProto, FunctionProto, GraphProto, ModelProto, NodeProto, OperatorSetIdProto

# The newest operator sets that the rules were written for. A later one may change any operator.
NEWEST_OPSETS = {"": 29, "ai.onnx.ml": 5, "symshape": 1}

# The attribute of Constant that holds a value of each `AttributeProto.type`.
CONSTANT_ATTRIBUTES = {
    1: "value_float", 2: "value_int", 3: "value_string", 4: "value", 6: "value_floats", 7: "value_ints",
    8: "value_strings", 11: "sparse_value",
}  # fmt: skip

# Their attributes can hold weights, as a Constant's can, which a cache key would copy.
_WITH_BODIES = frozenset(("If", "Loop", "Scan", "SequenceMap"))
_LONGEST_KEY = 2048


def opset_versions(imports: Iterable[OperatorSetIdProto]) -> dict[str, int]:
    versions = {"" if entry.domain == "ai.onnx" else entry.domain: entry.version for entry in imports}
    for domain, newest in NEWEST_OPSETS.items():
        if versions.get(domain, 0) > newest:
            raise LoadError(
                f"the model uses opset {versions[domain]} of {domain or 'ai.onnx'!r}, and the newest that this "
                f"symshape knows is {newest}; upgrade symshape, or export with an older opset"
            )
    return versions


class Reader:
    """Reads a model's graphs under one set of opset versions; in a function, also under one call's attributes."""

    def __init__(self, model: ModelProto, folder: DataFolder | None) -> None:
        self.versions = opset_versions(model.opset_import)
        self.folder = folder
        self.functions = {(each.domain, each.name, each.overload): each for each in model.functions}
        # A node for each operator, should it turn out to call a function.
        self.protos: dict[Operator, tuple[NodeProto, Reader]] = {}
        self._arguments: Mapping[str, tuple[AttributeProto, Reader]] | None = None
        self._operators: dict[Hashable, Operator] = {}

    def main_graph(self, proto: GraphProto, ir_version: int) -> Graph:
        # From IR version 4, an initializer that is also an input is only a default.
        return _checked(self._graph(proto, overridable=ir_version >= 4))

    def function(self, proto: FunctionProto, call: NodeProto, defaults: Mapping[str, AttributeProto]) -> Graph:
        """The body that `call`, one of this reader's nodes, runs."""
        defaults = {**defaults, **{attribute.name: attribute for attribute in proto.attribute_proto}}
        inner = copy(self)
        inner.versions = self.versions | opset_versions(proto.opset_import)
        inner._arguments = {name: (attribute, self) for name, attribute in defaults.items()} | self.resolved(call)
        inner._operators = {}
        inputs = [Input(name, Declared(None, None)) for name in proto.input]
        return _checked(Graph(inputs, proto.output[:], inner.nodes(proto.node), {}))

    def nodes(self, protos: Iterable[NodeProto]) -> list[Node]:
        nodes, operators, new, labels = list[Node](), self._operators, tuple.__new__, set[str]()
        has_functions = bool(self.functions)
        for proto in protos:
            kind, outputs, attributes = proto.op_type, proto.output[:], proto.attribute
            name = proto.name or f"{kind}_{len(nodes)}"
            domain = proto.domain
            overload = has_functions and proto.overload
            key: Any
            if not (count := len(attributes)):
                key = (kind, domain, overload, len(outputs))
            elif count == 1 and kind not in _WITH_BODIES:
                only = attributes[0]
                is_large = kind == "Constant" and (dims := only.t.dims) and prod(dims[:]) > MOST_ELEMENTS
                key = None if is_large else (kind, domain, overload, len(outputs), only.SerializeToString())
            elif kind in _WITH_BODIES or kind == "Constant":
                key = None
            else:
                key = (kind, domain, overload, len(outputs), *[each.SerializeToString() for each in attributes[:]])
            operator = operators.get(key)
            if operator is None:
                operator = self._operator(proto, name, kind, "" if domain == "ai.onnx" else domain, len(outputs))
                if key is not None and not operator.bodies and sum(map(len, key[4:])) <= _LONGEST_KEY:
                    operators[key] = operator
                elif operator.bodies:
                    # The values in a body are listed under its node's name, which must then be unique.
                    name = f"{name}_{len(nodes)}" if name in labels else name
                    labels.add(name)
            nodes.append(new(Node, (operator, proto.input[:], outputs, name, "")))
        return nodes

    def _graph(self, proto: GraphProto, overridable: bool) -> Graph:
        constants = {tensor.name: constant(tensor, self.folder) for tensor in proto.initializer}
        for sparse in proto.sparse_initializer:
            constants[sparse.values.name] = _sparse(sparse)
        inputs = [
            Input(value.name, declared(value.type), constants.pop(value.name, None))
            for value in proto.input
            if overridable or value.name not in constants
        ]
        if len(names := {value.name for value in inputs}) < len(inputs) or "" in names or "" in constants:
            raise LoadError("each input and initializer needs a name of its own")

        def claimed() -> dict[str, Declared]:
            return {value.name: declared(value.type) for value in (*proto.value_info, *proto.output)}

        return Graph(inputs, [value.name for value in proto.output], self.nodes(proto.node), constants, claimed)

    def _operator(self, proto: NodeProto, name: str, kind: str, domain: str, outputs: int) -> Operator:
        if domain not in self.versions and domain in ("", "ai.onnx.ml"):
            raise LoadError(f"{kind} {name!r} is in the domain {domain or 'ai.onnx'!r}, which has no opset")
        if not outputs:
            raise LoadError(f"{kind} {name!r} has no output")
        attributes = {key: owner._value(attribute, name) for key, (attribute, owner) in self.resolved(proto).items()}
        _require_text([kind, domain, *attributes])
        operator = Operator(kind, domain, self.versions.get(domain, 1), attributes, outputs)
        if kind == "Constant" and not domain and attributes:
            expected = CONSTANT_ATTRIBUTES.get(proto.attribute[0].type)
            if self._arguments is None and (len(proto.attribute) > 1 or expected not in attributes):
                raise LoadError(f"Constant {name!r} must have one attribute, {expected or 'its value'}")
            if outputs == 1 and isinstance(value := attributes.get("value"), Constant):
                operator.stored = value
        self.protos[operator] = (proto, self)
        return operator

    def resolved(self, proto: NodeProto) -> dict[str, tuple[AttributeProto, Reader]]:
        """The node's attributes, with references to a calling node's filled in, each with the reader that owns it."""
        found = {}
        for attribute in proto.attribute[:]:
            if not attribute.ref_attr_name:
                found[attribute.name] = attribute, self
            elif self._arguments is None:
                raise LoadError(f"the attribute {attribute.name!r} refers to a function's, but is in no function")
            elif attribute.ref_attr_name in self._arguments:
                found[attribute.name] = self._arguments[attribute.ref_attr_name]
        return found

    def _value(self, attribute: AttributeProto, node: str) -> Any:
        match attribute.type:
            case 2:
                return attribute.i
            case 7:
                return tuple(attribute.ints[:])
            case 4:
                return constant(attribute.t, self.folder)
            case 1:
                return attribute.f
            case 3:
                return attribute.s.decode(errors="replace")
            case 5:
                return _checked(self._graph(attribute.g, overridable=False), nested=True)
            case 6:
                return tuple(attribute.floats[:])
            case 8:
                return tuple([text.decode(errors="replace") for text in attribute.strings])
            case 9:
                return tuple([constant(tensor, self.folder) for tensor in attribute.tensors])
            case 11:
                return _sparse(attribute.sparse_tensor)
            case 13:
                return declared(attribute.tp)
        raise LoadError(
            f"the attribute {attribute.name!r} of node {node!r} has a type ({attribute.type}) that no operator takes"
        )


def _checked(graph: Graph, *, nested: bool = False) -> Graph:
    _require_text([*graph.constants, *graph.outputs, *[value.name for value in graph.inputs]])
    _require_text([node.name for node in graph.nodes])
    _require_text(graph.producers)
    return arrange(graph, nested=nested)


def _require_text(names: Collection[str]) -> None:
    # protobuf hands back bytes for a string that is not UTF-8.
    try:
        "".join(names)
    except TypeError:
        bad = next(name for name in names if not isinstance(name, str))
        raise LoadError(f"the name {bad!r} is not valid UTF-8; the file may be damaged") from None


def _sparse(proto: Any) -> Constant:
    if min(proto.dims, default=0) < 0:
        raise LoadError(f"the stored tensor {proto.values.name!r} has a negative dim")
    return Constant(Tensor(DTYPES.get(proto.values.data_type), tuple(proto.dims)))
