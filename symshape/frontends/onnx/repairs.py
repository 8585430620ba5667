"""Mending a model that breaks the spec in a way that onnxruntime accepts, so that it means what it means there.

The reader is strict, and this runs only after it has refused a model, so a well-formed file pays nothing.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import onnx

from symshape.frontends.onnx.reader import CONSTANT_ATTRIBUTES, opset_versions
from symshape.frontends.onnx.schemas import redefines_operator
from symshape.frontends.onnx.tensors import nested_graphs

# A domain that the file does not import is at the newest version that onnxruntime has.
_DEFAULT_OPSETS = {"": 28, "ai.onnx.ml": 5}


def repaired(original: onnx.ModelProto) -> onnx.ModelProto:
    """A copy. Whatever else is wrong with the model stays wrong."""
    model = onnx.ModelProto()
    model.CopyFrom(original)
    graphs = list(nested_graphs(model.graph))
    interface = {value.name for value in (*model.graph.input, *model.graph.output)}
    for graph in graphs:
        _decode_names(graph, interface)
        _keep(graph.node, lambda node: any(node.output))
        for node in graph.node:
            _mend_attributes(node)
    _merge_constants(model.graph)
    used = {name for graph in graphs for node in graph.node for name in node.input if name}
    used |= {value.name for graph in graphs for value in (*graph.input, *graph.output)}
    for graph in graphs:
        _keep(graph.initializer, lambda t: t.name in used or (t.name != "" and min(t.dims, default=0) >= 0))
    if model.opset_import:
        domains = {"" if node.domain == "ai.onnx" else node.domain for graph in graphs for node in graph.node}
        for domain in sorted(domains & _DEFAULT_OPSETS.keys() - opset_versions(model.opset_import).keys()):
            model.opset_import.add(domain=domain, version=_DEFAULT_OPSETS[domain])
    versions = opset_versions(model.opset_import)
    _keep(model.functions, lambda function: not redefines_operator(function, versions))
    return model


def _keep(entries: Any, is_kept: Callable[[Any], bool]) -> None:
    for at in reversed(range(len(entries))):
        if not is_kept(entries[at]):
            del entries[at]


def _decode_names(graph: onnx.GraphProto, interface: set[str]) -> None:
    """Escape the bytes of a name that are not UTF-8, unless callers know the model by that name."""

    def decoded(name: str | bytes) -> str:
        return name.decode(errors="backslashreplace") if isinstance(name, bytes) else name

    parts: list[Any] = [*graph.node, *graph.initializer, *graph.input, *graph.output, *graph.value_info]
    for named in parts:
        if named.name not in interface:
            named.name = decoded(named.name)
    for names in (names for node in graph.node for names in (node.input, node.output)):
        for at, name in enumerate(names):
            if name not in interface:
                names[at] = decoded(name)


def _is_constant(node: onnx.NodeProto) -> bool:
    return node.op_type == "Constant" and node.domain in ("", "ai.onnx") and len(node.output) == 1


def _mend_attributes(node: onnx.NodeProto) -> None:
    for attribute in node.attribute:
        attribute.ClearField("ref_attr_name")  # Outside a function there is nothing to refer to.
    if not _is_constant(node):
        # Names that start with two underscores are a tool's own remarks.
        _keep(node.attribute, lambda attribute: attribute.name[:2] != "__")
    elif node.attribute and node.attribute[0].type in CONSTANT_ATTRIBUTES:
        # The first attribute is the value, whatever its name.
        del node.attribute[1:]
        node.attribute[0].name = CONSTANT_ATTRIBUTES[node.attribute[0].type]


def _merge_constants(graph: onnx.GraphProto) -> None:
    """A Constant node counts as an initializer: the last of a name wins, and one that names an input is its default."""
    last = {node.output[0]: at for at, node in enumerate(graph.node) if _is_constant(node)}
    _keep(graph.initializer, lambda tensor: tensor.name not in last)
    _keep(graph.sparse_initializer, lambda tensor: tensor.values.name not in last)
    inputs = {value.name for value in graph.input}
    for at, node in reversed(list(enumerate(graph.node))):
        if not _is_constant(node):
            continue
        if last[name := node.output[0]] != at:
            del graph.node[at]
        elif name in inputs and node.attribute and node.attribute[0].HasField("t"):
            graph.initializer.append(node.attribute[0].t)
            graph.initializer[-1].name = name
            del graph.node[at]
