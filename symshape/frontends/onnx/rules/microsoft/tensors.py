"""Quantized and early forms of ONNX's own operators, and a few that it lacks."""

from __future__ import annotations

from symshape.engine import Ints, Op
from symshape.expr import ge, maximum, minimum
from symshape.frontends.onnx.rules import images, layout, matrices, quantized, recurrent
from symshape.frontends.onnx.rules.microsoft import rule
from symshape.frontends.onnx.rules.table import needed, operand, sizes_from
from symshape.ir import Lookup, Tensor
from symshape.shapes import creation, elementwise, fourier, indexing, movement, reductions, selection

rule("QuantizeLinear", elementwise_in_first=True)(quantized.quantize)
rule("DequantizeLinear", elementwise_in_first=True)(quantized.dequantize)
rule("GatherND", lookups=(Lookup(),))(indexing.gather_nd)
rule("GridSample")(images.grid_sample)
rule("Trilu")(matrices.triangle)
rule("ExpandDims", view=True)(layout.unsqueeze)


@rule("QLinearAdd", "QLinearMul", elementwise=True)
def quantized_arithmetic(op: Op, *operands: Tensor | None) -> Tensor:
    return elementwise.pointwise(op, needed(op, operands, 0), needed(op, operands, 3))


@rule("QLinearWhere", elementwise=True)
def quantized_where(op: Op, *operands: Tensor | None) -> Tensor:
    return elementwise.pointwise(op, *[needed(op, operands, at) for at in (1, 4, 0)])


@rule("QLinearConcat")
def quantized_concat(op: Op, scale: Tensor, zero: Tensor, first: Tensor, *others: Tensor, axis: int) -> Tensor:
    """Each part is followed by its scale and its zero point."""
    return Tensor(zero.dtype, movement.concat(op, (first, *others[2::3]), axis).dims)


@rule("QLinearReduceMean")
def quantized_mean(op: Op, x: Tensor, *others: Tensor | None, axes: Ints, keepdims: int) -> Tensor:
    return reductions.reduce(op, x, axes, bool(keepdims))


@rule("AttnLSTM", "DynamicQuantizeLSTM")
def lstm(op: Op, *operands: Tensor | None, hidden_size: int, direction: str = "forward") -> list[Tensor]:
    lengths_and_states = (operand(operands, at) for at in (4, 5, 6))
    return recurrent.unrolled(
        op, needed(op, operands, 0), hidden_size, direction, *lengths_and_states, batch_first=False
    )


@rule("Pad")
def pad(op: Op, x: Tensor, pads: Tensor, value: Tensor | None = None, *, mode: str = "constant") -> Tensor:
    return Tensor(x.dtype, layout.pad(op, x, pads, mode=mode).dims)


@rule("Range")
def arange(op: Op, start: Tensor, limit: Tensor, delta: Tensor | None = None) -> Tensor:
    one = creation.scalar(1.0 if "float" in (start.dtype or "") else 1, start.dtype)
    return creation.arange(op, start, limit, delta or one)


@rule("Unique", identifies=True)
def unique(op: Op, x: Tensor) -> list[Tensor]:
    op.require_rank(x, 1)
    groups = selection.unique(op, x, None, consecutive=False)
    return [groups.values, groups.inverse, groups.counts]


@rule("UnfoldTensor")
def unfold(op: Op, x: Tensor, *, size: int, dim: int = -1, step: int = 1) -> Tensor:
    at = op.axis(dim, x.rank)
    return Tensor(x.dtype, (*x.shape[:at], fourier.frames(op, x.shape[at], size, step), *x.shape[at + 1 :], size))


@rule("CropAndResize")
def crop_and_resize(op: Op, x: Tensor, regions: Tensor, batch_indices: Tensor, size: Tensor) -> Tensor:
    return images.pooled_regions(op, x, regions, 4, sizes_from(op, size))


@rule("MurmurHash3")
def murmur_hash(op: Op, x: Tensor, *, positive: int = 1) -> Tensor:
    return Tensor("uint32" if positive == 1 else "int32", x.dims)


@rule("Tokenizer")
def tokenizer(op: Op, x: Tensor) -> Tensor:
    op.rely_on(ge(x.size, 1), "an input without strings would give another rank")
    return Tensor("string", (*op.require_rank(x, 1, 2), op.data_size(0, None, "the most tokens in any one string")))


@rule("DynamicTimeWarping")
def time_warping(op: Op, costs: Tensor) -> Tensor:
    rows, columns = op.require_rank(costs, 2, 3)[-2:]
    most = maximum(rows + columns - 1, 0)
    return Tensor("int32", (2, op.data_size(minimum(rows, columns), most, "the steps of the cheapest path")))


@rule("NGramRepeatBlock")
def block_repeats(op: Op, ids: Tensor, scores: Tensor) -> Tensor:
    return Tensor(scores.dtype, scores.dims)


@rule("WordConvEmbedding")
def embed_words(op: Op, words: Tensor, filters: Tensor, bias: Tensor, characters: Tensor) -> Tensor:
    return Tensor(filters.dtype, (op.require_rank(words, 2, -1)[0], op.require_rank(filters, 4, -1)[0]))


@rule("BifurcationDetector")
def accept_tokens(
    op: Op, source: Tensor, tokens: Tensor, match: Tensor, predicted: Tensor | None = None
) -> list[Tensor]:
    """The predicted tokens are appended, up to and including the first that departs from the source."""
    shape = tokens.shape
    if predicted is not None:
        (length,), (most,) = op.require_rank(tokens, 1), op.require_rank(predicted, 1)
        shape = (op.data_size(length + minimum(most, 1), length + most, "the tokens so far and those accepted"),)
    return [Tensor(tokens.dtype, shape), Tensor(match.dtype, match.dims)]
