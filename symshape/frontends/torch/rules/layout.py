"""Operators that reshape, rearrange, repeat or join."""

from __future__ import annotations

from symshape.engine import Ints, Op
from symshape.expr import Dim, all_of, eq, ge, le, minimum
from symshape.frontends.torch.rules.arguments import DType, Tensors, number
from symshape.frontends.torch.rules.promotion import common_type, complex_of, converted, real
from symshape.frontends.torch.rules.table import assume_filled, axis_of, name_of, rule
from symshape.ir import NotKnown, Shape, Tensor, dtypes
from symshape.shapes import blocks, linear, masks, movement, slicing, spans, views
from symshape.shapes.broadcast import broadcast
from symshape.shapes.slicing import END, Cut

rule("flatten", "ravel", view=True, aliases=True)(views.flatten_between)
rule("permute", "permute_copy", identifies=True, carries="first")(movement.transpose)
rule("t", "t_copy", "numpy_T", identifies=True)(movement.reverse_axes)
rule("transpose", "transpose_copy", "swapaxes", "swapdims", identifies=True, carries="first")(movement.swap_axes)
rule("expand", "expand_copy", "broadcast_to", identifies=True, carries="first")(movement.expand_keeping)
rule("expand_as", identifies=True)(movement.expand_as)
rule("tile", identifies=True, carries="first")(movement.tile_from_back)
rule("diagonal", "diagonal_copy", "linalg_diagonal")(linear.diagonal)


@rule("literal", domain="symshape")
@rule("getitem", domain="operator", view=True, aliases=True)
@rule("contiguous", "lift_fresh", "positive", "resolve_conj", "resolve_neg", view=True, aliases=True, elementwise=True)
@rule("alias", "detach", "requires_grad_", view=True, elementwise=True)
@rule("alias_copy", "clone", "detach_copy", "lift_fresh_copy", identifies=True, carries="first", elementwise=True)
@rule("_lazy_clone", identifies=True, carries="first", elementwise=True)
def same(op: Op, x: Tensor, /) -> Tensor:
    return x


@rule("view", "reshape", view=True)
@rule("_unsafe_view", view=True, aliases=True)
@rule("view_copy", "_reshape_copy", identifies=True)
def reshape(op: Op, x: Tensor, size: Shape, /) -> Tensor:
    return views.reshape(op, x, size, zero_copies=False)


@rule("view_as", "reshape_as", view=True)
def reshape_as(op: Op, x: Tensor, other: Tensor, /) -> Tensor:
    return reshape(op, x, other.shape)


@rule("view.dtype", "view_copy.dtype")
def reinterpret(op: Op, x: Tensor, dtype: DType, /) -> Tensor:
    if x.dtype is None:
        raise NotKnown
    if dtypes.BITS[x.dtype] == dtypes.BITS[dtype]:
        return Tensor(dtype, x.dims)
    *others, last = op.require_rank(x, 1, -1)
    why = "the last axis must hold whole elements"
    return Tensor(dtype, (*others, blocks.whole_quotient(op, last * dtypes.BITS[x.dtype], dtypes.BITS[dtype], why)))


@rule("view_as_real", "view_as_real_copy")
def view_as_real(op: Op, x: Tensor, /) -> Tensor:
    return Tensor(real(x.dtype), (*x.shape, 2))


@rule("view_as_complex", "view_as_complex_copy")
def view_as_complex(op: Op, x: Tensor, /) -> Tensor:
    op.require_equal(op.require_rank(x, 1, -1)[-1], 2, "the last axis holds a real and an imaginary part")
    return Tensor(complex_of(x.dtype), x.shape[:-1])


@rule("as_strided", "as_strided_copy", random=True)
def as_strided(op: Op, x: Tensor, size: Shape, /) -> Tensor:
    # It may reach elements of the storage that are not the operand's.
    return Tensor(x.dtype, op.require_sizes(size))


