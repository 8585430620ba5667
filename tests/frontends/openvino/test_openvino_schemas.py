"""Every attribute and operand that the installed OpenVINO gives an operator is read by its rule, or listed here."""

import ast
import inspect
import re
from pathlib import Path

import pytest

from symshape.engine.binding import Signature
from symshape.frontends.openvino import rules
from symshape.frontends.openvino.document import attribute
from symshape.ir import Operator

openvino = pytest.importorskip("openvino")

# These decide no shape, no dtype, and no element that the rule claims to know.
NO_EFFECT = {
    "AvgPool": "exclude-pad",
    "BatchNormInference": "epsilon",
    "Bucketize": "with_right_bound",
    "CTCGreedyDecoder": "ctc_merge_repeated",
    "CTCGreedyDecoderSeqLen": "merge_repeated",
    "DeformableConvolution": "group deformable_group bilinear_interpolation_pad",
    "DepthToSpace SpaceToDepth Reverse": "mode",
    # They matter only without keep_top_k, and then the shape is reported as unknown.
    "DetectionOutput": "num_classes background_label_id top_k variance_encoded_in_target code_type share_location "
    "nms_threshold confidence_threshold clip_after_nms clip_before_nms decrease_label_id normalized input_height "
    "input_width objectness_score",
    "Elu": "alpha",
    "EmbeddingBagOffsets EmbeddingBagPacked": "reduction",
    "FakeConvert": "destination_type",
    "FakeQuantize": "levels auto_broadcast",
    "GRN": "bias",
    "GRUCell GRUSequence": "linear_before_reset",
    "GRUCell GRUSequence LSTMCell LSTMSequence RNNCell RNNSequence": "activations activations_alpha "
    "activations_beta clip",
    "Gelu": "approximation_mode",
    "GridSample": "align_corners mode padding_mode",
    "GroupNormalization": "num_groups epsilon",
    "ISTFT": "normalized",
    "Interpolate": "mode align_corners antialias coordinate_transformation_mode nearest_mode cube_coeff",
    "Inverse": "adjoint",
    "IsInf": "detect_negative detect_positive",
    "LRN": "alpha beta bias size",
    "LSTMCell": "input_forget weights_format",
    "LogSoftmax MaxPool ShuffleChannels Softmax": "axis",
    "MVN": "eps eps_mode across_channels normalize_variance reduction_axes",
    "MatrixNms": "decay_function gaussian_sigma post_threshold",
    "MatrixNms MulticlassNms": "sort_result_type sort_result_across_batch score_threshold background_class normalized",
    "MulticlassNms": "iou_threshold nms_eta",
    "Multinomial": "with_replacement log_probs global_seed op_seed",
    "NMSRotated": "sort_result_descending clockwise",
    "NonMaxSuppression": "sort_result_descending box_encoding",
    "NormalizeL2": "eps eps_mode",
    "OneHot": "negative_indices_mode",
    "ROIAlign": "sampling_ratio spatial_scale mode aligned_mode",
    "ROIAlignRotated": "sampling_ratio spatial_scale clockwise_mode",
    "ROIPooling": "spatial_scale method",
    "RandomUniform": "global_seed op_seed alignment",
    "ReverseSequence": "seq_axis",
    "SearchSorted": "right_mode",
    "ShuffleChannels": "group",
    "TopK": "mode sort stable",
}
# The same for operands, by the rule and its name for them.
OPERANDS_WITH_NO_EFFECT = {
    "attention": "others",
    "bags_by_offsets": "indices options",
    "broadcast": "axes",
    "cell": "others",
    "ctc_by_lengths": "lengths blank",
    "ctc_by_mask": "mask",
    "deformable_convolution": "offsets mask",
    "detection_output": "others",
    "inverse_stft": "window",
    "non_max_suppression": "thresholds",
    "packed_bags": "weights",
    "random_uniform": "low high",
    "read_value": "initial",
    "recurrent": "others",
    "reorder": "how",
    "same_type": "parameters",
    "segment_sums": "indices segments options",
    "slice_scatter": "where",
    "stft": "window",
}
# One helper reads these for every operator that slides a window.
WINDOW = {"strides", "dilations", "pads_begin", "pads_end", "auto_pad"}
# OpenVINO cannot list their attributes before they have a body or a variable. The reader takes them all.
READ_WITH_THE_GRAPH = {"If", "Loop", "TensorIterator", "Assign", "ReadValue"}
# OpenVINO refuses a node that leaves these at their defaults, so the rule may demand them.
NO_USABLE_DEFAULT = (0, "", "dynamic", ())


