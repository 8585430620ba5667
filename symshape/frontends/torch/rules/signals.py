"""Fourier transforms."""

from __future__ import annotations

from symshape.engine import Ints, Op
from symshape.expr import Dim, all_of, eq, ge, lt, select
from symshape.frontends.torch.rules.arguments import DType
from symshape.frontends.torch.rules.promotion import common_type, complex_of, real, shared_type
from symshape.frontends.torch.rules.table import name_of, rule
from symshape.ir import Shape, Tensor
from symshape.shapes import fourier


@rule(*[f"fft_{kind}{axes}" for kind in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft") for axes in ("", "2", "n")])
def transform(op: Op, x: Tensor, /, n: Shape | None = None, s: Shape | None = None, dim: Ints | None = None) -> Tensor:
    name, lengths = name_of(op), n or s or ()
    count = {"t": 1, "2": 2}.get(name[-1], len(lengths) or x.rank)
    axes, shape = op.axes(range(-count, 0) if dim is None else dim, x.rank), list(x.shape)
    to_real, from_real = name.startswith(("fft_irfft", "fft_hfft")), name.startswith(("fft_rfft", "fft_ihfft"))
    if to_real:
        shape[axes[-1]] = fourier.signal_length(shape[axes[-1]])
    for axis, length in zip(axes, lengths):
        shape[axis] = op.simplify(select(eq(length, -1), shape[axis], length))
    op.require(all_of(*[ge(shape[axis], 1) for axis in axes]), "a signal cannot be empty")
    if from_real:
        shape[axes[-1]] = fourier.bins(shape[axes[-1]], True)
    return Tensor(real(complex_of(x.dtype)) if to_real else complex_of(x.dtype), tuple(shape))


@rule("_fft_r2c", "_fft_c2r", "_fft_c2c")
def raw_transform(op: Op, x: Tensor, dim: Ints, /, onesided: bool = False, last_dim_size: Dim | None = None) -> Tensor:
    shape = list(x.shape)
    for axis in op.axes(dim[-1:], x.rank):
        shape[axis] = fourier.bins(shape[axis], onesided) if last_dim_size is None else last_dim_size
    return Tensor(complex_of(x.dtype) if last_dim_size is None else real(x.dtype), op.require_sizes(shape))


@rule("fft_fftfreq", "fft_rfftfreq")
def frequencies(op: Op, length: Dim, /, dtype: DType | None = None) -> Tensor:
    if name_of(op) == "fft_rfftfreq":  # torch halves toward zero.
        length = fourier.bins(op.simplify(select(ge(length, 0), length, length + 1)), True)
    return Tensor(dtype or "float32", op.require_sizes([length]))


@rule("stft")
def short_time_transform(
    op: Op,
    x: Tensor,
    frame: int,
    /,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = False,
    pad_mode: str = "reflect",
    onesided: bool | None = None,
    return_complex: bool | None = None,
    align_to_window: bool | None = None,
) -> Tensor:
    *batch, length = op.require_rank(x, 1, 2)
    is_complex = any(each is not None and real(each.dtype) != each.dtype for each in (x, window))
    if center:
        op.require(
            pad_mode != "reflect" or lt(frame // 2, length), "reflect padding cannot be wider than what it copies"
        )
        length += frame // 2 * 2
    op.require(ge(length, frame), "a frame must fit in the signal")
    reach = win_length if align_to_window and not center and win_length is not None else frame
    dtype = common_type([x, window or x])
    count = fourier.frames(op, length, reach, frame // 4 if hop_length is None else hop_length)
    shape = (*batch, fourier.bins(frame, not is_complex if onesided is None else onesided), count)
    if is_complex if return_complex is None else return_complex:
        return Tensor(complex_of(dtype), shape)
    return Tensor(real(dtype), (*shape, 2))


@rule("istft")
def inverse_short_time_transform(
    op: Op,
    x: Tensor,
    frame: int,
    /,
    hop_length: int | None,
    window: Tensor | None,
    center: bool,
    length: Dim | None,
    return_complex: bool,
) -> Tensor:
    *batch, _, count = op.require_rank(x, 2, 3)
    op.require(ge(count, 1), "there must be at least one frame")
    if length is None:
        length = (frame % 2 if center else frame) + (frame // 4 if hop_length is None else hop_length) * (count - 1)
    else:
        op.rely_on(ge(length, 0), "torch may read a negative length as a slice's end")
    dtype = shared_type(op, *[Tensor(real(each.dtype), None) for each in (x, window or x)])
    return Tensor(complex_of(dtype) if return_complex else dtype, op.require_sizes([*batch, length]))
