"""Runs on which the CPU plugin departs from the spec. None may contradict a claim, unless it breaks an assumption."""

from contextlib import nullcontext

import numpy as np
import pytest
from numpy import int8, int16, int32, int64, uint8, uint16

import symshape
from symshape.frontends.openvino.rules import RULES
from symshape.frontends.openvino.rules.table import _FOLDS_EXCEPT
from tests.frontends.openvino.ir_text import shape_text
from tests.frontends.openvino.operator_cases import NAMES, case, ones, resizing, size_of, to
from tests.random_graphs.openvino_trial import only_outputs_shown
from tests.texts import conditions, parsed

openvino = pytest.importorskip("openvino")

N, LARGEST = size_of("?"), int32([2**31 - 1, 4])
AT_LEAST_5 = ("Maximum", "i32:?", int32(5))
MINUS_X = ("Subtract", uint16(0), "u16:1")
COUNT = ("ReduceProd", size_of("?,?"), [0], {"keep_dims": True})
FLOAT_MAXIMUM = ("ReduceMax", to("f32", size_of("?,?")), [0], {"keep_dims": True})
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
SUM = {"reduction": "sum"}
FLAT = ("Reshape", "?,?", [-1], {"special_zero": False})
STRETCHES = ["b = Expand(x, t)", "o = ConstantOfShape(t)  c = IsNaN(x)  b = Where(c, x, o)"]
GATHERED, STRAY = ("Gather-8", "i32:3", "i32:20", 0), (int32([3, 4, 7]), int32([9, 1] * 10))


def converted(text, **options):
    """The analysis of an ONNX graph as OpenVINO converts it."""
    return symshape.infer(openvino.Core().read_model(parsed(text).SerializeToString()), **options)


def widened(x):
    return case("Convert", x, destination_type="i64")


def count_to(size):
    return case("Range-4", 0, ("Squeeze", to("i64", size), [0]), 1, output_type="i64")


