"""Between symbols and anchors. A symbol's name changes when the graph is edited, but the value that holds it stays."""

from __future__ import annotations

from collections.abc import Iterable

from symshape.errors import SymshapeError
from symshape.expr import Dim, Expr, Formula, Symbol
from symshape.expr.parser import Anchor
from symshape.ir import Tensor
from symshape.ir.values import entries_of
from symshape.result.frames import Frame, possible_cases, settled


def resolved(frame: Frame, formula: Formula) -> Formula | None:
    """The formula in the frame's own symbols; None unless the frame can see the value of each anchor."""
    sizes: dict[str, Dim] = {}
    for name, path, at, is_element in formula.anchors:
        homes = (each for each in frame.lineage() if path.startswith(each.path))
        value = next(filter(None, (each.values.get(path.removeprefix(each.path)) for each in homes)), None)
        if value is None:
            return None
        x = settled(frame.scope, value) if isinstance(value, Tensor) else None
        entries = x and (x.data if is_element else x.dims)
        if x and x.cases and not is_element and (common := _common_size(frame, x, at)) is not None:
            sizes[name] = common
            continue
        if entries is None or not -len(entries) <= at < len(entries) or not isinstance(size := entries[at], int | Expr):
            lack = "no rank that is known" if entries is None else f"no axis {at}"
            raise SymshapeError(f"cannot apply {formula.text!r}: {path!r} is {value}, which has {lack}")
        sizes[name] = size
    return formula.with_sizes(sizes)


def _common_size(frame: Frame, x: Tensor, axis: int) -> Dim | None:
    """Of a tensor whose rank depends on a condition, the size that the axis has at every rank."""
    shapes = [case.dims or () for _, case in possible_cases(frame.scope, x)]
    sizes = {shape[axis] if -len(shape) <= axis < len(shape) else None for shape in shapes}
    return sizes.pop() if len(sizes) == 1 else None


def anchors_of(frames: Iterable[Frame]) -> dict[Symbol, Anchor]:
    """For each symbol, the first value that has it as a dim or an element."""
    found: dict[Symbol, Anchor] = {}
    seen: set[int] = set()  # Most values share their description with an earlier one.
    for frame in frames:
        for name, x in frame.values.items():
            if id(x) in seen:
                continue
            seen.add(id(x))
            for is_element, at, entry in entries_of(x):
                if isinstance(entry, Expr) and isinstance(symbol := entry.atom, Symbol):
                    found.setdefault(symbol, Anchor(symbol.name, frame.path + name, at, is_element))
    return found
