"""An explanation as sections of rows, and its view as plain text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from symshape.explain.escaping import printable

_WIDEST_LEAD = 32
_NARROWEST_COLUMN = 30
_BOLD, _CYAN, _YELLOW, _DIM = "1", "36", "1;33", "2"


class Row(NamedTuple):
    """What is spoken of, what is said of it, and remarks on that. Any of it may be raw text from a model."""

    lead: str
    text: str = ""
    details: tuple[str, ...] = ()


class Section(NamedTuple):
    """A "table" lines up its rows' texts; a "list" does not; a "warning" is a table that asks for attention."""

    title: str
    rows: list[Row]
    kind: Literal["table", "list", "warning"] = "table"


def as_text(sections: Iterable[Section], *, width: int | None = None, colour: bool = False) -> str:
    """Safe for a terminal. With no `width`, nothing is wrapped."""
    return "\n\n".join("\n".join(_Writer(width, colour).section(section)) for section in sections)


class _Writer(NamedTuple):
    width: int | None
    colour: bool

    def section(self, section: Section) -> Iterator[str]:
        style = _YELLOW if section.kind == "warning" else _BOLD
        yield from (self._painted(line, style) for line in self._wrapped(printable(section.title), 0, 4))
        widest = _WIDEST_LEAD if self.width is None else min(_WIDEST_LEAD, self.width - _NARROWEST_COLUMN - 4)
        leads = [len(printable(row.lead)) for row in section.rows if row.text and section.kind != "list"]
        column = max((length for length in leads if length <= widest), default=0)
        for row in section.rows:
            yield from self._row(printable(row.lead), printable(row.text), column)
            indent = column + 4 if column else 6
            for detail in row.details:
                yield from (self._painted(line, _DIM) for line in self._wrapped(printable(detail), indent, indent))

    def _row(self, lead: str, text: str, column: int) -> Iterator[str]:
        if not (lead and text):
            yield from (self._painted(line, _CYAN) if lead else line for line in self._wrapped(lead or text, 2, 4))
            return
        start = 4 + max(column, len(lead))
        if self.width is None or self.width - start >= min(len(text), _NARROWEST_COLUMN):
            first, *others = self._wrapped(text, start, column + 4 if column else 6)
            yield f"  {self._painted(lead, _CYAN)}{first[2 + len(lead) :]}"
            yield from others
        else:
            yield from self._row(lead, "", column)
            yield from self._wrapped(text, 6, 6)

    def _wrapped(self, text: str, first: int, rest: int) -> list[str]:
        """Broken at spaces only, so that a name can still be copied."""
        if self.width is None or first + len(text) <= self.width:
            return [" " * first + text] if text else []
        import textwrap

        return textwrap.wrap(
            text,
            self.width,
            initial_indent=" " * first,
            subsequent_indent=" " * rest,
            break_long_words=False,
            break_on_hyphens=False,
        ) or [""]

    def _painted(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self.colour else text
