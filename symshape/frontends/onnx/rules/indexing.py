"""Gathering and scattering."""

from __future__ import annotations

from symshape.engine import Op
from symshape.expr import Dim, Expr, ge
from symshape.frontends.onnx.rules.table import rule
from symshape.ir import Lookup, Real, Tensor
from symshape.shapes import elementwise, encoding, indexing, movement, reals, spans

_REDUCTIONS = {
    "none": None,
    "add": elementwise.ADD,
    "mul": elementwise.MUL,
    "min": elementwise.MIN,
    "max": elementwise.MAX,
}
# The mean, or a name that onnxruntime takes for "none" and other runtimes refuse.
_OTHER_REDUCTION = elementwise.Arithmetic(lambda op, old, update: None)

rule("Gather", carries="first", lookups=(Lookup(axis="axis"),))(indexing.gather)
rule("GatherElements", carries="first", lookups=(Lookup(axis="axis"),))(indexing.gather_elements)
rule("GatherND", carries="first", lookups=(Lookup(),))(indexing.gather_nd)


@rule("Scatter", "ScatterElements", identifies=True, lookups=(Lookup(axis="axis"),))
def scatter_elements(
    op: Op, x: Tensor, indices: Tensor, updates: Tensor, *, axis: int = 0, reduction: str = "none"
) -> Tensor:
    return indexing.scatter_elements(op, x, indices, updates, axis, _REDUCTIONS.get(reduction, _OTHER_REDUCTION))


@rule("ScatterND", identifies=True, lookups=(Lookup(),))
def scatter_nd(op: Op, x: Tensor, indices: Tensor, updates: Tensor, *, reduction: str = "none") -> Tensor:
    return indexing.scatter_nd(op, x, indices, updates, _REDUCTIONS.get(reduction, _OTHER_REDUCTION))


@rule("TensorScatter")
def tensor_scatter(op: Op, cache: Tensor, update: Tensor, starts: Tensor | None = None, *, axis: int = -2) -> Tensor:
    at, why = op.axis(axis, cache.rank), "the update must match the cache, but for its length"
    length = op.require_rank(update, cache.rank)[at]
    op.expect(update, (*cache.shape[:at], length, *cache.shape[at + 1 :]), why)
    op.require(ge(cache.shape[at], length), "the update must fit in the cache")
    op.expect(starts, cache.shape[:1], "each sequence needs a position to write at")
    return Tensor(cache.dtype, cache.shape)


@rule("ReverseSequence")
def reverse_sequence(op: Op, x: Tensor, lengths: Tensor, *, time_axis: int = 0) -> Tensor:
    batch = op.require_rank(x, 2, -1)[1 if time_axis == 0 else 0]
    op.expect(lengths, (batch,), "it needs one length for each sequence")
    return movement.reversed_prefixes(x, lengths, time_axis, 1 - time_axis)


@rule("OneHot", identifies=True)
def one_hot(op: Op, indices: Tensor, depth: Tensor, values: Tensor, *, axis: int = -1) -> Tensor:
    pair = values.data if values.data and len(values.data) == 2 else (None, None)
    off, on = (Tensor(values.dtype, (), None if e is None else (e,), values.span) for e in pair)
    return encoding.one_hot(op, indices, _depth(op, depth), axis, off, on, "wraps" if op.version >= 11 else "")


def _depth(op: Op, depth: Tensor) -> Dim:
    given = depth.data[0] if depth.data else None
    classes = reals.to_integer(op, given) if isinstance(given, float | Real) else given
    if not isinstance(classes, int | Expr):
        return op.data_size(0, spans.span_of(depth).high, "the depth is known only at run time")
    op.require(ge(classes, 1), "the depth must be positive")
    return classes
