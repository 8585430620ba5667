"""Moving blocks of pixels between the spatial axes and the channels."""

from __future__ import annotations

from collections.abc import Sequence

from symshape.expr import Dim, ge, product
from symshape.ir import Shape
from symshape.shapes.context import Context
from symshape.shapes.windows import Window, convolved


def whole_quotient(op: Context, dim: Dim, divisor: Dim, why: str) -> Dim:
    """`dim / divisor`, which must leave nothing over."""
    op.require(ge(divisor, 1), why)
    op.require_equal(divisor * (dim // divisor), dim, why)
    return dim // divisor


def depth_to_space(op: Context, shape: Shape, block: int, axes: int = 2) -> Shape:
    """The last `axes` dims are spatial, and the channels come just before them."""
    *batch, channels = shape[:-axes]
    op.require(ge(block, 1), "the block size must be positive")
    left = whole_quotient(op, channels, block**axes, "the channels must make whole blocks")
    return (*batch, left, *[dim * block for dim in shape[-axes:]])


def space_to_depth(op: Context, shape: Shape, block: int, axes: int = 2) -> Shape:
    *batch, channels = shape[:-axes]
    spatial = [whole_quotient(op, dim, block, "the image must be made of whole blocks") for dim in shape[-axes:]]
    return (*batch, channels * block**axes, *spatial)


def image_to_columns(op: Context, shape: Shape, windows: Sequence[Window]) -> Shape:
    """`[..., C, *image]` to `[..., C*prod(kernel), positions]`."""
    *batch, channels = shape[: -len(windows)]
    depth = channels * product([window.kernel for window in windows])
    return (*batch, depth, _positions(op, shape[-len(windows) :], windows))


def columns_to_image(op: Context, shape: Shape, image: Shape, windows: Sequence[Window]) -> Shape:
    """The inverse of `image_to_columns`."""
    *batch, depth, count = shape
    channels = whole_quotient(op, depth, product([w.kernel for w in windows]), "the rows must make whole blocks")
    op.require_equal(count, _positions(op, image, windows), "it needs one column for each position of the block")
    return (*batch, channels, *op.require_sizes(image))


def _positions(op: Context, image: Shape, windows: Sequence[Window]) -> Dim:
    return product([convolved(op, dim, window) for dim, window in zip(image, windows)])
