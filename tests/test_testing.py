import numpy as np
import onnx
import pytest
from hypothesis import find, given, settings

import symshape
from symshape import testing

QUICK = settings(max_examples=25, deadline=None, derandomize=True, database=None)
MODEL = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 18]>
g (int64[B, S] ids, bool[B, T] mask, float[5, 2] table) => (rows, kept) <int64[2] fours = {-1, 4}> {
    rows = Gather(table, ids)
    kept = Where(mask, ids, ids)
    folded = Reshape(ids, fours)
}""")
ANALYSIS = symshape.infer(MODEL, dims={"B": (1, 3)}, assume=["S == T"])


@QUICK
@given(testing.sizes(ANALYSIS))
def test_drawn_sizes_are_admitted(sizes):
    assert ANALYSIS.concretize(sizes)["folded"] == (sizes["B"] * sizes["S"] // 4, 4)


@QUICK
@given(testing.inputs(ANALYSIS))
def test_drawn_inputs_run(inputs):
    testing.assert_sound(ANALYSIS, inputs)


@pytest.mark.parametrize(
    "wanted",
    [
        lambda inputs: inputs["mask"].all(),
        lambda inputs: not inputs["mask"].any(),
        lambda inputs: inputs["ids"].max() == 4,
    ],
)
def test_drawn_inputs_reach_the_extremes(wanted):
    search = settings(QUICK, max_examples=200, phases=["generate"])
    assert wanted(find(testing.inputs(ANALYSIS), lambda x: x["ids"].size > 7 and wanted(x), settings=search))


def test_sequences_optionals_strings_and_narrow_floats_are_made():
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 18]>
    g (seq(float[?, 2]) items, optional(float[N]) maybe, string[N] words, bfloat16[N] half)
    => (joined, has, same, wide) {
        joined = ConcatFromSequence<axis=0>(items)
        has = OptionalHasElement(maybe)
        same = Identity(words)
        wide = Cast<to=1>(half)
    }""")
    testing.assert_sound(model, runs=10)


def test_the_assertion_says_what_went_wrong():
    inputs = {"ids": np.full((1, 4), 5), "mask": np.ones((1, 4), bool), "table": np.ones((5, 2), np.float32)}
    with pytest.raises(AssertionError, match="Gather 'Gather_0' refused its inputs: index 5"):
        testing.assert_sound(ANALYSIS, inputs)


@pytest.mark.parametrize(
    ("operator", "inputs", "attributes"),
    [
        ("NonZero", [["A", "B"]], {"output_type": "int32"}),
        ("UniqueConsecutive", [["A", "B"]], {"return_idx": 1, "return_counts": 1}),
        ("UniqueConsecutive", [["A", "B"]], {"axis": 1, "return_idx": 1, "allow_empty": 0}),
        ("ScatterAdd", [["A", "B"], ["K"], ["C", "D"]], {"axis": 1}),
        ("ScatterElementsMax", [["A", "B"], ["C", "D"], ["E", "F"]], {"axis": -1}),
    ],
)
def test_the_rules_of_our_own_domain_agree_with_their_kernels(operator, inputs, attributes):
    g = symshape.GraphBuilder()
    operands = [g.input(f"in{at}", "int64", shape) for at, shape in enumerate(inputs)]
    g.op(operator, *operands, domain="symshape", **attributes)
    testing.assert_sound(g)
