"""`symshape static`."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from functools import partial

from symshape.cli import rewriting
from symshape.explain.document import Row, Section
from symshape.explain.wording import Audience, bytes_text, node_text, type_text
from symshape.expr import by_age, parse, symbols_of
from symshape.host import collector_paused
from symshape.ir.values import dims_in
from symshape.memory.peak import peak_of
from symshape.result import Result
from symshape.result.anchors import anchors_of, resolved
from symshape.rewrite.static.outputs import OVERFLOW, restored, shape_name
from symshape.rewrite.static.pipeline import StaticModel, make_static

_MOST_ROWS = 12


def configure(parser: argparse.ArgumentParser) -> None:
    rewriting.configure(parser)
    parser.add_argument(
        "--unroll", action="store_true", help="write out the trips of each loop, for a target with no Loop"
    )


@collector_paused
def run(arguments: argparse.Namespace) -> int:
    original = rewriting.analyse(arguments)
    static = make_static(original, unroll=arguments.unroll)
    audience = Audience(command_line=True, everything=arguments.all)
    sizes = list(_padded_sizes(original, static.free))
    sections = [
        Section("Padded sizes" if sizes else "No size depends on data", audience.folded(sizes, _MOST_ROWS)),
        Section("Outputs", audience.folded(list(_outputs(original, static)), _MOST_ROWS)),
        Section("Before and after", list(_changes(original, static))),
    ]
    restore = partial(restored, list(original.program.graph.outputs))
    proviso = f"While {OVERFLOW} is false" if static.bounds else ""
    return rewriting.conclude(arguments, original, static.rewritten, sections, restore, proviso)


def _padded_sizes(original: Result, free: Result) -> Iterator[Row]:
    """A bound may fix a size, which then shows only in `free`, the analysis that does not assume it."""
    anchors = anchors_of(free.frames)
    dims = [frame.scope.simplify(dim) for _, frame, value in free.values() for dim in dims_in(value)]
    for symbol in by_age(symbols_of(*dims)):
        origin = free.origins[symbol]
        most = worst = free.frame_of(symbol).scope.most(symbol.expr)
        if symbol in anchors and anchors[symbol].value in original.by_path:
            frame = original.value(anchors[symbol].value)[0]
            same = resolved(frame, parse(symbol.name)._replace(anchors=(anchors[symbol],)))
            most = worst if same is None else frame.scope.most(same.dim(original.pool.symbols))
        text = "has no bound of its own" if most is None else f"at most {most:,}"
        if most != worst:
            text += ", in place of " + ("no bound" if worst is None else f"{worst:,}")
        yield Row(symbol.name, f"{text}: {origin.why}" + (f", at {node_text(origin.place)}" if origin.place else ""))


def _outputs(original: Result, static: StaticModel) -> Iterator[Row]:
    root = static.rewritten.result.root
    for name in original.program.graph.outputs:
        text = type_text(root.scope, root.values[name])
        yield Row(
            name, f"{text}, with its true shape in {shape_name(name)}" if shape_name(name) in root.values else text
        )
    if static.bounds:
        yield Row(OVERFLOW, f"true unless {' and '.join(static.bounds)}; the other outputs then mean nothing")


def _changes(original: Result, static: StaticModel) -> Iterator[Row]:
    rewritten = static.rewritten
    peaks = [peak_of(result).bytes for result in (original, rewritten.result)]
    yield Row("peak memory", " -> ".join("unknown" if peak is None else bytes_text(peak) for peak in peaks))
    yield Row(
        "nodes", f"{rewritten.nodes_before:,} -> {rewritten.nodes_before - sum(rewritten.nodes_removed.values()):,}"
    )
    if static.raised_opset:
        yield Row("opset", "{} -> {}, by onnx's converter, since padding needs it".format(*static.raised_opset))
