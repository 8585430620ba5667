"""Einstein summation."""

from __future__ import annotations

from collections.abc import Sequence

from symshape.expr import Dim, product
from symshape.ir import Shape, Tensor
from symshape.shapes import flat
from symshape.shapes.broadcast import broadcast, broadcast_dim
from symshape.shapes.context import Context
from symshape.shapes.overflow import fit_through_float, has_elements


def einsum(op: Context, equation: str, shapes: Sequence[Shape]) -> Shape:
    """A letter broadcasts between operands, but must match exactly where one operand repeats it."""
    left, arrow, right = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    if len(terms) != len(shapes):
        op.fail(f"the equation {equation!r} has {len(terms)} terms for {len(shapes)} operands")
    sizes: dict[str, Dim] = {}
    hidden: Shape = ()
    for term, shape in zip(terms, shapes):
        front, ellipsis, back = _parts(op, term)
        extra = len(shape) - len(front + back)
        if extra < 0 or (extra and not ellipsis):
            op.fail(f"the term {term!r} does not fit an operand of rank {len(shape)}")
        hidden = broadcast(op, hidden, shape[len(front) : len(front) + extra])
        own: dict[str, Dim] = {}
        for letter, dim in zip(front + back, shape[: len(front)] + shape[len(front) + extra :]):
            own[letter] = op.require_equal(own.get(letter, dim), dim, "a diagonal needs equal dims")
        for letter, dim in own.items():
            sizes[letter] = broadcast_dim(op, sizes[letter], dim) if letter in sizes else dim
    if not arrow:
        right = "..." + "".join(sorted(letter for letter in sizes if left.count(letter) == 1))
    front, ellipsis, back = _parts(op, right)
    if len(set(front + back) & set(sizes)) != len(front + back):
        op.fail(f"each letter of the result {right!r} must occur once there, and in some operand")
    return (*[sizes[letter] for letter in front], *(hidden if ellipsis else ()), *[sizes[letter] for letter in back])


def einsum_elements(op: Context, equation: str, operands: Sequence[Tensor]) -> flat.Data | None:
    """The elements of a small result, if the operands are integer sizes and nothing is broadcast."""
    left, arrow, right = equation.replace(" ", "").partition("->")
    datas = [data for x in operands if (data := flat.integers(x.data)) and not has_elements(op, *data)]
    if len(datas) < len(operands) or "." in equation:
        return None
    terms = left.split(",")
    lengths = {pair for term, x in zip(terms, operands) for pair in zip(term, flat.sizes_of(x))}
    sizes = dict(sorted(lengths))
    if len(sizes) < len(lengths) or flat.small(tuple(sizes.values())) is None:
        return None
    right = right if arrow else "".join(letter for letter in sizes if left.count(letter) == 1)
    tables = [dict(zip(flat.positions(flat.sizes_of(x)), data)) for x, data in zip(operands, datas)]
    sums: dict[tuple[int, ...], Dim] = dict.fromkeys(flat.positions(tuple([sizes[letter] for letter in right])), 0)
    for position in flat.positions(tuple(sizes.values())):
        at = dict(zip(sizes, position)).__getitem__
        sums[tuple(map(at, right))] += product([table[tuple(map(at, term))] for term, table in zip(terms, tables)])
    return tuple([fit_through_float(op, each, operands[0].dtype) for each in sums.values()])


def _parts(op: Context, term: str) -> tuple[str, str, str]:
    front, ellipsis, back = term.partition("...")
    if not all(letter.isascii() and letter.isalpha() for letter in front + back):
        op.fail(f"the term {term!r} may hold only letters and one ellipsis")
    return front, ellipsis, back
