import itertools
from pathlib import Path

import numpy as np
import onnx
import pytest

import symshape
from symshape.cli import main
from symshape.rewrite.static.outputs import restored
from symshape.rewrite.verify import differences
from tests import texts
from tests.random_graphs.executor import Program
from tests.random_graphs.rewrites import outputs
from tests.random_graphs.static_trial import examine_static, shape_fault, static_case
from tests.random_graphs.trial import Case, random_case
from tests.random_graphs.written import written_case

onnxruntime = pytest.importorskip("onnxruntime")

DETECTOR = Path(__file__).parents[2] / "examples" / "detector.onnxtxt"
CONSTANTS = """int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}, int64[1] back = {-1}, int64 s0 = {0},
    int64 s1 = {1}, int64[1] far = {-99}, float[1] half = {0.5}, float[4] row = {1, -2, 3, 0.5},
    float[1, 1, 2] filter = {1, -2}, int64[2] ends = {0, 2}"""
# `r` has the n rows of `x` that `m` keeps, `v` is its first column, and `i` their places.
PICKED = """w = NonZero(m) i = Gather(w, s0) r = Gather(x, i) v = Gather<axis = 1>(r, s0) n = Shape(i) count = Size(i)
    """
PALETTES = ([-2, -0.0, 0, 1, 1, 3], [np.nan, np.inf, -np.inf, 1, 2], [-np.inf], [np.nan, 1], np.linspace(-3, 3, 97))


def picking(nodes, opset=18, gives="y"):
    return texts.model(f"(float[6, 4] x, bool[6] m) => ({gives}) <{CONSTANTS}>", PICKED + nodes, opset)


def feeds_for(palettes=PALETTES):
    rng = np.random.default_rng(0)
    for palette in palettes:
        for kept in (0, 1, 2, 3, 5, 6):
            yield {"x": rng.choice(np.float32(palette), (6, 4)), "m": rng.permutation(6) < kept}


def runner(model):
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return lambda feeds: dict(zip([output.name for output in session.get_outputs()], session.run(None, feeds)))


def assert_same(model, input_sets, before=None, **options):
    static = symshape.make_static(model, **options)
    onnx.checker.check_model(static)
    assert shape_fault(static, options.get("unroll", False)) is None
    assert symshape.infer(static).plan().arena_bytes is not None
    before, after, compared = before or runner(model), runner(static), 0
    for feeds in input_sets:
        try:
            expected = before(feeds)
        except Exception:
            continue
        found = after(feeds)
        true, compared = restored(list(expected), found), compared + 1
        assert list(differences(expected, true)) == [], feeds
        assert all(np.count_nonzero(found[name]) == np.count_nonzero(x) for name, x in true.items())
    assert compared
    return static


def assert_overflow(model, input_sets, is_met, **options):
    """`is_met` says from the original's outputs whether a run keeps the bounds. Some runs must, and some must not."""
    before, after, seen = runner(model), runner(symshape.make_static(model, **options)), set()
    for feeds in input_sets:
        expected, found = before(feeds), after(feeds)
        assert found["overflow"] == (not is_met(expected))
        if is_met(expected):
            np.testing.assert_equal(restored(list(expected), found), expected)
        seen.add(is_met(expected))
    assert seen == {True, False}


