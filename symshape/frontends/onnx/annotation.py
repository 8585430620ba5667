"""Writing an analysis into the ONNX model that it was made from."""

from __future__ import annotations

import json
from collections.abc import Hashable, Iterator
from typing import Any

import onnx

from symshape.explain.report import report_without_notes
from symshape.expr import parse, to_text
from symshape.frontends.onnx.saving import save
from symshape.frontends.onnx.tensors import DTYPE_CODES
from symshape.ir import Graph, Tensor
from symshape.result import Frame, Result

METADATA_KEY = "symshape"


def write(result: Result, path: str, keep_declared: bool) -> list[str]:
    """Save the model with its shapes, and give the files of external data that were missing."""
    model = annotate(result, keep_declared=keep_declared)
    # `onnx.checker` insists on an order of nodes that can run.
    for frame, graph in list(graphs(result.root, model.graph)):
        _sort_nodes(graph, frame.graph)
    return save(model, path, result.program.path or path)


def annotate(result: Result, *, keep_declared: bool = True) -> onnx.ModelProto:
    """Fill in the types and shapes of the run's own `ModelProto`, in place.

    Where we know nothing, what the file declares stays, unless the input shapes were replaced (`keep_declared`).
    """
    model: onnx.ModelProto = result.program.source
    found = report_without_notes(result)
    values = found.pop("values")
    if result.second_reading:
        # onnxruntime trusts these shapes, so they must not contradict what it will compute.
        other = report_without_notes(result.second_reading)
        values = {name: _agreed(entry, other["values"].get(name)) for name, entry in values.items()}
    writer = _Writer(found["symbols"], keep_declared)
    for frame, graph in graphs(result.root, model.graph):
        writer.write_graph(frame, graph, values)
    conditions = {key: found[key] for key in ("format", "symbols", "assumes", "requires", "facts")}
    entry = next((each for each in model.metadata_props if each.key == METADATA_KEY), None)
    (entry or model.metadata_props.add(key=METADATA_KEY)).value = json.dumps(conditions)
    return model


def graphs(frame: Frame, graph: onnx.GraphProto) -> Iterator[tuple[Frame, onnx.GraphProto]]:
    """Each reported frame with the graph that it ran."""
    yield frame, graph
    bodies = [child for child in frame.children if child.reported and child.owner and child.role]
    nodes = {tuple(node.output): node for node in graph.node} if bodies else {}
    for child in bodies:
        assert child.owner is not None
        attributes = nodes[tuple(child.owner.node.outputs)].attribute
        yield from graphs(child, next(attribute.g for attribute in attributes if attribute.name == child.role))


def _sort_nodes(proto: onnx.GraphProto, graph: Graph) -> None:
    position = {tuple(node.outputs): index for index, node in enumerate(graph.nodes)}
    if any(position[tuple(node.output)] != index for index, node in enumerate(proto.node)):
        proto.node.sort(key=lambda node: position[tuple(node.output)])


def _agreed(entry: dict[str, Any], other: dict[str, Any] | None) -> dict[str, Any]:
    shape, other_shape = entry.get("shape"), (other or {}).get("shape")
    if shape is None or other_shape is None or len(shape) != len(other_shape):
        return entry if entry == other else {"dtype": entry.get("dtype"), "shape": None}
    return entry | {"shape": [dim if dim == other_dim else None for dim, other_dim in zip(shape, other_shape)]}


class _Writer:
    def __init__(self, symbols: dict[str, Any], keep_declared: bool) -> None:
        self.keep_declared = keep_declared
        # Runtimes fix a dim by its name, so an input's stays as the file spells it.
        self.spelling = {name: entry["declared"] for name, entry in symbols.items() if "declared" in entry}
        self.unknown = {name for name, entry in symbols.items() if entry["kind"] == "unknown"}
        self._written: dict[Hashable, onnx.TypeProto] = {}  # By what the file declared and what was inferred.

    def write_graph(self, frame: Frame, graph: onnx.GraphProto, values: dict[str, Any]) -> None:
        listed = [*graph.input, *graph.output, *graph.value_info]
        names = {value.name for value in listed}
        for name in [name for node in graph.node for name in node.output[:] if name and name not in names]:
            if _type_is_known(values[frame.path + name]):
                listed.append(graph.value_info.add(name=name))
        for value in listed:
            entry = values.get(frame.path + name) if (name := value.name) in frame.values else None
            if entry is not None:
                self._write_once(value.type, _with_fixed_dims(frame, name, entry))

    def _write_once(self, proto: onnx.TypeProto, entry: dict[str, Any]) -> None:
        """Most values have the type of an earlier one, and to copy that is far quicker than to write it dim by dim."""
        if (shape := entry.get("shape")) is None:
            self._write(proto, entry)
        elif (key := (proto.SerializeToString(), entry["dtype"], *shape)) in self._written:
            proto.CopyFrom(self._written[key])
        else:
            self._write(proto, entry)
            self._written[key] = proto

    def _write(self, proto: onnx.TypeProto, entry: dict[str, Any]) -> None:
        if not self.keep_declared:
            for dim in proto.tensor_type.shape.dim:
                dim.ClearField("value")
        if not _type_is_known(entry):
            return
        if "optional" in entry:
            self._write(proto.optional_type.elem_type, entry["optional"]["value"])
        elif "sequence" in entry:
            items = entry["sequence"]
            self._write(proto.sequence_type.elem_type, {"dtype": items["dtype"], "shape": items["item_shape"]})
        elif proto.WhichOneof("value") in (None, "tensor_type"):
            proto.tensor_type.elem_type = DTYPE_CODES[entry["dtype"]]
            if entry["shape"] is not None:
                self._write_shape(proto.tensor_type, entry["shape"])

    def _write_shape(self, tensor: onnx.TypeProto.Tensor, shape: list[str | None]) -> None:
        if len(tensor.shape.dim) != len(shape):
            tensor.ClearField("shape")
            for _ in shape:
                tensor.shape.dim.add()
        tensor.shape.SetInParent()
        for dim, text in zip(tensor.shape.dim, shape):
            if text is None:
                dim.ClearField("value")
            elif text.isdecimal():
                dim.dim_value = min(int(text), 2**63 - 1)
            elif not (self.unknown and dim.WhichOneof("value") and self.unknown & parse(text).names):
                dim.dim_param = self.spelling.get(text, text)


def _type_is_known(entry: dict[str, Any]) -> bool:
    if "optional" in entry:
        return _type_is_known(entry["optional"]["value"])
    return entry.get("sequence", entry).get("dtype") in DTYPE_CODES


def _with_fixed_dims(frame: Frame, name: str, entry: dict[str, Any]) -> dict[str, Any]:
    """An input dim that was fixed is written as its number, since the shapes that follow rely on it."""
    value = frame.values[name]
    if frame.owner or frame.graph.producer(name) or not isinstance(value, Tensor) or not entry.get("shape"):
        return entry
    dims = map(frame.scope.simplify, value.shape)
    return entry | {"shape": [to_text(d) if isinstance(d, int) else text for d, text in zip(dims, entry["shape"])]}
