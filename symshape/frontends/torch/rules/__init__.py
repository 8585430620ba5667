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
from symshape.frontends.torch.rules.table import ENTRIES, Entry, schema_for
from symshape.frontends.torch.schemas import without_out
from symshape.ir import Operator

_DROPOUTS = ("dropout", "feature_dropout", "alpha_dropout", "feature_alpha_dropout")


def find(operator: Operator) -> Rule | None:
    if operator.domain == "higher_order":
        return control.RULES.find(operator) if operator.bodies else None
    entry = entry_for(operator)
    return entry and entry.rule


def viewed_arguments(operator: Operator) -> list[str]:
    """The arguments whose memory the results may lie in."""
    schema = schema_for(operator)
    return [*(schema.viewed if schema else ()), *passed_arguments(operator)]


def passed_arguments(operator: Operator) -> list[str]:
    """The arguments that may come back as they are, or as views that the schema does not declare."""
    if (entry := entry_for(operator)) is None:
        return list(operator.attributes)
    return [name for name, value in operator.attributes.items() if not isinstance(value, str)][: entry.aliases]


def entry_for(operator: Operator) -> Entry | None:
    if operator.domain != "aten":
        return ENTRIES.get(repr(operator))
    if (schema := schema_for(operator)) is None:
        return None
    if not schema.outs:
        is_idle = operator.attributes.get("train") is False and operator.name.rstrip("_") in _DROPOUTS
        return ENTRIES["aten.positive"] if is_idle else _named(operator.name)
    plain = without_out(operator.name) if schema.returned == schema.outs else None
    entry = _named(plain) if plain else None
    return entry and Entry(entry.rule._replace(view=False), entry.function, aliases=False)


def _named(full_name: str) -> Entry | None:
    name, _, overload = full_name.partition(".")
    names = (name, out_of_place(name) or name)
    keys = [f"aten.{each}{suffix}" for each in names for suffix in (f".{overload or 'default'}", "")]
    return next((ENTRIES[key] for key in keys if key in ENTRIES), None)
