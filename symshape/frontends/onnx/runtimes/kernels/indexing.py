"""Operators that gather, scatter or select elements."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from symshape.frontends.onnx.runtimes.kernels.elementwise import div
from symshape.frontends.onnx.runtimes.kernels.table import affordable, axis_of, kernel, need, scalar, wrapped
from symshape.runtime.interface import Array

# How an update is combined with the element that is there; None overwrites it.
_REDUCTIONS = {"none": None, "add": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum}


def _combiner(reduction: str) -> np.ufunc | None:
    if reduction not in _REDUCTIONS:
        raise NotImplementedError(f"the reduction {reduction!r}")
    return _REDUCTIONS[reduction]


def combined(data: Array, targets: Array, updates: Array, combiner: np.ufunc | None) -> Array:
    """`data` with each update combined, in order, into the element at the same place in `targets`, a flat index."""
    need(updates.shape == targets.shape, f"updates should have the shape {list(targets.shape)}")
    need(updates.dtype == data.dtype or data.dtype.kind in "OU", "data and updates differ in dtype")
    result, targets, updates = data.flatten(), targets.reshape(-1), updates.reshape(-1)
    if combiner is None:
        # numpy does not promise which of two writes to one place wins.
        places, last = np.unique(targets[::-1], return_index=True)
        result[places] = updates[::-1][last]
    elif combiner is np.divide and data.dtype.kind in "iu":
        for target, update in zip(targets, updates):
            result[target] = div(result[target], update)
    else:
        combiner.at(result, targets, updates)
    return result.reshape(data.shape)


def flat_positions(data: Array) -> Array:
    return np.arange(data.size).reshape(data.shape)


@kernel("Gather")
def gather(data: Array, indices: Array, *, axis: int = 0) -> Array:
    axis = axis_of(axis, data.ndim)
    affordable(data.shape[:axis] + indices.shape + data.shape[axis + 1 :])
    return np.asarray(data.take(wrapped(indices, data.shape[axis]), axis), data.dtype)


@kernel("GatherElements")
def gather_elements(data: Array, indices: Array, *, axis: int = 0) -> Array:
    """The element of `data` that each index points to along `axis`. Unlike take_along_axis, it never broadcasts."""
    need(indices.ndim == data.ndim, "data and indices differ in rank")
    axis = axis_of(axis, data.ndim)
    fits = all(mine <= limit for d, (mine, limit) in enumerate(zip(indices.shape, data.shape)) if d != axis)
    need(fits, "off the axis, indices is larger than data")
    coordinates: list[Any] = list(np.indices(indices.shape, sparse=True))
    coordinates[axis] = wrapped(indices, data.shape[axis])
    return np.asarray(data[tuple(coordinates)])


@kernel("GatherND")
def gather_nd(data: Array, indices: Array, *, batch_dims: int = 0) -> Array:
    need(batch_dims < min(data.ndim, indices.ndim), "batch_dims leaves no dim to index")
    need(data.shape[:batch_dims] == indices.shape[:batch_dims], "data and indices differ in their batch dims")
    indexed = batch_dims + indices.shape[-1]
    need(indexed <= data.ndim, "an index has more coordinates than data has dims")
    rows = np.zeros(indices.shape[:-1], np.int64)
    batch = np.indices(rows.shape, sparse=True)
    for axis, length in enumerate(data.shape[:indexed]):
        rows = rows * length + (batch[axis] if axis < batch_dims else wrapped(indices[..., axis - batch_dims], length))
    return np.asarray(data.reshape(math.prod(data.shape[:indexed]), *data.shape[indexed:]).take(rows, 0), data.dtype)


@kernel("ScatterND")
def scatter_nd(data: Array, indices: Array, updates: Array, *, reduction: str = "none") -> Array:
    return combined(data, gather_nd(flat_positions(data), indices), updates, _combiner(reduction))


@kernel("Scatter")
@kernel("ScatterElements")
def scatter_elements(data: Array, indices: Array, updates: Array, *, axis: int = 0, reduction: str = "none") -> Array:
    return combined(data, gather_elements(flat_positions(data), indices, axis=axis), updates, _combiner(reduction))


@kernel("Compress")
def compress(x: Array, condition: Array, *, axis: int | None = None) -> Array:
    source, axis = (x.reshape(-1), 0) if axis is None else (x, axis_of(axis, x.ndim))
    return source.take(np.flatnonzero(condition.reshape(-1)[: source.shape[axis]]), axis)


@kernel("StringNormalizer")
def string_normalizer(
    x: Array, *, case_change_action: str = "NONE", is_case_sensitive: int = 0, locale: str = "", stopwords: Any = ()
) -> Array:
    """onnx.reference's drops empty strings too, and sets the locale of the whole process."""
    need(x.ndim and x.shape[:-1] in ((), (1,)), "the input is not one row")
    cases: dict[str, Callable[[str], str]] = {"NONE": str, "LOWER": str.lower, "UPPER": str.upper}
    compared = cases["NONE" if is_case_sensitive else "LOWER"]
    stops = set(map(compared, stopwords))
    kept = [cases[case_change_action](word) for word in x.ravel().tolist() if compared(word) not in stops]
    return np.array(kept or [""], object).reshape(*x.shape[:-1], -1)


