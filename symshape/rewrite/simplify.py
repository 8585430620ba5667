"""The order in which `simplify` applies its rewrites."""

from __future__ import annotations

from symshape.rewrite.folding import ConstantFolder, fold_known_values
from symshape.rewrite.inlining import inline_decided_branches, inline_functions
from symshape.rewrite.merging import merge_equal_values
from symshape.rewrite.no_ops import drop_no_ops
from symshape.rewrite.operands import use_constant_operands
from symshape.rewrite.rewriter import Rewriter
from symshape.rewrite.sizes import rebuild_sizes
from symshape.rewrite.views import shorten_view_chains
from symshape.rewrite.working_copy import FOLDED

# Inlining a branch or folding a constant may show more sizes, so the model is analysed again, at most this often.
_MOST_ROUNDS = 6


def simplify(rewriter: Rewriter) -> None:
    if rewriter.apply("functions inlined", inline_functions):
        rewriter.analyse_again()
    folder = ConstantFolder(rewriter.editor)
    for _ in range(_MOST_ROUNDS):
        if not rewriter.apply("decided Ifs inlined", inline_decided_branches):
            rewriter.apply(FOLDED, fold_known_values)
            rewriter.apply("nodes that change nothing", drop_no_ops)
            if not rewriter.apply("constant subgraphs folded", folder.fold):
                break
        rewriter.analyse_again()
    rewriter.apply("chains of views shortened", shorten_view_chains)
    rewriter.apply("operands made constant", use_constant_operands)
    rewriter.apply("equal values merged", merge_equal_values)
    rewriter.apply("sizes computed once", rebuild_sizes)
    rewriter.apply("equal values merged", merge_equal_values)
