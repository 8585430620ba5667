"""The plan in the CSV format of minimalloc, which other allocators read too."""

from __future__ import annotations

import re

from symshape.memory.layout import Layout, aligned
from symshape.memory.liveness import Schedule

# A spreadsheet runs a cell that starts with = + - or @, and minimalloc splits a line at every comma.
_UNSAFE = re.compile(r"""^[=+\-@']|[^!-~]|[,;"%]""")


def csv_table(schedule: Schedule, layout: Layout, alignment: int) -> str:
    """One row for each block of the main graph that is not empty. A workspace is one block."""
    rows = ["id,lower,upper,size,offset\n"]
    for block in schedule.blocks:
        if size := aligned(layout.sizes[block], alignment):
            # No escaped name ends so, since a `%` in one is always followed by digits.
            name = _UNSAFE.sub(_escaped, block.name) + "%workspace" * (block.size is None)
            rows.append(f"{name},{block.first},{block.last + 1},{size},{layout.offsets[block]}\n")
    return "".join(rows)


def _escaped(match: re.Match[str]) -> str:
    """As in a URL, so `urllib.parse.unquote` gives the name back."""
    return "".join(f"%{byte:02X}" for byte in match[0].encode(errors="surrogatepass"))
