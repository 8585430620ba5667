"""The rules for ONNX's operators. A domain's modules are imported when a model first uses the domain."""

from __future__ import annotations

from importlib import import_module

from symshape.engine import Rule
from symshape.frontends.onnx.rules.table import RULES
from symshape.ir import Operator

MODULES = {
    "": ("control", "creation", "elementwise", "indexing", "layers", "layout", "reductions", "selection", "sequences", "windows"),
    "symshape": ("founding",),
}  # fmt: skip
_loaded: set[str] = set()


def find(operator: Operator) -> Rule | None:
    if operator.domain not in _loaded:
        load(operator.domain)
    return RULES.find(operator)


def load(domain: str) -> None:
    for module in MODULES.get(domain, ()):
        import_module(f"{__name__}.{module}")
    if domain in MODULES:
        _loaded.add(domain)
