"""`symshape annotate`."""

from __future__ import annotations

import argparse

from symshape.cli import options
from symshape.errors import SymshapeError
from symshape.frontends import front_ends


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="an .onnx or .onnxtxt file")
    options.add_common(parser)
    parser.set_defaults(may_replace_model=True)  # Annotating in place keeps every node and weight.


def run(arguments: argparse.Namespace) -> int:
    if arguments.output is None:
        raise SymshapeError("say where to write the annotated model, with -o FILE")
    result = options.analyse(arguments)
    remarks = [note.message for note in result.notes if note.kind in ("unknown", "internal")]
    stale = sum(note.code == "declared_differs" for note in result.notes)
    if (write := result.program.front_end.write) is None:
        formats = " or ".join(each.title for each in front_ends() if each.write)
        raise SymshapeError(f"only an {formats} model can be annotated")
    remarks += [
        f"the external data {each!r} is missing" for each in write(result, arguments.output, not arguments.shape)
    ]
    remarks += [f"{stale} declared shapes contradicted ours, and were replaced"] * bool(stale)
    if conditions := [str(claim.condition) for claim in result.assumes if claim.learned]:
        remarks.append(f"the shapes hold only if {' and '.join(conditions)}")
    for remark in list(dict.fromkeys(remarks))[-10:]:
        options.tell(f"note: {remark}")
    options.tell(f"wrote {arguments.output}")
    return 0
