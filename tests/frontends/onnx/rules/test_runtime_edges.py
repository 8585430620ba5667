"""Where onnxruntime and the spec disagree, the shape is the spec's, with a warning, and the other is at hand."""

import numpy as np
import pytest

from symshape.frontends.onnx.runtimes.numpy_runtime import NumpyRuntime
from symshape.frontends.onnx.runtimes.ort_session import Session
from tests.frontends.onnx.rules.one_node import Node, floats, ints, report_for
from tests.texts import model

LARGEST = 2**63 - 1
EDGES = [
    (Node("NonZero", np.float32(1)), (0, 1), (1, 1)),
    (Node("Slice", "[5]", ints(-1), ints(LARGEST), ints(0), ints(-1)), (0,), (5,)),
    (Node("MaxPool", "[1,1,6]", kernel_shape=[3], strides=[2], auto_pad="VALID", ceil_mode=1), (1, 1, 2), (1, 1, 3)),
    (Node("MaxPool", "[1,1,8]", kernel_shape=[3], dilations=[2], auto_pad="SAME_UPPER"), (1, 1, 8), (1, 1, 6)),
    (Node("ConvTranspose", "[1,1,4] [1,1,1]", strides=[3], auto_pad="SAME_UPPER"), (1, 1, 12), (1, 1, 10)),
]
AS_ONNXRUNTIME = [
    (Node("Slice", "[5]", ints(-9), ints(-LARGEST), ints(0), ints(-1)), (1,)),
    (Node("MaxPool", "[1,1,2]", kernel_shape=[3], strides=[2]), (1, 1, 1)),
    (Node("Resize", "[10] -", floats(0.7)), (7,)),
    (Node("PRelu", "[1,3] [2,3]"), (2, 3)),
    (Node("TopK", "[3]", ints(0), outputs=2), (0,)),
    (Node("STFT", "[1,8]", np.int64(2), "[4]"), (1, 3, 3, 2)),
    (Node("Resize", "[1,1,2,4] - -", ints(1, 3), axes=[2, 3], keep_aspect_ratio_policy="not_smaller"), (1, 1, 2, 3)),
]


def inferred(node, *, onnxruntime):
    report = report_for(node.model(), onnxruntime=onnxruntime)
    return tuple(map(int, report["values"]["y0"]["shape"])), [note["kind"] for note in report["notes"]]


def executed(node):
    return node.runner(node.model())(node.feeds({}))[0].shape


@pytest.mark.parametrize(("node", "by_spec", "in_onnxruntime"), EDGES, ids=str)
def test_both_shapes_are_known(node, by_spec, in_onnxruntime):
    assert inferred(node, onnxruntime=False) == (by_spec, ["warning"])
    assert inferred(node, onnxruntime=True)[0] == executed(node) == in_onnxruntime


@pytest.mark.parametrize(("node", "by_spec"), [edge[:2] for edge in EDGES[:3]], ids=str)
def test_our_kernels_follow_the_spec_where_it_is_clear(node, by_spec):
    assert NumpyRuntime(node.model()).run(node.feeds({}))["y0"].shape == by_spec


@pytest.mark.parametrize(("node", "shape"), AS_ONNXRUNTIME, ids=str)
def test_onnxruntime_is_followed_where_it_tolerates_more(node, shape):
    assert inferred(node, onnxruntime=False) == (shape, [])
    assert executed(node) == shape


def test_pieces_of_a_given_size_may_lose_their_axis():
    body = "s = SplitToSequence<keepdims = 0>(x, one) y = ConcatFromSequence<axis = 0, new_axis = 1>(s)"
    proto = model("(float[3] x) => (y) <int64 one = {1}>", body)
    assert [report_for(proto, onnxruntime=flag)["values"]["y"]["shape"] for flag in (False, True)] == [
        ["3", "1"],
        ["3"],
    ]
    assert Session(proto, {}).run({"x": np.ones(3, "float32")})[0].shape == (3,)
