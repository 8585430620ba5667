"""Random operators. They draw from one stream for each run, so two calls differ and yet a run can be repeated."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from random import Random
from typing import Any

import numpy as np
from onnx.helper import tensor_dtype_to_np_dtype

from symshape.frontends.onnx.runtimes.kernels.table import affordable, kernel, need, scalar
from symshape.runtime.interface import Array


def _generator(random: Random) -> np.random.Generator:
    return np.random.default_rng(random.getrandbits(64))


def _typed(x: Array, dtype: int | None, like: Array | None) -> Array:
    return np.asarray(x).astype(like.dtype if like is not None and not dtype else tensor_dtype_to_np_dtype(dtype or 1))


def _draw(
    distribution: str,
    like: Array | None = None,
    *,
    shape: Sequence[int] = (),
    dtype: int | None = None,
    low: float = 0,
    high: float = 1,
    mean: float = 0,
    scale: float = 1,
    random: Random,
) -> Array:
    dims, generator = affordable(shape if like is None else like.shape), _generator(random)
    if distribution == "Uniform":
        return _typed(low + (high - low) * generator.random(dims), dtype, like)
    return _typed(mean + scale * generator.standard_normal(dims), dtype, like)


for _distribution in ("Uniform", "Normal"):
    kernel(f"Random{_distribution}")(partial(_draw, _distribution))
    kernel(f"Random{_distribution}Like")(partial(_draw, _distribution))


@kernel("Bernoulli")
def bernoulli(chances: Array, *, dtype: int | None = None, random: Random) -> Array:
    return _typed(_generator(random).random(chances.shape) < chances, dtype, chances)


@kernel("Multinomial")
def multinomial(logits: Array, *, dtype: int = 6, sample_size: int = 1, random: Random) -> Array:
    need(logits.ndim == 2 and logits.size and sample_size > 0, "it needs a matrix of logits, and one sample at least")
    noise = _generator(random).gumbel(size=affordable((len(logits), sample_size, logits.shape[1])))
    return _typed((logits[:, None] + noise).argmax(-1), dtype, None)


@kernel("Dropout", since=12)
def dropout(x: Array, ratio: Any = None, training_mode: Array | None = None, *, random: Random) -> tuple[Array, Array]:
    if training_mode is None or not scalar(training_mode):
        return x, np.ones(x.shape, bool)
    dropped = 0.5 if ratio is None else scalar(ratio)
    need(0 <= dropped < 1, "the ratio is outside [0, 1)")
    kept = np.asarray(_generator(random).random(x.shape) >= dropped)
    return np.asarray(x * kept / (1 - dropped), x.dtype), kept
