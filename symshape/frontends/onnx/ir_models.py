"""From an `onnx_ir.Model` to a `ModelProto`, without serializing its weights."""

from __future__ import annotations

import os

import onnx
import onnx_ir

from symshape.errors import LoadError
from symshape.files import DataFolder

# A larger initializer is left out, as if its external data were missing.
_MOST_BYTES_COPIED = 1 << 22


def without_weights(model: onnx_ir.Model) -> tuple[onnx.ModelProto, DataFolder | None]:
    """The proto, and the folder of its external data if it has any."""
    stored = [(value, value.const_value) for graph in model.graphs() for value in graph.initializers.values()]
    external = [tensor for _, tensor in stored if isinstance(tensor, onnx_ir.ExternalTensor)]
    try:
        for value, tensor in stored:
            if tensor is not None and _is_large_and_in_memory(tensor):
                value.const_value = onnx_ir.ExternalTensor(
                    "left-out",
                    0,
                    tensor.nbytes,
                    tensor.dtype,
                    shape=onnx_ir.Shape(tensor.shape.numpy()),
                    name=value.name or "",
                )
        proto = onnx_ir.serde.serialize_model(model)
    except onnx_ir.serde.SerdeError as error:
        raise LoadError(f"the onnx_ir model cannot be serialized: {error.__cause__ or error}") from None
    finally:
        for value, tensor in stored:
            value.const_value = tensor
    folder = os.path.realpath(external[0].base_dir) if external and os.fspath(external[0].base_dir) else None
    return proto, None if folder is None else DataFolder(folder, folder)


def _is_large_and_in_memory(tensor: onnx_ir.TensorProtocol) -> bool:
    if isinstance(tensor, onnx_ir.ExternalTensor) or tensor.dtype == onnx_ir.DataType.STRING:
        return False
    return tensor.nbytes > _MOST_BYTES_COPIED
