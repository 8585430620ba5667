import numpy as np
import pytest

import symshape
from tests.texts import conditions, infer, shape

CONSTANTS = "<bool yes = {1}, int64 zero = {0}, int64 one = {1}, int64 twenty = {20}, int64[1] first = {0}>"


def branches(test, then, otherwise):
    return f"y = If({test}) <then_branch = a () => (t) {{ {then} }}, else_branch = b () => (e) {{ {otherwise} }}>"


def test_an_undecided_if_gives_a_conditional_on_its_flag():
    body = branches("flag", "t = Concat<axis = 0>(x, x)", "e = Relu(x)")
    analysis = infer("(float[N] x, bool flag) => (y)", body, dims={"N": (0, 5)})
    assert [analysis.concretize({"N": 3, "flag": flag})["y"] for flag in (0, 1)] == [(3,), (6,)]
    assert (analysis.max_shape("y"), shape(analysis, "If_0/then_branch/t")) == ((10,), ["2*N"])
    assert analysis.to_dict()["values"]["flag"]["data"] == ["flag"]


def test_a_size_born_in_a_branch_leaves_it_as_a_bound():
    body = branches("flag", "t = Compress(x, m)", "e = Concat<axis = 0>(x, x)")
    analysis = infer("(float[N] x, bool[N] m, bool flag) => (y)", body)
    assert tuple(map(str, analysis.bounds(analysis.shape("y")[0]))) == ("0", "2*N")


def test_a_requirement_leaves_a_branch_only_as_an_implication():
    body = branches("flag", "t = MatMul(x, w)", "e = ReduceSum<keepdims = 0>(x)")
    analysis = infer("(float[N] x, float[4] w, bool flag) => (y)", body)
    assert (analysis.decide("N == 4"), analysis.decide("N == 4 or flag == 0")) == (None, True)


def test_a_branch_that_cannot_run_must_not_be_taken():
    analysis = infer("(float[3] x, float[4] w, bool flag) => (y)", branches("flag", "t = Add(x, w)", "e = Relu(x)"))
    assert (shape(analysis, "y"), conditions(analysis, "requires")) == (["3"], ["flag == 0"])


def test_a_later_operator_can_settle_which_rank_a_branch_gave():
    body = "s = Shape<end = 1>(x) lone = Equal(s, one) " + branches("lone", "t = Squeeze(x, first)", "e = Identity(x)")
    analysis = infer(f"(float[N, 2, 4] x, float[4, 5] w) => (z) {CONSTANTS}", body + " z = Gemm(y, w)")
    assert (conditions(analysis, "requires"), shape(analysis, "y")) == (["N == 1"], ["2", "4"])


def test_a_requirement_of_a_dead_node_is_listed_but_never_used():
    analysis = infer("(float[N] x, float[4] w) => (y)", "unused = MatMul(x, w) y = Relu(x)")
    assert (conditions(analysis, "requires"), analysis.max_shape("y")) == (["N == 4"], (None,))


def loop(limit, carried, body, outputs="y", results="again, out"):
    return f"{outputs} = Loop({limit}, yes, {carried}) <body = b (int64 i, bool go, acc) => ({results}) {{ {body} }}>"


def test_fixed_growth_is_linear_in_the_trips():
    body = "t = Size(steps) " + loop("t", "x", "again = Identity(go) out = Concat<axis = 0>(acc, rows)")
    analysis = infer(f"(float[P] x, float[2] rows, float[T] steps) => (y) {CONSTANTS}", body)
    assert analysis.decide(f"{shape(analysis, 'y')[0]} == P + 2*T")


def test_growth_by_data_is_bounded_outside_and_inside_the_body():
    step = "again = Identity(go) m = Greater(rows, rows2) kept = Compress(rows, m) out = Concat<axis = 0>(acc, kept)"
    analysis = infer(f"(float[3] x, float[2] rows, float[2] rows2) => (y) {CONSTANTS}", loop("twenty", "x", step))
    assert analysis.interval(analysis.shape("y")[0]) == (3, 43)
    assert analysis.max_shape("Loop_0/body/out") == (43,)


@pytest.mark.parametrize(
    ("step", "after"),
    [
        ("out = Slice(acc, second, end)", lambda n, t: max(n - t, 0)),
        ("k = Concat<axis = 0>(acc, x) out = Slice(k, first, five)", lambda n, t: min(n + n * t, 5) if t else n),
        (
            "u = Unsqueeze(i, first) k = ConstantOfShape(u) out = Concat<axis = 0>(acc, k)",
            lambda n, t: n + sum(range(t)),
        ),
        ("s = Shape(acc) w = Max(s, five) out = ConstantOfShape(w)", lambda n, t: max(n, 5) if t else n),
    ],
)
def test_a_recurrence_gets_its_closed_form(step, after):
    constants = CONSTANTS[:-1] + f", int64[1] second = {{1}}, int64[1] five = {{5}}, int64[1] end = {{{2**63 - 1}}}>"
    body = "t = Size(steps) " + loop("t", "x", f"again = Identity(go) {step}")
    analysis = infer(f"(float[N] x, float[T] steps) => (y) {constants}", body, dims={"N": (0, 9), "T": (0, 9)})
    sizes = [(n, t) for n in (0, 1, 3, 8) for t in (0, 1, 2, 7)]
    assert [analysis.concretize({"N": n, "T": t})["y"] for n, t in sizes] == [(after(n, t),) for n, t in sizes]


