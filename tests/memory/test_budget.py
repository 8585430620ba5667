import pytest

import symshape
from symshape.memory.budget import parse_bytes
from tests.memory.plans import CHAIN, MASKED
from tests.texts import infer


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("64MiB", 2**26),
        ("64 MB", 64 * 10**6),
        ("1.5GiB", 3 * 2**29),
        ("4096", 4096),
        (7, 7),
        ("2kib", 2048),
        ("9 B", 9),
    ],
)
def test_a_budget_has_units(text, size):
    assert parse_bytes(text) == size


@pytest.mark.parametrize("text", ["", "-1", "64M", "MiB", "1e9", "1.5.2GB", "9" * 5000, True, "٣"])
def test_a_budget_that_could_be_misread_is_refused(text):
    with pytest.raises(symshape.SymshapeError, match="64MiB"):
        parse_bytes(text)


def test_a_plan_over_budget_names_the_largest_tensors():
    analysis = infer(*MASKED, dims={"N": (0, 16)})
    assert analysis.plan(budget=192).arena_bytes == 192
    with pytest.raises(symshape.ShapeError, match=r"over the budget of 191\n.*\n +'y': 128 bytes \(8\*n\)"):
        analysis.plan(budget=191)


@pytest.mark.parametrize(
    ("assume", "budget", "largest"),
    [
        (["S <= 10"], 8000, 100),
        (["S <= 10"], 7999, 99),
        (["S <= 10"], 80, 1),
        (["S <= 10"], "1TiB", 2**40 // 80),
        (["S <= 10", "B <= 20"], 8000, 20),
        (["S <= 10", "B % 32 == 0"], 8000, 96),
        (["S <= 10", "B >= 50"], 8000, 100),
        (["S == B"], 8000, 31),
    ],
)
def test_the_largest_size_that_fits_is_one_that_is_admitted(assume, budget, largest):
    plan = infer(*CHAIN, assume=assume).plan(1, budget=budget, maximize="B")
    assert plan.to_dict()["maximized"] == {"B": largest}
    assert plan.at({"B": largest, "S": largest if "S == B" in assume else 10}).arena_bytes == plan.arena_bytes


@pytest.mark.parametrize(("budget", "largest"), [(24, 1), (40, 3), (100, 7)])
def test_maximizing_passes_over_sizes_that_skip_a_branch_of_a_function(budget, largest):
    function = """<domain: "local", opset_import: ["": 21]> F (x) => (y) {
        five = Constant<value_int = 5>() size = Size(x) few = Less(size, five)
        y = If(few) <then_branch = a () => (t) { t = Neg(x) },
                     else_branch = b () => (e) { m = Cast<to = 9>(x) e = Compress(x, m) }> }"""
    analysis = infer("(float[B] x) => (y)", "y = local.F(x)", functions=function, assume=["f_0_0 <= 20"])
    assert analysis.plan(1, budget=budget, maximize="B").to_dict()["maximized"] == {"B": largest}


def test_a_size_born_from_data_can_be_maximized_and_is_then_guarded():
    document = infer(*MASKED).plan(1, budget=120, maximize="n").to_dict()
    assert (document["maximized"], document["guards"][0]["condition"]) == ({"n": 10}, "n <= 10")


@pytest.mark.parametrize(
    ("graph", "options", "symbol", "message"),
    [
        (CHAIN, {"dims": {"S": 100}}, "B", "even with B <= 1"),
        (CHAIN, {"assume": ["S == 1", "B % 32 == 0"]}, "B", "even with B <= 32"),
        (CHAIN, {}, "B", r'"S": \(1, N\)'),
        (CHAIN, {}, "b", "did you mean 'B'"),
        (("(float[N] x) => (y)", "y = ReduceSum(x)"), {}, "N", "does not grow"),
    ],
)
def test_maximizing_says_why_there_is_no_answer(graph, options, symbol, message):
    with pytest.raises(symshape.SymshapeError, match=message):
        infer(*graph, **options).plan(1, budget=100, maximize=symbol)
