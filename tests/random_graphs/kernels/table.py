"""The kernel table, and the ways in which a run ends early."""

import math

MAX_ELEMENTS = 3000

# A kernel takes the inputs by position and the attributes by name. It gives a tuple for several outputs.
KERNELS = {}


class RunFailed(Exception):
    """The model cannot run on these inputs."""


class NoVerdict(Exception):
    """The run is too large, or its result is undefined or differs between runtimes: it proves nothing."""


class RuntimeDecides(NoVerdict):
    """The spec is not clear about this edge, so onnxruntime's result counts."""


def kernel(*op_types):
    def register(function):
        KERNELS.update(dict.fromkeys(op_types, function))
        return function

    return register


def need(condition):
    if not condition:
        raise RunFailed


def affordable(shape):
    """`shape` as ints, checked before anything of that size is allocated."""
    shape = [int(dim) for dim in shape]
    need(all(dim >= 0 for dim in shape))
    if math.prod(max(dim, 1) for dim in shape) > MAX_ELEMENTS:
        raise NoVerdict
    return shape


def wrap_axis(axis, rank):
    need(-rank <= axis < rank)
    return int(axis) % rank


def wrap_axes(axes, rank):
    wrapped = tuple(wrap_axis(axis, rank) for axis in axes)
    if len(set(wrapped)) < len(wrapped):
        raise RuntimeDecides
    return wrapped


def vector(array):
    """The elements of an operand that the spec wants one-dimensional."""
    if array.ndim != 1:
        raise RuntimeDecides
    return array.tolist()
