"""Keeping a symbol's name usable under assumptions that leave no need for the symbol.

With `batch == 1`, the longest of a batch of lengths is its one length, and no `reducemax` is born. The name then stands
for whatever is found at the place where it would have been.
"""

from __future__ import annotations

from collections.abc import Iterator

from symshape.engine.frame import Run
from symshape.expr import Formula, Symbol, parse, to_text
from symshape.ir.values import entries_of, size_at
from symshape.result import Place


def aliases(free: Run, run: Run, names: set[str]) -> dict[str, Formula | None]:
    """What each symbol of the `free` run is in `run`; None if it lies in a body that never runs there."""
    frames = {frame.path: frame for frame in run.root.family() if frame.reported}
    found: dict[str, Formula | None] = {}
    for name in names & free.pool.symbols.keys():
        symbol = free.pool.symbols[name]
        place = free.origins[symbol].place
        if place is None or not place.frame.reported:
            continue
        for output, is_element, at in _holders(place, symbol):
            if place.frame.path not in frames:
                found[name] = None
                break
            if (size := size_at(frames[place.frame.path].values[output], at, is_element=is_element)) is not None:
                found[name] = parse(to_text(size))
                break
    return found


def _holders(place: Place, symbol: Symbol) -> Iterator[tuple[str, bool, int]]:
    """Where the symbol stands alone, as a dim or an element of an output of the node that created it."""
    for name in place.node.outputs:
        entries = entries_of(place.frame.values.get(name))
        yield from ((name, is_element, at) for is_element, at, entry in entries if entry is symbol.expr)
