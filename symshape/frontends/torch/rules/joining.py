"""Building one tensor from several, or from the combinations of their elements."""

from __future__ import annotations

from math import factorial

from symshape.engine import Op
from symshape.expr import ceildiv, ge, maximum, product, total
from symshape.frontends.torch.rules.arguments import Tensors
from symshape.frontends.torch.rules.layout import cat
from symshape.frontends.torch.rules.promotion import converted, result_type
from symshape.frontends.torch.rules.table import name_of, rule
from symshape.ir import NotKnown, Tensor
from symshape.shapes import spans, views

_MOST_CHOSEN = 12


def _at_least(x: Tensor, rank: int) -> Tensor:
    """A vector becomes a row, and a matrix gains a last axis."""
    x = views.with_rank(x, min(rank, 2))
    return views.view(x, x.shape + (1,) * (rank - x.rank))


@rule(*[f"atleast_{rank}d.default" for rank in (1, 2, 3)], view=True, aliases=True)
@rule(*[f"atleast_{rank}d.Sequence" for rank in (1, 2, 3)], aliases=True)
def at_least(op: Op, tensors: Tensors, /) -> list[Tensor]:
    return [_at_least(x, int(name_of(op)[-2])) for x in tensors]


@rule("hstack", "vstack", "row_stack", "dstack", "column_stack", carries="all")
def stack_along(op: Op, tensors: Tensors, /) -> Tensor:
    if (name := name_of(op)) == "column_stack":
        tensors = tuple([x if x.rank > 1 else views.view(x, (x.size, 1)) for x in tensors])
    horizontal = 1, int(any(x.rank > 1 for x in tensors[:1]))
    rank, axis = {"vstack": (2, 0), "row_stack": (2, 0), "dstack": (3, 2)}.get(name, horizontal)
    return cat(op, tuple([_at_least(x, rank) for x in tensors]), axis)


def _first(op: Op, tensors: Tensors) -> Tensor:
    return tensors[0] if tensors else op.fail("it needs a tensor")


@rule("block_diag")
def block_diagonal(op: Op, blocks: Tensors, /) -> Tensor:
    if not blocks:
        return Tensor("float32", (1, 0))
    shapes = [op.require_rank(views.with_rank(x, 2), 2) for x in blocks]
    return Tensor(result_type(*blocks), tuple(map(total, zip(*shapes))))


@rule("pad_sequence")
def pad_sequences(op: Op, sequences: Tensors, /, batch_first: bool, padding_value: Tensor) -> Tensor:
    first = _first(op, sequences)
    longest = op.simplify(maximum(*[op.require_rank(x, 1, -1)[0] for x in sequences]))
    leading = (len(sequences), longest) if batch_first else (longest, len(sequences))
    span = spans.hull_of(op, [converted(op, x, first.dtype) for x in (*sequences, padding_value)])
    return Tensor(first.dtype, leading + first.shape[1:], None, span)


@rule("_chunk_cat")
def join_chunks(op: Op, tensors: Tensors, dim: int, chunks: int, /) -> Tensor:
    first = _first(op, tensors)
    axis = op.axis(dim, first.rank)
    op.require(ge(chunks, 1), "there must be at least one chunk")
    widths = [ceildiv(op.require_rank(x, axis + 1, -1)[axis], chunks) * product(x.shape[axis + 1 :]) for x in tensors]
    return Tensor(first.dtype, (*first.shape[:axis], chunks, total(widths)))


@rule("cartesian_prod", aliases=True)
def cartesian_product(op: Op, vectors: Tensors, /) -> Tensor:
    rows = product([op.require_rank(x, 1)[0] for x in vectors])
    shape = (rows, len(vectors)) if len(vectors) > 1 else (rows,)
    return Tensor(_first(op, vectors).dtype, shape, None, spans.hull_of(op, vectors))


@rule("combinations")
def combinations(op: Op, x: Tensor, /, r: int, with_replacement: bool) -> Tensor:
    (length,) = op.require_rank(x, 1)
    op.require_sizes([r])
    if r > _MOST_CHOSEN:
        raise NotKnown(f"combinations of more than {_MOST_CHOSEN} are not counted")
    count = product([length + (at if with_replacement else -at) for at in range(r)]) // factorial(r)
    return Tensor(x.dtype, (count, r) if r else (0,), None, spans.loosened(x))


@rule("kron")
def kronecker(op: Op, a: Tensor, b: Tensor, /) -> Tensor:
    a, b = views.with_rank(a, b.rank), views.with_rank(b, a.rank)
    return Tensor(result_type(a, b), tuple(map(product, zip(a.shape, b.shape))))
