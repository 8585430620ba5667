"""Where the CPU plugin departs from the spec, the answer covers both or lists an assumption."""

import numpy as np
import pytest

import symshape
from tests.frontends.openvino.ir_text import Net, shape_text
from tests.frontends.openvino.operator_cases import END, case, ones, size_of, to
from tests.texts import conditions

N = size_of("?")


def zeros(size):
    return case("Broadcast-3", 0.0, to("i64", size))


def over(x, divisor):
    return ("Divide", x, float(divisor))


FLOAT = to("f32", N)
# The node, an input's length, and what the plugin and the spec make the output's length there.
COVERED = {
    "reciprocal, up": (zeros(("Ceiling", over(FLOAT, 7))), 21, 4, 3),
    "reciprocal, down": (zeros(("Floor", over(FLOAT, 41))), 41, 0, 1),
    "reciprocal, truncated": (zeros(over(FLOAT, 41)), 41, 0, 1),
    "reciprocal of a sum": (zeros(("Ceiling", over(("Add", FLOAT, 1.0), 7))), 20, 4, 3),
    "f64 as f32": (zeros(("Multiply", to("f64", N), np.float64(0.7))), 90, 63, 62),
    "saturated end": (case("Slice-8", "?", np.int32([1]), to("i32", [END]), np.int32([1])), 5, 4, 3),
}


@pytest.mark.parametrize("fixed", [False, True])
@pytest.mark.parametrize("name", COVERED)
def test_both_results_are_covered(name, fixed, tmp_path):
    """Fixing a size in the analysis does not make the plugin fold it."""
    node, length, *results = COVERED[name]
    analysis = node.infer(tmp_path, dims={"x_0": length} if fixed else {})
    (dim,) = analysis.concretize({} if fixed else {"x_0": length})["out"]
    assert set(results) <= set(dim if isinstance(dim, range) else [dim])


@pytest.mark.parametrize("name", COVERED)
def test_the_plugin_gives_one_of_them(name, tmp_path):
    openvino = pytest.importorskip("openvino")
    node, length, *results = COVERED[name]
    compiled = openvino.Core().compile_model(node.save(tmp_path), "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    assert len(compiled([ones(length)])[0]) in results


@pytest.mark.parametrize(
    ("node", "shape", "assumes"),
    [
        (zeros(over(FLOAT, 4)), "x_0//4", ["x_0 <= 16777216"]),
        (zeros(over(FLOAT, 5)), "x_0//5", ["x_0 <= 4194304"]),
        (zeros(("Ceiling", over([21.0], 7))), "3", []),
        (zeros(to("u8", N)), "convert", ["x_0 <= 255"]),
        (zeros(to("u8", ("Minimum", N, [9]))), "min(x_0, 9)", []),
        (zeros(to("boolean", N)), None, []),
        (zeros(to("boolean", size_of(("Pad-12", "?", [0], "i64:1", {"pad_mode": "constant"})))), None, []),
        (zeros(to("boolean", size_of("0..1"))), "1 if x_0 >= 1 else 0", ["x_0 <= 1"]),
        (zeros(("Abs", ("Concat", N, [-1]))), "x_0, 1", []),
        (case("NonZero-3", ("RandomUniform-8", [6], 0.0, 1.0, {"output_type": "f32"})), None, []),
        (zeros(("Add", N, [1])), "x_0 + 1", []),
        (zeros(("Add", "i64:1", [1])), "x + 1", ["-2147483649 <= x <= 2147483646"]),
        (zeros(("Multiply", N, [2**20])), "1048576*x_0", ["x_0 <= 2047"]),
        (zeros(("Divide", N, [3])), "x_0//3", ["x_0 <= 16777216"]),
        (zeros(("Subtract", ("Add", N, [2**40]), [2**40])), "subtract", []),
        (zeros(("ShapeOf", ("Unique-10", "?", 0, {"outputs": 4}))), None, ["x_0 >= 1"]),
        (case("PReLU", "?,?,2", ones(3)), "x_0, x_1, 2", ["x_1 != 1"]),
        (case("PReLU", "2,2,?", ones(3)), "2, 2, x_2", ["x_2 != 1"]),
        (case("FakeQuantize", "2,?", ones(1, 3), 1.0, 0.0, 1.0), "2, x_1", ["x_1 != 1"]),
        (case("BatchNormInference-5", "2,?,?", *[ones(3)] * 4), "2, x_1, x_2", ["x_1 != 1"]),
        (case("Transpose", "1,?,?", [1, 2, 0]), "x_1, x_2, 1", ["x_1 >= 1 and x_2 >= 1"]),
    ],
)
def test_a_formula_is_kept_where_they_agree(node, shape, assumes, tmp_path):
    analysis = node.infer(tmp_path)
    assert (shape_text(analysis, "out"), conditions(analysis, "assumes")) == (shape, assumes)


@pytest.mark.parametrize(("kind", "dtype"), [("Greater", "f32"), ("Convert", "f32"), ("Convert", "i32")])
def test_a_mask_that_nan_or_the_least_i32_may_turn_is_counted_apart(kind, dtype, tmp_path):
    net = Net()
    x = net.input("x", "?", dtype)
    made = net.op(kind, x, 2.0) if kind == "Greater" else net.op(kind, x, destination_type="boolean")
    same_by_the_spec = net.op("Less", 2.0, x) if kind == "Greater" else x
    counted = [net.op("NonZero-3", each, name=name) for each, name in ((made, "a"), (same_by_the_spec, "b"))]
    analysis = symshape.infer(net.save(tmp_path, *counted))
    assert analysis.decide(f"{analysis.shape('a')[1]} == {analysis.shape('b')[1]}") is None


def test_a_dim_that_may_cancel_against_the_rest_is_assumed_positive(tmp_path):
    net = Net()
    x = net.input("x", "?,2")
    target = net.op("Concat", [-1], net.op("Gather-8", net.op("ShapeOf", x), [0], 0))
    path = net.save(tmp_path, net.op("Reshape", x, target, name="out", special_zero=True))
    analysis = symshape.infer(path)
    assert (shape_text(analysis, "out"), conditions(analysis, "assumes")) == ("2, x_0", ["x_0 >= 1"])
    assert shape_text(symshape.infer(path, strict=True), "out") == "reshape_0, reshape_1"


LARGEST = ("ReduceMax", ("Maximum", "i32:?,?", np.int32(0)), [0, 1])
UNDECIDED = {
    "a rounded quotient": (("Equal", over(FLOAT, 41), 1.0), {"x_0": 41}),
    "the maximum of the largest i32 may be negative": (("Less", LARGEST, np.int32(0)), {"x_0": (1, 9), "x_1": (1, 9)}),
    "the least i32 may be false": (to("boolean", ("Minimum", "i32:1", np.int32([-1]))), {}),
}  # fmt: skip


@pytest.mark.parametrize("name", UNDECIDED)
def test_a_condition_that_the_plugin_may_turn_is_not_decided(name, tmp_path):
    condition, dims = UNDECIDED[name]
    analysis = zeros(("Select", condition, [5], [6])).infer(tmp_path, dims=dims)
    assert analysis.interval(shape_text(analysis, "out")) == (5, 6)
