"""The rules for ATen's operators, Python's on numbers, and the higher-order ones."""

from __future__ import annotations

from importlib import import_module
from pkgutil import iter_modules

from symshape.engine import Rule
from symshape.frontends.torch.rules.table import RULES
from symshape.frontends.torch.schemas import out_of_place, schema_for, without_out
from symshape.ir import Operator

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

_DROPOUTS = ("dropout", "feature_dropout", "alpha_dropout", "feature_alpha_dropout")


def find(operator: Operator) -> Rule | None:
    if operator.domain != "aten":
        return RULES.find(operator) if operator.bodies or operator.domain != "higher_order" else None
    if (schema := schema_for(operator)) is None:
        return None
    if not schema.outs:
        is_idle = operator.attributes.get("train") is False and operator.name.rstrip("_") in _DROPOUTS
        return _named("positive" if is_idle else operator.name)
    plain = without_out(operator.name) if schema.returned == schema.outs else None
    rule = _named(plain) if plain else None
    return rule and rule._replace(view=False, aliases=False)


def _named(full_name: str) -> Rule | None:
    name, _, overload = full_name.partition(".")
    names = (name, out_of_place(name) or name)
    keys = [("aten", each + suffix) for each in names for suffix in (f".{overload or 'default'}", "")]
    return next((RULES.rules[key][0] for key in keys if key in RULES.rules), None)
