"""Finding an operator's rule: one of ours, or inference through the function that defines it."""

from __future__ import annotations

from symshape.engine import Op, Rule
from symshape.engine.control import call
from symshape.errors import LoadError
from symshape.frontends.onnx import rules, schemas
from symshape.frontends.onnx.reader import Reader
from symshape.ir import Graph, Operator, Value


def find_rule(model_reader: Reader, operator: Operator) -> Rule | None:
    node, reader = model_reader.protos[operator]
    if reader.functions and (function := reader.functions.get((node.domain, node.op_type, node.overload))):
        body = reader.function(function, node, {})
        # The body may draw random numbers, so two calls are never taken for one.
        return Rule(lambda op, *operands: _call(op, body, operands), random=True, calls_function=True)
    if (rule := rules.find(operator)) is not None:
        return rule
    if not schemas.has_function(operator):
        return None

    def through_schema(op: Op, *operands: Value | None) -> list[Value]:
        function, defaults = schemas.function_of(op.node, reader.resolved(node), operands)
        return _call(op, reader.function(function, node, defaults), operands)

    return Rule(through_schema, random=True)


def _call(op: Op, body: Graph, operands: tuple[Value | None, ...]) -> list[Value]:
    if len(operands) > len(body.inputs):
        raise LoadError(f"{op.node.operator} {op.node.name!r} has {len(operands)} inputs, but takes {len(body.inputs)}")
    return call(op, body, (*operands, *[None] * (len(body.inputs) - len(operands))))  # type: ignore[arg-type]
