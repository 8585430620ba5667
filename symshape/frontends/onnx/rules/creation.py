"""Operators that make a tensor from constants and sizes."""

from __future__ import annotations

from symshape.engine import Floats, Ints, Op, Strings
from symshape.engine.forward import stored_value
from symshape.frontends.onnx.rules.table import rule, sizes_from
from symshape.ir import Constant, Tensor
from symshape.shapes import creation

rule("Shape")(creation.shape_of)
rule("Size")(creation.element_count)


@rule("Constant")
def constant(
    op: Op,
    *,
    value: Constant | None = None,
    sparse_value: Constant | None = None,
    value_int: int | None = None,
    value_ints: Ints | None = None,
    value_float: float | None = None,
    value_floats: Floats | None = None,
    value_string: str | None = None,
    value_strings: Strings | None = None,
) -> Tensor:
    if (stored := value or sparse_value) is not None:
        return stored_value(op.frame, op.node.outputs[0], stored) if stored.missing else stored.tensor
    if value_int is not None:
        return creation.scalar(value_int)
    if value_ints is not None:
        return creation.vector(value_ints)
    if value_float is not None:
        return creation.scalar(float(value_float), "float32")
    if value_floats is not None:
        return creation.vector(tuple(map(float, value_floats)), "float32")
    if value_string is None and value_strings is None:
        op.fail("it has no value")
    return Tensor("string", () if value_strings is None else (len(value_strings),))


@rule("ConstantOfShape")
def constant_of_shape(op: Op, dims: Tensor, *, value: Constant | None = None) -> Tensor:
    filler = creation.scalar(0.0, "float32") if value is None else value.tensor
    return Tensor(filler.dtype, None) if dims.dims is None else creation.full(op, sizes_from(op, dims), filler)


@rule("Range")
def arange(op: Op, start: Tensor, limit: Tensor, delta: Tensor, *, stash_type: int = 1) -> Tensor:
    if start.dtype in ("float16", "bfloat16") and stash_type == 1:
        widened = (Tensor("float32", x.dims, x.data, x.span) for x in (start, limit, delta))
        return Tensor(start.dtype, creation.arange(op, *widened).dims)
    return creation.arange(op, start, limit, delta)
