"""Matrix products, attention and distances."""

from __future__ import annotations

from symshape.engine import Ints, Op
from symshape.expr import Condition, all_of, any_of, eq
from symshape.frontends.torch.rules.arguments import DType, Tensors
from symshape.frontends.torch.rules.promotion import common_type, floating, real, result_type
from symshape.frontends.torch.rules.table import assume_filled, name_of, rule
from symshape.ir import Shape, Tensor
from symshape.shapes import einsum, linear, reductions
from symshape.shapes.blocks import whole_quotient
from symshape.shapes.broadcast import broadcast, broadcast_dim, broadcast_to

_RANKS = {"mm": (2, 2), "bmm": (3, 3), "mv": (2, 1), "dot": (1, 1), "vdot": (1, 1)}


def _fixed_product(op: Op, name: str, a: Tensor, b: Tensor) -> Shape:
    left, right = (op.require_rank(x, rank) for x, rank in zip((a, b), _RANKS[name]))
    batch = op.require_shape(left[:-2], right[:-2], "the batches must match")
    return batch + linear.matmul(op, left[-2:], right[-2:])


@rule("matmul", "linalg_matmul")
def matmul(op: Op, a: Tensor, b: Tensor, /) -> Tensor:
    return Tensor(a.dtype, linear.matmul(op, a.shape, b.shape))


@rule(*_RANKS)
def product(op: Op, a: Tensor, b: Tensor, /, out_dtype: DType | None = None) -> Tensor:
    return Tensor(out_dtype or a.dtype, _fixed_product(op, name_of(op), a, b))


@rule("addmm", "_addmm_activation", "addmv", "baddbmm", "addbmm")
def product_plus(op: Op, bias: Tensor, a: Tensor, b: Tensor, /, out_dtype: DType | None = None) -> Tensor:
    name = name_of(op)
    shape = _fixed_product(op, name.partition("add")[2].partition("_")[0], a, b)
    return Tensor(out_dtype or a.dtype, broadcast_to(op, bias.dims or (), shape[1:] if name == "addbmm" else shape))


@rule("linear")
def linear_(op: Op, x: Tensor, weight: Tensor, bias: Tensor | None = None, /) -> Tensor:
    shape = linear.matmul(op, x.shape, op.require_rank(weight, 1, 2)[::-1])
    if bias is not None and bias.dims is not None and len(shape) >= bias.rank:
        broadcast_to(op, bias.shape, shape)
    return Tensor(x.dtype, shape)


@rule("bilinear")
def bilinear(op: Op, a: Tensor, b: Tensor, weight: Tensor, bias: Tensor | None, /) -> Tensor:
    features, *widths = op.require_rank(weight, 3)
    batch = op.require_shape(a.shape[:-1], b.shape[:-1], "the batches must match")
    op.require_shape((*a.shape[-1:], *b.shape[-1:]), tuple(widths), "the inputs must match the weight")
    result = Tensor(a.dtype, (*batch, features))
    return result if bias is None else Tensor(result_type(result, bias), broadcast(op, result.shape, bias.shape))


@rule("_grouped_mm", random=True)
@rule("grouped_mm_fallback", domain="transformers", random=True)
def grouped_product(
    op: Op, a: Tensor, b: Tensor, /, offs: Tensor | None = None, out_dtype: DType | None = None
) -> Tensor:
    """An operand of rank 2 holds all its groups, end to end."""
    left, right = op.require_rank(a, 2, 3), op.require_rank(b, 2, 3)
    groups = () if a.rank != b.rank else left[:1] if offs is None else op.require_rank(offs, 1)
    return Tensor(out_dtype or a.dtype, (*groups, left[-2], right[-1]))


@rule("outer", "ger")
def outer(op: Op, a: Tensor, b: Tensor, /) -> Tensor:
    return Tensor(result_type(a, b), op.require_rank(a, 1) + op.require_rank(b, 1))


@rule("addr")
def outer_plus(op: Op, bias: Tensor, a: Tensor, b: Tensor, /) -> Tensor:
    return Tensor(common_type([bias, a, b]), broadcast_to(op, bias.shape, outer(op, a, b).shape))


@rule("inner")
def inner(op: Op, a: Tensor, b: Tensor, /) -> Tensor:
    if not a.rank or not b.rank:
        return Tensor(result_type(a, b), a.shape + b.shape)
    op.require_equal(a.shape[-1], b.shape[-1], "the last dims must match")
    return Tensor(a.dtype, a.shape[:-1] + b.shape[:-1])


@rule("_int_mm", "_scaled_mm")
def narrow_product(op: Op, a: Tensor, b: Tensor, /, out_dtype: DType | None = "int32") -> Tensor:
    return Tensor(out_dtype or a.dtype, _fixed_product(op, "mm", a, b))


@rule("linalg_cross", "cross")
def cross(op: Op, a: Tensor, b: Tensor, /) -> Tensor:
    return Tensor(a.dtype, broadcast(op, a.shape, b.shape))


