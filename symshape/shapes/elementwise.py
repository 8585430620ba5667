"""Operators that work element by element: their shape, and what can be told of their elements."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, NamedTuple

from symshape.expr import Condition, Dim, Expr, all_of, any_of, ceildiv, eq, ge, le, maximum, minimum, ne, select
from symshape.expr.parser import RELATIONS
from symshape.ir import Element, Real, Span, Tensor, dtypes
from symshape.ir.values import MOST_FLOAT_ELEMENTS
from symshape.shapes import casts, estimates, flat, masks, patterns, reals, rounding, spans, sparsity
from symshape.shapes.broadcast import broadcast
from symshape.shapes.context import Context
from symshape.shapes.overflow import fit_integer, has_elements


class Arithmetic(NamedTuple):
    """One operation, on each kind of thing that may be known. A None result is an unknown element."""

    integers: Callable[..., Dim | None] = lambda op, *elements: None
    floats: Callable[..., Element] | None = None  # (op, dtype, *elements)
    span: Callable[..., Span] | None = None  # (op, *spans)
    span_holds_for_floats: bool = True
    may_wrap: Callable[..., bool] = lambda op, *elements: True  # False if the result is sure to fit the dtype.
    estimate: Callable[..., Real | None] | None = None  # (op, *estimates), for floats that are not followed exactly
    fit: Callable[..., Dim | None] = fit_integer  # (op, result, dtype), for an integer that may not fit
    rounds: str = ""  # How it rounds a float to a whole number, if that is what it does.
    picks: reals.Pick | None = None  # `minimum` or `maximum`. One bounded operand is then enough to bound one side.
    symbol: str = ""  # "+", "-", "*" or "abs", through which a tensor's content is followed.


def predicate(op: Context, x: Tensor, /) -> Tensor:
    return Tensor("bool", x.dims)


def sigmoid(op: Context, x: Tensor, /) -> Tensor:
    return Tensor(x.dtype, x.dims, None, None if "complex" in str(x.dtype) else Span(0, 1))


def pointwise(op: Context, *operands: Tensor, dtype: str | None = None) -> Tensor:
    """The broadcast shape with nothing known of the elements. The dtype defaults to the operands'."""
    shapes = []
    for x in operands:
        dtype = dtype or x.dtype
        if x.dims is not None:
            shapes.append(x.dims)
    return Tensor(dtype, broadcast(op, *shapes) if len(shapes) == len(operands) else None)


def arithmetic(op: Context, how: Arithmetic, *operands: Tensor) -> Tensor:
    """The operands must have one dtype, which is the result's."""
    result = pointwise(op, *operands)
    if result.dims is None:
        return result
    if result.dtype in dtypes.INTEGER_RANGES or how.picks or all(map(spans.is_informative, operands)):
        result = _with_elements(op, how, operands, result)
    content = _content(op, how.symbol, operands, result) if how.symbol and estimates.is_vague(result.data) else None
    return result if content is None else result._replace(content=content)


def _content(op: Context, symbol: str, operands: tuple[Tensor, ...], result: Tensor) -> Hashable:
    # A span is kept only if nothing wraps.
    is_exact = result.span is not None and None not in result.span[:2]
    if symbol == "abs":
        found = patterns.positions_of(op, operands[0], result.shape) if is_exact else None
        return found and found._replace(absolute=True)
    a, b = operands
    if symbol == "+" and result.dtype == "int64" and result.span and (ramp := _shifted_ramp(a, b)):
        return ramp
    if is_exact and symbol != "*" and (found := patterns.summed(op, a, b, 1 if symbol == "+" else -1, result.shape)):
        return found
    return sparsity.of_arithmetic(op, symbol, a, b, result)


def _with_elements(op: Context, how: Arithmetic, operands: tuple[Tensor, ...], result: Tensor) -> Tensor:
    dtype, data = result.dtype, None
    is_integer = dtype in dtypes.INTEGER_RANGES
    if (is_integer or how.floats) and (rows := _rows(operands, result)) is not None:
        data = tuple([one_element(op, how, dtype, *row) for row in rows])
        if None not in data:
            return Tensor(dtype, result.dims, data)
    bounded = operands if is_integer else tuple([rounding.with_span(op, x) for x in operands])
    result = Tensor(dtype, result.dims, data, _span(op, how, bounded, dtype))
    return _with_estimates(op, how, operands, result) if not is_integer and (how.estimate or how.rounds) else result


