"""Tensors whose elements follow from their positions, such as `j - i`, and the masks that test them.

Such a mask, a triangle or a band say, has a count that sizes alone decide.
"""

from __future__ import annotations

from itertools import pairwise

from symshape.expr import Dim, Expr, Extremum, FloorDiv, ge, maximum, minimum, product, size_of, total
from symshape.ir import Element, Shape, Span, Tensor, dtypes
from symshape.shapes import masks
from symshape.shapes.context import Context
from symshape.shapes.masks import Logic, Mask, Not, Positions, Ramp, Test
from symshape.shapes.overflow import has_elements


def positions_of(op: Context, x: Tensor, shape: Shape) -> Positions | None:
    """The elements of a tensor of whole numbers that is broadcast to `shape`."""
    if x.dims is None or not (x.dtype in dtypes.INTEGER_RANGES or isinstance(masks.known(x), Positions)):
        return None
    known, sizes = masks.known(x), [element for element in x.data or () if isinstance(element, int | Expr)]
    if sizes and len(sizes) == x.size and len(gaps := {b - a for a, b in pairwise(sizes)}) <= 1:
        known = Ramp(sizes[0], gaps.pop() if gaps else 0)
    if isinstance(known, Ramp) and isinstance(known.step, int):
        known = Positions(known.start, (known.step,), (op.simplify(x.size),))
    if not isinstance(known, Positions) or has_elements(op, known.start):
        return None
    axes = [(dim, step) for dim, step in zip(known.shape, known.steps) if dim != 1]
    steps = [0] * len(shape)
    own = [(at, dim) for at, dim in enumerate(x.dims, len(shape) - x.rank) if dim != 1]
    if len(own) != len(axes):
        return None
    for (at, dim), (length, step) in zip(own, axes):
        if any(
            other != dim and op.simplify(other) != op.simplify(dim) for other in (length, shape[at] if step else dim)
        ):
            return None
        steps[at] = step
    return Positions(known.start, tuple(steps), shape, known.absolute)


def summed(op: Context, a: Tensor, b: Tensor, sign: int, shape: Shape) -> Positions | None:
    """`a + sign*b`, if nothing wraps."""
    if not any(isinstance(masks.known(x), Positions | Ramp) or (x.data and len(x.data) > 1) for x in (a, b)):
        return None
    left = positions_of(op, a, shape)
    right = left and positions_of(op, b, shape)
    if left is None or right is None or left.absolute or right.absolute:
        return None
    return Positions(
        left.start + sign * right.start, tuple([x + sign * y for x, y in zip(left.steps, right.steps)]), shape
    )


def compared(op: Context, relation: str, a: Tensor, b: Tensor, shape: Shape) -> Mask | None:
    if isinstance(known := masks.known(a), Positions) and known.absolute:
        limit = b.data[0] if b.data and len(b.data) == 1 else None
        if not isinstance(limit, int) or limit < 0:
            return None
        above, below = _test(known, relation, limit), _test(known, masks.MIRRORED[relation], -limit)
        return above and below and masks.combined("and" if "<" in relation else "or", above, below)
    gap = summed(op, a, b, -1, shape)
    return gap and _test(gap, relation, 0)


def diagonals(op: Context, shape: Shape, relation: str, offset: Element) -> Mask | None:
    """Where `column - row <relation> offset`, on the last two axes."""
    steps = (*[0] * (len(shape) - 2), -1, 1)
    if not isinstance(offset, int | Expr) or has_elements(op, offset):
        return None
    return _test(Positions(-offset, steps, shape), relation, 0)


def exact_count(op: Context, mask: Mask) -> Dim | None:
    """The count of a mask that tests one function of position, and nothing else."""
    tests = [leaf for leaf in masks.leaves(mask) if isinstance(leaf, Test) and isinstance(leaf.source, Positions)]
    if len(tests) < len(list(masks.leaves(mask))) or len({test.source for test in tests}) != 1:
        return None
    source = tests[0].source
    assert isinstance(source, Positions)
    count = _formula(op, mask, source)
    if not _is_piecewise(count):
        return op.simplify(count)
    # The prover is slow and loose on such a formula. A larger tensor only has more positions, and that bounds it.
    most, tops = op.simplify(product(source.shape)), [op.scope.most(dim) for dim in source.shape]
    if isinstance(source.start, int) and None not in tops:
        largest = source._replace(shape=tuple([top or 0 for top in tops]))
        most = op.simplify(minimum(most, _formula(op, mask, largest)))
    return op.define(count, 0, most, "the true elements of a mask that positions decide", label="count")


