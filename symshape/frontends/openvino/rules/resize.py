"""Interpolate. OpenVINO adds a millionth to a scale before it multiplies, so its sizes are not always ONNX's."""

from __future__ import annotations

import math

from symshape.engine import Ints, Op
from symshape.expr import Dim, eq, ge, le, maximum
from symshape.frontends.openvino.rules.table import rule
from symshape.ir import Element, Real, Shape, Tensor
from symshape.shapes import creation, reals

_NUDGE = 1e-6
_FLOAT32_ERROR = 2.0**-24
# A formula that holds only for sizes below this is worth less than tight bounds that always hold.
_LEAST_USEFUL_LIMIT = 2**14
_WHY = "floating point may round the scaled size either way"


@rule("Interpolate")
def to_sizes(
    op: Op, x: Tensor, sizes: Tensor, *, axes: Ints = (), pads_begin: Ints = (), pads_end: Ints = ()
) -> Tensor:
    return interpolate(op, x, sizes, creation.vector(axes), pads_begin=pads_begin, pads_end=pads_end)


@rule("Interpolate", since=4)
def with_sizes_and_scales(
    op: Op,
    x: Tensor,
    sizes: Tensor,
    scales: Tensor,
    axes: Tensor | None = None,
    *,
    shape_calculation_mode: str = "sizes",
    pads_begin: Ints = (),
    pads_end: Ints = (),
) -> Tensor:
    target = sizes if shape_calculation_mode == "sizes" else scales
    return interpolate(
        op, x, target, axes, shape_calculation_mode=shape_calculation_mode, pads_begin=pads_begin, pads_end=pads_end
    )


@rule("Interpolate", since=11)
def interpolate(
    op: Op,
    x: Tensor,
    target: Tensor,
    axes: Tensor | None = None,
    *,
    shape_calculation_mode: str = "sizes",
    pads_begin: Ints = (),
    pads_end: Ints = (),
) -> Tensor:
    none = (0,) * x.rank
    padded = tuple([dim + before + after for dim, before, after in zip(x.shape, pads_begin + none, pads_end + none)])
    listed = tuple(range(x.rank)) if axes is None else op.ints(axes)
    return _resized(op, x, padded, listed, target, shape_calculation_mode)


def _resized(op: Op, x: Tensor, padded: Shape, axes: Shape, target: Tensor, mode: str) -> Tensor:
    listed = op.axes(axes, x.rank)
    if mode not in ("sizes", "scales"):
        op.fail(f"{mode!r} is not a way to calculate the shape")
    given = op.ints(target) if mode == "sizes" else target.data or (None,) * len(listed)
    if len(given) < len(listed):
        op.fail(f"it needs {len(listed)} {mode}, but has {len(given)}")
    dims = list(padded)
    for at, axis in enumerate(listed):
        dims[axis] = op.ints(target)[at] if mode == "sizes" else _scaled(op, padded[axis], given[at], axis)
    return Tensor(x.dtype, op.require_sizes(dims))


def _scaled(op: Op, dim: Dim, scale: Element, axis: int) -> Dim:
    """`floor(dim*(scale + 1e-6))`, in float32."""
    if scale == 1:
        return dim
    if isinstance(scale, Real) and op.proves(ge(scale.numerator, 0)) and op.assume(scale.valid, _WHY, learn=False):
        about = op.simplify(dim * scale.numerator // scale.denominator)
        return op.unknown_size(_WHY, 0, about + (about + dim) // 2**19 + 2, label=axis)
    if not isinstance(scale, float):
        return op.data_size(0, None, "the axis is scaled by a factor known only at run time", label=axis)
    if not 0 <= scale < 2**62:
        op.fail(f"{scale} is not a scale")
    factor = _float32(_float32(scale) + _float32(_NUDGE))
    if isinstance(dim := op.simplify(dim), int):
        return int(_float32(_float32(dim) * factor)) if dim * factor < 2**63 else op.unknown_size(_WHY, label=axis)
    if (exact := _by_fraction(op, dim, scale, factor)) is not None:
        return exact
    low, high = (factor * (1 + side * 4 * _FLOAT32_ERROR) * 2**30 for side in (-1, 1))
    return op.unknown_size(_WHY, maximum(dim * math.floor(low) // 2**30, 0), dim * math.ceil(high) // 2**30, label=axis)


def _by_fraction(op: Op, dim: Dim, scale: float, factor: float) -> Dim | None:
    """The size by the simple fraction that the scale stands for, while the factor's excess cannot add a whole one."""
    from fractions import Fraction

    meant = Fraction(scale).limit_denominator(4096)
    if not 0 < meant <= factor < 2**10:
        return None
    top, bottom = meant.numerator, meant.denominator
    gap = 1 if op.proves(eq(dim * top % bottom, 0)) else Fraction(1, bottom)
    excess = Fraction(factor) * (1 + Fraction(_FLOAT32_ERROR)) - meant
    limit = min(math.ceil(gap / excess) - 1, 2**24)
    limit -= limit % 10 ** max(len(str(limit)) - 2, 0)  # Two digits read better.
    holds = le(dim, limit)
    if op.proves(holds) or (limit >= _LEAST_USEFUL_LIMIT and op.assume(holds, f"beyond this, {_WHY}", learn=False)):
        return dim * top // bottom
    return None


def _float32(number: float) -> float:
    return reals.rounded(number, "float32") or 0.0
