"""The table of our kernels, and the checks that they share."""

from __future__ import annotations

import inspect
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from random import Random
from typing import Any, TypeAlias, TypeVar

import numpy as np

from symshape.runtime.interface import Array, Kernel

# A list of integers, which is an attribute in older opsets and an input in newer ones.
Ints: TypeAlias = Array | Sequence[int]

# The largest tensor that a kernel will allocate.
MOST_ELEMENTS = 1 << 28
_SET_BY_ONE = {
    "allowzero", "ceil_mode", "interleaved", "is_causal", "keepdims", "largest", "noop_with_empty_axes", "sorted",
    "training_mode",
}  # fmt: skip
_SET_UNLESS_ZERO = {"align_corners", "periodic"}
_KernelT = TypeVar("_KernelT", bound=Kernel)
_TABLE: dict[tuple[str, str], dict[int, tuple[Kernel, set[str]]]] = defaultdict(dict)


def kernel(op_type: str, *, domain: str = "", since: int = 1) -> Callable[[_KernelT], _KernelT]:
    """Registers a kernel. One with a parameter `output_count` is told how many outputs its node has.

    One with a parameter `random` is given the run's source of random numbers.
    A kernel that raises NotImplementedError leaves its node to onnx.reference or onnxruntime.
    """

    def register(function: _KernelT) -> _KernelT:
        _TABLE[domain, op_type][since] = function, set(inspect.signature(function).parameters)
        return function

    return register


def plain_flags(domain: str, op_type: str, attributes: Mapping[str, Any]) -> dict[str, int]:
    """The flags such as `keepdims=2`, each as the 0 or 1 that onnxruntime takes it for."""
    return {
        name: int(name in _SET_UNLESS_ZERO or op_type == "SplitToSequence")
        for name, value in attributes.items()
        if not domain and (name in _SET_BY_ONE or name in _SET_UNLESS_ZERO) and value not in (0, 1)
    }


def own_kernel(
    domain: str, op_type: str, opset: int, attributes: Mapping[str, Any], outputs: int, random: Random | None = None
) -> Kernel | None:
    """Our kernel with `attributes` bound; None if there is none, or if ONNX has an attribute that it lacks."""
    versions = _TABLE.get((domain, op_type), {})
    since = max((version for version in versions if version <= opset), default=None)
    if since is None:
        return None
    function, parameters = versions[since]
    if domain != "symshape" and "attributes" not in parameters and not parameters.issuperset(attributes):
        return None
    attributes = {**attributes, **plain_flags(domain, op_type, attributes)}
    offered = {"output_count": outputs, "random": random}
    return partial(function, **attributes, **{name: offered[name] for name in parameters.intersection(offered)})


def need(condition: object, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)


def need_native(*dtypes: np.dtype[Any]) -> None:
    """Strings and the narrow types of `ml_dtypes` are left to onnx.reference."""
    for dtype in dtypes:
        if dtype.kind not in "biuf" or dtype.isbuiltin == 2:
            raise NotImplementedError(f"the dtype {dtype}")


def affordable(shape: Iterable[int]) -> tuple[int, ...]:
    """`shape`, which a kernel is about to allocate."""
    dims = tuple(map(int, shape))
    need(min(dims, default=0) >= 0, f"the shape {list(dims)} has a negative dim")
    if math.prod(dims) > MOST_ELEMENTS:
        raise MemoryError(f"a tensor of shape {list(dims)} is too large to execute")
    return dims


def ints(values: Ints) -> list[int]:
    return [int(value) for value in np.asarray(values).ravel().tolist()]


def scalar(value: Any) -> Any:
    need(np.size(value) == 1, f"it needs one element, not {np.size(value)}")
    return np.asarray(value).item()


def axis_of(axis: int, rank: int) -> int:
    need(-rank <= axis < rank, f"axis {axis} is outside [{-rank}, {rank - 1}]")
    return axis % rank


def axes_of(axes: Ints, rank: int) -> list[int]:
    normal = [axis_of(axis, rank) for axis in ints(axes)]
    need(len(set(normal)) == len(normal), "an axis is repeated")
    return normal


def wrapped(indices: Array, length: int) -> Array:
    """`indices` into an axis of `length`, with negative ones counted from its end."""
    need(indices.dtype.kind in "iu", "the indices are not integers")
    if indices.size:
        low, high = int(indices.min()), int(indices.max())
        need(-length <= low and high < length, f"index {high if high >= length else low} is outside a dim of {length}")
    signed = indices.astype(np.int64)
    return np.where(signed < 0, signed + length, signed)


def widened(x: Array) -> Array:
    """`x` in a float type that numpy computes with quickly."""
    return x if x.dtype == np.float64 else x.astype(np.float32, copy=False)
