"""Fourier transforms, and the windows and filters that go with them."""

from __future__ import annotations

from symshape.engine import Op
from symshape.expr import Dim, any_of, eq, ge, maximum, minimum
from symshape.frontends.onnx.rules.table import dtype_of, rule, size_from
from symshape.ir import Tensor
from symshape.shapes import creation, fourier


@rule("HannWindow", "HammingWindow", "BlackmanWindow")
def window(op: Op, size: Tensor, *, output_datatype: int = 1) -> Tensor:
    return Tensor(dtype_of(op, output_datatype), (size_from(op, size),))


@rule("MelWeightMatrix")
def mel_weight_matrix(
    op: Op, bands: Tensor, length: Tensor, rate: Tensor, lowest: Tensor, highest: Tensor, *, output_datatype: int = 1
) -> Tensor:
    shape = (fourier.bins(size_from(op, length, "length"), True), size_from(op, bands, "bands"))
    return Tensor(dtype_of(op, output_datatype), shape)


@rule("DFT")
def dft_by_attribute(
    op: Op, x: Tensor, length: Tensor | None = None, *, axis: int = 1, inverse: int = 0, onesided: int = 0
) -> Tensor:
    return dft(op, x, length, creation.scalar(axis), inverse=inverse, onesided=onesided)


@rule("DFT", since=20)
def dft(
    op: Op, x: Tensor, length: Tensor | None = None, axis: Tensor | None = None, *, inverse: int = 0, onesided: int = 0
) -> Tensor:
    along = -2 if axis is None else op.scalar(axis)
    *dims, parts = op.require_rank(x, 2, -1)
    op.require(any_of(eq(parts, 1), eq(parts, 2)), "the last axis holds a real part, or a real and an imaginary one")
    given = None if length is None else size_from(op, length, "length")
    if given is not None:
        op.require(ge(given, 1), "the length must be positive")
    to_real = inverse and onesided

    def transformed(dim: Dim) -> Dim:
        if to_real:
            return maximum(fourier.signal_length(dim), 0) if given is None else given
        return fourier.bins(dim if given is None else given, bool(onesided))

    if isinstance(along, int):
        at = op.axis(along, x.rank)
        if at == len(dims):
            op.fail("the last axis holds the parts of a number, and cannot be transformed")
        dims[at] = transformed(dims[at])
    else:
        ends = [(dim, transformed(dim)) for dim in dims]
        why = "the axis is known only at run time"
        dims = [op.data_size(minimum(*pair), maximum(*pair), why, label=at) for at, pair in enumerate(ends)]
    return Tensor(x.dtype, (*dims, 1 if to_real else 2))


@rule("STFT")
def stft(
    op: Op, x: Tensor, step: Tensor, window: Tensor | None = None, length: Tensor | None = None, *, onesided: int = 1
) -> Tensor:
    batch, samples, *_ = op.require_rank(x, 2, 3)
    if length is not None:
        frame = size_from(op, length, "frame")
        op.expect(window, (frame,), "the window must be as long as a frame")
    else:
        frame = samples if window is None else op.require_rank(window, 1)[0]
    count = fourier.frames(op, samples, frame, size_from(op, step, "step"))
    return Tensor(x.dtype, (batch, count, fourier.bins(frame, bool(onesided)), 2))