def _with_estimates(op: Context, how: Arithmetic, operands: tuple[Tensor, ...], result: Tensor) -> Tensor:
    """The result, with an estimate for each float element that it lacks."""
    rows = _rows(tuple([estimates.for_data(op, x) for x in operands]), result)
    if not rows or len(rows) > MOST_FLOAT_ELEMENTS:
        return result
    data = list(result.data or (None,) * len(rows))
    for at, row in enumerate(rows):
        if data[at] is not None or None in (given := [estimates.from_element(op, element) for element in row]):
            continue
        if how.estimate is not None:
            data[at] = estimates.stored(op, how.estimate(op, *given), result.dtype)
        elif row[0].may_be_nan:
            data[at] = estimates.whole(op, row[0], how.rounds)
        else:
            data[at] = rounding.to_whole(op, row[0], how.rounds, result.span, at if len(rows) > 1 else "")
    return result._replace(data=tuple(data)) if any(element is not None for element in data) else result


def _span(op: Context, how: Arithmetic, operands: tuple[Tensor, ...], dtype: str | None) -> Span | None:
    if not any(map(spans.is_informative, operands)):
        return None
    if how.picks:
        return spans.clamped(how.picks, operands)
    is_integer = dtype in dtypes.INTEGER_RANGES
    if how.span is None or not (is_integer or how.span_holds_for_floats):
        return None
    given = [spans.span_of(x) for x in operands]
    span, extremes = how.span(op, *given), None
    if is_integer and None in span[:2]:
        extremes = how.span(op, *[spans.closed(each, dtype) for each in given])
    if how in (ADD, SUB) and all(each.attained for each in given) and _meet_in_every_pair(*operands):
        span = span._replace(attained=True)
    return spans.fitted(op, span, dtype, extremes)


def one_element(op: Context, how: Arithmetic, dtype: str | None, *elements: Element) -> Element:
    """One element of the result, as the dtype stores it."""
    if None in elements:
        return None
    if dtype not in dtypes.INTEGER_RANGES:
        return how.floats(op, dtype, *elements) if how.floats else None
    result = how.integers(op, *elements)
    return how.fit(op, result, dtype) if isinstance(result, int) or how.may_wrap(op, *elements) else result


def compare(op: Context, relation: str, a: Tensor, b: Tensor) -> Tensor:
    """`relation` is one of == != < <= > >=. The rule must be registered with `identifies=True`."""
    if relation == "!=":
        return logical_not(op, compare(op, "==", a, b))
    result = pointwise(op, a, b, dtype="bool")
    if result.dims is None:
        return result
    rows = _rows((a, b), result)
    data = None if rows is None else tuple([_compare(op, relation, x, y, a.dtype) for x, y in rows])
    content: Hashable = None if data else patterns.compared(op, relation, a, b, result.dims)
    if content is None and (a.content or b.content):
        content = masks.compared(relation, a, b, result.dims)
    return Tensor("bool", result.dims, data, None, content)


def logic(op: Context, operator: str, a: Tensor, b: Tensor) -> Tensor:
    """`operator` is "and", "or" or "xor", on booleans. The rule must be registered with `identifies=True`."""
    result = pointwise(op, a, b, dtype="bool")
    if (shape := result.dims) is None:
        return result
    data = None
    if (rows := _rows((a, b), result)) is not None and not any(None in row for row in rows):
        data = tuple([_bit(op, _LOGIC[operator](ne(x, 0), ne(y, 0))) for x, y in rows])
    for x, other in ((a, b), (b, a)):
        if x.data is not None and set(x.data) == {int(operator == "and")}:
            return Tensor("bool", shape, data, None, masks.stretched(op, other, shape))
    left, right = masks.stretched(op, a, shape), masks.stretched(op, b, shape)
    content: Hashable = left and right and masks.combined(operator, left, right)
    if content is None and operator == "and":
        content = sparsity.either_zero(op, a, b, shape)
    return Tensor("bool", shape, data, None, content)


