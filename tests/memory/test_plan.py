import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

import symshape
from tests.memory.plans import BRANCHES, CHAIN, CONSTANTS, MASKED, WHILE, floats, planned, runs_inside, value_of
from tests.texts import infer


def test_a_chain_needs_two_tensors_at_a_time():
    plan = infer(*CHAIN, dims={"B": (1, 8), "S": (1, 5)}).plan()
    document = plan.to_dict()
    assert (plan.arena_bytes, plan.peak_bytes, str(plan.peak_formula)) == (384, 320, "8*B*S")
    assert (document["order"], document["input_bytes"], document["lower_bound_bytes"]) == (["a", "b", "c"], 160, 384)
    assert (document["peak"]["sizes"], document["peak"]["node"]) == ({"B": 8, "S": 5}, "Neg_1")
    assert [part["name"] for part in document["peak"]["tensors"]] == ["a", "b"]


def test_a_mask_and_its_complement_take_one_tensor_at_the_peak():
    graph = "(float[N] x, bool[N] m) => (a, b)", "other = Not(m) a = Compress(x, m) b = Compress(x, other)"
    document = planned(graph, dims={"N": (0, 100)})
    assert (document["peak"]["formula"], document["peak"]["bytes"]) == ("5*N", 500)
    assert (document["tensors"]["a"]["size"], document["tensors"]["b"]["size"]) == (400, 400)
    peak = infer(*graph, dims={"N": (0, 100)}).plan(1).at({"N": 10}).to_dict()["peak"]
    assert peak["bytes"] == value_of(peak["formula"], N=10) == 50


def test_hundreds_of_counts_give_way_to_their_bound_in_the_formula():
    body = " ".join(f"v{i + 1} = Add(v{i}, v0) z{i} = NonZero(v{i + 1})" for i in range(200))
    graph = f"(float[N] v0) => ({', '.join(f'z{i}' for i in range(200))})", body
    peak = planned(graph, dims={"N": (0, 10)})["peak"]
    assert (peak["formula"], peak["bytes"]) == ("1604*N", 16040)


def test_a_size_is_bounded_over_the_whole_range():
    body = "n = Shape(x) rest = Sub(whole, n) y = ConstantOfShape(rest)"
    document = planned(("(float[N] x) => (y) <int64[1] whole = {100}>", body), dims={"N": (10, 90)})
    assert (document["tensors"]["y"]["size"], document["peak"]["sizes"]) == (360, {"N": 10})


def test_a_requirement_that_spares_empty_tensors_still_bounds_the_others():
    graph = "(bool[B, S] x, bool[B, P] past) => (y)", "y = Concat<axis = 1>(x, past)"
    assume = ["B <= 2", "S <= 100", "P <= 100", "B == 0 or S + P <= 100"]
    assert planned(graph, assume=assume)["arena_bytes"] == 200


def test_a_view_keeps_what_it_views_alive():
    body = "a = Relu(x) v = Reshape(a, flat) b = Neg(x) c = Abs(b) y = Concat<axis = 0>(v, c) w = Identity(x)"
    document = planned((f"(float[N] x) => (y, w) {CONSTANTS}", body), dims={"N": 10})
    assert (document["tensors"]["v"], document["tensors"]["w"]) == ({"view_of": "a"}, {"view_of": "x"})
    assert document["arena_bytes"] == 160


def test_constants_stay_outside_but_random_tensors_do_not():
    body = "twice = Add(w, w) noise = RandomUniform<shape = [2]>() y = Sum(x, twice, noise)"
    document = planned(("(float[2] x) => (y) <float[2] w = {1, 2}>", body))
    assert (list(document["tensors"]), document["constant_bytes"]) == (["noise", "y"], 16)


@pytest.mark.parametrize(
    ("body", "size"),
    [
        *[(f"q = Cast<to = {to}>(x) y = Cast<to = 1>(q)", size) for to, size in ((22, 4), (16, 14), (9, 7), (11, 56))],
        ("q = SplitToSequence(x, two) y = ConcatFromSequence<axis = 0>(q)", 28),
    ],
)
def test_a_value_gets_one_block_of_whole_bytes(body, size):
    analysis = infer("(float[N, 1] x) => (y) <int64 two = {2}>", body, dims={"N": (0, 7)})
    document = analysis.plan().to_dict()
    assert document["tensors"]["q"]["size"] == size
    assert runs_inside(analysis, document, x=floats(7, 1))


