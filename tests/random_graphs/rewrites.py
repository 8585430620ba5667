"""Runs a rewritten model beside its original."""

import copy

import onnx

import symshape
from symshape.rewrite.graphs import proto_nodes
from symshape.rewrite.verify import differences
from symshape.runtime.interface import ExecutionError

from .executor import Program

RANDOM = ("Random", "Bernoulli", "Multinomial", "Dropout")


def simplified_differs(checked):
    model, runs = comparable(checked)
    simplified = symshape.simplify(model, **checked.options)
    if fault := checker_fault(model, simplified):
        yield fault, checked.runs[0][0]
    for feeds, expected in runs:
        try:
            found = outputs(simplified, Program(simplified).run(feeds))
        except ExecutionError as error:
            yield f"the simplified model fails: {error}", feeds
        else:
            yield from ((f"simplified, {fault}", feeds) for fault in differences(expected, found))


def random_nodes(model):
    return [node for node in proto_nodes(model.graph, *model.functions) if node.op_type.startswith(RANDOM)]


def comparable(checked):
    """The model with its feeds and outputs. Its random nodes draw the same numbers whatever is removed around them."""
    model = copy.copy(checked.model)
    drawing = random_nodes(model)
    if not drawing:
        return model, [(feeds, outputs(model, run)) for feeds, run in checked.runs]
    for number, node in enumerate(drawing):
        node.doc_string = f"draw {number}"
    runs = []
    # Other draws might break a bound on a size from data, which the report need not show any more.
    for feeds, _ in () if checked.options.get("assume") else checked.runs:
        run = Program(model).attempt(feeds)
        if run is None or run.failed_at:
            continue
        if (verdict := checked.oracle.judge(run.frame)).admitted and not verdict.violations:
            runs.append((feeds, outputs(model, run)))
    return model, runs


def outputs(model, run):
    return {output.name: run.frame.values.get(output.name, "missing") for output in model.graph.output}


def checker_fault(original, rewritten):
    """The generator declares no shapes of outputs, which onnx.checker wants; all else must pass as it did."""

    def fault(model):
        model = copy.copy(model)
        for value in model.graph.output:
            value.type.CopyFrom(onnx.helper.make_tensor_type_proto(1, []))
        try:
            onnx.checker.check_model(model)
        except onnx.checker.ValidationError as error:
            return f"onnx.checker refuses it: {error}"

    return (found := fault(rewritten)) and not fault(original) and found
