"""Running an exported program node by node on torch's CPU kernels. torch's loader, which unpickles, is not used."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import torch

from symshape.errors import LoadError
from symshape.frontends.torch.kernels import flattened, kernel_for, to_numpy, to_torch
from symshape.frontends.torch.listing import Listing, Stored
from symshape.ir import Graph, Node, Program
from symshape.ir.graph import walk
from symshape.runtime import undefined
from symshape.runtime.interface import (
    ExecutionError,
    Kernels,
    NoKernelError,
    Observer,
    RefusedError,
    TooCostlyError,
    UndefinedError,
    Value,
)

_MOST_TRIPS = 10_000
_MOST_MADE_UP_ELEMENTS = 2**31


class TorchRuntime:
    name = "torch"

    def __init__(self, program: Program, kernels: Kernels) -> None:
        self.notes: set[str] = set()
        self._graph = program.graph
        self._listing: Listing = program.source
        self._kernel = cache(partial(kernel_for, users=kernels, allows_custom=self._listing.is_live))
        self._may_write = any(node.operator.has_effect for node in walk(self._graph.nodes))
        self._weights = self._read_weights()

    def run(self, inputs: Mapping[str, Value], observer: Observer) -> dict[str, Value]:
        values = {name: weight.clone() if self._may_write else weight for name, weight in self._weights.items()}
        for each in self._graph.inputs:
            is_number = self._listing.body.records[each.name].is_number
            values[each.name] = np.asarray(inputs[each.name]).item() if is_number else to_torch(inputs[each.name])
            observer.value(each.name, inputs[each.name])
        with torch.no_grad(), torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            results = self._run_nodes(self._graph, values, "", observer)
        return dict(zip(self._graph.outputs, map(to_numpy, results)))

    def _read_weights(self) -> dict[str, Any]:
        stored = self._listing.stored
        weights = {name: _stored_tensor(each) for name, each in stored.items()}
        if missing := [name for name, weight in weights.items() if weight is None]:
            if sum(math.prod(stored[name].dims) for name in missing) > _MOST_MADE_UP_ELEMENTS:
                raise LoadError("the weights are not stored as raw bytes, and are too large to make up")
            self.notes.add("weights that are not stored as raw bytes were made up")
            with torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(0)
                weights |= {name: _made_up_tensor(stored[name]) for name in missing}
        return weights

    def _run_nodes(self, graph: Graph, values: dict[str, Any], path: str, observer: Observer) -> list[Any]:
        last_reads = {name: at for at, node in enumerate(graph.nodes) for name in node.inputs}
        for at, node in enumerate(graph.nodes):
            results = self._results(node, [values[name] for name in node.inputs], path + node.name, observer)
            for name, result in zip(node.outputs, results):
                if name:
                    # A node that only asserts has the value True.
                    values[name] = True if result is None else result
                    observer.value(path + name, to_numpy(values[name]))
            for name in {*node.inputs, *node.outputs}:
                if last_reads.get(name, at) == at and name not in graph.outputs:
                    values.pop(name, None)
        return [values[name] for name in graph.outputs]

    def _results(self, node: Node, operands: list[Any], label: str, observer: Observer) -> list[Any]:
        def run_body(role: str, arguments: Sequence[Any]) -> list[Any]:
            body, path = node.operator.bodies[role], f"{label}/{role}"
            values = {each.name: value for each, value in zip(body.inputs, arguments)}
            observer.enter(path)
            for name, value in values.items():
                observer.value(f"{path}/{name}", to_numpy(value))
            results = self._run_nodes(body, values, f"{path}/", observer)
            observer.leave(path)
            return results

        if node.operator.bodies:
            return _CONTROL_FLOW[node.operator.name](node, label, operands, run_body)
        if (kernel := self._kernel(node.operator)) is None:
            reason = "only ATen's own operators are run from a file; pass the ExportedProgram, or give a rule a kernel"
            raise NoKernelError(label, repr(node.operator), "torch lacks it" if self._listing.is_live else reason)
        results = flattened(_guarded(node, label, kernel, operands))
        if len(results) < len(node.outputs):
            raise RefusedError(label, repr(node.operator), f"it gave {len(results)} of {len(node.outputs)} results")
        if why := _undefined_cast(node, operands, results):
            observer.undefined(UndefinedError(label, repr(node.operator), why))
        return results


def _stored_tensor(stored: Stored) -> Any:
    """None if its bytes are not there."""
    dtype = getattr(torch, stored.dtype or "float32")
    if 0 in stored.dims:
        return torch.empty(stored.dims, dtype=dtype)
    raw = stored.read() if stored.dtype and stored.read else None
    return raw and torch.frombuffer(bytearray(raw), dtype=dtype).as_strided(stored.dims, stored.strides)


def _made_up_tensor(stored: Stored) -> Any:
    dtype = getattr(torch, stored.dtype or "float32")
    if not (dtype.is_floating_point or dtype.is_complex):
        return torch.zeros(stored.dims, dtype=dtype)  # These are mostly indices, and 0 is in every table.
    noise = torch.rand(stored.dims)
    # A vector may be a variance, so it is positive; a matrix has a gain below 1, which keeps a deep net finite.
    return (noise + 0.5 if noise.dim() < 2 else (noise - 0.5) / math.sqrt(noise[0].numel())).to(dtype)


def _undefined_cast(node: Node, operands: list[Any], results: list[Any]) -> str | None:
    """Besides the conversions, an operator such as `sum` casts its operand to the `dtype` that it is given."""
    name = node.operator.name.partition(".")[0]
    ignores_elements = name.endswith("_like") or name.startswith("new_")
    converts = name in ("to", "type_as", "copy", "copy_") or node.operator.attributes.get("dtype")
    if ignores_elements or not converts or not results or not torch.is_tensor(results[0]):
        return None
    dtype = to_numpy(results[0]).dtype
    return next(filter(None, (undefined.in_cast(to_numpy(x), dtype) for x in operands if torch.is_tensor(x))), None)


def _guarded(node: Node, label: str, function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except Exception as error:  # A kernel, which may be a user's, refuses by raising anything.
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        kind: type[ExecutionError] = RefusedError
        if isinstance(error, NotImplementedError):
            kind = NoKernelError
        elif isinstance(error, MemoryError) or "allocate memory" in reason:
            kind = TooCostlyError
        raise kind(label, repr(node.operator), reason) from error


_RunBody = Callable[[str, Sequence[Any]], list[Any]]


def _cond(node: Node, label: str, operands: list[Any], run_body: _RunBody) -> list[Any]:
    return run_body("true_graph" if _guarded(node, label, bool, operands[0]) else "false_graph", operands[1:])


def _while_loop(node: Node, label: str, operands: list[Any], run_body: _RunBody) -> list[Any]:
    again, *state = operands
    carried = node.operator.attributes["carried"]
    for _ in range(_MOST_TRIPS):
        if not _guarded(node, label, bool, again):
            return state[:carried]
        again, *state[:carried] = run_body("body", state)
    raise TooCostlyError(label, repr(node.operator), f"it ran more than {_MOST_TRIPS} times")


def _scan(node: Node, label: str, operands: list[Any], run_body: _RunBody) -> list[Any]:
    carried, scanned = (node.operator.attributes[key] for key in ("carried", "scanned"))
    state, sources, fixed = operands[:carried], operands[carried : carried + scanned], operands[carried + scanned :]
    steps = []
    for at in range(_guarded(node, label, len, sources[0])):
        results = run_body("body", [*state, *[_guarded(node, label, torch.select, x, 0, at) for x in sources], *fixed])
        state = results[:carried]
        steps.append(results[carried:])
    if not steps:
        raise RefusedError(label, repr(node.operator), "there is nothing to scan")
    return [*state, *[_guarded(node, label, torch.stack, column) for column in zip(*steps)]]


_CONTROL_FLOW = {"cond": _cond, "while_loop": _while_loop, "scan": _scan, "map_impl": _scan}
