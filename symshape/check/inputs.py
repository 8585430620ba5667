"""Making inputs that a model accepts, in styles that push its data symbols to both of their bounds."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from symshape.check.sizes import keeps_default
from symshape.check.trace import Bindings, numpy_dtype
from symshape.errors import SymshapeError
from symshape.expr import Dim, Expr
from symshape.ir import Map, Node, Optional, Program, Tensor, Value
from symshape.ir import Sequence as SequenceValue
from symshape.result import Frame, Result
from symshape.result.advice import way_to_give
from symshape.runtime.interface import Array, TooCostlyError

# "ones" and "zeros" are masks that are all true and all false; "distinct" repeats as little as it can.
STYLES = ("random", "ones", "zeros", "distinct", "sparse", "large", "negative", "unit")
_MOST_ELEMENTS = 1 << 26
_MOST_SETTINGS = 4


class InputMaker:
    def __init__(self, result: Result) -> None:
        self._result = result
        self.names = [each.name for each in result.program.graph.inputs if not keeps_default(each)]
        readers: dict[str, list[tuple[Frame, Node]]] = defaultdict(list)
        for frame in result.frames:
            for node in frame.graph.nodes:
                for name in node.inputs:
                    readers[name].append((frame, node))
        self._tables = {name: list(_tables_indexed_by(name, readers, result.program)) for name in self.names}

    def make(self, sizes: Mapping[str, int], styles: Sequence[str], seed: int) -> dict[str, Any]:
        """`styles` are given to the inputs in turn."""
        bound, rng = Bindings(self._result, None), np.random.default_rng(seed)
        bound.update(sizes)
        return {
            name: self._value(name, self._result.root.values[name], bound, styles[at % len(styles)], rng)
            for at, name in enumerate(self.names)
        }

    def _value(self, name: str, value: Value, sizes: Bindings, style: str, rng: np.random.Generator) -> Any:
        if isinstance(value, Optional):
            return None if style == "zeros" else self._value(name, value.value, sizes, style, rng)
        if isinstance(value, Map):
            return {"a" if value.key == "string" else 0: 1.0}
        if isinstance(value, SequenceValue):
            if value.axes is None:
                way = way_to_give(self._result.request, "inputs")
                raise SymshapeError(f"the items of the input {name!r} declare no shape; give a value with {way}")
            free = int(rng.integers(1, 4))
            item = Tensor(value.dtype, tuple(axis.low if axis.uniform else free for axis in value.axes))
            return [self._value(name, item, sizes, style, rng) for _ in range(sizes.of(value.length) or 0)]
        if value.dims is None or value.dtype is None:
            shapes, inputs = (way_to_give(self._result.request, what) for what in ("shapes", "inputs"))
            raise SymshapeError(
                f"the input {name!r} is {value}; give its shape with {shapes}, or a value with {inputs}"
            )
        shape = tuple(sizes.of(dim) or 0 for dim in value.dims)
        if math.prod(shape) > _MOST_ELEMENTS:
            raise TooCostlyError("", "", f"the input {name!r} would have the shape {list(shape)}")
        dtype = numpy_dtype(value.dtype)
        if "float" in value.dtype or "complex" in value.dtype:
            numbers = _settings(shape, style, rng) if self._is_setting(value) else _floats(shape, style, rng)
        else:
            numbers = _integers(shape, style, self._limit(name, value, sizes, style), rng)
        array = np.array(numbers.astype(str) if value.dtype == "string" else numbers).astype(dtype)
        for at, element in enumerate(value.data or ()):
            if isinstance(element, Expr) and (chosen := sizes.of(element)) is not None:
                array.flat[at] = np.array(chosen).astype(dtype)
        return array

    def _limit(self, name: str, value: Tensor, sizes: Bindings, style: str) -> int:
        """An exclusive bound on the elements. An input that indexes no table may be a mask, so it is mostly 0 and 1."""
        lengths = [length for dim in self._tables[name] if (length := sizes.of(dim)) is not None]
        if value.dtype == "bool":
            return 2
        if lengths:
            return max(min(*lengths, 2**7 if (value.dtype or "").endswith("int8") else 2**31), 1)
        return {"distinct": 100, "large": 8, "negative": 4}.get(style, 2)

    def _is_setting(self, value: Tensor) -> bool:
        """A few floats beside a larger input are a speed, a scale or a threshold, and may decide how long a run is."""
        is_few = isinstance(value.size, int) and value.size <= _MOST_SETTINGS
        others = (self._result.root.values[name] for name in self.names)
        return is_few and any(isinstance(x, Tensor) and x.dims and not isinstance(x.size, int) for x in others)


def _tables_indexed_by(start: str, readers: Mapping[str, list[tuple[Frame, Node]]], program: Program) -> Iterator[Dim]:
    """The length of each axis that the elements of `start` are indices into."""
    pending, visited = [start], {start}
    while pending:
        name = pending.pop()
        for frame, node in readers.get(name, ()):
            # A user's rule has no traits, so the format's own is asked.
            if (rule := program.find_rule(node.operator)) is None:
                continue
            position = node.inputs.index(name)
            if rule.carries == "all" or (position == 0 and (rule.carries or rule.view)):
                fresh = set(filter(None, node.outputs)) - visited
                visited |= fresh
                pending += sorted(fresh)
            for indices, table, axis in rule.lookups:
                x = frame.values[node.inputs[table]] if indices == position and table < len(node.inputs) else None
                if isinstance(x, Tensor) and x.dims:
                    axis = node.operator.attributes.get(axis, 0) if isinstance(axis, str) else axis
                    # Where the axis is not known, an index that fits every dim is safe.
                    yield from [x.dims[axis]] if isinstance(axis, int) and -x.rank <= axis < x.rank else x.dims


def _floats(shape: tuple[int, ...], style: str, rng: np.random.Generator) -> Array:
    noise = np.asarray(rng.standard_normal(shape))
    match style:
        case "ones" | "zeros":
            return np.full(shape, float(style == "ones"))
        case "distinct":
            return np.asarray(noise * 30)
        case "sparse":
            return np.asarray(noise * (rng.random(shape) < 0.3))
        case "large" | "negative":
            return np.asarray((abs(noise) + 1) * (5 if style == "large" else -5))
        case "unit":
            return np.asarray(rng.random(shape))
    return noise


def _settings(shape: tuple[int, ...], style: str, rng: np.random.Generator) -> Array:
    return _floats(shape, style, rng) if style in ("ones", "zeros") else np.asarray(rng.uniform(0.7, 1, shape))


def _integers(shape: tuple[int, ...], style: str, limit: int, rng: np.random.Generator) -> Array:
    match style:
        case "ones" | "zeros":
            return np.full(shape, min(int(style == "ones"), limit - 1))
        case "distinct":
            return np.asarray(np.arange(math.prod(shape)).reshape(shape) % limit)
        case "sparse":
            return np.asarray(rng.integers(0, limit, shape) * (rng.random(shape) < 0.5))
        case "negative":
            return np.asarray(rng.integers(1 - limit, limit, shape))
    return np.asarray(rng.integers(0, limit, shape))
