"""One trial of `make_static`: fix a random graph's inputs, pad it, and run both in onnxruntime on the same data."""

import random
import re
import traceback
from dataclasses import replace

import numpy as np
import onnx

import symshape
from symshape.rewrite.graphs import proto_nodes
from symshape.rewrite.static.outputs import restored
from symshape.rewrite.verify import differences

from .edges import has_nan
from .executor import Program, RoundsAsOnnxruntime
from .inputs import InputSpec, input_sizes
from .oracle import Oracle
from .rewrites import checker_fault, outputs, random_nodes
from .second_opinion import CannotLoad, run_in_onnxruntime
from .trial import Finding, Outcome, executions

INPUT_SETS = 8
GUESSED_BOUND = 12
LOWERED = {"NonZero", "Compress", "Unique", "NonMaxSuppression"}


def static_case(case, seed):
    """The case at the sizes of its first input set, with more data of those sizes. Some get a tight bound."""
    rng, first = random.Random(f"static {seed}"), case.input_sets[0]
    if any(value.type.HasField("optional_type") for value in case.model.graph.input):
        return replace(case, options={"dims": {}}, input_sets=[])
    specs = [InputSpec(name, x.dtype, x.shape, x.dtype != bool and rng.random() < 0.1) for name, x in first.items()]
    more = [{spec.name: spec.make(rng, {}) for spec in specs} for _ in range(INPUT_SETS - 1)]
    options = {"dims": input_sizes(case.model, first), "strict": case.options.get("strict", False)}
    return replace(case, input_sets=[first, *more], options=options | {"seed": seed})


def examine_static(case):
    outcome, options = Outcome(), dict(case.options)
    if not case.input_sets:
        outcome.tally["graphs with an optional input"] += 1
        return outcome
    rng = random.Random(options.pop("seed", 0))
    try:
        report = symshape.infer(case.model, **options).to_dict()
    except symshape.ShapeError:
        return outcome
    runs = admitted_runs(replace(case, options={}), Oracle(report))
    if not runs or not data_axes(case.model, report):
        outcome.tally["graphs with no size from data" if runs else "graphs with no run"] += 1
        return outcome
    outcome.tally["graphs with a size from data"] += 1
    try:
        bounds = chosen_bounds(case.model, options, runs[0][1].frame.values, rng)
        options |= {"dims": options["dims"] | bounds, "unroll": rng.random() < 0.15}
        static = symshape.make_static(case.model, **options)
    except symshape.ShapeError as error:
        outcome.tally[f"refused: {cause(error)}"] += 1
        return outcome
    except Exception:
        outcome.findings.append(Finding("crash", traceback.format_exc(limit=-4), runs[0][0]))
        return outcome
    outcome.tally["graphs converted"] += 1
    outcome.tally["graphs converted with a bound"] += bool(bounds)
    if fault := checker_fault(case.model, static) or shape_fault(static, options["unroll"]):
        outcome.findings.append(Finding("dynamic", fault, runs[0][0]))
    else:
        compare(case.model, static, bounds, runs, outcome)
    return outcome


def admitted_runs(case, oracle):
    runs = [(feeds, run) for feeds, run in executions(case) if not run.failed_at]
    return [(feeds, run) for feeds, run in runs if (v := oracle.judge(run.frame)).admitted and not v.violations]


def data_axes(model, report):
    """Each axis in the main graph whose size is no number, with its bound."""
    values = {name: report["values"][name] for node in model.graph.node for name in node.output if name}
    return {
        (name, axis): most
        for name, value in values.items()
        for axis, (dim, most) in enumerate(zip(value.get("shape") or (), value.get("max_shape") or ()))
        if not dim.isdecimal()
    }


