"""Every error that symshape raises on purpose, and the wording that they share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence


class SymshapeError(Exception):
    """The base of all symshape errors; raised itself for a bad argument, formula or name."""


class ShapeError(SymshapeError):
    """The graph cannot run, assumptions clash, or given sizes break a condition."""


class LoadError(SymshapeError):
    """The file cannot be read as a model."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message about a name that does not exist: the nearest one, or a few that do."""
    import difflib

    names = list(known)
    nearest = [other for other in names if other.lower() == name.lower()] or difflib.get_close_matches(name, names, 1)
    if nearest:
        return f"; did you mean {nearest[0]!r}?"
    if not names:
        return ""
    return f"; there are {', '.join(map(repr, names[:8]))}{', ...' if len(names) > 8 else ''}"


def listed(items: Sequence[str], most: int = 6) -> str:
    """`a, b and c`."""
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1} more"]
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
