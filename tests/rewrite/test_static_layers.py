"""Layers that work along a padded axis, or on points, filters or labels whose number data decides."""

import numpy as np
import onnx
import pytest

import symshape
from tests import texts
from tests.rewrite.test_static import PALETTES, assert_overflow, assert_same, feeds_for, picking

# `line` has 4 channels of length n, `image` is all of `x`, and `q` is one head of n tokens.
PREPARED = """t = Transpose(r) line = Unsqueeze(t, zero) front = Concat<axis = 0>(zero, one)
    image = Unsqueeze(x, front) q = Unsqueeze(r, front) labels = Div(i, two) """
SCALES = "s = Constant<value = float[3] {1, 1, 3}>() "
SQUARE = "a = MatMul(r, t) "

LAYERS = {
    "keypoints": (18, "g = Slice(q, zero, two, back) y = GridSample(image, g)"),
    "regions": (18, "a = Abs(r) b = Mul(i, s0) c = RoiAlign<output_height = 2>(image, a, b) y = GlobalMaxPool(c)"),
    "a filter for each instance": (18, "a = Add(front, one) f = Unsqueeze(r, a) y = Conv(image, f, v)"),
    "average": (18, "y = AveragePool<kernel_shape = [3], pads = [1, 1]>(line)"),
    "average of pairs": (18, "y = AveragePool<kernel_shape = [2], strides = [2]>(line)"),
    "average with pads": (18, "y = AveragePool<kernel_shape = [3], pads = [1, 1], count_include_pad = 1>(line)"),
    "average of a short axis": (18, "y = AveragePool<kernel_shape = [3], strides = [3], count_include_pad = 1>(line)"),
    "average, opset 19": (19, "y = AveragePool<kernel_shape = [3], strides = [3], count_include_pad = 1>(line)"),
    "upsampled": (18, SCALES + 'y = Resize(line, "", s)'),
    "upsampled from the next": (
        18,
        SCALES + 'y = Resize<coordinate_transformation_mode = "asymmetric", nearest_mode = "ceil">(line, "", s)',
    ),
    "cross entropy": (18, "y = SoftmaxCrossEntropyLoss(r, labels)"),
    "cross entropy of some": (18, "y = SoftmaxCrossEntropyLoss<ignore_index = 1>(r, labels, row)"),
    "cross entropy along": (18, 'a = Unsqueeze(labels, zero) y = SoftmaxCrossEntropyLoss<reduction = "none">(line, a)'),
    "padded classes": (18, SQUARE + "b = ArgMin<keepdims = 0>(a) c, y = SoftmaxCrossEntropyLoss(a, b)"),
    "likelihood": (18, 'y = NegativeLogLikelihoodLoss<reduction = "sum">(r, labels, row)'),
    "more weights than classes": (
        18,
        SQUARE + "b = Sub(labels, n) c = Gather<axis = 1>(x, s1) "
        'y = NegativeLogLikelihoodLoss<reduction = "none">(a, b, c)',
    ),
    "attention": (23, "y = Attention(q, q, q)"),
    "causal attention": (23, "y = Attention<is_causal = 1>(q, q, q)"),
    "attention to kept keys": (23, "y = Attention(image, q, q)"),
    "attention with a bias": (23, SQUARE + "y = Attention(q, q, q, a)"),
    "attention with a mask": (23, SQUARE + "b = Less(a, half) y = Attention(q, q, q, b)"),
    "heads side by side": (23, "a = Unsqueeze(r, zero) y = Attention<q_num_heads = 2, kv_num_heads = 2>(a, a, a)"),
    "rotary": (23, "a = Slice(x, zero, two, one) b = Unsqueeze(i, zero) y = RotaryEmbedding(q, a, a, b)"),
    "rotary by angles": (23, "a = Slice(r, zero, two, one) b = Unsqueeze(a, zero) y = RotaryEmbedding(q, b, b)"),
}


@pytest.mark.parametrize(("opset", "nodes"), LAYERS.values(), ids=LAYERS)
def test_a_layer_ignores_the_padding(opset, nodes):
    input_sets = list(feeds_for(PALETTES[-1:] * 3))
    if "image" not in nodes:
        # The padding repeats the first row, which these masks drop.
        for feeds in input_sets[6:]:
            feeds["x"][0], feeds["m"][0] = np.nan, False
    assert_same(picking(PREPARED + nodes, opset), input_sets)


