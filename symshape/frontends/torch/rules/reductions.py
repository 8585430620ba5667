"""Operators that fold, scan or rank a tensor along its axes."""

from __future__ import annotations

from symshape.engine import Ints, Op
from symshape.expr import Dim, all_of, eq, ge, le, maximum, product, total
from symshape.frontends.torch.rules.arguments import DType
from symshape.frontends.torch.rules.promotion import common_type, floating, is_integral, real
from symshape.frontends.torch.rules.table import axis_of, name_of, rule
from symshape.ir import Shape, Span, Tensor
from symshape.shapes import casts, reductions, spans, views
from symshape.shapes.broadcast import broadcast_to
from symshape.shapes.reductions import listed_or_all, reduce_listed


def _filled_axes(op: Op, x: Tensor, dim: Ints | None) -> Ints:
    axes = listed_or_all(op, x, dim)
    op.require(all_of(*[ge(x.shape[axis], 1) for axis in axes]), "an empty axis has no extreme element")
    return axes


@rule("sum", "prod", "nansum", identifies=True)
def sum_(op: Op, x: Tensor, /, dim: Ints | None = None, keepdim: bool = False, dtype: DType | None = None) -> Tensor:
    x, name = casts.widened(op, x, dtype), name_of(op)
    return reduce_listed(op, x, dim, keepdim, "" if name == "nansum" or x.dtype == "bool" else name)


@rule("sum_to_size", aliases=True)
def sum_to_size(op: Op, x: Tensor, size: Shape, /) -> Tensor:
    broadcast_to(op, size, x.shape)
    # Integers are widened only if something is summed.
    is_kept, widened = len(size) == x.rank and op.decide(all_of(*map(eq, size, x.shape))), casts.widened(op, x).dtype
    dtype = x.dtype if is_kept or widened == x.dtype else None if is_kept is None else widened
    return Tensor(dtype, op.require_sizes(size))


@rule("mean", "nanmean", "logsumexp", "special_logsumexp")
def mean(op: Op, x: Tensor, /, dim: Ints | None = None, keepdim: bool = False, dtype: DType | None = None) -> Tensor:
    if name_of(op) == "mean" and x.data and dtype is None and not is_integral(x.dtype):
        return reductions.mean(op, x, listed_or_all(op, x, dim), keepdim)
    return Tensor(dtype or floating(x.dtype), reduce_listed(op, x, dim, keepdim).dims)


@rule("var", "std", "norm", "frobenius_norm", "linalg_vector_norm", "linalg_norm")
@rule("linalg_matrix_norm", "nuclear_norm.dim", "linalg__powsum")
def spread(op: Op, x: Tensor, /, dim: Ints | None = None, keepdim: bool = False, dtype: DType | None = None) -> Tensor:
    return Tensor(real(dtype or x.dtype), reduce_listed(op, x, dim, keepdim).dims)


@rule("nuclear_norm.default")
def matrix_norm(op: Op, x: Tensor, /, keepdim: bool) -> Tensor:
    return spread(op, x, (-2, -1), keepdim)


@rule("var_mean", "std_mean")
def spread_and_mean(op: Op, x: Tensor, /, dim: Ints | None = None, keepdim: bool = False) -> list[Tensor]:
    return [spread(op, x, dim, keepdim), mean(op, x, dim, keepdim)]


@rule("hash_tensor")
def hashed(op: Op, x: Tensor, /, dim: Ints, keepdim: bool) -> Tensor:
    return Tensor("uint64", reduce_listed(op, x, dim, keepdim).dims)


@rule("equal", "allclose")
def agree(op: Op, /) -> Tensor:
    return Tensor("bool", ())


@rule("any", "all", "_is_any_true", "_is_all_true")
def any_or_all(op: Op, x: Tensor, /, dim: Ints | None = None, keepdim: bool = False) -> Tensor:
    dtype = x.dtype and ("uint8" if x.dtype == "uint8" else "bool")
    if dim == ():
        return Tensor(dtype, x.dims)
    if x.dtype == "bool" and x.data:
        return reduce_listed(op, x, dim, keepdim, "max" if "any" in name_of(op) else "min")
    is_false = "any" in name_of(op) and spans.span_of(x)[:2] == (0, 0) and x.dtype == "bool"
    return Tensor(dtype, reduce_listed(op, x, dim, keepdim).dims, None, Span(0, 0) if is_false else None)


