"""Reading a GraphProto for execution: node labels, a valid order, captures and function calls."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

import onnx

from symshape.ir.ordering import running_order
from symshape.runtime.interface import ExecutionError


def domain_of(entry: onnx.NodeProto | onnx.OperatorSetIdProto | onnx.FunctionProto) -> str:
    return "" if entry.domain == "ai.onnx" else entry.domain


def operator_name(node: onnx.NodeProto) -> str:
    return f"{node.domain}.{node.op_type}" if domain_of(node) else node.op_type


def opset_versions(imports: Iterable[onnx.OperatorSetIdProto]) -> dict[str, int]:
    return {domain_of(entry): entry.version for entry in imports}


def bodies(node: onnx.NodeProto) -> dict[str, onnx.GraphProto]:
    return {attribute.name: attribute.g for attribute in node.attribute if attribute.HasField("g")}


def nested_graphs(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    """`graph` and every body within it."""
    yield graph
    for node in graph.node:
        for body in bodies(node).values():
            yield from nested_graphs(body)


def node_labels(nodes: Sequence[onnx.NodeProto]) -> list[str]:
    """What each node is called in messages and in the paths of its bodies' values."""
    labels, taken = [], set()
    for index, node in enumerate(nodes):
        label = node.name or f"{node.op_type}_{index}"
        if bodies(node):
            if label in taken:
                label = f"{label}_{index}"
            taken.add(label)
        labels.append(label)
    return labels


def reads(node: onnx.NodeProto) -> set[str]:
    """The values that `node` needs: its inputs, and what its bodies capture."""
    return {name for name in node.input if name}.union(*map(captures, bodies(node).values()))


def captures(graph: onnx.GraphProto) -> set[str]:
    used = {output.name for output in graph.output}.union(*map(reads, graph.node))
    return used - given_names(graph) - {name for node in graph.node for name in node.output}


def given_names(graph: onnx.GraphProto) -> set[str]:
    sparse = {tensor.values.name for tensor in graph.sparse_initializer}
    return {value.name for value in graph.input} | {tensor.name for tensor in graph.initializer} | sparse


def execution_order(nodes: Sequence[onnx.NodeProto], needs: Sequence[set[str]]) -> list[int]:
    """Indices of `nodes`, each after its producers; the file's order where that is valid."""
    producer = {name: index for index, node in enumerate(nodes) for name in node.output}
    waits_for = [{producer[name] for name in names if name in producer} for names in needs]
    order = running_order(waits_for)
    for index, producers in enumerate(waits_for):
        if producers:
            raise ExecutionError(node_labels(nodes)[index], operator_name(nodes[index]), "it waits on a cycle")
    return order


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
