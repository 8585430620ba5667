"""`explain --op`: a graph of one operator, from operands and attributes as a person types them."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import onnx

from symshape.builder import GraphBuilder
from symshape.cli import syntax
from symshape.driver import request_for
from symshape.errors import LoadError, SymshapeError, suggestion
from symshape.frontends.onnx.rules.inert import inert_attributes
from symshape.frontends.onnx.rules.table import RULES, attributes_read
from symshape.input_shapes import declared_dims, refuse_unclear_dims

_TYPE = re.compile(r"(?P<dtype>[A-Za-z]\w*) *(?:\[(?P<dims>[^=]*)\])? *(?:=(?P<elements>.+))?")
_LEFT_OUT = ("_", "", "None", "none")
_MOST_OPTIONAL_OUTPUTS = 4
_EXAMPLES = "write a type such as 'float32[B,3]', a constant such as '[0,-1]' or 'int32=[0,-1]', or _ to leave it out"


def graph_of(name: str, operands: list[str], settings: list[str], outputs: int | None) -> GraphBuilder:
    domain, _, name = name.rpartition(".")
    domain = "" if domain == "ai.onnx" else domain
    attributes = {key: _attribute(text) for key, text in syntax.settings("--attr", settings, "axis=1").items()}
    if taken := sorted(attributes.keys() & {"op_type", "outputs", "domain", "name", "self"}):
        raise SymshapeError(f"{name} has no attribute {taken[0]!r}")
    schema = onnx.defs.get_schema(name) if not domain and onnx.defs.has(name) else None
    builder, dims = GraphBuilder(), list[object]()
    values = [_operand(builder, text, each, dims) for text, each in zip(operands, _names("x", len(operands)))]
    count = outputs if outputs is not None else _output_count(name, schema, operands, attributes)
    if not 1 <= count <= 1000:
        raise SymshapeError(f"an operator has from 1 to 1000 outputs, not {count}")
    try:
        builder.op(name, *values, outputs=_names("y", count), domain=domain or None, **attributes)
    except LoadError:
        _refuse_unknown_attributes(name, attributes, list(schema.attributes) if schema else list(attributes))
        raise
    request = request_for(builder)
    operator = request.program.graph.nodes[-1].operator
    if (rule := request.find_rule(operator)) is None:
        names = _operator_names(request.user_rules)
        raise SymshapeError(f"there is no rule for the operator {name!r}{suggestion(name, names)}")
    if not (domain and rule.from_user) and (read := attributes_read(rule)) is not None:
        known = [*read, *(schema.attributes if schema else ())]
        _refuse_unknown_attributes(name, attributes, [*known, *inert_attributes(operator.domain, name)])
    return builder


def _operand(builder: GraphBuilder, text: str, name: str, every_dim: list[object]) -> object:
    """`every_dim` has the dims of the earlier operands, and gains those of this one."""
    text = text.strip()
    if text in _LEFT_OUT:
        return None
    if (elements := _literal(text)) is not None:
        return builder.constant(elements, name=name) if isinstance(elements, str) else elements
    if (match := _TYPE.fullmatch(text)) is None:
        raise SymshapeError(f"cannot read the operand {text!r}; {_EXAMPLES}")
    if match["elements"] is None:
        dims = declared_dims(syntax.shape(match["dims"] or ""))
        every_dim += dims or ()
        refuse_unclear_dims(dims, every_dim)
        return builder.input(name, match["dtype"], dims)
    if (elements := _literal(match["elements"])) is None or match["dims"] is not None:
        raise SymshapeError(f"cannot read the constant {text!r}; {_EXAMPLES}")
    constant = builder.constant(elements, match["dtype"], name=name)
    stored = onnx.numpy_helper.to_array(builder.to_onnx().graph.initializer[-1])
    if stored.dtype.kind in "iub" and not np.array_equal(stored, elements):
        raise SymshapeError(f"{match['dtype']} cannot hold {match['elements'].strip()}")
    return constant


def _attribute(text: str) -> Any:
    """A string needs no quotes, and a list no brackets."""
    if text == "None":
        raise SymshapeError("an attribute cannot be None; leave it out, or write none for that string")
    value = _literal(text)
    return text if value is None else value


def _literal(text: str) -> Any:
    """A number, a string or a list of them; None for anything else. Nothing is run."""
    try:
        value = ast.literal_eval({"true": "True", "false": "False"}.get(text, text.strip()))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return None
    return list(value) if isinstance(value, tuple) else value if isinstance(value, int | float | str | list) else None


def _names(stem: str, count: int) -> list[str]:
    return [stem] if count == 1 else [f"{stem}{at}" for at in range(count)]


def _output_count(name: str, schema: onnx.defs.OpSchema | None, operands: list[str], attributes: dict[str, Any]) -> int:
    """Optional outputs are shown too."""
    if schema is None:
        return 3 if name == "UniqueConsecutive" else 1
    if schema.name == "Split":
        sizes = _literal(operands[1]) if len(operands) > 1 else None
        parts = len(sizes) if isinstance(sizes, list) else attributes.get("num_outputs")
        return parts if isinstance(parts, int) else 1
    needs_training = "training_mode" in schema.attributes and not attributes.get("training_mode")
    return schema.min_output if needs_training or schema.max_output > _MOST_OPTIONAL_OUTPUTS else schema.max_output


def _refuse_unknown_attributes(name: str, attributes: dict[str, Any], known: list[str]) -> None:
    for key in attributes:
        if key not in known:
            raise SymshapeError(f"{name} has no attribute {key!r}{suggestion(key, dict.fromkeys(known))}")


def _operator_names(user_rules: Iterable[tuple[str, str]]) -> list[str]:
    own = [name for _, name in (*RULES.rules, *user_rules)]
    return sorted({*own, *[schema.name for schema in onnx.defs.get_all_schemas()]})
