"""Small models in ONNX's text syntax, and short ways to ask about them."""

import json

import onnx.parser

import symshape


def model(signature, body, opset=21, functions=""):
    """`signature` is `(inputs) => (outputs)`, with any initializers after it in `<...>`."""
    imports = f'"": {opset}, "symshape": 1, "local": 1'
    return onnx.parser.parse_model(
        f"<ir_version: 10, opset_import: [{imports}]> g {signature} {{ {body} }} {functions}"
    )


def parsed(text):
    """`text` is a whole graph at opset 18, with any functions after it."""
    return onnx.parser.parse_model('<ir_version: 10, opset_import: ["": 18, "my": 1, "com.microsoft": 1]>' + text)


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


def with_other_bytes(raw, rng):
    raw = bytearray(raw)
    for _ in range(rng.choice((1, 1, 2, 5))):
        at = rng.randrange(len(raw))
        raw[at] = rng.choice((0, 1, 0xFF, raw[at] ^ 1, raw[at] + 1 & 0xFF, rng.choice(raw)))
    return bytes(raw)


def is_read(path):
    """Whether a damaged file gives a sound report. The only other outcome allowed is an error of ours."""
    try:
        return bool(json.dumps(checked_report(symshape.infer(path))))
    except symshape.SymshapeError:
        return False
