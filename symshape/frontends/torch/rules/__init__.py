"""The rules for ATen's operators, Python's on numbers, and the higher-order ones."""

from __future__ import annotations

from symshape.engine import Rule
from symshape.frontends.torch.aliasing import out_of_place
from symshape.frontends.torch.rules import (  # noqa: F401
    control,
    creation,
    elementwise,
    indexing,
    layers,
    layout,
    numbers,
    products,
    reductions,
    selection,
    signals,
    slicing,
    windows,
)
from symshape.frontends.torch.rules.table import ENTRIES, Entry
from symshape.ir import Operator

_DROPOUTS = ("dropout", "feature_dropout", "alpha_dropout", "feature_alpha_dropout")


def find(operator: Operator) -> Rule | None:
    if operator.domain == "higher_order":
        return control.RULES.find(operator) if operator.bodies else None
    entry = _entry(operator)
    return entry and entry.rule


def viewed_arguments(operator: Operator) -> list[str]:
    """The arguments whose memory the results may lie in."""
    if (entry := _entry(operator)) is None:
        return list(operator.attributes)
    return [name for name, value in operator.attributes.items() if not isinstance(value, str)][: entry.aliases]


def _entry(operator: Operator) -> Entry | None:
    if operator.domain != "aten":
        return ENTRIES.get(repr(operator))
    name, _, overload = operator.name.partition(".")
    plain = out_of_place(name) or name
    if plain in _DROPOUTS and operator.attributes.get("train") is False:
        return ENTRIES["aten.alias"]
    keys = [f"aten.{each}{suffix}" for each in (name, plain) for suffix in (f".{overload or 'default'}", "")]
    return next((ENTRIES[key] for key in keys if key in ENTRIES), None)
