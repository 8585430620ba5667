"""The dtype of a result, when the operands' differ. The default dtype is taken to be float32."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce

from symshape.engine import Op
from symshape.frontends.torch.rules.arguments import Number
from symshape.ir import Tensor, dtypes
from symshape.shapes import casts

_BOOL, _INTEGER, _FLOAT, _COMPLEX = range(4)
_DEFAULTS = ("bool", "int64", "float32", "complex64")
# The pairs that promote to a third dtype.
_HOLDS_BOTH = {("uint8", "int8"): "int16", ("float16", "bfloat16"): "float32", ("float64", "complex64"): "complex128"}
_COMPLEX_OF = {"float16": "complex32", "float32": "complex64", "float64": "complex128"}


def is_integral(dtype: str | None) -> bool:
    return dtype in dtypes.INTEGER_RANGES


def floating(dtype: str | None) -> str | None:
    return "float32" if is_integral(dtype) else dtype


def real(dtype: str | None) -> str | None:
    return {"complex64": "float32", "complex128": "float64"}.get(dtype or "", dtype)


def complex_of(dtype: str | None) -> str | None:
    return None if dtype == "float16" else _COMPLEX_OF.get(real(floating(dtype)) or "")


def result_type(*operands: Tensor | None) -> str | None:
    """Tensors with dims come before scalar tensors, and those before numbers, which count only if of a higher kind."""
    ranks: tuple[list[str], ...] = ([], [], [])
    given = [x for x in operands if x is not None]
    for x in given:
        if x.dtype is None:
            return None
        if isinstance(x, Number):
            ranks[2].append(_DEFAULTS[_kind(x.dtype)])
        else:
            ranks[x.dims == ()].append(x.dtype)
    tensors = [x for x in given if not isinstance(x, Number)]
    if any(x.dims is None for x in tensors) and len({x.dtype for x in tensors}) > 1:
        return None
    dtype = reduce(_with_stronger, [reduce(_promoted, rank) for rank in ranks if rank][::-1]) if given else None
    return None if dtype == "complex32" else dtype


def common_type(parts: Iterable[Tensor]) -> str | None:
    """As `cat` promotes, whatever the ranks."""
    return result_type(*[Tensor(part.dtype, (1,)) for part in parts])


def shared_type(op: Op, *operands: Tensor | None) -> str | None:
    """For a kernel that mixes dtypes in a way of its own, if at all: known only if the operands agree."""
    found = {x.dtype for x in operands if x is not None}
    if len(found) > 1 and None not in found:
        op.note("not_inferred", "its operands differ in dtype, and how torch mixes them here is not followed")
    return found.pop() if len(found) == 1 else None


def converted(op: Op, x: Tensor, dtype: str | None) -> Tensor:
    """A number is rounded to the dtype, as torch does before it compares. One that the dtype cannot hold is unknown."""
    if isinstance(x, Number) and x.data and isinstance(x.data[0], int) and dtype != "bool" and is_integral(dtype):
        low, high = dtypes.INTEGER_RANGES[dtype]
        if not low <= x.data[0] <= high:
            return Tensor(dtype, ())
    return casts.cast(op, x, dtype)


def for_arithmetic(op: Op, x: Tensor, dtype: str | None) -> Tensor:
    """Narrow floats are computed in float32, where a number is not rounded first; so nothing is kept of it."""
    is_narrow = not is_integral(dtype) and dtypes.BITS.get(dtype, 0) < 32
    return Tensor(dtype, x.dims) if is_narrow and x.dtype != dtype else converted(op, x, dtype)


def _kind(dtype: str) -> int:
    return _BOOL if dtype == "bool" else _INTEGER if "int" in dtype else _COMPLEX if "complex" in dtype else _FLOAT


def _promoted(a: str, b: str) -> str:
    higher = max(b, a, key=lambda dtype: (_kind(dtype), dtypes.BITS[dtype]))
    return _HOLDS_BOTH.get((a, b)) or _HOLDS_BOTH.get((b, a)) or higher


def _with_stronger(weak: str, strong: str) -> str:
    if _kind(weak) <= _kind(strong):
        return strong
    return _COMPLEX_OF.get(strong, "complex64") if _kind(strong) == _FLOAT else weak
