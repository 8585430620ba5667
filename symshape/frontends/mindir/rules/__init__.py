"""The rules for MindSpore's primitives."""

from importlib import import_module
from pkgutil import iter_modules

from symshape.frontends.mindir.rules.table import RULES, adapt

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

find = RULES.find

__all__ = ["RULES", "adapt", "find"]
