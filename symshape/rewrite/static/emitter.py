"""Writing ONNX nodes as one would write numpy, on tensors whose shapes are constants."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
import onnx_ir as ir

from symshape.frontends.onnx.tensors import DTYPE_CODES
from symshape.ir import dtypes
from symshape.rewrite.graphs import Editor, array_of

Operand: TypeAlias = "Static | int | float | str"

MOST_ELEMENTS = 2**31 - 1
_TESTS = ("Equal", "Less", "Greater", "IsNaN")
# onnxruntime has kernels for these in nearly every operator and opset.
_COMMON = ("float32", "float64", "int32", "int64")


class Refusal(Exception):
    """Why a node cannot be made static, and what the user can do about it.

    The remedies "bound" and "explain" stand for advice that the padder words, since it names the node's values.
    """

    def __init__(self, why: str, remedy: str = "") -> None:
        self.why, self.remedy = why, remedy


class Static:
    """A tensor of the new model. Its operators add nodes, and broadcast as numpy's do."""

    def __init__(self, emit: Emitter, value: ir.Value, dtype: str, shape: Sequence[int]) -> None:
        self.emit, self.value, self.dtype, self.shape = emit, value, dtype, tuple(shape)
        if self.size > MOST_ELEMENTS:
            raise Refusal(f"it would need a tensor of shape {list(shape)}, which has 2**31 elements or more", "bound")

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_float(self) -> bool:
        return "float" in self.dtype

    def __add__(self, other: Operand) -> Static:
        return self.emit.apply("Add", self, other)

    def __sub__(self, other: Operand) -> Static:
        return self.emit.apply("Sub", self, other)

    def __mul__(self, other: Operand) -> Static:
        return self.emit.apply("Mul", self, other)

    def __truediv__(self, other: Operand) -> Static:
        """Of integers, it truncates."""
        return self.emit.apply("Div", self, other)

    def __mod__(self, other: Operand) -> Static:
        return self.emit.apply("Mod", self, other)

    def __lt__(self, other: Operand) -> Static:
        return self.emit.apply("Less", self, other)

    def __gt__(self, other: Operand) -> Static:
        return self.emit.apply("Greater", self, other)

    def __and__(self, other: Static) -> Static:
        return self.emit.apply("And", self, other)

    def __or__(self, other: Static) -> Static:
        return self.emit.apply("Or", self, other)

    def __invert__(self) -> Static:
        return self.emit.apply("Not", self)

    def equals(self, other: Operand) -> Static:
        return self.emit.apply("Equal", self, other)

    def minimum(self, other: Operand) -> Static:
        return self.emit.apply("Min", self, other) if self._has_extrema else (self > other).where(other, self)

    def maximum(self, other: Operand) -> Static:
        return self.emit.apply("Max", self, other) if self._has_extrema else (self < other).where(other, self)

    @property
    def _has_extrema(self) -> bool:
        return self.is_float or self.emit.opset >= 12

    def where(self, if_true: Operand, if_false: Operand) -> Static:
        """onnxruntime turns a -0.0 of `if_true` into 0.0, so data goes in `if_false`."""
        dtype = next((each.dtype for each in (if_false, if_true) if isinstance(each, Static)), "int64")
        a, b = self.emit.tensor(if_true, dtype), self.emit.tensor(if_false, dtype)
        if dtype == "bool":
            return (self & a) | (~self & b)
        shape = np.broadcast_shapes(self.shape, a.shape, b.shape)
        a, b = a.widened(), b.widened()
        return self.emit.op("Where", [self, a, b], a.dtype, shape).cast(dtype)

    def cast(self, dtype: str) -> Static:
        return self if dtype == self.dtype else self.emit.op("Cast", [self], dtype, self.shape, to=DTYPE_CODES[dtype])

    def widened(self) -> Static:
        """In a dtype that has kernels, and from which it can be cast back. A large uint64 becomes negative."""
        if self.dtype in _COMMON or not (self.is_float or self.dtype in dtypes.INTEGER_RANGES):
            return self
        return self.cast("float32" if self.is_float else "int64" if self.dtype in ("uint32", "uint64") else "int32")

    def reshape(self, *shape: int) -> Static:
        if shape == self.shape:
            return self
        return self.emit.op("Reshape", [self, self.emit.vector(shape)], self.dtype, shape)

    def along(self, axis: int, rank: int) -> Static:
        """A vector, laid along one axis of a tensor of this rank."""
        return self.reshape(self.size, *[1] * (rank - axis - 1))

    def expand(self, shape: Sequence[int]) -> Static:
        if tuple(shape) == self.shape:
            return self
        return self.emit.op("Expand", [self, self.emit.vector(shape)], self.dtype, shape)

    def transpose(self, order: Sequence[int]) -> Static:
        if list(order) == sorted(order):
            return self
        return self.emit.op("Transpose", [self], self.dtype, [self.shape[axis] for axis in order], perm=list(order))

    def slice(self, axis: int, start: int, end: int) -> Static:
        if (start, end) == (0, self.shape[axis]):
            return self
        lists = [self.emit.vector([number]) for number in (start, end, axis)]
        return self.emit.op("Slice", [self, *lists], self.dtype, replaced(self.shape, axis, end - start))

    def resize(self, shape: Sequence[int]) -> Static:
        """Cut, or filled up with zeros, at the far end of each axis."""
        if tuple(shape) == self.shape:
            return self
        if 0 in shape or 0 in self.shape:
            return self.emit.zeros(shape, self.dtype)
        x = self
        for axis, length in enumerate(shape):
            x = x.slice(axis, 0, min(length, x.shape[axis]))
        for axis, length in enumerate(shape):
            if missing := length - x.shape[axis]:
                x = self.emit.concat([x, self.emit.zeros(replaced(x.shape, axis, missing), x.dtype)], axis)
        return x

    def counted_from_front(self, size: Operand) -> Static:
        """Of indices. A negative one counts from the end of an axis of this size."""
        return (self < 0).where(self + size, self)

    def clamped(self, length: int | Static) -> Static:
        """Of indices. One beyond an end of an axis of this length moves to that end."""
        return self.maximum(0).minimum(length - 1)

    def take(self, indices: Operand, axis: int = 0) -> Static:
        """Gather. An index beyond an end of the axis reads that end, so this never fails."""
        if isinstance(indices, Static):
            indices = indices.clamped(self.shape[axis])
        at = self.emit.tensor(indices, "int64")
        shape, inner = replaced(self.shape, axis, *at.shape), math.prod(self.shape[axis + 1 :])
        if self.dtype == "string" and inner > 1:
            # onnxruntime copies only the first string of each slice, so each string gets an index of its own.
            flat = self.reshape(*self.shape[:axis], self.shape[axis] * inner)
            return flat.take(at.reshape(at.size, 1) * inner + self.emit.iota(inner), axis).reshape(*shape)
        return self.emit.op("Gather", [self, at], self.dtype, shape, axis=axis)

    def take_along(self, indices: Static, axis: int) -> Static:
        return self.emit.op("GatherElements", [self, indices], self.dtype, indices.shape, axis=axis)

    def put_along(self, indices: Static, updates: Static, axis: int, reduction: str = "none") -> Static:
        operands, how = [self, indices, updates], None if reduction == "none" else reduction
        return self.emit.op("ScatterElements", operands, self.dtype, self.shape, axis=axis, reduction=how)

    def cumsum(self) -> Static:
        return self.emit.op("CumSum", [self, self.emit.tensor(0, "int64")], self.dtype, self.shape)

    def reduce(self, op_type: str, axes: Sequence[int]) -> Static:
        """The axes stay, with length 1."""
        shape = [1 if axis in axes else length for axis, length in enumerate(self.shape)]
        if self.emit.opset >= (13 if op_type == "ReduceSum" else 18):
            return self.emit.op(op_type, [self, self.emit.vector(axes)], self.dtype, shape)
        return self.emit.op(op_type, [self], self.dtype, shape, axes=list(axes))

    def any(self, axes: Sequence[int]) -> Static:
        return self.cast("int32").reduce("ReduceMax", axes) > 0

    def top(self, k: int, axis: int, *, largest: bool) -> list[Static]:
        """The elements in order, and their indices. Of equal ones the first comes first."""
        shape, operands = replaced(self.shape, axis, k), [self, self.emit.vector([k])]
        return self.emit.node(
            "TopK", operands, [(self.dtype, shape), ("int64", shape)], axis=axis, largest=int(largest)
        )


