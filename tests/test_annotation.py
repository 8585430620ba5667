import json

import numpy as np
import onnx
import onnx_ir
import onnxruntime
import pytest
import sympy

import symshape
from symshape.cli import main
from symshape.passes import AnnotateShapesPass
from tests import texts

BRANCHY = (
    "(float[N, 4] x, bool flag) => (float[1, 4] y) <float[1, 4] r>",
    """
    y = If(flag) <
        then_branch = a () => (float[?, ?] t) { twice = Concat<axis = 0>(r, r) t = Neg(twice) },
        else_branch = b () => (float[?, ?] e) { e = Abs(r) }>
    r = Relu(x)
    """,
)


def dims(values, name):
    value = next(value for value in values if value.name == name)
    return [dim.dim_param or dim.dim_value for dim in value.type.tensor_type.shape.dim]


def annotated(tmp_path, model, *flags):
    onnx.save(model, tmp_path / "in.onnx")
    assert main(["annotate", str(tmp_path / "in.onnx"), "-o", str(tmp_path / "out.onnx"), *flags]) == 0
    return onnx.load(tmp_path / "out.onnx")


def test_stale_shapes_are_replaced_and_the_result_is_valid_and_runs(tmp_path):
    result = annotated(tmp_path, texts.model(*BRANCHY))
    onnx.checker.check_model(result, full_check=True)
    assert dims(result.graph.value_info, "r") == ["N", 4]
    then_branch = onnx.helper.get_node_attr_value(result.graph.node[1], "then_branch")
    assert dims(then_branch.value_info, "twice") == ["2*N", 4]
    session = onnxruntime.InferenceSession(result.SerializeToString())
    assert session.run(None, {"x": np.ones((3, 4), np.float32), "flag": np.array(True)})[0].shape == (6, 4)


def test_an_annotated_model_gives_the_same_report_and_no_warning(tmp_path):
    before = symshape.infer(texts.model(*BRANCHY)).to_dict()
    after = symshape.infer(annotated(tmp_path, texts.model(*BRANCHY))).to_dict()
    assert after["values"]["y"] == before["values"]["y"]
    assert (len(before["notes"]), after["notes"]) == (2, [])


def test_assumptions_are_stored_and_a_fixed_dim_is_fixed_on_the_input_too(tmp_path):
    model = texts.model("(float[N, M] x) => (float[?, ?] y)", "y = NonZero(x)")
    model.graph.output[0].type.tensor_type.elem_type = onnx.TensorProto.INT64
    result = annotated(tmp_path, model, "--dim", "N=3", "--dim", "M=0..5")
    assert (dims(result.graph.input, "x"), dims(result.graph.output, "y")) == ([3, "M"], [2, "n"])
    stored = json.loads(result.metadata_props[0].value)
    assert (stored["format"], stored["symbols"]["n"]["max"]) == (1, 15)


def test_what_the_file_declares_of_an_unknown_value_is_kept(tmp_path):
    model = texts.model("(float[N] x) => (float[K, 7] y)", "y = local.Mystery(x)")
    assert dims(annotated(tmp_path, model).graph.output, "y") == ["K", 7]


def test_a_dim_on_which_onnxruntime_differs_is_left_open(tmp_path):
    model = texts.model("(float x) => (int64[?, ?] y)", "y = NonZero(x)")
    assert dims(annotated(tmp_path, model).graph.output, "y") == [0, "n"]  # 0 is a dim with no value
    assert not onnx.load(tmp_path / "out.onnx").graph.output[0].type.tensor_type.shape.dim[0].HasField("dim_value")


def test_weights_of_any_length_and_fields_of_a_later_onnx_are_written_as_they_were(tmp_path):
    model = texts.model("(float[N] x) => (float[N] y)", "y = Neg(x)")
    for length in (0, *range(110, 130), *range(16360, 16390), 2**21):
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.full(length, 7, np.uint8), f"w{length}"))
    for message in (model, model.graph, model.graph.initializer[0]):
        message.MergeFromString(b"\xf8\x07\x01")  # Field 127 is 1.
    result = annotated(tmp_path, model)
    del result.metadata_props[:]
    assert result.SerializeToString() == model.SerializeToString()


@pytest.fixture
def with_external_data(tmp_path):
    model = texts.model("(float[N, 4] x) => (float[?, ?] y)", "y = MatMul(x, w)")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.full((4, 8), 2, np.float32), "w"))
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location="w.bin", size_threshold=0)
    (tmp_path / "out").mkdir()
    return ["annotate", str(tmp_path / "m.onnx"), "-o", str(tmp_path / "out/m.onnx")]


def test_external_data_follows_the_model_to_another_folder(with_external_data):
    assert main(with_external_data) == 0
    onnx.checker.check_model(with_external_data[-1])
    (y,) = onnxruntime.InferenceSession(with_external_data[-1]).run(None, {"x": np.ones((1, 4), np.float32)})
    assert y.tolist() == [[8] * 8]


def test_another_file_of_the_same_name_is_never_overwritten(with_external_data, tmp_path, capsys):
    (tmp_path / "out/w.bin").write_bytes(b"someone else's")
    assert main(with_external_data) == 2
    assert "in the way" in capsys.readouterr().err
    assert [(path.name, path.read_bytes()) for path in (tmp_path / "out").iterdir()] == [("w.bin", b"someone else's")]


def test_the_pass_sets_shapes_in_bodies_and_then_changes_nothing():
    model = onnx_ir.from_proto(texts.model(*BRANCHY))
    assert AnnotateShapesPass()(model).modified
    shapes = {value.name: str(value.shape) for node in model.graph.all_nodes() for value in node.outputs}
    assert (shapes["r"], shapes["twice"]) == ("[N,4]", "[2*N,4]")
    assert not AnnotateShapesPass()(model).modified


@pytest.mark.parametrize("assume", ["N == 3", sympy.Eq(sympy.Symbol("N"), 3), iter(["N == 3"])])
def test_the_pass_takes_assumptions_as_infer_does_and_keeps_them_for_each_model(assume):
    annotate = AnnotateShapesPass(assume=assume)
    for _ in range(2):
        assert annotate(onnx_ir.from_proto(texts.model(*BRANCHY))).model.graph.inputs[0].shape == (3, 4)


def test_large_weights_of_an_ir_model_stay_where_they_are():
    proto = texts.model("(float[N, 2048] x) => (float[?, ?] y)", "y = MatMul(x, w)")
    proto.graph.initializer.append(onnx.numpy_helper.from_array(np.zeros((2048, 1024), np.float32), "w"))
    model = onnx_ir.from_proto(proto)
    weights = model.graph.initializers["w"].const_value
    assert texts.shape(symshape.infer(model), "y") == ["N", "1024"]
    assert model.graph.initializers["w"].const_value is weights
