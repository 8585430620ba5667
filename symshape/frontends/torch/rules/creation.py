"""Tensors made from sizes and numbers, random ones included."""

from __future__ import annotations

from symshape.engine import Op
from symshape.expr import Dim, all_of, any_of, ge, gt, le, lt, maximum
from symshape.frontends.torch.rules.arguments import DType, number
from symshape.frontends.torch.rules.promotion import converted, floating, is_integral, result_type, shared_type
from symshape.frontends.torch.rules.table import name_of, rule
from symshape.ir import Shape, Span, Tensor
from symshape.shapes import casts, creation, elementwise, spans

_FILLS = {"zeros": 0, "zero": 0, "ones": 1}


def _filled(op: Op, shape: Shape | None, dtype: str | None, value: Tensor | None = None) -> Tensor:
    """Without a value, the operator's name says whether it fills with 0, 1, or anything at all."""
    word = name_of(op).removeprefix("new_").removesuffix("_like")
    value = number(_FILLS[word]) if word in _FILLS else value
    if shape is None or value is None:
        return Tensor(dtype, shape and op.require_sizes(shape))
    return creation.full(op, shape, converted(op, value, dtype))


@rule("zeros", "ones", "full", "hann_window", "hamming_window", "blackman_window", "bartlett_window", "kaiser_window")
@rule("empty", "empty_strided", "empty_permuted", "rand", "randn", random=True)
def sized(op: Op, size: Shape, /, fill_value: Tensor | None = None, dtype: DType | None = None) -> Tensor:
    return _filled(op, size, dtype or result_type(fill_value or number(0.0)), fill_value)


@rule("scalar_tensor")
def scalar_tensor(op: Op, value: Tensor, /, dtype: DType | None = None) -> Tensor:
    return _filled(op, (), dtype or "float32", value)


@rule("zeros_like", "ones_like", "full_like", "zero")
@rule("empty_like", "rand_like", "randn_like", "randint_like", random=True)
def like(op: Op, x: Tensor, /, fill_value: Tensor | None = None, dtype: DType | None = None) -> Tensor:
    return _filled(op, x.dims, dtype or x.dtype, fill_value)


@rule("new_zeros", "new_ones", "new_full")
@rule("new_empty", "new_empty_strided", "resize_", "resize", random=True)
def new(op: Op, x: Tensor, size: Shape, /, fill_value: Tensor | None = None, dtype: DType | None = None) -> Tensor:
    return _filled(op, size, dtype or x.dtype, fill_value)


@rule("resize_as_", "resize_as", random=True)
def resized_like(op: Op, x: Tensor, other: Tensor, /) -> Tensor:
    return Tensor(x.dtype, other.dims)


@rule(
    "bernoulli", "cauchy", "exponential", "geometric", "log_normal", "normal_", "normal_functional", "poisson",
    "random", "uniform", "_sample_dirichlet", "_standard_gamma", random=True,
)  # fmt: skip
@rule("dropout", "feature_dropout", "alpha_dropout", "feature_alpha_dropout", "rrelu", aliases=True, random=True)
def redrawn(op: Op, x: Tensor, /) -> Tensor:
    return Tensor(x.dtype, x.dims)


@rule("native_dropout", aliases=True, random=True)
def native_dropout(op: Op, x: Tensor, /) -> list[Tensor]:
    # For an empty tensor the mask has the tensor's dtype.
    is_mask = x.dims is not None and op.assume(ge(x.size, 1), "the mask of an empty tensor is not bool", learn=False)
    return [Tensor(x.dtype, x.dims), Tensor("bool" if is_mask else None, x.dims)]


@rule("native_dropout_backward")
def dropout_gradient(op: Op, gradient: Tensor, mask: Tensor, /) -> Tensor:
    dtype = gradient.dtype if mask.dtype == "bool" else shared_type(op, gradient, mask)
    return Tensor(floating(dtype), elementwise.pointwise(op, gradient, mask).dims)


