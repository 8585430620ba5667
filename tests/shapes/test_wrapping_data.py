"""Data is not a size: integers wrap, and floats may be NaN or infinite. Each model is held against onnxruntime."""

import numpy as np
import pytest

from tests.texts import conditions, infer, shape

MOST, LEAST = 2**63 - 1, -(2**63)
CONSTANTS = f"""<int64 zero = {{0}}, int64 one = {{1}}, int64 two = {{2}}, int64 eight = {{8}}, int64 nine = {{9}},
    int64 prime = {{1099511628211}}, int64 huge = {{{2**62}}}, int64 most = {{{MOST}}}, int64 f31 = {{31}},
    uint64 unsigned = {{1}}, int64 big = {{70000}}, int64[1] front = {{0}}, int64[2] pair = {{{MOST}, 5}},
    int32 wide = {{16777217}}, int32 square = {{2}}, float nought = {{0}}>"""
NEGATIVES = "m = Less(r, zero) y = NonZero(m)"


def analysed(inputs, body, **options):
    return infer(f"({inputs}) => (y) {CONSTANTS}", body, **options)


def assert_holds(analysis, **feed):
    check = analysis.check(feed, runtime="onnxruntime")
    assert (check.error, list(check.violations)) == (None, [])


@pytest.mark.parametrize(
    "body",
    [
        "p = Max(x, zero) r = Add(p, one)",
        "p = Max(x, zero) r = Mul(p, prime)",
        "p = Min(x, zero) q = Sub(p, one) r = Neg(q)",
        "p = Min(x, zero) r = Neg(p)",
        "p = Min(x, one) r = Abs(p)",
        "p = Max(x, zero) r = CumSum(p, zero)",
        "p = Clip(x, zero, huge) r = CumSum(p, zero)",
        "u = Cast<to = 13>(x) p = Max(u, unsigned) r = Cast<to = 7>(p)",
        "p = Max(x, zero) q = Cast<to = 6>(p) r = Cast<to = 7>(q)",
        "s = Size(x) p = Range(zero, s, one) r = Mul(p, huge)",
        "s = Size(x) p = Range(zero, s, one) r = Add(p, most)",
        "s = Size(x) p = Range(zero, s, one) k = ReduceMax<keepdims = 0>(x) q = Max(k, zero) r = Add(p, q)",
    ],
)
def test_a_range_of_elements_survives_wrapping(body):
    analysis = analysed("int64[N] x", f"{body} {NEGATIVES}")
    assert (shape(analysis, "y"), conditions(analysis, "assumes")) == (["1", "n"], [])
    assert_holds(analysis, x=np.array([MOST, MOST, LEAST, 2**62, 2**23, 0]))


@pytest.mark.parametrize(
    "body",
    [
        "p = Max(x, one) r = Sub(p, one)",
        "p = Max(x, zero) r = Div(p, two)",
        "p = Clip(x, zero, nine) q = Mul(p, prime) r = CumSum(q, zero)",
        "p = Mul(x, prime) r = Mod(p, eight)",
        "s = Size(x) p = Range(zero, s, one) q = Mul(p, s) r = Add(q, big)",
    ],
)
def test_a_range_that_cannot_wrap_is_kept(body):
    assert shape(analysed("int64[N] x", f"{body} {NEGATIVES}", dims={"N": (0, 99)}), "y") == ["1", "0"]


@pytest.mark.parametrize("k", [MOST, LEAST, 2**53 + 1, 2**24 + 1, 3])
@pytest.mark.parametrize(
    "body",
    [
        "r = Add(k, one)",
        "r = Abs(k)",
        "r = Neg(k)",
        "r = Pow(k, one)",
        "v = Unsqueeze(k, front) r = ReduceSum<keepdims = 0>(v)",
        "p = Cast<to = 6>(k) r = Cast<to = 7>(p)",
        "p = Clip(k, zero, huge) f = Cast<to = 1>(p) r = Cast<to = 7>(f)",
        "p = Mul(k, f31) h = Add(p, one) r = Mod(h, eight) z = Range(zero, r, one)",
        "r = Add(k, one) grew = Greater(r, k) n = Where(grew, two, nine) z = Range(zero, n, one)",
        """r = Loop(nine, , k) <body = step (int64 i, bool going, int64 h) => (bool again, int64 next) {
            again = Identity(going) p = Mul(h, f31) next = Add(p, i) }>""",
        """r = Loop(nine, , k) <body = step (int64 i, bool going, int64 c) => (bool again, int64 next) {
            again = Identity(going) next = Add(c, two) }>""",
    ],
)
def test_nothing_is_assumed_of_a_scalar_that_gives_no_size(body, k):
    analysis = analysed("int64 k", f"{body} m = Greater(r, k) v1 = Unsqueeze(m, front) y = NonZero(v1)")
    assert conditions(analysis, "assumes") == []
    assert_holds(analysis, k=np.array(k))


