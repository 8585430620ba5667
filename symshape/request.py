"""What the user asks of an analysis, beside the model: bounds, assumptions and input shapes."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence, Set
from typing import Any, NamedTuple

from symshape.engine import Program
from symshape.engine.frame import Run
from symshape.engine.inputs import declare_inputs
from symshape.errors import SymshapeError, suggestion
from symshape.expr import Formula, parse
from symshape.expr.names import is_symbol_name, respell
from symshape.expr.parser import Anchor
from symshape.ir import Declared, Graph, dtypes
from symshape.result import Request

# Words joined as exporters join them: `p2o.Dim.0`, `onnx::Gather_3`, `batch-size`.
_JOINED_WORDS = re.compile(r"/?\w+(?:(?:[-./ ]|::?)\w+)*")
_VALUE_AXIS = re.compile(r"(.+)\[ *(-?[0-9]{1,9}) *\]", re.DOTALL)
_NO_NAME = frozenset(("", "-1", "?", "*", "_", "None", "none", "null", "NULL"))
# Each could be a name, or could mean "any size". The difference shows only when it is used twice.
_VAGUE_NAMES = frozenset(("any", "auto", "dyn", "dynamic", "nan", "nil", "unk", "unknown", "var", "variable"))
_MOST_DIGITS = 100


class Bound(NamedTuple):
    """An entry of `dims`. `label` is what messages call it, if not its own condition."""

    name: str
    ends: Any
    label: str | None = None


def assumptions(
    dims: Mapping[Any, Any] | None, assume: Iterable[object] | str, program: Program | None = None
) -> list[Formula]:
    """With the program, a key of `dims` may be spelled as the file declares it."""
    if dims is not None and not isinstance(dims, (dict, Mapping)):
        raise SymshapeError(f"dims maps a symbol to a size or to (lower, upper); got {type(dims).__name__}")
    given: list[object] = [Bound(_key_text(name), ends) for name, ends in (dims or {}).items()]
    # The first test against an abstract class is slow, so the usual types go first.
    if isinstance(assume, list | tuple) or (isinstance(assume, Iterable) and not isinstance(assume, str | Mapping)):
        given += assume
    else:
        given.append(assume)
    axes = _input_axes(program) if program and any(isinstance(each, Bound) for each in given) else {}
    formulas = []
    for each in given:
        if isinstance(each, Bound):
            formulas += _conditions(each, axes)
        else:
            formulas.append(each if isinstance(each, Formula) else parse(each))
    for formula in formulas:
        if not formula.is_condition:
            raise SymshapeError(f"the assumption {formula.text!r} is not a condition; write one such as 'seq <= 512'")
    return formulas


def _input_axes(program: Program) -> dict[str, str]:
    """The symbol of each input dim, by its own name and by the name in the file."""
    run = Run(Request(program))
    declare_inputs(run.root, program.graph.inputs)
    axes = [(symbol.name, origin) for symbol, origin in run.origins.items() if not origin.element]
    return {key: name for name, origin in axes for key in (name, origin.declared or name)}


def _key_text(key: object) -> str:
    if not isinstance(key, tuple):
        return str(key)
    if len(key) != 2 or not _VALUE_AXIS.fullmatch(text := f"{getattr(key[0], 'name', key[0])}[{key[1]}]"):
        raise SymshapeError(f"a key of dims is a symbol, or a value and an axis such as ('idx', 1); got {key!r}")
    return text


def _conditions(bound: Bound, axes: Mapping[str, str]) -> list[Formula]:
    key, ends, label = bound
    on_axis = None if key in axes else _VALUE_AXIS.fullmatch(key)
    if not (on_axis or key in axes or is_symbol_name(key) or _JOINED_WORDS.fullmatch(key)):
        raise SymshapeError(f"{key!r} is not the name of a symbol; to bound a formula, assume a condition on it")
    name = key if on_axis else axes.get(key) or respell(key, ())
    if not isinstance(ends, tuple | list):
        limits = {"==": _end(name, ends)}
    elif len(ends) == 2:
        limits = {relation: _end(name, end) for relation, end in zip((">=", "<="), ends) if end is not None}
    else:
        raise SymshapeError(f"the bounds of {name!r} must be a size or (lower, upper), not {ends!r}")
    if (on_axis or key in axes) and limits.get("==", limits.get("<=")) in ("-1", "(-1)"):
        raise SymshapeError(f"-1 cannot bound the dim {key!r}; where there is no bound, leave it out")
    anchors = (Anchor("_the_axis_", on_axis[1], int(on_axis[2])),) if on_axis else ()
    subject = anchors[0].name if anchors else name
    return [
        parse(f"{subject} {relation} {end}")._replace(text=label or f"{name} {relation} {end}", anchors=anchors)
        for relation, end in limits.items()
    ]


def _end(name: str, end: Any) -> str:
    if type(end) is int and abs(end) < 2**64:
        return str(end)
    if isinstance(end, float | bool | range | None) or (formula := parse(end)).is_condition:
        raise SymshapeError(f"{end!r} cannot bound {name!r}: give an integer, or (lower, upper) with None for no bound")
    return formula.text if isinstance(formula.tree, int | str) else f"({formula.text})"


def with_input_shapes(program: Program, shapes: Mapping[str, Sequence[object] | None]) -> Program:
    """The program with some inputs' declared shapes replaced."""
    if not isinstance(shapes, Mapping):
        raise SymshapeError(f"shapes maps an input to its dims, as in {{'x': ['B', 3]}}; got {type(shapes).__name__}")
    old = program.graph
    inputs = {each.name: each for each in old.inputs}
    for name, shape in shapes.items():
        if name not in inputs:
            raise SymshapeError(f"the model has no input {name!r}{suggestion(str(name), inputs)}")
        if inputs[name].type.kind != "tensor":
            raise SymshapeError(f"the input {name!r} is a {inputs[name].type.kind}, which has no shape")
        inputs[name] = inputs[name]._replace(type=Declared(inputs[name].type.dtype, declared_dims(shape)))
    before = {dim for each in old.inputs for dim in each.type.dims or ()}
    after = [dim for each in inputs.values() for dim in each.type.dims or ()]
    for each in old.inputs:
        if each.name in shapes:
            refuse_unclear_dims(inputs[each.name].type.dims, after, before, len(each.type.dims or ()))
    # What the file declares of other values, and of symbols that are gone, was for the old shapes.
    gone = before.difference(after)
    kept = tuple(text for text in program.assumptions if parse(text).names.isdisjoint(gone))
    graph = Graph(list(inputs.values()), old.outputs, old.nodes, old.constants)
    return program._replace(graph=graph, assumptions=kept, reshaped=tuple(shapes))


