"""Arithmetic on sizes as the CPU plugin does it, which is not always as the spec says.

The plugin holds every integer wider than 8 bits in an i32, and takes some integer operations through f32. It runs f64
as f32, divides floats by multiplying with the reciprocal, and regroups chains of float operations. What OpenVINO folds
while it loads a model follows the spec. So an element is kept only where both agree: a limit under which they do is
listed as an assumption, and a rounding that may go either way gets a symbol that covers both.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

from symshape.engine import Op
from symshape.expr import Dim, Expr, Symbol, all_of, ceildiv, ge, le, maximum, ne, symbols_of, within
from symshape.frontends.openvino.fusions import operands_from
from symshape.frontends.openvino.rules.reordering import unless_moved
from symshape.frontends.openvino.rules.table import ancestors, is_folded, may_be_constant
from symshape.ir import Element, Node, Real, Span, Tensor, dtypes
from symshape.shapes import elementwise, estimates, masks, reals, spans
from symshape.shapes.elementwise import ADD, CEIL, DIV, FLOOR, MUL, SUB, Arithmetic
from symshape.shapes.overflow import has_elements, scale_of

INT32 = dtypes.INTEGER_RANGES["int32"]
# Up to this numerator, an error of a few last places cannot carry a fraction across a whole number.
_LARGEST_NUMERATOR = 2**20
_LARGEST_ESTIMATE = 2**30
# An i32 in place of one of these may hold what the type cannot. It is wrapped only as it leaves the model.
_EMULATED = ("int16", "uint16", "uint32", "uint64")
_SUMS = ("Add", "Subtract")
_FUSED = (*_SUMS, "Multiply", "Divide", "Power")


def arithmetic(op: Op, how: Arithmetic, *operands: Tensor) -> Tensor:
    """For an operation that the plugin does on integers as integers. `in_float32` is for the others."""
    dtype = operands[0].dtype
    follows_elements = all(x.data is not None for x in operands)
    if dtype == "float64" and how in (MUL, elementwise.NEG) and any(_has_range(op, x) for x in operands):
        return elementwise.pointwise(op, *operands)  # OpenVINO bounds such a product by 0 on both sides, and folds it.
    if dtype not in dtypes.INTEGER_RANGES:
        if follows_elements and how.floats is not None and not _is_constant(op, *operands):
            how = how._replace(floats=partial(_float_step, how))
        if how.estimate is not None and any(x.data is not None for x in operands):
            how = how._replace(estimate=partial(_estimate_step, how.estimate))
        return as_run(op, unless_moved(op, elementwise.arithmetic(op, how, *operands), *operands))
    if _is_constant(op, *operands):
        return elementwise.arithmetic(op, how, *operands)
    return unless_moved(op, on_integers(op, partial(elementwise.arithmetic, op, how), *operands), *operands)


def on_integers(op: Op, compute: Callable[..., Tensor], *operands: Tensor) -> Tensor:
    """`compute(*operands)`, but never wrapped to a narrow type: the plugin may saturate it, or keep all 32 bits."""
    dtype = operands[0].dtype
    if dtype in dtypes.INTEGER_RANGES and all(x.data is not None for x in operands):
        result = compute(*[without_sentinels(op, x)._replace(dtype="int64") for x in operands])._replace(dtype=dtype)
    else:
        result = compute(*operands)
    if may_exceed_dtype(op, *operands):
        return Tensor(dtype, result.dims)
    return in_int32(op, in_float32(op, result) if fused_operands(op, *operands) else result)


def fused_operands(op: Op, *operands: Tensor) -> list[int]:
    """The positions of the operands that the plugin may never store.

    It makes arithmetic with constants a part of the reduction before it, in f32, and rounds only the last result.
    """

    def is_of_our_kind(node: Node) -> bool:
        """A conversion between integers and floats ends the fusion."""
        dtype = getattr(op.frame.values[node.outputs[0]], "dtype", None)
        return (dtype in dtypes.INTEGER_RANGES) == (operands[0].dtype in dtypes.INTEGER_RANGES)

    found = operands_from(op.node, "reduction")
    found = [at for at in found if all(map(may_be_constant, operands[:at] + operands[at + 1 :]))]
    if not found or is_folded(op):
        return []
    behind = filter(None, ancestors(op, is_of_our_kind))
    is_cut_off = [not is_of_our_kind(node) for node in behind if node.operator.name.startswith("Reduce")]
    return [] if is_cut_off and all(is_cut_off) else found


def may_exceed_dtype(op: Op, *operands: Tensor) -> bool:
    """Whether the plugin may hold a number that the dtype cannot, and so compute with another than the one reported."""

    def is_doubtful(symbol: Symbol) -> bool:
        """It stands for what a rule could not tell."""
        return symbol.kind == "unknown" or (symbol.kind != "input" and op.is_element(symbol))

    def is_unstored(at: int, x: Tensor) -> bool:
        """Inside a fused kernel, a byte has 32 bits and an integer may have a fraction."""
        makers = ancestors(op, lambda node: False) if x.dtype in ("int8", "uint8") else ()
        if any(node is not None and node.operator.name in _FUSED for node in makers):
            return True
        return at in operands_from(op.node, "fraction") and x.dtype in dtypes.INTEGER_RANGES

    for at, x in enumerate(operands):
        if x.dtype in _EMULATED or is_unstored(at, x):
            low, high, *_ = spans.loosened(x) or (None, None)
            if low is None or high is None or any(map(is_doubtful, symbols_of(low, high))):
                return True
    return False


def extremum(op: Op, how: Arithmetic, a: Tensor, b: Tensor) -> Tensor:
    """Beside a NaN the plugin may give the other operand, which the result's span allows for in any format."""
    if may_exceed_dtype(op, a, b):
        return elementwise.pointwise(op, a, b)
    result = unless_moved(op, elementwise.arithmetic(op, how, a, b), a, b)
    is_fused = result.dtype in dtypes.INTEGER_RANGES and (operands_from(op.node, "float32") or fused_operands(op, a, b))
    return in_float32(op, result) if is_fused else result