# Each name says what the plugin gives. After the node come its inputs.
DEPARTURES = {
    "a computed 0 beside an empty axis that stays is a -1": (
        case("Reshape", "?,?,2", ("Concat", [0], size_of("?")), special_zero=True), ones(0, 3, 2), ones(0)),
    "255/16 is 16": (case("Divide", "u8:?", uint8(16)), uint8([255])),
    "a product of constant bytes saturates": (case("Multiply", int8([64]), int8([127])),),
    "an i16 product keeps 32 bits": (case("Less", ("Multiply", int16([300]), int16([300])), int16(30000)),),
    "so does a fused u8 product": (case("NonZero-3", ("LessEqual", ("Multiply", "u8:?", uint8(127)), uint8(255))),
                                   uint8([0, 6])),
    "so does a running sum": (widened(("CumSum-3", int16([30000, 30000]), 0)),),
    "so does a scatter": (widened(("ScatterNDUpdate-15", int16([30000]), [[0]], int16([30000]), SUM)),),
    "so does a conversion": (case("Abs", to("i16", "i32:1")), int32([-(2**24) + 1])),
    "a u16 is below 0": (case("Less", MINUS_X, uint16(0)), uint16([1])),
    "and is the minimum": (case("Minimum", MINUS_X, uint16(5)), uint16([1])),
    "and is not the maximum": (case("ReduceMax", ("Concat", to("u16", "i32:1"), uint16([5])), [0]), int32([-70000])),
    "a constant range wraps": (case("Range-4", 200, 70000, 20000, output_type="u8"),),
    "a float range leads away": (case("Range-4", 2.0, to("f32", "i64:"), 1.5, output_type="f32"), int64(0)),
    "a root is negative": (case("Sqrt", ("Minimum", "i32:?", int32(5))), int32([-4, 4])),
    "Relu is negative": (case("Relu", "i32:?"), LARGEST),
    "Round is negative": (case("Round-5", AT_LEAST_5, mode="half_away_from_zero"), LARGEST),
    "Clamp stays in 32 bits": (case("Clamp", "i64:?", min=2**32, max=2**33), int64([1])),
    "so does Convert": (widened(("Minimum", "?", -(2.0**40))), ones(2)),
    "where a huge float is negative": (case("Negative", to("i64", ("Maximum", "2", 0.0))), np.float32([3e9, 1])),
    "also as an estimate": (widened(("Maximum", ("Multiply", "1", 2.0), -1.5)), np.float32([3e9])),
    "a fused Clamp forgets its limits' axes": (case("Minimum", ("Maximum", "?", ones(1, 1)), 9.0), ones(2)),
    "in either order": (case("Maximum", ones(1), ("Reshape", ("Minimum", "", 9.0), [])), ones()),
    "and takes a constant for its data": (case("Minimum", ("Maximum", int8(3), int8([2])), int8(9)),),
    "Clamp wraps its limit": (case("Clamp", "u16:?", min=70000, max=70000), uint16([1])),
    "Pad rounds its filler": (case("Pad-12", N, [1], [0], 2**24 + 1, pad_mode="constant"), ones(3)),
    "FloorMod rounds its divisor": (case("FloorMod", ("Negative", N), [2**24 + 3]), ones(1)),
    "and its multiple": (case("FloorMod", ("Add", [-14006713], ("Sign", "i64:1")), [5730841]), int64([1])),
    "Maximum rounds after Floor": (case("Maximum", ("Floor", N), [2**24 + 1]), ones(3)),
    "Abs of sizes is dropped": (case("Abs", ("Concat", ("Subtract", [2], N), [-1])), ones(5)),
    "also of floats": (case("Abs", to("f32", ("Subtract", [2], N))), ones(5)),
    "an f64 constant is rounded": (widened(("Maximum", np.float64([5]), np.float64([151216209]))),),
    "also where it is compared": (case("Less", np.float64([5]), np.float64([5.0000000001])),),
    "unsorted Unique gives zeros": (case("Negative", ("Unique-10", [13, 5], {"outputs": 4, "sorted": False})),),
    "a reduced 7/4 is 2": (case("Divide", COUNT, [4]), ones(7, 1)),
    "also after other steps": (case("Divide", ("Reshape", ("Add", COUNT, [4]), [1]), [4]), ones(7, 1)),
    "also of data": (case("Divide", ("ReduceMax", ("Clamp", "i32:?,2", {"min": 0, "max": 7}), [1]), int32([4])),
                     int32([[7, 7]])),
    "a reduced 7/4*4 is 7": (case("Multiply", ("Divide", ("ReduceMax", "i32:2", [0]), int32(4)), int32(4)),
                             int32([7, 7])),
    "20 over a reduced 5 is 0": (case("Divide", [20], COUNT), ones(5, 1)),
    "so is 40.0 over a reduced 5.0": (case("Broadcast-3", "1", to("i64", ("Divide", [40.0], FLOAT_MAXIMUM))),
                                      ones(1), ones(5, 3)),
    "an unsigned 9 less a reduced 3 is -6": (case("Subtract", uint16(9), ("ReduceMax", to("u16", N), [0])), ones(3)),
    "a reduced product is rounded": (case("Multiply", COUNT, [2**24 + 1]), ones(7, 1)),
    "Reshape checks no entry beside a 0": (case("Reshape", "?,?", ("Concat", [0], N), special_zero=True),
                                           ones(2, 3), ones(5)),
    "-1 beside a 0 is 1": (case("Reshape", "0,3", [-1, 0], special_zero=False), ones(0, 3)),
    "Transpose fills an empty axis": (case("Transpose", "1,0,1", [1, 0, 2]), ones(1, 0, 1)),
    "and empties another": (case("Transpose", "?,0,1", [2, 0, 1]), ones(2, 0, 1)),
    "so does Interpolate": (case("Interpolate-11", "?,0,?", [1], [0], **resizing("sizes")), ones(3, 0, 1)),
    "so does MatMul": (case("MatMul", "?,?", ones(0, 1, 3)), ones(3, 1)),
    "Broadcast is skipped": (case("Broadcast-3", "1,3", [0, 1], mode="bidirectional"), ones(1, 3)),
    "an empty Broadcast grows": (case("Add", ("Broadcast-3", 1.0, N), "1"), ones(0), ones(1)),
    "a folded NonZero writes one coordinate": (case("NonZero-3", ones(1, 1, 1, 1, 1, 1)),),
    "-128 less -128 is -1": (case("Subtract", ("Minimum", "i8:?", int8(-128)), int8(-128)), int8([0, 5])),
    "a bounded size times an f64 is 0": (count_to(("Multiply", to("f64", size_of("1..8")), np.float64(2))), ones(3)),
    "so is a size whose bound wraps": (count_to(to("i8", ("Maximum", to("f32", N), -1.0))), ones(3)),
    "300 stays 300 through a u8": (count_to(to("u8", N)), ones(300)),
    "Clamp comes before a Gather": (case("Clamp", GATHERED, min=2, max=5), *STRAY),
    "also past other steps": (case("Maximum", ("Negative", ("Unsqueeze", GATHERED, [0])), int32(2**23)), *STRAY),
    "a moved Add loses its number's axes": (case("Add", ("Abs", FLAT), ones(1, 1)), ones(2, 3)),
    "so does a Divide": (case("Divide", ("Transpose", "2,3", [1, 0]), 2 * ones(1, 1, 1)), ones(2, 3)),
    "so does a Broadcast to ones": (case("Broadcast-3", FLAT, [1, 1], mode="bidirectional"), ones(2, 3)),
    "a fused Select rounds": (case("Select", ("LogicalXor", "boolean:?", [False]), [2**31 - 1], [0]), [True]),
    "a chosen sentinel plus 1 wraps": (case("Add", ("Select", ("Less", N, [4]), [2**31 - 1], [0]), [1]), ones(3)),
    "an unsigned maximum of nothing is 2**31": (case("ReduceMax", to("u32", ("Maximum", "i8:?", int8(4))), [0]),
                                                int8([])),
    "Gather and Unsqueeze cancel": (case("Gather-8", ("Unsqueeze", "?,?", [0]), [0, 0], 0), ones(2, 3)),
}  # fmt: skip


