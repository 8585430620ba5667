"""Whole networks, control flow, state, names, and the commands."""

import json
import pickle
from importlib.util import find_spec

import numpy as np
import pytest

import symshape
from symshape.cli import main
from symshape.rules import Tensor
from tests.frontends.mindir.exports import recorded, saved
from tests.frontends.mindir.handwritten import written
from tests.texts import checked_report, conditions

NETWORKS = [case for case in recorded() if case.isidentifier()]
LOOP = """
main(x): y = head(x, 0, x); y
head(x, i, rows): s = Shape(x); n = TupleGetItem(s, 0); {test}; y = f(); y
"""
STEP = "body(x, i, rows): j = ScalarAdd(i, 1); t = MakeTuple(rows, x); r = Concat(t, 1); y = head(x, j, r); y"
EXIT = "done(rows): rows"
ARMS = "a = Partial(body, x, i, rows); b = Partial(done, rows)"
WHILE_LESS = f"c = ScalarLt(i, n); {ARMS}; f = Switch(c, a, b)"
RECURSION = "body(x, i, rows): j = ScalarAdd(i, 1); r = head(x, j, rows); t = MakeTuple(r, x); y = Concat(t, 1); y"


def output_shapes(analysis):
    report = checked_report(analysis)
    return [report["values"][name]["shape"] for name in report["outputs"]]


def infer_text(folder, text):
    (folder / "m.mindir").write_bytes(written(text))
    return symshape.infer(folder / "m.mindir")


@pytest.mark.parametrize(
    ("case", "shapes"),
    [
        ("ResNet", [["image_0", "10"], ["image_0", "8", "(image_2 + 15)//16", "(image_3 + 15)//16"]]),
        ("Bert", [["ids_0", "ids_1", "8"], ["ids_0", "8"]]),
        ("UNet", [["image_0", "3", "image_2", "image_3"]]),
        ("Detections", [["n1", "5"], ["n1"], ["u"]]),
        ("CountedWhile", [["2*x_0", "x_1"]]),
        ("TensorCounter", [["4*x_0", "x_1"]]),
        ("DataWhile", [["x_1", "x_0"], []]),
        ("NestedWhile", [["x_0 + x_0*x_1", "x_1"]]),
        ("TwoWhiles", [["2*x_0", "(3*x_1 + 1)//2"], []]),
        ("Continue", [["x_0", "x_1"]]),
        ("ForRange", [["x_1"]]),
        ("Layers", [["x_0", "x_1"]]),
    ],
)
def test_output_formulas(case, shapes, tmp_path):
    assert output_shapes(symshape.infer(saved(tmp_path, case))) == shapes


@pytest.mark.parametrize(("case", "rows"), [("BranchInWhile", range(5, 11)), ("Break", range(5, 11))])
def test_a_loop_that_data_steers_is_bounded(case, rows, tmp_path):
    analysis = symshape.infer(saved(tmp_path, case))
    assert analysis.concretize({"x_0": 5, "x_1": 2})[analysis.to_dict()["outputs"][0]] == (rows, 2)


def test_a_detector_keeps_at_most_its_limit(tmp_path):
    assert symshape.infer(saved(tmp_path, "Detections")).interval("n1") == (0, 50)


@pytest.mark.parametrize("test", [WHILE_LESS, f"c = ScalarGe(i, n); {ARMS}; f = Switch(c, b, a)"])
def test_either_arm_may_be_the_body(test, tmp_path):
    analysis = infer_text(tmp_path, f"{LOOP.format(test=test)}{STEP}\n{EXIT}")
    assert output_shapes(analysis) == [["x_0", "x_1 + x_0*x_1"]]


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (f"{LOOP.format(test=WHILE_LESS)}{RECURSION}\n{EXIT}", "the recursion is no loop"),
        ("main(x): y = spin(x); y\nspin(x): z = ReLU(x); y = spin(z); y", "never ends"),
        ("main(x): y = NonZero(x, 1); y", "MindSpore 2.10"),
    ],
)
def test_what_cannot_be_followed_is_unknown(text, why, tmp_path):
    analysis = infer_text(tmp_path, text)
    assert output_shapes(analysis) == [None]
    assert why in analysis.notes[0].message


