"""Convolutions, pools and resizing."""

from __future__ import annotations

import math
from collections.abc import Sequence

from symshape.engine import Ints, Op
from symshape.expr import Dim, ge, maximum, product
from symshape.frontends.mindir.rules.elementwise import short
from symshape.frontends.mindir.rules.table import DType, Inert, Tensors, name_of, rule
from symshape.ir import UNKNOWN, NotKnown, Shape, Tensor
from symshape.shapes import resize, windows
from symshape.shapes.windows import Window

# As an argument, a pad mode or a format is a number.
_PAD_MODES = {0: "pad", 1: "same", 2: "valid"}
_FORMATS = {0: "NCHW", 1: "NHWC"}


def _spatial(values: Sequence[int], rank: int) -> tuple[int, ...]:
    """One value for each spatial axis, from one for all, or from a list that also has the batch and the channels."""
    return tuple(values) * rank if len(values) == 1 else tuple(values[-rank:])


def _windows(op: Op, kernel: Shape, strides: Ints, dilations: Ints, mode: str, pads: Ints) -> list[Window]:
    """`pads` has each axis's two widths side by side, and counts only if the mode says so."""
    rank, mode = len(kernel), mode.lower()
    if mode not in ("same", "valid", "pad", "calculated"):
        raise NotKnown(f"the pad mode {mode!r} is not followed")
    widths = None if mode in ("same", "valid") else (*pads[::2], *pads[1::2])
    return windows.windows(op, kernel, _spatial(strides, rank), _spatial(dilations, rank), widths, same=mode == "same")


def _both_sides(pads: Ints, rank: int) -> Ints:
    return tuple([width for each in _spatial(pads, rank) for width in (each, each)])


def _channels_first(op: Op, x: Tensor, format: str) -> Shape:
    if format not in ("NCHW", "NCDHW"):
        raise NotKnown(f"the format {format!r} is not followed")
    return op.require_rank(x, len(format))


def _convolved(op: Op, x: Tensor, weight: Tensor, groups: int, axes: list[Window]) -> Tensor:
    *batch, channels = op.require_rank(x, weight.rank - 1, weight.rank)[: -len(axes)]
    op.require_equal(channels, weight.shape[1] * groups, "the input's channels must match the weight's")
    return _pooled(op, Tensor(x.dtype, (*batch, weight.shape[0], *x.shape[-len(axes) :])), axes)


def _pooled(op: Op, x: Tensor, axes: list[Window], ceil_mode: int = False) -> Tensor:
    dims = list(op.require_rank(x, len(axes) + 1, len(axes) + 2))
    for at, window in enumerate(axes, len(dims) - len(axes)):
        # In ceil mode the only window may reach past the end.
        least = window.reach - window.before - window.after - (window.stride - 1) * bool(ceil_mode)
        why = "MindSpore's kernels differ on a window that is larger than the input"
        if window.same or op.assume(ge(dims[at], least), why):
            dims[at] = windows.pooled(op, dims[at], window, ceil_mode=bool(ceil_mode))
        else:
            dims[at] = op.unknown_size(why, label=at)
    return Tensor(x.dtype, tuple(dims))


@rule("Conv2D", "Conv3D")
def convolution(
    op: Op,
    x: Tensor,
    weight: Tensor,
    *,
    stride: Ints,
    dilation: Ints,
    pad_mode: str,
    pad: Ints,
    group: int,
    format: str,
) -> Tensor:
    kernel = op.require_rank(weight, len(_channels_first(op, x, format)))[2:]
    return _convolved(op, x, weight, group, _windows(op, kernel, stride, dilation, pad_mode, pad))


@rule("Conv1DExt", "Conv2DExt", "Conv3DExt")
def padded_convolution(
    op: Op, x: Tensor, weight: Tensor, bias: Inert, stride: Ints, padding: Ints, dilation: Ints, groups: int
) -> Tensor:
    kernel = op.require_rank(weight, 3, 5)[2:]
    axes = _windows(op, kernel, stride, dilation, "pad", _both_sides(padding, len(kernel)))
    return _convolved(op, x, weight, groups, axes)