def logical_not(op: Context, x: Tensor) -> Tensor:
    """True where `x` is zero. The rule must be registered with `identifies=True`."""
    data = x.data and tuple([_bit(op, eq(e, 0)) if isinstance(e, int | Expr) else None for e in x.data])
    mask = masks.mask_of(x)
    return Tensor("bool", x.dims, data, None, mask and masks.negated(mask))


def where(op: Context, condition: Tensor, a: Tensor, b: Tensor, /) -> Tensor:
    result = pointwise(op, a, b, condition)._replace(dtype=a.dtype or b.dtype)
    rows = _rows((condition, a, b), result)
    data = None if rows is None else tuple([_choose(op, *row) for row in rows])
    span = spans.hull_of(op, (a, b)) if data is None or None in data else None
    content = sparsity.chosen(op, condition, a, b, result.dims) if data is None and result.dims else None
    return Tensor(result.dtype, result.dims, data, span, content)


def clip(op: Context, x: Tensor, low: Tensor | None, high: Tensor | None) -> Tensor:
    """`min(max(x, low), high)`, so `high` wins where they cross."""
    if low is None and high is None and x.data and (math.inf in x.data or -math.inf in x.data):
        return Tensor(x.dtype, x.dims)  # onnxruntime clips to the largest finite number.
    for how, bound in ((MAX, low), (MIN, high)):
        if bound is not None:
            x = arithmetic(op, how, x, bound)
    return x


def relu(op: Context, x: Tensor, /) -> Tensor:
    if x.dtype not in dtypes.INTEGER_RANGES and not spans.is_informative(x):
        return Tensor(x.dtype, x.dims)
    return clip(op, x, casts.zero(op, x.dtype), None)


def _floor_quotient(op: Context, a: Dim, b: Dim) -> Dim | None:
    nonzero = ne(b, 0)
    is_size = isinstance(b, Expr) and not has_elements(op, b)
    return a // b if op.proves(nonzero) or (is_size and op.assume(nonzero, "an integer is divided by it")) else None


def _truncated_quotient(op: Context, a: Dim, b: Dim) -> Dim | None:
    if (floor := _floor_quotient(op, a, b)) is None:
        return None
    same_sign = any_of(all_of(ge(a, 0), ge(b, 1)), all_of(le(a, 0), le(b, -1)))
    same_sign = op.scope.simplify_condition(ge(a, 0) if op.proves(ge(b, 0)) else same_sign)
    return floor if same_sign is True else select(same_sign, floor, ceildiv(a, b))


def _remainder(quotient: Callable[..., Dim | None], op: Context, a: Dim, b: Dim) -> Dim | None:
    # A hash is reduced to a bucket in this way, and that must not lead to assuming that the hash never wraps.
    q = quotient(op, a, b) if op.formula(a) == a else None
    return None if q is None else a - b * q


def never(op: Context, *elements: Dim) -> bool:
    return False


def _may_negate(op: Context, a: Dim, b: Dim) -> bool:
    """The one quotient that overflows is the least integer divided by -1."""
    return not op.proves(ne(b, -1))


def _rounding(name: str) -> Arithmetic:
    """The bounds of a span are whole, so they still hold."""
    exactly = partial(reals.to_whole, rounding=name)
    return Arithmetic(lambda op, a: a, exactly, lambda op, span: span.loose(), may_wrap=never, rounds=name)


def _extremum(pick: reals.Pick) -> Arithmetic:
    exactly, estimate = partial(reals.extremum, pick), partial(estimates.chosen, pick)
    return Arithmetic(lambda op, *dims: pick(*dims), exactly, may_wrap=never, estimate=estimate, picks=pick)


