"""The model's own functions are planned inside."""

import pickle

import numpy as np
import onnx.inliner
import pytest

import symshape
from symshape.memory import calls
from symshape.memory.audit import faults_of
from tests.memory.plans import floats, runs_inside
from tests.texts import infer, model

HEAD = '<domain: "local", opset_import: ["": 21, "local": 1]>'
WIDEN = f"""{HEAD} Widen (v) => (r) {{
    w = Constant<value = float[2] {{1, 2}}>() twice = Add(w, w) same = Identity(v)
    big = Concat<axis = 0>(same, v, v, twice) most = ReduceMax(big) r = Add(v, most) }}"""
TWICE = f"{WIDEN} {HEAD} Twice (v) => (r) {{ half = local.Widen(v) r = local.Widen(half) }}"
CHOOSE = f"""{WIDEN} {HEAD} Choose (v, flag) => (r) {{
    r = If(flag) <then_branch = a () => (t) {{ t = local.Widen(v) }}, else_branch = b () => (e) {{ e = Neg(v) }}> }}"""
PICK = f"{HEAD} Pick (v, m) => (r) {{ kept = Compress(v, m) both = Concat<axis = 0>(kept, kept) r = ReduceSum(both) }}"
SIGNATURE = "(float[N] x, bool flag) => (y)"


@pytest.mark.parametrize(
    ("body", "functions"),
    [
        ("y = local.Widen(x)", WIDEN),
        ("a = local.Widen(x) b = local.Widen(a) y = local.Widen(b)", WIDEN),
        ("a = local.Twice(x) y = local.Twice(a)", TWICE),
        ("a = local.Choose(x, flag) y = local.Choose(a, flag)", CHOOSE),
    ],
)
@pytest.mark.parametrize("in_place", [False, True])
def test_every_call_has_room_for_what_is_inside(body, functions, in_place):
    analysis = infer(SIGNATURE, body, functions=functions, dims={"N": (1, 100)})
    plan = analysis.plan(4, in_place=in_place)
    document = plan.to_dict()
    inlined = onnx.inliner.inline_local_functions(model(SIGNATURE, body, functions=functions))
    assert 1208 < symshape.infer(inlined, dims={"N": (1, 100)}).plan(4).arena_bytes <= plan.arena_bytes
    assert (list(document["workspaces"]), document["notes"]) == (document["order"], [])
    for size in (1, 100):
        for each in (document, plan.at({"N": size}).to_dict()):
            assert runs_inside(analysis, each, x=floats(size), flag=True)
    assert pickle.loads(pickle.dumps(plan)).to_dict() == document


def test_a_repeated_call_has_its_own_paths_and_stores_its_weights_once():
    body = "[one] a = local.Widen(x) [two] y = local.Widen(a)"
    document = infer(SIGNATURE, body, functions=WIDEN, dims={"N": 10}).plan(1).to_dict()
    inner = document["workspaces"]["y"]["tensors"]
    assert (inner["two/v"], inner["two/same"]) == ({"view_of": "a"}, {"view_of": "two/v"})
    assert inner["two/big"]["size"] == 128
    assert (document["constant_bytes"], document["computed_constant_bytes"]) == (8 + 16, 16)


def test_the_overlap_checker_looks_inside_a_repeated_call():
    analysis = infer(SIGNATURE, "[one] a = local.Widen(x) [two] y = local.Widen(a)", functions=WIDEN, dims={"N": 10})
    document = analysis.plan(4).to_dict()
    inner = document["workspaces"]["y"]["tensors"]
    inner["two/most"]["offset"], inner["two/stray"] = inner["two/big"]["offset"], inner["two/r"]
    assert faults_of([analysis._result.root], document) == ["two/most overlaps two/big", "two/stray belongs to no node"]


def test_a_count_within_a_function_is_guarded_before_it_is_written():
    analysis = infer(
        "(float[N] x, bool[N] m) => (y)", "[call] y = local.Pick(x, m)", functions=PICK, assume=["pick <= 3"]
    )
    document = analysis.plan(1).to_dict()
    assert document["workspaces"]["y"]["size"] == 36
    assert [(each["node"], each["condition"]) for each in document["guards"]] == [
        ("call/Compress_0", "pick <= 3"),
        ("call", "pick <= 3"),
    ]
    assert runs_inside(analysis, document, x=floats(5), m=np.array([1, 0, 1, 0, 1], bool))


@pytest.mark.parametrize(("names", "most"), [(("same", "same"), 100), (("one", "two"), 5)])
def test_calls_that_cannot_be_planned_inside_are_warned_of(names, most, monkeypatch):
    monkeypatch.setattr(calls, "MOST_CALLS", most)
    body = "[{}] a = local.Twice(x) [{}] y = local.Twice(a)".format(*names)
    document = infer(SIGNATURE, body, functions=TWICE, dims={"N": 10}).plan(1).to_dict()
    assert document["workspaces"] == {}
    assert "'local.Twice' counts as one kernel" in document["notes"][0]["message"]
