"""`symshape explain`."""

from __future__ import annotations

import argparse
import json

from symshape.cli import options
from symshape.explain.document import as_text
from symshape.explain.summary import every_value, summary
from symshape.explain.wording import Audience


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("--all", action="store_true", help="list every value, and fold nothing")
    parser.add_argument("--format", choices=("text", "json"), default="text")
    options.add_common(parser)


def run(arguments: argparse.Namespace) -> int:
    analysis = options.analyse(arguments)
    if arguments.format == "json":
        options.emit(arguments, json.dumps(analysis.to_dict()) + "\n")
        return 0
    audience = Audience(command_line=True, everything=arguments.all)
    sections = summary(analysis._findings, audience)
    if arguments.all:
        sections.append(every_value(analysis._findings, audience))
    options.emit(arguments, as_text(sections) + "\n")
    return 0
