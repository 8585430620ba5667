"""Loops over lists, such as TorchScript writes for `repeat_interleave`, rewritten to use tensors.

A sequence whose length data decides cannot be taken apart. But one that only holds the rows of a tensor, or only
collects the parts of one, is not needed at all.
"""

from __future__ import annotations

from typing import Any

import onnx_ir as ir

from symshape.frontends.onnx.tensors import DTYPE_CODES
from symshape.rewrite.facts import Facts
from symshape.rewrite.graphs import Editor, array_of, operand, standard_type
from symshape.rewrite.static.emitter import replaced
from symshape.rewrite.static.loops import MOST_UNROLLED


def gather_rows(editor: Editor, facts: Facts) -> bool:
    """An item of a tensor that was split into single rows is a Gather. Gives whether there was one."""
    found = False
    for node in list(editor.nodes("SequenceAt")):
        split = _made_by(operand(node, 0), "SplitToSequence")
        # onnxruntime's Gather loses the strings of a row.
        if split is None or facts.tensor(split.inputs[0]).dtype == "string":
            continue
        sizes, keeps_axis = operand(split, 1), split.attributes.get_int("keepdims", 1)
        if sizes is not None and not (keeps_axis and _is_all_ones(sizes, facts)):
            continue
        index = editor.insert(node, "Reshape", [node.inputs[1], editor.vector(node.graph, [1] if keeps_axis else [])])
        axis = split.attributes.get_int("axis", 0)
        editor.replace(node.outputs[0], editor.insert(node, "Gather", [split.inputs[0], index], axis=axis))
        found = True
    return found


def concatenate_in_loops(editor: Editor, facts: Facts) -> bool:
    """A Loop that appends to an empty sequence, only for it to be joined, carries the joined tensor in its place."""
    joins = list(editor.nodes("ConcatFromSequence"))
    return any([_concatenate_in_loop(editor, facts, join) for join in joins])  # noqa: C419  (each must be rewritten)


def _concatenate_in_loop(editor: Editor, facts: Facts, join: ir.Node) -> bool:
    result: Any = join.inputs[0]
    loop = _made_by(result, "Loop")
    if loop is None or not _is_used_once(result) or not _made_by(operand(loop, result.index() + 2), "SequenceEmpty"):
        return False
    body: Any = loop.attributes["body"].value
    at = result.index()
    before: Any = body.inputs[at + 2]
    after = body.outputs[at + 1]
    append = _made_by(after, "SequenceInsert")
    if append is None or append.inputs[0] != before or operand(append, 2) is not None:
        return False
    if not (_is_used_once(before) and _is_used_once(after)) or _has_constant_trips(loop, facts):
        return False
    part, is_stack = append.inputs[1], join.attributes.get_int("new_axis", 0)
    x: Any = facts.tensor(part, body)
    if x.dims is None or not (x.dims or is_stack) or x.dtype in (None, "string"):
        return False
    axis = join.attributes["axis"].value % (len(x.dims) + is_stack)
    dims = (*x.dims[:axis], 1, *x.dims[axis:]) if is_stack else x.dims
    if not all(isinstance(dim, int) and dim > 0 for dim in replaced(dims, axis)):
        return False
    if is_stack:
        part = editor.insert(append, "Reshape", [part, editor.vector(body, dims)])
    body.outputs[at + 1] = joined = editor.insert(append, "Concat", [before, part], axis=axis)
    editor.remove(append)
    empty = array_of([], replaced(dims, axis, 0), x.dtype)
    editor.set_operand(loop, at + 2, editor.constant(editor.model.graph, empty))
    for value in (before, joined, result):
        value.type, value.shape = ir.TensorType(ir.DataType(DTYPE_CODES[x.dtype])), None
    editor.replace(join.outputs[0], result)
    return True


def _has_constant_trips(loop: ir.Node, facts: Facts) -> bool:
    """Such a loop is unrolled, which keeps the bound of each part."""
    body, condition = loop.attributes["body"].value, operand(loop, 1)
    trips = facts.integers(operand(loop, 0)) or (None,)
    never_breaks = body.outputs[0] is body.inputs[1] or facts.integers(body.outputs[0]) == (1,)
    starts = condition is None or facts.integers(condition) == (1,)
    return isinstance(trips[0], int) and trips[0] <= MOST_UNROLLED and starts and never_breaks


def _made_by(value: ir.Value | None, op_type: str) -> ir.Node | None:
    node = None if value is None else value.producer()
    return node if node is not None and standard_type(node) == op_type else None


def _is_used_once(value: ir.Value) -> bool:
    graph: Any = value.graph
    return len(value.uses()) + list(graph.outputs).count(value) == 1


def _is_all_ones(sizes: ir.Value, facts: Facts) -> bool:
    stored = None if facts.is_input(sizes) else sizes.const_value
    fill = _made_by(sizes, "ConstantOfShape")
    tensor = stored if fill is None else fill.attributes.get_tensor("value")
    return tensor is not None and not isinstance(tensor, ir.ExternalTensor) and bool((tensor.numpy() == 1).all())
