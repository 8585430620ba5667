"""One trial on OpenVINO: convert a random graph to IR, infer on that, and hold the claims against the CPU plugin."""

import functools
import multiprocessing
import signal
import tempfile
import traceback
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from pathlib import Path
from unittest import mock

import symshape
from symshape.frontends.openvino.wiring import Port

from .trial import Finding, Outcome

MOST_SECONDS = 60


@functools.cache
def worker():
    """A process of its own, because some graphs crash OpenVINO, and some never end."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def write_ir(onnx_bytes, path):
    """Whether OpenVINO converts the graph, with no value of a dynamic rank, which the plugin cannot run."""
    import openvino

    model = openvino.Core().read_model(onnx_bytes)
    openvino.serialize(model, path, path.with_suffix(".bin"))
    return all(output.partial_shape.rank.is_static for node in model.get_ops() for output in node.outputs())


def run_ir(path, arrays):
    import openvino

    openvino.Core().compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(arrays)
    return True


def is_output(wiring, port):
    return any(wiring.sources[Port(each.id, each.inputs[0])] == port for each in wiring.of_type("Result"))


# `check` makes every value an output, which stops many of the fusions that a user's run has.
only_outputs_shown = functools.partial(mock.patch, "symshape.frontends.openvino.runtime._is_shown", is_output)


def within(seconds, function, *arguments):
    """The result of the call. If it takes too long, the alarm ends this process, so its parent sees a crash."""
    signal.alarm(seconds)
    try:
        return function(*arguments)
    finally:
        signal.alarm(0)


def succeeds(function, *arguments):
    try:
        return worker().submit(within, MOST_SECONDS, function, *arguments).result()
    except BrokenExecutor:
        worker.cache_clear()
    except RuntimeError:
        pass  # OpenVINO raises no other kind.
    return False


# The plugin hangs on some graphs, which a hunt cannot wait a minute for.
@mock.patch("symshape.runtime.client.MOST_SECONDS", 2)
def examine_in_openvino(case):
    """The converter may change what the graph computes, so only the IR is judged, and only by the plugin."""
    outcome = Outcome()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.xml")
        if succeeds(write_ir, case.model.SerializeToString(), path):
            outcome.tally["graphs converted"] += 1
            try:
                judge_ir(case, path, outcome)
            except Exception:
                outcome.findings.append(Finding("crash", traceback.format_exc(limit=-4), case.input_sets[0]))
    return outcome


def judge_ir(case, path, outcome):
    # The converter keeps the order of the inputs, but not always their names.
    input_sets = [[feeds[value.name] for value in case.model.graph.input] for feeds in case.input_sets]
    try:
        analysis, fused = (symshape.infer(path, strict=case.options.get("strict", False)) for _ in range(2))
    except symshape.ShapeError as error:
        if succeeds(run_ir, path, input_sets[0]):
            outcome.findings.append(Finding("refusal", str(error), case.input_sets[0]))
        return
    names = analysis.to_dict()["inputs"]
    for original, arrays in zip(case.input_sets, input_sets):
        if any(array is None for array in arrays):
            continue  # IR has no optionals.
        feeds = dict(zip(names, arrays, strict=True))
        outcome.tally[fate := judge_run(analysis, feeds, original, outcome)] += 1
        if fate == "runs that succeed":  # Only with every value shown can a broken assumption be told.
            with only_outputs_shown():
                outcome.tally[f"fused {judge_run(fused, feeds, original, outcome)}"] += 1
        if outcome.tally["runs that fail"] > bool(outcome.tally["runs that succeed"]):
            break  # Each failure costs a new compilation.


def judge_run(analysis, feeds, original, outcome):
    """Add the run's findings, with the feeds under their `original` names, and name what became of it."""
    check = analysis.check(feeds)
    if any(violation.kind == "assumption" for violation in check.violations):
        return "runs outside an assumption"
    wrong = [violation for violation in check.violations if check.error is None or violation.kind == "internal"]
    outcome.findings += [Finding(violation.kind, str(violation), original) for violation in wrong]
    if check.error is not None:
        return "runs that fail"
    outcome.tally["claims compared"] += check.claims
    return "runs that succeed"
