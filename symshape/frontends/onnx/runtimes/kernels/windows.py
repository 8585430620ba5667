"""Convolutions, pools and STFT: operators that slide a window."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from symshape.frontends.onnx.runtimes.kernels.table import affordable, kernel, need, scalar, widened
from symshape.runtime.interface import Array


@dataclass(frozen=True)
class _Axis:
    """A window on one spatial axis."""

    length: int
    taps: int
    stride: int
    dilation: int
    before: int
    after: int

    @property
    def span(self) -> int:
        return (self.taps - 1) * self.dilation + 1

    @property
    def slack(self) -> int:
        return self.length + self.before + self.after - self.span

    def reach(self, count: int) -> int:
        """How much of the padded axis `count` windows cover."""
        return max(count - 1, 0) * self.stride + self.span


def _axes(
    x: Array,
    kernel_shape: Sequence[int],
    strides: Sequence[int] = (),
    dilations: Sequence[int] = (),
    pads: Sequence[int] = (),
    auto_pad: str = "NOTSET",
) -> list[_Axis]:
    rank = len(kernel_shape)
    need(rank and x.ndim == rank + 2, f"the input's rank is not {rank + 2}")
    strides, dilations = strides or [1] * rank, dilations or [1] * rank
    pads = pads if pads and auto_pad in ("NOTSET", "") else [0] * (2 * rank)
    need(len(strides) == len(dilations) == rank and len(pads) == 2 * rank, "an attribute has the wrong length")
    need(min(*kernel_shape, *strides, *dilations) > 0 and min(pads) >= 0, "a window attribute is too small")
    axes = []
    for length, taps, stride, dilation, before, after in zip(
        x.shape[2:], kernel_shape, strides, dilations, pads, pads[rank:]
    ):
        if auto_pad.startswith("SAME"):
            total = max((-(-length // stride) - 1) * stride + (taps - 1) * dilation + 1 - length, 0)
            before = total // 2 if auto_pad == "SAME_UPPER" else total - total // 2
            after = total - before
        axes.append(_Axis(length, taps, stride, dilation, before, after))
    return axes


def _spatial(*index: int | slice) -> tuple[Any, ...]:
    return ..., *index


def _taps(axes: Sequence[_Axis], counts: Sequence[int]) -> Iterator[tuple[tuple[int, ...], tuple[Any, ...]]]:
    """Each position within the window, and the index of what it meets in the padded tensor."""
    for tap in np.ndindex(*(axis.taps for axis in axes)):
        starts = [position * axis.dilation for position, axis in zip(tap, axes)]
        yield tap, _spatial(*(slice(s, s + n * axis.stride, axis.stride) for s, n, axis in zip(starts, counts, axes)))


def _padded(x: Array, axes: Sequence[_Axis], counts: Sequence[int], fill: Any) -> Array:
    lengths = [max(axis.reach(count), axis.before + axis.length) for axis, count in zip(axes, counts)]
    padded = np.full(affordable((*x.shape[:2], *lengths)), fill, x.dtype)
    padded[_spatial(*(slice(axis.before, axis.before + axis.length) for axis in axes))] = x
    return padded


def _with_bias(y: Array, bias: Array | None) -> Array:
    if bias is None:
        return y
    need(bias.shape == y.shape[1:2], "it needs one bias for each output channel")
    return np.asarray(y + _per_channel(bias, y.ndim - 1))


def _per_channel(values: Array, rank: int) -> Array:
    return values.reshape(values.size, *[1] * (rank - 1))


@kernel("Conv")
def conv(
    x: Array,
    w: Array,
    bias: Array | None = None,
    *,
    group: int = 1,
    kernel_shape: Sequence[int] = (),
    **attributes: Any,
) -> Array:
    axes = _axes(x, w.shape[2:], **attributes)
    need(not kernel_shape or tuple(kernel_shape) == w.shape[2:], "kernel_shape is not that of the weights")
    need(x.shape[1] == w.shape[1] * group and len(w) % group == 0, "the channels do not match the weights")
    need(all(axis.slack >= 0 for axis in axes), "the kernel is larger than the padded input")
    counts = [axis.slack // axis.stride + 1 for axis in axes]
    padded, size = _padded(widened(x), axes, counts, 0), math.prod(counts)
    y = np.zeros(affordable((len(x), group, len(w) // group, size)), padded.dtype)
    product = np.multiply if w.shape[1] == 1 else np.matmul
    for tap, index in _taps(axes, counts):
        weights = np.ascontiguousarray(w[_spatial(*tap)], padded.dtype).reshape(group, len(w) // group, w.shape[1])
        y += product(weights, padded[index].reshape(len(x), group, w.shape[1], size))
    return _with_bias(y.reshape(len(x), len(w), *counts), bias).astype(x.dtype, copy=False)


@kernel("ConvInteger")
def conv_integer(
    x: Array, w: Array, x_zero: Array | None = None, w_zero: Array | None = None, **attributes: Any
) -> Array:
    # float64 holds every sum of 8-bit products exactly.
    centred_x = x.astype(np.float64) - (0 if x_zero is None else scalar(x_zero))
    centred_w = w.astype(np.float64) - (0 if w_zero is None else _per_channel(w_zero, w.ndim))
    return conv(centred_x, centred_w, **attributes).astype(np.int32)


@kernel("QLinearConv")
def qlinear_conv(*inputs: Any, **attributes: Any) -> Array:
    x, x_scale, x_zero, w, w_scale, w_zero, y_scale, y_zero, *bias = inputs
    sums = _with_bias(conv_integer(x, w, x_zero, w_zero, **attributes), bias[0] if bias else None)
    y = np.rint(sums * _per_channel(np.asarray(x_scale * w_scale / y_scale), sums.ndim - 1)) + y_zero
    return np.asarray(y.clip(np.iinfo(y_zero.dtype).min, np.iinfo(y_zero.dtype).max), y_zero.dtype)


@kernel("ConvTranspose")
def conv_transpose(
    x: Array,
    w: Array,
    bias: Array | None = None,
    *,
    group: int = 1,
    kernel_shape: Sequence[int] = (),
    output_padding: Sequence[int] = (),
    output_shape: Sequence[int] = (),
    auto_pad: str = "NOTSET",
    **attributes: Any,
) -> Array:
    axes = _axes(x, w.shape[2:], auto_pad="VALID" if auto_pad == "VALID" else "NOTSET", **attributes)
    need(not kernel_shape or tuple(kernel_shape) == w.shape[2:], "kernel_shape is not that of the weights")
    need(x.shape[1] == len(w) and len(w) % group == 0, "the channels do not match the weights")
    lengths, crops = [], []
    for number, (axis, extra) in enumerate(zip(axes, output_padding or [0] * len(axes), strict=True)):
        whole = (axis.length - 1) * axis.stride + axis.span + extra
        before, wanted = axis.before, whole - axis.before - axis.after
        if output_shape or auto_pad.startswith("SAME"):
            wanted = output_shape[number - len(axes)] if output_shape else axis.length * axis.stride
            total = max(whole - wanted, 0)
            before = total // 2 if auto_pad == "SAME_UPPER" else total - total // 2
        need(wanted > 0, "the pads leave no output")
        lengths.append(max(whole, before + wanted))
        crops.append(slice(before, before + wanted))
    grouped = widened(x).reshape(len(x), group, len(w) // group, math.prod(x.shape[2:]))
    y = np.zeros(affordable((len(x), group * w.shape[1], *lengths)), grouped.dtype)
    for tap, index in _taps(axes, x.shape[2:]):
        weights = np.ascontiguousarray(w[_spatial(*tap)], y.dtype).reshape(group, len(w) // group, w.shape[1])
        y[index] += (weights.swapaxes(1, 2) @ grouped).reshape(*y.shape[:2], *x.shape[2:])
    return _with_bias(y[_spatial(*crops)], bias).astype(x.dtype, copy=False)


def _pool_windows(x: Array, ceil_mode: int = 0, **attributes: Any) -> tuple[list[_Axis], list[int]]:
    axes, counts = _axes(x, **attributes), []
    need(x.size or not len(x), "only the batch dim may be empty")
    for axis in axes:
        need(
            attributes.get("auto_pad", "NOTSET") != "NOTSET" or max(axis.before, axis.after) < axis.taps,
            "a pad is as large as the kernel",
        )
        if ceil_mode and attributes.get("auto_pad", "NOTSET") in ("NOTSET", ""):
            count = -(-axis.slack // axis.stride) + 1
            count -= (count - 1) * axis.stride >= axis.length + axis.before  # It would start in the padding.
        else:
            count = math.trunc(axis.slack / axis.stride) + 1
        need(count >= 0, "the window is much larger than the padded input")
        counts.append(count)
    return axes, counts


def _window_sums(x: Array, axes: Sequence[_Axis], counts: Sequence[int]) -> Array:
    padded = _padded(x, axes, counts, 0)
    return np.asarray(sum(padded[index] for _, index in _taps(axes, counts)))


@kernel("MaxPool")
def max_pool(x: Array, *, storage_order: int = 0, output_count: int, **attributes: Any) -> tuple[Array, ...]:
    axes, counts = _pool_windows(x, **attributes)
    lowest = np.iinfo(x.dtype).min if x.dtype.kind in "iu" else -np.inf
    padded, best = _padded(x, axes, counts, lowest), np.full((*x.shape[:2], *counts), lowest, x.dtype)
    if output_count == 1:
        for _, index in _taps(axes, counts):
            np.maximum(best, padded[index], out=best)
        return (best,)
    positions = np.arange(x.size, dtype=np.int64).reshape(x.shape)
    if storage_order:
        positions = positions.reshape(*x.shape[:2], *x.shape[:1:-1]).transpose(0, 1, *range(x.ndim - 1, 1, -1))
    positions, chosen = _padded(positions, axes, counts, -1), np.full(best.shape, -1, np.int64)
    for _, index in _taps(axes, counts):
        better = (padded[index] > best) | (chosen < 0)
        best, chosen = np.where(better, padded[index], best), np.where(better, positions[index], chosen)
    return best, chosen


@kernel("AveragePool")
def average_pool(x: Array, *, count_include_pad: int = 0, **attributes: Any) -> Array:
    axes, counts = _pool_windows(x, **attributes)
    counted = axes
    if count_include_pad:
        counted = [_Axis(a.length + a.before + a.after, a.taps, a.stride, a.dilation, 0, 0) for a in axes]
    members = _window_sums(np.ones((1, 1, *(axis.length for axis in counted)), np.float32), counted, counts)
    return np.asarray(_window_sums(widened(x), axes, counts) / np.maximum(members, 1), x.dtype)


@kernel("LpPool")
def lp_pool(x: Array, *, p: float = 2, **attributes: Any) -> Array:
    return np.asarray(_window_sums(abs(widened(x)) ** p, *_pool_windows(x, **attributes)) ** (1 / p), x.dtype)


def _spatial_axes(x: Array) -> tuple[int, ...]:
    need(x.ndim >= 3, "the input has no spatial dim")
    need(x.size or not len(x), "only the batch dim may be empty")
    return tuple(range(2, x.ndim))


@kernel("GlobalAveragePool")
def global_average_pool(x: Array) -> Array:
    return np.asarray(widened(x).mean(_spatial_axes(x), keepdims=True), x.dtype)


@kernel("GlobalMaxPool")
def global_max_pool(x: Array) -> Array:
    return np.asarray(widened(x).max(_spatial_axes(x), keepdims=True, initial=-np.inf), x.dtype)


@kernel("GlobalLpPool")
def global_lp_pool(x: Array, *, p: float = 2) -> Array:
    return np.asarray((abs(widened(x)) ** p).sum(_spatial_axes(x), keepdims=True) ** (1 / p), x.dtype)


@kernel("STFT")
def stft(
    signal: Array,
    frame_step: Array,
    window: Array | None = None,
    frame_length: Array | None = None,
    *,
    onesided: int = 1,
) -> Array:
    parts = widened(signal[..., None] if signal.ndim == 2 else signal)
    need(parts.ndim == 3 and parts.shape[2] in (1, 2), "the signal is neither real nor complex")
    need(parts.shape[2] == 1 or not onesided, "a complex signal has no one-sided transform")
    samples = parts[..., 0] if parts.shape[2] == 1 else parts[..., 0] + 1j * parts[..., 1]
    length = samples.shape[1] if window is None else len(window)
    if frame_length is not None:
        need(window is None or scalar(frame_length) == length, "frame_length is not the window's length")
        length = scalar(frame_length)
    need(0 < length <= samples.shape[1] and scalar(frame_step) > 0, "no frame fits the signal")
    frames = np.lib.stride_tricks.sliding_window_view(samples, length, 1)[:, :: scalar(frame_step)]
    spectrum = (np.fft.rfft if onesided else np.fft.fft)(frames if window is None else frames * widened(window))
    return np.stack([spectrum.real, spectrum.imag], -1).astype(signal.dtype)
