"""Losses."""

from __future__ import annotations

from symshape.engine import Op
from symshape.frontends.torch.rules.promotion import common_type, floating, is_integral, real, result_type, shared_type
from symshape.frontends.torch.rules.table import name_of, rule
from symshape.ir import NotKnown, Shape, Tensor
from symshape.shapes.broadcast import broadcast

_NO_REDUCTION, _MEAN, _SUM = range(3)


def _loss_shape(shape: Shape, reduction: int) -> Shape:
    """Kernels differ on a number that names no reduction."""
    if reduction not in (_NO_REDUCTION, _MEAN, _SUM):
        raise NotKnown(f"{reduction} is not one of torch's reductions")
    return shape if reduction == _NO_REDUCTION else ()


@rule("mse_loss", "l1_loss", "smooth_l1_loss", "huber_loss", "kl_div")
def pointwise_loss(op: Op, x: Tensor, target: Tensor, /, reduction: int) -> Tensor:
    dtype = x.dtype if name_of(op) == "huber_loss" else floating(real(result_type(x, target)))
    if is_integral(x.dtype) and is_integral(target.dtype):
        op.note("not_inferred", "the dtype of a loss on integers is not followed")
        dtype = None
    return Tensor(dtype, _loss_shape(broadcast(op, x.shape, target.shape), reduction))


@rule("binary_cross_entropy", "binary_cross_entropy_with_logits", "soft_margin_loss")
def binary_loss(op: Op, x: Tensor, target: Tensor, /, reduction: int) -> Tensor:
    like = target if name_of(op).endswith("logits") else x
    return Tensor(like.dtype, _loss_shape(like.shape, reduction))


@rule("cross_entropy_loss", "nll_loss_nd", "nll_loss", "nll_loss2d", "nll_loss_forward", "nll_loss2d_forward")
def class_loss(op: Op, x: Tensor, target: Tensor, weight: Tensor | None, /, reduction: int) -> list[Tensor]:
    """The target holds classes, or their probabilities."""
    each = x.shape[:1] + x.shape[2:] if x.rank > 1 else ()
    dtype = shared_type(op, x, weight) if is_integral(target.dtype) else common_type([x, target, weight or x])
    return [Tensor(dtype, _loss_shape(each, reduction)), Tensor(dtype, ())]


@rule("hinge_embedding_loss", "poisson_nll_loss")
def labelled_loss(op: Op, x: Tensor, target: Tensor, /, reduction: int) -> Tensor:
    dtype = x.dtype if name_of(op) == "hinge_embedding_loss" else floating(shared_type(op, x, target))
    if is_integral(dtype):
        op.note("not_inferred", "the dtype of a loss on integers is not followed")
        dtype = None
    return Tensor(dtype, _loss_shape(broadcast(op, x.shape, target.shape), reduction))


@rule("margin_ranking_loss", "triplet_margin_loss")
def loss_of_three(op: Op, a: Tensor, b: Tensor, c: Tensor, /, reduction: int) -> Tensor:
    if name_of(op) == "margin_ranking_loss":
        return Tensor(floating(result_type(a, b, c)), _loss_shape(broadcast(op, a.shape, b.shape, c.shape), reduction))
    distances = [broadcast(op, a.shape, other.shape)[:-1] for other in (b, c)]
    return Tensor(floating(real(shared_type(op, a, b, c))), _loss_shape(broadcast(op, *distances), reduction))


@rule("cosine_embedding_loss")
def cosine_loss(op: Op, a: Tensor, b: Tensor, target: Tensor, /, reduction: int) -> Tensor:
    each = broadcast(op, broadcast(op, a.shape, b.shape)[:-1], target.shape)
    return Tensor(floating(shared_type(op, a, b)), _loss_shape(each, reduction))


@rule("multi_margin_loss", "multilabel_margin_loss", "multilabel_margin_loss_forward")
def margin_loss(op: Op, x: Tensor, target: Tensor, /, reduction: int) -> list[Tensor]:
    each = target.shape if name_of(op) == "multi_margin_loss" else x.shape[:-1]
    return [Tensor(x.dtype, _loss_shape(each, reduction)), Tensor(x.dtype, target.dims)]


@rule("ctc_loss")
def alignment_loss(op: Op, x: Tensor, /, reduction: int) -> Tensor:
    return Tensor(x.dtype, _loss_shape(op.require_rank(x, 2, 3)[1:-1], reduction))
