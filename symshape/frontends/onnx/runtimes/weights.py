"""A model's stored tensors as arrays, made up where their external data is missing."""

from __future__ import annotations

import math
import os
import zlib
from functools import cached_property
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from symshape.errors import LoadError
from symshape.files import DataFolder, KeptFile
from symshape.frontends.onnx.tensors import nested_graphs
from symshape.runtime.interface import Array

# Repeating one pool is far quicker than drawing each weight; a prime length keeps the rows of a matrix apart.
_POOL_LENGTH = 262139
_MOST_MADE_UP_BYTES = 8 << 30
_SCALING_OPERATORS = {"Mul", "Div", "Pow", "Sqrt", "Reciprocal", "Log"}


class Weights:
    """Reads the tensors of one model. External data is looked for in `folder`, and never outside it."""

    def __init__(self, model: onnx.ModelProto, folder: DataFolder | None, notes: set[str]) -> None:
        self._model, self._folder, self._notes = model, folder, notes
        self._made_up_bytes = 0

    def array(self, tensor: onnx.TensorProto) -> Array:
        try:
            if tensor.data_location != onnx.TensorProto.EXTERNAL:
                return numpy_helper.to_array(tensor)
            if (file := self._file(tensor)) is None:
                return self._make_up(tensor)
            entries = {entry.key: entry.value for entry in tensor.external_data}
            offset = int(entries.get("offset", 0))
            length = int(entries.get("length", file.size - offset))
            if min(offset, length) < 0 or offset + length > file.size:
                raise ValueError(f"{entries['location']!r} does not hold {length} bytes at offset {offset}")
            loaded = onnx.TensorProto(dims=tensor.dims, data_type=tensor.data_type, raw_data=file.read(offset, length))
            return numpy_helper.to_array(loaded)
        except (ValueError, TypeError, KeyError, OSError) as error:
            raise LoadError(f"cannot read the tensor {tensor.name!r}: {error}") from error

    def is_missing(self, tensor: onnx.TensorProto) -> bool:
        """Whether `array` would make it up."""
        return tensor.data_location == onnx.TensorProto.EXTERNAL and self._file(tensor) is None

    def dense(self, sparse: onnx.SparseTensorProto) -> Array:
        values, indices = self.array(sparse.values), self.array(sparse.indices)
        dense = np.zeros(tuple(sparse.dims), values.dtype)
        try:
            dense.flat[indices if indices.ndim == 1 else np.ravel_multi_index(tuple(indices.T), dense.shape)] = values
        except (ValueError, IndexError) as error:
            raise LoadError(f"cannot read the sparse tensor {sparse.values.name!r}: {error}") from error
        return dense

    def attribute(self, attribute: onnx.AttributeProto) -> Any:
        """An attribute as a kernel takes it: a number, text, an array, or a list of those."""
        value = onnx.helper.get_attribute_value(attribute)
        return [self._decoded(item) for item in value] if isinstance(value, list) else self._decoded(value)

    def _decoded(self, value: Any) -> Any:
        if isinstance(value, bytes):
            return value.decode(errors="replace")
        if isinstance(value, onnx.SparseTensorProto):
            return self.dense(value)
        return self.array(value) if isinstance(value, onnx.TensorProto) else value

    def _file(self, tensor: onnx.TensorProto) -> KeptFile | None:
        if self._folder is None:
            return None
        location = os.fsdecode({entry.key: entry.value for entry in tensor.external_data}.get("location", ""))
        if (file := self._folder.kept(location)) is None:
            self._notes.add(f"the weights file {location!r} lies outside the model's folder, and was not read")
        return None if file is None or file.fault else file

    def _make_up(self, tensor: onnx.TensorProto) -> Array:
        self._notes.add("weights that are missing were made up")
        shape, dtype = tuple(tensor.dims), np.dtype(onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type))
        size = math.prod(shape)
        self._made_up_bytes += size * dtype.itemsize
        if self._made_up_bytes > _MOST_MADE_UP_BYTES:
            raise ValueError(f"the missing weights need more than {_MOST_MADE_UP_BYTES >> 30} GiB")
        if dtype.kind == "O":
            return np.full(shape, "", object)
        if dtype.kind in "iu" and dtype.itemsize > 1:
            return np.zeros(shape, dtype)  # These are mostly indices, and 0 is in every table.
        start = zlib.crc32(tensor.name.encode()) % _POOL_LENGTH
        noise = np.take(self._pool, np.arange(start, start + min(size, _POOL_LENGTH)), mode="wrap")
        if dtype.kind == "b":
            values = noise > 0
        elif "int" in dtype.name:
            values = np.rint(3 * (abs(noise) if dtype.name.startswith("u") else noise))
        elif sum(dim > 1 for dim in shape) > 1:
            # A gain below 1, whichever axis is summed over, keeps a deep net finite.
            values = noise / math.sqrt(max(shape[0] if len(shape) == 2 else 1, size // max(shape[0], 1), 1))
        else:
            values = 1 + noise / 8 if tensor.name in self._scales else noise / 16
        made_up = np.resize(values.astype(dtype), shape)
        made_up.flags.writeable = False
        return made_up

    @cached_property
    def _pool(self) -> Array:
        return np.random.default_rng(0).uniform(-1, 1, _POOL_LENGTH).astype(np.float32)

    @cached_property
    def _scales(self) -> set[str]:
        """Values that multiply, divide or stand under a root, and so should be near 1."""
        names: set[str] = set()
        for node in (node for graph in nested_graphs(self._model.graph) for node in graph.node):
            if node.op_type in _SCALING_OPERATORS or node.op_type.startswith(("QLinear", "Quantize", "Dequantize")):
                names.update(node.input)
            elif node.op_type.endswith("Normalization"):
                names.update(node.input[1:2], node.input[4:5])
        return names
