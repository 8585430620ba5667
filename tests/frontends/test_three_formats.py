"""Models of the common kinds, converted from torch: complete in OpenVINO IR, and alike in every format."""

import io
import re
import warnings
from functools import cache

import onnx
import pytest

import symshape

torch = pytest.importorskip("torch")
openvino = pytest.importorskip("openvino")

from tests.frontends.models import MODELS  # noqa: E402


@cache
def exported(name):
    return MODELS[name].export()


@cache
def in_openvino(name):
    model = MODELS[name]
    shapes = [[openvino.Dimension(*model.bounds.get(dim, [dim])) for dim in shape] for shape in model.shapes.values()]
    return openvino.convert_model(exported(name), input=[openvino.PartialShape(shape) for shape in shapes])


def in_onnx(name):
    model, file = MODELS[name], io.BytesIO()
    axes = {
        each: {at: dim for at, dim in enumerate(shape) if dim in model.dims} for each, shape in model.shapes.items()
    }
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(model.build(), model.inputs(), file, input_names=list(axes), dynamic_axes=axes, dynamo=False)
    return onnx.load_from_string(file.getvalue())


def output_formulas(analysis, model):
    """With each input symbol under the name that the model gives its axis, and data symbols numbered."""
    report, names = analysis.to_dict(), {}
    for value, declared in zip(report["inputs"], model.shapes.values(), strict=True):
        names |= {
            dim: wanted for dim, wanted in zip(report["values"][value]["shape"], declared) if wanted in model.dims
        }
    env = symshape.ShapeEnv()
    for dim, (low, high) in model.bounds.items():
        env.symbol(dim, low, high)

    def renamed(match):
        if match[0] in report["symbols"] and match[0] not in names:
            names[match[0]] = str(env.symbol(f"data{len(set(names.values()))}"))
        return names.get(match[0], match[0])

    shapes = [report["values"][value]["shape"] for value in report["outputs"]]
    return [[str(env.simplify(re.sub(r"[A-Za-z_]\w*", renamed, dim))) for dim in shape] for shape in shapes]


@pytest.mark.parametrize("name", MODELS)
def test_every_tensor_of_the_ir_is_resolved_bounded_and_true(name):
    model, analysis = MODELS[name], symshape.infer(in_openvino(name))
    report = analysis.to_dict()
    assert not report["notes"]
    assert {symbol["kind"] for symbol in report["symbols"].values()} <= {"input", "data"}
    assert all(value["shape"] is not None and None not in value["max_shape"] for value in report["values"].values())
    smallest = {dim: low for dim, (low, _) in model.bounds.items()}
    for sizes in (smallest, {}, {dim: min(low + 13, high) for dim, (low, high) in model.bounds.items()}):
        check = analysis.check(dict(zip(report["inputs"], [each.numpy() for each in model.inputs(**sizes)])))
        assert check.ok and not check.unchecked, str(check)


def test_bert_has_a_bounded_output():
    analysis = symshape.infer(in_openvino("bert"))
    assert analysis.max_shape(analysis.to_dict()["outputs"][0]) == (8, 128, 32)


@pytest.mark.parametrize("name", MODELS)
def test_every_format_gives_the_same_formulas(name):
    model = MODELS[name]
    from_onnx = output_formulas(symshape.infer(in_onnx(name), dims=model.bounds), model)
    assert output_formulas(symshape.infer(exported(name)), model) == from_onnx
    assert output_formulas(symshape.infer(in_openvino(name)), model) == from_onnx
