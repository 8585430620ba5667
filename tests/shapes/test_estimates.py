"""Sizes that floating point rounds: each gets a symbol whose bounds hold at every size, and are reached."""

import itertools

import numpy as np
import onnxruntime
import pytest

import symshape
from tests.texts import conditions, infer, model

SIGNATURE = """(float[H, W] x, float share) => (y) <float one = {1}, float half = {0.5}, float quarter = {0.25},
    float two = {2}, float eight = {8}, float f20 = {20}, float f33 = {33}, float f49 = {49}, float f100 = {100}>"""
SIDES = "s = Shape(x) f = Cast<to = 1>(s) long = ReduceMax(f) short = ReduceMin(f) "
FILL = " n = Cast<to = 7>(r) y = ConstantOfShape(n)"
LIMITS = {"H": (1, 50), "W": (1, 49)}


@pytest.mark.parametrize(
    "steps",
    [
        "k = Div(f49, long) r = Mul(f, k)",
        "k = Div(f49, long) g = Mul(f, k) h = Add(g, half) r = Floor(h)",
        "g = Mul(f, f33) h = Div(g, long) r = Round(h)",
        "a = Div(f20, short) b = Div(f33, long) k = Min(a, b) r = Mul(f, k)",
        "a = Div(f33, long) k = Min(a, one) r = Mul(f, k)",
        "k = Div(eight, short) g = Mul(f, k) h = Round(g) i = Div(h, eight) j = Ceil(i) r = Mul(j, eight)",
        "g = Div(f, long) h = Mul(g, f33) r = Ceil(h)",
        "a = Div(f20, short) b = Div(f33, long) c = Less(a, b) k = Where(c, a, b) r = Mul(f, k)",
        "r = Sqrt(f)",
        "g = Sqrt(f) r = Ceil(g)",
        "g = Pow(f, half) r = Round(g)",
        "area = ReduceProd(f) q = Div(f100, area) k = Sqrt(q) r = Mul(f, k)",
        "g = Log(f) h = Log(two) i = Div(g, h) j = Ceil(i) r = Pow(two, j)",
        "k = Clip(share, quarter, half) r = Mul(f, k)",
        "k = Sigmoid(share) g = Mul(f, k) r = Ceil(g)",
    ],
)
def test_the_bound_of_a_rounded_size_is_safe_and_tight(steps):
    body = SIDES + steps + FILL
    analysis = infer(SIGNATURE, body, dims=LIMITS)
    session = onnxruntime.InferenceSession(model(SIGNATURE, body).SerializeToString())
    seen = []
    for height, width in itertools.product((1, 2, 7, 41, 47, 49, 50), (1, 3, 25, 49)):
        feeds = {"x": np.zeros((height, width), np.float32), "share": np.array(99, np.float32)}
        seen.append(session.run(None, feeds)[0].shape)
        assert analysis.check(feeds).ok
    assert analysis.max_shape("y") == tuple(map(max, zip(*seen)))
    assert conditions(analysis, "assumes") == []


@pytest.mark.parametrize(
    ("body", "most"),
    [
        (SIDES + "k = Div(f33, long) r = Mul(f, k)" + FILL, 33),
        ("p = Max(hw, i1) f = Cast<to = 1>(p) m = ReduceMax(f) k = Div(f33, m) g = Mul(f, k) r = Round(g)" + FILL, 33),
        ("s = Shape(x) long = ReduceMax(s) g = Mul(s, i32) n = Div(g, long) y = ConstantOfShape(n)", 32),
        (SIDES + "r = Sqrt(f)" + FILL, None),  # The limit of floats is no bound.
    ],
)
def test_only_a_size_that_cancels_is_bounded_however_large_the_image(body, most):
    signature = "(float[H, W] x, int64[2] hw) => (y) <float f33 = {33}, int64 i1 = {1}, int64 i32 = {32}>"
    assert infer(signature, body).max_shape("y") == (most, most)


