"""Keeping a symbol's name usable under assumptions that leave no need for the symbol.

With `batch == 1`, the longest of a batch of lengths is its one length, and no `reducemax` is born. The name then stands
for whatever is found at the place where it would have been.
"""

from __future__ import annotations

from collections.abc import Iterator

from symshape.engine.frame import Run
from symshape.expr import Expr, Formula, Symbol, parse, to_text
from symshape.ir import Tensor


def aliases(free: Run, run: Run, names: set[str]) -> dict[str, Formula | None]:
    """What each symbol of the `free` run is in `run`; None if it lies in a body that never runs there."""
    frames = {frame.path: frame for frame in run.root.family() if frame.reported}
    found: dict[str, Formula | None] = {}
    for name in names & free.pool.symbols.keys():
        for path, value, field, position in _places(free, free.pool.symbols[name]):
            if path not in frames:
                found[name] = None
                break
            entries = getattr(frames[path].values[value], field, None) or ()
            if position < len(entries) and isinstance(entries[position], int | Expr):
                found[name] = parse(to_text(entries[position]))
                break
    return found


def _places(run: Run, symbol: Symbol) -> Iterator[tuple[str, str, str, int]]:
    """Where the symbol stands alone, as a dim or an element of an output of the node that created it."""
    place = run.origins[symbol].place
    for name in place.node.outputs if place and place.frame.reported else ():
        assert place is not None
        if isinstance(value := place.frame.values.get(name), Tensor):
            for field, entries in (("dims", value.dims), ("data", value.data)):
                if symbol.expr in (entries := entries or ()):
                    yield place.frame.path, name, field, entries.index(symbol.expr)
