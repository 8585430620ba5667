"""Scaling an axis by a float."""

from __future__ import annotations

import math

from symshape.expr import Dim, all_of, any_of, eq, ge, le, maximum, minimum, ne
from symshape.ir import Element, Real, Shape
from symshape.shapes import estimates, reals, rounding
from symshape.shapes.context import Context

_WHY = "floating point may round the scaled size either way"
# A formula that holds only for sizes below this is worth less than tight bounds that always hold.
_LEAST_USEFUL_LIMIT = 2**14


def scaled(op: Context, dim: Dim, scale: Element, axis: int, dtype: str = "float32", epsilon: float = 0) -> Dim:
    """`floor(dim*(scale + epsilon))`, rounded to `dtype` at each step. The epsilon is at most 2**-19."""
    if scale == 1:
        return dim
    if not isinstance(scale, float | Real):
        return op.size_from_parameters(0, None, "the axis is scaled by a factor known only at run time", label=axis)
    if isinstance(scale, float) and not 0 < scale + epsilon < math.inf:
        op.fail(f"a scale must be positive, not {scale}")
    if isinstance(scale, float) and epsilon:
        factor, dim = reals.rounded(scale + epsilon, dtype) or scale, op.simplify(dim)
        if not isinstance(dim, int) and (exact := _by_fraction(op, dim, scale, factor)) is not None:
            return exact
        scale, epsilon = factor, 0
    length = reals.from_integer(dim, dtype)
    size = reals.multiply(op, dtype, length, scale) if isinstance(length, float | Real) and not epsilon else None
    if isinstance(size, float | Real) and (whole := reals.to_integer(op, size, "floor")) is not None:
        return whole
    if isinstance(scale, float):
        # Two roundings move the product by less than one part in 2**20.
        low, high = (math.floor(scale * (2**20 + error) * 2**10) + error for error in (-1, 1))
        return op.size_from_parameters(dim * max(low, 0) // 2**30, dim * high // 2**30, _WHY, label=axis)
    return _by_estimate(op, length, scale, axis, dtype, epsilon)


def _by_estimate(op: Context, length: Element, scale: Real, axis: int, dtype: str, epsilon: float) -> Dim:
    old, factor, extra = (estimates.from_element(op, x) for x in (length, scale, float(epsilon)))
    if factor is not None and extra is not None and epsilon:
        factor = estimates.add(op, factor, extra)
    size = old and factor and estimates.stored(op, estimates.multiply(op, old, factor), dtype)
    if size is None or not op.assume(size.valid, reals.ROUNDS, learn=False):
        return op.size_from_parameters(0, None, _WHY, label=axis)
    low, high = rounding.bounds(op, size, "floor")
    return op.size_from_parameters(0 if low is None else op.simplify(maximum(low, 0)), high, _WHY, label=axis)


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
            length = op.unknown_size(
                _WHY, maximum(length - length // 2**20 - 1, 0), length + length // 2**20 + 1, label=axis
            )
        lengths.append(length)
    return tuple(lengths)


def _by_fraction(op: Context, dim: Dim, scale: float, factor: float) -> Dim | None:
    """`dim*7//10` for a scale of 0.7, for dims so small that the slightly larger float32 `factor` gives the same."""
    from fractions import Fraction

    meant = Fraction(scale).limit_denominator(4096)
    if not 0 < meant <= factor < 2**10:
        return None
    top, bottom = meant.numerator, meant.denominator
    gap = 1 if op.proves(eq(dim * top % bottom, 0)) else Fraction(1, bottom)
    excess = Fraction(factor) * (1 + Fraction(1, 2**24)) - meant
    limit = min(math.ceil(gap / excess) - 1, 2**24)
    limit -= limit % 10 ** max(len(str(limit)) - 2, 0)  # Two digits read better.
    holds = le(dim, limit)
    if op.proves(holds) or (limit >= _LEAST_USEFUL_LIMIT and op.assume(holds, f"beyond this, {_WHY}", learn=False)):
        return dim * top // bottom
    return None
