"""The primitives that work out `x[:, indices]` and its like at run time, when `x` has dynamic dims.

They turn every entry of the subscript into a tensor of coordinates, for GatherNd or a scatter to use.
"""

from __future__ import annotations

from symshape.engine import Ints, Op
from symshape.expr import Dim, all_of, ge
from symshape.frontends.mindir.rules.table import Inert, Tensors, rule
from symshape.ir import UNKNOWN, NotKnown, Span, Tensor
from symshape.shapes.broadcast import broadcast
from symshape.shapes.creation import vector
from symshape.shapes.slicing import END, Cut, slice_tensor

# The kinds of entry, by their numbers in MindSpore's TypeId. An integer counts as a tensor, and 0 fills the list.
_ELLIPSIS, _SLICE, _TENSOR = 9, 15, 17
_MOST_ENTRIES = 8
_NUMBER = Tensor("int64", ())


def _axes(x: Tensor, types: Ints, new_axes: int) -> list[range]:
    """The axes of `x` that each entry covers."""
    kinds = [kind for kind in types if kind]
    if new_axes or not {*kinds} <= {_ELLIPSIS, _SLICE, _TENSOR} or kinds.count(_ELLIPSIS) > 1:
        raise NotKnown("a subscript that has None or a bool beside a tensor is not followed")
    if (spare := x.rank - len(kinds) + kinds.count(_ELLIPSIS)) < 0:
        raise NotKnown("the subscript has more entries than the tensor has axes")
    covered, start = [], 0
    for kind in kinds:
        covered.append(range(start, start := start + (spare if kind == _ELLIPSIS else 1)))
    return covered


@rule("SliceToIndices")
def slice_to_indices(
    op: Op,
    x: Tensor,
    start: Dim,
    stop: Dim,
    step: Dim,
    *,
    init_by_none: Ints,
    tuple_index_axis: int = 0,
    tuple_index_types: Ints = (),
    expand_dims_mask: int = 0,
) -> Tensors:
    """The positions as a column, the shape of the part, the start, the stop, the step, and whether it is empty."""
    axis = _axes(x, tuple_index_types, expand_dims_mask)[tuple_index_axis][0] if any(tuple_index_types) else 0
    step = 1 if init_by_none[2] else step
    if not op.proves(ge(step, 0)):
        raise NotKnown("MindSpore does not go backward here as Python does")
    cut = Cut(axis, 0 if init_by_none[0] else start, END if init_by_none[1] else stop, step)
    part = slice_tensor(op, Tensor(None, x.shape), [cut]).shape
    positions = Tensor("int64", (part[axis], 1), None, Span(0, x.shape[axis] - 1))
    return [positions, vector(part), *[_NUMBER] * 4]


@rule("NormalizeTupleIndex")
def normalized_entry(
    op: Op,
    x: Tensor,
    entry: Tensor,
    *,
    expand_dims_mask: int = 0,
    origin_index_type: str,
    tuple_index_axis: int,
    tuple_index_types: Ints,
) -> Tensor:
    """Integers counted from the front, or all the positions of one of the axes that `...` covers."""
    if origin_index_type in ("int_index", "tensor_index_sequence_index") and entry.dtype == "int64":
        return Tensor("int64", entry.dims)
    if origin_index_type != "ellipsis_index":
        raise NotKnown(f"an entry of the kind {origin_index_type!r} is not followed")
    dim = x.shape[_axes(x, tuple_index_types, expand_dims_mask)[tuple_index_types.index(_ELLIPSIS)][tuple_index_axis]]
    return Tensor("int64", (dim,), None, Span(0, dim - 1))


@rule("GetTupleIndexInfo")
def subscript_shapes(
    op: Op,
    x: Tensor,
    position: Tensor,
    *rest: Tensor,
    tuple_index_types: Ints,
    tuple_index_info_type: str = "",
    expand_dims_cnt: int = 0,
) -> Tensors:
    """Where the tensors' axes go, their common shape, that among ones, the whole shape, and each slice's among ones."""
    is_read = "setitem" not in tuple_index_info_type
    covered = _axes(x, tuple_index_types, expand_dims_cnt or (is_read and position.data != (0,)))
    if len(rest) < len(covered):
        raise NotKnown("it lacks an operand for an entry")
    if tuple_index_info_type.startswith("pre_"):  # An assignment's first step, which is given only the tensors.
        tensors = rest[: tuple_index_types.count(_TENSOR)]
        return [_NUMBER, vector(broadcast(op, (), *[each.shape for each in tensors])), *[UNKNOWN] * (_MOST_ENTRIES + 2)]
    given, shapes, lengths, places, skipped = iter(rest), [], list[Dim](), [], range(0)
    for kind, axes in zip(tuple_index_types, covered):
        if kind == _TENSOR:
            shapes.append(next(given).shape)
            places.append(len(lengths))
        elif kind == _SLICE:
            lengths.append(next(given).size)
        else:
            skipped = range(len(lengths), len(lengths) + len(axes))
            lengths += [x.shape[axis] for axis in axes]
    # As in numpy, tensors that stand side by side keep their place, and otherwise their axes come first.
    common, at = broadcast(op, (), *shapes), places[0] if len(set(places)) == 1 else 0
    if sum(map(len, covered)) < x.rank:
        why = "MindSpore gives another rank if such a subscript picks nothing"
        op.rely_on(all_of(*[ge(dim, 1) for dim in (*common, *lengths)]), why)

    def around(own: list[Dim], middle: tuple[Dim, ...]) -> Tensor:
        return vector((*own[:at], *middle, *own[at:]))

    ones: list[Dim] = [1] * len(lengths)
    order = sorted(range(len(lengths)), key=skipped.__contains__)  # The axes of `...` come after the slices.
    each = [around([*ones[:k], lengths[k], *ones[k + 1 :]], (1,) * len(common)) for k in order]
    unused = [UNKNOWN] * (_MOST_ENTRIES - len(each))
    return [_NUMBER, vector(common), around(ones, common), around(lengths, common), *each, *unused]


@rule("RemoveExpandedDims")
def assigned_shape(
    op: Op, x: Tensor, value: Tensor, *rest: Inert, tuple_index_types: Ints, expand_dims_cnt: int, has_true: int
) -> Tensors:
    """Whether anything is assigned, the value's shape without the axes that None adds, and the tensors' place."""
    _axes(x, tuple_index_types, expand_dims_cnt or has_true)
    return [_NUMBER, vector(value.shape), _NUMBER]
