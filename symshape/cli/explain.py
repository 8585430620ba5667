"""`symshape explain`."""

from __future__ import annotations

import argparse
import json

from symshape.cli import options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("--format", choices=("json",), default="json")
    options.add_common(parser)


def run(arguments: argparse.Namespace) -> int:
    options.emit(arguments, json.dumps(options.analyse(arguments).to_dict()) + "\n")
    return 0
