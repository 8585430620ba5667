"""Assumes that sizes of two inputs are equal where the model evidently means them to be.

IR cannot say that `input_ids` and `attention_mask` have one batch size. Taken alone, each may be 1 and broadcast
against the other, and every later size turns into nested conditionals. So where an axis of a rank-2 integer input (ids,
masks, positions) meets a size of another input, we list the assumption that the two are equal.
"""

from __future__ import annotations

from symshape.engine import Op
from symshape.expr import Dim, Expr, Symbol, eq, total
from symshape.ir import Shape


def equate_broadcast(op: Op, a: Shape | None, b: Shape | None) -> None:
    """For dims that are about to broadcast. One of them may be a sum, such as a cache's length and the new tokens'."""
    for pair in zip(reversed(a), reversed(b)) if a and b and a != b else ():
        if (origins := _axes_to_equate(op, *pair)) and min(map(len, origins)) == 1:
            op.assume(eq(*pair), "these sizes of different inputs broadcast together; IR cannot say that they are one")


def equate_reshape(op: Op, old: Shape, entries: Shape) -> None:
    """An exporter that knew two inputs to share an axis may take its length from either."""
    for pair in zip(old, entries):
        if origins := _axes_to_equate(op, *pair):
            axes = [axis for side in origins for _, axis in side]
            if len(axes) != 2 or axes[0] != axes[1]:
                return
            op.assume(eq(*pair), "Reshape puts one input's size in the place of another's; IR cannot say they are one")
        if op.simplify(pair[0]) != op.simplify(pair[1]) and pair[1] != 0:
            return


def _axes_to_equate(op: Op, a: Dim, b: Dim) -> list[list[tuple[str, int]]] | None:
    """The input axes that each dim is the sum of, or None if the two dims should not be equated."""
    if not isinstance(a, Expr) or not isinstance(b, Expr) or a == b:
        return None
    sides = [_summed_axes(op, op.simplify(dim)) for dim in (a, b)]
    first, second = ({name for name, _ in side} for side in sides)
    if not first or not second or first & second:
        return None
    inputs = [op.frame.run.root.values[name] for name in first | second]
    return sides if any(x.dtype in ("bool", "int32", "int64") and x.rank == 2 for x in inputs) else None


def _summed_axes(op: Op, dim: Dim) -> list[tuple[str, int]]:
    symbols: frozenset[Symbol] = dim.symbols if isinstance(dim, Expr) else frozenset()
    origins = [op.frame.run.origins[symbol] for symbol in symbols]
    axes = [origin.input for origin in origins if origin.input and not origin.element]
    return axes if len(axes) == len(symbols) and dim == total([symbol.expr for symbol in symbols]) else []
