"""Operators that rearrange, sample and decode images."""

from __future__ import annotations

from symshape.engine import Ints, Op
from symshape.expr import ge, le, maximum, product
from symshape.frontends.onnx.rules.table import rule, sizes_from
from symshape.frontends.onnx.rules.windows import with_dims
from symshape.ir import Batch, Lookup, Shape, Tensor
from symshape.shapes import blocks, spans
from symshape.shapes.windows import deconvolved, windows


@rule("DepthToSpace", batch=Batch())
def depth_to_space(op: Op, x: Tensor, *, blocksize: int) -> Tensor:
    return Tensor(x.dtype, blocks.depth_to_space(op, op.require_rank(x, 4), blocksize), None, spans.loosened(x))


@rule("SpaceToDepth", batch=Batch())
def space_to_depth(op: Op, x: Tensor, *, blocksize: int) -> Tensor:
    return Tensor(x.dtype, blocks.space_to_depth(op, op.require_rank(x, 4), blocksize), None, spans.loosened(x))


@rule("Col2Im", batch=Batch())
def columns_to_image(
    op: Op, x: Tensor, image: Tensor, block: Tensor, *, dilations: Ints = (), pads: Ints = (), strides: Ints = ()
) -> Tensor:
    sizes, kernel = sizes_from(op, image, "image"), sizes_from(op, block, "block")
    if len(sizes) != len(kernel):
        op.fail("the image and the block must have as many axes")
    sliding = windows(op, kernel, strides, dilations, pads)
    return Tensor(x.dtype, blocks.columns_to_image(op, op.require_rank(x, 3), sizes, sliding))


@rule("CenterCropPad")
def center_crop_pad(op: Op, x: Tensor, shape: Tensor, *, axes: Ints | None = None) -> Tensor:
    listed = op.axes(axes or range(x.rank), x.rank)
    sizes = list(op.ints(shape) if shape.data and None not in shape.data else sizes_from(op, shape))
    op.require_count(sizes, len(listed), "sizes")
    why = "a negative size has no meaning, but onnxruntime crops by it"
    for at, (axis, size) in enumerate(zip(listed, sizes)):
        if not op.assume(ge(size, 0), why):
            sizes[at] = op.unknown_size(why, maximum(size, 0), maximum(size, x.shape[axis]), label=axis)
    return with_dims(x, dict(zip(listed, sizes)))


@rule("AffineGrid")
def affine_grid(op: Op, theta: Tensor, size: Tensor) -> Tensor:
    sizes = sizes_from(op, size)
    if len(sizes) not in (4, 5):
        op.fail(f"it needs 4 or 5 sizes, but has {len(sizes)}")
    batch, _, *spatial = sizes
    op.expect(theta, (batch, len(spatial), len(spatial) + 1), "it needs one affine matrix for each image")
    return Tensor(theta.dtype, (batch, *spatial, len(spatial)))


@rule("GridSample", batch=Batch(operands=(0, 1)))
def grid_sample(op: Op, x: Tensor, grid: Tensor) -> Tensor:
    batch, channels, *_ = op.require_rank(x, 3, -1)
    _, *points, _ = op.require_rank(grid, x.rank)
    op.expect(grid, (batch, *points, len(points)), "each image needs a grid, with a coordinate for each axis")
    return Tensor(x.dtype, (batch, channels, *points))


@rule("RoiAlign", batch=Batch(operands=(1, 2)), lookups=(Lookup(2, 0, 0),))
def roi_align(
    op: Op, x: Tensor, regions: Tensor, images: Tensor, *, output_height: int = 1, output_width: int = 1
) -> Tensor:
    count = op.require_rank(regions, 2)[0]
    op.expect(images, (count,), "each region needs the index of its image")
    return pooled_regions(op, x, regions, 4, (output_height, output_width), least=0)


@rule("MaxRoiPool", batch=Batch(operands=(1,)))
def max_roi_pool(op: Op, x: Tensor, regions: Tensor, *, pooled_shape: Ints) -> Tensor:
    return pooled_regions(op, x, regions, 5, pooled_shape)


@rule("MaxUnpool")
def max_unpool(
    op: Op,
    x: Tensor,
    indices: Tensor,
    shape: Tensor | None = None,
    *,
    kernel_shape: Ints,
    pads: Ints = (),
    strides: Ints = (),
) -> Tensor:
    batch, channels, *spatial = op.require_rank(x, len(kernel_shape) + 2)
    op.expect(indices, x.shape, "each element needs an index")
    sliding = windows(op, kernel_shape, strides, (), pads)
    natural = (batch, channels, *[deconvolved(op, dim, window) for dim, window in zip(spatial, sliding)])
    if shape is None:
        return Tensor(x.dtype, natural)
    sizes = sizes_from(op, shape)
    op.require(le(product(natural), product(sizes)), "output_shape must have room for the unpooled elements")
    return Tensor(x.dtype, sizes)


@rule("DeformConv")
def deformable_conv(
    op: Op, x: Tensor, w: Tensor, offsets: Tensor, bias: Tensor | None = None, mask: Tensor | None = None
) -> Tensor:
    """There is an offset for each position of the output, so the offsets give its size."""
    batch, _, *spatial = op.require_rank(offsets, len(op.require_rank(x, 3, -1)))
    batch = op.require_equal(x.shape[0], batch, "each image needs its offsets")
    return Tensor(x.dtype, (batch, op.require_rank(w, x.rank)[0], *spatial))


@rule("ImageDecoder")
def image_decoder(op: Op, encoded: Tensor, *, pixel_format: str = "RGB") -> Tensor:
    sides = [op.data_size(0, None, f"the {side} of the encoded image", label=side) for side in ("height", "width")]
    is_gray = op.choice("pixel_format", pixel_format, "RGB", "BGR", "Grayscale") == "Grayscale"
    return Tensor("uint8", (*sides, 1 if is_gray else 3))


def pooled_regions(op: Op, x: Tensor, regions: Tensor, columns: int, sizes: Shape, least: int = 1) -> Tensor:
    count, given = op.require_rank(regions, 2)
    op.require_equal(given, columns, f"a region is given by {columns} numbers")
    for size in sizes:
        op.require(ge(size, least), "a region cannot be pooled to nothing")
    return Tensor(x.dtype, (count, op.require_rank(x, 4)[1], *sizes))
