"""Holds the verdicts of `diff`, on a graph and a mutation of it, against running both."""

import copy
import random

import numpy as np
from onnx import helper, numpy_helper

import symshape
from symshape.diff.comparison import compare
from symshape.driver import request_for, result_of

from .executor import MAX_ELEMENTS, Program
from .formulas import formula
from .inputs import input_sizes
from .oracle import Oracle
from .second_opinion import runs_in_onnxruntime


def wrong_verdicts(checked):
    model, strict = checked.model, checked.options.get("strict", False)
    mutant = mutated(model, random.Random(len(model.graph.node) * 31 + len(checked.runs)))
    if random.Random(len(model.graph.node)).random() < 0.3:
        model, mutant = mutant, model
    try:
        found = compare(*[result_of(request_for(each, strict=strict)) for each in (model, mutant)])
    except symshape.SymshapeError:
        return  # A mutation may well leave a graph that cannot run.
    for finding in found.differences:
        feeds = feeds_for(finding.example, checked.runs[0][0])
        is_left_out = feeds is not None and feeds.get(finding.subject, "") is None
        if feeds is not None and not is_left_out and not is_shown(finding, model, mutant, feeds):
            yield f"the example does not show that {finding.message}", feeds
    for feeds, _ in checked.runs if found.verdict == "compatible" else ():
        sizes, assumed = input_sizes(model, feeds), [formula(each.condition) for each in found.assumes]
        is_covered = all(each.symbols <= sizes.keys() and each(sizes) for each in assumed)
        if is_covered and (fault := missed(found, model, mutant, feeds)):
            yield f"diff passes, but {fault}", feeds


def mutated(model, rng):
    """A copy with one change, which may or may not alter what it accepts or gives."""
    model = copy.copy(model)
    graph, kind = model.graph, rng.choice(("dim", "operands", "attribute", "constant", "float", "output", "output"))
    dims = [dim for value in graph.input for dim in value.type.tensor_type.shape.dim if dim.dim_param]
    pairs = [node for node in graph.node if len(node.input) == 2]
    numbers = [a for node in graph.node for a in node.attribute if a.name in ("axis", "keepdims", "ceil_mode")]
    stored = [*graph.initializer, *[a.t for node in graph.node for a in node.attribute if a.HasField("t")]]
    constants = [tensor for tensor in stored if tensor.data_type == tensor.INT64 and 0 not in tensor.dims]
    floats = [tensor for tensor in stored if tensor.data_type == tensor.FLOAT and 0 < np.prod(tensor.dims) <= 4]
    if kind == "dim" and dims and rng.random() < 0.5:
        rng.choice(dims).dim_param = rng.choice("ABC")
    elif kind == "dim" and dims:
        rng.choice(dims).dim_value = rng.randint(1, 3)
    elif kind == "operands" and pairs:
        rng.choice(pairs).input.reverse()
    elif kind == "attribute" and numbers:
        attribute = rng.choice(numbers)
        attribute.i = int(not attribute.i)
    elif kind == "constant" and constants:
        tensor = rng.choice(constants)
        array = numpy_helper.to_array(tensor).copy()
        array.flat[rng.randrange(array.size)] ^= 1
        tensor.CopyFrom(numpy_helper.from_array(array, tensor.name))
    elif kind == "float" and floats:
        tensor = rng.choice(floats)
        array = numpy_helper.to_array(tensor).copy()
        array.flat[-1] *= 1.37
        tensor.CopyFrom(numpy_helper.from_array(array, tensor.name))
    else:
        name = rng.choice(graph.output).name
        for node in graph.node:
            node.output[:] = ["before" if each == name else each for each in node.output]
        at = next((at for at, node in enumerate(graph.node) if "before" in node.output), None)
        if at is not None:
            operator = rng.choice(("Transpose", "Identity", "Squeeze"))
            graph.node.insert(at + 1, helper.make_node(operator, ["before"], [name], "mutation"))
    return model


def feeds_for(example, like):
    """None if there is no example, or it is too large to run."""
    if example is None or any(np.prod(np.maximum(e["shape"], 1), dtype=float) > MAX_ELEMENTS for e in example.values()):
        return None
    feeds = dict(like)
    for name, entry in example.items():
        if like.get(name) is not None:
            feeds[name] = np.resize(np.array(entry.get("values", like[name])).astype(like[name].dtype), entry["shape"])
    return feeds


def fits(model, feeds):
    sizes = {}
    for value in model.graph.input:
        kind = value.type.optional_type.elem_type if value.type.HasField("optional_type") else value.type
        for dim, size in zip(kind.tensor_type.shape.dim, np.shape(feeds[value.name])):
            if size != (sizes.setdefault(dim.dim_param, size) if dim.dim_param else dim.dim_value):
                return False
    return True


def type_of(run, name):
    value = run.frame.values[name]
    if isinstance(value, list):
        return [(item.dtype, item.shape) for item in value]
    return None if value is None else (value.dtype, value.shape)


def is_shown(finding, old, new, feeds):
    """A run that fails on its data, as with an index out of range, shows nothing either way."""
    if not fits(old, feeds):
        return False
    if finding.code == "input_size" or not fits(new, feeds):
        return finding.code == "input_size" and not fits(new, feeds)
    before, after = Program(old).attempt(feeds), Program(new).attempt(feeds)
    if before is None or after is None or before.failed_at or after.failed_at:
        return True
    if finding.code == "requirement":
        return not runs_in_onnxruntime(new, feeds)  # numpy is the laxer of the two.
    a, b = type_of(before, finding.subject), type_of(after, finding.subject)
    if finding.code == "output_bound":
        ends = ((a, finding.old), (b, finding.new))
        return all(not isinstance(x, tuple) or any(is_within(size, *end) for size in x[1]) for x, end in ends)
    return a != b or not a


def is_within(size, low, high):
    return (low is None or low <= size) and (high is None or size <= high)


def missed(found, old, new, feeds):
    if not fits(old, feeds) or (before := Program(old).attempt(feeds)) is None or before.failed_at:
        return None
    if not fits(new, feeds):
        return "the new graph's inputs refuse these shapes"
    if (after := Program(new).attempt(feeds)) is None:
        return None
    if after.failed_at:
        oracle = Oracle(symshape.infer(new).to_dict())
        on_sizes = [formula(each["condition"]) for each in oracle.report["requires"]]
        sizes = input_sizes(new, feeds)
        broken = [each for each in on_sizes if each.symbols <= sizes.keys() and not each(sizes)]
        return f"the new graph fails at {after.failed_at.name}" if broken and not after.finished else None
    from_data = {note.subject for note in found.notes if note.code == "data_dependent"}
    for name in (output.name for output in old.graph.output if output.name not in from_data):
        if type_of(before, name) != type_of(after, name):
            return f"{name} is {type_of(before, name)}, and then {type_of(after, name)}"
    return None
