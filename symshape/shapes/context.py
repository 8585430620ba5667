"""What a shape function may ask of, and tell, the analysis that it runs in."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sized
from typing import Any, NoReturn, TypeVar

from symshape.expr import Condition, Dim, Symbol, eq, ge, size_of
from symshape.ir import NotKnown, Shape, Tensor
from symshape.solver import Scope

_Entries = TypeVar("_Entries", bound=Sized)


class Context(ABC):
    """One application of one operator. Each `why` is a phrase for the user, such as "the inner dims must match"."""

    __slots__ = ()
    scope: Scope

    @abstractmethod
    def require(self, condition: Condition, why: str = "") -> None:
        """The operator fails unless this holds. State it only if every runtime does fail."""

    @abstractmethod
    def fail(self, why: str) -> NoReturn:
        """The operator cannot run at any size."""

    @abstractmethod
    def assume(self, condition: Condition, why: str, *, learn: bool = True) -> bool:
        """List an assumption of ours, and say whether the answer may rest on it; under `strict` it may not.

        Without `learn` it is listed only, so that a limit such as `H <= 2**24` never becomes a bound on memory.
        """

    def rely_on(self, condition: Condition, why: str) -> None:
        """An assumption, listed only, without which nothing is known of the outputs."""
        if not self.assume(condition, why, learn=False):
            raise NotKnown(why)

    @abstractmethod
    def fact(self, condition: Condition, why: str) -> None:
        """Something true of a new symbol, beyond its bounds."""

    @abstractmethod
    def sum_fact(self, parts: list[Dim], limit: Dim, why: str, *, is_exact: bool) -> None:
        """The fact that sizes, of which the first is new, sum to at most `limit`, or to just that."""

    @abstractmethod
    def data_size(
        self, lower: Dim | None, upper: Dim | None, why: str, *, label: object = "", element: bool = False
    ) -> Dim:
        """A new size that data decides. `label` tells apart the sizes of one node, so that their names stay put.

        Where no data reaches the node, it is a size that we cannot tell. An `element` may lie anywhere between its
        bounds, however large.
        """

    @abstractmethod
    def size_from_parameters(self, lower: Dim, upper: Dim | None, why: str, *, label: object = "") -> Dim:
        """As `data_size`, where the elements of the first operand have no bearing on the size."""

    @abstractmethod
    def unknown_size(self, why: str, lower: Dim = 0, upper: Dim | None = None, *, label: object = "") -> Dim:
        """A new size that we cannot tell."""

    @abstractmethod
    def define(self, dim: Dim, lower: Dim, upper: Dim | None, why: str, *, label: object = "") -> Dim:
        """A short name for a formula, with bounds that a person can read."""

    @abstractmethod
    def is_element(self, symbol: Symbol) -> bool:
        """Whether the symbol stands for an element that data decides, rather than for a dim or a loop's counter."""

    @abstractmethod
    def dtype_range(self, symbol: Symbol) -> tuple[int, int]:
        """The limits of the dtype that an element's symbol was found in."""

    @abstractmethod
    def provisional(self, value: Dim, valid: Condition, why: str, dtype: str | None) -> Dim | None:
        """An element that is `value` if `valid` holds. That is assumed only if `as_sizes` comes to be asked of it."""

    @abstractmethod
    def formula(self, element: Dim) -> Dim:
        """What an element would be if all that is provisional in it were valid. This assumes nothing."""

    @abstractmethod
    def validity(self, element: Dim) -> Condition:
        """What must hold for an element to be its `formula`."""

    @abstractmethod
    def as_sizes(self, elements: Shape) -> Shape:
        """Elements for use as sizes: the formulas of provisional ones, whose conditions become assumptions."""

    @abstractmethod
    def identity(self, source: Hashable) -> Hashable:
        """A token that two `masks.Source`s share if their elements are the same, in row-major order."""

    @abstractmethod
    def constant(self, x: Tensor) -> tuple[Any, ...] | None:
        """All the elements of an identified operand that the model stores, even a larger one than `data` keeps."""

    @abstractmethod
    def remembered(self, key: Hashable, make: Callable[[], Any]) -> Any:
        """What `make` gave for this key at an earlier node that is sure to have run, or else gives now."""

    @abstractmethod
    def follows_runtime(self, why: str) -> bool:
        """Report that the format's usual runtime departs from the spec here. True in the rerun that follows it."""

    def decide(self, condition: Condition) -> bool | None:
        """True always, False never, None depends or not known."""
        return condition if isinstance(condition, bool) else self.scope.decide(condition)

    def proves(self, condition: Condition) -> bool:
        return condition is True or self.scope.proves(condition)

    def simplify(self, dim: Dim) -> Dim:
        return dim if isinstance(dim, int) else self.scope.simplify(dim)

    def require_equal(self, a: Dim, b: Dim, why: str = "") -> Dim:
        """Require that two dims match, and give the simpler."""
        if a == b:
            return a
        self.require(eq(a, b), why)
        return min(self.simplify(a), self.simplify(b), key=size_of)

    def require_shape(self, a: Shape, b: Shape, why: str) -> Shape:
        if len(a) != len(b):
            self.fail(why)
        return a if a == b else tuple([self.require_equal(x, y, why) for x, y in zip(a, b)])

    def expect(self, x: Tensor | None, shape: Shape, why: str) -> None:
        """Require the shape of an operand, if it is given and its rank is known."""
        if x is not None and x.dims is not None:
            self.require_shape(x.dims, shape, why)

    def require_rank(self, x: Tensor, least: int, most: int | None = None) -> Shape:
        """The shape of `x`, whose rank must be `least`, or from `least` to `most`; -1 sets no limit."""
        most = least if most is None else most
        if len(shape := x.shape) < least or 0 <= most < len(shape):
            wanted = least if most == least else f"{least} or more" if most < 0 else f"{least} to {most}"
            self.fail(f"{x} must have rank {wanted}")
        return shape

    def require_sizes(self, dims: Iterable[Dim], why: str = "a size cannot be negative") -> Shape:
        shape = tuple(dims)
        for dim in shape:
            self.require(ge(dim, 0), why)
        return shape

    def require_count(self, entries: _Entries, count: int, what: str) -> _Entries:
        if len(entries) != count:
            self.fail(f"it needs {count} {what}, but has {len(entries)}")
        return entries

    def choice(self, name: str, value: str, *options: str) -> str:
        """An attribute's value, which must be one of these."""
        if value not in options:
            self.fail(f"{name} must be one of {', '.join(options)}, not {value!r}")
        return value

    def axis(self, axis: Dim, rank: int) -> int:
        """An axis counted from the front."""
        if not isinstance(axis, int):
            raise NotKnown("its axis is known only at run time")
        if not -rank <= axis < rank:
            self.fail(f"axis {axis} is outside [{-rank}, {rank - 1}]" if rank else f"a scalar has no axis {axis}")
        return axis % rank

    def axes(self, axes: Iterable[Dim], rank: int) -> tuple[int, ...]:
        return tuple([self.axis(axis, rank) for axis in axes])

    def ints(self, x: Tensor) -> Shape:
        """The elements of an integer operand that gives sizes. One known only at run time is a symbol."""
        data: Any = x.data
        if data is None or None in data:
            raise NotKnown("" if x.dims is None else f"the elements of its operand {x} are not known")
        if x.dtype is not None and "float" in x.dtype:
            self.fail(f"{x} must hold integers")
        return self.as_sizes(data)

    def scalar(self, x: Tensor) -> Dim:
        """The one element of an integer operand."""
        data = self.ints(x)
        if len(data) != 1:
            self.fail(f"{x} must hold one element")
        return data[0]
