"""`infer`, the way in."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from symshape.analysis import Analysis
from symshape.driver import request_for, result_of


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
    both may name a symbol that is born inside the graph, and a key of `dims` may also be a value and an axis, such as
    `("idx", 1)`. `strict` makes no assumption of our own. `shapes` replaces the declared
    shapes of inputs, as in `{"x": ["B", 3, "H", "W"]}`.

    Raises `LoadError` if the model cannot be read, and `ShapeError` if it cannot run.
    """
    return Analysis(result_of(request_for(model, dims, assume, strict, shapes)))
