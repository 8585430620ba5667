"""Counts that look as if data decided them, but that follow from the model's own constants."""

from __future__ import annotations

from contextlib import suppress

from symshape.errors import SymshapeError
from symshape.expr import eq, symbols_of
from symshape.expr.parser import Anchor
from symshape.frontends.onnx import FRONT_END
from symshape.ir.values import size_at
from symshape.result import Result
from symshape.result.anchors import anchors_of

# Each costs a simplification of the model.
_MOST_COUNTS = 4


def with_constant_counts(result: Result) -> Result:
    """The analysis that knows the counts in its requirements, where folding an ONNX model's constants shows them."""
    if result.program.front_end is not FRONT_END:
        return result
    from symshape.rewrite.conditions import stated_at

    anchors, required = anchors_of([result.root]), symbols_of(*[claim.condition for claim in result.requires])
    places = {symbol: result.origins[symbol].place for symbol in anchors if symbol in required}
    rules = {symbol: place.frame.rule(place.node) for symbol, place in places.items() if place}
    counts = [symbol for symbol, rule in rules.items() if rule and rule.identifies and not anchors[symbol].is_element]
    with suppress(SymshapeError):
        sizes = {symbol: _folded_size(result, anchors[symbol]) for symbol in counts[:_MOST_COUNTS]}
        known = [
            stated_at(anchors, eq(s.expr, size), "", True).formula for s, size in sizes.items() if size is not None
        ]
        if known:
            return result.rerun(assumptions=(*result.request.assumptions, *known))
    return result


def _folded_size(result: Result, anchor: Anchor) -> int | None:
    """All that follows the count is cut off first. Else a rewrite might rest on the very requirement in question."""
    from symshape.rewrite.rewriter import Rewriter
    from symshape.rewrite.simplify import simplify

    rewriter = Rewriter(result, keep=[anchor.value])
    outputs = rewriter.editor.model.graph.outputs
    outputs.clear()
    outputs.append(rewriter.facts.values[anchor.value])
    rewriter.editor.survey()
    rewriter.editor.remove_dead_code()
    rewriter.conditions.forget(lambda stated: True)
    rewriter.analyse_again()
    # The very node that makes a count may require something of it, as a call of a function may.
    count = symbols_of(size_at(rewriter.facts.tensor(outputs[0]), anchor.at, is_element=False))
    requirements = [claim.condition for claim in rewriter.facts.result.root.claims if claim.kind == "requirement"]
    if not count or count & symbols_of(*requirements):
        return None
    simplify(rewriter)
    rewriter.analyse_again()
    size = size_at(rewriter.facts.tensor(outputs[0]), anchor.at, is_element=False)
    return size if isinstance(size, int) else None
