"""Recording a run against the frames of an analysis, and binding each symbol where it first shows."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from symshape.expr import Dim, Expr, Symbol, evaluate, holds
from symshape.ir import Optional, Sequence, Tensor, Value
from symshape.ir.values import MOST_ELEMENTS
from symshape.result import Frame, Result
from symshape.runtime.interface import Array, Observer, UndefinedError


class OutOfTime(Exception):
    """The run was abandoned, and says nothing."""


class Seen(NamedTuple):
    """What is kept of an array."""

    dtype: str
    shape: tuple[int, ...]
    data: list[int] | None  # If it is small, and not float.
    extremes: tuple[int, int] | None  # If it is not empty, and not float.

    def __str__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"


def summary(value: Any) -> Any:
    """A `Seen`, a list of summaries, an empty dict for a map, or None."""
    if value is None or isinstance(value, dict):
        return value and {}
    if isinstance(value, list | tuple):
        return [summary(item) for item in value]
    array = np.asarray(value)
    if array.dtype.kind not in "biu":
        return Seen("string" if array.dtype.kind in "OUST" else array.dtype.name, array.shape, None, None)
    if array.size > MOST_ELEMENTS:
        return Seen(array.dtype.name, array.shape, None, (int(array.min()), int(array.max())))
    data = list(map(int, array.ravel().tolist()))
    return Seen(array.dtype.name, array.shape, data, (min(data), max(data)) if data else None)


class Bindings(dict[str, int]):
    """The symbols bound in one activation. Any other is looked up by its definition, or in the enclosing one."""

    def __init__(self, result: Result, outer: Bindings | None) -> None:
        self._symbols, self._outer = result.pool.symbols, outer

    def __missing__(self, name: str) -> int:
        definition = getattr(self._symbols.get(name), "definition", None)
        if definition is not None:
            size = evaluate(definition, self)
            self[name] = size
            return size
        if self._outer is None:
            raise KeyError(name)
        return self._outer[name]

    def of(self, dim: Dim | None) -> int | None:
        """The value of `dim`; None if it needs a symbol that is not bound, or divides by zero."""
        try:
            return None if dim is None else evaluate(dim, self)
        except (KeyError, ZeroDivisionError):
            return None

    def knows(self, symbols: frozenset[Symbol]) -> bool:
        return all(self.of(symbol.expr) is not None for symbol in symbols)


class Activation:
    """One execution of the main graph or of a body, together with the functions and sure branches that it ran."""

    def __init__(self, frame: Frame, outer: Activation | None) -> None:
        self.frames = [frame]
        self.sizes: Bindings = Bindings(frame.result, outer.sizes if outer else None)
        self.values: list[tuple[Frame, str, Any]] = []
        self.children: list[Activation] = []
        self.entries = Counter[Frame]()
        self.judged: set[str] = set()  # The symbols whose bounds have been compared.
        self._unsolved: list[tuple[Expr, int]] = []

    def record(self, frame: Frame, name: str, seen: Any) -> None:
        self.values.append((frame, name, seen))
        for dim, size in self._equations(frame.values[name], seen):
            if isinstance(dim, Expr) and not self._solve(dim, size):
                self._unsolved.append((dim, size))

    def settle(self) -> None:
        """Bind what had to wait for later values."""
        while len(rest := [pair for pair in self._unsolved if not self._solve(*pair)]) < len(self._unsolved):
            self._unsolved = rest
        for child in self.children:
            child.settle()

    def family(self) -> Iterator[Activation]:
        yield self
        for child in self.children:
            yield from child.family()

    def case_of(self, tensor: Tensor) -> Tensor | None:
        """The tensor, or of one whose rank depends on a condition, the case that applies; None if none does."""
        if not tensor.cases:
            return tensor
        for condition, case in tensor.cases:
            try:
                if holds(condition, self.sizes):
                    return case
            except KeyError:
                return tensor
        return None

    def _equations(self, claimed: Value | None, seen: Any) -> Iterator[tuple[object, int]]:
        if isinstance(claimed, Optional):
            yield from self._equations(claimed.value, seen)
        elif isinstance(claimed, Sequence) and isinstance(seen, list):
            yield claimed.length, len(seen)
            for item, seen_item in zip(claimed.items or (), seen):
                yield from self._equations(item, seen_item)
            if seen and isinstance(seen[0], Seen):
                yield from ((axis.low, size) for axis, size in zip(claimed.axes or (), seen[0].shape) if axis.uniform)
        elif isinstance(claimed, Tensor) and isinstance(seen, Seen):
            tensor = self.case_of(claimed) or claimed
            yield from zip(tensor.dims or (), seen.shape)
            yield from zip(tensor.data or (), seen.data or ())

    def _solve(self, dim: Expr, size: int) -> bool:
        """Solve `dim == size` for its one unbound symbol, and say whether all are now bound.

        If there is no whole solution it is rounded down, so that the comparison then reports the dim.
        """
        unknown = [symbol for symbol in dim.symbols if self.sizes.of(symbol.expr) is None]
        if len(unknown) != 1 or not self.frames[0].is_local(symbol := unknown[0]):
            return not unknown
        if any(atom is not symbol and symbol in atom.symbols for atom in dim.atoms()):
            return False
        slope, rest = map(self.sizes.of, dim.split(symbol))
        if not slope or rest is None:
            return False
        self.sizes[symbol.name] = (size - rest) // slope
        return True


class Bodies:
    """Where in an analysis a runtime's bodies belong."""

    def __init__(self, result: Result) -> None:
        self.result = result
        # A frame with its parent's path is a case split, and two calls may share a name: no body matches those.
        frames = [f for f in result.root.family() if f.owner and f.path != f.owner.frame.path]
        repeats = Counter(frame.path for frame in frames)
        self.by_path = {frame.path[:-1]: frame for frame in frames if repeats[frame.path] == 1}
        live = [(symbol, result.origins[symbol]) for symbol in result.pool.symbols.values()]
        self.iterations = {origin.place.frame: s for s, origin in live if origin.place and origin.counts == "iteration"}
        self.trips = {origin.place.label: s for s, origin in live if origin.place and origin.counts == "trips"}