def _formula(op: Context, mask: Mask, source: Positions) -> Dim:
    # Each step, from just below a constant to it or from it to just above, adds or removes all that lies beyond.
    edges = sorted({int(t.constant) + shift for t in masks.leaves(mask) if isinstance(t, Test) for shift in (-1, 0)})
    steps = [(edge, change) for edge in edges if (change := _holds(mask, edge + 1) - _holds(mask, edge))]
    area = 2 * product(dim for dim, step in zip(source.shape, source.steps) if step)
    mirrored = Positions(-source.start, tuple([-step for step in source.steps]), source.shape)
    from_below = [-change * _twice_at_most(op, source, edge) for edge, change in steps]
    from_above = [change * _twice_at_most(op, mirrored, -edge - 1) for edge, change in steps]
    sums = total([area * _holds(mask, edges[-1] + 1), *from_below]), total([area * _holds(mask, edges[0]), *from_above])
    return product(dim for dim, step in zip(source.shape, source.steps) if not step) * (min(sums, key=size_of) // 2)


def _is_piecewise(dim: Dim) -> bool:
    """Whether it has the square of a maximum."""
    for atoms, _ in () if isinstance(dim, int) else dim.terms:
        if sum(isinstance(atom, Extremum) for atom in atoms) > 1:
            return True
        if any(isinstance(atom, FloorDiv) and _is_piecewise(atom.numerator) for atom in atoms):
            return True
    return False


def _test(positions: Positions, relation: str, constant: int) -> Test | None:
    """In a normal form, so that tests of one function share their source. None if its count has no formula."""
    axes = [(dim, step) for dim, step in zip(positions.shape, positions.steps) if dim != 1]
    moving = [step for _, step in axes if step]
    if not (len(moving) == 1 or (len(moving) == 2 and set(moving) <= {1, -1})):
        return None
    sign, start = 1 if moving[-1] > 0 else -1, positions.start
    shift = start if isinstance(start, int) else start.const
    source = Positions(
        (start - shift) * sign, tuple([step * sign for _, step in axes]), tuple([dim for dim, _ in axes])
    )
    relation = relation if sign > 0 else masks.MIRRORED[relation]
    return Test(source, relation, (constant - shift) * sign, False, Span(None, None))


def _holds(mask: Mask, value: int) -> bool:
    if isinstance(mask, Not):
        return not _holds(mask.mask, value)
    if isinstance(mask, Logic):
        a, b = _holds(mask.left, value), _holds(mask.right, value)
        return a and b if mask.operator == "and" else a or b if mask.operator == "or" else a != b
    assert isinstance(mask, Test)
    return masks.relation_holds(value, mask.relation, mask.constant)


def _twice_at_most(op: Context, source: Positions, limit: int) -> Dim:
    """Twice the number of positions, on the axes that it moves along, at which the function is at most `limit`."""
    axes = [(dim, step) for dim, step in zip(source.shape, source.steps) if step]
    room = limit - source.start - total([(dim - 1) * step for dim, step in axes if step < 0])  # Above its least value.
    if len(axes) == 1:
        ((length, step),) = axes
        return 2 * op.simplify(minimum(maximum(room // abs(step) + 1, 0), length))

    def corner(side: Dim) -> Dim:
        # There are s*(s + 1)/2 pairs a, b >= 0 with a + b < s; the formula is still right at s = -1.
        side = side if op.proves(ge(side, -1)) else op.simplify(maximum(side, 0))
        return side * (side + 1)

    # From all such pairs, take out those beyond either axis, and put back those beyond both.
    (rows, _), (columns, _) = axes
    return corner(room + 1) - corner(room + 1 - rows) - corner(room + 1 - columns) + corner(room + 1 - rows - columns)
