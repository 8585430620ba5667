import dataclasses

import numpy as np
import pytest
import sympy

import symshape
from symshape import ShapeError, SymshapeError, infer
from symshape.cli import main
from tests.explain import sample_graphs as graphs

B, S, n = sympy.symbols("B S n")
TWO_COUNTS = """
    two (float[B, S] x, float[T] w) => (int64[?, ?] idx) <int64[2] stored = {3, 4}, float half = {0.5}> {
        [other] unused = NonZero(w)
        [find] idx = NonZero(x)
        [measure] size = Shape(x)
        [most] top = ReduceMax<keepdims = 0>(idx)
    }"""


def test_values_and_symbols_are_typed_records():
    analysis = infer(graphs.parsed(TWO_COUNTS), dims={"B": (1, 8), "S": (1, 512)})
    n1, values = sympy.Symbol("n1"), analysis.values
    assert dataclasses.astuple(values["size"])[:5] == ("size", "int64", (2,), (2,), (B, S))
    assert (values["idx"].shape, values["idx"].max_shape, values["idx"].node) == ((2, n1), (2, 4096), "find")
    assert [end.subs({B: 3, S: 7}) for end in values["idx"].element_range] == [0, 6]
    assert (values["stored"].elements, values["stored"].element_range, values["stored"].node) == ((3, 4), (3, 4), None)
    assert values["half"].elements == (sympy.Float(0.5),)
    assert (values["top"].elements, values["x"].element_range) == (None, None)
    assert dataclasses.astuple(analysis.symbols["n1"])[:5] == (n1, "data", 0, B * S, "find")
    assert analysis.symbols["T"].upper == sympy.oo
    assert analysis.symbols[n1] == analysis.symbols["n1"]
    assert values.get("nothing") is None
    assert set(values) == {*analysis.to_dict()["values"], "stored", "half"}


def test_claims_are_sympy_and_notes_have_codes():
    analysis = infer(graphs.unet(), dims={"B": 2})
    assert analysis.assumes == (symshape.Claim(sympy.Eq(B, 2), None, "you assumed it"),)
    joined = next(claim for claim in analysis.requires if claim.node == "join")
    assert [bool(joined.condition.subs("H", size)) for size in (8, 9)] == [True, False]
    note = infer(graphs.custom_operators()).notes[0]
    assert (note.kind, note.code, note.node) == ("unknown", "no_rule", "first")


def test_nothing_in_an_analysis_can_be_changed():
    analysis = infer(graphs.nonzero())
    assert analysis.assuming(B * S <= 10, "n >= 2").interval(n) == (2, 10)
    assert analysis.interval(n) == (0, None)
    for target, name in ((analysis, "symbols"), (analysis.values["idx"], "shape"), (analysis._result.root, "scope")):
        with pytest.raises(AttributeError):
            setattr(target, name, None)
    with pytest.raises(TypeError):
        analysis.symbols["n"] = None
    with pytest.raises(ShapeError, match="clashes"):
        analysis.assuming("B == 1").assuming("B == 2")


@pytest.mark.parametrize("key", [("idx", 1), ("idx", -1), "idx[1]"])
def test_a_bound_on_an_axis_survives_an_edit_that_renames_its_symbol(key):
    model = graphs.parsed(TWO_COUNTS)
    assert infer(model, dims={key: (0, 3)}).max_shape("idx") == (2, 3)
    del model.graph.node[0]
    analysis = infer(model, dims={key: (0, 3)})
    assert "n is idx[1], from NonZero 'find'" in str(analysis)
    assert {each["node"] for each in analysis.plan().to_dict()["guards"]} == {"find"}
    check = analysis.check({"x": np.ones((2, 2), np.float32), "w": np.ones(1, np.float32)})
    assert [violation.kind for violation in check.violations] == ["assumption"]


def test_an_axis_of_an_input_or_in_a_body_can_be_bounded(capsys):
    analysis = infer(graphs.growing_loop(), dims={("prompt", 0): 4, ("loop/body/longer", 0): (0, 9)})
    assert (analysis.shape("prompt"), analysis.max_shape("loop/body/longer")) == ((4,), (9,))
    assert main(["explain", "examples/nonzero.onnxtxt", "--dim", "idx[1]=0..7"]) == 0
    assert "from --dim idx[1]=0..7" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("key", "message"),
    [(("idz", 1), "did you mean 'idx'"), (("idx", 2), "no axis 2"), (("idx", 0), "never hold"), (("idx",), "a key of")],
)
def test_an_axis_that_cannot_be_bounded_is_refused(key, message):
    with pytest.raises(SymshapeError, match=message):
        infer(graphs.nonzero(), dims={key: (5, 9)})


def test_advice_in_python_names_no_flag():
    for analysis in (infer(graphs.nonzero()), infer(graphs.nonzero(), shapes={"x": None})):
        assert "--" not in f"{analysis} {analysis.plan().to_dict()['notes']} {analysis.why('idx')}"
    with pytest.raises(SymshapeError, match="and assume 1 <= B <= 8"):
        infer(graphs.nonzero(), shapes={"x": ["1..8", 3]})
