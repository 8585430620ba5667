import numpy as np
import onnx
import onnxruntime
import pytest
import sympy

import symshape
from symshape.rules import Op, Tensor, eq

B, S, n = sympy.symbols("B S n")
X = np.float32([[1, 0, 2], [0, 0, 3]])


def run(g, **inputs):
    """The outputs, from onnxruntime, of a model that is valid and whose inferred shapes fit the run."""
    model = g.to_onnx()
    onnx.checker.check_model(model, full_check=True)
    assert symshape.infer(g).check(inputs).ok
    return [each.tolist() for each in onnxruntime.InferenceSession(model.SerializeToString()).run(None, inputs)]


@pytest.fixture
def g():
    return symshape.GraphBuilder(dims={"B": (1, 8), "S": (1, 512)})


@pytest.fixture
def x(g):
    return g.input("x", "float32", ["B", "S"])


def test_queries_are_answered_while_building_and_the_analysis_agrees(g):
    idx = g.op("NonZero", g.input("x", np.float32, ["B", "S"]), outputs=["idx"])
    assert (idx.shape, idx.max_shape, idx.dtype) == ((2, n), (2, 4096), "int64")
    assert (g.decide(n <= 4096), g.decide(n <= 4095), g.decide(n > B * S)) == (True, None, False)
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


@pytest.mark.parametrize(
    ("operator", "operands", "dtype"),
    [
        ("Mul", ["x", 2], "float32"),
        ("Add", [1, np.float16([1])], "float16"),
        ("Add", [np.float64(1), 0.1], "float64"),
        ("Range", [0, 2, 0.5], "float32"),
        ("Where", [S > 2, "x", 0], "float32"),
        ("Div", ["x", S], "float32"),
        ("Sqrt", [4], "float32"),
        ("Resize", ["x", "", [1, 2]], "float32"),
        ("Identity", [["B"]], "string"),
        ("Concat", [["B"], np.int32([1])], "int32"),
    ],
)
def test_a_number_or_dim_takes_the_dtype_that_is_needed(g, x, operator, operands, dtype):
    assert g.op(operator, *operands, axis=0 if operator == "Concat" else None).dtype == dtype
    onnx.checker.check_model(g.to_onnx(), full_check=True)


@pytest.mark.parametrize(
    ("operator", "attributes", "expected"),
    [
        ("LeakyRelu", {"alpha": 2}, X),
        ("Transpose", {"perm": np.array([1, 0])}, X.T),
        ("Scaler", {"offset": [0], "scale": np.array([2])}, 2 * X),
    ],
)
def test_an_attribute_takes_the_type_that_is_needed(g, x, operator, attributes, expected):
    g.op(operator, x, **attributes)
    assert run(g, x=X) == [expected.tolist()]


@pytest.mark.parametrize(
    "formula",
    [
        *("B*S", "7", "S**2 - n", "(n - 2*S) // 4", "(B - S) // (n - 5)", "(n - 10) % S", "S // 2", "k // 2", "-k"),
        *("max(B, n, 2) - min(k, S)", "S // (B - 2) if B != 2 else n", "n > B and not k >= 0", "1 <= S // (B - 2)"),
    ],
)
def test_a_formula_is_computed_once_and_known(g, x, formula):
    g.op("NonZero", x)
    g.input("k", "int32", [])
    value = g.op("Identity", formula)
    nodes = len(g.to_onnx().graph.node)
    g.output(value, g.op("Identity", formula))
    assert len(g.to_onnx().graph.node) == nodes + 1
    expected = formula != "1 <= S // (B - 2)" and eval(formula, {"B": 2, "S": 3, "n": 3, "k": -7})
    assert run(g, x=X, k=np.array(-7, np.int32)) == [expected] * 2
    assert value.elements[0].subs({B: 2, S: 3, n: 3, "k": -7}) == int(expected)


def test_a_list_of_dims_gives_that_shape(g, x):
    idx = g.op("NonZero", x)
    assert g.op("Reshape", x, [B * S, 1]).shape == (B * S, 1)
    assert g.op("ConstantOfShape", ["n + 1", g.op("Size", x), *x.shape]).shape == (n + 1, B * S, B, S)
    pairs = g.cond(B > 0, lambda: g.op("Tile", g.op("NonZero", g.op("Relu", x)), [1, 2]), lambda: idx)
    assert str(g.op("ConstantOfShape", pairs.shape).shape) == "(2, 2*n1)"
    assert g.op("Gather", idx, 0).element_range == (0, B - 1)


