import numpy as np
import onnxruntime
import pytest
import sympy

import symshape
from tests.texts import conditions, infer, model, shape

CONSTANTS = """<int64[1] m1 = {-1}, int64[1] m5 = {-5}, int64[1] i0 = {0}, int64[1] i1 = {1}, int64[1] i2 = {2},
    int64[1] i3 = {3}, int64[1] i5 = {5}, int64[1] end = {9223372036854775807}, int64[1] front = {-9223372036854775807},
    int64[1] int_max = {2147483647}, float[1] four = {4}, float[1] half = {0.5}, float[1] f07 = {0.7},
    int64 zero = {0}, int64 one = {1}, float[1] cells = {196}, int64[2] bits = {0, 1}>"""
THROUGH_FLOAT = "f = Cast<to = 1>(s) {} n = Cast<to = 7>(r) y = ConstantOfShape(n)"


@pytest.mark.parametrize(
    ("body", "formula"),
    [
        ("y = Slice(x, i0, i3)", "min(L, 3)"),
        ("y = Slice(x, m5, end)", "min(L, 5)"),
        ("y = Slice(x, i1, m1)", "max(L - 2, 0)"),
        ("y = Slice(x, i0, int_max)", "min(L, 2147483647)"),
        ("y = Slice(x, m1, front, i0, m1)", "L"),
        ("y = Slice(x, i0, end, i0, i2)", "(L + 1)//2"),
        ("d = Sub(s, i5) q = Div(d, i3) n = Add(q, i3) y = ConstantOfShape(n)", None),
        ("d = Neg(s) n = Mod(d, i3) y = ConstantOfShape(n)", None),
        ("e = Equal(s, i1) n = Where(e, i5, s) y = ConstantOfShape(n)", "5 if L == 1 else L"),
        (THROUGH_FLOAT.format("q = Div(f, four) r = Ceil(q)"), "(L + 3)//4"),
        (THROUGH_FLOAT.format("q = Mul(f, half) r = Round(q)"), None),
        (THROUGH_FLOAT.format("r = Mul(f, f07)"), "(7*L)//10"),
    ],
)
def test_a_size_is_followed_exactly(body, formula):
    signature, body = f"(float[L] x) => (y) {CONSTANTS}", f"s = Shape(x) {body}"
    analysis = infer(signature, body)
    assert formula is None or shape(analysis, "y") == [formula]
    session = onnxruntime.InferenceSession(model(signature, body).SerializeToString())
    for length in range(23):
        (y,) = session.run(None, {"x": np.zeros(length, np.float32)})
        assert analysis.concretize({"L": length})["y"] == y.shape


@pytest.mark.parametrize("rounding", ["Floor", "Ceil"])
@pytest.mark.parametrize(
    ("step", "number"),
    [*[("Mul", factor) for factor in (0.1, 0.3, 0.6, 0.9, 1.1, 1.3, 1 / 3, 1 / 41, 1 / 300)], ("Div", 3), ("Div", 160)],
)
def test_float32_rounding_is_followed_at_every_size(step, number, rounding):
    plus = "Add(q, half)" if step == "Div" else "Identity(q)"
    body = "s = Shape(x) " + THROUGH_FLOAT.format(f"q = {step}(f, k) p = {plus} r = {rounding}(p)")
    constants = f"<float[1] k = {{{np.float32(number)}}}, float[1] half = {{0.5}}>"
    analysis = infer(f"(float[L] x) => (y) {constants}", body, dims={"L": (0, 20_000)})
    lengths = np.arange(20_001)
    floats = lengths.astype(np.float32)
    exact = floats * np.float32(number) if step == "Mul" else floats / np.float32(number) + np.float32(0.5)
    formula = sympy.lambdify("L", analysis.shape("y")[0], "math")
    assert [formula(length) for length in range(20_001)] == getattr(np, rounding.lower())(exact).tolist()


CROPPED = """s = Shape(x) back = Neg(s) pad = Mod(back, i3) pads = Concat<axis = 0>(i0, pad) p = Pad(x, pads)
    none = Equal(pad, i0) cut = Neg(pad) stop = Where(none, end, cut) y = Slice(p, i0, stop)"""
