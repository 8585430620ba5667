"""Python's operators on SymInts, SymFloats and SymBools, the sizes that they start from, and run-time asserts."""

from __future__ import annotations

from functools import partial, reduce

from symshape.engine import Op
from symshape.engine.control import truth
from symshape.expr import Dim, all_of, eq, within
from symshape.frontends.torch.rules.arguments import Tensors
from symshape.frontends.torch.rules.elementwise import RELATIONS, combine, compare
from symshape.frontends.torch.rules.promotion import is_integral, real
from symshape.frontends.torch.rules.table import name_of, rule
from symshape.ir import Shape, Tensor
from symshape.shapes import casts, creation, elementwise, powers, views
from symshape.shapes.creation import scalar
from symshape.shapes.writes import Writes, written

python_rule = partial(rule, domain="operator")
torch_rule = partial(rule, domain="torch")

_ARITHMETIC = {
    "add": elementwise.ADD, "sub": elementwise.SUB, "mul": elementwise.MUL, "pow": powers.POW,
    "truediv": elementwise.DIV, "floordiv": elementwise.FLOOR_DIV, "mod": elementwise.MOD, "neg": elementwise.NEG,
    "abs": elementwise.ABS, "sym_max": elementwise.MAX, "sym_min": elementwise.MIN,
    "lshift": powers.shift("int64", left=True), "rshift": powers.shift("int64", left=False),
}  # fmt: skip
_ROUNDINGS = {"floor": elementwise.FLOOR, "ceil": elementwise.CEIL, "round": elementwise.ROUND}
_PASSED = scalar(1, "bool")


def _type_of(*numbers: Tensor) -> str | None:
    kinds = {x.dtype for x in numbers}
    return None if None in kinds else "int64" if all(map(is_integral, kinds)) else "float64"


def _unlimited(how: elementwise.Arithmetic) -> elementwise.Arithmetic:
    """Python's integers do not overflow. A constant beyond int64 is not followed."""
    return how._replace(may_wrap=elementwise.never, fit=lambda op, n, dtype: n if -(2**63) <= n < 2**63 else None)


rule("sym_numel")(creation.element_count)
torch_rule("sym_ite")(elementwise.where)


@rule("sym_size.int")
def size(op: Op, x: Tensor, dim: int, /) -> Tensor:
    return scalar(None if x.dims is None else x.shape[op.axis(dim, x.rank)])


@rule("_shape_as_tensor")
def sizes(op: Op, x: Tensor, /) -> Tensor:
    return creation.shape_of(op, x)


@rule("sym_stride.int", "sym_storage_offset", "sym_is_contiguous", random=True)
def placement(op: Op, x: Tensor, /) -> Tensor:
    is_test = name_of(op) == "sym_is_contiguous"
    found = op.symbol("unknown", 0, 1 if is_test else None, "how a tensor lies in memory is not followed", element=True)
    return scalar(found, "bool" if is_test else "int64")


@rule("item", "_local_scalar_dense", "is_nonzero")
def item(op: Op, x: Tensor, /) -> Tensor:
    if x.dims is not None:
        op.require_equal(x.size, 1, "only a tensor of one element is a number")
    is_truth = x.dtype == "bool" or name_of(op) == "is_nonzero"
    dtype = "bool" if is_truth else "complex128" if real(x.dtype) != x.dtype else _type_of(x)
    return casts.cast(op, views.view(x, ()), dtype)


@python_rule("add", "sub", "mul", "pow", "truediv", "floordiv", "mod", "lshift", "rshift")
@torch_rule("sym_max", "sym_min")
def arithmetic(op: Op, a: Tensor, b: Tensor, /) -> Tensor:
    name = name_of(op)
    if name in ("truediv", "floordiv", "mod") and (nonzero := truth(b)) is not None:
        op.require(nonzero, "a number is divided by it")
    return combine(op, _unlimited(_ARITHMETIC[name]), a, b, "float64" if name == "truediv" else _type_of(a, b))