@pytest.mark.parametrize("showing", [nullcontext, only_outputs_shown])
@pytest.mark.parametrize("name", DEPARTURES)
def test_no_claim_is_contradicted(name, showing, tmp_path):
    node, *inputs = DEPARTURES[name]
    with showing():
        check = node.infer(tmp_path).check(dict(zip(NAMES, map(np.asarray, inputs))))
    assert check.ok or (check.error is None and check.violations[0].kind == "assumption"), str(check)


@pytest.mark.parametrize(
    ("node", "inputs"),
    [
        (case("Concat", "0,3", "1,?"), [ones(0, 3), ones(1, 1)]),
        (case("MatMul", "1,?,?", ones(2, 0)), [ones(1, 1, 0)]),
        (case("Select", [True, True], "2,?", "?"), [ones(2, 1), ones(3)]),
        (case("ScaledDotProductAttention-13", "1,1,2,2", "1,1,?,?", "1,1,1,?", causal=False),
         [ones(1, 1, 2, 2), ones(1, 1, 1, 3), ones(1, 1, 1, 3)]),
    ],
)  # fmt: skip
def test_a_requirement_that_the_plugin_ignores_is_marked_so(node, inputs, tmp_path):
    check = node.infer(tmp_path).check(dict(zip(NAMES, inputs)))
    assert (check.error, check.violations[0].kind) == (None, "requirement")
    assert RULES.rules["", node.kind.partition("-")[0]][-1].lax_runtime == "openvino"


@pytest.mark.parametrize(
    ("count", "shape", "remainders"),
    [
        (("Divide", COUNT, [4]), "(x_0*x_1)//4", ["(x_0*x_1) % 4 == 0"]),
        (("Divide", ("Multiply", COUNT, [8]), [4]), "2*x_0*x_1", []),
        (to("i64", ("Divide", to("f32", COUNT), [4.0])), "(x_0*x_1)//4", []),
        (("Divide", COUNT, ("Add", N, [1])), "(x_0*x_1)//(y_0 + 1)", []),
    ],
)
def test_a_quotient_of_a_reduction_keeps_its_formula(count, shape, remainders, tmp_path):
    analysis = case("Broadcast-3", 0.0, count).infer(tmp_path)
    assert shape_text(analysis, "out") == shape
    assert [each for each in conditions(analysis, "assumes") if "%" in each] == remainders


@pytest.mark.parametrize("kind", ["Abs", "Add", "Divide", "FloorMod", "Maximum", "Multiply", "Power", "Sqrt", "Equal"])
def test_what_we_take_to_be_folded_is_folded(kind, tmp_path):
    for dtype in {*INTEGERS, "float32", "float64"}.difference(_FOLDS_EXCEPT[kind]):
        node = case(kind, *[np.array([3], dtype)] * (1 if kind in ("Abs", "Sqrt") else 2))
        ran = openvino.Core().compile_model(node.save(tmp_path), "CPU").get_runtime_model().get_ops()
        assert {each.get_rt_info()["layerType"].astype(str) for each in ran} <= {"Const", "Convert", "Output"}, dtype


