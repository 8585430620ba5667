import random
import re
import subprocess
import sys

import numpy as np
import pytest

import symshape
from symshape.cli import main
from tests.frontends.openvino.ir_text import Net, shape_text
from tests.frontends.openvino.operator_cases import CASES, case
from tests.frontends.openvino.test_openvino_control import MODELS
from tests.texts import conditions, is_read


def flattening(folder, shape="1..8,2..,..5,?,3", version=11):
    net = Net()
    return net.save(
        folder, net.op("Reshape", net.input("x", shape), [0, -1], special_zero=True, name="y"), version=version
    )


def edited(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))
    return path


@pytest.mark.parametrize("version", [10, 11])
def test_ranges_become_bounds(version, tmp_path):
    analysis = symshape.infer(flattening(tmp_path, version=version))
    assert shape_text(analysis, "y") == "x_0, 3*x_1*x_2*x_3"
    assert [analysis.interval(f"x_{axis}") for axis in range(4)] == [(1, 8), (2, None), (0, 5), (0, None)]
    assert {entry["by"] for entry in analysis.to_dict()["assumes"]} == {"model"}


@pytest.mark.parametrize(
    ("shape", "read"),
    [("", ""), ("...", None), ("-1, 4..4", "x_0, 4"), ("[2,?]", "2, x_1"), ("-1..9,2..-1", "x_0, x_1")],
)
def test_parameter_shapes(shape, read, tmp_path):
    net = Net()
    assert shape_text(symshape.infer(net.save(tmp_path, net.input("x", shape))), "x") == read


@pytest.mark.parametrize("kind", ["Parameter", "Const", "Reshape", "Result"])
def test_a_type_is_read_in_any_case(kind, tmp_path):
    path = edited(flattening(tmp_path), f'type="{kind}"', f'type="{kind.upper()}"')
    assert shape_text(symshape.infer(path), "y") == "x_0, 3*x_1*x_2*x_3"


def test_a_new_shape_drops_the_old_ranges(tmp_path):
    analysis = symshape.infer(flattening(tmp_path), shapes={"x": ["x_0", "n", 2]})
    assert (shape_text(analysis, "y"), conditions(analysis, "assumes")) == ("x_0, 2*n", ["x_0 >= 1", "x_0 <= 8"])


def test_values_take_the_names_that_a_user_knows(tmp_path):
    net = Net()
    x, twin = net.input("41,input.1", "?"), net.input("input_1", "?")
    unnamed = net.op("Add", net.op("ReLU", x, name="7,a\\,b"), net.op("ReLU", twin, name="a\\,b"))
    report = symshape.infer(net.save(tmp_path, unnamed)).to_dict()
    assert list(report["values"]) == ["input.1", "input_1", "a,b", "a,b_2", "Add_4"]
    assert list(report["symbols"]) == ["input_1_0", "input_1_0_2"]


def test_a_value_with_several_names_keeps_the_one_of_its_input_or_output(tmp_path):
    net = Net()
    x = net.input("a,x", "?")
    for value, name in ((x, "a"), (net.op("ReLU", x, name="b,y"), "y")):
        net.layers[net.result(value)].set("output_names", name)
    assert symshape.infer(net.save(tmp_path)).to_dict()["outputs"] == ["x", "y"]


def test_port_shapes_are_only_claims(tmp_path):
    path = edited(flattening(tmp_path, "2,3"), 'names="y" />', 'names="y"><dim>2</dim><dim>4</dim></port>')
    analysis = symshape.infer(path)
    assert shape_text(analysis, "y") == "2, 3"
    assert "declares 'y' as ?[2, 4]" in str(analysis.to_dict()["notes"])


def test_layers_may_come_in_any_order(tmp_path):
    net = Net()
    net.result(net.op("Concat", *[net.op("ReLU", net.input("x", "?"))] * 2, axis=0, name="y"))
    net.layers[:] = reversed(net.layers)
    assert shape_text(symshape.infer(net.save(tmp_path)), "y") == "2*x_0"


def test_half_precision_constants_are_followed(tmp_path):
    scale = ("Convert", np.float16([0.5]), {"destination_type": "f32"})
    resize = case("Interpolate-11", "1..99", scale, shape_calculation_mode="scales")
    assert shape_text(resize.infer(tmp_path), "out") == "x_0//2"


def test_an_extension_is_not_taken_for_the_standard_operator(tmp_path):
    path = edited(flattening(tmp_path), 'type="Reshape" version="opset1"', 'type="Reshape" version="extension"')
    analysis = symshape.infer(path)
    assert analysis.shape("y") is None and "extension.Reshape" in str(analysis.to_dict()["notes"])


