"""No command replaces a file that it reads or that the model names, and links lead only where they may."""

import os
from pathlib import Path

import numpy as np
import onnx
import pytest

import symshape
from symshape.cli import main
from tests.texts import model, shape

IR = """<net name="n" version="11"><layers>
<layer id="0" name="x" type="Parameter" version="opset1"><data shape="2" element_type="f32"/>
<output><port id="0" precision="FP32" names="x"><dim>2</dim></port></output></layer>
<layer id="1" name="y" type="Result" version="opset1"><input><port id="0"><dim>2</dim></port></input></layer>
</layers><edges><edge from-layer="0" from-port="0" to-layer="1" to-port="0"/></edges></net>"""


def write_model(path, location):
    proto = model("(float[6] x) => (y)", "y = Reshape(x, to)")
    for name, file in (("to", location), ("unread", "absent.data")):
        tensor = proto.graph.initializer.add(name=name, data_type=7, dims=[2], data_location=1)
        tensor.external_data.add(key="location", value=file)
    Path(path).write_bytes(proto.SerializeToString())


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("set", "blobs", "snapshot", "out"):
        os.mkdir(folder)
    write_model("m.onnx", "m.data")
    for name in ("m.data", "m.bin", "blobs/data"):
        Path(name).write_bytes(np.int64([3, 2]).tobytes())
    Path("m.xml").write_text(IR)
    Path("rules.py").write_text("pass")
    np.savez("in.npz", x=np.ones(6, "float32"))
    onnx.save_tensor(onnx.numpy_helper.from_array(np.ones(6, "float32")), "set/input_0.pb")
    os.symlink("m.data", "soft")
    os.link("m.data", "hard")
    write_model("blobs/model", "m.data")
    os.symlink("../blobs/model", "snapshot/m.onnx")
    os.symlink("../blobs/data", "snapshot/m.data")


@pytest.mark.parametrize(
    "line",
    [
        *[
            f"{command} m.onnx --rules rules.py -o {target}"
            for command in ("explain", "plan", "check", "annotate", "simplify")
            for target in ("m.onnx", "m.data", "set/../m.data", "soft", "hard", "absent.data", "rules.py")
            if (command, target) != ("annotate", "m.onnx")
        ],
        "explain m.xml -o m.bin",
        "explain snapshot/m.onnx -o blobs/data",
        "simplify snapshot/m.onnx -o blobs/model",
        "annotate snapshot/m.onnx -o blobs/model",
        "explain --op Relu float32[2] --rules rules.py -o rules.py",
        "check m.onnx --save m.data",
        "check m.onnx --inputs in.npz -o ./in.npz",
        "check m.onnx --inputs set -o set/input_0.pb",
    ],
)
def test_a_file_in_use_is_not_replaced(line, capsys):
    before = contents()
    assert main(line.split()) == 2
    assert "would overwrite" in capsys.readouterr().err
    assert contents() == before


@pytest.mark.parametrize("target", ["out/a.onnx", "snapshot/a.onnx"])
def test_a_model_and_its_data_may_be_links_into_one_folder(target):
    analysis = symshape.infer("snapshot/m.onnx")
    assert shape(analysis, "y") == ["3", "2"]
    assert analysis.check({"x": np.ones(6, "float32")}).ok
    assert main(["annotate", "snapshot/m.onnx", "-o", target]) == 0
    assert shape(symshape.infer(target), "y") == ["3", "2"]


@pytest.mark.parametrize("location", ["elsewhere", "../blobs/data", "../m.data"])
def test_a_linked_model_reaches_nothing_else(location):
    os.symlink("../m.data", "snapshot/elsewhere")
    write_model("blobs/model", location)
    assert shape(symshape.infer("snapshot/m.onnx"), "y") != ["3", "2"]
    assert main(["annotate", "snapshot/m.onnx", "-o", "out/a.onnx"]) == 2
    assert os.listdir("out") == []
