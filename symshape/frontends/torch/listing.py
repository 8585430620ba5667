"""An exported program as plain data. A live program and a `.pt2` file are both read into this form."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import prod
from typing import Any, NamedTuple

from symshape.ir import Constant, Tensor, dtypes
from symshape.ir.values import MOST_KEPT
from symshape.shapes import flat

_MOST_FOLDED = 1 << 20
_FRAME = re.compile(r'^ *File "(.*)", line (\d+), in .*(?:\n +(?!File ")(\S.*))?', re.MULTILINE)
_INSIDE_TORCH = re.compile(r"-packages[/\\]torch[/\\]|^<eval_with_key>")


@dataclass(frozen=True, slots=True)
class Ref:
    """An argument that is another value of the graph."""

    name: str


@dataclass(frozen=True, slots=True)
class Tag:
    """One of torch's named constants. `kind` is "dtype", "layout", "memory_format", "device" or "object"."""

    kind: str
    name: str

    def __repr__(self) -> str:
        return self.name


class Recorded(NamedTuple):
    """torch's own record of a value. A dim is a size, or a formula in torch's symbols."""

    dtype: str | None
    dims: tuple[int | str, ...]
    is_number: bool = False
    formula: int | str | None = None  # What an integer number is.


class Call(NamedTuple):
    target: str  # As in "aten.add.Tensor", "operator.add" or "higher_order.cond".
    arguments: dict[str, Any]  # In the operator's order. Each is a literal, a Ref, a Tag, a Body or a tuple of those.
    outputs: list[str]  # Lists are flattened, and None is "".
    name: str
    source: str
    writes: tuple[str, ...] | None = None  # The arguments that it changes, if its schema is at hand.


@dataclass(frozen=True, eq=False)
class Body:
    inputs: list[str]  # "" for an argument that the export fixed.
    outputs: list[Any]
    calls: list[Call]
    records: dict[str, Recorded]


@dataclass(frozen=True)
class Stored:
    """A parameter, buffer or constant. `read` gives the bytes from its first element to its last, if they are there."""

    dtype: str | None
    dims: tuple[int, ...]
    strides: tuple[int, ...]
    storage: Hashable
    read: Callable[[], bytes | None] | None
    address: Hashable = None  # Of its first element, if its elements lie back to back.

    def constant(self) -> Constant:
        if flat.small(self.dims) is None or prod(self.dims) > MOST_KEPT.get(self.dtype, 0):
            return Constant(Tensor(self.dtype, self.dims), lambda: self._elements, "", lambda: self.address)
        data = self._elements
        lost = data is None and self.dtype in ("int32", "int64")
        missing = "they are not stored as raw bytes" if lost else ""
        return Constant(Tensor(self.dtype, self.dims, data), None, missing, lambda: self.address)

    @cached_property
    def _elements(self) -> tuple[Any, ...] | None:
        """Remembered, so that a later inference does not need the weights."""
        length = extent(self.dims, self.strides)
        if length == 0:
            return ()
        if self.dtype not in dtypes.STRUCT_CODES or max(length, prod(self.dims)) > _MOST_FOLDED:
            return None
        if self.read is None or (raw := self.read()) is None:
            return None
        stored = dtypes.unpacked(self.dtype, raw)
        places = flat.offsets([i * stride for i in range(size)] for size, stride in zip(self.dims, self.strides))
        return tuple([stored[at] for at in places])


class Listing(NamedTuple):
    body: Body
    stored: dict[str, Stored]  # The body's inputs that are not the user's.
    updated: set[str]  # Those of them that an output replaces after each run.
    ranges: dict[str, tuple[int | None, int | None]]
    guards: list[str]  # Conditions on the inputs, in Python's syntax.
    dim_names: dict[str, str]  # From torch's symbols to the names of the user's Dims.
    is_live: bool = False  # It came from the user's process, so its custom operators may be run.


def extent(dims: tuple[int, ...], strides: tuple[int, ...]) -> int:
    """How many elements of the storage lie from a tensor's first to its last."""
    return 0 if 0 in dims else 1 + sum((size - 1) * stride for size, stride in zip(dims, strides))


def map_leaves(argument: Any, change: Callable[[Any], Any]) -> Any:
    return tuple([map_leaves(item, change) for item in argument]) if isinstance(argument, tuple) else change(argument)


def target_name(qualified: str) -> str:
    if qualified.startswith("torch._higher_order_ops."):  # Older versions of torch name the module that defines it.
        return f"higher_order.{qualified.rpartition('.')[2]}"
    return qualified.removeprefix("torch.ops.").removeprefix("_").removesuffix(".default")


@lru_cache(maxsize=256)
def source_line(stack_trace: str) -> str:
    """The innermost line that is not torch's own."""
    frames = _FRAME.findall(stack_trace[-20_000:])
    own = [frame for frame in frames if not _INSIDE_TORCH.search(frame[0])] or frames
    return "{}:{}: {}".format(*own[-1]).removesuffix(": ") if own else ""
