"""What a name in the file stands for while it is lowered. Only a `str` is a value of the graph that we build.

A term is such a name, a `Literal`, None, a tuple of terms, or one of the classes here.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, TypeAlias

Term: TypeAlias = Any


class Mark(Enum):
    MONAD = "a monad"  # It only orders nodes, which the file's order does too.
    VARIES = "a value that varies"  # In a pattern, the place where two terms differ.


@dataclass(frozen=True)
class Closure:
    """A graph with its first arguments."""

    graph: bytes
    arguments: tuple[Term, ...] = ()
    sources: tuple[bytes, ...] = field(default=(), compare=False)  # The file's names for the arguments.


@dataclass(frozen=True)
class Choice:
    """A Switch between two things to call."""

    test: str
    arms: tuple[Closure | Choice, Closure | Choice]


@dataclass(frozen=True)
class Jump:
    """The result of calling the header of a loop from inside that loop."""

    header: bytes
    arguments: tuple[Term, ...]


class NotLowered(Exception):
    """A call cannot be put as a graph, for the reason given. Its results are then unknown."""


def common(a: Term, b: Term) -> Term:
    """The pattern of what two terms have in common."""
    if a == b:
        return a
    if isinstance(a, tuple) and isinstance(b, tuple) and len(a) == len(b):
        return tuple(map(common, a, b))
    return Mark.VARIES


def varying(pattern: Term, term: Term) -> Iterator[Term]:
    """The parts of the term that stand where the pattern varies."""
    if pattern is Mark.VARIES:
        yield term
    elif isinstance(pattern, tuple):
        for pair in zip(pattern, term):
            yield from varying(*pair)


def filled(pattern: Term, parts: Iterator[Term]) -> Term:
    if isinstance(pattern, tuple):
        return tuple([filled(item, parts) for item in pattern])
    return next(parts) if pattern is Mark.VARIES else pattern
