"""The rules for ONNX's operators. Importing them all would slow every start, so they load in groups, as needed."""

from __future__ import annotations

from functools import cache
from importlib import import_module

from symshape.engine import Rule
from symshape.frontends.onnx.rules.table import RULES
from symshape.ir import Operator

# For each domain its groups of modules, the most used first. A later group may add only older versions.
MODULES = {
    "": (
        ("control", "creation", "elementwise", "indexing", "layers", "layout",
         "reductions", "selection", "sequences", "windows"),
        ("sampling",), ("recurrent",), ("quantized",), ("signals",), ("attention",),
        ("images", "legacy", "matrices", "strings", "training"),
    ),
    "ai.onnx.ml": (("ml",),),
    "ai.onnx.preview": (("attention",),),
    "ai.onnx.preview.training": (("training",),),
    "com.microsoft": (
        ("microsoft.activations", "microsoft.attention", "microsoft.convolutions", "microsoft.products"),
        ("microsoft.generation", "microsoft.streams", "microsoft.tensors"),
    ),
    "com.microsoft.nchwc": (("microsoft.convolutions",),),
    "symshape": (("own_domain",),),
}  # fmt: skip


def find(operator: Operator) -> Rule | None:
    for group in MODULES.get(operator.domain, ()):
        _load(group)
        if (rule := RULES.find(operator)) is not None:
            return rule
    return None


def load(domain: str) -> None:
    """Put all of a domain's rules in `RULES`."""
    for group in MODULES.get(domain, ()):
        _load(group)


@cache
def _load(group: tuple[str, ...]) -> None:
    for module in group:
        import_module(f"{__name__}.{module}")
