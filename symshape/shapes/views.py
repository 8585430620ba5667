"""Operators that give the same elements, in the same order, a new shape."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence

from symshape.expr import (
    Condition,
    Dim,
    Expr,
    all_of,
    eq,
    exact_quotient,
    floordiv,
    ge,
    le,
    maximum,
    ne,
    negate,
    product,
    select,
    size_of,
    symbols_of,
    total,
)
from symshape.ir import NotKnown, Shape, Tensor
from symshape.shapes import flat, masks
from symshape.shapes.context import Context

_MOST_UNDECIDED_ONES = 4
_SAME_SIZE = "the new shape must hold as many elements as the old"


def view(x: Tensor, shape: Shape) -> Tensor:
    data = x.data if x.data is not None and flat.small(shape) is not None else None
    content = x.content and x.dims is not None and masks.through_view(x, shape)
    return Tensor(x.dtype, shape, data, x.span, content or None)


def reshape(op: Context, x: Tensor, entries: Shape, *, zero_copies: bool, skips_zeros: bool = False) -> Tensor:
    """An entry of -1 takes what is left; with `zero_copies`, an entry of 0 means the input's dim on that axis.

    With `skips_zeros`, a -1 beside a 0 is worked out from the dims that are not 0, where otherwise it fails.
    """
    entries = tuple(map(op.scope.simplify, entries))
    if entries.count(-1) > 1 or min([entry for entry in entries if isinstance(entry, int)], default=0) < -1:
        op.fail(f"{list(entries)} is no shape: only one entry may be negative, and it must be -1")
    if x.dims is None:
        return roughly_reshaped(op, x, entries, int(zero_copies), "it depends on the shape of a tensor of unknown rank")
    size = x.size
    if not all(op.scope.at_least(entry, 0) for entry in entries if isinstance(entry, Expr)):
        return view(x, _with_run_time_signs(op, x, entries, zero_copies, skips_zeros))
    if skips_zeros and -1 in entries and (shape := _with_rest_beside_zero(op, x, entries)) is not None:
        return view(x, shape)
    dims = list(entries)
    if -1 in entries:
        # Nothing beside a -1 may be 0, and knowing that first often settles whether an entry copies.
        for axis, entry in enumerate(entries):
            if isinstance(entry, Expr) and (not zero_copies or _zero_stays_zero(op, x, axis, entry)):
                op.require(ge(entry, 1), "-1 cannot be worked out beside a dim of 0")
    for axis, entry in enumerate(entries) if zero_copies else ():
        if isinstance(entry, Expr) or entry == 0:
            dims[axis] = _zero_resolved(op, x, entries, axis)
    if -1 in entries:
        given = op.simplify(product([dim for dim in dims if dim != -1]))
        op.require(ge(given, 1), "-1 cannot be worked out beside a dim of 0")
        dims[entries.index(-1)] = op.simplify(op.simplify(size) // given)
    op.require(eq(product(dims), size), _SAME_SIZE)
    return view(x, tuple(map(op.scope.simplify, dims)))


def roughly_reshaped(op: Context, x: Tensor, entries: Shape, least: int, why: str) -> Tensor:
    """Only the entries that are at least `least` are known to be dims."""
    dims = [e if op.proves(ge(e, least)) else op.unknown_size(why, label=at) for at, e in enumerate(entries)]
    return view(x, tuple(dims))


def counts_as_positive(op: Context, entry: Dim, why: str) -> bool:
    """A size of the inputs is assumed positive, to keep formulas short; any other has to be proved so."""
    is_from_inputs = all(symbol.kind == "input" and not op.is_element(symbol) for symbol in symbols_of(entry))
    return op.assume(ge(entry, 1), why) if is_from_inputs else op.proves(ge(entry, 1))


def flatten(x: Tensor, first: int, last: int) -> Tensor:
    """Merge the axes from `first` up to, but not including, `last`."""
    return view(x, (*x.shape[:first], product(x.shape[first:last]), *x.shape[last:]))


def flatten_between(op: Context, x: Tensor, first: int = 0, last: int = -1, /) -> Tensor:
    """Merge the axes from `first` to `last`, both included. A scalar passes for a vector."""
    first, last = op.axes((first, last), max(x.rank, 1))
    if first > last:
        op.fail("the first axis cannot come after the last")
    return flatten(x, first, last + 1)


def with_rank(x: Tensor, rank: int) -> Tensor:
    return view(x, (1,) * (rank - x.rank) + x.shape)


def unsqueeze(op: Context, x: Tensor, axes: Shape) -> Tensor:
    rank = x.rank + len(axes)
    added = set(op.axes(axes, rank))
    if len(added) < len(axes):
        op.fail(f"the axes {list(axes)} repeat")
    dims = iter(x.shape)
    return view(x, tuple([1 if axis in added else next(dims) for axis in range(rank)]))


def squeeze(op: Context, x: Tensor, axes: Shape) -> Tensor:
    """Drop axes that must have length 1."""
    dropped = op.axes(axes, x.rank)
    for axis in dropped:
        op.require(eq(x.shape[axis], 1), f"axis {axis} is squeezed")
    return _without(x, dropped)


def squeeze_ones(op: Context, x: Tensor, axes: Iterable[int]) -> Tensor:
    """Drop those of the axes that have length 1. Where that is not decided, the rank depends on the sizes."""
    is_one = {axis: op.scope.simplify_condition(eq(x.shape[axis], 1)) for axis in axes}
    undecided = list(dict.fromkeys(test for test in is_one.values() if not isinstance(test, bool)))
    if len(undecided) > _MOST_UNDECIDED_ONES:
        raise NotKnown(f"any of {len(undecided)} dims may be 1, so the rank is not known")
    cases = []
    for answers in itertools.product((False, True), repeat=len(undecided)):
        true: list[Condition] = [True, *itertools.compress(undecided, answers)]
        condition = all_of(*[test if answer else negate(test) for test, answer in zip(undecided, answers)])
        cases.append((condition, _without(x, [axis for axis, test in is_one.items() if test in true])))
    return Tensor(x.dtype, None, cases=tuple(cases)) if undecided else cases[0][1]


def _without(x: Tensor, axes: Iterable[int]) -> Tensor:
    return view(x, tuple([dim for axis, dim in enumerate(x.shape) if axis not in axes]))


def _zero_stays_zero(op: Context, x: Tensor, axis: int, entry: Expr) -> bool:
    """Whether both readings of a 0 in this entry agree."""
    if axis >= x.rank:
        return False
    if entry == op.simplify(x.shape[axis]) or op.scope.at_least(entry, 1):
        return True
    case = op.scope.supposing(eq(entry, 0))
    return not case.feasible or case.equal(x.shape[axis], 0)


def _zero_resolved(op: Context, x: Tensor, entries: Shape, axis: int) -> Dim:
    entry = op.simplify(entries[axis])
    if axis >= x.rank:
        op.require(ne(entry, 0), f"0 would copy axis {axis}, which the input lacks")
        return entry
    if isinstance(entry, int):
        return entry or x.shape[axis]
    if _zero_stays_zero(op, x, axis, entry):
        return entry
    case = op.scope.supposing(eq(entry, 0))
    if _fails_on_copying(op, x, entries, axis):
        op.require(ge(entry, 1), f"0 would copy axis {axis} of the input, and the sizes would not match")
        return entry
    is_empty_if_zero = exact_quotient(op.simplify(x.size), entry) is not None or case.equal(x.size, 0)
    if is_empty_if_zero and counts_as_positive(op, entry, "Reshape would read a computed 0 as 'copy'"):
        return entry
    return select(eq(entry, 0), x.shape[axis], entry)


def _fails_on_copying(op: Context, x: Tensor, entries: Shape, axis: int) -> bool:
    if -1 in entries:
        return False
    case = op.scope.supposing(eq(entries[axis], 0))
    copies = (*x.shape, *entries[x.rank :])
    dims = [case.simplify(select(eq(entry, 0), copy, entry)) for entry, copy in zip(entries, copies)]
    return case.decide(eq(product(dims), x.size)) is False


def _rest_skipping_zeros(x: Tensor, others: Sequence[Dim]) -> Dim:
    old, new = (product(maximum(dim, 1) for dim in dims) for dims in (x.shape, others))
    return select(all_of(*[ge(dim, 1) for dim in others]), floordiv(x.size, product(others)), old // new)


def _with_rest_beside_zero(op: Context, x: Tensor, entries: Shape) -> Shape | None:
    """The shape where a 0 may stand beside the -1; None if none does, or if we assume so to keep the formula plain."""
    others = [entry for entry in entries if entry != -1]
    given = product(others)
    if op.proves(ge(given, 1)) or op.proves(ge(x.size, 1)):
        return None
    rest = op.simplify(_rest_skipping_zeros(x, others))
    is_plain = size_of(rest) <= size_of(op.simplify(floordiv(x.size, given)))
    if not is_plain and counts_as_positive(op, given, "runtimes differ on a -1 beside a dim of 0"):
        return None
    op.require(eq(rest * given, x.size), _SAME_SIZE)
    return tuple([op.simplify(rest if entry == -1 else entry) for entry in entries])


def _with_run_time_signs(op: Context, x: Tensor, entries: Shape, zero_copies: bool, skips_zeros: bool) -> Shape:
    """Some entry may or may not be -1."""
    given = []
    for axis, entry in enumerate(entries):
        op.require(ge(entry, -1), "an entry of the shape cannot be below -1")
        if zero_copies and axis >= x.rank:
            op.require(ne(entry, 0), f"0 would copy axis {axis}, which the input lacks")
        plain = select(eq(entry, 0), x.shape[axis], entry) if zero_copies and axis < x.rank else entry
        given.append(op.simplify(select(eq(entry, -1), 1, plain)))
    op.require(le(total([select(eq(entry, -1), 1, 0) for entry in entries]), 1), "only one entry may be -1")
    size = op.simplify(x.size)
    nonempty = op.proves(ge(size, 1))
    dims = []
    for axis, entry in enumerate(entries):
        others = entries[:axis] + entries[axis + 1 :]
        if all(isinstance(other, int) and other > 0 for other in others):
            dims.append(size // product(others))
            continue
        known = given[:axis] + given[axis + 1 :]
        rest = _rest_skipping_zeros(x, known) if skips_zeros and not nonempty else floordiv(size, product(known))
        dim = op.simplify(select(eq(entry, -1), rest, given[axis]))
        why = "a dim of a shape that is known only at run time"
        dims.append(op.define(dim, int(nonempty), size if nonempty else None, why, label=axis))
    op.require(eq(product(dims), size), _SAME_SIZE)
    return tuple(dims)
