"""Telling which front end a model belongs to."""

from __future__ import annotations

import os

from symshape.errors import LoadError
from symshape.frontends import front_ends
from symshape.ir import Program


def read(model: object, command_line: bool = False) -> Program:
    """A path or a live object. An object is known by its class's package, so no framework is imported to ask."""
    if isinstance(model, Program):
        return model
    if isinstance(model, str) or hasattr(model, "__fspath__"):
        return _read_file(os.fspath(model), command_line)
    for kind in type(model).__mro__:
        for front_end in front_ends():
            if front_end.read_object and kind.__module__.split(".")[0] in front_end.packages:
                return front_end.read_object(model)
    *most, last = "a path", "a GraphBuilder", *[name for front_end in front_ends() for name in front_end.objects]
    raise LoadError(f"cannot analyse a {type(model).__name__}: pass {', '.join(most)} or {last}")


def _read_file(path: str, command_line: bool) -> Program:
    start = _first_bytes(path)
    chosen = next((each for each in front_ends() if path.lower().endswith(each.suffixes)), next(front_ends()))
    try:
        return ((command_line and chosen.read_for_command) or chosen.read_file)(path)
    except LoadError:
        for other in front_ends():
            for magic, what in other.magic.items():
                if other is not chosen and start.startswith(magic):
                    raise LoadError(f"{path!r} cannot be read as {chosen.title}: it is {what}") from None
        raise


def _first_bytes(path: str) -> bytes:
    """Refuses what can be no model in any format."""
    if os.path.isdir(path):
        suffixes = tuple([suffix for each in front_ends() for suffix in each.suffixes])
        inside = sorted(name for name in os.listdir(path) if name.endswith(suffixes))
        hint = f"; did you mean {os.path.join(path, inside[0])!r}?" if inside else ""
        raise LoadError(f"{path!r} is a folder, not a model file{hint}")
    if os.path.exists(path) and not os.path.isfile(path):
        raise LoadError(f"{path!r} is not a regular file")
    try:
        with open(path, "rb") as file:
            start = file.read(64)
    except (OSError, ValueError) as error:
        raise LoadError(f"cannot read {path!r}: {getattr(error, 'strerror', None) or error}") from None
    if not start:
        raise LoadError(f"{path!r} is empty")
    if start.startswith(b"version https://git-lfs"):
        raise LoadError(f"{path!r} is a Git LFS pointer, not the model; fetch it with `git lfs pull`")
    return start
