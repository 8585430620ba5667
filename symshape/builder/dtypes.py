"""Which dtypes an operator takes, and Python's numbers as tensors of those."""

from __future__ import annotations

import reprlib
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray

from symshape import ir
from symshape.builder.steps import schema_of
from symshape.errors import ShapeError, SymshapeError, listed
from symshape.frontends.onnx.tensors import DTYPE_CODES
from symshape.ir import dtypes

# Where a number's own dtype is not allowed, it takes the first of these that is.
_PREFERRED = ("int64", "int32", "float32", "float64", "uint8", *dtypes.NAMES)
_SCHEMA_SPELLINGS = {"float": "float32", "double": "float64"} | {name.replace("_", ""): name for name in dtypes.NAMES}


class _Formal(NamedTuple):
    name: str
    variable: str | None = None  # Operands with the same one have the same type.
    allowed: tuple[str, ...] | None = None  # None for anything.


def type_name(value: ir.Value) -> str | None:
    """A tensor's dtype, `seq(dtype)` or `optional(...)`; None if that is not known, and for maps."""
    if isinstance(value, ir.Optional):
        inner = type_name(value.value)
        return inner and f"optional({inner})"
    if isinstance(value, ir.Map) or value.dtype not in DTYPE_CODES:
        return None
    return f"seq({value.dtype})" if isinstance(value, ir.Sequence) else value.dtype


def operand_dtypes(
    op_type: str, domain: str, opset: int, fixed: Sequence[str | None], natural: Sequence[str | None]
) -> list[str | None]:
    """The dtype for each operand that can still take one. Raises `ShapeError` if the others break the schema.

    `fixed` has the types of values and arrays. `natural` has the dtype that a number or a dim would have by itself.
    """
    formals, repeats = _signature(op_type, domain, opset)
    formals += (formals[-1] if repeats else _Formal(""),) * (len(fixed) - len(formals))
    bound: dict[str | None, tuple[int, str]] = {}
    for at, ((name, variable, allowed), given) in enumerate(zip(formals, fixed)):
        if given is None:
            continue
        if allowed is not None and given not in allowed:
            takes = " or ".join(listed(allowed, 12).rsplit(" and ", 1))
            raise ShapeError(f"operand {at} ({name}) of {op_type} is {given}, but must be {takes}; add a Cast")
        first, expected = bound.setdefault(variable, (at, given)) if variable else (at, given)
        if given != expected:
            raise ShapeError(
                f"operands {first} and {at} of {op_type} must have one dtype, not {expected} and {given}; add a Cast"
            )

    def choose(formal: _Formal, own: str) -> str:
        if formal.variable in bound:
            return bound[formal.variable][1]
        peers = [each for other, each in zip(formals, natural) if each and other.variable == formal.variable]
        wish = widest(peers) if formal.variable else own
        return next((each for each in (wish, *_PREFERRED) if formal.allowed is None or each in formal.allowed), wish)

    return [own and choose(formal, own) for formal, own in zip(formals, natural)]


def widest(names: Sequence[str]) -> str:
    """Of the dtypes that numbers have by themselves, the one that holds them all."""
    return max(names, key=lambda name: (name != "string", "complex" in name, "float" in name, name != "bool"))


def dtype_of(array: NDArray[Any]) -> str:
    return "string" if array.dtype.kind in "OSU" else str(array.dtype.name)


def as_array(value: object, dtype: str | None = None) -> NDArray[Any]:
    """Without a dtype, Python's integers become int64 and its floats float32. With one, this casts as numpy does."""
    try:
        array = np.asarray(value)
        if dtype is not None:
            return array.astype(onnx.helper.tensor_dtype_to_np_dtype(DTYPE_CODES[dtype]))
    except (TypeError, ValueError, OverflowError) as error:
        raise SymshapeError(f"cannot store {reprlib.repr(value)} as a tensor: {error}") from None
    if array.dtype == object and not all(isinstance(element, str) for element in array.flat):
        raise SymshapeError(f"cannot store {reprlib.repr(value)}: a constant holds numbers of at most 64 bits")
    is_python = not isinstance(value, np.ndarray | np.generic)
    return array.astype(np.float32 if array.size else np.int64) if is_python and array.dtype == np.float64 else array


def exact_array(numbers: NDArray[Any], dtype: str) -> NDArray[Any]:
    """The numbers in this dtype. A float may be rounded to a nearby float, and nothing else may change."""
    kept = dtype in DTYPE_CODES and (not numbers.size or (dtype == "string") == (dtype_of(numbers) == "string"))
    if kept and (dtype == "string" or dtype == numbers.dtype.name):
        return numbers if numbers.size else as_array(numbers, dtype)
    if kept and (numbers.dtype.kind != "c" or "complex" in dtype):
        with np.errstate(all="ignore"):
            array = as_array(numbers, dtype)
            may_round = numbers.dtype.kind in "fc" and dtype not in dtypes.INTEGER_RANGES
            # The narrowest floats round by up to a quarter. More than that is an overflow or an underflow.
            if array.tolist() == numbers.tolist() or (
                may_round and np.allclose(array.astype(np.complex128), numbers, rtol=0.25, atol=0, equal_nan=True)
            ):
                return array
    raise SymshapeError(f"{reprlib.repr(numbers.tolist())} would lose its value as {dtype}, which is needed here")


@cache
def _signature(op_type: str, domain: str, opset: int) -> tuple[tuple[_Formal, ...], bool]:
    """The operator's operands, and whether the last may repeat."""
    if domain == "symshape" and op_type.startswith("Scatter"):
        return (_Formal("data", "T"), _Formal("indices"), _Formal("updates", "T")), False
    if (schema := schema_of(op_type, domain, opset)) is None:
        return (), False
    formals = tuple(
        _Formal(each.name, each.type_str if each.is_homogeneous else None, tuple(sorted(map(_respelled, each.types))))
        for each in schema.inputs
    )
    return formals, bool(formals) and schema.inputs[-1].option == onnx.defs.OpSchema.FormalParameterOption.Variadic


def _respelled(schema_type: str) -> str:
    """`seq(tensor(float))` as `seq(float32)`."""
    outer, _, rest = schema_type.rpartition("tensor(")
    dtype, _, closing = rest.partition(")")
    return outer + _SCHEMA_SPELLINGS.get(dtype, dtype) + closing
