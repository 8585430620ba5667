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


def test_the_smallest_shape_leaves_room_for_the_counts_that_the_model_needs():
    body = "other = Not(m) a = Compress(x, m) b = Compress(x, other) y = Gather(a, two) z = Gather(b, two)"
    profile = planned(("(float[N] x, bool[N] m) => (y, z) <int64 two = {2}>", body), dims={"N": (0, 9)})["profile"]
    assert (profile["min"]["sizes"], profile["ranges"]) == ({"N": 6}, {"N": [6, 9]})


def test_the_largest_shape_is_no_empty_batch_that_escapes_a_condition():
    graph = "(bool[B, S] x, bool[B, P] past) => (y)", "y = Concat<axis = 1>(x, past)"
    profile = planned(graph, assume=["B <= 16", "S <= 4096", "P <= 4095", "B == 0 or S + P <= 4096"])["profile"]
    assert profile["max"]["sizes"] == {"B": 16, "S": 4096, "P": 0}


def test_many_caches_with_lengths_of_their_own_have_a_largest_shape():
    layers = range(40)
    inputs = "".join(f", float[P{i}] past{i}" for i in layers)
    body = " ".join(f"k{i} = Concat<axis = 0>(past{i}, x) y{i} = Add(k{i}, mask)" for i in layers)
    graph = f"(float[S] x, float[T] mask{inputs}) => ({', '.join(f'y{i}' for i in layers)})", body
    dims = {"S": (1, 4000), "T": (1, 4096)} | {f"P{i}": (0, 4095) for i in layers}
    assert planned(graph, dims=dims)["profile"]["max"]["shapes"]["past39"] == [96]


def test_an_unbounded_input_has_no_largest_shape():
    profile = planned(CHAIN, dims={"B": (1, 4)})["profile"]
    assert (profile["min"]["shapes"], profile["max"]) == ({"x": [1, 0]}, None)
    assert profile["ranges"] == {"B": [1, 4], "S": [0, None]}