def test_a_broadcast_that_the_plugin_may_skip_has_no_shape():
    text = "g (float[1, 3] x) => (float[K, 3] y) <int64[2] c = {0, 1}> { y = Expand(x, c) }"
    analysis = converted(text)
    assert analysis.values["y"].shape is None
    assert any("may skip a Broadcast" in note.message for note in analysis.notes)


def test_a_zero_that_the_plugin_may_not_copy_for_is_not_taken_to_copy():
    text = "g (float[4, A, B] x) => (float[] y) { t = Transpose(x)  s = Shape(t)  y = Reshape(x, s) }"
    analysis = converted(text, strict=True)
    check = analysis.check({"x": ones(4, 0, 0)})
    assert check.ok, str(check)


def test_an_empty_dim_beside_a_minus_one_may_copy_even_without_special_zero():
    text = """g (float[A, B, C] x) => (float[] y) <int64[1] rest = {-1}> { a = Shape<end = 1>(x)
        b = Shape<start = 1, end = 2>(x)  s = Concat<axis = 0>(a, rest, b)  y = Reshape<allowzero = 1>(x, s) }"""
    analysis = converted(text, strict=True)
    with only_outputs_shown():
        check = analysis.check({"x": ones(3, 0, 2)})
    assert check.ok, str(check)


@pytest.mark.parametrize(("length", "read", "most"), [("4", ", float[?] last", 2), ("N", "", None), ("4", "", 9)])
def test_a_static_carried_value_grows_only_if_it_is_read_afterwards(length, read, most):
    text = f"""g (float[{length}] x, int64 n) => (int64[?] y{read}) <int64[1] full = {{7}}, bool go = {{1}}> {{
        last, y = Loop(n, go, x) <body = b (int64 i, bool c, float[] v) => (bool again, float[] w, int64 j) {{
            w = Concat<axis = 0>(v, x)  s = Shape(v)  short = Less(s, full)  again = Squeeze(short)  j = Identity(i) }}>
    }}"""
    analysis = converted(text, dims={"n": (1, 9)})
    assert any("first shape" in note.message for note in analysis.notes) == (most == 9)
    assert most is None or analysis.max_shape("y") == (most,)
    with only_outputs_shown():
        check = analysis.check({"x": ones(4), "n": int64(9)})
    assert check.ok, str(check)


@pytest.mark.parametrize("stretch", STRETCHES)
def test_a_dim_is_assumed_not_to_be_stretched_only_if_its_shape_is_read(stretch):
    def infer(rest):
        text = f"""g (float[N] x, float[M] z) => (float[?] y) <int64 zero = {{0}}, int64 one = {{1}}> {{
            m = Shape(z)  t = Add(m, one)  {stretch}  {rest} }}"""
        return converted(text)

    inputs = {"x": ones(1), "z": ones(4)}
    assert infer("y = Relu(b)").check(inputs).ok
    counted = infer("s = Shape(b)  k = Squeeze(s)  r = Range(zero, k, one)  y = Cast<to = 1>(r)")
    assert counted.check(inputs).violations[0].kind == "assumption"
    assert counted.check({"x": ones(5), "z": ones(4)}).ok


@pytest.mark.parametrize("stretch", STRETCHES)
@pytest.mark.parametrize(
    ("options", "shape"),
    [({"dims": {"x_0": 1}}, None), ({"dims": {"x_0": 1, "z_0": 4}}, None), ({"shapes": {"x": [1], "z": [4]}}, (5,))],
)
def test_a_dim_that_a_bound_fixes_is_still_dynamic_to_the_plugin(stretch, options, shape):
    text = f"""g (float[N] x, float[M] z) => (int64[1] n, int64[?] y) <int64 zero = {{0}}, int64 one = {{1}}> {{
        n = Shape(x)  m = Shape(z)  t = Add(m, one)  {stretch}  s = Shape(b)  k = Squeeze(s)  y = Range(zero, k, one)
    }}"""
    analysis = converted(text, **options)
    assert analysis.shape("b") == shape
    assert analysis.check({"x": ones(1), "z": ones(4)}).ok


@pytest.mark.parametrize("rows", ["x", "first"])
def test_a_slice_of_one_row_is_stretched_freely_unless_its_length_was_read(rows):
    text = f"""g (float[N] x, float[M] z) => (int64[1] s, int64[1] y) <int64[1] zero = {{0}}, int64[1] one = {{1}}> {{
        first = Slice(x, zero, one)  s = Shape({rows})  m = Shape(z)  t = Add(m, one)  nothing = Mul(s, zero)
        later = Add(t, nothing)  b = Expand(first, later)  y = Shape(b) }}"""
    analysis = converted(text)
    assert (analysis.shape("b") is None, conditions(analysis, "assumes")) == (rows == "first", [])
    assert analysis.check({"x": ones(3), "z": ones(4)}).ok


