"""Computing equal values once. Only a rule's traits make an operator count as deterministic."""

from __future__ import annotations

from collections.abc import Hashable

import onnx_ir as ir

from symshape.rewrite.facts import Facts
from symshape.rewrite.graphs import Editor, attributes_key, standard_type, tensor_key
from symshape.shapes import masks


def merge_equal_values(editor: Editor, facts: Facts) -> None:
    _merge(editor, facts, editor.model.graph, {})


def _merge(editor: Editor, facts: Facts, graph: ir.Graph, seen: dict[Hashable, ir.Node]) -> None:
    _merge_constants(editor, facts, graph)
    for node in graph:
        for body in editor.owners.get(node, {}).values():
            _merge(editor, facts, body, dict(seen))
        if not facts.is_pure(node) or standard_type(node) == "Identity":
            continue
        operands = [_nonzero_pattern(facts, node)] if node.op_type == "NonZero" else node.inputs
        # Few nodes share an operator and operands, so only those have their attributes compared.
        key = (node.op_identifier(), *operands)
        if (rival := seen.setdefault(key, node)) is node:
            continue
        is_same = (form := _form(node)) == _form(rival)
        first = rival if is_same else seen.setdefault((key, form), node)
        if first is not node and all(_may_be_replaced(editor, facts, value) for value in node.outputs):
            for old, new in zip(node.outputs, first.outputs):
                editor.replace(old, new)
            editor.remove(node)


def _form(node: ir.Node) -> Hashable:
    return attributes_key(node), tuple([bool(value.name) for value in node.outputs])


def _may_be_replaced(editor: Editor, facts: Facts, value: ir.Value) -> bool:
    """An output keeps its name through an Identity, which takes no map, and in older opsets only a tensor."""
    is_named = value.is_graph_output() or any(standard_type(user) == "Identity" for user in value.consumers())
    return not is_named or (editor.opset > 0 and facts.tensor(value).dtype is not None)


def _merge_constants(editor: Editor, facts: Facts, graph: ir.Graph) -> None:
    seen: dict[Hashable, ir.Value] = {}
    for value in list(graph.initializers.values()):
        if value.const_value is not None and not facts.is_input(value) and not value.is_graph_output():
            first = seen.setdefault(tensor_key(value.const_value), value)
            if first is not value:
                editor.replace(value, first)


def _nonzero_pattern(facts: Facts, node: ir.Node) -> Hashable:
    """Equal for operands that are nonzero in the same places, however each was spelled."""
    value = node.inputs[0]
    while value and (cast := value.producer()) and standard_type(cast) == "Cast":
        if facts.tensor(cast.inputs[0]).dtype != "bool" or facts.tensor(value).dtype not in _HOLD_ZERO_AND_ONE:
            break
        value = cast.inputs[0]
    x = facts.tensor(value, node.graph)
    is_described = x.dims is not None and isinstance(x.content, masks.Test | masks.Pair | masks.Not | masks.Logic)
    return (repr(type(x.content)), x.content, x.dims) if is_described and x.dtype == "bool" else value


_HOLD_ZERO_AND_ONE = ("bool", "uint8", "int8", "int32", "int64", "float16", "float32", "float64")