@rule("normal", random=True)
def normal(
    op: Op, mean: Tensor, /, std: Tensor | None = None, size: Shape | None = None, dtype: DType | None = None
) -> Tensor:
    if size is not None:
        return Tensor(dtype or "float32", op.require_sizes(size))
    first = mean if std is None or type(mean) is Tensor else std
    return Tensor(first.dtype, elementwise.pointwise(op, mean, std or mean).dims)


@rule("randint", random=True)
def random_integers(op: Op, /, high: Dim, size: Shape, low: Dim = 0, dtype: DType | None = None) -> Tensor:
    op.require(lt(low, high), "the range cannot be empty")
    span = spans.fitted(op, Span(low, high - 1), dtype or "float32")
    return Tensor(dtype or "float32", op.require_sizes(size), None, span)


@rule("randperm", random=True)
def random_permutation(op: Op, length: Dim, /, dtype: DType | None = None) -> Tensor:
    order = Tensor("int64", op.require_sizes([length]), None, Span(0, length - 1, True, 1))
    return casts.cast(op, order, dtype or "int64")


@rule("multinomial", random=True)
def multinomial(op: Op, weights: Tensor, count: Dim, /, replacement: bool = False) -> Tensor:
    *rows, classes = op.require_rank(weights, 1, 2)
    op.require(all_of(ge(count, 1), replacement or le(count, classes)), "it draws from one class to all of them")
    return Tensor("int64", (*rows, count), None, Span(0, classes - 1))


@rule("arange")
def arange(
    op: Op, /, end: Tensor, start: Tensor | None = None, step: Tensor | None = None, dtype: DType | None = None
) -> Tensor:
    ends = (start or number(0), end, step or number(1))
    if all(is_integral(x.dtype) for x in ends):
        first, last, delta = map(op.scalar, ends)
        rising, falling = all_of(gt(delta, 0), ge(last, first)), all_of(lt(delta, 0), le(last, first))
        op.require(any_of(rising, falling), "the step must lead from the start to the end")
        return casts.cast(op, creation.integer_range(op, first, last, delta), dtype or "int64")
    if dtype == "int64" and not all(is_integral(x.dtype) or _is_whole(x) for x in ends):
        why = "versions of torch differ on an integer range with fractional ends"
        return Tensor(dtype, (op.unknown_size(why),))
    return Tensor(dtype or "float32", creation.arange(op, *[casts.cast(op, x, "float64") for x in ends]).dims)


def _is_whole(x: Tensor) -> bool:
    return bool(x.data) and all(isinstance(element, float) and element.is_integer() for element in x.data or ())


@rule("linspace", "logspace")
def spaced(op: Op, start: Tensor, end: Tensor, steps: Dim, /, dtype: DType | None = None) -> Tensor:
    is_complex = any("complex" in (x.dtype or "") for x in (start, end))
    return Tensor(dtype or ("complex64" if is_complex else "float32"), op.require_sizes([steps]))


@rule("eye")
def eye(op: Op, n: Dim, /, m: Dim | None = None, dtype: DType | None = None) -> Tensor:
    return creation.eye(op, (n, n if m is None else m), 0, dtype or "float32")


@rule("tril_indices", "triu_indices")
def triangle_indices(op: Op, rows: Dim, columns: Dim, offset: Dim, /, dtype: DType | None = None) -> Tensor:
    op.require_sizes([rows, columns])
    span = spans.fitted(op, Span(0, op.simplify(maximum(rows, columns)) - 1), dtype or "int64")
    if name_of(op) == "triu_indices":
        rows, columns, offset = columns, rows, -offset
    # Row i has min(max(i + offset + 1, 0), columns) places, which is a difference of two ramps.
    a, b, c, d = (op.simplify(maximum(offset + end, 0)) for end in (rows, 0, rows - columns, -columns))
    count = op.simplify((a * (a + 1) - b * (b + 1) - c * (c + 1) + d * (d + 1)) // 2)
    return Tensor(dtype or "int64", (2, count), None, span)
