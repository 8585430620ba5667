"""Makes sure that each unknown rank or dtype has a note, at the node where it first appears."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile

from symshape.engine.op import Op
from symshape.ir import Optional, Tensor, Value
from symshape.ir import Sequence as SequenceValue


def unknown_part(value: Value | None) -> str | None:
    """What is not known of the value: "rank" or "dtype". An empty optional or sequence has neither to know."""
    if isinstance(value, Tensor):
        return "rank" if value.dims is None and not value.cases else "dtype" if value.dtype is None else None
    if isinstance(value, Optional) and value.present is not False:
        return unknown_part(value.value)
    if isinstance(value, SequenceValue) and value.length != 0 and value.dtype != "map":
        return "rank" if value.axes is None and value.items is None else "dtype" if value.dtype is None else None
    return None


def note_unknown_results(op: Op, results: Sequence[Value]) -> None:
    """Add a note for an unknown result, unless an operand was unknown already or the rule has said why."""
    for name, value in zip(op.node.outputs, results):
        if type(value) is Tensor and value.dims is not None and value.dtype is not None:
            continue
        if name and (part := unknown_part(value)):
            if not any(unknown_part(op.frame.values[read]) for read in op.node.reads) and not _has_note(op):
                given = ", ".join(str(operand) for operand in op.operands if operand is not None) or "its attributes"
                op.note("not_inferred", f"the {part} of {name!r} does not follow from what is known of {given}")
            return


def _has_note(op: Op) -> bool:
    """Whether the node, or one in its bodies, has a note of something unknown."""
    notes = list(takewhile(lambda note: note.place and note.place.node is op.node, reversed(op.frame.notes)))
    notes += [note for body in op.frame.children_of(op.node) for frame in body.family() for note in frame.notes]
    return any(note.kind in ("unknown", "internal") for note in notes)