def chosen_bounds(model, options, values, rng):
    """As a user would, bound each axis that has no bound. A third of the graphs get one that some runs break."""
    bounds = {}
    axes = data_axes(model, symshape.infer(model, **options).to_dict())
    if rng.random() < 0.33:
        name, axis = rng.choice(list(axes))
        size = values[name].shape[axis]
        bounds[name, axis] = (rng.choice((0, 0, 0, size)), size + rng.choice((0, 0, 1)))
    while True:
        axes = data_axes(model, symshape.infer(model, **options | {"dims": options["dims"] | bounds}).to_dict())
        open_axes = [key for key, most in axes.items() if (most is None or most > 100_000) and key not in bounds]
        if not open_axes:
            return bounds
        name, axis = open_axes[0]
        bounds[name, axis] = (0, max(GUESSED_BOUND, values[name].shape[axis]))


def cause(error):
    """The message without its names and numbers."""
    why = str(error).splitlines()[0].rpartition("cannot be made static: ")[2]
    return re.sub(r"the size .* has", "a size has", re.sub(r"'[^']*'|\[.*\]|(?<!\*)\b\d[\d,]*(?!\*)", "_", why))


def shape_fault(model, is_unrolled=False):
    """What ONNX's own inference, which knows nothing of symshape, finds wrong with a static model."""
    nodes = proto_nodes(model.graph)
    if left := [n.op_type for n in nodes if n.domain == "symshape" or n.op_type in LOWERED | {"Loop" * is_unrolled}]:
        return f"it still has {left[0]}"
    bare = onnx.ModelProto.FromString(model.SerializeToString())
    del bare.graph.value_info[:]
    for output in bare.graph.output:
        output.type.tensor_type.ClearField("shape")
    try:
        graph = onnx.shape_inference.infer_shapes(bare, strict_mode=True, data_prop=True).graph
    except onnx.shape_inference.InferenceError as error:
        return f"onnx refuses it: {error}"
    types = {value.name: value.type.tensor_type for value in (*graph.value_info, *graph.output)}
    for name in (name for node in graph.node if node.op_type != "Loop" for name in node.output if name):
        if name not in types or not types[name].HasField("shape"):
            return f"onnx finds no shape for {name}"
        if not all(dim.HasField("dim_value") for dim in types[name].shape.dim):
            return f"onnx finds no constant shape for {name}"
    return None


def compare(model, static, bounds, runs, outcome):
    """The numpy runtime says what the original gives, unless onnxruntime runs it and agrees with the static model."""
    nodes = proto_nodes(model.graph, *model.functions)
    draws = random_nodes(model)
    has_own = any(node.domain == "symshape" for node in nodes)
    try:
        results = [run_in_onnxruntime(static, feeds, outputs_only=True) for feeds, _ in runs]
    except CannotLoad as error:
        if original_results(standard_part(model, runs[0][1].frame.values) if has_own else model, {}) is None:
            outcome.tally["graphs with a node of their own that onnxruntime cannot load"] += 1
        else:
            outcome.findings.append(Finding("static", f"onnxruntime cannot load it: {error}", runs[0][0]))
        return
    for (feeds, run), found in zip(runs, results):
        if draws:
            outcome.tally["runs with random numbers, not compared"] += 1
            continue
        fault = difference(model, bounds, run.frame.values, outputs(model, run), found)
        if fault:
            if (second := values_in_onnxruntime(model, feeds)) is None:
                outcome.tally["runs that only numpy accepts"] += 1
                continue
            fault = difference(model, bounds, second, {name: second[name] for name in outputs(model, run)}, found)
            # onnxruntime may skip the rounding of a float16 that is no output, so the original also runs as it is.
            plain = original_results(model, feeds, outputs_only=True) if fault else None
            if isinstance(plain, dict):
                fault = difference(model, bounds, second, {name: plain[name] for name in outputs(model, run)}, found)
        if fault and not isinstance(found, str) and meets(orders_nan, nodes, run.frame):
            outcome.tally["runs that differ where onnxruntime's order of NaN is arbitrary"] += 1
        elif fault and not isinstance(found, str) and meets(masks_huge_scores, nodes, run.frame):
            outcome.tally["runs that differ where onnxruntime attends to keys that are masked"] += 1
        elif fault:
            outcome.findings.append(Finding("static", fault, feeds))
        else:
            outcome.tally["runs that overflow" if found.get("overflow") else "runs with the same results"] += 1


