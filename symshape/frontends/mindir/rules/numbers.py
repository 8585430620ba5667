"""Python numbers, and tuples that are one value: a vector if they hold integers, and otherwise a sequence."""

from __future__ import annotations

from functools import partial, reduce

from symshape.engine import Op
from symshape.expr import Dim, all_of, any_of, eq, select
from symshape.frontends.mindir.rules.elementwise import as_float, combined, promoted, short
from symshape.frontends.mindir.rules.table import DType, Tensors, name_of, packed, rule
from symshape.ir import NotKnown, Sequence, Shape, Tensor, Value
from symshape.ir.values import MOST_ELEMENTS
from symshape.shapes import casts, creation, elementwise, indexing, powers, sequences, views
from symshape.shapes.creation import scalar
from symshape.shapes.masks import Source

_ARITHMETIC = {
    "ScalarAdd": elementwise.ADD, "ScalarSub": elementwise.SUB, "ScalarMul": elementwise.MUL,
    "ScalarFloorDiv": elementwise.FLOOR_DIV, "ScalarMod": elementwise.MOD, "ScalarPow": powers.POW,
    "ScalarMax": elementwise.MAX, "ScalarMin": elementwise.MIN,
}  # fmt: skip
_RELATIONS = {"ScalarEq": "==", "ScalarLt": "<", "ScalarLe": "<=", "ScalarGt": ">", "ScalarGe": ">="}


rule("Shape", "TensorShape", "DynamicShape")(creation.shape_of)
rule("Size")(creation.element_count)


@rule(*_ARITHMETIC)
def arithmetic(op: Op, a: Tensor, b: Tensor) -> Tensor:
    a, b = promoted(op, short(a), short(b))
    return Tensor(None, ()) if a.dtype == "bool" else combined(op, _ARITHMETIC[name_of(op)], a, b)


@rule("ScalarDiv")
def true_divide(op: Op, a: Tensor, b: Tensor) -> Tensor:
    return combined(op, elementwise.DIV, *promoted(op, as_float(op, short(a)), as_float(op, short(b))))


@rule("ScalarUsub")
def negate(op: Op, x: Tensor) -> Tensor:
    return elementwise.arithmetic(op, elementwise.NEG, short(x))


@rule(*_RELATIONS)
def comparison(op: Op, a: Tensor, b: Tensor) -> Tensor:
    return elementwise.compare(op, _RELATIONS[name_of(op)], *promoted(op, short(a), short(b)))


@rule("is_", "is_not")
def is_same(op: Op, a: Tensor, b: Tensor) -> Tensor:
    if a.dtype != "bool" or b.dtype != "bool":
        return Tensor("bool", ())
    return elementwise.compare(op, "==" if name_of(op) == "is_" else "!=", a, b)


@rule("ScalarBool")
def to_bool(op: Op, x: Tensor) -> Tensor:
    return casts.cast(op, short(x), "bool")


@rule("ScalarCast", "ScalarToTensor")
def scalar_cast(op: Op, x: Tensor, dtype: DType) -> Tensor:
    return casts.cast(op, views.view(short(x), ()), dtype)


@rule("TensorToScalar", view=True)
def to_scalar(op: Op, x: Tensor) -> Tensor:
    if x.dims is not None:
        op.require_equal(x.size, 1, "only a tensor of one element is a number")
    return views.view(x, ())


@rule("Rank")
def rank(op: Op, x: Tensor) -> Tensor:
    return scalar(x.rank)


@rule("array_len", "sequence_len")
def length(op: Op, x: Value) -> Tensor:
    return scalar(op.require_rank(x, 1, -1)[0] if isinstance(x, Tensor) else sequences.as_sequence(x).length)


@rule("MakeTuple")
def make_tuple(op: Op, items: Tensors) -> Value:
    return packed(op, items)


@rule("TupleGetItem", "ListGetItem", "RealTupleGetItem", "list_getitem")
def get_item(op: Op, items: Value, index: Tensor) -> Tensor:
    if isinstance(items, Sequence):
        return sequences.item_at(op, items, op.scalar(index), Source(op.frame, op.node.inputs[0]))
    if not isinstance(items, Tensor):
        raise NotKnown
    return indexing.gather(op, items, views.view(index, ()))


@rule("TupleToTensor", "ListToTensor")
def tuple_to_tensor(op: Op, items: Tensor, dtype: DType | None = None) -> Tensor:
    return casts.cast(op, items, dtype or items.dtype)


@rule("TensorToTuple", "TensorToList", view=True)
def tensor_to_tuple(op: Op, x: Tensor) -> Tensor:
    op.require_rank(x, 1)
    return x


@rule("make_range")
def make_range(op: Op, first: Dim, second: Dim | None = None, step: Dim = 1) -> Tensor:
    start, stop = (0, first) if second is None else (first, second)
    return creation.integer_range(op, start, stop, step)


@rule("SequenceAdd")
def joined(op: Op, first: Tensors, second: Tensors) -> Tensors:
    return first + second


@rule("SequenceMul")
def repeated(op: Op, items: Tensors, times: int) -> Tensors:
    if len(items) * times > MOST_ELEMENTS:
        raise NotKnown(f"the tuple has more than {MOST_ELEMENTS} items")
    return items * max(times, 0)


@rule("SequenceSlice")
def part(op: Op, items: Tensors, start: int, stop: int, step: int) -> Tensors:
    if step < 1:
        raise NotKnown("a tuple is sliced backward")
    return items[start:stop:step]


@rule("SequenceMax", "SequenceMin")
def extremum(op: Op, items: Tensors) -> Tensor:
    if not items:
        op.fail("an empty tuple has no extreme item")
    how = elementwise.MAX if name_of(op) == "SequenceMax" else elementwise.MIN
    return reduce(partial(combined, op, how), promoted(op, *map(short, items)))


@rule("InSequence")
def contains(op: Op, item: Dim, items: Shape) -> Tensor:
    return scalar(select(any_of(*[eq(item, each) for each in items]), 1, 0), "bool")


@rule("tuple_equal", "list_equal")
def equal(op: Op, a: Shape, b: Shape) -> Tensor:
    return scalar(select(len(a) == len(b) and all_of(*map(eq, a, b)), 1, 0), "bool")


@rule("ShapeMul", "shape_mul")
def shape_product(op: Op, sizes: Tensors) -> Tensor:
    return reduce(partial(combined, op, elementwise.MUL), sizes, scalar(1))
