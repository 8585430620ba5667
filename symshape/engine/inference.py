"""One whole inference, from a program and the user's assumptions."""

from __future__ import annotations

from collections.abc import Iterable

from symshape.engine.aliases import aliases
from symshape.engine.forward import run_graph
from symshape.engine.frame import Run
from symshape.engine.inputs import declare_inputs
from symshape.engine.nesting import settle
from symshape.engine.registry import Program
from symshape.expr import Formula, parse


def infer_program(
    program: Program, assumptions: Iterable[Formula] = (), *, strict: bool = False, onnxruntime: bool = False
) -> Run:
    run = _inferred(Run(program, assumptions, strict=strict, onnxruntime=onnxruntime))
    missing = run.names_never_born()
    if missing and (found := aliases(_inferred(Run(program, strict=strict)), run, missing)):
        run = _inferred(Run(program, run.assumptions, strict=strict, onnxruntime=onnxruntime, aliases=found))
    run.refuse_unused_assumptions()
    settle(run.root)
    return run


def _inferred(run: Run) -> Run:
    declare_inputs(run.root, run.program.graph.inputs)
    for text in run.program.assumptions:
        run.root.take_as_given("model", parse(text))
    run_graph(run.root)
    return run
