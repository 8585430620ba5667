"""Runs a model in onnxruntime, in a process of its own, since odd sizes can crash it."""

import copy
import functools
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

import onnx
from onnx import helper

from symshape.runtime.interface import NoKernelError, RefusedError

from . import deadline


class CannotLoad(Exception):
    """onnxruntime lacks a kernel, or its own shape inference refuses the model."""


@functools.lru_cache(maxsize=64)
def load(serialized):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.enable_mem_reuse = options.enable_mem_pattern = False
    try:
        return onnxruntime.InferenceSession(serialized, options, ["CPUExecutionProvider"])
    except Exception as error:
        raise CannotLoad(str(error)) from None


def run_here(serialized, input_sets):
    session = load(serialized)
    names = [output.name for output in session.get_outputs()]
    results = []
    for feeds in input_sets:
        given = {name: x for name, x in feeds.items() if x is not None}
        try:
            results.append({**feeds, **dict(zip(names, session.run(None, given)))})
        except Exception as error:
            results.append(str(error))
    return results


def silence():
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


@functools.cache
def worker():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["onnx", "onnxruntime"])  # Makes the restart after a crash cheap.
    return ProcessPoolExecutor(1, context, initializer=silence)


def run_in_onnxruntime(model, input_sets, *, outputs_only=False):
    """For each input set, every value of the main graph, or the error as text."""
    exposed = onnx.ModelProto()
    exposed.CopyFrom(model)
    listed = {output.name for output in model.graph.output}
    for node in () if outputs_only else model.graph.node:
        exposed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in node.output if name not in listed)
    try:
        call = run_here, exposed.SerializeToString(), input_sets
        return worker().submit(deadline.within, deadline.MOST_SECONDS, *call).result()
    except BrokenProcessPool:
        worker.cache_clear()
        return ["onnxruntime crashed, or ran for too long"] * len(input_sets)


def runs_in_onnxruntime(model, feeds):
    """None where it cannot say."""
    try:
        return not isinstance(run_in_onnxruntime(model, [feeds])[0], str)
    except CannotLoad:
        return None


def run_node_in_onnxruntime(opsets, node, operands):
    """The outputs of one node."""
    feeds = {name: x for name, x in zip(node.input, operands) if name}
    inputs = [
        helper.make_tensor_sequence_value_info(name, helper.np_dtype_to_tensor_dtype(x[0].dtype), None)
        if isinstance(x, list)
        else helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), None)
        for name, x in feeds.items()
    ]
    if "" in node.output:
        node, outputs = copy.copy(node), node.output
        node.output[:] = [name or f"left_out_{at}" for at, name in enumerate(outputs)]
    model = helper.make_model(helper.make_graph([node], "node", inputs, []), opset_imports=opsets, ir_version=10)
    try:
        (values,) = run_in_onnxruntime(model, [feeds])
    except CannotLoad as error:
        raise NoKernelError("", "", str(error)) from None
    if isinstance(values, str):
        raise RefusedError("", "", values)
    return tuple(values[name] for name in node.output)