def operators():
    """Each version of each operator that has a rule, as a node with default attributes, and that rule."""
    from openvino._pyopenvino import NodeFactory

    names, found = sorted({name for _, name in rules.RULES.rules}), {}
    for folder in Path(openvino.__file__).parent.glob("opset[0-9]*"):
        factory, version = NodeFactory(folder.name), int(folder.name.removeprefix("opset"))
        for name in names:
            try:
                node = factory.create(name)
            except RuntimeError:
                continue
            if (rule := rules.find(Operator(name, "", version, {}, 1))) is not None:
                found[name, node.get_type_info().version_id] = node, rule.function
    return found


OPERATORS = operators()
ATTRIBUTES = {key: node.get_attributes() for key, (node, _) in OPERATORS.items() if key[0] not in READ_WITH_THE_GRAPH}


def reader_of(name, version):
    """The rule, or the function that it hands its attributes on to."""
    signature = Signature.of(OPERATORS[name, version][1])
    return (signature.target or signature).function


def names_used(function):
    (definition,) = ast.parse(inspect.getsource(function)).body
    return {node.id for line in definition.body for node in ast.walk(line) if isinstance(node, ast.Name)}


def parameters(function, *kinds):
    return {name: each for name, each in inspect.signature(function).parameters.items() if each.kind in kinds}


def test_each_attribute_is_read_or_has_no_effect():
    unread = set()
    for (name, version), attributes in ATTRIBUTES.items():
        function = reader_of(name, version)
        used = names_used(function)
        read = used & parameters(function, inspect.Parameter.KEYWORD_ONLY).keys()
        unread |= {(name, key) for key in attributes.keys() - read - (WINDOW if "_windows" in used else set())}
    listed = {(name, key) for names, keys in NO_EFFECT.items() for name in names.split() for key in keys.split()}
    assert not unread - listed
    # An older OpenVINO may lack some that are listed.
    assert not (listed - unread) & {(name, key) for (name, _), keys in ATTRIBUTES.items() for key in keys}


def test_each_operator_that_takes_a_seed_is_random():
    seeded = {name for (name, _), attributes in ATTRIBUTES.items() if any("seed" in key for key in attributes)}
    assert seeded >= {"Multinomial", "RandomUniform"}
    assert all(rule.random for name in seeded for rule in rules.RULES.rules["", name])


def test_defaults_are_openvinos():
    differing = set()
    for (name, version), attributes in ATTRIBUTES.items():
        for key, ours in parameters(reader_of(name, version), inspect.Parameter.KEYWORD_ONLY).items():
            if key in attributes:
                given = attributes[key]
                theirs = attribute(key, ",".join(map(str, given)) if isinstance(given, list) else str(given))
                is_demanded = ours.default is ours.empty or theirs == "dynamic"
                if ours.default != theirs and not (is_demanded and theirs in NO_USABLE_DEFAULT and given is not False):
                    differing.add((name, version, key))
    assert not differing


def test_each_operand_is_read_or_has_no_effect():
    kinds = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.VAR_POSITIONAL
    unread = {
        (function.__name__, name)
        for _, function in OPERATORS.values()
        for name in parameters(function, *kinds).keys() - names_used(function) - {"op"}
    }
    assert unread == {(rule, name) for rule, names in OPERANDS_WITH_NO_EFFECT.items() for name in names.split()}


def test_each_rule_takes_the_operands_of_every_constructor():
    """Only the C++ headers, which come with the package, say how many operands an operator may have."""
    text = "".join(path.read_text() for path in Path(openvino.__file__).parent.glob("include/openvino/op/*.hpp"))
    checked = 0
    for body in re.sub(r"//.*", "", text).split("class OPENVINO_API ")[1:]:
        declared = re.search(r'OPENVINO_OP\("(\w+)", "(\w+)"', body)
        if declared and declared.groups() in ATTRIBUTES:
            signature = inspect.signature(OPERATORS[declared.groups()][1])
            most = max(each.count("Output<") for each in re.findall(rf"\b{body.split()[0]}\((.*?)[;{{]", body, re.S))
            try:
                signature.bind_partial("op", *range(most))
            except TypeError:
                pytest.fail(f"the rule for {declared.groups()} does not take {most} operands")
            checked += most > 0
    assert checked > 150
