"""`infer`, the way in."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from symshape.analysis import Analysis
from symshape.engine.collector import collector_paused
from symshape.engine.inference import infer_program
from symshape.engine.records import Failure
from symshape.expr import Formula
from symshape.frontends.detection import read
from symshape.request import assumptions, with_input_shapes


@collector_paused()
def infer(
    model: object,
    *,
    dims: Mapping[Any, Any] | None = None,
    assume: Iterable[object] = (),
    strict: bool = False,
    shapes: Mapping[str, Sequence[object]] | None = None,
) -> Analysis:
    """Infer the shape of every value of a model.

    `model` is a path, a `GraphBuilder`, an `onnx.ModelProto`, an `onnx_ir.Model`, a torch `ExportedProgram` or an
    `openvino.Model`. `dims` maps a symbol to a size or an inclusive `(lower, upper)`, and `assume` lists conditions;
    both may name a symbol that is born inside the graph. `strict` makes no assumption of our own. `shapes` replaces
    the declared shapes of inputs, as in `{"x": ["B", 3, "H", "W"]}`.

    Raises `LoadError` if the model cannot be read, and `ShapeError` if it cannot run.
    """
    own: list[Formula] = []
    if hasattr(model, "_as_request"):
        model, own, own_strict = model._as_request()
        strict = strict or own_strict
    program = read(model)
    if shapes:
        program = with_input_shapes(program, shapes)
    given = own + assumptions(dims, assume, program)
    try:
        return Analysis(infer_program(program, given, strict=strict))
    except Failure as failure:
        from symshape.explain.diagnosis import diagnosis

        failure.args = (diagnosis(failure),)
        raise
