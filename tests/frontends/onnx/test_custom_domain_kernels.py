import numpy as np
import pytest

from symshape.frontends.onnx.runtimes.kernels import own_kernel
from symshape.runtime.interface import UndefinedError


def run(op_type, *arrays, **attributes):
    return own_kernel("symshape", op_type, 1, attributes, 1)(*map(np.asarray, arrays))


@pytest.mark.parametrize(
    ("x", "expected"),
    [
        ([[0, 3], [4, 0]], [[0, 1], [1, 0]]),
        ([np.nan, -0.0, 1], [[0, 2]]),
        (np.array(["", "a"], object), [[1]]),
        (np.zeros((3, 0)), np.zeros((2, 0))),
        (5, np.zeros((0, 1))),
        (0, np.zeros((0, 0))),
    ],
)
@pytest.mark.parametrize("output_type", ["int64", "int32"])
def test_nonzero_gives_coordinates_in_row_major_order(x, expected, output_type):
    result = run("NonZero", x, output_type=output_type)
    np.testing.assert_array_equal(result, np.asarray(expected, output_type), strict=True)


@pytest.mark.parametrize(
    ("x", "axis", "values", "idx", "counts"),
    [
        ([[1, 1], [2, 1]], 1000, [1, 2, 1], [[0, 0], [1, 2]], [2, 1, 1]),
        ([[1, 1, 2], [3, 3, 3]], -1, [[1, 2], [3, 3]], [0, 0, 1], [2, 1]),
        ([np.nan, np.nan, 1, 1], None, [np.nan, np.nan, 1], [0, 1, 2, 2], [1, 1, 2]),
        (7, None, [7], 0, [1]),
        (np.zeros((3, 0)), 0, np.zeros((1, 0)), [0, 0, 0], [3]),
        (np.zeros((3, 0)), None, [], np.zeros((3, 0)), []),
    ],
)
def test_unique_consecutive_groups_neighbours(x, axis, values, idx, counts):
    results = run("UniqueConsecutive", x, axis=axis, return_idx=1, return_counts=1)
    expected = np.asarray(values, np.asarray(x).dtype), np.asarray(idx, np.int64), np.asarray(counts, np.int64)
    for result, wanted in zip(results, expected, strict=True):
        np.testing.assert_array_equal(result, wanted, strict=True)


def test_unique_consecutive_outputs_that_are_switched_off_are_empty():
    assert [result.shape for result in run("UniqueConsecutive", [1, 1, 2])] == [(2,), (0,), (0,)]


@pytest.mark.parametrize("axis", [None, 0, 1, -1])
def test_unique_consecutive_agrees_with_torch(axis):
    torch = pytest.importorskip("torch")
    rng = np.random.default_rng(0)
    for _ in range(30):
        x = rng.integers(0, 2, rng.integers(1, 4, 3))
        theirs = torch.unique_consecutive(torch.tensor(x), return_inverse=True, return_counts=True, dim=axis)
        ours = run("UniqueConsecutive", x, axis=axis, return_idx=1, return_counts=1)
        assert [result.tolist() for result in ours] == [result.tolist() for result in theirs]


@pytest.mark.parametrize("form", ["Scatter", "ScatterElements"])
@pytest.mark.parametrize(
    ("combiner", "expected"),
    [("Update", 3), ("Add", -20), ("Sub", -30), ("Mul", -150), ("Div", -4), ("Min", -25), ("Max", 3)],
)
def test_scatter_combines_duplicates_in_order(form, combiner, expected):
    assert run(form + combiner, [9, -25], [1, -1], [2, 3]).tolist() == [9, expected]


def test_scatter_writes_whole_slices_along_an_axis_given_as_an_input():
    result = run("ScatterUpdate", np.zeros((2, 3), int), [[2]], [[[5]], [[6]]], 1)
    assert result.tolist() == [[0, 0, 5], [0, 0, 6]]


def test_scatter_elements_does_not_broadcast():
    assert run("ScatterElementsAdd", np.zeros((2, 2), int), [[1]], [[5]]).tolist() == [[0, 0], [5, 0]]


def test_shape_slices_as_python_does():
    assert run("Shape", np.zeros((2, 3, 4)), start=-2, end=99).tolist() == [3, 4]
    assert run("Shape", 1.0).shape == (0,)


@pytest.mark.parametrize(
    ("op_type", "arrays", "attributes", "reason"),
    [
        ("NonZero", [[1]], {"output_type": "int8"}, "output_type"),
        ("UniqueConsecutive", [[1]], {"axis": 1}, r"outside \[-1, 0\]"),
        ("UniqueConsecutive", [[]], {"allow_empty": 0}, "empty"),
        ("ScatterAdd", [[[1, 2]], [0], [[1]]], {}, "updates should have"),
        ("ScatterAdd", [[1, 2], [2], [1]], {}, "index 2 is outside"),
        ("ScatterAdd", [[1, 2], [0], [1.0]], {}, "dtype"),
        ("ScatterDiv", [[1, 2], [0], [0]], {}, "by zero"),
        ("ScatterElementsAdd", [[[1]], [0], [1]], {}, "rank"),
        ("ScatterElementsAdd", [[1], [0], [1, 1]], {}, r"updates should have the shape \[1\]"),
        ("ScatterElementsAdd", [[[1]], [[0, 0]], [[1, 1]]], {}, "larger than data"),
    ],
)
def test_a_broken_constraint_is_refused(op_type, arrays, attributes, reason):
    with pytest.raises((ValueError, UndefinedError), match=reason):
        run(op_type, *arrays, **attributes)
