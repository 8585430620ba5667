"""A check fails when a rule crashes, and does not when the run has an undefined result."""

import numpy as np
import onnx
import pytest

import symshape
from symshape import testing
from symshape.cli import main
from symshape.rules import Tensor
from symshape.runtime import undefined
from symshape.runtime.interface import UndefinedError
from tests.texts import infer, model


def test_a_crashed_rule_fails_every_kind_of_check(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr("symshape.shapes.movement.transpose", lambda *operands: 1 / 0)
    monkeypatch.chdir(tmp_path)
    broken, inputs = model("(float[N] x) => (y)", "[culprit] y = Transpose(x)"), {"x": np.ones(2, np.float32)}
    check = symshape.infer(broken).check(inputs)
    assert (check.ok, [(each.kind, each.node) for each in check.violations]) == (False, [("internal", "culprit")])
    for given in (None, inputs):
        with pytest.raises(AssertionError, match="ZeroDivisionError"):
            testing.assert_sound(broken, given)
    onnx.save(broken, "m.onnx")
    np.savez("in.npz", **inputs)
    for flags in ([], ["--inputs", "in.npz"]):
        assert main(["check", "m.onnx", *flags]) == 1
        assert capsys.readouterr().out.startswith("FAILED: a built-in rule crashed")


@pytest.mark.parametrize("runtime", ["numpy", "onnxruntime"])
@pytest.mark.parametrize(
    ("body", "x"),
    [
        ("c = Clip(x, one) y = Cast<to = 7>(c)", [np.inf]),
        ("c = Clip(x, one) y = Cast<to = 6>(c)", [1e10]),
        ("c = Clip(x, one) y = CastLike(c, a)", [np.nan]),
        ("c = Clip(x, one) y = local.F(c)", [np.inf]),
        ("n = Size(x) r = Range(a, n, b) i = Cast<to = 7>(x) y = Mod(i, r)", [3]),
        ("n = Size(x) r = Range(a, n, b) i = Cast<to = 7>(x) y = Div(i, r)", [3]),
    ],
)
def test_an_undefined_result_is_no_violation(body, x, runtime):
    function = '<domain: "local", opset_import: ["": 21]> F (p) => (q) { q = Cast<to = 7>(p) }'
    analysis = infer("(float[N] x) => (y) <float one = {1}, int64 a = {0}, int64 b = {1}>", body, functions=function)
    assert not analysis.check({"x": np.float32(x)}, runtime=runtime).violations


@pytest.mark.parametrize("runtime", ["numpy", "onnxruntime"])
def test_only_a_run_that_contradicts_a_claim_is_set_aside(runtime):
    casting = model("(float[N] x) => (y)", "[culprit] y = Cast<to = 7>(x)")
    assert symshape.infer(casting).check({"x": np.float32([np.inf])}, runtime=runtime).ok
    symshape.rule("Cast")(lambda op, x: Tensor("int64", (x.size + 1,)))
    undefined_run, defined_run = (symshape.infer(casting).check({"x": [x]}, runtime=runtime) for x in (np.inf, 1))
    assert (type(undefined_run.error), undefined_run.error.node) == (UndefinedError, "culprit")
    assert defined_run.violations


@pytest.mark.parametrize(
    ("dtype", "fitting", "outside"),
    [("uint8", [-0.9, 255.9], [-1, 256, np.nan]), ("int64", [-(2.0**63), 2.0**63 - 1024], [2.0**63, -np.inf])],
)
def test_a_cast_is_defined_up_to_the_ends_of_the_dtype(dtype, fitting, outside):
    assert undefined.in_cast(np.array(fitting), np.dtype(dtype)) is None
    assert all(undefined.in_cast(np.array([0.0, x]), np.dtype(dtype)) for x in outside)


def test_torch_shows_an_undefined_cast():
    torch = pytest.importorskip("torch")

    class Casting(torch.nn.Module):
        def forward(self, x):
            return x.long().neg()

    symshape.rule("neg", domain="aten")(lambda op, x: Tensor("int64", (9,)))
    analysis = symshape.infer(torch.export.export(Casting(), (torch.ones(1),)))
    assert isinstance(analysis.check({"x": [np.inf]}).error, UndefinedError)
    assert analysis.check({"x": [1.0]}).violations


@pytest.mark.parametrize("call", ["Tile(x, r)", "Reshape(x, r)", "Slice(x, r, r)", "Unsqueeze(x, r)", "Split(x, r)"])
def test_a_matrix_in_place_of_a_vector_is_refused(call):
    with pytest.raises(symshape.ShapeError, match="must be a vector"):
        infer("(float[N] x) => (y) <int64[1, 1] r = {1}>", f"y = {call}")


@pytest.mark.parametrize(
    ("inputs", "body"),
    [
        ("seq(float[]) s, int64 at", "y = SequenceAt(s, at)"),
        ("float[N] x, float[N, N] w, int64 at", "s = SequenceConstruct(x, w) y = SequenceAt(s, at)"),
        ("float[N] x, int64[K] to", "y = ConstantOfShape(to)"),
    ],
)
def test_an_unknown_rank_has_one_note(inputs, body):
    report = infer(f"({inputs}) => (z)", f"{body} z = Identity(y)").to_dict()
    assert report["values"]["z"]["shape"] is None
    assert [note["kind"] for note in report["notes"]] == ["unknown"]


def test_a_sum_of_squares_keeps_its_integer_type():
    analysis = symshape.infer(model("(int32[N] x) => (y)", "y = ReduceSumSquare(x)"))
    assert analysis.check({"x": np.int32([2**31 - 1, 3])}).ok


@pytest.mark.parametrize(
    "node",
    ["LinearRegressor<coefficients = [1.0, 2.0], intercepts = [0.0]>", "FeatureVectorizer<inputdimensions = [3]>"],
)
def test_a_vector_of_features_is_one_row(node):
    text = f'<ir_version: 9, opset_import: ["ai.onnx.ml": 1]> g (float[2] x) => (y) {{ y = ai.onnx.ml.{node}(x) }}'
    assert symshape.infer(onnx.parser.parse_model(text)).check({"x": np.ones(2, np.float32)}, runtime="numpy").ok
