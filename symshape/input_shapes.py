"""Shapes that a user gives to inputs, in place of those that the model declares."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence, Set

from symshape.errors import SymshapeError, suggestion
from symshape.expr import parse
from symshape.ir import Declared, Graph, Program

_NO_NAME = frozenset(("", "-1", "?", "*", "_", "None", "none", "null", "NULL"))
# Each could be a name, or could mean "any size". The difference shows only when it is used twice.
_VAGUE_NAMES = frozenset(("any", "auto", "dyn", "dynamic", "nan", "nil", "unk", "unknown", "var", "variable"))
_MOST_DIGITS = 100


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
            raise SymshapeError(f"{dim!r} is not a dim; for a range, give it a name, B say, and assume 1 <= B <= 8")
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
