"""Executes a whole ONNX model in onnxruntime, which shows the main graph's values but none inside a body."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping

import onnx
from onnx import numpy_helper

from symshape.files import DataFolder
from symshape.frontends.onnx.runtimes import onnx_graphs
from symshape.frontends.onnx.runtimes.ort_session import Session
from symshape.frontends.onnx.runtimes.weights import Weights
from symshape.ir import Input, Program
from symshape.runtime.interface import Kernels, Observer, Value

_NEWEST_IR_VERSION = 10  # Newer ones add only types, and an older onnxruntime refuses them by number.


def open_program(program: Program, kernels: Kernels) -> OnnxRuntime:
    return OnnxRuntime(program.source, program.folder, program.graph.inputs)


class OnnxRuntime:
    name = "onnxruntime"

    def __init__(self, model: onnx.ModelProto, folder: DataFolder | None = None, inputs: Iterable[Input] = ()) -> None:
        self.notes: set[str] = set()
        weights = Weights(model, folder, self.notes)
        exposed = onnx.ModelProto()
        exposed.CopyFrom(model)
        exposed.ir_version = min(max(model.ir_version, 4), _NEWEST_IR_VERSION)
        graph = exposed.graph
        self._outputs = [output.name for output in graph.output]
        self._inputs = [declared.name for declared in graph.input]
        self._defaults = {tensor.name: weights.array(tensor) for tensor in _fed_initializers(graph)}
        operators = _prepare(graph, "", weights, self._defaults)
        ranks = {each.name: len(each.type.dims) for each in inputs if each.type.dims is not None}
        _expose(graph, self._defaults, ranks)
        self._exposed = [output.name for output in graph.output]
        self._steps = [(onnx_graphs.reads(node), list(node.output), _stacked_outputs(node)) for node in graph.node]
        if any(onnx_graphs.bodies(node) for node in graph.node):
            self.notes.add("onnxruntime does not show the values inside If, Loop and Scan bodies")
        self._session = Session(exposed, operators, self._defaults)

    def run(self, inputs: Mapping[str, Value], observer: Observer | None = None) -> dict[str, Value]:
        observer = observer or Observer()
        given = {**self._defaults, **inputs}
        for name in self._inputs:
            observer.value(name, given.get(name))
        feeds = {name: value for name, value in inputs.items() if value is not None}
        values = given | dict(zip(self._exposed, self._session.run(feeds)))
        # Where no trip ran, onnxruntime invents dims; whatever is computed from those proves nothing.
        invented: set[str] = set()
        for reads, outputs, stacked in self._steps:
            for name in filter(None, outputs):
                value = values[name]
                if reads & invented:
                    invented.add(name)
                    continue
                if name in stacked and value.shape[:1] == (0,):
                    value = observer.empty_stack(name, value)
                    if value.shape != values[name].shape:
                        invented.add(name)
                observer.value(name, value)
        return {name: values[name] for name in self._outputs if name in values}


def _fed_initializers(graph: onnx.GraphProto) -> list[onnx.TensorProto]:
    """Defaults of inputs; and external weights, which as inputs escape protobuf's limit of 2 GiB."""
    inputs = {declared.name for declared in graph.input}
    plain = onnx.TensorProto.FLOAT, onnx.TensorProto.FLOAT16
    return [t for t in graph.initializer if t.name in inputs or (t.data_location and t.data_type in plain)]


def _prepare(graph: onnx.GraphProto, prefix: str, weights: Weights, fed: Container[str] = ()) -> dict[str, str]:
    """Sort and name the nodes, drop declared shapes and inline external data. Gives each node's operator."""
    operators: dict[str, str] = {}
    for label, node, _ in onnx_graphs.in_running_order(graph):
        node.name = prefix + label
        while node.name in operators:
            node.name += "_"
        operators[node.name] = onnx_graphs.operator_name(node)
        for name, body in onnx_graphs.bodies(node).items():
            operators |= _prepare(body, f"{node.name}/{name}/", weights)
    for tensor in (*graph.initializer, *(a.t for node in graph.node for a in node.attribute if a.HasField("t"))):
        if tensor.data_location and tensor.name not in fed:
            tensor.CopyFrom(numpy_helper.from_array(weights.array(tensor), tensor.name))
    rank = {name: position for position, name in enumerate(operators)}
    graph.node.sort(key=lambda node: rank[node.name])
    del graph.value_info[:]
    return operators


def _expose(graph: onnx.GraphProto, fed: Mapping[str, Value], ranks: Mapping[str, int]) -> None:
    """Make every node output a graph output, and let the inputs have any dims.

    They keep their ranks, since onnx's own inference refuses a Resize whose sizes read a tensor of unknown rank.
    """
    for declared in graph.input:
        if declared.type.HasField("tensor_type"):
            dims = [None] * ranks[declared.name] if declared.name in ranks else None
            declared.type.CopyFrom(onnx.helper.make_tensor_type_proto(declared.type.tensor_type.elem_type, dims))
    inputs = {declared.name for declared in graph.input}
    for index in reversed(range(len(graph.initializer))):
        tensor = graph.initializer[index]
        if tensor.name in fed:
            if tensor.name not in inputs:
                graph.input.append(onnx.helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims))
            del graph.initializer[index]
    del graph.output[:]
    graph.output.extend(onnx.ValueInfoProto(name=name) for node in graph.node for name in node.output if name)


def _stacked_outputs(node: onnx.NodeProto) -> list[str]:
    return list(node.output[max(len(node.input) - 2, 0) :]) if node.op_type == "Loop" else []
