"""`symshape simplify`."""

from __future__ import annotations

import argparse

from symshape.cli import rewriting
from symshape.explain.document import Row, Section
from symshape.host import collector_paused
from symshape.rewrite.rewriter import Rewriter
from symshape.rewrite.simplify import simplify

configure = rewriting.configure


@collector_paused
def run(arguments: argparse.Namespace) -> int:
    original = rewriting.analyse(arguments)
    rewriter = Rewriter(original)
    simplify(rewriter)
    rewritten = rewriter.finish()
    rows, nodes = [], rewritten.nodes_before
    for kind, removed in rewritten.nodes_removed.items():
        if removed:
            rows.append(Row(kind, f"{nodes:,} -> {nodes - removed:,}"))
            nodes -= removed
    section = Section(f"Nodes: {rewritten.nodes_before:,} before, {nodes:,} after", rows)
    return rewriting.conclude(arguments, original, rewritten, [section])