def in_int32(op: Op, x: Tensor) -> Tensor:
    """What is known of a computed integer, as far as neither its type nor the plugin's 32 bits overflow."""
    if x.dtype not in dtypes.INTEGER_RANGES:
        return x
    if x.span is not None and None in x.span[:2]:
        x = x._replace(span=None, content=None)  # An end that is open may have wrapped.
    is_wider = dtypes.INTEGER_RANGES[x.dtype][1] > INT32[1]
    why = "the CPU plugin computes it in 32 bits" if is_wider else "it must not wrap"
    return _limited(op, x, held_range(x.dtype), why)


def held_range(dtype: str | None) -> tuple[int, int]:
    """The numbers that both an integer type and the plugin's 32 bits hold."""
    low, high = dtypes.INTEGER_RANGES[dtype]
    return max(low, INT32[0]), min(high, INT32[1])


def in_float32(op: Op, x: Tensor, largest: int = 2**24) -> Tensor:
    """What is known of an integer that passes through f32."""
    if x.dtype not in dtypes.INTEGER_RANGES:
        return x
    kept = _limited(op, x, (-largest, largest), "beyond this, the CPU plugin rounds the integer to float32")
    if kept.span is not None and kept.span.high is None:
        kept = kept._replace(span=None, content=None)  # The largest i32 comes out as the least.
    return x if kept == x or is_folded(op) else kept


def quotient(op: Op, how: Arithmetic, a: Tensor, b: Tensor) -> Tensor:
    """A quotient or a remainder. Of operands that f32 rounds, not even the remainder's range holds."""
    if a.dtype in dtypes.INTEGER_RANGES and not _is_constant(op, a, b):
        given, is_remainder = (a, b), how in (elementwise.MOD, elementwise.FMOD)
        # Where the signs differ, the multiple of `b` that is subtracted may be as large as both operands together.
        may_add_up = how is elementwise.MOD and not all(spans.is_nonnegative(op, spans.span_of(x)) for x in given)
        largest = 2**23 if may_add_up else 2**24
        a, b = in_float32(op, a, largest), in_float32(op, b, largest) if b.data or is_remainder else b
        if None in spans.span_of(a)[:2] or 0 in (b.data or ()) or (is_remainder and (a, b) != given):
            return elementwise.pointwise(op, a, b)
    return arithmetic(op, how, a, b)


def without_sentinels(op: Op, x: Tensor) -> Tensor:
    """The plugin saturates a constant such as INT64_MAX, so what is computed from it is not known."""
    if any(isinstance(e, int) and not INT32[0] <= e <= INT32[1] for e in x.data or ()) and not is_folded(op):
        return Tensor(x.dtype, x.dims)
    return x


