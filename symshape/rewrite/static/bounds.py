"""The bounds that were assumed on sizes from data. The static model tests them, so nothing else may rest on them."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce
from operator import add, mul
from typing import Any, NamedTuple

import onnx_ir as ir

from symshape.errors import ShapeError
from symshape.expr import Formula, Pool, Symbol, symbols_of
from symshape.expr.emitter import Emitter
from symshape.ir import Stated
from symshape.result import Request, Result
from symshape.result.anchors import anchors_of
from symshape.rewrite.conditions import BY_USER, in_symbols, stated_at
from symshape.rewrite.facts import Facts
from symshape.rewrite.graphs import Editor
from symshape.rewrite.static.counts import Flag, Size, both, choose, either, larger, less, negated, quotient, smaller

_OPERATORS: Any = {"add": add, "mul": mul, "div": quotient, "min": smaller, "max": larger, "all": both, "any": either}


class Bound(NamedTuple):
    """A condition, with the value that holds each of its anchors."""

    formula: Formula
    values: tuple[ir.Value, ...]

    def is_broken(self, sizes: Mapping[str, Size]) -> Flag:
        """`sizes` has the true size for each name."""
        pool = Pool()
        condition = self.formula.condition({name: Symbol(pool, name, None) for name in sorted(self.formula.names)})
        return negated(_Evaluator(sizes).condition(condition))


class _Evaluator(Emitter[Any]):
    """Gives a formula as a `Size` and a condition as a `Flag`."""

    def __init__(self, sizes: Mapping[str, Size]) -> None:
        super().__init__()
        self._sizes = sizes

    def number(self, value: int) -> Size:
        return value

    def symbol(self, symbol: Symbol) -> Size:
        return self._sizes[symbol.name]

    def apply(self, operator: str, *operands: Any) -> Any:
        return choose(*operands) if operator == "select" else reduce(_OPERATORS[operator], operands)

    def within(self, value: Size, low: int | None, high: int | None) -> Flag:
        return negated(either(low is not None and less(value, low), high is not None and less(high, value)))


def separate(original: Result) -> tuple[Result, list[Formula]]:
    """The analysis that assumes only what is said of the inputs, and each bound on data with its anchors.

    An input's element is both: it may decide a branch, and a run that breaks its bound sets `overflow`.
    """
    request, program = original.request, original.program
    stored = [stated for stated in program.stated if stated.reason == BY_USER and _is_anchored(stated.formula)]
    given = [*request.assumptions, *[stated.formula for stated in stored]]
    on_inputs = [formula for formula in given if _is_on_input_dims(original, formula)]
    if len(on_inputs) == len(given):
        return original, []
    others = tuple([stated for stated in program.stated if stated not in stored])
    free = original.rerun(assumptions=tuple(on_inputs), program=program._replace(stated=others))
    on_data = []
    for formula in [formula for formula in given if formula not in on_inputs]:
        if any(anchor.value not in original.by_path for anchor in formula.anchors):
            continue  # It lies in a body that never runs.
        # Fixing the input dims may have left no symbol of that name.
        home = free if in_symbols(free, formula) else free.rerun(assumptions=())
        if (found := in_symbols(home, formula)) is None:
            raise ShapeError(f"{formula.text} cannot be tested: without the other bounds, its size is not known")
        if symbols_of(found[1]) and all(home.origins[symbol].input for symbol in symbols_of(found[1])):
            on_inputs.append(formula)
        elif _is_anchored(formula):
            on_data.append(formula)  # A bound on an axis is tested there, whatever its size is made of.
            continue
        anchored = stated_at(anchors_of(home.frames), found[1], BY_USER, True).formula
        if not _is_anchored(anchored):
            raise ShapeError(f"{formula.text} cannot be tested, since no value holds that size\n  bound a value's axis")
        on_data.append(anchored)
    return free.rerun(assumptions=tuple(on_inputs)), on_data


def is_enforced(result: Result, stated: Stated) -> bool:
    """The inputs' shapes and `overflow` will enforce what the user assumed, unless its sizes are no longer computed."""
    return _is_anchored(stated.formula) and (stated.reason == BY_USER or _is_on_input_dims(result, stated.formula))


def _is_anchored(formula: Formula) -> bool:
    return formula.names <= {anchor.name for anchor in formula.anchors}


def _is_on_input_dims(result: Result, formula: Formula) -> bool:
    inputs = {each.name for each in result.program.graph.inputs}
    dims = {symbol.name for symbol, origin in result.origins.items() if origin.input and not origin.element}
    unanchored = formula.names - {anchor.name for anchor in formula.anchors}
    return unanchored <= dims and all(anchor.value in inputs and not anchor.is_element for anchor in formula.anchors)


def followed(formula: Formula, values: Mapping[str, ir.Value]) -> Bound:
    return Bound(formula, tuple([values[anchor.value] for anchor in formula.anchors]))


def moved(bound: Bound, editor: Editor, facts: Facts) -> Bound:
    """The bound on the values that hold its sizes after rewriting. Those of the main graph have kept their names."""
    paths, anchors = {value: path for path, value in facts.values.items()}, []
    outputs = {value.name: value for value in editor.model.graph.outputs}
    for anchor, value in zip(bound.formula.anchors, bound.values):
        value = outputs.get(anchor.value, value)
        while value not in paths and value in editor.successors:
            value = editor.successors[value]
        if value not in paths:
            raise ShapeError(f"{bound.formula.text} bounds a size that no output depends on\n  leave that bound out")
        anchors.append(anchor._replace(value=paths[value]))
    return followed(bound.formula._replace(anchors=tuple(anchors)), facts.values)


def assuming(request: Request, bounds: list[Bound]) -> Request:
    stated = [Stated(bound.formula, BY_USER, True) for bound in bounds]
    return request._replace(program=request.program._replace(stated=(*request.program.stated, *stated)))
