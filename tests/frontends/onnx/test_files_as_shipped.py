import itertools
import subprocess
import sys

import numpy as np
import onnx
import onnx_ir
import pytest

import symshape
from tests.texts import conditions, infer, model, shape

RELU = ("(float[N] x) => (y)", "y = Relu(x)")


def with_dims(*shapes):
    """A model that passes on one input of each shape."""
    inputs = [onnx.helper.make_tensor_value_info(f"x{at}", 1, dims) for at, dims in enumerate(shapes)]
    graph = onnx.helper.make_graph([], "g", inputs, inputs)
    return symshape.infer(onnx.helper.make_model(graph)).to_dict()


def test_dims_with_no_name_are_each_a_symbol():
    assert with_dims([-1, "?", "?", None, ""])["values"]["x0"]["shape"] == [f"x0_{axis}" for axis in range(5)]


def test_odd_names_are_respelled_and_stay_apart():
    report = with_dims(["a.b", "a_b", "a.b", "batch-size", "if", "min", "2d", "E"])
    assert report["values"]["x0"]["shape"] == ["a_b_2", "a_b", "a_b_2", "batch_size", "if_", "min_", "d2d", "E"]
    assert report["symbols"]["a_b_2"]["declared"] == "a.b"


def test_a_dim_name_may_be_a_formula_in_other_dims():
    report = with_dims(["past + new"], ["past", "new"])
    assert (list(report["symbols"]), report["values"]["x0"]["shape"]) == (["past", "new"], ["past + new"])


def test_the_items_of_a_sequence_may_differ_on_a_name_that_no_tensor_has():
    report = infer("(seq(float[N, M]) items, float[M] x) => (y)", "y = Identity(items)").to_dict()
    assert report["values"]["y"]["sequence"]["item_shape"] == [None, "M"]


def test_a_dim_name_is_never_evaluated(tmp_path):
    report = with_dims([f"open({str(tmp_path / 'made')!r}, 'w')", "9**9**9**9"])
    assert (len(report["symbols"]), list(tmp_path.iterdir())) == (2, [])


@pytest.mark.parametrize("order", list(itertools.permutations(range(4))))
def test_the_order_of_the_nodes_does_not_change_which_of_them_feed_an_output(order):
    nodes = ["a = Relu(x)", "y = MatMul(a, w)", "b = Neg(v)", "unused = MatMul(b, w)"]
    analysis = infer("(float[N] x, float[M] v, float[3] w) => (y)", " ".join(nodes[at] for at in order))
    assert (shape(analysis, "a"), shape(analysis, "b")) == (["3"], ["M"])


def test_a_stale_shape_gets_a_warning_and_is_not_adopted():
    report = infer("(float[N] x) => (float[1] y)", "y = Relu(x)").to_dict()
    assert (report["values"]["y"]["shape"], [note["kind"] for note in report["notes"]]) == (["N"], ["warning"])


def test_an_initializer_that_is_an_input_is_only_a_default_from_ir_version_4():
    proto = model(
        "(float[6] x, int64[1] stop) => (y) <int64[1] zero = {0}, int64[1] stop = {2}>", "y = Slice(x, zero, stop)"
    )
    assert symshape.infer(proto).max_shape("y") == (6,)
    proto.ir_version = 3
    assert symshape.infer(proto).max_shape("y") == (2,)


def test_an_unknown_operator_is_named_and_inference_goes_on():
    analysis = infer(
        "(float[N] x) => (y, z)", "t = local.Mystery(x) s = Shape(x) y = Reshape<allowzero = 1>(t, s) z = Neg(t)"
    )
    assert (shape(analysis, "y"), shape(analysis, "z")) == (["N"], None)
    assert [note["message"] for note in analysis.to_dict()["notes"]] == [
        "there is no rule for the operator local.Mystery"
    ]


@pytest.mark.parametrize("domain", ["", "local"])
def test_each_call_of_a_function_has_its_own_overload(domain):
    function = '<domain: "{0}", overload: "{1}", opset_import: ["": 21]> F (a) => (b) {{ b = {1}(a) }}'
    functions = function.format(domain, "Transpose") + function.format(domain, "Relu")
    proto = model("(float[N, 4] x) => (y, z)", "y = F:Transpose(x) z = F:Relu(x)", functions=functions)
    for node in proto.graph.node:
        node.domain = domain
    analysis = symshape.infer(proto)
    assert (shape(analysis, "y"), shape(analysis, "z")) == (["4", "N"], ["N", "4"])


@pytest.mark.skipif(not onnx.defs.has("GroupedMatMul"), reason="this onnx is too old")
def test_a_schemas_body_is_built_for_the_inputs_of_each_node():
    signature = "(float[N, 4] x, float[3, 4, 5] w, int64[N, 2] groups, float[3, 5] bias) => (y, z)"
    analysis = infer(signature, "y = GroupedMatMul(x, w, groups, bias) z = GroupedMatMul(x, w, groups)", 29)
    assert shape(analysis, "y") == shape(analysis, "z") == ["N", "2", "5"]


