"""Convolutions, pools and resizing."""

from __future__ import annotations

from typing import Any

from symshape.engine import Floats, Ints, Op, forwards_to
from symshape.expr import Dim, all_of, any_of, ceildiv, eq, ge, maximum
from symshape.frontends.onnx.rules.table import rule
from symshape.ir import Batch, Element, NotKnown, Shape, Tensor
from symshape.shapes import estimates, resize, windows

_POLICIES = ("stretch", "not_larger", "not_smaller")
_UNDILATED_PADDING = "with auto_pad=SAME onnxruntime pads as if there were no dilation, and gives less than the spec"
_NO_NEGATIVE_PADDING = "with auto_pad=SAME and a kernel shorter than the stride, onnxruntime gives less than the spec"


def _windows(
    op: Op, kernel: Shape, *, auto_pad: str = "NOTSET", dilations: Ints = (), pads: Ints = (), strides: Ints = ()
) -> list[windows.Window]:
    mode = op.choice("auto_pad", auto_pad or "NOTSET", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
    return windows.windows(op, kernel, strides, dilations, () if mode == "VALID" else pads, same="SAME" in mode)


@forwards_to(_windows)
def _filter_windows(op: Op, w: Tensor, *, kernel_shape: Ints = (), **window: Any) -> list[windows.Window]:
    kernel = op.require_shape(kernel_shape or w.shape[2:], w.shape[2:], "kernel_shape must match the filters")
    return _windows(op, kernel, **window)


@rule("Conv", batch=Batch())
@forwards_to(_filter_windows)
def conv(op: Op, x: Tensor, w: Tensor, bias: Tensor | None = None, *, group: int = 1, **window: Any) -> Tensor:
    batch, channels, *spatial = op.require_rank(x, 3, -1)
    filters, filter_channels, *_ = op.require_rank(w, x.rank)
    op.require_equal(channels, filter_channels * group, "the input's channels must match the filters'")
    sliding = _filter_windows(op, w, **window)
    return Tensor(x.dtype, (batch, filters, *[windows.convolved(op, dim, w) for dim, w in zip(spatial, sliding)]))


@rule("ConvTranspose", batch=Batch())
@forwards_to(_filter_windows)
def conv_transpose(
    op: Op,
    x: Tensor,
    w: Tensor,
    bias: Tensor | None = None,
    *,
    group: int = 1,
    output_padding: Ints = (),
    output_shape: Ints = (),
    **window: Any,
) -> Tensor:
    batch, channels, *spatial = op.require_rank(x, 3, -1)
    filter_channels, filters, *_ = op.require_rank(w, x.rank)
    op.require_equal(channels, filter_channels, "the input's channels must match the filters'")
    sliding = _filter_windows(op, w, **window)
    extras = output_padding or (0,) * len(spatial)
    if len(extras) != len(spatial) or 0 < len(output_shape) < len(spatial):
        op.fail(f"output_padding and output_shape need {len(spatial)} entries")
    if output_shape:
        return Tensor(x.dtype, (batch, filters * group, *op.require_sizes(output_shape[-len(spatial) :])))
    sliding = [_unpadded_if_short(op, *each) for each in zip(sliding, extras)]
    lengths = [windows.deconvolved(op, *each) for each in zip(spatial, sliding, extras)]
    return Tensor(x.dtype, (batch, filters * group, *lengths))


@rule("MaxPool", "AveragePool", "LpPool", batch=Batch())
@forwards_to(_windows)
def pool(op: Op, x: Tensor, *, kernel_shape: Ints, ceil_mode: int = 0, **window: Any) -> list[Tensor]:
    batch, channels, *spatial = op.require_rank(x, len(kernel_shape) + 2)
    _require_something_to_pool(op, x)
    if ceil_mode == 1 and window.get("auto_pad") == "VALID":
        ceil_mode = op.follows_runtime("with auto_pad=VALID the spec ignores ceil_mode, but onnxruntime obeys it")
    sliding = _windows(op, kernel_shape, **window)
    if any(w.same and w.dilation > 1 for w in sliding) and op.follows_runtime(_UNDILATED_PADDING):
        sliding = list(map(_padded_as_if_undilated, spatial, sliding))
    lengths = [windows.pooled(op, dim, w, ceil_mode=ceil_mode == 1) for dim, w in zip(spatial, sliding)]
    return [Tensor(dtype, (batch, channels, *lengths)) for dtype in (x.dtype, "int64")]


@rule("GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool", batch=Batch())
def global_pool(op: Op, x: Tensor) -> Tensor:
    shape = op.require_rank(x, 2, -1)
    _require_something_to_pool(op, x)
    return Tensor(x.dtype, (*shape[:2], *[1] * (x.rank - 2)))


@rule("Upsample", since=7)
def upsample_by_attribute(op: Op, x: Tensor, *, scales: Floats) -> Tensor:
    return _scaled(op, x, tuple(range(x.rank)), tuple(map(float, scales)))


@rule("Upsample", since=9)
@rule("Resize", since=10)
def resize_by_scales(op: Op, x: Tensor, scales: Tensor) -> Tensor:
    return _scaled(op, x, tuple(range(x.rank)), scales.data)


@rule("Resize", since=11)
def resize_(
    op: Op,
    x: Tensor,
    roi: Tensor | None = None,
    scales: Tensor | None = None,
    sizes: Tensor | None = None,
    *,
    axes: Ints | None = None,
    coordinate_transformation_mode: str = "half_pixel",
    keep_aspect_ratio_policy: str = "stretch",
) -> Tensor:
    listed = op.axes(axes or range(x.rank), x.rank)
    if sizes is None or sizes.dims == (0,):
        if scales is None:
            op.fail("it needs scales or sizes")
        whole = (0.0,) * len(listed) + (1.0,) * len(listed)
        if coordinate_transformation_mode == "tf_crop_and_resize" and roi is not None and roi.data != whole:
            raise NotKnown("runtimes differ on whether the region of interest shrinks a scaled size")
        return _scaled(op, x, listed, estimates.for_data(op, scales).data if scales.span else scales.data)
    wanted = op.require_count(op.require_sizes(op.ints(sizes)), len(listed), "sizes")
    if op.choice("keep_aspect_ratio_policy", keep_aspect_ratio_policy, *_POLICIES) != "stretch":
        wanted = resize.fitted(op, [x.shape[axis] for axis in listed], wanted, keep_aspect_ratio_policy == "not_larger")
    return with_dims(x, dict(zip(listed, wanted)))


def _padded_as_if_undilated(dim: Dim, window: windows.Window) -> windows.Window:
    padding = (ceildiv(dim, window.stride) - 1) * window.stride + window.kernel - dim
    return window._replace(before=padding // 2, after=padding - padding // 2, same=False)


def _unpadded_if_short(op: Op, window: windows.Window, extra: int) -> windows.Window:
    shortfall = maximum(window.stride - window.reach - extra, 0)
    if not window.same or op.proves(eq(shortfall, 0)) or not op.follows_runtime(_NO_NEGATIVE_PADDING):
        return window
    return window._replace(before=0, after=maximum(window.reach + extra - window.stride, 0), same=False)


def _require_something_to_pool(op: Op, x: Tensor) -> None:
    op.require(any_of(eq(x.shape[0], 0), all_of(*[ge(dim, 1) for dim in x.shape[1:]])), "only the batch may be empty")


def _scaled(op: Op, x: Tensor, axes: tuple[int, ...], scales: tuple[Element, ...] | None) -> Tensor:
    factors = zip(axes, (None,) * len(axes) if scales is None else op.require_count(scales, len(axes), "scales"))
    return with_dims(x, {axis: resize.scaled(op, x.shape[axis], scale, axis) for axis, scale in factors})


def with_dims(x: Tensor, dims: dict[int, Dim]) -> Tensor:
    return Tensor(x.dtype, tuple([dims.get(axis, dim) for axis, dim in enumerate(x.shape)]))