FLATTENED = "s = Shape<start = 1>(x) p = ReduceProd(s) to = Concat<axis = 0>(m1, p) y = Reshape(x, to)"
TO_LONGEST_ROW = """real = Cast<to = 9>(ids) ones = Cast<to = 7>(real) lengths = ReduceSum<keepdims = 0>(ones, i1)
    longest = ReduceMax(lengths) y = Slice(ids, i0, longest, i1)"""


@pytest.mark.parametrize(
    ("dims", "body", "expected"),
    [
        ("L", "r = Pow(cells, half) n = Cast<to = 7>(r) y = ConstantOfShape(n)", ["14"]),
        ("N, N", "s = Size(x) f = Cast<to = 1>(s) r = Sqrt(f) n = Cast<to = 7>(r) y = Range(zero, n, one)", ["N"]),
        ("A, B, C", FLATTENED, ["A", "B*C"]),
        ("L", CROPPED, ["L"]),
    ],
)
def test_a_size_stays_simple(dims, body, expected):
    assert shape(infer(f"(float[{dims}] x) => (y) {CONSTANTS}", body), "y") == expected


@pytest.mark.parametrize(
    ("inputs", "body", "dims", "most"),
    [
        ("int64[B, T] ids", TO_LONGEST_ROW, {"B": (0, 4), "T": (0, 8)}, (4, 8)),
        ("int64[N] labels, int64 depth", "h = OneHot(labels, depth, bits) y = NonZero(h)", {"N": (0, 8)}, (2, 8)),
        ("float[L] x, int64[1] at", "stop = Add(at, i3) y = Slice(x, at, stop)", {}, (3,)),
    ],
)
def test_a_size_from_run_time_values_is_bounded(inputs, body, dims, most):
    assert infer(f"({inputs}) => (y) {CONSTANTS}", body, dims=dims).max_shape("y") == most


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("y = Slice(scales, i0, s) z = Add(x, y)", ["L"]),
        ("n = Size(x) steps = Range(zero, n, one) y = Gather(table, steps) z = Relu(y)", ["L", "8"]),
        (
            "k = ConstantOfShape<value = int64[1] {1}>(s) at = NonZero(k) y = Gather(table, at) z = Relu(y)",
            ["1", "L", "8"],
        ),
    ],
)
def test_a_table_of_positions_limits_the_sequence(body, expected):
    analysis = infer(
        f"(float[L] x, float[64] scales, float[64, 8] table) => (y, z) {CONSTANTS}", f"s = Shape(x) {body}"
    )
    assert (shape(analysis, "y"), conditions(analysis, "requires")) == (expected, ["L <= 64"])


@pytest.mark.parametrize("last", ["Gather(positions, m1)", "Slice(positions, m1, end)"])
def test_an_element_of_a_range_is_a_size(last):
    body = f"""s = Size(x) p = Size(past) steps = Range(zero, s, one) positions = Add(steps, p) last = {last}
        n = Add(last, i1) y = ConstantOfShape(n)"""
    analysis = infer(f"(float[L] x, float[P] past) => (y) {CONSTANTS}", body, dims={"L": (1, 9)})
    assert shape(analysis, "y") == ["L + P"]


def test_the_limit_of_float_arithmetic_is_listed_but_bounds_nothing():
    signature, body = f"(float[L] x) => (y) {CONSTANTS}", "s = Shape(x) " + THROUGH_FLOAT.format("r = Mul(f, half)")
    analysis = infer(signature, body)
    assert (conditions(analysis, "assumes"), analysis.max_shape("y")) == (["L <= 16777216"], (None,))
    assert conditions(infer(signature, body, dims={"L": (0, 99)}), "assumes") == []
    strict = infer(signature, body, strict=True)
    assert conditions(strict, "assumes") == []
    assert strict.decide(f"{shape(strict, 'y')[0]} == L//2") is None


def test_only_the_strictest_limit_on_a_size_is_listed():
    body = "a = Resize(x, , four) y = Resize(a, , thrice)"
    analysis = infer("(float[L] x) => (y) <float[1] four = {4}, float[1] thrice = {3}>", body)
    assert conditions(analysis, "assumes") == [f"L <= {2**24 // 3}"]


