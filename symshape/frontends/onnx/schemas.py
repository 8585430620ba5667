"""What the onnx package's own schemas can add: function bodies, and dtypes where a shape is unknown."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import inf
from typing import TYPE_CHECKING, Any

from symshape.engine import Op
from symshape.frontends.onnx import rules
from symshape.frontends.onnx.tensors import DTYPE_CODES, DTYPES
from symshape.ir import UNKNOWN, Node, NotKnown, Operator, Tensor, Value

if TYPE_CHECKING:
    from onnx import AttributeProto, FunctionProto


# The operators that onnxruntime adds to ONNX's own domain, each with the opset that ends it.
_ADDED = {
    **dict.fromkeys(("LayerNormalization", "MemcpyFromHost", "MemcpyToHost", "SimplifiedLayerNormalization"), inf),
    **dict.fromkeys(("Affine", "Crop", "DynamicSlice", "ImageScaler", "MeanVarianceNormalization"), 10),
    **dict.fromkeys(("ParametricSoftplus", "Scale", "ScaledTanh", "ThresholdedRelu"), 10),
}


def redefines_operator(function: FunctionProto, versions: Mapping[str, int]) -> bool:
    """Whether a local function has the name of a standard operator or one of onnxruntime's, which then runs instead."""
    operator = Operator(function.name, function.domain, versions.get(function.domain, 1), {}, 1)
    if function.domain in ("com.microsoft", "com.microsoft.nchwc"):
        return rules.find(operator) is not None
    if function.domain not in ("", "ai.onnx.ml") or function.domain not in versions:
        return False
    return (not function.domain and operator.version < _ADDED.get(function.name, 0)) or _schema(operator) is not None


def has_function(operator: Operator) -> bool:
    schema = _schema(operator)
    return schema is not None and bool(schema.has_function or schema.has_context_dependent_function)


def function_of(
    node: Node, attributes: Mapping[str, tuple[AttributeProto, Any]], operands: Sequence[Value | None]
) -> tuple[FunctionProto, dict[str, AttributeProto]]:
    """The operator's body for these operands, and the defaults of its attributes."""
    import onnx

    operator, schema = node.operator, _schema(node.operator)
    if schema.has_context_dependent_function:
        call = onnx.NodeProto(op_type=operator.name, domain=operator.domain, input=node.inputs, output=node.outputs)
        for name, (attribute, _) in attributes.items():
            call.attribute.append(attribute)
            call.attribute[-1].name = name
        version = _version_for(schema.context_dependent_function_opset_versions, operator)
        types = [_type_proto(operand).SerializeToString() for operand in operands]
        body = schema.get_context_dependent_function_with_opset_version(version, call.SerializeToString(), types)
    else:
        body = schema.get_function_with_opset_version(_version_for(schema.function_opset_versions, operator))
    function = onnx.FunctionProto.FromString(body)
    if not function.node:
        raise NotKnown("its function body cannot be built for these operands")
    return function, {name: each.default_value for name, each in schema.attributes.items() if each.default_value.type}


def outputs_by_schema(op: Op, operands: Sequence[Value | None]) -> list[Value]:
    """Tensors of unknown rank, with the dtype that the schema ties to an operand's or fixes."""
    import onnx

    schema = _schema(op.node.operator)
    if schema is None or not schema.outputs:
        return [UNKNOWN] * op.outputs
    fixed = {
        f"tensor({onnx.TensorProto.DataType.Name(code).lower()})": name for code, name in DTYPES.items() if code < 17
    }
    dtypes: dict[str, str | None] = dict(fixed)
    for constraint in schema.type_constraints:
        if len(constraint.allowed_type_strs) == 1:
            dtypes[constraint.type_param_str] = fixed.get(constraint.allowed_type_strs[0])
    for formal, operand in zip(schema.inputs, operands):
        if isinstance(operand, Tensor) and operand.dtype and formal.is_homogeneous:
            dtypes[formal.type_str] = operand.dtype
    formals = (schema.outputs[min(at, len(schema.outputs) - 1)] for at in range(op.outputs))
    return [Tensor(dtypes.get(formal.type_str) if formal.is_homogeneous else None, None) for formal in formals]


def _schema(operator: Operator) -> Any:
    import onnx.defs

    try:
        return onnx.defs.get_schema(operator.name, operator.version, operator.domain)
    except (onnx.defs.SchemaError, TypeError):
        return None


def _version_for(versions: list[int], operator: Operator) -> int:
    return max((version for version in versions if version <= operator.version), default=min(versions))


def _type_proto(operand: Value | None) -> Any:
    import onnx

    if operand is None:
        return onnx.TypeProto()
    if not isinstance(operand, Tensor) or operand.dtype is None:
        raise NotKnown
    shape = None if operand.dims is None else [dim if isinstance(dim, int) else None for dim in operand.dims]
    return onnx.helper.make_tensor_type_proto(DTYPE_CODES[operand.dtype], shape)
