"""Checks that onnxruntime makes and onnx.reference leaves out, for the operators that we borrow from it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from symshape.concrete.runtimes.interface import Array
from symshape.concrete.runtimes.kernels.table import axis_of, need


def _fits_into(shape: tuple[int, ...], *operands: Array | None) -> None:
    for operand in operands:
        fits = operand is None or np.broadcast_shapes(shape, operand.shape) == shape
        need(fits, "an operand is larger than the input")


def _normalization(x: Array, *parameters: Array | None, axis: int = -1, **_: Any) -> None:
    need(all(x.shape[axis_of(axis, x.ndim) :]), "there is nothing to normalize")
    _fits_into(x.shape, *parameters)


def _instance_normalization(x: Array, scale: Array, bias: Array, **_: Any) -> None:
    need(x.ndim >= 3 and scale.shape == bias.shape == x.shape[1:2], "it needs one scale and one bias a channel")


def _depth_to_space(x: Array, *, blocksize: int, **_: Any) -> None:
    need(x.ndim == 4 and x.shape[1] % blocksize**2 == 0, "the channels do not fill whole blocks")


def _space_to_depth(x: Array, *, blocksize: int, **_: Any) -> None:
    need(x.ndim == 4 and x.shape[2] % blocksize == x.shape[3] % blocksize == 0, "the image is not in whole blocks")


def _least_rank(rank: int) -> Callable[..., None]:
    return lambda x, *_, **__: need(x.ndim >= rank, f"the input's rank is below {rank}")


PRECONDITIONS: dict[str, Callable[..., object]] = {
    "ai.onnx.ml.ArrayFeatureExtractor": lambda x, indices: need(indices.size, "there are no indices"),
    "CumSum": _least_rank(1),
    "DepthToSpace": _depth_to_space,
    "InstanceNormalization": _instance_normalization,
    "LayerNormalization": _normalization,
    "LpNormalization": _least_rank(1),
    "PRelu": lambda x, slope, **_: np.broadcast_shapes(x.shape, slope.shape),
    "RMSNormalization": _normalization,
    "SpaceToDepth": _space_to_depth,
    "Trilu": _least_rank(2),
}
