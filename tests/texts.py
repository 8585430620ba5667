"""Small models in ONNX's text syntax, and short ways to ask about them."""

import onnx.parser

import symshape


def model(signature, body, opset=21, functions=""):
    """`signature` is `(inputs) => (outputs)`, with any initializers after it in `<...>`."""
    imports = f'"": {opset}, "symshape": 1, "local": 1'
    return onnx.parser.parse_model(
        f"<ir_version: 10, opset_import: [{imports}]> g {signature} {{ {body} }} {functions}"
    )


def infer(signature, body, opset=21, functions="", **options):
    analysis = symshape.infer(model(signature, body, opset, functions), **options)
    checked_report(analysis)
    return analysis


def checked_report(analysis):
    """The report, which must show that no rule crashed."""
    report = analysis.to_dict()
    assert [note for note in report["notes"] if note["kind"] == "internal"] == []
    return report


def shape(analysis, name):
    return analysis.to_dict()["values"][name]["shape"]


def conditions(analysis, kind):
    return [entry["condition"] for entry in analysis.to_dict()[kind] if entry.get("by") != "user"]
