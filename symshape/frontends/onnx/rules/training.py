"""Losses, gradients and optimizers."""

from __future__ import annotations

from symshape.engine import Op, Strings
from symshape.frontends.onnx.rules.table import rule
from symshape.ir import Tensor
from symshape.shapes import elementwise

_TRAINING = "ai.onnx.preview.training"


@rule("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")
def loss(
    op: Op, scores: Tensor, labels: Tensor, weights: Tensor | None = None, *, reduction: str = "mean"
) -> list[Tensor]:
    op.require_rank(labels, len(op.require_rank(scores, 2, -1)) - 1)
    return [Tensor(scores.dtype, labels.shape if reduction == "none" else ()), Tensor(scores.dtype, scores.shape)]


@rule("Adagrad", "Adam", "Momentum", domain=_TRAINING)
def optimizer(op: Op, rate: Tensor, step: Tensor, *tensors: Tensor) -> list[Tensor]:
    """The operands are all the weights, all their gradients, then all of each kind of state."""
    kinds = 4 if op.node.operator.name == "Adam" else 3
    count, extra = divmod(len(tensors), kinds)
    if extra:
        op.fail(f"it needs {kinds} inputs for each tensor that it optimizes")
    weights, gradients, *states = (tensors[kind * count : (kind + 1) * count] for kind in range(kinds))
    updated = [elementwise.pointwise(op, *group) for group in zip(weights, gradients, *states)]
    return updated + [elementwise.pointwise(op, *group) for state in states for group in zip(weights, gradients, state)]


@rule("Gradient", domain=_TRAINING)
def gradient(op: Op, *operands: Tensor, xs: Strings) -> list[Tensor]:
    return [Tensor(x.dtype, x.dims) for x in operands[: len(xs)]]