@rule("unflatten", view=True)
def unflatten(op: Op, x: Tensor, dim: int, sizes: Shape, /) -> Tensor:
    axis = op.axis(dim, x.rank)
    parts = reshape(op, Tensor(x.dtype, (x.shape[axis],)), sizes).shape
    return views.view(x, (*x.shape[:axis], *parts, *x.shape[axis + 1 :]))


@rule("unsqueeze", view=True)
@rule("unsqueeze_copy", identifies=True)
def unsqueeze(op: Op, x: Tensor, dim: int, /) -> Tensor:
    return views.unsqueeze(op, x, (dim,))


@rule("squeeze", view=True)
@rule("squeeze_copy", identifies=True)
def squeeze(op: Op, x: Tensor, /, dim: Ints | None = None) -> Tensor:
    return views.squeeze_ones(op, x, range(x.rank) if dim is None or not x.rank else op.axes(dim, x.rank))


@rule("mT", "mH", "adjoint", "matrix_H", aliases=True, identifies=True)
def transpose_matrices(op: Op, x: Tensor, /) -> Tensor:
    return movement.swap_axes(op, x, -2, -1) if x.rank else x


@rule("movedim", "moveaxis", identifies=True)
def move_axes(op: Op, x: Tensor, sources: Ints, destinations: Ints, /) -> Tensor:
    moved = {axis_of(op, to, x): axis_of(op, source, x) for source, to in zip(sources, destinations)}
    rest = (axis for axis in range(x.rank) if axis not in moved.values())
    return movement.transpose(op, x, tuple([moved[at] if at in moved else next(rest, 0) for at in range(x.rank)]))


@rule("broadcast_tensors", aliases=True, identifies=True)
def broadcast_tensors(op: Op, tensors: Tensors, /) -> list[Tensor]:
    shape = broadcast(op, (), *[x.shape for x in tensors])
    return [movement.stretch(op, x, shape) for x in tensors]


@rule("meshgrid", aliases=True)
def meshgrid(op: Op, tensors: Tensors, /, indexing: str = "ij") -> list[Tensor]:
    order = list(range(len(tensors)))
    if indexing == "xy":
        order[:2] = order[:2][::-1]
    shape = tuple([tensors[at].size for at in order])
    lines = [views.view(x, (x.size, *[1] * (len(shape) - 1 - axis))) for x, axis in zip(tensors, order)]
    return [movement.stretch(op, line, shape) for line in lines]


@rule("repeat", identifies=True, carries="first")
def repeat(op: Op, x: Tensor, repeats: Shape, /) -> Tensor:
    return movement.tile(op, views.with_rank(x, len(repeats)), repeats)


@rule("cat", "concat", "concatenate", carries="all")
def cat(op: Op, tensors: Tensors, /, dim: int = 0) -> Tensor:
    dtype = common_type(tensors)
    if any(x.dims is None for x in tensors) or not tensors:
        return Tensor(dtype, None)
    parts = list(tensors)
    if any(x.rank != 1 for x in tensors) or dim not in (0, -1):
        for x in tensors:
            op.require(x.rank != 1 or eq(x.size, 0), "only an empty vector is skipped")
        parts = [x for x in tensors if x.rank != 1]
    return movement.concat(op, [converted(op, x, dtype) for x in parts], dim) if parts else Tensor(dtype, (0,))


@rule("stack", "_stack")
def stack(op: Op, tensors: Tensors, /, dim: int = 0) -> Tensor:
    dtype = common_type(tensors)
    return movement.concat(op, [unsqueeze(op, converted(op, x, dtype), dim) for x in tensors], dim)


@rule("flip")
def flip(op: Op, x: Tensor, dims: Ints, /) -> Tensor:
    if not x.data or not x.rank:
        return shuffled(op, x)
    return slicing.slice_tensor(op, x, [Cut(axis, END, -END, -1) for axis in set(op.axes(dims, x.rank))])


