"""Cuts a failing case down to a few nodes, and prints it in ONNX's text syntax."""

import copy
from dataclasses import replace

import numpy as np
import onnx
from onnx import helper, numpy_helper

from symshape.frontends.onnx.runtimes.onnx_graphs import reads
from symshape.frontends.onnx.tensors import nested_graphs

from .formulas import formula
from .generator import drop_unused_functions
from .inputs import SYMBOLS, input_sizes
from .trial import examine, executions


def reduce_case(case, finding, judge=examine):
    """The smallest case found that still has a finding of the same kind, with that finding."""
    case = replace(case, input_sets=[finding.feeds])
    shrinking = True
    while shrinking:
        shrinking = False
        for candidate in map(tidy, smaller_cases(case)):
            if not candidate.model.graph.output:
                continue
            if same := [found for found in judge(candidate).findings if found.kind == finding.kind]:
                case, finding, shrinking = candidate, same[0], True
                break
    return case, finding


def describe(case, finding):
    feeds = "\n".join(f"  {name} = {np.asarray(x).tolist()}  # {np.shape(x)}" for name, x in finding.feeds.items())
    return f"{finding.kind}: {finding.message}\noptions: {case.options}\n{onnx.printer.to_text(case.model)}\n{feeds}"


def keep_only(items, wanted):
    for index in reversed(range(len(items))):
        if not wanted(items[index]):
            del items[index]


def smaller_cases(case):
    for option in case.options:
        yield replace(copy.deepcopy(case), options={k: v for k, v in case.options.items() if k != option})
    for position, graph in enumerate(nested_graphs(case.model.graph)):
        read = {name for node in graph.node for name in reads(node)}
        read |= {output.name for output in graph.output if position}
        for index, node in reversed(list(enumerate(graph.node))):
            if read.isdisjoint(node.output) and (position or len(graph.node) > 1):
                yield without_node(case, position, index)
    values = {name: x for _, run in executions(case) for name, x in run.frame.values.items()}
    # An optional runs as its content, so a plain tensor in its place would not show as a mistake.
    unwrapped = {
        node.input[0] for graph in nested_graphs(case.model.graph) for node in graph.node if is_unwrapping(node)
    }
    values = {name: x for name, x in values.items() if name not in unwrapped}
    for index, node in enumerate(case.model.graph.node):
        if len(case.model.graph.node) > 1 and all(isinstance(values.get(name), np.ndarray) for name in node.output):
            for form in ("constant", "symbolic", "static"):
                yield with_node_given(case, index, values, form)


def is_unwrapping(node):
    return node.op_type in ("OptionalHasElement", "OptionalGetElement")


def without_node(case, position, index):
    """Drop a node that nothing reads. If it gave an output of the model, its operands become outputs."""
    smaller = copy.deepcopy(case)
    graph = list(nested_graphs(smaller.model.graph))[position]
    node = graph.node.pop(index)
    listed = {output.name for output in graph.output}
    if not listed.isdisjoint(node.output):
        keep_only(graph.output, lambda output: output.name not in node.output)
        made = {name for other in graph.node for name in other.output}
        graph.output.extend(onnx.ValueInfoProto(name=name) for name in sorted(reads(node) & made - listed))
    return smaller


def with_node_given(case, index, values, form):
    """Replace a node's outputs by the values that they had, as constants or as inputs."""
    smaller = copy.deepcopy(case)
    graph = smaller.model.graph
    node = graph.node.pop(index)
    keep_only(graph.output, lambda output: output.name not in node.output)
    for name in node.output:
        array = values[name]
        if form == "constant":
            graph.initializer.append(numpy_helper.from_array(array, name))
            continue
        dims = [f"D{size}" for size in array.shape] if form == "symbolic" else array.shape
        graph.input.append(helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), dims))
        smaller.input_sets[0][name] = array
    return smaller


def tidy(case):
    """Drop the inputs, constants, functions and options that nothing uses."""
    drop_unused_functions(case.model)
    graphs = list(nested_graphs(case.model.graph))
    used = {name for graph in graphs for node in graph.node for name in node.input}
    for graph in graphs:
        keep_only(graph.initializer, lambda tensor: tensor.name in used)
    keep_only(case.model.graph.input, lambda value: value.name in used)
    feeds = {name: array for name, array in case.input_sets[0].items() if name in used}
    symbols, options = input_sizes(case.model, feeds).keys(), dict(case.options)
    if "dims" in options:
        options["dims"] = {name: bounds for name, bounds in options["dims"].items() if name in symbols}
    if "assume" in options:
        options["assume"] = [text for text in options["assume"] if formula(text).symbols & set(SYMBOLS) <= symbols]
    return replace(case, input_sets=[feeds], options=options)
