"""What a tensor's elements are, in enough detail to relate their counts. These go in `Tensor.content`.

A mask describes a tensor of zeros and ones in row-major order, so reshaping and casting leave it as it is. `Source`s
come from the engine, which gives one to each operand of a rule that is registered with `identifies=True`.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple, TypeAlias

from symshape.expr import Dim, product
from symshape.ir import Real, Shape, Span, Tensor
from symshape.shapes.context import Context
from symshape.shapes.spans import span_of

Mask: TypeAlias = "Test | Pair | Not | Logic | Spread"

MIRRORED = {"==": "==", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_LARGEST_MASK = 32


class Source(NamedTuple):
    """The elements of one value of the graph."""

    place: Hashable
    name: str
    known: Hashable = None  # A content that says something of them, but does not tell them from another value's.


class Positions(NamedTuple):
    """`start` plus each coordinate times its step, in a tensor of `shape`; or the absolute value of that."""

    start: Dim
    steps: tuple[int, ...]
    shape: Shape
    absolute: bool = False
    kind: str = "positions"


class Test(NamedTuple):
    """`source <relation> constant`. The constant must be one that the source's dtype holds exactly."""

    source: Source | Positions
    relation: str
    constant: int | float
    is_float: bool
    span: Span


class Pair(NamedTuple):
    """A comparison of two tensors; each side is a source or some elements, with its shape."""

    left: tuple[Hashable, Shape]
    relation: str
    right: tuple[Hashable, Shape]
    is_float: bool
    most: Dim | None = None  # It is true no more often.
    kind: str = "pair"


class Not(NamedTuple):
    mask: Mask


class Logic(NamedTuple):
    operator: str  # "and", "or" or "xor"
    left: Mask
    right: Mask
    size: int


class Spread(NamedTuple):
    """Each element of a mask of `size` elements, `times` times over, in the arrangement that `layout` names."""

    mask: Mask
    size: Dim
    times: Dim
    layout: Hashable
    depth: int = 1
    kind: str = "spread"


class OneHot(NamedTuple):
    """Along `axis`, the masks `source == c` for each of `classes`; the other axes are the source's, in `order`."""

    test: Test
    classes: tuple[int, ...]
    axis: int
    shape: Shape
    order: tuple[int, ...]
    size: Dim
    kind: str = "one-hot"


class KnownSum(NamedTuple):
    """Whole numbers from 0 up that sum to `total`, or, given a mask of `total` elements, to its count."""

    total: Dim
    mask: Mask | None
    is_exact: bool = True  # If not, they may sum to less.
    kind: str = "known-sum"


class Sparse(NamedTuple):
    """Each element is `fill`, but for at most `most`; or, given a mask of `most` elements, at most its count."""

    most: Dim
    fill: int | float
    mask: Mask | None = None
    or_nan: bool = False  # Any of them may be NaN instead, as 0 times infinity is.
    kind: str = "sparse"


class TwoValued(NamedTuple):
    """`on` where the mask is true, and `off` elsewhere."""

    mask: Mask
    on: int | float
    off: int | float
    kind: str = "two-valued"


class Columns(NamedTuple):
    """The span of each position on an axis, as in a stack of coordinates."""

    spans: tuple[Span, ...]
    axis: int
    kind: str = "columns"


class Ramp(NamedTuple):
    """The integers `start`, `start + step`, and so on."""

    start: Dim
    step: Dim
    kind: str = "ramp"


_ANONYMOUS = {type(None), Columns, Ramp, Positions, KnownSum, Sparse, TwoValued}
# Where each kind of content may have a source, or another content.
_PARTS: dict[type, Callable[[Any], tuple[Hashable, ...]]] = {
    **dict.fromkeys((Not, Spread, KnownSum, Sparse, TwoValued), lambda content: (content.mask,)),
    Test: lambda test: (test.source,),
    OneHot: lambda hot: (hot.test,),
    Pair: lambda pair: (pair.left[0], pair.right[0]),
    Logic: lambda logic: (logic.left, logic.right),
}


def lacks_identity(x: Tensor) -> bool:
    return type(x.content) in _ANONYMOUS


def source(place: Hashable, name: str, x: Tensor) -> Source:
    """An identity for a tensor that lacks one. Contents name earlier sources, and a long chain of those is cut."""
    content = x.content
    if isinstance(content, KnownSum | Sparse | TwoValued) and content.mask is not None:
        content = None if any(sources_in(each.known) for each in sources_in(content)) else content
    return Source(place, name, content)


def sources_in(content: Hashable) -> set[Source]:
    """The values of the graph that a content names."""
    found: set[Source] = set()
    pending = [content]
    for part in pending:
        if type(part) is Source:
            found.add(part)
        elif type(part) in _PARTS:
            pending += _PARTS[type(part)](part)
    return found


