"""The flags that every command takes."""

from __future__ import annotations

import argparse
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from symshape.cli import syntax
from symshape.driver import request_for, result_of
from symshape.errors import SymshapeError
from symshape.explain.document import Section, as_text
from symshape.explain.escaping import printable
from symshape.expr import parse
from symshape.files import files_at, is_same_file, write_atomically
from symshape.ir import Program
from symshape.result import Result

_NARROWEST = 20


class Once(argparse.Action):
    """For a flag that people repeat to give several values, of which argparse would keep only the last."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
        if getattr(namespace, self.dest) not in (None, values):
            raise SymshapeError(f"{option_string} can be given only once")
        setattr(namespace, self.dest, values)


def add_common(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--dim", action="append", default=[], metavar="NAME=LOW..HIGH", help="bound or fix a size: batch=1..8, seq=128")
    add("--assume", action="append", default=[], metavar="CONDITION", help="take as given, such as 'H %% 32 == 0'")
    add("--shape", action="append", default=[], metavar="INPUT=DIMS", help="replace an input's shape: x=B,3,H,W")
    add("--strict", action="store_true", help="make no assumption beyond yours")
    add("--rules", action="append", default=[], metavar="FILE.py", help="run this file, to register your own rules")
    add("-o", "--output", type=_file, metavar="FILE", help="write the result here instead of to standard output")


def _file(path: str) -> str | None:
    return None if path == "-" else path


def analyse(arguments: argparse.Namespace) -> Result:
    load_rules(arguments)
    return infer_as_asked(arguments, arguments.model)


def infer_as_asked(arguments: argparse.Namespace, model: object) -> Result:
    """A command of one model comes through here before it writes, so this is where its outputs are checked."""
    shapes, assume = shapes_and_assumptions(arguments)
    request = request_for(model, None, assume, arguments.strict, shapes, command_line=True)
    refuse_to_overwrite(arguments, request.program)
    return result_of(request)


def shapes_and_assumptions(arguments: argparse.Namespace) -> tuple[dict[str, Any], list[Any]]:
    shapes: dict[str, Any] = {
        name: syntax.shape(dims) for name, dims in syntax.settings("--shape", arguments.shape, "x=B,3,H,W").items()
    }
    # Each assumption carries the text of its flag, which is how messages and explanations then name it.
    assume = [bound for text in arguments.dim for bound in syntax.bounds(text)]
    assume += [parse(text)._replace(text=f"--assume '{text.strip()}'") for text in arguments.assume]
    return shapes, assume


def refuse_to_overwrite(arguments: argparse.Namespace, program: Program) -> None:
    written = (("-o", arguments.output), ("--save", getattr(arguments, "save", None)))
    targets = {flag: path for flag, path in written if path}
    if not targets:
        return
    if len(targets) == 2 and is_same_file(*targets.values()):
        raise SymshapeError("-o and --save name the same file")
    used = [(path, "a file of the model's data") for path in program.data_files()]
    # A link may lead into a cache that others share, so only a model that is named as itself is replaced.
    in_place = getattr(arguments, "may_replace_model", False) and not os.path.islink(program.path or "")
    if program.path and not in_place:
        used.append((program.path, "the model"))
    for flag, paths in (("--rules", arguments.rules), ("--inputs", [getattr(arguments, "inputs", None)])):
        used += [(file, f"a file that {flag} reads") for path in paths if path for file in files_at(path)]
    for flag, target in targets.items():
        for path, what in used:
            if path and is_same_file(target, path):
                raise SymshapeError(f"{flag} {target} would overwrite {what}")


def load_rules(arguments: argparse.Namespace) -> None:
    for path in arguments.rules:
        import runpy

        try:
            runpy.run_path(path)
        except SymshapeError:
            raise
        except Exception as error:
            raise SymshapeError(f"cannot load the rules in {path!r}: {type(error).__name__}: {error}") from None


def emit(arguments: argparse.Namespace, text: str) -> None:
    """Write a result to `-o`, or to standard output."""
    if arguments.output is not None:
        write_atomically(arguments.output, text.encode(errors="backslashreplace"))
        return
    try:
        print(text, end="", flush=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        with suppress(OSError):
            sys.stdout.close()  # Or Python would try again as it exits.
        raise SymshapeError(f"cannot write to standard output: {error.strerror}") from None


def tell(line: str) -> None:
    """Say something beside the result."""
    print(printable(line), file=sys.stderr, flush=True)


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Gives a function that shows one changing line on a terminal, and nothing elsewhere."""

    def show(line: str) -> None:
        if sys.stderr.isatty():
            print(f"\r\x1b[K{printable(line)[:78]}", end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        show("")


def rendered(arguments: argparse.Namespace, sections: list[Section]) -> str:
    if arguments.output is not None:
        return as_text(sections)
    refuses_colour = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return as_text(sections, width=width(), colour=sys.stdout.isatty() and not refuses_colour)


def width() -> int | None:
    """Where to wrap text. A file or a pipe gets whole lines, which are easier to search, unless COLUMNS is set."""
    if not (sys.stdout.isatty() or os.environ.get("COLUMNS", "").isdecimal()):
        return None
    return max(shutil.get_terminal_size().columns, _NARROWEST)
