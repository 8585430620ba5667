"""One node each, with the shapes that it must have. A string operand is an input, called x, then y, z, v and w."""

from typing import NamedTuple

import numpy as np

import symshape
from tests.frontends.openvino.ir_text import Net, Out

END = 2**63 - 1
NAMES = "xyzvw"


class Case(NamedTuple):
    kind: str
    operands: tuple
    attributes: dict
    shapes: list

    def save(self, folder):
        """An input is `?,3` for floats, or `i32:?,3`. A tuple is a node, with any attributes last."""
        net, names = Net(), iter(NAMES)

        def operand(each):
            if isinstance(each, str):
                dtype, _, shape = each.rpartition(":")
                return net.input(next(names), shape, dtype or "f32")
            if not isinstance(each, tuple):
                return each
            kind, *operands, attributes = each if isinstance(each[-1], dict) else (*each, {})
            made = net.op(kind, *map(operand, operands), **attributes)
            return made if isinstance(made, Out) else made[0]

        outputs = net.op(
            self.kind, *map(operand, self.operands), name="out", outputs=len(self.shapes), **self.attributes
        )
        return net.save(folder, *([outputs] if isinstance(outputs, Out) else outputs))

    def infer(self, folder, **options):
        return symshape.infer(self.save(folder), **options)

    @property
    def outputs(self):
        return ["out"] if len(self.shapes) == 1 else [f"out{at}" for at in range(len(self.shapes))]


def case(kind, *operands, gives="", **attributes):
    return Case(kind, operands, attributes, [gives] if isinstance(gives, str) else gives)


def ones(*shape):
    return np.ones(shape, np.float32)


def to(dtype, x):
    return ("Convert", x, {"destination_type": dtype})


def size_of(shape):
    return ("ShapeOf", shape)


def length_of(shape):
    return ("Squeeze", size_of(shape), [0])


def window(stride=1, begin=0, end=0, auto_pad="explicit", **more):
    return {
        "strides": [stride],
        "dilations": [1],
        "pads_begin": [begin],
        "pads_end": [end],
        "auto_pad": auto_pad,
    } | more


def masks(**given):
    return {f"{name}_mask": given.get(name, []) for name in ("begin", "end", "new_axis", "shrink_axis", "ellipsis")}


def resizing(mode, pads=(0, 0, 0)):
    return {
        "mode": "nearest", "shape_calculation_mode": mode, "coordinate_transformation_mode": "asymmetric",
        "nearest_mode": "floor", "antialias": False, "pads_begin": pads, "pads_end": pads, "cube_coeff": -0.75,
    }  # fmt: skip


def recurrence(*activations, **more):
    return {
        "hidden_size": 2,
        "activations": activations,
        "activations_alpha": [],
        "activations_beta": [],
        "clip": 0,
    } | more


NUMPY = {"auto_broadcast": "numpy"}
AVERAGE = {"exclude-pad": True}
INDEXED = {"index_element_type": "i64", "axis": 0}
SUPPRESSION = {"box_encoding": "corner", "sort_result_descending": False}
UNIQUE = {"sorted": True, "index_element_type": "i32", "count_element_type": "i64"}
PER_CLASS = {
    "sort_result_type": "none", "output_type": "i64", "nms_top_k": 2, "keep_top_k": 3,
    "sort_result_across_batch": False, "score_threshold": 0, "background_class": -1, "normalized": True,
}  # fmt: skip

