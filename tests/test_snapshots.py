"""An analysis keeps its answers, whatever becomes of its model, and takes them into another process."""

import copy
import gc
import pickle
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest

import symshape
from symshape.files import MOST_KEPT_BYTES
from symshape.host import collector_paused
from symshape.rules import Tensor
from tests.texts import infer

FEEDS = {"x": np.full((2, 100), 0.5, "float32")}
ROW = np.arange(100, dtype="float32") % 3


def proto(unused_bytes=0):
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 18]> g (float[B, 100] x) => (y) {
        a = Mul(x, w) b = Reshape(a, target) y = NonZero(b) }""")
    stored = {"w": ROW, "target": np.array([-1, 50]), "unused": np.zeros(unused_bytes, "uint8")}
    model.graph.initializer.extend(onnx.numpy_helper.from_array(array, name) for name, array in stored.items())
    return model


def onnx_object(folder):
    return (model := proto()), model.Clear


def onnx_file(folder, unused_bytes=0):
    onnx.save(proto(unused_bytes), folder / "m.onnx", save_as_external_data=True, location="w", size_threshold=0)
    return folder / "m.onnx", None


def ir_object(folder):
    model = pytest.importorskip("onnx_ir").serde.deserialize_model(proto(5 << 20))
    return model, model.graph.initializers.clear


def torch_object(folder):
    torch = pytest.importorskip("torch")

    class Net(torch.nn.Module):
        def forward(self, x):
            return (x * self.w).nonzero()

    (net := Net()).register_buffer("w", torch.tensor(ROW))
    program = torch.export.export(net, (torch.ones(2, 100),), dynamic_shapes=({0: torch.export.Dim("B")},))
    return program, program.state_dict["w"].zero_


def torch_file(folder):
    pytest.importorskip("torch").export.save(torch_object(folder)[0], folder / "m.pt2")
    return folder / "m.pt2", None


def openvino_object(folder):
    model = pytest.importorskip("openvino").Core().read_model(proto().SerializeToString())
    return model, lambda: model.reshape([7, 100])


def openvino_file(folder):
    pytest.importorskip("openvino").serialize(openvino_object(folder)[0], folder / "m.xml", folder / "m.bin")
    return folder / "m.xml", None


def answers(analysis):
    check, output = analysis.check(FEEDS), analysis.to_dict()["outputs"][0]
    assert check.ok and 132 in check.sizes.values()
    return analysis.assuming("B <= 4").to_dict(), str(analysis.why(output)), analysis.plan().to_dict(), check.sizes


@pytest.mark.parametrize(
    "make", [onnx_object, onnx_file, ir_object, torch_object, torch_file, openvino_object, openvino_file]
)
def test_answers_outlive_the_model(make, tmp_path):
    model, edit = make(tmp_path)
    first, analysis = (symshape.infer(model, shapes={"x": ["B", 100]}, dims={"B": (1, 8)}) for _ in range(2))
    expected = answers(first)
    for file in tmp_path.iterdir():
        file.write_bytes(bytes(file.stat().st_size))
    if edit:
        edit()
    assert answers(analysis) == answers(copy.deepcopy(analysis)) == expected
    shutil.rmtree(tmp_path)
    script = "import pickle, sys; sys.stdout.buffer.write(pickle.dumps(pickle.load(sys.stdin.buffer)))"
    child = subprocess.run([sys.executable, "-c", script], input=pickle.dumps(analysis), stdout=-1, check=True)
    assert answers(pickle.loads(child.stdout)) == expected


def test_large_weights_are_not_copied_and_a_change_to_them_is_refused(tmp_path):
    analysis = symshape.infer(onnx_file(tmp_path, MOST_KEPT_BYTES)[0])
    assert len(pickled := pickle.dumps(analysis)) < 10_000 and pickle.loads(pickled).check(FEEDS).ok
    (tmp_path / "w").write_bytes(b"other")
    assert pickle.loads(pickled).to_dict() == analysis.assuming().to_dict()
    with pytest.raises(symshape.LoadError, match="changed or removed"):
        analysis.check(FEEDS)


def test_a_plan_and_a_check_pickle():
    analysis = symshape.infer(proto(), dims={"B": (1, 8)})
    plan, check = analysis.plan(16, in_place=True).at({"B": 2}), analysis.check({"x": np.ones((2, 3), "float32")})
    assert pickle.loads(pickle.dumps(plan)).to_dict() == plan.to_dict()
    assert str(pickle.loads(pickle.dumps(check))) == str(check)


@pytest.mark.parametrize("member", ["values", "symbols", "requires", "assumes", "facts", "notes"])
def test_typed_results_pickle_alone_and_need_no_rule(member):
    symshape.rule("Mul")(lambda op, x, w: x)
    body = """a = Mul(x, x) b = Reshape(a, rows) low = Not(m) p = Compress(x, m) q = Compress(x, low)
              s = SequenceConstruct(p, q) y = local.Mystery(b)"""
    analysis = infer("(float[N] x, bool[N] m) => (y, s) <int64[2] rows = {-1, 4}>", body, dims={"N": (4, 80)})
    records = getattr(analysis, member)
    pickled = pickle.dumps(records)
    symshape.rule("Mul")(lambda op, x, w: w)
    assert len(records) > 0 and pickle.loads(pickled) == copy.deepcopy(records) == records


def test_editing_a_plans_dict_changes_no_plan():
    plan = symshape.infer(proto(), dims={"B": (1, 8)}).plan()
    plan.to_dict()["peak"]["sizes"].clear()
    assert plan.to_dict()["peak"]["sizes"]["B"] == 8


def test_an_analysis_keeps_the_rules_that_it_was_made_with():
    def register(rows):
        symshape.rule("NonZero", kernel=lambda x: np.zeros((rows, 9), "int64"))(
            lambda op, x: Tensor("int64", (rows, 9))
        )

    plain = symshape.infer(proto())
    register(3)
    pickled = pickle.dumps(analysis := symshape.infer(proto()))
    assert pickle.loads(pickled).shape("y") == (3, 9) and pickle.loads(pickled).check(FEEDS).ok
    register(4)
    assert (plain.assuming("B < 4").shape("y")[0], analysis.assuming("B < 4").shape("y")[0]) == (2, 3)
    with pytest.raises(symshape.LoadError, match="the rule for NonZero has changed"):
        pickle.loads(pickled)
    symshape.rule("NonZero")(lambda op, x: x)
    with pytest.raises(symshape.LoadError, match="of your rule for NonZero; register"):
        pickle.loads(pickled)


def test_the_collector_resumes_when_the_last_of_two_callers_ends():
    with collector_paused:
        symshape.infer(proto())
        assert not gc.isenabled()
    assert gc.isenabled()
