"""The rules for onnxruntime's own operators, against its kernels, or its schemas where no CPU kernel exists."""

import numpy as np
import pytest
from onnx import helper

import symshape
from symshape.frontends.onnx import rules
from symshape.ir import Operator
from tests.frontends.onnx.rules.one_node import Fed, Node, assert_agrees_with_runtime, ints

Q = (np.float32(1), np.uint8(0))  # A scale and its zero point.


def ms(name, *operands, **attributes):
    return Node(f"com.microsoft:{name}", *operands, **attributes)


def length(formula):
    return Fed(formula, dtype="int32")


WITH_SCORES = ["y", "keys", "values", "scores"]
GROUPS = {"num_heads": 4, "kv_num_heads": 2, "outputs": 3}
ATTENTION = [
    ms("Attention", "[B,S,D] [4,12] [12] i[B,S]=1", num_heads=2),
    ms("Attention", "[B,S,4] [4,14] [14] i[B,T,S]=1", num_heads=2, qkv_hidden_sizes=[4, 4, 6]),
    ms("Attention", "[B,S,4] [4,12] [12] - [2,C,2,P,2]", num_heads=2, outputs=2, unidirectional=1),
    ms("QAttention", "u[B,S,4] u[4,12] [12] [] [] - - - [2,B,2,P,2]", num_heads=2, outputs=2),
    ms("MultiHeadAttention", "[B,S,4] [C,T,4] [B,U,6]", num_heads=2),
    ms("MultiHeadAttention", "[B,S,4] [B,T,4] [B,T,4] - - - [B,2,P,2] [B,2,P,2]", num_heads=2, outputs=WITH_SCORES),
    ms("MultiHeadAttention", "[B,S,4] [B,T,4] [B,T,4]", num_heads=2, outputs=3),
    ms("MultiHeadAttention", "[B,S,4] [B,2,T,2] [B,2,T,2]", num_heads=2),
    ms("MultiHeadAttention", "[B,1,4] [B,1,4] [B,1,4] - - - [B,2,P+R+1,2] [B,2,P+R+1,2]", length("P"), "i[B,1,P+R+1]",
       num_heads=2, outputs=WITH_SCORES),
    ms("DecoderMaskedMultiHeadAttention", "[B,1,4] [B,1,4] [B,1,4] - - [B,2,P+R+1,2] [B,2,P+R+1,2]", length("P"),
       num_heads=2, outputs=3, past_present_share_buffer=1),
    ms("GroupQueryAttention", "[1,S,32] [1,S,16] [1,S,16] [1,2,P,8] [1,2,P,8] i[1]=P+S-1", length("P+S"), **GROUPS),
    ms("GroupQueryAttention", "[B,1,64] - - [C,2,P+R+1,8] [C,2,P+R+1,8] i[B]=P", length("P+1"), **GROUPS),
    ms("GroupQueryAttention", "[B,S,32] [B,S,16] [B,S,16] - - i[B]=S-1", length("S"), **GROUPS | {"outputs": 4},
       qk_output=1),
    ms("GroupQueryAttention", "[B,1,64] - - [B,2,4,8] [B,2,4,8] i[B]=P", length("P+1"), **GROUPS,
       sliding_window_cache=1, local_window_size=4),
    ms("RotaryEmbedding", "[B,S,8] l[B,S] [16,2] [16,2]"),
    ms("LinearAttention", "[B,T,8] [B,T,4] [B,T,6]", outputs=2, q_num_heads=4, kv_num_heads=2, update_rule="linear"),
    ms("LinearAttention", "[B,T,2] [B,T,4] [B,T,6]", outputs=2, q_num_heads=1, kv_num_heads=2, update_rule="linear"),
    ms("LinearAttentionGate", "[B,T,2] [2] [2] [B,T,2]", outputs=2),
    ms("CausalConvWithState", "[B,2,L] [2,1,3]", outputs=2, dilation=2),
    ms("CausalConvWithState", "[B,L,2] [2,1,4]", outputs=2, channels_last=1),
]  # fmt: skip
ACTIVATIONS = [
    *[ms(name, "[B,S]") for name in ("Gelu", "FastGelu", "QuickGelu", "ScaledSiLU")],
    *[ms(name, "[B,S,D] [4]") for name in ("BiasGelu", "FastGelu")],
    ms("GatedRMSNorm", "[B,4] [2] [B,4]"),
    ms("GatedAdd", "[B,4] [B,4] [B,1]"),
    ms("SkipLayerNormalization", "[B,S,4] [B,T,4] [4] [4]", outputs=["y", "", "", "sum"]),
    ms("SkipSimplifiedLayerNormalization", "[B,S,D] [S,D] [4]", outputs=4),
    ms("EmbedLayerNormalization", "i[B,S] i[B,T] [5,4] [4,4] [2,4] [4] [4] i[C,S]=1", outputs=3),
    ms("EmbedLayerNormalization", "i[B,S] - [5,4] [4,4] - [4] [4] - i[1,S]", outputs=2),
    ms("QEmbedLayerNormalization", "i[B,S] - u[5,4] u[4,4] - u[4] u[4] - [] [] - [] [] u[] u[] - u[] u[]", outputs=2),
    ms("MoE", "[B,S,4] [B*S,2] [2,8,4] - [2,4,8]", k=1, activation_type="relu"),
    ms("QMoE", "[S,4] [S,2] u[2,16,4] [2,16] - u[2,4,8] [2,4]", k=1, expert_weight_bits=8, activation_type="swiglu",
       swiglu_fusion=1),
]  # fmt: skip
PRODUCTS = [
    ms("FusedMatMul", "[B,K,M] [N,3]", transA=1, transB=1),
    ms("FusedMatMul", "[M,A,B,3] [3,A,B,N]", transBatchA=1, transBatchB=1),
    ms("FusedMatMul", "[3,B,M] [B,3,N]", transBatchA=1, transA=1),
    ms("TransposeMatMul", "[K] [N,3]", transA=1, transB=1),
    ms("FusedGemm", "[M,K] [N,3] [N]", transB=1, activation="Relu"),
    ms("DynamicQuantizeMatMul", "[B,S,K] u[3,N] []"),
    ms("MatMulIntegerToFloat", "u[B,S,K] s[3,N] [] []"),
    ms("QGemm", "u[M,K]", *Q, "u[N,3]", *Q, transB=1),
    ms("QGemm", "u[M,3]", *Q, "u[3,N]", *Q, "i[N]", *Q),
    ms("MatMulNBits", "[B,S,8*K] u[3,1,8] [3]", K=16, N=3, bits=4, block_size=16),
    ms("MatMulFpQ4", "[B,S,16*K] u[80]", ints(32, 4), blk_quant_type=0),
    ms("MatMulBnb4", "[B,16] u[32] [4]", K=16, N=4, block_size=16, quant_type=1),
    ms("MatMulBnb4", "[B,4] u[32] [4]", K=16, N=4, block_size=16, quant_type=1, transB=0),
    ms("GatherBlockQuantized", "u[5,8] l[B,S] [5,1]", block_size=16),
    ms("GatherBlockQuantized", "u[5,16] l[B] h[5,1]", block_size=16, bits=8),
    ms("CDist", "[A,K] [B,3]", metric="euclidean"),
]
CONVOLUTIONS = [
    ms("FusedConv", "[B,2,H+2,W+2] [3,2,3,3]", activation="Relu", strides=[2, 2], pads=[1, 1, 1, 0]),
    ms("FusedConv", "[B,2,H,3] [3,2,1,1] [3] [B,3,H,3]", activation="Relu"),
    ms("QLinearConv", "u[B,H,W,2]", *Q, "u[4,2,3,1]", *Q, *Q, channels_last=1, strides=[2, 2]),
    ms("ConvTransposeWithDynamicPads", "[B,2,H,3] [2,3,3,3]", Fed("P", "0", "1", "0"), strides=[2, 2]),
    ms("NhwcMaxPool", "u[B,H+2,W+1,C]", kernel_shape=[3, 2], strides=[2, 2], ceil_mode=1),
    *[ms("QLinearAveragePool", "u[B,H+1,W+1,C+1]", *Q, *Q, kernel_shape=[2, 2], channels_last=at) for at in (0, 1)],
    *[ms("QLinearGlobalAveragePool", "u[B,H,W,C]", *Q, *Q, channels_last=last) for last in (0, 1)],
]
TENSORS = [
    *[ms(name, "u[A,B]", *Q, "u[C]", *Q, *Q) for name in ("QLinearAdd", "QLinearMul")],
    *[ms(name, "u[A,B]", *Q, *Q) for name in ("QLinearSigmoid", "QLinearLeakyRelu")],
    ms("QLinearSoftmax", "u[A,B]", *Q, *Q, opset=13),
    ms("QLinearWhere", "b[A,1] u[B]", *Q, "u[C]", *Q, *Q),
    ms("QLinearConcat", *Q, "u[A,2]", *Q, "u[B,2]", *Q, "u[C,2]", *Q, axis=0),
    ms("QuantizeLinear", "[A,B]", np.float32(1), np.int16(0)),
    ms("DequantizeLinear", "u[A,B]", *Q),
    ms("DynamicQuantizeLSTM", "[S,B,3] u[1,3,8] u[1,2,8] - - [1,C,2] - - [1] u[1] [1] u[1]", outputs=3, hidden_size=2),
    ms("ExpandDims", "[A,B]", np.int32(-1)),
    ms("GatherND", "[A,B] l[C,1]"),
    ms("GridSample", "[B,C,3,3] [B,H,W,2]"),
    ms("Trilu", "[A,B]"),
    ms("Inverse", "[B,2,2]"),
    ms("Pad", "[A,B]", ints(1, 0, 2, 1)),
    ms("Range", np.int64(2), Fed("N", scalar=True)),
    ms("Unique", "[N]", outputs=3, bounded=True),
    ms("UnfoldTensor", "[A,L,2]", dim=1, size=3, step=2),
    ms("CropAndResize", "[1,C,4,4] [R,4] i[R]", Fed("H", "2", dtype="int32")),
    ms("MurmurHash3", "i[A,B]"),
    ms("Tokenizer", "t[A+1,B]", mark=0, mincharnum=1, pad_value="#", separators=[" "], bounded=True),
    ms("DynamicTimeWarping", "[M+1,N+1]", bounded=True),
    ms("NGramRepeatBlock", "l[B,S] [B,5]", ngram_size=2),
]
HASHES = {"max_ngram_size": 3, "n_head_per_ngram": 2, "pad_id": 0}
ONE_SEQUENCE = Fed("0", "T", dtype="int32")
STREAMS = [
    ms("VarlenCausalConvWithState", "[T,C] [D,1,K+1]", ONE_SEQUENCE, "- [B,C,2*K]", outputs=2, dilation=2),
    ms("VarlenCausalConvWithState", "[T,2] [2,1,3]", ONE_SEQUENCE, "[2] [1,2,2] i[1]", outputs=3,
       state_update_capacity=3),
    ms("GatedDeltaNet", "[B,S,2,K] [B,T,2,K] [C,S,4,V] - [B,S,4] [B,S,4] [B,4,V,K]", outputs=3),
    ms("GatedDeltaNet", "[B,S,1,2] [B,S,1,2] [B,S,2,3]", outputs=2, update_rule="linear"),
    ms("GatedDeltaNet", "[B*S,1,2] [B*S,1,2] [B*S,2,3] - [B*S,2] [B*S,2] [B,2,3,2] - - i[B]", outputs=3,
       state_update_capacity=2),
    ms("GatedDeltaNet", "[T,20] - -", ONE_SEQUENCE, "[T,4,2] [T,4] [1,4,3,2] - - i[1]", outputs=3,
       state_update_capacity=2),
    ms("NGramHashMapping", "l[B,S] l[3] l[4]=7 l[C,2]", outputs=2, **HASHES),
    ms("VarlenNGramHashMapping", "l[T] l[3] l[4]=7", ONE_SEQUENCE, "l[B,2] - - i[T] i[1,2] i[1]", outputs=4, **HASHES,
       state_update_capacity=3),
    ms("EngramGate", "[B,S,2,H] [B,T,2,H] [C,S,H] [2,H] [2,H] [2,H]", outputs=2),
    ms("HyperConnectionPreMix", "[B,C,H] [B,C]"),
    ms("HyperConnectionPreMix", "[B,H] [B,2]", num_branches=2),
    ms("HyperConnectionPostMix", "[B,C,H] [B,H] [B,C] [B,C,C]"),
    ms("MoEGroupRouter", "[B,S,E] [4]", top_k=2),
    ms("MoEGroupRouter", "[T,256] [E] [4,256]", top_k=1, outputs=["", "selection", "weights"]),
    ms("AttnLSTM", "[S,B,3] [1,8,7] [1,8,2] - - [1,C,2] - - [1,2,5] [1,4,5] [1,5] [B,M,4] i[B]=1", outputs=3,
       hidden_size=2),
    ms("WordConvEmbedding", "i[S,4]=1 [F,1,2,3] [F] [5,3]"),
    ms("BifurcationDetector", "l[S] l[T] l[1]", outputs=2),
    ms("BifurcationDetector", "l[S] l[T] l[] l[S+1]=P", outputs=2, bounded=True),
    ms("SampleOp", "[A,B]"),
]  # fmt: skip
NODES = [*STREAMS, *ATTENTION, *ACTIVATIONS, *PRODUCTS, *CONVOLUTIONS, *TENSORS]


