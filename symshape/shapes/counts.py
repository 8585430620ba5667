"""How many elements of a mask are true, and how that count relates to those taken before."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, NamedTuple, TypeAlias

from symshape.expr import Dim, Expr, all_of, eq, ge, le, minimum, ne, select, total
from symshape.ir import Tensor
from symshape.shapes import flat, masks, sparsity
from symshape.shapes.context import Context
from symshape.shapes.masks import KnownSum, Mask, OneHot, Pair, Source, Sparse, Spread, Test
from symshape.shapes.overflow import has_elements
from symshape.shapes.shares import Share, shares
from symshape.shapes.truth_tables import tabulate, variables


class _Counted(NamedTuple):
    mask: Mask
    number: Dim


_Part: TypeAlias = "tuple[int, Dim]"  # A mask's rows of a truth table, and its count.


def plain_elements(op: Context, x: Tensor) -> tuple[Any, ...] | None:
    """The elements, if each is a known number or string."""
    elements = x.data if x.data is not None else op.constant(x)
    plain = elements is not None and all(isinstance(element, int | float | complex | str) for element in elements)
    return elements if plain else None


def count_nonzero(op: Context, x: Tensor) -> Dim:
    """NaN counts and -0.0 does not. The rule must be registered with `identifies=True`."""
    if (elements := plain_elements(op, x)) is not None:
        return sum(map(bool, elements))
    why = f"the {'true' if x.dtype == 'bool' else 'nonzero'} elements of {x}"
    if x.dims is None:
        return op.data_size(0, None, why)
    size = op.simplify(x.size)
    if (sizes := flat.integers(x.data)) is not None and not has_elements(op, *sizes):
        return total([select(ne(element, 0), 1, 0) for element in sizes])
    if isinstance(hot := x.content, OneHot) and len(set(hot.classes)) == len(hot.classes):
        return hot.size if covers(op, hot) else op.data_size(0, op.simplify(hot.size), why)
    if isinstance(x.content, Sparse | KnownSum):
        return op.data_size(0, op.simplify(minimum(size, sparsity.most_nonzero(op, x))), why)
    mask = masks.mask_of(x)
    return op.data_size(0, size, why) if mask is None else count_mask(op, mask, size, why)


def count_mask(op: Context, mask: Mask, size: Dim, why: str) -> Dim:
    """The count of a mask of `size` elements: an old symbol if the mask is an old one in other words."""
    low, high = sparsity.count_bounds(op, mask, size)
    if low == high:
        if not op.proves(inside := all_of(ge(low, 0), le(low, size))):
            op.fact(inside, "it counts elements of a mask")
        return low
    own = variables(op, mask)
    earlier = _counted_with(op, own)
    while (table := tabulate(op, [mask, *[counted.mask for counted in earlier]])) is None and earlier:
        earlier = earlier[: len(earlier) // 2]
    if table is None:
        return op.data_size(0, high, why)
    possible, (rows, *earlier_rows) = table
    parts = [(other, number) for other, (_, number) in zip(earlier_rows, earlier)]
    for other, number in ((0, 0), (possible, size), *parts):
        if other == rows:
            return number
    if isinstance(mask, Spread):
        count = mask.times * count_mask(op, mask.mask, op.simplify(mask.size), why)
    else:
        # Top-k indices differ within a row, so an expert gets each token at most once.
        repeats = mask.span.repeats if isinstance(mask, Test) and mask.relation == "==" else None
        count = op.data_size(
            low if op.proves(ge(low, 0)) else 0, high if repeats is None else op.simplify(minimum(high, repeats)), why
        )
    if isinstance(mask, Pair) and mask.relation == "==":
        _note_share(op, mask, count, size)
    _relate(op, (rows, count), parts, (possible, size))
    for variable in own:
        _counts_so_far(op, variable).append(_Counted(mask, count))
    return count


def _note_share(op: Context, mask: Pair, count: Dim, size: Dim) -> None:
    """The elements that are equal to one number are not equal to another."""
    for (labels, _), (numbers, _) in ((mask.left, mask.right), (mask.right, mask.left)):
        if isinstance(labels, Source) and type(numbers) is tuple and len(numbers) == 1 and isinstance(numbers[0], Expr):
            shares(op).append(Share(count, numbers[0], size, None, labels))


def state_sum(op: Context, x: Tensor) -> None:
    """Relate the symbols that stand for the elements of a small histogram."""
    known, sizes = masks.known(x), [element for element in x.data or () if isinstance(element, int | Expr)]
    if isinstance(known, KnownSum) and len(sizes) > 1 and sparsity.holds_up_to(op, x.dtype, known.total):
        relation = eq if known.is_exact and known.mask is None else le
        op.fact(relation(total(sizes), known.total), "each element is counted in one bin")


def _counts_so_far(op: Context, variable: Hashable) -> list[_Counted]:
    found: list[_Counted] = op.remembered(("counts", variable), list)
    return found


def _counted_with(op: Context, own: set[Hashable]) -> list[_Counted]:
    """The earlier masks that share a variable with this one, and so its size and order; oldest first."""
    if len(own) == 1:
        return _counts_so_far(op, *own).copy()
    found = {id(counted.mask): counted for variable in own for counted in _counts_so_far(op, variable)}
    return sorted(
        found.values(), key=lambda counted: counted.number.top.order if isinstance(counted.number, Expr) else 0
    )


def _relate(op: Context, new: _Part, earlier: list[_Part], whole: _Part) -> None:
    """Each element falls in one row of the truth table, so counts add up and nest just as the sets of rows do."""
    rows, count = new
    largest_first = sorted(earlier, key=lambda part: -part[0].bit_count())
    for container in (*[part for part in earlier if part[0] & rows == rows], whole):
        _bound_disjoint(op, container, [new, *_inside(container, largest_first)])
    contained, union = _inside(new, earlier), 0
    candidates = _inside(new, largest_first) if contained else []
    for first in contained:
        _bound_disjoint(op, new, [first, *candidates])
        union |= first[0]
    if union == rows:
        op.fact(le(count, total([number for _, number in contained])), "the mask is a union of the others")


def _bound_disjoint(op: Context, container: _Part, candidates: list[_Part]) -> None:
    """Disjoint masks inside another have at most its count between them, and just its count if they cover it."""
    taken, counts = 0, []
    for rows, count in candidates:
        if not taken & rows:
            taken |= rows
            counts.append(count)
    why = "no element is in two of these masks" if len(counts) > 1 else "one mask lies within the other"
    is_exact = taken == container[0]
    op.sum_fact(
        counts, container[1], "each element is in exactly one of these masks" if is_exact else why, is_exact=is_exact
    )


def _inside(container: _Part, parts: list[_Part]) -> list[_Part]:
    outside = ~container[0]
    return [part for part in parts if not part[0] & outside and part is not container]


def covers(op: Context, hot: OneHot) -> bool:
    """Whether each label is just one of the classes."""
    table = tabulate(op, [hot.test._replace(constant=constant) for constant in hot.classes])
    return table is not None and sum(table[1]) == table[0]
