"""The operators of the `symshape` domain: NonZero, UniqueConsecutive, the Scatter operators and Shape."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from symshape.frontends.onnx.runtimes.kernels.table import axis_of, kernel, need, scalar, wrapped
from symshape.runtime import undefined
from symshape.runtime.interface import Array, UndefinedError

_NO_AXIS = 1000
_ACCUMULATORS = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Min": np.minimum, "Max": np.maximum}


@kernel("Shape")
@kernel("Shape", domain="symshape")
def shape(x: Array, *, start: int = 0, end: int | None = None) -> Array:
    return np.array(x.shape[start:end], np.int64)


@kernel("NonZero")
@kernel("NonZero", domain="symshape")
def nonzero(x: Array, *, output_type: str = "int64") -> Array:
    need(output_type in ("int64", "int32"), f"output_type is {output_type!r}, not 'int64' or 'int32'")
    coordinates = np.argwhere(x != ("" if x.dtype.kind in "OU" else 0)).T
    need(coordinates.max(initial=0) <= np.iinfo(output_type).max, f"a coordinate does not fit {output_type}")
    return coordinates.astype(output_type)


@kernel("UniqueConsecutive", domain="symshape")
def unique_consecutive(
    x: Array, *, axis: int | None = None, return_idx: int = 0, return_counts: int = 0, allow_empty: int = 1
) -> tuple[Array, Array, Array]:
    need(allow_empty or x.size, "allow_empty=0, and the input is empty")
    if axis is None or axis == _NO_AXIS:
        source, axis, idx_shape = x.reshape(-1), 0, x.shape
    else:
        source, axis, idx_shape = x, axis_of(axis, x.ndim), (x.shape[axis],)
    slices = np.moveaxis(source, axis, 0)
    starts_group = np.ones(len(slices), bool)
    starts_group[1:] = (slices[1:] != slices[:-1]).any(axis=tuple(range(1, slices.ndim)))
    starts, switched_off = np.flatnonzero(starts_group), np.zeros(0, np.int64)
    idx = (np.cumsum(starts_group, dtype=np.int64) - 1).reshape(idx_shape)
    counts = np.diff(starts, append=len(slices)).astype(np.int64)
    return source.take(starts, axis), idx if return_idx else switched_off, counts if return_counts else switched_off


def need_divisor(b: Array) -> None:
    if why := undefined.in_division(b):
        raise UndefinedError("", "", why)


def truncated_quotient(a: Array, b: Array) -> Array:
    need_divisor(b)
    return np.asarray((a - np.fmod(a, b)) // b)


def combined(data: Array, targets: Array, updates: Array, combiner: str) -> Array:
    """`data` with each update combined, in order, into the element at the same place in `targets`, a flat index."""
    need(updates.dtype == data.dtype or data.dtype.kind in "OU", "data and updates differ in dtype")
    result, targets, updates = data.flatten(), targets.reshape(-1), updates.reshape(-1)
    if combiner == "Update":
        # numpy does not promise which of two writes to one place wins.
        places, last = np.unique(targets[::-1], return_index=True)
        result[places] = updates[::-1][last]
    elif combiner != "Div":
        _ACCUMULATORS[combiner].at(result, targets, updates)
    elif data.dtype.kind in "iu":
        for target, update in zip(targets, updates):
            result[target] = truncated_quotient(result[target], update)
    else:
        np.divide.at(result, targets, updates)
    return result.reshape(data.shape)


def flat_positions(data: Array) -> Array:
    return np.arange(math.prod(data.shape)).reshape(data.shape)


def picked_elements(data: Array, indices: Array, axis: int) -> Array:
    """The element of `data` that each index points to along `axis`. Unlike take_along_axis, it never broadcasts."""
    need(indices.ndim == data.ndim, "data and indices differ in rank")
    axis = axis_of(axis, data.ndim)
    fits = all(mine <= limit for d, (mine, limit) in enumerate(zip(indices.shape, data.shape)) if d != axis)
    need(fits, "off the axis, indices is larger than data")
    coordinates: list[Any] = list(np.indices(indices.shape, sparse=True))
    coordinates[axis] = wrapped(indices, data.shape[axis])
    return np.asarray(data[tuple(coordinates)])


def scatter_slices(combiner: str, data: Array, indices: Array, updates: Array, axis: int) -> Array:
    axis = axis_of(axis, data.ndim)
    expected = data.shape[:axis] + indices.shape + data.shape[axis + 1 :]
    need(updates.shape == expected, f"updates should have the shape {list(expected)}")
    return combined(data, flat_positions(data).take(wrapped(indices, data.shape[axis]), axis), updates, combiner)


def scatter_elements(combiner: str, data: Array, indices: Array, updates: Array, axis: int) -> Array:
    need(indices.shape == updates.shape, "indices and updates differ in shape")
    return combined(data, picked_elements(flat_positions(data), indices, axis), updates, combiner)


def _scatter(
    form: Callable[..., Array],
    combiner: str,
    data: Array,
    indices: Array,
    updates: Array,
    axis_input: Array | None = None,
    *,
    axis: int = 0,
) -> Array:
    return form(combiner, data, indices, updates, axis if axis_input is None else scalar(axis_input))


for _combiner in ("Update", "Div", *_ACCUMULATORS):
    kernel(f"Scatter{_combiner}", domain="symshape")(partial(_scatter, scatter_slices, _combiner))
    kernel(f"ScatterElements{_combiner}", domain="symshape")(partial(_scatter, scatter_elements, _combiner))