def test_doubling_is_exact_for_a_fixed_count_and_bounded_for_a_bounded_one():
    step, signature = "again = Identity(go) out = Concat<axis = 0>(acc, acc)", "(float[3] x, float[T] steps) => (y)"
    assert shape(infer(f"{signature} {CONSTANTS}", loop("twenty", "x", step)), "y") == [str(3 * 2**20)]
    analysis = infer(f"{signature} {CONSTANTS}", "t = Size(steps) " + loop("t", "x", step), dims={"T": (0, 4)})
    assert 3 * 2**4 <= analysis.max_shape("y")[0] < 4 * 2**4


def test_a_counter_tested_inside_an_if_bounds_the_trips():
    test = branches("below", "m = ReduceMax<keepdims = 0>(x) t = Cast<to = 9>(m)", "e = Not(yes)").replace(
        "y =", "again ="
    )
    step = f"out = Add(acc, one) below = Less(out, twenty) {test} row = Relu(x)"
    analysis = infer(f"(float[4] x) => (y) {CONSTANTS}", loop('""', "zero", step, "count, y", "again, out, row"))
    assert analysis.interval(analysis.shape("y")[0]) == (1, 20)


def test_what_every_iteration_needs_the_last_one_needs():
    body = "t = Size(steps) " + loop("t", "x", "again = Identity(go) row = Gather(table, i) out = Add(acc, row)")
    analysis = infer(f"(float[2] x, float[8, 2] table, float[T] steps) => (y) {CONSTANTS}", body)
    assert analysis.interval("T") == (0, 8)


HALVING = "s = Shape(acc) f = Cast<to = 1>(s) h = Mul(f, half) k = Cast<to = 7>(h) out = ConstantOfShape(k)"


@pytest.mark.parametrize(("trips", "sizes"), [(1, (2**30, None)), (2, 2**30 + 127), (3, 2**30 + 127)])
def test_no_closed_form_rests_on_an_assumption_that_the_loop_breaks(trips, sizes):
    signature = f"(float[N, 0] x) => (y) <bool yes = {{1}}, int64 t = {{{trips}}}, float half = {{0.5}}>"
    analysis = infer(signature, loop("t", "x", f"again = Identity(go) {HALVING}"), dims={"N": sizes})
    assert analysis.check({"x": np.ones((2**30 + 127, 0), "float32")}, runtime="numpy").ok


def test_a_bound_on_a_loop_that_is_inferred_again_is_listed_once():
    signature = "(float[1073741951, 0] x, int64 t, bool b) => (y) <bool yes = {1}, float half = {0.5}>"
    analysis = infer(signature, loop("t", "x", f"again = Identity(b) {HALVING}"), dims={"loop_trips": (None, 5)})
    assert [str(claim.condition) for claim in analysis.assumes] == ["loop_trips <= 5"]


# Reshape assumes that N is not 0, and Concat then requires that it is.
ONLY_EMPTY = """s = Shape<end = 1>(x) back = Neg(unit) k = Concat<axis = 0>(s, back) v = Transpose(x) r = Reshape(v, k)
    j = Concat<axis = 1>(x, none) sum = ReduceSum<keepdims = 0>(r) {} = Add(j, sum)"""


@pytest.mark.parametrize(
    "body",
    [
        "flag = Cast<to = 9>(n) " + branches("flag", ONLY_EMPTY.format("t"), "e = Relu(x)"),
        loop("n", "x", "again = Identity(go) " + ONLY_EMPTY.format("out")),
    ],
)
def test_a_body_that_fails_only_by_our_assumption_may_run(body):
    analysis = infer("(float[N, 2] x, float[0, 2] none, int64 n) => (y) <bool yes = {1}, int64[1] unit = {1}>", body)
    assert analysis.concretize({"N": 0, "n": 1})["y"] == (0, 4)


def test_a_body_that_is_inferred_again_takes_no_sum_for_granted():
    then = ONLY_EMPTY.format("unused") + " filled = ConstantOfShape(more) t = Add(unused, filled)"
    body = "more = Add(n, unit) " + branches("flag", then, "e = Relu(x)")
    analysis = infer("(float[N, 2] x, float[0, 2] none, int64[1] n, bool flag) => (y) <int64[1] unit = {1}>", body)
    assert (shape(analysis, "If_1/then_branch/filled"), conditions(analysis, "assumes")) == (["add"], [])


