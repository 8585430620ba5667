"""Gathers, scatters and one-hot encoding."""

import functools

import numpy as np

from .arithmetic import divide
from .table import KERNELS, RuntimeDecides, affordable, kernel, need, wrap_axis

COMBINERS = {
    "Update": lambda old, new: new,
    "Add": KERNELS["Add"],
    "Sub": KERNELS["Sub"],
    "Mul": KERNELS["Mul"],
    "Div": divide,
    "Min": np.minimum,
    "Max": np.maximum,
}


def check_indices(indices, dim):
    need(not indices.size or (-dim <= indices.min() and indices.max() < dim))


@kernel("Gather")
def gather(x, indices, axis=0):
    axis = wrap_axis(axis, x.ndim)
    affordable(x.shape[:axis] + indices.shape + x.shape[axis + 1 :])
    check_indices(indices, x.shape[axis])
    return x[(slice(None),) * axis + (indices,)]


def element_coordinates(x, indices, axis):
    axis = wrap_axis(axis, x.ndim)
    need(indices.ndim == x.ndim and all(indices.shape[d] <= x.shape[d] for d in range(x.ndim) if d != axis))
    check_indices(indices, x.shape[axis])
    coordinates = list(np.indices(indices.shape))
    coordinates[axis] = indices
    return tuple(coordinates)


@kernel("GatherElements")
def gather_elements(x, indices, axis=0):
    return x[element_coordinates(x, indices, axis)]


def tuple_coordinates(x, indices):
    need(indices.ndim and indices.shape[-1] <= x.ndim)
    if not indices.shape[-1]:
        raise RuntimeDecides
    coordinates = tuple(np.moveaxis(indices, -1, 0))
    for column, dim in zip(coordinates, x.shape):
        check_indices(column, dim)
    return coordinates


@kernel("GatherND")
def gather_tuples(x, indices):
    return x[tuple_coordinates(x, indices)]


@kernel("ScatterND")
def scatter_tuples(x, indices, updates):
    coordinates = tuple_coordinates(x, indices)
    need(updates.shape == indices.shape[:-1] + x.shape[indices.shape[-1] :])
    result = x.copy()
    result[coordinates] = updates
    return result


def scatter_elements(combine, x, indices, updates, axis=0):
    need(indices.shape == updates.shape)
    result = x.copy()
    columns = [column.ravel().tolist() for column in element_coordinates(x, indices, int(axis))]
    for position, update in zip(zip(*columns), updates.flat):
        result[position] = combine(result[position], update)
    return result


def scatter_slices(combine, x, indices, updates, axis=0):
    axis = wrap_axis(int(axis), x.ndim)
    need(updates.shape == x.shape[:axis] + indices.shape + x.shape[axis + 1 :])
    check_indices(indices, x.shape[axis])
    result, lead = x.copy(), (slice(None),) * axis
    for position, index in np.ndenumerate(indices):
        result[(*lead, index)] = combine(result[(*lead, index)], updates[lead + position])
    return result


for name, combiner in COMBINERS.items():
    KERNELS[f"symshape.Scatter{name}"] = functools.partial(scatter_slices, combiner)
    KERNELS[f"symshape.ScatterElements{name}"] = functools.partial(scatter_elements, combiner)


@kernel("ScatterElements")
def scatter_elements_with_reduction(x, indices, updates, axis=0, reduction="update"):
    return scatter_elements(COMBINERS[reduction.title()], x, indices, updates, axis)


@kernel("OneHot")
def one_hot(indices, depth, values, axis=-1):
    depth = int(depth.item())
    need(depth > 0)
    affordable([*indices.shape, depth])
    hot = np.where(indices < 0, indices + depth, indices)[..., None] == np.arange(depth)
    return np.moveaxis(values[hot.astype(int)], -1, wrap_axis(axis, hot.ndim))
