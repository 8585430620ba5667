"""Elementwise operators on numpy's own dtypes. Integers wrap, and NaN goes where onnxruntime takes it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce

import numpy as np
from onnx.helper import tensor_dtype_to_np_dtype

from symshape.frontends.onnx.runtimes.kernels.table import kernel, need, need_native
from symshape.runtime import undefined
from symshape.runtime.interface import Array, UndefinedError

_UNARY: dict[str, Callable[[Array], Array]] = {
    "Abs": np.abs,
    "BitwiseNot": np.invert,
    "Ceil": np.ceil,
    "Exp": np.exp,
    "Floor": np.floor,
    "IsInf": np.isinf,
    "IsNaN": np.isnan,
    "Log": np.log,
    "Neg": np.negative,
    "Not": np.logical_not,
    "Relu": lambda x: np.maximum(x, x.dtype.type(0)),
    "Round": np.rint,
    "Sign": np.sign,
    "Sqrt": np.sqrt,
    "Tanh": np.tanh,
}
_BROADCASTING: dict[str, Callable[[Array, Array], Array]] = {
    "Add": np.add,
    "And": np.logical_and,
    "BitwiseAnd": np.bitwise_and,
    "BitwiseOr": np.bitwise_or,
    "BitwiseXor": np.bitwise_xor,
    "Equal": np.equal,
    "Greater": np.greater,
    "GreaterOrEqual": np.greater_equal,
    "Less": np.less,
    "LessOrEqual": np.less_equal,
    "Max": np.maximum,
    "Min": np.minimum,
    "Mul": np.multiply,
    "Or": np.logical_or,
    "Sub": np.subtract,
    "Sum": np.add,
    "Xor": np.logical_xor,
}


def _unary(function: Callable[[Array], Array], x: Array) -> Array:
    need_native(x.dtype)
    return function(x)


def _broadcasting(function: Callable[[Array, Array], Array], first: Array, *others: Array) -> Array:
    need_native(first.dtype)
    for other in others:
        need(other.dtype == first.dtype, "the operands differ in dtype")
    return reduce(function, others, first)


for _name, _of_one in _UNARY.items():
    kernel(_name)(partial(_unary, _of_one))
for _name, _of_two in _BROADCASTING.items():
    kernel(_name, since=7)(partial(_broadcasting, _of_two))


def _need_divisor(b: Array) -> None:
    if why := undefined.in_division(b):
        raise UndefinedError("", "", why)


@kernel("Div", since=7)
def div(a: Array, b: Array) -> Array:
    need(a.dtype == b.dtype, "the operands differ in dtype")
    _need_divisor(b)
    return np.asarray((a - np.fmod(a, b)) // b if a.dtype.kind in "iu" else a / b, a.dtype)


@kernel("Mod")
def mod(a: Array, b: Array, *, fmod: int = 0) -> Array:
    need(a.dtype == b.dtype, "the operands differ in dtype")
    _need_divisor(b)
    return np.asarray(np.fmod(a, b) if fmod else np.mod(a, b), a.dtype)


@kernel("Pow", since=7)
def power(base: Array, exponent: Array) -> Array:
    need_native(base.dtype, exponent.dtype)
    if base.dtype.kind in "iu" and exponent.dtype.kind in "iu" and (exponent >= 0).all():
        return np.asarray(np.power(base, exponent.astype(base.dtype)))
    wide = np.float64 if base.dtype.kind in "iu" else base.dtype
    return np.asarray(np.power(base.astype(wide, copy=False), exponent.astype(wide))).astype(base.dtype, copy=False)


@kernel("BitShift")
def bit_shift(x: Array, amount: Array, *, direction: str) -> Array:
    return _broadcasting(np.left_shift if direction == "LEFT" else np.right_shift, x, amount)


@kernel("Where")
def where(condition: Array, x: Array, y: Array) -> Array:
    need_native(x.dtype)
    need(x.dtype == y.dtype, "the operands differ in dtype")
    return np.where(condition, x, y)


@kernel("Clip", since=11)
def clip(x: Array, low: Array | None = None, high: Array | None = None) -> Array:
    """A bound that is NaN clips nothing. One that is left out is the largest finite number."""
    need_native(x.dtype)
    if x.dtype.kind == "f":
        largest = np.asarray(np.finfo(x.dtype).max)
        low, high = -largest if low is None else low, largest if high is None else high
    for bound, is_beyond in ((low, np.less), (high, np.greater)):
        if bound is not None:
            need(bound.size == 1, "a bound is not a scalar")
            x = np.where(is_beyond(x, bound.reshape(())), bound.reshape(()).astype(x.dtype), x)
    return x


@kernel("Cast", since=6)
def cast(x: Array, *, to: int) -> Array:
    dtype = np.dtype(tensor_dtype_to_np_dtype(to))
    need_native(x.dtype, dtype)
    return x.astype(dtype)


@kernel("CastLike")
def cast_like(x: Array, like: Array) -> Array:
    need_native(x.dtype, like.dtype)
    return x.astype(like.dtype)
