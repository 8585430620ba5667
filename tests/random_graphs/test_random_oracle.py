"""The oracle catches each kind of wrong report, and the reducer keeps the fault while it cuts the graph."""

import copy
from functools import partial
from types import SimpleNamespace

import numpy as np
import onnx.parser
import pytest

import symshape
from tests.random_graphs.executor import Frame
from tests.random_graphs.oracle import ElementRange, Oracle
from tests.random_graphs.reducer import describe, reduce_case
from tests.random_graphs.trial import Case, element_ranges, examine

MODEL = onnx.parser.parse_model("""
    <ir_version: 10, opset_import: ["": 18]>
    g (float[A] x, float[B] y) => (int64[?, ?] found, int64[?] size, int64[?, ?] twice) {
        sum = Add(x, y)
        found = NonZero(sum)
        size = Shape(x)
        flipped = Neg(x)
        twice = Concat<axis = 1>(found, found)
    }
""")
INPUT_SETS = [{"x": np.ones(a, np.float32), "y": np.ones(b, np.float32)} for a, b in [(3, 3), (0, 1), (1, 4), (2, 3)]]
REPORT = {
    "symbols": {
        "A": {"kind": "input", "lower": "0"},
        "B": {"kind": "input", "lower": "0"},
        "n": {"kind": "data", "lower": "0", "upper": "max(A, B)"},
    },
    "assumes": [],
    "requires": [{"condition": "A == B or A == 1 or B == 1"}],
    "facts": [],
    "values": {
        "x": {"dtype": "float32", "shape": ["A"]},
        "y": {"dtype": "float32", "shape": ["B"]},
        "sum": {"dtype": "float32", "shape": ["B if A == 1 else A"]},
        "size": {"dtype": "int64", "shape": ["1"], "data": ["A"]},
        "flipped": {"dtype": "float32", "shape": ["A"]},
        "twice": {"dtype": "int64", "shape": ["1", "2*n"]},
    },
}


def reporting(*edit):
    """A stand-in for `infer` whose report has the value `edit[-1]` under the keys `edit[:-1]`."""
    report = entry = copy.deepcopy(REPORT)
    for key in edit[:-2]:
        entry = entry[key]
    if edit:
        entry[edit[-2]] = edit[-1]
    return lambda model: SimpleNamespace(to_dict=lambda: report)


def test_a_true_report_has_no_finding():
    outcome = examine(Case(MODEL, INPUT_SETS), reporting())
    assert not outcome.findings
    assert outcome.tally == {"runs that succeed": 3, "failures foreseen": 1, "exact": 3, "related": 1, "unknown": 1}


@pytest.mark.parametrize(
    ("kind", "edit"),
    [
        ("shape", ("values", "sum", "shape", ["max(A, B)"])),
        ("shape", ("values", "flipped", "shape", ["A + 1"])),
        ("shape", ("values", "flipped", "shape", ["A", "1"])),
        ("shape", ("values", "twice", "shape", ["1", "4*n"])),
        ("dtype", ("values", "size", "dtype", "int32")),
        ("data", ("values", "size", "data", ["B"])),
        ("bound", ("values", "sum", "max_shape", [3])),
        ("bound", ("symbols", "n", "upper", "A")),
        ("bound", ("symbols", "n", "lower", "1")),
        ("fact", ("facts", [{"condition": "n <= 3"}])),
        ("requirement", ("requires", [{"condition": "A == B"}])),
        ("unexplained", ("values", "flipped", "shape", None)),
        ("undeclared", ("facts", [{"condition": "m >= 0"}])),
    ],
)
def test_a_planted_fault_is_found(kind, edit):
    assert {finding.kind for finding in examine(Case(MODEL, INPUT_SETS), reporting(*edit)).findings} == {kind}


def test_a_missing_requirement_costs_precision():
    assert examine(Case(MODEL, INPUT_SETS), reporting("requires", [])).tally["failures not foreseen"] == 1


def test_refusing_a_model_that_runs_is_a_finding():
    def refuse(model):
        raise symshape.ShapeError("cannot run")

    assert [finding.kind for finding in examine(Case(MODEL, INPUT_SETS), refuse).findings] == ["refusal"] * 3


def test_the_reducer_keeps_only_the_faulty_node():
    case, infer = Case(MODEL, INPUT_SETS), reporting("values", "sum", "shape", ["max(A, B)"])
    reduced, finding = reduce_case(case, examine(case, infer).findings[0], partial(examine, infer=infer))
    assert [node.op_type for node in reduced.model.graph.node] == ["Add"]
    assert "sum = Add (x, y)" in describe(reduced, finding)


@pytest.mark.parametrize(
    ("claim", "holds"),
    [
        (ElementRange("-1", "A", True, "2"), True),
        (ElementRange("0", None), False),
        (ElementRange(None, "A - 1"), False),
        (ElementRange("-2", "A", attained=True), False),
        (ElementRange(None, None, repeats="1"), False),
    ],
)
def test_a_range_is_held_against_every_element_but_nan(claim, holds):
    verdict = Oracle(REPORT, {"x": claim}).judge(Frame({"x": np.float32([-1, np.nan, 4, 4])}))
    assert [violation.kind for violation in verdict.violations] == ([] if holds else ["range"])


def test_the_ranges_of_an_analysis_reach_the_oracle():
    assert element_ranges(symshape.infer(MODEL))["found"].low == "0"
