"""Checks that onnxruntime makes and onnx.reference leaves out, for the operators that we borrow from it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from symshape.frontends.onnx.runtimes.kernels.table import axis_of, need
from symshape.runtime.interface import Array


def _fits_into(shape: tuple[int, ...], *operands: Array | None) -> None:
    for operand in operands:
        fits = operand is None or np.broadcast_shapes(shape, operand.shape) == shape
        need(fits, "an operand is larger than the input")


def _normalization(x: Array, *parameters: Array | None, axis: int = -1, **_: Any) -> None:
    need(all(x.shape[axis_of(axis, x.ndim) :]), "there is nothing to normalize")
    _fits_into(x.shape, *parameters)


def _instance_normalization(x: Array, scale: Array, bias: Array, **_: Any) -> None:
    need(x.ndim >= 3 and scale.shape == bias.shape == x.shape[1:2], "it needs one scale and one bias a channel")


def _roi_align(x: Array, rois: Array, batch_indices: Array, **_: Any) -> None:
    need(batch_indices.ndim == 1 and rois.shape == (len(batch_indices), 4), "each region needs 4 numbers and an index")


def _qlinear_matmul(*operands: Array) -> None:
    _, a_scale, a_zero, _, b_scale, b_zero, y_scale, y_zero = operands
    need(all(parameter.size for parameter in (a_scale, a_zero, b_scale, b_zero)), "a scale is empty")
    need(y_scale.size == y_zero.size == 1, "the output needs one scale and one zero point")


def _loss(scores: Array, labels: Array, *weights: Array, **_: Any) -> None:
    need(labels.shape == scores.shape[:1] + scores.shape[2:], "it needs one label for each row of scores")


def _no_negative_size(*operands: Array, **_: Any) -> None:
    need((operands[-1] >= 0).all(), "a size is negative")


PRECONDITIONS: dict[str, Callable[..., object]] = {
    "ai.onnx.ml.ArrayFeatureExtractor": lambda x, indices: need(indices.size, "there are no indices"),
    **dict.fromkeys(("AffineGrid", "BlackmanWindow", "HammingWindow", "HannWindow"), _no_negative_size),
    "InstanceNormalization": _instance_normalization,
    "LayerNormalization": _normalization,
    "LpNormalization": lambda x, **_: need(x.ndim, "the input is a scalar"),
    **dict.fromkeys(("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"), _loss),
    "PRelu": lambda x, slope, **_: np.broadcast_shapes(x.shape, slope.shape),
    "QLinearMatMul": _qlinear_matmul,
    "RoiAlign": _roi_align,
    "RMSNormalization": _normalization,
}
