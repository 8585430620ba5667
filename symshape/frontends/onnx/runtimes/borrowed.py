"""Kernels borrowed, one node at a time, from onnx.reference and from onnxruntime."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import onnx
from onnx import helper

from symshape.frontends.onnx.runtimes.kernels.preconditions import PRECONDITIONS
from symshape.frontends.onnx.runtimes.kernels.table import plain_flags
from symshape.frontends.onnx.runtimes.onnx_graphs import domain_of, operator_name
from symshape.frontends.onnx.runtimes.ort_session import Session, onnxruntime_installed
from symshape.runtime.interface import ExecutionError, NoKernelError, RefusedError, Value

_REFERENCE_DOMAINS = {"", "ai.onnx.ml", "ai.onnx.preview", "ai.onnx.preview.training"}
# These take a vector for a single row, which onnx.reference does not know.
_ON_ROWS = ("Classifier", "Regressor", "FeatureVectorizer")


class BorrowedKernel:
    """Runs a node in onnx.reference; in onnxruntime if that lacks the operator or trips over an empty array."""

    def __init__(
        self, node: onnx.NodeProto, attributes: Mapping[str, Any], opsets: Mapping[str, int], notes: set[str]
    ) -> None:
        self._node, self._attributes = node, attributes
        self._opsets, self._notes = {domain_of(node): 1, **opsets}, notes
        self._evaluators: dict[tuple[Any, ...], Any] = {}
        self._sessions: dict[tuple[Any, ...], Session] = {}

    def __call__(self, *values: Value) -> tuple[Value, ...]:
        if precondition := PRECONDITIONS.get(operator_name(self._node)):
            precondition(*values, **self._attributes)
        if self._node.op_type.endswith(_ON_ROWS) and domain_of(self._node) == "ai.onnx.ml":
            values = tuple(map(np.atleast_2d, values))
        feeds = {f"in{index}": value for index, value in enumerate(values) if value is not None}
        types = tuple(getattr(value, "dtype", type(value)) for value in values)
        try:
            if types not in self._evaluators:
                self._evaluators[types] = self._evaluator(values)
            if self._evaluators[types] is not None:
                return tuple(self._evaluators[types].run(None, feeds))
        except (NotImplementedError, ImportError):
            pass
        except MemoryError:
            raise
        except Exception as error:
            if onnxruntime_installed() and not all(getattr(value, "size", 1) for value in values):
                with suppress(ExecutionError, NotImplementedError):
                    return self._in_onnxruntime(values, feeds, types)
            raise ValueError(str(error.__cause__ or error)) from error
        if not onnxruntime_installed():
            raise NotImplementedError("numpy lacks it, and onnxruntime is not installed")
        return self._in_onnxruntime(values, feeds, types)

    def _evaluator(self, values: Sequence[Value]) -> Any:
        """None if onnx.reference lacks the operator."""
        if domain_of(self._node) not in _REFERENCE_DOMAINS:
            return None
        from onnx.reference import ReferenceEvaluator

        opsets = self._opsets
        if self._node.op_type == "LayerNormalization" and opsets[""] < 17 and values[0].dtype != values[1].dtype:
            return None  # Only onnxruntime's own, earlier operator takes two types.
        if self._node.op_type in ("QuantizeLinear", "DequantizeLinear"):
            opsets = {**opsets, "": max(opsets[""], 19)}  # It lacks the older versions, of which 19 is a superset.
        try:
            # It takes an output named "" for a value, so every output gets a name.
            return ReferenceEvaluator(self._graph(values, [True] * len(self._node.output)), opsets=opsets)
        except (RuntimeError, ValueError):
            return None

    def _in_onnxruntime(
        self, values: Sequence[Value], feeds: dict[str, Value], types: tuple[Any, ...]
    ) -> tuple[Value, ...]:
        wanted, operator = [bool(name) for name in self._node.output], operator_name(self._node)
        if types not in self._sessions:
            imports = [helper.make_opsetid(*entry) for entry in self._opsets.items()]
            model = helper.make_model(self._graph(values, wanted), opset_imports=imports, ir_version=10)
            self._sessions[types] = Session(model, {"node": operator})
        try:
            results = iter(self._sessions[types].run(feeds))
        except NoKernelError as error:
            raise NotImplementedError("neither numpy nor onnxruntime implements it for these types") from error
        except RefusedError as error:
            raise RefusedError("", operator, f"{error.reason} (in onnxruntime)") from error
        self._notes.add(f"{operator} ran in onnxruntime")
        return tuple(next(results) if is_wanted else None for is_wanted in wanted)

    def _graph(self, values: Sequence[Value], wanted: Sequence[bool]) -> onnx.GraphProto:
        inputs = ["" if value is None else f"in{index}" for index, value in enumerate(values)]
        outputs = [f"out{index}" if is_wanted else "" for index, is_wanted in enumerate(wanted)]
        while outputs and not self._node.output[len(outputs) - 1]:
            outputs.pop()
        node = helper.make_node(self._node.op_type, inputs, outputs, "node", domain=domain_of(self._node))
        node.attribute.extend(self._node.attribute)
        flags = plain_flags(node.domain, node.op_type, self._attributes)
        for each in node.attribute:
            if each.name in flags:
                each.i = flags[each.name]
        typed = [helper.make_value_info(name, type_of(value)) for name, value in zip(inputs, values) if name]
        return helper.make_graph([node], "node", typed, [onnx.ValueInfoProto(name=name) for name in outputs if name])


def type_of(value: Value) -> onnx.TypeProto:
    if isinstance(value, list):
        return helper.make_sequence_type_proto(type_of(value[0] if value else np.zeros(0, np.float32)))
    if isinstance(value, dict):
        key, item = next(iter(value.items()), (0, 0.0))
        key_type = onnx.TensorProto.STRING if isinstance(key, str) else onnx.TensorProto.INT64
        return helper.make_map_type_proto(key_type, type_of(np.asarray(item)))
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(value.dtype), None)
