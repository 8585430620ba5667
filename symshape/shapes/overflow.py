"""Whether a computed integer fits its dtype. Sizes are far from the limits of int64, but data may be anywhere."""

from __future__ import annotations

from collections.abc import Iterable

from symshape.expr import Atom, Condition, Dim, Extremum, FloorDiv, Select, all_of, ge, le, symbols_of, within
from symshape.ir import dtypes
from symshape.ir.values import MOST_ELEMENTS
from symshape.shapes.context import Context
from symshape.solver import Scope, upper_bound

# A formula in sizes alone is taken to fit int64 if it would with each product of sizes this large. One with larger
# factors, such as a hash of a position, must be proved to.
_LARGEST_PRODUCT = 2**31
# Up to this scale a formula may be assumed to fit. One with larger factors is likely meant to wrap.
_LARGEST_ASSUMED_SCALE = 2**20
# Up to this scale a size in int32 is assumed to fit at once, which keeps it a formula wherever it goes.
_LARGEST_INT32_SCALE = 2**12
_SCALE_OF_A_POWER = 2**20
# float64 holds every integer up to the first, and so every partial sum of a small tensor of terms up to the second.
_EXACT_IN_FLOAT64 = 2**53
_LARGEST_TERM = _EXACT_IN_FLOAT64 // MOST_ELEMENTS


def fits(op: Context, low: Dim | None, high: Dim | None, dtype: str | None) -> bool:
    """Whether the integer dtype holds every number from `low` to `high`."""
    least, most = dtypes.INTEGER_RANGES[dtype]
    return low is not None and high is not None and _at_most(op, high, most) and _at_most(op, -low, -least)


def fit_integer(op: Context, value: Dim | None, dtype: str | None) -> Dim | None:
    """The value as an integer dtype stores it, or None if that is not known."""
    if value is None or dtype is None:
        return None
    least, most = dtypes.INTEGER_RANGES[dtype]
    if isinstance(value, int):
        if least <= value <= most:
            return value
        return None if dtype == "bool" or dtypes.BITS[dtype] < 8 else (value - least) % (most - least + 1) + least
    is_size = not has_elements(op, value)
    if is_size and dtype == "int64" and scale_of(value) * _LARGEST_PRODUCT <= most:
        return value
    no_wrap = _unproved_fit(op, value, least, most)
    if no_wrap is True:
        return value
    if dtype not in ("int32", "int64") or scale_of(op.formula(value)) > _LARGEST_ASSUMED_SCALE:
        return None
    if is_size and scale_of(value) <= _LARGEST_INT32_SCALE:
        return value if op.assume(no_wrap, "the size is computed in int32", learn=False) else None
    return op.provisional(value, no_wrap, f"beyond this, the size overflows {dtype}", dtype)


def fit_through_float(op: Context, value: Dim | None, dtype: str | None, terms: Iterable[Dim] = ()) -> Dim | None:
    """For a power, product or sum of `terms`, which onnxruntime works out in float64: it rounds, and does not wrap."""
    if value is None or dtype is None:
        return None
    exact = all_of(
        _unproved_fit(op, value, -_EXACT_IN_FLOAT64, _EXACT_IN_FLOAT64),
        *[_unproved_fit(op, term, -_LARGEST_TERM, _LARGEST_TERM) for term in terms],
    )
    limits = dtypes.INTEGER_RANGES[dtype]
    if exact is True:
        return None if within(value, *limits) is False else fit_integer(op, value, dtype)
    if dtype != "int64" or scale_of(op.formula(value)) > _LARGEST_ASSUMED_SCALE:
        return None
    return op.provisional(value, exact, "beyond this, a runtime may round the size", dtype)


def is_exact_in_float64(op: Context, dim: Dim) -> bool:
    return _unproved_fit(op, dim, -_EXACT_IN_FLOAT64, _EXACT_IN_FLOAT64) is True


def is_like_a_size(op: Context, dim: Dim) -> bool:
    """Whether a formula is a small multiple of sizes, so that it may be taken for a size itself."""
    return not has_elements(op, dim) and scale_of(dim) <= _LARGEST_INT32_SCALE


def has_elements(op: Context, *dims: Dim | Condition) -> bool:
    return any(map(op.is_element, symbols_of(*dims)))


def _unproved_fit(op: Context, value: Dim, least: int, most: int) -> Condition:
    return all_of(_at_most(op, value, most) or le(value, most), _at_most(op, -value, -least) or ge(value, least))


def _at_most(op: Context, dim: Dim, limit: int) -> bool:
    if isinstance(dim, int):
        return dim <= limit
    elements = sorted(filter(op.is_element, dim.symbols), key=lambda symbol: symbol.age)
    if _bounded_in(op, op.scope, dim, limit):
        return True
    # The limits of a wide dtype are no part of a symbol's bounds, since memory must not be sized from them.
    stored = all_of(*[within(symbol.expr, *op.dtype_range(symbol)) for symbol in elements])
    return stored is not True and _bounded_in(op, op.scope.supposing(stored), dim, limit)


def _bounded_in(op: Context, scope: Scope, dim: Dim, limit: int) -> bool:
    bound = upper_bound(scope, dim, op.is_element) if limit >= _LARGEST_TERM else None
    return (bound is not None and scale_of(bound) * _LARGEST_PRODUCT <= limit + 1) or scope.proves(le(dim, limit))


def scale_of(dim: Dim) -> int:
    """About how many times larger a formula can be than a product of its symbols, each taken once."""
    if isinstance(dim, int):
        return abs(dim)
    scale = abs(dim.const)
    for atoms, coefficient in dim.terms:
        factor = abs(coefficient) * _SCALE_OF_A_POWER ** (len(atoms) - len(set(atoms)))
        for atom in atoms:
            factor *= _scale_of_atom(atom)
        scale += factor
    return scale


def _scale_of_atom(atom: Atom) -> int:
    if isinstance(atom, FloorDiv):
        return scale_of(atom.numerator) // (abs(atom.denominator) if isinstance(atom.denominator, int) else 1) or 1
    if isinstance(atom, Select):
        return max(scale_of(atom.then), scale_of(atom.otherwise))
    if isinstance(atom, Extremum):
        # min(a, c) is no further from 0 than `a` is, however large a positive `c` may be.
        return max(scale_of(arg) for arg in atom.args if not isinstance(arg, int) or arg * atom.sign > 0)
    return 1
