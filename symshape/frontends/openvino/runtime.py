"""Executes an IR model on OpenVINO's CPU plugin, which shows the main graph's values but none inside a body."""

from __future__ import annotations

import itertools
import re
from collections.abc import Mapping
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from symshape.errors import SymshapeError
from symshape.files import KeptFile
from symshape.frontends.openvino import document
from symshape.frontends.openvino.loading import Files
from symshape.frontends.openvino.tensors import dtype_named, port_shape
from symshape.frontends.openvino.wiring import Layer, Port, Wiring
from symshape.ir import Graph, Node, Program
from symshape.runtime import undefined
from symshape.runtime.client import RemoteSession, Server
from symshape.runtime.interface import ExecutionError, Kernels, Observer, UndefinedError, Value

_NO_KERNEL = re.compile(r"Cannot create|doesn't support|[Uu]nsupported|not (?:supported|implemented)")
_BLAMED_NODE = re.compile(r"(?:with name|friendly_name) '(.*?)'|Operation name: (\S+)")
_SOURCE_LOCATION = re.compile(r"(?:Caught exception: )?(?:Exception from|Check '.*?' failed at) \S+:\d+:", re.DOTALL)
# OpenVINO hands narrower types to numpy as bytes, or as some other type of the same width.
_SHOWN = re.compile(r"bool|float(16|32|64)|u?int(8|16|32|64)|string")
_HIDDEN = "OpenVINO does not show the values inside If, Loop and TensorIterator bodies"
_SATURATED = "the CPU plugin holds int64 in 32 bits, so values that reach those limits were not compared"
_DISPLACED = "the CPU plugin fused a rotary embedding and showed another value in its place, which was not compared"

_SERVER = Server("OpenVINO", Path(__file__).with_name("child.py"))


class OpenVinoRuntime:
    name = "openvino"

    def __init__(self, program: Program, kernels: Kernels) -> None:
        files: Files = program.source
        self._graph = graph = program.graph
        net = document.parse(files.xml, "the model")
        wiring = Wiring(net)
        self._types = {layer.name: layer.type for layer in wiring.layers.values()}
        self._fed = {each.name: wiring.layers[files.inputs[each.name]] for each in graph.inputs}
        for each in graph.inputs:
            _into_parameter(self._fed[each.name], each.type.dims if each.name in program.reshaped else None)
        self._shown = _expose(net, wiring, graph)
        stored = (e for constant in graph.constants.values() for e in constant.tensor.data or () if isinstance(e, int))
        self._has_sentinels = any(abs(element) >= 2**31 for element in stored)
        self._model = tostring(net, "utf-8"), _weights(net, files.bin)
        self._weights = files.bin
        self._session = RemoteSession(_SERVER, self._model)
        self._folded = set(graph.constants)
        for node in graph.nodes:
            self._folded.update(node.outputs if self._folded.issuperset(node.inputs) else ())
        self.notes = {_HIDDEN for node in graph.nodes if node.operator.bodies}

    def run(self, inputs: Mapping[str, Value], observer: Observer) -> dict[str, Value]:
        values = {name: np.array(inputs[name], order="C") for name in self._fed}
        for name, value in values.items():
            observer.value(name, value)
        feeds = {self._fed[name].name: x.astype(str) if x.dtype.kind == "O" else x for name, x in values.items()}
        self._weights.source()  # The server maps the file, so it must still be what was read.
        status, result = self._session.run(feeds)
        if status != "ran":
            # A compiled model keeps the shapes of a run that broke off, so the next run gets a new one.
            self._session = RemoteSession(_SERVER, self._model)
            raise self._error(status, result)
        outputs, displaced = result
        for name, layer in self._shown.items():
            values[name] = outputs[layer]
            if layer in displaced and name not in self._graph.outputs:
                self.notes.add(_DISPLACED)
            elif (self._has_sentinels or name in self._folded) and _is_saturated(values[name]):
                self.notes.add(_SATURATED)
            else:
                observer.value(name, values[name])
        for name in self._fed:
            if values[name].dtype.kind in "iu" and (values[name] != values[name].astype(np.int32)).any():
                observer.undefined(UndefinedError(name, "Parameter", "the CPU plugin holds integers in 32 bits"))
        for node in self._graph.nodes:
            if why := _undefined_result(node, values):
                observer.undefined(UndefinedError(node.name, node.operator.name, why))
        return {name: values[name] for name in self._graph.outputs if name in values}

    def _error(self, status: str, message: str) -> ExecutionError:
        names = ["".join(groups) for groups in _BLAMED_NODE.findall(message)]
        node = next((name for name in names if name in self._types), "")
        reason = " ".join(_SOURCE_LOCATION.sub("", message).split())
        no_kernel, refused = status == "unloadable" and bool(_NO_KERNEL.search(message)), status == "failed"
        return _SERVER.error(status, reason, node, self._types.get(node, ""), no_kernel=no_kernel, refused=refused)


