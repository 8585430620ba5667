"""Which names a symbol can have."""

from __future__ import annotations

import keyword
import re
import unicodedata
from collections.abc import Container

_RESERVED = frozenset({*keyword.kwlist, "min", "max", "__debug__"})
LONGEST_NAME = 200


def is_symbol_name(name: str) -> bool:
    # Python reads an identifier in its NFKC form, so any other spelling would not survive being printed and parsed.
    return (
        name.isidentifier()
        and name not in _RESERVED
        and len(name) <= LONGEST_NAME
        and (name.isascii() or (unicodedata.is_normalized("NFKC", name) and name.isprintable()))
    )


def respell(name: str, taken: Container[str]) -> str:
    """A valid name as near to `name` as can be, and not among those taken."""
    if not is_symbol_name(name):
        name = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")[:40] or "dim"
        name = f"d{name}" if name[0].isdigit() else f"{name}_" if name in _RESERVED else name
    unique, number = name, 1
    while unique in taken:
        number += 1
        unique = f"{name}_{number}"
    return unique