# fmt: off
CASES = {
    "add": case("Add", "?,1", "?", gives="x_0, y_0", **NUMPY),
    "add, either may be 1": case("Add", "?", "?", gives="y_0 if x_0 == 1 else x_0", **NUMPY),
    "select": case("Select", "boolean:?,1", "?", 0.0, gives="x_0, y_0", **NUMPY),
    "not equal": case("NotEqual", "?,2", 0.0, gives="x_0, 2", **NUMPY),
    "prelu": case("PReLU", "?,3,?", ones(3), gives="x_0, 3, x_2"),
    "clamp": case("Clamp", "i32:?", min=0.5, max=2.5, gives="x_0"),
    "fake quantize": case("FakeQuantize", "?,3", ones(1, 3) * 0, ones(1, 3), 0.0, 1.0, levels=256,
                          gives="x_0, 3", **NUMPY),
    "shape in int32": case("ShapeOf-3", "?,?", output_type="i32", gives="2"),
    "range": case("Range-4", 1, length_of("?"), 2, output_type="i32", gives="x_0//2"),
    "falling range": case("Range-4", length_of("?"), 2, -1, output_type="i64", gives="max(x_0 - 2, 0)"),
    "range of floats": case("Range-4", 0, length_of("?"), 1, output_type="f32", gives="x_0"),
    "range from fractions": case("Range-4", 0.5, 3.7, 1.5, output_type="i64", gives="range"),
    "eye": case("Eye-9", length_of("?"), 3, 0, [2], output_type="f32", gives="2, x_0, 3"),
    "random": case("RandomUniform-8", size_of("?,2"), 0.0, 1.0, output_type="f32", global_seed=1, op_seed=1,
                   gives="x_0, 2"),

    "reshape copies": case("Reshape", "?,?,6", [0, 0, -1, 2], special_zero=True, gives="x_0, x_1, 3, 2"),
    "reshape merges": case("Reshape", "?,?,6", [-1, 3], special_zero=False, gives="2*x_0*x_1, 3"),
    "reshape to another's size": case("Reshape", "?,2", size_of("?"), special_zero=False, gives="2*x_0"),
    "reshape with an entry past the rank": case("Reshape", "?", size_of("1,?"), special_zero=True, gives="1, x_0"),
    "reshape to a computed 0": case("Reshape", "1,1,?", size_of("1,?"), special_zero=True, gives="1, x_2"),
    "squeeze": case("Squeeze", "?,?", [1], gives="x_0"),
    "squeeze leaves other dims": case("Squeeze", "?,1,3", [1, 2], gives="x_0, 3"),
    "squeeze 15": case("Squeeze-15", "?,?", [-2], allow_axis_skip=False, gives="x_1"),
    "unsqueeze a repeated axis": case("Unsqueeze", "?", [0, 0], gives="1, x_0"),
    "unsqueeze beside an empty axis": case("Unsqueeze", "0,?", [0], gives="1, 0, unsqueeze_2"),
    "transpose with no order": case("Transpose", "?,2,?", [], gives="x_2, 2, x_0"),
    "concat": case("Concat", "?,?", "?,?", axis=-1, gives="x_0, x_1 + y_1"),
    "concat with a sentinel": case("Concat", size_of("?"), [END], axis=0, gives="2"),
    "broadcast one way": case("Broadcast-3", "?", size_of("2,?"), mode="numpy", gives="2, y_1"),
    "broadcast both ways": case("Broadcast-3", "?,1", [1, 3], mode="bidirectional", gives="x_0, 3"),
    "broadcast by axes": case("Broadcast-3", "2", size_of("2,?"), [0], mode="explicit", gives="2, y_1"),
    "tile adds axes": case("Tile", "?", [2, 3], gives="2, 3*x_0"),
    "tile the last axis": case("Tile", "?,?", [2], gives="x_0, 2*x_1"),
    "pad and crop": case("Pad-12", "?,?", [1, -2], [2, 0], 0.0, pad_mode="constant", gives="x_0 + 3, x_1 - 2"),
    **{f"pad {mode}": case("Pad", "?,?", [0, 2], [0, 1], pad_mode=mode, gives="x_0, x_1 + 3")
       for mode in ("edge", "reflect", "symmetric")},
    "roll": case("Roll-7", "?,?", [1], [1], gives="x_0, x_1"),
    "reverse sequences": case("ReverseSequence", "?,?", [1, 1], batch_axis=0, seq_axis=1, gives="2, x_1"),
    "depth to space": case("DepthToSpace", "1,8,?,?", block_size=2, mode="blocks_first", gives="1, 2, 2*x_2, 2*x_3"),
    "space to depth": case("SpaceToDepth", "1,1,?,2", block_size=2, mode="blocks_first", gives="1, 4, x_2//2, 1"),
    "space to batch": case("SpaceToBatch-2", "?,1,?,2", [1, 1, 2, 1], [0, 0, 1, 0], [0, 0, 0, 0],
                           gives="2*x_0, 1, x_2//2 + 1, 2"),
    "batch to space": case("BatchToSpace-2", "?,1,?,2", [1, 1, 2, 1], [0, 0, 1, 0], [0, 0, 0, 0],
                           gives="x_0//2, 1, 2*x_2 - 1, 2"),
    **{f"{move} with a block in the batch": case(f"{move}-2", "8,1,?,2", [2, 1, 1, 2], [0] * 4, [0] * 4, gives=shape)
       for move, shape in (("SpaceToBatch", "32, 1, x_2, 1"), ("BatchToSpace", "2, 1, x_2, 4"))},

    "slice": case("Slice-8", "?,?", [1], [END], [2], [1], gives="x_0, x_1//2"),
    "slice to the int32 end": case("Slice-8", "?", [0], [2**31 - 1], [1], gives="x_0"),
    "slice backward": case("Slice-8", "?", [-1], [-END], [-1], gives="x_0"),
    "slice backward from before the front": case("Slice-8", "?", [-3], [-END], [-1], gives="min(x_0, max(x_0 - 2, 1))"),
    "strided, open ends": case("StridedSlice", "?,?", [5, 1], [0, 0], [-1, 1], **masks(begin=[1, 0], end=[1, 1]),
                               gives="x_0, max(x_1 - 1, 0)"),
    "strided, new axis and index": case("StridedSlice", "2,?,3", [1, 0, 0], [0, 0, 2], [1, 1, 1],
                                        **masks(begin=[0] * 3, end=[0] * 3, shrink_axis=[1, 0, 0], new_axis=[0, 1, 0]),
                                        gives="1, min(x_1, 2), 3"),
    "strided, ellipsis": case("StridedSlice", "?,2,?,3", [0, -1, 0], [0, 0, 0], [1, 1, 1],
                              **masks(begin=[0] * 3, end=[0] * 3, ellipsis=[1, 0, 0],
                                      shrink_axis=[0, 1, 0], new_axis=[0, 0, 1]),
                              gives="x_0, 2, x_2, 1"),
    "split": case("Split", "?,?", -1, num_splits=2, gives=["x_0, x_1//2"] * 2),
    "split with a rest": case("VariadicSplit", "?", 0, [2, -1], gives=["2", "x_0 - 2"]),

    "gather": case("Gather-8", "?,2", "i32:?", 0, batch_dims=0, gives="y_0, 2"),
    "gather out of range": case("Gather-8", size_of("?,?"), [1, 5], 0, batch_dims=0, gives="2"),
    "gather 1 does not wrap": case("Gather", size_of("?,?"), [-1], 0, gives="1"),
    "gather by batch": case("Gather-8", "?,3,2", "i32:?,4", 1, batch_dims=1, gives="x_0, 4, 2"),
    "gather elements": case("GatherElements-6", "?,?", "i32:?,2", axis=1, gives="y_0, 2"),
    "gather nd": case("GatherND-8", "?,3", "i32:?,1", batch_dims=0, gives="y_0, 3"),
    "gather nd by batch": case("GatherND-8", "?,2,3", "i32:?,2,1", batch_dims=2, gives="x_0, 2"),
    "gather nd 5 merges the batch": case("GatherND-5", "?,2,3", "i32:?,2,1", batch_dims=2, gives="2*x_0"),
    "scatter": case("ScatterUpdate-3", "?,2", "i32:?", "?,2", 0, gives="x_0, 2"),
    "scatter elements 3": case("ScatterElementsUpdate-3", "?,2", "i32:?,2", "?,2", 0, gives="x_0, 2"),
    **{f"scatter elements {how}": case("ScatterElementsUpdate-12", [5, 6, 7], [2, 2, 0], [1, 9, 3], 0,
                                       reduction=how, use_init_val=keep, gives="3")
       for how, keep in (("sum", True), ("prod", True), ("min", True), ("max", False), ("mean", True), ("none", True))},
    "scatter nd": case("ScatterNDUpdate-4", "?,2", "i32:?,1", "?,2", gives="x_0, 2"),
    "scatter nd into a shape": case("ScatterNDUpdate-15", size_of("?,?"), [[1]], [3], reduction="sub", gives="2"),
    "one hot": case("OneHot", "i32:?", length_of("?"), 1, 0, axis=0, gives="y_0, x_0"),
    "embedding bags": case("EmbeddingBagOffsetsSum-3", "?,2", [0, 0], [0, 1, 1], gives="3, 2"),
    "packed bags": case("EmbeddingBagPackedSum-3", "3,2", "i32:?,2", gives="y_0, 2"),
    "bucketize": case("Bucketize-3", "?", [0.0, 1.0], output_type="i32", with_right_bound=True, gives="x_0"),

    "sum": case("ReduceSum", "?,?", [-1], keep_dims=True, gives="x_0, 1"),
    "reduce no axes": case("ReduceMean", "?,?", [], keep_dims=False, gives="x_0, x_1"),
    "any": case("ReduceLogicalOr", "boolean:?,?", [0, 1], keep_dims=False, gives=""),
    "product of a shape": case("ReduceProd", size_of("?,?"), [0], keep_dims=True, gives="1"),
    "running sum": case("CumSum-3", size_of("?,?"), 0, exclusive=True, reverse=True, gives="2"),
    "top k": case("TopK-11", "?,?", 2, axis=1, mode="max", sort="value", index_element_type="i32", stable=False,
                  gives=["x_0, 2"] * 2),
    "top 0": case("TopK-11", [4], 0, axis=0, mode="min", sort="value", gives=["topk"] * 2),

    "nonzero": case("NonZero-3", "?,?", output_type="i32", gives="2, n"),
    "nonzero of a scalar": case("NonZero-3", "", output_type="i64", gives="1, n"),
    "unique": case("Unique-10", "i32:?,2", **UNIQUE, gives=["u", "u", "2*x_0", "u"]),
    "unique slices": case("Unique-10", "?,2", 0, **UNIQUE, gives=["u, 2", "u", "x_0", "u"]),
    **{f"nms {opset}": case(f"NonMaxSuppression-{opset}", "?,?,4", "?,2,?", 2, 0.5, 0.0, **SUPPRESSION,
                            **({} if opset == 1 else {"output_type": "i32"}),
                            gives=["k, 3", "k, 3", "1"] if opset >= 5 else "k, 3")
       for opset in (1, 3, 4, 5, 9)},
    "nms by class": case("MulticlassNms-9", "1,?,4", "1,2,?", iou_threshold=0.5, nms_eta=1, **PER_CLASS,
                         gives=["multiclassnms, 6", "multiclassnms, 1", "1"]),
    "nms by class and image": case("MulticlassNms-9", "2,?,4", "2,?", np.int32([1, 0, 0]), iou_threshold=0.5, nms_eta=1,
                                   **PER_CLASS, gives=["multiclassnms, 6", "multiclassnms, 1", "3"]),
    "nms with a negative limit": case("NonMaxSuppression-9", "1,3,4", "1,2,3", ("Negative", length_of("?")), 0.5, 0.0,
                                      gives="k, 3"),
    "matrix nms": case("MatrixNms-8", "1,?,4", "1,2,?", decay_function="linear", gaussian_sigma=2, post_threshold=0,
                       **PER_CLASS, gives=["matrixnms, 6", "matrixnms, 1", "1"]),
    "ctc": case("CTCGreedyDecoderSeqLen-6", "2,?,3", [1, 1], merge_repeated=True, classes_index_type="i32",
                sequence_length_type="i64", gives=["2, x_1", "2"]),

    "matmul": case("MatMul", "?,3,?", "?,3", transpose_a=True, transpose_b=True, gives="x_0, x_2, y_0"),
    "matmul of a vector": case("MatMul", "?", "?,2", transpose_a=True, transpose_b=False, gives="2"),
    "einsum": case("Einsum-7", "?,2", "2,?", equation="iJ,Jk->ki", gives="y_1, x_0"),
    "attention": case("ScaledDotProductAttention-13", "2,?,4", "2,?,4", "2,?,3", causal=True, gives="2, x_1, 3"),
    "attention with a mask": case("ScaledDotProductAttention-13", "1,2,4", "1,3,4", "1,3,5", "?,1,?", causal=False,
                                  gives="v_0, 2, 5"),
    "mvn": case("MVN-6", "?,?", [1], eps=1e-5, normalize_variance=True, eps_mode="INSIDE_SQRT", gives="x_0, x_1"),
    "lstm": case("LSTMSequence-5", "?,?,3", "?,2,2", "?,2,2", [1], ones(2, 8, 3), ones(2, 8, 2), ones(2, 8),
                 **recurrence("sigmoid", "tanh", "tanh", direction="bidirectional"),
                 gives=["x_0, 2, x_1, 2", "x_0, 2, 2", "x_0, 2, 2"]),
    "gru": case("GRUSequence-5", "1,?,3", ones(1, 1, 2), [1], ones(1, 6, 3), ones(1, 6, 2), ones(1, 6),
                **recurrence("sigmoid", "tanh", direction="forward", linear_before_reset=False),
                gives=["1, 1, x_1, 2", "1, 1, 2"]),
    "lstm cell": case("LSTMCell-4", "?,3", "?,2", "?,2", ones(8, 3), ones(8, 2), ones(8),
                      **recurrence("sigmoid", "tanh", "tanh"), gives=["x_0, 2"] * 2),

    "dft": case("DFT-7", "?,?,2", [-1], [4], gives="x_0, 4, 2"),
    "real dft": case("RDFT-9", "2,?", [0, 1], gives="2, x_1//2 + 1, 2"),
    "inverse real dft": case("IRDFT-9", "2,?,2", [1], gives="2, 2*x_1 - 2"),
    "stft": case("STFT-15", "1,?", ones(2), 2, 2, transpose_frames=True, gives="1, 2, x_1//2, 2"),
    "inverse stft": case("ISTFT-16", "3,?,2", ones(5), 5, 2, center=True, normalized=False, gives="2*x_1 - 1"),

    "conv": case("Convolution", "?,1,?", ones(2, 1, 3), **window(2, 1), gives="x_0, 2, x_2//2"),
    "conv, same": case("Convolution", "1,1,?", ones(2, 1, 3), **window(2, 9, 9, "same_upper"),
                       gives="1, 2, (x_2 + 1)//2"),
    "conv, valid": case("GroupConvolution", "1,2,?", ones(2, 3, 1, 3), **window(1, 9, 9, "valid"),
                        gives="1, 6, x_2 - 2"),
    "deconv": case("ConvolutionBackpropData", "1,1,?", ones(1, 2, 2), **window(2, 1, 1, output_padding=[0]),
                   gives="1, 2, 2*x_2 - 2"),
    "deconv, same": case("GroupConvolutionBackpropData", "1,2,?", ones(2, 1, 3, 3),
                         **window(2, 1, 1, "same_lower", output_padding=[1]), gives="1, 6, 2*x_2 + 2"),
    **{f"pool, {rounding}": case("MaxPool-14", "?,1,?", **window(2, 1, 1, kernel=[2], rounding_type=rounding),
                                 **INDEXED,
                                 gives=[f"x_0, 1, {length}"] * 2)
       for rounding, length in (("floor", "x_2//2 + 1"), ("ceil", "(x_2 + 3)//2"), ("ceil_torch", "x_2//2 + 1"))},
    "pool, valid and ceil": case("AvgPool", "1,1,?", **window(2, 0, 0, "valid", kernel=[3], rounding_type="ceil"),
                                 **AVERAGE, gives="1, 1, x_2//2"),
    "pool, same and ceil": case("AvgPool", "1,1,?", **window(3, 0, 0, "same_upper", kernel=[1], rounding_type="ceil"),
                                **AVERAGE, gives="1, 1, (x_2 + 4)//3"),
    "adaptive pool": case("AdaptiveAvgPool-8", "?,1,?", [2], gives="x_0, 1, 2"),
    "roi align": case("ROIAlign-9", "1,2,?,3", "?,4", [0, 0], pooled_h=2, pooled_w=1, sampling_ratio=1,
                      spatial_scale=1, mode="avg", aligned_mode="asymmetric", gives="2, 2, 2, 1"),
    "roi pooling": case("ROIPooling-2", "1,2,?,3", ones(1, 5) * 0, output_size=[2, 3], spatial_scale=1, method="max",
                        gives="1, 2, 2, 3"),
    "grid sample": case("GridSample-9", "?,1,2,2", "?,?,3,2", align_corners=False, mode="nearest", padding_mode="zeros",
                        gives="x_0, 1, y_1, 3"),
    "patches": case("ExtractImagePatches-3", "1,2,?,3", sizes=[2, 2], strides=[2, 1], rates=[1, 1], auto_pad="valid",
                    gives="1, 8, x_2//2, 2"),
    "col2im": case("Col2Im-15", "?,8,4", [3, 3], [2, 2], strides=[1, 1], dilations=[1, 1], pads_begin=[0, 0],
                   pads_end=[0, 0], gives="x_0, 2, 3, 3"),
    "resize by 0.7": case("Interpolate-11", "1,1,?", [0.7], [2], **resizing("scales"), gives="1, 1, (7*x_2)//10"),
    "resize by nearly 1": case("Interpolate-11", "1,1,?", [0.9999999], [2], **resizing("scales"), gives="1, 1, x_2"),
    "resize by an odd scale": case("Interpolate-11", "1,1,?", [1.2345678], [2], **resizing("scales"),
                                   gives="1, 1, interpolate_2"),
    "resize, padded": case("Interpolate-4", "1,1,?", [9], [2.0], [2], **resizing("scales", (0, 0, 1)),
                           gives="1, 1, 2*x_2 + 4"),
    "resize 1, padded": case("Interpolate", "1,2,?,3", [4, 4], axes=[2, 3], mode="nearest", pads_begin=[0, 1, 0, 0],
                             pads_end=[0] * 4, gives="1, 3, 4, 4"),
    "resize to sizes": case("Interpolate-4", "1,1,?", size_of("?"), [2.0], [2], **resizing("sizes"), gives="1, 1, y_0"),
}
# fmt: on
