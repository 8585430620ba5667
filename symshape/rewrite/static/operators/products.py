"""Matrix products. Both sides of a contracted axis get zeros in their padding, since NaN times 0 is NaN."""

from __future__ import annotations

from symshape.rewrite.static.counts import Size
from symshape.rewrite.static.emitter import Static, replaced
from symshape.rewrite.static.padded import Padded, aligned, broadcast_sizes, broadcast_to
from symshape.rewrite.static.step import Step, handles


def _contracted(a: Padded, a_axis: int, b: Padded, b_axis: int) -> list[Static]:
    return [a.masked([a_axis]), b.resized(b_axis, a.sizes[a_axis]).masked([b_axis])]


@handles("MatMul")
def matmul(step: Step, a: Padded, b: Padded) -> tuple[Padded, ...]:
    batch = step.sizes(broadcast_sizes([a.sizes[:-2], b.sizes[:-2]]))
    a, b = (aligned(x, (*batch, *x.sizes[-2:])) for x in (a, b))
    sizes = (*batch, *a.sizes[-2:-1], *(b.sizes[-1:] if b.rank > 1 else ()))
    return step.again(_contracted(a, a.rank - 1, b, max(b.rank - 2, 0)), sizes)


@handles("Gemm")
def gemm(step: Step, a: Padded, b: Padded, c: Padded | None = None) -> tuple[Padded, ...]:
    a_axis, b_axis = a.rank - 1 - bool(step.attribute("transA")), int(bool(step.attribute("transB")))
    sizes = (*replaced(a.sizes, a_axis), b.sizes[1 - b_axis])
    return step.again([*_contracted(a, a_axis, b, b_axis), *([aligned(c, sizes).data] if c else [])], sizes)


@handles("Einsum")
def einsum(step: Step, *operands: Padded) -> tuple[Padded, ...]:
    left, arrow, right = step.attribute("equation").replace(" ", "").partition("->")
    labels = [_labels(term, x.rank) for term, x in zip(left.split(","), operands)]
    sizes: dict[str | int, Size] = {}
    for own, x in zip(labels, operands):
        for label, size in zip(own, x.sizes):
            sizes[label] = broadcast_sizes([[sizes.get(label, 1)], [size]])[0]
    if not arrow:
        right = "..." + "".join(sorted(letter for letter in left if letter.isalpha() and left.count(letter) == 1))
    kept = _labels(right, len(right.replace("...", "")) + sum(isinstance(label, int) for label in sizes))
    sizes |= zip(kept, step.sizes([sizes[label] for label in kept]))
    prepared = [
        broadcast_to(x, [sizes[label] for label in own]).masked(
            [at for at, label in enumerate(own) if label not in kept]
        )
        for own, x in zip(labels, operands)
    ]
    return step.again(prepared, [sizes[label] for label in kept])


def _labels(term: str, rank: int) -> list[str | int]:
    """One for each axis. Those under an ellipsis are numbered from its end."""
    before, dots, after = term.partition("...")
    return [*before, *range(rank - len(before) - len(after) if dots else 0)[::-1], *after]
