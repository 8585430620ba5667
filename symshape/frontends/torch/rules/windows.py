"""Convolutions, pools and resampling."""

from __future__ import annotations

from typing import TypeVar

from symshape.engine import Ints, Op
from symshape.expr import Dim, all_of, any_of, eq, ge, select
from symshape.frontends.torch.rules.arguments import Scales
from symshape.frontends.torch.rules.promotion import shared_type
from symshape.frontends.torch.rules.table import name_of, rule
from symshape.ir import NotKnown, Shape, Tensor
from symshape.shapes import blocks, resize, windows
from symshape.shapes.windows import Window

_T = TypeVar("_T")

_RANKS = (1, 2, 3)
_UPSAMPLINGS = (
    *[f"{kind}{n}d" for kind in ("upsample_nearest", "_upsample_nearest_exact") for n in _RANKS],
    "upsample_linear1d", "upsample_bilinear2d", "upsample_bicubic2d", "upsample_trilinear3d", "_upsample_bilinear2d_aa",
    "_upsample_bicubic2d_aa", "_upsample_lanczos2d_aa",
)  # fmt: skip


def _spatial_rank(op: Op) -> int:
    """The 2 of `max_pool2d`."""
    return int(next(filter(str.isdigit, name_of(op))))


def _per_axis(op: Op, values: tuple[_T, ...], rank: int) -> tuple[_T, ...]:
    if len(values) not in (1, rank):
        op.fail(f"{list(values)} must have one entry, or one for each of {rank} axes")
    return values * (rank // len(values))


def _windows(op: Op, rank: int, kernel: Shape, stride: Ints, padding: Shape | str, dilation: Ints) -> list[Window]:
    pads = None if isinstance(padding, str) else _per_axis(op, padding, rank) * 2
    strides, dilations = _per_axis(op, stride, rank), _per_axis(op, dilation, rank)
    return windows.windows(op, _per_axis(op, kernel, rank), strides, dilations, pads, same=padding == "same")


def _split(op: Op, x: Tensor, rank: int) -> tuple[Shape, Shape]:
    """The batch, if there is one, with the channels; and the spatial dims."""
    shape = op.require_rank(x, rank + 1, rank + 2)
    return shape[:-rank], shape[-rank:]


@rule("convolution", "_convolution", "conv1d", "conv2d", "conv3d", *[f"conv_transpose{n}d" for n in _RANKS])
def convolution(
    op: Op,
    x: Tensor,
    weight: Tensor,
    /,
    stride: Ints = (1,),
    padding: Shape | str = (0,),
    dilation: Ints = (1,),
    transposed: bool = False,
    output_padding: Shape = (0,),
    groups: Dim = 1,
) -> Tensor:
    filters, inputs, *kernel = op.require_rank(weight, 3, 5)
    (*batch, channels), spatial = _split(op, x, len(kernel))
    sliding = _windows(op, len(kernel), tuple(kernel), stride, padding, dilation)
    why = "the input's channels must match the filters'"
    if transposed or "transpose" in name_of(op):
        op.require_equal(channels, filters, why)
        extras, filters = _per_axis(op, output_padding, len(kernel)), inputs * groups
        lengths = [windows.deconvolved(op, *each, least=0) for each in zip(spatial, sliding, extras)]
    else:
        op.require_equal(channels, inputs * groups, why)
        lengths = [windows.convolved(op, dim, window) for dim, window in zip(spatial, sliding)]
    return Tensor(x.dtype, (*batch, op.simplify(select(eq(channels, 0), 0, filters)), *lengths))


@rule("conv_tbc")
def time_first_convolution(op: Op, x: Tensor, weight: Tensor, /, pad: int) -> Tensor:
    (steps, batch, channels), (kernel, inputs, filters) = op.require_rank(x, 3), op.require_rank(weight, 3)
    op.require_equal(channels, inputs, "the input's channels must match the filters'")
    return Tensor(x.dtype, op.require_sizes([steps + 2 * pad - kernel + 1, batch, filters]))


@rule("convolution_backward")
def convolution_gradients(op: Op, gradient: Tensor, x: Tensor, weight: Tensor, /) -> list[Tensor]:
    dtype = shared_type(op, gradient, x, weight)
    bias = Tensor(dtype, op.require_rank(gradient, 3, 5)[1:2])
    return [Tensor(dtype, x.dims), Tensor(dtype, weight.dims), bias]


@rule(*[form.format(n) for form in ("avg_pool{}d", "max_pool{}d", "max_pool{}d_with_indices") for n in _RANKS])
def pool(
    op: Op,
    x: Tensor,
    kernel: Shape,
    /,
    stride: Ints = (),
    padding: Shape = (0,),
    dilation: Ints = (1,),
    ceil_mode: bool = False,
) -> list[Tensor]:
    leading, spatial = _split(op, x, _spatial_rank(op))
    steps = stride or tuple([size for size in kernel if isinstance(size, int)])
    if not stride and len(steps) < len(kernel):
        raise NotKnown("its stride is known only at run time")
    lengths = []
    for dim, window in zip(spatial, _windows(op, len(spatial), kernel, steps, padding, dilation)):
        room = dim + window.before + window.after - window.reach + (window.stride - 1) * ceil_mode
        op.require(all_of(ge(dim, 1), ge(room, 0)), "a window must fit in the padded input")
        lengths.append(windows.pooled(op, dim, window, ceil_mode=ceil_mode))
    return [Tensor(x.dtype, (*leading, *lengths)), Tensor("int64", (*leading, *lengths))]


@rule("_adaptive_avg_pool2d", "_adaptive_avg_pool3d")
@rule(*[f"adaptive_{kind}_pool{n}d" for kind in ("avg", "max") for n in _RANKS])
def adaptive_pool(op: Op, x: Tensor, size: Shape, /) -> list[Tensor]:
    rank = _spatial_rank(op)
    shape = op.require_rank(x, rank, -1)[:-rank] + op.require_sizes(_per_axis(op, size, rank))
    is_mean = name_of(op).startswith("adaptive_avg") and all_of(*[eq(dim, 1) for dim in size])
    op.require(any_of(is_mean, all_of(*[ge(dim, 1) for dim in x.shape[-rank:]])), "the image cannot be empty")
    return [Tensor(x.dtype, shape), Tensor("int64", shape)]


@rule("fractional_max_pool2d", "fractional_max_pool3d", "max_unpool2d", "max_unpool3d")
def pool_to_size(op: Op, x: Tensor, /, output_size: Shape) -> list[Tensor]:
    rank = _spatial_rank(op)
    shape = _split(op, x, rank)[0] + op.require_sizes(_per_axis(op, output_size, rank))
    return [Tensor(x.dtype, shape), Tensor("int64", shape)]


@rule("avg_pool2d_backward", "_adaptive_avg_pool2d_backward", "max_pool2d_with_indices_backward")
def pool_gradient(op: Op, gradient: Tensor, x: Tensor, /) -> Tensor:
    return Tensor(x.dtype, x.dims)


@rule(*_UPSAMPLINGS)
def upsample(op: Op, x: Tensor, size: Shape | None, /, scale_factors: Scales | None = None) -> Tensor:
    rank = _spatial_rank(op)
    batch, channels, *spatial = op.require_rank(x, rank + 2)
    if size is None:
        scales = _per_axis(op, scale_factors or (), rank)
        size = tuple(
            [resize.scaled(op, dim, scale, 2 + at, "float64") for at, (dim, scale) in enumerate(zip(spatial, scales))]
        )
    size = _per_axis(op, size, rank)
    op.require(all_of(*[ge(dim, 1) for dim in (*spatial, *size)]), "neither image can be empty")
    return Tensor(x.dtype, (batch, channels, *size))


@rule("grid_sampler", "grid_sampler_2d", "grid_sampler_3d")
def grid_sample(op: Op, x: Tensor, grid: Tensor, /) -> Tensor:
    batch, channels, *spatial = op.require_rank(x, 4, 5)
    rows, *places, coordinates = op.require_rank(grid, x.rank)
    op.require_equal(coordinates, len(spatial), "the grid needs one coordinate for each spatial axis")
    op.require(all_of(*[ge(dim, 1) for dim in spatial]), "the image cannot be empty")
    return Tensor(x.dtype, (op.require_equal(batch, rows, "the batches must match"), channels, *places))


@rule("affine_grid_generator")
def affine_grid(op: Op, theta: Tensor, size: Shape, /) -> Tensor:
    return Tensor(theta.dtype, op.require_sizes([*size[:1], *size[2:], len(size) - 2]))


@rule("im2col")
def image_to_columns(op: Op, x: Tensor, kernel: Ints, /, dilation: Ints, padding: Ints, stride: Ints) -> Tensor:
    sliding = _windows(op, 2, kernel, stride, padding, dilation)
    return Tensor(x.dtype, blocks.image_to_columns(op, op.require_rank(x, 3, 4), sliding))


@rule("col2im")
def columns_to_image(
    op: Op, x: Tensor, size: Shape, kernel: Ints, /, dilation: Ints, padding: Ints, stride: Ints
) -> Tensor:
    sliding = _windows(op, 2, kernel, stride, padding, dilation)
    return Tensor(x.dtype, blocks.columns_to_image(op, op.require_rank(x, 2, 3), _per_axis(op, size, 2), sliding))
