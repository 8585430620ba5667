import pytest
import sympy

import symshape
from tests.texts import parsed


def infer(text, **options):
    return symshape.infer(parsed(text), **options)


NONZERO = "g (float[B, S] x) => (idx) { idx = NonZero(x) }"
HALVES = "g (float[H] x) => (y) <int64[2] pairs = {-1, 2}> { [fold] y = Reshape(x, pairs) }"
RANGE = "g (int64 k) => (y) <int64 zero = {0}, int64 one = {1}> { y = Range(zero, k, one) }"
TIED = "g (float[A, K] a, float[L, 4] b) => (y) { y = MatMul(a, b) }"


@pytest.mark.parametrize(
    ("text", "sizes", "expected"),
    [
        (NONZERO, {"B": 2, sympy.Symbol("S"): 3}, {"x": (2, 3), "idx": (2, range(7))}),
        (NONZERO, {"B": 2, "S": 3, "n": 4}, {"x": (2, 3), "idx": (2, 4)}),
        (NONZERO, {"B": 0, "S": 3}, {"x": (0, 3), "idx": (2, 0)}),
        (RANGE, {}, {"k": (), "y": (range(2**63),)}),
        (RANGE, {"k": 5}, {"k": (), "y": (5,)}),
        ("g (float[N] x) => (y) { y = my.Mystery(x) }", {"N": 1}, {"x": (1,), "y": None}),
        (TIED, {"A": 2, "K": 3}, {"a": (2, 3), "b": (3, 4), "y": (2, 4)}),
    ],
)
def test_a_dim_is_a_number_if_the_sizes_decide_it_and_otherwise_a_range(text, sizes, expected):
    assert infer(text).concretize(sizes) == expected


def test_only_the_branch_that_runs_is_listed():
    analysis = infer("""g (float[N] x) => (y) <int64 three = {3}> {
        size = Size(x)
        long = Greater(size, three)
        [pick] y = If(long) <then_branch = t () => (a) { a = Concat<axis=0>(x, x) },
                             else_branch = e () => (b) { b = Neg(x) }>
    }""")
    shapes = analysis.concretize({"N": 4})
    assert shapes["y"] == shapes["pick/then_branch/a"] == (8,)
    assert "pick/else_branch/b" not in shapes


@pytest.mark.parametrize(
    ("text", "options", "sizes", "message"),
    [
        (HALVES, {}, {"H": 5}, r"(?s)requirement H % 2 == 0 at Reshape 'fold'.*that run are H=4 and H=6"),
        (TIED, {}, {"A": 1, "K": 2, "L": 3}, "requirement .* at MatMul"),
        (NONZERO, {"dims": {"B": (1, 8), "S": 2}}, {"B": 9, "S": 3}, r"(?s)your assumption B <= 8.*S == 2"),
        (NONZERO, {}, {"B": -1, "S": 3}, "B >= 0"),
        (NONZERO, {}, {"B": 2, "S": 3, "n": 7}, "break the fact"),
        (NONZERO, {"assume": ["n >= 7"]}, {"B": 2, "S": 3}, "n >= 7"),
    ],
)
def test_sizes_that_break_a_condition_are_refused_by_name(text, options, sizes, message):
    with pytest.raises(symshape.ShapeError, match=message):
        infer(text, **options).concretize(sizes)


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ({"B": 2}, "no size was given for S"),
        ({"b": 2, "S": 3}, "did you mean 'B'"),
        ({"B": 2.5, "S": 3}, "must be an integer"),
        ([2, 3], "got a list"),
    ],
)
def test_bad_sizes_are_a_usage_error(sizes, message):
    with pytest.raises(symshape.SymshapeError, match=message) as caught:
        infer(NONZERO).concretize(sizes)
    assert not isinstance(caught.value, symshape.ShapeError)
