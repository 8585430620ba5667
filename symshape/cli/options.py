"""The flags that every command takes."""

from __future__ import annotations

import argparse
import os
import re
import shutil
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from symshape.api import infer
from symshape.errors import SymshapeError
from symshape.expr import parse
from symshape.files import write_atomically
from symshape.request import bound_conditions

if TYPE_CHECKING:
    from symshape.analysis import Analysis

_NARROWEST = 20


def add_common(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--dim", action="append", default=[], metavar="NAME=LOW..HIGH", help="bound or fix a size: batch=1..8, seq=128")
    add("--assume", action="append", default=[], metavar="CONDITION", help="take as given, such as 'H %% 32 == 0'")
    add("--shape", action="append", default=[], metavar="INPUT=DIMS", help="replace an input's shape: x=B,3,H,W")
    add("--strict", action="store_true", help="make no assumption beyond yours")
    add("--rules", action="append", default=[], metavar="FILE.py", help="run this file, to register your own rules")
    add("-o", "--output", metavar="FILE", help="write the result here instead of to standard output")


def analyse(arguments: argparse.Namespace) -> Analysis:
    load_rules(arguments)
    return infer_as_asked(arguments, arguments.model)


def infer_as_asked(arguments: argparse.Namespace, model: object) -> Analysis:
    shapes = {
        name: split_list(dims.strip("[]() "))
        for name, dims in (split_pair("--shape", s, "x=B,3,H,W") for s in arguments.shape)
    }
    # Each assumption carries the text of its flag, which is how messages and explanations then name it.
    flags = [(f"--dim {part}", each) for text in arguments.dim for part in split_list(text) for each in _bounds(part)]
    flags += [(f"--assume '{text.strip()}'", text) for text in arguments.assume]
    assume = [parse(condition)._replace(text=flag) for flag, condition in flags]
    return infer(model, assume=assume, strict=arguments.strict, shapes=shapes)


def load_rules(arguments: argparse.Namespace) -> None:
    for path in arguments.rules:
        import runpy

        try:
            runpy.run_path(path)
        except SymshapeError:
            raise
        except Exception as error:
            raise SymshapeError(f"cannot load the rules in {path!r}: {type(error).__name__}: {error}") from None


def parse_sizes(flag: str, text: str) -> dict[str, int]:
    """`B=2,S=7`."""
    pairs = [split_pair(flag, part, "B=2,S=7") for part in split_list(text)]
    for name, size in pairs:
        if not re.fullmatch(r"[-+]?[0-9]+(_[0-9]+)*", size) or len(size) > 100:
            raise SymshapeError(f"{flag}: the size of {name} must be a whole number, not {size!r}")
    return {name: int(size) for name, size in pairs}


def emit(arguments: argparse.Namespace, text: str) -> None:
    """Write a result to `-o`, or to standard output."""
    if arguments.output in (None, "-"):
        _print(text)
    else:
        model = getattr(arguments, "model", None)
        if model and os.path.exists(arguments.output) and os.path.samefile(arguments.output, model):
            raise SymshapeError(f"-o {arguments.output} would overwrite the model")
        write_atomically(arguments.output, text.encode(errors="backslashreplace"))


def width(arguments: argparse.Namespace) -> int | None:
    """Where to wrap text. A file or a pipe gets whole lines, which are easier to search, unless COLUMNS is set."""
    if arguments.output not in (None, "-") or not (sys.stdout.isatty() or os.environ.get("COLUMNS", "").isdecimal()):
        return None
    return max(shutil.get_terminal_size().columns, _NARROWEST)


def wants_colour(arguments: argparse.Namespace) -> bool:
    is_refused = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return arguments.output in (None, "-") and sys.stdout.isatty() and not is_refused


def split_list(text: str) -> list[str]:
    """At commas that are not inside parentheses."""
    parts, depth = [""], 0
    for character in text:
        depth += (character == "(") - (character == ")")
        if character == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts if part.strip()]


def split_pair(flag: str, text: str, example: str) -> tuple[str, str]:
    name, equals, value = text.rpartition("=")
    if not (equals and name.strip()):
        raise SymshapeError(f"cannot read {flag} {text!r}; write it as {flag} {example}")
    return name.strip(), value.strip()


def _print(text: str) -> None:
    try:
        print(text, end="", flush=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        with suppress(OSError):
            sys.stdout.close()  # Or Python would try again as it exits.
        raise SymshapeError(f"cannot write to standard output: {error.strerror}") from None


def _bounds(text: str) -> list[str]:
    name, value = split_pair("--dim", text, "batch=1..8")
    low, dots, high = (part.strip() for part in value.partition(".."))
    if not (low or high) or re.fullmatch(r"\d+ *[-:] *\d+", value):
        raise SymshapeError(f"cannot read --dim {text!r}; write it as --dim {name}=1..8 or --dim {name}=8")
    return bound_conditions(name, (low or None, high or None) if dots else low)
