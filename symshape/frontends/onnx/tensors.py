"""ONNX's types and stored tensors. Only the bytes of small constants are ever touched."""

from __future__ import annotations

import os
from collections.abc import Hashable, Iterator
from functools import partial
from math import prod
from typing import TYPE_CHECKING, Any

from symshape.errors import LoadError
from symshape.files import DataFolder
from symshape.ir import Constant, Declared, Tensor
from symshape.ir.dtypes import BITS, STRUCT_CODES, unpacked
from symshape.ir.values import MOST_FOLDED, MOST_KEPT

if TYPE_CHECKING:
    from onnx import GraphProto, StringStringEntryProto, TensorProto, TypeProto

# By `TensorProto.DataType`.
DTYPES: dict[int, str] = dict(enumerate((
    "float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "string", "bool", "float16", "float64", "uint32",
    "uint64", "complex64", "complex128", "bfloat16", "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2",
    "float8_e5m2fnuz", "uint4", "int4", "float4_e2m1fn", "float8_e8m0fnu", "uint2", "int2", "float6_e2m3fn",
    "float6_e3m2fn",
), start=1))  # fmt: skip
DTYPE_CODES = {name: code for code, name in DTYPES.items()}

_EXTERNAL = 1
# The field that holds the elements if there are no raw bytes; `int32_data` for the other dtypes.
_FIELDS = {
    "int64": "int64_data", "uint32": "uint64_data", "uint64": "uint64_data", "float32": "float_data",
    "float64": "double_data",
}  # fmt: skip


class _Absent(Exception):
    """Why a tensor's bytes cannot be had."""


def constant(proto: TensorProto, folder: DataFolder | None) -> Constant:
    dtype, dims = DTYPES.get(proto.data_type), tuple(proto.dims[:])
    count = prod(dims)
    if dims and min(dims) < 0:
        raise LoadError(f"the stored tensor {proto.name!r} has a negative dim: {list(dims)}")
    if dtype is None or count > MOST_KEPT.get(dtype, -1):
        for entry in proto.external_data if folder else ():
            if folder and entry.key == "location":
                folder.kept(os.fsdecode(entry.value))  # Now, before the file can change.
        return Constant(Tensor(dtype, dims), partial(_read_for_folding, proto, folder), "", partial(_address, proto))
    try:
        return Constant(Tensor(dtype, dims, _elements(proto, dtype, count, folder)))
    except _Absent as reason:
        return Constant(Tensor(dtype, dims), None, str(reason) if dtype in ("int32", "int64") else "")


def declared(proto: TypeProto) -> Declared:
    kind = proto.WhichOneof("value")
    if kind == "sequence_type":
        return Declared(None, None, "sequence", declared(proto.sequence_type.elem_type))
    if kind == "optional_type":
        return Declared(None, None, "optional", declared(proto.optional_type.elem_type))
    if kind == "map_type":
        return Declared(DTYPES.get(proto.map_type.key_type), None, "map", declared(proto.map_type.value_type))
    tensor = proto.sparse_tensor_type if kind == "sparse_tensor_type" else proto.tensor_type
    dims = tuple([_declared_dim(dim) for dim in tensor.shape.dim]) if tensor.HasField("shape") else None
    return Declared(DTYPES.get(tensor.elem_type), dims)


def nested_graphs(*graphs: Any) -> Iterator[GraphProto]:
    """These graphs or functions, each followed by the bodies within it."""
    for graph in graphs:
        yield graph
        yield from nested_graphs(*[each.g for node in graph.node for each in node.attribute if each.HasField("g")])


def locations(message: Any) -> Iterator[StringStringEntryProto]:
    """Every entry that names a file of external data, in a model or any part of one."""
    if message.DESCRIPTOR.name == "TensorProto":
        yield from (entry for entry in message.external_data if entry.key == "location")
        return
    for field, value in message.ListFields():
        if field.message_type and field.message_type.name != "ValueInfoProto":  # Those are many, and hold no tensor.
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from locations(part)


def _declared_dim(dim: Any) -> int | str | None:
    if dim.HasField("dim_value"):
        return int(dim.dim_value) if dim.dim_value >= 0 else None
    name = str(dim.dim_param).strip()
    return None if name in ("", "?", "-1", "None", "*") else name


def _address(proto: TensorProto) -> Hashable:
    entries = {entry.key: entry.value for entry in proto.external_data}
    return (entries.get("location"), entries["offset"]) if "offset" in entries else None


def _read_for_folding(proto: TensorProto, folder: DataFolder | None) -> tuple[Any, ...] | None:
    dtype, count = DTYPES.get(proto.data_type), prod(proto.dims)
    if dtype is None or count > MOST_FOLDED:
        return None
    try:
        if dtype in STRUCT_CODES:
            return _elements(proto, dtype, count, folder)
        if proto.data_location == _EXTERNAL:
            return None
        from onnx.numpy_helper import to_array

        return tuple(to_array(proto).ravel().tolist())
    except (_Absent, ValueError):
        return None


def _elements(proto: TensorProto, dtype: str, count: int, folder: DataFolder | None) -> tuple[Any, ...]:
    length = count * BITS[dtype] // 8
    raw = _external_bytes(proto, length, folder) if proto.data_location == _EXTERNAL else proto.raw_data
    if len(raw) == length:
        return unpacked(dtype, raw)
    elements = tuple(getattr(proto, _FIELDS.get(dtype, "int32_data"))[:])
    if len(elements) != count:
        raise _Absent("the file holds too few or too many of them")
    if dtype in ("int64", "float32", "float64"):
        return elements
    if dtype == "bool":
        return tuple([int(element != 0) for element in elements])
    # The field may be wider than the dtype, and then only its low bits count.
    bits = BITS[dtype]
    return unpacked(dtype, b"".join([(element % 2**bits).to_bytes(bits // 8, "little") for element in elements]))


def _external_bytes(proto: TensorProto, length: int, folder: DataFolder | None) -> bytes:
    entries = {entry.key: entry.value for entry in proto.external_data}
    location = os.fsdecode(entries.get("location", ""))
    if folder is None:
        raise _Absent(f"they are in the external file {location!r}; pass the model's path, so that it can be found")
    if (file := folder.kept(location)) is None:
        raise _Absent(f"the external data path {location!r} leaves the model's folder")
    try:
        if file.fault:
            raise ValueError(file.fault)
        return file.piece(int(entries.get("offset", 0)), length)
    except ValueError as error:
        raise _Absent(f"cannot read the external file {location!r}: {error}") from None
