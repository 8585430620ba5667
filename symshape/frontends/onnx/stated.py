"""The conditions that a rewritten model rests on, as its metadata stores them. The format is a promise."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from symshape.errors import LoadError, SymshapeError
from symshape.expr import parse
from symshape.expr.parser import Anchor
from symshape.ir import Stated

if TYPE_CHECKING:
    from onnx import ModelProto

CONDITIONS_KEY = "symshape.conditions"
FORMAT = 1


def to_metadata(conditions: Iterable[Stated]) -> str:
    entries = [
        {
            "condition": formula.text,
            "reason": reason,
            "bounds": learn,
            "symbols": {
                a.name: {"value": a.value, "element" if a.is_element else "axis": a.at} for a in formula.anchors
            },
        }
        for formula, reason, learn in conditions
    ]
    return json.dumps({"format": FORMAT, "conditions": entries})


def from_metadata(model: ModelProto) -> tuple[Stated, ...]:
    text = next((entry.value for entry in model.metadata_props if entry.key == CONDITIONS_KEY), None)
    if text is None:
        return ()
    try:
        document = json.loads(text)
        if document["format"] != FORMAT:
            raise SymshapeError(f"it is of format {document['format']!r}; a later symshape may read it")
        return tuple(map(_stated, document["conditions"]))
    except (SymshapeError, ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise LoadError(f"cannot read the model's metadata {CONDITIONS_KEY!r}: {error}") from None


def _stated(entry: dict[str, Any]) -> Stated:
    formula = parse(str(entry["condition"]))
    if not formula.is_condition:
        raise SymshapeError(f"{formula.text!r} is not a condition")
    anchors = [
        Anchor(name, str(where["value"]), int(where.get("element", where.get("axis"))), "element" in where)
        for name, where in entry["symbols"].items()
    ]
    return Stated(formula._replace(anchors=tuple(anchors)), str(entry["reason"]) or "no reason", bool(entry["bounds"]))
