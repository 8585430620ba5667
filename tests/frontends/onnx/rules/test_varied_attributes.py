"""Whatever value an attribute has, a node that onnxruntime runs gives what we say. This holds `inert.py` to account."""

import copy
import functools
import re

import numpy as np
import pytest

import symshape
from symshape.frontends.onnx.runtimes.numpy_runtime import NumpyRuntime
from tests.frontends.onnx.rules import test_microsoft_rules, test_ml_rules, test_standard_rules
from tests.frontends.onnx.rules.one_node import Fed, Node, faults, floats, ints, report_for
from tests.frontends.onnx.rules.test_attributes import onnxruntime_schemas
from tests.texts import infer

TABLE = np.array([[3, 1, 3], [0, 2, 2]])
# Constant operands, so that the elements are compared too.
FURTHER = [
    *[Node(name, TABLE) for name in ("ArgMax", "ArgMin", "Flatten", "Shape", "Transpose", "ReduceProd", "ReduceSum")],
    *[Node(name, "[2,3]") for name in ("ReduceL1", "ReduceMean", "Softmax", "Hardmax", "LpNormalization", "IsInf")],
    *[Node(name, floats(-2, 3)) for name in ("Celu", "Elu", "HardSigmoid", "LeakyRelu", "Selu", "Shrink")],
    Node("ScatterElements", TABLE, np.zeros((2, 3), "int64"), TABLE),
    Node("ReduceMax", TABLE, version=11),
    Node("Cast", floats(1.5, 300), to=7),
    Node("Clip", floats(-2, 3), version=9),
    Node("Concat", TABLE, TABLE, axis=0),
    Node("CumSum", ints(1, 2, 3), np.int64(0)),
    Node("Gather", TABLE, ints(1)),
    Node("GatherElements", TABLE, np.array([[1, 0]])),
    Node("GatherND", TABLE, np.array([[1], [0]])),
    Node("Gemm", "[2,2] [2,3]"),
    Node("Mod", ints(-3, 3), ints(2)),
    Node("Pad", floats(1, 2), pads=[1, 1], version=10),
    Node("Reshape", "[2,3]", ints(0, -1)),
    Node("ScatterND", ints(1, 2), np.array([[0]]), ints(5)),
    Node("Split", "[4,6]", outputs=2, num_outputs=2),
    Node("TopK", TABLE, ints(2), outputs=2),
    Node("Unique", TABLE, outputs=4),
    Node("NonMaxSuppression", "[1,3,4] [1,2,3]", ints(2)),
    Node("Crop", "[1,1,5,5]", border=[2, 2, 4, 4], scale=[3, 3], version=9),
    Node("com.microsoft:MaxpoolWithMask", "[1,2,5,5] i[1,2,5,5]=1", kernel_shape=[2, 2]),
    Node("com.microsoft:ConvTransposeWithDynamicPads", "[1,2,4,4] [2,3,3,3]", ints(1, 0, 0, 1)),
    Node("com.microsoft:GatherPacked", "u[4,18] l[2]", K=32, packed_type=2, output_dtype=1),
]
_TABLES = [*test_standard_rules.NODES, *test_microsoft_rules.NODES, *test_ml_rules.NODES]
NODES = [*{(node.domain, node.name): node for node in reversed(_TABLES) if not node.reference}.values(), *FURTHER]


@functools.cache
def _schemas():
    return sorted(onnxruntime_schemas(), key=lambda schema: -schema.since_version)


def attributes_of(node):
    version = node.version or (1 if node.domain else 21)
    named = (each for each in _schemas() if (each.domain, each.name) == (node.domain, node.name))
    return next((each.attributes for each in named if each.since_version <= version), {})


def values_for(attribute):
    if attribute.name == "saturate":
        return [None, 0, 1]  # With any other, onnxruntime's Cast never writes its output.
    words = re.findall(r"""['"`]([A-Za-z_]+)['"`]""", attribute.description)
    words += re.findall(r"\b[A-Z_]{4,}\b", attribute.description)
    by_type = {"INT": [0, 1, 2], "FLOAT": [-2.5], "INTS": [[2, 2]], "STRING": list(dict.fromkeys(words))[:5]}
    return [None, *by_type.get(attribute.type.name, [])]