@rule("Conv2DTranspose", "Conv2DBackpropInput")
def transposed_to_shape(op: Op, x: Tensor, weight: Inert, shape: Shape) -> Tensor:
    """The layer has worked out the result's shape with scalar arithmetic."""
    return Tensor(x.dtype, op.require_sizes(shape))


@rule("Conv3DTranspose")
def transposed(
    op: Op,
    x: Tensor,
    weight: Tensor,
    *,
    strides: Ints,
    dilations: Ints,
    pad_mode: str,
    pad_list: Ints,
    output_padding: Ints,
    group: int,
    format: str,
) -> Tensor:
    batch, _, *image = _channels_first(op, x, format)
    axes = _windows(op, op.require_rank(weight, 5)[2:], strides, dilations, pad_mode, pad_list)
    extras: Shape = _spatial(output_padding, 3)
    if pad_mode.lower() == "valid":  # Each input element gets a whole stride, even from a shorter kernel.
        extras = tuple([maximum(window.stride - window.reach, 0) for window in axes])
    dims = [windows.deconvolved(op, *each, least=0) for each in zip(image, axes, extras)]
    return Tensor(x.dtype, (batch, weight.shape[1] * group, *dims))


@rule("MaxPool", "MaxPool3D", "AvgPool3D")
def pool(
    op: Op,
    x: Tensor,
    *,
    kernel_size: Ints,
    strides: Ints,
    pad_mode: str,
    format: str,
    pad_list: Ints = (),
    ceil_mode: int = False,
) -> Tensor:
    kernel = _spatial(kernel_size, len(_channels_first(op, x, format)) - 2)
    return _pooled(op, x, _windows(op, kernel, strides, (1,), pad_mode, pad_list), ceil_mode > 0)


@rule("AvgPool")
def average_pool(op: Op, x: Tensor, kernel: Ints, strides: Ints, pad_mode: int, format: int) -> Tensor:
    mode, layout = _PAD_MODES.get(pad_mode, str(pad_mode)), _FORMATS.get(format, str(format))
    return pool(op, x, kernel_size=kernel, strides=strides, pad_mode=mode, format=layout)


@rule("AvgPool2D")
def padded_pool(op: Op, x: Tensor, kernel: Ints, strides: Ints, pads: Ints, ceil_mode: bool, *rest: Inert) -> Tensor:
    return _pooled(op, x, _windows(op, _spatial(kernel, 2), strides, (1,), "pad", _both_sides(pads, 2)), ceil_mode)


@rule("MaxPoolWithMask", "MaxPoolWithIndices")
def pool_with_mask(
    op: Op, x: Tensor, kernel: Ints, strides: Ints | None, pads: Ints, dilation: Ints, ceil_mode: bool, dtype: DType
) -> Tensors:
    axes = _windows(op, _spatial(kernel, 2), strides or kernel, dilation, "pad", _both_sides(pads, 2))
    found = _pooled(op, x, axes, ceil_mode)
    # A mask's layout is the device's own.
    return [found, UNKNOWN if name_of(op) == "MaxPoolWithMask" else Tensor(dtype, found.dims)]


@rule("MaxPoolWithArgmaxV2", "MaxPool3DWithArgmax")
def pool_with_positions(
    op: Op,
    x: Tensor,
    *,
    strides: Ints,
    pads: Ints,
    dilation: Ints,
    ceil_mode: int,
    argmax_type: object,
    kernel_size: Ints = (),
    ksize: Ints = (),
) -> Tensors:
    rank = 3 if "3D" in name_of(op) else 2
    axes = _windows(op, _spatial(kernel_size or ksize, rank), strides, dilation, "pad", _both_sides(pads, rank))
    found = _pooled(op, x, axes, ceil_mode)
    return [found, Tensor({3: "int32", 4: "int64", "int32": "int32", "int64": "int64"}.get(argmax_type), found.dims)]


