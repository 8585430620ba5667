import ml_dtypes
import numpy as np
import onnx
import pytest

from symshape.check.input_files import npz_bytes, read_inputs
from symshape.cli import main
from symshape.ir import Declared, Input

WRONG_RULE = """
from symshape.rules import Tensor, rule

@rule("NonZero")
def nonzero(op, x):
    return Tensor("int64", (2, op.data_size(0, x.shape[0], "hits")))
"""


def write_model(graph, name="model.onnxtxt"):
    with open(name, "w") as file:
        file.write('<ir_version: 10, opset_import: ["": 18, "my": 1]>' + graph)


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_model("g (float[B, S] x) => (idx) { [find] idx = NonZero(x) }")

    def run(*flags):
        return main(["check", "model.onnxtxt", *flags]), *capsys.readouterr()

    return run


@pytest.mark.parametrize("runtime", ["numpy", "onnxruntime"])
def test_a_sound_model_passes_and_its_data_symbol_reaches_both_bounds(check, runtime):
    status, out, err = check("--runs", "8", "--runtime", runtime)
    assert status == 0
    assert f"claims held in 8 runs in {runtime}" in out
    assert "0 to B*S  both" in out
    assert "run 1/8" in err


def test_the_seed_decides_the_runs(check):
    assert check("--seed", "1") == check("--seed", "1") != check("--seed", "2")


def test_a_violation_is_shrunk_and_saved_and_replays(check, tmp_path):
    (tmp_path / "wrong.py").write_text(WRONG_RULE)
    (tmp_path / "model.violation.npz").write_text("an older finding")
    status, out, _ = check("--rules", "wrong.py")
    violation = "fact at 'find': n is at most B = 1, but it is 2 (with B=1, S=2)"
    assert (status, violation in out, "--inputs model.violation1.npz" in out) == (1, True, True)
    assert (tmp_path / "model.violation.npz").read_text() == "an older finding"
    status, out, _ = check("--rules", "wrong.py", "--inputs", "model.violation1.npz")
    assert (status, violation in out) == (1, True)


def test_a_violation_is_reported_even_if_it_cannot_be_saved(check, tmp_path):
    (tmp_path / "wrong.py").write_text(WRONG_RULE)
    status, out, _ = check("--rules", "wrong.py", "--save", "absent/inputs.npz")
    assert (status, "fact at 'find'" in out, "were not saved" in out) == (1, True, True)


def test_data_that_breaks_an_assumption_is_no_failure(check):
    status, out, _ = check("--assume", "n <= 2")
    assert (status, "had data outside the analysis" in out) == (0, True)


def test_a_model_that_cannot_execute_blames_its_operator(check):
    write_model("g (float[N] x) => (y) { y = my.Mystery(x) }")
    status, out, _ = check()
    assert (status, out.startswith("NOT CHECKED"), "my.Mystery 'Mystery_0' has no kernel" in out) == (1, True, True)


def test_an_onnx_test_data_folder_is_read(check, tmp_path):
    (tmp_path / "test_data_set_0").mkdir()
    onnx.save_tensor(onnx.numpy_helper.from_array(np.float32([[1, 0, 2]])), tmp_path / "test_data_set_0/input_0.pb")
    status, out, _ = check("--inputs", "test_data_set_0")
    assert (status, "with B=1, S=3, n=2" in out) == (0, True)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--inputs", "pickled.npz"], "allow_pickle"),
        (["--inputs", "misnamed.npz"], "no input 'arr_0'"),
        (["--inputs", "model.onnxtxt"], "not an .npz file"),
        (["--inputs", "absent.npz"], "No such file"),
        (["--inputs", "."], "no input_0.pb"),
        (["--runs", "0"], "at least 1"),
        (["--runtime", "abacus"], "no runtime 'abacus'"),
        (["--save", "model.onnxtxt"], "would overwrite"),
    ],
)
def test_bad_usage_is_named(check, flags, message):
    np.savez("pickled.npz", x=np.array([{}], object))
    np.savez("misnamed.npz", np.zeros((1, 1)))
    status, out, err = check(*flags)
    assert (status, out, message in err) == (2, "", True)


def test_every_kind_of_input_survives_saving(tmp_path):
    half = Declared("bfloat16", None)
    values = {"file": np.ones(2, ml_dtypes.bfloat16), "items": [np.ones(1, ml_dtypes.bfloat16)], "table": {"a": 1.0}}
    inputs = [
        Input("file", half),
        Input("items", Declared(None, None, "sequence", half)),
        Input("table", Declared("string", None, "map", half)),
    ]
    (tmp_path / "saved.npz").write_bytes(npz_bytes(values))
    assert repr(sorted(read_inputs(str(tmp_path / "saved.npz"), inputs).items())) == repr(sorted(values.items()))


def test_the_bounds_that_are_printed_are_those_that_were_reached(check):
    write_model("g (float[5] x) => (y) <int64[2] to = {2, 2}> { idx = NonZero(x) y = Reshape(idx, to) }")
    np.savez("in.npz", x=np.float32([1, 1, 0, 1, 1]))
    assert "n 4..4 4 to 4 both" in " ".join(check("--inputs", "in.npz")[1].split())


def test_runs_are_counted_only_on_a_terminal(check, monkeypatch):
    assert "\r" not in check("--runs", "3")[2]
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    assert "\x1b[Krun 3/3" in check("--runs", "3")[2]
