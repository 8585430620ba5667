"""Passing a call's arguments to a rule. Each parameter's annotation says what is made of the argument."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, TypeAlias

from symshape.engine import Op
from symshape.errors import LoadError
from symshape.frontends.torch.listing import Tag
from symshape.ir import Element, NotKnown, OperandRef, Tensor, dtypes

Tensors: TypeAlias = "tuple[Tensor, ...]"
Indices: TypeAlias = "tuple[Tensor | None, ...]"
Scales: TypeAlias = "tuple[Element, ...]"
DType: TypeAlias = str


class Number(Tensor):
    """A Python number, literal or symbolic. It promotes more weakly than a tensor of rank 0."""

    __slots__ = ()


class _WrongKind(Exception):
    """An argument is not what its parameter takes."""


def number(value: complex) -> Number:
    if isinstance(value, int):
        dtype = "bool" if isinstance(value, bool) else "int64" if value < 2**63 else "uint64"
        return Number(dtype, (), (int(value),))
    return Number("float64", (), (value,)) if isinstance(value, float) else Number("complex128", ())


def decoded(op: Op, name: str, value: Any, annotation: str) -> Any:
    """An argument as a built-in rule gets it."""
    if value is None and annotation.endswith(" | None"):
        return None
    try:
        return _CONVERTERS[annotation.removesuffix(" | None")](op, value)
    except _WrongKind:
        raise LoadError(f"{op.node.operator} {op.node.name!r} cannot take {value!r} as {name!r}") from None


def plain(op: Op, name: str, value: Any, annotation: str) -> Any:
    """An argument as a user's rule gets it: a tensor, a dim for a symbolic integer, or the name of a dtype."""
    if isinstance(value, tuple):
        return tuple([plain(op, name, item, annotation) for item in value])
    if not isinstance(value, OperandRef):
        return value.name if isinstance(value, Tag) else value
    x = _tensor(op, value)
    if not value.is_number or "Tensor" in annotation:
        return x
    dim = op.simplify(op.scalar(x)) if x.dtype in dtypes.INTEGER_RANGES else None
    # A rule that expects a plain number may test it with `==`, which compares only the spelling of a formula.
    expects_constant = x.dtype == "bool" or (
        re.search(r"\bint\b", annotation) and not re.search("Dim|Expr", annotation)
    )
    if dim is None or (expects_constant and not isinstance(dim, int)):
        raise NotKnown(f"its argument {name!r} is symbolic, so its rule must take it as a Dim or a Tensor")
    return dim


def _tensor(op: Op, value: Any) -> Tensor:
    if isinstance(value, OperandRef):
        operand = op.operands[value.position]
        assert isinstance(operand, Tensor)
        return Number(*operand) if value.is_number else operand
    return number(_literal(value, int | float | complex))


def _dim(op: Op, value: Any) -> Any:
    return op.scalar(_tensor(op, value)) if isinstance(value, OperandRef) else int(_literal(value, int))


def _int(op: Op, value: Any) -> int:
    known = op.simplify(_dim(op, value))
    if not isinstance(known, int):
        raise NotKnown(f"it takes a constant where it is given {known}")
    return known


def _element(op: Op, value: Any) -> Element:
    data = _tensor(op, value).data
    return float(value) if isinstance(value, int) else data[0] if data else None


def _dtype(op: Op, value: Any) -> str:
    name: str = _literal(value, Tag).name
    if name not in dtypes.BITS:
        raise NotKnown(f"the dtype {name} is not supported")
    return name


def _literal(value: Any, kind: Any) -> Any:
    if not isinstance(value, kind):
        raise _WrongKind
    return value


def _each(convert: Callable[[Op, Any], Any]) -> Callable[[Op, Any], Any]:
    return lambda op, value: tuple([convert(op, item) for item in (value if isinstance(value, tuple) else (value,))])


_CONVERTERS: dict[str, Callable[[Op, Any], Any]] = {
    "Tensor": _tensor,
    "Tensors": _each(_tensor),
    "Indices": _each(lambda op, value: None if value is None else _tensor(op, value)),
    "Dim": _dim,
    "Shape": _each(_dim),
    "int": _int,
    "Ints": _each(_int),
    "bool": lambda op, value: bool(_int(op, value)),
    "Scales": _each(_element),
    "str": lambda op, value: _literal(value, str),
    "DType": _dtype,
    "Shape | str": lambda op, value: value if isinstance(value, str) else _each(_dim)(op, value),
    "object": lambda op, value: value,
}
