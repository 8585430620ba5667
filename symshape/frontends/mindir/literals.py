"""Decoding the constants, attributes and types that a file holds."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from math import prod
from typing import Any, TypeAlias

from symshape.errors import LoadError
from symshape.ir import UNKNOWN, Constant, Declared, Tensor
from symshape.ir.dtypes import BITS, INTEGER_RANGES, STRUCT_CODES, unpacked
from symshape.ir.values import MOST_FOLDED, MOST_KEPT

DTYPES = {
    1: "float32", 2: "uint8", 3: "int8", 4: "uint16", 5: "int16", 6: "int32", 7: "int64", 8: "string", 9: "bool",
    10: "float16", 11: "float64", 12: "uint32", 13: "uint64", 14: "complex64", 15: "complex128", 16: "bfloat16",
    17: "float64",
}  # fmt: skip
# An attribute's types up to 16 are the dtypes.
TENSORS, SCALAR, NONE, SEQUENCES, MONADS = 19, 39, 25, (20, 21), (23, 24)
_HIGHEST_RANK = 64
# The repeated and the single field in which an attribute holds a value of each dtype.
_FIELDS = {"string": ("strings", "s"), "float32": ("floats", "f"), "float64": ("doubles", "d")}
_FIELDS |= {dtype: ("ints", "i") for dtype in DTYPES.values() if dtype in INTEGER_RANGES}

# A tuple whose length is fixed, and which holds more than numbers, is a list of its items' types.
Type: TypeAlias = "Declared | list[Type]"
UNTYPED = Declared(None, None)
PACKED = Declared(None, None, "sequence")  # A tuple whose length is known only at run time.
LEFT_OUT = Declared(None, None, "left out")  # A result that gets no value in the graph.


@dataclass(frozen=True)
class Literal:
    """A Python number or string."""

    value: int | float | str
    dtype: str


def text(raw: bytes) -> str:
    return raw.decode(errors="backslashreplace")


def literal(attribute: Any) -> Literal | None:
    """Inside a tuple, an item lies in the repeated field."""
    dtype = DTYPES.get(attribute.type, "") if attribute.type <= 16 else ""
    if dtype not in _FIELDS:
        return None
    repeated, single = [getattr(attribute, field) for field in _FIELDS[dtype]]
    value = repeated[0] if repeated else single
    if dtype == "string":
        return Literal(text(value), dtype)
    return Literal(bool(value) if dtype == "bool" else value % 2**64 if dtype == "uint64" else value, dtype)


def attribute_value(attribute: Any) -> Any:
    """A number, a string, a dtype's name or a tuple of those; None for anything else."""
    if attribute.type in SEQUENCES:
        return tuple(map(attribute_value, attribute.values))
    if attribute.type == TENSORS and attribute.tensors and not attribute.tensors[0].HasField("raw_data"):
        return DTYPES.get(attribute.tensors[0].data_type)
    found = literal(attribute)
    return found and found.value


def stored(tensor: Any, name: str, *, with_elements: bool) -> Constant:
    dtype, dims = DTYPES.get(tensor.data_type), tuple(tensor.dims)
    if len(dims) > _HIGHEST_RANK or min(dims, default=0) < 0:
        raise LoadError(f"the constant {name!r} has the shape {list(dims[:8])}, which no tensor can have")
    count = prod(dims)
    if not with_elements or tensor.compression_type or dtype not in STRUCT_CODES or count > MOST_FOLDED:
        return Constant(Tensor(dtype, dims))
    if len(raw := tensor.raw_data) != count * BITS[dtype] // 8:
        raise LoadError(f"the constant {name!r} is {Tensor(dtype, dims)}, but has {len(raw)} bytes")
    read = partial(unpacked, dtype, raw)
    if count > MOST_KEPT[dtype]:
        return Constant(Tensor(dtype, dims), read)
    return Constant(Tensor(dtype, dims, read()))


def held_in(attribute: Any, name: str) -> Constant:
    """The tensor of a Constant node. A dtype is a tensor without bytes, and anything else is unknown."""
    if attribute.type != TENSORS or len(attribute.tensors) != 1:
        return Constant(UNKNOWN)
    (tensor,) = attribute.tensors
    return stored(tensor, name, with_elements=tensor.HasField("raw_data"))


def tensor_type(tensor: Any) -> Declared:
    """A dim of -1 is dynamic, and one of -2 leaves the rank open."""
    dims = tuple([None if dim == -1 else dim for dim in tensor.dims])
    is_ranked = len(dims) <= _HIGHEST_RANK and min(tensor.dims, default=0) >= -1
    return Declared(DTYPES.get(tensor.data_type), dims if is_ranked else None)


def declared_type(attribute: Any) -> Type:
    """A number counts as a tensor of rank 0, and a tuple of integers as a vector."""
    if attribute.type in (TENSORS, SCALAR) and attribute.tensors:
        found = tensor_type(attribute.tensors[0])
        return found._replace(dims=()) if attribute.type == SCALAR else found
    if attribute.type not in SEQUENCES:
        return UNTYPED
    if attribute.seq_info.is_dyn_len:
        return PACKED
    items = [declared_type(item) for item in attribute.values]
    if all(item.type == SCALAR for item in attribute.values) and items == [Declared("int64", ())] * len(items):
        return Declared("int64", (len(items),), "tuple")
    return items
