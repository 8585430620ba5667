"""One whole inference, from a request to its result."""

from __future__ import annotations

from types import MappingProxyType
from typing import TYPE_CHECKING

from symshape.engine.aliases import aliases
from symshape.engine.anchors import report_unapplied
from symshape.engine.forward import run_graph
from symshape.engine.frame import Run
from symshape.engine.inputs import declare_inputs
from symshape.engine.nesting import settle
from symshape.expr import parse
from symshape.result import Failure, Request, Result

if TYPE_CHECKING:
    from symshape.engine.tracing import Tracer
    from symshape.result.provenance import Applications


def infer_request(request: Request) -> Result:
    """A `Failure` that it raises has its place in the result of what was inferred until then."""
    try:
        run = _completed(request, None)
    except Failure as failure:
        _frozen(failure.place.frame.run)  # type: ignore[attr-defined]
        raise
    settle(run.root)
    return _frozen(run)


def _frozen(run: Run) -> Result:
    """What the run has found so far, without its working state."""
    rules = MappingProxyType({operator: binding and binding.rule for operator, binding in run.bindings.items()})
    origins, given = MappingProxyType(run.origins), tuple(run.given.values())
    result = Result(run.request, run.root, origins, rules, given, run.runtime_differs, infer_request, _trace)
    for frame in run.frames:
        frame.freeze(result)
    return result


def _trace(request: Request) -> Applications:
    from symshape.engine.tracing import Tracer

    tracer = Tracer()
    try:
        return tracer.applications(list(_completed(request, tracer).root.family()))
    except Failure as failure:
        return tracer.applications([each for frame in failure.place.frame.lineage() for each in frame.family()])


def _completed(request: Request, tracer: Tracer | None) -> Run:
    run = _inferred(Run(request, tracer=tracer))
    missing = run.names_never_born()
    if missing and (found := aliases(_inferred(Run(request._replace(assumptions=()))), run, missing)):
        run = _inferred(Run(request, found, tracer))
    run.refuse_unused_assumptions()
    report_unapplied(run)
    return run


def _inferred(run: Run) -> Run:
    declare_inputs(run.root, run.program.graph.inputs)
    for text in run.program.assumptions:
        run.root.take_as_given("model", parse(text))
    run_graph(run.root)
    return run