@pytest.mark.parametrize(("kept", "note"), [(None, "is missing"), (11, "is too short")])
def test_absent_weights_give_a_note_and_unknown_sizes(kept, note, tmp_path):
    path, weights = flattening(tmp_path, "1..8,6"), tmp_path / "model.bin"
    weights.unlink() if kept is None else weights.write_bytes(weights.read_bytes()[:kept])
    analysis = symshape.infer(path)
    assert f"'model.bin' {note}" in str(analysis.to_dict()["notes"])
    assert analysis.decide(f"{analysis.shape('y')[1]} == 6") is None
    with pytest.raises(symshape.SymshapeError, match=r"without its weights|not installed"):
        analysis.check({"x": np.ones((1, 6), "float32")})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_encodings_and_line_ends(encoding, tmp_path):
    path = flattening(tmp_path)
    text = path.read_text().replace("\n", "\r\n").replace('names="y"', 'names="größe"')
    path.write_bytes(text.encode(encoding))
    assert shape_text(symshape.infer(path), "größe") == "x_0, 3*x_1*x_2*x_3"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("<net ", '<!DOCTYPE net [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><net ', "DOCTYPE"),
        ("<net ", '<!DOCTYPE net SYSTEM "model.bin"><net ', "DOCTYPE"),
        ('names="y"', 'names="&y;"', "undefined entity"),
        ('version="1.0"', 'version="1.0" encoding="nonesuch"', "not well-formed"),
        ("</net>", "", "not well-formed"),
        ('version="11"', 'version="7"', "IR version '7'"),
        ("1..8", "8..1", "no size or range"),
        ("1..8", "9" * 30, "no size or range"),
        ('size="16"', 'size="8"', "cannot hold the constant"),
        ('<layer id="1"', '<layer id="0"', "defined twice"),
        ('<layer id="1"', '<layer id="one"', "must be an integer"),
        ('from-layer="0"', 'from-layer="9"', "does not exist"),
        ('from-layer="0" from-port="0"', 'from-layer="2" from-port="2"', "cycle"),
        ('to-layer="2" to-port="1"', 'to-layer="2" to-port="0"', "two edges"),
        ('<edge from-layer="0"', '<gone from-layer="0"', "no edge leads to port 0"),
        ('special_zero="true"', 'special_zero="maybe"', "must be an integer"),
        ('special_zero="true"', 'special_zero="2"', "must be an integer"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(old, new, message, tmp_path):
    with pytest.raises(symshape.LoadError, match=message):
        symshape.infer(edited(flattening(tmp_path), old, new))


def test_a_doctype_is_refused_in_utf16_too(tmp_path):
    path = edited(flattening(tmp_path), "<net ", '<!DOCTYPE net [<!ENTITY a "a">]><net ')
    path.write_bytes(path.read_text().encode("utf-16"))
    with pytest.raises(symshape.LoadError, match="DOCTYPE"):
        symshape.infer(path)


def test_bodies_cannot_nest_without_end(tmp_path):
    loop = '<layers><layer id="0" type="Loop" version="opset5"><port_map/><body>'
    (tmp_path / "deep.xml").write_text(f'<net version="11">{loop * 2000}{"</body></layer></layers>" * 2000}</net>')
    with pytest.raises(symshape.LoadError, match="nest"):
        symshape.infer(tmp_path / "deep.xml")


def mutated(text, rng):
    lines, quoted = text.split("\n"), list(re.finditer(r'"[^"]*"', text))
    if rng.random() < 0.25:
        at = rng.choice([at for at, line in enumerate(lines) if line.endswith("/>")])
        return "\n".join(lines[:at] + lines[at : at + 1] * rng.choice((0, 2)) + lines[at + 1 :])
    odd = ('""', '"-1"', '"0"', '"1"', '"2"', '"?"', '"..."', '"1,1"', '"1e9"', '"nan"', '"true"', f'"{2**63}"')
    target = rng.choice(quoted)
    return (
        text[: target.start()] + rng.choice((*odd, *[each[0] for each in rng.sample(quoted, 4)])) + text[target.end() :]
    )


@pytest.mark.parametrize("seed", range(4))
def test_only_our_errors_come_out_of_mutated_files(seed, tmp_path):
    rng, outcomes = random.Random(seed), set()
    makers = [each.save for each in CASES.values()] + [make for make, _ in MODELS.values()] * 8
    for _ in range(150):
        path = rng.choice(makers)(tmp_path)
        path.write_text(mutated(path.read_text(), rng))
        if rng.random() < 0.3:
            weights = tmp_path / "model.bin"
            weights.write_bytes(bytes(rng.choice((byte, byte, byte, 0, 255, 3)) for byte in weights.read_bytes()))
        outcomes.add(is_read(path))
    assert outcomes == {True, False}


def test_a_file_is_read_without_openvino(tmp_path):
    script = "import sys, symshape; symshape.infer(sys.argv[1]).to_dict(); assert 'openvino' not in sys.modules"
    subprocess.run([sys.executable, "-c", script, flattening(tmp_path)], check=True)


def test_check_says_when_openvino_is_missing(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("symshape.check.checker.find_spec", lambda name: None)
    assert main(["check", str(flattening(tmp_path))]) == 2
    assert "pip install openvino" in capsys.readouterr().err


def test_check_follows_a_new_shape_and_blames_a_node(tmp_path):
    pytest.importorskip("openvino")
    analysis = symshape.infer(flattening(tmp_path, "2,3"), shapes={"x": ["n", 2, 2]})
    assert analysis.check({"x": np.ones((5, 2, 2), "float32")}).ok
    adding = CASES["add, either may be 1"].infer(tmp_path)
    check = adding.check({"x": np.ones(2, "float32"), "y": np.ones(3, "float32")})
    assert (check.error.node, [violation.kind for violation in check.violations]) == ("Add_2", ["requirement"])
    assert adding.check({"x": np.ones(1, "float32"), "y": np.ones(3, "float32")}).ok


def test_a_live_model_reads_as_its_file_does(tmp_path):
    openvino = pytest.importorskip("openvino")
    path = flattening(tmp_path)
    live = symshape.infer(openvino.Core().read_model(path))
    assert live.to_dict() == symshape.infer(path).to_dict()
    assert live.check({"x": np.ones((2, 2, 1, 4, 3), "float32")}).ok
    with pytest.raises(symshape.LoadError, match=r"pass an openvino\.Model"):
        symshape.infer(openvino.Core())
