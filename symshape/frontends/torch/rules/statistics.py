"""Integrals, gradients, covariances and histograms of sampled data."""

from __future__ import annotations

from symshape.engine import Op
from symshape.expr import eq, ge, maximum
from symshape.frontends.torch.rules.arguments import Number, Tensors
from symshape.frontends.torch.rules.promotion import floating, result_type, shared_type
from symshape.frontends.torch.rules.table import name_of, rule
from symshape.ir import NotKnown, Shape, Tensor
from symshape.shapes import reductions, views
from symshape.shapes.broadcast import broadcast


def _gaps(shape: Shape, axis: int) -> Shape:
    return (*shape[:axis], maximum(shape[axis] - 1, 0), *shape[axis + 1 :])


@rule("trapezoid", "trapz", "cumulative_trapezoid")
def integral(op: Op, y: Tensor, spacing: Tensor, /, dim: int) -> Tensor:
    axis, is_total = op.axis(dim, y.rank), name_of(op) != "cumulative_trapezoid"
    of_nothing = Tensor(y.dtype, reductions.reduced_shape(y.shape, [axis], False))
    if is_total and op.proves(eq(y.shape[axis], 0)):
        return of_nothing
    if spacing.rank > y.rank:
        raise NotKnown("its sample points have more axes than its samples")
    dtype, shape = floating(result_type(y, spacing)), _gaps(y.shape, axis)
    if is_total and (dtype != y.dtype or (spacing.rank and spacing.shape not in (y.shape, y.shape[axis : axis + 1]))):
        why = "with no samples, torch ignores their spacing and keeps their dtype"
        op.rely_on(ge(y.shape[axis], 1), why)
    if spacing.rank > 1:
        shape = broadcast(op, shape, _gaps((1,) * (y.rank - spacing.rank) + spacing.shape, axis))
    return Tensor(dtype, reductions.reduced_shape(shape, [axis], False) if is_total else tuple(map(op.simplify, shape)))


@rule("gradient")
def gradient(op: Op, x: Tensor, /, spacing: Tensors | None = None) -> list[Tensor]:
    """There is one result for each axis, and one spacing for each or for all."""
    if any(step.rank > 1 for step in spacing or ()):
        raise NotKnown("its sample points have more than one axis")
    steps = [step if isinstance(step, Number) else Tensor(floating(step.dtype), (1,)) for step in spacing or ()]
    return [Tensor(floating(result_type(x, *(steps[at : at + 1] or steps))), x.dims) for at in range(op.outputs)]


@rule("cov", "corrcoef")
def covariance(op: Op, x: Tensor, /, aweights: Tensor | None = None) -> Tensor:
    variables = op.require_rank(x, 0, 2)[:-1]
    return views.squeeze_ones(
        op, Tensor(floating(shared_type(op, x, aweights)), variables * 2), range(2 * len(variables))
    )


@rule("histogram", "histogramdd", "_histogramdd_from_bin_cts", "_histogramdd_from_bin_tensors")
def histogram(op: Op, x: Tensor, bins: Tensors, /) -> list[Tensor]:
    """The counts, then the edges on each axis. Bins are given as their number or their edges."""
    counts = [op.scalar(each) if isinstance(each, Number) else each.size - 1 for each in bins]
    if op.node.operator.name == "histogramdd.int_bins":
        if not isinstance(axes := op.simplify(op.require_rank(x, 2, -1)[-1]), int) or axes > 64:
            raise NotKnown("its rank is the last dim of its operand")
        counts *= axes
    for count in counts:
        op.require(ge(count, 1), "there must be at least one bin")
    return [Tensor(x.dtype, tuple(counts)), *[Tensor(x.dtype, (count + 1,)) for count in counts]]


@rule("segment_reduce")
def reduce_segments(op: Op, x: Tensor, /, lengths: Tensor | None, offsets: Tensor | None, axis: int) -> Tensor:
    segments = offsets or lengths or op.fail("it needs lengths or offsets")
    at, count = op.axis(axis, x.rank), op.require_rank(segments, 1, -1)[-1] - (offsets is not None)
    return Tensor(x.dtype, op.require_sizes([*x.shape[:at], count, *x.shape[at + 1 :]]))
