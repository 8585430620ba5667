"""Every rule against MindSpore's own runs of the files in `exports.tar.xz`."""

import inspect
from pathlib import Path

import pytest

import symshape
from symshape.frontends.mindir import rules
from symshape.frontends.mindir.lowering import Lowering
from symshape.frontends.mindir.schema import Model
from symshape.ir.graph import walk
from tests.frontends.mindir.exports import content, recorded, replayed, saved
from tests.texts import checked_report

# The calls of which something is not known, with the start of the reason.
UNKNOWN = {"F.max_pool2d(img, 3, 2, 1)": "the rank of 'MaxPoolWithMask_0.1'"}
# Here the file's own shape is wrong, as the runs show.
MISDECLARED = {"{ops.SpaceToDepth(3)}(img)", "{gen.UniqueConsecutive(False, False, 0)}(k)"}
# MindSpore writes only half of this number's bytes.
UNDEFINED_ELEMENTS = {"len(x)"}

# The attributes that have no effect on shapes, dtypes or the elements that are followed; under "", for any primitive.
INERT = {
    "": "side_effect_mem side_effect_io side_effect_hidden random_cache seed seed2 cust_aicpu primitive_target "
    "use_locking variable_length_inputs op_adaptation_processed",
    # These say again what the weight, an argument or another attribute says.
    "Conv2D Conv3D Conv3DTranspose Conv2DTranspose Conv2DBackpropInput": "groups kernel_size mode out_channel",
    "Conv2D": "pad_list", "Conv3D": "pad_list dilations strides offset_x",
    "Conv3DTranspose": "dilation stride pad in_channel input_size",
    "Conv2DTranspose Conv2DBackpropInput": "dilation format group pad pad_list pad_mode stride",
    "AvgPool3D": "pad count_include_pad divisor_override", "DepthToSpace SpaceToDepth": "data_format", "Stack": "N num",
    # These have only one value that MindSpore accepts.
    "Im2Col": "padding_mode", "MaxPool3DWithArgmax": "format",
    # These change only elements, or how they are computed.
    "CropAndResize": "extrapolation_value method", "Dropout2D Dropout3D": "keep_prob",
    "EmbeddingLookup": "bprop_return_sparse",
    "IOU MirrorPad PadV3": "mode", "IndexAdd": "axis check_index_bound use_lock", "L2Normalize": "axis epsilon",
    "LRN": "alpha beta bias depth_radius norm_region", "LSTM": "dropout has_bias", "Log": "base scale shift",
    "LpNorm": "epsilon p", "MatrixInverse": "adjoint", "Median": "ignore_nan", "NMSWithMask": "iou_threshold",
    "ROIAlign": "roi_end_mode sample_num spatial_scale", "ReverseSequence": "batch_dim seq_dim", "Sort": "descending",
    "Size": "input_is_dynamic_shape", "SparseSoftmaxCrossEntropyWithLogits": "sens", "TopK": "sorted",
    "RemoveExpandedDims": "empty_indices_out has_sequence", "Tril": "diagonal", "Bucketize": "boundaries",
}  # fmt: skip


def operators():
    graphs = (Lowering(Model.FromString(content(case))).main() for case in recorded())
    return [node.operator for graph in graphs for node in walk(graph.nodes)]


@pytest.mark.parametrize("case", recorded())
def test_shapes_agree_with_the_runs(case, tmp_path):
    analysis = symshape.infer(saved(tmp_path, case))
    notes = checked_report(analysis)["notes"]
    gaps = [note["message"] for note in notes if note["kind"] == "unknown"]
    assert gaps[0].startswith(UNKNOWN[case]) if case in UNKNOWN else gaps == []
    # For a primitive that the CPU cannot run, the file has fixed sizes, and this is the only check.
    assert any(note["code"] == "declared_differs" for note in notes) == (case in MISDECLARED)
    for at, run in enumerate(recorded()[case]["runs"]):
        if case in UNDEFINED_ELEMENTS and "outputs" in run:
            run = run | {"outputs": [seen | {"data": None} for seen in run["outputs"]]}
        if "outputs" in run:
            # The first run has ordinary sizes, which no assumption of ours may rule out.
            faults = [str(each) for each in replayed(analysis, run).violations if each.kind != "assumption" or not at]
            assert faults == []


def test_playback_notices_a_wrong_shape(tmp_path):
    run = recorded()["x @ z"]["runs"][0]
    wrong = run | {"outputs": [run["outputs"][0] | {"shape": [4, 6]}]}
    assert [each.kind for each in replayed(symshape.infer(saved(tmp_path, "x @ z")), wrong).violations] == ["fact"]


def test_each_attribute_is_read_or_declared_inert():
    unread = set()
    for operator in operators():
        if rule := rules.find(operator):
            parameters = inspect.signature(rule.function).parameters.values()
            read = {each.name for each in parameters if each.kind is each.KEYWORD_ONLY} | operator.bodies.keys()
            inert = {
                name
                for key, names in INERT.items()
                if not key or operator.name in key.split()
                for name in names.split()
            }
            unread |= {(operator.name, name) for name in operator.attributes.keys() - read - inert}
    assert sorted(unread) == []


def test_each_argument_is_read_or_declared_inert():
    for function in {rule.function for versions in rules.RULES.rules.values() for rule in versions}:
        body = inspect.getsource(function).partition(") -> ")[2]
        for name, parameter in list(inspect.signature(function).parameters.items())[1:]:
            assert parameter.annotation == "Inert" or name in body, (function.__name__, name)


def test_the_archive_holds_only_listed_calls_and_no_path():
    listed = Path(__file__).with_name("calls.txt").read_text().splitlines()
    assert [case for case in recorded() if case not in listed and not case.isidentifier()] == []
    assert [case for case in recorded() if any(mark in content(case) for mark in (b"/tmp", b".py", b"site-pack"))] == []
