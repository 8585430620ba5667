"""Operators that read, make or rearrange shapes."""

import math

import numpy as np

from .table import KERNELS, NoVerdict, RuntimeDecides, affordable, kernel, need, vector, wrap_axes, wrap_axis

KERNELS.update(
    Shape=lambda x, start=0, end=None: np.array(x.shape[start:end], np.int64),
    Size=lambda x: np.int64(x.size),
    Transpose=lambda x, perm=None: x.transpose(perm),
)


@kernel("Reshape")
def reshape(x, shape, allowzero=0):
    dims = vector(shape)
    need(all(dim >= -1 for dim in dims) and dims.count(-1) <= 1)
    if not allowzero:
        dims = [x.shape[axis] if dim == 0 else dim for axis, dim in enumerate(dims)]
    if -1 in dims and 0 in dims and not x.size:
        raise RuntimeDecides  # Any size fits the -1.
    return x.reshape(dims)


@kernel("Flatten")
def flatten(x, axis=1):
    need(-x.ndim <= axis <= x.ndim)
    return x.reshape(math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))


@kernel("Squeeze")
def squeeze(x, axes=None):
    return x.squeeze(None if axes is None else wrap_axes(axes, x.ndim))


@kernel("Unsqueeze")
def unsqueeze(x, axes):
    return np.expand_dims(x, wrap_axes(axes, x.ndim + len(axes)))


@kernel("Expand")
def expand(x, shape):
    return np.broadcast_to(x, affordable(np.broadcast_shapes(x.shape, tuple(affordable(vector(shape))))))


@kernel("Tile")
def tile(x, repeats):
    repeats = vector(repeats)
    need(len(repeats) == x.ndim)
    affordable(dim * count for dim, count in zip(x.shape, repeats))
    if any(count < 0 for count in repeats):
        raise RuntimeDecides
    return np.tile(x, affordable(repeats))


@kernel("ConstantOfShape")
def constant_of_shape(shape, value=None):
    return np.full(affordable(vector(shape)), np.float32(0) if value is None else value.reshape(()))


@kernel("Range")
def arange(start, limit, delta):
    need(all(x.shape in ((), (1,)) for x in (start, limit, delta)) and delta != 0)
    steps = (limit.item() - start.item()) / delta.item()
    if not math.isfinite(steps):
        raise NoVerdict
    (count,) = affordable([max(math.ceil(steps), 0)])
    return (start.item() + delta.item() * np.arange(count)).astype(start.dtype)


@kernel("Concat")
def concat(*parts, axis):
    return np.concatenate(parts, wrap_axis(axis, parts[0].ndim))


def cut(x, lengths, axis):
    need(all(length >= 0 for length in lengths) and sum(lengths) == x.shape[axis])
    return np.split(x, np.cumsum(lengths[:-1], dtype=int), axis)


@kernel("Split")
def split(x, split=None, *, axis=0, num_outputs=None, output_count):
    axis = wrap_axis(axis, x.ndim)
    if split is not None:
        need(len(split) == output_count)
        return tuple(cut(x, list(split), axis))
    dim = x.shape[axis]
    piece = -(-dim // output_count)
    if num_outputs is None:
        return tuple(cut(x, [piece] * output_count, axis))
    last = dim - piece * (output_count - 1)
    if last <= 0:
        raise RuntimeDecides
    return tuple(cut(x, [piece] * (output_count - 1) + [last], axis))


@kernel("Slice")
def slice_axes(x, starts, ends, axes=None, steps=None):
    starts, ends = vector(starts), vector(ends)
    axes = range(len(starts)) if axes is None else vector(axes)
    steps = [1] * len(starts) if steps is None else vector(steps)
    need(len(starts) == len(ends) == len(axes) == len(steps) and x.ndim)
    for axis, start, end, step in zip(wrap_axes(axes, x.ndim), starts, ends, steps):
        need(step != 0)
        dim = x.shape[axis]
        if step < 0 and end in (2**31 - 1, 2**63 - 1):
            raise NoVerdict  # onnxruntime reads these as "to the front".
        start, end = (index + dim if index < 0 else index for index in (start, end))
        last = dim if step > 0 else dim - 1
        start, end = min(max(start, 0), last), min(max(end, 0 if step > 0 else -1), last)
        x = x.take(np.array(range(start, end, step), int), axis)
    return x


@kernel("Pad")
def pad(x, pads, value=None, axes=None, mode="constant"):
    pads = vector(pads)
    axes = range(x.ndim) if axes is None else wrap_axes(vector(axes), x.ndim)
    need(len(pads) == 2 * len(axes) and x.ndim)
    widths = [(0, 0)] * x.ndim
    for axis, before, after in zip(axes, pads, pads[len(axes) :]):
        widths[axis] = (before, after)
    affordable(dim + sum(width) for dim, width in zip(x.shape, widths))
    kept = [(max(-before, 0), dim - max(-after, 0)) for dim, (before, after) in zip(x.shape, widths)]
    if any(start > end for start, end in kept):
        raise RuntimeDecides
    x = x[tuple(slice(*span) for span in kept)]
    widths = [(max(before, 0), max(after, 0)) for before, after in widths]
    if mode == "constant":
        padded = np.full([dim + sum(width) for dim, width in zip(x.shape, widths)], value or 0, x.dtype)
        padded[tuple(slice(before, before + dim) for dim, (before, _) in zip(x.shape, widths))] = x
        return padded
    if not x.size or (mode == "reflect" and any(max(width) >= dim for dim, width in zip(x.shape, widths))):
        raise RuntimeDecides
    return np.pad(x, widths, mode)


@kernel("Trilu")
def triangle(x, k=0, upper=1):
    need(x.ndim >= 2)
    return (np.triu if upper else np.tril)(x, int(k))


@kernel("DepthToSpace")
def depth_to_space(x, blocksize):
    n, c, h, w = x.shape
    need(c % blocksize**2 == 0)
    blocks = x.reshape(n, blocksize, blocksize, c // blocksize**2, h, w).transpose(0, 3, 4, 1, 5, 2)
    return blocks.reshape(n, c // blocksize**2, h * blocksize, w * blocksize)


@kernel("SpaceToDepth")
def space_to_depth(x, blocksize):
    n, c, h, w = x.shape
    need(h % blocksize == w % blocksize == 0)
    blocks = x.reshape(n, c, h // blocksize, blocksize, w // blocksize, blocksize).transpose(0, 3, 5, 1, 2, 4)
    return blocks.reshape(n, c * blocksize**2, h // blocksize, w // blocksize)
