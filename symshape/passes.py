"""symshape as an `onnx_ir` pass. Needs the `onnx-ir` package."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import onnx
import onnx_ir

from symshape.driver import request_for, result_of
from symshape.frontends.onnx.annotation import METADATA_KEY, annotate

__all__ = ["AnnotateShapesPass"]


class AnnotateShapesPass(onnx_ir.passes.InPlacePass):
    """Set the type and shape of every value, as `symshape annotate` does. The arguments are those of `infer`."""

    def __init__(
        self, *, dims: Mapping[Any, Any] | None = None, assume: Iterable[object] = (), strict: bool = False
    ) -> None:
        super().__init__()
        self._dims = dims
        self._assume = assume if isinstance(assume, str) else list(assume)
        self._strict = strict

    def call(self, model: onnx_ir.Model) -> onnx_ir.passes.PassResult:
        annotated = annotate(result_of(request_for(model, self._dims, self._assume, self._strict)))
        conditions = next(entry.value for entry in annotated.metadata_props if entry.key == METADATA_KEY)
        modified = _copy_types(annotated.graph, model.graph) or model.metadata_props.get(METADATA_KEY) != conditions
        model.metadata_props[METADATA_KEY] = conditions
        return onnx_ir.passes.PassResult(model, modified)


def _copy_types(proto: onnx.GraphProto, graph: onnx_ir.Graph) -> bool:
    types = {value.name: value.type for value in (*proto.value_info, *proto.output, *proto.input)}
    modified = False
    for value in (*graph.inputs, *[output for node in graph for output in node.outputs]):
        if value.name in types:
            kind = onnx_ir.serde.deserialize_type_proto_for_type(types[value.name])
            shape = onnx_ir.serde.deserialize_type_proto_for_shape(types[value.name])
            if (kind, str(shape)) != (value.type, str(value.shape)):
                value.type, value.shape, modified = kind, shape, True
    for node_proto, node in zip(proto.node, graph):
        for attribute in node_proto.attribute:
            if attribute.HasField("g"):
                modified |= _copy_types(attribute.g, node.attributes[attribute.name].as_graph())
    return modified