CONSUMERS = {
    "true size 1 broadcasts": "a = Slice(v, zero, two) y = Add(v, a)",
    "integer division": "a = Add(i, one) b = Sub(n, i) y = Div(a, b)",
    "mean": "y = ReduceMean(r, zero)",
    "mean of large integers": "a = Constant<value = int32 {2147483647}>() b = Expand(a, n) y = ReduceMean(b, zero)",
    "log of a sum": "y = ReduceLogSumExp(r, zero)",
    "last of the largest": "y = ArgMax<select_last_index = 1>(r)",
    "first of the least": "y = ArgMin(r)",
    "ascending": "a, y = TopK<axis = 0, largest = 0>(r, n)",
    "descending": "k = Min(n, two) a, y = TopK<axis = 0>(r, k)",
    "softmax": "y = Softmax<axis = 0>(r)",
    "inner dim": "t = Transpose(r) y = MatMul(t, r)",
    "einsum": 'y = Einsum<equation = "ij,ik->kj">(r, r)',
    "running sum from the back": "y = CumSum<reverse = 1>(r, s0)",
    "flattened across": "t = Transpose(r) y = Reshape(t, back)",
    "joined": "y = Concat<axis = 0>(r, x, r)",
    "reversed": "y = Slice(r, back, far, zero, back)",
    "last row": "y = Gather(r, back)",
    "reflected": 'p = Concat<axis = 0>(two, one) y = Pad<mode = "reflect">(v, p)',
    "tiled": "y = Tile(v, n)",
    "halves": "a, y = Split<num_outputs = 2>(r)",
    "unique": "a, b, c, d = Unique(v) y = Concat<axis = 0>(b, c, d)",
    "unique unsorted": "a, b, c, d = Unique<sorted = 0>(r) y = Concat<axis = 0>(b, c, d)",
    "unique rows": "e = Greater(r, half) f = Cast<to = 7>(e) "
    "a, b, c, d = Unique<axis = 0>(f) y = Concat<axis = 0>(b, c, d)",
    "scatter": 'a = Div(i, two) b = Unsqueeze(a, one) y = ScatterND<reduction = "mul">(x, b, r)',
    "layer norm of a batch": "y = LayerNormalization(r, row)",
    "layer norm across": "y = LayerNormalization<axis = 0>(r, row)",
    "convolution of a batch": "a = Unsqueeze(r, one) y = Conv(a, filter)",
    "convolution along": "t = Transpose(r) a = Unsqueeze(t, one) y = Conv<pads = [1, 1], strides = [2]>(a, filter)",
    "pool along": "t = Transpose(r) a = Unsqueeze(t, one) y = GlobalAveragePool(a)",
    "quantized": "a, b, c = DynamicQuantizeLinear(r) w8 = Constant<value = uint8[4, 1] {1, 2, 3, 4}>() "
    "y = MatMulInteger(a, w8, c)",
    "optional": "a = Optional(r) y = OptionalGetElement(a)",
    "sequence": "a = SequenceConstruct(r, x) y = ConcatFromSequence<axis = 0>(a)",
    "one hot": "a = Max(count, s1) y = OneHot(i, a, ends)",
    "branches": "c = Greater(n, two) y = If(c) <then_branch = a () => (p) { p = Neg(r) }, "
    "else_branch = b () => (q) { q = Concat<axis = 0>(r, x) }>",
    "loop": 'g, y = Loop(count, "", v) <body = b (int64 t, bool c, float[?] s) => (d, u, e) '
    "{ d = Identity(c) u = Neg(s) e = Gather(s, t) }>",
}


@pytest.mark.parametrize("nodes", CONSUMERS.values(), ids=CONSUMERS)
def test_a_consumer_ignores_the_padding(nodes):
    is_rounded = any(word in nodes for word in ("Normalization", "LogSumExp", "Quantize"))
    assert_same(picking(nodes), feeds_for(PALETTES[-1:] if is_rounded else PALETTES))


@pytest.mark.parametrize("opset", [9, 11])
def test_the_opset_is_raised_only_if_it_must_be(opset):
    static = assert_same(picking("y = Softmax<axis = 0>(r)", opset), feeds_for())
    assert {entry.domain: entry.version for entry in static.opset_import}[""] == 11


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "uint64", "float16", "double", "string"])
def test_every_dtype_has_kernels(dtype):
    nodes = "a = Compress<axis = 0>(x, m) y = Concat<axis = 0>(a, a)"
    model = texts.model(f"({dtype}[3, 2] x, bool[3] m) => (y)", nodes, 13)
    x = np.array([*"abcdef"], object) if dtype == "string" else np.array([1, 0, 2, 3, 0, 4], dtype)
    assert_same(model, [{"x": x.reshape(3, 2), "m": np.array([True, False, True])}])


@pytest.mark.parametrize(
    ("center", "limits", "unroll"), [(0, "most, iou, least", False), (1, "most, iou", False), (0, "most", True)]
)
def test_suppression_keeps_the_same_boxes(center, limits, unroll):
    model = texts.model(
        "(float[2, 7, 4] b, float[2, 3, 7] s, int64[1] most, float[1] iou, float[1] least) => (y)",
        f"y = NonMaxSuppression<center_point_box = {center}>(b, s, {limits})",
    )
    rng, scores = np.random.default_rng(1), [0, 1, 1, 2, -np.inf, np.inf] + [np.nan] * ("least" in limits)
    input_sets = [
        {
            "b": rng.choice(np.float32([-1, 0, 0, 1, 2, 2, 3, 4] * 4 + [np.nan, np.inf]), (2, 7, 4)),
            "s": rng.choice(np.float32(scores), (2, 3, 7)),
            "most": rng.choice([-1, 0, 2, 3, 2**63 - 1], 1),
            "iou": rng.choice(np.float32([0, 0.25, 0.5, 1]), 1),
            "least": rng.choice(np.float32([-np.inf, 0, 1]), 1),
        }
        for _ in range(100)
    ]
    assert_same(model, input_sets, unroll=unroll)