def test_a_narrow_tensor_that_is_too_large_for_its_room_is_caught():
    analysis = infer("(int4[N] x) => (y)", "y = Transpose(x)", dims={"N": (0, 4)})
    with pytest.raises(symshape.ShapeError, match="'y' takes 3 bytes, but has room for 2"):
        runs_inside(analysis, analysis.plan().to_dict(), x=np.ones(5, ml_dtypes.int4))


def test_branches_share_a_workspace_and_their_captures_outlive_it():
    analysis = infer(*BRANCHES, dims={"N": (0, 4)})
    document = analysis.plan(4).to_dict()
    workspace = document["workspaces"]["y"]
    assert (workspace["size"], document["arena_bytes"]) == (96, 16 + 48 + 96)
    assert list(workspace["tensors"]) == ["If_1/then_branch/big", "If_1/then_branch/t", "If_1/else_branch/e"]
    assert all(runs_inside(analysis, document, x=floats(4), flag=flag) for flag in (True, False))


def test_a_branch_counts_only_at_the_sizes_that_take_it():
    body = """n = Size(x) few = Less(n, five) y = If(few) <else_branch = b () => (e) { e = ReduceSum(x) },
              then_branch = a () => (t) { big = Concat<axis = 0>(x, x, x) t = ReduceSum(big) }>"""
    document = planned(("(float[N] x) => (y) <int64 five = {5}>", body), dims={"N": (0, 1000)})
    assert document["workspaces"]["y"]["size"] == 52
    assert value_of(document["peak"]["formula"], N=1000) <= document["peak"]["bytes"] == 57


@pytest.mark.parametrize("swap", ["p = Identity(b) q = Identity(a)", "p = Neg(b) q = Reshape(a, flat)"])
def test_loop_state_has_two_copies(swap):
    body = f"""u, v = Loop(trips, yes, x, w) <body = g (int64 i, bool go, a, b) => (again, p, q) {{
                   again = Identity(go) {swap} }}>"""
    analysis = infer(f"(float[4] x, float[4] w, int64 trips) => (u, v) {CONSTANTS}", body)
    document = analysis.plan(16).to_dict()
    inner = document["workspaces"]["u"]["tensors"]
    assert len({inner[f"Loop_0/body/{name}"]["offset"] for name in "abpq"}) == 4
    assert runs_inside(analysis, document, x=floats(4), w=-floats(4), trips=3)


def test_a_growing_loop_runs_inside_its_arena():
    analysis = infer(*WHILE, dims={"N": (1, 3), "loop_trips": (1, 6)})
    assert runs_inside(analysis, analysis.plan().to_dict(), x=floats(3), limit=np.float32(40))


def test_in_place_reuse_is_only_on_request():
    analysis = infer(*CHAIN, dims={"B": 2, "S": 8})
    document = analysis.plan(in_place=True).to_dict()
    assert (analysis.plan().arena_bytes, document["arena_bytes"]) == (128, 64)
    assert document["tensors"]["c"] == {"offset": 0, "size": 64, "in_place_of": "b"}
    assert runs_inside(analysis, document, x=floats(2, 8))


@pytest.mark.parametrize(
    "body",
    [
        "a = Relu(x) y = Neg(a) z = Identity(a)",
        "a = Relu(x) v = Reshape(a, flat) y = Neg(a) z = Abs(v)",
        "a = ReduceSum(x) y = Add(a, x) z = Abs(x)",
        "a = Relu(x) y = Transpose(a) z = Abs(x)",
        "a = Not(m) y = Where(a, x, x) z = Abs(x)",
        "y = Neg(x) z = Abs(x)",
    ],
    ids=["an output", "viewed later", "broadcast", "not elementwise", "narrower", "an input"],
)
def test_in_place_reuse_spares_an_operand_that_is(body):
    graph = f"(float[3, 3] x, bool[3, 3] m) => (y, z) {CONSTANTS}", body
    assert "in_place_of" not in planned(graph, in_place=True)["tensors"]["y"]


