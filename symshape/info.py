"""The typed records that an `Analysis` hands out. Sizes and conditions in them are sympy, which has no type stubs."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, cast

from symshape import result as internal
from symshape.errors import SymshapeError
from symshape.expr import Dim, Expr, Symbol
from symshape.expr.sympy_bridge import range_to_sympy, to_sympy
from symshape.ir import Map, Optional, Tensor
from symshape.result import Frame, Result, settled
from symshape.result.reported import reported_element, symbol_bounds
from symshape.shapes.spans import span_of
from symshape.solver import Scope, lower_bound, upper_bound


@dataclass(frozen=True)
class ValueInfo:
    """What is known of one value. Its formulas use only the symbols in `Analysis.symbols`."""

    name: str
    dtype: str | None  # numpy's name, or "string"; None if it is not known.
    shape: tuple[Any, ...] | None  # None if the rank is not known, or the value is no tensor.
    max_shape: tuple[int | None, ...] | None  # None for a dim that is unbounded.
    elements: tuple[Any, ...] | None  # Flat, with None for one that is not known; None if none are kept.
    element_range: tuple[Any, Any] | None  # Inclusive, of the elements that are not NaN; `oo` where unbounded.
    node: str | None  # None for an input of the model, and for a stored constant.
    kind: Literal["tensor", "sequence", "optional", "map"] = "tensor"


@dataclass(frozen=True)
class SymbolInfo:
    """A symbol with its inclusive bounds, which are `-oo` or `oo` where there is none."""

    symbol: Any
    kind: Literal["input", "data", "unknown", "defined"]
    lower: Any
    upper: Any
    node: str | None  # Where it was born; None for a symbol of an input.
    reason: str
    equals: Any = None  # The formula that a "defined" symbol names.


@dataclass(frozen=True)
class Claim:
    """An assumption, a requirement or a fact."""

    condition: Any
    node: str | None  # None for what you or the file assumed.
    reason: str


@dataclass(frozen=True)
class Note:
    """A remark on the analysis. Match on its `code`, since the `message` may be reworded."""

    kind: Literal["unknown", "warning", "info", "internal"]
    code: str
    message: str
    node: str | None


class Values(Mapping[str, ValueInfo]):
    """Each record is made when it is looked up, since sympy is slow and a pass reads few."""

    def __init__(self, result: Result) -> None:
        self._result = result

    def __getitem__(self, name: str) -> ValueInfo:
        name = getattr(name, "name", name)
        try:
            frame, value = self._result.value(name)
        except SymshapeError as error:
            raise _NoSuchValue(str(error)) from None
        local = name.removeprefix(frame.path)
        node = frame.graph.producer(local)
        if node is not None:
            label: str | None = frame.path + node.name
        else:
            label = None if frame.owner is None or local in frame.graph.constants else frame.owner.label
        if isinstance(value, Tensor):
            return self._tensor(name, frame, settled(frame.scope, value), label)
        if isinstance(value, Optional):
            return ValueInfo(name, getattr(value.value, "dtype", None), None, None, None, None, label, "optional")
        kind: Any = "map" if isinstance(value, Map) else "sequence"
        return ValueInfo(name, value.dtype, None, None, None, None, label, kind)

    def __contains__(self, name: object) -> bool:
        return getattr(name, "name", name) in self._result.by_path

    def __iter__(self) -> Iterator[str]:
        return iter(self._result.by_path)

    def __len__(self) -> int:
        return len(self._result.by_path)

    def _tensor(self, name: str, frame: Frame, x: Tensor, node: str | None) -> ValueInfo:
        scope = frame.scope
        most = None if x.dims is None else tuple(map(scope.most, x.dims))
        elements = elements_of(x, lambda element: reported_element(frame, element, self._result.listed))
        return ValueInfo(name, x.dtype, shape_of(scope, x), most, elements, self._range(frame, x), node)

    def _range(self, frame: Frame, x: Tensor) -> tuple[Any, Any] | None:
        def is_hidden(symbol: Symbol) -> bool:
            return symbol not in self._result.listed

        low, high = span_of(x)[:2]
        low = None if low is None else lower_bound(frame.scope, low, is_hidden)
        high = None if high is None else upper_bound(frame.scope, high, is_hidden)
        return None if low is None and high is None else range_to_sympy(low, high)


class _NoSuchValue(SymshapeError, KeyError):
    """A mapping raises KeyError, and symshape its own errors."""

    __str__ = SymshapeError.__str__


def shape_of(scope: Scope, x: Tensor) -> tuple[Any, ...] | None:
    return x.dims and tuple([to_sympy(scope.simplify(dim)) for dim in x.dims])


def elements_of(x: Tensor, shown: Callable[[Expr], Dim | None]) -> tuple[Any, ...] | None:
    """`shown` gives the formula to show for an element, if any. None if no element is known."""
    found = [shown(element) if isinstance(element, Expr) else element for element in x.data or ()]
    elements = tuple([to_sympy(each) if isinstance(each, int | float | Expr) else None for each in found])
    return elements if x.data == () or any(element is not None for element in elements) else None


def symbol_info(result: Result, symbol: Symbol) -> SymbolInfo:
    origin, ends = result.origins[symbol], range_to_sympy(*symbol_bounds(result.frame_of(symbol).scope, symbol))
    equals = None if symbol.definition is None else to_sympy(symbol.definition)
    node = origin.place and origin.place.label
    return SymbolInfo(to_sympy(symbol.expr), cast(Any, symbol.kind), *ends, node, origin.why, equals)


def claim_info(claim: internal.Claim) -> Claim:
    reason = {"user": "you assumed it", "model": claim.why or "the model states it"}.get(claim.kind, claim.why)
    return Claim(to_sympy(claim.condition), claim.place and claim.place.label, reason)


def note_info(note: internal.Note) -> Note:
    return Note(note.kind, note.code, note.message, note.place and note.place.label)
