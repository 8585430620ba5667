"""Convolutions, pools and STFT: operators that slide a window."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from symshape.frontends.onnx.runtimes.kernels.table import affordable, kernel, need, scalar, widened
from symshape.runtime.interface import Array


class _Window:
    """A window on the spatial axes of `x`. Each field has a Python integer for each axis, so nothing overflows."""

    def __init__(
        self,
        x: Array,
        kernel_shape: Sequence[int],
        strides: Sequence[int] = (),
        dilations: Sequence[int] = (),
        pads: Sequence[int] = (),
        auto_pad: str = "NOTSET",
    ) -> None:
        rank = len(kernel_shape)
        need(rank and x.ndim == rank + 2, f"the input's rank is not {rank + 2}")
        strides, dilations = strides or [1] * rank, dilations or [1] * rank
        pads = pads if pads and auto_pad in ("NOTSET", "") else [0] * (2 * rank)
        need(len(strides) == len(dilations) == rank and len(pads) == 2 * rank, "an attribute has the wrong length")
        need(min(*kernel_shape, *strides, *dilations) > 0 and min(pads) >= 0, "a window attribute is too small")
        fields = np.array([x.shape[2:], kernel_shape, strides, dilations, pads[:rank], pads[rank:]], object)
        self.lengths, self.taps, self.strides, self.dilations, self.before, self.after = fields
        self.spans = (self.taps - 1) * self.dilations + 1
        if auto_pad.startswith("SAME"):
            self.before, self.after = _halves(self.reach(-(-self.lengths // self.strides)) - self.lengths, auto_pad)
        self.slack = self.lengths + self.before + self.after - self.spans

    def reach(self, counts: Array) -> Array:
        """How much of the padded axes so many windows cover."""
        return np.asarray((counts - 1) * self.strides + self.spans)

    def padded(self, x: Array, counts: Array, fill: Any = 0) -> Array:
        ends = self.before + self.lengths
        shape = (*x.shape[:2], *np.maximum(self.reach(np.maximum(counts, 1)), ends))
        padded = np.full(affordable(shape), fill, x.dtype)
        padded[_spatial(self.before, ends)] = x
        return padded

    def views(self, padded: Array, counts: Array) -> Iterator[Array]:
        """For each position within the window, the elements that it meets."""
        for tap in np.ndindex(*self.taps):
            starts = self.dilations * tap
            yield padded[_spatial(starts, starts + counts * self.strides, self.strides)]


def _spatial(*bounds: Array) -> tuple[Any, ...]:
    """An index with a slice for each spatial axis."""
    return ..., *map(slice, *bounds)


def _halves(padding: Array, auto_pad: str) -> tuple[Array, Array]:
    less, more = np.maximum(padding, 0) // 2, np.maximum(padding + 1, 0) // 2
    return (less, more) if auto_pad == "SAME_UPPER" else (more, less)


def _conv_window(x: Array, w: Array, kernel_shape: Sequence[int] = (), **attributes: Any) -> _Window:
    window = _Window(x, w.shape[2:], **attributes)
    need(not kernel_shape or tuple(kernel_shape) == w.shape[2:], "kernel_shape is not that of the weights")
    return window


def _weights_by_tap(w: Array, group: int, dtype: np.dtype[Any]) -> Iterator[Array]:
    for tap in np.ndindex(*w.shape[2:]):
        yield np.ascontiguousarray(w[..., *tap], dtype).reshape(group, len(w) // group, w.shape[1])


def _with_bias(y: Array, bias: Array | None) -> Array:
    if bias is None:
        return y
    need(bias.shape == y.shape[1:2], "it needs one bias for each output channel")
    return np.asarray(y + _per_channel(bias, y.ndim - 1))


def _per_channel(values: Array, rank: int) -> Array:
    return values.reshape(values.size, *[1] * (rank - 1))


@kernel("Conv")
def conv(x: Array, w: Array, bias: Array | None = None, *, group: int = 1, **attributes: Any) -> Array:
    window = _conv_window(x, w, **attributes)
    need(x.shape[1] == w.shape[1] * group and len(w) % group == 0, "the channels do not match the weights")
    need(min(window.slack) >= 0, "the kernel is larger than the padded input")
    counts = window.slack // window.strides + 1
    padded, size = window.padded(widened(x), counts), math.prod(counts)
    y = np.zeros(affordable((len(x), group, len(w) // group, size)), padded.dtype)
    product = np.multiply if w.shape[1] == 1 else np.matmul
    for weights, view in zip(_weights_by_tap(w, group, y.dtype), window.views(padded, counts)):
        y += product(weights, view.reshape(len(x), group, w.shape[1], size))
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
    output_padding: Sequence[int] = (),
    output_shape: Sequence[int] = (),
    auto_pad: str = "NOTSET",
    **attributes: Any,
) -> Array:
    window = _conv_window(x, w, auto_pad="VALID" if auto_pad == "VALID" else "NOTSET", **attributes)
    rank = len(window.taps)
    need(x.shape[1] == len(w) and len(w) % group == 0, "the channels do not match the weights")
    whole = window.reach(window.lengths) + np.reshape(output_padding or [0] * rank, rank)
    before, wanted = window.before, whole - window.before - window.after
    if output_shape or auto_pad.startswith("SAME"):
        wanted = np.reshape(output_shape[-rank:], rank) if output_shape else window.lengths * window.strides
        before, _ = _halves(whole - wanted, auto_pad)
    need(min(wanted) > 0, "the pads leave no output")
    grouped = widened(x).reshape(len(x), group, len(w) // group, math.prod(x.shape[2:]))
    y = np.zeros(affordable((len(x), group * w.shape[1], *np.maximum(whole, before + wanted))), grouped.dtype)
    for weights, view in zip(_weights_by_tap(w, group, y.dtype), window.views(y, window.lengths)):
        view += (weights.swapaxes(1, 2) @ grouped).reshape(*y.shape[:2], *x.shape[2:])
    return _with_bias(y[_spatial(before, before + wanted)], bias).astype(x.dtype, copy=False)


def _pooling(x: Array, ceil_mode: int = 0, auto_pad: str = "NOTSET", **attributes: Any) -> tuple[_Window, Array]:
    """The window, and how many places it takes on each axis."""
    window = _Window(x, auto_pad=auto_pad, **attributes)
    need(x.size or not len(x), "only the batch dim may be empty")
    largest_pads = np.maximum(window.before, window.after)
    need(auto_pad != "NOTSET" or all(largest_pads < window.taps), "a pad is as large as the kernel")
    floor, ceil = window.slack // window.strides, -(-window.slack // window.strides)
    if ceil_mode and auto_pad in ("NOTSET", ""):  # No window may start in the padding at the end.
        counts = ceil + (ceil * window.strides < window.lengths + window.before)
    else:
        counts = np.where(window.slack < 0, ceil, floor) + 1
    need(min(counts) >= 0, "the window is much larger than the padded input")
    return window, counts


@kernel("MaxPool")
def max_pool(x: Array, *, storage_order: int = 0, output_count: int, **attributes: Any) -> tuple[Array, ...]:
    window, counts = _pooling(x, **attributes)
    lowest = np.iinfo(x.dtype).min if x.dtype.kind in "iu" else -np.inf
    padded, best = window.padded(x, counts, lowest), np.full((*x.shape[:2], *counts), lowest, x.dtype)
    if output_count == 1:
        for view in window.views(padded, counts):
            np.maximum(best, view, out=best)
        return (best,)
    positions = np.arange(x.size, dtype=np.int64).reshape(x.shape)
    if storage_order:
        positions = positions.reshape(*x.shape[:2], *x.shape[:1:-1]).transpose(0, 1, *range(x.ndim - 1, 1, -1))
    positions, chosen = window.padded(positions, counts, -1), np.full(best.shape, -1, np.int64)
    for view, at in zip(window.views(padded, counts), window.views(positions, counts)):
        better = (view > best) | (chosen < 0)
        best, chosen = np.where(better, view, best), np.where(better, at, chosen)
    return best, chosen


@kernel("AveragePool")
def average_pool(x: Array, *, count_include_pad: int = 0, **attributes: Any) -> Array:
    window, counts = _pooling(x, **attributes)
    counted = window.padded(np.ones((1, 1, *x.shape[2:]), np.float32), counts)
    if count_include_pad:
        counted[_spatial(window.slack + window.spans)] = 1
    sums, members = (sum(window.views(each, counts)) for each in (window.padded(widened(x), counts), counted))
    return np.asarray(sums / np.maximum(members, 1), x.dtype)


@kernel("LpPool")
def lp_pool(x: Array, *, p: float = 2, **attributes: Any) -> Array:
    window, counts = _pooling(x, **attributes)
    return np.asarray(sum(window.views(window.padded(abs(widened(x)) ** p, counts), counts)) ** (1 / p), x.dtype)


def _global_pool(pool: Callable[..., Array], x: Array, **attributes: Any) -> Array:
    need(x.ndim >= 3, "the input has no spatial dim")
    need(x.size or not len(x), "only the batch dim may be empty")
    return np.asarray(pool(widened(x), axis=tuple(range(2, x.ndim)), keepdims=True, **attributes), x.dtype)


kernel("GlobalAveragePool")(partial(_global_pool, np.mean))
kernel("GlobalMaxPool")(partial(_global_pool, partial(np.max, initial=-np.inf)))
kernel("GlobalLpPool")(partial(_global_pool, lambda x, p=2, **how: (abs(x) ** p).sum(**how) ** (1 / p)))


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
