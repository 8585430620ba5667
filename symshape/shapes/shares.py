"""Sizes that are numbered parts of one whole, so that a loop which visits each at most once can add them up."""

from __future__ import annotations

from typing import NamedTuple

from symshape.expr import Dim
from symshape.shapes.context import Context
from symshape.shapes.masks import Source


class Share(NamedTuple):
    """As `number` takes different values, the values of `size` add up to at most `whole`."""

    size: Dim
    number: Dim
    whole: Dim
    parts: Dim | None  # The numbers from 0 to just below this give all of the whole.
    source: Source | None  # What is shared out, which must not change between iterations. None if it cannot.


def shares(op: Context) -> list[Share]:
    """Those found so far in the body that the node is in. A rule may add to the list."""
    found: list[Share] = op.remembered("shares", list)
    return found
