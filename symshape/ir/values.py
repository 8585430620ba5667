"""What inference knows about a value.

These are tuples because the engine hashes them at every node: equal values share one memoised result.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias, TypeVar

from symshape.expr import Condition, Dim, Expr, product, to_text
from symshape.ir.dtypes import STRUCT_CODES

Shape: TypeAlias = "tuple[Dim, ...]"
Ints: TypeAlias = "tuple[int, ...]"
Element: TypeAlias = "Dim | float | Real | None"
Value: TypeAlias = "Tensor | Sequence | Optional | Map"
_Part = TypeVar("_Part")

# The most elements that a tensor keeps. Floats matter only as scales and bounds, and a bias that kept its elements
# would make each layer differ from the last.
MOST_ELEMENTS = 64
MOST_FLOAT_ELEMENTS = 12
MOST_KEPT = {dtype: MOST_FLOAT_ELEMENTS if "float" in str(dtype) else MOST_ELEMENTS for dtype in STRUCT_CODES}
MOST_FOLDED = 1 << 16  # The most elements that are read when a rule asks to fold a constant.


class NotKnown(Exception):
    """A rule needs something that is not known. The engine makes the node's outputs unknown, and notes any reason."""


class Real(NamedTuple):
    """A float computed from sizes: the ratio, rounded once, as long as `valid` holds. The denominator is positive.

    The sign of a zero is not followed. One with a `factor` is only an estimate; see `shapes.estimates`.
    """

    numerator: Dim
    denominator: Dim
    valid: Condition
    exact: bool = True  # No rounding took place.
    drift: float = 0  # The relative error that a constant factor brought in, in halves of the last place of 1.
    summed: bool = False  # A sum has rounded it a second time.
    cancels: bool = False  # That sum may be far smaller than its terms, and so its relative error large.
    factor: tuple[float, float] | None = None  # The value is the ratio times a number between these.
    root: bool = False  # The factor multiplies the square root of the ratio.
    may_be_nan: bool = False

    def __str__(self) -> str:
        top, bottom = to_text(self.numerator), to_text(self.denominator)
        ratio = top if self.denominator == 1 else "/".join(p if p.isalnum() else f"({p})" for p in (top, bottom))
        return f"sqrt({ratio})" if self.root else ratio


class Span(NamedTuple):
    """Inclusive bounds on every element that is not NaN. They say nothing if the tensor is empty."""

    low: Dim | None
    high: Dim | None
    attained: bool = False  # Both ends occur.
    repeats: Dim | None = None  # No value occurs more often.

    def loose(self) -> Span:
        """What still holds when elements are dropped or repeated."""
        return Span(self.low, self.high)


class Tensor(NamedTuple):
    """A dtype (numpy's name) and a shape, either of which may be None for unknown."""

    dtype: str | None
    dims: Shape | None
    data: tuple[Element, ...] | None = None  # In row-major order; booleans are 0 and 1. Only with a constant shape.
    span: Span | None = None
    content: Hashable = None  # What the elements are, for counting them; see `shapes.masks`.
    cases: tuple[tuple[Condition, Tensor], ...] | None = None  # Where the rank depends on a condition.

    @property
    def shape(self) -> Shape:
        if self.dims is None:
            raise NotKnown
        return self.dims

    @property
    def rank(self) -> int:
        if self.dims is None:
            raise NotKnown
        return len(self.dims)

    @property
    def size(self) -> Dim:
        return product(self.shape)

    def __str__(self) -> str:
        return f"{self.dtype or '?'}[{'...' if self.dims is None else ', '.join(map(to_text, self.dims))}]"


UNKNOWN = Tensor(None, None)


class Axis(NamedTuple):
    """One axis of all the tensors in a sequence: the range of its length, and the sum of its lengths."""

    low: Dim
    high: Dim | None
    total: Dim | None = None

    @property
    def uniform(self) -> bool:
        return self.low == self.high


