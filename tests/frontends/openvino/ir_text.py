"""Writes small IR files, so that tests need no openvino to make them."""

from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np


class Out(NamedTuple):
    layer: int
    port: int


def _text(value):
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


class Net:
    """One graph. A body shares its parent's weights. A list or a number given as an operand becomes a constant."""

    def __init__(self, parent=None):
        self.layers, self.edges = Element("layers"), Element("edges")
        self.weights = bytearray() if parent is None else parent.weights

    def input(self, name, shape, dtype="f32"):
        return self.op("Parameter", name=name, shape=shape, element_type=dtype)

    def constant(self, value):
        array = np.asarray(value, None if np.size(value) or hasattr(value, "dtype") else np.int64)
        array = array.astype(np.float32) if array.dtype == np.float64 and not hasattr(value, "dtype") else array
        offset = len(self.weights)
        self.weights += array.tobytes() + bytes(-array.nbytes % 8)
        shape = ",".join(map(str, array.shape))
        dtype = "boolean" if array.dtype == bool else f"{array.dtype.kind}{8 * array.itemsize}"
        return self.op("Const", element_type=dtype, shape=shape, offset=offset, size=array.nbytes)

    def op(self, kind, *operands, name=None, outputs=1, **attributes):
        """`kind` is `Add`, or `Gather-8` for another opset than the first. Several outputs are `name0`, `name1`..."""
        sources = [each if isinstance(each, Out) else self.constant(each) for each in operands]
        kind, _, opset = kind.partition("-")
        number = len(self.layers)
        layer = SubElement(self.layers, "layer", id=str(number), name=f"{kind}_{number}", type=kind)
        layer.set("version", f"opset{opset or 1}")
        SubElement(layer, "data", {key: _text(value) for key, value in attributes.items()})
        inputs, results = SubElement(layer, "input"), SubElement(layer, "output")
        for port, source in enumerate(sources):
            SubElement(inputs, "port", id=str(port))
            ends = {"from-layer": source.layer, "from-port": source.port, "to-layer": number, "to-port": port}
            SubElement(self.edges, "edge", {key: str(end) for key, end in ends.items()})
        for at in range(outputs):
            port = SubElement(results, "port", id=str(len(sources) + at), precision="UNSPECIFIED")
            if name:
                port.set("names", name if outputs == 1 else f"{name}{at}")
        outs = [Out(number, len(sources) + at) for at in range(outputs)]
        return outs[0] if outputs == 1 else outs

    def result(self, value):
        """Gives the Result layer's id."""
        self.op("Result", value, outputs=0)
        return len(self.layers) - 1

    def attach(self, node, body, inputs, outputs, back_edges=(), role=""):
        """Give a node a body. `inputs` and `outputs` list (external port, internal layer, other attributes)."""
        layer = self.layers[node.layer]
        SubElement(layer, f"{role}body").extend([body.layers, body.edges])
        port_map = SubElement(layer, f"{role}port_map")
        for tag, entries in (("input", inputs), ("output", outputs)):
            for outer, inner, *more in entries:
                fields = {"external_port_id": outer, "internal_layer_id": getattr(inner, "layer", inner), **dict(*more)}
                SubElement(port_map, tag, {key: str(value) for key, value in fields.items()})
        edges = SubElement(layer, "back_edges")
        for result, parameter in back_edges:
            SubElement(edges, "edge", {"from-layer": str(result), "to-layer": str(parameter.layer)})

    def save(self, folder, *results, version=11):
        for value in results:
            self.result(value)
        net = Element("net", name="test", version=str(version))
        net.extend([self.layers, self.edges])
        (folder / "model.bin").write_bytes(self.weights)
        (folder / "model.xml").write_bytes(b'<?xml version="1.0"?>\n' + tostring(net).replace(b"><", b">\n<"))
        return folder / "model.xml"


def shape_text(analysis, name):
    shape = analysis.to_dict()["values"][name]["shape"]
    return None if shape is None else ", ".join(shape)


def dynamic_dims(analysis):
    report = analysis.to_dict()
    return [dim for name in report["inputs"] for dim in report["values"][name]["shape"] if not dim.isdecimal()]


def check_at(analysis, sizes):
    """Run the model on random inputs whose dynamic dims have these sizes."""
    report, rng, given = analysis.to_dict(), np.random.default_rng(0), dict(zip(dynamic_dims(analysis), sizes))
    inputs = {name: report["values"][name] for name in report["inputs"]}
    shapes = {name: [int(given.get(dim, dim)) for dim in value["shape"]] for name, value in inputs.items()}
    return analysis.check({name: rng.random(shapes[name]).astype(inputs[name]["dtype"]) for name in inputs})