@pytest.mark.parametrize(("indices", "ends"), [("i64:4", None), ([1, 0, 3, 3], (0, 1))])
def test_a_boolean_that_a_gather_may_leave_unwritten_is_any_byte(indices, ends, tmp_path):
    node = widened(to("boolean", ("Gather-8", "i32:4", indices, 0)))
    assert node.infer(tmp_path).values["out"].element_range == ends


@pytest.mark.parametrize(
    ("node", "ends"),
    [
        (case("Sigmoid", ("Gather-8", "3", "i32:20", 0)), None),
        (case("Clamp", ("Gather-8", "3", ("Clamp", "i32:20", {"min": 0, "max": 2}), 0), min=2, max=5), (2, 5)),
        (case("Clamp", ("Add", GATHERED, "i32:20"), min=2, max=5), (2, 5)),
        (case("Clamp", ("Concat", GATHERED, int32([1])), min=2, max=5), (2, 5)),
    ],
)
def test_arithmetic_bounds_gathered_elements_unless_it_may_miss_an_index_out_of_range(node, ends, tmp_path):
    assert node.infer(tmp_path).values["out"].element_range == ends


def test_check_names_the_assumption_that_a_loop_with_no_trips_breaks():
    text = """g (float[N] x, bool go) => (float[N] y) { y = Loop("", go, x) <body = b (int64 i, bool c, float[N] v)
        => (bool again, float[N] w) { w = Relu(v)  m = ReduceMax<keepdims = 0>(w)  again = IsNaN(m) }> }"""
    analysis = converted(text)
    assert analysis.check({"x": ones(2), "go": np.array(True)}).ok
    assert [each.kind for each in analysis.check({"x": ones(2), "go": np.array(False)}).violations] == ["assumption"]


def test_a_boolean_that_a_branch_may_leave_unwritten_is_any_byte():
    text = """g (float[N] x, bool c) => (int64[?] y) {
        r = If(c) <then_branch = a () => (bool[N] u) { u = IsNaN(x) },
                   else_branch = b () => (bool[N] v) { v = IsInf(x) }>
        y = Cast<to = 7>(r) }"""
    analysis = converted(text)
    assert analysis.values["y"].element_range is None


def test_a_size_drawn_inside_a_branch_is_unknown():
    text = """g (float[1] x, bool c) => (float[?] y) {
        r = If(c) <then_branch = a () => (float[1] u) { u = RandomUniformLike<high = 9.0>(x) },
                   else_branch = b () => (float[1] v) { v = Abs(x) }>
        n = Cast<to = 7>(r)  y = ConstantOfShape(n) }"""
    analysis = converted(text)
    assert analysis.shape("n") is None and any("one draw" in note.message for note in analysis.notes)


def test_a_gathered_axis_is_assumed_not_to_be_empty(tmp_path):
    assert conditions(case("Gather-8", "?,?", 0, 1).infer(tmp_path), "assumes") == ["x_1 >= 1"]


def test_a_value_that_a_fused_rotary_embedding_displaces_is_not_compared():
    model = parsed("""g (float[B, 2, S, 8] x, float[1, 1, S, 4] cos, float[1, 1, S, 4] sin) => (float[] y)
    <int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}, int64[1] last = {3}, int64[1] four = {4},
     int64[1] end = {9223372036854775807}> {
        turned = Slice(x, zero, four, last, one)  rest = Slice(x, four, end, last, one)
        low = Slice(turned, zero, two, last, one)  high = Slice(turned, two, end, last, one)
        minus = Neg(high)  swapped = Concat<axis = -1>(minus, low)
        a = Mul(turned, cos)  b = Mul(swapped, sin)  rotated = Add(a, b)
        y = Concat<axis = -1>(rotated, rest)
    }""")
    analysis = symshape.infer(openvino.Core().read_model(model.SerializeToString(), b""))
    angles = np.ones((1, 1, 3, 4), np.float32)
    check = analysis.check({"x": np.ones((1, 2, 3, 8), np.float32), "cos": angles, "sin": angles})
    assert check.ok and any("rotary" in note for note in check.notes)
