"""Reductions and running sums on numpy's own dtypes."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from symshape.frontends.onnx.runtimes.kernels.table import Ints, axis_of, ints, kernel, need_native, scalar
from symshape.runtime.interface import Array


def _dtype_range(dtype: np.dtype[Any]) -> tuple[Any, Any]:
    if dtype.kind in "iu":
        return np.iinfo(dtype).min, np.iinfo(dtype).max
    return (False, True) if dtype.kind == "b" else (-np.inf, np.inf)


_REDUCERS: dict[str, Callable[..., Any]] = {
    "ReduceSum": lambda x, **how: x.sum(dtype=x.dtype, **how),
    "ReduceSumSquare": lambda x, **how: (x * x).sum(dtype=x.dtype, **how),
    "ReduceProd": lambda x, **how: x.prod(dtype=x.dtype, **how),
    "ReduceMax": lambda x, **how: x.max(initial=_dtype_range(x.dtype)[0], **how),
    "ReduceMin": lambda x, **how: x.min(initial=_dtype_range(x.dtype)[1], **how),
}


def _reduce(
    reducer: Callable[..., Any], x: Array, axes: Ints | None = None, *, keepdims: int = 1, noop_with_empty_axes: int = 0
) -> Array:
    need_native(x.dtype)
    listed = () if axes is None else tuple({axis_of(axis, x.ndim) for axis in ints(axes)})
    return np.asarray(reducer(x, axis=listed if listed or noop_with_empty_axes else None, keepdims=bool(keepdims)))


def _position(find: Callable[..., Any], x: Array, *, axis: int = 0, keepdims: int = 1) -> Array:
    need_native(x.dtype)
    if not x.shape[axis_of(axis, x.ndim)]:
        raise NotImplementedError("an empty axis")
    return np.asarray(find(x, axis=axis, keepdims=bool(keepdims)), np.int64)


for _name, _reducer in _REDUCERS.items():
    kernel(_name)(partial(_reduce, _reducer))
kernel("ArgMax")(partial(_position, np.argmax))
kernel("ArgMin")(partial(_position, np.argmin))


@kernel("CumSum")
def cumulative_sum(x: Array, axis: Array, *, exclusive: int = 0, reverse: int = 0) -> Array:
    need_native(x.dtype)
    along = axis_of(scalar(axis), x.ndim)
    totals = (np.flip(x, along) if reverse else x).cumsum(along, dtype=x.dtype)
    if exclusive and x.size:
        totals = np.roll(totals, 1, along)
        totals.swapaxes(0, along)[0] = 0
    return np.flip(totals, along) if reverse else totals
