"""Executes an ONNX model node by node in numpy."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from random import Random
from typing import Any

import numpy as np
import onnx

from symshape.files import DataFolder
from symshape.frontends.onnx.runtimes import onnx_graphs
from symshape.frontends.onnx.runtimes.borrowed import BorrowedKernel
from symshape.frontends.onnx.runtimes.control_flow import CONTROL_FLOW, Body, EmptyStack, call
from symshape.frontends.onnx.runtimes.kernels import own_kernel
from symshape.frontends.onnx.runtimes.weights import Weights
from symshape.host import kernel_warnings_ignored
from symshape.ir.program import Program
from symshape.runtime import undefined
from symshape.runtime.interface import (
    Array,
    ExecutionError,
    Kernel,
    Kernels,
    NoKernelError,
    Observer,
    Placement,
    RefusedError,
    TooCostlyError,
    UndefinedError,
    Value,
)

_DEEPEST_NESTING = 100
# For each operator that may give an undefined result without failing: a function of its operands and result.
UNDEFINED_RESULTS: dict[str, Callable[[list[Value], Array], str | None]] = {
    "Cast": lambda operands, result: undefined.in_cast(operands[0], result.dtype),
    "CastLike": lambda operands, result: undefined.in_cast(operands[0], result.dtype),
    "OneHot": lambda operands, result: undefined.in_cast(operands[0], np.dtype(np.int64)),
    "Pow": lambda operands, result: undefined.in_power(*operands),
}


@dataclass
class Step:
    """A node that is ready to run."""

    label: str
    operator: str
    inputs: list[str]
    outputs: list[str]
    kernel: Kernel | None = None
    bodies: dict[str, _Program] = field(default_factory=dict)
    last_uses: list[str] = field(default_factory=list)


@dataclass
class _Program:
    graph: onnx.GraphProto
    prefix: str
    inputs: list[str]
    outputs: list[str]
    constants: dict[str, Array]
    captures: set[str]
    steps: list[Step]


def open_program(program: Program, kernels: Kernels) -> NumpyRuntime:
    return NumpyRuntime(program.source, program.folder, kernels=kernels)


class NumpyRuntime:
    """A kernel is the user's from `kernels`, by (domain, op_type); else a local function, ours, or a borrowed one."""

    name = "numpy"

    def __init__(
        self, model: onnx.ModelProto, folder: DataFolder | None = None, *, kernels: Kernels | None = None
    ) -> None:
        self.notes: set[str] = set()
        self._kernels = kernels or {}
        self._weights = Weights(model, folder, self.notes)
        self.random = Random()
        self._opsets = onnx_graphs.opset_versions(model.opset_import)
        self.functions = {(onnx_graphs.domain_of(f), f.name, f.overload): f for f in model.functions}
        self._program = self._compile(model.graph, "", self._opsets, 0)

    def run(
        self, inputs: Mapping[str, Value], observer: Observer | None = None, place: Placement | None = None
    ) -> dict[str, Value]:
        program = self._program
        given = {**program.constants, **inputs}
        arguments = [given.get(name) for name in program.inputs]
        self.random.seed(0)  # Saved inputs have to replay.
        with np.errstate(all="ignore"), kernel_warnings_ignored:
            results = Execution(observer or Observer(), place).graph(program, arguments, {})
        return dict(zip(program.outputs, results))

    run_placed = run

    def prepare(self, node: onnx.NodeProto) -> Step:
        """A node for `Execution.step`. It may call this model's functions, and need not be in its graph."""
        return self._step(node, node.name, self._opsets, 0)

    def kernel_for(self, node: onnx.NodeProto, attributes: Mapping[str, Any], opsets: Mapping[str, int]) -> Kernel:
        """What runs a node that has no body and no kernel of the user's."""
        domain = onnx_graphs.domain_of(node)
        own = own_kernel(domain, node.op_type, opsets.get(domain, 1), attributes, len(node.output), self.random)
        borrowed = BorrowedKernel(node, attributes, opsets, self.notes)
        return borrowed if own is None else partial(_own_or_borrowed, own, borrowed)

    def _compile(self, graph: onnx.GraphProto, prefix: str, opsets: Mapping[str, int], depth: int) -> _Program:
        if depth > _DEEPEST_NESTING:
            raise ExecutionError("", "", f"bodies and function calls nest more than {_DEEPEST_NESTING} deep")
        constants = {tensor.name: self._weights.array(tensor) for tensor in graph.initializer}
        constants |= {tensor.values.name: self._weights.dense(tensor) for tensor in graph.sparse_initializer}
        nodes = onnx_graphs.in_running_order(graph)
        steps = [self._step(node, prefix + label, opsets, depth) for label, node, _ in nodes]
        inputs, outputs = [each.name for each in graph.input], [each.name for each in graph.output]
        needed_later = set(outputs)
        for step, (_, _, needs) in zip(reversed(steps), reversed(nodes)):
            step.last_uses = list(needs - needed_later)
            needed_later |= needs
        captures = needed_later.difference(inputs, constants, *(step.outputs for step in steps))
        return _Program(graph, prefix, inputs, outputs, constants, captures, steps)

    def _step(self, node: onnx.NodeProto, label: str, opsets: Mapping[str, int], depth: int) -> Step:
        domain, bodies = onnx_graphs.domain_of(node), onnx_graphs.bodies(node)
        step = Step(label, onnx_graphs.operator_name(node), list(node.input), list(node.output))
        while step.inputs and not step.inputs[-1]:
            step.inputs.pop()
        kernel = self._kernels.get((domain, node.op_type))
        function = self.functions.get((domain, node.op_type, node.overload))
        if kernel is None and function is not None:
            inner = {**opsets, **onnx_graphs.opset_versions(function.opset_import)}
            graph = onnx_graphs.called_graph(function, node)
            step.kernel, step.bodies["body"] = call, self._compile(graph, f"{label}/", inner, depth + 1)
            return step
        attributes = {a.name: self._weights.attribute(a) for a in node.attribute if a.name not in bodies}
        opset = opsets.get(domain, 1)
        if kernel is not None:
            step.kernel = partial(kernel, **attributes)
        elif not domain and node.op_type in CONTROL_FLOW:
            if (node.op_type, opset) != ("Scan", 8):  # That one had a batch axis, and other inputs.
                step.kernel = partial(CONTROL_FLOW[node.op_type], **attributes)
            for name, body in bodies.items():
                step.bodies[name] = self._compile(body, f"{label}/{name}/", opsets, depth + 1)
        else:
            step.kernel = self.kernel_for(node, attributes, opsets)
        return step


