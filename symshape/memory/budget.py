"""A budget: how many bytes there are, and what must fit in them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

from symshape.errors import SymshapeError, listed, suggestion
from symshape.memory.footprint import Footprint, added

PARTS = ("weights", "inputs")
_PREFIXES = "kmgt"
_AMOUNT = re.compile(r"([0-9]+(?:_[0-9]+)*(?:\.[0-9]+)?) *(?:([kmgt])(i?)b|b|bytes?)?", re.IGNORECASE)


class Budget(NamedTuple):
    limit: int
    include: tuple[str, ...] = ()  # Those of `PARTS` that count beside the arena.
    maximized: dict[str, int] | None = None  # The largest sizes that fit, where those were asked for.

    @property
    def subject(self) -> str:
        return f"the {listed(['arena', *self.include])}"

    def parts(self, footprint: Footprint) -> dict[str, int | None]:
        """The bytes of each included part. An input with a stored default is a weight too, but counts once."""
        weights = footprint.weights if "inputs" in self.include else added([footprint.weights, footprint.defaults])
        return {part: weights if part == "weights" else footprint.inputs for part in self.include}

    def counted(self, arena: int | None, footprint: Footprint) -> int | None:
        return added([arena, *self.parts(footprint).values()])


def budget_of(amount: int | str | None, include: object = ()) -> Budget | None:
    parts = [part.lower() for part in names_in(include)]
    for part in parts:
        if part not in PARTS:
            raise SymshapeError(f"a budget can include weights and inputs, not {part!r}{suggestion(part, PARTS)}")
    if amount is None:
        return None
    return Budget(parse_bytes(amount), tuple([part for part in PARTS if part in parts]))


def names_in(given: object) -> list[str]:
    """From one name, several in one text with commas between, or a collection of either."""
    if given is None:
        return []
    items = given if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]
    return list(dict.fromkeys(name.strip() for item in items for name in str(item).split(",")))


def parse_bytes(budget: int | str) -> int:
    """`64MiB`, `64 MB`, `1.5GiB`, or plain bytes. A part of a byte is dropped."""
    text = str(budget).strip()
    if len(text) > 40 or not (match := _AMOUNT.fullmatch(text)):
        raise SymshapeError(f"cannot read the budget {budget!r}; write it as 64MiB, 64MB, 1.5GiB or a number of bytes")
    number, prefix, binary = match.groups()
    if isinstance(budget, str) and not prefix and number.partition(".")[2] not in ("", "0"):
        raise SymshapeError(f"the budget {budget!r} is not a whole number of bytes; give a unit, as in 1.5GiB")
    scale: int = (1024 if binary else 1000) ** (_PREFIXES.index(prefix.lower()) + 1) if prefix else 1
    return int(Fraction(number) * scale)