def _undefined_result(node: Node, values: Mapping[str, Value]) -> str | None:
    if node.operator.name in ("Convert", "ConvertLike") and {node.inputs[0], *node.outputs} <= values.keys():
        return undefined.in_cast(values[node.inputs[0]], values[node.outputs[0]].dtype)
    if node.operator.name in ("Divide", "Mod", "FloorMod") and node.inputs[1] in values:
        return undefined.in_division(values[node.inputs[1]])
    if node.operator.name == "If" and node.inputs[0] in values and _lost_an_operand(node, values):
        return "the CPU plugin left an output unwritten"
    return None


def _lost_an_operand(node: Node, values: Mapping[str, Value]) -> bool:
    """Whether the branch that ran only hands on an operand, and yet the output differs from it."""
    role = "then" if np.any(values[node.inputs[0]]) else "else"
    body, ports = node.operator.bodies[f"{role}_body"], node.operator.attributes[f"{role}_port_map"]
    given = {each.name: node.inputs[feed.operand] for each, feed in zip(body.inputs, ports.inputs)}
    for inner in body.nodes:
        if inner.operator.name == "Identity" and inner.inputs[0] in given:
            given[inner.outputs[0]] = given[inner.inputs[0]]
    pairs = [(values.get(given.get(result, "")), values.get(name)) for result, name in zip(body.outputs, node.outputs)]
    return any(
        x is not None and y is not None and x.shape == y.shape and x.dtype.kind in "biu" and x.tobytes() != y.tobytes()
        for x, y in pairs
    )


def _is_saturated(value: Value) -> bool:
    """As with the end of a slice that means "to the very end"."""
    return bool(value.dtype in (np.int64, np.uint64, np.uint32) and np.isin(value, (2**31 - 1, -(2**31))).any())


def _weights(net: Element, file: KeptFile) -> bytes | str:
    ends = [
        document.integer(data, "offset") + document.integer(data, "size", 0)
        for data in net.iterfind(".//data[@offset]")
    ]
    if (size := file.size) < max(ends, default=0):
        fault = f"has {size} bytes, but the model needs {max(ends)}" if size else "is missing or empty"
        raise SymshapeError(f"the model cannot be run without its weights: {file.path!r} {fault}")
    return file.source()


def _expose(net: Element, wiring: Wiring, graph: Graph) -> dict[str, str]:
    """Rewrite the document so that every value is an output and no state is kept. Gives each value's Result."""
    layers, edges = Element("layers"), Element("edges")
    # An Assign gives what it is given.
    assigned = {
        Port(a.id, port): wiring.sources[Port(a.id, *a.inputs[:1])]
        for a in wiring.of_type("Assign")
        for port in a.outputs
    }
    kept = {layer.id: layer for layer in wiring.layers.values() if layer.type not in ("Result", "Assign")}
    for layer in kept.values():
        layer.element.set("name", layer.name)
        layers.append(layer.element)
    for end, start in wiring.sources.items():
        if end.layer in kept and kept[end.layer].type != "ReadValue":
            _join(edges, assigned.get(start, start), end)

    ports = {name: port for port, name in wiring.names.items()}
    shown, numbers = {}, itertools.count(max(wiring.layers) + 1)
    for node in graph.nodes:
        unpacks_weights = node.operator.name == "Convert" and graph.constants.keys() >= set(node.inputs)
        for name in node.outputs:
            port = ports.get(name)
            if port and _is_shown(wiring, port) and (name in graph.outputs or not unpacks_weights):
                number = next(numbers)
                shown[name] = f"symshape/result/{number}"
                result = SubElement(layers, "layer", id=str(number), name=shown[name], type="Result", version="opset1")
                SubElement(SubElement(result, "input"), "port", id="0")
                _join(edges, assigned.get(port, port), Port(number, 0))
    net[:] = [layers, edges]
    return shown


def _into_parameter(layer: Layer, new_dims: tuple[int | str | None, ...] | None) -> None:
    """Let an input's layer be fed, though it may read a state, and at the dims that the user gave it."""
    if layer.type == "ReadValue":
        (port,) = layer.outputs.values()
        given, precision = layer.data.get("variable_type"), port.get("precision", "")
        dtype = given if dtype_named(given) else precision.replace("FP", "f").replace("BOOL", "boolean")
        shape = layer.data.get("variable_shape", port_shape(port))
        layer.data.attrib = {"shape": shape, "element_type": str(dtype).lower()}
        layer.element.attrib.update(type="Parameter", version="opset1")
        layer.element[:] = [layer.data, *layer.element.findall("output")]
    if new_dims is not None:
        layer.data.set("shape", ",".join(str(dim) if isinstance(dim, int) else "?" for dim in new_dims))


def _is_shown(wiring: Wiring, port: Port) -> bool:
    precision = wiring.layers[port.layer].outputs[port.id].get("precision", "UNSPECIFIED")
    return precision == "UNSPECIFIED" or bool(_SHOWN.fullmatch(dtype_named(precision) or ""))


def _join(edges: Element, start: Port, end: Port) -> None:
    ends = {"from-layer": start.layer, "from-port": start.id, "to-layer": end.layer, "to-port": end.id}
    SubElement(edges, "edge", {key: str(number) for key, number in ends.items()})
