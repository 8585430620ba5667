import numpy as np
import pytest

import symshape

COMBINERS = ("Update", "Add", "Sub", "Mul", "Div", "Min", "Max")


def apply(op_type, *operands, dims=None, **attributes):
    """Each operand is an array, or (dtype, shape) for an input. Gives the analysis and each output's entry."""
    g = symshape.GraphBuilder(dims=dims)
    inputs = [g.input(f"x{at}", *each) if isinstance(each, tuple) else each for at, each in enumerate(operands)]
    outputs = g.op(op_type, *inputs, **attributes)
    analysis = symshape.infer(g)
    values = analysis.to_dict()["values"]
    return analysis, [values[each.name] for each in (outputs if isinstance(outputs, tuple) else [outputs])]


def shapes(entries):
    return [entry["shape"] for entry in entries]


@pytest.mark.parametrize(
    ("shape", "expected", "most"),
    [(["A", 3], ["2", "n"], "3*A"), ([], ["0", "n"], "1"), ([4, 0], ["2", "0"], None)],
)
def test_nonzero_is_bounded_by_the_size(shape, expected, most):
    analysis, entries = apply("NonZero", ("float32", shape))
    assert shapes(entries) == [expected]
    assert analysis.to_dict()["symbols"].get("n", {}).get("upper") == most


def test_nonzero_folds_a_constant_and_counts_nan_but_not_negative_zero():
    _, (entry,) = apply("NonZero", np.float32([[0, np.nan, -0.0], [2, 0, 3]]))
    assert (entry["shape"], entry["data"]) == (["2", "3"], ["0", "1", "1", "1", "0", "2"])


def test_nonzero_counts_a_constant_too_large_to_keep():
    assert shapes(apply("NonZero", np.eye(40, dtype=np.float32))[1]) == [["2", "40"]]


def test_nonzero_in_int32_requires_the_coordinates_to_fit():
    analysis, (entry,) = apply("NonZero", ("bool", ["A"]), output_type="int32")
    assert (entry["dtype"], analysis.interval("A")) == ("int32", (0, 2**31))
    with pytest.raises(symshape.ShapeError, match=r"(?s)NonZero_0.*output_type"):
        apply("NonZero", ("bool", ["A"]), output_type="float32")


@pytest.mark.parametrize(
    ("shape", "attributes", "expected", "bounds"),
    [
        (["A", "C"], {}, [["u"], ["A", "C"], ["u"]], "min(A*C, 1) <= u <= A*C"),
        (["A", "C"], {"axis": 1000}, [["u"], ["A", "C"], ["u"]], "min(A*C, 1) <= u <= A*C"),
        (["A", "C"], {"axis": -1}, [["A", "u"], ["C"], ["u"]], "min(C, 1) <= u <= C"),
        (["A"], {"allow_empty": 0}, [["u"], ["A"], ["u"]], "1 <= u <= A"),
        ([], {}, [["1"], [], ["1"]], None),
        ([3, 0], {"axis": 0}, [["1", "0"], ["3"], ["1"]], None),
        ([0, 3], {"axis": 0}, [["0", "3"], ["0"], ["0"]], None),
        (None, {}, [["u"], None, ["u"]], "u >= 0"),
    ],
)
def test_unique_consecutive_shares_one_count(shape, attributes, expected, bounds):
    analysis, entries = apply("UniqueConsecutive", ("complex64", shape), return_idx=1, return_counts=1, **attributes)
    assert shapes(entries) == expected
    assert [entry["dtype"] for entry in entries] == ["complex64", "int64", "int64"]
    assert bounds is None or analysis.decide(bounds)


def test_an_output_that_is_switched_off_is_empty():
    assert shapes(apply("UniqueConsecutive", ("int8", ["A"]))[1]) == [["u"], ["0"], ["0"]]


@pytest.mark.parametrize(("shape", "axis", "message"), [(["A", 2], 2, r"\[-2, 1\]"), ([], 0, "scalar has no axis")])
def test_a_bad_axis_gives_the_range(shape, axis, message):
    with pytest.raises(symshape.ShapeError, match=message):
        apply("UniqueConsecutive", ("int8", shape), axis=axis)


def test_unique_consecutive_folds_a_constant():
    _, entries = apply("UniqueConsecutive", [[1, 1, 2], [3, 3, 4]], axis=1, return_idx=1, return_counts=1)
    assert [entry["data"] for entry in entries] == [["1", "2", "3", "4"], ["0", "0", "1"], ["2", "1"]]
    assert shapes(apply("UniqueConsecutive", np.float32([np.nan, np.nan, 0, -0.0]))[1])[0] == ["3"]


def test_the_counts_sum_to_the_length():
    g = symshape.GraphBuilder()
    _, _, counts = g.op("UniqueConsecutive", g.input("x", "float32", ["A", 2]), return_counts=1)
    assert str(g.op("ConstantOfShape", g.op("ReduceSum", counts)).shape) == "(2*A,)"


@pytest.mark.parametrize("combiner", COMBINERS)
def test_scatter_requires_whole_slices(combiner):
    operands = ("float32", ["A", "C", 3]), ("int64", ["K", 2]), ("float32", ["P", "Q", 2, 3])
    analysis, entries = apply(f"Scatter{combiner}", *operands, axis=1)
    assert shapes(entries) == [["A", "C", "3"]]
    assert analysis.decide("P == A and Q == K")
    with pytest.raises(symshape.ShapeError, match="updates must have the shape"):
        apply(f"Scatter{combiner}", *operands, 2)


@pytest.mark.parametrize("combiner", COMBINERS)
def test_scatter_elements_requires_indices_within_the_other_axes(combiner):
    operands = ("int32", ["A", "C"]), ("int32", ["P", "Q"]), ("int32", ["P", "R"])
    analysis, entries = apply(f"ScatterElements{combiner}", *operands, -1)
    assert shapes(entries) == [["A", "C"]]
    assert (analysis.decide("P <= A and Q == R"), analysis.decide("Q <= C")) == (True, None)


@pytest.mark.parametrize("form", ["", "Elements"])
@pytest.mark.parametrize(("combiner", "last"), list(zip(COMBINERS, (3, -12, -22, -102, -2, -17, 3), strict=True)))
def test_scatter_folds_duplicates_in_order(form, combiner, last):
    _, (entry,) = apply(f"Scatter{form}{combiner}", [5, -17], [1, -1], [2, 3])
    assert entry["data"] == ["5", str(last)]


def test_a_constant_index_out_of_range_is_an_error():
    with pytest.raises(symshape.ShapeError, match="within the axis"):
        apply("ScatterUpdate", [5, 6], [2], [1])


@pytest.mark.parametrize(
    ("shape", "attributes", "data"),
    [(["A", 2, "C"], {}, ["A", "2", "C"]), (["A", 2, "C"], {"start": -2, "end": 9}, ["2", "C"]), ([], {}, None)],
)
def test_shape_holds_the_dims(shape, attributes, data):
    _, (entry,) = apply("Shape", ("string", shape), **attributes)
    assert (entry["dtype"], entry["shape"], entry.get("data")) == ("int64", [str(len(data or ()))], data)