ADD = Arithmetic(lambda op, a, b: a + b, reals.add, spans.add, estimate=estimates.add, symbol="+")
SUB = Arithmetic(lambda op, a, b: a - b, reals.subtract, spans.subtract, estimate=estimates.subtract, symbol="-")
MUL = Arithmetic(lambda op, a, b: a * b, reals.multiply, spans.multiply, estimate=estimates.multiply, symbol="*")
DIV = Arithmetic(_truncated_quotient, reals.divide, spans.divide, False, _may_negate, estimates.divide)
FLOOR_DIV = Arithmetic(_floor_quotient, reals.floor_divide, spans.divide, False, _may_negate)
MOD = Arithmetic(partial(_remainder, _floor_quotient), reals.remainder, spans.remainder, False, never)
FMOD = Arithmetic(partial(_remainder, _truncated_quotient), reals.remainder, spans.truncated_remainder, False, never)
MIN, MAX = map(_extremum, (minimum, maximum))
NEG = Arithmetic(
    lambda op, a: -a, lambda op, dtype, x: reals.negate(x), spans.negate, estimate=lambda op, x: reals.negated(x)
)
ABS = Arithmetic(
    lambda op, a: maximum(a, -a), reals.absolute, spans.absolute, estimate=estimates.absolute, symbol="abs"
)
SIGN = Arithmetic(lambda op, a: maximum(minimum(a, 1), -1), None, lambda op, a: Span(-1, 1))
SQRT = Arithmetic(floats=reals.square_root, span=spans.square_root, estimate=estimates.square_root)
FLOOR, CEIL, ROUND, TRUNC = map(_rounding, ("floor", "ceil", "round", "trunc"))

_LOGIC: dict[str, Callable[[Condition, Condition], Condition]] = {
    "and": all_of,
    "or": any_of,
    "xor": lambda a, b: ne(select(a, 1, 0), select(b, 1, 0)),
}


def _rows(operands: tuple[Tensor, ...], result: Tensor) -> list[tuple[Any, ...]] | None:
    """For each element of a small result, the elements that make it."""
    datas = [x.data for x in operands if x.data is not None]
    if len(datas) < len(operands) or result.dims is None or (sizes := flat.small(result.dims)) is None:
        return None
    return list(zip(*[flat.stretch(data, flat.sizes_of(x), sizes) for data, x in zip(datas, operands)]))


def _shifted_ramp(a: Tensor, b: Tensor) -> masks.Ramp | None:
    for x, offset in ((a, b), (b, a)):
        if isinstance(x.content, masks.Ramp) and offset.data and len(offset.data) == 1:
            shift = offset.data[0]
            if isinstance(shift, Expr) or (isinstance(shift, int) and abs(shift) < 2**62):
                return x.content._replace(start=x.content.start + shift)
    return None


def _meet_in_every_pair(a: Tensor, b: Tensor) -> bool:
    """Whether they vary along different axes, as a column and a row do."""
    return all(1 in pair for pair in zip(reversed(a.shape), reversed(b.shape)))


def _bit(op: Context, condition: Condition) -> Dim:
    return select(op.scope.simplify_condition(condition), 1, 0)


def _compare(op: Context, relation: str, a: Element, b: Element, dtype: str | None) -> Dim | None:
    if isinstance(a, int | Expr) and isinstance(b, int | Expr):
        return _bit(op, RELATIONS[relation](a, b))
    if isinstance(a, float) and isinstance(b, float):
        return int(masks.relation_holds(a, relation, b))
    if not (isinstance(a, float | Real) and isinstance(b, float | Real) and (gap := reals.gap_between(a, b, dtype))):
        return None
    bit = _bit(op, RELATIONS[relation](gap.numerator, 0))
    if has_elements(op, gap.numerator, gap.valid) and not op.proves(gap.valid):
        # Data may lie anywhere, and a comparison is no reason to assume that it does not.
        return op.provisional(bit, gap.valid, reals.ROUNDS, "bool")
    return bit if op.assume(gap.valid, reals.ROUNDS, learn=False) else None


def _choose(op: Context, condition: Element, a: Element, b: Element) -> Element:
    if isinstance(condition, int):
        return a if condition else b
    if isinstance(condition, Expr) and isinstance(a, int | Expr) and isinstance(b, int | Expr):
        return select(ne(condition, 0), a, b)
    if not (isinstance(a, float | Real) and isinstance(b, float | Real)):
        return None
    if not isinstance(condition, Expr):
        return estimates.chosen(None, op, a, b)
    pick = partial(select, ne(op.formula(condition), 0))
    x = reals.chosen(pick, a, b) or estimates.chosen(pick, op, a, b)
    return x and x._replace(valid=all_of(x.valid, op.validity(condition)))
