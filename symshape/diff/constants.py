"""Counts that look as if data decided them, but that follow from the model's own constants."""

from __future__ import annotations

from contextlib import suppress

from symshape.errors import SymshapeError
from symshape.expr import eq, symbols_of
from symshape.expr.parser import Anchor
from symshape.frontends.onnx import FRONT_END
from symshape.result import Result
from symshape.result.anchors import anchors_of

# These require nothing of their own counts.
_COUNTING = ("Compress", "NonZero", "Unique")
# Each costs a simplification of the model.
_MOST_COUNTS = 4


def with_constant_counts(result: Result) -> Result:
    """The analysis that knows the counts in its requirements, where folding an ONNX model's constants shows them."""
    if result.program.front_end is not FRONT_END:
        return result
    from symshape.rewrite.conditions import stated_at

    anchors, required = anchors_of([result.root]), symbols_of(*[claim.condition for claim in result.requires])
    places = {symbol: result.origins[symbol].place for symbol in anchors if symbol in required}
    counts = [symbol for symbol, place in places.items() if place and place.node.operator.name in _COUNTING]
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
    simplify(rewriter)
    rewriter.analyse_again()
    dims = rewriter.facts.dims(outputs[0])
    return size if dims and not anchor.is_element and isinstance(size := dims[anchor.at], int) else None
