"""Scaling an axis by a float."""

from __future__ import annotations

import math

from symshape.expr import Dim, all_of, any_of, eq, ge, le, maximum, minimum, ne
from symshape.ir import Element, Real, Shape
from symshape.shapes import reals
from symshape.shapes.context import Context


def scaled(op: Context, dim: Dim, scale: Element, axis: int, dtype: str = "float32") -> Dim:
    """`floor(dim*scale)`, with the product rounded to `dtype`."""
    if scale == 1:
        return dim
    if not isinstance(scale, float | Real):
        return op.data_size(0, None, "the axis is scaled by a factor known only at run time", label=axis)
    if isinstance(scale, float) and not 0 < scale < math.inf:
        op.fail(f"a scale must be positive, not {scale}")
    length = reals.from_integer(dim, dtype)
    size = reals.multiply(op, length, scale, dtype) if isinstance(length, float | Real) else None
    if isinstance(size, float | Real) and (whole := reals.to_integer(op, size, "floor")) is not None:
        return whole
    why = "floating point may round the scaled size either way"
    if isinstance(scale, float):
        # Two roundings move the product by less than one part in 2**20.
        low, high = (math.floor(scale * (2**20 + error) * 2**10) + error for error in (-1, 1))
        return op.unknown_size(why, dim * max(low, 0) // 2**30, dim * high // 2**30, label=axis)
    if op.proves(ge(scale.numerator, 0)) and op.assume(scale.valid, "beyond this, floating point rounds", learn=False):
        about = op.simplify(dim * scale.numerator // scale.denominator)
        return op.unknown_size(why, 0, about + about // 2**20 + 1, label=axis)
    return op.unknown_size(why, label=axis)


def fitted(op: Context, dims: list[Dim], wanted: Shape, inside: bool) -> Shape:
    """Scale all axes alike, to just fit `inside` the wanted sizes or else just cover them. Halves round up."""
    op.require(all_of(*[ge(dim, 1) for dim in dims]), "an empty axis has no aspect ratio")
    lengths = []
    for axis, dim in enumerate(dims):
        candidates = [(2 * dim * size + other) // (2 * other) for size, other in zip(wanted, dims)]
        # The float32 product errs by less than its distance from a half, unless it is exactly one.
        # A division by a power of two does not err at all.
        no_ties = [
            any_of(ne((2 * dim * size + other) % (2 * other), 0), eq(2**20 % other, 0))
            for size, other in zip(wanted, dims)
        ]
        safe = all_of(*no_ties, *[le(dim * size, 2**20) for size in wanted])
        length = op.simplify((minimum if inside else maximum)(*candidates))
        if not op.assume(safe, "otherwise floating point decides which way a size rounds", learn=False):
            why = "floating point may round the scaled size either way"
            length = op.unknown_size(
                why, maximum(length - length // 2**20 - 1, 0), length + length // 2**20 + 1, label=axis
            )
        lengths.append(length)
    return tuple(lengths)
