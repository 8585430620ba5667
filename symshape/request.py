"""The user's `dims` and `assume`, as formulas."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from symshape.engine.frame import Run
from symshape.engine.inputs import declare_inputs
from symshape.errors import SymshapeError
from symshape.expr import Formula, parse
from symshape.expr.names import is_symbol_name, respell
from symshape.expr.parser import Anchor
from symshape.ir import Program
from symshape.result import Request

# Words joined as exporters join them: `p2o.Dim.0`, `onnx::Gather_3`, `batch-size`.
_JOINED_WORDS = re.compile(r"/?\w+(?:(?:[-./ ]|::?)\w+)*")
_VALUE_AXIS = re.compile(r"(.+)\[ *(-?[0-9]{1,9}) *\]", re.DOTALL)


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
    given += as_list(assume)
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


def as_list(assume: object) -> list[object]:
    """`assume` is one condition, or any number of them."""
    # The first test against an abstract class is slow, so the usual types go first.
    if isinstance(assume, list | tuple) or (isinstance(assume, Iterable) and not isinstance(assume, str | Mapping)):
        return list(assume)
    return [assume]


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
