"""Scaled dot-product attention, on operands laid out as `[batch, heads, sequence, head size]`."""

from __future__ import annotations

from typing import NamedTuple

from symshape.expr import Dim
from symshape.ir import Shape, Tensor
from symshape.shapes.blocks import whole_quotient
from symshape.shapes.context import Context


class Heads(NamedTuple):
    batch: Dim
    heads: Dim
    length: Dim
    size: Dim

    @property
    def merged(self) -> Shape:
        """As `[batch, sequence, hidden]`."""
        return (self.batch, self.length, self.heads * self.size)


def split_heads(op: Context, shape: Shape, count: Dim) -> Heads:
    """From `[batch, sequence, hidden]`."""
    batch, length, hidden = shape
    return Heads(batch, count, length, whole_quotient(op, hidden, count, "the heads must divide the hidden size"))


def heads_of(op: Context, x: Tensor, count: Dim) -> Heads:
    """An operand whose heads have an axis of their own, or else share its last."""
    shape = op.require_rank(x, 3, 4)
    return Heads(*shape) if x.rank == 4 else split_heads(op, shape, count)


def with_past(op: Context, past: Tensor | None, new: Heads) -> Heads:
    """A cache after it has taken in the new positions."""
    if past is None:
        return new
    old = op.require_rank(past, 4)
    op.require_shape(old, new._replace(length=old[2]), "the cache must match the new entries but for its length")
    return new._replace(length=old[2] + new.length)


def attend(op: Context, query: Heads, key: Heads, value: Heads) -> Heads:
    """Several query heads may share one head of keys and values."""
    op.require_shape(key[:3], value[:3], "it needs a value for each key")
    op.require_equal(query.size, key.size, "queries and keys must have one head size")
    whole_quotient(op, query.heads, key.heads, "the query heads must be a multiple of the key heads")
    batch = op.require_equal(query.batch, key.batch, "queries and keys must have one batch size")
    return query._replace(batch=batch, size=value.size)
