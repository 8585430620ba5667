"""Fourier transforms. A complex tensor has a last axis of 2."""

from __future__ import annotations

from symshape.engine import Op
from symshape.expr import eq, ge, select
from symshape.frontends.openvino.rules.table import rule
from symshape.ir import NotKnown, Tensor
from symshape.shapes import fourier


@rule("DFT", "IDFT", "RDFT", "IRDFT", skips_empty=True)
def transform(op: Op, x: Tensor, axes: Tensor, signal_size: Tensor | None = None) -> Tensor:
    name = op.node.operator.name
    dims = list(x.shape if name == "RDFT" else op.require_rank(x, 2, -1)[:-1])
    listed = op.axes(op.ints(axes), len(dims))
    sizes = (-1,) * len(listed) if signal_size is None else op.ints(signal_size)
    if not listed or len(sizes) != len(listed):
        op.fail("it needs at least one axis, and one signal size for each")
    if name == "IRDFT":
        dims[listed[-1]] = fourier.signal_length(dims[listed[-1]])
    for axis, size in zip(listed, sizes):
        dims[axis] = select(eq(size, -1), dims[axis], size)
    if name == "RDFT":
        if not op.assume(ge(dims[listed[-1]], 1), "the transform of an empty signal is undefined"):
            raise NotKnown("the signal may be empty, and then its transform is undefined")
        dims[listed[-1]] = fourier.bins(dims[listed[-1]], onesided=True)
    return Tensor(x.dtype, op.require_sizes(dims if name == "IRDFT" else (*dims, 2)))


@rule("STFT")
def stft(
    op: Op, signal: Tensor, window: Tensor, size: Tensor, step: Tensor, *, transpose_frames: int = False
) -> Tensor:
    *batch, length = op.require_rank(signal, 1, 2)
    frames, bins = fourier.frames(op, length, op.scalar(size), op.scalar(step)), fourier.bins(op.scalar(size), True)
    return Tensor(signal.dtype, (*batch, *((bins, frames) if transpose_frames else (frames, bins)), 2))


@rule("ISTFT", skips_empty=True)
def inverse_stft(
    op: Op, x: Tensor, window: Tensor, size: Tensor, step: Tensor, length: Tensor | None = None, *, center: int = False
) -> Tensor:
    *batch, _, frames, _ = op.require_rank(x, 3, 4)
    overhang = op.scalar(size) % 2 if center else op.scalar(size)
    samples = (frames - 1) * op.scalar(step) + overhang if length is None else op.scalar(length)
    return Tensor(x.dtype, op.require_sizes((*batch, samples)))
