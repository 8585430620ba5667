"""`symshape explain`."""

from __future__ import annotations

import argparse
import json
from typing import TYPE_CHECKING, Any

from symshape.cli import options, syntax
from symshape.errors import SymshapeError
from symshape.explain.document import Section
from symshape.explain.report import report as report_of
from symshape.explain.wording import Audience, ends_of

if TYPE_CHECKING:
    from symshape.explain.derivation import Derivation
    from symshape.explain.proof import Proof
    from symshape.result import Result

# Each view is imported where it is used: the plain summary should cost little more than reading the model.

_EXAMPLES = """examples:
  symshape explain model.onnx                        the summary
  symshape explain model.onnx --dim batch=1..8       with a bound, and so with peak memory
  symshape explain model.onnx boxes height '*/attn*' why a value, a symbol or many values are as they are
  symshape explain model.onnx --prove 'n <= 4096'
  symshape explain model.onnx --format html -o report.html
  symshape explain --op Reshape 'float32[B,S,64]' '[0,-1]'"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog, parser.formatter_class = _EXAMPLES, argparse.RawDescriptionHelpFormatter
    add = parser.add_argument
    add("model", nargs="?", metavar="MODEL")
    add("values", nargs="*", metavar="VALUE", help="say why: a value, a glob, a symbol, a node or a requirement")
    add("--all", action="store_true", help="list every value, and fold nothing")
    add("--at", action="append", default=[], metavar="SIZES", help="also show the shapes at these sizes: B=2,S=7")
    add("--prove", action="append", default=[], metavar="CLAIM", help="say whether it always holds: 'n <= 4096'")
    add("--format", choices=("text", "json", "html"), help="text, unless -o names a .json or .html file")
    add("--op", nargs="+", metavar=("NAME", "TYPE"), help="explain one operator instead of a model")
    add("--attr", action="append", default=[], metavar="NAME=VALUE", help="an attribute for --op: axis=1")
    add("--outputs", type=int, metavar="N", help="how many outputs --op has")
    options.add_common(parser)


def run(arguments: argparse.Namespace) -> int:
    suffix = (arguments.output or "").rpartition(".")[2].lower()
    view = arguments.format or (suffix if suffix in ("json", "html") else "text")
    if view == "html" and arguments.prove:
        raise SymshapeError("--prove answers as text or JSON, not as HTML")
    result = _analyse(arguments)
    audience = Audience(command_line=True, everything=arguments.all)
    if arguments.at:
        from symshape.check.admission import admit, shapes_at

        sizes = syntax.sizes(arguments.at)
        audience = audience._replace(sizes=sizes, shapes=shapes_at(result, admit(result, sizes)))
    derivations: list[Derivation] = []
    proofs: list[Proof] = []
    if arguments.values:
        from symshape.explain.derivation import derive

        derivations = derive(result, audience, arguments.values)
    if arguments.prove:
        from symshape.explain.proof import prove

        proofs = [prove(result, claim) for claim in arguments.prove]
    if view == "html":
        from symshape.explain.page import page

        with options.progress() as show:
            text = page(result, audience, [each.subject for each in derivations if each.kind == "value"], show)
    elif view == "json":
        text = _json(result, audience, derivations, proofs)
    else:
        sections = _sections(result, audience, derivations, proofs, shapes_only=arguments.op is not None)
        text = options.rendered(arguments, sections)
    options.emit(arguments, text + "\n")
    return int(any(proof.verdict != "always" for proof in proofs))


def _analyse(arguments: argparse.Namespace) -> Result:
    if arguments.op is None:
        if arguments.model is None:
            raise SymshapeError("give a MODEL, or one operator as in --op NonZero 'float32[B,S]'")
        if arguments.attr or arguments.outputs is not None:
            raise SymshapeError("--attr and --outputs describe the operator of --op, which was not given")
        return options.analyse(arguments)
    if arguments.model is not None:
        raise SymshapeError(f"give either a model ({arguments.model!r}) or --op with all its operands after it")
    from symshape.cli.one_operator import graph_of

    options.load_rules(arguments)
    graph = graph_of(arguments.op[0], arguments.op[1:], arguments.attr, arguments.outputs)
    return options.infer_as_asked(arguments, graph)


def _sections(
    result: Result, audience: Audience, derivations: list[Derivation], proofs: list[Proof], *, shapes_only: bool
) -> list[Section]:
    if derivations or proofs:
        from symshape.explain.derivation import sections_of

        return [*sections_of(derivations, audience), *[proof.section() for proof in proofs]]
    from symshape.explain.summary import every_value, summary

    sections = summary(result, audience, shapes_only=shapes_only)
    return [*sections, every_value(result, audience)] if audience.everything else sections


def _json(result: Result, audience: Audience, derivations: list[Derivation], proofs: list[Proof]) -> str:
    report = report_of(result)
    if audience.shapes is not None:
        shapes = {name: shape and list(map(_json_size, shape)) for name, shape in audience.shapes.items()}
        report["at"] = {"sizes": audience.sizes, "shapes": shapes}
    if derivations:
        report["why"] = [each.to_dict() for each in derivations]
    if proofs:
        report["proofs"] = [each._asdict() for each in proofs]
    return json.dumps(report)


def _json_size(size: int | range) -> Any:
    return size if isinstance(size, int) else dict(zip(("min", "max"), ends_of(size)))
