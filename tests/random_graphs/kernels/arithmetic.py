"""Elementwise operators, reductions and products."""

import functools

import numpy as np
from onnx.helper import tensor_dtype_to_np_dtype

from .table import KERNELS, NoVerdict, RuntimeDecides, affordable, kernel, need, wrap_axes, wrap_axis


def without_overflow(function):
    def run(*operands, **attributes):
        result = function(*operands, **attributes)
        if operands[0].dtype.kind in "iu" and result.size:
            wide = function(*(x.astype(np.float64) for x in operands), **attributes)
            if np.abs(wide - result).max() > 0.5:
                raise NoVerdict
        return result

    return run


def variadic(function):
    return lambda *operands: functools.reduce(function, operands)


KERNELS.update(
    Add=without_overflow(np.add),
    Sub=without_overflow(np.subtract),
    Mul=without_overflow(np.multiply),
    Neg=without_overflow(np.negative),
    Abs=without_overflow(np.abs),
    Min=variadic(np.minimum),
    Max=variadic(np.maximum),
    Sum=variadic(np.add),
    Equal=np.equal,
    Less=np.less,
    LessOrEqual=np.less_equal,
    Greater=np.greater,
    GreaterOrEqual=np.greater_equal,
    And=np.logical_and,
    Or=np.logical_or,
    Xor=np.logical_xor,
    Not=np.logical_not,
    Where=np.where,
    Floor=np.floor,
    Ceil=np.ceil,
    Round=np.rint,
    Sqrt=np.sqrt,
    Sign=np.sign,
    IsNaN=np.isnan,
    IsInf=np.isinf,
    Relu=lambda x: np.maximum(x, x.dtype.type(0)),
    Identity=lambda x: x,
    Constant=lambda value: value,
)


@kernel("Div")
def divide(a, b):
    if a.dtype.kind == "f":
        return a / b
    if not b.all() or ((a == np.iinfo(a.dtype).min) & (b == -1)).any():
        raise NoVerdict
    return (a - np.fmod(a, b)) // b


@kernel("Mod")
def modulo(a, b, fmod=0):
    if not b.all():
        raise NoVerdict
    return np.fmod(a, b) if fmod else np.mod(a, b)


@kernel("Pow")
def power(a, b):
    wide = np.power(a.astype(np.float64), b)
    if a.dtype.kind != "f" and ((b < 0).any() or (np.abs(wide) >= 2**31).any()):
        raise NoVerdict
    return wide.astype(a.dtype)


def convert(x, dtype):
    if x.dtype.kind == "f" and dtype.kind in "iu":
        limits = np.iinfo(dtype)
        if not ((x >= limits.min) & (x < limits.max)).all():
            raise NoVerdict
    return x.astype(dtype)


KERNELS["Cast"] = lambda x, to: convert(x, tensor_dtype_to_np_dtype(to))
KERNELS["CastLike"] = lambda x, like: convert(x, like.dtype)


@kernel("Clip")
def clip(x, low=None, high=None):
    need(all(limit is None or limit.shape in ((), (1,)) for limit in (low, high)))
    x = x if low is None else np.maximum(x, low.reshape(()))
    return x if high is None else np.minimum(x, high.reshape(()))


def ordered(x):
    """Runtimes place NaN differently in an order."""
    if x.dtype.kind == "f" and np.isnan(x).any():
        raise RuntimeDecides
    return x


def limit_of(dtype, end):
    if dtype.kind == "f":
        return np.inf if end == "max" else -np.inf
    return getattr(np.iinfo(dtype), end)


def reduction(function):
    def run(x, axes=None, keepdims=1, noop_with_empty_axes=0):
        if axes is None or not len(axes):
            return x if noop_with_empty_axes else function(x, axis=None, keepdims=bool(keepdims))
        return function(x, axis=wrap_axes(axes, x.ndim), keepdims=bool(keepdims))

    return run


KERNELS.update(
    ReduceSum=reduction(without_overflow(lambda x, **how: x.sum(dtype=x.dtype, **how))),
    ReduceProd=reduction(without_overflow(lambda x, **how: x.prod(dtype=x.dtype, **how))),
    ReduceMax=reduction(lambda x, **how: ordered(x).max(initial=limit_of(x.dtype, "min"), **how)),
    ReduceMin=reduction(lambda x, **how: ordered(x).min(initial=limit_of(x.dtype, "max"), **how)),
)


def position_of(function):
    def run(x, axis=0, keepdims=1):
        if not x.shape[wrap_axis(axis, x.ndim)]:
            raise RuntimeDecides
        return function(ordered(x), axis=axis, keepdims=bool(keepdims))

    return run


KERNELS.update(ArgMax=position_of(np.argmax), ArgMin=position_of(np.argmin))

running_total = without_overflow(lambda x, axis: x.cumsum(axis, dtype=x.dtype))


@kernel("CumSum")
def cumulative_sum(x, axis, exclusive=0, reverse=0):
    axis = wrap_axis(axis.item(), x.ndim)
    x = np.flip(x, axis) if reverse else x
    total = running_total(x, axis=axis)
    if exclusive and x.size:
        total = np.roll(total, 1, axis)
        total.swapaxes(0, axis)[0] = 0
    return np.flip(total, axis) if reverse else total


@kernel("MatMul")
def matmul(a, b):
    need(a.ndim and b.ndim)
    affordable([*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), *a.shape[-2:-1], *b.shape[1:][-1:]])
    return without_overflow(np.matmul)(a, b)


@kernel("Gemm")
def gemm(a, b, c=None, transA=0, transB=0):
    need(a.ndim == b.ndim == 2)
    product = (a.T if transA else a) @ (b.T if transB else b)
    return product if c is None else product + np.broadcast_to(c, product.shape)


@kernel("Einsum")
def einsum(*operands, equation):
    return np.einsum(equation, *operands)
