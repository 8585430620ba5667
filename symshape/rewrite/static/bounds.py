"""The bounds that were assumed on sizes from data. The static model tests them, so nothing else may rest on them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import onnx_ir as ir

from symshape.errors import ShapeError
from symshape.expr import Condition, Formula, Pool, Symbol, symbols_of
from symshape.ir import Stated
from symshape.result import Request, Result
from symshape.result.anchors import anchors_of
from symshape.rewrite.conditions import BY_USER, in_symbols, stated_at
from symshape.rewrite.facts import Facts
from symshape.rewrite.graphs import Editor


class Bound(NamedTuple):
    """A condition, with the value that holds each of its anchors."""

    formula: Formula
    values: tuple[ir.Value, ...]

    @property
    def condition(self) -> Condition:
        pool = Pool()
        return self.formula.condition({name: Symbol(pool, name, None) for name in sorted(self.formula.names)})


def separate(original: Result) -> tuple[Result, list[Formula]]:
    """The analysis that assumes only what is said of the inputs, and each bound on data with its anchors.

    An input's element is both: it may decide a branch, and a run that breaks its bound sets `overflow`.
    """
    request, program = original.request, original.program
    stored = [stated for stated in program.stated if stated.reason == BY_USER]
    given = [*request.assumptions, *[stated.formula for stated in stored]]
    dims = {str(s) for s, origin in original.origins.items() if origin.input and not origin.element}
    if all(formula.names <= dims and not formula.anchors for formula in given):
        return original, []
    others = tuple([stated for stated in program.stated if stated not in stored])
    bare = original.rerun(assumptions=(), program=program._replace(stated=others))
    anchors, on_inputs, on_data = anchors_of(bare.frames), list[Formula](), list[Formula]()
    for formula in given:
        if (found := in_symbols(bare, formula)) is None:
            if formula in request.assumptions and not formula.anchors:
                raise ShapeError(f"{formula.text} cannot be tested: without the other bounds, no size has that name")
            continue  # Its value is gone, or lies in a body that never runs.
        anchored = stated_at(anchors, found[1], BY_USER, True).formula
        origins = [bare.origins[symbol] for symbol in symbols_of(found[1])]
        if all(origin.input for origin in origins):
            on_inputs.append(formula)
        elif formula.anchors:
            # A bound on an axis is tested there, whatever its size is made of.
            anchored = formula if formula.names <= {anchor.name for anchor in formula.anchors} else anchored
        if not all(origin.input and not origin.element for origin in origins):
            on_data.append(_whole(anchored, formula))
    return bare.rerun(assumptions=tuple(on_inputs)), on_data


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


def _whole(anchored: Formula, given: Formula) -> Formula:
    for name in sorted(anchored.names - {anchor.name for anchor in anchored.anchors}):
        raise ShapeError(
            f"{given.text} cannot be tested, since no value has {name} as a dim or an element\n"
            "  bound the axis of a value in its place"
        )
    return anchored