def test_a_branch_knows_its_condition_and_its_symbols_keep_their_names(g, x):
    seen = []

    def branch():
        found = g.op("NonZero", x, outputs=["idx"])
        seen.append((g.decide(S > 2), str(found.shape), x.max_shape))
        return g.op("Slice", x, [0], [2], [1]), found

    head, found = g.cond(S > 2, branch, branch)
    assert seen == [(True, "(2, n)", (8, 512)), (False, "(2, n1)", (8, 2))]
    assert (g.decide(S > 2), g.decide(head.shape[1] <= 2)) == (None, True)
    analysis = symshape.infer(g)
    assert [analysis.shape(each) for each in (head, found)] == [head.shape, found.shape]
    assert str(analysis.shape("If_4/else_branch/idx")) == "(2, n1)"
    assert run(g, x=X) == [[[1, 0], [0, 0]], [[0, 0, 1], [0, 2, 2]]]


@pytest.mark.parametrize(("flag", "expected"), [(True, [0, 0, 3]), (False, [6, 6, 1])])
def test_a_branch_may_return_a_number_a_dim_or_an_outer_value(g, x, flag, expected):
    total = g.op("ReduceSum", x, keepdims=0)
    g.output(*g.cond(g.input("flag", "bool", []), lambda: (0, 0, S), lambda: (total, total, 1)))
    assert run(g, x=X, flag=np.array(flag)) == expected


def test_a_body_that_never_runs_need_not_be_able_to(g, x):
    assert g.cond("S > 600", lambda: g.op("TopK", x, [600])[0], lambda: x).shape == (B, S)
    assert g.loop(0, [x], lambda i, y: g.op("Concat", y, y, axis=0))[0].shape == (B, S)


@pytest.mark.parametrize("trips", [3, "S", S, "count"])
def test_a_loop_says_of_a_carried_value_only_what_holds_on_every_trip(g, x, trips):
    g.input("count", "int32", [1])

    def body(i, rows, total):
        assert g.decide(sympy.Eq(rows.shape[0], B)) is None
        assert g.decide(f"{i.elements[0]} < {trips}") is True
        (total,) = g.loop(i, [total], lambda j, t: g.cond("loop1_i == 0", lambda: g.op("Add", t, 1), lambda: t))
        return g.op("Concat", rows, x, axis=0), g.op("Add", total, rows.shape[0])

    rows, _ = g.loop(trips, [x, 0], body)
    assert g.decide(f"{rows.shape[0]} == B*(max({trips}, 0) + 1)") is True
    assert (symshape.infer(g).shape(rows), g.decide("count >= 1")) == (rows.shape, None)
    assert run(g, x=X, count=np.int32([3])) == [X.tolist() * 4, 14]


def test_a_loop_carries_a_sequence(g, x):
    (items,) = g.loop(B, [g.op("SequenceEmpty")], lambda i, s: g.op("SequenceInsert", s, g.op("Gather", x, i)))
    assert g.op("ConcatFromSequence", items, axis=0).shape == (B * S,)
    assert run(g, x=X) == [X.ravel().tolist()]


def test_nothing_that_rests_on_an_assumption_outlives_it(g, x):
    with g.assuming(S <= 4):
        with g.assuming("B == 1"):
            assert x.shape == (1, S)
        head = g.op("Slice", x, [0], [4], [1])
        flat = g.op("Reshape", head, [B * sympy.Min(S, 4)])
        lost = g.op("Relu", g.input("y", "float32", ["K"]))
        assert (head.shape, symshape.infer(g).max_shape("x")) == ((B, S), (8, 4))
    assert (str(head.shape), g.decide(S <= 4)) == ("(B, Min(4, S))", None)
    assert symshape.infer(g).shape(flat) == flat.shape
    assert run(g, x=np.ones((1, 9), np.float32)) == [[1] * 4]
    for use in (lambda: lost.shape, lambda: g.decide("K >= 0")):
        with pytest.raises(symshape.SymshapeError, match=r"has ended|no symbol 'K'"):
            use()


@pytest.mark.parametrize("dim", [None, "batch size"])
def test_a_dim_of_one_input_can_be_given_to_another(dim):
    g = symshape.GraphBuilder(assume=["m == n"])
    x = g.input("x", "float32", [dim])
    idx, y, z = g.op("NonZero", x), g.input("y", "float32", x.shape), g.input("z", "float32", ["m"])
    analysis = symshape.infer(g)
    assert analysis.shape(x) == analysis.shape(y) == x.shape == y.shape
    assert analysis.shape(idx)[1:] == analysis.shape(z) == idx.shape[1:] == z.shape


