"""The command line. A command is a module here with `configure(parser)` and `run(arguments) -> exit status`."""

from __future__ import annotations

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from symshape import __version__
from symshape.errors import ShapeError, SymshapeError
from symshape.explain.escaping import printable_lines

COMMANDS = {
    "explain": "show a model's shapes, bounds and requirements, and why they are so",
    "check": "execute a model and compare every value with what was inferred",
    "plan": "find the peak memory and lay out an arena",
    "annotate": "write the shapes into a copy of an ONNX model",
    "simplify": "write a copy of an ONNX model without the nodes that its shapes make needless",
    "static": "write a copy of an ONNX model in which every shape is a constant",
    "diff": "tell whether a new model accepts the same inputs as an old one, and gives the same shapes",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Exit status: 0 done; 1 the answer is no; 2 bad usage or an unreadable file."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # A name may hold what the terminal's encoding lacks.
    try:
        status = _run(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
        return status
    except SymshapeError as error:
        print(f"error: {printable_lines(str(error))}", file=sys.stderr)
        return 1 if isinstance(error, ShapeError) else 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # Python flushes standard output once more as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except MemoryError:
        print("error: there is not enough memory", file=sys.stderr)
        return 2


def _run(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="symshape", description="Bounded symbolic shapes for models.")
    parser.add_argument("--version", action="version", version=f"symshape {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    parsers = {name: commands.add_parser(name, help=summary, description=summary) for name, summary in COMMANDS.items()}
    if not argv or argv[0] not in COMMANDS:
        parser.parse_args(argv)
    # Only the chosen command is imported: the others would cost more than a whole inference.
    command = import_module(f"{__name__}.{argv[0]}")
    command.configure(parsers[argv[0]])
    status: int = command.run(parsers[argv[0]].parse_intermixed_args(argv[1:]))
    return status
