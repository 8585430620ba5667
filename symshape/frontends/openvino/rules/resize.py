"""Interpolate. OpenVINO adds a millionth to a scale before it multiplies, so its sizes are not always ONNX's."""

from __future__ import annotations

from symshape.engine import Ints, Op
from symshape.frontends.openvino.rules.table import rule
from symshape.ir import Tensor
from symshape.shapes import creation, resize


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
    mode, none = shape_calculation_mode, (0,) * x.rank
    dims = [dim + before + after for dim, before, after in zip(x.shape, pads_begin + none, pads_end + none)]
    listed = op.axes(range(x.rank) if axes is None else op.ints(axes), x.rank)
    if mode not in ("sizes", "scales"):
        op.fail(f"{mode!r} is not a way to calculate the shape")
    given = op.ints(target) if mode == "sizes" else target.data or (None,) * len(listed)
    if len(given) < len(listed):
        op.fail(f"it needs {len(listed)} {mode}, but has {len(given)}")
    for at, axis in enumerate(listed):
        dims[axis] = (
            op.ints(target)[at] if mode == "sizes" else resize.scaled(op, dims[axis], given[at], axis, epsilon=1e-6)
        )
    return Tensor(x.dtype, op.require_sizes(dims))
