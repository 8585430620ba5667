"""How the layers of one graph are joined, and what its nodes and values are called."""

from __future__ import annotations

import re
from typing import NamedTuple
from xml.etree.ElementTree import Element

from symshape.errors import LoadError
from symshape.frontends.openvino.document import integer
from symshape.ir.graph import Names

_UNESCAPED_COMMA = re.compile(r"(?<!\\),")
_OPSET = re.compile(r"opset([0-9]{1,4})")
# OpenVINO reads the type of a standard layer in any case. These are the types that the reader itself acts on.
_SPELLINGS = {
    kind.lower(): kind
    for kind in ("Assign", "Const", "Constant", "If", "Loop", "Parameter", "ReadValue", "Result", "TensorIterator")
}


class Port(NamedTuple):
    layer: int
    id: int


class Layer(NamedTuple):
    id: int
    type: str
    opset: int | None  # None for an extension.
    name: str  # Unique in its graph.
    element: Element
    data: Element  # Holds the attributes.
    inputs: list[int]  # The ids of its ports.
    outputs: dict[int, Element]

    def child(self, tag: str) -> Element:
        if (found := self.element.find(tag)) is None:
            raise LoadError(f"{self.type} {self.name!r} has no <{tag}>")
        return found


class Wiring:
    def __init__(self, graph: Element) -> None:
        self.layers: dict[int, Layer] = {}
        self.sources: dict[Port, Port] = {}  # The output that each input reads.
        self.names: dict[Port, str] = {}  # Of each output.
        self.value_names = Names(first=2)
        self._read_layers(graph)
        for edge in graph.iterfind("edges/edge"):
            self._join(edge)
        self._name_values()

    def of_type(self, kind: str) -> list[Layer]:
        return [layer for layer in self.layers.values() if layer.type == kind]

    def operands(self, layer: Layer) -> list[str]:
        try:
            return [self.names[self.sources[Port(layer.id, port)]] for port in layer.inputs]
        except KeyError as error:
            raise LoadError(f"no edge leads to port {error.args[0].id} of the layer {layer.name!r}") from None

    def results(self, layer: Layer) -> list[str]:
        return [self.names[Port(layer.id, port)] for port in layer.outputs]

    def _read_layers(self, graph: Element) -> None:
        layers = graph.find("layers")
        if layers is None:
            raise LoadError(f"a <{graph.tag}> element has no <layers>")
        names = Names(first=2)
        for element in layers.iterfind("layer"):
            number, kind, data = integer(element, "id"), element.get("type"), element.find("data")
            if not kind or number in self.layers:
                raise LoadError(f"layer {number} {'is defined twice' if kind else 'has no type'}")
            standard = _OPSET.fullmatch(element.get("version", "opset1"))
            kind, opset = (_SPELLINGS.get(kind.lower(), kind), int(standard[1])) if standard else (kind, None)
            name = names.take(element.get("name") or f"{kind}_{number}")
            inputs = [integer(port, "id") for port in _ports(element, "input")]
            ports = _ports(element, "output")
            outputs = {integer(port, "id"): port for port in ports}
            if len(outputs) < len(ports) or len(set(inputs)) < len(inputs):
                raise LoadError(f"two ports of the layer {name!r} have one id")
            data = Element("data") if data is None else data
            self.layers[number] = Layer(number, kind, opset, name, element, data, inputs, outputs)

    def _join(self, edge: Element) -> None:
        start, end = (Port(integer(edge, f"{side}-layer"), integer(edge, f"{side}-port")) for side in ("from", "to"))
        if start.layer not in self.layers or start.id not in self.layers[start.layer].outputs:
            raise LoadError(f"an edge starts at output port {start.id} of layer {start.layer}, which does not exist")
        if end.layer not in self.layers or end.id not in self.layers[end.layer].inputs:
            raise LoadError(f"an edge ends at input port {end.id} of layer {end.layer}, which does not exist")
        if self.sources.setdefault(end, start) != start:
            raise LoadError(f"two edges lead to port {end.id} of the layer {self.layers[end.layer].name!r}")

    def _name_values(self) -> None:
        """Tensors with names are named first, so that a name made from a layer's never displaces one of theirs."""
        as_output = {
            self.sources.get(Port(layer.id, port)): _split_names(layer.element.get("output_names"))
            for layer in self.of_type("Result")
            for port in layer.inputs
        }
        unnamed = []
        for layer in self.layers.values():
            for position, (number, element) in enumerate(layer.outputs.items()):
                port, names = Port(layer.id, number), _split_names(element.get("names"))
                outward = as_output.get(port, [])
                inward = [name for name in names if name not in outward] if layer.type == "Parameter" else []
                names = inward or outward or names
                if names:
                    # Converters add numeric names from tracing. Prefer a name that the model's author chose.
                    best = min(names, key=lambda name: (name.isdecimal(), name != layer.name, name))
                    self.names[port] = self.value_names.take(best)
                else:
                    unnamed.append((port, layer.name if len(layer.outputs) == 1 else f"{layer.name}.{position}"))
        for port, wanted in unnamed:
            self.names[port] = self.value_names.take(wanted)


def _ports(layer: Element, side: str) -> list[Element]:
    holder = layer.find(side)
    return [] if holder is None else holder.findall("port")


def _split_names(names: str | None) -> list[str]:
    return [name.replace("\\,", ",") for name in _UNESCAPED_COMMA.split(names) if name] if names else []