@rule("AdaptiveAvgPool2DExt", "AdaptiveAvgPool3DExt", "AdaptiveAvgPool1D")
def adaptive_pool(op: Op, x: Tensor, sizes: Shape) -> Tensor:
    """A size of -1 keeps the input's."""
    lead = len(op.require_rank(x, len(sizes), -1)) - len(sizes)
    dims = [dim if size == -1 else size for size, dim in zip(sizes, x.shape[lead:])]
    return Tensor(x.dtype, op.require_sizes((*x.shape[:lead], *dims)))


@rule("AdaptiveAvgPool2D", "AdaptiveAvgPool3D")
def adaptive_pool_by_attribute(op: Op, x: Tensor, *, output_size: Ints) -> Tensor:
    return adaptive_pool(op, x, _spatial(output_size, 3 if "3D" in name_of(op) else 2))


@rule("AdaptiveMaxPool2D")
def adaptive_max_pool(op: Op, x: Tensor, sizes: Shape) -> Tensors:
    found = adaptive_pool(op, x, sizes)
    return [found, Tensor("int64", found.dims)]


@rule("Im2Col")
def image_to_columns(op: Op, x: Tensor, *, ksizes: Ints, strides: Ints, dilations: Ints, pads: Ints) -> Tensor:
    """Unlike torch's, it keeps the channels apart from the kernel's positions."""
    batch, channels, *image = op.require_rank(x, 4)
    kernel = _spatial(ksizes, 2)
    axes = _windows(op, kernel, strides, dilations, "pad", pads if len(pads) == 4 else _both_sides(pads, 2))
    places = product([windows.convolved(op, *pair) for pair in zip(image, axes)])
    return Tensor(x.dtype, (batch, channels, product(kernel), places))


@rule("ResizeBilinearV2", "ResizeNearestNeighbor", "ResizeNearestNeighborV2", "ResizeBicubic", "ResizeLinear1D")
def resize_to(op: Op, x: Tensor, sizes: Shape, *rest: Inert) -> Tensor:
    return Tensor(x.dtype, op.require_sizes((*op.require_rank(x, len(sizes) + 2)[:2], *sizes)))


@rule(*[f"Upsample{how}" for how in ("Nearest1D", "Nearest2D", "Nearest3D", "Linear1D", "Bilinear2D", "Bicubic2D")])
@rule("UpsampleTrilinear3D")
def upsample(op: Op, x: Tensor, sizes: Shape | None, scales: Tensors | None, *rest: Inert) -> Tensor:
    if sizes is None:
        image = op.require_rank(x, len(scales or ()) + 2)[2:]
        sizes = tuple([_scaled(op, dim, scale, axis) for axis, (dim, scale) in enumerate(zip(image, scales or ()), 2)])
    return resize_to(op, x, sizes)


def _scaled(op: Op, dim: Dim, scale: Tensor, axis: int) -> Dim:
    factor = scale.data[0] if scale.data else None
    if not isinstance(factor, float) or short(scale).data or not 0 < factor < math.inf:
        return resize.scaled(op, dim, factor, axis)
    low, high = (dim * (math.floor(factor * (2**20 + error) * 2**10) + error) // 2**30 for error in (-1, 1))
    why = "the file has rounded the scale, so the size may round either way"
    return low if low == high else op.unknown_size(why, low, high, label=axis)


@rule("GridSampler2D", "GridSampler3D")
def grid_sample(op: Op, x: Tensor, grid: Tensor, *rest: Inert) -> Tensor:
    batch, *places, _ = op.require_rank(grid, len(op.require_rank(x, 4, 5)))
    return Tensor(x.dtype, (op.require_equal(x.shape[0], batch, "each image needs a grid"), x.shape[1], *places))


@rule("ROIAlign")
def roi_align(op: Op, x: Tensor, rois: Tensor, *, pooled_height: int, pooled_width: int) -> Tensor:
    return Tensor(x.dtype, (op.require_rank(rois, 2)[0], op.require_rank(x, 4)[1], pooled_height, pooled_width))


@rule("CropAndResize")
def crop_and_resize(op: Op, x: Tensor, boxes: Tensor, images: Inert, size: Shape) -> Tensor:
    return Tensor("float32", op.require_sizes((op.require_rank(boxes, 2)[0], *size, op.require_rank(x, 4)[3])))