@rule("amax", "amin", "max", "min", "aminmax")
def extremum(op: Op, x: Tensor, /, dim: Ints | None = None, keepdim: bool = False) -> list[Tensor]:
    """With one axis, `max` and `min` also give positions."""
    name = name_of(op)
    if op.node.operator.name.endswith(".unary_out"):  # This form alone accepts an empty tensor.
        return [Tensor(x.dtype, ())]
    if x.dims is None:
        return [reduce_listed(op, x, dim, keepdim), Tensor(x.dtype if name == "aminmax" else "int64", None)]
    axes = _filled_axes(op, x, dim)
    if name == "aminmax":
        return [reductions.reduce(op, x, axes, keepdim, how) for how in ("min", "max")]
    values = reductions.reduce(op, x, axes, keepdim, name[-3:])
    return [values, _positions(x, axes, keepdim)]


def _positions(x: Tensor, axes: Ints, keepdim: bool) -> Tensor:
    count = product([x.shape[axis] for axis in axes])
    return Tensor("int64", reductions.reduced_shape(x.shape, axes, keepdim), None, Span(0, count - 1))


@rule("argmax", "argmin")
def arg_extremum(op: Op, x: Tensor, /, dim: Ints | None = None, keepdim: bool = False) -> Tensor:
    axes = _filled_axes(op, x, dim)
    if x.data and len(axes) == 1:
        return reductions.arg_extremum(op, x, axes[0], keepdim, 1 if name_of(op) == "argmax" else -1)
    return _positions(x, axes, keepdim)


@rule("median.dim", "nanmedian.dim", "mode", "kthvalue")
def ranked(op: Op, x: Tensor, /, k: Dim = 1, dim: Ints = (-1,), keepdim: bool = False) -> list[Tensor]:
    axes = listed_or_all(op, x, dim)
    op.require(all_of(ge(k, 1), *[le(k, x.shape[axis]) for axis in axes]), "the axis must have such an element")
    positions = _positions(x, axes, keepdim)
    return [Tensor(x.dtype, positions.dims, None, spans.loosened(x)), positions]


@rule("median.default", "nanmedian.default")
def median(op: Op, x: Tensor, /) -> Tensor:
    return Tensor(x.dtype, ())


@rule("trace")
def trace(op: Op, x: Tensor, /) -> Tensor:
    return Tensor(casts.widened(op, x).dtype, ())


@rule("quantile", "nanquantile")
def quantile(op: Op, x: Tensor, q: Tensor, /, dim: Ints | None = None, keepdim: bool = False) -> Tensor:
    return Tensor(x.dtype, q.shape + reductions.reduced_shape(x.shape, listed_or_all(op, x, dim), keepdim))


@rule("cumsum", "cumprod", "logcumsumexp", "_logcumsumexp")
def cumulative(op: Op, x: Tensor, dim: int, /, dtype: DType | None = None) -> Tensor:
    # In place, the sums stay in the operand's dtype; casting them back gives the same.
    x = casts.widened(op, x, dtype)
    if "log" in name_of(op) or not x.dims or x.dtype == "bool":
        return Tensor(x.dtype, x.dims)
    return reductions.cumulative(op, x, dim, name_of(op).removeprefix("cum"))


@rule("cummax", "cummin")
def running_extremum(op: Op, x: Tensor, dim: int, /) -> list[Tensor]:
    shape = x.shape or (1,)
    # torch checks the axis only if there are elements.
    op.require(-len(shape) <= dim < len(shape) or eq(x.size, 0), f"its operand has no axis {dim}")
    last = shape[dim % len(shape)] - 1
    return [Tensor(x.dtype, x.dims, None, spans.loosened(x)), Tensor("int64", x.dims, None, Span(0, last))]


@rule("diff")
def difference(
    op: Op, x: Tensor, /, n: int = 1, dim: int = -1, prepend: Tensor | None = None, append: Tensor | None = None
) -> Tensor:
    axis = op.axis(dim, x.rank)
    parts = [part for part in (prepend, x, append) if part is not None] if n else [x]
    length = maximum(total([op.require_rank(part, x.rank)[axis] for part in parts]) - n, 0)
    return Tensor(common_type(parts), (*x.shape[:axis], length, *x.shape[axis + 1 :]))


@rule("topk")
def top_k(op: Op, x: Tensor, k: Dim, /, dim: int = -1, largest: bool = True, sorted: bool = True) -> list[Tensor]:
    if not x.rank:
        return [Tensor(x.dtype, ()), Tensor("int64", ())]
    return list(reductions.top_k(op, x, k, dim, (1 if largest else -1) * sorted))


@rule("sort", "argsort", "msort")
def sort(op: Op, x: Tensor, /, dim: int = -1, descending: bool = False) -> list[Tensor]:
    axis = 0 if name_of(op) == "msort" else axis_of(op, dim, x)
    line = views.view(x, x.shape or (1,))
    ranked = reductions.top_k(op, line, line.shape[axis], axis, 1 if descending else -1)
    values, positions = (views.view(each, x.shape) for each in ranked)
    return [positions] if name_of(op) == "argsort" else [values, positions]
