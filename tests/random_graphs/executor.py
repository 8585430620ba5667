"""Runs a graph in numpy and keeps every value, those of each branch and each trip included."""

from collections import ChainMap
from dataclasses import dataclass, field

import numpy as np
from onnx import AttributeProto, helper, numpy_helper

from .kernels import KERNELS, MAX_ELEMENTS, NoVerdict, RunFailed, RuntimeDecides, need

MAX_TRIPS = 24
MAX_RANK = 6


@dataclass
class Frame:
    """The values of one execution of one graph, and the executions of the bodies inside it."""

    values: dict
    children: list = field(default_factory=list)


@dataclass
class Run:
    """`failed_at` is the first step that failed. With `finished`, only steps that feed no output did."""

    frame: Frame
    failed_at: "Step | None" = None
    finished: bool = True


def decode(attribute, referee):
    value = helper.get_attribute_value(attribute)
    match attribute.type:
        case AttributeProto.GRAPH:
            return Program(value, referee)
        case AttributeProto.TENSOR:
            return numpy_helper.to_array(value)
        case AttributeProto.STRING:
            return value.decode()
    return value


class Step:
    """A node, decoded once. `referee(node, operands)` runs it where the kernels here do not."""

    def __init__(self, node, referee=None):
        self.node, self.referee = node, referee
        self.op = f"{node.domain}.{node.op_type}" if node.domain else node.op_type
        self.inputs, self.outputs = list(node.input), list(node.output)
        self.attributes = {attribute.name: decode(attribute, referee) for attribute in node.attribute}
        self.reads = set(self.inputs) - {""}
        for body in self.attributes.values():
            if isinstance(body, Program):
                self.reads |= body.captures
        if self.op == "Split":
            self.attributes["output_count"] = len(self.outputs)

    def run(self, scope, frames):
        """Add the outputs to `scope`, and the executions of any bodies to `frames`."""
        operands = [scope[name] if name else None for name in self.inputs]
        try:
            if self.op in CONTROL_FLOW:
                results = CONTROL_FLOW[self.op](scope, frames, *operands, **self.attributes)
            elif self.op in KERNELS:
                results = KERNELS[self.op](*operands, **self.attributes)
                if len(self.outputs) > 1 and not isinstance(results, tuple):
                    raise RuntimeDecides
            else:
                raise RuntimeDecides
        except RuntimeDecides:
            if self.referee is None or self.op in CONTROL_FLOW:
                raise
            results = self.referee(self.node, operands)
        except (ValueError, IndexError) as error:
            raise RunFailed from error
        for name, result in zip(self.outputs, results if isinstance(results, tuple) else (results,)):
            if not isinstance(result, list):
                result = np.asarray(result)
                if max(result.size, *result.shape, 0) > MAX_ELEMENTS or result.ndim > MAX_RANK:
                    raise NoVerdict
            scope[name] = result


class Program:
    """A graph, decoded once."""

    def __init__(self, graph, referee=None):
        self.steps = [Step(node, referee) for node in graph.node]
        self.constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        self.inputs = [value.name for value in graph.input]
        self.outputs = [value.name for value in graph.output]
        self.live = set(self.outputs)
        for step in reversed(self.steps):
            if not self.live.isdisjoint(step.outputs):
                self.live |= step.reads
        own = {*self.inputs, *self.constants, *(name for step in self.steps for name in step.outputs)}
        self.captures = set().union(self.outputs, *(step.reads for step in self.steps)) - own

    def call(self, outer, frames, operands):
        """Run as a body."""
        frame = Frame({**self.constants, **dict(zip(self.inputs, operands))})
        scope = ChainMap(frame.values, outer)
        for step in self.steps:
            step.run(scope, frame.children)
        frames.append(frame)
        return [scope[name] for name in self.outputs]

    def run(self, feeds):
        """Run as the main graph. A failing step that feeds no output is dropped, as a runtime may have deleted it."""
        run = Run(Frame({**self.constants, **feeds}))
        values = run.frame.values
        with np.errstate(all="ignore"):
            for step in self.steps:
                if run.failed_at and not step.reads <= values.keys():
                    continue
                frames = []
                try:
                    step.run(values, frames)
                    run.frame.children += frames
                except RunFailed:
                    run.failed_at = run.failed_at or step
                    if not self.live.isdisjoint(step.outputs):
                        run.finished = False
                        break
        return run


def branch(scope, frames, condition, then_branch, else_branch):
    return tuple((then_branch if condition.item() else else_branch).call(scope, frames, []))


def stack_trips(trips, axes=()):
    if not trips:
        raise NoVerdict  # No trip shows the shape of a row.
    columns = list(zip(*trips))
    return [np.stack(column, axis) for column, axis in zip(columns, axes or [0] * len(columns))]


def loop(scope, frames, limit, condition, *state, body):
    going = np.array(True) if condition is None else condition
    trips = []
    while going.item() and (limit is None or len(trips) < limit.item()):
        if len(trips) == MAX_TRIPS:
            raise NoVerdict
        going, *results = body.call(scope, frames, [np.array(len(trips), np.int64), going, *state])
        if condition is None and not going.item():
            raise NoVerdict  # The spec ignores the body's condition here; onnxruntime stops.
        state = results[: len(state)]
        trips.append(results[len(state) :])
    return (*state, *(stack_trips(trips) if len(body.outputs) > 1 + len(state) else ()))


def scan(scope, frames, *operands, body, num_scan_inputs, scan_input_axes=None, scan_output_axes=()):
    state = operands[:-num_scan_inputs]
    axes = scan_input_axes or [0] * num_scan_inputs
    scanned = [np.moveaxis(x, axis, 0) for x, axis in zip(operands[-num_scan_inputs:], axes)]
    need(len({len(x) for x in scanned}) == 1)
    if len(scanned[0]) > MAX_TRIPS:
        raise NoVerdict
    trips = []
    for rows in zip(*scanned):
        results = body.call(scope, frames, [*state, *map(np.asarray, rows)])
        if any(new.shape != old.shape for old, new in zip(state, results)):
            raise NoVerdict
        state = results[: len(state)]
        trips.append(results[len(state) :])
    return (*state, *stack_trips(trips, scan_output_axes))


CONTROL_FLOW = {"If": branch, "Loop": loop, "Scan": scan}
