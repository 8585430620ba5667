"""`symshape static`."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from functools import partial

from symshape.cli import rewriting
from symshape.explain.document import Row, Section
from symshape.explain.wording import Audience, bytes_text, node_text, type_text
from symshape.expr import Symbol
from symshape.host import collector_paused
from symshape.ir.values import dims_in
from symshape.memory.peak import peak_of
from symshape.result import Result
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
    return rewriting.conclude(arguments, original, static.rewritten, sections, restore)


def _padded_sizes(original: Result, free: Result) -> Iterator[Row]:
    """A bound may fix a size, which then shows only in the analysis that does not assume it."""
    bounded = {symbol.name: symbol for symbol in original.symbols}
    seen = set[Symbol]()
    for path, frame, value in free.values():
        for axis, dim in enumerate(dims_in(value)):
            symbols = [] if isinstance(dim := frame.scope.simplify(dim), int) else sorted(dim.symbols - seen, key=str)
            seen.update(symbols)
            for symbol in symbols:
                origin, worst = free.origins[symbol], free.frame_of(symbol).scope.most(symbol.expr)
                if symbol.name in bounded:
                    most = original.frame_of(bounded[symbol.name]).scope.most(bounded[symbol.name].expr)
                elif path in original.by_path and dim == symbol.expr:
                    home, x = original.value(path)
                    most = home.scope.most([*dims_in(x), dim][axis])
                else:
                    most = worst
                text = "has no bound of its own" if most is None else f"at most {most:,}"
                text += "" if most == worst else f", in place of {'no bound' if worst is None else f'{worst:,}'}"
                yield Row(
                    symbol.name, f"{text}: {origin.why}" + (f", at {node_text(origin.place)}" if origin.place else "")
                )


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
