"""Convolutions, pools and other operators on images."""

from __future__ import annotations

from symshape.engine import Ints, Op
from symshape.expr import Dim, all_of, ceildiv, ge, maximum, product
from symshape.frontends.openvino.rules.table import index_dtype, rule
from symshape.ir import Shape, Tensor
from symshape.shapes import blocks, windows

_PADDINGS = ("explicit", "notset", "valid", "same_upper", "same_lower", "auto")


@rule("Convolution", "GroupConvolution", skips_empty=True)
def convolution(op: Op, x: Tensor, w: Tensor) -> Tensor:
    batch, channels, *spatial = op.require_rank(x, 3, -1)
    groups, filters, filter_channels, *kernel = _grouped(op, x, w)
    op.require_equal(channels, groups * filter_channels, "the input's channels must match the filters'")
    lengths = [_convolved(op, dim, window) for dim, window in zip(spatial, _windows(op, tuple(kernel)))]
    return Tensor(x.dtype, (batch, groups * filters, *lengths))


@rule("DeformableConvolution", skips_empty=True)
def deformable_convolution(op: Op, x: Tensor, offsets: Tensor, w: Tensor, mask: Tensor | None = None) -> Tensor:
    batch, _, *spatial = op.require_rank(x, 4)
    filters, _, *kernel = op.require_rank(w, 4)
    lengths = [_convolved(op, dim, window) for dim, window in zip(spatial, _windows(op, tuple(kernel)))]
    return Tensor(x.dtype, (batch, filters, *lengths))


@rule("ConvolutionBackpropData", "GroupConvolutionBackpropData", skips_empty=True)
def transposed(op: Op, x: Tensor, w: Tensor, size: Tensor | None = None, *, output_padding: Ints = ()) -> Tensor:
    batch, channels, *spatial = op.require_rank(x, 3, -1)
    groups, filter_channels, filters, *kernel = _grouped(op, x, w)
    op.require_equal(channels, groups * filter_channels, "the input's channels must match the filters'")
    given = (output_padding or (0,) * len(spatial)) if size is None else op.ints(size)
    op.require_count(given, len(spatial), "entries in output_padding or in the output's size")
    if size is None:
        # Without an output size, automatic padding adds nothing.
        sliding = [window._replace(same=False) for window in _windows(op, tuple(kernel))]
        given = tuple(windows.deconvolved(op, *each, least=0) for each in zip(spatial, sliding, given))
    return Tensor(x.dtype, (batch, groups * filters, *op.require_sizes(given)))


@rule("MaxPool", "AvgPool", skips_empty=True)
def pool(
    op: Op, x: Tensor, *, kernel: Ints, rounding_type: str = "floor", index_element_type: str = "i64"
) -> list[Tensor]:
    batch, channels, *spatial = op.require_rank(x, len(kernel) + 2)
    op.choice("rounding_type", rounding_type, "floor", "ceil", "ceil_torch")
    op.require(all_of(ge(batch, 1), ge(channels, 1)), "the batch and the channels cannot be empty")
    shape = (batch, channels, *[_pooled(op, *each, rounding_type) for each in zip(spatial, _windows(op, kernel))])
    return [Tensor(x.dtype, shape), Tensor(index_dtype(op, index_element_type), shape)]


@rule("AdaptiveAvgPool", "AdaptiveMaxPool", skips_empty=True)
def adaptive_pool(op: Op, x: Tensor, size: Tensor, *, index_element_type: str = "i64") -> list[Tensor]:
    lengths = op.require_sizes(op.ints(size))
    shape = (*op.require_rank(x, len(lengths) + 2)[:2], *lengths)
    return [Tensor(x.dtype, shape), Tensor(index_dtype(op, index_element_type), shape)]


