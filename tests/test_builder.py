import numpy as np
import onnx
import pytest
import sympy

import symshape
from symshape.engine.registry import USER_RULES
from symshape.rules import Op, Tensor, eq

B, S, n = sympy.symbols("B S n")


@pytest.fixture
def g():
    return symshape.GraphBuilder(dims={"B": (1, 8), "S": (1, 512)})


@pytest.fixture
def own_rules(monkeypatch):
    monkeypatch.setattr(USER_RULES, "rules", {})


def test_shapes_and_queries_are_answered_while_building(g):
    idx = g.op("NonZero", g.input("x", "float32", ["B", "S"]), outputs=["idx"])
    assert (idx.shape, idx.max_shape, idx.dtype) == ((2, n), (2, 4096), "int64")
    assert (g.decide(n <= 4096), g.decide(n <= 4095), g.decide(n > B * S)) == (True, None, False)


def test_the_analysis_of_a_builder_agrees_with_it(g):
    idx = g.op("NonZero", g.input("x", np.float32, ["B", "S"]), outputs=["idx"])
    analysis = symshape.infer(g)
    assert analysis.shape("idx") == idx.shape
    assert (analysis.bounds(n), analysis.interval(n)) == ((0, B * S), (0, 4096))
    symbol = analysis.to_dict()["symbols"]["n"]
    assert [symbol[key] for key in ("kind", "lower", "upper", "max", "node")] == ["data", "0", "B*S", 4096, "NonZero_0"]
    assert symshape.infer(g, dims={"n": (0, 10)}).max_shape("idx") == (2, 10)


def test_numbers_become_constants_and_the_model_is_valid(g):
    flat = g.op("Reshape", g.input("x", "float32", ["B", "S", 6]), [0, -1, 3])
    values, indices = g.op("TopK", g.op("Mul", flat, 0.5), [2])
    assert (values.shape, g.op("Cast", indices, to="int32").dtype) == ((B, 2 * S, 2), "int32")
    onnx.checker.check_model(g.to_onnx(), full_check=True)


def test_a_later_requirement_simplifies_an_earlier_shape():
    g = symshape.GraphBuilder()
    rows = g.op("Slice", g.input("x", "float32", ["S", 4]), [0], [512])
    g.op("Add", rows, "x")
    assert (rows.shape, g.interval("S")) == ((S, 4), (0, 512))


def test_an_operator_that_cannot_run_leaves_the_graph_as_it_was():
    g = symshape.GraphBuilder()
    x, y = g.input("x", "float32", ["S", 1, 3]), g.input("y", "float32", [2, 1, 4])
    with pytest.raises(symshape.ShapeError, match="Concat"):
        g.op("Concat", x, y, axis=1)
    assert g.decide("S == 2") is None
    assert g.op("Relu", x).shape == (S, 1, 3)
    assert [node.op_type for node in g.to_onnx().graph.node] == ["Relu"]


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda g: g.input("y", "flaot32", [1]), "did you mean 'float32'"),
        (lambda g: g.input("x", "float32", [1]), "used once"),
        (lambda g: g.input("y", "float32", "B,S"), "list of dims"),
        (lambda g: g.op("Relu", "xx"), "did you mean 'x'"),
        (lambda g: g.op("Concat", "x", axis="one"), "must be an integer"),
        (lambda g: g.op("Reshape", "x", [B * S]), "Shape operator"),
        (lambda g: g.op("Relu", symshape.GraphBuilder().input("z", "bool", [])), "another GraphBuilder"),
        (lambda g: g.decide(B != 0), "sympy.Eq"),
    ],
)
def test_misuse_is_named(g, misuse, message):
    g.input("x", "float32", ["B", "S"])
    with pytest.raises(symshape.SymshapeError, match=message):
        misuse(g)


def test_a_users_rule_can_require_and_create_a_symbol(g, own_rules):
    @symshape.rule("Pairs", domain="my.ops", kernel=lambda x, *, width: x.reshape(-1, width)[x.ravel()[::width] > 0])
    def pairs(op: Op, x: Tensor, *, width: int) -> Tensor:
        op.require(eq(x.size % width, 0), "the elements must fill whole rows")
        return Tensor(x.dtype, (op.data_size(0, x.size // width, "the rows kept"), width))

    kept = g.op("Pairs", g.input("x", "float32", ["S"]), width=2)
    assert (kept.max_shape, g.decide("S % 2 == 0")) == ((256, 2), True)
    g.input("unused", "float32", ["B"])
    result = symshape.infer(g).check({"x": np.float32([1, 2, -3, 4]), "unused": np.float32([0])})
    assert (result.ok, result.sizes["pairs"]) == (True, 1)


def test_a_users_rule_that_breaks_is_named(g, own_rules):
    symshape.rule("Broken")(lambda op, x: x.shape)
    with pytest.raises(symshape.SymshapeError, match="rule for Broken broke"):
        g.op("Broken", g.input("x", "float32", ["S"]))