def test_a_sequence_built_in_a_loop_is_stacked():
    step = "again = Identity(go) row = Gather(x, i) out = SequenceInsert(acc, row)"
    body = f"s = Shape(x) t = Gather(s, zero) none = SequenceEmpty() {loop('t', 'none', step, 'rows')}"
    analysis = infer(
        f"(float[T, N] x) => (y) {CONSTANTS}", body + " y = ConcatFromSequence<axis = 1, new_axis = 1>(rows)"
    )
    assert shape(analysis, "y") == ["N", "T"]
    assert analysis.to_dict()["values"]["rows"]["sequence"]["item_shape"] == ["N"]


def test_uneven_pieces_join_up_to_the_whole():
    body = "pieces = SplitToSequence(x, twenty) y = ConcatFromSequence<axis = 0>(pieces)"
    assert shape(infer(f"(float[L, 3] x) => (y) {CONSTANTS}", body), "y") == ["L", "3"]


def test_the_first_and_last_pieces_are_exact():
    body = (
        "pieces = SplitToSequence(x, twenty) back = Neg(one) y = SequenceAt(pieces, zero) z = SequenceAt(pieces, back)"
    )
    shapes = infer(f"(float[L] x) => (y, z) {CONSTANTS}", body).concretize({"L": 47})
    assert (shapes["y"], shapes["z"]) == ((20,), (7,))


def test_a_short_sequence_is_mapped_item_by_item():
    body = """both = SequenceConstruct(x, w) y = SequenceAt(twice, one)
        twice = SequenceMap<body = b (item) => (out) { out = Concat<axis = 0>(item, item) }>(both)"""
    assert shape(infer(f"(float[N] x, float[M] w) => (y) {CONSTANTS}", body), "y") == ["2*M"]


def test_scan_slices_and_stacks_along_its_axes():
    body = """state, y = Scan<num_scan_inputs = 1, scan_input_axes = [1], scan_output_axes = [-1],
        body = b (acc, column) => (out, seen) { out = Add(acc, column) seen = Concat<axis = 0>(out, out) }>(start, x)"""
    analysis = infer("(float[N] start, float[N, T] x) => (state, y)", body, dims={"T": (1, None)})
    assert (shape(analysis, "state"), shape(analysis, "y")) == (["N"], ["2*N", "T"])


def test_local_functions_take_attributes_and_nest():
    functions = """<domain: "local", opset_import: ["": 21]>
        Twice <along> (a) => (b) { b = Concat<axis: int = @along>(a, a) }
        <domain: "local", opset_import: ["local": 1]> Outer <k> (a) => (b) { b = local.Twice<along: int = @k>(a) }"""
    analysis = infer(
        "(float[N, M] x) => (y, z)", "y = local.Outer<k = 0>(x) z = local.Outer<k = 1>(x)", functions=functions
    )
    assert (shape(analysis, "y"), shape(analysis, "z")) == (["2*N", "M"], ["N", "2*M"])


def test_a_body_that_cannot_run_is_no_error_in_a_loop_that_may_not_start():
    functions = """<domain: "local", opset_import: ["": 21]> F (a, w) => (b) { top = ReduceMax<keepdims = 0>(a)
        yes = Cast<to = 9>(top) t = Size(a) """ + loop("t", "a", "again = Not(go) out = Add(acc, w)", "b")
    analysis = infer("(float[3] x, float[4] w) => (y)", "y = local.F(x, w)", functions=functions + "}")
    assert (shape(analysis, "y"), conditions(analysis, "requires")) == (["3"], ["f == 0"])


def test_a_function_that_calls_itself_is_refused():
    functions = '<domain: "local", opset_import: ["local": 1]> Again (a) => (b) { b = local.Again(a) }'
    with pytest.raises(symshape.LoadError, match="calls itself"):
        infer("(float[N] x) => (y)", "y = local.Again(x)", functions=functions)


def test_a_body_is_simplified_by_one_later_requirement_among_many():
    others = range(40)
    inputs = ", ".join(f"float[L{at}] u{at}" for at in others)
    products = " ".join(f"p{at} = MatMul(u{at}, w)" for at in others)
    body = f"{branches('flag', 't = Relu(x)', 'e = Neg(x)')} {products} q = MatMul(x, w)"
    outputs = ", ".join(f"p{at}" for at in others)
    analysis = infer(f"(float[N] x, float[4] w, bool flag, {inputs}) => (y, q, {outputs})", body)
    assert shape(analysis, "If_0/then_branch/t") == ["4"]