@torch_rule("sym_sum")
def add_all(op: Op, terms: Tensors, /) -> Tensor:
    return reduce(lambda a, b: combine(op, _unlimited(elementwise.ADD), a, b, _type_of(a, b)), terms, scalar(0))


@python_rule("neg", "pos", "abs")
def signed(op: Op, x: Tensor, /) -> Tensor:
    x, name = casts.cast(op, x, _type_of(x)), name_of(op)
    return x if name == "pos" else elementwise.arithmetic(op, _unlimited(_ARITHMETIC[name]), x)


@python_rule(*RELATIONS)
def comparison(op: Op, a: Tensor, b: Tensor, /) -> Tensor:
    return compare(op, RELATIONS[name_of(op)], a, b, _type_of(a, b))


@torch_rule("sym_int")
@rule("floor", "ceil", "trunc", domain="math")
@rule("round", domain="builtins")
def to_integer(op: Op, x: Tensor, digits: object = None, /) -> Tensor:
    if digits is not None:
        return Tensor(_type_of(x), ())
    how = _ROUNDINGS.get(name_of(op))
    return casts.cast(op, x if how is None else elementwise.arithmetic(op, how, x), "int64")


@torch_rule("sym_float", "sym_sqrt", "_sym_sqrt")
def to_float(op: Op, x: Tensor, /) -> Tensor:
    x = casts.cast(op, x, "float64")
    return x if name_of(op) == "sym_float" else elementwise.arithmetic(op, elementwise.SQRT, x)


@rule("mutated", domain="symshape", random=True)
def mutated(op: Op, x: Tensor, /, parts: Tensors = ()) -> Tensor:
    """A value after something else has written to its memory. If there are `parts`, only those views were written."""
    result = Tensor(x.dtype, x.dims, cases=x.cases)
    if not parts or x.dtype is None or any(part.dtype != x.dtype or part.dims is None for part in parts):
        return result
    return written(op, x, parts[0], result, Writes(sum(part.size for part in parts), 1), adds=False)


@rule("reshaped", domain="symshape", random=True)
def reshaped(op: Op, x: Tensor, before: Tensor, after: Tensor | None = None, /) -> Tensor:
    """A value that may be the very tensor whose shape has just been changed."""
    if None not in (x.dtype, before.dtype) and x.dtype != before.dtype:
        return Tensor(x.dtype, x.dims)
    if x.dims is not None and before.dims is not None:
        is_another = x.rank != before.rank or op.decide(all_of(*map(eq, x.shape, before.shape))) is False
        if is_another or (after is not None and after.dims == before.dims):
            return Tensor(x.dtype, x.dims)
    op.note("not_inferred", "an operator may have changed its shape in place")
    return Tensor(x.dtype, None)


@rule("_assert_scalar", "_assert_async")
def assertion(op: Op, test: Tensor, /, assert_msg: str = "") -> Tensor:
    if (holds := truth(test)) is not None:
        # torch's own message only restates the condition, in symbols that the user never sees.
        is_users = assert_msg and not assert_msg.startswith("Runtime assertion failed")
        op.require(holds, f"the program asserts it ({assert_msg})" if is_users else "the program asserts it")
    return _PASSED


@rule("sym_constrain_range", "sym_constrain_range_for_size")
def constrain_range(op: Op, value: Tensor, /, min: Dim | None = None, max: Dim | None = None) -> Tensor:
    if min is None and name_of(op) == "sym_constrain_range_for_size":
        min = 0
    low, high = (end if isinstance(end, int) and abs(end) < 2**63 - 2 else None for end in (min, max))
    if is_integral(value.dtype):
        op.require(within(op.scalar(value), low, high), "the program asserts this range")
    return _PASSED


@rule("_assert_tensor_metadata")
def assert_type(op: Op, x: Tensor, /, size: Shape | None = None) -> Tensor:
    if size is not None and x.dims is not None:
        op.require_shape(x.shape, size, "the program asserts this shape")
    return _PASSED
