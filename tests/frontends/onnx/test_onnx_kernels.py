import numpy as np
import pytest
from numpy import float32 as f32
from numpy import uint8 as u8

from symshape.frontends.onnx.runtimes.numpy_runtime import NumpyRuntime
from symshape.frontends.onnx.runtimes.ort_runtime import OnnxRuntime
from symshape.runtime.interface import RefusedError
from tests.frontends.onnx.rules.one_node import Node


def noise(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


def run(runtime, op_type, arrays, attributes, outputs=1):
    operands = [None if array is None else np.asarray(array) for array in arrays]
    return runtime(Node(op_type, *operands, outputs=outputs, version=20, **attributes).model()).run({}).values()


IMAGE = noise(2, 4, 7, 6)
POOL = {"kernel_shape": [3, 2], "strides": [2, 2], "pads": [1, 1, 1, 0], "ceil_mode": 1}
QUANTIZED = [u8(IMAGE > 0), f32(0.5), u8(1), u8(noise(2, 4, 2, 2) > 0), f32(0.5), u8(0), f32(0.25), u8(99)]
AGREEING = [
    ("Conv", [IMAGE, noise(6, 2, 3, 2), noise(6)], {"group": 2, "strides": [2, 1], "dilations": [1, 2]}, 1),
    ("Conv", [IMAGE, noise(4, 1, 2, 2)], {"group": 4, "strides": [2, 3], "auto_pad": "SAME_LOWER"}, 1),
    ("ConvTranspose", [IMAGE, noise(4, 3, 3, 3)], {"group": 2, "strides": [2, 2], "output_padding": [1, 0]}, 1),
    ("ConvTranspose", [IMAGE, noise(4, 1, 3, 3)], {"strides": [2, 2], "auto_pad": "SAME_UPPER"}, 1),
    ("QLinearConv", QUANTIZED, {"pads": [1, 0, 0, 1]}, 1),
    ("MaxPool", [IMAGE], POOL, 2),
    ("MaxPool", [noise(1, 1, 2)], {"kernel_shape": [3], "strides": [2]}, 1),
    ("AveragePool", [IMAGE], POOL, 1),
    ("LpPool", [IMAGE], POOL, 1),
    ("GlobalAveragePool", [IMAGE], {}, 1),
    ("Resize", [noise(1, 10), None, f32([1, 0.7])], {}, 1),
    ("Resize", [IMAGE, None, None, [2, 4, 3, 11]], {"mode": "linear"}, 1),
    ("Resize", [IMAGE, None, f32([1, 1, 2, 1.5])], {"mode": "cubic"}, 1),
    ("LSTM", [noise(3, 2, 4), noise(2, 8, 4), noise(2, 8, 2)], {"hidden_size": 2, "direction": "bidirectional"}, 3),
    ("GRU", [noise(3, 2, 4), noise(1, 6, 4), noise(1, 6, 2), None, np.int32([1, 3])], {"hidden_size": 2}, 2),
    ("RNN", [noise(3, 2, 4), noise(1, 2, 4), noise(1, 2, 2)], {"hidden_size": 2, "activations": ["Softsign"]}, 2),
    ("STFT", [noise(2, 20), 3, noise(8)], {}, 1),
    ("TopK", [IMAGE, [0]], {}, 2),
    ("TopK", [f32([1, 2, 2, 0]), [3]], {}, 2),
    ("Unique", [[3, 1, 3, 2]], {"sorted": 0}, 4),
    ("GatherND", [IMAGE, [[[1, -1]], [[0, 2]]]], {"batch_dims": 1}, 1),
    ("ScatterND", [noise(3, 2), [[1], [1]], noise(2, 2)], {"reduction": "add"}, 1),
    ("Compress", [IMAGE, [True, False, True]], {"axis": -1}, 1),
    ("OneHot", [[0, -1, 5], 3, f32([0, 1])], {"axis": 0}, 1),
    ("NonMaxSuppression", [noise(2, 9, 4), noise(2, 3, 9), [4], f32([0.1]), f32([0])], {}, 1),
    ("Pad", [IMAGE, [2, -1, -2, 1], None, [2, 3]], {"mode": "reflect"}, 1),
    ("Pad", [noise(2, 3), [1, -1, 0, 2], f32(7)], {}, 1),
    ("Slice", [noise(5), [-9], [-9], [0], [-1]], {}, 1),
    ("Split", [noise(2)], {"num_outputs": 3}, 3),
    ("Flatten", [noise(2, 0, 3)], {"axis": 2}, 1),
    ("Range", [7, -2, -4], {}, 1),
    ("Div", [[-7, 7], [2, -2]], {}, 1),
    ("Clip", [f32([-np.inf, np.nan, 1, np.inf]), f32(0)], {}, 1),
    ("Clip", [f32([-5, 5]), f32(np.nan), f32(2)], {}, 1),
    ("Mul", [[2**62, -3], [6, 2**63 - 1]], {}, 1),
    ("CumSum", [IMAGE, -1], {"exclusive": 1, "reverse": 1}, 1),
    ("Trilu", [IMAGE, -1], {"upper": 0}, 1),
    ("DepthToSpace", [noise(1, 8, 2, 3)], {"blocksize": 2, "mode": "CRD"}, 1),
    ("Resize", [noise(1, 4), None, f32([1, 1.1])], {"nearest_mode": "floor"}, 1),
    ("Gelu", [IMAGE], {}, 1),
    ("StringNormalizer", [np.array([["a b", "", "A"]], object)], {"stopwords": ["a"], "locale": "C"}, 1),
    ("LogSoftmax", [IMAGE], {"axis": 1}, 1),
    ("Gemm", [noise(3, 2), noise(4, 3), noise(4)], {"transA": 1, "transB": 1, "beta": 2.0}, 1),
    ("BatchNormalization", [IMAGE, noise(4), noise(4), noise(4), abs(noise(4))], {}, 1),
]


@pytest.mark.parametrize("case", AGREEING, ids=lambda case: case[0])
def test_our_kernel_agrees_with_onnxruntime(case):
    for ours, theirs in zip(run(NumpyRuntime, *case), run(OnnxRuntime, *case), strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        assert ours.tolist() == theirs.tolist() if ours.dtype == object else np.allclose(ours, theirs, 1e-7, 1e-4, True)


@pytest.mark.parametrize(
    ("op_type", "arrays", "attributes"),
    [
        ("Conv", [noise(1, 1, 2), noise(1, 1, 3)], {}),
        ("Concat", [noise(4, 0), noise(2, 3)], {"axis": 0}),
        ("Reshape", [noise(4), [-2, 2]], {}),
        ("Split", [noise(4), [3]], {}),
        ("Tile", [noise(2, 2), [2]], {}),
        ("TopK", [noise(2), [3]], {}),
        ("Gather", [noise(0, 2), [2]], {"axis": 1}),
        ("Gemm", [noise(1, 2), noise(2, 2), noise(3, 2)], {}),
        ("LayerNormalization", [noise(2, 1), noise(5)], {}),
        ("InstanceNormalization", [noise(1, 1, 3), noise(2), noise(2)], {}),
        ("Einsum", [noise(2, 0, 3)], {"equation": "...ii->...i"}),
        ("NegativeLogLikelihoodLoss", [noise(1, 3, 1), [[0], [0]]], {"reduction": "none"}),
        ("SoftmaxCrossEntropyLoss", [noise(1, 3, 1), [[0], [0]]], {"reduction": "none"}),
        ("Add", [noise(0), noise(2)], {}),
    ],
)
def test_invalid_inputs_are_refused(op_type, arrays, attributes):
    with pytest.raises(RefusedError, match=f"{op_type} 'node' refused"):
        run(NumpyRuntime, op_type, arrays, attributes)
