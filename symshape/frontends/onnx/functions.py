"""Finding an operator's rule: one of ours, or inference through the function that defines it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from symshape.engine import Op, Rule
from symshape.engine.control import call
from symshape.errors import LoadError
from symshape.files import DataFolder
from symshape.frontends.onnx import rules, schemas
from symshape.frontends.onnx.reader import Reader, opset_versions
from symshape.ir import Graph, Operator, Value

if TYPE_CHECKING:
    from onnx import AttributeProto, FunctionProto, ModelProto, NodeProto


class Dialect:
    def __init__(self, model: ModelProto, folder: DataFolder | None) -> None:
        self._protos: dict[Operator, tuple[NodeProto, Reader]] = {}
        self._functions = {(f.domain, f.name, f.overload): f for f in model.functions}
        self.reader = Reader(opset_versions(model.opset_import), folder, self._protos)
        for function in model.functions:
            if schemas.redefines_operator(function, self.reader.versions):
                raise LoadError(f"the local function {function.name!r} has the name of a standard operator")

    def find_rule(self, operator: Operator) -> Rule | None:
        node, reader = self._protos[operator]
        if self._functions and (function := self._functions.get((node.domain, node.op_type, node.overload))):
            body = self._body(function, node, reader, {})
            # The body may draw random numbers, so two calls are never taken for one.
            return Rule(lambda op, *operands: _call(op, body, operands), random=True, calls_function=True)
        if (rule := rules.find(operator)) is not None:
            return rule
        if not schemas.has_function(operator):
            return None

        def through_schema(op: Op, *operands: Value | None) -> list[Value]:
            function, defaults = schemas.function_of(operator, node, reader.resolved(node), operands)
            return _call(op, self._body(function, node, reader, defaults), operands)

        return Rule(through_schema, random=True)

    def _body(
        self, function: FunctionProto, node: NodeProto, caller: Reader, defaults: Mapping[str, AttributeProto]
    ) -> Graph:
        defaults = {**defaults, **{attribute.name: attribute for attribute in function.attribute_proto}}
        arguments = {name: (attribute, caller) for name, attribute in defaults.items()} | caller.resolved(node)
        versions = {**caller.versions, **opset_versions(function.opset_import)}
        return Reader(versions, caller.folder, self._protos, arguments).function(function)


def _call(op: Op, body: Graph, operands: tuple[Value | None, ...]) -> list[Value]:
    if len(operands) > len(body.inputs):
        raise LoadError(f"{op.node.operator} {op.node.name!r} has {len(operands)} inputs, but takes {len(body.inputs)}")
    return call(op, body, (*operands, *[None] * (len(body.inputs) - len(operands))))  # type: ignore[arg-type]