class Sequence(NamedTuple):
    """`items` lists the tensors where that is possible; `axes` covers them all, and is None for an unknown rank."""

    dtype: str | None  # "map" for a sequence of maps.
    length: Dim
    axes: tuple[Axis, ...] | None = None
    items: tuple[Tensor, ...] | None = None
    first: Tensor | None = None  # The two ends may be known when the items between are not.
    last: Tensor | None = None
    most_totals: tuple[Dim | None, ...] = ()  # A bound for each axis whose total is not known; or empty.

    def __str__(self) -> str:
        if self.axes is None:
            return f"sequence of {self.length} {self.dtype or '?'}{'' if self.dtype == 'map' else '[...]'}"
        dims = (str(a.low) if a.uniform else f"{a.low}..{'' if a.high is None else a.high}" for a in self.axes)
        return f"sequence of {self.length} {self.dtype or '?'}[{', '.join(dims)}]"


class Optional(NamedTuple):
    value: Value
    present: bool | None = None

    def __str__(self) -> str:
        return f"optional {self.value}"


class Map(NamedTuple):
    key: str | None
    dtype: str | None

    def __str__(self) -> str:
        return f"map from {self.key or '?'} to {self.dtype or '?'}"


def dims_in(value: Value) -> Iterator[Dim]:
    """Every size that describes the value; its elements are left out."""
    if isinstance(value, Tensor):
        yield from value.dims or ()
    elif isinstance(value, Sequence):
        yield value.length
        yield from (end for axis in value.axes or () for end in (axis.low, axis.high) if end is not None)
    elif isinstance(value, Optional):
        yield from dims_in(value.value)


def entries_of(value: Value | None) -> Iterator[tuple[bool, int, Element]]:
    """A tensor's dims and then its elements, each after whether it is an element, and its position."""
    for is_element, entries in ((False, value.dims), (True, value.data)) if isinstance(value, Tensor) else ():
        for at, entry in enumerate(entries or ()):
            yield is_element, at, entry


def size_at(value: Value, at: int, *, is_element: bool) -> Dim | None:
    """A tensor's dim or integer element, or at -1 a sequence's length. None if it has no such thing."""
    value = unwrapped(value)
    if isinstance(value, Sequence):
        return value.length if at < 0 else None
    entries = (value.data if is_element else value.dims) or () if isinstance(value, Tensor) else ()
    entry = entries[at] if 0 <= at < len(entries) else None
    return entry if isinstance(entry, int | Expr) else None


def unwrapped(value: Value) -> Value:
    return value.value if isinstance(value, Optional) else value


def tensors_in(value: Value | None) -> Iterator[Tensor]:
    """Every tensor that the value describes one by one."""
    if isinstance(value, Tensor):
        yield value
        yield from (case for _, case in value.cases or ())
    elif isinstance(value, Sequence):
        for item in (*(value.items or ()), value.first, value.last):
            yield from tensors_in(item)
    elif isinstance(value, Optional):
        yield from tensors_in(value.value)


def find_all(kind: type[_Part], parts: Iterable[object]) -> Iterator[_Part]:
    """Values and their contents are nested tuples, so this finds a part wherever a rule has put it."""
    for part in parts:
        if isinstance(part, kind):
            yield part
        elif isinstance(part, tuple):
            yield from find_all(kind, part)


def leaves(nested: Any) -> Iterator[Any]:
    """Everything in nested tuples that is not a tuple."""
    if isinstance(nested, tuple):
        for item in nested:
            yield from leaves(item)
    else:
        yield nested


def map_dims(value: Value, change: Callable[[Dim], Dim]) -> Value:
    """The value with each size and each integer element respelled."""
    if isinstance(value, Tensor):
        return map_tensor(value, change)
    if isinstance(value, Sequence):
        axes = value.axes and tuple(
            Axis(change(low), None if high is None else change(high), None if total is None else change(total))
            for low, high, total in value.axes
        )
        items = value.items and tuple(map_tensor(item, change) for item in value.items)
        return Sequence(value.dtype, change(value.length), axes, items, value.first, value.last, value.most_totals)
    return Optional(map_dims(value.value, change), value.present) if isinstance(value, Optional) else value


def map_tensor(tensor: Tensor, change: Callable[[Dim], Dim]) -> Tensor:
    dtype, dims, data, span, content, cases = tensor
    if dims:
        dims = tuple([dim if isinstance(dim, int) else change(dim) for dim in dims])
    if data:
        data = tuple([e if e is None or isinstance(e, int | float | Real) else change(e) for e in data])
    return tensor if dims == tensor.dims and data == tensor.data else Tensor(dtype, dims, data, span, content, cases)
