"""Runs a model in onnxruntime, in a process of its own, since odd sizes can crash it."""

import copy
import functools

import onnx
from onnx import helper

from symshape.frontends.onnx.runtimes.borrowed import type_of
from symshape.frontends.onnx.runtimes.ort_session import SERVER
from symshape.runtime.client import RemoteSession
from symshape.runtime.interface import NoKernelError, RefusedError


class CannotLoad(Exception):
    """onnxruntime lacks a kernel, or its own shape inference refuses the model."""


@functools.lru_cache(maxsize=64)
def session_for(serialized):
    return RemoteSession(SERVER, (serialized, {}))


def run_in_onnxruntime(model, feeds, *, outputs_only=False):
    """Every value of the main graph, or the error as text."""
    exposed, listed = copy.copy(model), {output.name for output in model.graph.output}
    for node in () if outputs_only else model.graph.node:
        exposed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in node.output if name not in listed)
    status, result = session_for(exposed.SerializeToString()).run({k: x for k, x in feeds.items() if x is not None})
    if status == "unloadable":
        raise CannotLoad(result)
    return feeds | {each.name: x for each, x in zip(exposed.graph.output, result)} if status == "ran" else result


def runs_in_onnxruntime(model, feeds):
    """None where it cannot say."""
    try:
        return not isinstance(run_in_onnxruntime(model, feeds), str)
    except CannotLoad:
        return None


def run_node_in_onnxruntime(opsets, node, operands):
    """The outputs of one node."""
    feeds = {name: x for name, x in zip(node.input, operands) if name}
    inputs = [helper.make_value_info(name, type_of(x)) for name, x in feeds.items()]
    if "" in node.output:
        node, outputs = copy.copy(node), node.output
        node.output[:] = [name or f"left_out_{at}" for at, name in enumerate(outputs)]
    model = helper.make_model(helper.make_graph([node], "node", inputs, []), opset_imports=opsets, ir_version=10)
    try:
        values = run_in_onnxruntime(model, feeds)
    except CannotLoad as error:
        raise NoKernelError("", "", str(error)) from None
    if isinstance(values, str):
        raise RefusedError("", "", values)
    return tuple(values[name] for name in node.output)