def as_loaded(op: Op, x: Tensor) -> Tensor:
    """The plugin rounds an f64 constant to f32, so only those that this leaves alone are followed."""
    floats = [e for e in x.data or () if isinstance(e, float) and math.isfinite(e)] if x.dtype == "float64" else []
    if all(reals.rounded(e, "float32") == e for e in floats) or is_folded(op):
        return x
    return as_run(op, x._replace(data=None, span=spans.loosened(x)))


def without_rounded(x: Tensor) -> Tensor:
    """For a comparison, which an error in the last place may turn, as may the plugin's reading of NaN."""
    has_nan = any(isinstance(element, float) and math.isnan(element) for element in x.data or ())
    if has_nan or any(isinstance(element, Real) and not element.exact for element in x.data or ()):
        return x._replace(data=None)
    return x


def as_run(op: Op, x: Tensor) -> Tensor:
    """The plugin runs f64 as f32 and i64 as i32, which may move an element past the end of its span."""
    if x.span and x.dtype in dtypes.INTEGER_RANGES:
        low, high, *_ = x.span
        if (isinstance(low, int) and low > INT32[1]) or (isinstance(high, int) and high < INT32[0]):
            return x._replace(span=None, content=None)
    return x._replace(span=spans.fitted(op, x.span, "float32")) if x.dtype == "float64" and x.span else x


def sparse_content(x: Tensor) -> masks.Sparse | None:
    """What bounds the count of a test, whichever way the test goes for a NaN."""
    known = masks.known(x)
    return known if isinstance(known, masks.Sparse) and not known.or_nan else None


def _limited(op: Op, x: Tensor, limits: tuple[int, int], why: str) -> Tensor:
    data = x.data and tuple(
        [kept_if_it_fits(op, e, limits, why, x.dtype) if isinstance(e, int | Expr) else e for e in x.data]
    )
    span_fits = all(_fits(op, end, limits, why) for end in (x.span or ())[:2] if end is not None)
    if data == x.data and span_fits:
        return x
    # Only 8 bits are stored as such, so any other type's own range is no bound either.
    return Tensor(x.dtype, x.dims, data, None if dtypes.BITS[x.dtype] in (8, 32, 64) else Span(None, None))


def kept_if_it_fits(op: Op, value: Dim, limits: tuple[int, int], why: str, dtype: str | None) -> Dim | None:
    """The element if it fits. For data that may not, that is assumed only if a size comes to need it."""
    if _fits(op, value, limits, why):
        return value
    if dtype in ("int32", "int64") and has_elements(op, value):
        return op.provisional(value, within(value, *limits), why, dtype)
    return None


def _fits(op: Op, value: Dim, limits: tuple[int, int], why: str) -> bool:
    """A size is assumed to fit, unless only tiny sizes would. Data, such as a hash, has to be proved to fit."""
    low, high = limits
    if isinstance(value, int) or has_elements(op, value):
        return op.proves(within(value, low, high))
    if high >= INT32[1] and _is_plain_sum(value):
        return low < 0 or op.assume(ge(value, 0), why, learn=False)
    largest = max(abs(value.const), *[abs(c) for _, c in value.terms])
    fits = within(value, low, high)
    return op.assume(fits, why, learn=False) if 4 * largest < high else op.proves(fits)


def _has_range(op: Op, x: Tensor) -> bool:
    """Whether OpenVINO may know an upper bound on an element: from the file's ranges, or from its formula alone."""
    ranged = symbols_of(*[claim.condition for claim in op.frame.run.root.claims if claim.kind == "model"])
    tops = [each.numerator for each in x.data or () if isinstance(each, Real)]
    sizes = [top for top in tops if isinstance(top, Expr) and not has_elements(op, top)]
    return any(size.symbols & ranged or op.scope.bare().most(size) is not None for size in sizes)


def _is_plain_sum(value: Expr) -> bool:
    """Such as `past + new + 1`. Like a size itself, it is taken to fit in 32 bits."""
    return scale_of(value) <= 2**24 and all(len(factors) == 1 and abs(c) <= 2**6 for factors, c in value.terms)


def _is_constant(op: Op, *operands: Tensor) -> bool:
    return all(x.data and all(isinstance(e, int | float) for e in x.data) for x in operands) and is_folded(op)


