"""Operators that make a tensor from sizes."""

from __future__ import annotations

from symshape.engine import Op
from symshape.engine.control import truth
from symshape.expr import Dim, Symbol, ge, le, ne, symbols_of
from symshape.frontends.openvino.rules import conversions, numerics
from symshape.frontends.openvino.rules.table import NARROW, index_dtype, is_folded, rule
from symshape.frontends.openvino.tensors import dtype_named
from symshape.ir import NotKnown, Real, Tensor, dtypes
from symshape.shapes import casts, creation, elementwise, spans


@rule("ShapeOf")
def shape_of(op: Op, x: Tensor, *, output_type: str = "i64") -> Tensor:
    if any(_is_unique_along_axis(op, symbol) for symbol in symbols_of(*x.dims or ()) if symbol.kind == "data"):
        raise NotKnown("at each use of this shape, OpenVINO may put the length that an axis had before Unique")
    return casts.cast(op, creation.shape_of(op, x), index_dtype(op, output_type))


@rule("Range")
def arange(op: Op, start: Tensor, stop: Tensor, step: Tensor, *, output_type: str = "") -> Tensor:
    """The operands may each have a type of their own."""
    operands = [numerics.without_sentinels(op, numerics.without_rounded(x)) for x in (start, stop, step)]
    dtype = dtype_named(output_type) or start.dtype
    if all(map(_is_whole, operands)):
        integers = dtype if dtype in dtypes.INTEGER_RANGES else "int64"
        result = _range(op, *[conversions.convert(op, x, integers) for x in operands])
        result = numerics.in_int32(op, result) if dtype in NARROW else result
        return result if dtype == integers else Tensor(dtype, result.dims)
    if dtype not in dtypes.INTEGER_RANGES:
        run_as = dtype if dtype == "float32" or is_folded(op) else "float32"
        return _range(op, *[casts.cast(op, x, run_as) for x in operands])._replace(dtype=dtype)
    # For integers from fractions, the spec truncates the operands and the CPU plugin does not.
    return Tensor(dtype, (op.data_size(0, _most_steps(op, *operands), "the length of a range between fractions"),))


@rule("Eye")
def eye(
    op: Op, rows: Tensor, columns: Tensor, shift: Tensor, batch: Tensor | None = None, *, output_type: str
) -> Tensor:
    dims = (*(() if batch is None else op.ints(batch)), op.scalar(rows), op.scalar(columns))
    return creation.eye(op, dims, shift.data[0] if shift.data else None, dtype_named(output_type))


@rule("RandomUniform", random=True)
def random_uniform(op: Op, shape: Tensor, low: Tensor, high: Tensor, *, output_type: str) -> Tensor:
    return Tensor(dtype_named(output_type), op.require_sizes(op.ints(shape)))


@rule("Multinomial", random=True)
def multinomial(op: Op, weights: Tensor, samples: Tensor, *, convert_type: str) -> Tensor:
    batch, _ = op.require_rank(weights, 2)
    return Tensor(index_dtype(op, convert_type), op.require_sizes((batch, op.scalar(samples))))


def _is_unique_along_axis(op: Op, symbol: Symbol) -> bool:
    place = op.frame.run.origins[symbol].place
    return place is not None and place.node.operator.name == "Unique" and len(place.node.inputs) == 2


def _is_whole(x: Tensor) -> bool:
    element = x.data[0] if x.data else None
    if isinstance(element, Real):
        return element.exact and element.denominator == 1
    return x.dtype in dtypes.INTEGER_RANGES or (isinstance(element, float) and element.is_integer())


def _range(op: Op, start: Tensor, stop: Tensor, step: Tensor) -> Tensor:
    """If the step points away from the end, the spec gives no elements but the CPU plugin `|gap/step|` of them."""
    why = "the CPU plugin fills a range that leads away from its end"
    span = spans.span_of(step)
    falls = span.high is not None and op.proves(le(span.high, 0))
    if falls or spans.is_nonnegative(op, span):
        low, high = (stop, start) if falls else (start, stop)
        leads_there = elementwise.compare(op, "<=", low, high)
        if truth(leads_there) is not None and op.assume(ne(op.scalar(leads_there), 0), why, learn=False):
            return creation.arange(op, start, stop, step)
    if is_folded(op):
        return creation.arange(op, start, stop, step)
    return Tensor(start.dtype, (op.data_size(0, _most_steps(op, start, stop, step), f"the length of a range: {why}"),))


def _most_steps(op: Op, start: Tensor, stop: Tensor, step: Tensor) -> Dim | None:
    least_step = spans.absolute(op, spans.span_of(step)).low
    is_long = step.dtype in dtypes.INTEGER_RANGES or (least_step is not None and op.proves(ge(least_step, 1)))
    gap = spans.absolute(op, spans.subtract(op, spans.span_of(stop), spans.span_of(start))).high
    return op.simplify(gap) if is_long and gap is not None else None
