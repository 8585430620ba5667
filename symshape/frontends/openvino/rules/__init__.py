"""The rules for OpenVINO's operators."""

from __future__ import annotations

from importlib import import_module

from symshape.frontends.openvino.rules.table import RULES

for _module in ("control", "creation", "elementwise", "indexing", "layers", "layout", "reductions", "resize",
                "selection", "signals", "slices", "windows"):  # fmt: skip
    import_module(f"{__name__}.{_module}")

find = RULES.find
