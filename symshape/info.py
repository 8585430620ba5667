"""The typed records that an `Analysis` hands out. Sizes and conditions in them are sympy, which has no type stubs."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeVar, cast

from symshape import result as internal
from symshape.errors import SymshapeError, suggestion
from symshape.expr import Dim, Expr, Symbol
from symshape.expr.sympy_bridge import range_to_sympy, to_sympy
from symshape.ir import Map, Optional, Sequence, Tensor
from symshape.ir.values import unwrapped
from symshape.result import Result, settled
from symshape.result.reported import reported_element, symbol_bounds
from symshape.shapes.spans import span_of
from symshape.solver import Scope, lower_bound, upper_bound

_Record = TypeVar("_Record")
_KINDS: dict[type, Any] = {Sequence: "sequence", Optional: "optional", Map: "map"}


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


class Records(Mapping[str, _Record]):
    """Each record is made when it is looked up, since sympy is slow and a pass reads few.

    A key is a name, or something that has one, such as a sympy symbol.
    """

    def __init__(self, noun: str, names: Collection[str], record: Callable[[str], _Record]) -> None:
        self._noun, self._names, self._record = noun, names, record

    def __getitem__(self, key: str) -> _Record:
        if (name := getattr(key, "name", key)) not in self._names:
            raise _Missing(f"there is no {self._noun} {name!r}{suggestion(str(name), self._names)}")
        return self._record(name)

    def __contains__(self, key: object) -> bool:
        return getattr(key, "name", key) in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return repr(dict(self))

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy has every record, and so needs neither the model nor its rules."""
        records = dict(self)
        return Records, (self._noun, records, records.get)


class _Missing(SymshapeError, KeyError):
    """A mapping raises KeyError, and symshape its own errors."""

    __str__ = SymshapeError.__str__


def value_info(result: Result, name: str) -> ValueInfo:
    frame, value = result.by_path[name]
    scope, place = frame.scope, frame.place_of(name.removeprefix(frame.path))
    label = place and place.label
    if not isinstance(value, Tensor):
        dtype = getattr(unwrapped(value), "dtype", None)
        return ValueInfo(name, dtype, None, None, None, None, label, _KINDS[type(value)])
    x = settled(scope, value)
    most = None if x.dims is None else tuple(map(scope.most, x.dims))
    elements = elements_of(x, lambda element: reported_element(frame, element, result.listed))
    ends = element_range_of(scope, x, lambda symbol: symbol not in result.listed)
    return ValueInfo(name, x.dtype, shape_of(scope, x), most, elements, ends, label)


def shape_of(scope: Scope, x: Tensor) -> tuple[Any, ...] | None:
    return x.dims and tuple([to_sympy(scope.simplify(dim)) for dim in x.dims])


def elements_of(x: Tensor, shown: Callable[[Expr], Dim | None]) -> tuple[Any, ...] | None:
    """`shown` gives the formula to show for an element, if any. None if no element is known."""
    found = [shown(element) if isinstance(element, Expr) else element for element in x.data or ()]
    elements = tuple([to_sympy(each) if isinstance(each, int | float | Expr) else None for each in found])
    return elements if x.data == () or any(element is not None for element in elements) else None


def element_range_of(scope: Scope, x: Tensor, is_hidden: Callable[[Symbol], bool]) -> tuple[Any, Any] | None:
    """Bounds on every element that use no hidden symbol. None if there is neither."""
    low, high = span_of(x)[:2]
    low = None if low is None else lower_bound(scope, low, is_hidden)
    high = None if high is None else upper_bound(scope, high, is_hidden)
    return None if low is None and high is None else range_to_sympy(low, high)


def symbol_info(result: Result, name: str) -> SymbolInfo:
    symbol = result.pool.symbols[name]
    origin, ends = result.origins[symbol], range_to_sympy(*symbol_bounds(result.frame_of(symbol).scope, symbol))
    equals = None if symbol.definition is None else to_sympy(symbol.definition)
    node = origin.place and origin.place.label
    return SymbolInfo(to_sympy(symbol.expr), cast(Any, symbol.kind), *ends, node, origin.why, equals)


def claim_info(claim: internal.Claim) -> Claim:
    reason = {"user": "you assumed it", "model": claim.why or "the model states it"}.get(claim.kind, claim.why)
    return Claim(to_sympy(claim.condition), claim.place and claim.place.label, reason)


def note_info(note: internal.Note) -> Note:
    return Note(note.kind, note.code, note.message, note.place and note.place.label)
