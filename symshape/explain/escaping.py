"""Makes text that came from a model safe to show in a terminal."""

from __future__ import annotations


def printable(text: str) -> str:
    r"""`text` with everything that a terminal would act on or hide written as a Python escape, such as `\x1b`.

    That is control characters (newlines too), bidirectional overrides, zero-width characters and lone surrogates.
    """
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode("ascii") for char in text)


def printable_lines(text: str) -> str:
    """As `printable`, for a message of several lines."""
    return "\n".join(printable(line) for line in text.split("\n"))
