"""The sizes that a plan names really run, and its checks say nothing twice."""

import itertools

import pytest

from tests.memory.plans import CHAIN, planned, value_of
from tests.texts import infer

CASES = [
    ["1 <= B <= 8", "B <= 4", "2 <= S <= 30"],
    ["1 <= B <= 8", "5 <= S <= 30", "S % 8 == 0", "S % 4 == 0"],
    ["B >= 1", "S >= 1", "B + S <= 30", "B + S <= 12"],
    ["1 <= B <= 8", "1 <= S <= 30", "B*S <= 20", "B*S <= 500"],
    ["1 <= B <= 30", "S == 3*B + 1", "S <= 30"],
    ["2 <= B <= 30", "2 <= S <= 30", "B*S <= 37", "S % B == 0"],
]


def admitted(conditions):
    codes = [compile(text, "", "eval") for text in conditions]
    return [(b, s) for b, s in itertools.product(range(35), repeat=2) if all(value_of(c, B=b, S=s) for c in codes)]


@pytest.mark.parametrize("assume", CASES, ids=" and ".join)
def test_the_checks_the_profile_and_the_peak_agree_with_brute_force(assume):
    document, points = planned(CHAIN, assume=assume), admitted(assume)
    assert admitted(each["condition"] for each in document["entry"]) == points
    profile, peak = document["profile"], document["peak"]
    assert [tuple(profile[end]["shapes"]["x"]) for end in ("min", "max")] == [min(points), max(points)]
    assert profile["ranges"] == {name: [min(sizes), max(sizes)] for name, sizes in zip("BS", zip(*points))}
    assert (peak["sizes"]["B"], peak["sizes"]["S"]) in points
    assert peak["bytes"] == max(8 * b * s for b, s in points) == value_of(peak["formula"], **peak["sizes"])
    assert sum(part["bytes_at_peak"] for part in peak["tensors"]) == peak["bytes"]


@pytest.mark.parametrize(
    ("assume", "implied"), [(CASES[0], "B <= 8"), (CASES[1], "S % 4 == 0"), (CASES[2], "B + S <= 30")]
)
def test_a_check_that_others_imply_is_dropped(assume, implied):
    plan = infer(*CHAIN, assume=assume).plan()
    assert implied not in [each["condition"] for each in plan.to_dict()["entry"]]
    assert implied not in plan.to_c()


def test_the_profile_meets_what_the_model_and_its_dead_nodes_require():
    body = """down = MaxPool<kernel_shape = [4], strides = [4]>(x) up = Concat<axis = 2>(down, down, down, down)
              y = Concat<axis = 1>(x, up) unused = MaxPool<kernel_shape = [1]>(x) dead = MatMul(v, w)"""
    graph = "(float[1, 1, H] x, float[K] v, float[3] w) => (y)", body
    profile = planned(graph, dims={"H": (5, 30), "K": (0, 9)})["profile"]
    assert [profile[end]["sizes"] for end in ("min", "max")] == [{"H": 8, "K": 3}, {"H": 28, "K": 3}]


def test_an_unbounded_input_has_no_largest_shape():
    profile = planned(CHAIN, dims={"B": (1, 4)})["profile"]
    assert (profile["min"]["shapes"], profile["max"]) == ({"x": [1, 0]}, None)
    assert profile["ranges"] == {"B": [1, 4], "S": [0, None]}


def test_the_peak_at_given_sizes_is_its_formula_there():
    graph = "(float[N] x, bool[N] m) => (a, b)", "other = Not(m) a = Compress(x, m) b = Compress(x, other)"
    peak = infer(*graph, dims={"N": (0, 100)}).plan(1).at({"N": 10}).to_dict()["peak"]
    assert peak["bytes"] == value_of(peak["formula"], N=10) == 50