class Trace(Observer):
    def __init__(self, bodies: Bodies, deadline: float | None = None, also: Observer | None = None) -> None:
        """`also` is shown the same run, but has no say on empty stacks."""
        self.bodies = bodies
        self.root = Activation(bodies.result.root, None)
        self.first_undefined: UndefinedError | None = None
        self._deadline, self._also = deadline, also or Observer()
        self._stack: list[tuple[Activation, Frame | None]] = [(self.root, bodies.result.root)]

    def value(self, path: str, value: Any) -> None:
        if self._deadline is not None and time.monotonic() > self._deadline:
            raise OutOfTime
        self._also.value(path, value)
        activation, frame = self._stack[-1]
        if frame is not None and frame.values.get(name := path[len(frame.path) :]):
            activation.record(frame, name, summary(value))

    def enter(self, body: str) -> None:
        self._also.enter(body)
        activation, outer = self._stack[-1]
        frame = self.bodies.by_path.get(body)
        if frame is None or frame.owner is None or frame.owner.frame is not outer:
            frame = None
        elif frame.shares_scope:
            activation.frames.append(frame)
        else:
            parent, activation = activation, Activation(frame, activation)
            parent.children.append(activation)
            if iteration := self.bodies.iterations.get(frame):
                activation.sizes[iteration.name] = parent.entries[frame]
            parent.entries[frame] += 1
            if trips := self.bodies.trips.get(frame.owner.label):
                parent.sizes[trips.name] = parent.entries[frame]
        self._stack.append((activation, frame))

    def leave(self, body: str) -> None:
        self._also.leave(body)
        self._stack.pop()

    def undefined(self, error: UndefinedError) -> None:
        self._also.undefined(error)
        self.first_undefined = self.first_undefined or error

    def empty_stack(self, path: str, guess: Array) -> Array:
        """No trip showed its shape, so it takes the claimed one, provided that this is empty too."""
        activation, frame = self._stack[-1]
        claimed = frame and frame.values.get(path[len(frame.path) :])
        if frame is None or not isinstance(claimed, Tensor) or claimed.dims is None:
            return guess
        least = Bindings(frame.result, activation.sizes)
        for symbol in frame.result.pool.symbols.values():
            if least.of(symbol.expr) is None:
                least[symbol.name] = least.of(symbol.lower) or 0
        shape = [max(least.of(dim) or 0, 0) for dim in claimed.dims]
        return np.zeros(shape, numpy_dtype(claimed.dtype) if claimed.dtype else guess.dtype) if 0 in shape else guess


def numpy_dtype(name: str) -> np.dtype[Any]:
    import ml_dtypes

    return np.dtype(object if name == "string" else getattr(ml_dtypes, name, name))
