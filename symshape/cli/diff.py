"""`symshape diff`."""

from __future__ import annotations

import argparse
import json

from symshape.cli import options
from symshape.diff import views
from symshape.diff.comparison import compare
from symshape.diff.flags import analyse_both, blamed_on
from symshape.driver import request_for

_EXAMPLES = """examples:
  symshape diff model.onnx model.int8.onnx
  symshape diff model.pt2 model.xml --dim batch=1..8 --format json

Exit status: 0 no difference; 1 a difference, or something not settled; 2 bad usage or an unreadable file."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog, parser.formatter_class = _EXAMPLES, argparse.RawDescriptionHelpFormatter
    parser.add_argument("old", metavar="OLD", help="the model in use")
    parser.add_argument("new", metavar="NEW", help="the model that is to replace it, in any format")
    parser.add_argument("--format", choices=("text", "json"), help="text, unless -o names a .json file")
    options.add_common(parser)


def run(arguments: argparse.Namespace) -> int:
    options.load_rules(arguments)
    shapes, assume = options.shapes_and_assumptions(arguments)
    requests = []
    for label, path in (("OLD", arguments.old), ("NEW", arguments.new)):
        with blamed_on(label):
            requests.append(request_for(path, strict=arguments.strict, command_line=True))
        options.refuse_to_overwrite(arguments, requests[-1].program)
    found = compare(*analyse_both(requests[0], requests[1], shapes, assume))
    if arguments.format == "json" or (not arguments.format and (arguments.output or "").lower().endswith(".json")):
        text = json.dumps(views.to_dict(found))
    else:
        text = options.rendered(arguments, views.sections(found))
    options.emit(arguments, text + "\n")
    return 0 if found.verdict == "compatible" else 1