def test_replacing_an_inputs_shape_shows_what_pins_it():
    analysis = infer("(float[1, 6] x) => (y) <int64[2] to = {2, 3}>", "y = Reshape(x, to)", shapes={"x": ["B", 6]})
    assert (shape(analysis, "x"), conditions(analysis, "requires")) == (["B", "6"], ["B == 1"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dims": {"n": 3}}, "did you mean 'N'"),
        ({"dims": {"N": 1.5}}, "give an integer"),
        ({"dims": {"N": (5, 2)}}, "clashes with N >= 5"),
        ({"assume": ["N + 1"]}, "not a condition"),
        ({"shapes": {"X": [1]}}, "did you mean 'x'"),
    ],
)
def test_a_bad_request_is_named(options, message):
    with pytest.raises(symshape.SymshapeError, match=message):
        infer(*RELU, **options)


@pytest.mark.parametrize(
    ("body", "opset", "message"),
    [
        ("a = Add(x, b) b = Relu(a) y = Relu(b)", 21, "cycle"),
        ("y = Add(x, ghost)", 21, "'ghost', which nothing defines"),
        ("y = Relu(x) unused = Neg(ghost)", 21, "'ghost', which nothing defines"),
        ("y = Relu(x) unused = Neg(unused)", 21, "cycle"),
        ("y = Relu(x) y = Neg(x)", 21, "defined 2 times"),
        ('y = Concat<axis = "0">(x)', 21, "'axis' .* must be an integer, but is a string"),
        ("y = Concat(x)", 21, "lacks the attribute 'axis'"),
        ("y = MatMul(x)", 21, "has 1 inputs, but takes 2"),
        ("y, z = Relu(x)", 21, "has 2 outputs"),
        ("y = Relu(x)", 999, "opset 999"),
    ],
)
def test_a_malformed_graph_is_named(body, opset, message):
    with pytest.raises(symshape.LoadError, match=message):
        infer("(float[N] x) => (y)", body, opset)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (model(*RELU).SerializeToString()[:30], "truncated"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (b"PK\x03\x04" + bytes(30), "zip archive"),
        (b"\x1c\0\0\0TFL3" + bytes(30), "TensorFlow Lite"),
        (onnx.printer.to_text(model(*RELU)).encode(), "must end in .onnxtxt"),
    ],
)
def test_a_file_that_is_no_model_is_named(tmp_path, content, message):
    (tmp_path / "m.onnx").write_bytes(content)
    with pytest.raises(symshape.LoadError, match=message):
        symshape.infer(tmp_path / "m.onnx")
    with pytest.raises(symshape.LoadError, match="is a folder"):
        symshape.infer(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_text_is_read_as_editors_save_it(tmp_path, encoding):
    (tmp_path / "m.onnxtxt").write_text(onnx.printer.to_text(model(*RELU)), encoding, newline="\r\n")
    assert shape(symshape.infer(tmp_path / "m.onnxtxt"), "y") == ["N"]


@pytest.mark.parametrize("location", ["to.bin", "absent.bin", "../to.bin", "link.bin"])
def test_external_sizes_are_read_only_from_the_models_folder(tmp_path, location):
    folder = tmp_path / "model"
    folder.mkdir()
    for place in (tmp_path, folder):
        (place / "to.bin").write_bytes(np.int64([3, 2]).tobytes())
    (folder / "link.bin").symlink_to(tmp_path / "to.bin")
    proto = model("(float[6] x) => (y)", "y = Reshape(x, to)")
    proto.graph.initializer.add(name="to", data_type=7, dims=[2], data_location=1).external_data.add(
        key="location", value=location
    )
    (folder / "m.onnx").write_bytes(proto.SerializeToString())
    report = symshape.infer(folder / "m.onnx").to_dict()
    assert (report["values"]["y"]["shape"] == ["3", "2"]) == (location == "to.bin")
    assert [location in note["message"] for note in report["notes"]] == [True] * (location != "to.bin")


@pytest.mark.parametrize("has_a_folder", [True, False])
def test_tensors_from_two_folders_are_not_both_read_from_one(tmp_path, has_a_folder):
    merged = onnx_ir.from_proto(model("(float[6] x) => (y) <int64[1] a = {0}, int64[1] b = {0}>", "y = Tile(x, b)"))
    for times, (name, value) in enumerate(merged.graph.initializers.items(), 1):
        (folder := tmp_path / name).mkdir()
        (folder / "data").write_bytes(np.int64(times).tobytes())
        base = folder if name == "a" or has_a_folder else ""
        value.const_value = onnx_ir.ExternalTensor(
            "data", 0, 8, value.dtype, shape=value.shape, name=name, base_dir=base
        )
    assert shape(symshape.infer(merged), "y") != ["6"]


def test_explain_imports_nothing_heavy_and_no_other_front_end(tmp_path):
    onnx.save(model(*RELU), tmp_path / "m.onnx")
    script = """
import sys, symshape.cli
symshape.cli.main(["explain", sys.argv[1]])
others = {f"symshape.frontends.{name}" for name in symshape.frontends.FOLDERS[1:]}
print(sorted({"numpy", "onnx", "sympy", "z3", *others} & sys.modules.keys()))
"""
    done = subprocess.run(
        [sys.executable, "-c", script, tmp_path / "m.onnx"], capture_output=True, text=True, check=True
    )
    assert done.stdout.split()[-1] == "[]"
