"""The HTML report: one file, which needs no network."""

from __future__ import annotations

import json
import re
from base64 import b64encode
from collections.abc import Callable, Sequence
from hashlib import sha256
from html import escape
from importlib.resources import files

from symshape.explain.document import Row, Section
from symshape.explain.escaping import printable
from symshape.explain.page.content import content
from symshape.explain.summary import summary
from symshape.explain.wording import Audience
from symshape.host import collector_paused
from symshape.result import Result

_SCRIPTS = ("formulas.js", "admission.js", "layout.js", "values.js", "plots.js", "memory.js", "controls.js")
_ROWS_SHOWN = 6


@collector_paused
def page(
    result: Result, audience: Audience, opened: Sequence[str] = (), show: Callable[[str], None] = lambda line: None
) -> str:
    """`opened` names the values whose derivations show from the start. `show` is told how the work is going."""
    audience = audience._replace(everything=True)
    show("writing the summary")
    # The summary does not follow the controls, so it holds only what is true at all sizes.
    heading, *sections = summary(result, audience._replace(sizes=None, shapes=None))
    style, script = _resource("report.css"), "\n".join(map(_resource, _SCRIPTS))
    parts = {
        "policy": f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'",
        "title": _text(heading.title),
        "style": style,
        "summary": "\n".join(map(_section, sections)),
        # No "<" may stand in a script element, whatever a name holds.
        "content": json.dumps(content(result, audience, opened, show), separators=(",", ":")).replace("<", "\\u003c"),
        "script": script,
    }
    # One pass, so that a name which looks like a placeholder stays a name.
    return re.sub(r"\{\{(\w+)\}\}", lambda match: parts[match[1]], _resource("report.html")).rstrip()


def _section(section: Section) -> str:
    rows = [_row(row) for row in section.rows]
    if len(rows) > _ROWS_SHOWN + 1:
        rest = rows[_ROWS_SHOWN:]
        rows[_ROWS_SHOWN:] = [f"<details><summary>{len(rest):,} more</summary>{''.join(rest)}</details>"]
    return f'<section class="{section.kind}"><h2>{_text(section.title)}</h2>{"".join(rows)}</section>'


def _row(row: Row) -> str:
    lead = f"<code>{_text(row.lead)}</code> " if row.lead else ""
    details = "".join(f"<small>{_prose(detail)}</small>" for detail in row.details)
    return f"<p>{lead}{_prose(row.text)}{details}</p>"


def _prose(text: str) -> str:
    """A browser would break a line between the two hyphens of a flag."""
    return re.sub(r"(?<!\S)--[a-z]{1,12}\b", r'<span class="flag">\g<0></span>', _text(text))


def _text(text: str) -> str:
    """In ASCII, so that the page survives any encoding on its way to a file."""
    return escape(printable(text)).encode("ascii", "xmlcharrefreplace").decode()


def _resource(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="ascii")


def _digest(source: str) -> str:
    return f"sha256-{b64encode(sha256(source.encode()).digest()).decode()}"
