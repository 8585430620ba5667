import json

import pytest

from symshape import Analysis, GraphBuilder, SymshapeError, infer
from symshape.driver import request_for, result_of
from tests.explain import sample_graphs as graphs
from tests.random_graphs import generate


def story(analysis, subject):
    return [(step["size"], step.get("node")) for step in analysis.why(subject).to_dict()["why"][0]["steps"]]


def test_only_nodes_that_changed_the_size_are_shown():
    analysis = infer(graphs.detector(), dims={"anchors": (1, 500)})
    assert story(analysis, "top") == [("min(n, 10)", "best"), ("min(n, 10)", "limit"), ("n", "keep"), ("anchors", None)]
    assert "ReduceMin 'limit' of [n, 10]" in analysis.why("top")
    assert "1 <= anchors <= 500, as you assumed" in analysis.why("top")


def test_a_size_that_travels_as_an_element_shows_no_plumbing():
    g = GraphBuilder()
    pooled = g.op("Conv", g.input("x", "float32", [1, 1, "H"]), [[[0.5, 0.5]]], strides=[2], name="pool")
    height = g.op("Unsqueeze", g.op("Gather", g.op("Shape", pooled), 2), [0])
    g.op("ConstantOfShape", g.op("Concat", [3], height, axis=0), outputs=["y"])
    assert story(infer(g), "y") == [("H//2", "pool"), ("H", None)]


def test_equal_numbers_are_not_taken_for_one_size():
    why = infer(graphs.classifier()).why("features")
    assert "Conv 'conv' takes it from constant 'filters'" in why
    assert "Conv 'conv' of 8 and float32[2, 4, 2] with strides=[2]" in why
    assert "axis 2 of input 'x'" in why
    assert "axis 1" not in why


@pytest.mark.parametrize("subject", ["H", "join", "H % 4 == 0"])
def test_a_requirement_is_derived_like_a_value(subject):
    found = {each["subject"]: each for each in infer(graphs.unet()).why(subject).to_dict()["why"]}
    steps = [(step["size"], step.get("node")) for step in found["H % 4 == 0"]["steps"]]
    assert steps[:3] == [("4*(H//4)", "up"), ("H//4", "down1"), ("H//2", "down0")]


def test_a_loop_is_followed_into_its_body():
    analysis = infer(graphs.growing_loop())
    assert ("P + loop_i + 1", "loop/body/append") in story(analysis, "tokens")
    assert story(analysis, "loop/body/longer")[0] == ("P + loop_i + 1", "loop/body/append")


def test_an_unknown_shape_leads_to_the_node_to_blame():
    assert story(infer(graphs.custom_operators()), "y") == [("the rank", "second"), ("the rank", "first")]


def test_a_deep_chain_folds_in_text_and_is_whole_as_data():
    g = GraphBuilder()
    x, pads = g.input("x", "float32", ["N"]), g.constant([0, 1])
    for _ in range(1500):
        x = g.op("Pad", x, pads)
    why = infer(g).why(x)
    assert len(why.splitlines()) < 20
    assert len(why.to_dict()["why"][0]["steps"]) == 1501


def test_a_glob_matches_many_values():
    found = infer(graphs.unet()).why("down*").to_dict()["why"]
    assert [each["subject"] for each in found] == ["down0", "down1"]


@pytest.mark.parametrize(
    ("subject", "message"),
    [("tpo", "did you mean 'top'"), ("anchor", "did you mean 'anchors'"), ("zz*", "matches"), ("n < 5", "not a req")],
)
def test_a_subject_that_is_not_there_is_refused(subject, message):
    with pytest.raises(SymshapeError, match=message):
        infer(graphs.detector()).why(subject)


@pytest.mark.parametrize("seed", range(25))
def test_every_symbol_of_a_random_shape_is_accounted_for(seed):
    analysis = infer(generate(seed).model)
    report = analysis.to_dict()
    assert str(analysis).startswith("graph: ONNX")
    for derivation in json.loads(json.dumps(analysis.why("*").to_dict()))["why"]:
        dims = report["values"].get(derivation["subject"], {}).get("shape") or ()
        assert {dim for dim in dims if dim in report["symbols"]} <= {step["size"] for step in derivation["steps"]}


def test_a_node_shows_its_source_line():
    request = request_for(graphs.nonzero())
    nodes = request.program.graph.nodes
    nodes[0] = nodes[0]._replace(source="net.py:7: x.nonzero()")
    analysis = Analysis(result_of(request))
    assert "at net.py:7: x.nonzero()" in analysis.why("n")
    assert "at net.py:7: x.nonzero()" in str(analysis)
