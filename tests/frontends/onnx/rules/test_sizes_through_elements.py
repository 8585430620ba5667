"""Size arithmetic is followed through the less usual operators, and through functions."""

import pytest

from tests.texts import infer


def shape_after(nodes, functions=""):
    signature = """(float[N] x, float[2] scores) => (y)
        <int64[1] two = {2}, int64[1] last = {-1}, int64 depth = {3}, float half = {0.5}, float square = {2.0}>"""
    analysis = infer(signature, f"n = Shape(x)  real = Cast<to = 1>(n)  {nodes}", functions=functions)
    return analysis.to_dict()["values"]["y"]


@pytest.mark.parametrize(
    ("nodes", "formula"),
    [
        ("r = Sum(real, real, square)", "2*N + 2"),
        ("r = Pow(n, square)", "N*N"),
        ("r = Pow(real, two)", "N*N"),
        ("four = Pow(square, two)  r = Mul(real, four)", "4*N"),
        ("twice = Reciprocal(half)  r = Mul(real, twice)", "2*N"),
        ('u = Cast<to = 13>(n)  by = Cast<to = 13>(two)  r = BitShift<direction = "RIGHT">(u, by)', "N//4"),
        ("v = Concat<axis = 0>(two, n)  h = OneHot(two, depth, v)  r = ReduceSum<keepdims = 0>(h, last)", "N + 4"),
        ("v = Concat<axis = 0>(two, n)  r = ArgMax(v)", "N > 2"),
        ("v = Concat<axis = 0>(two, n, last)  t, at = TopK(v, two)  r = Gather(t, last)", "min(N, 2)"),
        ("v = Concat<axis = 0>(two, n)  r = ReduceMean(v)", "(N + 2)//2"),
        ("v = Concat<axis = 0>(two, n)  p = MatMul(v, v)  r = Reshape(p, last)", "N*N + 4"),
        ("low = Add(two, last)  even = BitwiseNot(low)  r = BitwiseAnd(n, even)", "N//2*2"),
        ('v = Concat<axis = 0>(two, n)  p = Einsum<equation = "i,j->i">(v, v)  r = Gather(p, last)', "N*(N + 2)"),
        ("v = Concat<axis = 0>(real, real, real)  r = ReduceSum(v)", "3*N"),
        ("r = Mod<fmod = 1>(real, square)", "N % 2"),
        ("three = Cast<to = 1>(depth)  q = Div(real, three)  r = Mul(q, square)", "2*N//3"),
        ("r = Mean(real, square)", "(N + 2)//2"),
        ("three = Cast<to = 1>(depth)  q = Div(real, three)  m = Max(q, square)  r = Round(m)", "round(max(N/3, 2))"),
    ],
)
def test_a_computed_size_is_exact(nodes, formula):
    (found,) = shape_after(f"{nodes}  size = Cast<to = 7>(r)  y = ConstantOfShape(size)")["shape"]
    assert [eval(found, {"N": n}) for n in range(9)] == [eval(formula, {"N": n}) for n in range(9)]


def test_a_size_that_data_decides_inside_a_function_keeps_its_rank_and_bound():
    function = """<domain: "local", opset_import: ["": 21]>
        Fill (scores) => (filled) { best = ArgMax(scores)  filled = ConstantOfShape(best) }"""
    assert shape_after("y = local.Fill(scores)", function)["max_shape"] == [1]


def test_the_state_of_a_scan_is_assumed_to_keep_its_shape():
    signature = "(float[A] first, float[T, B] items) => (last)"
    body = "last = Scan<num_scan_inputs = 1, body = step (a, b) => (c) { c = Add(a, b) }>(first, items)"
    report = infer(signature, body).to_dict()
    assert report["values"]["last"]["shape"] == ["A"]
    assert [claim["reason"] for claim in report["assumes"]] == ["the state of a Scan keeps its shape"]
    assert not infer(signature, body, strict=True).to_dict()["assumes"]
