"""NonMaxSuppression, in a fixed number of rounds: each class takes its best box, and drops those that it overlaps."""

from __future__ import annotations

import math
from functools import partial

from symshape.rewrite.graphs import operand
from symshape.rewrite.static.counts import clamped, room
from symshape.rewrite.static.emitter import Static
from symshape.rewrite.static.loops import repeat
from symshape.rewrite.static.operators.selection import kept_places, unravelled
from symshape.rewrite.static.padded import Padded, padded
from symshape.rewrite.static.step import Step, handles

_DROPPED = -math.inf


@handles("NonMaxSuppression", always=True)
def non_max_suppression(
    step: Step,
    boxes: Padded,
    scores: Padded,
    _: Padded | None = None,
    iou_threshold: Padded | None = None,
    score_threshold: Padded | None = None,
) -> Padded:
    emit, (batch, classes, length) = step.emit, scores.data.shape
    per_class = clamped((step.numbers(2) or [0])[0], 0, length)
    if (limit := operand(step.node, 2)) is not None:
        per_class = step.padder.limited(per_class, step.padder.most(limit, 0, element=True))
    # One round more than there is room for shows that the room was too small.
    rounds = min(room(per_class), step.padder.most(step.node.outputs[0], 0) + bool(step.padder.bounds)) or 1
    edges = _edges(step, padded(boxes.data, (scores.sizes[0], scores.sizes[2], 4)).data)
    area, places = (edges[2] - edges[0]) * (edges[3] - edges[1]), emit.iota(length)
    threshold = iou_threshold.data.reshape() if iou_threshold else 0.0

    def take_the_best(_: Static, state: list[Static]) -> tuple[list[Static], list[Static]]:
        (waiting,) = state
        best = emit.op("ArgMax", [waiting], "int64", (batch, classes, 1), axis=2)
        own = [each.take_along(best.reshape(batch, 1, classes), 2).reshape(*best.shape) for each in (*edges, area)]
        sides = [emit.apply("Relu", edges[at + 2].minimum(own[at + 2]) - edges[at].maximum(own[at])) for at in (0, 1)]
        shared = sides[0] * sides[1]
        is_dropped = (shared / (area + own[4] - shared) > threshold) | places.equals(best)
        taken = (waiting.take_along(best, 2) > _DROPPED).where(best, -1)
        return [is_dropped.where(_DROPPED, waiting)], [taken.reshape(batch, classes)]

    taken = repeat(emit, rounds, [_priorities(scores, score_threshold)], take_the_best)[1][0].transpose([1, 2, 0])
    kept, count = kept_places((taken > -1) & (emit.iota(rounds) < per_class), partial(step.size, axis=0))
    columns = [*unravelled(kept, taken.shape)[:2], taken.reshape(taken.size).take(kept)]
    return Padded(emit.concat([column.reshape(column.size, 1) for column in columns], 1), (count, 3))


def _edges(step: Step, boxes: Static) -> list[Static]:
    """The low edges on both axes and then the high ones, each of shape [batch, 1, boxes]."""
    a, b, c, d = (boxes.slice(2, at, at + 1).reshape(boxes.shape[0], 1, boxes.shape[1]) for at in range(4))
    if step.attribute("center_point_box"):
        return [a - c / 2, b - d / 2, a + c / 2, b + d / 2]
    # Unlike Min and Max in some runtimes, this keeps a NaN. Such a box then has no area, and overlaps none.
    return [(a > c).where(c, a), (b > d).where(d, b), (a > c).where(a, c), (b > d).where(b, d)]


def _priorities(scores: Padded, threshold: Padded | None) -> Static:
    """Numbers in the order of the scores, and `_DROPPED` for just the boxes that may not be taken."""
    emit, data = scores.data.emit, scores.data
    if threshold is not None:
        data = (data > threshold.data.reshape()).where(data, _DROPPED)
    else:
        # Even a score of -inf may be taken, so ranks stand in for the scores.
        length = data.shape[2]
        order = emit.apply("IsNaN", data).where(-math.inf, data).top(length, 2, largest=True)[1]
        ranks = (emit.iota(length) * -1).cast("float32" if length <= 2**24 else "float64")
        data = emit.zeros(data.shape, ranks.dtype).put_along(order, ranks.expand(data.shape), 2)
    return Padded(data, scores.sizes).masked(fill=_DROPPED)
