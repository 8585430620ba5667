"""Numpy broadcasting. The result is not the maximum, which is wrong for sizes 0 and 1."""

from __future__ import annotations

from symshape.expr import Dim, Expr, Max, Select, Symbol, any_of, eq, maximum, select
from symshape.ir import Shape
from symshape.shapes.context import Context

_WHY = "dims that broadcast must be equal, or one of them 1"
_MOST_REASONED = 4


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
    if a == 1:
        return b
    parts_a, parts_b = _broadcast_from(op, a), _broadcast_from(op, b)
    if len(parts_a | parts_b) > 2 and (parts_a <= parts_b or parts_b <= parts_a):
        return b if parts_a <= parts_b else a
    for dim, target in ((a, b), (b, a)):
        # A chain of many broadcasts is too costly to reason through, but a number is still worth trying.
        if (len(parts_a | parts_b) <= _MOST_REASONED or isinstance(target, int)) and _one_implies_one(op, target, dim):
            return _stretch(op, dim, target)
    op.require(any_of(eq(a, b), eq(a, 1), eq(b, 1)), _WHY)
    are_filled = op.scope.at_least(a, 1) and op.scope.at_least(b, 1)
    if len(parts_a | parts_b) > 2:
        # Nested conditionals would double the cases to try with each size that joins.
        why = "the size that several others broadcast to"
        return op.define(select(eq(a, 1), b, a), int(are_filled), maximum(*parts_a, *parts_b), why)
    return maximum(a, b) if are_filled else select(eq(a, 1), b, a)


def _broadcast_from(op: Context, dim: Dim) -> set[Dim]:
    """Sizes that are all 1 if `dim` is, found by unfolding what `broadcast_dim` builds."""
    parts: set[Dim] = set()
    pending = [dim]
    while pending:
        dim = pending.pop()
        atom = dim.atom if isinstance(dim, Expr) else None
        if isinstance(atom, Symbol) and atom.definition is not None:
            pending.append(atom.definition)
        elif isinstance(atom, Select) and atom.condition is eq(atom.otherwise, 1):
            pending += (atom.then, atom.otherwise)
        elif isinstance(atom, Max) and all(isinstance(arg, Expr) and op.scope.at_least(arg, 1) for arg in atom.args):
            pending += atom.args
        else:
            parts.add(dim)
    return parts


def _stretch(op: Context, dim: Dim, target: Dim) -> Dim:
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
