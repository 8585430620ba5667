"""Other ways to spell the operands of Reshape, Expand and Slice, which have more numbers and fewer formulas."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import onnx_ir as ir

from symshape.expr import Dim, all_of, ge, le
from symshape.ir import Shape
from symshape.rewrite.facts import Facts
from symshape.rewrite.graphs import Editor, operand, standard_type

_END = 2**63 - 1
_RESPELLED = ("Reshape", "Expand", "Slice")


class Spelling(NamedTuple):
    """The int64 elements of one operand, with which the node gives what it gave."""

    position: int
    elements: Shape
    allowzero: bool = False

    def apply(self, editor: Editor, node: ir.Node, value: ir.Value) -> None:
        editor.set_operand(node, self.position, value)
        node.attributes.pop("allowzero", None)
        if self.allowzero:
            node.attributes["allowzero"] = ir.AttrInt64("allowzero", 1)


def use_constant_operands(editor: Editor, facts: Facts) -> None:
    for node in editor.nodes(*_RESPELLED):
        for spelling in list(spellings(editor, facts, node)):
            is_constant = all(isinstance(each, int) for each in spelling.elements)
            if is_constant and _varies(facts, node.inputs[spelling.position]):
                spelling.apply(editor, node, editor.vector(node.graph, spelling.elements))


def spellings(editor: Editor, facts: Facts, node: ir.Node) -> Iterator[Spelling]:
    """There are none if the operands are constants already."""
    if standard_type(node) not in _RESPELLED or facts.runtime_differs(node):
        return
    if not any(_varies(facts, value) for value in node.inputs[1:3]):
        return
    before, after = facts.dims(node.inputs[0], node.graph), facts.dims(node.outputs[0])
    if before is None or after is None:
        return
    if node.op_type == "Slice":
        yield from _slice_ends(facts, node, before)
    elif node.op_type == "Expand":
        aligned = (1,) * (len(after) - len(before)) + before
        yield Spelling(1, tuple([1 if old == new else new for old, new in zip(aligned, after)]))
        yield Spelling(1, after)
    else:
        yield from reshape_targets(facts, node, before, after)
        if editor.opset >= 14:
            yield Spelling(1, after, allowzero=True)


def _varies(facts: Facts, value: ir.Value | None) -> bool:
    return value is not None and not facts.is_constant(value)


def reshape_targets(facts: Facts, node: ir.Node, before: Shape, after: Shape) -> Iterator[Spelling]:
    """0 copies the input's dim, so no other entry may be 0. -1 fails beside a 0, so then no other dim may be."""
    positive = [facts.proves(node.graph, ge(dim, 1)) for dim in after]
    copied = [axis < len(before) and before[axis] == dim for axis, dim in enumerate(after)]
    with_zeros = [0 if same and not (isinstance(d, int) and d) else d for d, same in zip(after, copied)]
    if all(is_positive or same for is_positive, same in zip(positive, copied)):
        yield Spelling(1, tuple(with_zeros))
        yield Spelling(1, after)  # A copied dim that is 0 is copied all the same.
    for axis, dim in enumerate(with_zeros):
        if not isinstance(dim, int) and all(positive[:axis] + positive[axis + 1 :]):
            yield Spelling(1, (*with_zeros[:axis], -1, *with_zeros[axis + 1 :]))


def slices_forward(facts: Facts, node: ir.Node) -> bool:
    steps = () if (given := operand(node, 4)) is None else facts.integers(given, node.graph)
    return steps is not None and facts.proves(node.graph, all_of(*[ge(step, 1) for step in steps]))


def _slice_ends(facts: Facts, node: ir.Node, before: Shape) -> Iterator[Spelling]:
    graph, (starts, ends) = node.graph, (facts.integers(operand(node, at), node.graph) for at in (1, 2))
    if starts is None or ends is None or facts.tensor(node.inputs[1]).dtype != "int64" or graph is None:
        return
    axes = range(len(starts)) if operand(node, 3) is None else facts.integers(node.inputs[3], graph)
    if axes is None or not slices_forward(facts, node):
        return
    lengths = [before[axis] for axis in axes if isinstance(axis, int)]

    def as_number(index: Dim, length: Dim) -> Dim:
        """An index counts from the front if it is not negative and else from the end, and is clamped to the axis."""
        if isinstance(index, int):
            return index
        if facts.proves(graph, ge(index, length)):
            return _END
        from_end, from_front = (facts.simplify(graph, index + sign * length) for sign in (-1, 1))
        if isinstance(from_end, int) and from_end < 0 and facts.proves(graph, ge(index, 0)):
            return from_end
        if isinstance(from_front, int) and facts.proves(graph, le(index, -1)):
            return max(from_front, 0)
        return index

    for position, indices in ((1, starts), (2, ends)) if len(lengths) == len(starts) == len(ends) else ():
        yield Spelling(position, tuple(map(as_number, indices, lengths)))
