"""symshape as `onnx_ir` passes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import onnx
import onnx_ir

from symshape.driver import request_for, result_of
from symshape.frontends.onnx.annotation import METADATA_KEY, annotate
from symshape.frontends.onnx.ir_models import without_weights
from symshape.request import as_list
from symshape.result import Result
from symshape.rewrite.rewriter import Rewriter
from symshape.rewrite.simplify import simplify

__all__ = ["AnnotateShapesPass", "SimplifyPass"]


class _Pass(onnx_ir.passes.InPlacePass):
    def __init__(
        self, *, dims: Mapping[Any, Any] | None = None, assume: Iterable[object] = (), strict: bool = False
    ) -> None:
        super().__init__()
        self._dims = dims
        self._assume = as_list(assume)
        self._strict = strict

    def _result(self, model: onnx_ir.Model) -> Result:
        return result_of(request_for(model, self._dims, self._assume, self._strict))


class AnnotateShapesPass(_Pass):
    """Set the type and shape of every value, as `symshape annotate` does. The arguments are those of `infer`."""

    def call(self, model: onnx_ir.Model) -> onnx_ir.passes.PassResult:
        return onnx_ir.passes.PassResult(model, _copy_annotation(annotate(self._result(model)), model))


class SimplifyPass(_Pass):
    """Remove the nodes that the shapes make needless, as `symshape.simplify` does, and annotate the rest."""

    def call(self, model: onnx_ir.Model) -> onnx_ir.passes.PassResult:
        before = without_weights(model)[0]
        rewriter = Rewriter(self._result(model), model)
        simplify(rewriter)
        _copy_annotation(rewriter.finish(with_weights=False).model, model)
        return onnx_ir.passes.PassResult(model, without_weights(model)[0] != before)


def _copy_annotation(annotated: onnx.ModelProto, model: onnx_ir.Model) -> bool:
    conditions = next(entry.value for entry in annotated.metadata_props if entry.key == METADATA_KEY)
    modified = _copy_types(annotated.graph, model.graph) or model.metadata_props.get(METADATA_KEY) != conditions
    model.metadata_props[METADATA_KEY] = conditions
    return modified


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