def test_a_mask_whose_one_head_is_padded_holds_for_every_head():
    signature = "(float[1, 3, 2, 2] q, float[3, 2, 2] a, bool[3] m) => (y)"
    model = texts.model(signature, "b = Compress<axis = 0>(a, m) y = Attention(q, q, q, b)", 23)
    q, a = np.random.default_rng(0).normal(size=(2, 3, 2, 2)).astype(np.float32)
    assert_same(model, [{"q": q[None], "a": a, "m": np.arange(3) >= first} for first in (0, 2)])


@pytest.mark.parametrize(
    ("inputs", "node"),
    [
        ("float[1, 1, 2, 4] x, int64[1, 2] at", "RotaryEmbedding(x, c, c, at)"),
        ("float[1, 1, 1] x, float[1, 4, 1] w", 'LSTM<hidden_size = 1>(x, w, w, "", "", "", "", c)'),
    ],
)
def test_a_layer_with_padded_parameters_is_refused(inputs, node):
    model = texts.model(f"({inputs}, float[1, 5] p, bool[5] m) => (y)", f"c = Compress<axis = 1>(p, m) y = {node}", 23)
    with pytest.raises(symshape.ShapeError, match="data decides the"):
        symshape.make_static(model)


POOLS = {
    "on every axis": "MaxPool<ceil_mode = 1, kernel_shape = [2, 2], strides = [2, 2], pads = [1, 1, 1, 1]>",
    "in the pad": "MaxPool<ceil_mode = 1, kernel_shape = [2, 2], strides = [2, 2], pads = [1, 0, 1, 0]>",
    "after unread elements": "LpPool<ceil_mode = 1, kernel_shape = [1, 2], strides = [3, 2]>",
    "after both": "AveragePool<ceil_mode = 1, kernel_shape = [3, 2], strides = [6, 2], pads = [1, 0, 1, 0], "
    "count_include_pad = 1>",
}


@pytest.mark.parametrize("pool", POOLS.values(), ids=POOLS)
def test_onnx_infers_the_true_shape_of_a_pool_that_drops_its_last_window(pool):
    model = texts.model("(float[1, 1, 5, 5] x) => (y)", f"y = {pool}(x)", 21)
    static = assert_same(model, [{"x": np.float32(np.random.default_rng(0).normal(size=(1, 1, 5, 5)))}])
    onnx.checker.check_model(static, full_check=True)


LOOP = """e = SequenceEmpty() s = Loop(count, "", e) <body = b (int64 k, bool c, seq(float) p) => (d, u)
    {{ d = Identity(c) a = SequenceAt(rows, k) {} u = SequenceInsert(p, part) }}> """
ONES = "ones = ConstantOfShape<value = int64[1] {1}>(n) rows = SplitToSequence(r, ones) "
LISTS = {
    "each row repeated": ONES
    + LOOP.format("j = Gather(i, k) h = Mul(j, one) g = Concat<axis = 0>(h, one) part = Tile(a, g)")
    + "y = ConcatFromSequence<axis = 0>(s)",
    "rows stacked": "rows = SplitToSequence<keepdims = 0>(r) "
    + LOOP.format("part = Neg(a)")
    + "y = ConcatFromSequence<axis = -1, new_axis = 1>(s)",
    "some of each row": "rows = SplitToSequence<keepdims = 0>(r) "
    + LOOP.format("g = Greater(a, half) part = Compress(a, g)")
    + "y = ConcatFromSequence<axis = 0>(s)",
}


@pytest.mark.parametrize("unroll", [False, True])
@pytest.mark.parametrize("nodes", LISTS.values(), ids=LISTS)
def test_a_loop_over_a_list_needs_no_sequence(nodes, unroll):
    assert_same(picking(nodes), feeds_for(), unroll=unroll)


def test_a_bound_on_a_joined_list_sets_overflow():
    input_sets = [feeds for feeds in feeds_for(PALETTES[-1:] * 3) if feeds["m"].any()]
    model = picking(LISTS["each row repeated"])
    assert_overflow(model, input_sets, lambda outputs: len(outputs["y"]) <= 7, dims={("y", 0): (0, 7)})
