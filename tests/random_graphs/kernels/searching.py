"""Operators whose output size is born from data."""

import numpy as np

from .arithmetic import ordered
from .table import NoVerdict, RuntimeDecides, kernel, need, wrap_axis


@kernel("NonZero", "symshape.NonZero")
def nonzero(x, output_type="int64"):
    if not x.ndim:
        raise NoVerdict
    return np.array(x.nonzero(), output_type)


@kernel("Compress")
def compress(x, condition, axis=None):
    if condition.ndim != 1 or not x.ndim:
        raise RuntimeDecides
    x, axis = (x.ravel(), 0) if axis is None else (x, wrap_axis(axis, x.ndim))
    return x.compress(condition[: x.shape[axis]], axis)


@kernel("TopK")
def top_k(x, k, axis=-1, largest=1):
    axis = wrap_axis(axis, x.ndim)
    need(k.shape == (1,) and 0 <= k[0] <= x.shape[axis])
    keys = ordered(x).astype(np.float64)
    order = np.argsort(-keys if largest else keys, axis, kind="stable").take(np.arange(k[0]), axis)
    return np.take_along_axis(x, order, axis), order


@kernel("Unique")
def unique(x, axis=None, sorted=1):
    if axis is not None and not x.size:
        raise RuntimeDecides
    x, axis = (x.ravel(), 0) if axis is None else (x, wrap_axis(axis, x.ndim))
    _, first, inverse, counts = np.unique(ordered(x), True, True, True, axis if x.ndim > 1 else None)
    order = np.arange(len(first)) if sorted else first.argsort()
    return x.take(first[order], axis), first[order], order.argsort()[inverse.ravel()], counts[order]


@kernel("symshape.UniqueConsecutive")
def unique_consecutive(x, axis=1000, return_idx=0, return_counts=0, allow_empty=1):
    need(allow_empty or x.size)
    items, along = (x.ravel(), 0) if axis == 1000 else (x, wrap_axis(axis, x.ndim))
    rows = np.moveaxis(items, along, 0)
    begins = np.ones(len(rows), bool)
    begins[1:] = (rows[1:] != rows[:-1]).any(tuple(range(1, x.ndim if axis != 1000 else 1)))
    groups = begins.cumsum() - 1
    switched_off = np.zeros(0, np.int64)
    return (
        items.compress(begins, along),
        (groups.reshape(x.shape) if axis == 1000 else groups) if return_idx else switched_off,
        np.bincount(groups) if return_counts else switched_off,
    )


def overlap(a, b):
    """Intersection over union of two boxes, each given by opposite corners."""
    (a_low, a_high), (b_low, b_high) = (np.sort(box.reshape(2, 2), 0) for box in (a, b))
    shared = np.maximum(np.minimum(a_high, b_high) - np.maximum(a_low, b_low), 0).prod()
    return shared and shared / ((a_high - a_low).prod() + (b_high - b_low).prod() - shared)


@kernel("NonMaxSuppression")
def suppress(boxes, scores, most=None, overlap_limit=None, score_limit=None):
    need(boxes.ndim == scores.ndim == 3 and boxes.shape == (scores.shape[0], scores.shape[2], 4))
    if not np.isfinite(boxes).all():
        raise NoVerdict
    most = 0 if most is None else most.item()
    selected = []
    for batch, label in np.ndindex(scores.shape[:2]):
        kept = []
        for box in np.argsort(-ordered(scores[batch, label]), kind="stable"):
            if len(kept) >= most or (score_limit is not None and scores[batch, label, box] <= score_limit):
                break
            if all(overlap(boxes[batch, box], boxes[batch, other]) <= (overlap_limit or 0) for other in kept):
                kept.append(box)
        selected += [(batch, label, box) for box in kept]
    return np.array(selected, np.int64).reshape(-1, 3)
