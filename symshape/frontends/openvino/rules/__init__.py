"""The rules for OpenVINO's operators."""

from __future__ import annotations

from importlib import import_module
from pkgutil import iter_modules

from symshape.frontends.openvino.rules.table import RULES
from symshape.ir import Operator, Rule

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

_SPELLINGS = {name.lower(): name for _, name in RULES.rules}


def find(operator: Operator) -> Rule | None:
    rule = RULES.find(operator)
    if rule and rule.elementwise and operator.attributes.get("auto_broadcast") == "pdpd":
        # This mode does not line the operands up as numpy does.
        return rule._replace(elementwise=False, elementwise_in_first=operator.name != "Select")
    return rule


def spelling(kind: str) -> str:
    """The name that the rule of a standard layer goes by. OpenVINO reads a type in any case."""
    return kind if ("", kind) in RULES.rules else _SPELLINGS.get(kind.lower(), kind)