@kernel("TopK")
def top_k(x: Array, k: Array | int, *, axis: int = -1, largest: int = 1, sorted: int = 1) -> tuple[Array, Array]:
    axis, count = axis_of(axis, x.ndim), scalar(k)
    length = x.shape[axis]
    need(0 <= count <= length, f"k = {count} is outside [0, {length}]")
    if largest:  # Sorted backwards, so that of equal elements the first still comes first.
        order = length - 1 - np.flip(np.argsort(np.flip(x, axis), axis, kind="stable"), axis)
    else:
        order = np.argsort(x, axis, kind="stable")
    indices = order.take(np.arange(count), axis).astype(np.int64)
    return np.take_along_axis(x, indices, axis), indices


@kernel("Unique")
def unique(x: Array, *, axis: int | None = None, sorted: int = 1) -> tuple[Array, Array, Array, Array]:
    source, axis = (x.reshape(-1), 0) if axis is None else (x, axis_of(axis, x.ndim))
    slices = np.moveaxis(source, axis, 0)
    # Ranks stand in for the elements: numpy cannot compare slices of strings, nor empty ones.
    ranks = np.unique(slices, return_inverse=True)[1].reshape(len(slices), math.prod(slices.shape[1:]))
    keys = ranks if ranks.shape[1] else np.zeros((len(slices), 1), np.int64)
    _, first, inverse, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True, axis=0)
    if not sorted:
        order = np.argsort(first)
        first, inverse, counts = first[order], np.argsort(order)[inverse], counts[order]
    return (
        source.take(first, axis),
        first.astype(np.int64),
        inverse.reshape(-1).astype(np.int64),
        counts.astype(np.int64),
    )


@kernel("OneHot")
def one_hot(indices: Array, depth: Array, values: Array, *, axis: int = -1) -> Array:
    classes, axis = int(scalar(depth)), axis_of(axis, indices.ndim + 1)
    need(classes > 0 and values.shape == (2,), "it needs a positive depth and two values")
    affordable((*indices.shape, classes))
    chosen = indices.astype(np.int64)[..., None]
    is_hot = np.where(chosen < 0, chosen + classes, chosen) == np.arange(classes)
    return np.moveaxis(np.where(is_hot, values[1:], values[:1]), -1, axis)


@kernel("NonMaxSuppression")
def non_max_suppression(
    boxes: Array,
    scores: Array,
    max_output_boxes_per_class: Array | None = None,
    iou_threshold: Array | None = None,
    score_threshold: Array | None = None,
    *,
    center_point_box: int = 0,
) -> Array:
    need(scores.ndim == 3 and boxes.shape == (scores.shape[0], scores.shape[2], 4), "boxes and scores do not match")
    most = 0 if max_output_boxes_per_class is None else scalar(max_output_boxes_per_class)
    overlap_limit = 0 if iou_threshold is None else scalar(iou_threshold)
    need(0 <= overlap_limit <= 1, "iou_threshold is outside [0, 1]")
    first, second = boxes[..., :2], boxes[..., 2:]
    if center_point_box:
        first, second = first - second / 2, first + second / 2
    lows, highs = np.minimum(first, second), np.maximum(first, second)
    selected = []
    for batch, label in np.ndindex(*scores.shape[:2]):
        low, high, score = lows[batch], highs[batch], scores[batch, label]
        area, waiting = (high - low).prod(-1), np.argsort(-score, kind="stable")
        if score_threshold is not None:
            waiting = waiting[score[waiting] > scalar(score_threshold)]
        for _ in range(min(most, len(waiting))):
            if not len(waiting):
                break
            best, waiting = waiting[0], waiting[1:]
            selected.append((batch, label, best))
            shared = (np.minimum(high[best], high[waiting]) - np.maximum(low[best], low[waiting])).clip(0).prod(-1)
            waiting = waiting[~(shared / (area[best] + area[waiting] - shared) > overlap_limit)]
    return np.array(selected, np.int64).reshape(-1, 3)