@pytest.mark.parametrize("node", NODES, ids=repr)
def test_shapes_dtypes_and_requirements_agree_with_onnxruntime(node):
    assert_agrees_with_runtime(node)


def test_a_mismatched_cache_that_onnxruntime_lets_through_is_no_finding():
    pytest.importorskip("onnxruntime")
    node = ms("MultiHeadAttention", "[1,1,4] [1,1,4] [1,1,2] - - - [1,2,1,2] [1,2,1,V]", num_heads=2, outputs=3)
    analysis = symshape.infer(node.model())
    check = analysis.check(node.feeds({"V": 2}), runtime="onnxruntime")
    assert (check.error, check.violations[0].kind) == (None, "requirement")
    assert rules.find(Operator(node.name, node.domain, 1, {}, 1)).lax_runtime == "onnxruntime"


AS_DOCUMENTED = [
    (ms("MultiHeadAttention", "[B,S,2,3,4]", num_heads=2), "B, S, 8"),
    (ms("MultiHeadAttention", "[B,S,8] [B,T,2,2,4]", num_heads=2, outputs=2), "B, S, 8; B, 2, T, 4"),
    (ms("DecoderMaskedSelfAttention", "[B,1,4] [4,12] [12] - [2,B,2,M,2] - i[1]", num_heads=2, outputs=2,
        past_present_share_buffer=1), "B, 1, 4; 2, B, 2, M, 2"),
    (ms("PackedAttention", "[T,4] [4,18] [18] i[B,S] i[B+1]", num_heads=2), "T, 6"),
    (ms("PackedMultiHeadAttention", "[T,2,3,4] - - - i[B,S] i[B+1]", num_heads=2), "T, 8"),
    (ms("PackedMultiHeadAttention", "[T,4] [T,4] [T,6] - i[B,S] i[B+1]", num_heads=2), "T, 6"),
    (ms("PagedAttention", "h[T,64] - - h[N,16,2,8] h[N,16,2,8] i[B+1] i[B] i[B,M]", **GROUPS),
     "T, 32; N, 16, 2, 8; N, 16, 2, 8"),
    (ms("SparseAttention", "[B,S,64] - - [B,2,M,8] [B,2,M,8] i[1,2] i[1,1] i[] i[B]", **GROUPS),
     "B, S, 32; B, 2, M, 8; B, 2, M, 8"),
    (ms("RestorePadding", "[T,4] i[B,S]"), "B, S, 4"),
    (ms("RelativePositionBias", "[32,4]", np.int64(5), np.int64(5)), "1, 4, 5, 5"),
    (ms("GatedRelativePositionBias", "[B,S,8] [8] [1,2,S,S] [4,2] [2] [1,2,1,1]", num_heads=2), "B, 2, S, S"),
    (ms("NhwcConv", "[B,H,W,3] [8,3,1,3]"), "B, H - 2, W, 8"),
    (ms("NhwcFusedConv", "[B,H,W,3] [8,3,1,3]"), "B, H, W - 2, 8"),
    (ms("BiasSplitGelu", "[B,S,8] [8]"), "B, S, 4"),
    (ms("MatMulNBitsQkv", "[B,16] - [16] u[1] [1]", K=16, Nq=8, Nkv=4, outputs=3), "B, 8; B, 4; B, 4"),
    (ms("GreedySearch", "i[B,S]", ints(20, dtype="int32")), "B, 20"),
    (ms("BeamSearch", "i[B,S]", *[ints(n, dtype="int32") for n in (20, 1, 4, 2)], outputs=2), "B, 2, 20; B, 2"),
]  # fmt: skip


