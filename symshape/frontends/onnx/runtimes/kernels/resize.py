"""Resize and Upsample, one axis at a time. Sizes are computed in float32, as onnxruntime does."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from symshape.frontends.onnx.runtimes.kernels.table import affordable, axes_of, ints, kernel, need, widened
from symshape.runtime.interface import Array


@dataclass(frozen=True)
class _Sampler:
    mode: str = "nearest"
    coordinate_transformation_mode: str = "half_pixel"
    nearest_mode: str = "round_prefer_floor"
    cubic_coeff_a: float = -0.75
    exclude_outside: int = 0
    antialias: int = 0
    extrapolation_value: float = 0

    def resample(self, x: Array, axis: int, count: int, scale: float, crop: tuple[float, float]) -> Array:
        length = x.shape[axis]
        at = self._coordinates(length, count, scale, crop)
        along_axis = (count, *[1] * (x.ndim - axis - 1))
        if self.mode == "nearest":
            y = x.take(self._nearest(at).astype(np.int64), axis, mode="clip")
        else:
            taps, weights = self._weights(at, length, scale)
            y = np.asarray(
                sum(x.take(tap, axis, mode="clip") * w.reshape(along_axis) for tap, w in zip(taps.T, weights.T)),
                x.dtype,
            )
        if self.coordinate_transformation_mode == "tf_crop_and_resize":
            y = np.where(((at < 0) | (at > length - 1)).reshape(along_axis), np.nan, y)
        return y

    def _coordinates(self, length: int, count: int, scale: float, crop: tuple[float, float]) -> Array:
        """Where on the input's axis each output element lies."""
        positions, exact = np.arange(count, dtype=np.float32), length * scale
        centred = (positions + 0.5) / scale - 0.5
        match self.coordinate_transformation_mode:
            case "half_pixel":
                return centred
            case "half_pixel_symmetric":
                return centred + length / 2 * (1 - count / exact)
            case "pytorch_half_pixel":
                return centred if count > 1 else positions
            case "tf_half_pixel_for_nn":
                return centred + 0.5
            case "asymmetric":
                return positions / scale
            case "align_corners":
                return positions * (length - 1) / max(count - 1, 1)
            case "tf_crop_and_resize":
                return (np.linspace(*crop, count) if count > 1 else np.full(count, sum(crop) / 2)) * (length - 1)
        raise ValueError(f"there is no coordinate_transformation_mode {self.coordinate_transformation_mode!r}")

    def _nearest(self, at: Array) -> Array:
        roundings = {"round_prefer_floor": np.ceil(at - 0.5), "round_prefer_ceil": np.floor(at + 0.5)}
        return np.asarray((roundings | {"floor": np.floor(at), "ceil": np.ceil(at)})[self.nearest_mode])

    def _weights(self, at: Array, length: int, scale: float) -> tuple[Array, Array]:
        squeeze = min(scale, 1) if self.antialias else 1
        radius = math.ceil((2 if self.mode == "cubic" else 1) / squeeze)
        taps = np.floor(at).astype(np.int64)[:, None] + np.arange(1 - radius, radius + 1)
        d, a = abs(taps - at[:, None]) * squeeze, self.cubic_coeff_a
        if self.mode == "cubic":
            weights = np.where(d <= 1, ((a + 2) * d - a - 3) * d * d + 1, a * (((d - 5) * d + 8) * d - 4) * (d < 2))
        else:
            weights = np.maximum(1 - d, 0)
        if self.exclude_outside:
            weights = weights * ((taps >= 0) & (taps < length))
        return taps, (weights / weights.sum(1, keepdims=True)).astype(np.float32)


@kernel("Resize", since=11)
def resize(
    x: Array,
    roi: Array | None = None,
    scales: Array | None = None,
    sizes: Array | None = None,
    *,
    axes: Sequence[int] = (),
    keep_aspect_ratio_policy: str = "stretch",
    **attributes: Any,
) -> Array:
    sampler, resized = _Sampler(**attributes), axes_of(axes or range(x.ndim), x.ndim)
    given = [operand for operand in (scales, sizes) if operand is not None and operand.size]
    need(len(given) == 1 and given[0].shape == (len(resized),), "it needs scales or sizes, with one for each axis")
    lengths = np.array([x.shape[axis] for axis in resized], np.float32)
    if given[0] is scales:
        factors = given[0].astype(np.float32)
        need((factors > 0).all(), "a scale is not positive")
        counts = ints(factors * lengths)
    else:
        counts = ints(given[0])
        factors = np.where(lengths > 0, given[0].astype(np.float32) / lengths, np.float32(1))
        need(all(bool(count) == bool(length) for count, length in zip(counts, lengths)), "only 0 resizes to or from 0")
        if keep_aspect_ratio_policy != "stretch":
            factors[:] = factors.min() if keep_aspect_ratio_policy == "not_larger" else factors.max()
            counts = ints(np.floor((factors * lengths).astype(np.float64) + 0.5))
    shape = affordable(dict(zip(resized, counts)).get(axis, dim) for axis, dim in enumerate(x.shape))
    if 0 in shape:
        return np.zeros(shape, x.dtype)
    crops = sampler.coordinate_transformation_mode == "tf_crop_and_resize"
    if shape == x.shape and not crops:
        return x  # As onnxruntime does, even where a scale is not 1.
    regions = roi.reshape(2, len(resized)).T.tolist() if crops and roi is not None else [(0, 1)] * len(resized)
    y = x if sampler.mode == "nearest" and not crops else widened(x)
    for axis, count, factor, (start, end) in zip(resized, counts, factors.tolist(), regions):
        if factor != 1 or (start, end) != (0, 1):
            y = sampler.resample(y, axis, count, factor, (start, end))
    return (np.nan_to_num(y, nan=sampler.extrapolation_value) if crops else y).astype(x.dtype, copy=False)


@kernel("Resize", since=10)
@kernel("Upsample", since=7)
def upsample(x: Array, scales: Array | Sequence[float], *, mode: str = "nearest") -> Array:
    factors = np.asarray(scales, np.float32)
    return resize(x, None, factors, mode=mode, coordinate_transformation_mode="asymmetric", nearest_mode="floor")
