import numpy as np
import pytest

from tests.texts import infer, shape

CONSTANTS = f"""<int64 i0 = {{0}}, int64 i1 = {{1}}, int64 i3 = {{3}}, int64[1] v0 = {{0}}, int64[1] v1 = {{1}},
    int64[1] v2 = {{2}}, int64[1] flat = {{-1}}, float zero = {{0}}, float one = {{1}}, int64[2] bits = {{0, 1}},
    int64[8] few = {{{", ".join("0" * 8)}}}, int64[99] many = {{{", ".join("0" * 99)}}}>"""
BEFORE = """s = Shape(x) n = Gather(s, i0) m = Gather(s, i1) zeros = ConstantOfShape(s) ones = Add(zeros, one)
    rows = Range(i0, n, i1) columns = Range(i0, m, i1) column = Unsqueeze(rows, v1) gap = Sub(columns, column)"""
ROUTED = """best, picks = TopK(x, v2) labels = Reshape(picks, flat) length = Shape(labels)
    units = ConstantOfShape<value = int64[1] {1}>(length) places = Unsqueeze(labels, v1)"""


def analysed(body, **dims):
    return infer(f"(float[N, M] x) => (y) {CONSTANTS}", f"{BEFORE} {body}", dims=dims)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("k = Trilu(ones, i1)", lambda i, j: j > i),
        ("k = Trilu<upper = 0>(ones)", lambda i, j: j <= i),
        ("t = Trilu(ones) k = Trilu<upper = 0>(t, i3)", lambda i, j: (j >= i) & (j <= i + 3)),
        ("e = EyeLike<k = -1>(x) k = Sub(one, e)", lambda i, j: j != i - 1),
        ("e = EyeLike<dtype = 9>(x) w = Where(e, zero, ones) k = Transpose(w)", lambda i, j: j != i),
        ("t = Trilu(ones) twice = Add(t, one) k = Equal(twice, one)", lambda i, j: j < i),
        ("k = Less(columns, column)", lambda i, j: j < i),
        ("far = Abs(gap) k = Greater(far, i1)", lambda i, j: abs(j - i) > 1),
        ("both = Add(column, columns) k = Less(both, i3)", lambda i, j: i + j < 3),
    ],
)
def test_a_mask_of_positions_has_an_exact_count(body, expected):
    analysis = analysed(f"{body} y = NonZero(k)", N=(0, 9), M=(0, 7))
    counts = {(n, m): int(expected(*np.indices((n, m))).sum()) for n in (0, 1, 2, 5, 9) for m in (0, 1, 3, 7)}
    assert {(n, m): analysis.concretize({"N": n, "M": m})["y"][1] for n, m in counts} == counts
    assert analysis.max_shape("y") == (2, max(counts.values()))


@pytest.mark.parametrize(
    ("body", "most"),
    [
        ("k = ScatterElements<axis = 1>(zeros, picks, best)", 20),
        ("g = ScatterElements<axis = 1>(ones, picks, best) k = Less(g, one)", 20),
        ("g = ScatterElements<axis = 1>(zeros, picks, best) w = Mul(g, x) k = Greater(w, zero)", 20),
        ("g = ScatterElements<axis = 1>(zeros, picks, best) k = Mul(g, x)", 80),  # 0 times infinity is NaN.
        ("k = ScatterElements<axis = 1>(x, picks, best)", 80),
        ("c = Cast<to = 7>(x) k = OneHot(c, i3, bits)", 80),
        ("h = OneHot(picks, m, bits) k = ReduceSum(h, v1)", 20),
        ("k = Equal(places, columns)", 20),
        ("k = Trilu(x, i1)", 28),
        ("near = Greater(x, zero) above = Greater(gap, i0) k = And(near, above)", 28),
        ("p = Cast<to = 6>(rows) q = Unsqueeze(p, v1) k = Less(q, p)", 45),
        ("p = Cast<to = 1>(rows) q = Unsqueeze(p, v1) k = Less(q, p)", 45),
        ("l = Unsqueeze(n, v0) o = Expand(i1, l) p = CumSum(o, i0) q = Unsqueeze(p, v1) k = Less(q, p)", 45),
        ("t = ReduceSum(rows) k = Expand(i1, t)", 45),
        ("z = Mul(x, zero) g = ScatterElements<axis = 1>(z, picks, best) k = Greater(g, zero)", 20),
        ("z = Mul(x, zero) k = ScatterElements<axis = 1>(z, picks, best)", 80),
        ("z = Expand(zero, s) g = ScatterElements<axis = 1>(z, picks, best) k = Slice(g, v2, flat, flat)", 20),
    ],
)
def test_a_count_is_bounded_however_its_mask_is_made(body, most):
    assert analysed(f"{ROUTED} {body} y = NonZero(k)", N=(0, 10), M=8).max_shape("y")[1] == most


@pytest.mark.parametrize("bins", ["few", "many"])
@pytest.mark.parametrize(
    "scatter", ["ScatterElements<reduction = 'add'>({}, labels", "ScatterND<reduction = 'add'>({}, places"]
)
def test_a_histogram_sums_to_what_it_counts(scatter, bins):
    counted = f"{ROUTED} counts = {scatter.format(bins)}, units)".replace("'", '"')
    reduced = counted + " r = Reduce{}<keepdims = 0>(counts) y = Range(i0, r, i1)"
    assert shape(analysed(reduced.replace("{}", "Sum"), N=(0, 10), M=8), "y") == ["2*N"]
    assert analysed(reduced.replace("{}", "Max"), N=(0, 10), M=8).max_shape("y") == (10,)


@pytest.mark.parametrize(
    ("body", "most"),
    [
        ("c = Gather(found, i0) r = ReduceMax<keepdims = 0>(c)", 5),
        ("t = Transpose(found) c = Slice(t, v0, v1, v1) r = ReduceMax<keepdims = 0>(c)", 5),
        ("a, c = Split<num_outputs = 2>(found) r = ReduceMax<keepdims = 0>(a)", 5),
        ("c = ReduceMax<keepdims = 0>(found, v1) r = Gather(c, i0)", 5),
        ("f = Cast<to = 6>(found) c = Gather(f, i0) w = Cast<to = 7>(c) r = ReduceMax<keepdims = 0>(w)", 5),
        ("c = Gather<axis = 1>(found, i0) r = Gather(c, i1)", 19),
    ],
)
def test_each_coordinate_has_the_range_of_its_own_axis(body, most):
    assert analysed(f"found = NonZero(x) {body} y = Range(i0, r, i1)", N=(1, 6), M=(1, 20)).max_shape("y") == (most,)
