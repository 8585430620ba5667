"""The rules for ai.onnx, against onnxruntime, or against onnx.reference where that has no kernel."""

import numpy as np
import pytest
from onnx import TensorProto, helper

from tests.frontends.onnx.rules.one_node import Fed, Node, assert_agrees_with_runtime, floats, ints

ONE, BYTE = np.float32(1), np.uint8(0)
SUMMING = helper.make_graph(
    [helper.make_node("Add", ["state", "item"], ["next"]), helper.make_node("Concat", ["next"] * 2, ["out"], axis=0)],
    "body",
    [helper.make_tensor_value_info(name, TensorProto.FLOAT, [2]) for name in ("state", "item")],
    [helper.make_tensor_value_info(name, TensorProto.FLOAT, [size]) for name, size in (("next", 2), ("out", 4))],
)

LAYERS = [
    Node("LSTM", "[S,B,I] [2,8,3] [2,8,2] - i[B]=S [2,C,2]", outputs=3, hidden_size=2, direction="bidirectional"),
    Node("GRU", "[S,B,3] [1,6,3] [1,6,2]", outputs=2, hidden_size=2, version=7),
    Node("RNN", "[S,B,3] [1,2,3] [1,2,2]", outputs=2, hidden_size=2, direction="reverse"),
    Node("LSTM", "[B,S,3] [1,8,3] [1,8,2]", outputs=2, hidden_size=2, layout=1, reference=True),
    Node("Attention", "[B,4,S,2] [B,2,T,2] [B,2,T,3] - [B,2,P,2] [B,2,P,3]", outputs=4, version=23),
    Node("Attention", "[B,S,8] [B,T,4] [B,T,6] b[S,T]", version=24, q_num_heads=4, kv_num_heads=2),
    Node("Attention", "[B,2,S,2] [B,2,T,2] [B,2,T,2] [C,1,S,T]", version=23),
    Node("Attention", "[B,2,S,2] [B,2,T,2] [B,2,T,2] [S,T]", version=24),
    Node("ai.onnx.preview:FlexAttention", "[B,4,S,2] [B,2,T,2] [B,2,T,3]", reference=True),
    Node("RotaryEmbedding", "[B,2,S,4] [16,2] [16,2] l[C,T]", version=23),
    Node("RMSNormalization", "[B,S,D] [4]", version=23),
    Node("LayerNormalization", "[B,S,4] [4]", outputs=3, version=17),
    Node("LayerNormalization", "[B,S,4] [S,4]", outputs=3, version=13, axis=1),
    Node("SimplifiedLayerNormalization", "[B,S,4] [4]", outputs=2),
    Node("GroupNormalization", "[B,4,H] [4] [4]", num_groups=2),
    Node("BatchNormalization", "[B,C,H] [3] [3] [3] [3]", outputs=3, training_mode=1),
    Node("TensorScatter", "[B,2,T,3] [B,2,S,3] l[B]", version=24),
    Node("NegativeLogLikelihoodLoss", "[B,3,D] l[B,D]", reduction="none"),
    Node("SoftmaxCrossEntropyLoss", "[B,3] l[B]", outputs=2),
    Node("Dropout", "[B,S]", outputs=2),
    Node("Scan", "- [B,2] [B,S,2]", outputs=2, version=8, body=SUMMING, num_scan_inputs=1),
    Node("ai.onnx.preview.training:Adam", "[] l[] [A] [B] [A] [B] [A] [B] [A] [B]", outputs=6, reference=True),
    Node("CausalConvWithState", "[B,2,L] [2,1,3]", outputs=2, dilation=2, version=29, reference=True),
    *[
        Node("LinearAttention", x, outputs=3, kv_num_heads=2, update_rule="linear", version=29, reference=True, **heads)
        for x, heads in (("[B,T,8] [B,T,4] [B,T,6]", {"q_num_heads": 4}),
                         ("[B,T,4] [B,T,4] [B,T,12]", {"q_num_heads": 2, "v_num_heads": 4}))
    ],
    *[Node("Gemm", x, transA=1, version=29, reference=True) for x in ("[K] [3,N]", "[B,K,M] [3,N] [N]")],
    Node("ScatterND", ints(1, 2), np.array([[0], [0]]), ints(5, 9), reduction="mean", version=29, reference=True),
]  # fmt: skip
QUANTIZED = [
    Node("QuantizeLinear", "[B,S]", ONE),
    Node("QuantizeLinear", "[B,S]", ONE, np.int8(0)),
    Node("QuantizeLinear", "[B,S]", ONE, output_dtype=TensorProto.INT16),
    Node("DequantizeLinear", "u[B,S]", np.float16(1)),
    Node("DynamicQuantizeLinear", "[B,S]", outputs=3),
    Node("MatMulInteger", "u[B,S,K] u[3,N]"),
    Node("QLinearMatMul", "u[B,K]", ONE, BYTE, "u[3,N]", ONE, BYTE, ONE, BYTE),
    Node("ConvInteger", "u[B,2,H,W] u[3,2,3,2]", strides=[2, 1]),
    Node("QLinearConv", "u[B,2,H,W]", ONE, BYTE, "u[4,1,3,3]", ONE, BYTE, ONE, BYTE, group=2, pads=[1, 0, 1, 1]),
]
MATRICES = [
    Node("Einsum", "[B,I,J] [B,K,L]", equation="bij, bjk -> bik"),
    Node("Einsum", "[B,I,J]", equation="...ii->...i"),
    Node("Einsum", "[A,I,J] [B,J,K]", equation="...zb,...bA->...Az"),
    Node("Einsum", "[I,J] [J,K]", equation="zb,bA", reference=True),
    Node("Einsum", "[I] [I]", equation="i,i"),
    Node("Det", "[B,I,J]"),
    Node("EyeLike", "[I,J]", dtype=TensorProto.INT64),
    Node("Trilu", "[B,I,J]", np.int64(1)),
    Node("Trilu", np.arange(12).reshape(2, 2, 3), np.int64(1)),
    Node("Trilu", np.arange(6).reshape(3, 2), np.int64(-1), upper=0),
    Node("ReverseSequence", "[S,B,2] l[C]=1"),
    Node("CumProd", "[B,S]", np.int64(1), version=26),
    Node("BitCast", "[B,S]", to=TensorProto.INT32, version=26),
]
IMAGES = [
    Node("DepthToSpace", "[B,C,H,W]", blocksize=2),
    Node("SpaceToDepth", "[B,C,H,W]", blocksize=2),
    Node("Col2Im", "[B,4*C,L]", ints(3, 3), ints(2, 2)),
    Node("Col2Im", "[B,4,H*W]", Fed("2*H", "2*W"), ints(2, 2), strides=[2, 2]),
    Node("CenterCropPad", "[H,W,3]", Fed("A", "4"), axes=[0, 1], version=18),
    Node("AffineGrid", "[B,2,3]", Fed("B", "1", "H+1", "W+1")),
    Node("GridSample", "[B,C,3,3] [D,H,W,2]"),
    Node("RoiAlign", "[1,C,H,W] [R,4] l[Q]", output_height=2, output_width=3),
    Node("MaxRoiPool", "[1,C,H,W] [R,5]=0", pooled_shape=[2, 3]),
    Node("MaxUnpool", "[B,C,H,W] l[B,C,H,W]", kernel_shape=[2, 3], strides=[2, 2], pads=[0, 1, 0, 0]),
    Node("MaxUnpool", "[1,1,H] l[1,1,H]", Fed("1", "1", "L"), kernel_shape=[2], strides=[2]),
    Node("DeformConv", "[B,2,H+1,W+1] [3,2,2,2] [B,8,H,W]"),
    Node("Crop", "[B,C,H,W]", border=[1, 0, 1, 2], version=9),
]
WINDOWS = [
    *[
        Node(name, "[B,1,H]", kernel_shape=[3], strides=[stride], dilations=[dilation], ceil_mode=ceil, **padding)
        for name in ("MaxPool", "AveragePool", "LpPool")
        for stride, dilation, ceil in ((1, 1, 0), (2, 1, 1), (3, 1, 1), (2, 2, 0), (3, 2, 1))
        for padding in ({"pads": [1, 2]}, {}, {"auto_pad": "SAME_UPPER"})
    ],
    *[
        Node("ConvTranspose", "[B,2,H] [2,1,K]", strides=[3], **attributes)
        for attributes in (
            {"pads": [1, 2], "dilations": [2], "group": 2},
            {"auto_pad": "SAME_UPPER"},
            {"auto_pad": "SAME_LOWER", "output_padding": [1]},
            {"auto_pad": "VALID", "output_padding": [2]},
        )
    ],
    Node("ConvTranspose", "[B,2,3] [2,1,3]", strides=[2], output_shape=[8]),
    Node("Conv", "[B,2,H] [3,2,K]", strides=[2], auto_pad="SAME_LOWER"),
    Node("Resize", "[B,H] -", floats(1, 1.5)),
    Node("Resize", "[B,H] - -", Fed("B", "W")),
    Node("Resize", "[1,1,H,W] -", Fed("1", "1", "2", "1.5", dtype="float32"), bounded=True),
    Node("Upsample", "[1,1,H,W]", floats(1, 1, 2, 2.5), version=9),
    *[Node("Pad", "[B,H]", Fed("0", "L-2", "0", "R-2"), mode=mode) for mode in ("constant", "edge", "reflect", "wrap")],
]
SIGNALS = [
    Node("DFT", "[B,L,P]"),
    Node("DFT", "[B,L,3,1]", Fed("N", scalar=True), version=17, onesided=1),
    Node("DFT", "[B,L,2]", inverse=1, onesided=1),
    Node("DFT", "[B,L,2]", np.int64(5), inverse=1, onesided=1),
    Node("DFT", "[B,L,1] -", Fed("A%2", scalar=True), onesided=1, bounded=True),
    Node("STFT", "[B,L,1]", np.int64(2), "[W]"),
    Node("STFT", "[B,L]", Fed("S", scalar=True), "-", Fed("F", scalar=True), onesided=0),
    *[Node(f"{name}Window", Fed("L", scalar=True)) for name in ("Hann", "Hamming", "Blackman")],
    Node("MelWeightMatrix", Fed("M", scalar=True), Fed("L+8", scalar=True), np.int64(8000), ONE, np.float32(2000)),
]
RANDOM = [
    Node("RandomNormal", shape=[2, 0, 3], dtype=TensorProto.DOUBLE),
    Node("RandomUniform", shape=[2]),
    Node("RandomNormalLike", "d[B,S]"),
    Node("RandomUniformLike", "l[B,S]", dtype=TensorProto.FLOAT),
    Node("Bernoulli", "[B,S]", dtype=TensorProto.BOOL),
    Node("Multinomial", "[B,C]", sample_size=3),
]
STRINGS = [
    Node("StringConcat", "t[A,1] t[B,C]"),
    Node("RegexFullMatch", "t[A,B]", pattern="a.*"),
    Node("StringSplit", "t[A,B]", outputs=2, bounded=True),
    Node("StringSplit", "t[A]", outputs=2, delimiter=" ", maxsplit=1, bounded=True),
    Node("StringNormalizer", "t[A]", stopwords=["a"], is_case_sensitive=1, locale="C", bounded=True),
    Node("StringNormalizer", "t[1,B+1]", is_case_sensitive=1, locale="C"),
    *[
        Node("TfIdfVectorizer", x, max_gram_length=1, min_gram_length=1, max_skip_count=0, mode="TF", ngram_counts=[0],
             ngram_indexes=[0, 4], pool_int64s=[0, 1])
        for x in ("l[S]", "l[B,S]")
    ],
]  # fmt: skip
AT_RUN_TIME = [
    *[Node("ReduceSum", "[A,B,C]", Fed("X-3"), keepdims=keep) for keep in (0, 1)],
    Node("ReduceMax", "[A,B,C]", Fed("X%3", "Y%3-3")),
    Node("ReduceSum", "[A,B] l[N]", bounded=True),
    Node("Squeeze", "[A,1,C]", Fed("X-3")),
    Node("Unsqueeze", "[A,B]", Fed("X-3")),
    Node("Unsqueeze", "[A,B]", Fed("X%2", "Y%2-2")),
    Node("ReduceMin", "[A,B,C,2]", Fed("X%2-2", "Y%2"), keepdims=0),
    Node("Pad", "[A,B]", ints(1, 2), "-", Fed("X%4-2")),
    Node("Slice", "[A,B]", ints(1), ints(3), Fed("X%2"), bounded=True),
    Node("OneHot", "l[A,B]", Fed("D", scalar=True), floats(0, 1), axis=1),
    Node("Compress", "[A,B] b[C]", axis=1, bounded=True),
    Node("Compress", "[A,B] b[C]", bounded=True),
]
ELEMENTS = [
    Node("Range", np.float16(1), np.float16(3000), np.float16(0.7), version=27, reference=True),
    Node("Sum", floats(1, 2), floats(3), floats(4, 5)),
    Node("Pow", Fed("A", "B"), floats(2)),
    Node("Pow", ints(2, -3), ints(3, dtype="int32")),
    Node("BitShift", ints(200, 3, dtype="uint8"), ints(1, dtype="uint8"), direction="LEFT"),
    Node("BitShift", ints(200, 3, dtype="uint64"), ints(1, 2, dtype="uint64"), direction="RIGHT"),
]
THROUGH_FUNCTIONS = [
    Node("SwiGLU", "[B,S] [B,S]", version=28, reference=True),
    Node("GeGLU", "[B,S] [B,S]", version=29, reference=True),
    Node("GroupedMatMul", "[M,3] [2,3,N] l[M,S]", version=29, reference=True),
    Node("Pack", "u[B,N]", bits=3, version=29, reference=True),
    Node("Unpack", "u[B,2]", np.int64(5), bits=3, version=29, reference=True),
]
NODES = [
    *LAYERS, *QUANTIZED, *MATRICES, *IMAGES, *WINDOWS, *SIGNALS, *RANDOM, *STRINGS, *AT_RUN_TIME, *ELEMENTS,
    *THROUGH_FUNCTIONS,
]  # fmt: skip


@pytest.mark.parametrize("node", NODES, ids=repr)
def test_shapes_dtypes_and_requirements_agree_with_the_runtime(node):
    assert_agrees_with_runtime(node)
