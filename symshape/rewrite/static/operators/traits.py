"""Operators that run unchanged on padded tensors, as their rules' traits tell; and the few of those that may fail."""

from __future__ import annotations

from typing import Any

from symshape.frontends.onnx.tensors import DTYPE_CODES
from symshape.ir import Batch
from symshape.rewrite.static.counts import Count, Size
from symshape.rewrite.static.emitter import Refusal, Static, extreme
from symshape.rewrite.static.padded import Padded, aligned, broadcast_sizes, padded
from symshape.rewrite.static.step import Step, handles


def elementwise(step: Step, x: Padded, *others: Padded | None) -> tuple[Padded, ...]:
    assert step.rule is not None
    if step.rule.elementwise:
        sizes = step.sizes(broadcast_sizes([each.sizes for each in (x, *others) if each]))
        return step.again([each and aligned(each, sizes).data for each in (x, *others)], sizes)
    parameters = [each for each in others if each and (each.data.size > 1 or each.is_padded)]
    if any(each.is_padded or each.rank > 1 or x.has_padding(step.axis(x, 1)) for each in parameters):
        raise Refusal("it has parameters for each place on an axis whose size data decides")
    return step.again([x.data, *[each and each.exact() for each in others]], x.sizes)


def only_the_batch_is_padded(step: Step) -> bool:
    batch = step.rule and step.rule.batch
    if not batch or step.attribute("training_mode") or not any(x and x.is_padded for x in step.operands):
        return False
    axes, facts = _batch_axes(step, batch), step.padder.facts
    lead = facts.dims(step.node.inputs[batch.operands[0]]) or ()
    # An output that lacks the batch, such as a running mean, was computed across it.
    outputs = [facts.dims(value) or () for value in step.node.outputs if value.name]
    if any(dims[axis : axis + 1] != lead[axis : axis + 1] for dims in outputs for axis in axes):
        return False
    return all(
        position in batch.operands and axis in axes
        for position, x in enumerate(step.operands)
        for axis, size in enumerate(x.sizes if x else ())
        if isinstance(size, Count) or (size == 0 and position in batch.operands)
    )


def over_a_batch(step: Step) -> tuple[Padded, ...]:
    batch: Any = step.rule and step.rule.batch
    lead = step.operands[batch.operands[0]]
    sizes = {axis: lead.sizes[axis] for axis in _batch_axes(step, batch) if lead.has_padding(axis)}
    operands = []
    for position, x in enumerate(step.operands):
        if x is None or position not in batch.operands:
            operands.append(x and x.exact())
            continue
        x = padded(x.data, [sizes.get(axis, size) for axis, size in enumerate(x.sizes)])
        # The later operands are places in the first, and a wild one may cost any time and memory.
        operands.append(x.masked() if position else x.data)
    return unchanged(step, in_range(step, operands), sizes)


def unchanged(step: Step, operands: list[Static | None], batch: dict[int, Size]) -> tuple[Padded, ...]:
    """The node's outputs have the shapes that were inferred, but for the sizes in `batch`, which are by axis."""
    inferred = [step.inferred(at)[1] if value.name else () for at, value in enumerate(step.node.outputs)]
    shapes: list[Any] = [[batch.get(axis, dim) for axis, dim in enumerate(dims)] for dims in inferred]
    if not all(isinstance(size, int | Count) for sizes in shapes for size in sizes):
        raise Refusal("data decides the size of its output, in a way that symshape cannot pad")
    return step.again(operands, *shapes)


def _batch_axes(step: Step, batch: Batch) -> list[int]:
    rank = step.operands[batch.operands[0]].rank
    first = step.attribute(batch.attribute, batch.first)
    first += rank if first < 0 else 0
    return [axis for axis in range(rank) if not first <= axis < (rank if batch.axes is None else first + batch.axes)]


def in_range(step: Step, operands: list[Static | None]) -> list[Static | None]:
    for lookup in step.rule.lookups if step.rule else ():
        indices, table = (operands[at] if at < len(operands) else None for at in (lookup.indices, lookup.table))
        axis = step.attribute(lookup.axis, 0) if isinstance(lookup.axis, str) else lookup.axis
        if indices is not None and table is not None and axis is not None:
            length = table.shape[axis]
            operands[lookup.indices] = indices.counted_from_front(length).clamped(length)
    return operands


@handles("Div", "Mod", may_fail=True)
def divide(step: Step, a: Padded, b: Padded) -> tuple[Padded, ...]:
    """An integer division fails by 0, and may crash the process on the lowest integer by -1."""
    divisors = step.padder.facts.integers(step.node.inputs[1]) or (0,)
    if not a.data.is_float and not all(isinstance(each, int) and each not in (0, -1) for each in divisors):
        sizes = step.sizes(broadcast_sizes([a.sizes, b.sizes]))
        x, y = aligned(a, sizes).data, aligned(b, sizes).data
        fails = y.widened().equals(0)
        if a.dtype in ("int32", "int64"):
            fails |= y.equals(-1) & x.equals(extreme(a.dtype, highest=False))
        return step.again([x, fails.where(1, y)], sizes)
    return elementwise(step, a, b)


@handles("Cast", "CastLike")
def cast(step: Step, x: Padded, like: Padded | None = None) -> Padded | tuple[Padded, ...]:
    """Not every string is a number, and not every float an integer."""
    dtype = like.dtype if like else step.inferred()[0]
    data = x.masked(fill="0") if x.dtype == "string" else x.masked() if x.data.is_float and "int" in dtype else x.data
    attributes = {name: each.value for name, each in step.node.attributes.items()} | {"to": DTYPE_CODES[dtype]}
    return Padded(step.emit.op("Cast", [data], dtype, data.shape, **attributes), x.sizes)


@handles("Dropout")
def dropout(step: Step, x: Padded, *settings: Padded | None) -> tuple[Padded, ...]:
    if any(step.constants(2)):
        raise Refusal("with padding it would draw other numbers", "export the model for inference")
    return step.again([x.data, *[each and each.data for each in settings]], x.sizes, x.sizes)