@pytest.mark.parametrize("combiner", ["Update", "Add", "Sub", "Mul", "Div", "Min", "Max"])
def test_our_scatters_become_standard_ones(combiner):
    nodes = f"a = Div(i, two) y = symshape.Scatter{combiner}(x, a, r) z = symshape.ScatterElements{combiner}(row, a, v)"
    model = picking(nodes, 13, "y, z")
    assert_same(model, feeds_for(), lambda feeds: outputs(model, Program(model).run(feeds)))


@pytest.mark.parametrize("bound", ["n <= 2", "n == 3", "n >= 2", "n <= 0", "n % 2 == 1", "n + u <= 5"])
def test_overflow_is_true_on_just_the_runs_that_break_a_bound(bound):
    model = picking("u, a, b = Unique(v) c = Gather(u, b) d = Sub(n, a) y = Div(n, d)", gives="y, c, u")
    assert_overflow(model, feeds_for(), lambda y: eval(bound, {"n": len(y["c"]), "u": len(y["u"])}), assume=[bound])


def test_a_bound_that_simplify_stored_is_tested_and_no_longer_stated():
    static = symshape.make_static(symshape.simplify(picking("y = Neg(r)"), dims={"n": (0, 2)}))
    assert runner(static)({"x": np.ones((6, 4), np.float32), "m": np.ones(6, bool)})["overflow"]
    assert symshape.infer(static).to_dict()["assumes"] == []


@pytest.mark.parametrize("bound", ["n <= 1", "n + n1 <= 1"])
def test_a_stored_bound_on_a_size_that_is_gone_is_still_stated_and_binds_no_other(bound):
    model = picking("y = Less(n, two) a = NonZero(x) t = Tanh(x) b = NonZero(t)", gives="y, a, b")
    static = symshape.make_static(symshape.simplify(model, assume=[bound]))
    assert bound in str(symshape.infer(static))
    assert "overflow" not in [output.name for output in static.graph.output]