@pytest.mark.parametrize(
    ("graph", "options", "remedy"),
    [
        (CHAIN, {"dims": {"S": 4}}, '"B": (1, N)'),
        (MASKED, {}, '"N": (1, N)'),
        (("(int64[1] k) => (y)", "y = ConstantOfShape(k)"), {}, '"k": (0, N)'),
        (("(float[] x) => (y)", "y = Relu(x)"), {}, "shapes="),
        (("(float[3] x) => (y)", "y = local.Mystery(x)"), {}, "@symshape.rule"),
    ],
)
def test_what_has_no_bound_is_named_with_its_remedy(graph, options, remedy):
    document = planned(graph, **options)
    assert (document["arena_bytes"], document["peak"]["bytes"]) == (None, None)
    assert [remedy in note["message"] for note in document["notes"]] == [True]
    assert all(entry["offset"] is None for entry in document["tensors"].values())


def test_strings_are_left_out_and_the_arena_holds_the_rest():
    document = planned(("(float[4] x) => (y, v)", "s = Cast<to = 8>(x) v = Identity(s) y = Cast<to = 1>(s)"))
    assert (list(document["unplanned"]), list(document["tensors"]), document["arena_bytes"]) == (["s", "v"], ["y"], 16)


def test_there_is_room_for_what_onnxruntime_gives_beyond_the_spec():
    constants = "<int64[1] last = {-1}, int64[1] end = {9223372036854775807}, int64[1] axis = {0}>"
    plan = infer(f"(float[N] x) => (y) {constants}", "y = Slice(x, last, end, axis, last)", dims={"N": (0, 9)}).plan(1)
    assert (plan.arena_bytes, plan.at({"N": 5}).arena_bytes, plan.peak_bytes) == (36, 20, 36)


def test_a_rank_that_depends_on_a_branch_takes_the_largest_case():
    body = "y = If(flag) <then_branch = a () => (t) { t = Neg(x) }, else_branch = b () => (e) { e = Neg(w) }>"
    graph = "(float[N] x, float[N, 3] w, bool flag) => (y)", body
    assert planned(graph, dims={"N": (0, 5)})["tensors"]["y"]["size"] == 60


@pytest.mark.parametrize(("most", "warned"), [(2**31 - 1, []), (2**31, ["x", "y"])])
def test_a_tensor_that_outgrows_a_32_bit_index_is_warned_of(most, warned):
    notes = planned(("(bool[N] x) => (y)", "y = Not(x)"), dims={"N": (0, most)})["notes"]
    assert [name for note in notes for name in note["tensors"]] == warned


def test_the_plan_at_given_sizes_shrinks_with_them():
    plan = infer(*MASKED, dims={"N": (0, 100)}).plan(4)
    assert [plan.at(sizes).arena_bytes for sizes in ({"N": 100}, {"N": 10}, {"N": 10, "n": 2})] == [1200, 120, 24]
    with pytest.raises(symshape.ShapeError, match="N <= 100"):
        plan.at({"N": 101})


def test_an_unbounded_model_still_has_a_plan_at_given_sizes():
    assert infer(*CHAIN).plan(1).at({"B": 2, "S": 3}).arena_bytes == 48


@pytest.mark.parametrize("alignment", [0, 3, -8, 1.0, True, "64"])
def test_an_alignment_is_a_power_of_two(alignment):
    with pytest.raises(symshape.SymshapeError, match="power of two"):
        infer(*CHAIN).plan(alignment)


def test_a_graph_with_nothing_to_plan_has_an_empty_arena():
    plan = infer("(float[N] x) => (x)", "").plan()
    assert (plan.arena_bytes, plan.to_dict()["peak"]["formula"]) == (0, "0")
    assert plan.to_csv() == "id,lower,upper,size,offset\n"


def test_a_plan_has_no_public_name_beyond_the_documented_ones():
    names = {name for name in dir(infer(*CHAIN).plan()) if not name.startswith("_")}
    assert names == {"arena_bytes", "total_bytes", "peak_bytes", "peak_formula", "at", "to_dict", "to_csv", "to_c"}


def test_the_peak_alone_imports_nothing_heavy():
    code = "import sys, symshape.memory.peak, symshape.memory.notes; print({'numpy', 'sympy', 'z3'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
