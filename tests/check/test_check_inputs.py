import numpy as np
import pytest

import symshape
from tests.texts import parsed


def infer(text, **options):
    return symshape.infer(parsed(text), **options)


NONZERO = "g (float[B, S] x) => (idx) { idx = NonZero(x) }"
X = np.float32([[1, 0, 1], [1, 1, 0]])
ROWS = """g (float[B, S] x, int64 trips) => (last, stack) {
    last, stack = Loop(trips, "", x) <body = b (int64 i, bool go, float[?, ?] s) => (on, t, each) {
        on = Identity(go)
        row = Gather(x, i)
        hits = NonZero(row)
        t = Concat<axis=0>(s, x)
        each = Shape(hits)
    }>
}"""
BOTH = pytest.mark.parametrize("runtime", ["numpy", "onnxruntime"])


@BOTH
def test_a_data_symbol_is_bound_where_it_is_born(runtime):
    check = infer(NONZERO).check({"x": X}, runtime=runtime)
    assert (check.ok, check.sizes, check.violations) == (True, {"B": 2, "S": 3, "n": 4}, [])


def test_plain_lists_take_the_declared_dtype():
    assert infer(NONZERO).check({"x": [[1, 0]]}).ok


@BOTH
@pytest.mark.parametrize("trips", [0, 2])
def test_a_symbol_born_in_a_loop_is_bound_again_in_each_iteration(runtime, trips):
    check = infer(ROWS).check({"x": [[1, 0, 0], [1, 1, 1]], "trips": trips}, runtime=runtime)
    assert (check.ok, check.unchecked) == (True, 0)


def test_a_symbol_born_in_a_function_is_bound_there():
    analysis = infer("""g (float[B, S] x) => (y) { y = my.Both(x) } <domain: "my", opset_import: ["": 18]>
        Both (a) => (c) { m = NonZero(a)\n e = Exp(a)\n k = NonZero(e)\n c = Concat<axis=1>(m, k) }""")
    check = analysis.check({"x": X})
    assert (check.ok, check.unchecked, sorted(check.sizes.values())) == (True, 0, [2, 3, 4, 6])


def test_each_runtime_is_held_to_its_own_reading_of_the_spec():
    analysis = infer("g (float x) => (idx) { idx = NonZero(x) }")
    assert all(analysis.check({"x": 1}, runtime=runtime).ok for runtime in ("numpy", "onnxruntime"))


@pytest.mark.parametrize(
    ("options", "x", "claim"),
    [
        ({"dims": {"B": (4, 8)}}, X, "B >= 4"),
        ({"dims": {"n": 3}}, X, "n == 3"),
        ({"assume": ["n <= 3"]}, X, "n <= 3"),
        ({}, X[0], "input 'x' is float32[B, S]"),
        ({}, X.astype(np.int8), "input 'x' is float32[B, S]"),
        ({"shapes": {"x": ["N", "N"]}}, X, "input 'x' is float32[N, N]"),
    ],
)
def test_inputs_outside_the_analysis_break_an_assumption_and_nothing_else(options, x, claim):
    check = infer(NONZERO, **options).check({"x": x})
    assert not check.ok
    assert [(violation.kind, violation.claim) for violation in check.violations] == [("assumption", claim)]


@BOTH
def test_a_run_that_fails_names_its_node_and_the_requirement_that_foretold_it(runtime):
    analysis = infer("g (float[B, S] x) => (y) { [square] y = MatMul(x, x) }")
    check = analysis.check({"x": X}, runtime=runtime)
    assert (check.ok, check.error.node, check.error.operator) == (False, "square", "MatMul")
    assert [(violation.kind, violation.node) for violation in check.violations] == [("requirement", "square")]


def test_an_operator_with_no_kernel_is_never_a_pass():
    check = infer("g (float[B, S] x) => (y) { y = my.Mystery(x) }").check({"x": X})
    assert not check.ok
    assert "my.Mystery 'Mystery_0' has no kernel" in str(check)


@pytest.mark.parametrize(
    ("inputs", "runtime", "message"),
    [
        ({}, None, "no value was given for the input 'x'"),
        ({"X": X}, None, "did you mean 'x'"),
        ({"x": [[1], [1, 2]]}, None, "not usable"),
        (X, None, "got a ndarray"),
        ({"x": X}, "nunpy", "did you mean 'numpy'"),
    ],
)
def test_bad_arguments_are_named(inputs, runtime, message):
    with pytest.raises(symshape.SymshapeError, match=message):
        infer(NONZERO).check(inputs, runtime=runtime)