def known(x: Tensor) -> Hashable:
    """The content of `x`, whether or not it has been given an identity."""
    return x.content.known if isinstance(x.content, Source) else x.content


def leaves(mask: Mask) -> Iterator[Test | Pair | Spread]:
    if isinstance(mask, Not):
        yield from leaves(mask.mask)
    elif isinstance(mask, Logic):
        yield from leaves(mask.left)
        yield from leaves(mask.right)
    else:
        yield mask


def mask_of(x: Tensor) -> Mask | None:
    """Where `x` is not zero."""
    if isinstance(pair := known(x), TwoValued) and bool(pair.on) != bool(pair.off):
        return pair.mask if pair.on else negated(pair.mask)
    if isinstance(x.content, Source):
        return Not(_test(x, "==", 0))
    return x.content if isinstance(x.content, Test | Pair | Not | Logic | Spread) else None


def zeros_and_ones(x: Tensor) -> Mask | None:
    """The mask that `x` is, if it holds nothing but 0 and 1."""
    if isinstance(known(x), TwoValued):
        return None
    if isinstance(x.content, Source) and (_is_float(x) or span_of(x)[:2] not in ((0, 1), (0, 0), (1, 1))):
        return None
    return mask_of(x)


def through_view(x: Tensor, shape: Shape) -> Hashable:
    """The content of `x` with a new shape."""
    if isinstance(x.content, OneHot) and shape != x.dims:
        return _reshaped_one_hot(x.content, x.shape, shape)
    if isinstance(columns := known(x), Columns):
        axis = _axis_after_view(columns.axis, x.shape, shape)
        moved = None if axis is None else columns._replace(axis=axis)
        return x.content._replace(known=moved) if isinstance(x.content, Source) else moved
    return x.content


def compared(relation: str, a: Tensor, b: Tensor, shape: Shape) -> Hashable:
    if a.content is None:
        a, b, relation = b, a, MIRRORED[relation]
    constants = [c for c in b.data or () if isinstance(c, int | float) and c == c]
    if b.data is not None and len(constants) == len(b.data) == 1:
        if isinstance(pair := known(a), TwoValued):
            at_off, at_on = (relation_holds(value, relation, constants[0]) for value in (pair.off, pair.on))
            return Sparse(0, int(at_on)) if at_off == at_on else pair.mask if at_on else negated(pair.mask)
        if isinstance(a.content, Source):
            return _test(a, relation, constants[0])
        if isinstance(few := a.content, Sparse):
            at_fill = relation_holds(few.fill, relation, constants[0])
            return None if at_fill and few.or_nan else Sparse(few.most, int(at_fill), few.mask)
        at_zero, at_one = (relation_holds(bit, relation, constants[0]) for bit in (0, 1))
        if (mask := zeros_and_ones(a)) is not None:
            return None if at_zero == at_one else mask if at_one else negated(mask)
        if isinstance(a.content, OneHot) and at_one and not at_zero:
            return through_view(a, shape)
    if relation == "==" and b.data and len(constants) == len(b.data) and b.size in b.shape and not _is_float(a):
        axis = len(shape) - b.rank + b.shape.index(b.size)
        lined_up = (1,) * (len(shape) - a.rank) + a.shape
        if lined_up[axis] == 1 and isinstance(a.content, Source):
            return one_hot(a, tuple(map(int, constants)), axis, shape)
    left, right = (x.content if isinstance(x.content, Source) else x.data for x in (a, b))
    if left is None or right is None or any(e is None or isinstance(e, Real) for x in (a, b) for e in x.data or ()):
        return None
    most = _most_matches(a, b, shape) or _most_matches(b, a, shape) if relation == "==" else None
    return Pair((left, a.shape), relation, (right, b.shape), _is_float(a), most and most[0])


def _most_matches(x: Tensor, classes: Tensor, shape: Shape) -> tuple[Dim] | None:
    """Along an axis on which `x` is fixed and the classes all differ, at most one of them is equal to it."""
    axes = [at - classes.rank for at, dim in enumerate(classes.shape) if dim != 1]
    if len(axes) != 1 or classes.span is None or classes.span.repeats != 1 or _is_float(x):
        return None
    is_fixed = -axes[0] > x.rank or x.shape[axes[0]] == 1
    return (product(dim for at, dim in enumerate(shape, -len(shape)) if at != axes[0]),) if is_fixed else None


def one_hot(indices: Tensor, classes: tuple[int, ...], axis: int, shape: Shape) -> OneHot:
    return OneHot(_test(indices, "==", 0), classes, axis, shape, tuple(range(len(shape))), indices.size)


def picked(x: Tensor, axis: int, position: int) -> Mask | None:
    """The content of one slice of `x` along an axis."""
    hot = x.content
    if not isinstance(hot, OneHot) or hot.axis != axis:
        return None
    mask = hot.test._replace(constant=hot.classes[position])
    order = [source for at, source in enumerate(hot.order) if at != axis and hot.shape[source] != 1]
    return mask if order == sorted(order) else Spread(mask, hot.size, 1, (hot.shape, hot.order, axis))