def first_feeds_that_run(node):
    run = node.runner(node.model())
    for _, feeds in sorted(node.trials(), key=lambda trial: (0 in trial[0].values(), -len(set(trial[0].values())))):
        if run(feeds) is not None:
            return feeds
    pytest.fail(f"it never ran: {node.last_refusal}")


@pytest.mark.parametrize("node", NODES, ids=repr)
def test_no_value_of_an_attribute_makes_the_rule_wrong(node):
    attributes, feeds, found = attributes_of(node), first_feeds_that_run(node), {}
    for name, attribute in attributes.items():
        for value in (value for value in values_for(attribute) if value != node.attributes.get(name)):
            varied = copy.copy(node)
            varied.attributes = node.attributes | {name: value}
            results = varied.runner(model := varied.model())(feeds)
            if results is None:
                continue
            # An output may be switched off, and its shape may be unknown.
            report = report_for(model, onnxruntime=True)
            produced = {
                output: np.asarray(result)
                for output, result in zip(filter(None, node.outputs), results)
                if result is not None and report["values"][output]["shape"] is not None
            }
            found[name, str(value)] = faults(report, feeds, produced)
    assert {key: each for key, each in found.items() if each} == {}


WIDE = np.arange(20, dtype="float32").reshape(1, 1, 5, 4)
FLAGS = [
    (Node("ReduceSum", TABLE), "keepdims noop_with_empty_axes"),
    (Node("ReduceLogSumExp", WIDE), "keepdims noop_with_empty_axes"),
    (Node("ReduceSum", WIDE, Fed("1")), "keepdims"),
    (Node("ArgMax", TABLE, axis=1), "keepdims select_last_index"),
    (Node("AveragePool", WIDE, kernel_shape=[2, 2], strides=[2, 2], pads=[0, 1, 0, 0]), "ceil_mode count_include_pad"),
    (Node("Reshape", TABLE, ints(0, 3)), "allowzero"),
    (Node("TopK", TABLE, ints(1), outputs=2), "largest"),
    (Node("Unique", TABLE, outputs=4), "sorted"),
    (Node("AffineGrid", floats(1, 0, 0, 0, 1, 0).reshape(1, 2, 3), ints(1, 1, 2, 3)), "align_corners"),
    (Node("RotaryEmbedding", WIDE, *[WIDE[0, :, :, :2]] * 2, version=23), "interleaved"),
    (Node("Attention", *[WIDE / 20] * 3, version=23), "is_causal"),
    (Node("Trilu", TABLE), "upper"),
    (Node("HannWindow", np.int64(5)), "periodic"),
    (Node("GridSample", WIDE, floats(0.5, 0.3).reshape(1, 1, 1, 2)), "align_corners"),
    (Node("SplitToSequence", TABLE), "keepdims"),
]


@pytest.mark.parametrize(("node", "flag"), [(node, flag) for node, flags in FLAGS for flag in flags.split()], ids=str)
def test_a_flag_of_2_means_the_same_to_the_rules_the_numpy_kernels_and_onnxruntime(node, flag):
    pytest.importorskip("onnxruntime")
    varied, feeds = copy.copy(node), node.feeds({})
    varied.attributes = node.attributes | {flag: 2}
    theirs = varied.runner(model := varied.model())(feeds)
    for ours, expected in zip(NumpyRuntime(model).run(feeds).values(), theirs, strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-5, strict=True)
    assert symshape.infer(model).check(feeds).ok


def test_the_default_bounds_of_clip_catch_an_infinity():
    body = "k = Constant<value = float[1] {inf}>() clipped = Clip(k) y = Less(clipped, k)"
    assert infer("() => (y)", body, 9).to_dict()["values"]["y"].get("data", [None]) in (["1"], [None])
