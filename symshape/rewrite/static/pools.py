"""Pools whose shape would depend on who reads the model.

With `ceil_mode`, runtimes drop a last window that starts beyond the input. Before opset 22 ONNX's shape inference
counts it, so a compiler that relies on that inference would see other shapes than the static model declares.
"""

from __future__ import annotations

from typing import Any

import onnx_ir as ir

from symshape.expr import symbols_of
from symshape.rewrite.facts import Facts
from symshape.rewrite.graphs import Editor, is_read


def remove_dropped_windows(editor: Editor, facts: Facts) -> None:
    for node in list(editor.nodes("MaxPool", "AveragePool", "LpPool")):
        if node.attributes.get_int("ceil_mode") == 1:
            before, after = facts.dims(node.inputs[0]), facts.dims(node.outputs[0])
            if before is not None and after is not None and not symbols_of(*before, *after):
                _end_at_last_window(editor, node, before[2:], after[2:])


def _end_at_last_window(editor: Editor, node: ir.Node, lengths: Any, windows: Any) -> None:
    count, attributes = len(lengths), node.attributes
    kernel, pads = attributes["kernel_shape"].as_ints(), list(attributes.get_ints("pads", [0] * 2 * count))
    strides, dilations = (attributes.get_ints(name, [1] * count) for name in ("strides", "dilations"))
    # How far each axis and its pads go on after the last window. It is negative where `ceil_mode` adds a window.
    spare = [
        length + pads[at] + pads[count + at] - (windows[at] - 1) * strides[at] - (kernel[at] - 1) * dilations[at] - 1
        for at, length in enumerate(lengths)
    ]
    # Under SAME a window is dropped only where the pads would be negative, and runtimes differ on what that means.
    if max(spare) <= 0 or "SAME" in attributes.get_string("auto_pad", ""):
        return
    if min(spare) >= 0:
        del attributes["ceil_mode"]
        return
    # Another axis needs `ceil_mode`, so what no window reads is cut off: first the pad, and then the input.
    ends = [length - max(spare[at] - pads[count + at], 0) for at, length in enumerate(lengths)]
    if ends != list(lengths):
        if any(map(is_read, node.outputs[1:])):
            return  # MaxPool's indices count the elements of the whole input.
        lists = [editor.vector(node.graph, each) for each in ([0] * count, ends, range(2, count + 2))]
        editor.set_operand(node, 0, editor.insert(node, "Slice", [node.inputs[0], *lists]))
    if any(pads):
        pads[count:] = [max(pad - max(extra, 0), 0) for pad, extra in zip(pads[count:], spare)]
        attributes["pads"] = ir.AttrInt64s("pads", pads)
