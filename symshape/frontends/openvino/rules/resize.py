"""Interpolate. OpenVINO adds a millionth to a scale before it multiplies, so its sizes are not always ONNX's."""

from __future__ import annotations

from typing import Any

from symshape.engine import Ints, Op, forwards_to
from symshape.expr import all_of, ge
from symshape.frontends.openvino.rules.layout import misread_if_empty
from symshape.frontends.openvino.rules.table import rule
from symshape.ir import Shape, Tensor
from symshape.shapes import creation, resize


@rule("Interpolate", skips_empty=True)
def to_sizes(
    op: Op, x: Tensor, sizes: Tensor, *, axes: Ints = (), pads_begin: Ints = (), pads_end: Ints = ()
) -> Tensor:
    return interpolate(op, x, sizes, creation.vector(axes), pads_begin=pads_begin, pads_end=pads_end)


@rule("Interpolate", since=11, skips_empty=True)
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
    mode, none = op.choice("shape_calculation_mode", shape_calculation_mode, "sizes", "scales"), (0,) * x.rank
    dims = [dim + before + after for dim, before, after in zip(x.shape, pads_begin + none, pads_end + none)]
    listed = op.axes(range(x.rank) if axes is None else op.ints(axes), x.rank)
    given = op.ints(target) if mode == "sizes" else target.data or (None,) * len(listed)
    if len(given) < len(listed):
        op.fail(f"it needs {len(listed)} {mode}, but has {len(given)}")
    for at, axis in enumerate(listed):
        dims[axis] = (
            op.ints(target)[at] if mode == "sizes" else resize.scaled(op, dims[axis], given[at], axis, epsilon=1e-6)
        )
    if len(listed) <= x.rank - 2 and min(listed, default=2) < 2:
        _assume_transposes_keep_dims(op, listed, x.shape, tuple(dims))
    return Tensor(x.dtype, op.require_sizes(dims))


@rule("Interpolate", since=4, skips_empty=True)
@forwards_to(interpolate)
def with_sizes_and_scales(
    op: Op, x: Tensor, sizes: Tensor, scales: Tensor, axes: Tensor | None = None, **attributes: Any
) -> Tensor:
    target = scales if attributes.get("shape_calculation_mode") == "scales" else sizes
    return interpolate(op, x, target, axes, **attributes)


def _assume_transposes_keep_dims(op: Op, listed: tuple[int, ...], old: Shape, new: Shape) -> None:
    """To resize the batch or the channels, OpenVINO moves two other axes in front of them, and then back."""
    others = [axis for axis in range(len(old)) if axis not in listed]
    order = [*others[:2], *sorted(listed), *others[2:]]
    there = [old[order[at]] for at in misread_if_empty(old, order)]
    back = misread_if_empty(tuple([new[axis] for axis in order]), [order.index(axis) for axis in range(len(new))])
    are_filled = all_of(*[ge(dim, 1) for dim in (*there, *[new[at] for at in back])])
    op.rely_on(are_filled, "the CPU plugin may give an empty axis another length")
