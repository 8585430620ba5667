"""Arithmetic that onnx.reference runs slowly, or without the checks that other runtimes make."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

from symshape.frontends.onnx.runtimes.kernels.table import affordable, axis_of, kernel, need, need_native, widened
from symshape.runtime.interface import Array


@kernel("Erf")
def erf(x: Array) -> Array:
    if x.dtype == np.float64:
        return np.asarray(np.vectorize(math.erf, otypes=[np.float64])(x))
    # Abramowitz and Stegun 7.1.26, which is as exact as float32.
    wide = widened(x)
    t = 1 / (1 + 0.3275911 * abs(wide))
    tail = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))))
    return np.asarray(np.sign(wide) * (1 - tail * np.exp(-wide * wide)), x.dtype)


@kernel("Gelu")
def gelu(x: Array, *, approximate: str = "none") -> Array:
    wide = widened(x)
    if approximate == "tanh":
        gate = np.tanh(math.sqrt(2 / math.pi) * (wide + 0.044715 * wide * wide * wide))
    else:
        gate = erf(np.asarray(wide / math.sqrt(2)))
    return np.asarray(wide * ((1 + gate) / 2), x.dtype)


@kernel("Sigmoid")
def sigmoid(x: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-widened(x))), x.dtype)


@kernel("LeakyRelu")
def leaky_relu(x: Array, *, alpha: float = 0.01) -> Array:
    return np.asarray(np.maximum(x, 0) + alpha * np.minimum(x, 0), x.dtype)


@kernel("MatMul")
def matmul(a: Array, b: Array) -> Array:
    need(a.dtype == b.dtype, "the operands differ in dtype")
    need(a.ndim and b.ndim and a.shape[-1] == b.shape[-min(b.ndim, 2)], "the inner dims differ")
    affordable((*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), *a.shape[-2:-1], *b.shape[1:][-1:]))
    return np.asarray(a @ b if a.dtype.kind in "iu" else widened(a) @ widened(b), a.dtype)


@kernel("Gemm")
def gemm(
    a: Array, b: Array, c: Array | None = None, *, alpha: float = 1, beta: float = 1, transA: int = 0, transB: int = 0
) -> Array:
    need(a.ndim == b.ndim == 2, "A and B are not matrices")
    product = alpha * matmul(a.T if transA else a, b.T if transB else b)
    return np.asarray(product if c is None else product + beta * np.broadcast_to(c, product.shape), a.dtype)


@kernel("Gemm", since=29)
def batched_gemm(*inputs: Array, **attributes: Any) -> Array:
    raise NotImplementedError("onnx.reference has the form that takes any rank")


@kernel("Einsum")
def einsum(*operands: Array, equation: str) -> Array:
    need_native(operands[0].dtype)
    for term, x in zip(equation.replace(" ", "").partition("->")[0].split(","), operands):
        front, _, back = term.partition("...")
        sized = {*zip(front, x.shape), *zip(reversed(back), reversed(x.shape))}
        need(len(sized) == len(dict(sized)), "a diagonal needs equal dims")  # numpy takes a first 0 for any size.
    return np.asarray(np.einsum(equation, *operands, optimize=sum(x.size for x in operands) > 4096))


def _softmax(logarithmic: bool, flattens: bool, x: Array, *, axis: int | None = None) -> Array:
    first = axis_of((1 if flattens else -1) if axis is None else axis, x.ndim)
    axes = tuple(range(first, x.ndim)) if flattens else (first,)
    shifted = widened(x) - widened(x).max(axes, keepdims=True, initial=-np.inf)
    powers = np.exp(shifted)
    total = powers.sum(axes, keepdims=True)
    return np.asarray(shifted - np.log(total) if logarithmic else powers / total, x.dtype)


for _since in (1, 13):
    kernel("Softmax", since=_since)(partial(_softmax, False, _since < 13))
    kernel("LogSoftmax", since=_since)(partial(_softmax, True, _since < 13))


@kernel("BatchNormalization", since=7)
def batch_normalization(
    x: Array,
    scale: Array,
    bias: Array,
    mean: Array,
    variance: Array,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    training_mode: int = 0,
    output_count: int,
) -> tuple[Array, ...]:
    channels = x.shape[1:2] or (1,)
    need(scale.shape == bias.shape == mean.shape == variance.shape == channels, "it needs one parameter a channel")
    used_mean, used_variance, running = mean, variance, []
    if training_mode or output_count > 1:
        others = (0, *range(2, x.ndim))
        used_mean, used_variance = widened(x).mean(others), widened(x).var(others)
        pairs = (mean, used_mean), (variance, used_variance)
        running = [(old * momentum + new * (1 - momentum)).astype(old.dtype) for old, new in pairs]
        running += [new.astype(old.dtype) for old, new in pairs]
    factor = widened(scale) / np.sqrt(widened(used_variance) + epsilon)
    per_channel = (-1, *[1] * (x.ndim - 2))
    y = x * factor.reshape(per_channel) + (bias - used_mean * factor).reshape(per_channel)
    return y.astype(x.dtype), *running