@rule("einsum", aliases=True)
def einsum_(op: Op, equation: str, tensors: Tensors, /) -> Tensor:
    dtype = common_type(tensors)
    # Whether integers are widened depends on whether torch contracts them or sums them.
    is_widened = dtype is not None and dtype != "int64" and floating(dtype) != dtype
    return Tensor(None if is_widened else dtype, einsum.einsum(op, equation, [x.shape for x in tensors]))


@rule("tensordot")
def tensordot(op: Op, a: Tensor, b: Tensor, of_a: Ints, of_b: Ints, /) -> Tensor:
    left, right = op.axes(of_a, a.rank), op.axes(of_b, b.rank)
    for first, second in zip(left, right):
        broadcast_dim(op, a.shape[first], b.shape[second])
    return Tensor(
        a.dtype, reductions.reduced_shape(a.shape, left, False) + reductions.reduced_shape(b.shape, right, False)
    )


@rule("scaled_dot_product_attention", random=True)
def attention(
    op: Op, query: Tensor, key: Tensor, value: Tensor, /, attn_mask: Tensor | None = None, enable_gqa: bool = False
) -> Tensor:
    """Unlike ONNX's, this attention takes any leading dims and broadcasts them."""
    q, k, v = (op.require_rank(x, 3 if enable_gqa else 2, -1) for x in (query, key, value))
    if enable_gqa:
        for heads in (k[-3], v[-3]):
            whole_quotient(op, q[-3], heads, "the query heads must be a multiple of the key heads")
        k, v = ((*shape[:-3], q[-3], *shape[-2:]) for shape in (k, v))
    # torch returns early for empty operands, and checks nothing.
    is_empty = any_of(eq(query.size, 0), eq(key.size, 0), eq(value.size, 0))
    if not q[:-2] == k[:-2] == v[:-2]:
        assume_filled(op, "torch does not broadcast empty operands", query, key, value)
    batch = broadcast(op, q[:-2], k[:-2], v[:-2])
    is_paired = eq(k[-2], v[-2])
    if query.rank == key.rank == value.rank == 4:
        op.assume(is_paired, "torch's fused kernel does not check that each key has a value")
        is_paired = True
    _require_unless(op, is_empty, all_of(eq(q[-1], k[-1]), is_paired), "keys must match queries and values")
    for dim, wanted in zip(reversed(attn_mask.dims or ()) if attn_mask else (), (k[-2], q[-2], *batch[::-1])):
        _require_unless(op, is_empty, any_of(eq(dim, wanted), eq(dim, 1)), "the mask must broadcast to the scores")
    return Tensor(query.dtype, (*batch, q[-2], v[-1]))


def _require_unless(op: Op, excuse: Condition, condition: Condition, why: str) -> None:
    if not op.proves(condition):
        op.require(any_of(excuse, condition), why)


@rule("_scaled_dot_product_flash_attention_for_cpu", random=True)
def attention_on_cpu(op: Op, query: Tensor, key: Tensor, value: Tensor, /) -> list[Tensor]:
    shape = op.require_rank(query, 4)
    return [Tensor(query.dtype, shape), Tensor("float64" if query.dtype == "float64" else "float32", shape[:3])]


@rule("cdist", "_cdist_forward", "_euclidean_dist")
def distances(op: Op, a: Tensor, b: Tensor, /) -> Tensor:
    left, right = op.require_rank(a, 2, -1), op.require_rank(b, 2, -1)
    return Tensor(a.dtype, linear.matmul(op, left, linear.transposed(right)))


@rule("pdist", "_pdist_forward")
def distances_within(op: Op, x: Tensor, /) -> Tensor:
    rows, _ = op.require_rank(x, 2)
    return Tensor(x.dtype, (rows * (rows - 1) // 2,))


@rule("dist")
def distance(op: Op, a: Tensor, b: Tensor, /) -> Tensor:
    broadcast(op, a.shape, b.shape)
    return Tensor(real(result_type(a, b)), ())


@rule("linalg_vecdot")
def vector_products(op: Op, a: Tensor, b: Tensor, /, dim: int) -> Tensor:
    if a.rank == b.rank == 1:  # torch then ignores `dim`.
        return Tensor(a.dtype, _fixed_product(op, "dot", a, b))
    return cosine_similarity(op, a, b, dim)


@rule("cosine_similarity")
def cosine_similarity(op: Op, a: Tensor, b: Tensor, /, dim: int = 1) -> Tensor:
    shape = broadcast(op, a.shape, b.shape)
    return Tensor(result_type(a, b), reductions.reduced_shape(shape, [op.axis(dim, max(len(shape), 1))], False))


@rule("pairwise_distance")
def pairwise_distance(op: Op, a: Tensor, b: Tensor, /, keepdim: bool = False) -> Tensor:
    shape = broadcast(op, a.shape, b.shape)
    return Tensor(floating(real(result_type(a, b))), reductions.reduced_shape(shape, [len(shape) - 1], keepdim))
