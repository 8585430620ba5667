"""Sequences (lists), optionals (the content, or None) and maps (dicts)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from symshape.frontends.onnx.runtimes.kernels.layout import pieces
from symshape.frontends.onnx.runtimes.kernels.table import axis_of, ints, kernel, need, scalar
from symshape.runtime.interface import Array, Value


@kernel("SequenceEmpty")
@kernel("SequenceConstruct")
def sequence_construct(*tensors: Array, dtype: int = 1) -> list[Array]:
    return list(tensors)


@kernel("SequenceLength")
def sequence_length(sequence: list[Array]) -> Array:
    return np.array(len(sequence), np.int64)


@kernel("SequenceInsert")
def sequence_insert(sequence: list[Array], tensor: Array, position: Array | None = None) -> list[Array]:
    at = len(sequence) if position is None else scalar(position)
    need(abs(at) <= len(sequence), f"position {at} is outside a sequence of {len(sequence)}")
    need(not sequence or sequence[0].dtype == tensor.dtype, "the tensor's dtype is not the sequence's")
    return [*sequence[:at], tensor, *sequence[at:]]


@kernel("SequenceAt")
def sequence_at(sequence: list[Array], position: Array) -> Array:
    return sequence[int(scalar(position))]


@kernel("SequenceErase")
def sequence_erase(sequence: list[Array], position: Array | None = None) -> list[Array]:
    rest = list(sequence)
    del rest[-1 if position is None else scalar(position)]
    return rest


@kernel("SplitToSequence")
def split_to_sequence(x: Array, split: Array | None = None, *, axis: int = 0, keepdims: int = 1) -> list[Array]:
    length = x.shape[axis_of(axis, x.ndim)]
    if split is None or not split.size:  # onnxruntime reads an empty list as no list.
        return [
            piece if keepdims or split is not None else piece.squeeze(axis) for piece in pieces(x, [1] * length, axis)
        ]
    if split.ndim:
        return pieces(x, ints(split), axis)
    chunk = scalar(split)
    need(chunk > 0, "the chunk length is not positive")
    return pieces(x, [min(chunk, length - start) for start in range(0, length, chunk)], axis)


@kernel("ConcatFromSequence")
def concat_from_sequence(sequence: list[Array], *, axis: int, new_axis: int = 0) -> Array:
    return np.stack(sequence, axis) if new_axis else np.concatenate(sequence, axis)


@kernel("OptionalHasElement")
def optional_has_element(x: Value = None) -> Array:
    return np.array(x is not None)


@kernel("OptionalGetElement")
def optional_get_element(x: Value) -> Value:
    need(x is not None, "the optional is empty")
    return x


@kernel("ZipMap", domain="ai.onnx.ml")
def zip_map(
    x: Array, *, classlabels_int64s: Sequence[int] = (), classlabels_strings: Sequence[str] = ()
) -> list[dict[Any, float]]:
    labels: Sequence[Any] = classlabels_int64s or classlabels_strings
    need(x.ndim in (1, 2) and x.shape[-1] == len(labels), "it needs one column for each label")
    return [dict(zip(labels, row)) for row in np.atleast_2d(x).tolist()]