@rule("roll")
def roll(op: Op, x: Tensor, shifts: Shape, /, dims: Ints = ()) -> Tensor:
    axes = op.axes(dims, x.rank) if x.data and x.rank else ()
    if not axes or not len(shifts) == len(axes) == len(set(axes)):
        return shuffled(op, x)
    return movement.roll(x, dict(zip(axes, shifts)))


@rule("fliplr", "flipud", "channel_shuffle", "native_channel_shuffle", "fft_fftshift", "fft_ifftshift")
def shuffled(op: Op, x: Tensor, /) -> Tensor:
    tally = known if isinstance(known := masks.known(x), masks.KnownSum) else None
    return Tensor(x.dtype, x.dims, None, x.span or spans.loosened(x), tally)


@rule("rot90")
def rotate(op: Op, x: Tensor, /, k: int = 1, dims: Ints = (0, 1)) -> Tensor:
    return movement.swap_axes(op, shuffled(op, x), dims[0], dims[-1]) if k % 2 else shuffled(op, x)


@rule("tril", "triu")
def triangle(op: Op, x: Tensor, /, diagonal: Dim = 0) -> Tensor:
    return linear.triangle(op, x, diagonal, upper=name_of(op) == "triu")


@rule("diag_embed")
def embed_diagonal(op: Op, x: Tensor, /, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    *shape, length = op.require_rank(x, 1, -1)
    for axis in sorted(op.axes((dim1, dim2), x.rank + 1)):
        shape.insert(axis, length + abs(offset))
    return Tensor(x.dtype, tuple(shape), content=masks.Sparse(x.size, 0))


@rule("diag")
def diag(op: Op, x: Tensor, offset: int = 0, /) -> Tensor:
    op.require_rank(x, 1, 2)
    return embed_diagonal(op, x, offset) if x.rank == 1 else linear.diagonal(op, x, offset, 0, 1)


@rule("diagflat")
def flat_diagonal(op: Op, x: Tensor, offset: int, /) -> Tensor:
    return embed_diagonal(op, Tensor(x.dtype, (x.size,)), offset)


@rule("pixel_shuffle", "pixel_unshuffle")
def pixel_shuffle(op: Op, x: Tensor, factor: int, /) -> Tensor:
    move = blocks.depth_to_space if name_of(op) == "pixel_shuffle" else blocks.space_to_depth
    if move is blocks.space_to_depth and factor != 1:
        assume_filled(op, "torch gives an empty image back as it is", x)
    return Tensor(x.dtype, move(op, op.require_rank(x, 3, -1), factor), None, x.span)


@rule("pad", "constant_pad_nd", *[f"{mode}_pad{n}d" for mode in ("reflection", "replication") for n in (1, 2, 3)])
def pad(op: Op, x: Tensor, widths: Shape, /, mode: str = "constant", value: Tensor | None = None) -> Tensor:
    if len(widths) % 2 or len(widths) > 2 * x.rank:
        op.fail(f"{len(widths)} widths do not fit rank {x.rank}")
    mode = {"reflection": "reflect", "replication": "replicate"}.get(name_of(op).partition("_")[0], mode)
    amounts = {x.rank - 1 - at: pair for at, pair in enumerate(zip(widths[::2], widths[1::2]))}
    for axis, pair in amounts.items():
        _require_paddable(op, mode, x.shape[axis], *pair)
    return movement.pad(op, x, amounts, converted(op, value or number(0), x.dtype) if mode == "constant" else None)


def _require_paddable(op: Op, mode: str, dim: Dim, before: Dim, after: Dim) -> None:
    if mode == "constant":
        op.require(ge(dim + minimum(before, 0) + minimum(after, 0), 0), "cropping cannot take more than the axis has")
    elif mode == "replicate":
        op.require(ge(dim, 1), "an empty axis has no edge to repeat")
    else:
        most = dim - 1 if mode == "reflect" else dim
        op.require(all_of(le(before, most), le(after, most)), f"{mode} padding cannot be wider than what it copies")
