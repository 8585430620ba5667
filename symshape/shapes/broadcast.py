"""Numpy broadcasting. The result is not the maximum, which is wrong for sizes 0 and 1."""

from __future__ import annotations

from symshape.expr import Dim, any_of, eq, maximum, select
from symshape.ir import Shape
from symshape.shapes.context import Context

_WHY = "dims that broadcast must be equal, or one of them 1"


def broadcast(op: Context, *shapes: Shape) -> Shape:
    result = shapes[0]
    for shape in shapes[1:]:
        if shape and shape != result:
            extra = len(result) - len(shape)
            pairs = zip((1,) * -extra + result, (1,) * extra + shape)
            result = tuple([a if b == 1 or a == b else b if a == 1 else broadcast_dim(op, a, b) for a, b in pairs])
    return result


def broadcast_to(op: Context, shape: Shape, target: Shape) -> Shape:
    """One-way broadcasting: only `shape` may stretch."""
    if len(shape) > len(target):
        op.fail(f"rank {len(shape)} cannot broadcast to rank {len(target)}")
    for dim, wanted in zip(reversed(shape), reversed(target)):
        if dim != 1 and dim != wanted:
            _stretch(op, dim, wanted)
    return target


def broadcast_dim(op: Context, a: Dim, b: Dim) -> Dim:
    a, b = op.simplify(a), op.simplify(b)
    if b == 1 or a == b:
        return a
    if a == 1 or _one_implies_one(op, b, a):
        return _stretch(op, a, b)
    if _one_implies_one(op, a, b):
        return _stretch(op, b, a)
    op.require(any_of(eq(a, b), eq(a, 1), eq(b, 1)), _WHY)
    if op.scope.at_least(a, 1) and op.scope.at_least(b, 1):
        return maximum(a, b)
    return select(eq(a, 1), b, a)


def _stretch(op: Context, dim: Dim, target: Dim) -> Dim:
    if dim == 1:
        return target
    if _one_implies_one(op, dim, target):
        return op.require_equal(target, dim, _WHY)
    op.require(any_of(eq(dim, target), eq(dim, 1)), _WHY)
    return target


def _one_implies_one(op: Context, a: Dim, b: Dim) -> bool:
    is_one = op.scope.simplify_condition(eq(a, 1))
    if is_one is False:
        return True
    if op.decide(eq(b, 1)) is False:
        return False
    case = op.scope.supposing(is_one)
    return not case.feasible or case.equal(b, 1)
