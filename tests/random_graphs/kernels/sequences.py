"""Sequences, held as lists of arrays."""

import numpy as np

from .layout import cut
from .table import KERNELS, RuntimeDecides, kernel, need, wrap_axis

KERNELS.update(
    SequenceEmpty=lambda dtype: [],
    SequenceConstruct=lambda *items: list(items),
    SequenceLength=lambda items: np.int64(len(items)),
    SequenceAt=lambda items, position: items[position.item()],
)


@kernel("SequenceInsert")
def insert(items, item, position=None):
    position = len(items) if position is None else position.item()
    need(-len(items) <= position <= len(items))
    return [*items[:position], item, *items[position:]]


@kernel("SequenceErase")
def erase(items, position=None):
    position = wrap_axis(-1 if position is None else position.item(), len(items))
    return items[:position] + items[position + 1 :]


@kernel("SplitToSequence")
def split_to_sequence(x, split=None, axis=0, keepdims=1):
    axis = wrap_axis(axis, x.ndim)
    dim = x.shape[axis]
    if split is None:
        return [np.asarray(x.take([index] if keepdims else index, axis)) for index in range(dim)]
    if not split.size:
        raise RuntimeDecides
    if split.ndim:
        return cut(x, split.tolist(), axis)
    need(split > 0)
    return [x.take(range(start, min(start + split, dim)), axis) for start in range(0, dim, split)]


@kernel("ConcatFromSequence")
def concat_from_sequence(items, axis, new_axis=0):
    need(items)
    return np.stack(items, axis) if new_axis else np.concatenate(items, axis)