class Emitter:
    """Appends nodes to `graph`."""

    def __init__(self, editor: Editor, *, unroll: bool) -> None:
        self.editor, self.unroll = editor, unroll
        self.graph, self.opset = editor.model.graph, editor.opset

    def node(
        self,
        op_type: str,
        operands: Sequence[Static | None],
        results: Sequence[tuple[str, Sequence[int]]],
        **attributes: Any,
    ) -> list[Static]:
        outputs = [self.declared(op_type.lower(), *result) for result in results]
        inputs = [None if each is None else each.value for each in operands]
        name = f"{op_type}/{outputs[0].value.name}"
        self.graph.append(ir.node(op_type, inputs, attributes, outputs=[x.value for x in outputs], name=name))
        return outputs

    def op(
        self, op_type: str, operands: Sequence[Static | None], dtype: str, shape: Sequence[int], **attributes: Any
    ) -> Static:
        return self.node(op_type, operands, [(dtype, shape)], **attributes)[0]

    def apply(self, op_type: str, first: Static, *others: Operand) -> Static:
        """An elementwise operator."""
        operands = [first, *[self.tensor(each, first.dtype) for each in others]]
        shape = np.broadcast_shapes(*[each.shape for each in operands])
        return self.op(op_type, operands, "bool" if op_type in _TESTS else first.dtype, shape)

    def declared(self, name: str, dtype: str, shape: Sequence[int]) -> Static:
        """A new value, which nothing makes yet."""
        kind = ir.TensorType(ir.DataType(DTYPE_CODES[dtype]))
        return Static(self, ir.Value(name=self.editor.fresh_name(name), type=kind, shape=ir.Shape(shape)), dtype, shape)

    def constant(self, elements: Sequence[Any], shape: Sequence[int], dtype: str) -> Static:
        if dtype != "string":
            return Static(self, self.editor.constant(self.graph, array_of(elements, shape, dtype)), dtype, shape)
        text = ir.StringTensor([each.encode() for each in elements], shape=ir.Shape(shape))
        return self.op("Constant", [], dtype, shape, value=text)

    def tensor(self, x: Operand, dtype: str) -> Static:
        """A number becomes a scalar of this dtype."""
        return x if isinstance(x, Static) else self.constant([x], (), dtype)

    def vector(self, elements: Sequence[int | Static]) -> Static:
        if all(isinstance(each, int) for each in elements):
            return self.constant(elements, [len(elements)], "int64")
        return self.concat([self.tensor(each, "int64").reshape(1) for each in elements], 0)

    def zeros(self, shape: Sequence[int], dtype: str) -> Static:
        return self.constant([], shape, dtype) if 0 in shape else self.tensor(zero_of(dtype), dtype).expand(shape)

    def iota(self, length: int, dtype: str = "int64") -> Static:
        return self.op("Range", [self.tensor(number, dtype) for number in (0, length, 1)], dtype, [length])

    def concat(self, parts: Sequence[Static], axis: int) -> Static:
        shape = replaced(parts[0].shape, axis, sum(part.shape[axis] for part in parts))
        return parts[0] if len(parts) == 1 else self.op("Concat", parts, parts[0].dtype, shape, axis=axis)

    def new_body(self, inputs: Sequence[Static] = ()) -> ir.Graph:
        return ir.Graph([each.value for each in inputs], [], nodes=[], name=self.editor.fresh_name("body"))

    @contextmanager
    def inside(self, body: ir.Graph) -> Iterator[None]:
        outer, self.graph = self.graph, body
        yield
        self.graph = outer

    def give(self, results: Sequence[Static]) -> None:
        """Make these the outputs of the body. Each must come from a node of its own there."""
        self.graph.outputs.extend([self.op("Identity", [x], x.dtype, x.shape).value for x in results])


def replaced(items: Sequence[Any], position: int, *new: Any) -> tuple[Any, ...]:
    return (*items[:position], *new, *items[position + 1 :])


def zero_of(dtype: str) -> Operand:
    return "" if dtype == "string" else 0


def extreme(dtype: str, *, highest: bool) -> float:
    return dtypes.INTEGER_RANGES.get(dtype, (-math.inf, math.inf))[highest]