def test_each_call_of_a_function_has_its_own_sizes(tmp_path):
    text = "main(x, y): a = find(x); b = find(y); c = find(x); t = MakeTuple(a, b, c); t\nfind(v): r = NonZero(v); r"
    assert output_shapes(infer_text(tmp_path, text)) == [["n", "2"], ["n1", "2"], ["n", "2"]]


def test_a_write_makes_a_new_count(tmp_path):
    case = next(case for case in recorded() if "ops.assign(" in case and "nonzero" in case)
    before, after = output_shapes(symshape.infer(saved(tmp_path, case)))
    assert before != after


def test_a_primitive_with_no_rule_is_unknown_until_a_user_writes_one(tmp_path):
    text = "main(x): y = Widen(x, 3); y"
    assert [note.code for note in infer_text(tmp_path, text).notes] == ["no_rule"]

    @symshape.rule("Widen")
    def widen(op, x, times):
        return Tensor(x.dtype, (x.shape[0], x.shape[1] * op.scalar(times)))

    assert output_shapes(infer_text(tmp_path, text)) == [["x_0", "3*x_1"]]


def test_an_arm_that_raises_is_a_requirement(tmp_path):
    case = next(case for case in recorded() if "crop_and_resize" in case)
    assert "j_0 == box_0" in conditions(symshape.infer(saved(tmp_path, case)), "requires")


@pytest.mark.parametrize("case", NETWORKS)
def test_commands(case, tmp_path, capsys):
    path = str(saved(tmp_path, case))
    report = symshape.infer(path).to_dict()
    assert all(name.isascii() and ":" not in name and " " not in name for name in report["values"])
    sizes = [name for name, symbol in report["symbols"].items() if symbol["kind"] == "input"]
    bounds = [f"--dim={name}=4..16" for name in sizes]
    assert main(["explain", path, *report["outputs"]]) == 0
    assert main(["diff", path, path]) == 0
    capsys.readouterr()
    assert main(["plan", path, "--format=json", *bounds]) == 0
    assert json.loads(capsys.readouterr().out)["arena_bytes"] > 0


def test_diff_sees_another_output_shape(tmp_path):
    (tmp_path / "old.mindir").write_bytes(written("main(x): y = ReLU(x); y"))
    (tmp_path / "new.mindir").write_bytes(written("main(x): t = MakeTuple(x, x); y = Concat(t, 0); y"))
    assert main(["diff", str(tmp_path / "old.mindir"), str(tmp_path / "new.mindir")]) == 1


def test_an_analysis_outlives_its_file(tmp_path):
    path = saved(tmp_path, "NestedWhile")
    analysis = symshape.infer(path)
    path.unlink()
    assert pickle.loads(pickle.dumps(analysis)).to_dict() == analysis.to_dict()


def test_check_says_what_to_install(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("symshape.check.checker.find_spec", lambda name: None)
    assert main(["check", str(saved(tmp_path, "CountedWhile"))]) == 2
    assert "pip install mindspore" in capsys.readouterr().err


def test_check_does_not_run_code_that_a_file_names(tmp_path, monkeypatch):
    monkeypatch.setattr("symshape.check.checker.find_spec", lambda name: True)
    with pytest.raises(symshape.SymshapeError, match="PyExecute would execute code"):
        infer_text(tmp_path, "main(x): y = PyExecute(x); y").check({"x": np.zeros((1, 1), np.float32)})


@pytest.mark.skipif(not find_spec("mindspore"), reason="needs mindspore")
def test_check_runs_mindspore(tmp_path):
    analysis = symshape.infer(saved(tmp_path, "BranchInWhile"))
    for fill, rows in ((1, 6), (-1, 3)):
        outcome = analysis.check({"x": np.full((3, 2), fill, np.float32)})
        assert outcome.ok and rows in outcome.sizes.values()