def test_a_choice_of_scales_bounds_a_size_input():
    body = """s = Max(size, one) f = Cast<to = 1>(s) h, w = Split<num_outputs = 2>(f) a = Div(side, h) b = Div(side, w)
        c = Greater(h, w) k = Where(c, a, b) r = Mul(f, k)"""
    analysis = infer("(int64[2] size) => (y) <int64 one = {1}, float side = {32}>", body + FILL)
    assert analysis.max_shape("y") == (32, 32)
    assert all(analysis.check({"size": np.array(size)}).ok for size in ([41, 7], [7, 41], [0, 0]))


def test_a_ratio_may_round_to_the_number_that_it_is_compared_with():
    signature = "(float[H] x, float[W] z) => (y) <float limit = {0.500244140625}>"
    body = "s = Shape(x) t = Shape(z) h = Cast<to = 1>(s) w = Cast<to = 1>(t) q = Div(h, w) r = Equal(q, limit)"
    height, width = 7171, 14335
    assert np.float32(height) / np.float32(width) == 2049 / 4096 != height / width
    analysis = infer(signature, body + FILL, dims={"H": height, "W": width})
    assert analysis.max_shape("y") == (1,)
    analysis = infer(signature, body + FILL, dims={"H": (height - 1, height), "W": (width, width + 1)})
    assert analysis.max_shape("y") == (1,)


def test_a_resize_by_a_ratio_of_shapes_may_fall_one_short():
    body = "s = Shape(x) t = Shape(like) f = Cast<to = 1>(s) g = Cast<to = 1>(t) k = Div(g, f) y = Resize(x, , k)"
    analysis = infer("(float[H] x, float[T] like) => (y)", body, dims={"H": (1, 99), "T": (1, 30)})
    assert analysis.max_shape("y") == (30,)
    assert analysis.concretize({"H": 41, "T": 7})["y"] == (range(6, 8),)
    assert analysis.symbols[str(analysis.shape("y")[0])].kind == "unknown"


def test_a_resize_by_a_ratio_that_cancels_is_exact():
    body = "s = Shape(x) f = Cast<to = 1>(s) g = Add(f, f) k = Div(g, f) y = Resize(x, , k)"
    assert str(infer("(float[H] x) => (y)", body).shape("y")[0]) == "2*H"


def test_a_resize_by_a_clipped_scale_is_bounded():
    signature = "(float[H] x, float[1] k) => (y) <float low = {0.5}, float high = {1.5}>"
    assert infer(signature, "c = Clip(k, low, high) y = Resize(x, , c)", dims={"H": (1, 20)}).max_shape("y") == (30,)


@pytest.mark.parametrize(
    ("steps", "kind"),
    [("r = Sqrt(f)", "unknown"), ("r = Exp(f)", "unknown"), ("r = Mul(f, share)", "data")],
)
def test_only_a_size_that_data_reaches_is_born_from_data(steps, kind):
    analysis = infer(SIGNATURE, SIDES + steps + FILL, dims=LIMITS)
    assert {analysis.symbols[str(dim)].kind for dim in analysis.shape("y")} == {kind}
    assert ("every shape known" in str(analysis)) == (kind == "data")


@pytest.mark.parametrize(("step", "kind"), [("Exp", "unknown"), ("RandomUniformLike", "data")])
def test_data_is_traced_through_a_function(step, kind):
    function = f'<domain: "local", opset_import: ["": 21]> Step (a) => (b) {{ b = {step}(a) }}'
    analysis = symshape.infer(model(SIGNATURE, SIDES + "r = local.Step(f)" + FILL, functions=function))
    assert {analysis.symbols[str(dim)].kind for dim in analysis.shape("y")} == {kind}


def test_the_symbol_of_a_rounded_float_is_shown_in_the_value_that_holds_it():
    body = """s = Shape(x) f = Cast<to = 11>(s) share = Sigmoid(two) gap = Sub(share, f) whole = Cast<to = 7>(gap)
        size = Abs(whole) y = ConstantOfShape(size)"""
    report = infer("(int32[A] x) => (y) <double[1] two = {2}>", body).to_dict()
    assert report["values"]["y"]["shape"] == ["max(cast1, -cast1)"]
    assert report["values"]["whole"]["data"] == ["cast1"]
