"""From a model and the user's arguments to a result: the steps that `infer` and every command share."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from symshape.engine.collector import collector_paused
from symshape.engine.inference import infer_request
from symshape.expr import Formula
from symshape.frontends.detection import read
from symshape.request import assumptions, with_input_shapes
from symshape.result import Failure, Request, Result


@collector_paused()
def request_for(
    model: object,
    dims: Mapping[Any, Any] | None = None,
    assume: Iterable[object] = (),
    strict: bool = False,
    shapes: Mapping[str, Sequence[object]] | None = None,
) -> Request:
    """Read the model. The arguments are those of `infer`."""
    own: list[Formula] = []
    if hasattr(model, "_as_request"):
        model, own, own_strict = model._as_request()
        strict = strict or own_strict
    program = read(model)
    if shapes:
        program = with_input_shapes(program, shapes)
    return Request(program, (*own, *assumptions(dims, assume, program)), strict)


@collector_paused()
def result_of(request: Request) -> Result:
    """Infer, and if the model cannot run, say fully why."""
    try:
        return infer_request(request)
    except Failure as failure:
        from symshape.explain.diagnosis import diagnosis

        failure.args = (diagnosis(failure),)
        raise
