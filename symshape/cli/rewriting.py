"""What the commands that write a rewritten model share."""

from __future__ import annotations

import argparse
from collections.abc import Callable

from symshape.cli import options
from symshape.errors import SymshapeError
from symshape.explain.document import Row, Section, as_text
from symshape.explain.escaping import printable_lines
from symshape.explain.wording import Audience
from symshape.frontends.onnx.saving import save
from symshape.result import Result
from symshape.rewrite.rewriter import Rewritten

_MOST_CONDITIONS = 12


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="an .onnx or .onnxtxt file")
    parser.add_argument("--verify", action="store_true", help="run both models, and write nothing if they differ")
    parser.add_argument("--all", action="store_true", help="list every condition")
    options.add_common(parser)


def analyse(arguments: argparse.Namespace) -> Result:
    if arguments.output is None:
        raise SymshapeError("say where to write the new model, with -o FILE")
    return options.analyse(arguments)


def conclude(
    arguments: argparse.Namespace,
    original: Result,
    rewritten: Rewritten,
    sections: list[Section],
    restore: Callable[..., object] = dict,
    proviso: str = "",
) -> int:
    """Print the sections and the conditions, verify if asked, and write the model. `restore` is as for `verify`."""
    audience = Audience(command_line=True, everything=arguments.all)
    rows = [Row(audience.clipped(formula.text), reason) for formula, reason, _ in rewritten.conditions]
    extent = "only if" if rows else "on every input that the original runs on"
    title = f"{proviso}, the same results {extent}" if proviso else f"The same results {extent}"
    sections = [*sections, Section(title, audience.folded(rows, _MOST_CONDITIONS))]
    print(as_text(sections, width=options.width()), flush=True)
    if arguments.verify:
        from symshape.rewrite.verify import verify

        with options.progress() as show:
            ok, text = verify(original, rewritten.result, restore, show)  # type: ignore[arg-type]
        print(f"\n{printable_lines(text)}", flush=True)
        if not ok:
            options.tell("nothing was written")
            return 1
    for name in save(rewritten.model, arguments.output, arguments.model):
        options.tell(f"note: the external data {name!r} is missing")
    options.tell(f"wrote {arguments.output}")
    return 0