@pytest.mark.parametrize(
    ("node", "shapes"), AS_DOCUMENTED, ids=lambda item: repr(item) if isinstance(item, Node) else ""
)
def test_shapes_follow_the_schema(node, shapes):
    values = symshape.infer(node.model()).to_dict()["values"]
    assert "; ".join(", ".join(values[name]["shape"]) for name in node.outputs) == shapes


@pytest.mark.parametrize("flag", [0, 1, 2])
def test_sparse_product_agrees_with_onnxruntime(flag):
    ort = pytest.importorskip("onnxruntime")
    dims, dense = ([3, 2], np.ones((5, 3), "float32")) if flag else ([2, 3], np.ones((3, 5), "float32"))
    model = ms("SparseToDenseMatMul", "[M,K] [P,Q]", transA=flag, transB=flag).model()
    model.graph.input[0].CopyFrom(helper.make_sparse_tensor_value_info("x0", 1, dims))
    values, places = np.ones(1, "float32"), np.zeros((1, 2), "int64")
    sparse = ort.SparseTensor.sparse_coo_from_numpy(np.array(dims), values, places, ort.OrtDevice.make("cpu", 0))
    feeds = {"x0": ort.OrtValue.ort_value_from_sparse_tensor(sparse), "x1": ort.OrtValue.ortvalue_from_numpy(dense)}
    (result,) = ort.InferenceSession(model.SerializeToString()).run_with_ort_values(["y0"], feeds)
    assert symshape.infer(model, shapes={"x1": dense.shape}).shape("y0") == tuple(result.shape())


def test_every_operator_with_a_cpu_kernel_has_a_rule():
    onnxruntime = pytest.importorskip("onnxruntime")
    from onnxruntime.capi._pybind_state import get_all_opkernel_def

    if not onnxruntime.__version__.startswith("1.32."):
        pytest.skip("another version has other operators")
    kernels = [each for each in get_all_opkernel_def() if each.provider == "CPUExecutionProvider"]
    names = {each.op_name for each in kernels if each.domain == "com.microsoft"}
    assert names and [name for name in names if not rules.find(Operator(name, "com.microsoft", 1, {}, 1))] == []
