"""ExecuTorch's Edge dialect, read as the ATen and Python calls that it stands for. ExecuTorch is not imported."""

from __future__ import annotations

import builtins
import math
import operator
from collections.abc import Iterator
from typing import Any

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


def readers(node: Any, count: int) -> dict[int, Any]:
    """For each of a node's `count` results, the first getitem node that reads it."""
    found = sorted(user for user in node.users if user.target is operator.getitem)
    return {user.args[1] % count: user for user in reversed(found)}


def input_sizes(module: Any) -> Iterator[tuple[str, int | None, Any]]:
    """Each SymInt among the inputs and their dims: the input, the axis (None for a number), and torch's `SymNode`."""
    for node in module.graph.nodes:
        value: Any = node.meta.get("val") if node.op == "placeholder" else None
        for axis, size in enumerate(value.shape) if torch.is_tensor(value) else [(None, value)]:
            if isinstance(size, torch.SymInt):
                yield node.name, axis, size.node


def shape_env(module: Any) -> Any:
    """None if no input is dynamic."""
    return next((size.shape_env for _, _, size in input_sizes(module)), None)


def fixed_dims(module: Any) -> Iterator[str]:
    """Each dim that was exported as dynamic, and that lowering has fixed, with its size."""
    for name, axis, size in input_sizes(module):
        if axis is not None and size.expr.is_Integer:
            yield f"axis {axis} of {name!r} at {size.expr}"


def declared_ranges(module: Any) -> dict[Any, tuple[Any, Any]]:
    """The range that the user declared for each dynamic input size, by torch's formula for it.

    Lowering narrows the ranges that torch reports: a minimum of 1 becomes 2, and choosing a kernel adds guards such
    as `4*H*W <= 20480`. The runtime heeds neither. Where the user's own range is lost, torch's maximum is taken.
    """
    if (env := shape_env(module)) is None:
        return {}
    dims = {size.expr for _, axis, size in input_sizes(module) if axis is not None}
    formulas = [size.expr for _, _, size in input_sizes(module) if not size.expr.is_Integer]
    ranges = {each: (0 if each in dims else None, env.bound_sympy(each).upper) for each in formulas}
    for tracked in env.tracked_fakes or ():
        constraints = getattr(tracked.symbolic_context, "constraint_sizes", None) or ()
        for size, constraint in zip(getattr(tracked.fake, "shape", ()), constraints):
            if hasattr(constraint, "vr") and isinstance(size, torch.SymInt) and size.node.expr in ranges:
                ranges[size.node.expr] = constraint.vr.lower, constraint.vr.upper
    return ranges