def _leak(g):
    inner = []
    g.cond(B > 1, lambda: inner.append(g.op("Relu", "x")) or "x", lambda: inner[0])


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda g: g.input("y", "flaot32", [1]), "did you mean 'float32'"),
        (lambda g: g.input("x", "float32", [1]), "used once"),
        (lambda g: g.input("y", "float32", "B,S"), "list of dims"),
        (lambda g: g.input("y", "float32", [n + 1]), "assume=..m == n"),
        (lambda g: g.input("n", "int64", []), "take the name"),
        (lambda g: g.op("Relu", "xx"), "did you mean 'x'"),
        (lambda g: g.op("Concat", "x", axis="one"), "must be an integer"),
        (lambda g: g.op("Concat", "x", np.ones((9, 2), np.float32), axis=1), "Concat .* cannot run"),
        (lambda g: g.op("Reshape", "x", [B * S, "T"]), "no symbol 'T'"),
        (lambda g: g.op("Add", "x", "idx"), "one dtype, not float32 and int64"),
        (lambda g: g.op("Gather", [1], "x"), "must be int32 or int64"),
        (lambda g: g.op("ScatterAdd", "x", [0], "idx"), "one dtype"),
        (lambda g: g.op("Add", "idx", 0.5), "lose its value as int64"),
        (lambda g: g.op("Add", np.uint8(1), -1), "lose its value as uint8"),
        (lambda g: g.op("Add", np.float16(1), 1e-12), "lose its value as float16"),
        (lambda g: g.op("Add", "x", 2**24 + 1), "lose its value as float32"),
        (lambda g: g.op("Add", np.int8(1), [B, S]), "S may lose its value as int8"),
        (lambda g: g.cond(B > 8, lambda: g.op("Concat", "x", [1], axis=0), lambda: "x"), "Concat .* cannot run"),
        (lambda g: g.op("Not", S), "lose its value as bool"),
        (lambda g: g.op("Relu", symshape.GraphBuilder().input("z", "bool", [])), "another GraphBuilder"),
        (lambda g: g.decide(B != 0), "sympy.Eq"),
        (lambda g: g.cond(B == 1, lambda: 1, lambda: 2), "sympy.Eq"),
        (lambda g: g.cond("x", lambda: 1, lambda: 2), "not float32"),
        (lambda g: g.cond(B > 1, lambda: "x", lambda: ("x", "x")), "return 1 and 2 values"),
        (lambda g: g.cond(B > 1, lambda: "x", lambda: "idx"), "float32 in one branch and int64"),
        (lambda g: g.cond(B > 1, lambda: None, lambda: 1), "must return a value"),
        (lambda g: g.cond(B > 1, lambda: g.input("y", "bool", []), lambda: 1), "outside the functions"),
        (lambda g: g.cond(B > 1, lambda: g.op("NonZero", "x"), lambda: 1 // 0), "by zero"),
        (_leak, "local to the then_branch"),
        (lambda g: g.loop(2.5, ["x"], lambda i, y: y), "not float32"),
        (lambda g: g.loop(2, ["x"], lambda i, y: (y, y)), "carries 1 values, but its body returns 2"),
        (lambda g: g.loop(2, ["x"], lambda i, y: "idx"), "starts as float32"),
        (lambda g: g.loop(2, ["x"], lambda i, y: g.op("Unsqueeze", y, [0])), "returns rank 3"),
        (lambda g: g.assuming(B > 4, B < 3).__enter__(), "clashes"),
    ],
)
def test_misuse_is_named_and_leaves_the_graph_as_it_was(g, x, misuse, message):
    g.op("NonZero", x, outputs=["idx"])
    before = g.to_onnx()
    with pytest.raises((symshape.SymshapeError, ZeroDivisionError), match=message):
        misuse(g)
    assert (g.to_onnx(), g.interval(B), g.counterexample("B == 0").keys()) == (before, (1, 8), {"B", "S", "n"})
    assert repr(g.op("NonZero", x)) == "NonZero_1: int64[2, n]"


def test_a_users_rule_can_require_and_create_a_symbol(g):
    @symshape.rule("Pairs", domain="my.ops", kernel=lambda x, *, width: x.reshape(-1, width)[x.ravel()[::width] > 0])
    def pairs(op: Op, x: Tensor, *, width: int) -> Tensor:
        op.require(eq(x.size % width, 0), "the elements must fill whole rows")
        return Tensor(x.dtype, (op.data_size(0, x.size // width, "the rows kept"), width))

    kept = g.op("Pairs", g.input("x", "float32", ["S"]), width=2)
    assert (kept.max_shape, g.decide("S % 2 == 0")) == ((256, 2), True)
    g.input("unused", "float32", ["B"])
    result = symshape.infer(g).check({"x": np.float32([1, 2, -3, 4]), "unused": np.float32([0])})
    assert (result.ok, result.sizes["pairs"]) == (True, 1)