def _own_or_borrowed(own: Kernel, borrowed: Kernel, *arguments: Value) -> Any:
    with contextlib.suppress(NotImplementedError):
        return own(*arguments)
    return borrowed(*arguments)


@dataclass
class Execution:
    """One run, as its observer sees it."""

    observer: Observer
    place: Placement | None = None
    _from_body: Exception | None = None  # An inner node's error or the observer's, for which no outer node is to blame.

    def graph(self, program: _Program, arguments: Sequence[Value], outer: Mapping[str, Value]) -> list[Value]:
        values = {name: outer[name] for name in program.captures if name in outer} | program.constants
        for name, argument in zip(program.inputs, arguments):
            values[name] = self._produced(program.prefix + name, argument)
        for step in program.steps:
            self.step(step, values, program.prefix)
            for name in step.last_uses:
                values.pop(name, None)
        for name in program.outputs:
            if name not in values:
                raise ExecutionError("", "", f"nothing produces the output {program.prefix + name!r}")
        return [values[name] for name in program.outputs]

    def step(self, step: Step, values: MutableMapping[str, Value], prefix: str = "") -> None:
        """Run one node on `values`, and add its outputs to them."""
        for name, result in zip(step.outputs, self._execute(step, values)):
            if name:
                values[name] = self._produced(prefix + name, result)

    def _produced(self, path: str, result: Value) -> Value:
        if isinstance(result, EmptyStack):
            result = self.observer.empty_stack(path, result.guess)
        elif not (result is None or isinstance(result, np.ndarray | list | dict)):
            result = np.asarray(result)
        if self.place is not None:
            result = self.place(path, result)
        self.observer.value(path, result)
        return result

    def _body(self, program: _Program, outer: Mapping[str, Value], arguments: Sequence[Value]) -> list[Value]:
        try:
            self.observer.enter(program.prefix[:-1])
            results = self.graph(program, arguments, outer)
            self.observer.leave(program.prefix[:-1])
        except Exception as error:
            self._from_body = error
            raise
        return results if self.place is None else copy.deepcopy(results)  # The next iteration reuses their places.

    def _execute(self, step: Step, values: Mapping[str, Value]) -> Sequence[Value]:
        try:
            arguments = [values[name] if name else None for name in step.inputs]
        except KeyError as error:
            raise ExecutionError(step.label, step.operator, f"nothing produces its input {error}") from None
        if step.kernel is None:
            raise NoKernelError(step.label, step.operator, "this version of it is not implemented")
        bodies = {name: Body(body.graph, partial(self._body, body, values)) for name, body in step.bodies.items()}
        try:
            results = step.kernel(*arguments, **bodies)
        except Exception as error:
            if error is self._from_body:
                raise
            raise _blamed(step, arguments, error) from error
        is_several = isinstance(results, tuple) or (isinstance(results, list) and len(step.outputs) > 1)
        outputs: Sequence[Value] = results if is_several else (results,)
        if any(step.outputs[len(outputs) :]):
            reason = f"its kernel gave {len(outputs)} of {len(step.outputs)} outputs"
            raise ExecutionError(step.label, step.operator, reason)
        if (screen := UNDEFINED_RESULTS.get(step.operator)) and (why := screen(arguments, np.asarray(outputs[0]))):
            self.observer.undefined(UndefinedError(step.label, step.operator, why))
        return outputs


def _blamed(step: Step, arguments: Sequence[Value], error: Exception) -> ExecutionError:
    if isinstance(error, ExecutionError):
        return type(error)(step.label, step.operator, error.reason)
    if isinstance(error, NotImplementedError):
        return NoKernelError(step.label, step.operator, str(error))
    if isinstance(error, MemoryError | TimeoutError):
        return TooCostlyError(step.label, step.operator, str(error) or "out of memory")
    # A kernel, which may be a user's, refuses by raising anything.
    reason = f"{str(error).strip() or type(error).__name__} (given {', '.join(map(_describe, arguments))})"
    return RefusedError(step.label, step.operator, reason)


def _describe(value: Value) -> str:
    if not isinstance(value, np.ndarray):
        return "nothing" if value is None else type(value).__name__
    is_small_operand = value.dtype.kind == "i" and value.ndim <= 1 and 0 < value.size <= 8
    return f"{value.dtype.name}{list(value.shape)}" + (f" = {value.tolist()}" if is_small_operand else "")
