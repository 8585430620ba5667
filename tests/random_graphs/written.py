"""Cases written in ONNX's text syntax, run at every small size."""

import itertools
import random

import onnx.parser
from onnx import helper

from .inputs import InputSpec
from .trial import Case, examine


def written_case(text, sizes=range(4), repeats=4, **options):
    """`text` is a graph at opset 21; each combination of `sizes` is run `repeats` times, on random data."""
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 21, "symshape": 1]> g {text}')
    for node in model.graph.node:
        node.name = f"{node.op_type}_{node.output[0]}"
    types = {value.name: value.type.tensor_type for value in model.graph.input}
    specs = [
        InputSpec(name, helper.tensor_dtype_to_np_dtype(t.elem_type), [d.dim_param or d.dim_value for d in t.shape.dim])
        for name, t in types.items()
    ]
    symbols = sorted({dim for spec in specs for dim in spec.dims if isinstance(dim, str)})
    rng, grid = random.Random(0), list(itertools.product(sizes, repeat=len(symbols))) * repeats
    input_sets = [{spec.name: spec.make(rng, dict(zip(symbols, point))) for spec in specs} for point in grid]
    return Case(model, input_sets, options)


def assert_sound(case):
    outcome = examine(case)
    assert not outcome.findings, f"{outcome.findings[0].kind}: {outcome.findings[0].message}"
    assert outcome.tally["runs that succeed"] or outcome.tally["failures foreseen"]
