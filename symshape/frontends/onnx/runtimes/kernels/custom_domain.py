"""The operators of the `symshape` domain: NonZero, UniqueConsecutive, the Scatter operators and Shape."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from symshape.frontends.onnx.runtimes.kernels.indexing import combined, flat_positions, gather, gather_elements
from symshape.frontends.onnx.runtimes.kernels.table import axis_of, kernel, need, scalar
from symshape.runtime.interface import Array

_NO_AXIS = 1000
_COMBINERS = {
    "Update": None, "Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Div": np.divide, "Min": np.minimum,
    "Max": np.maximum,
}  # fmt: skip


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


def _scatter(
    pick: Callable[..., Array],
    combiner: np.ufunc | None,
    data: Array,
    indices: Array,
    updates: Array,
    axis_input: Array | None = None,
    *,
    axis: int = 0,
) -> Array:
    targets = pick(flat_positions(data), indices, axis=axis if axis_input is None else scalar(axis_input))
    return combined(data, targets, updates, combiner)


for _name, _combiner in _COMBINERS.items():
    kernel(f"Scatter{_name}", domain="symshape")(partial(_scatter, gather, _combiner))
    kernel(f"ScatterElements{_name}", domain="symshape")(partial(_scatter, gather_elements, _combiner))
