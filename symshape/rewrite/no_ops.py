"""Dropping nodes, operands and outputs that are proved to change nothing."""

from __future__ import annotations

import onnx_ir as ir

from symshape.expr import all_of, eq, ge, le
from symshape.rewrite.facts import Facts
from symshape.rewrite.graphs import Editor, is_read, operand, standard_type
from symshape.rewrite.operands import slices_forward
from symshape.shapes.spans import span_of

# Other operators need the outputs that their schemas call optional. Without them a BatchNormalization does not train,
# onnxruntime's Attention refuses a cache, and its MaxPool treats NaN and -inf differently.
_FIRST_OPTIONAL = {
    **dict.fromkeys(("GRU", "LSTM", "RNN"), 0),
    **dict.fromkeys(("Dropout", "LayerNormalization", "SoftmaxCrossEntropyLoss", "Unique"), 1),
}
# The integer operand that changes nothing. Not for floats, where adding 0 changes -0.0.
_NEUTRAL = {"Add": 0, "Sub": 0, "Or": 0, "Mul": 1, "Div": 1, "And": 1}


def drop_no_ops(editor: Editor, facts: Facts) -> None:
    for node in editor.nodes():
        rule, kind = facts.rule(node), standard_type(node)
        if rule is None or not kind or facts.runtime_differs(node):
            continue
        if kind == "Concat":
            _drop_empty_operands(editor, facts, node)
        source, output = node.inputs[0] if rule.view else _source(facts, node), node.outputs[0]
        if source is None or len(node.outputs) > 1 or (kind == "Identity" and output.is_graph_output()):
            continue
        if kind == "Identity" or _is_alike(facts, node, source, any_shape=kind in ("Cast", "CastLike")):
            editor.replace(output, source)
            editor.remove(node)


def drop_unused_optionals(editor: Editor) -> None:
    """Operands at the end that are left out, and optional outputs that nothing reads."""
    for node in (*editor.nodes(), *editor.function_nodes()):
        kind = standard_type(node)
        # A Loop's condition keeps its place even if it is left out.
        while node.inputs and node.inputs[-1] is None and (kind, len(node.inputs)) != ("Loop", 2):
            node.resize_inputs(len(node.inputs) - 1)
        for value in node.outputs[_FIRST_OPTIONAL[kind] :] if kind in _FIRST_OPTIONAL else ():
            if not is_read(value):
                value.name = ""


def _is_alike(facts: Facts, node: ir.Node, source: ir.Value, *, any_shape: bool) -> bool:
    x, y = facts.tensor(source, node.graph), facts.tensor(node.outputs[0])
    if x.dtype is None or x.dtype != y.dtype:
        return False
    if x.dims is None or y.dims is None or any_shape:
        return any_shape
    return x.rank == y.rank and facts.proves(node.graph, all_of(*map(eq, x.dims, y.dims)))


def _drop_empty_operands(editor: Editor, facts: Facts, node: ir.Node) -> None:
    axis = node.attributes.get_int("axis")

    def is_empty(value: ir.Value | None) -> bool:
        dims = facts.dims(value, node.graph)
        return axis is not None and dims is not None and facts.proves(node.graph, eq(dims[axis], 0))

    editor.set_operands(node, [value for value in node.inputs if not is_empty(value)] or node.inputs[:1])


def _source(facts: Facts, node: ir.Node) -> ir.Value | None:
    """The operand that the output equals, provided that the two have the same dtype and shape."""
    kind = node.op_type
    if kind == "Where":
        return _chosen(facts, node)
    if kind in _NEUTRAL:
        for at in (1,) if kind in ("Sub", "Div") else (0, 1):
            if set(facts.integers(node.inputs[at], node.graph) or ()) == {_NEUTRAL[kind]}:
                return node.inputs[1 - at]
        return None
    if kind == "Slice":
        # A negative step keeps the shape too, but reverses the axis.
        is_copy = slices_forward(facts, node)
    elif kind == "Pad":
        # Pads of 1 and -1 keep the shape too, but shift the elements.
        pads = node.attributes.get_ints("pads") or facts.integers(operand(node, 1), node.graph)
        is_copy = pads is not None and facts.proves(node.graph, all_of(*[eq(pad, 0) for pad in pads]))
    else:
        is_copy = kind in ("Cast", "CastLike", "Expand", "Split", "Tile") or (kind, len(node.inputs)) == ("Concat", 1)
    return node.inputs[0] if is_copy else None


def _chosen(facts: Facts, node: ir.Node) -> ir.Value | None:
    test, if_true, if_false = node.inputs
    low, high = span_of(facts.tensor(test, node.graph))[:2]
    if if_true is if_false or (low is not None and facts.proves(node.graph, ge(low, 1))):
        return if_true
    return if_false if high is not None and facts.proves(node.graph, le(high, 0)) else None
