"""Sequences and optionals."""

from __future__ import annotations

from symshape.engine import Op
from symshape.engine.forward import run_graph
from symshape.engine.loops import Step, loop
from symshape.engine.nesting import open_frame
from symshape.expr import Dim, eq, ge, select
from symshape.frontends.onnx.rules.table import dtype_of, rule
from symshape.ir import UNKNOWN, Axis, Declared, Graph, NotKnown, Optional, Sequence, Tensor, Value
from symshape.shapes import creation, sequences, slicing
from symshape.shapes.masks import Source
from symshape.shapes.sequences import as_sequence

_MOST_MAPPED_APART = 8
_KEEPDIMS_WITH_SIZE = "given a size, the spec ignores keepdims=0, but onnxruntime drops the axis"


@rule("SequenceEmpty")
def sequence_empty(op: Op, *, dtype: int = 1) -> Sequence:
    return sequences.of_items(op, (), dtype_of(op, dtype))


@rule("SequenceConstruct")
def sequence_construct(op: Op, first: Tensor, *others: Tensor) -> Sequence:
    return sequences.of_items(op, (first, *others))


@rule("SequenceInsert")
def sequence_insert(op: Op, sequence: Value, item: Tensor, position: Tensor | None = None) -> Sequence:
    return sequences.insert(op, as_sequence(sequence), item, None if position is None else op.scalar(position))


@rule("SequenceErase")
def sequence_erase(op: Op, sequence: Value, position: Tensor | None = None) -> Sequence:
    return sequences.erase(op, as_sequence(sequence), -1 if position is None else op.scalar(position))


@rule("SequenceAt")
def sequence_at(op: Op, sequence: Value, position: Tensor) -> Tensor:
    if position.data is None:
        return sequences.any_item(op, as_sequence(sequence))
    return sequences.item_at(op, as_sequence(sequence), op.scalar(position), Source(op.frame, op.node.inputs[0]))


@rule("SequenceLength")
def sequence_length(op: Op, sequence: Value) -> Tensor:
    return creation.scalar(sequence.length if isinstance(sequence, Sequence) else None)


@rule("ConcatFromSequence")
def concat_from_sequence(op: Op, sequence: Value, *, axis: int, new_axis: int = 0) -> Tensor:
    return sequences.concatenate(op, as_sequence(sequence), axis, stack=bool(new_axis))


@rule("SplitToSequence")
def split_to_sequence(op: Op, x: Tensor, sizes: Tensor | None = None, *, axis: int = 0, keepdims: int = 1) -> Sequence:
    axis = op.axis(axis, x.rank)
    if sizes is None:
        return sequences.chunks(op, x, axis, 1, keepdims=bool(keepdims))
    if sizes.rank == 0:
        size = op.scalar(sizes)
        if not keepdims and not op.proves(ge(size, 2)) and op.follows_runtime(_KEEPDIMS_WITH_SIZE):
            return sequences.chunks(op, x, axis, 1, keepdims=False)
        return sequences.chunks(op, x, axis, size)
    if sizes.data and None not in sizes.data:
        return sequences.of_items(op, slicing.split(op, x, op.ints(sizes), axis), x.dtype)
    axes = tuple(Axis(0, dim, dim) if at == axis else Axis(dim, dim) for at, dim in enumerate(x.shape))
    # Given no sizes at all, onnxruntime cuts pieces of 1.
    return Sequence(x.dtype, op.simplify(select(eq(sizes.size, 0), x.shape[axis], sizes.size)), axes)


@rule("SequenceMap")
def sequence_map(op: Op, first: Value, *others: Value, body: Graph) -> list[Sequence]:
    length = as_sequence(first).length
    for other in others:
        if isinstance(other, Sequence):
            length = op.require_equal(length, other.length, "the sequences must be equally long")
        elif other == UNKNOWN:
            raise NotKnown

    def iterate(inner: Op, number: Dim, _: list[Value]) -> Step:
        items = [
            sequences.numbered(inner, each, sequences.any_item(inner, each), number, None)
            if isinstance(each, Sequence)
            else each
            for each in (first, *others)
        ]
        return Step(True, (), run_graph(inner.frame, items))

    mapped = loop(op, "body", length, True, (), iterate).emitted or [Sequence(None, 0, None, ())] * op.outputs
    if all(axis.uniform for each in mapped for axis in each.axes or ()):
        return mapped
    results = _item_by_item(op, body, (first, *others), length)
    return [sequences.of_items(op, column) for column in zip(*results)] if results else mapped


def _item_by_item(op: Op, body: Graph, operands: tuple[Value, ...], length: Dim) -> list[list[Tensor]] | None:
    """What the body gives for each item, from passes that are thrown away; None if that is no formula."""
    if not isinstance(length, int) or length > _MOST_MAPPED_APART:
        return None
    columns = [each.items if isinstance(each, Sequence) else (each,) * length for each in operands]
    results = []
    for items in zip(*[column or () for column in columns]):
        frame = open_frame(op, body, "body", True)
        try:
            given = run_graph(frame, items)
        finally:
            frame.discard()
        shapes = [x for x in given if isinstance(x, Tensor) and x.dims is not None and not frame.has_locals(*x.dims)]
        if len(shapes) < len(given) or any(claim.kind == "assumption" for claim in frame.claims):
            return None
        results.append([Tensor(x.dtype, x.dims) for x in shapes])
    return results


@rule("Optional")
def optional(op: Op, value: Value | None = None, *, type: Declared | None = None) -> Optional:
    if value is not None:
        return Optional(value, True)
    return Optional(Tensor(type.dtype, None) if type and type.kind == "tensor" else UNKNOWN, False)


@rule("OptionalHasElement")
def optional_has_element(op: Op, value: Value | None = None) -> Tensor:
    present = value.present if isinstance(value, Optional) else None if value == UNKNOWN else value is not None
    return creation.scalar(None if present is None else int(present), "bool")


@rule("OptionalGetElement", carries="first")
def optional_get_element(op: Op, value: Value) -> Value:
    if isinstance(value, Optional) and value.present is False:
        op.fail("the optional is empty")
    return value.value if isinstance(value, Optional) else value
