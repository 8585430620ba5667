"""Operators whose output size depends on the data."""

from __future__ import annotations

from symshape.engine import Ints, Op
from symshape.expr import Dim, Expr, any_of, eq, ge, maximum, minimum, select
from symshape.frontends.torch.rules.table import name_of, rule
from symshape.ir import Span, Tensor
from symshape.shapes import casts, encoding, masks, reductions, selection, spans, views
from symshape.shapes.creation import scalar, vector

rule("nonzero", "argwhere", identifies=True)(selection.nonzero_by_element)
rule("nonzero_numpy", "where.default", identifies=True)(selection.nonzero_by_axis)
rule("masked_select", identifies=True)(selection.masked)


@rule("nonzero_static")
def nonzero_static(op: Op, x: Tensor, /, size: Dim) -> Tensor:
    return Tensor("int64", op.require_sizes([size, x.rank]))


@rule("count_nonzero", identifies=True)
def count(op: Op, x: Tensor, /, dim: Ints | None = None) -> Tensor:
    ones = casts.cast(op, casts.cast(op, x, "bool"), "int64")
    return reductions.reduce_listed(op, ones, dim, False, "sum")


@rule("_unique", "_unique2", "unique_dim", "unique_consecutive", "unique_dim_consecutive", identifies=True)
def unique(
    op: Op, x: Tensor, /, dim: int | None = None, return_inverse: bool = False, return_counts: bool = False
) -> list[Tensor]:
    consecutive = "consecutive" in name_of(op)
    if dim is None or (name_of(op) == "unique_consecutive" and dim == 0 and x.rank == 1):
        groups, nothing = selection.unique(op, x, None, consecutive=consecutive), vector(())
        inverse = groups.inverse if x.dims is None else views.view(groups.inverse, x.shape)
        return [groups.values, inverse if return_inverse else nothing, groups.counts if return_counts else nothing]
    axis = op.axis(dim, x.rank)
    selection.require_nonempty(op, Tensor(x.dtype, x.shape[:axis] + x.shape[axis + 1 :]), "slices cannot be empty")
    # Along an axis, all three are given whether they are asked for or not.
    groups = selection.unique(op, x, axis, consecutive=consecutive)
    return [groups.values, groups.inverse, groups.counts]


@rule("repeat_interleave.Tensor", identifies=True)
def positions_repeated(op: Op, repeats: Tensor, /, output_size: Dim | None = None) -> Tensor:
    (length,) = op.require_rank(repeats, 1)
    return Tensor(repeats.dtype, (_repeated_length(op, length, repeats, output_size),), None, Span(0, length - 1))


@rule("repeat_interleave", identifies=True)
def repeat_interleave(
    op: Op, x: Tensor, repeats: Tensor, /, dim: int | None = None, output_size: Dim | None = None
) -> Tensor:
    shape, axis = ((x.size,), 0) if dim is None else (x.shape, op.axis(dim, x.rank))
    op.require_rank(repeats, 0, 1)
    length = _repeated_length(op, shape[axis], repeats, output_size)
    return Tensor(x.dtype, (*shape[:axis], length, *shape[axis + 1 :]), None, spans.loosened(x))


def _repeated_length(op: Op, length: Dim, repeats: Tensor, given: Dim | None) -> Dim:
    op.require(any_of(eq(repeats.size, length), eq(repeats.size, 1)), "it needs one count, or one for each slice")
    if given is not None:
        return op.require_sizes([op.simplify(select(eq(length, 0), 0, given))])[0]
    if repeats.size == 1 and repeats.data:
        total = length * op.scalar(repeats)
        return op.require_sizes([total], "a count cannot be negative")[0]
    is_paired = op.proves(eq(repeats.size, length))
    if is_paired:
        summed = reductions.reduce(op, casts.cast(op, repeats, "int64"), (0,), False, "sum")
        if summed.data and isinstance(summed.data[0], int | Expr):
            return op.require_sizes([summed.data[0]], "a count cannot be negative")[0]
    low, high, *_ = spans.span_of(repeats)
    least, most = length * max(low, 0) if isinstance(low, int) else 0, None
    if high is not None:
        most = op.simplify(length * maximum(high, 0))
    why = f"the sum of the counts {repeats}"
    return selection.once(op, repeats, ("repeated", length), lambda: op.data_size(least, most, why))


@rule("bincount", identifies=True)
def bincount(op: Op, x: Tensor, /, weights: Tensor | None = None, minlength: Dim = 0) -> Tensor:
    (size,) = op.require_rank(x, 1)
    op.require_sizes([minlength])
    bins = _classes(op, x, minlength)
    if weights is None:
        return Tensor("int64", (bins,), None, Span(0, size), masks.KnownSum(size, None))
    if not op.assume(ge(size, 1), "with no values, torch ignores the dtype of the weights", learn=False):
        return Tensor(None, (bins,))
    return Tensor(weights.dtype and ("float32" if weights.dtype == "float32" else "float64"), (bins,))


def _classes(op: Op, x: Tensor, least: Dim) -> Dim:
    """One more than the greatest element, but at least `least`."""
    _, high, attained, _ = spans.span_of(x)
    most = None if high is None else op.simplify(maximum(high + 1, least))
    if attained and most is not None:
        return op.simplify(select(ge(x.size, 1), most, least))
    fewest, why = op.simplify(maximum(least, minimum(x.size, 1))), f"one more than the greatest element of {x}"
    return selection.once(op, x, ("classes", least), lambda: op.data_size(fewest, most, why))


@rule("one_hot", identifies=True)
def one_hot(op: Op, x: Tensor, /, num_classes: Dim = -1) -> Tensor:
    if num_classes == -1:
        selection.require_nonempty(op, x, "an empty tensor does not show how many classes there are")
        num_classes = _classes(op, x, 0)
    op.require(ge(num_classes, 1), "there must be at least one class")
    return encoding.one_hot(op, x, num_classes, -1, scalar(0), scalar(1), negative="fails")


@rule("_pack_padded_sequence")
def pack_sequences(op: Op, x: Tensor, lengths: Tensor, batch_first: bool, /) -> list[Tensor]:
    """torch's own record of the first result is false. Each sequence has from one step to all of them."""
    first, second, *features = op.require_rank(x, 2, -1)
    batch, steps = (first, second) if batch_first else (second, first)
    op.require_equal(op.require_rank(lengths, 1)[0], batch, "each sequence needs a length")
    selection.require_nonempty(op, x, "an empty tensor cannot be packed")
    rows = op.data_size(batch, batch * steps, "the steps of all the sequences")
    # torch does not refuse a length beyond the padding.
    longest = op.data_size(1, None, "the longest of the lengths", label="longest")
    return [Tensor(x.dtype, (rows, *features)), Tensor("int64", (longest,))]


@rule("nms", domain="torchvision")
def suppress(op: Op, boxes: Tensor, scores: Tensor, /) -> Tensor:
    (count,) = op.require_rank(scores, 1)
    op.require_shape(boxes.shape, (count, 4), "each score needs a box of four coordinates")
    kept = op.data_size(op.simplify(minimum(count, 1)), count, "the boxes kept")
    return Tensor("int64", (kept,), None, Span(0, count - 1, repeats=1))


@rule("histc")
def histogram(op: Op, x: Tensor, /, bins: int = 100) -> Tensor:
    op.require(ge(bins, 1), "there must be at least one bin")
    return Tensor(x.dtype, (bins,), None, None if x.dims is None else spans.fitted(op, Span(0, x.size), x.dtype))
