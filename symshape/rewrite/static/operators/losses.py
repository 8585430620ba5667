"""Losses over a padded batch. A label in the padding is treated as one that is ignored."""

from __future__ import annotations

import math

from symshape.rewrite.static.counts import either
from symshape.rewrite.static.emitter import replaced
from symshape.rewrite.static.operators.reductions import mean
from symshape.rewrite.static.padded import Padded, padded
from symshape.rewrite.static.step import Step, handles


@handles("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss", may_fail=True)
def loss(step: Step, x: Padded, labels: Padded, weights: Padded | None = None) -> tuple[Padded, ...]:
    emit, logs, sizes = step.emit, x.data, replaced(x.sizes, 1)
    if step.node.op_type == "SoftmaxCrossEntropyLoss":
        # Before opset 13, only on the last axis does LogSoftmax work along just one.
        swap = [0, x.rank - 1, *range(2, x.rank - 1), 1] if x.rank > 2 else [0, 1]
        scores = x.masked([1], -math.inf).transpose(swap)
        logs = emit.op("LogSoftmax", [scores], x.dtype, scores.shape, axis=-1).transpose(swap)
    labels, ignored = padded(labels.data.cast("int64"), sizes), step.attribute("ignore_index")
    at = labels.data.counted_from_front(x.sizes[1]).clamped(logs.shape[1])
    losses = logs.take_along(at.reshape(at.shape[0], 1, *at.shape[1:]), 1).reshape(*at.shape).widened() * -1
    shares = emit.tensor(1, losses.dtype).expand(at.shape)
    if weights:
        # onnxruntime takes more or fewer weights than classes, and counts a negative label from the last weight.
        shares = weights.data.take(labels.data.counted_from_front(weights.sizes[0])).widened()
    losses *= shares
    is_left_out = either(labels.padding(), ignored is not None and labels.data.equals(ignored))
    if not isinstance(is_left_out, bool):
        losses, shares = is_left_out.where(0, losses), is_left_out.where(0, shares)
    reduction, axes = step.attribute("reduction", "mean"), range(labels.rank)
    if reduction == "none":
        return Padded(losses.cast(x.dtype), sizes), Padded(logs, x.sizes)
    if reduction == "sum":
        total = losses.reduce("ReduceSum", axes)
    elif weights or ignored is not None:
        total = losses.reduce("ReduceSum", axes) / shares.reduce("ReduceSum", axes)
    else:
        total = mean(Padded(losses, sizes), axes)
    return padded(total.reshape().cast(x.dtype)), Padded(logs, x.sizes)
