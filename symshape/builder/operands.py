"""From what a user passes as an operand to a value of the graph."""

from __future__ import annotations

import reprlib
from collections.abc import Sequence
from contextlib import suppress
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from symshape.builder.draft import Draft, GraphValue
from symshape.builder.dtypes import as_array, dtype_of, exact_array, operand_dtypes, type_name, widest
from symshape.builder.sizes import SizeNodes
from symshape.errors import SymshapeError
from symshape.expr import Formula, parse


class Numbers(NamedTuple):
    """Python's numbers or strings, which have no dtype yet."""

    array: NDArray[Any]
    natural: str  # The dtype that they take if nothing asks for another.


class Dims(NamedTuple):
    """Formulas and values of one element, which have no dtype yet."""

    entries: list[Formula | GraphValue]
    shape: tuple[int, ...]
    natural: str


Operand: TypeAlias = "GraphValue | Numbers | Dims"


def read_operand(draft: Draft, given: object) -> Operand:
    """Text is a value's name if it can be, and otherwise a formula."""
    if isinstance(given, str) and given not in draft.values:
        with suppress(SymshapeError):
            # A formula that names no symbol at all is likelier to be a misspelled value, as `layer-1` is.
            formula, symbols = parse(given), draft.inference.scope.pool.symbols
            if formula.is_condition or not formula.names or formula.names & symbols.keys():
                return _dims(draft, np.array(given, object))
    if isinstance(given, GraphValue | str):
        return draft.find(given)
    if hasattr(given, "__array__"):
        return draft.constant(as_array(given))
    try:
        array = np.asarray(given)
    except ValueError as error:
        raise SymshapeError(f"cannot store {reprlib.repr(given)} as a tensor: {error}") from None
    if array.dtype.kind in "OSU":
        array = np.array(given, object)
        if all(isinstance(each, str | bytes) for each in array.flat):
            return Numbers(array, "string")
        if not all(isinstance(each, Integral) for each in array.flat):  # sympy's integers are Integral too.
            return _dims(draft, array)
        given = array = np.array([int(each) for each in array.flat]).reshape(array.shape)
    with np.errstate(all="ignore"):
        return Numbers(array, dtype_of(as_array(given)))


def as_value(draft: Draft, operand: Operand, dtype: str | None = None) -> GraphValue:
    """The operand in this dtype, or its natural one. A value keeps the dtype that it has."""
    if isinstance(operand, GraphValue):
        return operand
    dtype = dtype or operand.natural
    if isinstance(operand, Numbers) and operand.natural == "string" != dtype:
        operand = _dims(draft, operand.array)
    if isinstance(operand, Numbers):
        return draft.constant(exact_array(operand.array, dtype))
    if widest([dtype, operand.natural]) != dtype or "(" in dtype:
        raise SymshapeError(f"a formula or list of {operand.natural} would lose its value as {dtype}, which is needed")
    return SizeNodes(draft).tensor(operand.entries, operand.shape, dtype)


def operands_for(draft: Draft, op_type: str, domain: str, given: Sequence[object]) -> list[GraphValue | None]:
    """The operands as values of the dtypes that the operator takes."""
    operands = [
        None if each is None or (isinstance(each, str) and not each) else read_operand(draft, each) for each in given
    ]
    fixed = [type_name(each._value) if isinstance(each, GraphValue) else None for each in operands]
    natural = [each.natural if isinstance(each, Numbers | Dims) else None for each in operands]
    dtypes = operand_dtypes(op_type, domain, draft.opset, fixed, natural)
    return [None if each is None else as_value(draft, each, dtype) for each, dtype in zip(operands, dtypes)]


def _dims(draft: Draft, given: NDArray[Any]) -> Dims:
    try:
        entries = [draft.find(each) if isinstance(each, GraphValue) else parse(each) for each in given.flat]
    except SymshapeError as error:
        raise SymshapeError(f"cannot use {reprlib.repr(given.tolist())} as an operand: {error}") from None
    kinds = [x.dtype if isinstance(x, GraphValue) else "bool" if x.is_condition else "int64" for x in entries]
    return Dims(entries, given.shape, widest([kind or "int64" for kind in kinds]))
