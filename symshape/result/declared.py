"""Holding the shapes that a file declares against ours. Stale ones are common, so they are never adopted."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from symshape.errors import SymshapeError
from symshape.expr import Dim, Symbol, eq, parse
from symshape.expr.names import is_symbol_name
from symshape.ir import Declared, Tensor
from symshape.result.frames import Frame
from symshape.result.records import Note


def contradictions(frames: Iterable[Frame]) -> Iterator[Note]:
    for frame in frames:
        verdicts: dict[tuple[Declared, Tensor], bool] = {}
        for name, declared in frame.graph.declared().items():
            ours = frame.values.get(name)
            if isinstance(ours, Tensor) and declared.kind == "tensor":
                if (declared, ours) not in verdicts:
                    verdicts[declared, ours] = _contradicts(frame, declared, ours)
                if verdicts[declared, ours]:
                    dims = (
                        "..."
                        if declared.dims is None
                        else ", ".join("?" if d is None else str(d) for d in declared.dims)
                    )
                    said = f"{declared.dtype or '?'}[{dims}]"
                    message = f"the file declares {frame.path + name!r} as {said}, but it is {ours}"
                    yield Note("declared_differs", message, None, "stale declarations")


def _contradicts(frame: Frame, declared: Declared, ours: Tensor) -> bool:
    if declared.dtype and ours.dtype and declared.dtype != ours.dtype:
        return True
    if declared.dims is None or ours.dims is None:
        return False
    if len(declared.dims) != ours.rank:
        return True
    return any(_differs(frame, said, dim) for said, dim in zip(declared.dims, ours.dims))


def _differs(frame: Frame, said: int | str | None, dim: Dim) -> bool:
    is_foreign_name = isinstance(said, str) and is_symbol_name(said) and said not in frame.scope.pool.symbols
    if said is None or said == dim or is_foreign_name or said == str(dim := frame.scope.simplify(dim)):
        return False
    if isinstance(said, int):
        return said != dim and (isinstance(dim, int) or all(symbol.kind != "unknown" for symbol in dim.symbols))
    inputs = {name: symbol for name, symbol in frame.scope.pool.symbols.items() if symbol.kind == "input"}
    try:
        claimed = frame.scope.simplify(parse(said).dim(inputs))
    except SymshapeError:
        return False  # A name of the exporter's own claims nothing.
    both_plain = all(
        not isinstance(each, int) and isinstance(each.atom, Symbol) and each.top in inputs.values()
        for each in (claimed, dim)
    )
    return claimed != dim if both_plain else frame.scope.decide(eq(claimed, dim)) is False
