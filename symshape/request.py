"""What the user asks of an analysis, beside the model: bounds, assumptions and input shapes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from symshape.engine import Program
from symshape.errors import SymshapeError, suggestion
from symshape.expr import Formula, parse
from symshape.expr.names import is_symbol_name, respell
from symshape.ir import Declared, Graph, dtypes


def assumptions(dims: Mapping[Any, Any] | None, assume: Iterable[object] | str) -> list[Formula]:
    if not isinstance(dims, Mapping | None):
        raise SymshapeError(f"dims maps a symbol to a size or to (lower, upper); got {type(dims).__name__}")
    texts = [text for name, bounds in (dims or {}).items() for text in bound_conditions(str(name), bounds)]
    conditions = list(assume) if isinstance(assume, Iterable) and not isinstance(assume, str) else [assume]
    formulas = [each if isinstance(each, Formula) else parse(each) for each in (*texts, *conditions)]
    for formula in formulas:
        if not formula.is_condition:
            raise SymshapeError(f"the assumption {formula.text!r} is not a condition; write one such as 'seq <= 512'")
    return formulas


def with_input_shapes(program: Program, shapes: Mapping[str, Sequence[object]]) -> Program:
    """The program with some inputs' declared shapes replaced."""
    old = program.graph
    inputs = {each.name: each for each in old.inputs}
    for name, shape in shapes.items():
        if name not in inputs:
            raise SymshapeError(f"the model has no input {name!r}{suggestion(name, inputs)}")
        if inputs[name].type.kind != "tensor":
            raise SymshapeError(f"the input {name!r} is a {inputs[name].type.kind}, which has no shape")
        inputs[name] = inputs[name]._replace(type=Declared(inputs[name].type.dtype, declared_dims(shape)))
    # What the file declares of other values, and of symbols that are gone, was for the old shapes.
    gone = {dim for each in old.inputs for dim in each.type.dims or ()}
    gone -= {dim for each in inputs.values() for dim in each.type.dims or ()}
    kept = tuple(text for text in program.assumptions if parse(text).names.isdisjoint(gone))
    return program._replace(graph=Graph(list(inputs.values()), old.outputs, old.nodes, old.constants), assumptions=kept)


def declared_dims(shape: Sequence[object] | None) -> tuple[int | str | None, ...] | None:
    """A shape as a user writes it: sizes, names, formulas or sympy, and None or -1 for a dim with no name."""
    if shape is None:
        return None
    if isinstance(shape, str) or not isinstance(shape, Iterable):
        raise SymshapeError(f"a shape is a list of dims, such as ['B', 3], not {shape!r}")
    return tuple(map(_declared_dim, shape))


def dtype_name(dtype: object) -> str:
    """From a name, a numpy dtype or a numpy scalar type."""
    name = str(getattr(dtype, "__name__", None) or getattr(dtype, "name", dtype))
    name = {"float": "float32", "double": "float64", "half": "float16", "str": "string", "object": "string"}.get(
        name, name
    )
    if name not in dtypes.NAMES:
        raise SymshapeError(f"{name!r} is not a dtype{suggestion(name, dtypes.NAMES)}")
    return name


def _declared_dim(dim: object) -> int | str | None:
    text = str(dim).strip()
    if dim is None or text in ("-1", "?", ""):
        return None
    if isinstance(dim, float | bool) or (text.startswith("-") and text[1:].isdecimal()):
        raise SymshapeError(f"{dim!r} is not a dim")
    return int(text) if text.isdecimal() else text


def bound_conditions(name: str, bounds: Any) -> list[str]:
    name = name if is_symbol_name(name) else respell(name, ())
    if not isinstance(bounds, tuple | list):
        return [f"{name} == {_end(name, bounds)}"]
    if len(bounds) != 2:
        raise SymshapeError(f"the bounds of {name!r} must be a size or (lower, upper), not {bounds!r}")
    return [f"{name} {relation} {_end(name, end)}" for relation, end in zip((">=", "<="), bounds) if end is not None]


def _end(name: str, end: Any) -> str:
    if isinstance(end, float | bool | range | None):
        raise SymshapeError(f"{end!r} cannot bound {name!r}: give an integer, or (lower, upper) with None for no bound")
    formula = parse(end)
    return formula.text if isinstance(formula.tree, int | str) else f"({formula.text})"
