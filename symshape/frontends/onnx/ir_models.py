"""From an `onnx_ir.Model` to a `ModelProto`, without serializing its weights."""

from __future__ import annotations

import copy
import os
from itertools import chain
from typing import Any

import onnx
import onnx_ir

from symshape.errors import LoadError
from symshape.files import DataFolder

# A larger initializer of the main graph is left out, as if its external data were missing.
_MOST_BYTES_COPIED = 1 << 22


def without_weights(model: onnx_ir.Model) -> tuple[onnx.ModelProto, DataFolder | None]:
    """The proto, and the folder of its external data if that all lies in one."""
    graph = model.graph
    view: Any = copy.copy(model)
    view.graph = onnx_ir.GraphView(
        graph.inputs,
        graph.outputs,
        nodes=graph,
        initializers=[_stand_in(value) for value in graph.initializers.values()],
        opset_imports=graph.opset_imports,
        name=graph.name,
    )
    try:
        proto = onnx_ir.serde.serialize_model(view)
    except onnx_ir.serde.SerdeError as error:
        raise LoadError(f"the onnx_ir model cannot be serialized: {error.__cause__ or error}") from None
    return proto, _data_folder(model)


def _data_folder(model: onnx_ir.Model) -> DataFolder | None:
    """Each tensor has a folder of its own, which the proto does not keep. Two folders may hold files of one name."""
    stored = [value.const_value for each in model.graphs() for value in each.initializers.values()]
    nodes = chain(model.graph.all_nodes(), *map(onnx_ir.traversal.RecursiveGraphIterator, model.functions.values()))
    stored += [each.value for node in nodes for each in node.attributes.values()]
    folders = {x.base_dir and os.path.realpath(x.base_dir) for x in stored if isinstance(x, onnx_ir.ExternalTensor)}
    return DataFolder(folder, folder) if len(folders) == 1 and (folder := folders.pop()) else None


def _stand_in(value: onnx_ir.Value) -> onnx_ir.Value:
    tensor, name = value.const_value, value.name or ""
    if tensor is None or isinstance(tensor, onnx_ir.ExternalTensor):
        return value
    if tensor.dtype == onnx_ir.DataType.STRING or tensor.nbytes <= _MOST_BYTES_COPIED:
        return value
    shape = onnx_ir.Shape(tensor.shape.numpy())
    left_out = onnx_ir.ExternalTensor("left-out", 0, tensor.nbytes, tensor.dtype, shape=shape, name=name)
    return onnx_ir.Value(name=name, const_value=left_out)
