"""Proof by execution: run a model with every tensor at its offset in one buffer, and compare with a plain run."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from symshape.errors import ShapeError
from symshape.ir import dtypes
from symshape.runtime.interface import Array, ExecutionError, Observer, PlacingRuntime, Runtime, Value

# A larger arena is not allocated. The tensors are measured against its rooms, and run in the plan for their sizes.
_LARGEST_ARENA = 2**31


class PlanViolation(ShapeError):
    """A run shows the plan to be wrong."""


def hold_against_run(runtime: Runtime, inputs: Mapping[str, Value], plan: Mapping[str, Any]) -> bool:
    """Raise PlanViolation if the plan, in its JSON form, fails on these inputs. Say whether results were compared.

    If the arena is too large, or in a runtime that keeps its own memory, each tensor is only measured against its room.
    """
    tensors = dict(_entries(plan))
    if plan["arena_bytes"] > _LARGEST_ARENA or not isinstance(runtime, PlacingRuntime):
        runtime.run(inputs, _Measurer(tensors))
        return False
    expected = _record(runtime, inputs, _compact)
    try:
        found = _record(runtime, inputs, _Arena(plan["arena_bytes"], tensors).store)
        culprit = next((f"{a[0]!r} differs" for a, b in zip(expected, found) if a != b), None)
    except ExecutionError as error:
        culprit = str(error)
    if culprit is None:
        return True
    if _record(runtime, inputs, _compact) != expected:
        runtime.run(inputs, _Measurer(tensors))  # The model draws random numbers.
        return False
    raise PlanViolation(f"inside the arena {culprit}, unlike in a plain run")


def _entries(room: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    yield from room["tensors"].items()
    for workspace in room["workspaces"].values():
        yield from _entries(workspace)


def _record(runtime: PlacingRuntime, inputs: Mapping[str, Value], place: Any) -> list[tuple[str, object]]:
    """Every value as it was computed, then the outputs as they stand at the end."""
    recorder = _Recorder()
    for name, value in runtime.run_placed(inputs, recorder, place).items():
        recorder.value(name, value)
    return recorder.seen


class _Recorder(Observer):
    def __init__(self) -> None:
        self.seen: list[tuple[str, object]] = []

    def value(self, path: str, value: Value) -> None:
        self.seen.append((path, _digest(value)))


def _digest(value: Value) -> object:
    if isinstance(value, list):
        return list(map(_digest, value))
    if not isinstance(value, np.ndarray) or value.dtype == object:
        return repr(value)
    return value.shape, hashlib.blake2b(value.tobytes(), digest_size=16).digest()


def _compact(path: str, value: Value) -> Value:
    """Kernels round differently on strided operands, so the plain run lays its tensors out as the arena does."""
    if isinstance(value, list):
        return [_compact(path, item) for item in value]
    return np.asarray(value, order="C") if isinstance(value, np.ndarray) else value


class _Measurer(Observer):
    def __init__(self, tensors: Mapping[str, Any]) -> None:
        self.tensors = tensors

    def value(self, path: str, value: Value) -> None:
        if "size" in self.tensors.get(path, ()):
            _measure(path, value, self.tensors[path]["size"])


def _measure(path: str, value: Value, room: int) -> None:
    items = value if isinstance(value, list) else [] if value is None else [value]
    if (needed := sum(map(_bytes_in, items))) > room:
        raise PlanViolation(f"{path!r} takes {needed:,} bytes, but has room for {room:,}")


def _bytes_in(array: Array) -> int:
    return -(-array.size * _bits(array) // 8)


def _bits(array: Array) -> int:
    return dtypes.BITS.get(array.dtype.name, 8 * array.dtype.itemsize)


class _Arena:
    def __init__(self, size: int, tensors: Mapping[str, Any]) -> None:
        self.tensors = tensors
        self.buffer = np.empty(size, np.uint8)
        self.stored: dict[str, Value] = {}

    def store(self, path: str, value: Value) -> Value:
        entry = self.tensors.get(path)
        if entry is None or value is None:
            self.stored.pop(path, None)
            return _compact(path, value)
        if "view_of" in entry:
            viewed = self.stored.get(entry["view_of"])
            if viewed is None:
                return _compact(path, value)
            if isinstance(viewed, np.ndarray) and viewed.size != value.size:
                raise PlanViolation(f"{path!r} is not a view of {entry['view_of']!r}")
            self.stored[path] = viewed.reshape(value.shape) if isinstance(viewed, np.ndarray) else viewed
            return self.stored[path]
        _measure(path, value, entry["size"])
        offset, items = entry["offset"], []
        for item in value if isinstance(value, list) else [value]:
            items.append(self._write(offset, item))
            offset += _bytes_in(item)
        self.stored[path] = items if isinstance(value, list) else items[0]
        return self.stored[path]

    def _write(self, offset: int, array: Array) -> Array:
        room = self.buffer[offset : offset + _bytes_in(array)]
        if (bits := _bits(array)) < 8:
            # numpy has no packed arrays: the bits take their place in the arena, but kernels read the original.
            codes = np.frombuffer(array.tobytes(), np.uint8)[:, None]
            room[:] = np.packbits(np.unpackbits(codes, 1, bits, "little"), bitorder="little")
            return array
        placed: Array = room.view(array.dtype).reshape(array.shape)
        placed[...] = array
        return placed
