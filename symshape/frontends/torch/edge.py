"""ExecuTorch's Edge dialect, read as the ATen and Python calls that it stands for. ExecuTorch is not imported."""

from __future__ import annotations

import builtins
import math
import operator
from collections.abc import Iterator
from typing import Any

import sympy
import torch

_ATEN = torch.ops.aten
# These differ from ATen's only in taking an order of dims for a memory format, which no shape depends on.
_DIM_ORDER_OPERATORS = {
    "_to_dim_order_copy": _ATEN._to_copy.default,
    "_clone_dim_order": _ATEN.clone.default,
    "_empty_dim_order": _ATEN.empty.memory_format,
}


def plain_call(node: Any) -> tuple[Any, dict[str, Any]]:
    """A node's target and keyword arguments. Those of another dialect come back as they are."""
    target, keywords = node.target, dict(node.kwargs)
    module = getattr(target, "__module__", None) or ""
    if module == "executorch.exir.memory" and target.__name__ == "view":
        return _ATEN.view.default, keywords
    # An Edge or backend overload wraps the operator that it stands for.
    target = target._op if module.startswith("executorch.exir.dialects.") else target
    if not isinstance(target, torch._ops.OpOverload):
        return target, keywords
    namespace, _, name = target._schema.name.partition("::")
    if namespace == "dim_order_ops" and name in _DIM_ORDER_OPERATORS:
        keywords.pop("dim_order", None)
        if name == "_clone_dim_order":
            keywords.pop("non_blocking", None)
        return _DIM_ORDER_OPERATORS[name], keywords
    if namespace == "executorch_prim":
        home = torch if name.startswith("sym_") else builtins if name == "round" else operator
        return getattr(home, name, None) or getattr(math, name, target), keywords
    return target, keywords


def creation_of(tensor: Any) -> tuple[str, dict[str, Any]]:
    """A call that stands for a tensor which a body holds. Lowering leaves one for each number that was an operand."""
    arguments = {"size": tuple(tensor.shape), "dtype": tensor.dtype}
    if tensor.numel() == 1 and type(tensor) is torch.Tensor:
        return "aten.full", arguments | {"fill_value": tensor.item()}
    return "aten.empty.memory_format", arguments


def fixed_dims(module: Any) -> Iterator[str]:
    """Each dim that was exported as dynamic, and that lowering has fixed, with its size."""
    for node in module.graph.nodes:
        for axis, size in enumerate(getattr(node.meta.get("val"), "shape", ()) if node.op == "placeholder" else ()):
            if isinstance(size, torch.SymInt) and size.node.expr.is_Integer:
                yield f"axis {axis} of {node.name!r} at {size.node.expr}"


def input_sizes(module: Any) -> Iterator[Any]:
    """The SymInts among the inputs and their dims."""
    for node in module.graph.nodes:
        value = node.meta.get("val") if node.op == "placeholder" else None
        yield from (size for size in getattr(value, "shape", [value]) if isinstance(size, torch.SymInt))


def declared_ranges(module: Any) -> dict[Any, tuple[Any, Any]]:
    """The range that the user declared for each dynamic input size, by torch's formula for it.

    Lowering narrows the ranges that torch reports: a minimum of 1 becomes 2, and choosing a kernel adds guards such
    as `4*H*W <= 20480`. The runtime heeds neither. Where the user's own range is lost, torch's maximum is taken.
    """
    sizes = list(input_sizes(module))
    if not sizes:
        return {}
    env = sizes[0].node.shape_env
    dims = {size.node.expr for node in module.graph.nodes if node.op == "placeholder" for size in _dynamic_dims(node)}
    formulas = dict.fromkeys(size.node.expr for size in sizes)
    ranges = {each: (0 if each in dims else None, env.bound_sympy(each).upper) for each in formulas}
    for tracked in env.tracked_fakes or ():
        constraints = getattr(tracked.symbolic_context, "constraint_sizes", None) or ()
        for size, constraint in zip(getattr(tracked.fake, "shape", ()), constraints):
            if hasattr(constraint, "vr") and isinstance(size, torch.SymInt) and size.node.expr in ranges:
                ranges[size.node.expr] = constraint.vr.lower, constraint.vr.upper
    return {formula: ends for formula, ends in ranges.items() if not isinstance(formula, sympy.Integer)}


def _dynamic_dims(node: Any) -> list[Any]:
    return [size for size in getattr(node.meta.get("val"), "shape", ()) if isinstance(size, torch.SymInt)]
