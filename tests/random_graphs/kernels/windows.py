"""Convolution, pooling and resizing. Each works on one spatial axis at a time, by listing its windows."""

import numpy as np

from .arithmetic import ordered
from .table import RuntimeDecides, affordable, kernel, need, vector, wrap_axes


def spatial_axes(x, kernel_shape, strides=None, dilations=None, pads=None):
    """For each spatial axis: its index, kernel, stride, dilation, and the padding before and after."""
    rank = len(kernel_shape)
    need(x.ndim == rank + 2)
    pads = pads or [0] * 2 * rank
    return zip(range(2, x.ndim), kernel_shape, strides or [1] * rank, dilations or [1] * rank, pads, pads[rank:])


def windows(x, kernel_shape, fill, *, must_fit, auto_pad="NOTSET", ceil_mode=0, **geometry):
    """`x` with each spatial axis replaced by its windows, whose elements lie along new trailing axes."""
    for axis, size, stride, dilation, before, after in spatial_axes(x, kernel_shape, **geometry):
        dim, reach = x.shape[axis], (size - 1) * dilation + 1
        if auto_pad.startswith("SAME"):
            starts = range(0, dim, stride)
            total = max((len(starts) - 1) * stride + reach - dim, 0)
            before = (total + (auto_pad == "SAME_LOWER")) // 2
        else:
            starts = range(0, dim + before + after - reach + (stride if ceil_mode else 1), stride)
            if starts and starts[-1] >= dim + before and ceil_mode:
                starts = starts[:-1]
        if not dim or (not auto_pad.startswith("SAME") and dim + before + after < reach):
            need(not (must_fit and dim))
            raise RuntimeDecides
        taps = np.array(starts)[:, None] + dilation * np.arange(size) - before
        border = np.full((*x.shape[:axis], 1, *x.shape[axis + 1 :]), fill, x.dtype)
        x = np.concatenate([x, border], axis).take(np.where((taps >= 0) & (taps < dim), taps, dim), axis)
        x = np.moveaxis(x, axis + 1, -1)
    return x


@kernel("Conv")
def convolve(x, weights, kernel_shape=None, **geometry):
    need(x.ndim == weights.ndim and x.shape[1] == weights.shape[1])
    patches = windows(x, weights.shape[2:], 0, must_fit=True, **geometry)
    summed = np.tensordot(patches, weights, ([1, *range(x.ndim, patches.ndim)], range(1, x.ndim)))
    return np.moveaxis(summed, -1, 1)


def pooling_windows(x, kernel_shape, **geometry):
    """The windows with NaN for padding, and the axes that hold their elements."""
    need(x.ndim > 2)
    if not x.shape[1]:
        raise RuntimeDecides
    patches = windows(ordered(x), kernel_shape, np.nan, must_fit=False, **geometry)
    taps = tuple(range(x.ndim, patches.ndim))
    if np.isnan(patches).all(taps).any():
        raise RuntimeDecides
    return patches, taps


@kernel("MaxPool")
def max_pool(x, **geometry):
    return np.fmax.reduce(*pooling_windows(x, **geometry))


@kernel("AveragePool")
def average_pool(x, **geometry):
    patches, taps = pooling_windows(x, **geometry)
    return np.nansum(patches, taps) / (~np.isnan(patches)).sum(taps, x.dtype)


@kernel("ConvTranspose")
def convolve_transposed(x, weights, output_padding=None, kernel_shape=None, **geometry):
    need(x.ndim == weights.ndim and x.shape[1] == weights.shape[0])
    if 0 in x.shape[1:]:
        raise RuntimeDecides
    axes = list(spatial_axes(x, weights.shape[2:], **geometry))
    full = [
        (x.shape[axis] - 1) * stride + (size - 1) * dilation + 1 + extra
        for (axis, size, stride, dilation, _, _), extra in zip(axes, output_padding or [0] * len(axes))
    ]
    need(all(dim > before + after for dim, (*_, before, after) in zip(full, axes)))
    result = np.zeros(affordable([len(x), weights.shape[1], *full]), x.dtype)
    for tap in np.ndindex(weights.shape[2:]):
        spots = [
            slice(offset * dilation, offset * dilation + (x.shape[axis] - 1) * stride + 1, stride)
            for offset, (axis, _, stride, dilation, _, _) in zip(tap, axes)
        ]
        result[(..., *spots)] += np.moveaxis(np.tensordot(x, weights[(..., *tap)], (1, 0)), -1, 1)
    return result[(..., *(slice(before, dim - after) for dim, (*_, before, after) in zip(full, axes)))]


@kernel("Resize")
def resize_to_nearest(x, roi=None, scales=None, sizes=None, axes=None, **_mode):
    axes = range(x.ndim) if axes is None else wrap_axes(axes, x.ndim)
    dims = np.array([x.shape[axis] for axis in axes], np.float32)
    if sizes is None:
        need(len(vector(scales)) == len(axes) and (scales > 0).all())
        sizes = (dims * scales).astype(np.int64)
    else:
        need(len(vector(sizes)) == len(axes))
        if not (dims.all() and (sizes > 0).all()):
            raise RuntimeDecides
        scales = sizes.astype(np.float32) / dims
    if (sizes == dims).all():
        return x
    for axis, size, scale in zip(axes, affordable(sizes), scales):
        x = x.take(np.minimum((np.arange(size, dtype=np.float32) / scale).astype(int), x.shape[axis] - 1), axis)
    return x
