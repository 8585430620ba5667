"""Validating what a user's rule says, so that a slip is an error and never a wrong answer."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from math import prod
from numbers import Integral
from typing import Any

from symshape.expr import Condition, Dim, Expr, Predicate, Symbol, ge, gt, lt, symbols_of, within
from symshape.ir import NotKnown, Span, Tensor, dtypes
from symshape.ir.values import find_all
from symshape.shapes import flat
from symshape.shapes.context import Context


class UserOp:
    """The `op` of `symshape.rules`. What needs no validation is the engine's own."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self._made: set[Symbol] | None = None  # None until the rule has asked for a size.

    def __getattr__(self, name: str) -> Any:
        return getattr(self.context, name)

    def data_size(self, lower: Dim, upper: Dim | None, why: str, *, label: object = "") -> Dim:
        lower, upper = self._bounds(lower, upper)
        return self._remember(self.context.data_size(lower, upper, why, label=label), upper)

    def unknown_size(self, why: str, lower: Dim = 0, upper: Dim | None = None, *, label: object = "") -> Dim:
        lower, upper = self._bounds(lower, upper)
        return self._remember(self.context.unknown_size(why, lower, upper, label=label), upper)

    def fact(self, condition: Condition, why: str) -> None:
        answer = self.context.decide(_condition(condition))
        if answer is False:
            raise ValueError(f"the fact {why!r} can never hold; note that dims are compared with eq(a, b), not ==")
        if answer is None and self._made is None:
            raise ValueError(f"the fact {why!r} is about no size that the rule made; use op.require or op.assume")
        # A size whose bounds meet gets no symbol. What is then left of its fact must not limit the inputs.
        if self._made and not self._made.isdisjoint(symbols_of(condition)):
            self.context.fact(condition, why)

    def assume(self, condition: Condition, why: str) -> None:
        if not self.context.assume(_condition(condition), why):
            raise NotKnown(f"its rule needs to assume that {why}")

    def _bounds(self, lower: object, upper: object) -> tuple[Dim, Dim | None]:
        low, high = _dim(lower), None if upper is None else _dim(upper)
        if self.context.proves(lt(low, 0)) or (high is not None and self.context.proves(gt(low, high))):
            raise ValueError(f"a size cannot have the bounds {low} and {high}")
        return low, high

    def _remember(self, size: Dim, upper: Dim | None) -> Dim:
        has_symbol = upper is None or size != self.context.simplify(upper)
        self._made = {*(self._made or ()), *(symbols_of(size) if has_symbol else ())}
        return size


def validated(function: Callable[..., Any]) -> Callable[..., Any]:
    def apply(op: Context, /, *operands: Any, **attributes: Any) -> Any:
        result = function(UserOp(op), *operands, **attributes)
        given = list(find_all(Tensor, [*operands, *attributes.values()]))
        if type(result) not in (list, tuple):
            return _output(op, result, given)
        return [_output(op, each, given) for each in result]

    return apply


def _output(op: Context, x: Any, operands: list[Tensor]) -> Any:
    """A rule that returns an operand means its dtype and shape: the operator may well change the elements."""
    if not isinstance(x, Tensor):
        return x
    dtype = x.dtype and str(x.dtype)
    if dtype is not None and dtype not in dtypes.NAMES:
        raise ValueError(f"{x.dtype!r} is not the name of a dtype, such as 'float32'")
    dims = None if x.dims is None else tuple(map(_dim, x.dims))
    if any(isinstance(dim, int) and dim < 0 for dim in dims or ()):
        raise ValueError(f"the shape {list(dims or ())} has a negative size; for one not known, use op.unknown_size")
    result = Tensor(dtype, dims)
    data = None if any(x.data is each.data for each in operands) else x.data
    span = None if any(x.span is each.span for each in operands) else x.span
    if (data or span) and dtype not in dtypes.INTEGER_RANGES:
        raise ValueError(f"only an integer or boolean output may have elements or a range, not {result}")
    return Tensor(dtype, dims, None if data is None else _elements(op, result, data), span and _range(op, result, span))


def _elements(op: Context, x: Tensor, data: Iterable[object]) -> tuple[Dim | None, ...] | None:
    elements = tuple([None if each is None else _dim(each) for each in data])
    shape = tuple(map(op.simplify, x.dims or ()))
    sizes = [dim for dim in shape if isinstance(dim, int)]
    if x.dims is None or len(sizes) < len(shape) or prod(sizes) != len(elements):
        raise ValueError(f"{x} does not have exactly {len(elements)} elements")
    for each in elements:
        if each is not None and op.decide(within(each, *dtypes.INTEGER_RANGES[x.dtype])) is False:
            raise ValueError(f"{x} cannot hold {each}")
    return elements if flat.small(x.dims) is not None else None


def _range(op: Context, x: Tensor, span: Span) -> Span | None:
    low, high = (None if end is None else _dim(end) for end in span[:2])
    # A range says nothing of an empty tensor, so indices into no rows may run from 0 to -1.
    if low is None or high is None or not op.proves(gt(low, high)):
        return Span(low, high)
    if x.dims is not None and op.proves(ge(x.size, 1)):
        raise ValueError(f"no element lies from {low} to {high}")
    return None


def _dim(value: object) -> Dim:
    if not isinstance(value, Integral | Expr):
        raise TypeError(f"a size or an element must be an integer or a formula, not {value!r}")
    return value if isinstance(value, Expr) else int(value)


def _condition(value: object) -> Condition:
    if not isinstance(value, bool | Predicate):
        raise TypeError(f"a condition is built with eq, le and the like, not {value!r}")
    return value