@rule("ROIAlign", "ROIAlignRotated", "ROIPooling", skips_empty=True)
def region_pool(
    op: Op,
    x: Tensor,
    regions: Tensor,
    images: Tensor | None = None,
    *,
    pooled_h: int = 0,
    pooled_w: int = 0,
    output_size: Ints = (0, 0),
    output_roi: Ints = (0, 0),
) -> Tensor:
    """ROIPooling has two more ways to give its size; the last that is given counts."""
    older = output_roi if any(output_roi) else output_size
    height, width = (new or old for new, old in zip((pooled_h, pooled_w), (*older, 0, 0)))
    op.require(all_of(ge(height, 1), ge(width, 1)), "the pooled size must be positive")
    count = op.require_rank(regions, 2)[0]
    if images is not None:
        (count,) = op.require_shape((count,), images.shape, "each region needs the index of its image")
    return Tensor(x.dtype, (count, op.require_rank(x, 4)[1], height, width))


@rule("GridSample", skips_empty=True)
def grid_sample(op: Op, x: Tensor, grid: Tensor) -> Tensor:
    batch, channels, *_ = op.require_rank(x, 4, 5)
    batch = op.require_equal(batch, op.require_rank(grid, x.rank)[0], "the data and the grid must have the same batch")
    return Tensor(x.dtype, (batch, channels, *grid.shape[1:-1]))


@rule("ExtractImagePatches", skips_empty=True)
def image_patches(op: Op, x: Tensor, *, sizes: Ints, strides: Ints, rates: Ints, auto_pad: str = "explicit") -> Tensor:
    batch, channels, *spatial = op.require_rank(x, len(sizes) + 2)
    lengths = [
        ceildiv(dim, w.stride) if w.same else maximum((dim - w.reach) // w.stride + 1, 0)
        for dim, w in zip(spatial, windows.windows(op, sizes, strides, rates, same=auto_pad != "valid"))
    ]
    return Tensor(x.dtype, (batch, channels * product(sizes), *lengths))


@rule("Col2Im", skips_empty=True)
def columns_to_image(op: Op, x: Tensor, size: Tensor, kernel: Tensor) -> Tensor:
    sliding = _windows(op, op.ints(kernel))
    return Tensor(x.dtype, blocks.columns_to_image(op, op.require_rank(x, 2, 3), op.ints(size), sliding))


def _windows(op: Op, kernel: Shape) -> list[windows.Window]:
    """One window for each spatial axis, from the attributes that convolutions and pools share."""
    given = op.node.operator.attributes
    auto_pad = op.choice("auto_pad", given.get("auto_pad", "explicit"), *_PADDINGS)
    lists = [given.get(name, ()) for name in ("strides", "dilations", "pads_begin", "pads_end")]
    if not all(isinstance(each, tuple) and all(isinstance(entry, int) for entry in each) for each in lists):
        op.fail("strides, dilations and pads must be lists of integers")
    strides, dilations, before, after = lists
    none = (0,) * len(kernel)
    pads = (before or none) + (after or none) if auto_pad in ("explicit", "notset") else None
    return windows.windows(op, kernel, strides, dilations, pads, same=auto_pad in ("same_upper", "same_lower", "auto"))


def _grouped(op: Op, x: Tensor, w: Tensor) -> Shape:
    """The shape of the filters, with the number of groups in front."""
    if op.node.operator.name.startswith("Group"):
        return op.require_rank(w, x.rank + 1)
    return (1, *op.require_rank(w, x.rank))


def _convolved(op: Op, dim: Dim, window: windows.Window) -> Dim:
    if window.same:
        return ceildiv(dim, window.stride)
    if window.stride > 1:
        return windows.convolved(op, dim, window)
    length = dim + window.before + window.after - window.reach + 1
    op.require(ge(length, 0), "the kernel may be at most one longer than the padded input")
    return length


def _pooled(op: Op, dim: Dim, window: windows.Window, rounding_type: str) -> Dim:
    """Only "ceil_torch" drops a last window that starts in the padding."""
    fitting = windows.convolved(op, dim, window)
    if rounding_type == "floor":
        return fitting
    if rounding_type == "ceil_torch":
        return windows.pooled(op, dim, window, ceil_mode=True)
    return maximum(fitting, ceildiv(dim + window.before + window.after - window.reach, window.stride) + 1)
