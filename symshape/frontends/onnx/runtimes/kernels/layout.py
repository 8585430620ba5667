"""Operators that make or rearrange a tensor."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from symshape.frontends.onnx.runtimes.kernels.table import (
    Ints,
    affordable,
    axes_of,
    axis_of,
    ints,
    kernel,
    need,
    scalar,
)
from symshape.runtime.interface import Array, Value

_LITERAL_TYPES = {"int": np.int64, "float": np.float32, "string": object}


@kernel("Constant")
def constant(**attributes: Any) -> Array:
    need(len(attributes) == 1, "it needs exactly one attribute")
    [(name, value)] = attributes.items()
    return np.asarray(value, _LITERAL_TYPES.get(name.removeprefix("value_").removesuffix("s")))


@kernel("Identity")
@kernel("Optional")
def identity(x: Value = None, *, type: object = None) -> Value:
    return x


@kernel("Size")
def size(x: Array) -> Array:
    return np.array(x.size, np.int64)


@kernel("Transpose")
def transpose(x: Array, *, perm: Sequence[int] = ()) -> Array:
    return x.transpose(perm or None)


@kernel("ConstantOfShape")
def constant_of_shape(shape: Array, *, value: Array | None = None) -> Array:
    fill = np.zeros((), np.float32) if value is None else value.reshape(())
    return np.full(affordable(ints(shape)), fill, fill.dtype)


@kernel("Range")
def range_(start: Array, limit: Array, delta: Array, *, stash_type: int = 1) -> Array:
    first, last, step = scalar(start), scalar(limit), scalar(delta)
    need(step != 0, "delta is 0")
    count = -((first - last) // step) if start.dtype.kind in "iu" else math.ceil((last - first) / step)
    return np.asarray(first + np.arange(*affordable([max(count, 0)])) * step).astype(start.dtype)


@kernel("Reshape")
def reshape(x: Array, shape: Ints, *, allowzero: int = 0) -> Array:
    need(np.ndim(shape) == 1, "the shape is not a vector")
    dims = ints(shape)
    need(min(dims, default=0) >= -1 and dims.count(-1) <= 1, "only one entry may be negative, and only -1")
    if not allowzero:
        need(0 not in dims[x.ndim :], "a 0 copies a dim that the input lacks")
        dims = [x.shape[axis] if dim == 0 else dim for axis, dim in enumerate(dims)]
    elif -1 in dims and 0 in dims and not x.size:
        # Any size would do for the -1. onnxruntime takes the one that fits once the zeros are left out.
        whole, part = (abs(math.prod(filter(None, sizes))) for sizes in (x.shape, dims))
        need(whole % part == 0, "no size fits the -1")
        dims[dims.index(-1)] = whole // part
    return x.reshape(dims)


@kernel("Flatten")
def flatten(x: Array, *, axis: int = 1) -> Array:
    need(-x.ndim <= axis <= x.ndim, f"axis {axis} is outside [{-x.ndim}, {x.ndim}]")
    return x.reshape(math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))


@kernel("Squeeze")
def squeeze(x: Array, axes: Ints | None = None) -> Array:
    if axes is None or not np.size(axes):
        return x.squeeze()
    return x.squeeze(tuple({axis_of(axis, x.ndim) for axis in ints(axes)}))


@kernel("Unsqueeze")
def unsqueeze(x: Array, axes: Ints) -> Array:
    return np.expand_dims(x, axes_of(axes, x.ndim + np.size(axes)))


@kernel("Expand")
def expand(x: Array, shape: Array) -> Array:
    return np.broadcast_to(x, affordable(np.broadcast_shapes(x.shape, tuple(ints(shape)))))


@kernel("Tile", since=6)
def tile(x: Array, repeats: Array) -> Array:
    need(repeats.shape == (x.ndim,), "it needs one repeat count for each dim")
    affordable(dim * count for dim, count in zip(x.shape, ints(repeats)))
    return np.tile(x, ints(repeats))


@kernel("Concat")
def concat(*parts: Array, axis: int = 1) -> Array:
    need(len({part.dtype for part in parts}) == 1 or parts[0].dtype.kind in "OU", "the inputs differ in dtype")
    affordable([sum(part.size for part in parts)])
    return np.concatenate(parts, axis)


@kernel("Split")
def split_(
    x: Array, split: Ints | None = None, *, axis: int = 0, num_outputs: int | None = None, output_count: int
) -> tuple[Array, ...]:
    length = x.shape[axis_of(axis, x.ndim)]
    if split is not None and np.size(split):
        sizes = ints(split)
    elif num_outputs is None:
        sizes = [length // output_count] * output_count
    else:
        chunk = -(-length // num_outputs)
        sizes = [chunk] * (num_outputs - 1) + [length - chunk * (num_outputs - 1)]
    need(len(sizes) == output_count, f"{len(sizes)} pieces do not fill {output_count} outputs")
    return tuple(pieces(x, sizes, axis))


def pieces(x: Array, sizes: list[int], axis: int) -> list[Array]:
    need(min(sizes, default=0) >= 0 and sum(sizes) == x.shape[axis], f"{sizes} does not split a dim of {x.shape[axis]}")
    return np.split(x, np.cumsum(sizes)[:-1], axis) if sizes else []


@kernel("Slice")
def slice_(x: Array, starts: Ints, ends: Ints, axes: Ints | None = None, steps: Ints | None = None) -> Array:
    need(x.ndim, "a scalar cannot be sliced")
    count = len(starts)
    axes, steps = range(count) if axes is None else axes, [1] * count if steps is None else steps
    need(len(ends) == len(axes) == len(steps) == count, "starts, ends, axes and steps differ in length")
    index = [slice(None)] * x.ndim
    for axis, start, end, step in zip(axes_of(axes, x.ndim), ints(starts), ints(ends), ints(steps)):
        need(step != 0, "a step is 0")
        # Python clamps as ONNX does, but for a start before the front, which ONNX moves onto the first element.
        index[axis] = slice(max(start, -x.shape[axis]), end, step)
    return x[tuple(index)]


@kernel("Trilu")
def triangle(x: Array, k: Array | None = None, *, upper: int = 1) -> Array:
    need(x.ndim >= 2, "the input's rank is below 2")
    rows, columns = np.arange(x.shape[-2])[:, None], np.arange(x.shape[-1])
    diagonal = 0 if k is None else scalar(k)
    is_kept = columns - rows >= diagonal if upper else columns - rows <= diagonal
    return np.where(is_kept, x, np.array("" if x.dtype.kind == "O" else 0, x.dtype))


@kernel("DepthToSpace")
def depth_to_space(x: Array, *, blocksize: int, mode: str = "DCR") -> Array:
    need(x.ndim == 4 and x.shape[1] % blocksize**2 == 0, "the channels do not fill whole blocks")
    batch, channels, height, width = len(x), x.shape[1] // blocksize**2, *x.shape[2:]
    if mode == "DCR":
        blocks = x.reshape(batch, blocksize, blocksize, channels, height, width).transpose(0, 3, 4, 1, 5, 2)
    else:
        blocks = x.reshape(batch, channels, blocksize, blocksize, height, width).transpose(0, 1, 4, 2, 5, 3)
    return blocks.reshape(batch, channels, height * blocksize, width * blocksize)


@kernel("SpaceToDepth")
def space_to_depth(x: Array, *, blocksize: int) -> Array:
    need(x.ndim == 4 and x.shape[2] % blocksize == x.shape[3] % blocksize == 0, "the image is not in whole blocks")
    batch, channels, height, width = len(x), x.shape[1], x.shape[2] // blocksize, x.shape[3] // blocksize
    blocks = x.reshape(batch, channels, height, blocksize, width, blocksize).transpose(0, 3, 5, 1, 2, 4)
    return blocks.reshape(batch, channels * blocksize**2, height, width)


@kernel("Pad", since=2)
def pad(
    x: Array,
    pads: Ints,
    constant_value: Array | None = None,
    axes: Ints | None = None,
    *,
    mode: str = "constant",
    value: float = 0,
) -> Array:
    padded_axes, amounts = range(x.ndim) if axes is None else axes_of(axes, x.ndim), ints(pads)
    need(x.ndim and len(amounts) == 2 * len(padded_axes), "it needs two pads for each axis")
    widths = [(0, 0)] * x.ndim
    for axis, before, after in zip(padded_axes, amounts, amounts[len(padded_axes) :]):
        widths[axis] = before, after
    shape = affordable(dim + before + after for dim, (before, after) in zip(x.shape, widths))
    kept = x[
        tuple(slice(max(-before, 0), max(dim + min(after, 0), 0)) for dim, (before, after) in zip(x.shape, widths))
    ]
    added = [(max(before, 0), max(after, 0)) for before, after in widths]
    if mode == "constant":
        fill = constant_value.reshape(()) if constant_value is not None and constant_value.size else value
        result = np.full(shape, fill, x.dtype)
        if kept.size:
            result[tuple(slice(before, before + dim) for dim, (before, _) in zip(kept.shape, added))] = kept
        return result
    need(mode in ("reflect", "edge", "wrap"), f"there is no mode {mode!r}")
    need(all(dim or not wanted for dim, wanted in zip(kept.shape, shape)), f"an empty dim has nothing to {mode}")
    need(kept.size or not x.size, f"the negative pads leave nothing to {mode}")
    if 0 in shape:
        return np.zeros(shape, x.dtype)
    if mode == "reflect":
        need(all(max(pair) < dim for dim, pair in zip(kept.shape, added)), "a reflection is longer than its dim")
    return np.asarray(np.pad(kept, added, mode))  # type: ignore[call-overload]