def test_a_requirement_that_rests_on_a_limit_does_not_hide_it():
    body = "s = Shape(x) narrow = Cast<to = 6>(s) n = Cast<to = 7>(narrow) z = ConstantOfShape(n) y = MatMul(z, w)"
    analysis = infer("(float[L] x, float[4] w) => (y)", body)  # This also runs at L = 2**32 + 4.
    assert (conditions(analysis, "assumes"), conditions(analysis, "requires")) == (["L <= 2147483647"], ["L == 4"])


def test_broadcasting_is_not_the_maximum():
    analysis = infer("(float[A] a, float[C] c) => (y)", "y = Add(a, c) z = Add(y, a)")
    assert [analysis.concretize({"A": a, "C": c})["y"] for a, c in ((0, 1), (1, 0), (3, 1))] == [(0,), (0,), (3,)]
    assert shape(analysis, "z") == shape(analysis, "y")


def test_many_sizes_broadcast_to_one_name_that_stays_exact():
    inputs = ", ".join(f"float[N{at}] x{at}" for at in range(12))
    sums = " ".join(f"s{at} = Add(s{at - 1}, x{at})" for at in range(1, 12))
    analysis = infer(f"({inputs}) => (y)", f"s0 = Relu(x0) {sums} y = Add(x3, s11)")
    assert shape(analysis, "y") == shape(analysis, "s11")
    ones = {f"N{at}": 1 for at in range(12)}
    assert [analysis.concretize(ones | {"N4": size, "N9": size})["y"] for size in (0, 1, 7)] == [(0,), (1,), (7,)]
    with pytest.raises(symshape.ShapeError):
        analysis.concretize(ones | {"N4": 2, "N9": 3})


def test_a_computed_zero_in_reshape_copies_the_inputs_dim():
    body = "s = Shape(w) to = Concat<axis = 0>(s, m1) y = Reshape(x, to)"
    analysis = infer(f"(float[N, 12] x, float[M] w) => (y) {CONSTANTS}", body)
    assert [analysis.concretize({"N": 2, "M": m})["y"] for m in (0, 3)] == [(2, 12), (3, 8)]


def test_a_reshape_that_only_an_empty_input_would_misread_is_assumed_away_unless_strict():
    signature = f"(float[N, L, 6] x) => (y) {CONSTANTS}"
    body = (
        "n = Shape<end = 1>(x) l = Shape<start = 1, end = 2>(x) to = Concat<axis = 0>(n, i2, l, i3) y = Reshape(x, to)"
    )
    assert conditions(infer(signature, body), "assumes") == ["L >= 1"]
    assert infer(signature, body, strict=True).concretize({"N": 0, "L": 0})["y"] == (0, 2, 6, 3)


def test_squeeze_keeps_each_possible_rank():
    analysis = infer(f"(float[N, 1, L] x) => (y) {CONSTANTS}", "squeezed = Squeeze(x) y = Reshape(squeezed, m1)")
    assert (analysis.shape("squeezed"), shape(analysis, "y")) == (None, ["N*L"])


def test_a_slice_by_a_run_time_value_is_bounded_by_its_axis():
    analysis = infer(f"(float[L] x, int64[1] stop) => (y) {CONSTANTS}", "y = Slice(x, i1, stop)", dims={"L": (0, 9)})
    assert analysis.max_shape("y") == (8,)
    assert analysis.concretize({"L": 6, "stop": -2})["y"] == (3,)


def test_clipped_durations_bound_their_sum():
    body = "d = Clip(x, zero, four) total = ReduceSum<keepdims = 0>(d) y = Range(zero, total, one)"
    analysis = infer("(int64[T] x) => (y) <int64 zero = {0}, int64 one = {1}, int64 four = {4}>", body)
    assert tuple(map(str, analysis.bounds(analysis.shape("y")[0]))) == ("0", "4*T")


def test_skip_connections_require_a_multiple():
    pool = "MaxPool<kernel_shape = [2], strides = [2]>"
    body = f"""a = {pool}(x) b = {pool}(a) up = Resize(b, , double) c = Concat<axis = 1>(a, up)
        top = Resize(c, , double) y = Concat<axis = 1>(x, top)"""
    signature = "(float[1, 1, H] x) => (y) <float[3] double = {1, 1, 2}>"
    assert "H % 4 == 0" in conditions(infer(signature, body), "requires")
    with pytest.raises(symshape.ShapeError, match="Concat"):
        infer(signature, body, dims={"H": 6})