def permuted(x: Tensor, order: tuple[int, ...]) -> Hashable:
    if isinstance(hot := x.content, OneHot):
        return hot._replace(axis=order.index(hot.axis), order=tuple(hot.order[axis] for axis in order))
    content = known(x)
    if isinstance(content, Columns):
        return content._replace(axis=order.index(content.axis))
    if isinstance(content, KnownSum):
        return content
    if isinstance(content, Positions) and content.shape == x.shape:
        steps, shape = tuple([content.steps[axis] for axis in order]), tuple([x.shape[axis] for axis in order])
        return content._replace(steps=steps, shape=shape)
    pair = content if isinstance(content, TwoValued) else None
    if (mask := pair.mask if pair else zeros_and_ones(x)) is None:
        return content if isinstance(content, Sparse) else None
    moved = [axis for axis in order if x.shape[axis] != 1]
    mask = mask if moved == sorted(moved) else spread(mask, x.size, 1, ("permute", x.shape, order))
    return mask and (pair._replace(mask=mask) if pair else mask)


def repeated(x: Tensor, times: Dim, layout: Hashable) -> Mask | None:
    mask = zeros_and_ones(x)
    return mask if mask is None or times == 1 else spread(mask, x.size, times, (x.shape, layout))


def stretched(op: Context, x: Tensor, shape: Shape) -> Mask | None:
    """The mask of `x`, broadcast to `shape`."""
    times = None if zeros_and_ones(x) is None else times_stretched(op, x.shape, shape)
    return None if times is None else repeated(x, times, shape)


def times_stretched(op: Context, old: Shape, new: Shape) -> Dim | None:
    """How often broadcasting repeats each element, if that is known."""
    times: Dim = 1
    for dim, wanted in zip((1,) * (len(new) - len(old)) + old, new):
        if dim == 1:
            times *= wanted
        elif not op.scope.equal(dim, wanted):
            return None
    return op.simplify(times)


def negated(mask: Mask) -> Mask:
    if isinstance(mask, Spread):
        return mask._replace(mask=negated(mask.mask))
    return mask.mask if isinstance(mask, Not) else Not(mask)


def combined(operator: str, a: Mask, b: Mask) -> Mask | None:
    if isinstance(a, Spread) and isinstance(b, Spread) and a[1:4] == b[1:4]:
        inner = combined(operator, a.mask, b.mask)
        return inner and spread(inner, a.size, a.times, a.layout)
    size = _size(a) + _size(b) + 1
    return Logic(operator, a, b, size) if size <= _LARGEST_MASK else None


def spread(mask: Mask, size: Dim, times: Dim, layout: Hashable) -> Mask | None:
    return Spread(mask, size, times, layout, _size(mask) + 1) if _size(mask) < _LARGEST_MASK else None


def _size(mask: Mask) -> int:
    if isinstance(mask, Not):
        return _size(mask.mask)
    return mask.size if isinstance(mask, Logic) else mask.depth if isinstance(mask, Spread) else 1


def _axis_after_view(axis: int, old: Shape, new: Shape) -> int | None:
    """Where an axis is in the new shape, if it is still there, with as many elements behind it."""
    if old[axis] == 1:
        return len(new) - 1 if new[-1:] == (1,) else None
    behind = product(old[axis + 1 :])
    return next((at for at, dim in enumerate(new) if dim == old[axis] and product(new[at + 1 :]) == behind), None)


def _reshaped_one_hot(hot: OneHot, old: Shape, new: Shape) -> OneHot | None:
    """Adding and dropping axes of length 1 keeps the classes on an axis of their own."""
    before, after = ([axis for axis, dim in enumerate(shape) if dim != 1] for shape in (old, new))
    if [old[axis] for axis in before] != [new[axis] for axis in after] or hot.axis not in before:
        return None
    # Each new axis of length 1 stands for one appended to the original shape.
    origin = dict(zip(after, (hot.order[axis] for axis in before)))
    order = tuple(origin.get(axis, len(hot.shape)) for axis in range(len(new)))
    return hot._replace(axis=after[before.index(hot.axis)], shape=(*hot.shape, 1), order=order)


def _test(x: Tensor, relation: str, constant: int | float) -> Test:
    assert isinstance(x.content, Source)
    return Test(x.content, relation, constant, _is_float(x), span_of(x))


def _is_float(x: Tensor) -> bool:
    return x.dtype is None or not ("int" in x.dtype or x.dtype == "bool")


def relation_holds(a: float, relation: str, b: float) -> bool:
    """On numbers. NaN stands in no relation."""
    return ("=" in relation and a == b) or ("<" in relation and a < b) or (">" in relation and a > b)
