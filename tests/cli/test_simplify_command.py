import os

import numpy as np
import onnx
import onnxruntime
import pytest

from symshape.cli import main
from symshape.rewrite import no_ops
from tests import texts


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nodes = "size = Shape(x) same = Reshape(x, size) t = Transpose(w) n = Neg(same) y = MatMul(n, t)"
    model = texts.model("(float[B, 64] x) => (float[B, 64] y)", nodes)
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.eye(64, dtype=np.float32), "w"))
    onnx.save(model, "m.onnx", save_as_external_data=True, location="m.data")


def test_external_data_goes_with_the_model(capsys):
    os.mkdir("out")
    assert main(["simplify", "m.onnx", "-o", "out/s.onnx", "--verify", "--dim", "B=1..8"]) == 0
    printed = capsys.readouterr().out
    assert all(part in printed for part in ("5 before, 3 after", "B <= 8", "verified"))
    (y,) = onnxruntime.InferenceSession("out/s.onnx").run(None, {"x": np.ones((2, 64), np.float32)})
    assert (y == -1).all()


def test_the_weights_are_not_needed(capsys):
    os.remove("m.data")
    assert main(["simplify", "m.onnx", "-o", "s.onnx", "--verify"]) == 0
    assert "'m.data' is missing" in capsys.readouterr().err


def test_a_wrong_rewrite_is_caught_and_nothing_is_written(monkeypatch, capsys):
    monkeypatch.setattr(no_ops, "_source", lambda facts, node: node.inputs[0])
    assert main(["simplify", "m.onnx", "-o", "s.onnx", "--verify"]) == 1
    assert "output 'y' has other elements" in capsys.readouterr().out
    assert not os.path.exists("s.onnx")


def test_it_needs_a_place_to_write(capsys):
    assert main(["simplify", "m.onnx"]) == 2
    assert "-o FILE" in capsys.readouterr().err


def test_verifying_shows_progress_on_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    assert main(["simplify", "m.onnx", "-o", "s.onnx", "--verify"]) == 0
    assert "\x1b[Krun 2/" in capsys.readouterr().err


def test_verifying_sees_the_original_as_it_was_although_inlining_renames_constants(capsys):
    branch = "{0}_branch = {0} () => (float[N] r) <float k = {{{1}}}> {{ r = Mul(x, k) }}".format
    nodes = f"y = If(c) <{branch('then', 2)}, {branch('else', 3)}>"
    function = f'<domain: "local", opset_import: ["": 21]> f (x, c) => (y) {{ {nodes} }}'
    calls = "t = local.f(x, c) y = local.f(t, c)"
    onnx.save(texts.model("(float[N] x, bool c) => (float[N] y)", calls, functions=function), "m.onnx")
    assert main(["simplify", "m.onnx", "-o", "s.onnx", "--verify"]) == 0
    assert "verified" in capsys.readouterr().out