def declared_dims(shape: Sequence[object] | None) -> tuple[int | str | None, ...] | None:
    """A shape as a user writes it: sizes, names, formulas or sympy, and None or -1 for a dim with no name."""
    if shape is None:
        return None
    if isinstance(shape, str | bytes | Set | Mapping) or not isinstance(shape, Iterable):
        raise SymshapeError(f"a shape is a list of dims, such as ['B', 3], not {shape!r}")
    return tuple(map(_declared_dim, shape))


def _declared_dim(dim: object) -> int | str | None:
    text = str(dim).strip()
    if text in _NO_NAME:
        return None
    is_number = isinstance(dim, float) or re.fullmatch(rf"-\d+|0\d+|\d{{{_MOST_DIGITS},}}|True|False", text)
    if is_number or dim is ... or isinstance(dim, tuple | list | range):
        raise SymshapeError(f"{dim!r} is not a dim")
    return int(text) if text.isdecimal() else text


def refuse_unclear_dims(
    dims: Sequence[object] | None, every_dim: Iterable[object], in_file: Container[object] = (), old_rank: int = 0
) -> None:
    """In a file any text names a dim. What a person types must be a plain name, or a formula in `every_dim`'s names."""
    uses = Counter(every_dim)
    for dim in dims or ():
        if not isinstance(dim, str) or dim in in_file:
            continue
        if len(dims or ()) == 1 and _looks_like_a_shape(dim, old_rank):
            raise SymshapeError(f"{dim!r} would be a single dim; separate dims with commas, as in B,3,H,W")
        if dim.lower() in _VAGUE_NAMES and uses[dim] > 1:
            raise SymshapeError(f"every dim named {dim!r} would be the same size; write ? for a size of its own")
        if re.fullmatch(r"\d+ *[-:~] *\d+|.*\.\..*", dim):
            raise SymshapeError(f"{dim!r} is not a dim; for a range, name the dim and bound it, as in --dim B=1..8")
        if dim.isidentifier() or re.fullmatch(r"[^\W\d]\w*(?:\.\w+|-[^\W\d]\w+)+", dim):
            continue
        formula = parse(dim)
        if formula.is_condition or re.match(r"0[xXbBoO]", dim):
            raise SymshapeError(f"{dim!r} is not a dim")
        if missing := sorted(formula.names.difference(uses)):
            raise SymshapeError(f"the dim {dim!r} is a formula in {missing[0]}, but no input has a dim of that name")


def _looks_like_a_shape(dim: str, old_rank: int) -> bool:
    """Such as `Bx3xHxW`, `2*3*4` or `NCHW`."""
    if old_rank == 1:
        return False
    # One x is common in a word, such as `max_len`.
    parts = re.split(r"\*|(?<=.)x(?=.)" if old_rank > 2 else r"\*|(?<=.)x(?=\d)", dim)
    is_layout = dim.isalpha() and dim.isupper() and len(dim) == old_rank
    return is_layout or len(parts) == old_rank or re.search(r"[A-Z\d]x[A-Z\d]|x\d+x", dim) is not None


def dtype_name(dtype: object) -> str:
    """From a name, a numpy dtype or a numpy scalar type."""
    name = str(getattr(dtype, "__name__", None) or getattr(dtype, "name", dtype))
    name = {"float": "float32", "double": "float64", "half": "float16", "str": "string", "object": "string"}.get(
        name, name
    )
    if name not in dtypes.NAMES:
        raise SymshapeError(f"{name!r} is not a dtype{suggestion(name, dtypes.NAMES)}")
    return name
