"""Element types, by numpy's names (ml_dtypes' for the narrow ones), and "string"."""

from __future__ import annotations

import struct
from typing import Any

from symshape.errors import SymshapeError, suggestion

_INTEGER_WIDTHS = (2, 4, 8, 16, 32, 64)

INTEGER_RANGES: dict[str | None, tuple[int, int]] = {
    "bool": (0, 1),
    **{f"int{bits}": (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) for bits in _INTEGER_WIDTHS},
    **{f"uint{bits}": (0, 2**bits - 1) for bits in _INTEGER_WIDTHS},
}

# Significant bits, of the floats in which sizes are followed.
PRECISION: dict[str | None, int] = {"bfloat16": 8, "float16": 11, "float32": 24, "float64": 53}

# The width of one element in memory. A string has none.
BITS: dict[str | None, int] = {
    "bool": 8,
    **{f"{sign}int{bits}": bits for sign in ("", "u") for bits in _INTEGER_WIDTHS},
    "float4_e2m1fn": 4,
    **dict.fromkeys(("float6_e2m3fn", "float6_e3m2fn"), 6),
    **dict.fromkeys(("float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "float8_e8m0fnu"), 8),
    "bfloat16": 16,
    **{f"float{bits}": bits for bits in (16, 32, 64)},
    **{f"complex{bits}": bits for bits in (64, 128)},
}

# The dtypes whose stored elements are decoded, with their codes in `struct`.
STRUCT_CODES: dict[str | None, str] = {
    "bool": "?", "int8": "b", "uint8": "B", "int16": "h", "uint16": "H", "int32": "i", "uint32": "I", "int64": "q",
    "uint64": "Q", "float16": "e", "float32": "f", "float64": "d",
}  # fmt: skip

NAMES: tuple[str, ...] = (*filter(None, BITS), "string")
_SYNONYMS = {"float": "float32", "double": "float64", "half": "float16", "str": "string", "object": "string"}


def exact_range(dtype: str | None) -> tuple[int, int] | None:
    """The range in which the dtype holds every integer."""
    if dtype in PRECISION:
        return -(2 ** PRECISION[dtype]), 2 ** PRECISION[dtype]
    return INTEGER_RANGES.get(dtype)


def unpacked(dtype: str | None, raw: bytes) -> tuple[Any, ...]:
    """The elements in little-endian bytes. Booleans are 0 and 1."""
    elements = struct.unpack(f"<{8 * len(raw) // BITS[dtype]}{STRUCT_CODES[dtype]}", raw)
    return tuple(map(int, elements)) if dtype == "bool" else elements


def dtype_name(dtype: object) -> str:
    """From a name, a numpy dtype or a numpy scalar type."""
    name = str(getattr(dtype, "__name__", None) or getattr(dtype, "name", dtype))
    name = _SYNONYMS.get(name, name)
    if name not in NAMES:
        raise SymshapeError(f"{name!r} is not a dtype{suggestion(name, NAMES)}")
    return name
