"""Convolutions and pools: how many times a window fits along an axis."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from symshape.expr import Dim, Expr, Max, ceildiv, ge, maximum, select
from symshape.ir import Shape
from symshape.shapes.context import Context


class Window(NamedTuple):
    """One spatial axis. `same` pads as much as it takes to cover the input."""

    kernel: Dim
    stride: int = 1
    dilation: int = 1
    before: Dim = 0
    after: Dim = 0
    same: bool = False

    @property
    def reach(self) -> Dim:
        return (self.kernel - 1) * self.dilation + 1


def windows(
    op: Context,
    kernel: Shape,
    strides: Sequence[int] | None = None,
    dilations: Sequence[int] | None = None,
    pads: Sequence[Dim] | None = None,
    *,
    same: bool = False,
) -> list[Window]:
    """One window an axis. `pads` lists all the beginnings, then all the ends."""
    rank = len(kernel)
    strides, dilations, pads = strides or (1,) * rank, dilations or (1,) * rank, pads or (0,) * (2 * rank)
    if not len(strides) == len(dilations) == rank or len(pads) != 2 * rank:
        op.fail(f"a kernel of {rank} axes needs {rank} strides, {rank} dilations and {2 * rank} pads")
    if min((*strides, *dilations), default=1) < 1:
        op.fail("strides and dilations must be positive")
    return [Window(*fields, same) for fields in zip(kernel, strides, dilations, pads[:rank], pads[rank:])]


def convolved(op: Context, dim: Dim, window: Window) -> Dim:
    if window.same:
        op.require(ge(dim, 1), "the kernel must fit in the padded input")
        return ceildiv(dim, window.stride)
    room = dim + (window.before + window.after - window.reach)
    op.require(ge(room, 0), "the kernel must fit in the padded input")
    return _over(room, window.stride) + 1


def pooled(op: Context, dim: Dim, window: Window, *, ceil_mode: bool = False) -> Dim:
    """A window larger than the input divides toward zero, as in onnxruntime; require `room` first if yours fails."""
    stride = window.stride
    if window.same:
        return ceildiv(dim, stride)
    room = op.simplify(dim + (window.before + window.after - window.reach))
    if ceil_mode:
        # A last window that would start in the padding is dropped.
        length = ceildiv(room, stride) + 1
        if op.proves(ge(window.reach - 1, window.after)):
            length = ceildiv(dim + window.before - maximum(window.reach - window.after - stride, 0), stride)
        else:
            length = select(ge((length - 1) * stride, dim + window.before), length - 1, length)
    elif stride == 1 or op.proves(ge(room, 0)):
        length = _over(room, stride) + 1
    elif op.proves(ge(room, 1 - stride)):
        length = maximum(_over(room, stride) + 1, 1)
    else:
        length = select(ge(room, 0), room // stride, ceildiv(room, stride)) + 1
    op.require(ge(length, 0), "the window is far larger than the padded input")
    return length


def deconvolved(op: Context, dim: Dim, window: Window, extra: Dim = 0, *, least: int = 1) -> Dim:
    """The transposed convolution; `extra` is its output padding, and `least` the shortest output that runs."""
    length = dim * window.stride
    if not window.same:
        length += window.reach + extra - window.stride - window.before - window.after
    op.require(ge(length, least), "the output cannot be empty" if least else "the padding cannot exceed the output")
    return length


def _over(dim: Dim, stride: int) -> Dim:
    # max(a, b)//k == max(a//k, b//k), which lets the divisions of a stack of pools merge.
    if isinstance(dim, Expr) and isinstance(top := dim.top, Max) and dim.terms == top.expr.terms:
        return maximum(*[(arg + dim.const) // stride for arg in top.args])
    return dim // stride
