"""Going from a tensor to its last view in one step, where exporters take several."""

from __future__ import annotations

import onnx_ir as ir

from symshape.ir import Shape
from symshape.rewrite.facts import Facts
from symshape.rewrite.graphs import Editor, standard_type
from symshape.rewrite.operands import reshape_targets

_LONGEST_CHAIN = 8


def shorten_view_chains(editor: Editor, facts: Facts) -> None:
    for node in editor.nodes() if editor.opset >= 7 else ():
        chain, last = list[ir.Value](), node
        while len(chain) < _LONGEST_CHAIN and _is_view(facts, last) and (source := last.inputs[0]) is not None:
            chain.append(source)
            last = source.producer()  # type: ignore[assignment]
        for source in reversed(chain[1:]):
            if _view_directly(editor, facts, node, source):
                break


def _is_view(facts: Facts, node: ir.Node | None) -> bool:
    rule = facts.rule(node) if node and standard_type(node) not in ("", "Identity") else None
    return rule is not None and rule.view


def _view_directly(editor: Editor, facts: Facts, node: ir.Node, source: ir.Value) -> bool:
    """Make the node an Unsqueeze or a Reshape of `source`, if numbers alone can say which."""
    before, after = facts.dims(source, node.graph), facts.dims(node.outputs[0])
    if before is None or after is None:
        return False
    if before == after:
        editor.replace(node.outputs[0], source)
        return True
    axes = _inserted_axes(before, after)
    targets = (each.elements for each in reshape_targets(facts, node, before, after))
    numbers: Shape | None = axes or next((each for each in targets if all(isinstance(dim, int) for dim in each)), None)
    if numbers is None:
        return False
    node.op_type = "Unsqueeze" if axes else "Reshape"
    node.attributes.clear()
    if axes and editor.opset < 13:
        editor.set_operands(node, [source])
        node.attributes["axes"] = ir.AttrInt64s("axes", axes)
    else:
        editor.set_operands(node, [source, editor.vector(node.graph, numbers)])
    return True


def _inserted_axes(before: Shape, after: Shape) -> tuple[int, ...]:
    """Where `after` has a 1 that `before` lacks; nothing if they differ otherwise."""
    axes, remaining = [], list(before)
    for axis, dim in enumerate(after):
        if remaining and remaining[0] == dim:
            del remaining[0]
        elif dim == 1:
            axes.append(axis)
        else:
            return ()
    return () if remaining else tuple(axes)