def test_a_size_from_data_lists_that_it_does_not_overflow_unless_strict():
    body = "p = Mul(k, two) stop = Add(p, one) y = Range(p, stop, one)"
    analysis = analysed("int64 k", body)
    assert shape(analysis, "y") == ["1"]
    assert analysis.check({"k": np.array(2**62)}).violations[0].kind == "assumption"
    assert_holds(analysis, k=np.array(-7))
    bounded = analysed("int64 k", body, dims={"k": (0, 99)})
    assert (shape(bounded, "y"), conditions(bounded, "assumes")) == (["1"], [])
    strict = analysed("int64 k", body, strict=True)
    assert conditions(strict, "assumes") == []
    assert shape(strict, "y") != ["1"]


def test_a_widened_scalar_has_room():
    analysis = analysed("int32 k", "p = Cast<to = 7>(k) stop = Add(p, nine) y = Range(p, stop, one)")
    assert (shape(analysis, "y"), conditions(analysis, "assumes")) == (["9"], [])


def test_a_trip_count_from_a_counter_that_starts_from_data_is_exact():
    body = """starts = Less(k, nine) stop, y = Loop(most, starts, k)
        <body = step (int64 i, bool going, int64 c) => (bool again, int64 next, int64 each) {
        next = Add(c, one) again = Less(next, nine) each = Identity(i) }>"""
    analysis = analysed("int64 k", body)
    assert analysis.concretize({"k": 2})["y"] == (7,)
    assert_holds(analysis, k=np.array(-3))
    assert conditions(analysed("int64 k", body, strict=True), "assumes") == []


def test_a_total_of_counts_over_a_loop_needs_no_assumption():
    body = """total = Loop(nine, , zero) <body = step (int64 i, bool going, int64 c) => (bool again, int64 next) {
        again = Identity(going) m = Greater(x, c) at = NonZero(m) n = Size(at) next = Add(c, n) }>
        y = Range(zero, total, one)"""
    analysis = analysed("int64[N] x", body, dims={"N": (0, 5)})
    assert (analysis.max_shape("y"), conditions(analysis, "assumes")) == ((45,), [])


@pytest.mark.parametrize("first", [MOST, MOST - 1, MOST - 5])
def test_a_counter_that_is_sure_to_overflow_is_not_followed(first):
    body = f"""first = Constant<value = int64 {{{first}}}>() y = Loop(nine, , first)
        <body = step (int64 i, bool going, int64 c) => (bool again, int64 next) {{
        again = Identity(going) next = Add(c, one) }}>"""
    assert_holds(analysed("", body))


@pytest.mark.parametrize(
    "body",
    [
        "y = ReduceSum(pair)",
        "y = ReduceProd(pair)",
        "y = Pow(wide, square)",
        "y = Cast<to = 10>(big)",
        "a = Constant<value = int32[2] {2147483647, 2147483646}>() y = ReduceSumSquare(a)",
        "a = Constant<value = int32[2] {-2147483648, 5}>() y = ReduceL1(a)",
    ],
)
def test_constants_that_overflow_are_not_folded_wrongly(body):
    analysis = analysed("", body)
    assert_holds(analysis)
    assert analysis.dtype("y") is not None


def test_a_sum_of_small_squares_is_folded():
    assert infer("() => (y) <int32[2] a = {-3, 4}>", "y = ReduceSumSquare(a)").values["y"].elements == (25,)


@pytest.mark.parametrize(("number", "followed"), [(2046, True), (2048, False)])
def test_float16_is_followed_only_where_it_does_not_round(number, followed):
    # From 2048, onnxruntime gives 2050 where rounding each sum would give 2048.
    body = f"""k = Constant<value = int64 {{{number}}}>() a = Cast<to = 10>(k) step = Cast<to = 10>(one)
        b = Add(a, step) c = Add(b, step) n = Cast<to = 7>(c) y = Range(zero, n, one)"""
    assert (shape(analysed("", body), "y") == ["2048"]) is followed


@pytest.mark.parametrize("clip", ["Clip(x, bound)", "Max(x, bound)"])
def test_a_bound_that_may_be_nan_limits_nothing(clip):
    body = f"bound = Sigmoid(s) c = {clip} r = Cast<to = 7>(c) {NEGATIVES}"
    assert shape(analysed("float[N] x, float s", body), "y") == ["1", "n"]
    assert shape(analysed("float[N] x, float s", body.replace(", bound", ", nought")), "y") == ["1", "0"]
