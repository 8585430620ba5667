"""Operators that give all of a tensor's elements in another layout."""

from __future__ import annotations

from collections.abc import Sequence

from symshape.rewrite.static.counts import Size, choose, equal, larger, product, quotient, room
from symshape.rewrite.static.emitter import Refusal, replaced
from symshape.rewrite.static.padded import Padded, broadcast_sizes, broadcast_to, concatenated, reshaped
from symshape.rewrite.static.step import Step, handles


@handles("Reshape", settings=1)
def reshape(step: Step, x: Padded, _: Padded) -> Padded:
    entries = step.numbers(1)
    total = product(x.sizes)
    if not (keeps_zeros := step.attribute("allowzero")):
        entries[: x.rank] = [choose(equal(entry, 0), size, entry) for entry, size in zip(entries, x.sizes)]
    is_rest = [equal(entry, -1) for entry in entries]
    given = [larger(choose(flag, 1, entry), 0) for flag, entry in zip(is_rest, entries)]
    if keeps_zeros:
        # Beside a 0, onnxruntime works a -1 out from the dims that are not 0.
        total = choose(equal(product(given), 0), product(larger(size, 1) for size in x.sizes), total)
    rest = quotient(total, product(larger(size, 1) for size in given))
    return reshaped(x, step.sizes([choose(flag, rest, size) for flag, size in zip(is_rest, given)]))


@handles("Flatten")
def flatten(step: Step, x: Padded) -> Padded:
    axis = step.attribute("axis", 1)
    return reshaped(x, step.sizes([product(x.sizes[:axis]), product(x.sizes[axis:])]))


@handles("Squeeze", settings=1)
def squeeze(step: Step, x: Padded, _: Padded | None = None) -> Padded:
    dropped = [axis % x.rank for axis in step.constants(1, "axes")]
    if not dropped:
        dropped = [axis for axis, size in enumerate(x.sizes) if size == 1]
        dims = step.padder.facts.dims(step.node.outputs[0])
        if dims is None or len(dims) != x.rank - len(dropped):
            raise Refusal("it lists no axes, so data decides the rank of its output", "name the axes to squeeze")
    for axis in dropped:
        x = x.resized(axis, 1)
    return reshaped(x, [size for axis, size in enumerate(x.sizes) if axis not in dropped])


@handles("Unsqueeze", settings=1)
def unsqueeze(step: Step, x: Padded, _: Padded | None = None) -> Padded:
    axes = step.constants(1, "axes")
    return unsqueezed(x, [axis % (x.rank + len(axes)) for axis in axes])


def unsqueezed(x: Padded, axes: Sequence[int]) -> Padded:
    sizes = iter(x.sizes)
    return reshaped(x, [1 if axis in axes else next(sizes) for axis in range(x.rank + len(axes))])


@handles("Transpose")
def transpose(step: Step, x: Padded) -> Padded:
    return x.transposed(step.attribute("perm") or range(x.rank)[::-1])


@handles("Concat")
def concat(step: Step, *parts: Padded) -> Padded:
    return joined(step, parts, step.axis(parts[0]))


def joined(step: Step, parts: Sequence[Padded], axis: int) -> Padded:
    total: Size = sum([part.sizes[axis] for part in parts])
    return concatenated(parts, axis, step.sizes(replaced(parts[0].sizes, axis, total)))


@handles("Expand", settings=1)
def expand(step: Step, x: Padded, _: Padded) -> Padded:
    return broadcast_to(x, step.sizes(broadcast_sizes([x.sizes, step.numbers(1)])))


@handles("Tile", settings=1)
def tile(step: Step, x: Padded, _: Padded) -> Padded:
    for axis, repeats in enumerate(step.numbers(1)):
        if repeats != 1:
            size = step.size(x.sizes[axis] * larger(repeats, 0), axis)
            x = x.taken(axis, step.emit.iota(room(size)) % larger(x.sizes[axis], 1), size)
    return x