def test_a_function_that_stays_may_hide_no_size_from_data():
    model = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["": 18, "local": 1]>
        g (float[6] x) => (y) { [call] y = local.f(x) }
        <domain: "local", opset_import: ["": 17]> f (a) => (b) { i = NonZero(a) b = ReduceSum(i) }""")
    with pytest.raises(symshape.ShapeError, match=r"(?s)'call/i' is still.*inlined"):
        symshape.make_static(model)


@pytest.mark.parametrize("opset", [9, 18])
@pytest.mark.parametrize("is_stored", [False, True])
def test_a_bound_on_a_call_in_a_branch_sets_overflow(opset, is_stored):
    """Raising the opset adds nodes before the If, and inlining replaces the call."""
    imports = f'opset_import: ["": {opset}, "local": 1]'
    model = onnx.parser.parse_model(f"""<ir_version: 9, {imports}> g (float[6, 4] x, bool[6] m) => (float[] y) {{
        p = {"Pad<pads = [0, 0, 0, 0]>" if opset == 9 else "Neg"}(x) c = Constant<value = bool {{1}}>()
        y = If(c) <then_branch = t () => (r) {{ w = local.find(m) r = Cast<to = 1>(w) }},
                   else_branch = e () => (q) {{ q = ReduceMax(p) }}> }}
        <domain: "local", {imports}> find (v) => (u) {{ u = NonZero(v) }}""")
    dims = {("If_2/then_branch/w", 1): (0, 2)}
    model, dims = (symshape.simplify(model, dims=dims), None) if is_stored else (model, dims)
    assert_overflow(model, feeds_for(PALETTES[-1:]), lambda outputs: outputs["y"].size <= 2, dims=dims)


def test_a_bound_stays_on_a_node_that_raising_the_opset_replaces():
    model = picking("a = Scatter(v, zero, half) y = Neg(a)", 9)
    input_sets = [feeds for feeds in feeds_for(PALETTES[-1:]) if feeds["m"].any()]
    assert_overflow(model, input_sets, lambda outputs: len(outputs["y"]) <= 2, dims={("a", 0): (0, 2)})


@pytest.mark.parametrize(
    ("signature", "nodes", "message"),
    [
        ("float[B, 4] x", "y = NonZero(x)", r"(?s)no one size is given for B.*dims=\{'B': N\}"),
        ("int64[1] x", "[fill] y = ConstantOfShape(x)", r"(?s)ConstantOfShape 'fill'.*no bound.*\('y', 0\)"),
        ("float[4] x", "a = NonZero(x) y = Squeeze(a)", "(?s)Squeeze.*rank.*name the axes"),
        ("float[4] x", "a = NonZero(x) y = RandomUniformLike<dtype = 1>(a)", "other numbers"),
        ("float[4] x", "y = local.Mystery(x)", "(?s)Mystery.*symshape.rule"),
        (
            "float[1, 1, 4] x, bool[4] m",
            "a = Compress<axis = 2>(x, m) y = LpPool<kernel_shape = [2], pads = [1, 1]>(a)",
            "LpPool.*would read the padding",
        ),
    ],
)
def test_what_cannot_be_padded_is_refused_with_a_remedy(signature, nodes, message):
    with pytest.raises(symshape.ShapeError, match=message):
        symshape.make_static(texts.model(f"({signature}) => (y)", nodes))


def test_the_command_writes_nothing_if_it_refuses(tmp_path, capsys):
    assert main(["static", str(DETECTOR), "-o", str(tmp_path / "out.onnx")]) == 1
    assert "--dim anchors=N" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("unroll", [False, True])
def test_openvino_finds_no_dynamic_shape_and_the_same_detections(unroll):
    openvino = pytest.importorskip("openvino")
    static = symshape.make_static(DETECTOR, dims={"anchors": 50, "n": (0, 8 if unroll else 200)}, unroll=unroll)
    model = openvino.Core().read_model(static.SerializeToString())
    assert all(output.partial_shape.is_static for node in model.get_ops() for output in node.outputs())
    compiled = openvino.Core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    rng, before = np.random.default_rng(0), runner(onnx.parser.parse_model(DETECTOR.read_text()))
    for candidates in (0, 8 if unroll else 150):
        corners, logits = rng.uniform(0, 4, (50, 2)), np.full((50, 80), -9.0)
        logits[rng.integers(0, 50, candidates), rng.integers(0, 2, candidates)] = rng.uniform(0, 3, candidates)
        feeds = {"boxes": np.float32(np.hstack([corners, corners + 6])), "logits": np.float32(logits)}
        expected, results = before(feeds), compiled(feeds)
        found = {output.name: results[output.name] for output in static.graph.output}
        assert list(differences(expected, restored(list(expected), found))) == []
        assert len(expected["kept_labels"]) < max((logits > 0).sum(), 1)


@pytest.mark.parametrize("stride", ["s", "up", "down"])
def test_a_range_counts_rightly_where_the_distance_between_its_ends_wraps(stride):
    signature = "(int64 a, int64 b, int64 s) => (y) <int64 up = {1}, int64 down = {-1}>"
    run = runner(symshape.make_static(texts.model(signature, f"y = Range(a, b, {stride})"), dims={("y", 0): (0, 12)}))
    numbers = [-(2**63), 1 - 2**63, -(2**62) - 3, -7, -1, 0, 1, 5, 2**62 + 1, 2**63 - 1]
    for a, b, s in itertools.product(numbers, numbers, filter(None, numbers[1:])):
        expected = range(a, b, {"s": s, "up": 1, "down": -1}[stride])
        if len(expected[:13]) <= 12:
            found = run({"a": np.array(a), "b": np.array(b), "s": np.array(s)})
            if found["overflow"]:
                assert abs(a - b) + abs(expected.step) >= 2**63  # The bound's own formula wraps, as the manual says.
            else:
                assert restored(["y"], found)["y"].tolist() == list(expected)


@pytest.mark.parametrize(("families", "count"), [(None, 40), (["layers"], 15)])
def test_random_graphs_give_the_same_results(families, count):
    outcomes = [examine_static(static_case(random_case(seed, families), seed)) for seed in range(count)]
    assert [finding.message for outcome in outcomes for finding in outcome.findings] == []
    assert sum(outcome.tally["graphs converted"] for outcome in outcomes) >= 12


def test_the_hunt_rounds_as_onnxruntime_where_it_cannot_load_the_original():
    text = """(float[2] x, uint16[2] u) => (int64[] y, int64[] z)
        { t = Tanh(x) same = Equal(t, x) y = NonZero(same) z = NonZero(u) }"""
    feeds = {"x": np.float32([1e-30, 0]), "u": np.uint16([0, 1])}  # Only numpy's Tanh leaves 1e-30 as it is.
    outcome = examine_static(Case(written_case(text).model, [feeds], {"dims": {}}))
    assert not outcome.findings and outcome.tally["runs with the same results"] == 1


@pytest.mark.parametrize("call", ["Inner(x)", "Inner<along = 1>(x)", "Outer(x)", "Outer<side = 1>(x)"])
def test_raising_the_opset_keeps_the_defaults_of_a_function(call):
    imports = 'opset_import: ["": 10, "local": 1]'
    model = onnx.parser.parse_model(f"""<ir_version: 10, {imports}>
        g (float[6, 4] x, bool[6] m) => (float[] y, int64[] w) {{ y = local.{call} w = NonZero(m) }}
        <domain: "local", {imports}> Inner <along: int = 0> (a) => (b) {{ b = Softmax<axis: int = @along>(a) }}
        <domain: "local", {imports}> Outer <side> (a) => (b) {{ b = local.Inner<along: int = @side>(a) }}""")
    assert_same(model, feeds_for(PALETTES[-1:]), lambda feeds: outputs(model, Program(model).run(feeds)))


def test_the_hunt_runs_the_original_with_only_its_outputs_too():
    text = """(float[4] x, float16 a, float16 b) => (int64[] y)
        { h = Cast<to = 10>(x) d = Sub(a, h) m = Max(d, a) s = Add(b, m) c = Cast<to = 7>(s) y = Unique(c) }"""
    feeds = {"x": np.zeros(4, np.float32), "a": np.array(65504, np.float16), "b": np.array(-1, np.float16)}
    assert not examine_static(Case(written_case(text).model, [feeds], {"dims": {}})).findings


def test_a_divisor_that_is_zero_in_one_branch_does_not_stop_the_model_from_loading():
    nodes = """c = Greater(n, zero) y = If(c) <then_branch = a () => (p) { p = Neg(n) },
        else_branch = b () => (q) { k = Shape(v) q = Div(two, k) }>"""
    assert_same(model := picking(nodes), feeds_for(), strict=True)
    runner(symshape.simplify(model, strict=True))


@pytest.mark.parametrize("axis", ["one", "zero"], ids=["padded length", "padded batch"])
def test_a_recurrent_layer_stops_at_the_true_length(axis):
    nodes = f"""a = Unsqueeze(r, {axis}) s = Constant<value = int64[3] {{2, 1, 4}}>() p = Expand(row, s)
        t = Constant<value = int64[3] {{2, 1, 1}}>() q = Expand(half, t)
        y, z = RNN<hidden_size = 1, direction = "bidirectional">(a, p, q)"""
    assert_same(picking(nodes, gives="y, z"), [feeds for feeds in feeds_for(PALETTES[-1:]) if feeds["m"].any()])


@pytest.mark.parametrize(
    ("bound", "text"), [("n=..3", "at most 3, in place of 6"), ("w[1]=2", "at most 2, in place of 6")]
)
def test_the_command_prints_each_padded_size_and_a_raised_opset(bound, text, tmp_path, capsys):
    onnx.save(picking("y = Neg(r)", opset=9), tmp_path / "in.onnx")
    assert main(["static", str(tmp_path / "in.onnx"), "--dim", bound, "-o", str(tmp_path / "out.onnx")]) == 0
    printed = capsys.readouterr().out
    assert text in printed
    assert "9 -> 11" in printed
    assert "_the_axis_" not in printed


def test_a_bound_inside_a_body_sets_overflow():
    nodes = """y = Loop(count, "", half) <body = b (int64 t, bool c, float[1] s) => (d, u)
        { d = Identity(c) e = Gather(x, t) f = NonZero(e) g = Cast<to = 1>(f)
        h = ReduceSum<keepdims = 0>(g) u = Add(s, h) }>"""
    input_sets = [{"x": np.float32(np.tri(6, 4, -1)), "m": np.arange(6) < trips} for trips in range(6)]
    assert_overflow(picking(nodes, gives="y, count"), input_sets, lambda y: y["count"] <= 3, dims={"n1": (0, 2)})


def test_a_bound_on_an_inputs_element_sets_overflow():
    model = texts.model("(int64[1] k) => (y)", "y = ConstantOfShape(k)")
    after = runner(symshape.make_static(model, dims={"k": (0, 3)}))
    assert [bool(after({"k": np.array([k])})["overflow"]) for k in (0, 3, 4, 2**62)] == [False, False, True, True]


def test_a_bound_is_tested_on_an_axis_that_only_fixed_inputs_give():
    nodes = "a = Slice(x, zero, one) b = Clip(a, s0, s4) y = ConstantOfShape(b)"
    constants = "int64[1] zero = {0}, int64[1] one = {1}, int64 s0 = {0}, int64 s4 = {4}"
    model = texts.model(f"(int64[B] x) => (y) <{constants}>", nodes)
    after = runner(symshape.make_static(model, dims={"B": 2, ("y", 0): (0, 2)}))
    assert [bool(after({"x": np.array([k, 0])})["overflow"]) for k in (2, 3)] == [False, True]
