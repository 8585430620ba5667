"""The steps that a builder records, and the ONNX that they stand for."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import onnx
from onnx import AttributeProto, GraphProto, NodeProto, TensorProto, TypeProto, ValueInfoProto, helper

from symshape import ir
from symshape.expr import Formula
from symshape.frontends.onnx.tensors import DTYPE_CODES, nested_graphs
from symshape.ir.dtypes import dtype_name


class Body(NamedTuple):
    """The start of a branch or a loop's body. The steps after it are inside, until it is closed."""

    owner: NodeProto  # The If or Loop, still without its bodies.
    role: str  # The attribute that will hold it.
    inputs: Sequence[str] = ()
    earlier: Sequence[NodeProto] = ()  # The nodes of the branch before this one.


# An input, a constant, a node, the start of a body, or a condition that is held for the steps after it.
Step: TypeAlias = "ir.Input | TensorProto | NodeProto | Body | Formula"


def graph_of(name: str, steps: Sequence[Step], outputs: Iterable[ValueInfoProto] = ()) -> GraphProto:
    inputs = [
        helper.make_tensor_value_info(step.name, DTYPE_CODES[step.type.dtype or ""], step.type.dims)
        for step in steps
        if isinstance(step, ir.Input)
    ]
    constants = [step for step in steps if isinstance(step, TensorProto)]
    return helper.make_graph(nodes_in(steps), name, inputs, list(outputs), constants)


def model_of(graph: GraphProto, opset: int, domains: Iterable[str] = ()) -> onnx.ModelProto:
    used = dict.fromkeys(("", *domains, *[node.domain for each in nested_graphs(graph) for node in each.node]))
    imports = [helper.make_opsetid(domain, _version_of(domain, opset)) for domain in used]
    return onnx.ModelProto(ir_version=10, graph=graph, producer_name="symshape", opset_import=imports)


def _version_of(domain: str, opset: int) -> int:
    return {"": opset, "ai.onnx": opset, "ai.onnx.ml": 3}.get(domain, 1)


@cache
def schema_of(op_type: str, domain: str, opset: int) -> onnx.defs.OpSchema | None:
    try:
        return onnx.defs.get_schema(op_type, _version_of(domain, opset), "" if domain == "ai.onnx" else domain)
    except (onnx.defs.SchemaError, TypeError):
        return None


def nodes_in(steps: Iterable[Step]) -> list[NodeProto]:
    return [step for step in steps if isinstance(step, NodeProto)]


def type_of(value: ir.Value, *, ranked: bool = False) -> TypeProto | None:
    """None if the dtype is not known. No size is stated, since a reader infers those."""
    if isinstance(value, ir.Optional):
        inner = type_of(value.value)
        return inner and helper.make_optional_type_proto(inner)
    if isinstance(value, ir.Map) or value.dtype not in DTYPE_CODES:
        return None
    dims = [None] * value.rank if ranked and isinstance(value, ir.Tensor) and value.dims is not None else None
    tensor = helper.make_tensor_type_proto(DTYPE_CODES[value.dtype], dims)
    return helper.make_sequence_type_proto(tensor) if isinstance(value, ir.Sequence) else tensor


def attribute(name: str, value: Any, schema: Any) -> AttributeProto:
    """A number or a list takes the type that the schema gives it, since a runtime refuses an int for a float."""
    kind = int(schema.attributes[name].type) if schema and name in schema.attributes else None
    if isinstance(value, np.ndarray):
        value = onnx.numpy_helper.from_array(value) if kind in (None, AttributeProto.TENSOR) else value.tolist()
    elif name in ("to", "dtype", "output_dtype") and not isinstance(value, int):
        value = DTYPE_CODES[dtype_name(value)]
    elif name == "output_type":
        value = getattr(value, "__name__", None) or str(value)
    if kind == AttributeProto.FLOAT:
        return helper.make_attribute(name, float(value))
    if isinstance(value, list | tuple) and kind in (AttributeProto.FLOATS, AttributeProto.STRINGS):
        return helper.make_attribute(name, value, attr_type=kind)
    is_empty = isinstance(value, list | tuple) and not value
    return helper.make_attribute(name, value, attr_type=AttributeProto.INTS if is_empty else None)
