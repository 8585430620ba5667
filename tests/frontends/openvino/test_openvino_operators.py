import itertools
import random

import pytest

import symshape
from tests.frontends.openvino.ir_text import Net, check_at, dynamic_dims, shape_text
from tests.frontends.openvino.operator_cases import CASES, NUMPY, case, length_of, ones, size_of, window
from tests.texts import conditions


@pytest.mark.parametrize("name", CASES)
def test_shapes(name, tmp_path):
    analysis = CASES[name].infer(tmp_path)
    assert [shape_text(analysis, output) for output in CASES[name].outputs] == CASES[name].shapes
    assert not analysis.to_dict()["notes"]


def sizes_to_try(count):
    """All ones, then a few mixed ones, then each dim empty in turn. A run that fails costs a compilation."""
    mixed = list(itertools.product((1, 2, 3, 4, 7), repeat=count))
    empty = [tuple(2 * (axis != at) for axis in range(count)) for at in range(min(count, 2))]
    return dict.fromkeys([(1,) * count, (2,) * count, *random.Random(0).sample(mixed, min(len(mixed), 3)), *empty])


@pytest.mark.parametrize("name", CASES)
def test_openvino_bears_out_every_claim(name, tmp_path):
    """Sizes that break a requirement are tried too: if OpenVINO runs them, it was no requirement."""
    pytest.importorskip("openvino")
    analysis = CASES[name].infer(tmp_path)
    compared = 0
    for sizes in sizes_to_try(len(dynamic_dims(analysis))):
        check = check_at(analysis, sizes)
        if check.error is None and all(violation.kind != "assumption" for violation in check.violations):
            assert check.ok, str(check)
            compared += 1
    assert compared, check.error


def quotient(dividend, python):
    return case("Divide", dividend, [2], m_pythondiv=python, gives="1", **NUMPY)


@pytest.mark.parametrize(
    ("node", "elements"),
    [
        (quotient([-7], True), ["-4"]),
        (quotient([-7], False), ["-3"]),
        (quotient(size_of("?"), True), ["x_0//2"]),
        (case("FloorMod", [-7], [2]), ["1"]),
        (case("Mod", [-7], [2]), ["-1"]),
        (case("Clamp", [0, 3], min=0.5, max=2.5), ["1", "2"]),
        (case("NotEqual", [1, 2], 2), ["1", "0"]),
        (CASES["scatter nd into a shape"], ["x_0", "x_1 - 3"]),
        (CASES["scatter elements sum"], ["8", "6", "17"]),
        (CASES["running sum"], ["x_1", "0"]),
    ],
)
def test_elements_are_followed(node, elements, tmp_path):
    assert node.infer(tmp_path).to_dict()["values"]["out"]["data"] == elements


@pytest.mark.parametrize(
    ("node", "requires", "assumes"),
    [
        (CASES["gather"], [], ["x_0 >= 1 or y_0 == 0"]),
        (CASES["squeeze"], [], ["x_1 == 1"]),
        (CASES["conv, valid"], ["x_2 >= 2"], []),
        (CASES["conv"], ["x_2 >= 2"], []),
        (CASES["split"], ["x_1 % 2 == 0"], []),
        (CASES["split with a rest"], [], ["x_0 >= 2"]),
        (CASES["pad symmetric"], ["x_1 >= 2"], []),
        (CASES["falling range"], [], ["x_0 >= 2"]),
        (CASES["resize by 0.7"], [], ["x_2 <= 95000"]),
        (CASES["reshape copies"], [], []),
        (case("Add", "i64:?,2", "i64:?,2"), [], ["y_0 == x_0"]),
    ],
)
def test_only_what_openvino_refuses_is_a_requirement(node, requires, assumes, tmp_path):
    analysis = node.infer(tmp_path)
    assert (conditions(analysis, "requires"), conditions(analysis, "assumes")) == (requires, assumes)


@pytest.mark.parametrize(
    ("node", "shape"),
    [
        (case("Add", "i64:?,2", "i64:?,2"), "y_0 if x_0 == 1 else x_0, 2"),
        (CASES["squeeze"], None),
        (CASES["range"], "range"),
        (CASES["resize by 0.7"], "1, 1, interpolate_2"),
    ],
)
def test_strict_assumes_nothing(node, shape, tmp_path):
    analysis = node.infer(tmp_path, strict=True)
    assert (shape_text(analysis, "out"), conditions(analysis, "assumes")) == (shape, [])


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (case("NonZero-3", "?", output_type="f32"), "'i32' or 'i64'"),
        (case("ScatterUpdate-3", "4,2", [0], "1,3", 0), "updates must have the shape"),
        (case("ScatterElementsUpdate-12", "4", [0], "1", 0, reduction="median"), "must be one of"),
        (case("Convolution", "1,2,5", ones(1, 3, 1), **window()), "channels"),
        (case("Broadcast-3", "3", [1], mode="numpy"), "broadcast"),
        (case("Range-4", 0, length_of("?"), 0, output_type="i64"), "step cannot be 0"),
    ],
)
def test_a_node_that_cannot_run_is_an_error(node, message, tmp_path):
    with pytest.raises(symshape.ShapeError, match=message):
        node.infer(tmp_path)


def test_a_quotient_that_is_negative_covers_both_roundings(tmp_path):
    half = ("Negative", ("Divide", ("Subtract", [-1], size_of("1..9")), [2]))
    analysis = case("Broadcast-3", 0.0, half).infer(tmp_path, dims={"x_0": 2})
    assert analysis.interval(analysis.shape("out")[0]) == (1, 2)


@pytest.mark.parametrize(
    ("kind", "operands", "attributes"),
    [
        ("Gather-8", [[0, 0], 2], {}),
        ("GatherElements-6", [[[[0]]]], {"axis": 2}),
        ("StridedSlice", [[0, 0, 0], [1, 1, 1]], {"shrink_axis_mask": [0, 0, 1]}),
        ("AdaptiveAvgPool-8", [[4]], {}),
        ("Convolution", [ones(1, 1, 1)], {"pads_begin": [2], "pads_end": [2]}),
    ],
)
@pytest.mark.parametrize("length", ["?", "1..9"])
def test_equal_nodes_give_equal_elements_only_if_openvino_cannot_skip_them(
    kind, operands, attributes, length, tmp_path
):
    net = Net()
    x = net.input("x", f"1,1,{length}")
    found = [net.op("NonZero-3", net.op(kind, x, *operands, **attributes), name=name) for name in "ab"]
    analysis = symshape.infer(net.save(tmp_path, *found), strict=True)
    assert (analysis.shape("a") == analysis.shape("b")) == (length != "?")


def test_a_mask_and_its_opposite_count_to_the_whole(tmp_path):
    net = Net()
    x = net.input("x", "1..8,1..16")
    kept, dropped = (net.op(relation, x, 0.0) for relation in ("Equal", "NotEqual"))
    both = net.op("Concat", net.op("NonZero-3", kept), net.op("NonZero-3", dropped), axis=1, name="both")
    assert symshape.infer(net.save(tmp_path, both)).max_shape("both") == (2, 128)
