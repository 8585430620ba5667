"""The arena with the inputs and the weights, and the largest sizes at which those fit."""

from pathlib import Path

import pytest

import symshape
from symshape.memory import maximize
from tests.memory.plans import BRANCHES, CHAIN, MASKED
from tests.texts import infer

DECODER = Path(__file__).parents[2] / "examples" / "decoder.onnxtxt"
WEIGHTED = ("(float[N, 2] x) => (y) <float[2, 2] w = {1, 2, 3, 4}>", "t = Transpose(w) y = MatMul(x, t)")
IMAGE = ("(float[1, 1, H, W] x) => (y)", "a = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(x) y = Relu(a)")
EVERYTHING = ("weights", "inputs")


def test_the_total_is_the_arena_the_inputs_and_the_weights():
    plan = infer(*WEIGHTED, dims={"N": (1, 10)}).plan(1)
    keys = ("arena_bytes", "input_bytes", "constant_bytes", "computed_constant_bytes", "total_bytes")
    assert [plan.to_dict()[key] for key in keys] == [80, 80, 32, 16, 192]
    assert (plan.total_bytes, plan.at({"N": 1}).total_bytes, infer(*WEIGHTED).plan().total_bytes) == (192, 48, None)


@pytest.mark.parametrize(
    ("include", "needed"), [((), 80), (["inputs"], 160), ("weights", 112), (EVERYTHING, 192), ("inputs, Weights", 192)]
)
def test_a_budget_counts_what_it_includes(include, needed):
    analysis = infer(*WEIGHTED, dims={"N": (1, 10)})
    document = analysis.plan(1, budget=needed, include=include).to_dict()
    assert document["budget"]["counted_bytes"] == needed
    assert ["total of 192 bytes is over" in note["message"] for note in document["notes"]] == [True] * (needed < 192)
    with pytest.raises(symshape.ShapeError, match=f"{needed} bytes, which is over the budget"):
        analysis.plan(1, budget=needed - 1, include=include)


def test_an_unknown_part_is_refused():
    with pytest.raises(symshape.SymshapeError, match="did you mean 'weights'"):
        infer(*WEIGHTED).plan(budget=1, include=["weight"])


@pytest.mark.parametrize(("include", "needed"), [("weights", 16), (EVERYTHING, 24)])
def test_a_weight_that_is_also_an_input_counts_once(include, needed):
    analysis = infer("(float[2] x, float[2] w) => (y) <float[2] w = {1, 2}>", "y = Add(x, w)")
    assert analysis.plan(1, budget=99, include=include).to_dict()["budget"]["counted_bytes"] == needed


def test_an_unbounded_input_does_not_fit_any_budget():
    analysis = infer("(float[N] x) => (y)", "y = ReduceSum(x)")
    with pytest.raises(symshape.ShapeError, match=r"no bound.*\n.*nothing bounds N"):
        analysis.plan(budget="1GiB", include="inputs")
    assert analysis.plan(1, budget=44, include="inputs", maximize="N").to_dict()["maximized"] == {"N": 10}


@pytest.mark.parametrize(("offset", "weights"), [(0, 4000), (4000, 8000)])
def test_weights_at_one_place_in_an_absent_file_count_once(offset, weights):
    stored = ", ".join(
        f'float[1000] {name} = ["location": "w.bin", "offset": "{at}"]' for name, at in (("v", 0), ("w", offset))
    )
    assert infer(f"(float[1000] x) => (y) <{stored}>", "y = Sum(x, v, w)").plan().to_dict()["constant_bytes"] == weights


@pytest.mark.parametrize(
    ("dims", "symbol"),
    [({"new": 1}, "total"), ({"new": 1}, "past"), ({"past": 0}, "new"), ({"new": (1, 64)}, "total")],
    ids=["decode", "decode by its cache", "prefill", "chunks"],
)
def test_the_longest_context_is_exact_to_the_token_and_takes_two_plans(dims, symbol, monkeypatch):
    analysis = symshape.infer(DECODER, dims={"batch": 1, **dims}, assume=["total == past + new"])
    planners, planner = [], maximize.Planner
    monkeypatch.setattr(maximize, "Planner", lambda *args, **named: planners.append(0) or planner(*args, **named))
    plan = analysis.plan(budget="512MiB", include=EVERYTHING, maximize=symbol)
    longest = plan.to_dict()["maximized"][symbol]
    fitting, over = (analysis.assuming(f"{symbol} <= {cap}").plan().total_bytes for cap in (longest, longest + 1))
    assert plan.total_bytes == fitting <= 2**29 < over
    assert len(planners) <= 2


@pytest.mark.parametrize("budget", range(700, 5000, 613))
@pytest.mark.parametrize("graph", [BRANCHES, MASKED])
@pytest.mark.parametrize(
    "estimate", [None, lambda self, cap: cap or 10**9, lambda self, cap: None], ids=["own", "far", "none"]
)
def test_the_answer_does_not_rest_on_the_estimates(graph, budget, estimate, monkeypatch):
    if estimate:
        monkeypatch.setattr(maximize._Estimator, "__call__", estimate)
    analysis = infer(*graph)
    largest = analysis.plan(budget=budget, maximize="N").to_dict()["maximized"]["N"]
    fitting, over = (analysis.assuming(f"N <= {cap}").plan().arena_bytes for cap in (largest, largest + 1))
    assert fitting <= budget < over


@pytest.mark.parametrize(
    ("names", "assume", "largest"),
    [
        (("H", "W"), [], {"H": 21, "W": 21}),
        ("H,W", ["H % 8 == 0"], {"H": 16, "W": 23}),
        ("H, W", ["H <= 10"], {"H": 10, "W": 41}),
    ],
)
def test_several_sizes_rise_together_until_one_meets_its_own_bound(names, assume, largest):
    assert infer(*IMAGE, assume=assume).plan(1, budget=800, maximize=names).to_dict()["maximized"] == largest


def advice(analysis):
    return " ".join(note["message"] for note in analysis.plan().to_dict()["notes"])


def test_a_mask_that_must_cover_the_cache_is_advised_to_equal_it():
    assert 'assume=["total == new + past"]' in advice(symshape.infer(DECODER, dims={"batch": 1, "new": 1, "past": 9}))


def test_a_mask_that_nothing_ties_to_the_cache_gets_the_same_advice():
    graph = (
        "(float[B, P] past, float[B, S] x, int64[B, T] mask) => (y, m)",
        "y = Concat<axis = 1>(past, x) m = Neg(mask)",
    )
    text = advice(infer(*graph))
    assert (text.count("assume="), 'assume=["T == P + S"]' in text) == (1, True)
    assert "assume=" not in advice(infer(*CHAIN))
