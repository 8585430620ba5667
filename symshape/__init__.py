"""Bounded symbolic shapes and memory plans for ONNX, torch.export, OpenVINO and MindIR models.

The names below, and those of the modules `rules`, `testing`, `passes` and `executorch`, are public. Every other
module is private. They load on first use, so importing the package costs nothing.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from symshape.errors import LoadError, ShapeError, SymshapeError

if TYPE_CHECKING:
    from symshape.analysis import Analysis
    from symshape.api import infer, make_static, simplify
    from symshape.builder import GraphBuilder, GraphValue
    from symshape.check.results import Check
    from symshape.env import ShapeEnv
    from symshape.info import Claim, Note, SymbolInfo, ValueInfo
    from symshape.memory.plan import Plan
    from symshape.rules import rule

__version__ = "0.1.0"
__all__ = [
    "Analysis", "Check", "Claim", "GraphBuilder", "GraphValue", "LoadError", "Note", "Plan", "ShapeEnv", "ShapeError",
    "SymbolInfo", "SymshapeError", "ValueInfo", "infer", "make_static", "rule", "simplify",
]  # fmt: skip

_HOMES = {
    "Analysis": "analysis",
    "GraphBuilder": "builder",
    "GraphValue": "builder",
    "ShapeEnv": "env",
    "infer": "api",
    "simplify": "api",
    "make_static": "api",
    "rule": "rules",
    "Check": "check.results",
    "Plan": "memory.plan",
    **dict.fromkeys(("Claim", "Note", "SymbolInfo", "ValueInfo"), "info"),
}


def __getattr__(name: str) -> Any:
    if name in ("executorch", "passes", "rules", "testing"):
        return import_module(f"symshape.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'symshape' has no attribute {name!r}")
    globals()[name] = found = getattr(import_module(f"symshape.{_HOMES[name]}"), name)
    return found


def __dir__() -> list[str]:
    return list(__all__)
