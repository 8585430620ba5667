"""From a model and the user's arguments to a result: the steps that `infer` and every command share."""

from __future__ import annotations

import copyreg
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from symshape.engine.inference import infer_request
from symshape.engine.registry import USER_RULES
from symshape.expr import Formula
from symshape.frontends.detection import read
from symshape.host import collector_paused
from symshape.input_shapes import with_input_shapes
from symshape.request import assumptions
from symshape.result import Failure, Request, Result


@collector_paused
def request_for(
    model: object,
    dims: Mapping[Any, Any] | None = None,
    assume: Iterable[object] = (),
    strict: bool = False,
    shapes: Mapping[str, Sequence[object]] | None = None,
    command_line: bool = False,
) -> Request:
    """Read the model. The arguments are those of `infer`."""
    own: list[Formula] = []
    if hasattr(model, "_as_request"):
        model, own, own_strict = model._as_request()
        strict = strict or own_strict
    program = read(model, command_line)
    if shapes:
        program = with_input_shapes(program, shapes)
    given = (*own, *assumptions(dims, assume, program))
    return Request(program, given, strict, command_line=command_line, user_rules=dict(USER_RULES))


@collector_paused
def result_of(request: Request) -> Result:
    """Infer, and if the model cannot run, say fully why."""
    try:
        return infer_request(request)
    except Failure as failure:
        from symshape.explain.diagnosis import diagnosis

        failure.args = (diagnosis(failure),)
        raise


def _reduced(result: Result) -> Any:
    from symshape.pickling import reduced

    return reduced(result)


copyreg.pickle(Result, _reduced)
