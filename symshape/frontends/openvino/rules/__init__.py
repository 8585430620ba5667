"""The rules for OpenVINO's operators."""

from __future__ import annotations

from importlib import import_module

from symshape.frontends.openvino.rules.table import RULES

for _module in ("control", "creation", "elementwise", "indexing", "layers", "layout", "reductions", "resize",
                "selection", "signals", "slices", "windows"):  # fmt: skip
    import_module(f"{__name__}.{_module}")

find = RULES.find
_SPELLINGS = {name.lower(): name for _, name in RULES.rules}


def spelling(kind: str) -> str:
    """The name that the rule of a standard layer goes by. OpenVINO reads a type in any case."""
    return kind if ("", kind) in RULES.rules else _SPELLINGS.get(kind.lower(), kind)
