"""Sequences and optionals that hold a constant number of tensors. They have no shape, so each is taken apart."""

from __future__ import annotations

from symshape.rewrite.static.counts import Size, choose, equal, less, room, smaller
from symshape.rewrite.static.emitter import Refusal, replaced
from symshape.rewrite.static.operators.layout import joined, unsqueezed
from symshape.rewrite.static.operators.slicing import pieces
from symshape.rewrite.static.padded import Padded, padded, reshaped
from symshape.rewrite.static.step import Item, Step, handles

_LONGEST = 1000


class _Optional(list[Padded]):
    """One tensor or none."""


@handles("Optional", always=True)
def optional(step: Step, x: Item | None = None) -> list[Padded]:
    if isinstance(x, list):
        raise Refusal("it holds a sequence")
    return _Optional([x] if x else [])


@handles("OptionalHasElement", always=True)
def has_element(step: Step, x: Item | None = None) -> Padded:
    return padded(step.emit.tensor(bool(x) if isinstance(x, _Optional) else x is not None, "bool"))


@handles("OptionalGetElement", always=True)
def get_element(step: Step, x: Item) -> Item:
    if isinstance(x, _Optional) and not x:
        raise Refusal("its optional is empty, so it fails if it runs")
    return x[0] if isinstance(x, _Optional) else x


@handles("SequenceEmpty", "SequenceConstruct", always=True)
def construct(step: Step, *items: Padded) -> list[Padded]:
    return list(items)


@handles("SequenceLength", always=True)
def length(step: Step, items: list[Padded]) -> Padded:
    return padded(step.emit.tensor(len(items), "int64"))


@handles("SequenceInsert", always=True)
def insert(step: Step, items: list[Padded], item: Padded, _: Padded | None = None) -> list[Padded]:
    (at,) = step.constants(2) or [len(items)]
    return [*items[:at], item, *items[at:]]


@handles("SequenceErase", always=True)
def erase(step: Step, items: list[Padded], _: Padded | None = None) -> list[Padded]:
    (at,) = step.constants(1) or [-1]
    return list(replaced(items, at % max(len(items), 1)))


@handles("SequenceAt", always=True)
def item_at(step: Step, items: list[Padded], _: Padded) -> Padded:
    (at,) = step.numbers(1)
    if isinstance(at, int) and -len(items) <= at < len(items):
        return items[at]
    if len({item.rank for item in items}) != 1:
        raise Refusal("the items that it may take do not have one rank")
    at, sizes = choose(less(at, 0), at + len(items), at), list(items[0].sizes)
    for position, item in enumerate(items[1:], 1):
        sizes = [choose(equal(at, position), own, other) for own, other in zip(item.sizes, sizes)]
    shape = [room(size) for size in sizes]
    stack = step.emit.concat([item.data.resize(shape).reshape(1, *shape) for item in items], 0)
    return Padded(stack.take(step.emit.tensor(at, "int64")), tuple(sizes))


@handles("ConcatFromSequence", always=True)
def concat_from_sequence(step: Step, items: list[Padded]) -> Padded:
    if len({item.rank for item in items}) != 1:
        raise Refusal("its sequence is empty, or its items differ in rank")
    if step.attribute("new_axis"):
        items = [unsqueezed(item, [step.attribute("axis") % (item.rank + 1)]) for item in items]
    return joined(step, items, step.axis(items[0]))


@handles("SplitToSequence", always=True)
def split_to_sequence(step: Step, x: Padded, split: Padded | None = None) -> list[Padded]:
    axis = step.axis(x)
    sizes: list[Size] = step.numbers(1) or [1]
    if split is None or not split.rank:
        total, each = x.sizes[axis], sizes[0]
        if not (isinstance(total, int) and isinstance(each, int) and 0 <= total <= _LONGEST * each):
            raise Refusal(
                f"data decides how many pieces it makes, or they are more than {_LONGEST:,}", "list their sizes"
            )
        sizes = [smaller(each, total - start) for start in range(0, total, max(each, 1))]
    found = pieces(x, axis, sizes, lambda size, _: size)
    return found if split or step.attribute("keepdims", 1) else [reshaped(x, replaced(x.sizes, axis)) for x in found]
