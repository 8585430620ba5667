"""OpenVINO's element types and shapes, and the constants in a `.bin`. Only small ones are ever read."""

from __future__ import annotations

import os
import re
from functools import partial
from math import prod
from typing import Any
from xml.etree.ElementTree import Element

from symshape.errors import LoadError
from symshape.files import KeptFile
from symshape.frontends.openvino.document import integer
from symshape.ir import Constant, Declared, Tensor
from symshape.ir.dtypes import BITS, STRUCT_CODES, unpacked
from symshape.ir.values import MOST_FOLDED, MOST_KEPT

# Attributes and ports spell types differently. Those that numpy has no name for, such as u1 and nf4, are unknown.
_DTYPES = {
    **{f"i{bits}": f"int{bits}" for bits in (4, 8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (2, 4, 8, 16, 32, 64)},
    **{f"{prefix}{bits}": f"float{bits}" for prefix in ("f", "fp") for bits in (16, 32, 64)},
    "boolean": "bool", "bool": "bool", "bf16": "bfloat16", "string": "string", "f4e2m1": "float4_e2m1fn",
    "f8e4m3": "float8_e4m3fn", "f8e5m2": "float8_e5m2", "f8e8m0": "float8_e8m0fnu",
}  # fmt: skip
_NO_LIMIT = 2**63 - 1
_DIM = re.compile(r"([0-9]{1,19})|(?:-1(?=\.\.[0-9])|([0-9]{0,19}))\.\.([0-9]{0,19})|\?|-1|[0-9]{0,19}\.\.-1")


def dtype_named(name: str | None) -> str | None:
    return _DTYPES.get((name or "").lower())


def dim_ranges(text: str, owner: str) -> tuple[tuple[int, int | None], ...] | None:
    """The least and most of each dim in `1..8,?,2..,..5`. The empty text is a scalar, and `...` an unknown rank."""
    text = text.replace(" ", "").removeprefix("[").removesuffix("]")
    if text == "...":
        return None
    found = []
    for dim in text.split(",") if text else ():
        match = _DIM.fullmatch(dim)
        size, low, high = match.groups() if match else (None, None, None)
        least, most = int(size or low or 0), int(size or high or _NO_LIMIT)
        if match is None or not least <= most <= _NO_LIMIT or least == _NO_LIMIT:
            raise LoadError(f"the shape of {owner!r} has the dim {dim[:40]!r}, which is no size or range of sizes")
        found.append((least, None if most == _NO_LIMIT else most))
    return tuple(found)


def port_shape(port: Element) -> str:
    return ",".join([dim.text or "?" for dim in port.findall("dim")])


def declared_type(port: Element) -> Declared:
    """What a port says of its value. Having no dims may mean a scalar or an unknown rank."""
    texts = [(dim.text or "").strip() for dim in port.findall("dim")]
    dims = tuple([int(text) if text.isdecimal() and len(text) < 20 else None for text in texts])
    return Declared(dtype_named(port.get("precision")), dims or None)


def stored(file: KeptFile, name: str, data: Element, port: Element) -> Constant:
    """A Const layer's tensor. If the `.bin` is missing or too short, the elements that it lacks are unknown."""
    dtype = dtype_named(data.get("element_type", port.get("precision")))
    shape = dim_ranges(data.get("shape", port_shape(port)), name)
    if shape is None or any(low != high for low, high in shape):
        raise LoadError(f"the constant {name!r} has a dynamic shape")
    dims = tuple([low for low, _ in shape])
    count, offset, size = prod(dims), integer(data, "offset", 0), integer(data, "size", 0)
    constant = partial(Constant, address=lambda: data.get("offset"))
    if dtype not in STRUCT_CODES or count > MOST_FOLDED:
        return constant(Tensor(dtype, dims))
    length = count * BITS[dtype] // 8
    if offset < 0 or size < length:
        raise LoadError(f"{size} bytes at offset {offset} cannot hold the constant {name!r}, {Tensor(dtype, dims)}")

    def read() -> tuple[Any, ...] | None:
        raw = file.piece(offset, length)
        return unpacked(dtype, raw) if len(raw) == length else None

    if count > MOST_KEPT[dtype]:
        return constant(Tensor(dtype, dims), read)
    if (elements := read()) is not None or dtype not in ("int32", "int64"):
        return constant(Tensor(dtype, dims, elements))
    fault = "is missing, or cannot be read" if file.fault else "is too short"
    return constant(Tensor(dtype, dims), missing=f"the weights file {os.path.basename(file.path)!r} {fault}")