def standard_part(model, values):
    """Without our own operators, which onnxruntime lacks, or what holds or calls one. Their results become inputs."""
    part = onnx.ModelProto.FromString(model.SerializeToString())
    del part.graph.node[:], part.graph.output[:], part.functions[:]
    lost = set()

    def needs_own(nodes):
        every = proto_nodes(onnx.GraphProto(node=nodes))
        return any(node.domain == "symshape" or node.op_type in lost or lost.intersection(node.input) for node in every)

    for function in model.functions:  # Each calls only earlier ones.
        if needs_own(function.node):
            lost.add(function.name)
        else:
            part.functions.append(function)
    for node in model.graph.node:
        if not needs_own([node]):
            part.graph.node.append(node)
            continue
        for name in filter(None, node.output):
            if isinstance(x := values.get(name), np.ndarray):
                kind = onnx.helper.np_dtype_to_tensor_dtype(x.dtype)
                part.graph.input.append(onnx.helper.make_tensor_value_info(name, kind, None))
            else:
                lost.add(name)
    return part


def values_in_onnxruntime(model, feeds):
    """Those of the original, node by node if it cannot be loaded whole. None if the run fails."""
    if (whole := original_results(model, feeds)) is not None:
        return None if isinstance(whole, str) else whole
    run = Program(model, RoundsAsOnnxruntime).attempt(feeds)
    return None if run is None or run.failed_at else run.frame.values


def meets(exception, nodes, frame):
    """Whether a node met one of the cases that the manual lists, in which onnxruntime follows no rule."""
    for node in nodes:
        operands = [frame.values.get(name) for name in node.input]
        if operands and exception(node, *operands):
            return True
    return any(meets(exception, nodes, child) for child in frame.children)


def orders_nan(node, *operands):
    x = operands[node.op_type == "NonMaxSuppression"]
    if not isinstance(x, np.ndarray) or not has_nan(x):
        return False
    has_threshold = len(node.input) > 4 and node.input[4]
    has_slices = x.ndim > 1 and any(each.name == "axis" for each in node.attribute)
    arbitrary = {"NonMaxSuppression": not has_threshold, "Unique": has_slices}
    return arbitrary.get(node.op_type, node.op_type in ("ReduceMax", "ReduceMin") and x.size >= 4)


def masks_huge_scores(node, *operands):
    """onnxruntime masks with the lowest float, which hides no key beside a score of that magnitude or beyond."""
    if node.op_type != "Attention" or not (len(operands) > 3 or any(a.name == "is_causal" for a in node.attribute)):
        return False
    query, key = (float(np.nanmax(np.abs(x), initial=0)) if isinstance(x, np.ndarray) else 0 for x in operands[:2])
    return query * key > 1e37


def original_results(model, feeds, **options):
    try:
        return run_in_onnxruntime(model, feeds, **options)
    except CannotLoad:
        return None


def difference(model, bounds, values, expected, found):
    if isinstance(found, str):
        return f"the static model fails: {found}"
    overflows = any(not low <= values[name].shape[axis] <= high for (name, axis), (low, high) in bounds.items())
    if bool(found.get("overflow")) != overflows:
        return f"overflow is not {overflows} under {bounds}"
    if overflows:
        return None
    true = restored([output.name for output in model.graph.output], found)
    if dirty := [name for name, x in true.items() if np.count_nonzero(x) != np.count_nonzero(found[name])]:
        return f"the padding of {dirty[0]} is not zero"
    return next(differences(expected, true), None)
