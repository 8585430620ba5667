"""Reading a GraphProto for execution: node labels, a valid order, captures and function calls."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import onnx

from symshape.frontends.onnx.tensors import nested_graphs
from symshape.ir.ordering import running_order


def domain_of(entry: onnx.NodeProto | onnx.OperatorSetIdProto | onnx.FunctionProto) -> str:
    return "" if entry.domain == "ai.onnx" else entry.domain


def operator_name(node: onnx.NodeProto) -> str:
    return f"{node.domain}.{node.op_type}" if domain_of(node) else node.op_type


def opset_versions(imports: Iterable[onnx.OperatorSetIdProto]) -> dict[str, int]:
    return {domain_of(entry): entry.version for entry in imports}


def bodies(node: onnx.NodeProto) -> dict[str, onnx.GraphProto]:
    return {attribute.name: attribute.g for attribute in node.attribute if attribute.HasField("g")}


def reads(node: onnx.NodeProto) -> set[str]:
    """The values that `node` needs: its inputs, and what its bodies capture."""
    return {name for name in node.input if name}.union(*map(captures, bodies(node).values()))


def captures(graph: onnx.GraphProto) -> set[str]:
    used = {output.name for output in graph.output}.union(*map(reads, graph.node))
    given = {value.name for value in graph.input} | {tensor.name for tensor in graph.initializer}
    sparse = {tensor.values.name for tensor in graph.sparse_initializer}
    return used - given - sparse - {name for node in graph.node for name in node.output}


def in_running_order(graph: onnx.GraphProto) -> list[tuple[str, onnx.NodeProto, set[str]]]:
    """Each node after its producers, with its label and what it reads; the file's order where that is valid.

    A label is what a node is called in messages and in the paths of its bodies' values.
    """
    entries, taken = [], set()
    for index, node in enumerate(graph.node):
        label = node.name or f"{node.op_type}_{index}"
        if bodies(node):
            if label in taken:
                label = f"{label}_{index}"
            taken.add(label)
        entries.append((label, node, reads(node)))
    return [entries[index] for index in running_order([(label, needs, node.output) for label, node, needs in entries])]


def called_graph(function: onnx.FunctionProto, call: onnx.NodeProto) -> onnx.GraphProto:
    """The body of `function` as a graph, with the attributes of `call` filled in."""
    graph = onnx.GraphProto(node=function.node)
    graph.input.extend(onnx.ValueInfoProto(name=name) for name in function.input)
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in function.output)
    given = {attribute.name: attribute for attribute in (*function.attribute_proto, *call.attribute)}
    for inner in list(nested_graphs(graph)):
        for node in inner.node:
            _fill_in_attributes(node, given)
    return graph


def _fill_in_attributes(node: onnx.NodeProto, given: Mapping[str, onnx.AttributeProto]) -> None:
    for index in reversed(range(len(node.attribute))):
        attribute = node.attribute[index]
        if attribute.ref_attr_name in given:
            name = attribute.name
            attribute.CopyFrom(given[attribute.ref_attr_name])
            attribute.name = name
        elif attribute.ref_attr_name:
            del node.attribute[index]
