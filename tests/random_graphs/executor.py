"""Runs a graph in symshape's numpy runtime and keeps every value, those of each branch and each trip included.

A step that raises `RefusedError` has failed. Any other `ExecutionError` means that the run proves nothing: it is too
large, or its result is undefined or differs between runtimes.
"""

import contextlib
from collections import Counter
from dataclasses import dataclass, field
from random import Random
from unittest import mock

import numpy as np
import onnx
from onnx import numpy_helper

from symshape.frontends.onnx.runtimes.kernels import own_kernel, table
from symshape.frontends.onnx.runtimes.numpy_runtime import Execution, NumpyRuntime
from symshape.frontends.onnx.runtimes.onnx_graphs import reads
from symshape.runtime.interface import ExecutionError, NoKernelError, Observer, RefusedError, TooCostlyError

from .edges import DISPUTED, UNCLEAR
from .second_opinion import run_node_in_onnxruntime

MAX_ELEMENTS = 3000
MAX_TRIPS = 24
MAX_RANK = 6


@dataclass
class Frame:
    """The values of one execution of one graph, and the executions of the bodies inside it."""

    values: dict
    children: list = field(default_factory=list)
    path: str = ""  # What a report puts before the name of a value here, such as `If_v3/then_branch/`.


@dataclass
class Run:
    """`failed_at` is the first node that failed. With `finished`, only nodes that feed no output did."""

    frame: Frame
    failed_at: onnx.NodeProto | None = None
    finished: bool = True


class Recorder(Observer):
    """Fills frames, and stops a run that can prove nothing."""

    def __init__(self):
        self.frames, self.trips = [Frame({})], [Counter()]

    def value(self, path, value):
        is_array = isinstance(value, np.ndarray)
        if is_array and (max(value.size, *value.shape, 0) > MAX_ELEMENTS or value.ndim > MAX_RANK):
            raise TooCostlyError("", "", f"{path} is too large")
        self.frames[-1].values[path.removeprefix(self.frames[-1].path)] = value

    def enter(self, body):
        self.trips[-1][body] += 1
        if self.trips[-1][body] > MAX_TRIPS:
            raise TooCostlyError("", "", f"{body} runs too often")
        self.frames.append(Frame({}, path=f"{body}/"))
        self.trips.append(Counter())

    def leave(self, body):
        self.trips.pop()
        self.frames[-2].children.append(self.frames.pop())

    def empty_stack(self, path, guess):
        raise ExecutionError("", "", f"no trip shows the shape of a row of {path}")

    def undefined(self, error):
        raise error


class Executor(NumpyRuntime):
    """With `has_referee`, onnxruntime runs what the kernels lack, and the edges where the spec is not clear."""

    def __init__(self, opsets, functions=(), *, has_referee):
        super().__init__(onnx.ModelProto(opset_import=opsets, functions=functions))
        self.opsets, self.has_referee = opsets, has_referee
        self.random.seed(0)

    def kernel_for(self, node, attributes, opsets):
        # A node with a doc string draws its own numbers, which then do not depend on what else is in the graph.
        source = Random(node.doc_string) if node.doc_string else self.random
        own = own_kernel(node.domain, node.op_type, opsets[node.domain], attributes, len(node.output), source)
        is_disputed, is_unclear = DISPUTED.get(node.op_type), not node.domain and UNCLEAR.get(node.op_type)

        def run(*operands):
            if is_disputed and is_disputed(*operands):
                raise ExecutionError("", "", "runtimes differ")
            with contextlib.suppress(NotImplementedError):
                if own and not (is_unclear and is_unclear(*operands, **attributes)):
                    return own(*operands)
            if not self.has_referee:
                raise NoKernelError("", "", "only onnxruntime can say")
            return run_node_in_onnxruntime(self.opsets, node, operands)

        return run

    def execute(self, step, values):
        """Add the step's outputs to `values`, and give the executions of its bodies."""
        recorder = Recorder()
        Execution(recorder).step(step, values)
        return recorder.frames[0].children


@contextlib.contextmanager
def small_tensors():
    """While steps execute: no kernel allocates a large tensor, and numpy does not warn of NaN or overflow."""
    # Padded copies are larger than the results.
    with mock.patch.object(table, "MOST_ELEMENTS", 4 * MAX_ELEMENTS), np.errstate(all="ignore"):
        yield


class RoundsAsOnnxruntime(Executor):
    """onnxruntime runs each node that may round, if it has a kernel for it. It need not load the whole model.

    Those are the nodes that read a float, and reductions, which it computes in floats even for integers.
    """

    def kernel_for(self, node, attributes, opsets):
        otherwise = super().kernel_for(node, attributes, opsets)

        def run(*operands):
            reads_float = any(isinstance(x, np.ndarray) and x.dtype.kind == "f" for x in operands)
            rounds = reads_float or node.op_type.startswith("Reduce")
            if rounds and not node.domain and not node.op_type.startswith(("Sequence", "Optional")):
                with contextlib.suppress(NoKernelError):
                    return run_node_in_onnxruntime(self.opsets, node, operands)
            return otherwise(*operands)

        return run


class Program:
    """A model, decoded once."""

    def __init__(self, model, executor=Executor):
        graph = model.graph
        self.executor = executor(model.opset_import, model.functions, has_referee=True)
        self.steps = [(node, reads(node), self.executor.prepare(node)) for node in graph.node]
        self.constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        self.live = {value.name for value in graph.output}
        for _, needs, step in reversed(self.steps):
            if not self.live.isdisjoint(step.outputs):
                self.live |= needs

    def run(self, feeds):
        """A failing node that feeds no output is dropped, as a runtime may have deleted it."""
        run = Run(Frame({**self.constants, **feeds}))
        values = run.frame.values
        self.executor.random.seed(0)
        with small_tensors():
            for node, needs, step in self.steps:
                if run.failed_at and not needs <= values.keys():
                    continue
                try:
                    run.frame.children += self.executor.execute(step, values)
                except RefusedError:
                    run.failed_at = run.failed_at or node
                    if not self.live.isdisjoint(step.outputs):
                        run.finished = False
                        break
        return run

    def attempt(self, feeds):
        """None if the run proves nothing."""
        try:
            return self.run(feeds)
        except ExecutionError:
            return None