def _float_step(how: Arithmetic, op: Op, dtype: str, *elements: float | Real) -> Element:
    """One operation on floats. A result that may be off by a few last places is marked as `summed`."""
    first, run_as = elements[0], "float32" if dtype == "float64" else dtype
    if how in (FLOOR, CEIL) and isinstance(first, Real) and first.summed and first.factor is None:
        whole = round_either_way(op, first, "floor" if how is FLOOR else "ceil")
        return None if whole is None else _as_float(Real(whole, 1, True))
    given = [reals.rounded(e, run_as) if isinstance(e, float) else e for e in elements]
    if how in (ADD, SUB, MUL, DIV):
        # A number that we know may still be computed at run time, so it is followed as a size is.
        given = [(isinstance(e, float) and reals.as_exact(e)) or e for e in given]
        if not any(isinstance(e, Real) for e in given):
            return None
    result = how.floats(op, run_as, *given) if how.floats and how not in (elementwise.MOD, elementwise.FMOD) else None
    if how is DIV and isinstance(result, Real) and isinstance(given[1], Real) and isinstance(given[1].numerator, Expr):
        result = result._replace(exact=False)  # A size times its reciprocal need not be 1.
    if not isinstance(result, Real) or result.exact or how not in (ADD, SUB, MUL, DIV):
        return _as_float(result)
    if dtype == "float16":
        return None
    if dtype == "float32" and not _may_be_fused(op):
        if how is MUL:
            return result
        divisor = elements[-1]
        if how is DIV and isinstance(divisor, float) and divisor.is_integer() and divisor <= 4096:
            product = reals.multiply(op, dtype, given[0] or first, reals.rounded(1 / divisor, dtype) or 0.0)
            if isinstance(product, Real) and not product.drift:
                return product  # The reciprocal is so close that it rounds as the division does.
    return result._replace(drift=0, summed=True, cancels=result.cancels or _may_be_fused(op, _SUMS))


def _estimate_step(step: Callable[..., Real | None], op: Op, *operands: Real) -> Real | None:
    """Regrouping keeps the error of a product small, but not that of what is computed from a sum."""
    x = None if _may_be_fused(op, _SUMS) else estimates.stored(op, step(op, *operands), "float32")
    return x and estimate_if_it_fits(op, x)


def estimate_if_it_fits(op: Op, x: Real) -> Real | None:
    """The integer that an estimate becomes must fit in the plugin's 32 bits."""
    if not estimates.is_estimate(x) or max(map(abs, estimates.interval(op, x))) <= _LARGEST_ESTIMATE:
        return x
    fits = le(x.numerator, x.denominator * _LARGEST_ESTIMATE ** (1 + x.root))
    return x._replace(valid=all_of(x.valid, fits)) if estimates.is_close(x) else None


def _may_be_fused(op: Op, names: tuple[str, ...] = _FUSED) -> bool:
    """Whether an operand comes from float arithmetic that OpenVINO may merge with this node's."""

    def is_float(name: str) -> bool:
        return getattr(op.frame.values[name], "dtype", None) not in dtypes.INTEGER_RANGES

    found = ancestors(op, lambda node: node.operator.name not in ("Floor", "Ceiling") and is_float(node.inputs[0]))
    return any(node is None or (node.operator.name in names and is_float(node.outputs[0])) for node in found)


def round_either_way(op: Op, x: Real, rounding: str) -> Dim | None:
    """A ratio that is whole may come out just below or above, so it rounds to either of two numbers."""
    top, bottom, why = x.numerator, x.denominator, "the CPU plugin may miss a whole quotient by the last place"
    small = all_of(x.valid, within(top, -_LARGEST_NUMERATOR, _LARGEST_NUMERATOR))
    if isinstance(top, Expr) and abs(top.const) > _LARGEST_NUMERATOR:
        return None
    if not op.assume(small, reals.ROUNDS, learn=False):
        return None
    floor, ceil = top // bottom, ceildiv(top, bottom)
    low, high = ceil if rounding == "ceil" else ceil - 1, floor if rounding == "floor" else floor + 1
    if rounding == "trunc" and op.proves(ge(top, 0)):
        low, high = maximum(low, 0), floor
        rounding = "floor"
    if rounding != "trunc" and op.proves(ne(top % bottom, 0)):
        return floor if rounding == "floor" else ceil
    low, high = op.simplify(low), op.simplify(high)
    return low if low == high else op.unknown_size(why, low, high)


def _as_float(x: Element) -> Element:
    """An exact ratio of two numbers, as a plain float."""
    if isinstance(x, Real) and x.exact and isinstance(x.numerator, int) and isinstance(x.denominator, int):
        return x.numerator / x.denominator if x.valid is True else None
    return x
